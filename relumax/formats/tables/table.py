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
    headings: tuple[str, ...]
    """What the file calls each variable; empty for one that it does not name."""
    box: tuple[tuple[Q, Q], ...] | None = None
    """For points: the least and the greatest value of each variable."""
    other_heading: str = ""
    """That of the column of constants or of values."""

    @property
    def is_named(self) -> bool:
        return self.headings == self.meaning.variables


def variables_of(headings: Sequence[str]) -> tuple[str, ...]:
    if not headings:
        raise InputError(
            "it has just one column of numbers.\nWrite two or more in a row, such as 2,-1,0.5"
        )
    return tuple(headings) if all(headings) else default_names(len(headings))


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
