"""Maxima, minima and the largest few along the last axis of a traced tensor, as ReLUs."""

from dataclasses import dataclass, replace

import numpy as np

from relumax.core.affine import Affine, Array
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE
from relumax.formats.onnx.bends import NEAR, top_comparators
from relumax.formats.onnx.call import Tracing
from relumax.formats.onnx.trace import Entries, Position, Trace, Unreadable, Variable, after

_PER_COMPARISON = 8  # two weights into a ReLU and two out, and as many for the carries


def extreme(
    tracing: Tracing, x: Variable, minimum: bool = False, present: Array | None = None
) -> Variable:
    """The maximum or minimum along the last axis, which is dropped.

    `present` is broadcast to x; where it is False, the place is ignored, whatever its id. A value
    that a window holds twice is compared once, and an infinity that cannot win not at all.
    """
    trace = tracing.trace
    x.check_not_batch(-1)
    counted = np.broadcast_to(True if present is None else present, x.ids.shape)
    if not x.ids.size or not counted.any(axis=-1).all():
        raise Unreadable(f"it takes the {'minimum' if minimum else 'maximum'} of nothing")
    trace.write_out(_PER_COMPARISON * (x.ids.size - x.ids[..., 0].size))
    trace.spend(x.ids.size)
    loser = _loser(trace, minimum)
    windows = np.where(counted, x.ids, loser).reshape(-1, x.ids.shape[-1])
    windows = np.where(_is_beaten_constant(trace, windows, minimum), loser, windows)
    rivals = _is_first(windows) & (windows != loser)
    sizes = rivals.sum(axis=1)
    ids, position = np.full(len(windows), loser), x.position
    for size in np.unique(sizes[sizes > 0]).tolist():
        chosen = sizes == size
        alike = x.moved(windows[chosen][rivals[chosen]].reshape(-1, size), None)
        if tracing.as_computed and size > 1:
            best = _whole(trace, alike, minimum)
        elif tracing.max_network and size > 2:  # nothing beats one ReLU for two values
            best = _by_network(trace, tracing.max_network(size), alike, minimum)
        else:
            best = _by_tree(trace, alike, minimum)
        ids[chosen] = best.ids.ravel()
        position = max(position, best.position)
    return replace(x, ids=ids.reshape(x.ids.shape[:-1]), position=position)


