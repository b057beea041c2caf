"""The fewest neurons we can find to carry some linear forms through a ReLU layer.

A form v costs two neurons, ReLU(v) - ReLU(-v). It costs one if it is never negative, or if it is
the argument of a hinge in the same layer, which supplies ReLU(v). Only a basis of the forms'
span needs carrying, so this is linear algebra: take cheap basis vectors first.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from relumax.core.circuit import Circuit
from relumax.core.rational import (
    CONSTANT,
    ONE,
    Form,
    add_to,
    is_dyadic,
    scale,
    substitute,
    subtract,
)

_PIVOT_RANGE = 4
"""A pivot is at least 1/4 of its form's largest coefficient, so that weights stay small."""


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


class Carries:
    """Takes the `needed` forms past a layer whose hinges have the given arguments."""

    def __init__(self, circuit: Circuit, needed: Iterable[Form], hinges: Sequence[Form]) -> None:
        self._circuit = circuit
        self.neurons = list(hinges)
        """What each neuron of the layer is the ReLU of: the hinges, then the carries."""
        span, awkward = _span_of(needed, circuit.integer)
        cheap, meanings = self._take_cheap_forms(span)
        for pivot, residue in span.residue.items():
            if pivot not in cheap.residue:
                meanings[pivot] = self._carry(subtract({pivot: ONE}, residue))  # a basis vector
        self.reading = {CONSTANT: {CONSTANT: ONE}}
        """Substituting this for the nodes of a needed form gives the form in neurons..."""
        for pivot in span.residue:
            self.reading[pivot] = substitute(cheap.reduce({pivot: ONE}), meanings)
        self.extra = {position: self._carry(rest) for position, rest in awkward.items()}
        """...plus this, by the form's position, for the few that need more."""

    def _take_cheap_forms(self, span: _Echelon) -> tuple[_Echelon, dict[int, Form]]:
        """Carry as much of the span as forms that cost one neuron can.

        A form in the span is known by its coefficients at the pivots. Each that is taken gets a
        label. Returns the pivots, solved in labels where possible, and each label in neurons.
        """
        nodes = [node for node in span.residue if node in self._circuit.nonnegative]
        offers: list[tuple[int | None, Form]] = [(None, {node: ONE}) for node in nodes]
        cheap = _Echelon(span.integer)
        meanings: dict[int, Form] = {}
        for hinge, form in chain(offers, enumerate(self.neurons.copy())):
            if len(cheap.residue) == len(span.residue):
                break
            equation = {node: value for node, value in form.items() if node in span.residue}
            lies_in_span = equation and span.reduce(form).keys() <= {CONSTANT}
            if not lies_in_span:
                continue
            label = CONSTANT - 1 - len(meanings)  # below every node, so that it is never a pivot
            if cheap.add(cheap.reduce(equation | {label: -ONE})):
                meanings[label] = self._relu(form) if hinge is None else self._carry_beside(hinge)
        return cheap, meanings

    def _relu(self, argument: Form) -> Form:
        self.neurons.append(argument)
        return {len(self.neurons) - 1: ONE}

    def _carry(self, form: Form) -> Form:
        """v = ReLU(v) - ReLU(-v), whose second neuron is not needed if v >= 0."""
        if self._circuit.is_nonnegative(form):
            return self._relu(form)
        return subtract(self._relu(form), self._relu(scale(form, -ONE)))

    def _carry_beside(self, hinge: int) -> Form:
        """The hinge's argument v less its constant c: ReLU(v) - ReLU(-v) - c, with one neuron."""
        argument = self.neurons[hinge]
        constant = {CONSTANT: argument[CONSTANT]} if CONSTANT in argument else {}
        return subtract({hinge: ONE}, self._relu(scale(argument, -ONE)) | constant)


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
    awkward = {position: rest for position, form in put_off.items() if (rest := span.reduce(form))}

    # Carry the remainders or the nodes that they read, whichever are fewer.
    nodes = sorted({node for rest in awkward.values() for node in rest})
    if len(nodes) > len(awkward):
        return span, awkward
    for node in nodes:
        span.add({node: ONE})
    return span, {}
