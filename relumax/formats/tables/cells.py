"""The cells of a table, and the numbers that they hold."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from relumax.core.errors import InputError, fail
from relumax.core.rational import Q, exact
from relumax.formats.text.spelling import quoted

_WITH_THOUSANDS = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<thousands>[ ,.'\u2019])\d{3}((?P=thousands)\d{3})*"
    r"((?!(?P=thousands))[.,]\d+)?"
)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")


class TableCell(NamedTuple):
    line: int
    place: int
    """Of its column, from 0."""
    text: str
    number: Q | None

    def __str__(self) -> str:
        return f"line {self.line}, column {self.place + 1}"

    def value(self) -> Q:
        if self.number is None:
            cause = f"{quoted(self.text)} is not a number" if self.text else "a number is missing"
            skipping = "'# ' before a line skips it, and the heading 'label' a column of text"
            fail(f"{self}: {cause}", f"Write it like 2, -0.25 or 1/3. {skipping}")
        return self.number


def number_in(text: str) -> Q | None:
    """A lone comma or point is the decimal mark; `has_decimal_commas` says whether that is safe."""
    try:
        return None if text.endswith(",") else exact(_without_thousands(text).replace(",", "."))
    except InputError:
        return None


def _without_thousands(text: str) -> str:
    match = not _EITHER_MARK.fullmatch(text) and _WITH_THOUSANDS.fullmatch(text)
    return text.replace(match["thousands"], "") if match else text


def has_decimal_commas(cells: Sequence[TableCell], separator: str) -> bool:
    """This refuses 1,250 or 1.250 where it may mean 1250."""
    unsure, shown = {}, set()
    for cell in cells:
        if match := _EITHER_MARK.fullmatch(cell.text):
            unsure[cell] = match["mark"]
        elif cell.number is not None:
            # 1,5 shows a decimal comma, and so does 1.000.000, by using up the point.
            for mark, other in (",", "."), (".", ","):
                if mark in cell.text:
                    shown.add(mark if mark in _without_thousands(cell.text) else other)
    # Spreadsheets that group thousands by points put semicolons or tabs between their cells.
    if not shown and separator not in (";", "\t"):
        shown = {"."}
    for cell, mark in unsure.items():
        if shown != {mark}:
            remedy = f"Write {cell.text}0 or {cell.text.replace(mark, '')}"
            fail(f"{cell}: the {mark!r} in {cell.text!r} may mark decimals or thousands", remedy)
    return "," in shown
