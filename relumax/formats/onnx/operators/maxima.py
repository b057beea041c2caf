"""Maxima, minima and the largest few along the last axis of a traced tensor, as ReLUs."""

from dataclasses import replace

import numpy as np

from relumax.core.affine import Array
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE
from relumax.formats.onnx.bends import NEAR, top_comparators
from relumax.formats.onnx.call import NodeCall
from relumax.formats.onnx.sliding import PADDING
from relumax.formats.onnx.trace import Entries, Position, Trace, Unreadable, Variable

_PER_COMPARISON = 8  # two weights into a ReLU and two out, and as many for the carries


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


def top(call: NodeCall, x: Variable, k: int, sign: int) -> Variable:
    """The k largest along the last axis, the largest first; or the k least, the least first."""
    if k == 1:
        best = extreme(call, x, sign)
        return best.moved(best.ids[..., None])
    call.budget.write_out(_PER_COMPARISON * x.ids.size)  # as for the largest alone; more take more
    call.budget.spend(x.ids.size * x.shape[-1].bit_length() ** 2 // 2)  # a copy for each round
    return _by_comparators(call.trace, x, k, sign)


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
    for pairs in top_comparators(x.shape[-1], k):
        a, b = ids[..., pairs.first], ids[..., pairs.second]
        ordered = np.where(a == loser, (b, a), (a, b))
        if (is_open := ordered[1] != loser).any():
            results = _duel(trace, a[is_open], b[is_open], position, sign, places=min(k, 2))
            for place, result in zip(ordered, results, strict=False):
                place[is_open], position = result.ids, result.position
        ids[..., pairs.first], ids[..., pairs.second] = ordered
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
