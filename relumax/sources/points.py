"""Reading a table of points: one a row, or over two axes."""

import re
from collections.abc import Sequence
from itertools import pairwise, product
from pathlib import Path

from relumax.core.errors import InputError
from relumax.core.files import reading
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.formats.plurals import plural
from relumax.formats.points import Mesh, Samples, counted, interpolant, mesh_of
from relumax.formats.tables import columns
from relumax.formats.tables.cells import TableCell, is_name, number, read_number
from relumax.formats.tables.sheet import Column, Table, read_table
from relumax.sources.source import ReadOptions, Source

_VALUE = re.compile(r"values?|output|result|f\(.*\)")


def read_points(path: Path, how: ReadOptions) -> Source:
    """Its variables are its own headings. The listed ones are applied when it is lined up."""
    table = read_table(path)
    if columns.has_two_axes(table):
        if how.cells:
            raise InputError("a table over two axes has its own cells; leave out --cells.")
        (*coordinates, last), layout = _over_two_axes(table)
    else:
        (*coordinates, last), layout = _one_a_row(table)
    headings = [column.heading for column in coordinates]
    variables = columns.variables_of(headings)

    def name(rows: Sequence[int]) -> str:
        where = counted("line", [last.cells[row].line for row in rows])
        return f"the rows on {where}" if len(rows) > 1 else f"the row on {where}"

    samples = Samples(variables, columns.rows_of(coordinates), columns.rows_of([last]), name)
    mesh, origin = _read_cells(Path(how.cells), samples) if how.cells else (None, "Delaunay")
    meaning = interpolant(samples, mesh, how.extrapolate)
    ends = [(ticks[0], ticks[-1]) for ticks in samples.ticks]
    return Source(
        meaning,
        variables,
        is_named=all(headings),
        table_reading=f"{_summary(samples, meaning, how, origin)}; {layout}.",
        box=dict(zip(variables, ends, strict=True)),
        headings=(*headings, last.heading),
    )


def _one_a_row(table: Table) -> tuple[list[Column], str]:
    """A column for each coordinate and one for the values, and how they were read."""
    numbers = columns.numbers_in(table)
    layout = columns.layout(numbers)
    corner, down, along = _rim(table)
    # Any three columns that are sorted by the first would pass for axes.
    is_likely = not table.header_line and (number(corner.text) == 0 or len(along) > 2)
    if is_likely and _is_axis(down) and _is_axis(along):
        raise InputError(
            f"{corner} may start a point, or be the corner of a table over two axes.\n"
            "Add a header for points, or write the corner like x\\y for two axes."
        )
    columns.check_first_row(table)
    columns.check_all_is_data(table, numbers)
    columns.check_no_text_after(numbers.columns[-1], table, "value")
    _check_value_is_last(numbers)
    return numbers.columns, f"the value is {numbers.columns[-1]}; {layout}"


def _over_two_axes(table: Table) -> tuple[list[Column], str]:
    """Likewise, where one axis runs down the first column and one along the first row."""
    corner, down, along = _rim(table)
    if not corner.text:
        columns.check_first_row(table)
    for axis in down, along:
        for cell in axis:
            read_number(cell)  # it names a cell that is no number
        if not _is_axis(axis):
            raise InputError(
                f"{corner} is no number, and the axis from {axis[0]} neither rises nor falls.\n"
                "Mend that cell for points, or sort the axis for a table over two axes."
            )
    # A stroke between brackets is part of a unit, as in speed (m/s).
    names = [name.strip() for name in re.split(r"[\\/](?![^(\[]*[)\]])", corner.text)]
    is_named = len(set(names)) == len(names) <= 2 and all(map(is_name, names))
    first, second = [*names, ""][:2] if is_named else ("", "")
    axes = (
        f"{first or 'the first variable'} runs down column {corner.place + 1}, "
        f"and {second or 'the second'} along line {corner.line}"
    )
    xs, ys = map(list, zip(*product(down, along), strict=True))
    values = sorted(cell for column in table.columns[1:] for cell in column.cells[1:])
    unrolled = [Column(0, first, xs), Column(1, second, ys), Column(2, "", values)]
    return unrolled, columns.layout(table, axes)


def _rim(table: Table) -> tuple[TableCell, list[TableCell], list[TableCell]]:
    """The corner, the cells below it, and those beside it."""
    corner, *down = table.columns[0].cells
    return corner, down, [column.cells[0] for column in table.columns[1:]]


def _is_axis(axis: Sequence[TableCell]) -> bool:
    ticks = [tick for cell in axis if (tick := number(cell.text)) is not None]
    steps = [right - left for left, right in pairwise(ticks)]
    return len(ticks) == len(axis) > 1 and (min(steps) > 0 or max(steps) < 0)


def _check_value_is_last(numbers: Table) -> None:
    *others, last = numbers.columns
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
        numbers = columns.numbers_in(read_table(path))
        layout = columns.layout(numbers)
        start = _first_number(numbers, len(samples.points))

    def name(cells: Sequence[int]) -> str:
        lines = counted("line", [numbers.lines[cell] for cell in cells])
        return f"the cells on {lines} of {path}" if cells[1:] else f"the cell on {lines} of {path}"

    origin = f"from {path}, which counts rows from {start}; {layout}"
    return mesh_of(columns.rows_of(numbers.columns), start, samples, name), origin


def _first_number(numbers: Table, rows: int) -> int:
    """Only a count from 0 has a 0, and only a count from 1 has the number of rows."""
    cells = zip(numbers.lines, columns.rows_of(numbers.columns), strict=True)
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


def _summary(samples: Samples, meaning: Function | Law, how: ReadOptions, origin: str) -> str:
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
