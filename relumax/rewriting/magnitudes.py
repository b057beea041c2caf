"""How far each operator can push its output, if the model's inputs are of size about 1."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from math import inf, isnan, prod

import numpy as np

from relumax.formats.onnx.folding import MOVES
from relumax.rewriting.intervals import absolute, product
from relumax.rewriting.operands import CASTS, JOINS, MEANS, SELECTIONS, TOTALS
from relumax.rewriting.tensor_facts import TOLERANCES, Bounds, Fact, Reach, constant, swamping

# A layer forgets the size of smaller inputs, or the factors of a deep model would pile up. This
# is above pixel values, and above the 316 by which BatchNormalization multiplies a dead channel.
_MODERATE = 1024


def reach_of(operator: str, operands: Sequence[Fact]) -> Reach:
    return _RULES.get(operator, _unknown)(*operands)


def limited(reach: Reach, bounds: Bounds, dtype: str | None) -> Reach:
    """Within the true bounds, and infinite where the type overflows. An end that could not be
    worked out, such as inf - inf, goes as far as it may."""
    low = -inf if isnan(reach.low) else reach.low
    high = inf if isnan(reach.high) else reach.high
    if low == high:  # Relu(x - 5) is 0 for inputs of size 1, but it is there for larger ones
        low -= 1
        high += 1
    low, high = np.clip([low, high], bounds.low, bounds.high).tolist()
    largest = float(np.finfo(dtype).max) if dtype in TOLERANCES else inf
    return replace(reach, low=-inf if low < -largest else low, high=inf if high > largest else high)


def merged(*facts: Fact) -> Reach:
    """For values that are taken from any of the tensors."""
    reaches = [fact.reach for fact in facts] or [Reach()]
    nonzero = [reach for reach in reaches if reach.size] or reaches
    return Reach(
        min(reach.low for reach in reaches),
        max(reach.high for reach in reaches),
        max(reaches, key=lambda reach: reach.size).source,
        min(reach.scale for reach in nonzero),
    )


def _either_sign(size: float, *facts: Fact) -> Reach:
    return Reach(-size, size, merged(*facts).source)


def _unknown(*operands: Fact) -> Reach:
    """It may pass on any extreme value, with either sign, and shrink the ordinary ones."""
    return _either_sign(max(merged(*operands).size, 1.0), *operands)


def _added(a: Fact, b: Fact) -> Fact:
    whole = merged(a, b)
    scale = whole.scale
    for shift, other in (a, b), (b, a):
        # A larger shift may cancel the ordinary values, as in 1e9 * mask - 1e9.
        if shift.value is not None and shift.reach.size < other.reach.scale / 2:
            scale = other.reach.scale
    low = a.reach.low + b.reach.low
    high = a.reach.high + b.reach.high
    return Fact(reach=Reach(low, high, whole.source, scale))


def _difference(a: Fact, b: Fact) -> Reach:
    return _added(a, replace(b, reach=b.reach.negated())).reach


def _product(a: Fact, b: Fact) -> Reach:
    whole = merged(a, b)
    ends = product(a.reach, b.reach)
    scale = whole.scale
    for factor, other in (a, b), (b, a):
        is_uniform = factor.value is not None and factor.reach.low == factor.reach.high
        may_be_indicator = absolute(other.bounds).high < inf
        if is_uniform and factor.reach.size < inf and not may_be_indicator:
            scale = max(1.0, other.reach.scale * factor.reach.size)
    return Reach(ends.low, ends.high, whole.source, scale)


def _reciprocal(x: Fact) -> Fact:
    if x.value is not None:
        return constant(x.reach.source, np.asarray(1 / x.value.astype(np.float64)))
    least = absolute(x.bounds).low
    size = 1 / least if least else inf
    if x.bounds.low >= 0:
        return Fact(reach=Reach(0.0, size))
    if x.bounds.high <= 0:
        return Fact(reach=Reach(-size, 0.0))
    # An exact 0 gives +inf. A tiny negative number gives a huge one, which a floor can rule out.
    largest = float(np.finfo(x.dtype if x.dtype in TOLERANCES else "float32").max)
    return Fact(reach=Reach(-largest / 2, inf))


def _logarithm(x: Fact) -> Reach:
    low = float(np.log(x.bounds.low)) if x.bounds.low > 0 else -inf
    return Reach(min(low, -1.0), max(float(np.log(max(x.reach.high, 1.0))), 1.0))


def _inverse_tanh(x: Fact) -> Reach:
    low = float(np.arctanh(max(x.bounds.low, -1.0)))
    high = float(np.arctanh(min(x.bounds.high, 1.0)))
    return Reach(low, high)


def _tangent(x: Fact) -> Reach:
    if absolute(x.bounds).high >= np.pi / 2:
        return Reach(-inf, inf)
    return Reach(float(np.tan(x.bounds.low)), float(np.tan(x.bounds.high)))


def _exponential(x: Fact) -> Reach:
    return Reach(0.0, float(np.exp(x.reach.high)), x.reach.source)


def _power(base: Fact, exponent: Fact) -> Reach:
    size = float(np.power(max(base.reach.size, 1.0), max(exponent.reach.high, 1.0)))
    if exponent.reach.low < 0:
        size = max(size, float(np.power(absolute(base.bounds).low, exponent.reach.low)))
    scale = float(np.power(base.reach.scale, exponent.reach.low))
    low = 0.0 if base.nonnegative else -size
    return Reach(low, size, merged(base, exponent).source, max(1.0, scale))


def _extremum(pick: Callable[[list[float]], float], *operands: Fact) -> Reach:
    low = pick([fact.reach.low for fact in operands])
    high = pick([fact.reach.high for fact in operands])
    kept = [fact for fact in operands if low == fact.reach.low or high == fact.reach.high]
    return Reach(low, high, merged(*kept).source, merged(*operands).scale)


def _clipped(x: Fact, low: Fact, high: Fact) -> Reach:
    return _extremum(min, Fact(reach=_extremum(max, x, low)), high)


def _leaky(x: Fact, slope: Fact) -> Reach:
    negative = replace(x, reach=replace(x.reach, high=0.0))
    return merged(x, Fact(reach=_product(negative, slope)))


def _log_softmax(x: Fact) -> Reach:
    return replace(x.reach, low=x.reach.low - x.reach.high, high=0.0)


def _dequantized(x: Fact, step: Fact, *zero: Fact) -> Reach:
    return _either_sign((x.reach.size + merged(*zero).size) * step.reach.size, x, step)


def _layer(x: Fact, weights: Fact, *bias: Fact) -> Reach:
    """The largest weight is taken as the factor of a linear layer."""
    if x.value is not None and weights.value is None:
        x, weights = weights, x
    size = x.reach.size * weights.reach.size
    scale = 1.0
    if x.reach.size < _MODERATE and size < swamping(x.dtype):
        size = max(weights.reach.size, 1.0)
    elif weights.value is not None and weights.value.size and x.reach.scale > 1:
        scale = max(1.0, x.reach.scale * float(np.median(abs(weights.value))))
    size = max(size, merged(*bias).size)
    return replace(_either_sign(size, x, weights, *bias), scale=scale)


def _gemm(a: Fact, b: Fact, alpha: Fact, c: Fact, beta: Fact) -> Reach:
    layer = Fact(reach=_layer(a, b))
    bias = Fact(value=c.value, reach=_product(c, beta))
    return _added(Fact(reach=_product(layer, alpha)), bias).reach


def _einsum(first: Fact, *others: Fact) -> Reach:
    if len(others) == 1:
        return _layer(first, others[0])
    return _either_sign(prod(fact.reach.size for fact in (first, *others)), first, *others)


def _batch_normalization(
    x: Fact, gain: Fact, bias: Fact, mean: Fact, variance: Fact, epsilon: Fact
) -> Reach:
    """(x - mean) * gain / sqrt(variance + epsilon) + bias."""
    source = merged(gain, variance).source
    if gain.value is None or variance.value is None or mean.value is None:
        least = max(variance.bounds.low, 0.0) + epsilon.reach.low
        factors = np.asarray(gain.reach.size / np.sqrt(least))
        shifts = factors * mean.reach.size
    else:
        factors = gain.value / np.sqrt(variance.value.astype(np.float64) + epsilon.reach.low)
        shifts = factors * mean.value
    return _layer(x, constant(source, factors), bias, constant(mean.reach.source, shifts))


def _normalization(x: Fact, *parameters: Fact) -> Reach:
    """The input is brought to size 1, whatever it held."""
    return _unknown(*parameters)


_RULES: dict[str, Callable[..., Reach]] = {
    **dict.fromkeys(MOVES | CASTS | SELECTIONS | MEANS | TOTALS | JOINS | {"Resize"}, merged),
    **dict.fromkeys(["Add", "Sum"], lambda *xs: reduce(_added, xs).reach),
    **dict.fromkeys(["ArgMax", "ArgMin", "Shape", "Size"], lambda *_: Reach()),
    **dict.fromkeys(["Conv", "ConvTranspose", "MatMul"], _layer),
    **dict.fromkeys(["Cosh", "Sinh"], lambda x: _either_sign(float(np.exp(x.reach.size)), x)),
    **dict.fromkeys(["GroupNormalization", "InstanceNormalization"], _normalization),
    **dict.fromkeys(["LayerNormalization", "LpNormalization", "RMSNormalization"], _normalization),
    **dict.fromkeys(["LeakyRelu", "PRelu"], _leaky),
    **dict.fromkeys(["Log", "ReduceLogSum"], lambda x, *axes: _logarithm(x)),
    **dict.fromkeys(["Max", "Relu"], lambda *xs: _extremum(max, *xs)),
    "Abs": lambda x: replace(x.reach, low=0.0, high=x.reach.size),
    "Atanh": _inverse_tanh,
    "BatchNormalization": _batch_normalization,
    "Clip": _clipped,
    "DequantizeLinear": _dequantized,
    "Div": lambda a, b: _product(a, _reciprocal(b)),
    "Einsum": _einsum,
    "Exp": _exponential,
    "Gemm": _gemm,
    "LogSoftmax": _log_softmax,
    "Min": lambda *xs: _extremum(min, *xs),
    "Mul": _product,
    "Neg": lambda x: x.reach.negated(),
    "Pow": _power,
    "Reciprocal": lambda x: _reciprocal(x).reach,
    "Sub": _difference,
    "Tan": _tangent,
}
