"""Exact convex hulls with a triangulated boundary, for points of any rank and degeneracy.

Hulls in floating point are only guesses on the flat and many-way tied inputs met here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from relumax.checker import Vector, dot, mix
from relumax.core.rational import Q
from relumax.polyhedra.budget import PRODUCTS_PER_STEP, Budget
from relumax.polyhedra.vectors import dual_basis, pivots, whole


@dataclass(eq=False)
class Facet:
    """A simplex of the boundary. `normal` is 0 on it, and negative inside the cone."""

    corners: frozenset[int]
    normal: Vector
    beyond: dict[int, int] = field(default_factory=dict)
    """The height of each vector that is still outside it, by the vector's number."""


def boundary(vectors: Sequence[Vector], budget: Budget) -> list[Facet]:
    """The boundary of the pointed cone that the vectors span, within their span, by Quickhull."""
    size = len(vectors[0])
    elimination = len(vectors) * size * min(size, len(vectors))
    budget.spend(elimination // PRODUCTS_PER_STEP)
    return _Quickhull(vectors, budget).run()


def _first_simplex(vectors: Sequence[Vector]) -> list[Facet]:
    """The facets of the cone over the first basis among the vectors."""
    size = len(vectors[0])
    axes = pivots(vectors)
    basis = pivots([[vector[axis] for vector in vectors] for axis in axes])
    forms = dual_basis([[vectors[i][axis] for axis in axes] for i in basis])
    facets = []
    for opposite, form in zip(basis, forms, strict=True):
        outward = whole([-c for c in form])
        on_axes = dict(zip(axes, outward, strict=True))
        normal = tuple(on_axes.get(axis, 0) for axis in range(size))
        facets.append(Facet(frozenset(basis) - {opposite}, normal))
    return facets


class _Quickhull:
    """Grows a hull from a simplex, each time by the vector that is farthest beyond some facet."""

    def __init__(self, vectors: Sequence[Vector], budget: Budget) -> None:
        self._vectors = vectors
        self._budget = budget
        self._facets: dict[Facet, None] = {}
        """A set that keeps its order, so that the result is the same on every run."""
        self._at_ridge: dict[frozenset[int], list[Facet]] = {}
        self._pending: list[Facet] = []

    def run(self) -> list[Facet]:
        self._add(_first_simplex(self._vectors), range(len(self._vectors)))
        while self._pending:
            facet = self._pending.pop()
            if facet in self._facets:
                self._extend_to(self._farthest(facet), facet)
        return list(self._facets)

    def _add(self, new: list[Facet], outside: Iterable[int]) -> None:
        """Take in the new facets. Each vector outside goes to the first that it is beyond."""
        for number in outside:
            self._budget.spend(1 + len(new) // PRODUCTS_PER_STEP)
            vector = self._vectors[number]
            for facet in new:
                height = dot(facet.normal, vector)
                if height > 0:
                    facet.beyond[number] = height
                    break
        # A ridge is listed once and unlisted once, and may give a new normal.
        steps_per_ridge = 2 + len(self._vectors[0]) // PRODUCTS_PER_STEP
        for facet in new:
            self._budget.spend(len(facet.corners) * steps_per_ridge)
            self._facets[facet] = None
            for corner in facet.corners:
                self._at_ridge.setdefault(facet.corners - {corner}, []).append(facet)
            if facet.beyond:
                self._pending.append(facet)

    def _farthest(self, facet: Facet) -> int:
        """Of several that are equally far, the last."""

        def distance(number: int) -> Q:
            stretch = self._vectors[number][-1]
            is_direction = stretch == 0
            return Q(facet.beyond[number], 1 if is_direction else stretch)

        return max(facet.beyond, key=lambda number: (distance(number), number))

    def _extend_to(self, apex: int, start: Facet) -> None:
        """Remove the facets that the apex sees, from `start` on, and join it to their horizon."""
        vector, at_ridge = self._vectors[apex], self._at_ridge
        heights = {start: dot(start.normal, vector)}
        visible = [start]
        new = []
        for facet in visible:  # the list grows as we go
            del self._facets[facet]
            for corner in facet.corners:
                ridge = facet.corners - {corner}
                at_ridge[ridge].remove(facet)
                if not at_ridge[ridge]:  # the facet on its other side has gone too
                    del at_ridge[ridge]
                    continue
                (other,) = at_ridge[ridge]
                if other not in heights:
                    heights[other] = dot(other.normal, vector)
                    if heights[other] > 0:
                        visible.append(other)
                if heights[other] <= 0:
                    normal = mix(other.normal, heights[facet], facet.normal, -heights[other])
                    new.append(Facet(ridge | {apex}, normal))
        self._add(new, (number for facet in visible for number in facet.beyond))
