"""Which term, over which range, the dots stand for in `x1, ..., x5` or `|x1| + ... + |xn|`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import digits

from relumax.formats.text.lexer import CLOSING, LATTICE, OPENING, Token
from relumax.formats.text.tokens import RELATIONS, Text, split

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


@dataclass(frozen=True)
class Computed(Token):
    """A name whose index was worked out, so that a range which ends in it may be short or empty."""

    stem: str
    stride: int | None = field(default=None, kw_only=True)
    """Of its last index, as `stride_of` gives it."""


@dataclass(frozen=True)
class Listing(Token):
    """A function of a range, whose one argument is therefore no vector."""


@dataclass(frozen=True)
class Rising(Computed):
    """A name whose index rises from term to term."""

    final: str | None

    def raised(self, step: int) -> Token:
        index = str(_index(self) + step)
        name = self.stem + (index.translate(_LOWER) if self.text[-1] in _LOWERED else index)
        if self.final is None:
            return Token("name", name, self.at)
        return Implied("name", name, self.at, (self.text, self.final))


@dataclass(frozen=True)
class Run:
    term: list[Token]
    steps: range
    joint: str
    last: list[Token]
    """The last term, with the joint before it."""
    end: int


def stride_of(index: list[Token]) -> int | None:
    """The step that its form suggests: 2 for 2n - 1, 0 for an uneven one as in 2^n or s(n), and
    None for a number."""
    factors = []
    for term in split(index, ["+", "-"])[0]:
        if any(token.kind == "name" for token in term):
            has_factor = term[0].text.isdecimal()
            rest = [token for token in term[has_factor:] if token.text not in ("*", "(", ")")]
            is_sum = all(b.text in "+-" or a.text in "+-" for a, b in pairwise(rest))
            if not is_sum:
                return 0
            factors.append(int(term[0].text) if has_factor else 1)
    return math.gcd(*factors) if factors else None


def check_step(text: Text, dots: Token, first: int | None, last: int | None, rise: int) -> None:
    """For dots with only their ends to go by, and the strides of those. The start may have the
    form of the end in x_2, ..., x_{2n}, but not in x_1, ..., x_{2n} or x_{n+1}, ..., x_{2n}."""
    if last in (None, 1) or not rise:
        return
    if not last or (first != 1 and rise % last == 0):
        cause = f"the index may rise by 1, or {f'by {last}' if last else 'as its last form does'}"
        text.fail(dots, cause, "Write the second term too, or a sum or maximum over an index")


def run_at(text: Text, before: list[Token], tokens: list[Token], position: int) -> Run:
    """For the dots at this position. `before` loses its last joint, and the terms past the end."""
    dots, joint = tokens[position], tokens[position + 1].text
    if joint not in (",", "+", *LATTICE) or not before or before.pop().text != joint:
        text.fail(dots, "the dots need a comma or + on both sides", _REMEDY)
    first = _term_ending(before, len(before), joint)
    end = position + 2 + len(first)
    last = tokens[position + 2 : end]
    is_whole = end < len(tokens) and tokens[end].text in (*_ends(joint), *CLOSING, "|")
    start = len(before) - len(first)
    lead = before[start - 1].text if start else ""
    steps = _steps(first, last)
    may_be_short = any(isinstance(token, Computed) for token in last)
    if steps is None or (steps < 1 and not may_be_short) or not is_whole or lead == "-":
        text.fail(dots, "the terms around the dots must differ only in a rising index", _REMEDY)
    previous = _term_ending(before, start - 1, joint) if lead == joint else []
    shown = _steps(previous, first) or 0
    if shown < 0 and steps < 0:
        text.fail(dots, "the index falls here", _REMEDY)
    shown = max(shown, 0)
    stride = shown or 1
    pairs = list(zip(first, last, strict=True))
    rising = {_index(a) for a, b in pairs if a.text != b.text}
    is_block = not steps or (len(rising) == max(rising) - min(rising) + 1 == stride)
    if stride > 1 and (not is_block or steps % stride):
        text.fail(dots, f"the index may rise by 1, or by {stride}", "List every term")
    if not shown and len(rising) > 1:  # as in x1 + x2, ..., x4 + x5
        cause = "the dots may stand for neighbours, for separate blocks, or for all pairs"
        text.fail(dots, cause, "Write the second term too, or a sum or maximum over an index")
    for a, b in pairs:
        if not shown and a.text != b.text and isinstance(b, Computed):
            check_step(text, dots, a.stride if isinstance(a, Computed) else None, b.stride, steps)
    if steps > 0:
        term = [a if a.text == b.text else _rising(a, b) for a, b in pairs]
        return Run(term, range(stride, steps, stride), joint, tokens[position + 1 : end], end)
    for excess in range(steps, 0, stride):
        term = _term_ending(before, len(before), joint)
        if _steps(term, last) != excess:
            text.fail(dots, "this range ends before it starts", "Leave out that case")
        del before[len(before) - len(term) :]
        if before and before[-1].text == joint:
            before.pop()
        elif joint == "+":
            before.append(Token("index", "0", dots.at))
        elif tokens[end].text == joint:
            end += 1
    if joint == ",":
        _mark_caller(before)
    return Run([], range(0), joint, [], end)


def _rising(name: Token, final: Token) -> Rising:
    return Rising("name", name.text, name.at, _stem(name) or "", final.text)


def _mark_caller(before: list[Token]) -> None:
    depth = 0
    for at in reversed(range(1, len(before))):
        depth += (before[at].text in CLOSING) - (before[at].text in OPENING)
        if depth < 0:
            caller = before[at - 1]
            before[at - 1] = Listing(caller.kind, caller.text, caller.at)
            return


def are_one_run(names: Sequence[str]) -> bool:
    """Such as a, b, c or x1, x2, x3, in any order. Two may be the start of three."""
    tokens = [Token("name", name, 0) for name in names]
    if all(len(name) == 1 for name in names):
        places = sorted(map(ord, names))
    elif len(stems := set(map(_stem, tokens))) == 1 and None not in stems:
        places = sorted(map(_index, tokens))
    else:
        return False
    return len(names) > 2 and all(b == a + 1 for a, b in pairwise(places))


def _ends(separator: str) -> tuple[str, ...]:
    """What may stand beside a term."""
    signs = ("+", "-") if separator == "+" else (separator,)
    return ",", ";", "", *RELATIONS, *signs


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
        if one.kind != "name" or _stem(one) is None or _stem(one) != _stem(other):
            return None
        rises.add(_index(other) - _index(one))
    return None if len(rises) > 1 or not first else max(rises, default=0)


def _stem(name: Token) -> str | None:
    if isinstance(name, Computed) and "-" in name.text:
        return name.stem if "_" not in name.text[len(name.stem) :] else None
    match = _INDEXED.fullmatch(name.text)
    return match["stem"] if match else None


def _index(name: Token) -> int:
    return int(name.text[len(_stem(name) or "") :].translate(_LIFT))
