"""Whether a law's regions fill a convex set and agree where they meet: exactly, or nearly."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from relumax.checker import Cone, Vector, dot, mix, negated
from relumax.compiling.laws.tiles import Tile
from relumax.core.errors import InputError
from relumax.core.rational import ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import centre, crosses, uncovered, within
from relumax.polyhedra.regions import difference
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import coordinates, length


def is_exact(regions: Sequence[Tile], tiling: Tiling) -> bool:
    """Whether the solid ones fill a convex set once, and no two differ where they meet."""
    values: dict[Vector, list[Q]] = {}
    for region in regions:
        for vector in region.cone.spanning():
            own = [dot(piece, vector) for piece in region.maps]
            if values.setdefault(vector, own) != own:
                return False
    # That settles those that meet face to face.
    flat = set(range(len(regions))).difference(tiling.facets)
    others = flat.union(number for number, _ in tiling.split)
    return tiling.fills_once() and not any(_jumps(regions, tiling, others, ZERO))


class CheckedLaw:
    """Making one raises `InputError` for a jump, a gap or a dent beyond the tolerance."""

    def __init__(self, tiles: list[Tile], tolerance: Q, budget: Budget) -> None:
        self.tiles = tiles
        self.tolerance = tolerance
        self._tiling = Tiling([tile.cone for tile in tiles], budget)
        if not self._tiling.facets:
            raise InputError("every region is empty or flat.\nCheck that each is where A x <= b.")
        has_jump = self.check_jumps(ZERO)
        if gap := self._gap(tolerance):
            raise InputError(
                f"the domain has a gap or is not convex: {gap}.\n"
                f"Add the missing regions, {self._other_remedies()}."
            )
        self.is_continuous = not has_jump and not self._gap(ZERO)

    def rim(self) -> list[Vector]:
        """Walls that hold every tile, and leave little room around their union."""
        walls = dict.fromkeys(
            self.tiles[number].widened(wall, 2 * self.tolerance)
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
        """Raises for one beyond the tolerance, and else tells whether there is any."""
        jumps = _jumps(self.tiles, self._tiling, range(len(self.tiles)), margin)
        size, where = max(jumps, key=lambda jump: jump[0], default=(ZERO, ""))
        if size > self.tolerance:
            raise self.jump_error(where)
        return bool(where)

    def jump_error(self, where: str) -> InputError:
        remedy = f"mend the law, {self._other_remedies()}"
        return InputError(f"the law jumps: {where}.\nA network is continuous; {remedy}.")

    def _other_remedies(self) -> str:
        remedy = f"or raise --tolerance from {float(self.tolerance):g}"
        if all(tile.is_bounded for tile in self.tiles):
            return remedy
        return f"{remedy}. If the point is far out, where rounding adds up, bound the regions"

    def _gap(self, tolerance: Q) -> str | None:
        """The union is convex if each split facet is covered by tiles that reach past it.

        A tile covers the tolerance more, and must reach past by that much.
        """

        def passing(wall: Vector, tiles: Iterable[Tile]) -> list[Tile]:
            return [tile for tile in tiles if crosses(tile.cone, tile.widened(wall, tolerance))]

        for number, wall in self._tiling.split:
            facet = self.tiles[number].cone.cut(negated(wall))
            near = passing(wall, (self.tiles[n] for n in self._tiling.near(facet, tolerance)))
            covers = [[tile.widened(side, tolerance) for side in tile.cone.walls] for tile in near]
            bare = uncovered(facet, covers, self._tiling.budget)
            if bare and (beyond := passing(wall, self.tiles)):
                point = centre(bare)
                nearest = min(beyond, key=lambda tile: _outside_by(tile.cone, point))
                return (
                    f"region {self.tiles[number].region} has no neighbour at {point_text(point)}, "
                    f"though region {nearest.region} reaches past that wall"
                )
        return None


def _jumps(
    tiles: Sequence[Tile], tiling: Tiling, numbers: Collection[int], margin: Q
) -> Iterator[tuple[Q, str]]:
    """Each one's weighed size and its place, from these tiles to any that touch them once they
    are widened by the margin."""
    for number in numbers:
        tile = tiles[number]
        for near in tiling.near(tile.cone, margin):
            other = tiles[near]
            if other.maps == tile.maps or (near < number and near in numbers):
                continue
            walls = (other.widened(wall, margin) for wall in other.cone.walls)
            common = within(tile.cone, walls, tiling.budget)
            for point in _landmarks(common) if common else ():
                for output, step in enumerate(map(difference, tile.maps, other.maps)):
                    if height := abs(dot(step, point)):
                        # Past a bend the maps part, even if the law is continuous.
                        parting = margin * sum(map(abs, step[:-1]))
                        where = (
                            f"regions {tile.region} and {other.region} differ by "
                            f"{float(height / point[-1]):.3g} in output {output} "
                            f"at {point_text(point)}"
                        )
                        yield height / dot(tile.weight, point) - parting, where


def point_text(vector: Vector) -> str:
    return f"({', '.join(f'{float(x):.6g}' for x in coordinates(vector))})"


def _landmarks(cone: Cone) -> list[Vector]:
    """Points on which no affine function vanishes unless it does on the whole cone."""
    vertices = sorted(ray for ray in cone.rays if ray[-1])
    ways = (way for way in cone.spanning() if not way[-1])
    return [*vertices, *(mix(vertices[0], length(way), way, vertices[0][-1]) for way in ways)]


def _outside_by(cell: Cone, point: Vector) -> Q:
    distances = (Q(-dot(wall, point), length(wall)) for wall in cell.walls if length(wall))
    return max(distances, default=ZERO)
