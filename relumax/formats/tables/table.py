"""A table's columns of numbers, without its index and labels; and the checks that all is data."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, NoReturn

from relumax.core.errors import fail
from relumax.core.notation import default_names
from relumax.core.rational import Q
from relumax.formats.tables.cells import TableCell, has_decimal_commas
from relumax.formats.tables.sheet import PERHAPS_INDEX, SYMBOL, TableSheet

NAME = re.compile(r"[\W_]*[^\W\d_]")
"""It starts any text in which a letter comes before the digits."""
_INDEX = re.compile(r"|#|Unnamed: [\d.]+")
_LABELS = re.compile(r"(name|label|note|comment|remark)s?", re.IGNORECASE)
# Such as "upper" or "p1". Not "EUR 5" or "sqrt(2)", nor what programs write among numbers.
_WORDS = re.compile(r"(?!(true|false|nan|n/?a|none|null|inf)\W*$|.*\W\d)[^\W\d_].*", re.IGNORECASE)
_SUMMARY = re.compile(r"\b(total|sum|mean|average)\b", re.IGNORECASE)
# Fewer numbers than this count up, or add up to the last one, by chance too often to refuse.
_PATTERN = 3
# As many line numbers as fit in the one line that says how a table was read.
_LISTED_LINES = 8


class Column(NamedTuple):
    heading: str
    cells: list[TableCell]

    def __str__(self) -> str:
        name = f" {self.heading!r:.30}" if self.heading else ""
        return f"column {self.cells[0].place + 1}{name}"


class Table:
    def __init__(self, path: Path) -> None:
        sheet = TableSheet(path)
        self._separator = sheet.separator
        self.header_line = sheet.header[0].line if sheet.header else None
        self.lines = [row[0].line for row in sheet.rows]
        self._skipped = _in_words(list(sheet.comments), "comment")
        self._skipped += _in_words(sheet.titles, "title")
        headings = [cell.text for cell in sheet.header]
        if headings and headings[0].strip("#"):
            headings[0] = headings[0].lstrip("#")  # NumPy's mark, without its space
        self.columns: list[Column] = []
        """Those that hold anything."""
        for place, (heading, found) in enumerate(zip_longest(headings, zip_longest(*sheet.rows))):
            pairs = zip_longest(found or (), self.lines)
            cells = [cell or TableCell(line, place, "", None) for cell, line in pairs]
            if heading or any(cell.text for cell in cells):
                self.columns.append(Column(heading or "", cells))
        self.numbers = [column for column in self.columns if not self._skips(column)]
        """The columns that must hold numbers."""

    def _skips(self, column: Column) -> bool:
        if self.header_line and _is_index(column, is_spare=len(self.columns) > 2):
            self._skipped.append(f"{column} (index)")
        elif (self.header_line or column is self.columns[0]) and _is_labels(column):
            self._skipped.append(f"{column} (labels)")
        else:
            return False
        return True

    @property
    def rim(self) -> tuple[TableCell, list[TableCell], list[TableCell]]:
        """The corner, the cells below it, and those beside it."""
        corner, *down = self.columns[0].cells
        return corner, down, [column.cells[0] for column in self.columns[1:]]

    @property
    def has_two_axes(self) -> bool:
        """Whether the corner is empty or a name, and has numbers beside it and below it."""
        corner, *axes = self.rim
        is_corner = not self.header_line and (corner.text in ("", "\\") or NAME.match(corner.text))
        return bool(is_corner) and all(len(axis) > 1 and _has_number(axis) for axis in axes)

    def rows(self) -> list[tuple[Q, ...]]:
        """The numbers. The first fault in the file is named."""
        if not self.numbers:
            fail("it has no column of numbers", "Write one row a line, such as 2,-1,0.5")
        cells = zip(*(column.cells for column in self.numbers), strict=True)
        rows = [tuple(cell.value() for cell in row) for row in cells]
        seen: dict[str, Column] = {}
        for column in self.numbers if self.header_line else ():
            if not NAME.match(column.heading) or _INDEX.fullmatch(column.heading):
                cause = f"line {self.header_line}, {column}: it holds numbers, and has no name"
                fail(cause, "Give each such column a heading that starts with a letter")
            if seen.setdefault(column.heading, column) is not column:
                cause = (
                    f"line {self.header_line}: {seen[column.heading]} and {column} have one name"
                )
                fail(cause, "Rename one")
        return rows

    def layout(self, header: str = "no header") -> str:
        """The header, the decimal mark and all that was skipped, in words."""
        parts = [f"the header is line {self.header_line}" if self.header_line else header]
        cells = sorted(cell for column in self.numbers for cell in column.cells)
        if has_decimal_commas(cells, self._separator):
            parts.append("commas mark decimals")
        return "; ".join([*parts, f"skipped {', '.join(self._skipped) or 'nothing'}"])

    def drop_pandas_numbering(self) -> None:
        """The row ,0,1,2 and the index, which pandas writes around unnamed columns."""
        corner, down, along = self.rim
        is_numbered = down and along and _counts(along, [0]) and _are_whole(down)
        if is_numbered and not self.header_line and not corner.text:
            self._skipped.append(f"line {self.lines.pop(0)} and {self.columns[0]} (numbering)")
            self.columns = self.numbers = [Column("", each.cells[1:]) for each in self.columns[1:]]

    def check_first_row(self) -> None:
        """pandas writes 0,1,2 above columns that have no names, perhaps after its index."""
        corner, down, along = self.rim
        top = along if corner.number is None else [corner, *along]
        if not self.header_line and top[1:] and down and _counts(top, [0]):
            remedy = "Put names in its place; or keep it, under a header or with a corner like x\\y"
            fail(f"line {corner.line} may number the columns, or be an axis or data", remedy)

    def check_all_is_data(self, rows: Sequence[tuple[Q, ...]]) -> None:
        """Refuse a row or a column that may be data, or what a program or a spreadsheet added."""
        first, *others = self.numbers
        is_long = len(rows) >= (2 if first.heading else _PATTERN)
        may_be_index = first is self.columns[0] and not SYMBOL.fullmatch(first.heading)
        if may_be_index and len(others) > 1 and is_long and _counts(first.cells):
            _refuse_index(first)
        for cell in (cell for column in self.columns[:2] for cell in column.cells):
            if summary := _SUMMARY.search(cell.text):
                cause = f"line {cell.line}: {summary[0]!r} may sum up the other rows, or label data"
                fail(cause, "Remove the line, or give it another label to keep it")
        above = list(zip(*rows[:-1], strict=True))
        is_total = any(rows[-1]) and tuple(map(sum, above)) == rows[-1]
        if is_total and max(sum(map(bool, values)) for values in above) >= _PATTERN:
            cause = f"line {self.lines[-1]} may be the total of the other rows, or data"
            fail(cause, "Remove it, or move it up to keep it")
        for cell in (cell for column in others for cell in column.cells):
            if self._separator in (",", " ") and re.fullmatch(r"0\d\d(\.\d*)?", cell.text):
                cause = f"{cell}: {cell.text:.20} may be the end of a number like 1,000"
                fail(cause, "Save it without thousands marks or leading zeros")

    def check_no_text_after(self, role: str) -> None:
        """For a column of numbers that has its role by coming last."""
        for column in self.columns[self.columns.index(self.numbers[-1]) + 1 :]:
            if _is_labels(column) and not _LABELS.fullmatch(column.heading):
                cause = f"line {self.lines[0]}, {column}: it holds text where the {role} belongs"
                fail(cause, "Give it numbers, or head it 'label' to skip it")


def variables_of(headings: Sequence[str]) -> tuple[str, ...]:
    if not headings:
        fail("it has just one column of numbers", "Write two or more in a row, such as 2,-1,0.5")
    return tuple(headings) if all(headings) else default_names(len(headings))


def _counts(cells: Sequence[TableCell], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(all(cell.text == str(k) for k, cell in enumerate(cells, start)) for start in starts)


def _are_whole(cells: Sequence[TableCell]) -> bool:
    return all(cell.text.isdecimal() for cell in cells)


def _has_number(cells: Sequence[TableCell]) -> bool:
    return any(cell.number is not None for cell in cells)


def _is_index(column: Column, is_spare: bool) -> bool:
    heading, cells = column
    if _INDEX.fullmatch(heading):
        are_words = all(cell.text for cell in cells) and not _has_number(cells)
        return (_are_whole(cells) or are_words) and (bool(heading) or cells[0].place == 0)
    is_distinct = len({cell.text for cell in cells}) == len(cells)
    may_count = is_spare and bool(PERHAPS_INDEX.fullmatch(heading)) and _are_whole(cells)
    if may_count and is_distinct and (len(cells) == 1 or not _counts(cells)):
        _refuse_index(column)
    return may_count and is_distinct


def _refuse_index(column: Column) -> NoReturn:
    remedy = "Head it '#' to skip it. To keep it, head it like x, or write its numbers like 1.0"
    fail(f"{column} may number the rows, or be a variable", remedy)


def _is_labels(column: Column) -> bool:
    if _LABELS.fullmatch(column.heading):
        return not _has_number(column.cells)
    # One word alone may as well be a mistyped number.
    filled = [cell.text for cell in column.cells if cell.text]
    are_words = len(filled) > 1 and all(map(_WORDS.fullmatch, filled))
    return are_words and not SYMBOL.fullmatch(column.heading)


def _in_words(lines: list[int], what: str) -> list[str]:
    if len(lines) < 2:
        return [f"line {line} ({what})" for line in lines]
    more = f" and {len(lines) - _LISTED_LINES:,} more" if lines[_LISTED_LINES:] else ""
    return [f"lines {', '.join(map(str, lines[:_LISTED_LINES]))}{more} ({what}s)"]
