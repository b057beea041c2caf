"""ONNX's piecewise linear operators other than Relu, the pools and the reductions."""

from dataclasses import replace
from functools import reduce
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from relumax.core.affine import Array
from relumax.core.rational import ONE, Q
from relumax.formats.onnx.bends import BENDS, NEAR, bound_value, clip_bounds
from relumax.formats.onnx.call import FixesBatch, NodeCall
from relumax.formats.onnx.operators.linear import factors
from relumax.formats.onnx.operators.maxima import extreme, top
from relumax.formats.onnx.trace import Operand, Unreadable, Variable, broadcast_batch_axis

_PRELU_BROADCASTS_OPSET = 7
_PER_BEND = 6  # a weight, a bias and a weight out, for each of two ReLUs


def bend(call: NodeCall) -> Variable:
    """An operator of `BENDS`, whose other inputs are constants."""
    trace, u = call.trace, call.inputs[0]
    form = BENDS[call.operator](call.attributes, call.inputs[1:])
    call.budget.write_out(_PER_BEND * u.ids.size)
    if form.scale != 1 or form.shift:
        u = trace.sum((u, np.array(form.scale)), *_bias(form.shift))
    summands = [
        (trace.sum((u, Q(hinge.sign)), *_bias(hinge.offset), relu=True), np.asarray(hinge.weight))
        for hinge in form.hinges
    ]
    result = trace.sum(*summands, *_bias(form.constant))
    if form.never_negative:
        trace.mark_never_negative(result.ids)
    return result


def _bias(number: float) -> list[tuple[Array, Q]]:
    return [(np.array(number), ONE)] if number else []


def prelu(call: NodeCall) -> Variable:
    x, slope = call.inputs
    if call.tracing.opset < _PRELU_BROADCASTS_OPSET and prod(slope.shape) > 1:
        raise Unreadable("it broadcasts in the manner of opset 6")
    if np.broadcast_shapes(x.shape, slope.shape) != x.shape:
        raise Unreadable("its slope is larger than its input")
    if factors(x, slope)[0] is x:
        return bend(call)
    return call.trace.sum((slope, np.minimum(x, 0)), (np.maximum(x, 0), ONE))


def clip(call: NodeCall) -> Operand:
    x: Operand = call.inputs[0]
    is_bend = isinstance(x, Variable) and len(call.variables) == 1 and not call.tracing.as_computed
    # A far bound would swamp x, so the bounds then join in turn.
    if is_bend and abs(BENDS["Clip"](call.attributes, call.inputs[1:]).constant) <= NEAR:
        return bend(call)
    for bound, sign in zip(clip_bounds(call.attributes, call.inputs[1:]), (1, -1), strict=True):
        if isinstance(bound, Variable):
            x = _elementwise_extreme(call, [x, _scalar(call, bound)], sign)
        elif bound_value(bound, -sign * np.inf) != -sign * np.inf:
            scalar = bound.reshape(()) if isinstance(x, Variable) else bound.astype(x.dtype).flat[0]
            x = _elementwise_extreme(call, [x, scalar], sign)
    return x


def _scalar(call: NodeCall, bound: Variable) -> Variable:
    if bound.ids.size != 1:
        raise Unreadable("its bound is not one number")
    if bound.batch_axis is not None:
        raise FixesBatch(call.label)
    return bound.moved(bound.ids.reshape(()))


def max_or_min(call: NodeCall) -> Operand:
    return _elementwise_extreme(call, call.inputs, 1 if call.operator == "Max" else -1)


def _elementwise_extreme(call: NodeCall, operands: list[Operand], sign: int) -> Operand:
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    call.budget.spend(len(operands) * prod(shape))
    variables = [x for x in operands if isinstance(x, Variable)]
    rivals = [x.ids for x in variables]
    if constants := [x for x in operands if not isinstance(x, Variable)]:
        best = np.asarray(reduce(np.maximum if sign > 0 else np.minimum, constants))
        if not variables:
            return best
        rivals.append(call.trace.constants(best))
    ids = np.stack([np.broadcast_to(ids, shape) for ids in rivals], axis=-1)
    position = max(x.position for x in variables)
    return extreme(call, Variable(ids, broadcast_batch_axis(operands, len(shape)), position), sign)


def top_k(call: NodeCall) -> Variable | list[Array]:
    """Of a variable, only the values: the reader refuses any use of the indices."""
    x, (k,) = call.inputs[0], call.integers(1, "k")
    axis = normalize_axis_index(call.attributes.get("axis", -1), x.ndim)
    sign = 1 if call.attributes.get("largest", 1) else -1
    if not 1 <= k <= x.shape[axis]:
        raise Unreadable(f"it takes {k} of {x.shape[axis]} values")
    if k > 1 and not call.attributes.get("sorted", 1):
        raise Unreadable("it has sorted=0, which leaves the order to the runtime")
    if not isinstance(x, Variable):
        call.budget.spend(x.size)
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # these can be negated
        indices = np.argsort(-sign * ranks, axis, kind="stable").take(range(k), axis)
        return [np.take_along_axis(x, indices, axis), indices.astype(np.int64)]
    x.check_not_batch(axis)
    best = top(call, x.moved(np.moveaxis(x.ids, axis, -1)), k, sign)
    return replace(best, ids=np.moveaxis(best.ids, -1, axis))
