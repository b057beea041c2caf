"""From a file to a verdict: the tests, then the proof."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Literal

from relumax.construct.request import Options
from relumax.core.affine import Array
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.defaults import (
    DEFAULT_TOLERANCE,
    LONGEST_PROOF_SECONDS,
    NEURONS_PER_PROOF_SECOND,
    PROOF_SECONDS,
    REQUIRED_PROOF_SECONDS,
)
from relumax.core.equality import Equality, Proved
from relumax.core.errors import InputError, Refusal
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import Q, fraction
from relumax.cpwl.compiler import Compiler
from relumax.cpwl.laws import checked_tolerance, fitted
from relumax.cpwl.sampled_law import SampledLaw
from relumax.formats.records import Loaded
from relumax.proving.distance import relative_distance
from relumax.proving.nearby import unrounded
from relumax.proving.prover import prove as prove_equality
from relumax.sampling.check import as_run
from relumax.sampling.closeness import AsRun
from relumax.sampling.runner import Runner
from relumax.sources import Given, ReadOptions, Source, read, read_together
from relumax.verification.cell_inputs import reach
from relumax.verification.decision import Request, decide, sides_of
from relumax.verification.opaque import unlike_rounding
from relumax.verification.oracle import Oracle
from relumax.verification.proof import Proof
from relumax.verification.rounding import beyond_rounding, case_at
from relumax.verification.sampling import MAX_SAMPLES, Counterexample, Tests, run_tests

Verdict = Literal["proved", "tested", "refuted"]

# The bound on a rounded network's error that still counts as rounding. These leave room for the
# deepest default build to n = 250, whose bounds are 1e-11 in float64 and 1.5e-3 in float32.
_ROUNDED_LIMITS = {"float64": 2.0**-30, "float32": 2.0**-8, "float16": 2.0**-4}
# Fitting a large law is slow, so it is not asked to explain a gap of more than so many tolerances.
_FIT_REACH = 1000


@dataclass(frozen=True)
class Report:
    """It is true only if the verdict is "proved"."""

    verdict: Verdict
    inputs: int
    widths: tuple[int, ...]
    """The file's own ReLUs in each hidden layer."""
    skips: bool
    tests: Tests
    counterexample: Counterexample | None
    notes: tuple[str, ...]
    proof: Proof | None = None
    """None if none was tried."""
    rounded: bool = False
    """It is not exact, but differs only by rounding. Against max, a network within one unit in the
    last place is then proved, and `rounding_bound` is small."""
    rounding_bound: Fraction | None = None
    """If there is such a network: this one is within so many times max(|x|, 1) of max."""
    as_run: AsRun | None = None
    """Against a source: the worst error on the source's own points, beside its outputs."""
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)
    """The network and its reference, as they were read."""

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    @property
    def rounds_badly(self) -> bool:
        """Whether running it goes wrong where its exact values do not."""
        fails_a_test = self.tests.counterexample is not None and not self.tests.refutes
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
    if prove and callable(reference):
        raise InputError(
            "a Python function can only be tested.\nGive an expression, or drop prove=True."
        )
    deadline = None if time_limit is None else Deadline(time_limit)
    allowed = checked_tolerance(tolerance)
    progress("reading")
    sources = _sources(source, reference, reading or ReadOptions())
    loaded = sources[0].loaded or _translated(sources[0], progress)
    network, runner = loaded.network, Runner(loaded)
    against = sources[1] if len(sources) > 1 else None
    oracle = Oracle("the reference", reference) if callable(reference) else _oracle(against)
    tests = run_tests(network, runner, oracle, seed, samples, progress)
    notes = (*loaded.notes, *runner.notes)
    law = against and against.law
    if law and tests.refutes and tests.counterexample:
        oracle = replace(oracle, slack=_slack(law, tests.counterexample, allowed, progress))
        if oracle.slack:
            tests = run_tests(network, runner, oracle, seed, samples, progress)
            notes += (f"The regions do not fit exactly, so {oracle.slack:.1e} more is allowed.",)

    report = Report("tested", network.inputs, loaded.widths, loaded.skips, tests, None, notes)
    report = replace(report, sources=tuple(sources))
    case = tests.counterexample if tests.refutes else None
    if against and not case:
        measured = as_run(
            runner, against.law or against.loaded or against.function, slack=oracle.slack
        )
        report = replace(report, as_run=measured)
        case = _exact_fault(network, against, measured)
    may_prove = prove is not False and not callable(reference)
    if case:
        proof = Proof("refuted", "exact evaluation", 0.0, case.input) if may_prove else None
        return replace(report, verdict="refuted", counterexample=case, proof=proof)
    if not may_prove:
        return report

    seconds = REQUIRED_PROOF_SECONDS if prove else unasked_proof_seconds(network.neurons)
    deadline = deadline or Deadline(seconds)
    decision = decide(sources, Request(deadline), progress)
    case = decision.counterexample
    report = replace(report, proof=decision.proof, counterexample=case)
    if not case:
        return replace(report, verdict="proved" if decision else "tested")
    if not against:
        report = _as_rounded_max(report, loaded, deadline, progress)
    else:
        if law and not oracle.slack and not loaded.dtype:
            oracle = replace(oracle, slack=_slack(law, case, allowed, progress))
        report = _as_rounded_source(report, loaded, against, oracle)
    return replace(report, verdict="tested" if report.rounded and not prove else "refuted")


