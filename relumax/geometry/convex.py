"""The convex hull of some points as a set: its vertices, its walls and its volume."""

from collections.abc import Iterable, Sequence, Set
from fractions import Fraction
from functools import cached_property
from math import factorial, prod

import flint

from relumax.checker import Cone, Vector, dot, negated
from relumax.core.errors import Refusal
from relumax.polyhedra.budget import PRODUCTS_PER_STEP, Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.hull import boundary
from relumax.polyhedra.vectors import lifted, null_space, pivots

Point = tuple[Fraction, ...]
Corners = frozenset[Point]
"""A polytope, as the set of its vertices."""

MAX_DIMENSION = 12  # the faces of even a simplex double with each dimension
MAX_VERTICES = 1000  # telling vertices from other corners compares every two
_STEPS = 1_200_000  # less than for a decomposition, since one polytope may take many hulls


def budget() -> Budget:
    return Budget(_STEPS, "a convex hull", "Use fewer vertices or dimensions.")


def points_of(cone: Cone) -> list[Point]:
    return [tuple(Fraction(x, ray[-1]) for x in ray[:-1]) for ray in cone.rays]


class Convex:
    def __init__(self, points: Iterable[Point]) -> None:
        given = sorted(set(points), reverse=True)
        work = budget()
        self._lifted = list(map(lifted, given))
        self._boundary = boundary(self._lifted, work)
        self.dimension = len(self._boundary[0].corners)
        self.walls = sorted({negated(facet.normal) for facet in self._boundary}, reverse=True)
        """Within its affine hull, it is where wall . (x, 1) >= 0."""
        corners = sorted({corner for facet in self._boundary for corner in facet.corners}) or [0]
        if len(corners) > MAX_VERTICES:
            cause = f"a polytope has more than the limit of {MAX_VERTICES:,} vertices"
            raise Refusal("too large", cause, "Use a smaller one.")
        work.spend(len(corners) * len(self.walls) // PRODUCTS_PER_STEP)
        on = {k: frozenset(w for w in self.walls if not dot(w, self._lifted[k])) for k in corners}
        # A corner of the triangulated boundary is a vertex only if no other lies on all its walls.
        extreme = [k for k in corners if sum(map(on[k].issubset, on.values())) == 1]
        self._rays = [self._lifted[k] for k in extreme]
        self._walls_at = {given[k]: on[k] for k in extreme}
        self.vertices = tuple(self._walls_at)
        self.corners = frozenset(self._walls_at)

    @property
    def facets(self) -> dict[Vector, Corners]:
        on = self._walls_at
        return {wall: frozenset(v for v in on if wall in on[v]) for wall in self.walls}

    @cached_property
    def cone(self) -> Cone:
        """Each equation of the affine hull is two more walls: a cut counts them to find edges."""
        flat = frozenset(wall for e in null_space(self._rays) for wall in (e, negated(e)))
        rays = {lifted(vertex): on | flat for vertex, on in self._walls_at.items()}
        return Cone([], rays, flat.union(self.walls))

    def contains(self, point: Point) -> bool:
        vector = lifted(point)
        return all(dot(normal, vector) >= 0 for normal in self.cone.walls)

    def intersection(self, other: "Convex", work: Budget) -> Corners:
        equations_first = sorted(other.cone.walls, key=other.walls.__contains__)
        common = within(self.cone, equations_first, work)
        return frozenset(points_of(common) if common else ())

    def is_face(self, corners: Set[Point]) -> bool:
        """Whether they are vertices, and no other lies on all the walls that they share."""
        if not corners <= self.corners:
            return False
        return sum(map(self._shared(corners).issubset, self._walls_at.values())) == len(corners)

    def exposing(self, vertices: Iterable[Point]) -> list[int]:
        """A direction whose face is the smallest one that has these vertices."""
        tight = self._shared(vertices)
        return [-sum(wall[axis] for wall in tight) for axis in range(len(self.vertices[0]))]

    def _shared(self, vertices: Iterable[Point]) -> frozenset[Vector]:
        return frozenset.intersection(*(self._walls_at[vertex] for vertex in vertices))

    def volume(self, axes: Sequence[int]) -> Fraction:
        """That of its shadow on these axes, which must be at least as many as its dimension.

        It is the sum over the simplices that join one vertex to the facets of the boundary.
        """
        if len(axes) != self.dimension:
            return Fraction(0)
        apex = self._rays[0]
        total = Fraction(0)
        for facet in self._boundary:
            corners = [apex, *(self._lifted[corner] for corner in facet.corners)]
            matrix = flint.fmpz_mat([[v[axis] for axis in (*axes, -1)] for v in corners])
            stretch = prod(vector[-1] for vector in corners)
            total += Fraction(abs(int(matrix.det())), stretch)
        return total / factorial(self.dimension)

    @cached_property
    def axes(self) -> list[int]:
        """Coordinates that tell its points apart."""
        # With the lifting coordinate in front, the other pivots span the affine hull's directions.
        _, *others = pivots([(ray[-1], *ray[:-1]) for ray in self._rays])
        return [column - 1 for column in others]
