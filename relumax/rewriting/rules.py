"""How signs and masks pass through each operator. Without a rule, the worst is assumed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from math import inf, isnan, prod
from operator import add, mul, neg, sub, truediv

import numpy as np
import onnx
from onnx import numpy_helper

from relumax.formats.onnx.nodes import MOVES, attributes_of, held_numbers, is_standard
from relumax.formats.onnx.shapes import Typed
from relumax.rewriting import tensor_facts as facts
from relumax.rewriting.tensor_facts import TOLERANCES, Fact, Interval, constant, joined

_ZERO, _HALF, _ONE = (constant("", number) for number in (0.0, 0.5, 1.0))
# A layer forgets the size of smaller inputs, or the factors of a deep model would pile up. This
# is above pixel values, and above the 316 by which BatchNormalization multiplies a dead channel.
_MODERATE = 1024
_LONGEST_AXIS = 2.0**31 - 1  # so that a length survives a Cast to int32
# The operands that an attribute may give: by place, its name and the specification's default.
_SETTINGS: dict[str, dict[int, tuple[str, float]]] = {
    "BatchNormalization": {5: ("epsilon", 1e-5)},
    "Clip": {1: ("min", -inf), 2: ("max", inf)},
    "Gemm": {2: ("C", 0.0), 3: ("alpha", 1.0), 4: ("beta", 1.0)},
    "LeakyRelu": {1: ("alpha", 0.01)},
    "Pad": {1: ("", 0.0), 2: ("value", 0.0)},
}


def flowed(node: onnx.NodeProto, inputs: Sequence[Fact], output: Typed) -> Fact:
    """One output of a node without bodies, with what flows into it."""
    if output.value is not None:
        return constant(output.name, output.value)
    operator, attributes = node.op_type if is_standard(node) else "", attributes_of(node)
    if operator == "Pad" and attributes.get("mode", b"constant") != b"constant":
        operator = "Gather"
    operands = dict(enumerate(inputs))
    for place, (attribute, default) in _SETTINGS.get(operator, {}).items():
        if not operands.get(place, _ZERO).name:
            number = constant(output.name, attributes.get(attribute, default))
            operands[place] = replace(number, name="")
    if operator in ("Constant", "ConstantOfShape"):
        result = _held(node)
    elif operator == "MaxPool" and output.dtype == "int64":  # its Indices
        result = Fact()
    elif operator in _RULES:
        result = _RULES[operator](*operands.values())
    else:
        numbers = [constant(output.name, x) for x in attributes.values() if isinstance(x, float)]
        values = [x for x in inputs[1:] if not _is_index(x, output.dtype or inputs[0].dtype)]
        result = _unknown(*inputs[:1], *values, *numbers)
    if not attributes.get("keepdims", 1):  # its values no longer have the places of x
        result = replace(result, norms=frozenset())
    return fitted(result, output)


def fitted(x: Fact, output: Typed) -> Fact:
    """The values of x, as that tensor holds them: its reach lies within its bounds, and is infinite
    where its type overflows. An end such as inf - inf goes as far as it may."""
    bounds = _rounded(x.bounds, output.dtype)
    low = -inf if isnan(x.reach.low) else x.reach.low
    high = inf if isnan(x.reach.high) else x.reach.high
    if low == high:  # Relu(x - 5) is 0 for inputs of size 1, but it is there for larger ones
        low, high = low - 1, high + 1
    low, high = np.clip([low, high], bounds.low, bounds.high).tolist()
    largest = facts.largest_float(output.dtype) if output.dtype in TOLERANCES else inf
    reach = Interval(-inf if low < -largest else low, inf if high > largest else high)
    source = x.source or (output.name if reach.size > 1 else "")
    fact = Fact(output.name, output.type, computed=output.computed)
    return replace(fact, bounds=bounds, reach=reach, source=source, scale=x.scale, norms=x.norms)


def _rounded(exact: Interval, dtype: str | None) -> Interval:
    """Rounding keeps the order of numbers, so the ends round as the values do."""
    if dtype == "bool":
        return Interval(0.0, 1.0)
    if np.isnan([exact.low, exact.high]).any():
        return Interval()
    if dtype in TOLERANCES:
        return Interval(*np.array([exact.low, exact.high]).astype(dtype).tolist())
    if dtype in ("int32", "int64") and exact.size <= np.iinfo(dtype).max:  # or it may wrap around
        return Interval(float(np.floor(exact.low)), float(np.ceil(exact.high)))
    is_float = dtype is None or "float" in dtype
    return Interval(0.0, inf) if is_float and exact.low >= 0 else Interval()


def _is_index(x: Fact, dtype: str | None) -> bool:
    """Integers count as values only where the output, of that type, can hold them."""
    return "int" in (x.dtype or "") and x.dtype != dtype


def _held(node: onnx.NodeProto) -> Fact:
    """The numbers of a sparse Constant, or the one that a ConstantOfShape repeats."""
    attributes = attributes_of(node)
    numbers = held_numbers(attributes)
    if "sparse_value" in attributes:
        numbers = np.append(numpy_helper.to_array(attributes["sparse_value"].values), 0)
    return constant(node.output[0], 0.0 if numbers is None else numbers)


def _either_sign(size: float, *xs: Fact) -> Fact:
    return Fact(reach=Interval(-size, size), source=joined(*xs).source)


def _unknown(*xs: Fact) -> Fact:
    """It may pass on any extreme value, with either sign, and shrink the ordinary ones."""
    return _either_sign(joined(_ONE, *xs).reach.size, _ONE, *xs)


def _within(x: Fact, low: float = -inf, high: float = inf) -> Fact:
    return replace(x, bounds=Interval(low, high))


def _total(x: Fact, *axes: Fact) -> Fact:
    """The sum along some axes. Their length is not counted in the reach."""
    low, high = x.bounds.low, x.bounds.high
    return _within(facts.reduced(x), low if low >= 0 else -inf, high if high <= 0 else inf)


def _exponential(x: Fact) -> Fact:
    reach = Interval(0.0, float(np.exp(x.reach.high)))
    return Fact(bounds=x.bounds.image(np.exp), reach=reach, source=x.source)


def _logarithm(x: Fact) -> Fact:
    """It is taken to reach at least -1 and 1."""
    arguments = Interval(np.clip(x.bounds.low, 0.0, 1 / np.e), max(x.reach.high, np.e))
    return Fact(bounds=x.bounds.image(np.log), reach=arguments.image(np.log))


def _tangent(x: Fact) -> Fact:
    return Fact(reach=x.bounds.image(np.tan) if x.bounds.size < np.pi / 2 else Interval())


def _layer(x: Fact, weights: Fact, *bias: Fact) -> Fact:
    """The largest weight is taken as the factor of a linear layer."""
    if x.value is not None and weights.value is None:
        x, weights = weights, x
    size = x.reach.size * weights.reach.size
    scale = 1.0
    if x.reach.size < _MODERATE and size < facts.swamping(x.dtype):
        size = max(weights.reach.size, 1.0)
    elif weights.value is not None and weights.value.size and x.scale > 1:
        scale = max(1.0, x.scale * float(np.median(abs(weights.value))))
    size = max(size, _unknown(*bias).reach.size)
    return replace(_either_sign(size, x, weights, *bias), scale=scale)


def _einsum(*xs: Fact) -> Fact:
    return _layer(*xs) if len(xs) == 2 else _either_sign(prod(x.reach.size for x in xs), *xs)


def _batch_normalization(
    x: Fact, gain: Fact, bias: Fact, mean: Fact, variance: Fact, epsilon: Fact
) -> Fact:
    """(x - mean) * gain / sqrt(variance + epsilon) + bias."""
    if gain.value is None or variance.value is None or mean.value is None:
        factors = gain.reach.size / np.sqrt(max(variance.bounds.low, 0.0) + epsilon.reach.low)
        shifts = factors * mean.reach.size
    else:
        factors = gain.value / np.sqrt(variance.value.astype(np.float64) + epsilon.reach.low)
        shifts = factors * mean.value
    source = joined(gain, variance).source
    return _layer(x, constant(source, factors), bias, constant(mean.source, shifts))


# Operators that share a rule are one key, with spaces between them.
_SHARED_RULES: dict[str, Callable[..., Fact]] = {
    " ".join(MOVES - {"Expand", "Identity"}): lambda x, *_: joined(x),
    "Cast CastLike GlobalAveragePool GlobalMaxPool MaxPool ReduceMin": lambda x, *_: joined(x),
    "Expand Identity": lambda x, *_: x,  # these keep its norms too
    "Concat Mean": joined,
    "Pad": lambda x, amounts, fill, *_: joined(x, fill),
    "Where": lambda condition, a, b: joined(a, b),
    "Resize": lambda x, *_: _within(joined(x)),
    "ArgMax ArgMin": lambda x: Fact(),
    "Shape Size": lambda x: _within(Fact(), 1.0, _LONGEST_AXIS),  # empty tensors aside
    "Abs": abs,
    "Add Sum": lambda *xs: reduce(add, xs),
    "Div": truediv,
    "Mul": mul,
    "Neg": neg,
    "Pow": pow,
    "Sub": sub,
    "Reciprocal": lambda x: _ONE / x,
    "Sqrt": lambda x: facts.maximum(x, _ZERO) ** _HALF,
    "Max": facts.maximum,
    "Min": facts.minimum,
    "Relu": lambda x: facts.maximum(x, _ZERO),
    "Clip": lambda x, low, high: facts.minimum(facts.maximum(x, low), high),
    "LeakyRelu PRelu": lambda x, slope: joined(x, facts.minimum(x, _ZERO) * slope),
    "ReduceMax ReduceMean": lambda x, *_: facts.reduced(x),
    "ReduceSum": _total,
    "ReduceL1": lambda x, *_: _total(abs(x)),
    "ReduceL2": lambda x, *_: _within(_total(abs(x)), 0.0),  # its squares may underflow
    "ReduceSumSquare": lambda x, *_: _total(x * x),
    "ReduceLogSum": lambda x, *_: _logarithm(_total(x)),
    # Padding may count as 0, and Dropout rescales in training.
    "AveragePool Dropout": lambda x, *_: _total(joined(x, _ZERO)),
    "Exp": _exponential,
    "Log": _logarithm,
    "Tan": _tangent,
    "Atanh": lambda x: Fact(reach=x.bounds.image(lambda a: np.arctanh(np.clip(a, -1, 1)))),
    "Cosh Sinh": lambda x: _unknown(_exponential(abs(x))),
    "LogSoftmax": lambda x: _within(facts.minimum(x - x, _ZERO)),
    # Functions that tend to 0 get there: Sigmoid(-200) underflows.
    "HardSigmoid Hardmax Sigmoid Softmax": lambda x: _within(_unknown(x), 0.0, 1.0),
    "Cos Erf Sign Sin Softsign Tanh": lambda x: _within(_unknown(x), -1.0, 1.0),
    "Softplus": lambda x: _within(_unknown(x), 0.0),
    "Conv ConvTranspose MatMul": _layer,
    "Gemm": lambda a, b, c, alpha, beta: _layer(a, b) * alpha + replace(c * beta, value=c.value),
    "Einsum": _einsum,
    "QuantizeLinear": lambda x, *_: _unknown(x),
    "DequantizeLinear": lambda x, step, zero=_ZERO: (x - zero) * step,
    "BatchNormalization": _batch_normalization,
    # These bring the input to size 1, whatever it held.
    "GroupNormalization InstanceNormalization LpNormalization": lambda x, *rest: _unknown(*rest),
    "LayerNormalization RMSNormalization": lambda x, *rest: _unknown(*rest),
}
_RULES = {name: rule for names, rule in _SHARED_RULES.items() for name in names.split()}
