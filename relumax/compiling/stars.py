"""A continuous law on a convex domain as a signed sum of maxima of at most d + 1 of its pieces.

The pieces around a face of codimension k are the corners of its dual, a signed sum of
k-simplices. Take the maximum of each simplex's pieces, with the sign of its orientation. Near the
face their sum differs from the law only by functions that bend along larger flats.

So work upwards, from the vertices to the hyperplanes. Once the smaller flats are settled, what is
left bends alike all along a flat, as far as that lies in the convex domain, and one point of the
flat tells how: by the law's dual there, less the faces of the earlier maxima that win there. In
the end an affine function is left. Faces on the domain's boundary need no term.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from relumax.checker import Cone, Vector, dot, negated
from relumax.compiling.decompose import MergedSum
from relumax.core.function import Function, Program
from relumax.core.law import Law
from relumax.core.progress import Progress, silent
from relumax.core.rational import Form, Q, add_to
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.duals import Dual, Flat, Probe, duals
from relumax.polyhedra.regions import Piece, as_piece, difference, form_of
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import echelon, null_space, orientation, total, whole

Simplex = frozenset[int]
"""Pieces, by number."""

_ITEMS_PER_REPORT = 500  # cells or faces: about a tenth of a second
_STEPS_PER_CELL = 2_000_000  # some ten seconds, for its corners


class NotExact(Exception):
    """The cells are not those of a continuous function on a convex set."""


def function_of(law: Law, progress: Progress = silent) -> Function:
    """Equal to the law on all of its domain, and continuous beyond. Raises `NotExact`."""
    d = law.inputs
    cones, maps = [], []
    for number, cell in enumerate(law.cells):
        if number % _ITEMS_PER_REPORT == 0:
            progress(f"finding the corners of regions: {number:,} of {len(law.cells):,}")
        budget = Budget(_STEPS_PER_CELL, "finding a region's corners", "Use fewer variables.")
        walls = (whole(as_piece(form, d)) for form in cell.inequalities)
        if cone := within(Cone.space(d + 1), walls, budget):
            cones.append(cone)
            maps.append([as_piece(form, d) for form in cell.outputs])
    program = Program(law.variables)
    return program.function(sums(cones, list(zip(*maps, strict=True)), program, progress))


def sums(
    cells: Sequence[Cone], outputs: Sequence[Sequence[Piece]], program: Program, progress: Progress
) -> list[Form]:
    """Each output, which has a piece for each cell, in the program's nodes. Raises `NotExact`."""
    progress("checking that the regions fit together")
    unlimited = Budget(sys.maxsize, "checking that the regions fit together", "", progress)
    tiled = Tiling(dict(enumerate(cells)), unlimited)
    if not tiled.facets:
        raise NotExact("no volume")
    if tiled.gap():
        raise NotExact("a gap")
    if tiled.overlap():
        raise NotExact("an overlap")
    if not all(_is_continuous(tiled, pieces) for pieces in outputs):
        raise NotExact("a jump")
    around: dict[Flat, Dual] = {}
    for count, (flat, dual) in enumerate(duals(tiled)):
        if count % _ITEMS_PER_REPORT == 0:
            progress(f"finding the regions around each face: {count:,}")
        around[flat] = dual
    return [_Peeling(tiled, around, pieces).run(program, progress) for pieces in outputs]


def _is_continuous(tiled: Tiling, pieces: Sequence[Piece]) -> bool:
    for number, cell in tiled.cells.items():
        if number in tiled.facets:
            # Neighbours agree just when they differ by multiples of their facet's equation.
            for other, wall in tiled.neighbours[number].items():
                step = whole(difference(pieces[number], pieces[other]))
                if any(step) and step not in (wall, negated(wall)):
                    return False
            continue
        # A cell without volume adds nothing, but must not contradict the others.
        for other in tiled.near(cell):
            common = within(cell, tiled.cells[other].walls, tiled.budget)
            step = whole(difference(pieces[number], pieces[other]))
            if common and any(dot(step, vector) for vector in common.spanning()):
                return False
    return True


