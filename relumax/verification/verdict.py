"""From a file to a verdict: the tests, then the proof."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, cast

from relumax.compiling.compiler import direct_network
from relumax.compiling.laws import checked_tolerance, fitted
from relumax.compiling.sampled_law import SampledLaw
from relumax.construct.request import Options
from relumax.core.affine import Array
from relumax.core.arguments import checked
from relumax.core.closeness import AsRun
from relumax.core.deadline import Deadline
from relumax.core.defaults import (
    DEFAULT_TOLERANCE,
    LONGEST_PROOF_SECONDS,
    NEURONS_PER_PROOF_SECOND,
    PROOF_SECONDS,
    REQUIRED_PROOF_SECONDS,
)
from relumax.core.equality import Counterexample
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import Q, fraction
from relumax.formats.floats import in_floats
from relumax.formats.kinds import kind_of
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Dtype, Storage
from relumax.sampling.check import as_run
from relumax.sampling.networks import FloatNetwork
from relumax.sampling.points import reach
from relumax.sampling.reference import Reference
from relumax.sampling.testing import MAX_SAMPLES, Tester, Tests
from relumax.sources import Given, ReadOptions, Source, names_a_file, read, read_together
from relumax.verification import decision
from relumax.verification.certificate import Check, check_certificate
from relumax.verification.decision import Decision, ProofReport, decide
from relumax.verification.opaque import unlike_rounding
from relumax.verification.rounding import Inexact
from relumax.verification.sides import Sides

# Fitting a large law is slow, so it is not asked to explain a gap of more than so many tolerances.
_FIT_REACH = 1000


@dataclass(frozen=True)
class Report:
    """It is true only if the verdict is "proved"."""

    verdict: Literal["proved", "tested", "refuted", "undecided"]
    """Undecided: it is not exactly its source, and rounding was not proved to explain that."""
    inputs: int
    widths: tuple[int, ...]
    """The file's own ReLUs in each hidden layer."""
    skips: bool
    tests: Tests
    counterexample: Counterexample | None
    notes: tuple[str, ...]
    proof: ProofReport | None = None
    """None if none was tried."""
    rounded: bool = False
    """It is not exact, but differs only by rounding, and that is proved."""
    rounding_bound: Fraction | None = None
    """If a network within one unit in the last place is proved to be max: this one is within so
    many times max(|x|, 1) of max."""
    as_run: AsRun | None = None
    """Against a source: the worst error on the source's own points, beside its outputs."""
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)
    """The network and its reference, as they were read."""

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    @property
    def rounds_badly(self) -> bool:
        """Whether running it goes wrong where its exact values do not."""
        fails_a_test = not (
            self.tests.fault or all(family.passed for family in self.tests.families)
        )
        is_far = self.as_run is not None and not self.as_run.is_close
        return fails_a_test or (is_far and self.verdict != "refuted")


