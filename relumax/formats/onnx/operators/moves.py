"""ONNX's operators that only move or repeat data, on constants and on traced variables."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from relumax.core.affine import Array
from relumax.formats.onnx.call import (
    DYNAMIC,
    FLOATS,
    BatchSizes,
    DependsOnBatchSize,
    NodeCall,
    RepeatedRow,
    Rule,
    Tensor,
    common_dtype,
    index_array,
    integers,
    sizes_tensor,
)
from relumax.formats.onnx.trace import FixesBatch, MixesRows, Position, Unreadable, Variable

# Exporters write "to the end" as the largest int32 or int64.
_OPEN_ENDS = (2**31 - 1, 2**63 - 1)
_UNEVEN_SPLITS_OPSET = 18


def wrapped(tensor: Tensor) -> Variable:
    """Whatever is no variable moves like a variable without a batch."""
    if isinstance(tensor, Variable):
        return tensor
    if isinstance(tensor, RepeatedRow):
        return Variable(tensor.values, tensor.batch_axis, Position())
    return Variable(tensor.values if isinstance(tensor, BatchSizes) else tensor, None, Position())


def unwrapped(moved: Variable, original: Tensor) -> Tensor:
    if isinstance(original, RepeatedRow) and moved.batch_axis is not None:
        return RepeatedRow(moved.ids, original.dtype, moved.batch_axis)
    if isinstance(original, BatchSizes):
        return sizes_tensor(moved.ids, original.dtype)
    return moved if isinstance(original, Variable) else moved.ids


def on_any_tensor(move: Callable[[NodeCall, Variable], Variable]) -> Rule:
    def operator(call: NodeCall) -> Tensor:
        return unwrapped(move(call, wrapped(call.inputs[0])), call.inputs[0])

    return operator


def full_shape(call: NodeCall, x: Variable) -> list[int]:
    """The shape for the whole batch."""
    shape = list(x.ids.shape)
    if x.batch_axis is not None:
        shape[x.batch_axis] *= call.tracing.batch
    return shape


def requested_sizes(shape: Tensor) -> list[int]:
    """The sizes that an input asks for, of which some may be multiples of `DYNAMIC`."""
    if isinstance(shape, RepeatedRow):
        raise DependsOnBatchSize
    return list(shape.values.flat) if isinstance(shape, BatchSizes) else integers(shape)


def sizes_of(call: NodeCall) -> Tensor:
    sizes = full_shape(call, wrapped(call.inputs[0]))
    return sizes_tensor(sizes[call.attributes.get("start") : call.attributes.get("end")], "int64")


def reshape(call: NodeCall, x: Variable) -> Variable:
    shape, old = requested_sizes(call.argument(1, "shape")), full_shape(call, x)
    if not call.attributes.get("allowzero"):
        shape = [old[axis] if size == 0 else size for axis, size in enumerate(shape)]
    if shape.count(-1) > 1 or any(size < -1 for size in shape):
        raise Unreadable("its shape has a negative size")
    if -1 in shape:
        known = prod(size for size in shape if size != -1)
        if prod(old) % known and x.batch_axis is not None:
            raise MixesRows
        shape[shape.index(-1)] = prod(old) // known
    return _reshaped(call, x, shape)


def flatten(call: NodeCall, x: Variable) -> Variable:
    old, axis = full_shape(call, x), call.attributes.get("axis", 1)
    if abs(axis) > len(old):
        raise Unreadable(f"its input has no axis {axis}")
    return _reshaped(call, x, [prod(old[:axis]), prod(old[axis:])])


def _reshaped(call: NodeCall, x: Variable, shape: list[int]) -> Variable:
    old, batch = full_shape(call, x), call.tracing.batch
    if prod(shape) != prod(old):
        if x.batch_axis is not None and prod(shape) == x.ids.size:
            raise FixesBatch(call.label)
        raise Unreadable("its shape does not fit its input")
    if x.batch_axis is None:
        return x.moved(x.ids.reshape(shape), None)
    for axis, size in enumerate(shape):
        if prod(shape[:axis]) == prod(old[: x.batch_axis]) and size % batch == 0:
            return x.moved(x.ids.reshape(*shape[:axis], size // batch, *shape[axis + 1 :]), axis)
    raise MixesRows


def squeeze(call: NodeCall, x: Variable) -> Variable:
    listed = call.integers(1, "axes")
    if listed == [] and 1 in x.ids.shape:
        raise Unreadable("its list of axes is empty, which runtimes take as all or as none")
    batch_may_be_one = (
        call.tracing.batch == DYNAMIC
        and x.batch_axis is not None
        and x.ids.shape[x.batch_axis] == 1
    )
    if listed is None:
        if batch_may_be_one:
            call.tracing.differs_for_one_row = call.label
        return x.squeezed([axis for axis, size in enumerate(full_shape(call, x)) if size == 1])
    axes = normalize_axis_tuple(listed, x.ids.ndim)
    if batch_may_be_one and x.batch_axis in axes:
        raise FixesBatch(call.label)
    return x.squeezed(axes)


def unsqueeze(call: NodeCall, x: Variable) -> Variable:
    listed = integers(call.argument(1, "axes"))
    rank = x.ids.ndim + len(listed)
    new = normalize_axis_tuple(listed, rank)
    old = [axis for axis in range(rank) if axis not in new]
    return x.moved(np.expand_dims(x.ids, new), None if x.batch_axis is None else old[x.batch_axis])


def transpose(call: NodeCall, x: Variable) -> Variable:
    order = list(call.attributes.get("perm", reversed(range(x.ids.ndim))))
    if sorted(order) != list(range(x.ids.ndim)):
        raise Unreadable("its perm does not list each axis once")
    batch_axis = None if x.batch_axis is None else order.index(x.batch_axis)
    return x.moved(x.ids.transpose(order), batch_axis)


def gather(call: NodeCall, x: Variable) -> Variable:
    indices = index_array(call.inputs[1])
    axis = normalize_axis_index(call.attributes.get("axis", 0), x.ids.ndim)
    x.check_not_batch(axis)
    call.trace.spend(indices.size * x.ids.size // max(1, x.ids.shape[axis]))
    batch_axis = x.batch_axis
    if batch_axis is not None and batch_axis > axis:
        batch_axis += indices.ndim - 1
    return x.moved(np.take(x.ids, indices, axis), batch_axis)


def sliced(call: NodeCall, x: Variable) -> Variable:
    starts, ends = integers(call.argument(1, "starts")), integers(call.argument(2, "ends"))
    listed = call.integers(3, "axes") or list(range(len(starts)))
    steps = call.integers(4, "steps") or [1] * len(starts)
    axes = normalize_axis_tuple(listed, x.ids.ndim)
    sizes = full_shape(call, x)
    cuts = [slice(None)] * x.ids.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if start == 0 and step == 1 and (end in _OPEN_ENDS or end >= sizes[axis]):
            continue
        x.check_not_batch(axis)
        if step < 0 and end in _OPEN_ENDS:
            raise Unreadable(f"it steps back to {end}, which runtimes take as all or as nothing")
        # ONNX clamps a start before the first element to that element, also when going backwards.
        cuts[axis] = slice(max(start, -sizes[axis]), end, step)
    return x.moved(x.ids[tuple(cuts)], x.batch_axis)


def concat(call: NodeCall) -> Tensor:
    parts, dtype = list(map(wrapped, call.inputs)), common_dtype(call.inputs)
    variables = [tensor for tensor in call.inputs if isinstance(tensor, Variable)]
    # The axis could be left out before opset 4.
    axis = normalize_axis_index(call.attributes.get("axis", 1), parts[0].ids.ndim)
    for part in parts:
        part.check_not_batch(axis)
    if variables:
        parts = [_beside(call, tensor, variables[0]) for tensor in call.inputs]
    if len({part.batch_axis for part in parts}) > 1:
        raise MixesRows
    call.trace.spend(sum(part.ids.size for part in parts))
    ids = np.concatenate([part.ids for part in parts], axis)
    if variables:
        return replace(variables[0], ids=ids, position=max(part.position for part in parts))
    if parts[0].batch_axis is not None:
        return RepeatedRow(ids, dtype, parts[0].batch_axis)
    if any(isinstance(tensor, BatchSizes) for tensor in call.inputs):
        return sizes_tensor(ids, dtype)
    return ids


def _beside(call: NodeCall, tensor: Tensor, variable: Variable) -> Variable:
    """A part to join to the variable. A constant must be the same for each row of the batch."""
    if isinstance(tensor, Variable):
        return tensor
    if isinstance(tensor, BatchSizes):
        row, axis = tensor.values, wrapped(tensor).batch_axis
    else:
        row, axis = tensor, variable.batch_axis
        if axis is not None:
            row = _first_row(call, tensor, variable, axis)
    return variable.moved(call.trace.constants(row), axis)


def _first_row(call: NodeCall, constant: Array, variable: Variable, axis: int) -> Array:
    length = variable.ids.shape[axis]
    # onnxruntime does not look at the shape of an empty part, so that fixes nothing.
    if constant.shape[axis] == length and constant.size and variable.ids.size:
        raise FixesBatch(call.label)
    if constant.shape[axis] != length * call.tracing.batch:
        raise MixesRows
    first, *others = np.split(constant, call.tracing.batch, axis)
    if not all(np.array_equal(first, other) for other in others):
        raise MixesRows
    return first


def split(call: NodeCall) -> list[Tensor]:
    x, count = wrapped(call.inputs[0]), call.outputs
    axis = normalize_axis_index(call.attributes.get("axis", 0), x.ids.ndim)
    x.check_not_batch(axis)
    length, sizes = x.ids.shape[axis], call.integers(1, "split")
    if not sizes:
        part_length = (length + count - 1) // count  # rounded up
        sizes = [part_length] * call.attributes.get("num_outputs", count)
        if call.tracing.opset >= _UNEVEN_SPLITS_OPSET:
            sizes[-1] = length - sum(sizes[:-1])
    if len(sizes) != count or sum(sizes) != length or min(sizes) < 0:
        raise Unreadable(f"its {count} parts do not make up an axis of {length}")
    parts = np.split(x.ids, list(accumulate(sizes[:-1])), axis)
    return [unwrapped(x.moved(part, x.batch_axis), call.inputs[0]) for part in parts]


def _repeated_for_batch(call: NodeCall, constant: Array, sizes: list[int]) -> RepeatedRow:
    """The constant, broadcast to sizes of which one is a multiple of the dynamic batch."""
    axis, *others = [axis for axis, size in enumerate(sizes) if size >= DYNAMIC]
    own = [1] * (len(sizes) - constant.ndim) + list(constant.shape)
    if others or own[axis] != 1 or constant.dtype.name not in FLOATS:
        raise DependsOnBatchSize
    row = [*sizes[:axis], sizes[axis] // DYNAMIC, *sizes[axis + 1 :]]
    call.trace.spend(abs(prod(row)))
    return RepeatedRow(np.broadcast_to(constant, row), constant.dtype.name, axis)


def expand(call: NodeCall) -> Tensor:
    given, asked = call.inputs[0], requested_sizes(call.inputs[1])
    x = wrapped(given)
    rank = max(len(asked), x.ids.ndim)
    added = rank - x.ids.ndim
    batch_axis = None if x.batch_axis is None else x.batch_axis + added
    own = [1] * added + full_shape(call, x)
    asked = [1] * (rank - len(asked)) + asked
    sizes = []
    for axis, (old, new) in enumerate(zip(own, asked, strict=True)):
        if new not in (1, old) and axis == batch_axis:
            if old == DYNAMIC and new < DYNAMIC:
                raise Unreadable(
                    f"it runs on a batch of 1 or of {new}, and treats them differently"
                )
            if old == DYNAMIC or new * call.tracing.batch == old:
                raise FixesBatch(call.label)
            raise MixesRows
        if new < 0 or (new not in (1, old) and old != 1):
            raise Unreadable("its shape does not fit its input")
        sizes.append(old if new == 1 else new)
    if batch_axis is not None:
        sizes[batch_axis] //= call.tracing.batch
    if max(sizes, default=0) >= DYNAMIC:
        if isinstance(given, np.ndarray):
            return _repeated_for_batch(call, given, sizes)
        raise DependsOnBatchSize
    call.trace.spend(prod(sizes))
    return unwrapped(x.moved(np.broadcast_to(x.ids, sizes), batch_axis), given)


def tile(call: NodeCall, x: Variable) -> Variable:
    repeats = integers(call.inputs[1])
    if len(repeats) != x.ids.ndim or min(repeats, default=0) < 0 or len(call.inputs) != 2:
        raise Unreadable(f"it needs a number of repeats for each of {x.ids.ndim} axes")
    x.check_not_batch(*(axis for axis, count in enumerate(repeats) if count != 1))
    # A zero must not hide the other factors: numpy repeats one axis after another.
    call.trace.spend(x.ids.size * prod(max(1, count) for count in repeats))
    return x.moved(np.tile(x.ids, repeats), x.batch_axis)
