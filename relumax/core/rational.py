"""Exact numbers, and sparse linear forms over them."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import gcd
from numbers import Rational
from typing import TYPE_CHECKING, Any

from relumax.core.errors import InputError

if TYPE_CHECKING:
    Q = Fraction
else:
    # The same arithmetic as Fraction at a tenth of the time. The public API returns Fractions.
    from gmpy2 import mpq as Q

Form = dict[int, Q]
"""Coefficients by variable; never holds a zero. The variable `CONSTANT` is the number 1."""

CONSTANT = -1
ZERO, ONE, HALF = Q(0), Q(1), Q(1, 2)

MAX_DIGITS = 4000  # under the 4,300 digits past which Python refuses to read an integer
# An exponent has at most three digits: enough for float64, too few to fill the memory.
_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?)", re.ASCII)


def exact(number: Any) -> Q:
    """The exact value of an integer, fraction, float, or text such as "-1/3" or "2.5e-3"."""
    try:
        if isinstance(number, str):
            if len(number) > MAX_DIGITS or not _NUMBER.fullmatch(number.strip()):
                raise ValueError
            number = Fraction(number)
        if isinstance(number, Rational):
            return Q(int(number.numerator), int(number.denominator))
        return Q(*number.as_integer_ratio())
    except (ValueError, ZeroDivisionError, OverflowError, AttributeError):
        remedy = "replace it" if isinstance(number, float) else "write it like 2, -0.25 or 1/3"
        raise InputError(f"{number!r:.40} is not a finite number; {remedy}.") from None


def fraction(number: Q) -> Fraction:
    return Fraction(int(number.numerator), int(number.denominator))


def odd_part(integer: int) -> int:
    """The integer without its factors of two."""
    integer = int(integer)
    return integer // gcd(integer, 2 ** integer.bit_length())


def is_dyadic(number: Q) -> bool:
    return int(number.denominator).bit_count() == 1


def add_to(total: Form, form: Mapping[int, Q], factor: Q = ONE) -> None:
    """total += factor * form."""
    # Most of a large build is spent here, so no fraction is multiplied by 1 or added to 0.
    is_scaled = factor is not ONE
    for variable, coefficient in form.items():
        value = factor * coefficient if is_scaled else coefficient
        if variable in total:
            value += total[variable]
            if not value:
                del total[variable]
        if value:
            total[variable] = value


def combine(summands: Iterable[tuple[Mapping[int, Q], Q]]) -> Form:
    """The sum of factor * form over each (form, factor)."""
    total: Form = {}
    for form, factor in summands:
        add_to(total, form, factor)
    return total


def subtract(left: Mapping[int, Q], right: Mapping[int, Q]) -> Form:
    total = dict(left)
    add_to(total, right, -ONE)
    return total


def scale(form: Mapping[int, Q], factor: Q) -> Form:
    return {variable: value * factor for variable, value in form.items()} if factor else {}


def substitute(form: Mapping[int, Q], meanings: Mapping[int, Form]) -> Form:
    """Replace each variable by its meaning; a variable without one counts as zero."""
    total: Form = {}
    for variable, coefficient in form.items():
        meaning = meanings.get(variable)
        if meaning:
            add_to(total, meaning, coefficient)
    return total
