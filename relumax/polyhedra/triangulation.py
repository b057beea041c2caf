"""Simplices on given points, and the Delaunay triangulation: their lower hull on a paraboloid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import factorial

from relumax.checker import Cone, dot
from relumax.core.rational import ONE, ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.hull import boundary
from relumax.polyhedra.regions import Piece
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import dual_basis, lifted, whole

Point = tuple[Q, ...]
Corners = tuple[int, ...]

MAX_STEPS = 20_000_000  # about a minute


@dataclass(frozen=True)
class Simplex:
    corners: Corners
    shares: tuple[Piece, ...]
    """The barycentric coordinates: each is 1 at its own corner, and 0 at the others."""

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
    return Simplex(corners, tuple(shares))


def tiling_of(simplices: Sequence[Simplex]) -> Tiling:
    budget = Budget(MAX_STEPS, "checking the cells", "Give fewer cells.")
    size = len(simplices[0].corners)
    cones = [Cone.of(map(whole, simplex.shares), size, lambda: None) for simplex in simplices]
    return Tiling(cones, budget)


def delaunay(points: Sequence[Point]) -> list[Simplex]:
    """Of distinct points that span their space. Remaining ties depend on their order."""
    d, skew = len(points[0]), _skew(points)
    vectors = [whole([*point, _lift(point, skew), ONE]) for point in points]
    # With the upward direction the hull has no top, and has volume even for points on a sphere.
    upward = (*[0] * d, 1, 0)
    budget = Budget(MAX_STEPS, "triangulating", "Give fewer points, or --cells.")
    facets = boundary([*vectors, upward], budget)
    cells = sorted(tuple(sorted(facet.corners)) for facet in facets if facet.normal[d] < 0)
    return [simplex_on(points, cell) for cell in cells]


def _lift(point: Point, skew: Q) -> Q:
    """Taking a little of each product of two coordinates off the paraboloid breaks a grid's ties:
    every box is cut along the diagonal from its lowest corner to its highest."""
    products = sum((x * y for x, y in combinations(point, 2)), ZERO)
    return Q(dot(point, point) - skew * products)


def _skew(points: Sequence[Point]) -> Q:
    """So small that it decides nothing but ties.

    Whether d + 2 points lie on a sphere is a determinant. With each row in whole numbers, that is
    0 or at least 1 in size, and the skew changes it by less.
    """
    size = len(points[0]) + 2
    largest = size * max(abs(entry) for point in points for entry in lifted(point))
    return Q(1, 2 ** (factorial(size) * largest ** (2 * size)).bit_length())
