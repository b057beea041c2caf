"""Tables of pieces and of points. docs/tables.md states their grammar."""