class _Peeling:
    """Finds the terms of one output. A piece goes by the number of the first cell that has it."""

    def __init__(self, tiled: Tiling, around: Mapping[Flat, Dual], pieces: Sequence[Piece]) -> None:
        self._tiled = tiled
        self._around = around
        self._pieces = {number: pieces[number] for number in tiled.facets}
        first: dict[Piece, int] = {}
        self._name = {number: first.setdefault(pieces[number], number) for number in tiled.facets}
        self._terms: Counter[Simplex] = Counter()
        self._probes = {flat: dual.probe for flat, dual in around.items()}
        """The one point at which each flat is looked at. All lie inside the domain."""
        self._probe_of: dict[Simplex, Probe] = {}
        """That of the flat on which a simplex's pieces are equal."""
        self._differences: dict[tuple[int, int], Vector] = {}

    def run(self, program: Program, progress: Progress) -> Form:
        for dual in self._around.values():
            self._add_dual(dual)
        for size in range(max(map(len, self._terms), default=0), 2, -1):
            for count, simplex in enumerate([s for s in self._terms if len(s) == size]):
                if count % _ITEMS_PER_REPORT == 0:
                    progress(f"finding the maxima of {size} pieces: {count:,}")
                if self._terms[simplex]:
                    self._take_off_faces(simplex)
        self._add_affine_rest()

        walls = {
            frozenset([self._name[number], self._name[other]])
            for number, neighbours in self._tiled.neighbours.items()
            for other in neighbours
        }
        maxima = Counter({simplex: count for simplex, count in self._terms.items() if count})
        return _written(maxima, self._pieces, walls, program)

    def _add_dual(self, dual: Dual) -> None:
        for cells, count in dual.chain.items():
            names = [self._name[number] for number in cells]
            turn = orientation([*dual.probe.basis, *self._edges(names)])
            if turn:  # a flat simplex bends only along larger flats
                self._terms[frozenset(names)] += turn * count
                self._probe_of[frozenset(names)] = dual.probe

    def _take_off_faces(self, simplex: Simplex) -> None:
        """Undo what the simplex's maximum does at the probes of larger flats."""
        for size in range(2, len(simplex)):
            for names in combinations(sorted(simplex), size):
                face = frozenset(names)
                probe = self._probe(face, self._probe_of[simplex].base)
                if all(probe.side(self._difference(names[0], p)) > 0 for p in simplex - face):
                    self._terms[face] -= self._terms[simplex]

    def _probe(self, face: Simplex, inside: Vector) -> Probe:
        """A flat that no face of the law spans is looked at beside the given point of it."""
        if face not in self._probe_of:
            flat = echelon(self._edges(sorted(face)))
            if flat not in self._probes:
                self._probes[flat] = Probe(inside, null_space(flat))
            self._probe_of[face] = self._probes[flat]
        return self._probe_of[face]

    def _add_affine_rest(self) -> None:
        """The first cell's piece, less the piece that wins each maximum inside that cell."""
        number = next(iter(self._tiled.facets))
        point = total(self._tiled.cells[number].rays)
        # Ties are broken by the pieces themselves, as at a point moved by ever smaller steps.
        rank = {name: (dot(p, point), p) for name, p in self._pieces.items()}
        for simplex, count in list(self._terms.items()):
            self._terms[frozenset([max(simplex, key=rank.__getitem__)])] -= count
        self._terms[frozenset([self._name[number]])] += 1

    def _edges(self, names: Sequence[int]) -> list[Vector]:
        return [self._difference(name, names[0]) for name in names[1:]]

    def _difference(self, name: int, other: int) -> Vector:
        """One piece less another, up to a positive factor."""
        if (name, other) not in self._differences:
            step = difference(self._pieces[name], self._pieces[other])
            self._differences[name, other] = whole(step)
        return self._differences[name, other]


def _written(
    maxima: Counter[Simplex], pieces: Mapping[int, Piece], walls: set[Simplex], program: Program
) -> Form:
    """Their sum, with few hinges. Terms alike up to shift and stretch are one.

    A maximum starts by comparing its arguments in pairs. Two pieces that meet at a wall of the law
    need their hinge anyway, and both ends of the wall share it. Any other pair costs a neuron.
    """
    minima = _turn_triangles(maxima, walls)
    hinges = walls | {pair for pair, count in maxima.items() if len(pair) == 2 and count}

    merged = MergedSum(affine={})
    orders: dict[frozenset[Piece], list[Piece]] = {}
    for side, terms in (1, maxima), (-1, minima):  # min(pieces) = -max(-pieces)
        for simplex, count in terms.items():
            if count:
                names = _in_pairs(simplex, hinges)
                ordered = [tuple(side * c for c in pieces[name]) for name in names]
                orders[frozenset(ordered)] = ordered
                merged.add(Q(side * count), frozenset(ordered))

    form = dict(merged.affine)
    for face, coefficient in merged.terms.items():
        if coefficient:
            add_to(form, program.maximum(map(form_of, orders[face])), coefficient)
    return form


def _pairs(simplex: Simplex) -> list[Simplex]:
    return [frozenset(pair) for pair in combinations(sorted(simplex), 2)]


def _turn_triangles(maxima: Counter[Simplex], walls: set[Simplex]) -> dict[Simplex, int]:
    """Move triangles from the maxima to the minima where that cancels a diagonal's term, by

        max(a, b, c) = min(a, b, c) + max(a, b) + max(b, c) + max(a, c) - a - b - c.

    In the plane the triangles around a vertex form a tree, so a walk along it cancels them all.
    """
    triangles = [simplex for simplex, count in maxima.items() if len(simplex) == 3 and count]
    at_diagonal = defaultdict(list)
    for triangle in triangles:
        for pair in _pairs(triangle):
            if pair not in walls:
                at_diagonal[pair].append(triangle)

    minima = {}
    seen = set()
    for root in triangles:
        if root in seen:
            continue
        seen.add(root)
        walk = [root]
        for triangle in walk:  # the list grows as we go
            for diagonal in _pairs(triangle):
                for other in at_diagonal.pop(diagonal, ()):
                    if other in seen:
                        continue
                    seen.add(other)
                    walk.append(other)
                    if maxima[diagonal] + maxima[other] == 0:
                        minima[other] = count = maxima.pop(other)
                        maxima.update(dict.fromkeys(_pairs(other), count))
                        maxima.subtract({frozenset([name]): count for name in other})
    return minima


def _in_pairs(simplex: Simplex, hinges: set[Simplex]) -> list[int]:
    """Its pieces, with pairs that have a hinge already side by side. New pairs join `hinges`."""
    if len(simplex) < 2:
        return list(simplex)

    def shared(pair: Simplex) -> int:
        """Of four pieces, the first pair settles the second too."""
        return len(hinges & {pair, simplex - pair})

    first = max(_pairs(simplex), key=shared)
    hinges.add(first)
    return [*sorted(first), *_in_pairs(simplex - first, hinges)]
