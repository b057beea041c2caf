"""Running the families of inputs, with a tolerance that is measured."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from math import isfinite

import numpy as np
from numpy.random import Generator

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.batches import rows_at_once
from relumax.core.equality import Counterexample
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.sampling import families
from relumax.sampling.closeness import errors_of
from relumax.sampling.exact_range import exact_range
from relumax.sampling.families import Family
from relumax.sampling.faults import RoundedWeights
from relumax.sampling.networks import CAPS, SampledNetwork
from relumax.sampling.reference import Reference
from relumax.sampling.runner import Runner

DEFAULT_SAMPLES = 500
MAX_SAMPLES = 1_000_000
_FLOOR = 32  # the least tolerance, in machine epsilons
_MARGIN = 4  # the tolerance, in units of the rounding that was measured
_ROUNDED_MARGIN = 64  # the same for other functions, whose weights are often rounded too
_CALIBRATED = 4  # worst cases that are evaluated exactly
_WORK = 1_000_000_000  # the default counts shrink to fit this; see Runner.work
_CLIMB_ROUNDS = 10
_LEAST_CASES = 8  # no family shrinks to nothing, however large the network
_LANDMARKS_PER_SAMPLE = 4  # a wrong network most often errs where the source bends
_FAR_CASES = 64  # far out, a missing bend shows in a whole cone of directions, so a few suffice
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
    refutes: bool
    """Whether its exact values differ. If they do not, it failed by rounding alone."""

    @property
    def fault(self) -> Counterexample | None:
        return self.counterexample if self.refutes else None


@dataclass(frozen=True)
class _Worst:
    family: Family
    error: float
    row: Array
    output: Array
    expected: Array
    scale: float

    def result(self, tolerance: float) -> FamilyResult:
        passed = self.error <= (0 if self.family.bit_exact else tolerance)
        return FamilyResult(self.family.name, self.family.cases, self.error, passed)


@dataclass(frozen=True)
class _Tester:
    network: Network
    runner: Runner
    own: SampledNetwork
    reference: Reference
    rng: Generator

    def run(self, family: Family) -> _Worst:
        step = rows_at_once(self.network.inputs)
        chunks = np.split(np.arange(family.cases), range(step, family.cases, step))
        return max((self._worst(family, cases) for cases in chunks), key=_error)

    def climb(self, start: _Worst, cases: int) -> _Worst:
        """Move from the worst input so far to worse ones nearby."""
        best: list[_Worst] = []
        count = max(1, cases // _CLIMB_ROUNDS)
        for _ in range(_CLIMB_ROUNDS):
            centre = max([start, *best], key=_error).row
            best.append(self.run(families.nearby(centre, abs(start.row).max(), count)))
        worst = max(best, key=_error)
        return replace(worst, family=replace(worst.family, cases=count * _CLIMB_ROUNDS))

    def rounding(self, worst: _Worst) -> float:
        """The part of a case's error that is due to floating point, on either side."""
        if not isfinite(worst.error) or not isfinite(worst.scale):
            return worst.error
        case = self.exactly(worst)
        columns = zip(worst.output, case.actual, worst.expected, case.expected, strict=True)
        noise = max(abs(Fraction(y) - a) + abs(Fraction(e) - t) for y, a, e, t in columns)
        return float(min(noise / Fraction(worst.scale), Fraction(1)))

    def fault(self, failed: list[_Worst], tolerance: float) -> Counterexample | None:
        """A case whose exact values differ by enough to be the cause of a failure.

        A failure is rounding plus the exact difference, so one of them is over half the tolerance.
        """
        for suspect in chain(failed, self._typical(failed)):
            is_strict = suspect.family.bit_exact or not isfinite(suspect.scale)
            allowed = 0 if is_strict else tolerance / 2 * suspect.scale
            case = self.exactly(suspect)
            if case.gap > allowed + self.reference.slack:
                return case
        return None

    def exactly(self, worst: _Worst) -> Counterexample:
        case = self.reference.case(self.network, worst.row)
        return replace(case, runtime=tuple(worst.output.tolist()))

    def scale_in_words(self) -> str:
        if self.reference.sampled:
            return "the size of the terms at that input"
        words = "max|x|" if self.reference.is_max else "max(|x|, |f(x)|)"
        return f"{words}, or 1 if larger" if self.network.has_bias else words

    def _scales(self, rows: Array, expected: Array) -> Array:
        """Against a source: the size of the network's own sums, kept between those of the source's
        terms that matter there and of all of them."""
        if isinstance(self.reference.sampled, Sampled | SampledLaw):
            least, most = self.reference.sampled.sizes(rows)
            return np.fmax(least, np.fmin(self.own.sizes(rows), most))
        floor = 1.0 if self.network.has_bias else float(np.finfo(self.runner.dtype).tiny)
        return np.maximum(abs(rows).max(axis=1), abs(expected).max(axis=1)).clip(floor)

    def _worst(self, family: Family, cases: Array) -> _Worst:
        rows = family.make(self.rng, cases).astype(self.runner.dtype).astype(np.float64)
        outputs, expected = self.runner(rows), self.reference.rough(rows)
        scales = self._scales(rows, expected)
        errors = (errors_of(expected, outputs).max(axis=1) - self.reference.slack).clip(0) / scales
        errors[np.isnan(errors) | ~np.isfinite(outputs).all(axis=1)] = np.inf
        at = int(errors.argmax())
        row = rows[at].copy()
        return _Worst(family, float(errors[at]), row, outputs[at], expected[at], float(scales[at]))

    def _typical(self, failed: list[_Worst]) -> Iterator[_Worst]:
        """Single cases of the failed families: rounding in the worst case may hide a real fault."""
        for family in (worst.family for worst in failed):
            affordable = _EXACT_WORK // (len(failed) * (self.network.nonzeros + 1))
            count = min(_TYPICAL_CASES, affordable, family.cases)
            for case in self.rng.choice(family.cases, count, replace=False):
                yield self._worst(family, np.array([case]))


