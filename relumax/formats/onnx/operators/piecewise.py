"""ONNX's piecewise linear operators other than Relu and the pools, on constants and variables."""

from dataclasses import replace
from functools import partial, reduce
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from relumax.core.affine import Array
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, Q, exact
from relumax.formats.onnx.bends import BENDS, NEAR, Bend, bound_value, clip_bounds
from relumax.formats.onnx.call import NodeCall, Operand, Tensor, common_dtype, integers, shape_of
from relumax.formats.onnx.operators.linear import (
    broadcast_batch_axis,
    exactly,
    reduced,
    weighted_sum,
)
from relumax.formats.onnx.operators.maxima import extreme, top
from relumax.formats.onnx.operators.numbers import in_type
from relumax.formats.onnx.trace import FixesBatch, Position, Trace, Unreadable, Variable

_PRELU_BROADCASTS_OPSET = 7
_PER_BEND = 6  # a weight, a bias and a weight out, for each of two ReLUs


def _bent(trace: Trace, x: Variable, bend: Bend) -> Operand:
    trace.write_out(_PER_BEND * x.ids.size)
    shape, u = x.ids.shape, x
    if bend.scale != 1 or bend.shift:
        scaled = weighted_sum(trace, [(x, np.array(bend.scale)), (np.array(bend.shift), ONE)])
        assert isinstance(scaled, Variable)
        u = scaled
    summands: list[tuple[Operand, Array | Q]] = []
    for hinge in bend.hinges:
        entries = [trace.entries(shape, u.ids, Q(hinge.sign))]
        if hinge.offset:
            entries.append(trace.entries(shape, None, np.array(hinge.offset)))
        neurons = trace.record(shape, x.batch_axis, Position(x.position.relus + 1), entries)
        summands.append((neurons, np.asarray(hinge.weight)))
    if bend.constant:
        summands.append((np.array(bend.constant), ONE))
    result = weighted_sum(trace, summands)
    if bend.never_negative and isinstance(result, Variable):
        trace.mark_never_negative(result.ids)
    return result


def leaky_relu(call: NodeCall) -> Operand:
    (x,) = call.inputs
    bend = BENDS["LeakyRelu"](call.attributes, [])
    if isinstance(x, Variable):
        return _bent(call.trace, x, bend)
    call.trace.spend(x.size)
    alpha = -bend.hinges[1].weight
    return np.where(x < 0, alpha * x.astype(np.float64), x).astype(x.dtype)


def hard_sigmoid(call: NodeCall) -> Operand:
    (x,) = call.inputs
    bend = BENDS["HardSigmoid"](call.attributes, [])
    if isinstance(x, Variable):
        return _bent(call.trace, x, bend)
    line = exact(bend.scale) * exactly(call.trace, x, x.shape) + exact(bend.shift)
    clipped = np.asarray(np.clip(line, 0, 1))
    return in_type(clipped, x.dtype, wraps=False, rounds=False)


def absolute(call: NodeCall) -> Operand:
    (x,) = call.inputs
    if isinstance(x, Variable):
        return _bent(call.trace, x, BENDS["Abs"](call.attributes, []))
    call.trace.spend(x.size)
    return np.asarray(abs(x))


def prelu(call: NodeCall) -> Operand:
    common_dtype(call.inputs)
    x, slope = call.inputs
    if call.tracing.opset < _PRELU_BROADCASTS_OPSET and prod(shape_of(slope)) > 1:
        raise Unreadable("it broadcasts in the manner of opset 6")
    if np.broadcast_shapes(shape_of(x), shape_of(slope)) != shape_of(x):
        raise Unreadable("its slope is larger than its input")
    if not isinstance(slope, Variable):
        if isinstance(x, Variable):
            return _bent(call.trace, x, BENDS["PRelu"](call.attributes, [slope]))
        call.trace.spend(x.size)
        return np.where(x < 0, slope * x, x)
    if isinstance(x, Variable):
        raise NotReluNetwork("multiplies two variables")
    return weighted_sum(call.trace, [(slope, np.minimum(x, 0)), (np.maximum(x, 0), ONE)])


