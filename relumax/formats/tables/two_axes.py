"""Reading a table over two axes: one down its first column, and one along its first row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from relumax.core.errors import InputError
from relumax.core.rational import Q
from relumax.formats.tables import cells
from relumax.formats.tables.cells import Cell
from relumax.formats.tables.columns import has_pandas_numbering
from relumax.formats.tables.sheet import Sheet


@dataclass(frozen=True)
class TwoAxes:
    headings: tuple[str, str]
    """From a corner such as rpm\\load, or rpm for the first alone; otherwise empty."""
    points: list[tuple[Q, ...]]
    values: list[Q]
    lines: list[int]
    """Where each value stands in the file."""
    layout: str


def has_two_axes(sheet: Sheet) -> bool:
    """Whether the corner is empty or a name, and has numbers beside it and below it."""
    if sheet.header or min(len(sheet.rows), len(sheet.places)) < 3:
        return False
    corner, down, along = _rim(sheet)
    is_corner = not corner.text or cells.is_name(corner.text) or corner.text == "\\"
    return is_corner and all(any(cells.is_number(c.text) for c in axis) for axis in (down, along))


def check_not_two_axes(sheet: Sheet) -> None:
    """For a sheet whose corner is a number, as a matrix needs."""
    if sheet.header or min(len(sheet.rows), len(sheet.places)) < 3:
        return
    corner, down, along = _rim(sheet)
    # Any three columns that are sorted by the first would pass for axes.
    is_likely = cells.number(corner.text) == 0 or len(along) > 2
    if is_likely and _is_axis(down) and _is_axis(along):
        raise InputError(
            f"{corner} may start a point, or be the corner of a table over two axes.\n"
            "Add a header for points, or write the corner like x\\y for two axes."
        )


def read_two_axes(sheet: Sheet) -> TwoAxes:
    corner, down, along = _rim(sheet)
    if has_pandas_numbering(sheet):
        raise InputError(
            f"line {corner.line} may number the columns, or be an axis.\n"
            "Name the columns for points, or write the corner like x\\y for two axes."
        )
    inner = [row.cell(cell.place) for row in sheet.rows[1:] for cell in along]
    xs, ys, values = (list(map(cells.read_number, part)) for part in (down, along, inner))
    for axis in down, along:
        if not _is_axis(axis):
            raise InputError(
                f"{corner} is no number, and the axis from {axis[0]} neither rises nor falls.\n"
                "Mend that cell for points, or sort the axis for a table over two axes."
            )
    # A stroke between brackets is part of a unit, as in speed (m/s).
    names = [name.strip() for name in re.split(r"[\\/](?![^(\[]*[)\]])", corner.text)]
    is_named = len(set(names)) == len(names) <= 2 and all(map(cells.is_name, names))
    first, second = [*names, ""][:2] if is_named else ("", "")
    layout = [
        f"{first or 'the first variable'} runs down column {corner.place + 1}, "
        f"and {second or 'the second'} along line {corner.line}"
    ]
    if cells.check_marks([*down, *along, *inner], sheet.separator):
        layout.append("commas mark decimals")
    layout.append(f"skipped {', '.join(sheet.skipped) or 'nothing'}")
    points, lines = [(x, y) for x in xs for y in ys], [cell.line for cell in inner]
    return TwoAxes((first, second), list(points), values, lines, "; ".join(layout))


def _rim(sheet: Sheet) -> tuple[Cell, list[Cell], list[Cell]]:
    """The corner, the cells below it, and those beside it."""
    top, *rows = sheet.rows
    left, *places = sheet.places
    return top.cell(left), [row.cell(left) for row in rows], [top.cell(place) for place in places]


def _is_axis(axis: Sequence[Cell]) -> bool:
    ticks = [tick for cell in axis if (tick := cells.number(cell.text)) is not None]
    steps = [right - left for left, right in pairwise(ticks)]
    return len(ticks) == len(axis) and (min(steps) > 0 or max(steps) < 0)
