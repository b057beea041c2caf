"""From two sides to a decision, and to a certificate on disk."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from relumax import proving
from relumax.coq import coq_text
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import REQUIRED_PROOF_SECONDS
from relumax.core.domain import Box
from relumax.core.equality import (
    Counterexample,
    Equality,
    Outcome,
    Proved,
    Refuted,
    Undecided,
    Values,
)
from relumax.core.errors import InputError
from relumax.core.files import PathLike, check_outputs, extension, write_text
from relumax.core.progress import Progress, silent
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats import input_files
from relumax.formats.certificate_file import write_certificate
from relumax.proving.narrowing import NEAR
from relumax.proving.witness import Witnesses
from relumax.sources import Given, ReadOptions, Source, read_together
from relumax.verification.boxes import box_files, domain_of
from relumax.verification.certificate import outside_certificate
from relumax.verification.equations import terms_at, with_own_sides
from relumax.verification.opaque import allowing_for_opaque_steps, has_roots, types_matter
from relumax.verification.parting import Parting, where_they_part
from relumax.verification.sides import ANY_MARGIN, Sides
from relumax.verification.tensors import floats_near, models_in, replayed, save_input
from relumax.verification.twins import twins

_FURTHER_POINTS = 3  # of each size; a fault in a node shows at most inputs
_NARROWING_SHARE = 0.8  # of the time; --distance may use it all up, and must still be reported
_KEPT = Fraction(99, 100)  # of a distance's lower end, when its input is moved to floats
_AS_RUN_ADVICE = "--as-run, with --within or --distance, bounds what each side's rounding adds."


@dataclass(frozen=True)
class ProofReport:
    """An outcome without its certificate, which is too large to keep in every report."""

    outcome: Literal["proved", "refuted", "undecided"]
    method: str
    """The argument that decided, or the one at work when the attempt stopped."""
    seconds: float
    reason: str | None = None
    """If undecided: why, and what may help."""
    certified: bool = False
    """Whether the checker accepted a certificate. z3's proofs have none."""
    distance: Fraction | None = None
    """If proved: the sides differ by at most this, which is 0 unless a tolerance was allowed."""


@dataclass(frozen=True)
class Decision:
    """It is true only if the claim is proved."""

    verdict: Literal["proved", "refuted", "undecided"]
    variables: tuple[str, ...]
    """The inputs in order, as in `box` and `counterexample`."""
    proof: ProofReport
    counterexample: Counterexample | None
    """Its `actual` is the left side's value, and its `expected` the right side's. For a
    distance, it is where `lower` is attained."""
    box: tuple[tuple[Fraction, Fraction], ...] | None
    certificate: Path | None
    """The file that was written, if any."""
    notes: tuple[str, ...]
    roots_rounded: bool = False
    """Whether a side divides by irrational roots. The verdict allows for their rounding."""
    on_cells: bool = False
    """Whether a side is a law, so that the claim is about its cells alone."""
    replay: tuple[tuple[float, ...] | None, tuple[float, ...] | None] = (None, None)
    """What onnxruntime gives at the counterexample, for each side that is an ONNX model."""
    counterexample_file: Path | None = None
    """The file that was written, if any."""
    parting: Parting | None = None
    """For two ONNX models: where they part at the counterexample, if running them tells."""
    lower: Fraction | None = None
    """If the distance was asked for: it is at least this, in exact arithmetic."""
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)
    """The sides as they were read; just one against max."""

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    @property
    def terms(self) -> dict[str, Fraction]:
        """The value of each term that a text defines, at the counterexample."""
        return terms_at(self.sources, self.counterexample) if self.counterexample else {}

    @property
    def expanded(self) -> tuple[str, ...]:
        """Each side that is a text, with its indices written out."""
        return tuple(source.workings.expanded for source in self.sources if source.workings)

    @property
    def upper(self) -> Fraction | None:
        """The distance is proved to be at most this."""
        return self.proof.distance

    @property
    def ends_meet(self) -> bool:
        return self.lower is not None and self.upper is not None and self.upper <= NEAR * self.lower

    @property
    def parts_at(self) -> str | None:
        return self.parting.node if self.parting else None


