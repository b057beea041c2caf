"""The fractions that a solver's floats stand for: 0.30000000000000004 is 3/10."""

from math import floor

from relumax.core.law import Law, LawCell
from relumax.core.rational import CONSTANT, ONE, Form, Q, scale

# Some hundreds of roundings in float64. A fraction is found again if its denominator is below
# about the square root of the inverse: three million.
_NOISE = Q(1, 10**13)


def in_fractions(law: Law) -> Law:
    """Each number becomes the simplest one that differs from it by no more than rounding."""
    cells = (
        LawCell(
            tuple(_simplified(_normalised(form)) for form in cell.inequalities),
            tuple(map(_simplified, cell.outputs)),
        )
        for cell in law.cells
    )
    return Law(law.variables, tuple(cells))


def _normalised(inequality: Form) -> Form:
    """Solvers give each wall a normal of length 1, which makes its numbers irrational."""
    largest = max((abs(c) for node, c in inequality.items() if node != CONSTANT), default=ONE)
    return scale(inequality, 1 / largest)


def _simplified(form: Form) -> Form:
    noise = _NOISE * max(map(abs, form.values()), default=ONE)
    numbers = {node: simplest_between(c - noise, c + noise) for node, c in form.items()}
    return {node: c for node, c in numbers.items() if c}


def simplest_between(low: Q, high: Q) -> Q:
    """A fraction with the least denominator in [low, high], by continued fractions."""
    whole = floor(low)
    if whole == low or whole + 1 <= high:
        return Q(round((low + high) / 2))
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))
