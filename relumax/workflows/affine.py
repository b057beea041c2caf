"""Deciding whether a source is affine, however it is written."""

from dataclasses import dataclass
from random import Random

from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved, Refuted
from relumax.core.function import Function, outputs_by
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ZERO, Form, Q
from relumax.polyhedra.regions import as_piece, piece_text
from relumax.proving import decide
from relumax.sources import Source

# Nearly every function bends on one of a few random segments, of very different lengths.
_SEGMENT_SCALES = Q(1), Q(10**6), Q(1, 1000)
_GRID = 1000  # coordinates are thousandths of the scale


@dataclass(frozen=True)
class Affinity:
    is_affine: bool | None
    """None if that is open."""
    function: Function | None = None
    """If it is: the source without any maximum."""

    @property
    def formulas(self) -> list[str]:
        if self.function is None:
            return []
        names = self.function.variables
        return [piece_text(as_piece(form, len(names)), names) for form in self.function.outputs]


def affinity_of(source: Source, deadline: Deadline, progress: Progress) -> Affinity:
    if source.law:
        first, *others = source.law.cells
        if any(cell.outputs != first.outputs for cell in others):
            return Affinity(None)  # maps that differ may still agree on thin or empty regions
        return Affinity(True, Function(source.variables, (), first.outputs))
    function = source.function
    if not function.gates:
        return Affinity(True, function)
    progress("looking for a bend")
    if _bends_on_a_segment(function):
        return Affinity(False)

    def largest_near_origin(pieces: list[Form]) -> Form:
        """Around (e, e^2, e^3, ...) for a small e > 0. There, pieces compare by their constants,
        then by their first coefficients, and so on."""
        axes = range(CONSTANT, function.dimension)
        return max(pieces, key=lambda piece: [piece.get(axis, ZERO) for axis in axes])

    # Two affine functions that agree on an open set are equal, so there is one candidate.
    candidate = Function(function.variables, (), tuple(outputs_by(function, largest_near_origin)))
    outcome = decide(Equality(function, candidate), deadline, progress)
    if isinstance(outcome, Proved):
        return Affinity(True, candidate)
    return Affinity(False if isinstance(outcome, Refuted) else None)


def _bends_on_a_segment(function: Function) -> bool:
    """An affine function has f(a) + f(b) = 2 f((a + b) / 2)."""
    random = Random(0)
    for scale in _SEGMENT_SCALES:
        a, b = (
            [scale * Q(random.randint(-_GRID, _GRID), _GRID) for _ in function.variables]
            for _ in range(2)
        )
        middle = [(p + q) / 2 for p, q in zip(a, b, strict=True)]
        values = zip(*map(function.evaluate_exact, (a, middle, b)), strict=True)
        if any(at_a + at_b != 2 * at_middle for at_a, at_middle, at_b in values):
            return True
    return False
