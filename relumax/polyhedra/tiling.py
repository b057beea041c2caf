"""How cells fit together, exactly: their neighbours, and any gap or overlap.

The number of cells over a point changes only across a facet that is not shared whole by one cell
on either side. If no cell reaches past such a facet, it is part of the rim; else it is *split*.
So only split facets can show a fault, and cells that meet face to face have none.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relumax.checker import Cone, Vector, dot, negated
from relumax.core.affine import Array
from relumax.core.rational import ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import Rays, centre, crosses, facets, rank, uncovered, within
from relumax.polyhedra.regions import Piece
from relumax.polyhedra.vectors import coordinates, length, whole

_BOX_ROUNDING = 1e-12  # boxes are in floats and only rule pairs out, so they err on the large side
_FAR_OUT = 2**900  # boxes end here, so that floats hold them


@dataclass(frozen=True)
class Gap:
    """The union ends at a point of a cell's facet, though another cell reaches past that wall."""

    cell: int
    point: Vector
    beyond: int
    """The nearest that does."""


def widened(wall: Vector, margin: Piece | None) -> Vector:
    """Moved out so that each coordinate may be off by the margin, an affine function."""
    if margin is None:
        return wall
    return whole([a + length(wall) * m for a, m in zip(wall, margin, strict=True)])


class Tiling:
    """A facet goes by the number of its cell, and its wall."""

    def __init__(self, cells: Mapping[int, Cone], budget: Budget) -> None:
        self.cells = cells
        self.budget = budget
        self.facets = {number: facets(cell) for number, cell in cells.items() if cell.inside()}
        """Of the solid cells, which are those with an interior."""
        owners: defaultdict[tuple[Vector, Rays, tuple[Vector, ...]], list[int]] = defaultdict(list)
        for number, own in self.facets.items():
            for wall, face in own.items():
                owners[wall, face, tuple(cells[number].lines)].append(number)

        self.shared: dict[tuple[int, Vector], int] = {}
        """The cell that has the same facet from its other side."""
        unshared = []
        for (wall, face, lines), near in owners.items():
            far = owners.get((negated(wall), face, lines), [])
            if len(near) == len(far) == 1:
                self.shared[near[0], wall] = far[0]
            else:
                unshared += [(number, wall) for number in near]

        vectors = dict.fromkeys(vector for cell in cells.values() for vector in cell.spanning())
        walls = {wall for _, wall in unshared}
        self.rim = {wall for wall in walls if all(dot(wall, vector) >= 0 for vector in vectors)}
        self.outer = [(number, wall) for number, wall in unshared if wall in self.rim]
        self.split = [(number, wall) for number, wall in unshared if wall not in self.rim]

    def overlap(self) -> tuple[int, int, Cone] | None:
        """Two cells that share some volume, and what they share.

        What is covered twice ends at a split facet, or else fills the rim and so the first cell.
        """
        first = list(self.facets)[:1]
        for number in dict.fromkeys([*first, *(number for number, _ in self.split)]):
            cell = self.cells[number]
            for other in self.near(cell):
                if other != number and (common := self._common(cell, other)):
                    return min(number, other), max(number, other), common
        return None

    def gap(self, margins: Mapping[int, Piece] | None = None) -> Gap | None:
        """The union is convex if each split facet is covered by cells that reach past it.

        A cell with a margin covers that much more, and must reach past by that much.
        """
        margin = (margins or {}).get
        reach = max((abs(c) for piece in (margins or {}).values() for c in piece), default=ZERO)

        def passing(wall: Vector, numbers: Iterable[int]) -> list[int]:
            return [n for n in numbers if crosses(self.cells[n], widened(wall, margin(n)))]

        for number, wall in self.split:
            facet = self.cells[number].cut(negated(wall))
            covers = [
                [widened(side, margin(other)) for side in self.cells[other].walls]
                for other in passing(wall, self.near(facet, reach))
            ]
            bare = uncovered(facet, covers, self.budget)
            if bare and (beyond := passing(wall, self.cells)):
                point = centre(bare)
                nearest = min(beyond, key=lambda other: _outside_by(self.cells[other], point))
                return Gap(number, point, nearest)
        return None

    @cached_property
    def neighbours(self) -> dict[int, dict[int, Vector]]:
        """For each solid cell, those that share part of a facet with it, and that facet's wall."""
        found: dict[int, dict[int, Vector]] = {number: {} for number in self.facets}
        for (number, wall), other in self.shared.items():
            found[number][other] = wall
        for number, wall in self.split:
            facet = self.cells[number].cut(negated(wall))
            for other in self.near(facet):
                if negated(wall) in self.facets.get(other, ()) and self._common(facet, other):
                    found[number][other] = wall
        return found

    def near(self, cone: Cone, margin: Q = ZERO) -> list[int]:
        """The cells that may meet it, if it is widened by the margin."""
        low, high = _box(cone, margin)
        meets = (self._boxes[:, 0] <= high) & (self._boxes[:, 1] >= low)
        numbers: list[int] = self._numbers[meets.all(axis=1)].tolist()
        return numbers

    def _common(self, cone: Cone, number: int) -> Cone | None:
        """What it shares with a cell, if that has its own dimension."""
        walls = self.cells[number].walls
        # Most pairs are apart or only touch, and one wall tells so.
        if any(not crosses(cone, negated(wall)) and crosses(cone, wall) for wall in walls):
            return None
        common = within(cone, walls, self.budget)
        return common if common and rank(common) == rank(cone) else None

    @cached_property
    def _boxes(self) -> Array:
        return np.array([_box(cell, ZERO) for cell in self.cells.values()])

    @cached_property
    def _numbers(self) -> Array:
        return np.array(list(self.cells))


def _box(cone: Cone, margin: Q) -> Array:
    """Its least and greatest coordinates; all of space if it is unbounded."""
    vectors = cone.spanning()
    if any(length(vector) >= _FAR_OUT * vector[-1] for vector in vectors):
        return np.outer([-np.inf, np.inf], np.ones(len(vectors[0]) - 1))
    points = np.array(list(map(coordinates, vectors)), dtype=np.float64)
    room = (float(margin) + _BOX_ROUNDING) * (1 + np.abs(points).max())
    return np.array([points.min(axis=0) - room, points.max(axis=0) + room])


def _outside_by(cell: Cone, point: Vector) -> Q:
    distances = (Q(-dot(wall, point), length(wall)) for wall in cell.walls if length(wall))
    return max(distances, default=ZERO)
