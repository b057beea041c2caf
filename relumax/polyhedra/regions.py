"""The linear regions of a function's gates, in exact arithmetic."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from relumax.core.function import Function
from relumax.core.rational import CONSTANT, ZERO, Form, Q
from relumax.polyhedra.cones import Cone, Ray, clipped
from relumax.polyhedra.hull import PRODUCTS_PER_STEP, Budget, Vector, dot, whole

Piece = tuple[Q, ...]
"""An affine function: its gradient, then its constant."""

# Copying a reference is cheap beside the arithmetic that a step of a budget stands for.
_COPIES_PER_STEP = 16


@dataclass(frozen=True)
class Region:
    cone: Cone
    """Over (x, 1), so that a region may be unbounded."""
    pieces: dict[int, Piece]
    """What each gate is here."""

    @property
    def rays(self) -> list[Vector]:
        return [ray.vector for ray in self.cone]


def piece_of(form: Form, gates: Mapping[int, Piece], dimension: int, budget: Budget) -> Piece:
    """What the form is where the gates that it reads are these pieces."""
    budget.spend(1 + len(form) * dimension // PRODUCTS_PER_STEP)
    total = [ZERO] * (dimension + 1)
    for node, c in form.items():
        if node == CONSTANT:
            total[dimension] += c
        elif node < dimension:
            total[node] += c
        else:
            total = [t + c * p for t, p in zip(total, gates[node], strict=True)]
    return tuple(total)


def form_of(piece: Piece) -> Form:
    *gradient, constant = piece
    form = {node: c for node, c in enumerate(gradient) if c}
    if constant:
        form[CONSTANT] = constant
    return form


def space(dimension: int) -> list[Region]:
    """All of space, as d + 1 simplicial cones at the origin.

    Each is spanned by all but one of the directions e_1, ..., e_d and -(e_1 + ... + e_d).
    """
    size = dimension + 1
    *axes, origin = (tuple(int(i == j) for i in range(size)) for j in range(size))
    backwards = (-1,) * dimension + (0,)
    directions = [*axes, backwards]
    # Ray i of a simplicial cone lies on every wall but the one opposite to it, wall i.
    walls = [frozenset(range(size)) - {i} for i in range(size)]
    regions = []
    for left_out in range(size):
        vectors = [origin, *directions[:left_out], *directions[left_out + 1 :]]
        regions.append(Region(list(map(Ray, vectors, walls)), {}))
    return regions


def refined(
    regions: list[Region], function: Function, nodes: Iterable[int], budget: Budget
) -> list[Region]:
    """Cut up until these gates, whose own gates come before them, are affine on each region."""
    for node in nodes:
        finer = []
        for region in regions:
            arguments = (
                piece_of(form, region.pieces, function.dimension, budget)
                for form in function.gate(node)
            )
            distinct = list(dict.fromkeys(arguments))
            for winner in distinct:
                cone = _where_largest(region.cone, winner, distinct, budget)
                if cone:
                    budget.spend(len(region.pieces) // _COPIES_PER_STEP)
                    finer.append(Region(cone, region.pieces | {node: winner}))
        regions = finer
    return regions


def _where_largest(cone: Cone, winner: Piece, pieces: Iterable[Piece], budget: Budget) -> Cone:
    """Empty unless it has the cone's dimension. Of pieces that tie on a flat cone, one wins."""
    for other in pieces:
        if other != winner:
            budget.spend(len(winner))
            normal = whole([a - b for a, b in zip(other, winner, strict=True)])
            heights = [dot(normal, ray.vector) for ray in cone]
            if min(heights) >= 0 and (any(heights) or other > winner):
                return []
            cone = clipped(cone, normal, budget)
    return cone
