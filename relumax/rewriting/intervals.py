"""Interval arithmetic: bounds that hold for all inputs, and so tell signs and possible zeros."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

import numpy as np

from relumax.formats.onnx.folding import MOVES
from relumax.rewriting.operands import CASTS, JOINS, MEANS, SELECTIONS, TOTALS
from relumax.rewriting.tensor_facts import NONNEGATIVE, TOLERANCES, Bounds, Fact

_UNIT = Bounds(0.0, 1.0)
_LONGEST_AXIS = 2.0**31 - 1  # so that a length survives a Cast to int32
# Functions that tend to 0 get there: Sigmoid(-200) underflows.
_FIXED = {
    **dict.fromkeys(["HardSigmoid", "Hardmax", "Sigmoid", "Softmax"], _UNIT),
    **dict.fromkeys(["Cos", "Erf", "Sign", "Sin", "Softsign", "Tanh"], Bounds(-1.0, 1.0)),
    **dict.fromkeys(["ReduceL1", "ReduceL2", "ReduceSumSquare", "Softplus"], NONNEGATIVE),
    **dict.fromkeys(["Shape", "Size"], Bounds(1.0, _LONGEST_AXIS)),  # empty tensors aside
}


def bounds_of(operator: str, operands: Sequence[Fact], output: Fact) -> Bounds:
    """An operator without a rule can give anything."""
    if output.dtype == "bool" or (operator in CASTS and operands[0].dtype == "bool"):
        return _UNIT
    if operator in _FIXED:
        return _FIXED[operator]
    are_indices = operator == "MaxPool" and output.dtype == "int64"
    if operator not in _RULES or are_indices:
        return Bounds()
    if operator == "Mul" and operands[0] is operands[1]:
        magnitude = absolute(operands[0].bounds)
        return _rounded(product(magnitude, magnitude), output.dtype)
    return _rounded(_RULES[operator](*(fact.bounds for fact in operands)), output.dtype)


def absolute(x: Bounds) -> Bounds:
    return Bounds(max(x.low, -x.high, 0.0), max(-x.low, x.high))


def _rounded(exact: Bounds, dtype: str | None) -> Bounds:
    """Rounding keeps the order of numbers, so the ends round as the values do."""
    if np.isnan([exact.low, exact.high]).any():
        return Bounds()
    if dtype in TOLERANCES:
        return Bounds(*np.array([exact.low, exact.high]).astype(dtype).tolist())
    if dtype in ("int32", "int64"):
        limits = np.iinfo(dtype)
        if limits.min <= exact.low and exact.high <= limits.max:  # or it may wrap around
            return Bounds(float(np.floor(exact.low)), float(np.ceil(exact.high)))
        return Bounds()
    is_float = dtype is None or "float" in dtype
    return NONNEGATIVE if is_float and exact.low >= 0 else Bounds()


def _hull(*xs: Bounds) -> Bounds:
    return Bounds(min(x.low for x in xs), max(x.high for x in xs))


def _signs(x: Bounds) -> Bounds:
    return Bounds(0.0 if x.low >= 0 else -inf, 0.0 if x.high <= 0 else inf)


def _total(x: Bounds) -> Bounds:
    return Bounds(x.low if x.low >= 0 else -inf, x.high if x.high <= 0 else inf)


def _sum(*xs: Bounds) -> Bounds:
    return Bounds(sum(x.low for x in xs), sum(x.high for x in xs))


def _negated(x: Bounds) -> Bounds:
    return Bounds(-x.high, -x.low)


def product(a: Bounds, b: Bounds) -> Bounds:
    corners = np.outer([a.low, a.high], [b.low, b.high])
    corners[np.isnan(corners)] = 0  # 0 times an end that is unbounded
    return Bounds(float(corners.min()), float(corners.max()))


def _reciprocal(x: Bounds) -> Bounds:
    if x.low <= 0 <= x.high:  # even the sign is open, since 1 / -0.0 is -inf
        return Bounds()
    return Bounds(1 / x.high, 1 / x.low)


def _power(base: Bounds, exponent: Bounds) -> Bounds:
    if exponent.low == exponent.high and exponent.low % 2 == 0:
        base = absolute(base)
    if exponent.low == exponent.high and exponent.low > 0 and base.low >= 0:
        return _increasing(lambda x: np.power(x, exponent.low), base)
    return NONNEGATIVE if base.low > 0 else Bounds()


def _increasing(function: Callable[[float], float], x: Bounds) -> Bounds:
    return Bounds(float(function(x.low)), float(function(x.high)))


def _maximum(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(max(a.low, b.low), max(a.high, b.high))


def _minimum(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(min(a.low, b.low), min(a.high, b.high))


_RULES: dict[str, Callable[..., Bounds]] = {
    **dict.fromkeys(MOVES | CASTS | SELECTIONS | MEANS | JOINS, _hull),
    **dict.fromkeys(TOTALS - {"ReduceSum"}, _signs),
    "Abs": absolute,
    "Add": _sum,
    "Clip": lambda x, low, high: _minimum(_maximum(x, low), high),
    "Div": lambda a, b: product(a, _reciprocal(b)),
    "Exp": lambda x: _increasing(np.exp, x),
    "Log": lambda x: _increasing(np.log, x),
    "Max": lambda *xs: reduce(_maximum, xs),
    "Min": lambda *xs: reduce(_minimum, xs),
    "Mul": product,
    "Neg": _negated,
    "Pow": _power,
    "Reciprocal": _reciprocal,
    "ReduceSum": _total,
    "Relu": _maximum,
    "Sqrt": lambda x: _increasing(np.sqrt, _maximum(x, NONNEGATIVE)),
    "Sub": lambda a, b: _sum(a, _negated(b)),
    "Sum": _sum,
}
