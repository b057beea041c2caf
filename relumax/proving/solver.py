"""The last resort: z3 decides whether what is left is zero. It gives no certificate."""

from contextlib import suppress

from relumax import checker
from relumax.core.deadline import Deadline, GaveUp, OutOfTime
from relumax.core.equality import Outcome, Proved
from relumax.core.rational import Form, Q
from relumax.formats.smtlib import not_all_zero
from relumax.proving.attempt import Attempt, sure
from relumax.proving.cases import FEW_VARIABLES, by_cells, can_split

_CERTIFYING_SECONDS = 3  # after z3's proof, for a certificate that nobody has asked for
_MAX_TERMS = 200_000  # z3 would spend long past any deadline only reading more than this
_MAX_MILLISECONDS = 4e9  # its timeout is a 32-bit number


def applies(attempt: Attempt) -> bool:
    return attempt.is_plain and attempt.draft.variables_left() > FEW_VARIABLES


def by_solver(attempt: Attempt) -> Outcome:
    """After z3's proof, splitting is given some time to find a certificate."""
    proof, uncertified = attempt.draft.state(), Proved(attempt.method)
    if point := nonzero_point(proof.differences(), proof.atoms, proof.claim.domain, attempt.turn):
        return sure(attempt.refuted([point]))
    if can_split(attempt):
        left = attempt.deadline.left
        attempt.turn = Deadline(
            left if attempt.needs_certificate else min(left, _CERTIFYING_SECONDS)
        )
        attempt.use("splitting into cells")
        with suppress(OutOfTime):
            return by_cells(attempt)
    return uncertified


def nonzero_point(
    forms: list[Form], atoms: checker.Atoms, domain: list[Form], deadline: Deadline
) -> list[Q] | None:
    """An input of the domain where one of the forms is not zero, or None if there is none."""
    things = sorted(set().union(*map(atoms.below, deadline.each(forms))))
    terms = sum(len(member) for thing in things for member in atoms.members.get(thing, ()))
    if terms > _MAX_TERMS:
        raise GaveUp(
            f"What is left has {terms:,} terms, over the limit of {_MAX_TERMS:,}; more time will "
            "not help."
        )
    maxima = {atom: list(map(dict, sorted(atoms.members[atom]))) for atom in atoms.within(things)}
    question = "\n".join(deadline.each(not_all_zero(forms, atoms.variables, maxima, domain)))
    import z3

    solver = z3.SolverFor("QF_LRA", ctx=z3.Context())
    solver.from_string(question)
    solver.set(timeout=int(min(1000 * deadline.left + 1, _MAX_MILLISECONDS)))
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer == z3.sat:
        model = solver.model()
        values = (model.eval(z3.Real(f"x{i}", solver.ctx), True) for i in range(atoms.variables))
        return [Q(value.as_string()) for value in values]
    if "keyboard" in solver.reason_unknown():
        raise KeyboardInterrupt
    if solver.reason_unknown() in ("timeout", "canceled"):
        raise OutOfTime
    raise GaveUp(f"z3 gave no answer ({solver.reason_unknown()}); more time will not help.")
