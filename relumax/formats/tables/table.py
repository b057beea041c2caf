"""What a table means, and how its variables get their names."""

from collections.abc import Sequence
from dataclasses import dataclass

from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.notation import default_names
from relumax.core.rational import Q


@dataclass(frozen=True)
class Table:
    meaning: Function | Law
    reading: str
    """How it was read, in one line."""
    is_named: bool
    """Whether the header or the caller named the variables."""
    box: tuple[tuple[Q, Q], ...] | None = None
    """For points: the least and the greatest value of each variable."""


@dataclass(frozen=True)
class Variables:
    names: tuple[str, ...]
    order: list[int]
    """For each variable, which of the headings is its own."""
    is_named: bool


def variables_of(headings: Sequence[str], given: Sequence[str] | None) -> Variables:
    """The header's own names reorder the columns; new names rename them."""
    count = len(headings)
    if not count:
        raise InputError(
            "it has just one column of numbers.\nWrite two or more in a row, such as 2,-1,0.5"
        )
    as_they_stand = list(range(count))
    if not given:
        is_named = all(headings)
        return Variables(
            tuple(headings if is_named else default_names(count)), as_they_stand, is_named
        )
    if not len(set(given)) == len(given) == count:
        raise InputError(f"the table has {count} variables; name as many distinct variables.")
    if set(given) == set(headings):
        return Variables(tuple(given), [headings.index(name) for name in given], True)
    for heading, name in zip(headings, given, strict=True):
        if name in headings and name != heading:
            raise InputError(
                f"the variables would give the column {heading!r:.30} the name of the column "
                f"{name!r:.30}.\nList the header's own names in any order, or new names only."
            )
    return Variables(tuple(given), as_they_stand, True)


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
