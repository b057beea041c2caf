"""Whatever a user may give as a function, read once; and two of those, lined up."""

from relumax.sources.reader import Given, names_a_file, read, read_together
from relumax.sources.source import ReadOptions, Source

__all__ = ["Given", "ReadOptions", "Source", "names_a_file", "read", "read_together"]
