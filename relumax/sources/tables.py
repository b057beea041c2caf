"""A table of pieces or of points as a Source."""

from pathlib import Path

from relumax.core.files import read_text
from relumax.formats.text import grid, table
from relumax.formats.text.points import Interpolation, read_points
from relumax.sources.source import ReadOptions, Source


def read_table(path: Path, how: ReadOptions) -> Source:
    """Its variables are its own headings. The listed ones are applied when it is lined up."""
    if not how.interpolate:
        text = read_text(path, grid.MAX_BYTES)
        pieces = table.read_table(text, None, how.minimum, has_constant=how.has_constant)
        function = pieces.function
        return Source(function, function.variables, pieces.is_named, table_reading=pieces.reading)
    cells = Path(how.cells) if how.cells else None
    points = read_points(path, Interpolation(how.extrapolate, cells), None)
    variables = points.meaning.variables
    box = {variables[0]: points.span} if points.span else {}
    return Source(points.meaning, variables, points.is_named, table_reading=points.reading, box=box)
