"""From two sides to a decision, and to a certificate on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal

from relumax import proving
from relumax.coq import coq_text
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import REQUIRED_PROOF_SECONDS
from relumax.core.domain import Box, Domain
from relumax.core.equality import Counterexample, Proved, Values
from relumax.core.errors import InputError
from relumax.core.files import PathLike, check_outputs, extension, write_text
from relumax.core.progress import Progress, silent
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats import input_files
from relumax.formats.certificate_file import write_certificate
from relumax.sources import Given, ReadOptions, Source, read_together
from relumax.verification.boxes import box_files, domain_of
from relumax.verification.certificate import outside_certificate
from relumax.verification.equations import with_equations
from relumax.verification.opaque import allowing_for_opaque_steps, effect_of_roots, has_roots
from relumax.verification.proof import ProofReport
from relumax.verification.sides import case_at, claim_about, sides_of
from relumax.verification.tensors import floats_near, models_in, replayed, save_input


@dataclass(frozen=True)
class Decision:
    """It is true only if the claim is proved."""

    verdict: Literal["proved", "refuted", "undecided"]
    variables: tuple[str, ...]
    """The inputs in order, as in `box` and `counterexample`."""
    proof: ProofReport
    counterexample: Counterexample | None
    """Its `actual` is the left side's value, and its `expected` the right side's."""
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
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)
    """The sides as they were read; just one against max."""

    def __bool__(self) -> bool:
        return self.verdict == "proved"


@dataclass(frozen=True)
class Request:
    """All but the two sides."""

    deadline: Deadline
    domain: Domain | None = None
    within: Q | None = None
    certificate: Path | None = None
    as_run: bool = False

    def __post_init__(self) -> None:
        if self.margin < 0:
            raise InputError(f"the tolerance is {self.within}; give one from 0.")
        if self.certificate and self.margin:
            raise InputError(
                "a proof within a tolerance has no certificate.\nDrop --within or --certificate."
            )
        if self.certificate:
            extension(self.certificate, [".json", ".v"], "write a certificate to")

    @property
    def margin(self) -> Q:
        return self.within or ZERO


@checked
def prove(
    left: Given,
    right: Given | None = None,
    *,
    box: Box | PathLike | None = None,
    radius: Fraction | float | str | None = None,
    within: Fraction | float | str | None = None,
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
    `box` may hold .vnnlib files, and samples in .npy for `radius`, as in ["digit.npy", (0, 1)].
    `certificate` names a .json or .v file, and `counterexample` an .npz file; each is written if
    there is one.
    """
    request = Request(
        Deadline(REQUIRED_PROOF_SECONDS if time_limit is None else time_limit),
        None,
        None if within is None else exact(within),
        None if certificate is None else Path(certificate),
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
    if decision.counterexample and (saved or models_in(sources)):
        progress("replaying the counterexample")
        decision = _in_floats(decision, request, saved)
    return decision


def decide(sources: Sequence[Source], request: Request, progress: Progress) -> Decision:
    """`sources` are the left side and, unless it is max, the right one; they are lined up."""
    on_cells = any(source.law for source in sources)
    if request.within is not None and request.domain is None and not on_cells:
        raise InputError("a tolerance needs a box.\nAdd one, such as --box -1..1.")
    if on_cells and request.certificate and request.certificate.suffix.lower() == ".v":
        raise InputError("Coq proofs do not cover regions or points.\nWrite the proof as .json.")
    domain = request.domain
    sources, labels = with_equations(sources)
    claim, is_swapped = claim_about(sources, domain, request.margin, request.as_run)
    is_wanted = request.certificate is not None
    attempt = partial(
        proving.decide, deadline=request.deadline, progress=progress, needs_certificate=is_wanted
    )
    left, right = sides_of(sources, domain)
    case_of = partial(case_at, left, right)

    def gap(point: Values) -> Fraction:
        return case_of(point).gap

    proof, outcome = ProofReport.with_outcome(
        lambda: allowing_for_opaque_steps(sources, claim, attempt, gap)
    )

    notes = [f"{s.path}: {s.table_reading}" for s in sources if s.table_reading]
    notes += [note for source in sources for note in source.notes]
    case = None
    if proof.point:
        case = case_of(proof.point)
        if len(labels) > 1:
            gaps = [abs(a - b) for a, b in zip(case.actual, case.expected, strict=True)]
            notes.append(f"False: {labels[gaps.index(max(gaps))]}.")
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
        sources=tuple(sources),
    )


def _in_floats(decision: Decision, request: Request, saved: Path | None) -> Decision:
    """With its counterexample moved to floats that the models take, then run and saved."""
    assert decision.counterexample
    sources = decision.sources
    sides = sides_of(sources, request.domain)
    for point in dict.fromkeys(floats_near(decision.counterexample.input, sources, request.domain)):
        case = case_at(sides[0], sides[1], point)
        effect = effect_of_roots(sources, point)
        if effect is not None and case.gap > fraction(request.margin + effect):
            break
    else:
        note = (
            "No input was found that the float types hold and that also refutes it, so the "
            "counterexample was neither run nor saved."
        )
        return replace(decision, notes=(*decision.notes, note))
    left, right = [*(replayed(source, point) for source in sources), None][:2]
    if saved:
        save_input(point, sources, saved)
    return replace(
        decision,
        proof=replace(decision.proof, point=point),
        counterexample=replace(case, runtime=left),
        replay=(left, right),
        counterexample_file=saved,
    )


def _write(certificate: dict[str, Any], path: Path) -> None:
    if path.suffix.lower() == ".v":
        write_text(path, coq_text(certificate))
    else:
        write_certificate(certificate, path)
