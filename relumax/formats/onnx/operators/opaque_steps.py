"""BatchNormalization and Cast, whose roots and roundings are no rational maps."""

from dataclasses import replace
from math import isqrt

import numpy as np
from onnx import helper

from relumax.core.affine import Array, objects
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, Q, exact
from relumax.formats.loaded import Opaque
from relumax.formats.onnx.call import FLOATS, BatchSizes, DependsOnBatchSize, NodeCall, Tensor
from relumax.formats.onnx.operators.constants import converted
from relumax.formats.onnx.operators.linear import factors, past_infinities
from relumax.formats.onnx.operators.moves import check_inference
from relumax.formats.onnx.trace import Unreadable, Variable

_DEFAULT_EPSILON = float(np.float32(1e-5))  # attributes are float32
_ROOT_BITS = 64  # any number past the 53 bits of a float64 and one more would do


def _cut_out(call: NodeCall, argument: Variable) -> Variable:
    """The result of the node's opaque step, as a new input."""
    ids, dtype = call.trace.new_inputs(argument.shape), call.inputs[0].dtype
    result = Variable(ids, argument.batch_axis, dtype=dtype)
    call.tracing.cut_out[call.outputs[0]] = replace(argument, dtype=dtype), result
    return result


def cast(call: NodeCall) -> Tensor:
    """Cast and CastLike."""
    x, trace, name = call.inputs[0], call.trace, call.outputs[0]
    if call.operator == "CastLike":
        dtype = np.dtype(call.inputs[1].dtype)
    else:
        dtype = helper.tensor_dtype_to_np_dtype(call.attributes["to"])
    if dtype == x.dtype:
        return x
    if isinstance(x, BatchSizes):
        if dtype.name not in ("int32", "int64"):
            raise DependsOnBatchSize
        return replace(x, dtype=dtype.name)
    if not isinstance(x, Variable):
        return converted(call, x, dtype)
    if dtype.kind in "iub":
        raise NotReluNetwork(f"rounds to {dtype.name}")
    if dtype.name not in FLOATS:
        raise Unreadable(f"it casts to {dtype.name}")
    if name in call.tracing.cuts:
        x = past_infinities(trace, x, lambda finite: _cut_out(call, finite))
    elif FLOATS.index(dtype.name) > FLOATS.index(x.dtype):
        call.tracing.opaque[name] = Opaque(call.label, widens_to=dtype.name)
    else:
        call.tracing.opaque[name] = Opaque(call.label, rounds_to=dtype.name)
        call.remark(
            f"rounds {x.dtype} values to {dtype.name}. The exact network leaves that rounding out"
        )
        if call.tracing.as_computed:  # a step of its own, for the value that is rounded
            x = past_infinities(trace, x, lambda finite: trace.sum((finite, ONE)))
    return replace(x, dtype=dtype.name)


def batch_normalization(call: NodeCall) -> Variable:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, by channel."""
    check_inference(call, call.attributes.get("training_mode") or len(call.outputs) > 1)
    (x, _), trace = factors(*call.inputs[:2]), call.trace
    if len(call.variables) > 1 or x is not call.inputs[0]:
        raise Unreadable("its scale, bias, mean or variance depends on the input")
    if x.ndim > 1:
        x.check_not_batch(1)
    scale, bias, mean, variance = (_by_channel(call, given) for given in call.inputs[1:])
    squares = variance + exact(call.attributes.get("epsilon", _DEFAULT_EPSILON))
    if (squares <= 0).any():
        raise Unreadable("its variance plus epsilon is not positive")
    if call.outputs[0] in call.tracing.cuts:
        quotient = _cut_out(call, trace.sum((x, ONE), (-mean, ONE)))
        return trace.sum((quotient, scale), (bias, ONE))
    roots = objects([_square_root(1 / square) for square in squares.flat]).reshape(squares.shape)
    factor = scale * roots
    if ((roots * roots * squares != 1) & (scale != 0)).any():
        by_element = tuple(np.broadcast_to(squares, x.shape).flat)
        call.tracing.opaque[call.outputs[0]] = Opaque(call.label, squares=by_element)
        call.remark(
            "divides by an irrational square root. 1 / sqrt(variance + epsilon) was rounded to "
            "the nearest float64, by less than 1.2e-16 of its size"
        )
    if call.tracing.as_computed:  # the mean may cancel the bias
        return trace.sum((trace.sum((x, factor), (-mean * factor, ONE)), ONE), (bias, ONE))
    return trace.sum((x, factor), (bias - mean * factor, ONE))


def _by_channel(call: NodeCall, parameter: Array) -> Array:
    """Exactly, and shaped to broadcast against the input."""
    channels, *lengths = call.inputs[0].shape[1:] or (1,)  # a vector is one channel
    is_spatial = call.attributes.get("spatial", 1)
    if parameter.shape != ((channels,) if is_spatial else (channels, *lengths)):
        raise Unreadable(f"a parameter has the shape {parameter.shape}, for {channels} channels")
    numbers = call.budget.exactly(parameter)
    return numbers.reshape(channels, *[1] * len(lengths)) if is_spatial else numbers


def _square_root(square: Q) -> Q:
    """The root if it is rational, and otherwise the nearest float64."""
    numerator, denominator = int(square.numerator), int(square.denominator)
    # sqrt(n / d) = sqrt(n d) / d, and n d is a square exactly if that is rational.
    product = numerator * denominator
    if isqrt(product) ** 2 == product:
        return Q(isqrt(product), denominator)
    # The root lies strictly between two neighbouring multiples of 1 / scale. These are so close
    # that all numbers between them round alike, so their midpoint stands in for it.
    scale = 2 ** (_ROOT_BITS + denominator.bit_length())
    below = isqrt(numerator * scale**2 // denominator)
    return exact((2 * below + 1) / (2 * scale))
