"""A law's regions as exact cones over (x, 1), on which an error can be weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from relumax.checker import Cone, Vector, dot
from relumax.core.domain import Domain
from relumax.core.law import Law
from relumax.core.rational import ONE, ZERO, Form, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.regions import Piece, as_piece
from relumax.polyhedra.vectors import coordinates, length, whole

FAR = 1000
"""A slope in floats is never right, so on an unbounded region the tolerance grows by itself over
each distance of this much."""
# Walls that are parallel but for rounding meet about 10^16 times as far out as they stand. A
# vertex beyond this many times is such an accident, and its region is treated as unbounded.
ACCIDENTAL = 10**9


@dataclass(frozen=True, eq=False)
class Tile:
    """A bounded region, or the part of an unbounded one in an orthant."""

    region: int
    cone: Cone
    maps: tuple[Piece, ...]
    weight: Piece
    """The tolerance at x is multiplied by this: 1, or 1 + (|x_1| + ... + |x_d|) / FAR."""

    def margin(self, tolerance: Q) -> Piece:
        return tuple(tolerance * w for w in self.weight)

    def allows(self, error: Piece, tolerance: Q, cone: Cone) -> bool:
        """Whether the error is within the tolerance on that part of the tile."""
        return all(abs(dot(error, ray)) <= tolerance * dot(self.weight, ray) for ray in cone.rays)


def tiles_of(law: Law, budget: Budget) -> list[Tile]:
    """Without the empty regions."""
    d = law.inputs
    tiles = []
    for region, cell in enumerate(law.cells):
        walls = [wall_of(inequality, d) for inequality in cell.inequalities]
        maps = tuple(as_piece(form, d) for form in cell.outputs)
        cone = within(Cone.space(d + 1), walls, budget)
        if cone and _is_compact(cone, walls):
            tiles.append(Tile(region, cone, maps, (*[ZERO] * d, ONE)))
        elif cone:
            for signs in product((1, -1), repeat=d):
                orthant = [wall_of({i: Q(sign)}, d) for i, sign in enumerate(signs)]
                if part := within(cone, orthant, budget):
                    tiles.append(Tile(region, part, maps, (*(Q(s, FAR) for s in signs), ONE)))
    return tiles


def wall_of(inequality: Form, dimension: int) -> Vector:
    return whole(as_piece(inequality, dimension))


def is_bounded(cone: Cone) -> bool:
    return all(vector[-1] for vector in cone.spanning())


def bounding_box(tiles: Sequence[Tile]) -> Domain:
    """Of bounded tiles."""
    vertices = {ray for tile in tiles for ray in tile.cone.rays}
    axes = list(zip(*map(coordinates, vertices), strict=True))
    return Domain(tuple(map(min, axes)), tuple(map(max, axes)))


def _is_compact(cone: Cone, walls: Sequence[Vector]) -> bool:
    reach = 1 + max((abs(wall[-1]) // length(wall) for wall in walls if length(wall)), default=0)
    return all(length(vector) <= ACCIDENTAL * reach * vector[-1] for vector in cone.spanning())
