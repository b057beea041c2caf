"""Reading a table of points: one a row, or over two axes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relumax.core.errors import InputError
from relumax.core.files import reading
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.formats.points import Mesh, Samples, counted, interpolant, mesh_of
from relumax.formats.tables.columns import (
    Numbers,
    check_all_is_data,
    check_no_text_after,
    read_numbers,
)
from relumax.formats.tables.sheet import read_sheet
from relumax.formats.tables.table import Table, plural, variables_of
from relumax.formats.tables.two_axes import check_not_two_axes, has_two_axes, read_two_axes

_VALUE = re.compile(r"values?|output|result|f\(.*\)")


@dataclass(frozen=True)
class Interpolation:
    """How a table of points is to be read."""

    extrapolate: bool = False
    cells: Path | None = None


def read_points(path: Path, how: Interpolation) -> Table:
    with reading(path, "a table of points"):
        sheet = read_sheet(path)
        headings: Sequence[str]
        if has_two_axes(sheet):
            if how.cells:
                raise InputError("a table over two axes has its own cells; leave out --cells.")
            axes = read_two_axes(sheet)
            headings, points, values = axes.headings, axes.points, axes.values
            lines, layout, value_heading = axes.lines, axes.layout, ""
        else:
            numbers = read_numbers(sheet)
            check_not_two_axes(sheet)
            check_all_is_data(sheet, numbers)
            _check_value_is_last(numbers)
            *coordinates, last = numbers.columns
            headings, value_heading = [column.heading for column in coordinates], last.heading
            points, values = numbers.rows(coordinates), numbers.values[last.place]
            lines, layout = numbers.lines, f"the value is {last}; {numbers.layout}"
        variables = variables_of(headings)

    def name(rows: Sequence[int]) -> str:
        where = counted("line", [lines[row] for row in rows])
        return f"the rows on {where}" if len(rows) > 1 else f"the row on {where}"

    samples = Samples(variables, points, [(value,) for value in values], name)
    mesh, origin = _read_cells(how.cells, samples) if how.cells else (None, "Delaunay")
    with reading(path, "a table of points"):
        meaning = interpolant(samples, mesh, how.extrapolate)
    box = tuple((ticks[0], ticks[-1]) for ticks in samples.ticks)
    return Table(
        meaning,
        f"{_summary(samples, meaning, how, origin)}; {layout}.",
        tuple(headings),
        box,
        value_heading,
    )


def _check_value_is_last(numbers: Numbers) -> None:
    *others, last = numbers.columns
    check_no_text_after(last, numbers, "value")
    headings = [column.heading.lower() for column in numbers.columns]
    if not others or _VALUE.fullmatch(headings[-1]):
        return
    ends_with_coordinate = headings[-1] == "x" or (others[1:] and headings[-2:] == ["x", "y"])
    if ends_with_coordinate or any(map(_VALUE.fullmatch, headings)):
        raise InputError(
            f"{last} may be the value, or a coordinate.\nPut the value last, and head it 'value'."
        )


def _read_cells(path: Path, samples: Samples) -> tuple[Mesh, str]:
    """The cells, and how they were read. A row that is no cell fails the check that they tile."""
    with reading(path, "a table of cells"):
        numbers = read_numbers(read_sheet(path))
        start = _first_number(numbers, len(samples.points))

    def name(cells: Sequence[int]) -> str:
        lines = counted("line", [numbers.lines[cell] for cell in cells])
        return f"the cells on {lines} of {path}" if cells[1:] else f"the cell on {lines} of {path}"

    origin = f"from {path}, which counts rows from {start}; {numbers.layout}"
    return mesh_of(numbers.rows(numbers.columns), start, samples, name), origin


def _first_number(numbers: Numbers, rows: int) -> int:
    """Only a count from 0 has a 0, and only a count from 1 has the number of rows."""
    cells = zip(numbers.lines, numbers.rows(numbers.columns), strict=True)
    line_of = {corner: line for line, cell in cells for corner in cell}
    lowest, highest = min(line_of), max(line_of)
    if lowest == 0 and highest == rows:
        raise InputError(
            f"line {line_of[lowest]} counts the {rows:,} rows from 0, and line "
            f"{line_of[highest]} from 1.\nCount them one way, and without the header."
        )
    if lowest > 0 and highest < rows:
        raise InputError(
            f"it uses neither row 0 nor row {rows}, so it may count from 0 or from 1.\n"
            "Remove the points at the end that no cell uses, or add the missing cells."
        )
    return 0 if lowest <= 0 else 1


def _summary(samples: Samples, meaning: Function | Law, how: Interpolation, origin: str) -> str:
    distinct = len(set(samples.points))
    count = plural(distinct, "point")
    if distinct < len(samples.points):
        count += f" (and {plural(len(samples.points) - distinct, 'repeated row')})"
    if isinstance(meaning, Law):
        cells = plural(len(meaning.cells), "cell")
        return f"Read as {count} in {meaning.inputs} variables, joined by {cells} ({origin})"
    if meaning.inputs == 1:
        ends = "continues the end slopes" if how.extrapolate else "holds the end values"
        return f"Read as a lookup table of {count}, which {ends}"
    shape = " by ".join(f"{len(ticks):,}" for ticks in samples.ticks)
    return (
        f"Read as a {shape} grid of {count}, which is cut along its rising diagonals "
        "and holds its edge values"
    )
