"""Keeping masks out of the ReLU layers, which round in proportion to their largest input.

Where extreme values take fixed places in a tensor, those are followed, so that windows skip them.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.formats.onnx.nodes import MOVES, attributes_of
from relumax.formats.onnx.shapes import MAX_PLACES, folded, is_small
from relumax.formats.onnx.sliding import PADDING, Axis, window_table
from relumax.rewriting.tensor_facts import UP, Fact, Padding, largest_float, swamping
from relumax.rewriting.windows import Left, Window

_NEVER_WINS = 1e7  # a smaller constant may be meant to compete with real values
# The inputs in which each operator is affine, if the others are constants.
_FIRST, _ALL = slice(1), slice(None)
_ELEMENTWISE = dict.fromkeys(["Add", "Div", "Mul", "Neg", "Sub", "Sum"], _ALL)
_ELEMENTWISE["Where"] = slice(1, None)
_AFFINE_IN = _ELEMENTWISE | dict.fromkeys([*MOVES, "Pad"], _FIRST) | {"Concat": _ALL}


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


def offsets_of(fact: Fact, rank: int = 0) -> Array | None:
    """With at least that many axes. None if extreme values can come at unknown places."""
    if fact.value is not None and is_small(fact.shape):
        return np.array(fact.value, np.float64, ndmin=rank)
    known = fact.offsets if fact.is_extreme else 0.0
    return None if known is None else np.array(known, ndmin=rank)


def offsets(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact, opset: int) -> Array | None:
    """Fact.offsets for the output of a standard node: its value if all ordinary values were 0."""
    operator = node.op_type
    if operator == "ConstantOfShape":
        return np.array(output.bounds.low)
    if operator in ("Cast", "CastLike", "Expand", "Identity"):
        return offsets_of(inputs[0])
    if operator not in _AFFINE_IN or output.shape is None or not _keeps_places(node, inputs):
        return None
    operands = inputs[_AFFINE_IN[operator]]
    rank = 0 if operator in MOVES - {"Transpose"} else len(output.shape)
    parts = [part for x in operands if (part := offsets_of(x, rank)) is not None]
    if len(parts) < len(operands):
        return None
    if operator == "Transpose":
        return parts[0].transpose(attributes_of(node).get("perm"))
    values = [x.value for x in inputs]
    values[_AFFINE_IN[operator]] = parts
    if operator in _ELEMENTWISE:
        shape = np.broadcast_shapes(*(np.shape(value) for value in values if value is not None))
        return folded(node, values, shape, opset) if is_small(shape) else None
    if any(x.shape is None for x in operands):
        return None
    shapes = [list(x.shape or ()) for x in (*operands, output)]
    for axis in range(rank):  # Concat and Pad need not write out an axis along which nothing varies
        if all(part.shape[axis] == 1 for part in parts) and len({s[axis] for s in shapes}) == 1:
            shapes = [[*sizes[:axis], 1, *sizes[axis + 1 :]] for sizes in shapes]
    if not all(map(is_small, shapes)):
        return None
    values[_AFFINE_IN[operator]] = [
        np.broadcast_to(part, [size or 0 for size in shape])
        for part, shape in zip(parts, shapes[:-1], strict=True)
    ]
    return folded(node, values, tuple(shapes[-1]), opset)


def _keeps_places(node: onnx.NodeProto, inputs: Sequence[Fact]) -> bool:
    """A factor scales the ordinary values too, so it must be constant, and ordinary itself."""
    factors = []
    if node.op_type == "Mul":
        factors = [x.value for x in inputs if x.value is not None]
    elif node.op_type != "Div":
        return node.op_type != "Pad" or padding(node, inputs) is not None
    elif inputs[1].value is not None:
        factors = [1 / inputs[1].value]
    return any((abs(factor) < swamping(inputs[0].dtype)).all() for factor in factors)


def padding(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Padding | None:
    """For a Pad node that only adds fixed amounts of a constant."""
    attributes = attributes_of(node)
    shape = inputs[0].shape
    given = {index: fact.value for index, fact in enumerate(inputs) if fact.name}
    amounts = given.get(1, attributes.get("pads"))
    fill = given.get(2, attributes.get("value", 0))
    axes = given.get(3, range(len(shape or ())))
    if shape is None or amounts is None or fill is None or axes is None:
        return None
    if attributes.get("mode", b"constant") != b"constant" or min(amounts, default=0) < 0:
        return None
    if len(amounts) != 2 * len(axes) or np.size(fill) != 1:
        return None
    ends = np.zeros((2, len(shape)), np.int64)
    ends[:, list(axes)] = np.reshape(amounts, (2, -1))
    before, after = ends.tolist()
    return Padding(inputs[0], before, after, float(np.ravel(fill)[0]))
