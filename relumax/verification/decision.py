"""From two sides to a decision, and to a certificate on disk."""

from collections.abc import Mapping, Sequence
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
from relumax.core.equality import (
    Counterexample,
    Equality,
    Proved,
    Side,
    Values,
    farthest_values,
    output_count,
)
from relumax.core.errors import InputError
from relumax.core.files import PathLike, check_outputs, extension, write_text
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.progress import Progress, silent
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats import input_files
from relumax.formats.certificate_file import write_certificate
from relumax.proving.identities import value_at
from relumax.sources import Given, ReadOptions, Source, read_together
from relumax.verification.equations import with_equations
from relumax.verification.opaque import allowing_for_opaque_steps, has_roots
from relumax.verification.proof import ProofReport

_Meaning = Side | Law | Identity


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
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)
    """The sides as they were read; just one against max."""

    def __bool__(self) -> bool:
        return self.verdict == "proved"


@dataclass(frozen=True)
class Request:
    """All but the two sides."""

    deadline: Deadline
    box: Box | None = None
    within: Q | None = None
    certificate: Path | None = None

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
    box: Box | None = None,
    within: Fraction | float | str | None = None,
    certificate: PathLike | None = None,
    time_limit: float | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Decision:
    """Decide whether two functions are equal, or on a box differ by at most `within`.

    Each side is a path, an expression, a Function, a Law or a Network; `right` defaults to max of
    the inputs. A claim about a Law is about its cells, and needs no box if they are bounded.
    `left` alone may be an equation, such as "max(x, y) + min(x, y) = x + y".
    `certificate` names a .json or .v file, which is written if the proof has one.
    """
    request = Request(
        Deadline(REQUIRED_PROOF_SECONDS if time_limit is None else time_limit),
        box,
        None if within is None else exact(within),
        None if certificate is None else Path(certificate),
    )
    reading = reading or ReadOptions()
    givens = [left] if right is None else [left, right]
    check_outputs([request.certificate], input_files(*givens, reading.cells))
    progress("reading")
    return decide(read_together(givens, reading, may_claim=True), request, progress)


def decide(sources: Sequence[Source], request: Request, progress: Progress) -> Decision:
    """`sources` are the left side and, unless it is max, the right one; they are lined up."""
    on_cells = any(source.law for source in sources)
    if request.within is not None and request.box is None and not on_cells:
        raise InputError("a tolerance needs a box.\nAdd one, such as --box -1..1.")
    if on_cells and request.certificate and request.certificate.suffix.lower() == ".v":
        raise InputError("Coq proofs do not cover regions or points.\nWrite the proof as .json.")
    domain = None if request.box is None else _domain(request.box, sources)
    sources, labels = with_equations(sources)
    left, right = sides_of(sources, domain)
    # The strategies look for a law, or else for max, on the right.
    is_swapped = isinstance(left, Law) if on_cells else _is_maximum(left) and not _is_maximum(right)
    first, second = (right, left) if is_swapped else (left, right)
    assert not isinstance(first, Law) and not isinstance(second, Identity)
    claim = Equality(first, second, domain, request.margin)
    is_wanted = request.certificate is not None
    attempt = partial(
        proving.decide, deadline=request.deadline, progress=progress, needs_certificate=is_wanted
    )
    proof, outcome = ProofReport.with_outcome(
        lambda: allowing_for_opaque_steps(sources, claim, attempt, partial(_gap, left, right))
    )

    notes = [f"{s.path}: {s.table_reading}" for s in sources if s.table_reading]
    notes += [note for source in sources for note in source.notes]
    case = None
    if proof.point:
        actual, expected = _values(left, right, proof.point)
        case = Counterexample(proof.point, expected, actual)
        if len(labels) > 1:
            gaps = [abs(a - b) for a, b in zip(actual, expected, strict=True)]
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
        if len(outcome.certificate["left"]["variables"]) > len(sources[0].variables):
            notes.append(
                "In the certificate, each root or Cast that both sides take is cut out: its "
                "argument is one more output, and its result one more input."
            )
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


def _domain(box: Box, sources: Sequence[Source]) -> Domain:
    variables = sources[0].variables
    domain = Domain.named(box, variables)
    is_uneven = len(set(zip(domain.low, domain.high, strict=True))) > 1
    if is_uneven and not isinstance(box, Mapping) and not all(s.keeps_order for s in sources):
        raise InputError(
            "the two sides order their variables differently, so the box is ambiguous.\n"
            f"Name each range, as in --box {variables[0]:.20}=-1..1."
        )
    return domain


def sides_of(sources: Sequence[Source], domain: Domain | None = None) -> list[_Meaning]:
    """An identity stays one where its own proof applies: against max, on all inputs."""
    variables = sources[0].variables
    maximum = Source(replace(Function.maximum(len(variables)), variables=variables), variables)
    pair = [*sources, maximum][:2]
    sides = [source.meaning for source in pair]
    if all(isinstance(side, Law) for side in sides):
        raise InputError(
            "both sides are given by regions or points.\n"
            "Compile one to an exact .json network, and give that."
        )
    if domain or not any(map(_is_maximum, sides)):
        sides = [s.function if isinstance(s.meaning, Identity) else s.meaning for s in pair]
    left, right = map(output_count, sides)
    if left != right and len(sources) == 1:
        raise InputError(
            f"it has {left:,} outputs, and max has one.\n"
            "Name the function that it should compute: as a right side, or with --against."
        )
    if left != right:
        raise InputError(
            f"the sides have {left:,} and {right:,} outputs.\n"
            "Give them as many; in an expression, ; separates them."
        )
    return sides


def _is_maximum(side: _Meaning) -> bool:
    return isinstance(side, Function) and side.is_maximum


def _values(left: _Meaning, right: _Meaning, point: Values) -> tuple[Values, Values]:
    """Those of the left side, and of the right one."""

    def of(side: _Meaning, others: Values) -> Values:
        if isinstance(side, Identity):
            return (value_at(side, point),)
        return farthest_values(side, point, others)

    if isinstance(left, Law):
        known = of(right, ())
        return of(left, known), known
    known = of(left, ())
    return known, of(right, known)


def _gap(left: _Meaning, right: _Meaning, point: Values) -> Fraction:
    return max(abs(a - b) for a, b in zip(*_values(left, right, point), strict=True))


def _write(certificate: dict[str, Any], path: Path) -> None:
    if path.suffix.lower() == ".v":
        write_text(path, coq_text(certificate))
    else:
        write_certificate(certificate, path)
