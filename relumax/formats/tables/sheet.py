"""Splitting a table's text into comments, titles, a header and rows."""

import csv
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from relumax.core.errors import InputError, first_line
from relumax.core.files import read_text
from relumax.formats.tables import cells
from relumax.formats.tables.cells import Cell
from relumax.formats.text.spelling import plain

MAX_BYTES = 20_000_000

# In order of preference: a space or a comma may also stand inside a number.
_SEPARATORS = ";", "\t", "|", " ", ","
# Enough to get past any title, while trying five separators stays quick.
_SAMPLE_LINES = 200
# As many line numbers as fit in the one line that says how a table was read.
_LISTED_LINES = 8
# Without the space, a # may as well start a row's first cell, as in #REF!,1,0.
_COMMENT = re.compile(r"#+ .*|#[^,;|\t]*")
_RULE = re.compile(r"[|: ]*---[-|: ]*")


@dataclass(frozen=True)
class Row:
    line: int
    texts: tuple[str, ...]

    @property
    def filled(self) -> list[str]:
        return [text for text in self.texts if text]

    @property
    def width(self) -> int:
        """Up to its last filled cell."""
        return max(place for place, text in enumerate(self.texts, 1) if text)

    def cell(self, place: int) -> Cell:
        return Cell(self.line, place, self.texts[place] if place < len(self.texts) else "")


@dataclass(frozen=True)
class Sheet:
    separator: str
    header: Row | None
    rows: list[Row]
    skipped: list[str]
    """The comments and titles, in words."""

    @property
    def places(self) -> list[int]:
        """Of the columns that hold anything."""
        rows = [self.header, *self.rows] if self.header else self.rows
        return sorted({place for row in rows for place, text in enumerate(row.texts) if text})


def read_sheet(path: Path) -> Sheet:
    text = read_text(path, MAX_BYTES)
    lines = {at: plain(line).strip(" ") for at, line in enumerate(text.splitlines(), 1)}
    comments = {at: line for at, line in lines.items() if _COMMENT.fullmatch(line)}
    lines = {
        at: line for at, line in lines.items() if not (at in comments or _RULE.fullmatch(line))
    }
    separator = _separator(lines)
    rows = [row for at, line in lines.items() if (row := _split(at, line, separator)).filled]

    above = list(takewhile(_is_words, rows))
    if len(above) == len(rows):
        raise InputError("it has no row of numbers.\nWrite one row a line, such as 2,-1,0.5")
    has_corner = "\\" in rows[len(above)].filled[0]  # as in rpm\load, whose row is the header
    header = None if has_corner else _header(above, rows[-1], separator)
    titles = above[: above.index(header)] if header else above
    body = rows[len(titles) + bool(header) :]
    _check_comments(comments, body)
    header = header or _commented_header(comments, body[0], separator)

    remarks = [at for at in comments if not header or at != header.line]
    skipped = _in_words(remarks, "comment") + _in_words([row.line for row in titles], "title")
    return Sheet(separator, header and _aligned(header, body, separator), body, skipped)


def _split(at: int, line: str, separator: str) -> Row:
    try:
        texts = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {at}: {first_line(error)}.\nCheck its quotes.") from None
    return Row(at, tuple(text.strip() for text in texts))


def _separator(lines: dict[int, str]) -> str:
    """The one that gives the most numbers."""
    sample = [(at, line) for at, line in lines.items() if line][:_SAMPLE_LINES]

    def numbers(separator: str) -> int:
        rows = (_split(at, line, separator) for at, line in sample)
        return sum(sum(map(cells.is_number, row.filled)) for row in rows if len(row.texts) > 1)

    return max(_SEPARATORS, key=numbers)


def _is_words(row: Row) -> bool:
    """Whether it has a word and no number, as a title or a header does."""
    has_word = any(re.search(r"(?<![\w.])[^\W\d]", text) for text in row.filled)
    return has_word and not any(map(cells.is_number, row.filled))


def _header(above: list[Row], last: Row, separator: str) -> Row | None:
    """The first row of words that reaches as far as the numbers do, or else the nearest to that."""

    def misfit(row: Row) -> int:
        short = last.width - row.width
        # Spaces cut up a title too, which may then reach farther.
        return abs(short) if separator == " " else max(short, 0)

    return min((row for row in above if len(row.filled) > 1), key=misfit, default=None)


def _check_comments(comments: dict[int, str], body: list[Row]) -> None:
    for at, comment in comments.items():
        if re.match(r"#+ ?variables ?:", comment, re.IGNORECASE):
            raise InputError(
                f"line {at}: a comment does not name a table's variables.\n"
                "Remove it, and name them in a header or with --vars."
            )
    for row in body:
        if row.texts[0].startswith("#"):
            raise InputError(
                f"{row.cell(0)}: {row.texts[0]!r:.30} is no number, and may start a comment.\n"
                "Put a space after the # to skip the row, or mend the cell to keep it."
            )


def _commented_header(comments: dict[int, str], first: Row, separator: str) -> Row | None:
    """NumPy writes its header as a comment, with one word for each column."""
    for at in sorted((at for at in comments if at < first.line), reverse=True):
        text = comments[at].lstrip("# ")
        mark = next((mark for mark in (separator.strip(" "), ",") if mark and mark in text), " ")
        row = _split(at, text, mark)
        are_words = all(re.fullmatch(r"[^\W\d]\w*( ?[(\[].*)?", word) for word in row.texts)
        if len(row.texts) != len(first.filled) or not are_words:
            continue
        meaningful = [
            bool(cells.CONSTANT.fullmatch(word) or cells.PERHAPS_INDEX.fullmatch(word))
            for word in row.texts
        ]
        pairs = zip(row.texts, meaningful, strict=True)
        # A remark has spaces between its words too.
        if mark != " " or all(known or cells.SYMBOL.fullmatch(word) for word, known in pairs):
            return row
        if any(meaningful[:-1]):
            raise InputError(
                f"line {at} may be a remark, or name the columns.\n"
                "Remove it, or write it without # and with the rows' separator."
            )
    return None


def _aligned(header: Row, body: list[Row], separator: str) -> Row:
    """With a gap above the row names, which R's write.table leaves out."""
    first = [row.texts[0] for row in body]
    has_row_names = cells.counts(first) or all(map(cells.is_name, first))
    is_short = all(len(row.filled) == len(header.texts) + 1 for row in body)
    # Between commas, the extra cell may come from a decimal comma instead.
    if has_row_names and is_short and separator != ",":
        return Row(header.line, ("", *header.texts))
    if header.texts[0].startswith("#") and header.texts[0] != "#":
        return Row(header.line, (header.texts[0].lstrip("#"), *header.texts[1:]))
    return header


def _in_words(lines: list[int], what: str) -> list[str]:
    if len(lines) < 2:
        return [f"line {line} ({what})" for line in lines]
    listed = ", ".join(map(str, lines[:_LISTED_LINES]))
    if len(lines) > _LISTED_LINES:
        listed += f" and {len(lines) - _LISTED_LINES:,} more"
    return [f"lines {listed} ({what}s)"]
