"""The largest difference between two functions, narrowed from both ends by deciding margins."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import sqrt

from relumax.checker import HUGE
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved, Refuted, Values, farthest_values
from relumax.core.progress import Progress, silent
from relumax.core.rational import exact
from relumax.proving.attempt import Twins
from relumax.proving.strategies import decide

NEAR = Fraction(11, 10)
"""The two ends have met once the upper one is within this factor of the lower."""
_AIM = 1.09  # a margin of this many times the lower end leaves room for rounding
_DESCENT = 2.0**-30  # from the upper end, while no difference at all has been seen


@dataclass(frozen=True)
class Distance:
    lower: Fraction
    point: Values | None
    """Where the sides differ by `lower`; None if they are equal or time ran out at once."""
    upper: Proved | None


def narrow(
    claim: Equality, deadline: Deadline, progress: Progress = silent, *, twins: Twins | None = None
) -> Distance:
    """Each margin is the geometric mean of the two ends, so the work on it is a small part of the
    work on the next. The claim's own margin is ignored."""
    found = Distance(Fraction(0), None, None)
    floor = 0.0  # no margin below it can be proved
    margins = [0.0, HUGE]
    while margins and deadline.left:
        margin = exact(margins.pop(0))
        asked = replace(claim, margin=margin)
        if not margin:
            asked = replace(asked, rounds_to=(None, None))
        outcome = decide(asked, deadline, progress, twins=twins, shortens=False)
        if isinstance(outcome, Refuted):
            left = claim.function.evaluate_exact(outcome.point)
            right = farthest_values(claim.right, outcome.point, left)
            gap = max(abs(a - b) for a, b in zip(left, right, strict=True))
            found = replace(found, lower=gap, point=outcome.point)
        elif not isinstance(outcome, Proved):
            floor = float(margin)
        elif outcome.certificate and asked.rounds_to == claim.rounds_to:
            found = replace(found, upper=outcome)
            margins.clear()
        if found.upper and not margins:
            lower, upper = max(float(found.lower), floor), float(found.upper.distance)
            if upper > NEAR * lower:
                margins.append(max(_AIM * lower, sqrt(lower) * sqrt(upper)) or _DESCENT * upper)
    return found
