"""Covers of a simplex (Lemma 9), and Lemma 10 as a compiler from one to a network."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import itemgetter

from relumax.core.circuit import Circuit
from relumax.core.errors import InputError, Refusal
from relumax.core.lowering import lower
from relumax.core.network import Network
from relumax.core.rational import ONE, Form, combine, exact
from relumax.geometry.convex import Point, centre, points_of
from relumax.geometry.levels import at_low_level
from relumax.geometry.notation import coordinates_text
from relumax.geometry.polytope import Polytope, hull, minkowski, once_each, point, simplex
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import rank, uncovered, within

MAX_PIECES = 200  # every two are intersected
MAX_TERMS = 200  # of a cover: the Minkowski identity takes a growing convex hull for each
STEPS = 5_000_000  # for all intersections together
_NEIGHBOURS_NAMED = 4  # of a gap: enough to find it, and they fit the line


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
        if not 1 <= len(self.pieces) <= MAX_PIECES:
            raise InputError(f"it has {len(self.pieces):,} pieces; give from 1 to {MAX_PIECES}.")
        for name, piece in self.pieces.items():
            self._check_inside(name, piece)
        self._check_together()

    @property
    def simplex(self) -> Polytope:
        return simplex(self.dimension)

    @property
    def level(self) -> int:
        """The highest among the terms. It may be above that of every piece."""
        return max(term.polytope.level for term in self.terms)

    @cached_property
    def volumes(self) -> dict[str, Fraction]:
        """Relative to the simplex."""
        return {name: piece.volume(self.simplex) for name, piece in self.pieces.items()}

    @cached_property
    def terms(self) -> tuple[Face, ...]:
        """The pieces and their intersections, but for those that cancel. By Lemma 9, the signed
        sum of their support functions is that of the simplex: max of d + 1 numbers."""
        found = []
        for common, coefficient in self._coefficients.items():
            around = {
                name: piece
                for name, piece in self.pieces.items()
                if all(vertex in piece for vertex in common.vertices)
            }
            built = at_low_level(common, around.values())
            sign = 1 if coefficient > 0 else -1
            found.append(Face(sign, built, tuple(around), abs(coefficient)))
        return tuple(sorted(found, key=lambda term: len(term.pieces)))

    @cached_property
    def _coefficients(self) -> dict[Polytope, int]:
        """Of each distinct intersection, the sum of (-1)^(|S| + 1) over the sets S that give it.

        One piece Q after another joins the union U, by [U or Q] = [U] + [Q] - [U and Q]. So the
        work grows with the distinct intersections, and not with the 2^m sets.
        """
        work = Budget(STEPS, "intersecting the pieces", "Use fewer or simpler pieces.")
        union: dict[Polytope, int] = {}
        for piece in self.pieces.values():
            grown = Counter(union)
            grown[piece] += 1
            for term, coefficient in union.items():
                corners = term.convex.intersection(piece.convex, work)
                if corners:
                    grown[hull(*map(point, corners))] -= coefficient
            union = {term: coefficient for term, coefficient in grown.items() if coefficient}
            if len(union) > MAX_TERMS:
                cause = f"the cover has more than the limit of {MAX_TERMS} distinct intersections"
                raise Refusal("too large", cause, "Use fewer pieces, or let them meet in faces.")
        return union

    def network(self) -> Network:
        """Max of d + 1 numbers, in as many hidden layers as the terms' level (Lemma 10).

        It is the signed sum of the terms' support functions. That of a point is linear,
        that of a sum is the sum, and that of a hull is the maximum.
        """
        circuit = Circuit(self.dimension + 1)

        def step(polytope: Polytope, of: Callable[[Polytope], Form]) -> Form:
            if polytope.kind == "point":
                return {node: exact(c) for node, c in enumerate(polytope.at) if c}
            if polytope.kind == "sum":
                return combine((of(part), ONE) for part in polytope.parts)
            waiting = [(part.level, of(part)) for part in polytope.parts]
            while len(waiting) > 1:  # join the lowest two, and of equals the earliest
                (_, first), (level, second), *waiting = sorted(waiting, key=itemgetter(0))
                waiting.append((level + 1, circuit.pair(first, second, level + 1)))
            ((_, form),) = waiting
            return form

        support = once_each(step)
        terms = ((support(face.polytope), face.coefficient * ONE) for face in self.terms)
        return lower(circuit, [combine(terms)])

    def _check_inside(self, name: str, piece: Polytope) -> None:
        for vertex in piece.vertices:
            if vertex not in self.simplex:
                where = coordinates_text(vertex)
                raise InputError(
                    f"the piece {name} reaches outside the simplex, to {where}.\n"
                    "Coordinates must not be negative, and must sum to 1."
                )
        if piece.dimension < self.dimension:
            raise InputError(
                f"the piece {name} has dimension {piece.dimension}, not {self.dimension}.\n"
                "List only the full pieces; their faces are found for you."
            )

    def _check_together(self) -> None:
        # The pieces are closed, so any gap has volume.
        shares = (c * term.volume(self.simplex) for term, c in self._coefficients.items())
        self._check_no_gap(covered=sum(shares, Fraction(0)))
        try:
            holds = is_minkowski_identity(self.simplex, self.terms)
        except Refusal as error:
            cause = "the Minkowski sums of Lemma 9 pass the limits on a polytope"
            remedy = "Use fewer or simpler pieces, or let them meet in faces."
            raise Refusal("too large", cause, remedy) from error
        if not holds:
            raise AssertionError("the terms of a cover fail the Minkowski identity of Lemma 9")

    def _check_no_gap(self, covered: Fraction) -> None:
        if covered == 1:
            return
        work = Budget(STEPS, "finding the gap that the pieces leave", "Add or enlarge a piece.")
        walls = {name: piece.convex.walls for name, piece in self.pieces.items()}
        gap = uncovered(self.simplex.convex.cone, list(walls.values()), work)
        assert gap  # some of the volume is missing
        touching = {name: within(gap, walls[name], work) for name in walls}
        contact = {name: rank(common) if common else 0 for name, common in touching.items()}
        widest = max(contact.values())
        beside = [name for name in contact if contact[name] == widest][:_NEIGHBOURS_NAMED]
        raise InputError(
            f"the pieces leave a gap around {centre_text(points_of(gap))}, beside "
            f"{', '.join(beside)}.\nThey cover {covered} of the simplex; "
            "add or enlarge a piece."
        )


def is_minkowski_identity(whole: Polytope, terms: tuple[Face, ...]) -> bool:
    """Lemma 9: the whole plus the subtracted terms is the sum of the added ones."""
    added = [term.multiplicity * term.polytope for term in terms if term.sign > 0]
    subtracted = [term.multiplicity * term.polytope for term in terms if term.sign < 0]
    return minkowski([whole, *subtracted]) == minkowski(added)


def centre_text(corners: list[Point]) -> str:
    return coordinates_text(centre(corners))
