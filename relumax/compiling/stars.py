"""A continuous law on a convex domain as a signed sum of maxima of at most d + 1 of its pieces.

The pieces around a face of codimension k are the corners of its *dual*, a signed sum of
k-simplices: in the plane, the triangles of a fan. Take the maximum of each simplex's pieces. Near
the face their sum differs from the law only by functions that bend along larger flats.

So work upwards, from the vertices to all of space. Once the smaller flats are settled, what is
left bends alike all along a flat, as far as that lies in the convex domain, and one point of the
flat tells how: by the law's dual there, less the faces of the earlier maxima that win there. Faces
on the domain's boundary need no term.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, combinations

from relumax.checker import Vector, dot
from relumax.compiling.decompose import merged
from relumax.core.function import Program
from relumax.core.rational import ONE, Form, combine
from relumax.polyhedra.regions import Piece, difference, form_of, times
from relumax.polyhedra.tiling import InnerFace, Tiling
from relumax.polyhedra.vectors import Flat, null_space, total, whole

Simplex = frozenset[int]
"""Pieces, each by the number of the first cell that has it."""
_Step = Callable[[int, int], Vector]
"""One piece less another, up to a positive factor."""


def star_sum(tiling: Tiling, pieces: Sequence[Piece], program: Program) -> Form:
    """Equal to each cell's piece on that cell. They must fill their rim once, and not jump."""
    step = cache(lambda one, other: whole(difference(pieces[one], pieces[other])))
    duals = _duals(tiling, pieces, step)
    maxima = _peeled(tiling, duals, step)

    # A maximum starts by comparing its arguments in pairs. Two pieces that meet at a wall of the
    # law need their hinge anyway, and both ends of the wall share it. Other pairs cost a neuron.
    walls = {pair for dual in duals.values() for pair in dual if len(pair) == 2}
    minima = _turn_triangles(maxima, walls)
    hinges = walls | {pair for pair, count in maxima.items() if len(pair) == 2 and count}
    summands = (
        (side * count, tuple(times(side, pieces[piece]) for piece in _in_pairs(simplex, hinges)))
        for side, terms in ((ONE, maxima), (-ONE, minima))  # min(pieces) = -max(-pieces)
        for simplex, count in terms.items()
        if count
    )
    terms = merged(summands, len(program.variables))
    return combine((program.maximum(map(form_of, term)), c) for term, c in terms.items())


def _duals(
    tiling: Tiling, pieces: Sequence[Piece], step: _Step
) -> dict[InnerFace, Counter[Simplex]]:
    """A face's dual is the cone, from one of its pieces, over the duals of the faces above it.

    Each of those counts with the sign by which its own apex exceeds this one, inside its face.
    Where cells do not meet face to face, the faces that hold a point have one dual between them,
    so all that lie on one flat of the law's graph take the same apex.
    """
    first: dict[object, int] = {}
    apex: dict[InnerFace, int] = {}
    duals: dict[InnerFace, Counter[Simplex]] = {}
    for face in tiling.inner_faces:
        tiling.budget.spend(len(face.above) * len(face.rays))
        own = first.setdefault(pieces[face.cell], face.cell)
        if not face.is_whole:
            own = first.setdefault((face.flat, *(dot(pieces[own], v) for v in face.flat)), own)
        apex[face] = own
        duals[face] = Counter() if face.above else Counter([frozenset([own])])
        for larger in face.above:
            if excess := dot(step(apex[larger], own), total(larger.rays)):
                for simplex, count in duals[larger].items():
                    duals[face][simplex | {own}] += count if excess > 0 else -count
    return duals


def _peeled(
    tiling: Tiling, duals: dict[InnerFace, Counter[Simplex]], step: _Step
) -> Counter[Simplex]:
    """The multiple of each maximum."""
    probes: dict[Flat, Vector] = {}  # a point of each flat, inside the domain

    def holds(walls: Sequence[Vector], flat: Flat, point: Vector) -> bool:
        """At the flat's probe, which is this point unless it has one. The probe is moved into
        general position by ever smaller steps along the flat."""
        tiling.budget.spend(len(walls) * len(point))
        steps = probes.setdefault(flat, point), *flat
        return all(next(filter(None, (dot(wall, v) for v in steps)), 0) >= 0 for wall in walls)

    @cache
    def flat_of(simplex: Simplex) -> Flat:
        """Where its pieces are equal."""
        return null_space([step(piece, min(simplex)) for piece in simplex])

    maxima: Counter[Simplex] = Counter()
    for face in sorted(duals, key=lambda face: face.cell):
        if holds(list(tiling.facets[face.cell]), face.flat, total(face.rays)):
            maxima.update(duals[face])
    for size in range(max(map(len, maxima)), 1, -1):
        for simplex in [each for each, count in maxima.items() if count and len(each) == size]:
            point = probes[flat_of(simplex)]
            for part in chain(*(_parts(simplex, smaller) for smaller in range(1, size))):
                leads = [step(min(part), rival) for rival in simplex - part]
                if holds(leads, flat_of(part), point):
                    maxima[part] -= maxima[simplex]
    return maxima


def _parts(simplex: Simplex, size: int) -> list[Simplex]:
    return [frozenset(part) for part in combinations(sorted(simplex), size)]


def _turn_triangles(maxima: Counter[Simplex], walls: set[Simplex]) -> Counter[Simplex]:
    """Move triangles from the maxima to the minima where that cancels a diagonal's term, by

        max(a, b, c) = min(a, b, c) + max(a, b) + max(b, c) + max(a, c) - a - b - c.

    In the plane the triangles around a vertex form a tree, so a walk along it cancels them all.
    """
    triangles = [simplex for simplex, count in maxima.items() if len(simplex) == 3 and count]
    at_diagonal = defaultdict(list)
    for triangle in triangles:
        for pair in set(_parts(triangle, 2)) - walls:
            at_diagonal[pair].append(triangle)

    minima: Counter[Simplex] = Counter()
    seen = set()
    for root in triangles:
        walk = [] if root in seen else [root]
        seen.add(root)
        for triangle in walk:  # the list grows as we go
            for diagonal in _parts(triangle, 2):
                for other in at_diagonal.pop(diagonal, ()):
                    if other in seen:
                        continue
                    seen.add(other)
                    walk.append(other)
                    if maxima[diagonal] + maxima[other] == 0:
                        minima[other] = count = maxima.pop(other)
                        maxima.update(dict.fromkeys(_parts(other, 2), count))
                        maxima.subtract(dict.fromkeys(_parts(other, 1), count))
    return minima


def _in_pairs(simplex: Simplex, hinges: set[Simplex]) -> list[int]:
    """Its pieces, with pairs that have a hinge already side by side. New pairs join `hinges`."""
    if len(simplex) < 2:
        return list(simplex)
    # Of four pieces, the first pair settles the second too.
    first = max(_parts(simplex, 2), key=lambda pair: len(hinges & {pair, simplex - pair}))
    hinges.add(first)
    return [*sorted(first), *_in_pairs(simplex - first, hinges)]
