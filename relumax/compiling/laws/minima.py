"""One output of a law as a maximum of minima of its maps, which is continuous whatever they are.

A minimum is *safe* if it exceeds the law nowhere, and it *covers* the points where none of its
members is below the law. Safe minima that cover the domain have the law as their maximum. Take the
maps that are nowhere below the law on some part of a region: their minimum covers that part, but it
need not be safe until the part is so small that no other map crosses the law in it (the base
regions of Xu, van den Boom, De Schutter and Wang). So we test it, and cut the part while it fails.
"Exceeds" and "below" both allow for a slack.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import lt

from relumax.checker import Cone, Vector, dot, negated
from relumax.compiling.laws.checks import point_text
from relumax.compiling.laws.tiles import Tile
from relumax.core.function import Program
from relumax.core.rational import ONE, ZERO, Form, Q, scale
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import centre, clipped, crosses, outside, uncovered, within
from relumax.polyhedra.regions import Piece, difference, form_of, times
from relumax.polyhedra.vectors import length, total, whole

Minimum = frozenset[int]
"""The numbers of its maps."""

# Making coefficients equal may use this share of the slack, and merging maps that one. The rest is
# left for the law's own jumps.
_SNAPPING_SHARE, _MERGING_SHARE = Q(1, 16), Q(1, 4)


@dataclass(frozen=True)
class Lattice:
    """sign * the maximum of the minima. With the sign -1 it is a minimum of maxima."""

    sign: Q
    maps: tuple[Piece, ...]
    minima: tuple[Minimum, ...]

    @property
    def members(self) -> int:
        return sum(map(len, self.minima))

    def form(self, program: Program) -> Form:
        forms = [form_of(piece) for piece in self.maps]
        minima = [program.minimum(forms[j] for j in sorted(members)) for members in self.minima]
        return scale(program.maximum(minima), self.sign)

    def parts(self, cone: Cone, budget: Budget) -> Iterator[tuple[Cone, Piece]]:
        """The cone, cut until the lattice is one map on each part."""
        waiting = [cone]
        while waiting:
            part = waiting.pop()
            # Its centre, moved into general position by ever smaller steps.
            steps = total(part.rays), *part.spanning()
            budget.spend(len(self.maps) * len(steps))
            heights = [[dot(piece, step) for step in steps] for piece in self.maps]
            lowest = [min(members, key=heights.__getitem__) for members in self.minima]
            winner = max(lowest, key=heights.__getitem__)
            # It wins while it is the lowest in its own minimum, and above one map of each other.
            own = self.minima[lowest.index(winner)]
            pairs = [*((j, winner) for j in sorted(own)), *((winner, j) for j in lowest)]
            crossing = ((j, k) for j, k in pairs if any(map(lt, heights[j], heights[k])))
            walls = [whole(difference(self.maps[j], self.maps[k])) for j, k in crossing]
            inner = within(part, walls, budget)
            assert inner
            yield inner, times(self.sign, self.maps[winner])
            waiting += outside(part, walls, budget)


class NoFit(Exception):
    """Every minimum that covers some part of one region is too large at a point of another."""


def lattice_of(tiles: Sequence[Tile], output: int, sign: Q, slack: Q, budget: Budget) -> Lattice:
    """Within the slack, times each tile's weight, of that output. Raises `NoFit`."""
    targets = [times(sign, tile.maps[output]) for tile in tiles]
    maps = _merged(tiles, targets, slack, budget)
    budget.spend(len(tiles) * len(maps) * len(maps[0]))
    bands = [_Band(tile, target, maps, slack) for tile, target in zip(tiles, targets, strict=True)]
    minima: list[Minimum] = []
    for band in bands:
        _cover(band, bands, minima, budget)
    for members in sorted(minima, key=len, reverse=True):
        others = [other for other in minima if other != members]
        if all(band.is_covered(others, budget) for band in bands):
            minima = others
    return Lattice(sign, maps, tuple(minima))


