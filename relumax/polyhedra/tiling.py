"""How cells fit together, exactly: whether they tile a convex set, and the faces where they meet.

A facet that no cell has whole from its other side is part of the *rim* if no cell reaches past it,
and else it is *split*. Cells that meet face to face have no split facet.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from relumax.checker import COVER, Cone, Vector, dot, first_jump, negated
from relumax.core.affine import Array
from relumax.core.rational import ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.vectors import Flat, coordinates, length, null_space

Rays = frozenset[Vector]
"""A face, as the rays that span it together with its cone's lines."""

_BOX_ROUNDING = 1e-12  # boxes are in floats and only rule pairs out, so they err on the large side
_FAR_OUT = 2**900  # boxes end here, so that floats hold them


@dataclass(eq=False)
class InnerFace:
    cell: int
    """The first that has it."""
    rays: Rays
    flat: Flat
    above: list["InnerFace"] = field(default_factory=list)
    """Those that it is a facet of."""
    is_whole: bool = True
    """Whether it lies on no split facet, so that all cells around it have it as a face."""


class Tiling:
    """A facet goes by the number of its cell, and its wall."""

    def __init__(self, cells: Sequence[Cone], budget: Budget) -> None:
        self.cells = cells
        self.budget = budget
        self.facets = {number: _facets(cell) for number, cell in enumerate(cells) if cell.inside()}
        """Of the solid cells, which are those with an interior."""
        listed = [
            (number, wall, (rays, *cells[number].lines))
            for number, own in self.facets.items()
            for wall, rays in own.items()
        ]
        sides = {(wall, face) for _, wall, face in listed}
        lone = [(cell, wall) for cell, wall, face in listed if (negated(wall), face) not in sides]
        vectors = dict.fromkeys(vector for cell in cells for vector in cell.spanning())
        walls = {wall for _, wall in lone}
        self.rim = frozenset(wall for wall in walls if all(dot(wall, v) >= 0 for v in vectors))
        self.outer = [(number, wall) for number, wall in lone if wall in self.rim]
        self.split = [(number, wall) for number, wall in lone if wall not in self.rim]

    def fills_once(self) -> bool:
        """Whether almost every point within the rim is in just one cell, by the checker's test."""
        covers = Counter(map(frozenset, self.facets.values()))
        covers[frozenset()] -= 1
        weights = {shape: {COVER: count} for shape, count in covers.items() if count}
        return first_jump(weights, lambda: self.budget.spend(1), self.rim) is None

    def overlap(self) -> tuple[int, int] | None:
        """The first two cells that share some volume."""
        if self.fills_once():
            return None
        for number in self.facets:
            for other in self.near(self.cells[number]):
                common = within(self.cells[number], self.cells[other].walls, self.budget)
                if other != number and common and common.inside():
                    return number, other
        return None

    def near(self, cone: Cone, margin: Q = ZERO) -> list[int]:
        """The cells that may meet it, if it is widened by the margin."""
        low, high = _box(cone, margin)
        meets = (self._boxes[:, 0] <= high) & (self._boxes[:, 1] >= low)
        return list(map(int, np.flatnonzero(meets.all(axis=1))))

    @cached_property
    def _boxes(self) -> Array:
        return np.array([_box(cell, ZERO) for cell in self.cells])

    @cached_property
    def inner_faces(self) -> list[InnerFace]:
        """Of cells that fill the rim once: the solid ones, then their facets that are not in the
        rim, and so on."""
        on_rim = cache(lambda ray: {wall for wall in self.rim if not dot(wall, ray)})
        faces = [self._face(number, frozenset(self.cells[number].rays)) for number in self.facets]
        known: dict[tuple[Rays, Flat], InnerFace] = {}
        split = set(self.split)
        for face in faces:  # the list grows as we go
            for wall, rays in self._facets_of(face):
                if set.intersection(*map(on_rim, rays)):
                    continue
                key = rays, tuple(self.cells[face.cell].lines)
                if key not in known:
                    known[key] = self._face(face.cell, rays)
                    faces.append(known[key])
                known[key].above.append(face)
                known[key].is_whole &= face.is_whole and (face.cell, wall) not in split
        return faces

    def _face(self, number: int, rays: Rays) -> InnerFace:
        self.budget.spend(len(rays) * len(self.facets[number]))
        walls = [wall for wall, facet in self.facets[number].items() if rays <= facet]
        return InnerFace(number, rays, null_space(walls or [(0,) * len(min(rays))]))

    def _facets_of(self, face: InnerFace) -> Iterator[tuple[Vector, Rays]]:
        facets = self.facets[face.cell].items()
        cuts = {face.rays & facet: wall for wall, facet in facets if not face.rays <= facet}
        for rays, wall in cuts.items():
            if any(ray[-1] for ray in rays) and not any(rays < other for other in cuts):
                yield wall, rays


def _facets(cone: Cone) -> dict[Vector, Rays]:
    """By their walls, without the one at infinity."""
    faces = {
        wall: frozenset(ray for ray, walls in cone.rays.items() if wall in walls)
        for wall in sorted(cone.facets())
    }
    return {wall: face for wall, face in faces.items() if any(ray[-1] for ray in face)}


def _box(cone: Cone, margin: Q) -> Array:
    """Its least and greatest coordinates; all of space if it is unbounded."""
    vectors = cone.spanning()
    if any(length(vector) >= _FAR_OUT * vector[-1] for vector in vectors):
        return np.outer([-np.inf, np.inf], np.ones(len(vectors[0]) - 1))
    points = np.array(list(map(coordinates, vectors)), dtype=np.float64)
    room = (float(margin) + _BOX_ROUNDING) * (1 + np.abs(points).max())
    return np.array([points.min(axis=0) - room, points.max(axis=0) + room])
