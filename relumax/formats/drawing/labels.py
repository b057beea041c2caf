"""Names, numbers and sums as labels."""

import re
from decimal import Context, Decimal

from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to
from relumax.formats.drawing.picture import Label, Span, plain
from relumax.formats.drawing.terms import Bent
from relumax.formats.figures import printable

MINUS = "\N{MINUS SIGN}"
_LONGEST_NAME = 24
_LONGEST_FRACTION = 7  # characters; a float's exact fraction has over thirty
_ROUGH = Context(prec=3)


def name(text: str) -> Label:
    """A letter with digits gets a subscript. A very long name loses its middle."""
    if re.fullmatch(r"[^\W\d_][0-9]{1,7}", text):
        return (Span(text[0]), Span(text[1:], is_subscript=True))
    if len(text) > _LONGEST_NAME:
        kept = _LONGEST_NAME // 2
        text = f"{text[:kept]}…{text[-kept:]}"
    return plain(printable(text))


def is_rounded(value: Q) -> bool:
    """Whether it is too long to print as a fraction."""
    size = abs(value)
    if max(size.numerator, size.denominator) >= 10**_LONGEST_FRACTION:
        return True  # Python refuses to print the very longest
    return len(str(size)) > _LONGEST_FRACTION


def number(value: Q) -> str:
    """An exact fraction if that is short, and otherwise a rounded decimal."""
    size = abs(value)
    sign = MINUS if value < 0 else ""
    if not is_rounded(value):
        return f"{sign}{size}"
    rough = _ROUGH.divide(Decimal(int(size.numerator)), Decimal(int(size.denominator)))
    return f"{sign}{rough:g}"


def total(form: Form, names: list[Label]) -> Label:
    """The sum, with what is added before what is subtracted. A common fraction is taken out."""
    if not form:
        return plain("0")
    least = min(map(abs, form.values()))
    if len(form) > 1 and least.numerator == 1 and least < 1:
        whole = {source: weight / least for source, weight in form.items()}
        if all(weight.denominator == 1 for weight in whole.values()):
            return (Span("("), *total(whole, names), Span(f")/{number(1 / least)}"))
    spans: list[Span] = []
    order = sorted(form, key=lambda source: (source == CONSTANT, form[source] < 0, source))
    if form[order[0]] < 0 < form[order[-1]]:  # 1 - x rather than -x + 1
        order.insert(0, order.pop())
    for source in order:
        weight = form[source]
        if spans:
            spans.append(Span(f" {MINUS} " if weight < 0 else " + "))
        elif weight < 0:
            spans.append(Span(MINUS))
        size = number(abs(weight))
        if source == CONSTANT:
            spans.append(Span(size))
        elif abs(weight) == 1:
            spans += names[source]
        else:
            stem = names[source][0].text
            is_bare = size.isdigit() and len(stem) == 1 and stem.isalpha()
            spans += [Span(size if is_bare else f"{size}·"), *names[source]]
    return tuple(spans)


def in_maxima(argument: Bent, variables: tuple[str, ...]) -> Label | None:
    """As a sum of inputs and m_ij = max(x_i, x_j), if every bend compares two inputs."""
    names = [name(variable) for variable in variables]
    form = dict(argument.linear)
    for direction, weight in sorted(argument.bends.items()):
        if [value for _, value in direction] != [1, -1] or CONSTANT in dict(direction):
            return None
        i, j = dict(direction)
        add_to(form, {len(names): ONE, j: -ONE}, weight)  # ReLU(x_i - x_j) = m_ij - x_j
        names.append(_maximum(i, j, variables))
    return total(form, names)


def _maximum(i: int, j: int, variables: tuple[str, ...]) -> Label:
    if variables != default_names(len(variables)):
        return (Span("max("), *name(variables[i]), Span(", "), *name(variables[j]), Span(")"))
    comma = "," if len(variables) > 9 else ""
    return (Span("m"), Span(f"{i + 1}{comma}{j + 1}", is_subscript=True))


def count(amount: int, one: str, many: str = "") -> str:
    return f"1 {one}" if amount == 1 else f"{amount:,} {many or one + 's'}"
