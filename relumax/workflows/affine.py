"""Deciding whether a function is affine, however it is written."""

from random import Random

from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved, Refuted, Undecided
from relumax.core.function import Function, outputs_by
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ZERO, Form, Q, fraction
from relumax.proving import decide

# Nearly every function bends on one of a few random segments, of very different lengths.
_SEGMENT_SCALES = Q(1), Q(10**6), Q(1, 1000)
_GRID = 1000  # coordinates are thousandths of the scale


def as_affine(
    function: Function, deadline: Deadline, progress: Progress
) -> Function | Refuted | Undecided:
    """The same function without any maximum, if it is proved to be affine."""
    if not function.gates:
        return function
    if bend := _bend_on_a_segment(function):
        return bend

    def largest_near_origin(pieces: list[Form]) -> Form:
        """Around (e, e^2, e^3, ...) for a small e > 0. There, pieces compare by their constants,
        then by their first coefficients, and so on."""
        axes = range(CONSTANT, function.dimension)
        return max(pieces, key=lambda piece: [piece.get(axis, ZERO) for axis in axes])

    # Two affine functions that agree on an open set are equal, so there is one candidate.
    candidate = Function(function.variables, (), tuple(outputs_by(function, largest_near_origin)))
    outcome = decide(Equality(function, candidate), deadline, progress)
    return candidate if isinstance(outcome, Proved) else outcome


def _bend_on_a_segment(function: Function) -> Refuted | None:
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
            return Refuted("the middle of a segment", tuple(map(fraction, middle)))
    return None
