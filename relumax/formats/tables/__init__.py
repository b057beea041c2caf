"""The grammar of a table: titles, a header, and columns of numbers."""
