"""ONNX's piecewise linear operators other than Relu, as ReLUs."""

from dataclasses import replace
from functools import reduce
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from relumax.core.affine import Array
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, Q
from relumax.formats.onnx.bends import (
    BENDS,
    NEAR,
    bound_value,
    check_top,
    clip_bounds,
    top_comparators,
)
from relumax.formats.onnx.call import FixesBatch, NodeCall
from relumax.formats.onnx.operators.linear import factors
from relumax.formats.onnx.sliding import PADDING
from relumax.formats.onnx.trace import (
    Entries,
    Operand,
    Position,
    Trace,
    Unreadable,
    Variable,
    broadcast_batch_axis,
)

_PRELU_BROADCASTS_OPSET = 7
_PER_BEND = 6  # a weight, a bias and a weight out, for each of two ReLUs
_PER_COMPARISON = 8  # two weights into a ReLU and two out, and as many for the carries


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
    check_top(call.attributes, x.shape[axis], k)
    if not isinstance(x, Variable):
        call.budget.spend(x.size)
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # these can be negated
        indices = np.argsort(-sign * ranks, axis, kind="stable").take(range(k), axis)
        return [np.take_along_axis(x, indices, axis), indices.astype(np.int64)]
    x.check_not_batch(axis)
    x = x.moved(np.moveaxis(x.ids, axis, -1))
    if k == 1:
        best = extreme(call, x, sign)
        return best.moved(np.expand_dims(best.ids, axis))
    call.budget.write_out(_PER_COMPARISON * x.ids.size)  # as for the largest alone; more take more
    call.budget.spend(x.ids.size * x.shape[-1].bit_length() ** 2 // 2)  # a copy for each round
    best = _by_comparators(call.trace, x, k, sign)
    return replace(best, ids=np.moveaxis(best.ids, -1, axis))


def extreme(call: NodeCall, x: Variable, sign: int = 1) -> Variable:
    """The maximum along the last axis, which is dropped; with a sign of -1, the minimum.

    PADDING takes no part. A value that a window holds twice is compared once, and a constant that
    cannot win not at all.
    """
    trace, tracing = call.trace, call.tracing
    if not x.ids.size:
        raise Unreadable(f"it takes the {'maximum' if sign > 0 else 'minimum'} of nothing")
    if len(trace.inputs):  # comparing constants takes no weights
        call.budget.write_out(_PER_COMPARISON * (x.ids.size - x.ids[..., 0].size))
    call.budget.spend(x.ids.size)
    loser, windows = trace.constants(-sign * np.inf), x.ids.reshape(-1, x.shape[-1])
    strengths = sign * trace.values(windows)  # a variable has NaN
    is_beaten = strengths < np.fmax.reduce(strengths, axis=1, keepdims=True)
    rivals = _is_first(windows) & ~is_beaten & (windows != loser) & (windows != PADDING)
    sizes = rivals.sum(axis=1)
    ids, position = np.full(len(windows), loser), x.position
    for size in np.unique(sizes[sizes > 0]).tolist():
        chosen = sizes == size
        alike = Variable(windows[chosen][rivals[chosen]].reshape(-1, size), None, x.position)
        if tracing.as_computed and size > 1:
            best = _whole(trace, alike, sign)
        elif tracing.max_network and size > 2:  # nothing beats one ReLU for two values
            best = _by_network(trace, tracing.max_network(size), alike, sign)
        else:
            best = _by_comparators(trace, alike, 1, sign)
        ids[chosen] = best.ids.ravel()
        position = max(position, best.position)
    return replace(x, ids=ids.reshape(x.shape[:-1]), position=position)


def least(call: NodeCall, x: Variable) -> Variable:
    return extreme(call, x, sign=-1)


def _is_first(windows: Array) -> Array:
    """Whether each place is the first in its row to hold its id."""
    order = np.argsort(windows, axis=1, kind="stable")
    is_new = np.diff(np.take_along_axis(windows, order, axis=1), axis=1, prepend=PADDING) != 0
    first = np.empty(windows.shape, dtype=bool)
    np.put_along_axis(first, order, is_new, axis=1)
    return first


def _whole(trace: Trace, x: Variable, sign: int) -> Variable:
    """One step, from [windows, k] to [windows]. min(x) = -max(-x)."""
    entries = [trace.entries(x.shape, x, sign * ONE)]
    return _signed(trace, trace.record(x.moved(x.ids[:, 0]), entries, members=x.shape[1]), sign)


def _by_comparators(trace: Trace, x: Variable, k: int, sign: int) -> Variable:
    """The first k in order. For k = 1 it is a binary tree, in which neighbours meet."""
    ids, position, loser = x.ids.copy(), x.position, trace.constants(-sign * np.inf)
    for first, second in top_comparators(x.shape[-1], k):
        a, b = ids[..., first], ids[..., second]
        ordered = np.where(a == loser, (b, a), (a, b))
        if (is_open := ordered[1] != loser).any():
            results = _duel(trace, a[is_open], b[is_open], position, sign, places=min(k, 2))
            for place, result in zip(ordered, results, strict=False):
                place[is_open], position = result.ids, result.position
        ids[..., first], ids[..., second] = ordered
    return replace(x, ids=ids[..., :k], position=position)


def _duel(
    trace: Trace, a: Array, b: Array, position: Position, sign: int, places: int
) -> list[Variable]:
    """The winner, base + lead, and perhaps the runner-up, other - lead. lead = ReLU(other - base).

    Only the base of a winner passes the layer, so it is the one that is cheaper to carry. But it is
    never a constant far on the losing side: in floats, c + ReLU(y - c) loses y.
    """
    a_is_far, b_is_far = (sign * trace.values(ids) < -NEAR for ids in (a, b))
    swapped = np.where(a_is_far == b_is_far, trace.carries(b) < trace.carries(a), a_is_far)
    base, other = (Variable(np.where(swapped, *pair), None, position) for pair in ((b, a), (a, b)))
    lead = trace.sum((other, sign * ONE), (base, -sign * ONE), relu=True)
    results = []
    for start, direction in [(base, sign), (other, -sign)][:places]:
        results.append(trace.sum((start, ONE), (lead, direction * ONE)))
        _mark_signs(trace, results[-1], np.stack([a, b], axis=-1), direction)
    return results


def _by_network(trace: Trace, network: Network, x: Variable, sign: int) -> Variable:
    """A copy of the network for each row of x. min(x) = -max(-x)."""
    y, copies = _signed(trace, x, sign), x.shape[0]
    for index, layer in enumerate(network.undivided().layers):
        if index:
            y = trace.sum((y, ONE), relu=True)
        for factor in layer.factors:
            trace.budget.spend(copies * factor.nonzeros)
            rows = trace.rows((copies, factor.outputs))
            sources = np.where(factor.columns == CONSTANT, CONSTANT, y.ids[:, factor.columns])
            codes = np.tile(factor.codes, copies)
            entries = Entries(rows[:, factor.owners].ravel(), sources.ravel(), codes, factor.values)
            y = trace.record(y.moved(rows), [entries])
    y = _signed(trace, y, sign)
    _mark_signs(trace, y, x.ids[:, None, :], sign)
    return y


def _signed(trace: Trace, x: Variable, sign: int) -> Variable:
    return x if sign > 0 else trace.sum((x, -ONE))


def _mark_signs(trace: Trace, result: Variable, rivals: Array, sign: int) -> None:
    known = trace.is_never_negative(rivals)
    trace.mark_never_negative(result.ids[known.any(axis=-1) if sign > 0 else known.all(axis=-1)])
