"""The strategies that only evaluate both sides, at points where they are likely to differ."""

import numpy as np

from relumax.compiling.sampled import Sampled
from relumax.core.equality import Outcome
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, Q
from relumax.polyhedra.vectors import coordinates, total
from relumax.proving import witness
from relumax.proving.attempt import Attempt

_SAMPLES = 30  # exact evaluations, once the cheap proofs have failed
_EARLY_SAMPLES = 8  # of each size; they cost less than looking for windows
_MAX_KINKS = 20  # the latest ones, which are the nearest to the output
_GUESSES = 3  # exact evaluations, at the points that look worst in floats


def at_one_point(attempt: Attempt) -> Outcome | None:
    return attempt.refuted(attempt.witnesses.scattered(1, seed=0))


def at_large_and_small_points(attempt: Attempt) -> Outcome | None:
    """Large inputs saturate a trained model, so small ones are tried too."""
    large = attempt.witnesses.scattered(_EARLY_SAMPLES, seed=2)
    return attempt.refuted(large) or attempt.refuted(attempt.witnesses.small(_EARLY_SAMPLES))


def around_kinks(attempt: Attempt) -> Outcome | None:
    """Where the hinges of a bundle bend and do not cancel."""
    n, latest = attempt.draft.variables, attempt.bundles.kinks[::-1][:_MAX_KINKS]
    around = (x for kink, blocks in latest for x in witness.around(kink, blocks, n))
    return attempt.refuted(attempt.witnesses.scattered(_SAMPLES, seed=1)) or attempt.refuted(around)


def at_corners(attempt: Attempt) -> Outcome | None:
    """Of a law's corners and centres, at those that look worst in floats."""
    if attempt.claim.margin:
        _ = attempt.box  # which refuses cells without end
    side, points, wanted = attempt.claim.function, list[tuple[Q, ...]](), []
    for cone, outputs in attempt.turn.each(attempt.draft.claim.cells):
        for ray in total(cone.rays), *(ray for ray in cone.rays if ray[-1]):
            points.append(coordinates(ray))
            values = {CONSTANT: ONE, **dict(enumerate(points[-1]))}
            wanted.append([sum(c * values[i] for i, c in form.items()) for form in outputs])
    try:
        with np.errstate(all="ignore"):
            evaluate = side.evaluate if isinstance(side, Network) else Sampled(side).values
            found = evaluate(np.array(points, dtype=float))
            gaps = abs(found - np.array(wanted, dtype=float)).max(axis=1)
    except (OverflowError, InputError):
        return attempt.refuted(points[:_GUESSES])
    return attempt.refuted(points[index] for index in np.argsort(-gaps, kind="stable")[:_GUESSES])
