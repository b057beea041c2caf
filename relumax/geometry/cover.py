"""Covers and subdivisions of a simplex (Lemma 9), and the networks that they give (Lemma 10)."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import combinations
from operator import itemgetter

from relumax.checker import negated
from relumax.core.circuit import Circuit
from relumax.core.errors import InputError, Refusal
from relumax.core.lowering import lower
from relumax.core.network import Network
from relumax.core.rational import ONE, Form, combine, exact
from relumax.geometry.convex import Convex, Corners, points_of
from relumax.geometry.levels import at_low_level
from relumax.geometry.notation import centre_text, coordinates_text
from relumax.geometry.polytope import Polytope, as_faces, folding, lowest, minkowski, simplex
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import uncovered

MAX_PIECES = 200  # every two may be intersected
MAX_TERMS = 200  # of a cover: the Minkowski identity takes a growing convex hull for each
MAX_FACES = 5000  # of a subdivision: each takes a convex hull, and becomes a term of the network
_STEPS = 10_000_000  # for all intersections together
_NEIGHBOURS_NAMED = 4  # of a gap: enough to find it, and they fit the line


class NotInFacesError(InputError):
    """Two pieces meet in more than a common face, as only those of a cover may."""


@dataclass(frozen=True)
class Face:
    """A term of the inclusion-exclusion. In a subdivision it is a face of its pieces."""

    sign: int
    polytope: Polytope
    pieces: tuple[str, ...]
    """It is the intersection of these."""
    multiplicity: int = 1
    """Above 1 only in a cover, where equal intersections are merged."""

    @property
    def coefficient(self) -> int:
        return self.sign * self.multiplicity


@dataclass(frozen=True)
class Cover:
    """Pieces whose union is the simplex. They may overlap; a gap is refused."""

    dimension: int
    pieces: Mapping[str, Polytope]

    def __post_init__(self) -> None:
        check_count(len(self.pieces))
        for name, piece in self.pieces.items():
            if outside := [coordinates_text(v) for v in piece.vertices if v not in self.simplex]:
                raise InputError(
                    f"the piece {name} reaches outside the simplex, to {outside[0]}.\n"
                    "Coordinates must not be negative, and must sum to 1."
                )
            if piece.dimension < self.dimension:
                raise InputError(
                    f"the piece {name} has dimension {piece.dimension}, not {self.dimension}.\n"
                    "List only the full pieces; their faces are found for you."
                )
        self._check_together()

    @property
    def simplex(self) -> Polytope:
        return simplex(self.dimension)

    @property
    def level(self) -> int:
        """The highest among the terms. In a cover it may be above that of every piece."""
        return max(term.polytope.level for term in self.terms)

    @cached_property
    def volumes(self) -> dict[str, Fraction]:
        """Relative to the simplex."""
        return {name: piece.volume(self.simplex) for name, piece in self.pieces.items()}

    @cached_property
    def terms(self) -> tuple[Face, ...]:
        """The pieces and their intersections, but for those that cancel. By Lemma 9, the signed
        sum of their support functions is that of the simplex: max of d + 1 numbers."""
        work, convex = _budget(), cache(Convex)
        return self._terms(
            lambda term, piece: convex(term).intersection(piece.convex, work),
            at_low_level,
            MAX_TERMS,
        )

    def _terms(
        self,
        common: Callable[[Corners, Polytope], Corners],
        built: Callable[[Corners, list[Polytope]], Polytope],
        limit: int,
    ) -> tuple[Face, ...]:
        """Each distinct intersection counts (-1)^(|S| + 1) for every set S that gives it.

        One piece Q after another joins the union U, by [U or Q] = [U] + [Q] - [U and Q]. So the
        work grows with the distinct intersections, and not with the 2^m sets.
        """
        union: dict[Corners, int] = {}
        for piece in self.pieces.values():
            grown = Counter(union)
            grown[piece.convex.corners] += 1
            for term, coefficient in union.items():
                grown[common(term, piece)] -= coefficient
            union = {
                term: coefficient for term, coefficient in grown.items() if term and coefficient
            }
            if len(union) > limit:
                cause = f"the pieces have more than the limit of {limit:,} distinct intersections"
                raise Refusal("too large", cause, "Use fewer pieces, and let them meet in faces.")
        found = []
        for term, coefficient in union.items():
            around = {name: p for name, p in self.pieces.items() if common(term, p) == term}
            polytope = built(term, list(around.values()))
            found.append(Face(1 if coefficient > 0 else -1, polytope, (*around,), abs(coefficient)))
        return tuple(sorted(found, key=lambda t: (-t.polytope.dimension, len(t.pieces), t.pieces)))

    def network(self) -> Network:
        """Max of d + 1 numbers, in as many hidden layers as the terms' level (Lemma 10).

        It is the signed sum of the terms' support functions. That of a point is linear,
        that of a sum is the sum, and that of a hull is the maximum.
        """
        circuit = Circuit(self.dimension + 1)

        def step(polytope: Polytope, forms: list[Form]) -> Form:
            if polytope.kind == "point":
                return {node: exact(c) for node, c in enumerate(polytope.at) if c}
            if polytope.kind == "sum":
                return combine((form, ONE) for form in forms)
            waiting = [(part.level, form) for part, form in zip(polytope.parts, forms, strict=True)]
            while len(waiting) > 1:  # join the lowest two, and of equals the earliest
                (_, first), (level, second), *waiting = sorted(waiting, key=itemgetter(0))
                waiting.append((level + 1, circuit.pair(first, second, level + 1)))
            return waiting[0][1]

        support = folding(step)
        terms = ((support(face.polytope), face.coefficient * ONE) for face in self.terms)
        return lower(circuit, [combine(terms)])

    def _check_together(self) -> None:
        # The pieces are closed, so any gap has volume.
        covered = sum(term.coefficient * term.polytope.volume(self.simplex) for term in self.terms)
        if covered != 1:
            raise self._gap(Fraction(covered))
        try:
            holds = is_minkowski_identity(self.simplex, self.terms)
        except Refusal as error:
            cause = "the Minkowski sums of Lemma 9 pass the limits on a polytope"
            remedy = "Use fewer or simpler pieces, or let them meet in faces."
            raise Refusal("too large", cause, remedy) from error
        if not holds:
            raise AssertionError("the terms of a cover fail the Minkowski identity of Lemma 9")

    def _gap(self, covered: Fraction) -> InputError:
        work, pieces = _budget(), {name: piece.convex for name, piece in self.pieces.items()}
        cone = uncovered(self.simplex.convex.cone, [piece.walls for piece in pieces.values()], work)
        assert cone  # some of the volume is missing
        gap = Convex(points_of(cone))
        shared = {name: gap.intersection(piece, work) for name, piece in pieces.items()}
        contact = {name: Convex(corners).dimension for name, corners in shared.items() if corners}
        beside = [name for name in contact if contact[name] == max(contact.values())]
        return InputError(
            f"the pieces leave a gap around {centre_text(gap.corners)}, beside "
            f"{', '.join(beside[:_NEIGHBOURS_NAMED])}.\n"
            f"They cover {covered} of the simplex; add or enlarge a piece."
        )


@dataclass(frozen=True)
class Subdivision(Cover):
    """Pieces that cover the simplex and meet in common faces; anything else is refused."""

    @cached_property
    def terms(self) -> tuple[Face, ...]:
        """Faces meet in the vertices that they share, and no face has a level above its piece's."""
        return self._terms(
            lambda term, piece: term & piece.convex.corners,
            lambda term, around: lowest(as_faces(term, around)),
            MAX_FACES,
        )

    @property
    def interior_faces(self) -> tuple[Face, ...]:
        """The pieces and their faces off the boundary. All other faces cancel among the terms."""
        return self.terms

    def _check_together(self) -> None:
        """If each inner facet is also one of a piece on its other side, equally many pieces lie
        over every point. Convex pieces that tile so, facet to facet, meet in all their faces."""
        rim = self.simplex.convex.walls
        facets = [facet for piece in self.pieces.values() for facet in piece.convex.facets.items()]
        inner = [(wall, corners) for wall, corners in facets if wall not in rim]
        covered = sum(self.volumes.values(), Fraction(0))
        if covered == 1 and Counter(inner) == Counter((negated(wall), c) for wall, c in inner):
            return
        work = _budget()
        for (a, first), (b, second) in combinations(self.pieces.items(), 2):
            corners = first.convex.intersection(second.convex, work)
            if corners and Convex(corners).dimension == self.dimension:
                fault = f"overlap around {centre_text(corners)}"
            elif corners and len(as_faces(corners, [first, second])) < 2:
                fault = f"meet at {centre_text(corners)} in a set that is not a face of both"
            else:
                continue
            raise NotInFacesError(
                f"the pieces {a} and {b} {fault}.\n"
                "Cut them so that they share only a face, or take them as a Cover."
            )
        raise self._gap(covered)


def check_count(pieces: int) -> None:
    if not 1 <= pieces <= MAX_PIECES:
        raise InputError(f"it has {pieces:,} pieces; give from 1 to the limit of {MAX_PIECES}.")


def is_minkowski_identity(whole: Polytope, terms: tuple[Face, ...]) -> bool:
    """Lemma 9: the whole plus the subtracted terms is the sum of the added ones."""
    added = [term.multiplicity * term.polytope for term in terms if term.sign > 0]
    subtracted = [term.multiplicity * term.polytope for term in terms if term.sign < 0]
    return minkowski([whole, *subtracted]) == minkowski(added)


def _budget() -> Budget:
    return Budget(_STEPS, "intersecting the pieces", "Use fewer or simpler pieces.")
