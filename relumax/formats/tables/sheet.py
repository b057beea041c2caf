"""Splitting a table's text into comments, titles, a header and columns of cells."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile, zip_longest
from pathlib import Path

from relumax.core.errors import InputError, first_line
from relumax.core.files import read_text
from relumax.core.rational import Q
from relumax.formats.tables.cells import TableCell, is_number, read_number
from relumax.formats.text.spelling import plain

MAX_BYTES = 20_000_000
CONSTANT = re.compile(r"\(?(const|constant|bias|intercept|offset)\)?( ?[(\[].*)?", re.IGNORECASE)
"""Heads the constant of a piece, perhaps with a unit."""
PERHAPS_INDEX = re.compile(r"index|(\w+[ _])?id|no\.", re.IGNORECASE)
SYMBOL = re.compile(r"[a-z]_?\d*")
"""Such as x or x1, which surely names a variable."""

# In order of preference: a space or a comma may also stand inside a number.
_SEPARATORS = ";", "\t", "|", " ", ","
# Enough to get past any title, while trying five separators stays quick.
_SAMPLE_LINES = 200
# As many line numbers as fit in the one line that says how a table was read.
_LISTED_LINES = 8
# Without the space, a # may as well start a row's first cell, as in #REF!,1,0.
_COMMENT = re.compile(r"#+ .*|#[^,;|\t]*")
_RULE = re.compile(r"[|: ]*---[-|: ]*")

_Rows = dict[int, list[str]]
"""By their lines, each up to its last filled cell."""


@dataclass(frozen=True, eq=False)
class Column:
    place: int
    """In the file, from 0."""
    heading: str
    cells: list[TableCell]

    def __str__(self) -> str:
        name = f" {self.heading!r:.30}" if self.heading else ""
        return f"column {self.place + 1}{name}"

    @property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.cells]

    @cached_property
    def values(self) -> list[Q]:
        return list(map(read_number, self.cells))


@dataclass(frozen=True)
class Table:
    separator: str
    header_line: int | None
    columns: list[Column]
    """Those that hold anything."""
    lines: list[int]
    """Where each row stands in the file."""
    skipped: list[str]
    """In words."""


def read_table(path: Path) -> Table:
    text = read_text(path, MAX_BYTES)
    lines = {at: plain(line).strip(" ") for at, line in enumerate(text.splitlines(), 1)}
    comments = {at: line for at, line in lines.items() if _COMMENT.fullmatch(line)}
    lines = {
        at: line for at, line in lines.items() if not (at in comments or _RULE.fullmatch(line))
    }
    separator = _separator(lines)
    rows = {at: row for at, line in lines.items() if (row := _split(at, line, separator))}

    above = list(takewhile(lambda at: _is_words(rows[at]), rows))
    if len(above) == len(rows):
        raise InputError("it has no row of numbers.\nWrite one row a line, such as 2,-1,0.5")
    header = _header_line(rows, above, separator)
    titles = above[: above.index(header)] if header else above
    for at in titles:
        del rows[at]
    headings = rows.pop(header) if header else []
    _check_comments(comments, rows)
    if not header:
        header, headings = _commented_header(comments, rows, separator)
    if headings and headings[0].strip("#"):
        headings[0] = headings[0].lstrip("#")  # NumPy's mark, without its space

    columns = []
    for place, (heading, *texts) in enumerate(zip_longest(headings, *rows.values(), fillvalue="")):
        if heading or any(texts):
            cells = [TableCell(at, place, text) for at, text in zip(rows, texts, strict=True)]
            columns.append(Column(place, heading, cells))
    skipped = _in_words([at for at in comments if at != header], "comment")
    return Table(separator, header, columns, list(rows), skipped + _in_words(titles, "title"))


def _split(at: int, line: str, separator: str) -> list[str]:
    try:
        texts = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {at}: {first_line(error)}.\nCheck its quotes.") from None
    while texts and not texts[-1].strip():
        texts.pop()
    return [text.strip() for text in texts]


def _separator(lines: dict[int, str]) -> str:
    """The one that gives the most numbers."""
    sample = [(at, line) for at, line in lines.items() if line][:_SAMPLE_LINES]

    def numbers(separator: str) -> int:
        rows = (_split(at, line, separator) for at, line in sample if separator in line)
        return sum(sum(map(is_number, row)) for row in rows)

    return max(_SEPARATORS, key=numbers)


def _is_words(row: list[str]) -> bool:
    """Whether it has a word and no number, as a title or a header does."""
    has_word = any(re.search(r"(?<![\w.])[^\W\d]", text) for text in row)
    return has_word and not any(map(is_number, row))


def _header_line(rows: _Rows, above: list[int], separator: str) -> int | None:
    """The first row of words that reaches as far as the numbers do, or else the nearest to that."""
    first, *_ = below = list(rows.values())[len(above) :]
    if "\\" in next(filter(None, first)):
        return None  # a corner such as rpm\load makes its own row the header

    def misfit(at: int) -> int:
        short = len(below[-1]) - len(rows[at])
        # Spaces cut up a title too, which may then reach farther.
        return abs(short) if separator == " " else max(short, 0)

    return min((at for at in above if any(rows[at][:-1])), key=misfit, default=None)


def _check_comments(comments: dict[int, str], rows: _Rows) -> None:
    for at, comment in comments.items():
        if re.match(r"#+ ?variables ?:", comment, re.IGNORECASE):
            raise InputError(
                f"line {at}: a comment does not name a table's variables.\n"
                "Remove it, and name them in a header or with --vars."
            )
    for at, row in rows.items():
        if row[0].startswith("#"):
            raise InputError(
                f"line {at}, column 1: {row[0]!r:.30} is no number, and may start a comment.\n"
                "Put a space after the # to skip the row, or mend the cell to keep it."
            )


def _commented_header(
    comments: dict[int, str], rows: _Rows, separator: str
) -> tuple[int | None, list[str]]:
    """NumPy writes its header as a comment, with one word for each column."""
    first = min(rows)
    for at in sorted((at for at in comments if at < first), reverse=True):
        text = comments[at].lstrip("# ")
        mark = next((mark for mark in (separator.strip(" "), ",") if mark and mark in text), " ")
        words = _split(at, text, mark)
        are_words = all(re.fullmatch(r"[^\W\d]\w*( ?[(\[].*)?", word) for word in words)
        if len(words) != sum(map(bool, rows[first])) or not are_words:
            continue
        # A remark has spaces between its words too.
        if mark != " " or all(CONSTANT.fullmatch(word) or SYMBOL.fullmatch(word) for word in words):
            return at, words
        if any(CONSTANT.fullmatch(word) or PERHAPS_INDEX.fullmatch(word) for word in words[:-1]):
            raise InputError(
                f"line {at} may be a remark, or name the columns.\n"
                "Remove it, or write it without # and with the rows' separator."
            )
    return None, []


def _in_words(lines: list[int], what: str) -> list[str]:
    if len(lines) < 2:
        return [f"line {line} ({what})" for line in lines]
    listed = ", ".join(map(str, lines[:_LISTED_LINES]))
    if len(lines) > _LISTED_LINES:
        listed += f" and {len(lines) - _LISTED_LINES:,} more"
    return [f"lines {listed} ({what}s)"]
