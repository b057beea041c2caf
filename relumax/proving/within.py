"""The strategies for a claim with a margin. Each proof states the bound that it reached."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf, nextafter

from relumax import checker
from relumax.core.deadline import GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Outcome, Proved, Refuted, Side
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.statement import Json, form_json
from relumax.proving import regions
from relumax.proving.attempt import Attempt, sure
from relumax.proving.bounding import Bounding, Overflow, bounding_of
from relumax.proving.cases import BOX_VARIABLES, variables_left
from relumax.proving.witness import Point, Witnesses

_SAMPLES = 6  # exact evaluations; a rounded file differs from its source at nearly every point
_FAINT = 1e-9  # a difference in floats below this may be nothing but their rounding
_FEW_VARIABLES, _FEW_MAXIMA = 3, 30  # so few make cells that take a moment
_FEW_NEURONS_IN_CELLS = 20_000  # a law's cells times neurons; splitting each takes a few seconds
_FEW_LOOKS = 100_000  # at an atom: a few seconds
_FEW_BOXES = 200  # enough for a generous margin, whatever the two sides are
_MOSTLY = 0.5  # of the maxima; with fewer partners, the sides are not changes of each other
_ROUNDED = 1e-2  # of a row's size. Rounding moves it less, and another construction far more.


def applies(attempt: Attempt) -> bool:
    return attempt.claim.margin > 0 and not any(attempt.claim.rounds_to)


def is_on_a_box(attempt: Attempt) -> bool:
    return applies(attempt) and not isinstance(attempt.claim.right, Law)


def is_small(attempt: Attempt) -> bool:
    left, right = attempt.claim.function, attempt.claim.right
    if isinstance(right, Law):
        return applies(attempt) and _maxima(left) * len(right.cells) <= _FEW_NEURONS_IN_CELLS
    is_few = left.inputs <= _FEW_VARIABLES and _maxima(left) + _maxima(right) <= _FEW_MAXIMA
    return applies(attempt) and is_few


def can_split(attempt: Attempt) -> bool:
    """Without the steps of symbolic maxima, which may take long, all the variables count."""
    is_law = isinstance(attempt.claim.right, Law)
    return applies(attempt) and (is_law or attempt.claim.right.inputs <= BOX_VARIABLES)


def _maxima(side: Side) -> int:
    """Counted as maxima of two."""
    if isinstance(side, Network):
        return side.neurons
    return sum(len(gate) - 1 for gate in side.gates)


def at_far_points(attempt: Attempt) -> Outcome | None:
    """Refute it where floats find the sides far apart; if they find nothing, try for equality."""
    if isinstance(attempt.claim.right, Law):
        _ends_of_cells(attempt)
        return regions.at_corners(attempt)
    with suppress(Overflow):
        attempt.bounding.climb()
        if refuted := _refuted_where_seen(attempt):
            return refuted
        if attempt.bounding.seen > _FAINT or attempt.bounding.pairing.share == 1:
            return None
    equality = replace(attempt.claim, margin=ZERO)
    samples = list(attempt.witnesses.scattered(_SAMPLES, seed=0))
    if Witnesses(equality, attempt.turn).first(samples):
        return attempt.refuted(samples)
    outcome = attempt.decide(equality, attempt.turn, attempt.progress)
    if isinstance(outcome, Refuted):
        return attempt.refuted([list(map(exact, outcome.point))])
    return outcome if isinstance(outcome, Proved) and outcome.certificate else None


def _refuted_where_seen(attempt: Attempt) -> Refuted | None:
    if attempt.bounding.seen > _below(attempt.claim.margin):
        return attempt.refuted([list(map(exact, attempt.bounding.point.tolist()))])
    return None


def _below(margin: Q) -> float:
    return nextafter(float(min(margin, exact(checker.HUGE))), -inf)


def by_partners(attempt: Attempt) -> Outcome | None:
    """Enclosures for as long as it takes, if one side is a slight change of the other."""
    is_paired = attempt.bounding.pairing.share >= _MOSTLY
    return by_enclosures(attempt, inf if is_paired else _FEW_BOXES)


def by_enclosures(attempt: Attempt, boxes: float = inf) -> Outcome | None:
    bounding = attempt.bounding
    try:
        if bounding.reaches(_below(attempt.claim.margin), attempt.turn, boxes):
            return sure(
                attempt.proved(attempt.new_draft(), bounding.step(), distance=exact(bounding.bound))
            )
    finally:
        attempt.learnt = (
            f"The distance is between about {bounding.seen:.2e} and {bounding.bound:.2e}."
        )
    return _refuted_where_seen(attempt)


def by_few_cells(attempt: Attempt) -> Outcome | None:
    """What symbolic maxima leave of the difference may be small, however large the sides are."""
    if not isinstance(attempt.claim.right, Law):
        attempt.bundles.sweep()
    tick = attempt.limited_tick(_FEW_LOOKS)
    return by_cells(attempt, tick) if variables_left(attempt) <= BOX_VARIABLES else None


def by_cells(attempt: Attempt, tick: checker.Tick | None = None) -> Outcome:
    """A difference is affine on a cell, so the farthest corner of any gives the true distance."""
    proof, distance = attempt.draft.state(), ZERO
    for gap, point in _corners(proof, tick or attempt.turn.check):
        if gap > attempt.claim.margin:
            return sure(attempt.refuted([point]))
        distance = max(distance, gap)
    step = {"step": "regions" if proof.claim.cells else "cells"}
    return sure(attempt.proved(attempt.draft, step, distance=distance))


def _corners(proof: checker.Proof, tick: checker.Tick) -> Iterator[tuple[Q, Point]]:
    for output, difference in enumerate(proof.differences()):
        axes = proof.axes(difference)
        parts = [(cell.outputs[output], cell.cone) for cell in proof.claim.cells]
        for wanted, part in parts or [({}, proof.domain(axes))]:
            form = checker.minus(difference, wanted)
            for cone, affine in checker.cells(proof.atoms, form, part, axes, tick):
                slopes = [affine.get(axis, ZERO) for axis in axes]
                gap, ray = max((abs(checker.dot(slopes, r)) / r[-1], r) for r in cone.rays)
                point = [ZERO] * proof.claim.variables
                for axis, x in zip(axes[:-1], ray[:-1], strict=True):
                    point[axis] = Q(x, ray[-1])
                yield gap, point


def has_twins(attempt: Attempt) -> bool:
    return applies(attempt) and attempt.wishes.twins is not None


def through_a_twin(attempt: Attempt) -> Outcome | None:
    """A rounded file is near the exact network that it was made from, which equals the source."""
    claim, twins = attempt.claim, attempt.wishes.twins
    assert twins
    sides: dict[str, Side | Law] = {"left": claim.function, "right": claim.right}
    box = _ends_of_cells(attempt) if isinstance(claim.right, Law) else claim.domain
    for name, other in ("left", "right"), ("right", "left"):
        file, source = sides[name], sides[other]
        for twin in twins(file, source, attempt.turn) if isinstance(file, Network) else ():
            assert isinstance(file, Network)
            rounding = bounding_of(Equality(twin, file, box), attempt.turn)
            if rounding.pairing.share < 1 or rounding.pairing.worst > _ROUNDED:
                continue
            where = claim.domain if isinstance(source, Law) else None
            equal = attempt.decide(Equality(twin, source, where), attempt.turn, attempt.progress)
            if isinstance(equal, Proved) and equal.certificate:
                attempt.use(f"enclosures around an exact twin, proved by {equal.method}")
                rounding.climb()
                if not rounding.reaches(_below(claim.margin), attempt.turn):
                    return attempt.refuted([list(map(exact, rounding.point.tolist()))])
                halves = {name: _half_by(rounding, claim, box), other: _half(equal)}
                step = _through(attempt.statement, equal.certificate["left"], **halves)
                return attempt.proved(attempt.new_draft(), step, distance=_margin_of(step))
    return None


def is_as_run(attempt: Attempt) -> bool:
    return any(attempt.claim.rounds_to)


def as_they_run(attempt: Attempt) -> Outcome:
    """Each side as it runs is near itself as it is exactly, and those two are near each other."""
    claim, statement = attempt.claim, attempt.statement
    box = _ends_of_cells(attempt) if isinstance(claim.right, Law) else claim.domain
    sides: dict[str, Side | Law] = {"left": claim.function, "right": claim.right}
    own: dict[str, Json] = {}
    for (name, side), rounds_to in zip(sides.items(), claim.rounds_to, strict=True):
        if rounds_to:
            assert not isinstance(side, Law)
            rounding = bounding_of(Equality(side, side, box, ZERO, (None, rounds_to)), attempt.turn)
            rounding.settle(_below(claim.margin / 4), attempt.turn)
            own[name] = _half_by(rounding, claim, box)
    rounded = sum((exact(half["margin"]) for half in own.values()), ZERO)
    attempt.learnt = f"Rounding at run time is bounded only by {float(rounded):.2e}."
    # An exact difference beyond the whole margin refutes, since no rounding is one way to round.
    rest = claim.margin - rounded if rounded < claim.margin else claim.margin
    exact_claim = replace(claim, margin=rest, rounds_to=(None, None))
    if "right" in own:  # a half has the middle first
        assert not isinstance(claim.right, Law)
        exact_claim = replace(exact_claim, left=claim.right, right=claim.function)
    outcome = attempt.decide(exact_claim, attempt.turn, attempt.progress)
    if isinstance(outcome, Refuted) and (
        refuted := attempt.refuted([[*map(exact, outcome.point)]])
    ):
        return refuted
    if not isinstance(outcome, Proved) or rounded >= claim.margin:
        raise GaveUp(getattr(outcome, "reason", "Allow more for it."))

    def exactly(name: str) -> Json:
        return {key: part for key, part in statement[name].items() if key != "rounds_to"}

    step, half = None, _half(outcome)
    if "right" in own:
        step = _through(statement, exactly("right"), left=half, right=own["right"])
        half = {"margin": str(_margin_of(step)), "steps": [step]}
    if "left" in own:
        step = _through(statement, exactly("left"), left=own["left"], right=half)
    assert step
    attempt.use(f"{outcome.method}, with enclosures of the rounding")
    return sure(attempt.proved(attempt.new_draft(), step, distance=_margin_of(step)))


def _half(proved: Proved) -> Json:
    assert proved.certificate
    return {"margin": str(exact(proved.distance)), "steps": proved.certificate["steps"]}


def _half_by(bounding: Bounding, claim: Equality, box: Domain | None) -> Json:
    """Against a law, it is about the box around the cells."""
    half: Json = {"margin": str(exact(bounding.bound)), "steps": [bounding.step()]}
    if box and isinstance(claim.right, Law):
        half["domain"] = list(map(form_json, box.inequalities))
    return half


def _through(statement: Json, middle: Json, **halves: Json) -> Json:
    middle = middle | {"variables": statement["left"]["variables"]}
    return {"step": "through", "middle": middle, **halves}


def _margin_of(step: Json) -> Q:
    return exact(step["left"]["margin"]) + exact(step["right"]["margin"])


def _ends_of_cells(attempt: Attempt) -> Domain:
    rays = [ray for cell in attempt.draft.claim.cells for ray in cell.cone.spanning()]
    if not all(ray[-1] for ray in rays):
        raise InputError(
            "a region is unbounded, so a tolerance needs a box.\nAdd one, such as --box -1..1."
        )
    axes = list(zip(*([Q(x, ray[-1]) for x in ray[:-1]] for ray in rays), strict=True))
    return Domain(tuple(map(min, axes)), tuple(map(max, axes)))
