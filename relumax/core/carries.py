"""The fewest neurons we can find to carry some linear forms through a ReLU layer.

A form v costs two neurons, ReLU(v) - ReLU(-v). It costs one if it is never negative, or if it is
the argument of a hinge in the same layer, which supplies ReLU(v). Only a basis of the forms'
span needs carrying, so this is linear algebra: take cheap basis vectors first.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from relumax.core.rational import (
    CONSTANT,
    ONE,
    ZERO,
    Form,
    add_to,
    is_dyadic,
    scale,
    substitute,
    subtract,
)

_PIVOT_RANGE = 4
"""A pivot is at least 1/4 of its form's largest coefficient, so that weights stay small."""


@dataclass(frozen=True)
class Carries:
    """Neurons are numbered with the hinges first, then the carries."""

    arguments: list[Form]
    """What each carry is the ReLU of."""
    reading: dict[int, Form]
    """Substituting this for the nodes of a needed form gives the form in neurons..."""
    extra: dict[int, Form]
    """...plus this, by the form's position, for the few that need more."""


class _Echelon:
    """A subspace in reduced echelon form: modulo it, each pivot equals its residue."""

    def __init__(self, integer: bool) -> None:
        self.integer = integer
        self.residue: dict[int, Form] = {}
        self._users: defaultdict[int, set[int]] = defaultdict(set)
        """For each variable, the pivots whose residues may hold it."""

    def reduce(self, form: Form) -> Form:
        """The form with each pivot replaced by its residue: empty if it lies in the span."""
        rest: Form = {}
        for variable, coefficient in form.items():
            residue = self.residue.get(variable)
            if residue is None and variable not in rest:
                rest[variable] = coefficient
            elif residue is None:
                add_to(rest, {variable: coefficient})
            elif residue:
                add_to(rest, residue, coefficient)
        return rest

    def add(self, rest: Form) -> bool:
        """Add a reduced form, if it has a pivot that brings no odd denominator or large factor.

        Negative variables are labels, and never pivots.
        """
        floor = max(map(abs, rest.values())) / _PIVOT_RANGE
        pivots = [
            variable
            for variable, coefficient in rest.items()
            if variable >= 0 and abs(coefficient) >= floor and is_dyadic(1 / coefficient)
        ]
        if self.integer:
            is_whole = all(coefficient.denominator == 1 for coefficient in rest.values())
            pivots = [variable for variable in pivots if is_whole and abs(rest[variable]) == 1]
        if not pivots:
            return False
        # The pivot that the fewest residues hold causes the least fill-in.
        pivot = min(pivots, key=lambda variable: len(self._users.get(variable, ())))
        residue = scale(rest, -1 / rest[pivot])
        del residue[pivot]
        changed = {pivot}
        for user in self._users.pop(pivot, ()):
            coefficient = self.residue[user].pop(pivot, None)
            if coefficient:
                add_to(self.residue[user], residue, coefficient)
                changed.add(user)
        for variable in residue:
            self._users[variable] |= changed
        self.residue[pivot] = residue
        return True


class _Neurons:
    """The carries of one layer. Each method adds some, and returns a form in the neurons."""

    def __init__(self, hinges: Sequence[Form], nonnegative: Container[int]) -> None:
        self.hinges = hinges
        self.nonnegative = nonnegative
        self.arguments: list[Form] = []

    def relu(self, argument: Form) -> Form:
        neuron = len(self.hinges) + len(self.arguments)
        self.arguments.append(argument)
        return {neuron: ONE}

    def carry(self, form: Form) -> Form:
        """v = ReLU(v) - ReLU(-v), whose second neuron is not needed if v >= 0."""
        if all(coefficient > 0 and node in self.nonnegative for node, coefficient in form.items()):
            return self.relu(form)
        return subtract(self.relu(form), self.relu(scale(form, -ONE)))

    def carry_beside(self, hinge: int) -> Form:
        """The hinge's argument v less its constant c: ReLU(v) - ReLU(-v) - c, with one neuron."""
        argument = self.hinges[hinge]
        total = subtract({hinge: ONE}, self.relu(scale(argument, -ONE)))
        add_to(total, {CONSTANT: -argument.get(CONSTANT, ZERO)})
        return total


@dataclass(frozen=True, slots=True)
class _Offer:
    """A form that one neuron carries: a hinge's argument, or a node that is never negative."""

    form: Form
    hinge: int | None = None


def choose_carries(
    needed: Iterable[Form], hinges: Sequence[Form], nonnegative: Container[int], integer: bool
) -> Carries:
    """Carry the `needed` forms past a layer whose hinges have the given arguments."""
    span, awkward = _span_of(needed, integer)
    neurons = _Neurons(hinges, nonnegative)
    cheap, meanings = _take_offers(span, neurons)
    for pivot, residue in span.residue.items():
        if pivot not in cheap.residue:
            basis_vector = subtract({pivot: ONE}, residue)
            meanings[pivot] = neurons.carry(basis_vector)
    reading = {pivot: substitute(cheap.reduce({pivot: ONE}), meanings) for pivot in span.residue}
    reading[CONSTANT] = {CONSTANT: ONE}
    extra = {position: neurons.carry(rest) for position, rest in awkward.items()}
    return Carries(neurons.arguments, reading, extra)


def _take_offers(span: _Echelon, neurons: _Neurons) -> tuple[_Echelon, dict[int, Form]]:
    """Carry as much of the span as forms that cost one neuron can.

    A form in the span is known by its coefficients at the pivots. Each offer that is taken gets a
    label. Returns the pivots solved in labels, as far as they can be, and each label in neurons.
    """
    offers = [_Offer({node: ONE}) for node in span.residue if node in neurons.nonnegative]
    offers += [_Offer(argument, hinge) for hinge, argument in enumerate(neurons.hinges)]
    cheap = _Echelon(span.integer)
    meanings: dict[int, Form] = {}
    for offer in offers:
        if len(cheap.residue) == len(span.residue):
            break
        lies_in_span = span.reduce(offer.form).keys() <= {CONSTANT}
        if not lies_in_span:
            continue
        label = CONSTANT - 1 - len(meanings)  # below every node, so that it is never a pivot
        equation = {node: value for node, value in offer.form.items() if node in span.residue}
        equation[label] = -ONE
        if not cheap.add(cheap.reduce(equation)):
            continue
        if offer.hinge is None:
            meanings[label] = neurons.relu(offer.form)
        else:
            meanings[label] = neurons.carry_beside(offer.hinge)
    return cheap, meanings


def _span_of(needed: Iterable[Form], integer: bool) -> tuple[_Echelon, dict[int, Form]]:
    """A span that holds the forms, but for remainders that had no good pivot, by position."""
    span = _Echelon(integer)
    put_off: dict[int, Form] = {}
    for position, form in enumerate(needed):
        rest = span.reduce(form)
        rest.pop(CONSTANT, None)
        if rest and not span.add(rest):
            put_off[position] = rest

    # The span has grown since, and may hold some of them by now.
    awkward: dict[int, Form] = {}
    for position, form in put_off.items():
        rest = span.reduce(form)
        if rest:
            awkward[position] = rest

    # Carry the remainders or the nodes that they read, whichever are fewer.
    nodes = sorted({node for rest in awkward.values() for node in rest})
    if len(nodes) > len(awkward):
        return span, awkward
    for node in nodes:
        span.add({node: ONE})
    return span, {}
