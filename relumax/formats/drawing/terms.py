"""What the neurons of the second layer compute, in words shorter than their sums."""

import numpy as np

from relumax.core.circuit import Circuit
from relumax.core.equation_2 import TERMS
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, add_to, combine, substitute
from relumax.formats.drawing import labels

_INPUTS = 5  # of equation (2)
_MOST_BENDS = 4  # each of a term's two sides has at most two


class SecondLayer:
    """Its arguments are forms in the inputs and in distinct hinges, so that carries cancel."""

    def __init__(self, variables: tuple[str, ...], first: list[Form], second: list[Form]) -> None:
        circuit = Circuit(len(variables))
        values = {neuron: circuit.relu(row, 1) for neuron, row in enumerate(first)}
        self._arguments = [substitute(row, values | {CONSTANT: {CONSTANT: ONE}}) for row in second]
        self._hinges = circuit.hinges
        self._variables = variables

    def in_maxima(self, neuron: int) -> str | None:
        """As a sum of inputs and m_ij = max(x_i, x_j), if every bend compares two inputs."""
        names = dict(enumerate(map(labels.name, self._variables)))
        form = dict(self._arguments[neuron])
        for node in form.keys() & self._hinges:
            hinge = self._hinges[node]
            if len(hinge) != 2 or CONSTANT in hinge or sum(hinge.values(), ZERO) != 0:
                return None
            # ReLU(c x_i - c x_j) = c m_ij - c x_j, for c > 0
            j, i = sorted(hinge, key=hinge.__getitem__)
            form[node] *= hinge[i]
            add_to(form, {j: -form[node]})
            names[node] = labels.maximum(min(i, j), max(i, j), self._variables)
        return labels.total(form, names)

    def paper_terms(self, hinges: set[int]) -> dict[int, str]:
        """The term of equation (2) that each hinge makes. Empty unless all nine are there.

        With A and B convex, ReLU(A - B) makes max(A, B). That is a term if its linear pieces are
        the term's, up to shift and stretch.
        """
        if len(self._variables) != _INPUTS:
            return {}
        names = {}
        for term in TERMS:
            sums = [(5, 5), *term.pieces]
            names[_outline([{i - 1: Q(s.count(i)) for i in s} for s in sums])] = term.name
        found = {}
        for neuron in hinges:
            argument = self._arguments[neuron]
            bends = argument.keys() & self._hinges
            if not 0 < len(bends) <= _MOST_BENDS:
                continue
            of_a: list[Form] = [{node: c for node, c in argument.items() if node not in bends}]
            of_b: list[Form] = [{}]
            for node in bends:
                side = of_a if argument[node] > 0 else of_b
                bend = self._hinges[node], abs(argument[node])
                side += [combine([(piece, ONE), bend]) for piece in side]
            if name := names.get(_outline(of_a + of_b)):
                found[neuron] = name
        return found if set(found.values()) == set(names.values()) else {}


def _outline(pieces: list[Form]) -> frozenset[tuple[Q, ...]]:
    points = np.array([[piece.get(i, ZERO) for i in range(CONSTANT, _INPUTS)] for piece in pieces])
    points -= points.min(axis=0)
    return frozenset(map(tuple, points / points.max()))
