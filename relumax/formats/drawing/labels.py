"""Names, numbers and sums as labels."""

import re
from decimal import Context, Decimal

from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to
from relumax.formats.drawing.terms import BentSum
from relumax.formats.figures import printable

MINUS = "\N{MINUS SIGN}"
_LONGEST_NAME = 24
_LONGEST_FRACTION = 7  # characters; a float's exact fraction has over thirty
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SYMBOL = re.compile(r"[^\W\d_][₀-₉,]*")
_ROUGH = Context(prec=3)


def name(text: str) -> str:
    """A letter with digits gets a subscript. A very long name loses its middle."""
    if re.fullmatch(r"[^\W\d_][0-9]{1,7}", text):
        return text.translate(_LOWERED)
    if len(text) > _LONGEST_NAME:
        kept = _LONGEST_NAME // 2
        text = f"{text[:kept]}…{text[-kept:]}"
    return printable(text)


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


def total(form: Form, names: list[str]) -> str:
    """The sum, with what is added before what is subtracted. A common fraction is taken out."""
    if not form:
        return "0"
    least = min(map(abs, form.values()))
    if len(form) > 1 and least.numerator == 1 and least < 1:
        whole = {source: weight / least for source, weight in form.items()}
        if all(weight.denominator == 1 for weight in whole.values()):
            return f"({total(whole, names)})/{number(1 / least)}"
    text = ""
    order = sorted(form, key=lambda source: (source == CONSTANT, form[source] < 0, source))
    if form[order[0]] < 0 < form[order[-1]]:  # 1 - x rather than -x + 1
        order.insert(0, order.pop())
    for source in order:
        weight = form[source]
        if text:
            text += f" {MINUS} " if weight < 0 else " + "
        elif weight < 0:
            text = MINUS
        size = number(abs(weight))
        if source == CONSTANT:
            text += size
        elif abs(weight) == 1:
            text += names[source]
        else:
            is_bare = size.isdigit() and _SYMBOL.fullmatch(names[source])
            text += f"{size}{'' if is_bare else '·'}{names[source]}"
    return text


def in_maxima(argument: BentSum, variables: tuple[str, ...]) -> str | None:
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


def _maximum(i: int, j: int, variables: tuple[str, ...]) -> str:
    if variables != default_names(len(variables)):
        return f"max({name(variables[i])}, {name(variables[j])})"
    comma = "," if len(variables) > 9 else ""
    return f"m{i + 1}{comma}{j + 1}".translate(_LOWERED)
