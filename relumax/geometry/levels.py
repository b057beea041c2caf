"""Building a given polytope at a low level.

Levels up to 2 are the least possible, since P_1 holds just the zonotopes. A higher one is a bound.
"""

from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np

from relumax.core.affine import Array
from relumax.geometry.convex import Corners
from relumax.geometry.polytope import Polytope, as_faces, hull, hull_of, lowest, minkowski, point


def at_low_level(corners: Corners, around: Iterable[Polytope]) -> Polytope:
    """Their hull, built in the lowest way found. It may be a face of one of those around it."""
    plain = hull_of(corners)
    best = lowest([*as_faces(corners, around), plain, *_as_zonotope(plain)])
    if best.level <= 2:
        return best
    if plain.dimension == 2:
        return _as_sum_of_triangles(plain)
    # A facet that is a zonotope is joined to the other vertices, as in a rhombic pyramid.
    bases = [base for facet in plain.facets() for base in _as_zonotope(facet)]
    joins = [hull(base, *map(point, sorted(corners - base.convex.corners))) for base in bases]
    return lowest([best, *joins])


def _as_zonotope(polytope: Polytope) -> list[Polytope]:
    """Nothing if it is none. Any polytope is a summand of the sum of its distinct edges, so it is
    that sum if both reach equally far from their least vertex to their greatest."""
    steps = dict.fromkeys(tuple(a - b) for a, b in _edges(polytope))
    greatest, least = polytope.vertices[0], polytope.vertices[-1]
    if tuple(map(sum, zip(least, *steps, strict=True))) != greatest:
        return []
    return [minkowski([*(hull(0 * point(step), point(step)) for step in steps), point(least)])]


def _as_sum_of_triangles(polygon: Polytope) -> Polytope:
    """Level 2. The sides of a sum of polygons are those of its summands; so take away as much as
    is left of any sides that close up, first as segments and then as triangles."""
    x, y = polygon.convex.axes
    middle = np.array(polygon.vertices).mean(axis=0)

    def cross(u: Array, v: Array) -> Fraction:
        return u[x] * v[y] - u[y] * v[x]

    sides = [b - a if cross(a - middle, b - middle) > 0 else a - b for a, b in _edges(polygon)]
    closing = []  # weights with which some sides add up to zero, taken anticlockwise
    for i, j, k in permutations(range(len(sides)), 3):
        u, v, w = sides[i], sides[j], sides[k]
        weights = {i: cross(v, w), j: cross(w, u), k: cross(u, v)}
        if min(weights.values()) >= 0:
            closing.append({side: weight for side, weight in weights.items() if weight})
    unused = [Fraction(1)] * len(sides)
    summands = []
    for weights in sorted(closing, key=len):
        if most := min(unused[side] / weight for side, weight in weights.items()):
            corners = np.cumsum([most * weights[side] * sides[side] for side in weights], axis=0)
            # Each has its greatest vertex at the origin, and so has their sum.
            summands.append(hull_of(map(tuple, corners - max(map(tuple, corners)))))
            for side, weight in weights.items():
                unused[side] -= most * weight
    return minkowski([*summands, point(polygon.vertices[0])])


def _edges(polytope: Polytope) -> list[tuple[Array, Array]]:
    """Each with its greater end first."""
    pairs = combinations(polytope.vertices, 2)
    return [(np.array(a), np.array(b)) for a, b in pairs if polytope.convex.is_face({a, b})]
