"""A law's regions as exact cones over (x, 1), on which an error can be weighed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from relumax.checker import Cone, Vector, dot
from relumax.core.law import Law
from relumax.core.rational import ONE, ZERO, Form, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.regions import Piece, as_piece
from relumax.polyhedra.vectors import length, whole

FAR = 1000
"""A slope in floats is never right, so on an unbounded region the tolerance grows by itself over
each distance of this much."""
# Walls that are parallel but for rounding meet about 10^16 times as far out as they stand. A
# vertex beyond this many times is such an accident, and its region is treated as unbounded.
_ACCIDENTAL = 10**9


@dataclass(frozen=True, eq=False)
class Tile:
    """A region that holds a point, or a part of one."""

    region: int
    cone: Cone
    maps: tuple[Piece, ...]
    weight: Piece
    """The tolerance at x is multiplied by this: 1, or 1 + (|x_1| + ... + |x_d|) / FAR."""

    @property
    def is_bounded(self) -> bool:
        return all(vector[-1] for vector in self.cone.spanning())

    @property
    def corners(self) -> list[Vector]:
        """Its vertices, but for accidents."""
        walls = filter(length, self.cone.walls)
        reach = 1 + max((abs(wall[-1]) // length(wall) for wall in walls), default=0)
        return [ray for ray in self.cone.rays if length(ray) <= _ACCIDENTAL * reach * ray[-1]]

    def allows(self, error: Piece, tolerance: Q, cone: Cone) -> bool:
        """Whether the error is within the tolerance on that part of the tile."""
        return all(abs(dot(error, ray)) <= tolerance * dot(self.weight, ray) for ray in cone.rays)

    def widened(self, wall: Vector, tolerance: Q) -> Vector:
        """Moved out so that each coordinate may be off by the tolerance."""
        room = tolerance * length(wall)
        return whole([a + room * w for a, w in zip(wall, self.weight, strict=True)])


def regions_of(law: Law, budget: Budget) -> list[Tile]:
    """Whole, each with the weight 1."""
    d = law.inputs
    regions = []
    for number, cell in enumerate(law.cells):
        if cone := within(Cone.space(d + 1), walls_of(cell.inequalities, d), budget):
            maps = tuple(as_piece(form, d) for form in cell.outputs)
            regions.append(Tile(number, cone, maps, (*[ZERO] * d, ONE)))
    return regions


def weighed(regions: Sequence[Tile], budget: Budget) -> list[Tile]:
    """With each unbounded one cut into orthants, where its weight is affine."""
    tiles = []
    for region in regions:
        d = len(region.weight) - 1
        if len(region.corners) == len(region.cone.spanning()):
            tiles.append(region)
            continue
        for signs in product((ONE, -ONE), repeat=d):
            orthant = walls_of(({axis: sign} for axis, sign in enumerate(signs)), d)
            if part := within(region.cone, orthant, budget):
                tiles.append(replace(region, cone=part, weight=(*(s / FAR for s in signs), ONE)))
    return tiles


def walls_of(inequalities: Iterable[Form], dimension: int) -> list[Vector]:
    return [whole(as_piece(inequality, dimension)) for inequality in inequalities]
