"""ONNX's operators that only move or repeat data. Each is written for variables alone."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from math import ceil, floor, prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from relumax.core.affine import Array
from relumax.core.rational import Q, exact
from relumax.formats.onnx.call import (
    DYNAMIC,
    FLOATS,
    BatchSizes,
    DependsOnBatchSize,
    FixesBatch,
    NodeCall,
    Rule,
    Tensor,
    sizes_tensor,
)
from relumax.formats.onnx.nonlinear import Nonlinear
from relumax.formats.onnx.sliding import PADDING
from relumax.formats.onnx.trace import EXACT_COST, MixesRows, Unreadable, Variable

# Exporters write "to the end" as the largest int32 or int64.
_OPEN_ENDS = (2**31 - 1, 2**63 - 1)
_INFERENCE_BY_DEFAULT_OPSET = 7  # before it, a node trains unless it has is_test
_DEFINED_MASK_OPSET = 12
_UNEVEN_SPLITS_OPSET = 18
_RESIZE_MODES_OPSET = 11  # before it, the inputs are X and scales, and places are rounded down
_ROUNDINGS: dict[bytes, Callable[[Any], int]] = {
    b"round_prefer_floor": lambda place: ceil(2 * place) // 2,
    b"round_prefer_ceil": lambda place: (floor(2 * place) + 1) // 2,
    b"floor": floor,
    b"ceil": ceil,
}
_DIFFER = "its scale rounds to other places in float32, where runtimes differ"


def moving(move: Callable[[NodeCall, Variable], Variable | list[Variable]]) -> Rule:
    """The rule for any tensor. Where no input is a variable, numbers move as ids would."""

    def rule(call: NodeCall) -> list[Tensor]:
        given = call.inputs[0]
        moved = move(call, _movable(call, given))
        results: list[Tensor] = []
        for y in moved if isinstance(moved, list) else [moved]:
            if call.variables or y.batch_axis is not None:
                results.append(y)
            elif y.ids.dtype != given.dtype:  # some were sizes of the batch
                results.append(sizes_tensor(y.ids, str(given.dtype)))
            else:
                results.append(y.ids)
        return results

    return rule


def _movable(call: NodeCall, tensor: Tensor) -> Variable:
    if isinstance(tensor, Variable):
        return tensor
    if isinstance(tensor, BatchSizes):
        return Variable(tensor.values)
    return Variable(call.trace.constants(tensor) if call.variables else tensor)


def taken(call: NodeCall, x: Variable, axis: int, places: Array | list[int]) -> Variable:
    """These places of one axis."""
    x.check_not_batch(axis)
    call.budget.spend(len(places) * x.ids.size // max(1, x.shape[axis]))
    return x.moved(x.ids.take(places, axis))


def sizes_of(call: NodeCall) -> Tensor:
    sizes = call.full_shape(_movable(call, call.inputs[0]))
    return sizes_tensor(sizes[call.attributes.get("start") : call.attributes.get("end")], "int64")


def reshape(call: NodeCall, x: Variable) -> Variable:
    shape, old = call.integers(1, "shape", takes_batch=True), call.full_shape(x)
    if not call.attributes.get("allowzero"):
        shape = [old[axis] if size == 0 else size for axis, size in enumerate(shape)]
    if shape.count(-1) > 1 or any(size < -1 for size in shape):
        raise Unreadable("its shape has a negative size")
    if -1 in shape:
        known = prod(size for size in shape if size != -1)
        if prod(old) % known and x.batch_axis is not None:
            raise MixesRows
        shape[shape.index(-1)] = prod(old) // known
    return call.reshaped(x, shape)


def flatten(call: NodeCall, x: Variable) -> Variable:
    old, axis = call.full_shape(x), call.attributes.get("axis", 1)
    if abs(axis) > len(old):
        raise Unreadable(f"its input has no axis {axis}")
    return call.reshaped(x, [prod(old[:axis]), prod(old[axis:])])


def squeeze(call: NodeCall, x: Variable) -> Variable:
    old = call.full_shape(x)
    if call.argument(1, "axes") is None:
        if DYNAMIC in old:
            call.tracing.differs_for_one_row = call.label
        return call.reshaped(x, [size for size in old if size != 1])
    axes = normalize_axis_tuple(call.integers(1, "axes"), x.ndim)
    if not axes and 1 in x.shape:
        raise Unreadable("its list of axes is empty, which runtimes take as all or as none")
    return call.squeezed(x, axes)


def unsqueeze(call: NodeCall, x: Variable) -> Variable:
    shape, listed = call.full_shape(x), call.integers(1, "axes")
    for axis in sorted(normalize_axis_tuple(listed, x.ndim + len(listed))):
        shape.insert(axis, 1)
    return call.reshaped(x, shape)


def transpose(call: NodeCall, x: Variable) -> Variable:
    order = list(call.attributes.get("perm", reversed(range(x.ndim))))
    if sorted(order) != list(range(x.ndim)):
        raise Unreadable("its perm does not list each axis once")
    batch_axis = None if x.batch_axis is None else order.index(x.batch_axis)
    return replace(x, ids=x.ids.transpose(order), batch_axis=batch_axis)


def gather(call: NodeCall, x: Variable) -> Variable:
    axis, indices = normalize_axis_index(call.attributes.get("axis", 0), x.ndim), call.inputs[1]
    if isinstance(indices, BatchSizes):
        raise DependsOnBatchSize
    old = call.full_shape(x)
    shape = [*old[:axis], *indices.shape, *old[axis + 1 :]]
    return call.reshaped(taken(call, x, axis, indices.ravel()), shape)


def sliced(call: NodeCall, x: Variable) -> Variable:
    starts, ends = call.integers(1, "starts"), call.integers(2, "ends")
    axes = normalize_axis_tuple(call.integers(3, "axes") or range(len(starts)), x.ndim)
    steps = call.integers(4, "steps") or [1] * len(starts)
    sizes, cuts = call.full_shape(x), [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if start == 0 and step == 1 and (end in _OPEN_ENDS or end >= sizes[axis]):
            continue
        x.check_not_batch(axis)
        if step < 0 and end in _OPEN_ENDS:
            raise Unreadable(f"it steps back to {end}, which runtimes take as all or as nothing")
        # ONNX clamps a start before the first element to that element, also when going backwards.
        cuts[axis] = slice(max(start, -sizes[axis]), end, step)
    return x.moved(x.ids[tuple(cuts)])


def split(call: NodeCall, x: Variable) -> list[Variable]:
    axis = normalize_axis_index(call.attributes.get("axis", 0), x.ndim)
    x.check_not_batch(axis)
    count, length, sizes = len(call.outputs), x.shape[axis], call.integers(1, "split")
    if not sizes:
        part_length = (length + count - 1) // count  # rounded up
        sizes = [part_length] * call.attributes.get("num_outputs", count)
        if call.tracing.opset >= _UNEVEN_SPLITS_OPSET:
            sizes[-1] = length - sum(sizes[:-1])
    if len(sizes) != count or sum(sizes) != length or min(sizes) < 0:
        raise Unreadable(f"its {count} parts do not make up an axis of {length}")
    return [x.moved(part) for part in np.split(x.ids, list(accumulate(sizes[:-1])), axis)]


def concat(call: NodeCall, x: Variable) -> Variable:
    axis = normalize_axis_index(call.attributes.get("axis", 1), x.ndim)  # optional before opset 4
    parts = [x, *(_movable(call, tensor) for tensor in call.inputs[1:])]
    lead = max(call.variables or parts, key=lambda part: part.position)
    lead.check_not_batch(axis)
    call.budget.spend(sum(part.ids.size for part in parts))
    return lead.moved(np.concatenate([_row_beside(call, part, lead) for part in parts], axis))


def _row_beside(call: NodeCall, part: Variable, lead: Variable) -> Array:
    """A part without a batch must hold the same for each row of the other's."""
    axis, batch = lead.batch_axis, call.tracing.batch
    if part.batch_axis == axis:
        return part.ids
    if axis is None or part.batch_axis is not None:
        raise MixesRows
    # onnxruntime does not look at the shape of an empty part, so that fixes nothing.
    if part.shape[axis] == lead.shape[axis] and part.ids.size and lead.ids.size:
        raise FixesBatch(call.label)
    if part.shape[axis] != lead.shape[axis] * batch:
        raise MixesRows
    first, *others = np.split(part.ids, batch, axis)
    if not all(np.array_equal(first, other) for other in others):
        raise MixesRows
    return first


