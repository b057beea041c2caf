"""A table of pieces or of points as a Source."""

from pathlib import Path

from relumax.formats.tables.pieces import read_pieces
from relumax.formats.tables.points import Interpolation, read_points
from relumax.sources.source import ReadOptions, Source


def read_table(path: Path, how: ReadOptions) -> Source:
    """Its variables are its own headings. The listed ones are applied when it is lined up."""
    if how.interpolate:
        cells = Path(how.cells) if how.cells else None
        table = read_points(path, Interpolation(how.extrapolate, cells))
    else:
        table = read_pieces(path, minimum=how.minimum, has_constant=how.has_constant)
    variables = table.meaning.variables
    box = dict(zip(variables, table.box, strict=True)) if table.box else {}
    return Source(
        table.meaning,
        variables,
        table.is_named,
        table_reading=table.reading,
        box=box,
        headings=(*table.headings, table.other_heading),
    )
