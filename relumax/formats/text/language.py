"""The operators and functions of an expression, and what may be a name.

Each takes the program, then its arguments. The evaluator adds the place to their errors.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from relumax.core.errors import InputError
from relumax.core.function import (
    Program,
    added,
    constant,
    divided,
    has_variables,
    largest,
    multiplied,
    smallest,
)
from relumax.core.rational import CONSTANT, MAX_DIGITS, ONE, ZERO, Form, combine, scale
from relumax.formats.text import spelling

NOT_FINITE = "inf", "infinity", "nan"
MAX_OF_N = re.compile(r"(?P<function>MAX|MIN)_?(?P<n>[1-9]\d{0,2})")
MAX_RANKED = 200  # a median of that many takes 20,000 maxima, and a few seconds
# A digit takes over three bits, so a number this long can still be written and read back.
MAX_BITS = 3 * MAX_DIGITS


@dataclass(frozen=True)
class Builtin:
    arguments: int | None
    """None for any number of them."""
    build: Callable[..., Form]


def _several(forms: Sequence[Form]) -> Sequence[Form]:
    if len(forms) == 1 and has_variables(forms[0]):
        raise InputError(
            "its one argument may be a vector, or a number.\n"
            "List the entries, as in max(x1, ..., x5), or drop the function."
        )
    return forms


def _clip(program: Program, form: Form, low: Form, high: Form) -> Form:
    return program.minimum([program.maximum([low, form]), high])


def _ranked(program: Program, k: int, forms: Sequence[Form]) -> Form:
    """The k-th largest, as a lattice of at most 2nk maxima and minima.

    With one more number x, the j-th largest becomes max(j-th, min((j - 1)-th, x)).
    """
    if len(_several(forms)) > MAX_RANKED:
        raise InputError(f"{len(forms):,} values pass the limit of {MAX_RANKED}.\nRank fewer.")
    top: dict[int, Form] = {}
    for count, form in enumerate(forms, 1):
        lowest_needed = max(1, k - (len(forms) - count))
        for j in reversed(range(lowest_needed, min(k, count) + 1)):
            entering = form if j == 1 else program.minimum([top[j - 1], form])
            top[j] = program.maximum([top[j], entering]) if j < count else entering
    return top[k]


def _kth_largest(program: Program, rank: Form, *forms: Form) -> Form:
    return _ranked(program, _whole(rank, 1, len(forms), "its first argument"), forms)


def _median(program: Program, *forms: Form) -> Form:
    """Of an even number, the mean of the two in the middle."""
    middle = sorted({(len(forms) + 1) // 2, len(forms) // 2 + 1})
    return combine((_ranked(program, k, forms), ONE / len(middle)) for k in middle)


def _whole(form: Form, low: int = 0, high: int = MAX_DIGITS, what: str = "its argument") -> int:
    value = form.get(CONSTANT, ZERO)
    if has_variables(form) or value.denominator != 1 or not low <= value <= high:
        raise InputError(f"{what} must be a whole number from {low:,} to {high:,}.\nChange it.")
    return int(value)


def _power(_: Program, base: Form, exponent: Form) -> Form:
    value, power = base.get(CONSTANT, ZERO), exponent.get(CONSTANT, ZERO)
    if has_variables(base):
        raise InputError("a power is not linear.\nMultiply only by numbers.")
    if has_variables(exponent) or power.denominator != 1 or (power < 0 and not value):
        raise InputError("this power is not linear, or no fraction.\nUse a whole exponent.")
    if abs(power) * max(bits(base) - 1, 1) > MAX_BITS:
        raise InputError("this number has too many digits.\nUse a shorter one.")
    return constant(value ** int(power))


def bits(form: Form) -> int:
    """Of its longest number."""
    return max(
        (max(abs(c.numerator), c.denominator) for c in form.values()), default=0
    ).bit_length()


OPERATORS: dict[str, Callable[..., Form]] = {
    "sum": added,
    "max": largest,
    "min": smallest,
    "-": lambda _, form: scale(form, -ONE),
    "*": multiplied,
    "/": divided,
    "^": _power,
    "!": lambda _, form: constant(math.factorial(_whole(form))),
    "^+": lambda program, form: program.maximum([{}, form]),
}
FUNCTIONS = {
    "max": Builtin(None, lambda program, *forms: program.maximum(_several(forms))),
    "min": Builtin(None, lambda program, *forms: program.minimum(_several(forms))),
    "abs": Builtin(1, lambda program, form: program.maximum([form, scale(form, -ONE)])),
    "relu": Builtin(1, OPERATORS["^+"]),
    "clip": Builtin(3, _clip),
    "median": Builtin(None, _median),
    "kth_largest": Builtin(None, _kth_largest),
    "binom": Builtin(2, lambda _, n, k: constant(math.comb(_whole(n), _whole(k)))),
    "hull": Builtin(None, largest),  # a polytope is written as its support function is
}
_RESERVED = "max", "min", "abs", "relu", "clip"
"""The others are functions only before a bracket, so that a variable may have the same name."""


def builtin(name: str, is_called: bool = False) -> Builtin | None:
    if is_called and (sized := MAX_OF_N.fullmatch(name)):
        return Builtin(int(sized["n"]), OPERATORS[sized["function"].lower()])
    return FUNCTIONS.get(name.lower()) if is_called or name.lower() in _RESERVED else None


def is_name(text: str) -> bool:
    return may_be_listed(text) and not spelling.stray_character(text)


def may_be_listed(name: str) -> bool:
    """Listing a word among the variables settles that it is a name, even one with a square."""
    if not re.fullmatch(spelling.NAME, name) or re.match(spelling.FRACTION, name):
        return False
    return builtin(name) is None and name.lower() not in NOT_FINITE
