"""The one comparison of what onnxruntime gives with what it should give: `excess`.

Its callers differ only in what they allow. A file that is written may be off by a share of its
outputs' spread, and two runs of one function by what their rounding explains.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from sys import float_info

import numpy as np

from relumax.core.affine import Array

LIMITS = {"float64": 1e-6, "float32": 1e-3, "float16": 0.1}
"""The error that each type may have, as a share of the spread. In float32, ordinary networks
stay a hundred times below it."""

# Values that a float type has computed are uncertain by some of its last places.
_LAST_PLACES = 16
# Of many outputs, some barely move by chance, as a Relu that is all but dead does. So no spread
# counts as less than this quantile of them all. Up to ten outputs each keep their own.
_LEAST_SPREAD_QUANTILE = 0.1
_QUOTED_COORDINATES = 6  # more would not fit a line


@np.errstate(all="ignore")
def excess(expected: Array, actual: Array, allowed: Array | float = 1.0) -> Array:
    """Each error, as a multiple of what is allowed. An infinity or a NaN is right just where the
    same is expected, or where there is no limit."""
    is_same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
    multiples = np.nan_to_num(abs(actual - expected) / allowed, nan=np.inf, posinf=np.inf)
    return np.where(is_same | (allowed == np.inf), 0, multiples)


@dataclass(frozen=True)
class AsRun:
    """The worst that running a file showed: the error that is largest beside what is allowed."""

    error: float
    """Infinite if the file gave no number."""
    spread: float
    """That output's greatest value less its least, or its size if it is constant."""
    allowed: float
    row: Array = field(repr=False, compare=False)
    expected: float
    actual: float
    dtype: str
    difference: float
    """The largest error in any output, over that output's size if it exceeds 1."""

    @property
    def worst_input(self) -> tuple[float, ...]:
        return tuple(self.row.tolist())

    @property
    def is_close(self) -> bool:
        return self.error <= self.allowed

    @property
    def limit(self) -> float:
        return LIMITS[self.dtype]

    def fault(self, variables: Sequence[str] = ()) -> str:
        """For a file that is not close: a clause that gives the worst input."""
        numbers = [f"{x:.12g}" for x in self.row[:_QUOTED_COORDINATES]]
        if variables:
            numbers = [f"{name} = {x}" for name, x in zip(variables, numbers, strict=False)]
        if len(self.row) > _QUOTED_COORDINATES:
            numbers.append("...")
        return (
            f"at ({', '.join(numbers)}) it gives {self.actual:.12g}, not {self.expected:.12g}; "
            f"{self.dtype} may be off by {self.limit:g} of the outputs' spread, {self.spread:.3g}"
        )


def compared(
    rows: Array,
    expected: Array,
    actual: Array,
    dtype: str,
    expected_in: str = "float64",
    slack: float = 0.0,
) -> AsRun:
    """For a file of type `dtype`, from arrays [row, input] and [row, output].

    `expected_in` is the float type that the expected values are known in, and `slack` is a
    further error that is not the file's fault.
    """
    errors = excess(expected, actual)
    is_finite = np.isfinite(expected)
    sizes = abs(expected).max(axis=0, where=is_finite, initial=0)
    highest = expected.max(axis=0, where=is_finite, initial=-np.inf)
    lowest = expected.min(axis=0, where=is_finite, initial=np.inf)
    spreads = _measurable(highest - lowest, sizes)
    # A small output may be what is left of sums as large as the others. Above 1 those may be masks.
    sums = np.maximum(sizes, min(sizes.max(), 1))
    uncertainty = _LAST_PLACES * float(np.finfo(expected_in).eps) * sums
    allowed = (LIMITS[dtype] * spreads + uncertainty + slack).clip(float_info.min)
    row, output = np.unravel_index(excess(expected, actual, allowed).argmax(), errors.shape)
    return AsRun(
        error=float(errors[row, output]),
        spread=float(spreads[output]),
        allowed=float(allowed[output]),
        row=rows[row].copy(),
        expected=float(expected[row, output]),
        actual=float(actual[row, output]),
        dtype=dtype,
        difference=float((errors / np.maximum(sizes, 1)).max()),
    )


def coarsest(dtypes: Iterable[str]) -> str:
    return max(dtypes, key=LIMITS.__getitem__)


def worst_of(results: Iterable[AsRun]) -> AsRun:
    results = list(results)
    worst = max(results, key=lambda result: result.error / result.allowed)
    return replace(worst, difference=max(result.difference for result in results))


def _measurable(spreads: Array, sizes: Array) -> Array:
    """A constant output has no spread. Its size stands in; for 0, the widest spread, or 1."""
    varies = spreads > 0
    if not varies.any():
        return np.where(sizes > 0, sizes, 1.0)
    least = np.quantile(spreads[varies], _LEAST_SPREAD_QUANTILE, method="lower")
    constants = np.where(sizes > 0, sizes, spreads.max())
    return np.maximum(np.where(varies, spreads, constants), least)