@checked
def prove(
    left: Given,
    right: Given | None = None,
    *,
    box: Box | PathLike | None = None,
    radius: Fraction | float | str | None = None,
    within: Fraction | float | str | None = None,
    distance: bool = False,
    as_run: bool = False,
    certificate: PathLike | None = None,
    counterexample: PathLike | None = None,
    time_limit: float | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Decision:
    """Decide whether two functions are equal, or on a box differ by at most `within`.

    Each side is a path, an expression, a Function, a Law or a Network; `right` defaults to max of
    the inputs. A claim about a Law is about its cells, and needs no box if they are bounded.
    `left` alone may be an equation, such as "max(x, y) + min(x, y) = x + y".
    With `distance`, it narrows the largest difference from both ends. With `as_run`, the bound
    allows for the rounding of each side that is a file of floats.
    `box` may hold .vnnlib files, and samples in .npy for `radius`, as in ["digit.npy", (0, 1)].
    `certificate` names a .json or .v file, and `counterexample` an .npz file; each is written if
    there is one.
    """
    deadline = Deadline(REQUIRED_PROOF_SECONDS if time_limit is None else time_limit)
    margin = ANY_MARGIN if distance else exact(0 if within is None else within)
    if distance and within is not None:
        raise InputError("--distance finds the bound that --within checks.\nGive one of them.")
    written = None if certificate is None else Path(certificate)
    saved = None if counterexample is None else Path(counterexample)
    is_coq = written and extension(written, [".json", ".v"], "write a certificate to") == ".v"
    if saved:
        extension(saved, [".npz"], "write a counterexample to")
    reading = reading or ReadOptions()
    givens = [left] if right is None else [left, right]
    check_outputs([written, saved], input_files(*givens, reading.cells, box_files(box)))

    progress("reading")
    sources = read_together(givens, reading, may_claim=True)
    sides = Sides(sources, domain_of(box, None if radius is None else exact(radius), sources))
    if is_coq and (margin or sides.on_cells):
        raise InputError("Coq proofs cover no tolerance, regions or points.\nWrite it as .json.")
    if as_run and not (margin and any(s.loaded and s.loaded.dtype for s in sources)):
        raise InputError(
            "--as-run bounds the rounding of a file of floats, not of exact sides.\n"
            "Give it such a file, and --within or --distance."
        )
    decision = decide(sides, deadline, progress, margin, as_run, written)
    if decision.counterexample and (saved or models_in(sources)):
        progress("replaying the counterexample")
        return _replayed(decision, sides, margin, saved)
    return decision


@checked
def prove_each(
    left: Given,
    right: Given | None = None,
    *,
    parameter: str,
    values: Iterable[int],
    time_limit: float | None = None,
    reading: ReadOptions | None = None,
    **options: Any,
) -> dict[int, Decision]:
    """`prove` for each value of a text's parameter, up to the first case that is not proved.

    The time limit is for all the cases together. The other options are those of `prove`.
    """
    if options.get("certificate"):
        raise InputError(
            f"a certificate is for one case.\nSet it with a line like {parameter:.20} = 5."
        )
    deadline = Deadline(REQUIRED_PROOF_SECONDS if time_limit is None else time_limit)
    reading = reading or ReadOptions()
    cases = {}
    for value in values:
        how = replace(reading, parameters={**reading.parameters, parameter: value})
        try:
            case = prove(left, right, time_limit=deadline.left, reading=how, **options)
        except InputError as error:
            raise InputError(f"for {parameter:.20} = {value}: {error}") from error
        if not any(s.workings and parameter in s.workings.parameters for s in case.sources):
            raise InputError(f"no side reads {parameter:.20}.\nName a parameter of the text.")
        cases[value] = case
        if not case:
            break
    if not cases:
        raise InputError(f"{parameter:.20} has no values.\nGive a rising range, such as 3..8.")
    return cases


def decide(
    sides: Sides,
    deadline: Deadline,
    progress: Progress,
    margin: Q = ZERO,
    as_run: bool = False,
    certificate: Path | None = None,
) -> Decision:
    """With `ANY_MARGIN`, it finds their distance."""
    sources, domain = sides.sources, sides.domain
    point: Values | None = None

    def attempt(claim: Equality) -> Outcome:
        nonlocal point
        if not (margin is ANY_MARGIN and claim.margin):  # with steps cut out, it is an equality
            wanted = certificate is not None
            return proving.decide(claim, deadline, progress, needs_certificate=wanted, twins=twins)
        share = Deadline(_NARROWING_SHARE * deadline.left)
        found = proving.narrow(claim, share, progress, twins=twins)
        point = found.point
        advice = "No upper bound was proved; a larger --time-limit or a smaller box may give one."
        return found.upper or Undecided("narrowing the distance", advice)

    claim, start = sides.claim(margin, as_run), time.monotonic()
    outcome = allowing_for_opaque_steps(sources, claim, attempt, lambda x: sides.case_at(x).gap)
    proof = ProofReport("refuted", outcome.method, time.monotonic() - start)
    notes = [f"{s.path}: {s.table_reading}" for s in sources if s.table_reading]
    notes += [note for source in sources for note in source.notes]
    if isinstance(outcome, Refuted):
        point = outcome.point
    elif isinstance(outcome, Undecided):
        advice = f" {_AS_RUN_ADVICE}" if types_matter(sources) and not as_run else ""
        proof = replace(proof, outcome="undecided", reason=outcome.reason + advice)
    else:
        certified, distance = outcome.certificate is not None, fraction(outcome.distance)
        proof = replace(proof, outcome="proved", certified=certified, distance=distance)
        if certificate and outcome.certificate:
            progress("writing the certificate")
            notes += _write(outcome, sides, certificate)
    case = sides.case_at(point) if point else None
    if case and len(sides.labels) > 1 and isinstance(outcome, Refuted):
        gaps = [abs(a - b) for a, b in zip(case.actual, case.expected, strict=True)]
        notes.append(f"False: {sides.labels[gaps.index(case.gap)]}.")
    lower = None
    if margin is ANY_MARGIN:
        lower = sides.sure_gap(point) if point else Fraction(0)
    ends = zip(map(fraction, domain.low), map(fraction, domain.high), strict=True) if domain else ()
    return Decision(
        verdict=proof.outcome,
        variables=sides.variables,
        proof=proof,
        counterexample=case and with_own_sides(sources, case),
        box=tuple(ends) or None,
        certificate=certificate if proof.certified else None,
        notes=tuple(notes),
        roots_rounded=has_roots(sources),
        on_cells=sides.on_cells,
        lower=lower,
        sources=tuple(sources),
    )


def _write(proved: Proved, sides: Sides, path: Path) -> list[str]:
    """Its certificate; with notes on how that differs from the claim."""
    assert proved.certificate
    if path.suffix.lower() == ".v":
        write_text(path, coq_text(proved.certificate))
    else:
        write_certificate(proved.certificate, path)
    moved = "the cells are" if sides.on_cells else "max is"
    swap = f"In the certificate the sides change places, so that {moved} on the right."
    others = outside_certificate(sides.sources, proved.certificate, proved)
    return [swap, *others] if sides.is_swapped else others


def _replayed(decision: Decision, sides: Sides, margin: Q, saved: Path | None) -> Decision:
    """With its counterexample moved to floats that the models take, then run and saved."""
    assert decision.counterexample
    sources, point, notes = sides.sources, decision.counterexample.input, decision.notes
    least = fraction(margin) if decision.lower is None else _KEPT * decision.lower
    if decision.verdict == "refuted" and len(models_in(sources)) == 2:
        point = _beyond_rounding(sides, point, least)
    near = dict.fromkeys(floats_near(point, sources, sides.domain))
    if held := next((x for x in near if sides.sure_gap(x) > least), None):
        point = held
        left, right = [*(replayed(source, point) for source in sources), None][:2]
        lower = decision.lower and sides.sure_gap(point)
        decision = replace(decision, replay=(left, right), counterexample_file=saved, lower=lower)
        if saved:
            save_input(point, sources, saved)
        if any(model.ends.head for model in models_in(sources)):
            notes += ("The values shown, onnxruntime's too, are those before the shared tail.",)
    else:
        notes += (
            "No input was found that the float types hold and that shows this difference too, so "
            "none was run or saved.",
        )
    case = replace(with_own_sides(sources, sides.case_at(point)), runtime=decision.replay[0])
    parting = where_they_part(sources, point)
    return replace(decision, counterexample=case, notes=notes, parting=parting)


def _beyond_rounding(sides: Sides, first: Values, least: Fraction) -> Values:
    """The first counterexample may show only a rounded weight, where others show a fault."""
    left, right = (source.network for source in sides.sources)
    assert left and right
    witnesses = Witnesses(Equality(left, right, sides.domain), Deadline())
    others = chain(witnesses.small(_FURTHER_POINTS), witnesses.scattered(_FURTHER_POINTS, seed=0))
    for found in chain([list(map(exact, first))], others):
        point = tuple(map(fraction, sides.domain.nearest(found) if sides.domain else found))
        parting = where_they_part(sides.sources, point)
        if parting and parting.node and sides.sure_gap(point) > least:
            return point
    return first