@checked
def verify(
    source: Given,
    reference: Given | Callable[[Array], Array] | None = None,
    *,
    seed: int = 0,
    samples: int | None = None,
    prove: bool | None = None,
    time_limit: float | None = None,
    tolerance: Fraction | float | str = DEFAULT_TOLERANCE,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Report:
    """Test a network in onnxruntime against max, a source, or a Python function of rows.

    It then tries a proof, unless `prove` is False. With `prove` True the proof gets more time, and
    rounded weights refute. A Law is tested on its cells; `tolerance` is as in `compile`, for the
    gaps and jumps between them. If `source` is no network, the tests run its direct translation.
    """
    if seed < 0 or not (samples is None or 1 <= samples <= MAX_SAMPLES):
        raise InputError(f"give a seed from 0, and from 1 to {MAX_SAMPLES:,} samples.")
    is_python = callable(reference) and not isinstance(reference, Function | Network)
    if prove and is_python:
        raise InputError(
            "a Python function can only be tested.\nGive an expression, or drop prove=True."
        )
    limit = None if time_limit is None else Deadline(time_limit)
    allowed = checked_tolerance(tolerance)
    progress("reading")
    if reference is None or is_python:
        sources = [read(_as_given(source), reading or ReadOptions(), any_bends=is_python)]
    else:
        sources = read_together([source, cast(Given, reference)], reading or ReadOptions())
    against = sources[1] if len(sources) > 1 else None
    sides = None if is_python else Sides(sources)  # it refuses other numbers of outputs
    if against and (narrowing := unlike_rounding(sources)):
        raise InputError(
            f"{narrowing}, so the two are neither equal nor close.\n"
            "To compare their weights alone, export that model as .json."
        )
    loaded = sources[0].loaded or Loaded.of(direct_network(sources[0].function, progress))
    network, file, notes = loaded.network, FloatNetwork(loaded), loaded.notes
    if not loaded.run:  # what is not an ONNX file is written as one in memory
        dtype: Dtype = "float64" if loaded.arithmetic == "float64" else "float32"
        written = in_floats(network, Storage(dtype))
        file = FloatNetwork.of(written)
        if written.rounding:
            notes += (f"The tests ran on weights rounded to {dtype}.",)
    has_floats = any(each.loaded and each.loaded.dtype for each in sources)
    seconds = REQUIRED_PROOF_SECONDS if prove else unasked_proof_seconds(network.neurons)

    def judged(wanted: Reference) -> Report:
        tester = Tester(network, file, wanted, seed)
        tests = tester.run(samples, progress)
        case, run = tests.fault, None
        if against and not case:
            exact = against.law or against.loaded or against.function
            run = as_run(file, exact, slack=wanted.slack)
            if not run.is_close and (worst := wanted.case(network, run.row)).gap > run.allowed:
                case = worst  # with a smaller gap, it only rounds badly
        report = Report("tested", network.inputs, loaded.widths, loaded.skips, tests, case, notes)
        report = replace(report, as_run=run, sources=tuple(sources))
        if prove is False or not sides:
            return replace(report, verdict="refuted" if case else "tested")
        if case:
            proof = ProofReport("refuted", "exact evaluation", 0.0)
            return replace(report, verdict="refuted", proof=proof)

        deadline = limit or Deadline(seconds)
        decided = decide(sides, deadline, progress)
        case = decided.counterexample
        report = replace(report, proof=decided.proof, counterexample=case)
        if not case:
            return replace(report, verdict="proved" if decided else "tested")
        report = replace(report, verdict="refuted")
        inexact = Inexact(network, file.dtype, limit or Deadline(LONGEST_PROOF_SECONDS), progress)
        if loaded.dtype and not against:
            rounded, bound = replace(inexact, dtype=loaded.dtype).from_max()
            report = replace(report, rounded=rounded, rounding_bound=bound)
        elif against and run and run.is_close and (has_floats or wanted.slack):
            if fault := tester.beyond_rounding(case, tests.tolerance):
                return replace(report, counterexample=fault)
            meaning = against.law or against.network or against.function
            rounded = inexact.is_close(meaning, wanted, tests.tolerance, run.allowed)
            report = replace(report, verdict="refuted" if prove else "undecided", rounded=rounded)
        return replace(report, verdict="tested") if report.rounded and not prove else report

    if is_python:
        function = cast(Callable[[Array], Array], reference)
        return judged(Reference.of_python(function, network.outputs))
    if not against:
        return judged(Reference.of_maximum(network.inputs))
    wanted = Reference.of(against.law or against.function)
    report = judged(wanted)
    case = None if report.rounded else report.counterexample
    if against.law and case and (slack := _slack(against.law, case, allowed, progress)):
        notes += (f"The regions do not fit exactly, so {slack:.1e} more is allowed.",)
        return judged(replace(wanted, slack=slack))
    return report


def verify_file(file: str, against: list[str], **options: Any) -> Report | Decision | Check:
    """A certificate is only checked, and an identity alone only proved; the rest is `verify`'s."""
    given, reading, time_limit = _as_given(file), options["reading"], options["time_limit"]
    kind = kind_of(given) if isinstance(given, Path) else "text"
    if not against and kind not in ("table", "formula", "text") and reading != ReadOptions():
        raise InputError("options such as --vars and --min describe the SOURCE of --against.")
    if kind != "certificate" and (against or kind != "identity"):
        return verify(given, against or None, **options)
    if options["prove"] is False:
        raise InputError(f"this {kind} is only checked, and never run: drop --no-prove.")
    if kind == "identity":
        return decision.prove(file, time_limit=time_limit, progress=options["progress"])
    options["progress"]("checking the certificate")
    seconds = REQUIRED_PROOF_SECONDS if time_limit is None else time_limit
    return check_certificate(Path(file), Deadline(seconds), against, reading)


def _as_given(source: Given) -> Given:
    """Text such as "model" is a mistyped file, and must not be proved to be max of one input."""
    if isinstance(source, str) and ("(" not in source or names_a_file(source)):
        return Path(source)
    return source


def unasked_proof_seconds(neurons: int) -> float:
    """It grows with the network, so that a large build's verdict is the same on a slow machine."""
    return min(max(PROOF_SECONDS, neurons / NEURONS_PER_PROOF_SECOND), LONGEST_PROOF_SECONDS)


def _slack(law: Law, case: Counterexample, tolerance: Q, progress: Progress) -> float:
    """How far the function that `compile` takes is from the law; 0 if that cannot explain the
    case, or if there is none."""
    if case.gap <= _FIT_REACH * fraction(tolerance):
        with suppress(InputError, Refusal):
            fit = fitted(law, tolerance, Options(), progress)
            return float(fit.distance_on(reach(SampledLaw(law))))
    return 0.0
