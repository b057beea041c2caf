"""What a table means: affine pieces or points, one a row; or values over two axes.

Its variables are its own headings. The listed ones are applied when it is lined up.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, product
from pathlib import Path

from relumax.core.errors import fail
from relumax.core.files import reading
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.rational import Q
from relumax.formats.plurals import plural
from relumax.formats.points import Mesh, Samples, counted
from relumax.formats.tables.cells import TableCell
from relumax.formats.tables.sheet import CONSTANT
from relumax.formats.tables.table import NAME, Column, Table, variables_of
from relumax.sources.source import ReadOptions, Source

_VALUE = re.compile(r"values?|output|result|f\(.*\)")


def read_pieces(path: Path, how: ReadOptions) -> Source:
    table = Table(path)
    table.drop_pandas_numbering()
    table.check_first_row()
    if table.has_two_axes:
        remedy = "Mend it, or add --interpolate if this is a table over two axes"
        fail(f"{table.columns[0].cells[0]} is no number", remedy)
    rows, layout = table.rows(), table.layout()
    constant = _constant(table, how.has_constant)
    table.check_all_is_data(rows)
    slopes = [column for column in table.numbers if column is not constant]
    headings = [column.heading for column in slopes]
    function = Function.from_pieces(
        _values(slopes),  # type: ignore[arg-type]
        constant and [cell.value() for cell in constant.cells],  # type: ignore[arg-type]
        minimum=how.minimum,
        variables=variables_of(headings),
    )
    extreme = f"{'minimum' if how.minimum else 'maximum'} of {plural(len(rows), 'piece')}"
    role = f"the constant is {constant}" if constant else "there is no constant"
    return Source(
        function,
        function.variables,
        is_named=all(headings),
        table_reading=f"Read as the {extreme}, one a row; {role}; {layout}.",
        headings=(*headings, constant.heading if constant else ""),
    )


def _values(columns: Sequence[Column]) -> list[tuple[Q, ...]]:
    return list(zip(*(map(TableCell.value, column.cells) for column in columns), strict=True))


def _constant(table: Table, has_constant: bool) -> Column | None:
    """The column that the header names so, or else the last, if it is b, c or has no heading."""
    named = [column for column in table.numbers if CONSTANT.fullmatch(column.heading)]
    last = table.numbers[-1]
    if not has_constant:
        if named:
            fail(f"{named[0]} names a constant", "Leave out --no-constant, or rename the column")
        return None
    is_letter = last.heading.lower() in ("b", "c")
    if not named:
        if last.heading and not is_letter:
            remedy = "Head the constant 'constant', or add --no-constant, or --interpolate"
            fail(f"{last} may be the constant, a variable, or the value at a point", remedy)
        table.check_no_text_after("constant")
        return last
    # A bias or an offset is a usual variable too, unless the variables are a, b, ...
    is_lettered = any(column.heading.lower() == "a" for column in table.numbers)
    if is_letter and not is_lettered and re.search("(?i)bias|offset", named[0].heading):
        named.append(last)
    if len(named) > 1:
        remedy = "Head that one 'constant', and give the other a variable's name"
        fail(f"{named[0]} or {named[1]} may be the constant", remedy)
    return named[0]


def read_points(path: Path, how: ReadOptions) -> Source:
    table = Table(path)
    if table.has_two_axes and how.cells:
        fail("a table over two axes has its own cells", "Leave out --cells")
    (*coordinates, last), layout = (_over_two_axes if table.has_two_axes else _one_a_row)(table)
    headings = [column.heading for column in coordinates]

    def name(rows: Sequence[int]) -> str:
        where = counted("line", [last.cells[row].line for row in rows])
        return f"the rows on {where}" if len(rows) > 1 else f"the row on {where}"

    samples = Samples(variables_of(headings), _values(coordinates), _values([last]), name)
    mesh, origin = _cells(Path(how.cells), len(last.cells)) if how.cells else (None, "Delaunay")
    meaning = samples.interpolant(mesh, how.extrapolate)
    ends = [(ticks[0], ticks[-1]) for ticks in samples.ticks]
    return Source(
        meaning,
        samples.variables,
        is_named=all(headings),
        table_reading=f"Read as {_summary(samples, meaning, how, origin)}; {layout}.",
        box=dict(zip(samples.variables, ends, strict=True)),
        headings=(*headings, last.heading),
    )


def _one_a_row(table: Table) -> tuple[list[Column], str]:
    """A column for each coordinate and one for the values, and how they were read."""
    rows, layout = table.rows(), table.layout()
    corner, down, along = table.rim
    # Any three columns that are sorted by the first would pass for axes.
    is_likely = not table.header_line and (corner.number == 0 or len(along) > 2)
    if is_likely and _is_axis(down) and _is_axis(along):
        remedy = "Add a header for points, or write the corner like x\\y for two axes"
        fail(f"{corner} may start a point, or be the corner of a table over two axes", remedy)
    table.check_first_row()
    table.check_all_is_data(rows)
    table.check_no_text_after("value")
    *others, last = [column.heading.lower() for column in table.numbers]
    is_coordinate = last == "x" or (last == "y" and others[1:] and others[-1] == "x")
    if (
        others
        and not _VALUE.fullmatch(last)
        and (is_coordinate or any(map(_VALUE.fullmatch, others)))
    ):
        remedy = "Put the value last, and head it 'value'"
        fail(f"{table.numbers[-1]} may be the value, or a coordinate", remedy)
    return table.numbers, f"the value is {table.numbers[-1]}; {layout}"


def _over_two_axes(table: Table) -> tuple[list[Column], str]:
    """Likewise, where one axis runs down the first column and one along the first row."""
    corner, down, along = table.rim
    if not corner.text:
        table.check_first_row()
    for axis in down, along:
        for cell in axis:
            cell.value()  # it names a cell that is no number
        if not _is_axis(axis):
            cause = f"{corner} is no number, and the axis from {axis[0]} neither rises nor falls"
            fail(cause, "Mend that cell for points, or sort the axis for a table over two axes")
    # A stroke between brackets is part of a unit, as in speed (m/s).
    names = [name.strip() for name in re.split(r"[\\/](?![^(\[]*[)\]])", corner.text)]
    is_named = len(set(names)) == len(names) <= 2 and all(map(NAME.match, names))
    first, second = [*names, ""][:2] if is_named else ("", "")
    axes = (
        f"{first or 'the first variable'} runs down column {corner.place + 1}, "
        f"and {second or 'the second'} along line {corner.line}"
    )
    xs, ys = map(list, zip(*product(down, along), strict=True))
    values = sorted(cell for column in table.columns[1:] for cell in column.cells[1:])
    return [Column(first, xs), Column(second, ys), Column("", values)], table.layout(axes)


def _is_axis(axis: Sequence[TableCell]) -> bool:
    ticks = [cell.number for cell in axis if cell.number is not None]
    steps = [right - left for left, right in pairwise(ticks)]
    return len(ticks) == len(axis) > 1 and (min(steps) > 0 or max(steps) < 0)


def _cells(path: Path, points: int) -> tuple[Mesh, str]:
    """The cells, and how they were read. A row that is no cell fails the check that they tile."""
    with reading(path, "a table of cells"):
        table = Table(path)
        cells, layout = table.rows(), table.layout()
        # Only a count from 0 has a 0, and only a count from 1 has the number of rows.
        line_of = {at: line for line, cell in zip(table.lines, cells, strict=True) for at in cell}
        low, high = min(line_of), max(line_of)
        if low == 0 and high == points:
            cause = (
                f"line {line_of[low]} counts the {points:,} rows from 0, and line {line_of[high]}"
            )
            fail(f"{cause} from 1", "Count them one way, and without the header")
        if low > 0 and high < points:
            cause = f"it uses neither row 0 nor row {points}, so it may count from 0 or from 1"
            fail(cause, "Remove the points at the end that no cell uses, or add the missing cells")

    def name(cells: Sequence[int]) -> str:
        lines = counted("line", [table.lines[cell] for cell in cells])
        return f"the cells on {lines} of {path}" if cells[1:] else f"the cell on {lines} of {path}"

    start = 0 if low <= 0 else 1
    return Mesh(cells, start, name), f"from {path}, which counts rows from {start}; {layout}"


def _summary(samples: Samples, meaning: Function | Law, how: ReadOptions, origin: str) -> str:
    count = plural(len(samples.rows), "point")
    if repeated := len(samples.points) - len(samples.rows):
        count += f" (and {plural(repeated, 'repeated row')})"
    if isinstance(meaning, Law):
        cells = plural(len(meaning.cells), "cell")
        return f"{count} in {meaning.inputs} variables, joined by {cells} ({origin})"
    if meaning.inputs == 1:
        ends = "continues the end slopes" if how.extrapolate else "holds the end values"
        return f"a lookup table of {count}, which {ends}"
    grid = " by ".join(f"{len(ticks):,}" for ticks in samples.ticks) + f" grid of {count}"
    return f"a {grid}, which is cut along its rising diagonals and holds its edge values"
