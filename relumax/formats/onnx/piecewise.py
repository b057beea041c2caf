"""ONNX's piecewise linear operators other than Relu and the pools, on constants and variables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from relumax.core.affine import Array
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, Q, exact
from relumax.formats.onnx.bends import BENDS, NEAR, Bend, bound_value, clip_bounds
from relumax.formats.onnx.call import (
    BatchSizes,
    Call,
    DependsOnBatchSize,
    Operator,
    Tensor,
    common_dtype,
    integers,
)
from relumax.formats.onnx.linear import (
    Operand,
    broadcast_batch_axis,
    exactly,
    shape_of,
    weighted_sum,
)
from relumax.formats.onnx.maxima import extreme, top
from relumax.formats.onnx.numbers import in_type
from relumax.formats.onnx.trace import FixesBatch, Position, Trace, Unreadable, Variable

_PRELU_BROADCASTS_OPSET = 7


def _operands(tensors: Sequence[Tensor]) -> list[Operand]:
    common_dtype(tensors)
    operands = [tensor for tensor in tensors if not isinstance(tensor, BatchSizes)]
    if len(operands) < len(tensors):
        raise DependsOnBatchSize
    return operands


def _bent(trace: Trace, x: Variable, bend: Bend) -> Operand:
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


def _leaky_relu(call: Call) -> Operand:
    (x,) = _operands(call.inputs)
    bend = BENDS["LeakyRelu"](call.attributes, [])
    if isinstance(x, Variable):
        return _bent(call.trace, x, bend)
    call.trace.spend(x.size)
    alpha = -bend.hinges[1].weight
    return np.where(x < 0, alpha * x.astype(np.float64), x).astype(x.dtype)


def _hard_sigmoid(call: Call) -> Operand:
    (x,) = _operands(call.inputs)
    bend = BENDS["HardSigmoid"](call.attributes, [])
    if isinstance(x, Variable):
        return _bent(call.trace, x, bend)
    line = exact(bend.scale) * exactly(call.trace, x, x.shape) + exact(bend.shift)
    clipped = np.asarray(np.clip(line, 0, 1))
    return in_type(clipped, x.dtype, wraps=False, rounds=False)


def _abs(call: Call) -> Operand:
    (x,) = _operands(call.inputs)
    if isinstance(x, Variable):
        return _bent(call.trace, x, BENDS["Abs"](call.attributes, []))
    call.trace.spend(x.size)
    return np.asarray(abs(x))


def _prelu(call: Call) -> Operand:
    x, slope = _operands(call.inputs)
    if call.reading.opset < _PRELU_BROADCASTS_OPSET and prod(shape_of(slope)) > 1:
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


def _clip(call: Call) -> Operand:
    x = _operands([tensor for tensor in call.inputs if tensor is not None])[0]
    low, high = clip_bounds(call.attributes, call.inputs[1:])
    if isinstance(x, Variable) and not isinstance(low, Variable) and not isinstance(high, Variable):
        bend = BENDS["Clip"](call.attributes, call.inputs[1:])
        if abs(bend.constant) <= NEAR:  # a far bound would swamp x, so the bounds join in turn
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


def _max_or_min(call: Call, minimum: bool) -> Operand:
    return _elementwise_extreme(call, _operands(call.inputs), minimum)


def _elementwise_extreme(call: Call, operands: list[Operand], minimum: bool) -> Operand:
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
    return extreme(call.reading, windows, minimum)


def _reduce(call: Call, minimum: bool) -> Operand:
    (x,) = _operands(call.inputs[:1])
    shape, listed = shape_of(x), call.integers(1, "axes")
    if not listed and not call.attributes.get("noop_with_empty_axes"):
        listed = list(range(len(shape)))
    axes = sorted(set(normalize_axis_tuple(listed or [], len(shape), allow_duplicate=True)))
    keep = bool(call.attributes.get("keepdims", 1))
    if not axes:
        return x
    if not prod(shape):
        raise Unreadable("its input is empty")
    if not isinstance(x, Variable):
        call.trace.spend(x.size)
        return np.asarray((np.min if minimum else np.max)(x, tuple(axes), keepdims=keep))
    x.check_not_batch(*axes)
    kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    windows = np.moveaxis(x.ids, axes, range(-len(axes), 0)).reshape(*kept, -1)
    best = extreme(call.reading, x.moved(windows, x.batch_axis), minimum)
    return best if keep else best.squeezed(axes)


def _top_k(call: Call) -> list[Tensor]:
    """Of a variable, only the values: the reader refuses any use of the indices."""
    (x,) = _operands(call.inputs[:1])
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
    best = top(call.reading, x.moved(np.moveaxis(x.ids, axis, -1), None), k, minimum)
    return [replace(best, ids=np.moveaxis(best.ids, -1, axis), batch_axis=x.batch_axis)]


PIECEWISE: dict[str, Operator] = {
    "Max": partial(_max_or_min, minimum=False),
    "Min": partial(_max_or_min, minimum=True),
    "ReduceMax": partial(_reduce, minimum=False),
    "ReduceMin": partial(_reduce, minimum=True),
    "TopK": _top_k,
    "Clip": _clip,
    "Abs": _abs,
    "PRelu": _prelu,
    "LeakyRelu": _leaky_relu,
    "HardSigmoid": _hard_sigmoid,
}
