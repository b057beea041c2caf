"""Reading a table of affine pieces: one a row, a gradient and a constant."""

import re
from pathlib import Path

from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.formats.plurals import plural
from relumax.formats.tables import columns
from relumax.formats.tables.sheet import CONSTANT, Column, Table, read_table
from relumax.sources.source import ReadOptions, Source


def read_pieces(path: Path, how: ReadOptions) -> Source:
    """Its variables are its own headings. The listed ones are applied when it is lined up."""
    table = columns.without_pandas_numbering(read_table(path))
    columns.check_first_row(table)
    if columns.has_two_axes(table):
        raise InputError(
            f"{table.columns[0].cells[0]} is no number.\n"
            "Mend it, or add --interpolate if this is a table over two axes."
        )
    numbers = columns.numbers_in(table)
    layout = columns.layout(numbers)
    constant = _constant(table, numbers, how.has_constant)
    columns.check_all_is_data(table, numbers)
    slopes = [column for column in numbers.columns if column is not constant]
    headings = [column.heading for column in slopes]
    variables = columns.variables_of(headings)
    function = Function.from_pieces(
        columns.rows_of(slopes),  # type: ignore[arg-type]
        constant.values if constant else None,  # type: ignore[arg-type]
        minimum=how.minimum,
        variables=variables,
    )
    extreme = "minimum" if how.minimum else "maximum"
    pieces = plural(len(table.lines), "piece")
    role = f"the constant is {constant}" if constant else "there is no constant"
    return Source(
        function,
        variables,
        is_named=all(headings),
        table_reading=f"Read as the {extreme} of {pieces}, one a row; {role}; {layout}.",
        headings=(*headings, constant.heading if constant else ""),
    )


def _constant(table: Table, numbers: Table, has_constant: bool) -> Column | None:
    """The column that the header names so, or else the last, if it is b, c or has no heading."""
    named = [column for column in numbers.columns if CONSTANT.fullmatch(column.heading)]
    last = numbers.columns[-1]
    if not has_constant:
        if named:
            raise InputError(
                f"{named[0]} names a constant.\nLeave out --no-constant, or rename the column."
            )
        return None
    is_letter = last.heading.lower() in ("b", "c")
    if not named and last.heading and not is_letter:
        raise InputError(
            f"{last} may be the constant, a variable, or the value at a point.\n"
            "Head the constant 'constant', or add --no-constant, or --interpolate."
        )
    if not named:
        columns.check_no_text_after(last, table, "constant")
        return last
    # A bias or an offset is a usual variable too, unless the variables are a, b, ...
    is_lettered = any(column.heading.lower() == "a" for column in numbers.columns)
    if is_letter and not is_lettered and re.search("(?i)bias|offset", named[0].heading):
        named.append(last)
    if len(named) > 1:
        raise InputError(
            f"{named[0]} or {named[1]} may be the constant.\n"
            "Head that one 'constant', and give the other a variable's name."
        )
    return named[0]