def top(tracing: Tracing, x: Variable, k: int, minimum: bool = False) -> Variable:
    """The k largest along the last axis, the largest first; or the k least, the least first."""
    if k == 1:
        best = extreme(tracing, x, minimum)
        return replace(best, ids=best.ids[..., None])
    trace = tracing.trace
    x.check_not_batch(-1)
    length = x.ids.shape[-1]
    trace.write_out(_PER_COMPARISON * x.ids.size)  # as for the largest alone; more take more
    trace.spend(x.ids.size * length.bit_length() ** 2 // 2)  # a copy for each round of the sort
    loser = _loser(trace, minimum)
    for pairs in top_comparators(length, k):
        a, b = x.ids[..., pairs.first], x.ids[..., pairs.second]
        winners, losers = np.where(a == loser, b, a), np.where(a == loser, a, b)
        open_pairs = losers != loser
        if open_pairs.any():
            duel = _duel(trace, a[open_pairs], b[open_pairs], x.position, minimum)
            best = _winner(trace, duel)
            winners[open_pairs], losers[open_pairs] = best.ids, _runner_up(trace, duel).ids
            x = replace(x, position=best.position)
        ids = x.ids.copy()
        ids[..., pairs.first], ids[..., pairs.second] = winners, losers
        x = replace(x, ids=ids)
    return replace(x, ids=x.ids[..., :k])


def _loser(trace: Trace, minimum: bool) -> int:
    """The scalar that never wins."""
    return int(trace.constants(np.array(np.inf if minimum else -np.inf)))


def _strengths(trace: Trace, ids: Array, minimum: bool) -> Array:
    """Of two constants, the stronger wins. A variable has NaN."""
    return -trace.values(ids) if minimum else trace.values(ids)


def _is_beaten_constant(trace: Trace, windows: Array, minimum: bool) -> Array:
    strengths = _strengths(trace, windows, minimum)
    return np.asarray(strengths < np.fmax.reduce(strengths, axis=1, keepdims=True))


def _is_first(windows: Array) -> Array:
    """Whether each place is the first in its row to hold its id."""
    order = np.argsort(windows, axis=1, kind="stable")
    is_new = np.diff(np.take_along_axis(windows, order, axis=1), axis=1, prepend=CONSTANT) != 0
    first = np.empty(windows.shape, dtype=bool)
    np.put_along_axis(first, order, is_new, axis=1)
    return first


def _whole(trace: Trace, x: Variable, minimum: bool) -> Variable:
    """One step, from [windows, k] to [windows]. min(x) = -max(-x)."""
    windows, size = x.ids.shape
    entries = [trace.entries(x.ids.shape, x.ids, -ONE if minimum else ONE)]
    best = trace.record((windows,), None, after(x), entries, members=size)
    return _negated(trace, best) if minimum else best


def _by_tree(trace: Trace, x: Variable, minimum: bool) -> Variable:
    """Neighbours meet in each round; an odd one waits. From [windows, k] to [windows, 1]."""
    while x.ids.shape[1] > 1:
        paired = x.ids.shape[1] // 2 * 2
        duel = _duel(trace, x.ids[:, 0:paired:2], x.ids[:, 1:paired:2], x.position, minimum)
        best = _winner(trace, duel)
        x = replace(best, ids=np.hstack([best.ids, x.ids[:, paired:]]))
    return x


@dataclass(frozen=True)
class _Duel:
    """max(base, other) = base + lead, with lead = ReLU(other - base); min mirrors it."""

    base: Array
    other: Array
    lead: Variable
    minimum: bool


def _duel(trace: Trace, a: Array, b: Array, position: Position, minimum: bool) -> _Duel:
    """Only the base of a winner passes the layer, so it is the one that is cheaper to carry.

    But it is never a constant far on the losing side: in floats, c + ReLU(y - c) loses y.
    """
    a_is_far, b_is_far = (_strengths(trace, ids, minimum) < -NEAR for ids in (a, b))
    swapped = np.where(a_is_far == b_is_far, trace.carries(b) < trace.carries(a), a_is_far)
    base, other = np.where(swapped, b, a), np.where(swapped, a, b)
    sign = -ONE if minimum else ONE
    entries = [trace.entries(a.shape, other, sign), trace.entries(a.shape, base, -sign)]
    lead = trace.record(a.shape, None, Position(position.relus + 1), entries)
    return _Duel(base, other, lead, minimum)


def _winner(trace: Trace, duel: _Duel) -> Variable:
    return _moved_by_lead(trace, duel, duel.base, is_least=duel.minimum)


def _runner_up(trace: Trace, duel: _Duel) -> Variable:
    return _moved_by_lead(trace, duel, duel.other, is_least=not duel.minimum)


def _moved_by_lead(trace: Trace, duel: _Duel, start: Array, is_least: bool) -> Variable:
    entries = [
        trace.entries(start.shape, start, ONE),
        trace.entries(start.shape, duel.lead.ids, -ONE if is_least else ONE),
    ]
    result = trace.record(start.shape, None, after(duel.lead), entries)
    _mark_signs(trace, result, np.stack([duel.base, duel.other], axis=-1), is_least)
    return result


def _mark_signs(trace: Trace, result: Variable, rivals: Array, minimum: bool) -> None:
    known = trace.is_never_negative(rivals)
    trace.mark_never_negative(result.ids[known.all(axis=-1) if minimum else known.any(axis=-1)])


def _by_network(trace: Trace, network: Network, x: Variable, minimum: bool) -> Variable:
    """A copy of the network for each row of x. min(x) = -max(-x)."""
    y = _negated(trace, x) if minimum else x
    for index, layer in enumerate(network.undivided().layers):
        if index:
            y = trace.relu(y)
        for factor in layer.factors:
            y = _mapped(trace, factor, y)
    y = _negated(trace, y) if minimum else y
    _mark_signs(trace, y, x.ids[:, None, :], minimum)
    return y


def _negated(trace: Trace, x: Variable) -> Variable:
    return trace.record(x.ids.shape, None, after(x), [trace.entries(x.ids.shape, x.ids, -ONE)])


def _mapped(trace: Trace, factor: Affine, x: Variable) -> Variable:
    copies = len(x.ids)
    trace.spend(copies * factor.nonzeros)
    rows = np.arange(copies)[:, None] * factor.outputs + factor.owners
    sources = np.where(factor.columns == CONSTANT, CONSTANT, x.ids[:, factor.columns])
    entries = Entries(rows.ravel(), sources.ravel(), np.tile(factor.codes, copies), factor.values)
    return trace.record((copies, factor.outputs), None, after(x), [entries])