class _Band:
    """How each map lies to the law on a tile."""

    def __init__(self, tile: Tile, target: Piece, maps: Sequence[Piece], slack: Q) -> None:
        def walls(sign: Q, allowed: Q) -> list[Vector]:
            room = times(allowed, tile.weight)
            return [whole(difference(room, times(sign, difference(m, target)))) for m in maps]

        self.tile = tile
        self.too_high = walls(ONE, slack)
        """For each map, a wall that is negative where it exceeds the law."""
        self.too_low = walls(-ONE, slack)
        self.rather_low = walls(-ONE, slack / 2)
        """Negative where the map is below by half the slack, which leaves room on both sides."""
        self.never_high = _uncrossed(tile.cone, self.too_high)
        self.never_low = _uncrossed(tile.cone, self.too_low)

    def excess(self, members: Minimum, budget: Budget) -> Cone | None:
        """Where their minimum exceeds the law."""
        if members & self.never_high:
            return None
        cone = self.tile.cone
        for j in members:
            if not crosses(cone, self.too_high[j]):
                return None
            cone = clipped(cone, negated(self.too_high[j]), budget)
        return cone

    def is_covered(self, minima: Sequence[Minimum], budget: Budget) -> bool:
        if any(members <= self.never_low for members in minima):
            return True
        covers = [[self.too_low[j] for j in members - self.never_low] for members in minima]
        return not uncovered(self.tile.cone, covers, budget)


def _uncrossed(cone: Cone, walls: Sequence[Vector]) -> Minimum:
    return frozenset(j for j, wall in enumerate(walls) if not crosses(cone, wall))


def _cover(band: _Band, bands: Sequence[_Band], minima: list[Minimum], budget: Budget) -> None:
    """Add safe minima until they cover the band's tile."""
    parts = [band.tile.cone]
    while parts:
        part = parts.pop()
        budget.spend(len(band.too_low) * len(part.rays))
        members = _uncrossed(part, band.too_low)
        if any(known <= members for known in minima):
            continue
        found = _exceeded(members, bands, budget)
        if found is None:
            minima.append(_fewest(members, bands, budget))
            continue
        exceeded, excess = found
        point = centre(excess)
        for j, wall in enumerate(band.rather_low):
            is_remedy = j not in members and dot(exceeded.too_high[j], point) >= 0
            if is_remedy and crosses(part, negated(wall)):
                parts += [clipped(part, side, budget) for side in (negated(wall), wall)]
                break
        else:
            between = f"region {band.tile.region} and region {exceeded.tile.region}"
            raise NoFit(f"small steps add up between {between}, at {point_text(point)}")


def _exceeded(
    members: Minimum, bands: Sequence[_Band], budget: Budget
) -> tuple[_Band, Cone] | None:
    for band in bands:
        if excess := band.excess(members, budget):
            return band, excess
    return None


def _fewest(members: Minimum, bands: Sequence[_Band], budget: Budget) -> Minimum:
    """Without the maps that its safety does not need, first those that are seldom low enough."""
    for j in sorted(members, key=lambda j: (sum(j in band.never_high for band in bands), j)):
        if _exceeded(members - {j}, bands, budget) is None:
            members -= {j}
    return members


def _merged(
    tiles: Sequence[Tile], targets: Sequence[Piece], slack: Q, budget: Budget
) -> tuple[Piece, ...]:
    """Few maps, of which one is near the target on each tile."""
    if not slack:
        return tuple(dict.fromkeys(targets))
    leverage = max(
        (length(ray) + ray[-1]) / dot(tile.weight, ray) for tile in tiles for ray in tile.cone.rays
    )
    step = slack * _SNAPPING_SHARE / leverage
    sizes: list[Q] = []
    maps: list[Piece] = []
    for tile, target in zip(tiles, targets, strict=True):
        budget.spend(len(maps) * len(tile.cone.rays) + len(sizes))
        errors = (difference(known, target) for known in maps)
        if not any(tile.allows(error, slack * _MERGING_SHARE, tile.cone) for error in errors):
            maps.append(tuple(_snapped(c, sizes, step) for c in target))
    return tuple(maps)


def _snapped(coefficient: Q, sizes: list[Q], step: Q) -> Q:
    """A whole number or a size that was met before, if one is within the step: maps that are
    exactly parallel or opposite share neurons. A new size is recorded."""
    size = abs(coefficient)
    near = next((known for known in (Q(round(size)), *sizes) if abs(known - size) <= step), None)
    if near is None:
        sizes.append(size)
        return coefficient
    return near if coefficient > ZERO else -near
