"""Splitting into cells: the complete strategy, for what the steps so far have left."""

from collections.abc import Iterator
from itertools import count
from math import inf

from relumax import checker
from relumax.core.deadline import OutOfTime
from relumax.core.equality import Outcome
from relumax.core.rational import ZERO, Form, subtract
from relumax.proving import witness
from relumax.proving.attempt import Attempt, sure

FEW_VARIABLES = 3  # up to here splitting is quicker than z3
BOX_VARIABLES = 7  # splitting starts from a box's corners, and takes time cubic in their number
_FEW_LOOKS = 20_000  # at an atom: about a second, and enough for small claims
_LOOKS_IN_A_MARGIN = 100_000  # more, since no other complete strategy follows


def can_split(attempt: Attempt) -> bool:
    if attempt.law or not attempt.claim.domain:
        return True
    if attempt.claim.margin:  # symbolic maxima may take long then, so all the variables count
        return attempt.claim.right.inputs <= BOX_VARIABLES
    return attempt.draft.variables_left() <= BOX_VARIABLES


def by_few_cells(attempt: Attempt) -> Outcome | None:
    """What symbolic maxima leave of the difference may be small, however large the sides are."""
    if attempt.claim.margin and not attempt.law:
        attempt.bundles.sweep()
    if attempt.claim.domain and attempt.draft.variables_left() > BOX_VARIABLES:
        return None
    return by_cells(attempt, _LOOKS_IN_A_MARGIN if attempt.claim.margin else _FEW_LOOKS)


def by_cells(attempt: Attempt, most_looks: float = inf) -> Outcome:
    """A difference is affine on a cell, so the farthest corner of any gives the true distance."""
    draft, proof, looks = attempt.draft, attempt.draft.state(), count()

    def tick() -> None:
        attempt.turn.check()
        if next(looks) > most_looks:
            raise OutOfTime

    distance = ZERO
    for gap, axes, part in _parts(proof):
        for cone, affine in checker.cells(proof.atoms, gap, part, axes, tick):
            slopes = [affine.get(axis, ZERO) for axis in axes]
            for ray in cone.spanning() if affine else ():
                height = abs(checker.dot(slopes, ray))
                if height > attempt.claim.margin * ray[-1]:
                    return sure(attempt.refuted(witness.in_cone(cone, axes, draft.variables)))
                if ray[-1]:
                    distance = max(distance, height / ray[-1])
    step = {"step": "regions" if attempt.law else "cells"}
    return sure(attempt.proved(draft, step, distance=distance))


def _parts(proof: checker.Proof) -> Iterator[tuple[Form, list[int], checker.Cone]]:
    """Each difference with its axes, on the domain or on each of a law's cells."""
    differences = proof.differences()
    for cell in proof.claim.cells:
        for form, wanted in zip(differences, cell.outputs, strict=True):
            yield subtract(form, wanted), proof.axes(form), cell.cone
    for form in () if proof.claim.cells else differences:
        yield form, proof.axes(form), proof.domain(proof.axes(form))
