"""What is known about a tensor of a model without running it, and arithmetic on that.

Most of it is interval arithmetic, which acts on the bounds and on the reach alike. The reach
departs from it at a pole, where it follows the bounds.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.shapes import Typed

TOLERANCES = {"float64": 1e-9, "float32": 1e-3, "float16": 0.25}
"""The types that are rewritten, and the error allowed on values of size about 1."""
DOWN, UP = -1, 1
_NO_CAP = 65504  # exporters write the largest number of the type, and this is that of float16


@dataclass(frozen=True)
class Interval:
    low: float = -inf
    high: float = inf

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    def towards(self, side: int) -> float:
        """How far it goes from 0, DOWN or UP."""
        return self.high if side == UP else -self.low

    def image(self, increasing: Callable[[float], float]) -> Interval:
        return Interval(float(increasing(self.low)), float(increasing(self.high)))

    def __mul__(self, other: Interval) -> Interval:
        corners = np.outer([self.low, self.high], [other.low, other.high])
        corners[np.isnan(corners)] = 0  # 0 times an end that is unbounded
        return Interval(float(corners.min()), float(corners.max()))


@dataclass(frozen=True)
class Padding:
    """A tensor that is `inner` with a constant around it."""

    inner: Fact
    before: list[int]
    after: list[int]
    fill: float


@dataclass(frozen=True)
class Fact(Typed):
    bounds: Interval = Interval()
    """Its values lie within these, whatever the model's inputs are."""
    reach: Interval = Interval(-1.0, 1.0)
    """How far the model can push them, if its inputs are of size about 1. This is an estimate:
    true bounds grow so fast with depth that every model would seem to hold masks."""
    source: str = ""
    """The tensor where its most extreme value arises."""
    scale: float = 1.0
    """The size of its ordinary values, which is above 1 if all were scaled alike."""
    norms: frozenset[tuple[str, float]] = frozenset()
    """Each (x, p) for which its size is at least |x| ** p at each place of x, up to the length
    of an axis. Such a divisor leaves x moderate, however small it gets."""
    offsets: Array | None = None
    """If its extreme values have fixed places: it is these, broadcast, plus ordinary values."""
    padding: Padding | None = None

    @property
    def nonnegative(self) -> bool:
        return self.bounds.low >= 0

    @property
    def is_extreme(self) -> bool:
        return self.reach.size >= swamping(self.dtype)

    def described(self, side: int) -> str:
        """Its most extreme value on that side, in words."""
        value = side * self.reach.towards(side)
        return f"a mask or other value of about {value:.2g} from {self.source!r:.60}"

    def __neg__(self) -> Fact:
        return replace(_lifted(lambda a: Interval(-a.high, -a.low), self), value=self.value)

    def __abs__(self) -> Fact:
        # 0.0 comes first so that it wins over -0.0, whose pole has the other sign.
        result = _lifted(lambda a: Interval(max(0.0, a.low, -a.high), a.size), self)
        return _above(result, self)

    def __add__(self, other: Fact) -> Fact:
        result = _by_ends(sum, sum, self, other)
        for shift, x in (self, other), (other, self):
            # A larger shift may cancel the ordinary values, as in 1e9 * mask - 1e9.
            if shift.value is not None and shift.reach.size < x.scale / 2:
                result = replace(result, scale=x.scale)
        return _above(result, self, other) if self.nonnegative and other.nonnegative else result

    def __sub__(self, other: Fact) -> Fact:
        return self + -other

    def __mul__(self, other: Fact) -> Fact:
        if self.name and self.name == other.name:
            return self ** constant("", 2.0)
        result = _lifted(Interval.__mul__, self, other)
        for factor, x in (self.bounds, other), (other.bounds, self):
            may_be_indicator = x.bounds.size < inf
            if factor.low == factor.high and factor.size < inf and not may_be_indicator:
                result = replace(result, scale=max(1.0, x.scale * factor.size))
        return result

    def __truediv__(self, other: Fact) -> Fact:
        result = self * other._reciprocal()
        return Fact(bounds=result.bounds) if (self.name, 1.0) in other.norms else result

    def _reciprocal(self) -> Fact:
        low, high = self.bounds.low, self.bounds.high
        # Where it may be 0 even the sign is open, since 1 / -0.0 is -inf.
        bounds = Interval() if low <= 0 <= high else Interval(1 / high, 1 / low)
        if self.value is not None:
            reach = constant("", 1 / self.value.astype(np.float64)).reach
            return Fact(bounds=bounds, reach=reach, source=self.source)
        pole = float(np.divide(1, abs(self).bounds.low))
        if low >= 0 or high <= 0:
            return Fact(bounds=bounds, reach=Interval(0, pole) if low >= 0 else Interval(-pole, 0))
        # 0 gives +inf. A tiny negative number gives a huge one, which a floor can rule out.
        return Fact(reach=Interval(-largest_float(self.dtype) / 2, inf))

    def __pow__(self, exponent: Fact) -> Fact:
        least, most = exponent.reach.low, exponent.reach.high
        is_fixed = exponent.bounds.low == exponent.bounds.high
        x = abs(self) if is_fixed and least % 2 == 0 else self
        size = float(np.power(x.reach.size, [max(least, 0.0), max(most, 0.0)]).max())
        if least < 0:
            size = max(size, float(np.power(abs(x).bounds.low, least)))
        result = Fact(
            bounds=Interval(0.0, inf) if x.bounds.low > 0 else Interval(),
            reach=Interval(0.0 if x.nonnegative else -size, size),
            source=joined(x, exponent).source,
            scale=max(1.0, float(np.power(x.scale, least))),
        )
        if is_fixed and least > 0 and x.nonnegative:
            norms = frozenset((name, power * least) for name, power in _above(x, x).norms)
            return replace(result, bounds=x.bounds.image(lambda a: np.power(a, least)), norms=norms)
        return result


