"""For formats/sources.py alone, and goes with it."""

from relumax.formats.tables.sheet import MAX_BYTES as MAX_BYTES
