"""Whether a law's regions fill a convex set and agree where they meet, within a tolerance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from relumax.checker import Cone, Vector, dot
from relumax.compiling.laws.tiles import Tile, is_bounded
from relumax.core.errors import InputError
from relumax.core.rational import ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import crosses, within
from relumax.polyhedra.regions import difference
from relumax.polyhedra.tiling import Tiling, widened
from relumax.polyhedra.vectors import coordinates, length


@dataclass(frozen=True)
class _Jump:
    size: Q
    """Divided by the weight of the point, and less what the slopes add within the margin."""
    regions: tuple[int, int]
    output: int
    point: Vector
    height: Q


class CheckedLaw:
    """Making one raises `InputError` for a jump, a gap or a dent beyond the tolerance."""

    def __init__(self, tiles: Sequence[Tile], tolerance: Q, budget: Budget) -> None:
        self.tiles = tiles
        self.tolerance = tolerance
        self._tiling = Tiling(dict(enumerate(tile.cone for tile in tiles)), budget)
        if not self._tiling.facets:
            raise InputError("every region is empty or flat.\nCheck that each is where A x <= b.")
        self._has_jump = self.check_jumps(ZERO)
        if gap := self._tiling.gap(dict(enumerate(tile.margin(tolerance) for tile in tiles))):
            raise InputError(
                f"the domain has a gap or is not convex: region {tiles[gap.cell].region} has no "
                f"neighbour at {point_text(gap.point)}, though region {tiles[gap.beyond].region} "
                f"reaches past that wall.\nAdd the missing regions, {self._other_remedies()}."
            )

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the regions leave no jump or gap at all."""
        return not self._has_jump and not self._tiling.gap()

    def rim(self) -> list[Vector]:
        """Walls that hold every tile, and leave little room around their union."""
        walls = dict.fromkeys(
            widened(wall, self.tiles[number].margin(2 * self.tolerance))
            for number, wall in (*self._tiling.outer, *self._tiling.split)
        )
        return [wall for wall in walls if not any(crosses(tile.cone, wall) for tile in self.tiles)]

    def spread(self, output: int) -> Q:
        """How much that output varies among the regions' landmarks."""
        values: list[Q] = [
            dot(tile.maps[output], point) / point[-1]
            for tile in self.tiles
            for point in _landmarks(tile.cone)
        ]
        return max(values) - min(values)

    def check_jumps(self, margin: Q) -> bool:
        """Between tiles that touch once one is widened by the margin. Raises for one beyond the
        tolerance, and else tells whether there is any."""
        jump = max(self._jumps(margin), key=lambda jump: jump.size, default=None)
        if jump and jump.size > self.tolerance:
            raise self.jump_error(
                f"regions {jump.regions[0]} and {jump.regions[1]} differ by "
                f"{float(jump.height):.3g} in output {jump.output} at {point_text(jump.point)}"
            )
        return jump is not None

    def jump_error(self, where: str) -> InputError:
        return InputError(
            f"the law jumps: {where}.\n"
            f"A network is continuous; mend the law, {self._other_remedies()}."
        )

    def _jumps(self, margin: Q) -> Iterator[_Jump]:
        for tile in self.tiles:
            for other in (self.tiles[number] for number in self._tiling.near(tile.cone, margin)):
                if other.region <= tile.region or other.maps == tile.maps:
                    continue
                room = other.margin(margin) if margin else None
                walls = (widened(wall, room) for wall in other.cone.walls)
                common = within(tile.cone, walls, self._tiling.budget)
                for point in _landmarks(common) if common else ():
                    for output, step in enumerate(map(difference, tile.maps, other.maps)):
                        if height := abs(dot(step, point)):
                            # Past a bend the maps part, even if the law is continuous.
                            parting = margin * sum(map(abs, step[:-1]))
                            size = height / dot(tile.weight, point) - parting
                            regions = tile.region, other.region
                            yield _Jump(size, regions, output, point, height / point[-1])

    def _other_remedies(self) -> str:
        remedy = f"or raise --tolerance from {float(self.tolerance):g}"
        if all(is_bounded(tile.cone) for tile in self.tiles):
            return remedy
        return f"{remedy}. If the point is far out, where rounding adds up, bound the regions"


def point_text(vector: Vector) -> str:
    return f"({', '.join(f'{float(x):.6g}' for x in coordinates(vector))})"


def _landmarks(cone: Cone) -> list[Vector]:
    """Points on which no affine function vanishes unless it does on the whole cone."""
    vertices = sorted(ray for ray in cone.rays if ray[-1])
    first = vertices[0]
    further = (
        tuple(x * length(way) + y * first[-1] for x, y in zip(first, way, strict=True))
        for way in cone.rays
        if not way[-1]
    )
    return [*vertices, *further]
