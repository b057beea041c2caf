"""Whether a network is the right function: floats look for a fault, and exact values confirm it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from sys import float_info

import numpy as np

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.closeness import excess
from relumax.core.equality import Counterexample
from relumax.core.errors import RelumaxError
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import odd_part
from relumax.sampling import points
from relumax.sampling.networks import CAPS, FloatNetwork
from relumax.sampling.points import BIT_EXACT
from relumax.sampling.reference import Reference

DEFAULT_SAMPLES = 500
MAX_SAMPLES = 1_000_000
_FLOOR = 32  # the least tolerance, in machine epsilons
_MARGIN = 4  # the tolerance, in units of the rounding that was measured
_ROUNDED_MARGIN = 64  # the same for other functions, whose weights are often rounded too
_CALIBRATED = 4  # worst cases that are evaluated exactly
_WORK = 1_000_000_000  # the default counts shrink to fit this; see FloatNetwork.work
_DRAWN_FAMILIES = 9  # those whose cases `samples` counts, with the climb
_LEAST_CASES = 8  # no family shrinks to nothing, however large the network
_CLIMB_ROUNDS = 10
_LANDMARKS_PER_SAMPLE = 4  # a wrong network most often errs where the source bends
_FAR_CASES = 64  # far out, a missing bend shows in a whole cone of directions, so a few suffice
_TYPICAL_CASES = 20  # per family, if the next number allows it
_EXACT_WORK = 500_000  # products of fractions: some tenths of a second
_SUSPECTS = 200  # that are evaluated exactly; most of those outside a law's cells come first
_SHORT_BITS = 12  # a rounded float32 has so few significant bits once in 4,096 times
_MAX_NEURONS = 2000  # listing the bends of a larger network takes longer than all of the tests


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
    tolerance_scale: str
    """What that is relative to, in words."""
    integer_range: int | None
    """Integer inputs up to this size must be bit-exact; None if the reference is not max."""
    shrunk: bool
    """Whether the default counts were cut down for a large network."""
    rounds_within_cap: bool
    fault: Counterexample | None
    """A case whose exact values differ. Without one, a family fails by rounding alone."""


@dataclass(frozen=True)
class _Worst:
    """A family's worst case."""

    error: float
    scale: float
    output: Array
    expected: Array
    rows: Array
    """It, and then some typical ones: rounding in the worst case may hide a real fault."""