def _sources(
    source: Given, reference: Given | Callable[[Array], Array] | None, how: ReadOptions
) -> list[Source]:
    if reference is not None and not callable(reference):
        sources = read_together([source, reference], how)
        sides_of(sources)  # refuses other numbers of outputs
        if narrowing := unlike_rounding(sources):
            raise InputError(
                f"{narrowing}, so the two are neither equal nor close.\n"
                "To compare their weights alone, export that model as .json."
            )
        return sources
    # Alone, text such as "model" is a mistyped file, and must not be proved to be max of one input.
    if isinstance(source, str) and "(" not in source:
        source = Path(source)
    sources = [read(source, how, any_bends=reference is not None)]
    if reference is None:
        sides_of(sources)
    return sources


def _translated(source: Source, progress: Progress) -> Loaded:
    compiler = Compiler(source.function, Options(), progress)
    return Loaded.of(compiler.network(compiler.direct))


def _oracle(against: Source | None) -> Oracle:
    if against is None:
        return Oracle.of_maximum()
    return Oracle.of_law(against.law) if against.law else Oracle.of(against.function)


def _exact_fault(network: Network, against: Source, measured: AsRun) -> Counterexample | None:
    """The worst input of a run that is not close, unless that is only rounding at run time."""
    if measured.is_close:
        return None
    point = tuple(map(Fraction, measured.worst_input))
    case = case_at(network, against.law or against.function, point)
    return case if case.gap > measured.allowed else None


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


def _as_rounded_source(report: Report, loaded: Loaded, against: Source, oracle: Oracle) -> Report:
    """For a network that is not exactly its source."""
    assert report.counterexample and report.as_run
    has_floats = loaded.dtype or (against.loaded and against.loaded.dtype) or oracle.slack
    if not has_floats or not report.as_run.is_close:
        return report
    source = against.law or against.function
    fault = beyond_rounding(loaded.network, source, oracle, report.tests, report.counterexample)
    return replace(report, counterexample=fault) if fault else replace(report, rounded=True)


def _as_rounded_max(
    report: Report, loaded: Loaded, deadline: Deadline, progress: Progress
) -> Report:
    """For a network that is not exactly max."""
    if not loaded.dtype:
        return report
    bound = _distance_from_max(loaded.network, loaded.dtype, deadline, progress)
    is_small = bound is not None and bound <= _ROUNDED_LIMITS[loaded.dtype]
    return replace(report, rounded=is_small, rounding_bound=bound)


def _distance_from_max(
    network: Network, dtype: str, deadline: Deadline, progress: Progress
) -> Fraction | None:
    """A bound on it, if a network within one unit in the last place is proved to be max."""
    with suppress(GaveUp):
        for other in unrounded(network, dtype):
            if isinstance(prove_equality(Equality.to_max(other), deadline, progress), Proved):
                return fraction(relative_distance(other, network, deadline))
    return None
