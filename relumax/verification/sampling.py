"""Running the test inputs, and telling a wrong network from ordinary rounding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import isfinite

import numpy as np

from relumax.core.affine import Array
from relumax.core.batches import rows_at_once
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.sampling.runner import Runner
from relumax.verification.cell_inputs import cell_families
from relumax.verification.exact_range import exact_range
from relumax.verification.far_points import FAR_CASES, allowance, exact_point, far_points
from relumax.verification.inputs import Family, families, integers
from relumax.verification.oracle import Oracle
from relumax.verification.sizes import Sizes

DEFAULT_SAMPLES = 500
MAX_SAMPLES = 1_000_000
CAPS = {"float64": 2.0**-32, "float32": 2.0**-10, "float16": 2.0**-4}
"""No file's tolerance exceeds these, however badly it rounds."""
_FLOOR = 32  # the least tolerance, in machine epsilons
_MARGIN = 4  # the tolerance, in units of the rounding that was measured
_ROUNDED_MARGIN = 64  # the same for other functions, whose weights are often rounded too
_CALIBRATED = 4  # worst cases that are evaluated exactly
_WORK = 1_000_000_000  # the default counts shrink to fit this; see Runner.work
_CLIMB_ROUNDS = 10
_LEAST_CASES = 8  # no family shrinks to nothing, however large the network
_LANDMARKS_PER_SAMPLE = 4  # a wrong network most often errs where the source bends
_TYPICAL_CASES = 20  # per failed family, if the next number allows it
_EXACT_WORK = 5_000_000  # products of fractions, a few seconds' worth


@dataclass(frozen=True)
class FamilyResult:
    name: str
    cases: int
    worst_error: float
    """Relative to the input's scale; infinite if an output was not a finite number."""
    passed: bool


@dataclass(frozen=True)
class Counterexample:
    input: tuple[Fraction, ...]
    expected: tuple[Fraction, ...]
    actual: tuple[Fraction, ...]
    """The network's outputs in exact arithmetic."""
    runtime: tuple[float, ...] | None = None
    """What onnxruntime gave, if a test found it."""

    @property
    def gap(self) -> Fraction:
        return max(abs(a - e) for a, e in zip(self.actual, self.expected, strict=True))


@dataclass(frozen=True)
class Tests:
    families: tuple[FamilyResult, ...]
    dtype: str
    tolerance: float
    """Relative to each input's `scale`."""
    scale: str
    integer_range: int | None
    """Integer inputs up to this size must be bit-exact; None if the reference is not max."""
    shrunk: bool
    """Whether the default counts were cut down for a large network."""
    rounds_within_cap: bool
    counterexample: Counterexample | None
    """A case that failed, if any did."""
    refutes: bool = False
    """Whether its exact values differ. If they do not, it failed by rounding alone."""


@dataclass(frozen=True)
class _Worst:
    family: Family
    error: float
    row: Array
    output: Array
    expected: Array
    scale: float

    def passes(self, tolerance: float) -> bool:
        return self.error <= (0 if self.family.bit_exact else tolerance)