class Tester:
    def __init__(self, network: Network, file: FloatNetwork, reference: Reference, seed: int):
        """`network` is the exact one that `file` runs in floating point."""
        self.network, self.file, self.reference = network, file, reference
        self._rng = np.random.default_rng(seed)
        self._cases = Counter[str]()
        self._worst: dict[str, _Worst] = {}

    @np.errstate(all="ignore")  # a wrong network may overflow
    def run(self, samples: int | None, progress: Progress) -> Tests:
        """The tolerance is measured on the worst cases."""
        file, source, rng = self.file, self.reference.sampled, self._rng
        n, dtype, count = self.network.inputs, file.dtype, samples or DEFAULT_SAMPLES
        bound = file.exact_range() if self.reference.is_max else None
        if isinstance(source, SampledLaw):  # any other input would leave its cells
            listed, planned = points.on_cells(source, dtype, count, rng), 0
        else:
            listed, planned = {"all orders": points.all_orders(n, rng)}, _DRAWN_FAMILIES * count + n
        if isinstance(source, Sampled):
            landmarks = source.landmarks(rng, _LANDMARKS_PER_SAMPLE * count)
            # Below the root of the largest number, no product with a like weight overflows.
            is_safe = abs(landmarks).max(axis=1) < np.finfo(dtype).max ** 0.5
            listed["source's breakpoints"] = landmarks[is_safe]
        share = 1 if samples else _WORK / file.work / (planned + sum(map(len, listed.values())))

        def afforded(cases: int) -> int:
            return min(cases, max(_LEAST_CASES, int(cases * share)))

        families = chain((name, rows[: afforded(len(rows))]) for name, rows in listed.items())
        if planned:
            drawn = points.drawn(file, afforded(count), bound or 0, rng)
            families = chain(drawn, points.winners(n, afforded(max(count, n)), rng), families)
        for name, rows in families:
            progress(f"testing {name}")
            self._test(name, rows)
        if planned:
            self._climb(max(1, afforded(count) // _CLIMB_ROUNDS))

        progress("calibrating the tolerance")
        noise = max(self._rounding(self._worst[name]) for name in self._ranked()[:_CALIBRATED])
        margin = _MARGIN if self.reference.is_max else _ROUNDED_MARGIN
        tolerance = min(CAPS[dtype], max(_FLOOR * float(np.finfo(dtype).eps), margin * noise))
        limits = {name: 0 if name == BIT_EXACT else tolerance for name in self._worst}
        fault = self._cause_of_failure(limits)
        if isinstance(source, Sampled) and not fault:  # floats overflow there, or hide a small bend
            progress("looking far from the origin")
            far = points.far_points(file, landmarks, afforded(_FAR_CASES), rng)
            fault = self._fault_among(far, self._explained(far, tolerance))
        table = tuple(
            FamilyResult(name, self._cases[name], worst.error, worst.error <= limits[name])
            for name, worst in self._worst.items()
        )
        scale = self._scale_in_words()
        return Tests(table, dtype, tolerance, scale, bound, share < 1, noise <= CAPS[dtype], fault)

    @np.errstate(all="ignore")
    def beyond_rounding(self, known: Counterexample, tolerance: float) -> Counterexample | None:
        """`known`, or a bend of the network, where a narrow bump would be, if rounded weights
        cannot explain the difference there."""
        with suppress(OverflowError):  # no float is that far out, so the file is never run there
            (allowed,) = self._explained(np.array([known.input], float), tolerance)
            if known.gap > allowed + self.reference.slack:
                return known
        if 0 < self.network.neurons <= _MAX_NEURONS:
            with suppress(RelumaxError):  # too many variables or weights for a Function
                own = Sampled(Function.from_network(self.network))
                if len(rows := own.landmarks(self._rng, DEFAULT_SAMPLES)):
                    return self._fault_among(rows, self._explained(rows, tolerance))
        return None

    def _test(self, family: str, rows: Array) -> None:
        if not len(rows):
            return
        rows = rows.astype(self.file.dtype).astype(np.float64)
        # With finite values to expect, an output that is not finite always fails.
        outputs, expected = self.file.run(rows), np.nan_to_num(self.reference.rough(rows))
        scales = self._scales(rows)
        errors = excess(expected, outputs, scales[:, None]).max(axis=1)
        errors = (errors - self.reference.slack / scales).clip(0)
        at = errors.argmax()
        self._cases[family] += len(rows)
        if family not in self._worst or errors[at] > self._worst[family].error:
            typical = min(_TYPICAL_CASES, _EXACT_WORK // (self.network.nonzeros + 1))
            kept = rows[[at, *self._rng.permutation(len(rows))[:typical]]]
            error, scale = float(errors[at]), float(scales[at])
            self._worst[family] = _Worst(error, scale, outputs[at], expected[at], kept)

    def _ranked(self) -> list[str]:
        return sorted(self._worst, key=lambda family: -self._worst[family].error)

    def _climb(self, count: int) -> None:
        """Move from the worst input so far to worse ones nearby."""
        limit = abs(self._worst[self._ranked()[0]].rows[0]).max()
        for _ in range(_CLIMB_ROUNDS):
            centre = self._worst[self._ranked()[0]].rows[0]
            for rows in points.nearby(centre, limit, count, self._rng):
                self._test("climbing the error", rows)

    def _rounding(self, worst: _Worst) -> float:
        """The part of its error that is due to floating point, on either side."""
        if worst.error == np.inf:
            return worst.error
        case = self.reference.case(self.network, worst.rows[0])
        columns = zip(worst.output, case.actual, worst.expected, case.expected, strict=True)
        noise = max(abs(Fraction(y) - a) + abs(Fraction(e) - t) for y, a, e, t in columns)
        return float(min(noise / Fraction(worst.scale), Fraction(1)))

    def _cause_of_failure(self, limits: dict[str, float]) -> Counterexample | None:
        """A failure is rounding plus the exact difference, so one of them is over half the limit.
        Integers come first, as they are easy to read and to type."""
        for family in sorted(self._ranked(), key=lambda name: name != BIT_EXACT):
            if self._worst[family].error > limits[family]:
                rows = self._worst[family].rows
                if case := self._fault_among(rows, limits[family] / 2 * self._scales(rows)):
                    (runtime,) = self.file.run(np.array([case.input], float)).tolist()
                    return replace(case, runtime=tuple(runtime))
        return None

    def _fault_among(self, rows: Array, allowed: Array) -> Counterexample | None:
        """A row where the exact values differ by more. Float64 picks those worth a look."""
        allowed = allowed + self.reference.slack
        expected, actual = self.reference.rough(rows), self.network.evaluate(rows)
        errors = excess(expected, actual, allowed[:, None]).max(axis=1)
        for at in np.argsort(-errors)[: min(_SUSPECTS, (errors > 1).sum())]:
            if (case := self.reference.case(self.network, rows[at])).gap > allowed[at]:
                return case
        return None

    def _explained(self, rows: Array, tolerance: float) -> Array:
        """If each weight is within a share u of its true value, then to first order the output is
        within k u times the size of its sums, where k counts the factors and the final division."""
        roundings, eps = len(self.network.factors) + 1, float(np.finfo(self.file.dtype).eps)
        share = max(tolerance, roundings * eps)  # they may have been rounded many times over
        values = (value for factor in self.network.factors for value in factor.values if value)
        if all(odd_part(abs(value.numerator)).bit_length() <= _SHORT_BITS for value in values):
            # Short weights do not show which type they were rounded to, if any.
            share = min(share, roundings * max(eps, float(np.finfo(np.float32).eps)) / 2)
        assert isinstance(self.reference.sampled, Sampled | SampledLaw)
        return share * np.fmax(self.reference.sampled.sizes(rows)[0], self.file.sizes(rows))

    def _scales(self, rows: Array) -> Array:
        """Against a source: the size of the network's own sums, kept between those of the source's
        terms that matter there and of all of them."""
        if isinstance(self.reference.sampled, Sampled | SampledLaw):
            least, most = self.reference.sampled.sizes(rows)
            return np.fmin(np.fmax(least, np.fmin(self.file.sizes(rows), most)), float_info.max)
        floor = 1.0 if self.network.has_bias else float(np.finfo(self.file.dtype).tiny)
        return abs(np.hstack([rows, self.reference.rough(rows)])).max(axis=1).clip(floor)

    def _scale_in_words(self) -> str:
        if self.reference.sampled:
            return "the size of the terms at that input"
        words = "max|x|" if self.reference.is_max else "max(|x|, |f(x)|)"
        return f"{words}, or 1 if larger" if self.network.has_bias else words
