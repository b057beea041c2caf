"""A table's columns of numbers, without its index and labels; and the checks that all is data."""

import re
from collections.abc import Sequence
from dataclasses import replace

from relumax.core.errors import InputError
from relumax.core.notation import default_names
from relumax.core.rational import Q
from relumax.formats.tables.cells import check_marks, is_name, is_number, read_number
from relumax.formats.tables.sheet import PERHAPS_INDEX, SYMBOL, Column, Table

_INDEX = re.compile(r"|#|Unnamed: [\d.]+")
_LABELS = re.compile(r"(name|label|note|comment|remark)s?", re.IGNORECASE)
# Such as "upper" or "p1". Not "EUR 5" or "sqrt(2)", nor what programs write among numbers.
_WORDS = re.compile(r"(?!(true|false|nan|n/?a|none|null|inf)\W*$|.*\W\d)[^\W\d_].*", re.IGNORECASE)
_SUMMARY = re.compile(r"\b(total|sum|mean|average)\b", re.IGNORECASE)
# Fewer numbers than this count up, or add up to the last one, by chance too often to refuse.
_PATTERN = 3


def numbers_in(table: Table) -> Table:
    """With only the columns that must hold numbers, which they do."""
    columns, skipped = [], list(table.skipped)
    for column in table.columns:
        if table.header_line and _is_index(column, is_spare=len(table.columns) > 2):
            skipped.append(f"{column} (index)")
        elif (table.header_line or column is table.columns[0]) and _is_labels(column):
            skipped.append(f"{column} (labels)")
        else:
            columns.append(column)
    if not columns:
        raise InputError("it has no column of numbers.\nWrite one row a line, such as 2,-1,0.5")
    for cell in sorted(cell for column in columns for cell in column.cells):
        read_number(cell)  # so that the first fault in the file is named
    if table.header_line:
        _check_headings(table.header_line, columns)
    return replace(table, columns=columns, skipped=skipped)


def rows_of(columns: Sequence[Column]) -> list[tuple[Q, ...]]:
    return list(zip(*(column.values for column in columns), strict=True))


def variables_of(headings: Sequence[str]) -> tuple[str, ...]:
    if not headings:
        raise InputError(
            "it has just one column of numbers.\nWrite two or more in a row, such as 2,-1,0.5"
        )
    return tuple(headings) if all(headings) else default_names(len(headings))


def layout(table: Table, header: str = "no header") -> str:
    """The header, the decimal mark and all that was skipped, in words."""
    parts = [f"the header is line {table.header_line}" if table.header_line else header]
    cells = sorted(cell for column in table.columns for cell in column.cells)
    if check_marks([cell for cell in cells if is_number(cell.text)], table.separator):
        parts.append("commas mark decimals")
    return "; ".join([*parts, f"skipped {', '.join(table.skipped) or 'nothing'}"])


