"""Reading a table of affine pieces: one a row, a gradient and a constant."""

import re
from pathlib import Path

from relumax.core.errors import InputError
from relumax.core.files import reading
from relumax.core.function import Function
from relumax.formats.tables import cells
from relumax.formats.tables.columns import (
    Column,
    Numbers,
    check_all_is_data,
    check_no_text_after,
    has_pandas_numbering,
    read_numbers,
)
from relumax.formats.tables.sheet import read_sheet
from relumax.formats.tables.table import Table, plural, variables_of
from relumax.formats.tables.two_axes import has_two_axes


def read_pieces(path: Path, minimum: bool = False, has_constant: bool = True) -> Table:
    with reading(path, "a table of pieces"):
        sheet = read_sheet(path)
        if has_two_axes(sheet) and not has_pandas_numbering(sheet):
            raise InputError(
                f"{sheet.rows[0].cell(sheet.places[0])} is no number.\n"
                "Mend it, or add --interpolate if this is a table over two axes."
            )
        numbers = read_numbers(sheet)
        constant = _constant(numbers, has_constant)
        check_all_is_data(sheet, numbers)
        slopes = [column for column in numbers.columns if column is not constant]
        headings = [column.heading for column in slopes]
        variables = variables_of(headings)
        function = Function.from_pieces(
            numbers.rows(slopes),  # type: ignore[arg-type]
            numbers.values[constant.place] if constant else None,  # type: ignore[arg-type]
            minimum=minimum,
            variables=variables,
        )
    extreme = "minimum" if minimum else "maximum"
    parts = [
        f"Read as the {extreme} of {plural(len(numbers.lines), 'piece')}, one a row",
        f"the constant is {constant}" if constant else "there is no constant",
        numbers.layout,
    ]
    other = constant.heading if constant else ""
    return Table(function, "; ".join(parts) + ".", tuple(headings), other_heading=other)


def _constant(numbers: Numbers, has_constant: bool) -> Column | None:
    """The column that the header names so, or else the last, if it is b, c or has no heading."""
    named = [column for column in numbers.columns if cells.CONSTANT.fullmatch(column.heading)]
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
        check_no_text_after(last, numbers, "constant")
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