def clip(call: NodeCall) -> Operand:
    common_dtype([tensor for tensor in call.inputs if tensor is not None])
    x: Operand = call.inputs[0]
    low, high = clip_bounds(call.attributes, call.inputs[1:])
    if isinstance(x, Variable) and not isinstance(low, Variable) and not isinstance(high, Variable):
        bend = BENDS["Clip"](call.attributes, call.inputs[1:])
        # A far bound would swamp x, so the bounds then join in turn.
        if abs(bend.constant) <= NEAR and not call.tracing.as_computed:
            return _bent(call.trace, x, bend)
    for bound, absent in (low, -np.inf), (high, np.inf):
        if isinstance(bound, Variable):
            if bound.ids.size != 1:
                raise Unreadable("its bound is not one number")
            if bound.batch_axis is not None:
                raise FixesBatch(call.label)
            scalar: Operand = bound.moved(bound.ids.reshape(()), None)
        elif bound_value(bound, absent) == absent:
            continue
        else:
            scalar = bound.reshape(())
            if not isinstance(x, Variable):
                scalar = scalar.astype(x.dtype)
        x = _elementwise_extreme(call, [x, scalar], minimum=absent > 0)
    return x


def max_or_min(call: NodeCall, minimum: bool) -> Operand:
    common_dtype(call.inputs)
    return _elementwise_extreme(call, call.inputs, minimum)


def _elementwise_extreme(call: NodeCall, operands: list[Operand], minimum: bool) -> Operand:
    shape = np.broadcast_shapes(*map(shape_of, operands))
    call.trace.spend(len(operands) * prod(shape))
    variables = [x for x in operands if isinstance(x, Variable)]
    constants = [x for x in operands if not isinstance(x, Variable)]
    rivals = [x.ids for x in variables]
    if constants:
        best = np.asarray(reduce(np.minimum if minimum else np.maximum, constants))
        if not variables:
            return best
        rivals.append(call.trace.constants(best))
    windows = Variable(
        np.stack([np.broadcast_to(ids, shape) for ids in rivals], axis=-1),
        broadcast_batch_axis(operands, len(shape)),
        max(x.position for x in variables),
        variables[0].dtype,
    )
    return extreme(call.tracing, windows, minimum)


def reduce_extreme(call: NodeCall, minimum: bool) -> Operand:
    return reduced(call, partial(_extreme_along, call, minimum=minimum))


def _extreme_along(call: NodeCall, x: Operand, axes: tuple[int, ...], minimum: bool) -> Operand:
    if axes and not prod(shape_of(x)):
        raise Unreadable("its input is empty")
    if not isinstance(x, Variable):
        call.trace.spend(x.size)
        return np.asarray((np.min if minimum else np.max)(x, axes, keepdims=True))
    kept = [1 if axis in axes else size for axis, size in enumerate(x.ids.shape)]
    windows = np.moveaxis(x.ids, axes, range(-len(axes), 0)).reshape(*kept, -1)
    return extreme(call.tracing, x.moved(windows, x.batch_axis), minimum)


def top_k(call: NodeCall) -> list[Tensor]:
    """Of a variable, only the values: the reader refuses any use of the indices."""
    x = call.inputs[0]
    (k,) = integers(call.argument(1, "k"))
    axis = normalize_axis_index(call.attributes.get("axis", -1), len(shape_of(x)))
    minimum = not call.attributes.get("largest", 1)
    if not 1 <= k <= shape_of(x)[axis]:
        raise Unreadable(f"it takes {k} of {shape_of(x)[axis]} values")
    if k > 1 and not call.attributes.get("sorted", 1):
        raise Unreadable("it has sorted=0, which leaves the order to the runtime")
    if not isinstance(x, Variable):
        call.trace.spend(x.size)
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # these can be negated
        order = np.argsort(ranks if minimum else -ranks, axis, kind="stable")
        indices = order.take(range(k), axis).astype(np.int64)
        return [np.take_along_axis(x, indices, axis), indices]
    x.check_not_batch(axis)
    best = top(call.tracing, x.moved(np.moveaxis(x.ids, axis, -1), None), k, minimum)
    return [replace(best, ids=np.moveaxis(best.ids, -1, axis), batch_axis=x.batch_axis)]
