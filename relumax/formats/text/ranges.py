"""Writing out `x1, ..., x5`, `|x1| + ... + |x5|` and `MAX_5(x)`."""

import re
from dataclasses import dataclass, replace
from string import digits

from relumax.core.function import MAX_VARIABLES
from relumax.formats.text.lexer import CLOSING, DOTS, MAX_OF_N, OPENING, Token
from relumax.formats.text.tokens import EQUALS, Text

MAX_ADDED_TOKENS = 500_000  # a few seconds of reading
_LOWERED = "₀₁₂₃₄₅₆₇₈₉"
_LOWER = str.maketrans(digits, _LOWERED)
_LIFT = str.maketrans(_LOWERED, digits)
_INDEXED = re.compile(
    rf"(?P<stem>.*[^\d{_LOWERED}])(?P<index>0|[1-9]\d{{0,8}}|₀|[₁-₉][₀-₉]{{0,8}})"
)
_REMEDY = "Write it like x1, ..., x5 or 2x1 + ... + 2x5, or list every term"


@dataclass(frozen=True)
class Implied(Token):
    """A name that dots stand for."""

    between: tuple[str, str]


def written_out(text: Text) -> list[Token]:
    tokens = text.tokens
    names = {token.text for token in tokens if token.kind == "name"}
    done: list[Token] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        read = 1
        if token.text == DOTS:
            done += _between(text, done, position)
        elif token.kind == "name" and MAX_OF_N.fullmatch(token.text):
            call, read = _of_vector(text, position, names)
            done += call
        else:
            done.append(token)
        position += read
        if len(done) - position > MAX_ADDED_TOKENS:
            cause = f"written out, this passes the limit of {MAX_ADDED_TOKENS:,} more symbols"
            text.fail(token, cause, "Use shorter ranges")
    return done


def _of_vector(text: Text, position: int, names: set[str]) -> tuple[list[Token], int]:
    """The tokens for MAX_n, and how many they replace. In plain text, MAX5 alone is a name."""
    name, *rest = text.tokens[position : position + 4]
    match = MAX_OF_N.fullmatch(name.text)
    assert match
    signs = [token.text for token in rest]
    if signs[::2] == ["(", ")"] and rest[1].kind == "name":
        stem, read = signs[1], 4
    elif text.is_latex and signs[0] not in OPENING:
        stem, read = "x", 1
    else:
        return [name], 1
    indices = range(1, int(match["n"]) + 1)
    # Plain text keeps x_1 and x1 apart, so follow the text's own spelling.
    is_joined = any(f"{stem}{index}" in names for index in indices)
    if not is_joined and any(f"{stem}_{index}" in names for index in indices):
        stem += "_"
    if f"{stem}0" in names and f"{stem}{indices[-1]}" not in names:
        cause = f"this may count from {stem:.20}0, or from {stem:.20}1"
        text.fail(name, cause, "List the arguments, as in max(x0, ..., x4) or max(x1, ..., x5)")
    call = [replace(name, text=match["function"].lower())] if len(indices) > 1 else []
    for index in indices:
        call.append(Token("sign", "(" if index == 1 else ",", name.at))
        call.append(replace(name, text=f"{stem}{index}"))
    return [*call, Token("sign", ")", name.at)], read


def _between(text: Text, before: list[Token], position: int) -> list[Token]:
    """The terms that the dots stand for, with the separators between them."""
    tokens = text.tokens
    dots, separator = tokens[position], tokens[position + 1]
    if separator.text not in (",", "+") or not before or before[-1].text != separator.text:
        text.fail(dots, "the dots need a comma or + on both sides", _REMEDY)
    first = _term_ending(before, len(before) - 1, separator.text)
    end = position + 2 + len(first)
    last = tokens[position + 2 : end]
    is_whole = end < len(tokens) and tokens[end].text in (*_ends(separator.text), *CLOSING, "|")
    start = len(before) - 1 - len(first)
    lead = before[start - 1].text if start else ""
    steps = _steps(first, last)
    if steps is None or steps < 1 or not is_whole or lead == "-":
        text.fail(dots, "the terms around the dots must differ only in a rising index", _REMEDY)
    stride = None
    if lead == separator.text:
        stride = _steps(_term_ending(before, start - 1, separator.text), first)
    if stride is not None and stride > 1:
        text.fail(dots, f"the index may rise by 1, or by {stride}", "List every term")
    rising = {_index(a.text) for a, b in zip(first, last, strict=True) if a.text != b.text}
    if stride != 1 and len(rising) > 1:  # as in x1 + x2, ..., x4 + x5
        cause = "the dots may stand for neighbours, for separate blocks, or for all pairs"
        remedy = "For neighbours write the second term too; for the others list every term"
        text.fail(dots, cause, remedy)
    if steps >= MAX_VARIABLES or steps * len(first) > MAX_ADDED_TOKENS:
        cause = f"this passes the limit of {MAX_VARIABLES:,} terms or {MAX_ADDED_TOKENS:,} symbols"
        text.fail(dots, cause, "Use a shorter range")
    if steps == 1:  # nothing lies between, so one separator is enough
        before.pop()
    terms: list[Token] = []
    for step in range(1, steps):
        terms.append(separator)
        for token, final in zip(first, last, strict=True):
            terms.append(token if token.text == final.text else _raised(token, final, step))
    return terms[1:]


def _ends(separator: str) -> tuple[str, ...]:
    """What may stand beside a term."""
    signs = ("+", "-") if separator == "+" else ()
    return ",", ";", "", *EQUALS, *signs


def _term_ending(tokens: list[Token], end: int, separator: str) -> list[Token]:
    start = end
    depth = 0
    is_in_bars = False
    while start > 0:
        sign = tokens[start - 1].text
        if sign in CLOSING:
            depth += 1
        elif sign in OPENING:
            if depth == 0:
                break
            depth -= 1
        elif depth == 0 and sign == "|" and separator == "+":
            if start < end and not is_in_bars:
                break  # it opens the bars around the whole sum
            is_in_bars = not is_in_bars
        elif depth == 0 and not is_in_bars and sign in _ends(separator):
            break
        start -= 1
    return tokens[start:end]


def _steps(first: list[Token], last: list[Token]) -> int | None:
    """By how much the indices rise, if the terms are otherwise alike."""
    if len(first) != len(last):
        return None
    rises = set()
    for one, other in zip(first, last, strict=True):
        if one.text == other.text:
            continue
        low, high = _INDEXED.fullmatch(one.text), _INDEXED.fullmatch(other.text)
        if one.kind != "name" or not low or not high or low["stem"] != high["stem"]:
            return None
        rises.add(_index(other.text) - _index(one.text))
    return rises.pop() if len(rises) == 1 else None


def _index(name: str) -> int:
    match = _INDEXED.fullmatch(name)
    assert match
    return int(match["index"].translate(_LIFT))


def _raised(name: Token, final: Token, step: int) -> Token:
    match = _INDEXED.fullmatch(name.text)
    assert match
    index = str(_index(name.text) + step)
    if name.text[-1] in _LOWERED:
        index = index.translate(_LOWER)
    return Implied(name.kind, match["stem"] + index, name.at, (name.text, final.text))
