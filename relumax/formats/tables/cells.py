"""The number that a cell of a table holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from relumax.core.errors import InputError
from relumax.core.rational import Q, exact
from relumax.formats.text.spelling import quoted

_WITH_THOUSANDS = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<thousands>[ ,.'\u2019])\d{3}((?P=thousands)\d{3})*"
    r"((?!(?P=thousands))[.,]\d+)?"
)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")


@dataclass(frozen=True, order=True)
class TableCell:
    line: int
    place: int
    """Of its column, from 0."""
    text: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.place + 1}"


def number(text: str) -> Q | None:
    """A lone comma or point is the decimal mark; `check_marks` says whether that is safe."""
    if text.endswith(","):
        return None
    try:
        return exact(_without_thousands(text).replace(",", "."))
    except InputError:
        return None


def _without_thousands(text: str) -> str:
    match = _WITH_THOUSANDS.fullmatch(text)
    if not match or _EITHER_MARK.fullmatch(text):
        return text
    return text.replace(match["thousands"], "")


def is_number(text: str) -> bool:
    return number(text) is not None


def is_name(text: str) -> bool:
    """Whether a letter comes before any digit."""
    return bool(re.match(r"[\W_]*[^\W\d_]", text))


def read_number(cell: TableCell) -> Q:
    value = number(cell.text)
    if value is None:
        cause = f"{quoted(cell.text)} is not a number" if cell.text else "a number is missing"
        raise InputError(
            f"{cell}: {cause}.\nWrite it like 2, -0.25 or 1/3. "
            "'# ' before a line skips it, and the heading 'label' a column of text."
        )
    return value


def check_marks(cells: Sequence[TableCell], separator: str) -> bool:
    """Refuse 1,250 or 1.250 where it may mean 1250. Return whether commas mark decimals."""
    unsure = {cell: match["mark"] for cell in cells if (match := _EITHER_MARK.fullmatch(cell.text))}
    shown = {mark for cell in cells if cell not in unsure for mark in _decimal_marks(cell.text)}
    # Spreadsheets that group thousands by points put semicolons or tabs between their cells.
    if not shown and separator not in (";", "\t"):
        shown = {"."}
    for cell, mark in unsure.items():
        if shown != {mark}:
            raise InputError(
                f"{cell}: the {mark!r} in {cell.text!r} may mark decimals or thousands.\n"
                f"Write {cell.text}0 or {cell.text.replace(mark, '')}."
            )
    return "," in shown


def _decimal_marks(text: str) -> list[str]:
    """1,5 shows a decimal comma, and so does 1.000.000, by using up the point."""
    bare = _without_thousands(text)
    other = {",": ".", ".": ","}
    return [mark if mark in bare else other[mark] for mark in other if mark in text]
