"""From two sides to a decision, and to a certificate on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from relumax import proving
from relumax.coq import coq_text
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import REQUIRED_PROOF_SECONDS
from relumax.core.domain import Box, Domain
from relumax.core.equality import Counterexample, Equality, Outcome, Proved, Undecided, Values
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
from relumax.verification.equations import terms_at, with_equations, with_own_sides
from relumax.verification.opaque import (
    allowing_for_opaque_steps,
    effect_of_roots,
    has_roots,
    tail_may_hide,
    types_matter,
)
from relumax.verification.parting import Parting, where_they_part
from relumax.verification.proof import ProofReport
from relumax.verification.sides import ANY_MARGIN, case_at, claim_about, sides_of
from relumax.verification.tensors import floats_near, models_in, replayed, save_input
from relumax.verification.twins import twins

_FURTHER_POINTS = 3  # of each size; a fault in a node shows at most inputs
_NARROWING_SHARE = 0.8  # of the time; --distance may use it all up, and must still be reported
_KEPT = Fraction(99, 100)  # of a distance's lower end, when its input is moved to floats
_AS_RUN_ADVICE = "--as-run, with --within or --distance, bounds what each side's rounding adds."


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
        if self.lower is None or self.upper is None:
            return False
        return self.upper <= NEAR * self.lower

    @property
    def parts_at(self) -> str | None:
        return self.parting.node if self.parting else None


@dataclass(frozen=True)
class Request:
    """All but the two sides."""

    deadline: Deadline
    domain: Domain | None = None
    within: Q | None = None
    certificate: Path | None = None
    distance: bool = False
    as_run: bool = False

    def __post_init__(self) -> None:
        if self.margin < 0:
            raise InputError(f"the tolerance is {self.within}; give one from 0.")
        if self.distance and self.within is not None:
            raise InputError("--distance finds the bound that --within checks.\nGive one of them.")
        if self.as_run and not self.margin:
            raise InputError(
                "rounding needs a tolerance.\nGive --as-run with --within or --distance."
            )
        if self.certificate:
            suffix = extension(self.certificate, [".json", ".v"], "write a certificate to")
            if suffix == ".v" and self.margin:
                raise InputError("Coq proofs do not cover a tolerance.\nWrite the proof as .json.")

    @property
    def margin(self) -> Q:
        return ANY_MARGIN if self.distance else self.within or ZERO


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
    request = Request(
        Deadline(REQUIRED_PROOF_SECONDS if time_limit is None else time_limit),
        within=None if within is None else exact(within),
        certificate=None if certificate is None else Path(certificate),
        distance=distance,
        as_run=as_run,
    )
    reading = reading or ReadOptions()
    givens = [left] if right is None else [left, right]
    saved = None if counterexample is None else Path(counterexample)
    if saved:
        extension(saved, [".npz"], "write a counterexample to")
    check_outputs([request.certificate, saved], input_files(*givens, reading.cells, box_files(box)))
    progress("reading")
    sources = read_together(givens, reading, may_claim=True)
    domain = domain_of(box, None if radius is None else exact(radius), sources)
    request = replace(request, domain=domain)
    decision = decide(sources, request, progress)
    if decision.verdict == "refuted" and len(models_in(sources)) == 2:
        decision = _beyond_rounding(decision, request)
    if decision.counterexample and (saved or models_in(sources)):
        progress("replaying the counterexample")
        decision = _in_floats(decision, request, saved)
    if decision.counterexample and len(sources) > 1:
        parting = where_they_part(sources[0], sources[1], decision.counterexample.input)
        decision = replace(decision, parting=parting)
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
            case = prove(left, right, time_limit=max(deadline.left, 0), reading=how, **options)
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


def decide(sources: Sequence[Source], request: Request, progress: Progress) -> Decision:
    """`sources` are the left side and, unless it is max, the right one; they are lined up."""
    on_cells = any(source.law for source in sources)
    if (request.distance or request.within is not None) and request.domain is None and not on_cells:
        raise InputError("a tolerance needs a box.\nAdd one, such as --box -1..1.")
    if on_cells and request.certificate and request.certificate.suffix.lower() == ".v":
        raise InputError("Coq proofs do not cover regions or points.\nWrite the proof as .json.")
    domain = request.domain
    sources, labels = with_equations(sources)
    claim, is_swapped = claim_about(sources, domain, request.margin, request.as_run)
    left, right = sides_of(sources, domain)
    case_of = partial(case_at, left, right)

    farthest: list[Values] = []

    def attempt(asked: Equality) -> Outcome:
        if not (request.distance and asked.margin):  # with steps cut out, it is an equality
            is_wanted = request.certificate is not None
            return proving.decide(
                asked, request.deadline, progress, needs_certificate=is_wanted, twins=twins
            )
        deadline = Deadline(_NARROWING_SHARE * request.deadline.left)
        found = proving.narrow(asked, deadline, progress, twins=twins)
        farthest.extend(filter(None, [found.point]))
        advice = "No upper bound was proved; a larger --time-limit or a smaller box may give one."
        return found.upper or Undecided("narrowing the distance", advice)

    proof, outcome = ProofReport.with_outcome(
        lambda: allowing_for_opaque_steps(sources, claim, attempt, lambda x: case_of(x).gap)
    )
    if proof.reason and not request.as_run and types_matter(sources):
        proof = replace(proof, reason=f"{proof.reason} {_AS_RUN_ADVICE}")

    notes = [f"{s.path}: {s.table_reading}" for s in sources if s.table_reading]
    notes += [note for source in sources for note in source.notes]
    case = None
    if point := proof.point or next(iter(farthest), None):
        case = case_of(point)
        if len(labels) > 1 and proof.point:
            gaps = [abs(a - b) for a, b in zip(case.actual, case.expected, strict=True)]
            notes.append(f"False: {labels[gaps.index(max(gaps))]}.")
        case = with_own_sides(sources, case)
    written = None
    if request.certificate and isinstance(outcome, Proved) and outcome.certificate:
        progress("writing the certificate")
        written = request.certificate
        _write(outcome.certificate, written)
        if is_swapped:
            moved = "the cells are" if on_cells else "max is"
            notes.append(
                f"In the certificate the sides change places, so that {moved} on the right."
            )
        notes += outside_certificate(sources, outcome.certificate, outcome)
    box = None
    if domain:
        box = tuple(zip(map(fraction, domain.low), map(fraction, domain.high), strict=True))
    return Decision(
        verdict=proof.outcome,
        variables=sources[0].variables,
        proof=proof,
        counterexample=case,
        box=box,
        certificate=written,
        notes=tuple(notes),
        roots_rounded=has_roots(sources),
        on_cells=on_cells,
        lower=_sure_gap(sources, case) if request.distance else None,
        sources=tuple(sources),
    )


def _sure_gap(sources: Sequence[Source], case: Counterexample | None) -> Fraction:
    """The part of its gap that rounded roots cannot explain."""
    if case is None or (effect := effect_of_roots(sources, case.input)) is None:
        return Fraction(0)
    return max(case.gap - fraction(effect), Fraction(0))


def _beyond_rounding(decision: Decision, request: Request) -> Decision:
    """The first counterexample may show only a rounded weight, where others show a fault."""
    assert decision.counterexample
    left, right = decision.sources
    sides = sides_of(decision.sources, request.domain)
    assert left.network and right.network
    witnesses = Witnesses(Equality(left.network, right.network, request.domain), Deadline())
    others = chain(witnesses.small(_FURTHER_POINTS), witnesses.scattered(_FURTHER_POINTS, seed=0))
    for found in chain([decision.counterexample.input], others):
        inside = request.domain.nearest(list(map(exact, found))) if request.domain else found
        point = tuple(map(fraction, inside))
        parting = where_they_part(left, right, point)
        if parting and parting.node and not tail_may_hide(decision.sources, point):
            case = case_at(sides[0], sides[1], point)
            if _sure_gap(decision.sources, case) > fraction(request.margin):
                proof = replace(decision.proof, point=point)
                return replace(decision, proof=proof, counterexample=case)
    return decision


def _in_floats(decision: Decision, request: Request, saved: Path | None) -> Decision:
    """With its counterexample moved to floats that the models take, then run and saved."""
    assert decision.counterexample
    sources = decision.sources
    sides = sides_of(sources, request.domain)
    least = fraction(request.margin) if decision.lower is None else _KEPT * decision.lower
    for point in dict.fromkeys(floats_near(decision.counterexample.input, sources, request.domain)):
        case = case_at(sides[0], sides[1], point)
        gap = _sure_gap(sources, case)
        if gap > least and not tail_may_hide(sources, point):
            break
    else:
        note = (
            "No input was found that the float types hold and that shows this difference too, so "
            "none was run or saved."
        )
        return replace(decision, notes=(*decision.notes, note))
    left, right = [*(replayed(source, point) for source in sources), None][:2]
    if any(source.loaded and source.loaded.onnx and source.loaded.onnx.head for source in sources):
        note = "The values shown, onnxruntime's too, are those before the shared tail."
        decision = replace(decision, notes=(*decision.notes, note))
    if saved:
        save_input(point, sources, saved)
    return replace(
        decision,
        proof=replace(decision.proof, point=decision.proof.point and point),
        counterexample=replace(with_own_sides(sources, case), runtime=left),
        replay=(left, right),
        counterexample_file=saved,
        lower=decision.lower and gap,
    )


def _write(certificate: dict[str, Any], path: Path) -> None:
    if path.suffix.lower() == ".v":
        write_text(path, coq_text(certificate))
    else:
        write_certificate(certificate, path)
