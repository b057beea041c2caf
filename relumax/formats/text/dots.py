"""The terms that dots stand for in `x1, ..., x5` or `|x1| + ... + |xn|`."""

import math
import re
from string import digits

from relumax.core.function import MAX_VARIABLES
from relumax.formats.text.phrases import Phrase

REMEDY = "Write it like x1, ..., x5 or 2x1 + ... + 2x5, or list every term"
_SECOND_TERM = "Write the second term too, or a sum or maximum over an index"
_LOWERED = "₀₁₂₃₄₅₆₇₈₉"
_NUMBERED = re.compile(
    rf"(?P<stem>.*[^\d{_LOWERED}-])(?P<index>0|-?[1-9]\d{{0,8}}|₀|[₁-₉][₀-₉]{{0,8}})"
)


def numbered(name: str) -> tuple[str, int] | None:
    """Its stem and its index."""
    match = _NUMBERED.fullmatch(name)
    return match and (match["stem"], int(match["index"].translate(str.maketrans(_LOWERED, digits))))


def steps(before: list[Phrase], dots: Phrase, last: Phrase, is_sum: bool) -> range:
    """How far the indices are above those of the term before the dots, in each further term.

    If the last index was worked out, the range may be short: `before` loses the terms past its end.
    """
    first = before[-1]
    rise = _rise(first, last)
    may_be_short = any(phrase.subscript for phrase in last.walk())
    # In -x1 + ... + -x5, the signs between may alternate.
    is_negative = is_sum and (first.parts[0] if first.kind == "loose" else first).kind == "-"
    if rise is None or (rise < 1 and not may_be_short) or is_negative:
        dots.fail("the terms around the dots must differ only in a rising index", REMEDY)
    previous = before[-2] if before[1:] else first
    shown = _rise(previous.unsigned if is_sum else previous, first) or 0
    if shown < 0 and rise < 0:
        dots.fail("the index falls here", REMEDY)
    stride = max(shown, 1)
    ends = [(a, b) for a, b in zip(first.walk(), last.walk(), strict=True) if _differ(a, b)]
    starts = {start[1] for a, _ in ends if (start := numbered(a.text))}
    is_block = not starts or len(starts) == max(starts) - min(starts) + 1 == stride
    if stride > 1 and (not is_block or rise % stride):
        dots.fail(f"the index may rise by 1, or by {stride}", "List every term")
    if shown <= 0 and len(starts) > 1:  # as in x1 + x2, ..., x4 + x5
        cause = "the dots may stand for neighbours, for separate blocks, or for all pairs"
        dots.fail(cause, _SECOND_TERM)
    for a, b in ends if shown <= 0 else ():
        check_step(dots, a.subscript, b.subscript, rise)
    for excess in range(rise, 0, stride):
        if not before or _rise(before.pop(), last) != excess:
            dots.fail("this range ends before it starts", "Leave out that case")
    further = range(stride, rise + 1, stride)
    if len(further) > MAX_VARIABLES:
        cause = f"{len(further) + 1:,} terms pass the limit of {MAX_VARIABLES:,}"
        dots.fail(cause, "Use a shorter range")
    return further


def raised(first: Phrase, last: Phrase, step: int) -> Phrase:
    """The first term, with each index that is another in the last one raised by this step."""
    term = first.holding(raised(a, b, step) for a, b in zip(first.parts, last.parts, strict=True))
    if not (_differ(first, last) and (start := numbered(first.text))):
        return term
    index = str(start[1] + step)
    if first.text[-1] in _LOWERED:
        index = index.translate(str.maketrans(digits, _LOWERED))
    return term._replace(text=start[0] + index, between=(first.text, last.text))


def check_step(dots: Phrase, first: Phrase | None, last: Phrase | None, rise: int) -> None:
    """For dots with only the indices at their ends to go by. The start may have the form of the
    end in x_2, ..., x_{2n}, but not in x_1, ..., x_{2n} or x_{n+1}, ..., x_{2n}."""
    stride = _stride(last)
    if stride in (None, 1) or not rise:
        return
    if not stride or (_stride(first) != 1 and rise % stride == 0):
        other = f"by {stride}" if stride else "as its last form does"
        dots.fail(f"the index may rise by 1, or {other}", _SECOND_TERM)


def _stride(index: Phrase | None) -> int | None:
    """The step that its form suggests: 2 for 2n - 1, 0 for an uneven one as in 2^n or s(n), and
    None for a number."""
    if not index or not index.names:
        return None
    if index.kind in ("sum", "-", "bracket"):
        strides = [stride for stride in map(_stride, index.parts) if stride is not None]
        return math.gcd(*strides) if all(strides) else 0
    if index.kind == "product" and len(index.operands) == 2 and index.signs[0].text != "/":
        factor, rest = index.operands
        return int(factor.text) * (_stride(rest) or 0) if factor.text.isdecimal() else 0
    return 1 if index.name else 0


def _differ(one: Phrase, other: Phrase) -> bool:
    return one.kind != "bracket" and one.text != other.text


def _rise(first: Phrase, last: Phrase) -> int | None:
    """By how much the indices rise, if the terms are otherwise alike."""
    rises = set()
    for one, other in zip(first.walk(), last.walk(), strict=True):
        if (one.kind, len(one.parts)) != (other.kind, len(other.parts)):
            return None
        if _differ(one, other):
            start, end = numbered(one.text), numbered(other.text)
            if not (one.is_named and start and end and start[0] == end[0]):
                return None
            rises.add(end[1] - start[1])
    return None if len(rises) > 1 else max(rises, default=0)
