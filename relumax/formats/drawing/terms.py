"""What a neuron of the second layer computes, and whether it makes a term of equation (2)."""

from dataclasses import dataclass

from relumax.core.equation_2 import TERMS, PaperTerm
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, add_to

Point = tuple[Q, ...]
Direction = tuple[tuple[int, Q], ...]
"""An affine form of the inputs, whose first variable has the coefficient 1."""

_INPUTS = 5
_MOST_BENDS = 4  # each of a term's two sides has at most two


@dataclass(frozen=True)
class BentSum:
    """linear + the sum of weight * ReLU(direction). A function has only one such form."""

    linear: Form
    bends: dict[Direction, Q]


def bent(row: Form, first_layer: list[Form]) -> BentSum:
    """A row that reads the first layer, as a function of the inputs."""
    linear: Form = {}
    bends: dict[Direction, Q] = {}
    for neuron, weight in row.items():
        if neuron == CONSTANT:
            add_to(linear, {CONSTANT: weight})
            continue
        argument = first_layer[neuron]
        variables = argument.keys() - {CONSTANT}
        if not variables:
            if argument.get(CONSTANT, ZERO) > 0:
                add_to(linear, argument, weight)
            continue
        lead = argument[min(variables)]
        direction = tuple(sorted((source, value / lead) for source, value in argument.items()))
        bends[direction] = bends.get(direction, ZERO) + weight * abs(lead)
        if lead < 0:  # ReLU(v) = ReLU(-v) + v
            add_to(linear, argument, weight)
    return BentSum(linear, {direction: weight for direction, weight in bends.items() if weight})


def paper_terms(arguments: dict[int, BentSum]) -> dict[int, str]:
    """The term that each hinge makes, in a network of five inputs. Empty unless all nine are there.

    With A and B convex, ReLU(A - B) makes max(A, B). That is a term if its linear pieces are the
    term's, up to shift and stretch.
    """
    names = {_outline(_pieces_of_term(term)): term.name for term in TERMS}
    found = {}
    for neuron, argument in arguments.items():
        has_bias = CONSTANT in argument.linear or any(
            CONSTANT in dict(direction) for direction in argument.bends
        )
        if has_bias or not 0 < len(argument.bends) <= _MOST_BENDS:
            continue
        outline = _outline(_pieces(argument))
        if outline in names:
            found[neuron] = names[outline]
    return found if set(found.values()) == set(names.values()) else {}


def _pieces_of_term(term: PaperTerm) -> set[Point]:
    sums = [(5, 5), *term.pieces]
    return {tuple(Q(inputs.count(i + 1)) for i in range(_INPUTS)) for inputs in sums}


def _pieces(argument: BentSum) -> set[Point]:
    """The linear pieces of A and of B, where the argument is A - B."""
    origin = (ZERO,) * _INPUTS
    added = {_moved(origin, argument.linear, ONE)}
    subtracted = {origin}
    for direction, weight in argument.bends.items():
        side = added if weight > 0 else subtracted
        side.update([_moved(point, dict(direction), abs(weight)) for point in side])
    return added | subtracted


def _moved(point: Point, along: Form, length: Q) -> Point:
    return tuple(value + length * along.get(i, ZERO) for i, value in enumerate(point))


def _outline(points: set[Point]) -> frozenset[Point]:
    corner = dict(enumerate(min(points)))
    shifted = [_moved(point, corner, -ONE) for point in points]
    size = max(abs(value) for point in shifted for value in point)
    return frozenset(tuple(value / size for value in point) for point in shifted)
