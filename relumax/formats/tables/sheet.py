"""Splitting a table's text into comments, titles, a header and rows of cells."""

import csv
import re
from itertools import takewhile
from pathlib import Path

from relumax.core.errors import fail, first_line
from relumax.core.files import read_text
from relumax.formats.tables.cells import TableCell, number_in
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
# Without the space, a # may as well start a row's first cell, as in #REF!,1,0.
_COMMENT = re.compile(r"#+ .*|#[^,;|\t]*")
_RULE = re.compile(r"[|: ]*---[-|: ]*")


class TableSheet:
    def __init__(self, path: Path) -> None:
        lines, self.comments = {}, {}
        for at, written in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
            line = plain(written).strip(" ")
            if re.match(r"#+ ?variables ?:", line, re.IGNORECASE):
                remedy = "Remove it, and name them in a header or with --vars"
                fail(f"line {at}: a comment does not name a table's variables", remedy)
            if _COMMENT.fullmatch(line):
                self.comments[at] = line.lstrip("# ")
            elif line and not _RULE.fullmatch(line):
                lines[at] = line
        self.separator = _separator(lines)
        rows = [row for at, line in lines.items() if (row := _split(at, line, self.separator))]
        above = list(takewhile(_is_words, rows))
        if len(above) == len(rows):
            fail("it has no row of numbers", "Write one row a line, such as 2,-1,0.5")
        header = self._header(above, rows[len(above) :])
        self.titles = [row[0].line for row in above[: above.index(header) if header else None]]
        self.rows = rows[len(self.titles) + bool(header) :]
        """Each up to its last filled cell."""
        for first, *_ in self.rows:
            if first.text.startswith("#"):
                remedy = "Put a space after the # to skip the row, or mend the cell to keep it"
                fail(f"{first}: {first.text!r:.30} is no number, and may start a comment", remedy)
        self.header = header or self._commented_header()

    def _header(
        self, above: list[list[TableCell]], below: list[list[TableCell]]
    ) -> list[TableCell]:
        """The first row of words that reaches as far as the numbers do, or the nearest to that."""
        if "\\" in next(cell.text for cell in below[0] if cell.text):
            return []  # a corner such as rpm\load makes its own row the header

        def misfit(row: list[TableCell]) -> int:
            short = len(below[-1]) - len(row)
            # Spaces cut up a title too, which may then reach farther.
            return abs(short) if self.separator == " " else max(short, 0)

        has_several = (row for row in above if any(cell.text for cell in row[:-1]))
        return min(has_several, key=misfit, default=[])

    def _commented_header(self) -> list[TableCell]:
        """NumPy writes its header as a comment, with one word for each column."""
        first = self.rows[0]
        for at in reversed([at for at in self.comments if at < first[0].line]):
            text = self.comments[at]
            marks = (mark for mark in (self.separator, ",") if mark != " " and mark in text)
            mark = next(marks, " ")
            header = _split(at, text, mark)
            words = [cell.text for cell in header]
            are_words = all(re.fullmatch(r"[^\W\d]\w*( ?[(\[].*)?", word) for word in words)
            if len(words) != sum(bool(cell.text) for cell in first) or not are_words:
                continue
            # A remark has spaces between its words too.
            if mark != " " or all(CONSTANT.fullmatch(w) or SYMBOL.fullmatch(w) for w in words):
                del self.comments[at]
                return header
            if any(CONSTANT.fullmatch(w) or PERHAPS_INDEX.fullmatch(w) for w in words[:-1]):
                remedy = "Remove it, or write it without # and with the rows' separator"
                fail(f"line {at} may be a remark, or name the columns", remedy)
        return []


def _split(at: int, line: str, separator: str) -> list[TableCell]:
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        fail(f"line {at}: {first_line(error)}", "Check its quotes")
    texts = [field.strip() for field in fields]
    while texts and not texts[-1]:
        texts.pop()
    return [TableCell(at, place, text, number_in(text)) for place, text in enumerate(texts)]


def _separator(lines: dict[int, str]) -> str:
    """The one that gives the most numbers."""
    sample = list(lines.items())[:_SAMPLE_LINES]

    def numbers(separator: str) -> int:
        rows = (_split(at, line, separator) for at, line in sample if separator in line)
        return sum(cell.number is not None for row in rows for cell in row)

    return max(_SEPARATORS, key=numbers)


def _is_words(row: list[TableCell]) -> bool:
    """Whether it has a word and no number, as a title or a header does."""
    has_word = any(re.search(r"(?<![\w.])[^\W\d]", cell.text) for cell in row)
    return has_word and all(cell.number is None for cell in row)