def expand(call: NodeCall, x: Variable) -> Variable:
    asked, batch = call.integers(1, "shape", takes_batch=True), call.tracing.batch
    x = call.reshaped(x, [1] * (len(asked) - x.ndim) + call.full_shape(x))
    row = [1] * (x.ndim - len(asked)) + asked
    if x.batch_axis is None and max(row, default=0) >= DYNAMIC:  # a constant for each row
        axis, dtype = row.index(max(row)), str(call.inputs[0].dtype)
        if x.shape[axis] != 1 or dtype not in FLOATS:
            raise DependsOnBatchSize
        ids = call.trace.constants(x.ids)
        call.budget.spend(row[axis] // DYNAMIC * ids.size)
        x = Variable(ids.repeat(row[axis] // DYNAMIC, axis), axis, dtype=dtype)
    if x.batch_axis is not None:
        own, wanted = x.shape[x.batch_axis], row[x.batch_axis]
        if wanted not in (1, own * batch):
            only_one_row = wanted == own or (own == 1 and wanted >= DYNAMIC)
            raise FixesBatch(call.label) if only_one_row else MixesRows
        row[x.batch_axis] = 1
    if max(row, default=0) >= DYNAMIC:
        raise DependsOnBatchSize
    shape = np.broadcast_shapes(x.shape, tuple(row))
    call.budget.spend(prod(shape))
    return x.moved(np.broadcast_to(x.ids, shape))


def tile(call: NodeCall, x: Variable) -> Variable:
    repeats = call.integers(1, "repeats")
    if len(repeats) != x.ndim or min(repeats, default=0) < 0 or len(call.inputs) != 2:
        raise Unreadable(f"it needs a number of repeats for each of {x.ndim} axes")
    x.check_not_batch(*(axis for axis, count in enumerate(repeats) if count != 1))
    # A zero must not hide the other factors: numpy repeats one axis after another.
    call.budget.spend(x.ids.size * prod(max(1, count) for count in repeats))
    return x.moved(np.tile(x.ids, repeats))


def pad(call: NodeCall, x: Variable) -> Variable:
    pads, listed = call.integers(1, "pads"), call.argument(3, "axes") is not None
    axes = normalize_axis_tuple(call.integers(3, "axes") if listed else range(x.ndim), x.ndim)
    if len(pads) != 2 * len(axes):
        raise Unreadable(f"it has {len(pads)} pads for {len(axes)} axes")
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        if before or after:
            x.check_not_batch(axis)
            places = _padded_places(call, x.shape[axis], before, after)
            if PADDING in places:
                x = _with_fill(call, x, axis)
            x = taken(call, x, axis, places)
    return x


def _padded_places(call: NodeCall, length: int, before: int, after: int) -> Array:
    """A negative margin removes places, before any are added: a removed one is never copied."""
    mode: Any = call.attributes.get("mode", b"constant").decode(errors="replace")
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise Unreadable(f"there is no mode {mode!r:.40}")
    start, end = max(0, -before), length - max(0, -after)
    if length + before + after < 0 or (end < start and mode != "constant"):
        raise Unreadable("it removes more places than an axis has")
    call.budget.spend(length + before + after)
    if mode == "constant":
        places = np.arange(-before, length + after)
        return np.where((places >= 0) & (places < length), places, PADDING)
    if mode == "reflect" and max(0, before, after) >= end - start:
        raise Unreadable("it reflects more places than there are, where runtimes differ")
    return np.asarray(np.pad(np.arange(start, end), (max(0, before), max(0, after)), mode))


def _with_fill(call: NodeCall, x: Variable, axis: int) -> Variable:
    """With Pad's constant in one more place of the axis, the last, which PADDING picks."""
    given = call.argument(2, "value")
    if given is None or isinstance(given, float):  # onnxruntime casts that to the input's type
        given = np.array(given or 0, call.inputs[0].dtype)
    fill = _movable(call, given)
    if isinstance(given, BatchSizes) or fill.batch_axis is not None:
        raise MixesRows
    if fill.ids.size != 1:
        raise Unreadable("its constant_value is not one number")
    ids = np.insert(x.ids, x.shape[axis], fill.ids.reshape(()), axis)
    return replace(x, ids=ids, position=max(x.position, fill.position))


def dropout(call: NodeCall) -> list[Tensor | Nonlinear]:
    """In inference it keeps every value."""
    x, ratio, trains = call.inputs[0], call.argument(1, "ratio"), call.argument(2, "training_mode")
    drops_nothing = isinstance(ratio, np.ndarray) and not ratio.any()
    check_inference(call, bool(np.any(trains)) and not drops_nothing)
    if len(call.outputs) == 1:
        return [x]
    has_batch = isinstance(x, Variable) and x.batch_axis is not None
    if has_batch or call.tracing.opset < _DEFINED_MASK_OPSET:
        return [x, Nonlinear(f"{call.label} has a mask that is not read", None, doubt=call.label)]
    return [x, np.broadcast_to(True, x.shape)]


def check_inference(call: NodeCall, trains: bool) -> None:
    is_old = call.tracing.opset < _INFERENCE_BY_DEFAULT_OPSET
    if trains or (is_old and not call.attributes.get("is_test")):
        raise Unreadable("it is in training mode; in PyTorch, call model.eval() first")


def resize(call: NodeCall, x: Variable) -> Variable:
    """To the nearest place, which only repeats and drops values."""
    if call.attributes.get("mode", b"nearest") != b"nearest":
        raise Unreadable("only its mode 'nearest' is read")
    if call.attributes.get("keep_aspect_ratio_policy", b"stretch") != b"stretch":
        raise Unreadable("it keeps the aspect ratio", "Give it the sizes that result.")
    old, is_early = call.full_shape(x), call.tracing.opset < _RESIZE_MODES_OPSET
    axes = normalize_axis_tuple(call.attributes.get("axes", range(x.ndim)), x.ndim)
    if sizes := call.integers(3, "sizes", takes_batch=True):
        scales = [Q(size, old[axis]) for axis, size in zip(axes, sizes, strict=True)]
    elif isinstance(given := call.inputs[1 if is_early else 2], np.ndarray):
        scales = [exact(scale) for scale in given.tolist()]
    else:
        raise Unreadable("its scales are no constants")
    for axis, scale in zip(axes, scales, strict=True):
        if scale == 1:
            continue
        x.check_not_batch(axis)
        length, rounded = floor(scale * old[axis]), np.float32(float(scale))
        if length < 1 or (scale < 1 and is_early):
            raise Unreadable("it shrinks an axis to nothing, or in the manner of opset 10")
        call.budget.spend(EXACT_COST * length)
        places = _resized_places(call, old[axis], length, scale)
        is_other_length = length == old[axis] or not (sizes or floor(rounded * old[axis]) == length)
        if is_other_length or places != _resized_places(call, old[axis], length, rounded):
            raise Unreadable(_DIFFER, "Resize by a whole factor.")
        x = taken(call, x, axis, places)
    return x


def _resized_places(call: NodeCall, old: int, new: int, scale: Q | np.float32) -> list[int]:
    """The place that each new one copies, computed in the type of the scale."""
    number: Any = type(scale)
    mode = call.attributes.get("coordinate_transformation_mode", b"half_pixel")
    rounding = call.attributes.get("nearest_mode", b"round_prefer_floor")
    if call.tracing.opset < _RESIZE_MODES_OPSET:
        mode, rounding = b"asymmetric", b"floor"
    if mode == b"asymmetric":
        places = [number(i) / scale for i in range(new)]
    elif new == 1 and mode in (b"pytorch_half_pixel", b"align_corners"):
        places = [0]
    elif mode in (b"half_pixel", b"pytorch_half_pixel"):
        places = [(number(i) + number(0.5)) / scale - number(0.5) for i in range(new)]
    elif mode == b"align_corners":
        places = [number(i * (old - 1)) / number(new - 1) for i in range(new)]
    else:
        raise Unreadable(f"its mode {mode.decode(errors='replace')!r:.40} is not read")
    return [min(max(int(_ROUNDINGS[rounding](place)), 0), old - 1) for place in places]