@np.errstate(all="ignore")  # a wrong network may overflow
def run_tests(
    network: Network,
    runner: Runner,
    reference: Reference,
    seed: int,
    samples: int | None,
    progress: Progress,
) -> Tests:
    """`network` is the exact one that `runner` runs in floating point."""
    dtype, source, count = runner.dtype, reference.sampled, samples or DEFAULT_SAMPLES
    rng = np.random.default_rng(seed)
    own = SampledNetwork(network, dtype)
    tester = _Tester(network, runner, own, reference, rng)

    bound = exact_range(runner.network, dtype) if reference.is_max else None
    landmarks = np.empty((0, network.inputs))
    if isinstance(source, Sampled):
        landmarks = source.landmarks(rng, _LANDMARKS_PER_SAMPLE * count)
    if isinstance(source, SampledLaw):
        planned = families.on_cells(source, dtype, count, rng)
    else:
        planned = families.anywhere(own, count, bound or 0, landmarks)
    affordable = _WORK / runner.work / (count + sum(family.cases for family in planned))
    share = 1 if samples else min(1, affordable)

    results = []
    for family in planned:
        progress(f"testing {family.name}")
        results.append(tester.run(replace(family, cases=_share_of(family.cases, share))))
    if not isinstance(source, SampledLaw):  # a climb would leave the domain
        progress("climbing the error")
        results.append(tester.climb(max(results, key=_error), _share_of(count, share)))

    progress("calibrating the tolerance")
    ranked = sorted(results, key=_error, reverse=True)
    noise = max(map(tester.rounding, ranked[:_CALIBRATED]))
    margin = _MARGIN if reference.is_max else _ROUNDED_MARGIN
    tolerance = min(CAPS[dtype], max(_FLOOR * float(np.finfo(dtype).eps), margin * noise))
    table = [worst.result(tolerance) for worst in results]

    failed = [worst for worst in ranked if not worst.result(tolerance).passed]
    # Prefer a failure that is easy to read and to type.
    failed.sort(key=lambda worst: not worst.family.bit_exact)
    fault = tester.fault(failed, tolerance)
    if isinstance(source, Sampled) and not fault:
        progress("looking far from the origin")
        far = families.far_points(own, landmarks, _share_of(_FAR_CASES, share), rng)
        rounded = RoundedWeights(own, reference, tolerance)
        if fault := rounded.fault_among(far):
            (size,) = rounded.sizes(np.array([fault.input], dtype=float))
            error = float(fault.gap / Fraction(size))
            table.append(FamilyResult("far points, exactly", len(far), error, passed=False))

    return Tests(
        families=tuple(table),
        dtype=dtype,
        tolerance=tolerance,
        scale=tester.scale_in_words(),
        integer_range=bound,
        shrunk=share < 1,
        rounds_within_cap=noise <= CAPS[dtype],
        counterexample=fault or (tester.exactly(failed[0]) if failed else None),
        refutes=fault is not None,
    )


def _share_of(cases: int, share: float) -> int:
    return min(cases, max(_LEAST_CASES, int(cases * share)))


def _error(worst: _Worst) -> float:
    return worst.error
