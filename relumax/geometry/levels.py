"""Building a given polytope at a low level.

Levels up to 2 are the least possible, since P_1 holds just the zonotopes. A higher one is a bound.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations

from relumax.geometry.convex import Point, centre
from relumax.geometry.polytope import Polytope, hull, minkowski, point

_LEAST_BEYOND_ZONOTOPES = 2


def at_low_level(polytope: Polytope, around: Iterable[Polytope]) -> Polytope:
    """The same set, built in the lowest way found. It may be a face of one of those around it."""
    faces = (piece.face(piece.convex.exposing(polytope.vertices)) for piece in around)
    best = min([*(face for face in faces if face == polytope), polytope], key=_level)
    if best.level < _LEAST_BEYOND_ZONOTOPES:
        return best
    zonotope = _as_zonotope(polytope)
    if zonotope:
        return zonotope
    if best.level == _LEAST_BEYOND_ZONOTOPES:
        return best
    if polytope.dimension == 2:
        return _as_sum_of_triangles(polytope)
    return min([best, *_as_joins(polytope)], key=_level)


def _level(polytope: Polytope) -> int:
    return polytope.level


def _as_zonotope(polytope: Polytope) -> Polytope | None:
    """A zonotope is the sum of one edge in each direction."""
    middle = centre(polytope.vertices)
    mirrored = {_minus(middle, _minus(vertex, middle)) for vertex in polytope.vertices}
    if mirrored != set(polytope.vertices):
        return None
    steps = dict.fromkeys(_minus(a, b) for a, b in _edges(polytope))
    directions = {_times(1 / next(filter(None, step)), step) for step in steps}
    if len(directions) < len(steps):  # parallel edges differ in length
        return None
    origin = 0 * point(middle)
    found = _moved_onto(polytope, [hull(origin, point(step)) for step in steps])
    return found if found == polytope else None


def _as_sum_of_triangles(polygon: Polytope) -> Polytope:
    """Level 2. The sides of a sum of polygons are those of its summands; so take away two or three
    sides that close up, as a segment or a triangle, until none is left."""
    x, y = polygon.convex.axes
    middle = centre(polygon.vertices)
    origin = 0 * point(middle)

    def cross(u: Point, v: Point) -> Fraction:
        return u[x] * v[y] - u[y] * v[x]

    def closing(sides: list[Point]) -> dict[Point, Fraction]:
        """Positive weights with which some of them add up to zero."""
        for u, v in combinations(sides, 2):
            if cross(u, v) == 0:
                return {u: abs(v[x]) + abs(v[y]), v: abs(u[x]) + abs(u[y])}
        triples = (
            {u: cross(v, w), v: cross(w, u), w: cross(u, v)} for u, v, w in combinations(sides, 3)
        )
        alike = next(t for t in triples if min(t.values()) > 0 or max(t.values()) < 0)
        return {side: abs(weight) for side, weight in alike.items()}

    unused = {}  # the share of each side, taken anticlockwise
    for a, b in _edges(polygon):
        is_anticlockwise = cross(_minus(a, middle), _minus(b, middle)) > 0
        unused[_minus(b, a) if is_anticlockwise else _minus(a, b)] = Fraction(1)
    summands = []
    while unused:
        weights = closing(list(unused))
        most = min(unused[side] / weight for side, weight in weights.items())
        first, second, *third = (_times(most * weight, side) for side, weight in weights.items())
        if third:
            arriving = third[0] if cross(first, second) > 0 else second
            summands.append(hull(origin, point(first), -1 * point(arriving)))
        else:
            summands.append(hull(origin, point(first)))
        for side, weight in weights.items():
            unused[side] -= most * weight
        unused = {side: share for side, share in unused.items() if share}
    return _moved_onto(polygon, summands)


def _as_joins(polytope: Polytope) -> Iterator[Polytope]:
    """A facet that is a zonotope, joined to the other vertices, as in a rhombic pyramid."""
    for facet in polytope.facets():
        base = _as_zonotope(facet)
        if base:
            others = [vertex for vertex in polytope.vertices if vertex not in facet.vertices]
            yield hull(base, *map(point, others))


def _edges(polytope: Polytope) -> list[tuple[Point, Point]]:
    """Each with its lexicographically larger end first."""
    at = dict(zip(polytope.vertices, polytope.convex.cone.rays.values(), strict=True))
    # Two vertices span an edge just when no third lies on all the walls that they share.
    pairs = combinations(at, 2)
    return [(a, b) for a, b in pairs if sum(map((at[a] & at[b]).issubset, at.values())) == 2]


def _moved_onto(polytope: Polytope, summands: list[Polytope]) -> Polytope:
    """Their sum, moved so that it has the polytope's lexicographically largest vertex."""
    back = [-1 * point(summand.vertices[0]) for summand in summands]
    return minkowski([*summands, *back, point(polytope.vertices[0])])


def _minus(a: Point, b: Point) -> Point:
    return tuple(p - q for p, q in zip(a, b, strict=True))


def _times(factor: Fraction, a: Point) -> Point:
    return tuple(factor * p for p in a)
