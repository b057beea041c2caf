"""Polytopes that remember how they were built, and so lie in a known class P_k.

P_0 holds the points, and P_{k+1} the Minkowski sums of hulls of two members of P_k.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import add, attrgetter
from typing import Any, Literal, TypeVar

from relumax.core.arguments import checked
from relumax.core.errors import InputError, Refusal
from relumax.core.rational import exact, fraction
from relumax.geometry.convex import MAX_DIMENSION, Convex, Corners, Point, budget

_MAX_SUMS = 50_000  # each is a point of exact numbers, made before the hull's budget can refuse
_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False, repr=False)
class Polytope:
    """Make one with `point`, `hull`, + and *. Two are equal if they are the same set."""

    kind: Literal["point", "sum", "hull"]
    parts: tuple[Polytope, ...]
    level: int
    """It is built in P_level. Another way to build the same set may be lower."""
    ambient: int
    at: Point = ()

    @cached_property
    def convex(self) -> Convex:
        if self.kind == "point":
            return Convex([self.at])
        if self.kind == "hull":
            return Convex(vertex for part in self.parts for vertex in part.vertices)
        return reduce(_minkowski_sum, (part.convex for part in self.parts))

    @property
    def vertices(self) -> tuple[Point, ...]:
        return (self.at,) if self.kind == "point" else self.convex.vertices

    @property
    def dimension(self) -> int:
        return self.convex.dimension

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polytope) and self.vertices == other.vertices

    def __hash__(self) -> int:
        return hash(self.vertices)

    def __repr__(self) -> str:
        return f"<Polytope with {len(self.vertices)} vertices, level {self.level}>"

    def __contains__(self, coordinates: Sequence[Any]) -> bool:
        return self.convex.contains(self._vector(coordinates))

    def __add__(self, other: Polytope) -> Polytope:
        return minkowski([self, other])

    def __mul__(self, factor: Any) -> Polytope:
        c = fraction(exact(factor))

        def scaled(p: Polytope, parts: list[Polytope]) -> Polytope:
            return point(c * x for x in p.at) if p.kind == "point" else p._joining(parts)

        return folding(scaled)(self)

    __rmul__ = __mul__

    def support(self, direction: Sequence[Any]) -> Fraction:
        """The largest inner product with a point of the polytope."""
        return self._highest(direction)[0]

    def face(self, direction: Sequence[Any]) -> Polytope:
        """Where that largest product is reached. It is built alike, so its level is no higher."""
        return self._highest(direction)[1]

    def facets(self) -> list[Polytope]:
        if self.dimension == 0:
            return []
        return [self.face([-c for c in wall[:-1]]) for wall in self.convex.walls]

    def faces(self) -> list[Polytope]:
        """All that are not empty, from the polytope itself down to its vertices."""
        found = []
        layer = [self]
        while layer:
            found += layer
            layer = list(dict.fromkeys(facet for face in layer for facet in face.facets()))
        return found

    def intersection(self, other: Polytope) -> Polytope | None:
        """None if it is empty. If it is a face of either polytope, it is built as that face."""
        _check_same_space([self, other])
        corners = self.convex.intersection(other.convex, budget())
        return lowest([*as_faces(corners, [self, other]), hull_of(corners)]) if corners else None

    def volume(self, relative_to: Polytope | None = None) -> Fraction:
        """In the whole space, or as a share of a polytope in whose affine hull it lies."""
        if relative_to is None:
            return self.convex.volume(range(self.ambient))
        if hull(self, relative_to).dimension != relative_to.dimension:
            raise InputError("a relative volume needs a polytope in the other's affine hull.")
        axes = relative_to.convex.axes
        return self.convex.volume(axes) / relative_to.convex.volume(axes)

    def _vector(self, coordinates: Sequence[Any]) -> Point:
        vector = point(coordinates)
        _check_same_space([vector, self])
        return vector.at

    def _joining(self, parts: Sequence[Polytope]) -> Polytope:
        """Other parts, joined as its own are."""
        return hull(*parts) if self.kind == "hull" else minkowski(parts)

    def _highest(self, direction: Sequence[Any]) -> tuple[Fraction, Polytope]:
        """A face of a sum is the sum of the faces; that of a hull joins the highest ones."""
        vector = self._vector(direction)

        def step(p: Polytope, tops: list[tuple[Fraction, Polytope]]) -> tuple[Fraction, Polytope]:
            if p.kind == "point":
                return sum((a * b for a, b in zip(p.at, vector, strict=True) if a), Fraction(0)), p
            heights = [height for height, _ in tops]
            top = max(heights) if p.kind == "hull" else sum(heights, Fraction(0))
            return top, p._joining([face for h, face in tops if p.kind == "sum" or h == top])

        return folding(step)(self)


def folding(step: Callable[[Polytope, list[_Value]], _Value]) -> Callable[[Polytope], _Value]:
    """A recursion in which the step gets the values of the parts. A shared part is visited once."""
    # By identity, since equality would compute the hulls. Holding a part keeps its id its own.
    visited: dict[int, tuple[Polytope, _Value]] = {}

    def visit(p: Polytope) -> _Value:
        if id(p) not in visited:
            visited[id(p)] = p, step(p, list(map(visit, p.parts)))
        return visited[id(p)][1]

    return visit


def as_faces(corners: Corners, around: Iterable[Polytope]) -> list[Polytope]:
    """Their hull, built as a face of each polytope of which it is one."""
    return [p.face(p.convex.exposing(corners)) for p in around if p.convex.is_face(corners)]


def lowest(polytopes: Iterable[Polytope]) -> Polytope:
    return min(polytopes, key=attrgetter("level"))


def hull_of(points: Iterable[Point]) -> Polytope:
    return hull(*map(point, sorted(points, reverse=True)))


@checked
def point(coordinates: Iterable[Any]) -> Polytope:
    at = tuple(c if type(c) is Fraction else fraction(exact(c)) for c in coordinates)
    _check_coordinates(len(at))
    return Polytope("point", (), 0, len(at), at)


@checked
def hull(*parts: Polytope) -> Polytope:
    """The convex hull of their union. Its level is that of joining the lowest two, repeatedly."""
    _check_same_space(parts)
    if len(parts) == 1:
        return parts[0]
    # A part of level k takes 2^k leaves of a binary tree, whose depth is log2 of them, rounded up.
    leaves = sum(2**part.level for part in parts)
    level = (leaves - 1).bit_length()
    return Polytope("hull", parts, level, parts[0].ambient)


def minkowski(summands: Sequence[Polytope]) -> Polytope:
    """Their sum, with inner sums opened and all points added into one."""
    _check_same_space(summands)
    opened: list[Polytope] = []
    for summand in summands:
        opened += summand.parts if summand.kind == "sum" else [summand]
    parts = [part for part in opened if part.kind != "point"]
    shifts = [part.at for part in opened if part.kind == "point"]
    shift = tuple(map(sum, zip(*shifts, strict=True)))
    if any(shift) or not parts:
        parts.append(point(shift))
    if len(parts) == 1:
        return parts[0]
    level = max(part.level for part in parts)
    return Polytope("sum", tuple(parts), level, parts[0].ambient)


@cache
@checked
def simplex(dimension: int) -> Polytope:
    """The hull of the d + 1 unit vectors: the Newton polytope of max of d + 1 numbers."""
    _check_coordinates(dimension + 1)
    axes = range(dimension + 1)
    return hull(*(point(int(i == j) for j in axes) for i in axes))


def _check_coordinates(count: int) -> None:
    if not 1 <= count <= MAX_DIMENSION:
        cause = f"a point has {count:,} coordinates, and the limit is 1 to {MAX_DIMENSION}"
        raise Refusal("too large", cause, "Use fewer variables.")


def _check_same_space(parts: Sequence[Polytope]) -> None:
    if len({part.ambient for part in parts}) != 1:
        raise InputError("give one or more polytopes or vectors, with equally many coordinates.")


def _minkowski_sum(a: Convex, b: Convex) -> Convex:
    if len(a.vertices) * len(b.vertices) > _MAX_SUMS:
        cause = f"a Minkowski sum has more than the limit of {_MAX_SUMS:,} pairs of vertices"
        raise Refusal("too large", cause, "Use smaller polytopes.")
    return Convex(tuple(map(add, p, q)) for p in a.vertices for q in b.vertices)