def _counts(texts: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(all(text == str(at) for at, text in enumerate(texts, start)) for start in starts)


def _is_index(column: Column, is_spare: bool) -> bool:
    texts = column.texts
    are_whole = all(text.isdecimal() for text in texts)
    if _INDEX.fullmatch(column.heading):
        are_words = all(texts) and not any(map(is_number, texts))
        return (are_whole or are_words) and (bool(column.heading) or column.place == 0)
    is_distinct = len(set(texts)) == len(texts)
    if not (is_spare and PERHAPS_INDEX.fullmatch(column.heading) and are_whole and is_distinct):
        return False
    if len(texts) == 1 or not _counts(texts):
        raise InputError(
            f"{column} may number the rows, or be a variable.\n"
            "Head it '#' to skip it, or give it another name to keep it."
        )
    return True


def _is_labels(column: Column) -> bool:
    filled = [text for text in column.texts if text]
    if _LABELS.fullmatch(column.heading):
        return not any(map(is_number, filled))
    # One word alone may as well be a mistyped number.
    are_words = len(filled) > 1 and all(map(_WORDS.fullmatch, filled))
    return are_words and not SYMBOL.fullmatch(column.heading)


def _check_headings(line: int, columns: Sequence[Column]) -> None:
    seen: dict[str, Column] = {}
    for column in columns:
        if not is_name(column.heading) or _INDEX.fullmatch(column.heading):
            raise InputError(
                f"line {line}, {column}: it holds numbers, and has no name.\n"
                "Give each such column a heading that starts with a letter."
            )
        if seen.setdefault(column.heading, column) is not column:
            raise InputError(
                f"line {line}: {seen[column.heading]} and {column} have one name.\nRename one."
            )


def without_pandas_numbering(table: Table) -> Table:
    """Without the row ,0,1,2 and the index, which pandas writes around unnamed columns."""
    index, *others = table.columns
    top = [column.cells[0].text for column in others]
    if table.header_line or index.texts[0] or not top or not _counts(top, starts=[0]):
        return table
    if not index.texts[1:] or not all(text.isdecimal() for text in index.texts[1:]):
        return table
    skipped = [*table.skipped, f"line {table.lines[0]} and {index} (numbering)"]
    columns = [replace(column, cells=column.cells[1:]) for column in others]
    return replace(table, columns=columns, lines=table.lines[1:], skipped=skipped)


def check_first_row(table: Table) -> None:
    """pandas writes 0,1,2 above columns that have no names, perhaps after its index."""
    top = [column.cells[0].text for column in table.columns]
    if not is_number(top[0]):
        del top[0]
    if not table.header_line and top[1:] and table.lines[1:] and _counts(top, starts=[0]):
        raise InputError(
            f"line {table.lines[0]} may number the columns, or be an axis or data.\n"
            "Put names in its place; or keep it, under a header or with a corner like x\\y."
        )


def check_all_is_data(table: Table, numbers: Table) -> None:
    """Refuse a row or a column that may be data, or what a program or a spreadsheet added."""
    first, *others = numbers.columns
    is_long = len(first.cells) >= (2 if first.heading else _PATTERN)
    may_be_index = first is table.columns[0] and not SYMBOL.fullmatch(first.heading)
    if may_be_index and len(others) > 1 and is_long and _counts(first.texts):
        raise InputError(
            f"{first} may number the rows, or be a variable.\n"
            "Head it '#' to skip it. To keep it, head it like x, or write its 1 as 1.0."
        )
    for cell in (cell for column in table.columns[:2] for cell in column.cells):
        if summary := _SUMMARY.search(cell.text):
            raise InputError(
                f"line {cell.line}: {summary[0]!r} may sum up the other rows, or label data.\n"
                "Remove the line, or give it another label to keep it."
            )
    values = [column.values for column in numbers.columns]
    is_total = all(sum(own[:-1]) == own[-1] for own in values) and any(own[-1] for own in values)
    if is_total and max(sum(map(bool, own[:-1])) for own in values) >= _PATTERN:
        raise InputError(
            f"line {table.lines[-1]} may be the total of the other rows, or data.\n"
            "Remove it, or move it up to keep it."
        )
    for cell in (cell for column in others for cell in column.cells):
        if table.separator in (",", " ") and re.fullmatch(r"0\d\d(\.\d*)?", cell.text):
            raise InputError(
                f"{cell}: {cell.text:.20} may be the end of a number like 1,000.\n"
                "Save it without thousands marks or leading zeros."
            )


def check_no_text_after(last: Column, table: Table, role: str) -> None:
    """For a column that has its role by coming last."""
    for column in table.columns:
        is_text = column.place > last.place and _is_labels(column)
        if is_text and not _LABELS.fullmatch(column.heading):
            raise InputError(
                f"line {table.lines[0]}, {column}: it holds text where the {role} belongs.\n"
                "Give it numbers, or head it 'label' to skip it."
            )


def has_two_axes(table: Table) -> bool:
    """Whether the corner is empty or a name, and has numbers beside it and below it."""
    if table.header_line or min(len(table.lines), len(table.columns)) < 3:
        return False
    corner, *down = table.columns[0].texts
    along = [column.cells[0].text for column in table.columns[1:]]
    is_corner = corner in ("", "\\") or is_name(corner)
    return is_corner and any(map(is_number, down)) and any(map(is_number, along))
