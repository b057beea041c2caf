"""Whether a law's regions fill a convex set, and agree where they meet. All is decided exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relumax.core.affine import Array
from relumax.core.rational import ZERO, Q
from relumax.cpwl.laws_tiles import (
    Tile,
    centre,
    crosses,
    difference,
    is_bounded,
    length,
    point_text,
    uncovered,
    value,
    within,
)
from relumax.polyhedra.cones import Cone, rank
from relumax.polyhedra.hull import Budget, Vector, dot

_BOX_ROUNDING = 1e-12  # boxes are in floats and only rule pairs out, so they err on the large side


@dataclass(frozen=True)
class Jump:
    size: Q
    """Divided by the weight of the point, and less what the slopes add within the margin."""
    regions: tuple[int, int]
    output: int
    point: Vector
    values: tuple[Q, Q]

    def __str__(self) -> str:
        first, second = self.values
        return (
            f"regions {self.regions[0]} and {self.regions[1]} differ by "
            f"{float(abs(first - second)):.3g} in output {self.output} at {point_text(self.point)}"
        )


@dataclass(frozen=True)
class Gap:
    region: int
    point: Vector
    """On its boundary."""
    beyond: int
    """The nearest region that reaches past that wall."""

    def __str__(self) -> str:
        return (
            f"region {self.region} has no neighbour at {point_text(self.point)}, though region "
            f"{self.beyond} reaches past that wall"
        )


@dataclass(frozen=True)
class _Facet:
    tile: Tile
    wall: Vector
    cone: Cone


class Tiling:
    def __init__(self, tiles: Sequence[Tile], dimension: int, budget: Budget) -> None:
        self.tiles = tiles
        self.budget = budget
        self.dimension = dimension
        self.solid = [tile for tile in tiles if rank(tile.cone) > self.dimension]
        """Those with an interior."""

    def rim(self, tolerance: Q) -> list[Vector]:
        """Walls that hold every tile, and leave little room around their union."""
        walls: list[Vector] = []
        for facet in self._facets:
            wall = facet.tile.widened(2 * tolerance)[facet.tile.walls.index(facet.wall)]
            if wall not in walls and not any(crosses(tile.cone, wall) for tile in self.tiles):
                walls.append(wall)
        return walls

    def gap(self, tolerance: Q) -> Gap | None:
        """The union is convex if each facet supports it, or is covered by what reaches past it."""
        widened = {tile: tile.widened(tolerance) for tile in self.tiles}
        for facet in self._facets:
            near = self._near(facet.cone, tolerance)
            covers = [widened[tile] for tile in near if _passes(tile, facet.wall, tolerance)]
            bare = uncovered(facet.cone, covers, self.budget)
            if not bare:
                continue
            beyond = [tile for tile in self.tiles if _passes(tile, facet.wall, tolerance)]
            if beyond:
                point = centre(bare)
                nearest = min(beyond, key=lambda tile: _outside_by(tile, point))
                return Gap(facet.tile.region, point, nearest.region)
        return None

    def spread(self, output: int) -> Q:
        """How much that output varies among the regions' landmarks."""
        values = [
            value(tile.maps[output], point) / point[-1]
            for tile in self.tiles
            for point in _landmarks(tile.cone)
        ]
        return max(values) - min(values)

    def jump(self, margin: Q = ZERO) -> Jump | None:
        """The largest between tiles that touch, once one of them is widened by the margin."""
        return max(self._jumps(margin), key=lambda jump: jump.size, default=None)

    def _jumps(self, margin: Q) -> Iterator[Jump]:
        for tile in self.tiles:
            for other in self._near(tile.cone, margin):
                if other.region <= tile.region or other.maps == tile.maps:
                    continue
                common = within(tile.cone, other.widened(margin), self.budget)
                for point in _landmarks(common):
                    for output, maps in enumerate(zip(tile.maps, other.maps, strict=True)):
                        first, second = (value(piece, point) / point[-1] for piece in maps)
                        if first != second:
                            size = abs(first - second) * point[-1] / value(tile.weight, point)
                            # Past a bend the maps part, even if the law is continuous.
                            size -= margin * sum(map(abs, difference(*maps)[:-1]))
                            regions = tile.region, other.region
                            yield Jump(size, regions, output, point, (first, second))

    @cached_property
    def _facets(self) -> list[_Facet]:
        facets = []
        for tile in self.solid:
            for wall in dict.fromkeys(tile.walls):
                face = [ray for ray in tile.cone if not dot(wall, ray.vector)]
                # Up to three extreme rays are always independent.
                span = len(face) if len(face) <= 3 else rank(face)
                if span == self.dimension and any(ray.vector[-1] for ray in face):
                    facets.append(_Facet(tile, wall, face))
        return facets

    @cached_property
    def _boxes(self) -> Array:
        return np.array([_box(tile.cone, ZERO) for tile in self.tiles])

    def _near(self, cone: Cone, margin: Q) -> list[Tile]:
        low, high = _box(cone, margin)
        meets = (self._boxes[:, 0] <= high) & (self._boxes[:, 1] >= low)
        return [self.tiles[index] for index in np.flatnonzero(meets.all(axis=1)).tolist()]


def _box(cone: Cone, margin: Q) -> Array:
    """Its least and greatest coordinates; all of space if it is unbounded."""
    if not is_bounded(cone):
        return np.outer([-np.inf, np.inf], np.ones(len(cone[0].vector) - 1))
    points = np.array([[float(Q(x, ray.vector[-1])) for x in ray.vector[:-1]] for ray in cone])
    room = (float(margin) + _BOX_ROUNDING) * (1 + np.abs(points).max())
    return np.array([points.min(axis=0) - room, points.max(axis=0) + room])


def _passes(tile: Tile, wall: Vector, tolerance: Q) -> bool:
    if not tolerance:
        return crosses(tile.cone, wall)
    allowed = tolerance * length(wall)
    vectors = (ray.vector for ray in tile.cone)
    return any(dot(wall, vector) > allowed * value(tile.weight, vector) for vector in vectors)


def _outside_by(tile: Tile, point: Vector) -> Q:
    walls = filter(length, tile.walls)
    return max(Q(dot(wall, point), length(wall)) for wall in walls)


def _landmarks(cone: Cone) -> list[Vector]:
    """Points on which no affine function vanishes unless it does on the whole cone."""
    vertices = [ray for ray in cone if ray.vector[-1]]
    further = [centre([vertices[0], ray]) for ray in cone if not ray.vector[-1]]
    return [ray.vector for ray in vertices] + further