def constant(name: str, numbers: Array | float) -> Fact:
    array = np.asarray(numbers)
    kind = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
    if array.dtype.kind in "OUSc" or not array.size:
        return Fact(name, kind, array)
    floats = array if array.dtype.name in TOLERANCES else array.astype(np.float64)
    low, high = float(floats.min()), float(floats.max())
    ends = Interval() if np.isnan(low) else Interval(low, high)
    return Fact(name, kind, array, bounds=ends, reach=ends, source=name)


def joined(*xs: Fact) -> Fact:
    """For values that lie between values of any of the tensors, at any places."""
    return _by_ends(min, max, *xs)


def reduced(x: Fact) -> Fact:
    """The mean, or the largest, along some axes."""
    return _above(joined(x), x) if x.nonnegative else joined(x)


def maximum(*xs: Fact) -> Fact:
    return _above(_extremum(max, *xs), *(x for x in xs if x.nonnegative))


def minimum(x: Fact, *caps: Fact) -> Fact:
    result = _extremum(min, x, *caps)
    return _above(result, x) if all(cap.bounds.low >= _NO_CAP for cap in caps) else result


def _extremum(pick: Callable[..., float], *xs: Fact) -> Fact:
    result = _by_ends(pick, pick, *xs)
    kept = [x for x in xs if result.reach.low == x.reach.low or result.reach.high == x.reach.high]
    return replace(result, source=joined(*kept or xs).source)


def _lifted(rule: Callable[..., Interval], *xs: Fact) -> Fact:
    """The rule on both intervals. The largest operand gives the source, the finest the scale."""
    source = max(xs, key=lambda x: x.reach.size).source
    scale = min((x.scale for x in xs if x.reach.size), default=1.0)
    bounds, reach = rule(*(x.bounds for x in xs)), rule(*(x.reach for x in xs))
    return Fact(bounds=bounds, reach=reach, source=source, scale=scale)


def _by_ends(low: Callable[..., float], high: Callable[..., float], *xs: Fact) -> Fact:
    """With a function of the low ends, and one of the high ends."""
    return _lifted(lambda *a: Interval(low(x.low for x in a), high(x.high for x in a)), *xs)


def _above(result: Fact, *xs: Fact) -> Fact:
    """What is as large in size as some tensors is a norm of them, and has their norms."""
    own = frozenset((x.name, 1.0) for x in xs if x.name)
    return replace(result, norms=own.union(*(x.norms for x in xs)))


def largest_float(dtype: str | None) -> float:
    return float(np.finfo(dtype if dtype in TOLERANCES else "float32").max)


def swamping(dtype: str | None) -> float:
    """The size from which rounding a value hides a difference that the tolerance forbids."""
    name = dtype if dtype in TOLERANCES else "float32"
    return TOLERANCES[name] / float(np.finfo(name).eps)
