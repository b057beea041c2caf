"""The complete strategies, which go case by case through what the steps so far have left."""

from contextlib import suppress

from relumax import checker
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.equality import Outcome, Proved
from relumax.proving import witness
from relumax.proving.attempt import Attempt, sure
from relumax.proving.solver import nonzero_point
from relumax.proving.wall_hints import hints

WALL_VARIABLES = 4  # the wall test takes time factorial in the number of variables
_FEW_LOOKS = 20_000  # at an atom: about a second, and enough for small claims
_SPLITTING_VARIABLES = 3  # up to here splitting is quicker than z3
BOX_VARIABLES = 7  # splitting starts from a box's corners, and takes time cubic in their number
_CERTIFYING_SECONDS = 3  # after z3's proof, for a certificate that nobody has asked for


def can_split(attempt: Attempt) -> bool:
    return attempt.is_plain and (
        not attempt.claim.domain or variables_left(attempt) <= BOX_VARIABLES
    )


def suits_walls(attempt: Attempt) -> bool:
    """In the fewest variables splitting is quicker, unless most of the atoms that are left are
    maxima of affine pieces."""
    if not attempt.is_plain or variables_left(attempt) > WALL_VARIABLES:
        return False
    if variables_left(attempt) > _SPLITTING_VARIABLES:
        return True
    proof = attempt.draft.state()
    left_over = [atom for form in proof.differences() for atom in proof.atoms.within(form)]
    return 2 * sum(proof.atoms.ranks[atom] <= 1 for atom in left_over) >= len(left_over)


def suits_solver(attempt: Attempt) -> bool:
    return attempt.is_plain and variables_left(attempt) > _SPLITTING_VARIABLES


def variables_left(attempt: Attempt) -> int:
    proof = attempt.draft.state()
    return max(len(proof.axes(form)) - 1 for form in proof.differences())


def by_cells(attempt: Attempt) -> Outcome:
    return _split(attempt, attempt.turn.check)


def by_few_cells(attempt: Attempt) -> Outcome:
    return _split(attempt, attempt.limited_tick(_FEW_LOOKS))


def _split(attempt: Attempt, tick: checker.Tick) -> Outcome:
    draft, proof = attempt.draft, attempt.draft.state()
    for form in proof.differences():
        if cone := proof.nonzero_cell(form, tick):
            return sure(attempt.refuted(witness.in_cone(cone, proof.axes(form), draft.variables)))
    return sure(attempt.proved(draft, {"step": "cells"}))


def by_walls(attempt: Attempt) -> Outcome | None:
    """None if the sides differ only outside the domain, for all that this test can tell."""
    draft, proof = attempt.draft, attempt.draft.state()
    found = hints(proof, attempt.turn)
    if proved := attempt.proved(draft, {"step": "walls", "hints": found}):
        return proved
    for form in proof.differences():
        planes = checker.first_jump(proof.pieces(form, found), attempt.turn.check)
        if planes is not None:
            return attempt.refuted(witness.beside(planes, proof.axes(form), draft.variables))
    return None


def by_solver(attempt: Attempt) -> Outcome:
    """z3's proof has no certificate, so splitting is then given some time to find one."""
    proof = attempt.draft.state()
    if point := nonzero_point(proof.differences(), proof.atoms, proof.claim.domain, attempt.turn):
        return sure(attempt.refuted([point]))
    uncertified = Proved(attempt.method)
    if can_split(attempt):
        seconds = attempt.deadline.left
        if not attempt.wishes.needs_certificate:
            seconds = min(seconds, _CERTIFYING_SECONDS)
        with suppress(OutOfTime):
            attempt.use("splitting into cells")
            attempt.turn = Deadline(seconds)
            return by_cells(attempt)
    return uncertified
