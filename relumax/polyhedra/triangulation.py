"""Simplices on given points, and the Delaunay triangulation: their lower hull on a paraboloid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from relumax.checker import Cone, dot
from relumax.core.rational import ONE, ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import simplicial
from relumax.polyhedra.hull import boundary
from relumax.polyhedra.regions import Piece
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import dual_basis, lifted, whole

Point = tuple[Q, ...]
Corners = tuple[int, ...]

MAX_STEPS = 20_000_000  # about a minute
# Taking this much of each product of two coordinates off the paraboloid breaks a grid's ties:
# every box is cut along the diagonal from its lowest corner to its highest. It is far below the
# precision of a float, so it seldom changes anything else.
_SKEW = Q(1, 2**80)


@dataclass(frozen=True)
class Simplex:
    corners: Corners
    shares: tuple[Piece, ...]
    """The barycentric coordinates: each is 1 at its own corner, and 0 at the others."""
    cone: Cone

    def through(self, heights: Sequence[Q]) -> Piece:
        """The affine map that has these heights at its corners. They are by the points' numbers."""
        own = [heights[corner] for corner in self.corners]
        return tuple(dot(own, column) for column in zip(*self.shares, strict=True))


def height(piece: Piece, point: Point) -> Q:
    return Q(dot(piece, (*point, ONE)))


def simplex_on(points: Sequence[Point], corners: Corners) -> Simplex:
    """Raises `ZeroDivisionError` if it is flat."""
    rays = [lifted(points[corner]) for corner in corners]
    forms = dual_basis(rays)
    shares = (tuple(c * ray[-1] for c in form) for form, ray in zip(forms, rays, strict=True))
    return Simplex(corners, tuple(shares), simplicial(rays, list(map(whole, forms))))


def tiling_of(simplices: Sequence[Simplex]) -> Tiling:
    budget = Budget(MAX_STEPS, "checking the cells", "Give fewer cells.")
    return Tiling(dict(enumerate(simplex.cone for simplex in simplices)), budget)


def delaunay(points: Sequence[Point]) -> list[Simplex]:
    """Of distinct points that span their space. Remaining ties depend on their order."""
    budget = Budget(MAX_STEPS, "triangulating", "Give fewer points, or --cells.")
    for skew in _SKEW, ZERO:
        simplices = [simplex_on(points, cell) for cell in _lower_hull(points, skew, budget)]
        if is_delaunay(points, simplices):
            return simplices
    raise AssertionError("the lower hull of a paraboloid is a Delaunay triangulation")


def is_delaunay(points: Sequence[Point], simplices: Sequence[Simplex]) -> bool:
    """Whether they tile, with every point as a corner, and no neighbour's apex in any's sphere."""
    tiling = tiling_of(simplices)
    corners = {corner for simplex in simplices for corner in simplex.corners}
    if len(corners) < len(points) or tiling.split or tiling.overlap():
        return False
    lifts = [_lift(point, ZERO) for point in points]
    planes = [simplex.through(lifts) for simplex in simplices]
    return all(
        height(planes[own], points[apex]) <= lifts[apex]
        for (own, _), other in tiling.shared.items()
        for apex in set(simplices[other].corners).difference(simplices[own].corners)
    )


def _lift(point: Point, skew: Q) -> Q:
    squares = sum((x * x for x in point), ZERO)
    products = sum((x * y for x, y in combinations(point, 2)), ZERO)
    return squares - skew * products


def _lower_hull(points: Sequence[Point], skew: Q, budget: Budget) -> list[Corners]:
    d = len(points[0])
    vectors = [whole([*point, _lift(point, skew), ONE]) for point in points]
    # With the upward direction the hull has no top, and has volume even for points on a sphere.
    upward = (*[0] * d, 1, 0)
    facets = boundary([*vectors, upward], budget)
    return sorted(tuple(sorted(facet.corners)) for facet in facets if facet.normal[d] < 0)
