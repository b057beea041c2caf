"""The strategies for a claim with a margin. Each proof states the bound that it reached."""

from contextlib import suppress
from dataclasses import replace
from math import inf, nextafter

from relumax import checker
from relumax.core.deadline import GaveUp
from relumax.core.equality import Equality, Outcome, Proved, Refuted, Side
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.statement import Json, form_json
from relumax.proving.attempt import Attempt, sure
from relumax.proving.bounding import Bounding, Overflow, bounding_of
from relumax.proving.cases import FEW_VARIABLES

_FAINT = 1e-9  # a difference in floats below this may be nothing but their rounding
_FEW_MAXIMA = 30  # in few variables, so few make cells that take a moment
_FEW_NEURONS_IN_CELLS = 20_000  # a law's cells times neurons; splitting each takes a few seconds
_FEW_BOXES = 200  # enough for a generous margin, whatever the two sides are
_MOSTLY = 0.5  # of the maxima; with fewer partners, the sides are not changes of each other
_ROUNDED = 1e-2  # of a row's size. Rounding moves it less, and another construction far more.
_WITH_ROUNDING = ", with enclosures of the rounding"


def applies(attempt: Attempt) -> bool:
    return attempt.claim.margin > 0


def is_on_a_box(attempt: Attempt) -> bool:
    return applies(attempt) and not attempt.law


def is_small(attempt: Attempt) -> bool:
    left, right = attempt.claim.function, attempt.claim.right
    if isinstance(right, Law):
        return applies(attempt) and _maxima(left) * len(right.cells) <= _FEW_NEURONS_IN_CELLS
    is_few = left.inputs <= FEW_VARIABLES and _maxima(left) + _maxima(right) <= _FEW_MAXIMA
    return applies(attempt) and is_few


def _maxima(side: Side) -> int:
    """Counted as maxima of two."""
    return side.neurons if isinstance(side, Network) else sum(len(g) - 1 for g in side.gates)


def _below(margin: Q) -> float:
    return nextafter(float(min(margin, exact(checker.HUGE))), -inf)


def at_far_points(attempt: Attempt) -> Outcome | None:
    """Refute it where floats find the sides far apart; if they find nothing, try for equality."""
    with suppress(Overflow):
        bounding = attempt.bounding
        bounding.climb()
        if refuted := _refuted_where_seen(attempt):
            return refuted
        if bounding.seen > _FAINT or bounding.pairing.share == 1:
            return None
    outcome = attempt.decide(replace(attempt.claim, margin=ZERO), attempt.turn)
    if isinstance(outcome, Refuted):
        return attempt.refuted([outcome.point])
    return outcome if isinstance(outcome, Proved) and outcome.certificate else None


def _refuted_where_seen(attempt: Attempt) -> Refuted | None:
    is_beyond = attempt.bounding.seen > _below(attempt.claim.margin)
    return attempt.refuted([attempt.bounding.point.tolist()]) if is_beyond else None


def by_partners(attempt: Attempt) -> Outcome | None:
    """Enclosures for as long as it takes, if one side is a slight change of the other."""
    is_paired = attempt.bounding.pairing.share >= _MOSTLY
    return by_enclosures(attempt, inf if is_paired else _FEW_BOXES)


def by_enclosures(attempt: Attempt, boxes: float = inf) -> Outcome | None:
    bounding, goal = attempt.bounding, _below(attempt.claim.margin)
    try:
        if bounding.reaches(goal, attempt.turn, boxes):
            bound = exact(bounding.bound)
            return sure(attempt.proved(attempt.new_draft(), bounding.step(), distance=bound))
    finally:
        ends = f"{bounding.seen:.2e} and {bounding.bound:.2e}"
        attempt.learnt = f"The distance is between about {ends}."
    return _refuted_where_seen(attempt)


def has_twins(attempt: Attempt) -> bool:
    return applies(attempt) and attempt.twins is not None


def through_a_twin(attempt: Attempt) -> Outcome | None:
    """A rounded file is near the exact network that it was made from, which equals the source."""
    claim, sides = attempt.claim, (attempt.claim.function, attempt.claim.right)
    for is_right, (file, source) in enumerate([sides, sides[::-1]]):
        if not (attempt.twins and isinstance(file, Network)):
            continue
        for twin in attempt.twins(file, source, attempt.turn):
            rounding = bounding_of(Equality(twin, file, attempt.box), attempt.turn)
            if rounding.pairing.share < 1 or rounding.pairing.worst > _ROUNDED:
                continue
            where = claim.domain if attempt.law else None
            equal = attempt.decide(Equality(twin, source, where), attempt.turn)
            if isinstance(equal, Proved) and equal.certificate:
                attempt.use(f"enclosures around an exact twin, proved by {equal.method}")
                rounding.climb()
                if not rounding.reaches(_below(claim.margin), attempt.turn):
                    return attempt.refuted([rounding.point.tolist()])
                return _through(attempt, is_right, rounding, equal)
    return None


def is_as_run(attempt: Attempt) -> bool:
    return any(attempt.claim.rounds_to)


def as_it_runs(attempt: Attempt) -> Outcome:
    """A side as it runs is near itself as it is exactly, and that is near the other side."""
    claim, is_right = attempt.claim, not attempt.claim.rounds_to[0]
    order = -1 if is_right else 1
    side, other = (claim.function, claim.right)[::order]
    own_type, other_type = claim.rounds_to[::order]
    assert not isinstance(side, Law)
    rounding = bounding_of(Equality(side, side, attempt.box, ZERO, (None, own_type)), attempt.turn)
    rounding.settle(_below(claim.margin / 4), attempt.turn)
    attempt.learnt = f"Rounding at run time is bounded only by {rounding.bound:.2e} on one side."
    rest = claim.margin - exact(rounding.bound)
    # An exact difference beyond the whole margin refutes, since no rounding is one way to round.
    margin, other_type = (rest, other_type) if rest > 0 else (claim.margin, None)
    between = Equality(side, other, claim.domain, margin, (None, other_type))
    outcome = attempt.decide(between, attempt.turn)
    if isinstance(outcome, Proved) and rest > 0:
        attempt.use(outcome.method.removesuffix(_WITH_ROUNDING) + _WITH_ROUNDING)
        return sure(_through(attempt, is_right, rounding, outcome))
    if isinstance(outcome, Refuted) and (refuted := attempt.refuted([outcome.point])):
        return refuted
    raise GaveUp(getattr(outcome, "reason", "Allow more for it."))


def _through(attempt: Attempt, is_right: int, rounding: Bounding, rest: Proved) -> Proved | None:
    """The triangle inequality. One side is enclosed around a middle function, which the `rest`
    holds against the other side."""
    assert rest.certificate
    near: Json = {"margin": str(exact(rounding.bound)), "steps": [rounding.step()]}
    if attempt.law:
        near["domain"] = list(map(form_json, attempt.box.inequalities))
    far = {"margin": str(rest.distance), "steps": rest.certificate["steps"]}
    left, right = (far, near) if is_right else (near, far)
    middle = rest.certificate["left"] | {"variables": attempt.statement["left"]["variables"]}
    step = {"step": "through", "middle": middle, "left": left, "right": right}
    distance = exact(rounding.bound) + exact(rest.distance)
    return attempt.proved(attempt.new_draft(), step, distance=distance)