class _Comparison:
    def __init__(self, runner: Runner, oracle: Oracle) -> None:
        self.runner, self.oracle = runner, oracle
        self.floor = 1.0 if runner.network.has_bias else float(np.finfo(runner.dtype).tiny)

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.runner.network, CAPS[self.runner.dtype])

    def worst(self, family: Family, rows: Array) -> _Worst:
        rows = rows.astype(self.runner.dtype).astype(np.float64)
        outputs = self.runner(rows)
        expected = np.asarray(self.oracle.evaluate(rows), np.float64).reshape(len(rows), -1)
        if expected.shape != outputs.shape:
            raise InputError(
                f"the network has {outputs.shape[1]} outputs and {self.oracle.name} has "
                f"{expected.shape[1]}.\nName the function that it should compute with --against."
            )
        if not self.oracle.exact and not np.isfinite(expected).all():
            raise InputError("the reference gave a value that is not finite; check it.")
        if self.oracle.scale:
            least, most = self.oracle.scale(rows)
            scales = np.fmax(least, np.fmin(self.sizes(rows), most))
        else:
            scales = np.maximum(abs(rows).max(axis=1), abs(expected).max(axis=1)).clip(self.floor)
        errors = (abs(outputs - expected).max(axis=1) - self.oracle.slack).clip(0) / scales
        errors[np.isnan(errors)] = np.inf
        at = int(errors.argmax())
        row = rows[at].copy()
        return _Worst(family, float(errors[at]), row, outputs[at], expected[at], float(scales[at]))

    def run(self, family: Family, rng: np.random.Generator) -> _Worst:
        step = rows_at_once(self.runner.network.inputs)
        chunks = (
            np.arange(at, min(at + step, family.cases)) for at in range(0, family.cases, step)
        )
        return max((self.worst(family, family.make(rng, cases)) for cases in chunks), key=_error)

    def typical(self, failed: list[_Worst], rng: np.random.Generator) -> Iterator[_Worst]:
        """Single cases of the failed families: rounding in the worst case may hide a real fault."""
        affordable = _EXACT_WORK // (len(failed) * (self.runner.network.nonzeros + 1))
        for family in (worst.family for worst in failed):
            count = min(_TYPICAL_CASES, affordable, family.cases)
            for case in rng.choice(family.cases, count, replace=False):
                with np.errstate(all="ignore"):
                    single = self.worst(family, family.make(rng, np.array([case])))
                yield single

    def climb(self, start: _Worst, cases: int, rng: np.random.Generator) -> _Worst:
        """Move from the worst input so far to worse ones nearby."""
        best: list[_Worst] = []

        def nearby(rng: np.random.Generator, numbers: Array) -> Array:
            centre = max([start, *best], key=_error).row
            steps = abs(centre).max() * 10.0 ** rng.uniform(-3, -0.5, (len(numbers), 1))
            rows = centre + steps * rng.standard_normal((len(numbers), len(centre)))
            return rows.clip(-abs(start.row).max(), abs(start.row).max())

        family = Family("climbing the error", max(1, cases // _CLIMB_ROUNDS), nearby)
        for _ in range(_CLIMB_ROUNDS):
            best.append(self.run(family, rng))
        return replace(
            max(best, key=_error), family=replace(family, cases=family.cases * len(best))
        )


def run_tests(
    network: Network,
    runner: Runner,
    oracle: Oracle,
    seed: int,
    samples: int | None,
    progress: Progress,
) -> Tests:
    """`network` is the exact one that `runner` runs in floating point."""
    dtype = runner.dtype
    rng = np.random.default_rng(seed)
    comparison = _Comparison(runner, oracle)
    with np.errstate(all="ignore"):  # a wrong network may overflow
        schedule = _schedule(runner, oracle, samples, rng)
        results = _worst_cases(comparison, schedule, rng, progress)

    progress("calibrating the tolerance")
    ranked = sorted(results, key=_error, reverse=True)
    noise = max(_rounding(network, oracle, worst) for worst in ranked[:_CALIBRATED])
    tolerance = _tolerance(oracle, dtype, noise)
    table = [
        FamilyResult(worst.family.name, worst.family.cases, worst.error, worst.passes(tolerance))
        for worst in results
    ]

    failed = [worst for worst in ranked if not worst.passes(tolerance)]
    # Prefer a failure that is easy to read and to type.
    failed.sort(key=lambda worst: not worst.family.bit_exact)
    case = None
    refutes = False
    if failed:
        progress("evaluating the failures exactly")
        suspects = chain(failed, comparison.typical(failed, rng))
        wrong = next((w for w in suspects if _differs(network, oracle, w, tolerance)), None)
        case = _exactly(network, oracle, wrong or failed[0])
        refutes = wrong is not None

    if schedule.landmarks is not None and not refutes:
        progress("looking far from the origin")
        count = min(FAR_CASES, schedule.samples) if schedule.shrunk else FAR_CASES
        with np.errstate(all="ignore"):
            rows = far_points(runner.network, dtype, schedule.landmarks, count, rng)
            far = _far_fault(network, comparison, rows, allowance(network, dtype, tolerance))
        if far:
            table.append(far.result)
            case = far.case
            refutes = True

    return Tests(
        families=tuple(table),
        dtype=dtype,
        tolerance=tolerance,
        scale=_scale_in_words(runner.network, oracle),
        integer_range=schedule.integer_range,
        shrunk=schedule.shrunk,
        rounds_within_cap=noise <= CAPS[dtype],
        counterexample=case,
        refutes=refutes,
    )


def _tolerance(oracle: Oracle, dtype: str, noise: float) -> float:
    """A margin above the rounding that was measured, between the type's floor and its cap."""
    margin = _MARGIN if oracle.picks_an_input else _ROUNDED_MARGIN
    floor = _FLOOR * float(np.finfo(dtype).eps)
    return min(CAPS[dtype], max(floor, margin * noise))


@dataclass(frozen=True)
class _Schedule:
    families: list[Family]
    samples: int
    shrunk: bool
    integer_range: int | None
    landmarks: Array | None
    """All of the source's, also those too large to run."""


def _schedule(
    runner: Runner, oracle: Oracle, samples: int | None, rng: np.random.Generator
) -> _Schedule:
    """Which families to run, and how many cases of each."""
    count = samples or DEFAULT_SAMPLES
    if oracle.cells:
        planned = cell_families(oracle.cells, runner.dtype, count, rng)
    else:
        planned = families(runner.network, runner.dtype, count)
    bound = exact_range(runner.network, runner.dtype) if oracle.picks_an_input else None
    if bound:
        planned.append(integers(runner.network.inputs, bound, count))
    landmarks = None
    if oracle.landmarks:
        landmarks = oracle.landmarks(rng, _LANDMARKS_PER_SAMPLE * count)
        # Below the root of the largest number, no product with a like weight overflows.
        points = landmarks[abs(landmarks).max(axis=1) < np.finfo(runner.dtype).max ** 0.5]
        if len(points):
            planned.append(Family("source's breakpoints", len(points), lambda _, at: points[at]))
    share = _WORK / runner.work / (count + sum(family.cases for family in planned))
    shrunk = not samples and share < 1
    if shrunk:
        planned = [
            replace(family, cases=min(family.cases, _share_of(family.cases, share)))
            for family in planned
        ]
        count = _share_of(count, share)
    return _Schedule(planned, count, shrunk, bound, landmarks)


def _worst_cases(
    comparison: _Comparison, schedule: _Schedule, rng: np.random.Generator, progress: Progress
) -> list[_Worst]:
    """That of each family, and last the one reached by climbing from the worst of them."""
    results = []
    for family in schedule.families:
        progress(f"testing {family.name}")
        results.append(comparison.run(family, rng))
    if comparison.oracle.cells:  # a climb would leave the domain
        return results
    progress("climbing the error")
    results.append(comparison.climb(max(results, key=_error), schedule.samples, rng))
    return results


def _share_of(cases: int, share: float) -> int:
    return max(_LEAST_CASES, int(cases * share))


def _scale_in_words(network: Network, oracle: Oracle) -> str:
    if oracle.scale:
        return "the size of the terms at that input"
    words = "max|x|" if oracle.picks_an_input else "max(|x|, |f(x)|)"
    if network.has_bias:
        words += ", or 1 if larger"
    return words


@dataclass(frozen=True)
class _FarFault:
    result: FamilyResult
    case: Counterexample


def _far_fault(
    network: Network, comparison: _Comparison, rows: Array, allowed: float
) -> _FarFault | None:
    """A row whose exact error is over `allowed`. Float64 picks the rows that are worth a look."""
    oracle = comparison.oracle
    if not oracle.scale or not oracle.exact:
        return None
    scales = np.fmax(oracle.scale(rows)[0], comparison.sizes(rows))
    gaps = abs(comparison.runner.network.evaluate(rows) - oracle.evaluate(rows)).max(axis=1)
    errors = gaps / scales
    suspects = np.flatnonzero(np.isfinite(errors) & (errors > allowed))
    for index in suspects[np.argsort(-errors[suspects])][:_CALIBRATED]:
        point = exact_point(rows[index])
        expected, actual = tuple(oracle.exact(point)), network.evaluate_exact(point)
        gap = max(abs(a - e) for a, e in zip(actual, expected, strict=True))
        if gap > Fraction(allowed) * Fraction(scales[index]):
            result = FamilyResult("far points, exactly", len(rows), float(errors[index]), False)
            return _FarFault(result, Counterexample(point, expected, actual))
    return None


def _error(worst: _Worst) -> float:
    return worst.error


def _exactly(network: Network, oracle: Oracle, worst: _Worst) -> Counterexample:
    point = exact_point(worst.row)
    expected = oracle.exact(point) if oracle.exact else map(Fraction, worst.expected.tolist())
    actual = network.evaluate_exact(point)
    return Counterexample(point, tuple(expected), actual, tuple(worst.output.tolist()))


def _differs(network: Network, oracle: Oracle, worst: _Worst, tolerance: float) -> bool:
    """Whether the exact values differ by enough to be the cause of a failure.

    A failure is rounding plus the exact difference, so one of them is over half the tolerance.
    """
    gap = _exactly(network, oracle, worst).gap - Fraction(oracle.slack)
    if worst.family.bit_exact or not isfinite(worst.scale):
        return gap > 0
    return gap > Fraction(tolerance / 2) * Fraction(worst.scale)


def _rounding(network: Network, oracle: Oracle, worst: _Worst) -> float:
    """The part of a case's error that is due to floating point, in the network or the reference."""
    if not isfinite(worst.error) or not isfinite(worst.scale):
        return worst.error
    case = _exactly(network, oracle, worst)
    columns = zip(
        worst.output.tolist(), case.actual, worst.expected.tolist(), case.expected, strict=True
    )
    noise = max(abs(Fraction(y) - a) + abs(Fraction(e) - t) for y, a, e, t in columns)
    return float(min(noise / Fraction(worst.scale), Fraction(1)))
