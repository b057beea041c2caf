"""The cells around each inner face of a tiling, as a signed sum of simplices of cells.

In the plane the cells around a vertex form a polygon, and its simplices are the triangles of a
fan from the first cell. In general a face's dual is the cone, from its first cell, over the duals
of the faces just above it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from relumax.checker import Vector, dot, negated
from relumax.polyhedra.cones import Rays
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import echelon, null_space, orientation, sign, total

Flat = tuple[Vector, ...]
"""An affine subspace, as the `echelon` of its equations."""
Chain = dict[tuple[int, ...], int]
"""The multiplicity of each oriented simplex, whose cells are in rising order."""
_Star = dict[int, list[Vector]]
"""The cells that hold a point, each with the normals of its facets through that point."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A point in general position in a flat: `base`, moved by ever smaller steps along `basis`."""

    base: Vector
    basis: list[Vector]

    def side(self, form: Vector) -> int:
        """The form's sign there, which is 0 only if it vanishes on the whole flat."""
        for vector in self.base, *self.basis:
            height = dot(form, vector)
            if height:
                return sign(height)
        return 0


@dataclass(frozen=True, slots=True)
class Dual:
    probe: Probe
    chain: Chain
    """Of the cells around the probe. Its signs depend on the orientation of the probe's basis."""


def duals(tiled: Tiling) -> Iterator[tuple[Flat, Dual]]:
    """One for each flat that a cell's proper face spans, unless that lies in the domain's rim."""
    chains = _Chains(tiled)
    seen_faces = set()
    seen_flats = set()
    for number, facets in tiled.facets.items():
        _, *proper = chains.faces[number]
        for face in proper:
            key = face, tuple(tiled.cells[number].lines)
            if key in seen_faces:
                continue
            seen_faces.add(key)
            flat = echelon([normal for normal, facet in facets.items() if face <= facet])
            if flat in seen_flats:
                continue
            seen_flats.add(flat)
            probe = Probe(total(face), null_space(flat))
            star = _star(tiled, number, probe)
            if not any(normal in tiled.rim for normals in star.values() for normal in normals):
                yield flat, Dual(probe, chains.of(star, probe.basis))


def _faces(tiled: Tiling, number: int) -> dict[Rays, list[Rays]]:
    """Each face of a cell, from the cell itself down, with those that it is a facet of."""
    found = [frozenset(tiled.cells[number].rays)]
    above: dict[Rays, list[Rays]] = {found[0]: []}
    for face in found:  # the list grows as we go
        cuts = (face & facet for facet in tiled.facets[number].values() if not face <= facet)
        distinct = [cut for cut in dict.fromkeys(cuts) if any(ray[-1] for ray in cut)]
        for smaller in distinct:
            if not any(smaller < other for other in distinct):
                if smaller not in above:
                    found.append(smaller)
                above.setdefault(smaller, []).append(face)
    return above


def _star(tiled: Tiling, start: int, probe: Probe) -> _Star:
    """The cells around a point are connected through the facets that hold it."""
    star = {}
    found = [start]
    for number in found:  # the list grows as we go
        sides = {normal: probe.side(normal) for normal in tiled.facets[number]}
        if min(sides.values()) < 0:
            continue
        star[number] = [normal for normal, side in sides.items() if side == 0]
        for other, normal in tiled.neighbours[number].items():
            if sides[normal] == 0 and other not in found:
                found.append(other)
    return star


class _Chains:
    """Finds each face's dual once, though many smaller faces ask for it."""

    def __init__(self, tiled: Tiling) -> None:
        self._tiled = tiled
        self._split = set(tiled.split)
        self.faces = {number: _faces(tiled, number) for number in tiled.facets}
        self._known: dict[tuple[int, frozenset[int]], tuple[list[Vector], Chain]] = {}
        """By codimension and star, with the basis that it was found for."""

    def of(self, star: _Star, basis: list[Vector]) -> Chain:
        """The dual of the flat that `basis` spans, at a point with this star."""
        codimension = len(basis[0]) - len(basis)
        if codimension == 0:
            return {(min(star),): orientation(basis)}
        if len(star) <= codimension:
            return {}
        key = codimension, frozenset(star)
        if key not in self._known:
            self._known[key] = basis, self._cone(star, basis, codimension)
        first_basis, chain = self._known[key]
        turn = orientation([tuple(dot(a, b) for b in first_basis) for a in basis])
        return {simplex: turn * count for simplex, count in chain.items()}

    def _cone(self, star: _Star, basis: list[Vector], codimension: int) -> Chain:
        if len(echelon([normal for through in star.values() for normal in through])) < codimension:
            return {}  # the star is the same all along a larger flat
        if any((number, normal) in self._split for number in star for normal in star[number]):
            # Cells that do not meet face to face can cross along a ray that none of them has.
            rays = _all_rays(star, basis, codimension)
        else:
            rays = self._cells_rays(star)
        around = self._around(star, basis, rays)
        assert _is_closed(around)
        apex = min(star)
        return {(apex, *cells): count for cells, count in around.items() if apex not in cells}

    def _around(self, star: _Star, basis: list[Vector], rays: Iterable[Vector]) -> Chain:
        """The sum of the duals that are one small step away from the flat, along each ray."""
        normals = list({normal for through in star.values() for normal in through})
        chain: Counter[tuple[int, ...]] = Counter()
        seen = set()
        for ray in dict.fromkeys(rays):
            sides = {normal: sign(dot(normal, ray)) for normal in normals}
            pattern = tuple(sides.values())
            if pattern in seen:  # the same ray, up to a move within the flat
                continue
            seen.add(pattern)
            smaller = {
                number: [normal for normal in through if sides[normal] == 0]
                for number, through in star.items()
                if all(sides[normal] >= 0 for normal in through)
            }
            chain.update(self.of(smaller, [*basis, ray]))
        return {simplex: count for simplex, count in chain.items() if count}

    def _cells_rays(self, star: _Star) -> Iterator[Vector]:
        """Towards each face that is just above a cell's face in the flat."""
        for number, through in star.items():
            facets = (self._tiled.facets[number][normal] for normal in through)
            face = frozenset(self._tiled.cells[number].rays).intersection(*facets)
            yield from map(total, self.faces[number][face])


def _all_rays(star: _Star, basis: list[Vector], codimension: int) -> Iterator[Vector]:
    """Both ways along each line, across the flat, in which the star's hyperplanes meet."""
    planes = {max(normal, negated(normal)) for through in star.values() for normal in through}
    for chosen in combinations(planes, codimension - 1):
        ray, *more = null_space([*basis, *chosen])
        if not more:
            yield ray
            yield negated(ray)


def _is_closed(chain: Chain) -> bool:
    boundary: Counter[tuple[int, ...]] = Counter()
    for simplex, count in chain.items():
        for i in range(len(simplex)):
            boundary[simplex[:i] + simplex[i + 1 :]] += (-1) ** i * count
    return not any(boundary.values())
