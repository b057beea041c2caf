"""Names, numbers and sums as labels."""

import re
from collections.abc import Mapping
from decimal import Context

from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, Form, Q, scale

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
        return f"{text[:kept]}…{text[-kept:]}"
    return text


def maximum(i: int, j: int, variables: tuple[str, ...]) -> str:
    if variables != default_names(len(variables)):
        return f"max({name(variables[i])}, {name(variables[j])})"
    comma = "," if len(variables) > 9 else ""
    return f"m{i + 1}{comma}{j + 1}".translate(_LOWERED)


def is_rounded(value: Q) -> bool:
    """Whether it is too long to print as a fraction."""
    return len(str(abs(value))) > _LONGEST_FRACTION


def magnitude(value: Q) -> str:
    """An exact fraction if that is short, and otherwise a rounded decimal."""
    if is_rounded(value):
        return f"{_ROUGH.divide(abs(int(value.numerator)), int(value.denominator)):g}"
    return str(abs(value))


def sign(value: Q) -> str:
    return MINUS if value < 0 else "+"


def total(form: Form, names: Mapping[int, str]) -> str:
    """The sum, with what is added before what is subtracted. A common fraction is taken out."""
    if not form:
        return "0"
    least = min(map(abs, form.values()))
    whole = scale(form, 1 / least)
    is_unit_fraction = least.numerator == 1 and least < 1
    if len(form) > 1 and is_unit_fraction and all(c.denominator == 1 for c in whole.values()):
        return f"({total(whole, names)})/{magnitude(1 / least)}"
    order = sorted(form, key=lambda source: (source == CONSTANT, form[source] < 0, source))
    if form[order[0]] < 0 < form[order[-1]]:  # 1 - x rather than -x + 1
        order.insert(0, order.pop())
    text = ""
    for source in order:
        weight, size = form[source], magnitude(form[source])
        text += f" {sign(weight)} " if text else sign(weight).strip("+")
        if source == CONSTANT:
            text += size
        elif abs(weight) == 1:
            text += names[source]
        else:
            is_bare = size.isdigit() and _SYMBOL.fullmatch(names[source])
            text += f"{size}{'' if is_bare else '·'}{names[source]}"
    return text
