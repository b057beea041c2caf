"""Nested maxima and minima of affine pieces as a signed sum of maxima, by Moebius expansion.

Let y_i be 1 where t > p_i(x), and else 0. Then "t > f(x)" is a polynomial in the y_i: a maximum is
a product, and a minimum is 1 - prod(1 - y). The monomial of a set S says "t > max(S)", so
integrating over t turns the polynomial into f = sum of c_S max(S).

Pieces with affinely dependent gradients cannot lie on any sides of t that they like. That relation
lowers every monomial to at most d + 1 pieces as it arises, and drops dominated pieces. Unlike a
decomposition into convex parts, this adds no vertices of its own to pieces in general position.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations

from relumax.checker import Vector, dot
from relumax.compiling.decompose import Sums, Term, merged
from relumax.core.function import Function
from relumax.core.rational import ONE, Form, Q, add_to
from relumax.polyhedra.budget import PRODUCTS_PER_STEP, Budget
from relumax.polyhedra.regions import Piece, as_piece, piece_of
from relumax.polyhedra.vectors import null_space, whole

_MAX_NESTING = 200  # each level is a call, and Python allows 1,000
_STEPS_PER_KERNEL = 6  # setting up a matrix, whatever its size

_Monomial = frozenset[int]
"""Pieces, by their numbers."""
_Polynomial = dict[_Monomial, int]


def is_lattice(function: Function) -> bool:
    """Whether its outputs are sums of lattices: no argument of a maximum adds two maxima."""
    nesting: dict[int, int] = {}
    for node, gate in enumerate(function.gates, function.dimension):
        if any(len(function.gates_in([form])) > 1 for form in gate):
            return False
        nesting[node] = 1 + max((nesting[inner] for inner in function.gates_in(gate)), default=0)
    return max(nesting.values(), default=0) <= _MAX_NESTING


def expanded(function: Function, sign: Q, budget: Budget) -> Sums:
    """Each output of a function that `is_lattice`. With the sign -1 it is minus the expansion of
    its negative, which is to say a sum of minima of its pieces."""
    d = function.dimension
    ring = _Ring(function, budget)
    outputs = []
    for form in function.outputs:
        summands: list[tuple[Q, Term]] = [(ONE, (as_piece(form, d),))]
        for node in sorted(function.gates_in([form])):
            polynomial = ring.times({frozenset(): 1}, {node: sign * form[node]})
            terms = {tuple(sorted(ring.pieces[i] for i in s)): c for s, c in polynomial.items()}
            summands += [(sign * terms[term], term) for term in sorted(terms)]
        outputs.append(merged(summands, d))
    return tuple(outputs)


class _Ring:
    """Polynomials in the y_i whose monomials have affinely independent gradients."""

    def __init__(self, function: Function, budget: Budget) -> None:
        self._function = function
        self._budget = budget
        self.pieces: list[Piece] = []
        self._numbers: dict[Piece, int] = {}
        self._vectors: list[Vector] = []
        """For each piece, a positive multiple of (1, gradient, constant)."""
        self._lowered = cache(self._lower)

    def times(self, polynomial: _Polynomial, form: Form) -> _Polynomial:
        """The product with "t > form"."""
        if not polynomial:
            return polynomial
        self._budget.spend(1 + len(polynomial))
        gates = self._function.gates_in([form])
        if not gates:
            return self._times_piece(polynomial, self._number(form))
        (node,) = gates
        if form[node] > 0:  # a maximum
            for argument in self._arguments(form, node):
                polynomial = self.times(polynomial, argument)
            return polynomial
        below_all = polynomial
        for argument in self._arguments(form, node):
            below_all = _difference(below_all, self.times(below_all, argument))
        return _difference(polynomial, below_all)

    def _arguments(self, form: Form, node: int) -> Iterator[Form]:
        """The form with each of the gate's arguments in its place."""
        for argument in self._function.gate(node):
            total = {other: c for other, c in form.items() if other != node}
            add_to(total, argument, form[node])
            yield total

    def _number(self, form: Form) -> int:
        piece = piece_of(form, {}, self._function.dimension, self._budget)
        if piece not in self._numbers:
            self._numbers[piece] = len(self.pieces)
            self.pieces.append(piece)
            self._vectors.append(whole((ONE, *piece)))
        return self._numbers[piece]

    def _times_piece(self, polynomial: _Polynomial, piece: int) -> _Polynomial:
        product: _Polynomial = defaultdict(int)
        for monomial, coefficient in polynomial.items():
            for lower, sign in self._lowered(monomial | {piece}).items():
                product[lower] += sign * coefficient
        return {monomial: c for monomial, c in product.items() if c}

    def _lower(self, monomial: _Monomial) -> _Polynomial:
        """For independent pieces and one more, which have at most one relation.

        If sum of w_i (p_i - t) is a constant >= 0, then t is not above all pieces with w_i > 0
        and below all with w_i < 0. So prod(y_i : w_i > 0) * prod(1 - y_i : w_i < 0) = 0.
        """
        members = sorted(monomial, key=self.pieces.__getitem__)
        *rows, constants = zip(*(self._vectors[i] for i in members), strict=True)
        elimination = len(rows) * len(members) ** 2 // PRODUCTS_PER_STEP**2
        self._budget.spend(_STEPS_PER_KERNEL + elimination)
        relations = null_space(rows)
        if not relations:
            return {monomial: 1}
        (weights,) = relations
        # At 0 either sign is right. Raising the least piece a little makes all choices agree.
        constant = dot(weights, constants) or next(filter(None, weights))
        negative = [i for i, w in zip(members, weights, strict=True) if w * constant < 0]
        self._budget.spend(2 ** len(negative))
        return {
            monomial.difference(dropped): -((-1) ** size)
            for size in range(1, len(negative) + 1)
            for dropped in combinations(negative, size)
        }


def _difference(left: _Polynomial, right: _Polynomial) -> _Polynomial:
    total = left | {monomial: left.get(monomial, 0) - c for monomial, c in right.items()}
    return {monomial: c for monomial, c in total.items() if c}
