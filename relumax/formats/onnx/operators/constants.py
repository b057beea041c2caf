"""Operators that are linear in no variable, on the constants where exporters leave them."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.call import NodeCall, Rule, common_dtype
from relumax.formats.onnx.operators.linear import exactly
from relumax.formats.onnx.operators.numbers import in_type
from relumax.formats.onnx.trace import FOLD_CONSTANTS, Unreadable, Variable

WITH_ONE_RESULT: dict[str, Callable[..., Array]] = {
    "Sqrt": np.sqrt,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Sign": np.sign,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
}
"""IEEE 754 leaves a runtime no choice in these, as it does in Exp or Log."""
_LARGEST_EXPONENT = 64  # exact powers grow with it


def by_element(function: Callable[..., Array]) -> Rule:
    def rule(call: NodeCall) -> Array:
        if "axis" in call.attributes:
            raise Unreadable("it broadcasts in the manner of opset 6")
        call.trace.spend(prod(np.broadcast_shapes(*(x.shape for x in call.inputs))))
        if function is np.sqrt and call.inputs[0].dtype.itemsize < 4:
            raise Unreadable("it takes a root in 16 bits, where runtimes differ", FOLD_CONSTANTS)
        with np.errstate(invalid="raise"):
            return np.asarray(function(*call.inputs))

    return rule


def reciprocal(call: NodeCall) -> Array:
    (x,) = call.inputs
    if not x.all():
        raise Unreadable("it divides by zero")
    inverse = np.asarray(1 / exactly(call.trace, x, x.shape))
    return in_type(inverse, x.dtype, wraps=False, rounds=True)


def power(call: NodeCall) -> Array:
    """A square is one product. Runtimes round any other power in their own ways."""
    base, exponent = call.inputs
    if "axis" in call.attributes or (exponent % 1).any() or abs(exponent).max() > _LARGEST_EXPONENT:
        raise Unreadable("runtimes differ on such a power", FOLD_CONSTANTS)
    shape = np.broadcast_shapes(base.shape, exponent.shape)
    powers = np.asarray(exactly(call.trace, base, shape) ** exponent.astype(int).astype(object))
    return in_type(powers, base.dtype, wraps=False, rounds=bool((exponent == 2).all()))


def counted(call: NodeCall) -> Array:
    """Range. Some runtimes add each step to the last value, so no value may round."""
    dtype = np.dtype(common_dtype(call.inputs))
    start, limit, step = (exactly(call.trace, x, ()).item() for x in call.inputs)
    count = max(0, -int((start - limit) // step))
    call.trace.spend(count)
    places = exactly(call.trace, np.arange(count), (count,))
    return in_type(start + step * places, dtype, wraps=False, rounds=False)


def dequantize(call: NodeCall) -> Array:
    """(x - zero point) * scale, rounded once to the type of the scale."""
    if any(isinstance(tensor, Variable) for tensor in call.inputs):
        raise Unreadable("its scale depends on the input")
    x, scale, zero = call.inputs[0], call.inputs[1], call.argument(2, "zero_point")
    wanted = call.attributes.get("output_dtype")
    if wanted and helper.tensor_dtype_to_np_dtype(wanted) != scale.dtype:
        raise Unreadable("its result and its scale differ in type", FOLD_CONSTANTS)
    call.trace.spend(x.size)
    steps = x.astype(np.float64) - (0 if zero is None else _spread(call, zero))
    if (steps.astype(np.float32) != steps).any():  # onnxruntime would round twice
        raise Unreadable("its values do not fit float32, where runtimes differ", FOLD_CONSTANTS)
    with np.errstate(over="raise"):  # the product of two float32 is exact in float64
        return np.asarray(steps * _spread(call, scale)).astype(np.float32).astype(scale.dtype)


def _spread(call: NodeCall, parameter: Array) -> Array:
    """For each element: there is one in all, one for each place of an axis, or one per block."""
    shape, numbers = call.inputs[0].shape, parameter.astype(np.float64)
    if numbers.size == 1:
        return numbers.reshape(())
    axis = normalize_axis_index(call.attributes.get("axis", 1), len(shape))
    if block := call.attributes.get("block_size"):
        return numbers.take(np.arange(shape[axis]) // block, axis).reshape(shape)
    return numbers.reshape(shape[axis], *[1] * (len(shape) - axis - 1))
