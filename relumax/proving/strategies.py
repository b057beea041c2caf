"""The table of strategies, cheapest first, and the loop that tries them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from relumax.core.collector import collector_paused
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.equality import Equality, Outcome, Undecided
from relumax.core.progress import Progress, silent
from relumax.proving import (
    cases,
    evaluation,
    identities,
    retracing,
    solver,
    sorting,
    symbolic,
    unfold,
    walls,
    windows,
    within,
)
from relumax.proving.attempt import Attempt, Twins


@dataclass(frozen=True)
class Strategy:
    method: str
    """What the report calls it."""
    applies: Callable[[Attempt], bool]
    run: Callable[[Attempt], Outcome | None]
    """None, like running out of its time, passes the claim on to the next row."""
    share: float = 1
    """Of the time that is left, if a later row applies too."""


def _is_equality(attempt: Attempt) -> bool:
    return attempt.is_plain


def _is_about_a_law(attempt: Attempt) -> bool:
    return attempt.law is not None


def _is_about_max(attempt: Attempt) -> bool:
    return attempt.is_plain and attempt.claim.is_about_max


def _is_of_two_functions(attempt: Attempt) -> bool:
    return attempt.is_plain and not attempt.claim.is_about_max


# A strategy that may stall gets half of the time: more if no later one is likely to do better,
# and less if it is a bet on a small claim. The first two never pass a claim on.
STRATEGIES = [
    Strategy("the order check", identities.applies, identities.by_orders),
    Strategy("enclosures", within.is_as_run, within.as_it_runs),
    Strategy("exact evaluation", _is_about_a_law, evaluation.at_corners),
    Strategy("exact evaluation", within.is_on_a_box, within.at_far_points, share=0.5),
    Strategy("splitting into cells", within.is_small, cases.by_cells, share=0.5),
    Strategy("enclosures", within.is_on_a_box, within.by_partners, share=0.9),
    Strategy("looking for an exact twin", within.has_twins, within.through_a_twin, share=0.8),
    Strategy("splitting into cells", within.applies, cases.by_few_cells, share=0.3),
    Strategy("enclosures", within.is_on_a_box, within.by_enclosures, share=0.5),
    Strategy("the wall test", walls.may_tile, walls.by_tiling),
    Strategy("exact evaluation", _is_equality, evaluation.at_one_point),
    Strategy("retracing its plan", _is_about_max, retracing.by_retracing),
    Strategy("symbolic maxima", _is_of_two_functions, symbolic.without_steps),
    Strategy("exact evaluation", windows.applies, evaluation.at_large_and_small_points),
    Strategy("matching windows", windows.applies, windows.by_windows),
    Strategy("symbolic maxima", _is_equality, symbolic.by_maxima),
    Strategy("exact evaluation", _is_equality, evaluation.around_kinks),
    Strategy("comparators", _is_about_max, sorting.by_comparators),
    Strategy("unfolding by equation (2)", unfold.applies, unfold.by_unfolding, share=0.5),
    Strategy("splitting into cells", _is_equality, cases.by_few_cells, share=0.1),
    Strategy("the order check", identities.has_many_inputs, identities.by_orders, share=0.5),
    Strategy("the wall test", walls.applies, walls.by_walls, share=0.5),
    Strategy("z3", solver.applies, solver.by_solver, share=0.5),
    Strategy("splitting into cells", cases.can_split, cases.by_cells),
]


@collector_paused()
def decide(
    claim: Equality,
    deadline: Deadline,
    progress: Progress = silent,
    *,
    needs_certificate: bool = False,
    twins: Twins | None = None,
    shortens: bool = True,
) -> Outcome:
    """Every `Proved` that has a certificate has passed the checker. With `needs_certificate`, all
    the time is spent before a proof without one is settled for.

    `twins` guesses the exact networks that a rounded file was made from. Without `shortens`, a
    counterexample stays as it was found.
    """
    again = partial(decide, progress=progress, twins=twins, shortens=False)
    attempt = Attempt(claim, deadline, progress, again, needs_certificate, twins, shortens)
    reason = "No method decides it; another margin or a smaller box may."
    try:
        for place, strategy in enumerate(STRATEGIES, 1):
            if not strategy.applies(attempt):
                continue
            has_rival = strategy.share < 1 and any(s.applies(attempt) for s in STRATEGIES[place:])
            attempt.use(strategy.method)
            attempt.turn = Deadline(strategy.share * deadline.left) if has_rival else deadline
            try:
                if outcome := strategy.run(attempt):
                    return outcome
            except GaveUp:
                if not has_rival:
                    raise
    except GaveUp as stop:
        reason = str(stop)
    return Undecided(attempt.method, f"{attempt.learnt} {reason}".strip())
