"""A sheet's columns of numbers, without its index and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from relumax.core.errors import InputError
from relumax.core.rational import Q
from relumax.formats.tables import cells
from relumax.formats.tables.sheet import Sheet

# Fewer numbers than this count up, or add up to the last one, by chance too often to refuse.
_PATTERN = 3
_SUMMARY = re.compile(r"\b(total|sum|mean|average)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    place: int
    """In the file, from 0."""
    heading: str
    texts: tuple[str, ...]

    def __str__(self) -> str:
        name = f" {self.heading!r:.30}" if self.heading else ""
        return f"column {self.place + 1}{name}"


@dataclass(frozen=True)
class Numbers:
    columns: list[Column]
    values: dict[int, list[Q]]
    """By the place of their column."""
    lines: list[int]
    """Where each row stands in the file."""
    labels: list[Column]
    layout: str
    """The header, the decimal mark and all that was skipped, in words."""

    def rows(self, columns: Sequence[Column]) -> list[tuple[Q, ...]]:
        return list(zip(*(self.values[column.place] for column in columns), strict=True))


def read_numbers(sheet: Sheet) -> Numbers:
    if has_pandas_numbering(sheet):
        header = replace(sheet.rows[0], texts=())
        sheet = replace(sheet, header=header, rows=sheet.rows[1:])
    columns: list[Column] = []
    labels, skipped = [], list(sheet.skipped)
    everything = _columns(sheet)
    for column in everything:
        if sheet.header and _is_index(column, not columns, len(everything) > 2):
            skipped.append(f"{column} (index)")
        elif (sheet.header or column is everything[0]) and _is_labels(column):
            labels.append(column)
            skipped.append(f"{column} (labels)")
        else:
            columns.append(column)

    found = [row.cell(column.place) for row in sheet.rows for column in columns]
    values: dict[int, list[Q]] = {column.place: [] for column in columns}
    for cell in found:
        values[cell.place].append(cells.read_number(cell))
    if not columns:
        raise InputError("it has no column of numbers.\nWrite one row a line, such as 2,-1,0.5")
    if sheet.header and sheet.header.texts:
        _check_headings(sheet.header.line, columns)

    layout = [f"the header is line {sheet.header.line}" if sheet.header else "no header"]
    if cells.check_marks(found, sheet.separator):
        layout.append("commas mark decimals")
    layout.append(f"skipped {', '.join(skipped) or 'nothing'}")
    return Numbers(columns, values, [row.line for row in sheet.rows], labels, "; ".join(layout))


def has_pandas_numbering(sheet: Sheet) -> bool:
    """Whether it starts like ,0,1,2 above an index, as pandas writes columns without names."""
    first, *others = sheet.rows
    is_numbered = first.texts == ("", *map(str, range(len(first.filled))))
    return not sheet.header and is_numbered and any(row.texts[0] for row in others)


def _columns(sheet: Sheet) -> list[Column]:
    return [
        Column(
            place,
            sheet.header.cell(place).text if sheet.header else "",
            tuple(row.cell(place).text for row in sheet.rows),
        )
        for place in sheet.places
    ]


def _is_index(column: Column, is_first: bool, is_spare: bool) -> bool:
    are_whole = all(text.isdecimal() for text in column.texts)
    if cells.INDEX.fullmatch(column.heading):
        if column.heading or (is_first and column.place == 0):
            return are_whole or (all(column.texts) and not any(map(cells.is_number, column.texts)))
        return False
    is_distinct = len(set(column.texts)) == len(column.texts)
    if not (cells.PERHAPS_INDEX.fullmatch(column.heading) and are_whole and is_distinct):
        return False
    if is_spare and not (len(column.texts) > 1 and cells.counts(column.texts)):
        raise InputError(
            f"{column} may number the rows, or be a variable.\n"
            "Head it '#' to skip it, or give it another name to keep it."
        )
    return is_spare


def _is_labels(column: Column) -> bool:
    filled = [text for text in column.texts if text]
    if cells.LABELS.fullmatch(column.heading):
        return not any(map(cells.is_number, filled))
    # One word alone may as well be a mistyped number.
    if cells.SYMBOL.fullmatch(column.heading) or len(filled) < 2:
        return False
    word = filled[0].rstrip("0123456789")  # as in "piece 1", "piece 2"
    return all(map(cells.is_label, filled)) or (word[:1].isalpha() and cells.counts(filled, word))


def _check_headings(line: int, columns: Sequence[Column]) -> None:
    seen: dict[str, Column] = {}
    for column in columns:
        if not cells.is_name(column.heading) or cells.INDEX.fullmatch(column.heading):
            raise InputError(
                f"line {line}, {column}: it holds numbers, and has no name.\n"
                "Give each such column a heading that starts with a letter."
            )
        if seen.setdefault(column.heading, column) is not column:
            raise InputError(
                f"line {line}: {seen[column.heading]} and {column} have one name.\nRename one."
            )


def check_all_is_data(sheet: Sheet, numbers: Numbers) -> None:
    """Refuse a row or a column that may be data, or what a program or a spreadsheet added."""
    first, *others = numbers.columns
    top = [column.texts[0] for column in numbers.columns]
    if not sheet.header and others and sheet.rows[1:] and top[0] == "0" and cells.counts(top):
        raise InputError(
            f"line {numbers.lines[0]} may number the columns, or be data.\n"
            "Remove it, or put a header above it to keep it."
        )
    is_long = len(first.texts) >= (2 if first.heading else _PATTERN)
    may_be_index = first.place == sheet.places[0] and not cells.SYMBOL.fullmatch(first.heading)
    if may_be_index and len(others) > 1 and is_long and cells.counts(first.texts):
        raise InputError(
            f"{first} may number the rows, or be a variable.\n"
            "Head it '#' to skip it. To keep it, head it like x, or write its 1 as 1.0."
        )
    _check_no_summary(sheet, numbers)
    for column in others if sheet.separator in (",", " ") else ():
        for line, text in zip(numbers.lines, column.texts, strict=True):
            if re.fullmatch(r"0\d\d(\.\d*)?", text):
                raise InputError(
                    f"line {line}, {column}: {text:.20} may be the end of a number like 1,000.\n"
                    "Save it without thousands marks or leading zeros."
                )


def _check_no_summary(sheet: Sheet, numbers: Numbers) -> None:
    for row in sheet.rows:
        if summary := _SUMMARY.search(" ".join(row.filled[:2])):
            raise InputError(
                f"line {row.line}: {summary[0]!r} may sum up the other rows, or label data.\n"
                "Remove the line, or give it another label to keep it."
            )
    is_total = all(sum(values[:-1]) == values[-1] for values in numbers.values.values())
    summands = max(sum(map(bool, values[:-1])) for values in numbers.values.values())
    if is_total and summands >= _PATTERN and any(values[-1] for values in numbers.values.values()):
        raise InputError(
            f"line {numbers.lines[-1]} may be the total of the other rows, or data.\n"
            "Remove it, or move it up to keep it."
        )


def check_no_text_after(column: Column, numbers: Numbers, role: str) -> None:
    """For a column that has its role by coming last."""
    for labels in numbers.labels:
        if labels.place > column.place and not cells.LABELS.fullmatch(labels.heading):
            raise InputError(
                f"line {numbers.lines[0]}, {labels}: it holds text where the {role} belongs.\n"
                "Give it numbers, or head it 'label' to skip it."
            )
