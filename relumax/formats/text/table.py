"""Reading a table of affine pieces: one a row, a gradient and a constant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.progress import Progress, silent
from relumax.formats.text.columns import PATTERN_ROWS, Column, key
from relumax.formats.text.declaration import declared
from relumax.formats.text.grid import Grid, layout_in_words, read_grid, warn_of_patterns

_CONSTANT = re.compile(
    r"([ck]onst(ante?|ants)?|bias|([xy] )?intercept|offset)( (term|value|[bc]|\d))?"
)
# Usual for a constant, but as usual for a variable.
_PERHAPS_CONSTANT = re.compile(r"[bc]|(a|b|c|w|beta) ?0|.*(const|bias|intercept|offset).*")
_USUAL_LAST = re.compile(r"[b-e1]|.*const.*")


@dataclass(frozen=True)
class Table:
    function: Function
    reading: str
    """How it was read, in one line."""
    looks_like_points: bool
    is_named: bool
    """Whether the header or the caller named the variables."""


def read_table(
    text: str,
    variables: Sequence[str] | None = None,
    minimum: bool = False,
    warn: Progress = silent,
    has_constant: bool = True,
) -> Table:
    grid = read_grid(text, _names_the_constant, warn)
    warn_of_patterns(grid, warn)
    constant = _constant(grid, warn) if has_constant else None
    slopes = [column for column in grid.columns if column != constant]
    slopes, names = named_columns(grid, slopes, variables, warn)
    numbers = np.array(grid.rows, dtype=object)
    function = Function.from_pieces(
        numbers[:, [grid.columns.index(column) for column in slopes]],
        numbers[:, grid.columns.index(constant)] if constant else None,
        minimum=minimum,
        variables=names,
    )
    looks_like_points = bool(constant and _looks_like_points(grid, constant))
    return Table(function, _reading(grid, constant, minimum), looks_like_points, bool(names))


def named_columns(
    grid: Grid, columns: list[Column], variables: Sequence[str] | None, warn: Progress
) -> tuple[list[Column], Sequence[str] | None]:
    """The variables' columns in the order of the inputs, and their names if the user gave any."""
    names = _names(columns)
    if names is None and not variables and any(column.heading.isidentifier() for column in columns):
        warn("the headings repeat or have gaps, so the variables are x1, x2, ... from the left.")
    variables = variables or declared(grid.comments, names or [])
    if names and variables:
        columns = _in_order(columns, variables)
    return columns, variables or names


def _looks_like_points(grid: Grid, constant: Column) -> bool:
    """By a last heading that is no constant's, or else by rising knots or a full grid."""
    heading = key(constant.heading)
    if _names_the_constant(constant.heading) or _USUAL_LAST.fullmatch(heading):
        return False
    if heading and not heading.isdecimal():
        return not _PERHAPS_CONSTANT.fullmatch(heading)
    if len(grid.rows) <= PATTERN_ROWS:
        return False
    points = [row[:-1] for row in grid.rows]
    if len(points[0]) == 1:
        return all(left < right for left, right in pairwise(points))
    ticks = [len(set(axis)) for axis in zip(*points, strict=True)]
    return min(ticks) > 1 and prod(ticks) == len(set(points))


def _names_the_constant(heading: str) -> bool:
    without_unit = re.sub(r"(?<=\w)\s*[(\[].*", "", heading)
    return bool(_CONSTANT.fullmatch(key(without_unit)))


def _constant(grid: Grid, warn: Progress) -> Column:
    """The column that the header names so, or else the last."""
    named = [column for column in grid.columns if _names_the_constant(column.heading)]
    if len(named) > 1:
        raise InputError(
            f"line {grid.header_line}: {named[0]} and {named[1]} both name the constant.\n"
            "Rename the one that is a variable."
        )
    if named:
        _check_no_rival(named[0], grid)
        return named[0]
    *others, last = grid.columns
    if grid.labels and grid.labels[-1].place > last.place:
        raise InputError(
            f"line {grid.lines[0]}: {grid.labels[-1]} holds text where the constant belongs.\n"
            "Give it numbers, or head another column 'constant'."
        )
    doubtful = [column for column in others if _PERHAPS_CONSTANT.fullmatch(key(column.heading))]
    if doubtful and not _USUAL_LAST.fullmatch(key(last.heading)):
        warn(f"{doubtful[0]} is read as a variable. If it is the constant, head it 'constant'.")
    return last


def _check_no_rival(constant: Column, grid: Grid) -> None:
    """A bias or an offset is a variable too, where the last column is a lone b or c."""
    if not re.search("bias|offset", key(constant.heading)):
        return
    headings = [key(column.heading) for column in grid.columns]
    letter_before = {"b": "a", "c": "b"}.get(headings[-1])
    if letter_before and letter_before not in headings:
        raise InputError(
            f"line {grid.header_line}: {constant} or {grid.columns[-1]} may be the constant.\n"
            "Head that one 'constant', and give the other a variable's name."
        )


def _names(slopes: list[Column]) -> list[str] | None:
    names = [column.heading for column in slopes]
    if len(set(names)) < len(names) or not all(names) or all(map(str.isdecimal, names)):
        return None
    return names


def _in_order(slopes: list[Column], variables: Sequence[str]) -> list[Column]:
    """The header's own names reorder the columns; new names rename them."""
    by_name = {column.heading: column for column in slopes}
    if sorted(by_name) == sorted(variables):
        return [by_name[name] for name in variables]
    for column, name in zip(slopes, variables, strict=False):
        if name in by_name and by_name[name] != column and len(slopes) == len(variables):
            raise InputError(
                f"the variables would give {column} the name of {by_name[name]}.\n"
                "List the header's own names in any order, or new names only."
            )
    return slopes


def _reading(grid: Grid, constant: Column | None, minimum: bool) -> str:
    count = "1 piece" if len(grid.rows) == 1 else f"{len(grid.rows):,} pieces"
    parts = [
        f"Read as the {'minimum' if minimum else 'maximum'} of {count}, one a row",
        f"the constant is {constant}" if constant else "no constant",
        *layout_in_words(grid),
    ]
    return "; ".join(parts) + "."
