"""Keeping masks out of the ReLU layers, which round in proportion to their largest input."""

from dataclasses import replace
from math import inf, prod

import numpy as np

from relumax.core.affine import Array
from relumax.formats.onnx.shapes import MAX_PLACES
from relumax.formats.onnx.sliding import PADDING, Axis, window_table
from relumax.rewriting.mask_places import offsets_of
from relumax.rewriting.tensor_facts import UP, largest_float, swamping
from relumax.rewriting.windows import Left, Window

_NEVER_WINS = 1e7  # a smaller constant may be meant to compete with real values


def unmasked(job: Window, floor: float | None) -> Window:
    """Raises Left if a mask would reach the layers."""
    if job.n == 1 and not any(axis.before or axis.after for axis in job.pool):
        return job
    promise = "above -L" if job.side == UP else "below L"
    for x in job.inputs:
        if x.reach.towards(job.side) > job.largest:
            cause = f"{x.described(job.side)} can reach it, and would give NaN"
            # The sign of mask * -3e38 cannot be told, but a floor says that it is a mask.
            if x.reach.towards(job.side) == inf or not job.is_masked(x):
                raise Left(cause)
            if floor is None:
                raise Left(
                    f"{cause}. If it is a mask, and real values lie {promise}, give --floor L"
                )
    masked = next(filter(job.is_masked, job.inputs), None)
    if masked is None:
        return job
    job = replace(job, mask=masked.source)
    if fixed := without_fixed_masks(job):
        # A place under a finite mask wins on some inputs, which only a floor can rule out.
        if fixed.dropped is not None and (floor is None or 2 * floor > abs(fixed.dropped)):
            raise Left(
                f"{job.mask!r:.60} holds {fixed.dropped:.2g}, which would swamp the other values. "
                "If that is a mask, make it infinite, or give --floor L for values between -L and L"
            )
        return fixed
    cause = f"{masked.described(-job.side)} can reach it, and would swamp the other values"
    if floor is None:
        raise Left(f"{cause}. If those lie {promise}, give --floor L")
    highest = 2 * swamping(job.dtype)  # x + L is rounded once, by half a unit in the last place
    if floor > highest:
        raise Left(f"{cause}. So would a --floor above {int(highest):,} in {job.dtype}")
    return replace(job, floor=floor)


def without_fixed_masks(job: Window) -> Window | None:
    """None unless it has masks, and all have fixed places at which they never win."""
    if not any(map(job.is_masked, job.inputs)):
        return None
    if job.pool or job.axes:
        return _without_padding(job) or _with_members(job)
    clean = [x for x in job.inputs if not job.is_masked(x)]
    masked = [x for x in job.inputs if job.is_masked(x)]
    if not clean or any(offsets_of(x) is None for x in masked):
        return None
    bounds = tuple(x.name for x in masked)
    return replace(job, inputs=clean, sizes=(len(clean),), bounds=bounds)


def _without_padding(job: Window) -> Window | None:
    """A pool after a Pad with a mask is a padded pool."""
    pad = job.inputs[0].padding
    if not pad or job.axes or any(pad.before[:2] + pad.after[:2]):
        return None
    axes = tuple(map(_widened, job.pool, pad.before[2:], pad.after[2:]))
    has_empty_window = any(axis.has_empty_window for axis in axes)
    if has_empty_window or job.is_masked(pad.inner) or not _never_wins(job, pad.fill):
        return None
    return _dropping(replace(job, inputs=[pad.inner], pool=axes), pad.fill)


def _widened(axis: Axis, before: int, after: int) -> Axis:
    """The same windows, with so many places at the ends of the image counted as padding."""
    length = None if axis.length is None else axis.length - before - after
    return replace(axis, length=length, before=axis.before + before, after=axis.after + after)


def _with_members(job: Window) -> Window | None:
    """Drop the places that are always masked, if no others are and no window is left empty."""
    shape = job.inputs[0].shape
    offsets = offsets_of(job.inputs[0], len(shape or ()))
    if offsets is None or shape is None:
        return None
    is_dropped = _never_wins(job, offsets)
    if not is_dropped.any() or not (abs(offsets[~is_dropped]) < swamping(job.dtype)).all():
        return None

    # A reduction is a pool with one window along its axes. Along an axis that only the mask tells
    # apart, each place is a window.
    axes = dict(enumerate(job.pool, 2))
    for index, length in enumerate(shape):
        if index in job.axes:
            axes[index] = Axis(length, length or 0)
        elif index not in axes and (is_dropped != is_dropped.take([0], index)).any():
            axes[index] = Axis(length, 1)
    axes = dict(sorted(axes.items()))
    outer = [axis for index, axis in axes.items() if index not in job.axes]
    counts = [axis.count if axis.length else 0 for axis in outer]
    if not 0 < prod(counts) * job.n <= MAX_PLACES:
        return None
    pattern = is_dropped[tuple(slice(None) if index in axes else 0 for index in range(len(shape)))]
    is_masked = np.broadcast_to(pattern, [axis.length or 0 for axis in axes.values()]).flat
    table = window_table(list(axes.values()))
    table = np.flip(np.sort(np.where(is_masked[table], PADDING, table)), axis=1)  # PADDING is last
    if (table[:, 0] == PADDING).any():
        return None
    longest = int((table != PADDING).sum(axis=1).max())
    table = np.where(table == PADDING, table[:, :1], table)  # repeats change no maximum
    members = table[:, :longest].reshape(*counts, longest)
    mildest = job.side * float((job.side * offsets[is_dropped]).max())
    return _dropping(replace(job, members=members, member_axes=tuple(axes)), mildest)


def _never_wins(job: Window, offsets: Array | float) -> Array:
    return np.asarray(-job.side * offsets >= min(_NEVER_WINS, job.largest))


def _dropping(job: Window, mask: float) -> Window:
    """No value can beat a mask so large that a value beyond it would overflow the layers."""
    return replace(job, dropped=mask if abs(mask) < largest_float(job.dtype) / 2 else None)
