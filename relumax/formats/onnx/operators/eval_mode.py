"""BatchNormalization and Dropout, which are linear in inference and not in training."""

from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from relumax.core.affine import Array, objects
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, Q, exact
from relumax.formats.loaded import Opaque
from relumax.formats.onnx.call import Cut, NodeCall, Operand, RepeatedRow, shape_of
from relumax.formats.onnx.nonlinear import Nonlinear
from relumax.formats.onnx.operators.linear import exactly, weighted_sum
from relumax.formats.onnx.operators.moves import wrapped
from relumax.formats.onnx.trace import FOLD_CONSTANTS, Unreadable, Variable

_DEFAULT_EPSILON = float(np.float32(1e-5))  # attributes are float32
_INFERENCE_BY_DEFAULT_OPSET = 7  # before it, a node trains unless it has is_test
_DEFINED_MASK_OPSET = 12
_ROOT_BITS = 64  # any number past the 53 bits of a float64 and one more would do


class _Trains(Unreadable):
    def __init__(self) -> None:
        super().__init__("it is in training mode; in PyTorch, call model.eval() first")


def _check_is_test(call: NodeCall) -> None:
    if call.tracing.opset < _INFERENCE_BY_DEFAULT_OPSET and not call.attributes.get("is_test"):
        raise _Trains


def batch_normalization(call: NodeCall) -> Operand:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, by channel."""
    _check_is_test(call)
    if call.attributes.get("training_mode") or call.outputs > 1:
        raise _Trains
    x = call.inputs[0]
    if isinstance(x, Variable) and x.ids.ndim > 1:
        x.check_not_batch(1)
    scale, bias, mean, variance = (_by_channel(call, given) for given in call.inputs[1:])
    squares = variance + exact(call.attributes.get("epsilon", _DEFAULT_EPSILON))
    if (squares <= 0).any():
        raise Unreadable("its variance plus epsilon is not positive")
    if call.is_cut_out:
        centred = weighted_sum(call.trace, [(x, ONE), (-mean, ONE)])
        assert isinstance(centred, Variable)
        quotient = call.cut_out(replace(centred, dtype=x.dtype))
        return weighted_sum(call.trace, [(quotient, scale), (bias, ONE)])
    roots = objects([_square_root(1 / square) for square in squares.flat]).reshape(squares.shape)
    factor = scale * roots
    is_rounded = (roots * roots * squares != 1) & (scale != 0)
    if is_rounded.any():
        if not isinstance(x, Variable):
            raise Unreadable(
                "it divides constants by an irrational root, where runtimes differ", FOLD_CONSTANTS
            )
        by_element = tuple(np.broadcast_to(squares, x.ids.shape).flat)
        call.tracing.cuts[call.name] = Cut(Opaque(call.label, squares=by_element), x)
        call.remark(
            "divides by an irrational square root. 1 / sqrt(variance + epsilon) was rounded to "
            "the nearest float64, by less than 1.2e-16 of its size"
        )
    if call.tracing.as_computed and isinstance(x, Variable):  # the mean may cancel the bias
        scaled = weighted_sum(call.trace, [(x, factor), (-mean * factor, ONE)])
        return weighted_sum(call.trace, [(scaled, ONE), (bias, ONE)])
    return weighted_sum(call.trace, [(x, factor), (bias - mean * factor, ONE)])


def _by_channel(call: NodeCall, parameter: Any) -> Array:
    """Exactly, and shaped to broadcast against the input."""
    if isinstance(parameter, Variable):
        if isinstance(call.inputs[0], Variable) and parameter is call.inputs[1]:
            raise NotReluNetwork("multiplies two variables")
        raise Unreadable("its scale, bias, mean or variance depends on the input")
    channels, *lengths = shape_of(call.inputs[0])[1:] or (1,)  # a vector is one channel
    is_spatial = call.attributes.get("spatial", 1)
    if parameter.shape != ((channels,) if is_spatial else (channels, *lengths)):
        raise Unreadable(f"a parameter has the shape {parameter.shape}, for {channels} channels")
    numbers = exactly(call.trace, parameter, parameter.shape)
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


def dropout(call: NodeCall) -> list[Any]:
    _check_is_test(call)
    x, ratio, trains = call.inputs[0], call.argument(1, "ratio"), call.argument(2, "training_mode")
    drops_nothing = isinstance(ratio, np.ndarray) and not ratio.any()
    if trains is not None and np.any(trains) and not drops_nothing:
        raise _Trains
    return [x] if call.outputs == 1 else [x, _mask(call)]


def _mask(call: NodeCall) -> Array | RepeatedRow | Nonlinear:
    """Which values Dropout kept."""
    if call.tracing.opset < _DEFINED_MASK_OPSET:
        return Nonlinear(
            f"{call.label} has a mask on which runtimes differ", None, doubt=call.label
        )
    x = wrapped(call.inputs[0])
    kept = np.broadcast_to(True, x.ids.shape)
    return kept if x.batch_axis is None else RepeatedRow(kept, "bool", x.batch_axis)
