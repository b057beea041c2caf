"""ONNX's convolutions and pools, in which each output reads one window of an image."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from relumax.core.affine import Array, tabulate
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE
from relumax.formats.onnx.call import NodeCall, Operand, shape_of
from relumax.formats.onnx.operators.linear import (
    divided_by_counts,
    reduce_mean,
    summed,
    weighted_sum,
)
from relumax.formats.onnx.operators.maxima import extreme
from relumax.formats.onnx.operators.piecewise import reduce_extreme
from relumax.formats.onnx.sliding import (
    PADDING,
    Axis,
    auto_pad,
    listed,
    padded_axes,
    pool_axes,
    stated_axes,
    window_table,
)
from relumax.formats.onnx.trace import Entries, Unreadable, Variable


def _image_lengths(x: Operand) -> tuple[int, ...]:
    """Those of a tensor [images, channels, *lengths], along which the batch must not lie."""
    shape = shape_of(x)
    if len(shape) < 3:
        raise Unreadable(f"its input has {len(shape)} axes, and an image needs 3")
    if isinstance(x, Variable):
        x.check_not_batch(*range(2, len(shape)))
    return shape[2:]


def _table_size(axes: Sequence[Axis]) -> int:
    return prod(axis.count * axis.kernel for axis in axes)


def conv(call: NodeCall) -> Operand:
    axes = padded_axes(_with_kernel(call), _image_lengths(call.inputs[0]))
    if any(axis.room < 0 for axis in axes):
        raise Unreadable("its kernel is larger than its padded image")
    return _convolved(call, axes, is_transposed=False)


def conv_transpose(call: NodeCall) -> Operand:
    """The Conv that takes the output's size to the input's, turned round."""
    attributes, lengths = _with_kernel(call), _image_lengths(call.inputs[0])
    extras = listed(attributes, "output_padding", len(lengths), 0)
    sizes: Sequence[int | None] = [None] * len(lengths)
    if "output_shape" in attributes:
        sizes = listed(attributes, "output_shape", len(lengths), 1)
    axes = [
        _reversed(axis, extra, size, auto_pad(attributes))
        for axis, extra, size in zip(stated_axes(attributes, lengths), extras, sizes, strict=True)
    ]
    return _convolved(call, axes, is_transposed=True)


def _reversed(axis: Axis, extra: int, size: int | None, mode: str) -> Axis:
    """The windows on the output of a ConvTranspose, one for each place of its input."""
    length = axis.length or 0
    reach = (length - 1) * axis.stride + axis.span
    before = axis.before
    if size is None and not mode.startswith("SAME"):
        size = reach + extra - axis.before - axis.after
    else:
        if size is None and reach + extra < length * axis.stride:
            raise Unreadable("onnxruntime and the ONNX specification read its auto_pad differently")
        size = size or length * axis.stride
        total = max(0, reach + extra - size)
        before = total // 2 if mode == "SAME_UPPER" else (total + 1) // 2
    if size < 1:
        raise Unreadable("its result is empty")
    return replace(axis, length=size, before=before, after=reach - before - size)


def _with_kernel(call: NodeCall) -> dict[str, Any]:
    """The attributes, with the kernel_shape that the weights have."""
    x, weights = call.inputs[:2]
    if isinstance(weights, Variable):
        if isinstance(x, Variable):
            raise NotReluNetwork("multiplies two variables")
        raise Unreadable("its weights depend on the input, and its image does not")
    kernel = list(weights.shape[2:])
    stated = list(call.attributes.get("kernel_shape", kernel))
    if weights.ndim != len(shape_of(x)) or stated != kernel or not weights.size:
        raise Unreadable(f"its weights of shape {weights.shape} do not fit its input or kernel")
    return {**call.attributes, "kernel_shape": kernel}


def _kernels(call: NodeCall, is_transposed: bool) -> Array:
    """[group, output channel in the group, input channel in the group, tap]."""
    weights, groups = call.inputs[1], call.attributes.get("group", 1)
    if groups < 1 or len(weights) % groups:
        raise Unreadable(f"its {len(weights)} channels do not make {groups} groups")
    call.trace.spend(weights.size)
    kernels: Array = weights.reshape(groups, len(weights) // groups, weights.shape[1], -1)
    return kernels.swapaxes(1, 2) if is_transposed else kernels


def _convolved(call: NodeCall, axes: Sequence[Axis], is_transposed: bool) -> Operand:
    """The windows lie on the input, or on the output if the convolution is transposed."""
    x, bias, trace = call.inputs[0], call.argument(2, "B"), call.trace
    kernels = _kernels(call, is_transposed)
    groups, outputs_per_group, inputs_per_group, _ = kernels.shape
    images, channels, *lengths = shape_of(x)
    if isinstance(x, Variable):
        x.check_not_batch(1)
    if channels != groups * inputs_per_group:
        raise Unreadable(f"it has weights for {groups * inputs_per_group} channels, not {channels}")
    sizes = [(axis.length or 0) if is_transposed else axis.count for axis in axes]
    shape = (images, groups * outputs_per_group, *sizes)
    group, output_channel, input_channel, tap = np.nonzero(kernels != 0)
    codes, values = tabulate(kernels[group, output_channel, input_channel, tap])
    output_channel = output_channel + group * outputs_per_group
    input_channel = input_channel + group * inputs_per_group

    # There is an entry for each weight that is not zero, in each window where it meets the image.
    per_image = len(tap) * prod(axis.count for axis in axes)
    trace.write_out(images * per_image)
    trace.spend(max(1, images) * per_image + _table_size(axes) + prod(shape))
    table = window_table(axes)
    weight, window = np.nonzero((table != PADDING).T[tap])
    place = table[window, tap[weight]]
    outputs, inputs = (place, window) if is_transposed else (window, place)
    rows = output_channel[weight] * prod(sizes) + outputs
    places = input_channel[weight] * prod(lengths) + inputs

    image = np.arange(images)[:, None]
    rows = (image * prod(shape[1:]) + rows).ravel()
    places = (image * channels * prod(lengths) + places).ravel()
    result = summed(trace, x, shape, Entries(rows, places, np.tile(codes[weight], images), values))
    if bias is None:
        return result
    if isinstance(bias, Variable):
        raise Unreadable("its bias depends on the input")
    if bias.shape != shape[1:2]:
        raise Unreadable(f"its bias has the shape {bias.shape}, for {shape[1]} channels")
    if not bias.any():
        return result
    call.mark_partial(result)
    return weighted_sum(trace, [(result, ONE), (bias.reshape(-1, *[1] * len(lengths)), ONE)])


def _pooled_places(call: NodeCall, axes: Sequence[Axis]) -> Array:
    """[image, channel, *windows, tap]: the number of the place that it reads, or PADDING."""
    images, channels, *lengths = shape_of(call.inputs[0])
    call.trace.spend((1 + images * channels) * _table_size(axes))
    table = window_table(axes)
    firsts = np.arange(images * channels)[:, None, None] * prod(lengths)
    places = np.where(table == PADDING, PADDING, firsts + table)
    return places.reshape(images, channels, *(axis.count for axis in axes), table.shape[1])


def average_pool(call: NodeCall) -> Operand:
    x = call.inputs[0]
    lengths = _image_lengths(x)
    axes = pool_axes(call.attributes, lengths)
    call.trace.write_out(prod(shape_of(x)[:2]) * _table_size(axes))
    places = _pooled_places(call, axes)
    divisors = (places != PADDING).sum(axis=-1)
    if call.attributes.get("count_include_pad"):
        # The padding that the node states counts, and that which ceil_mode adds does not.
        divisors = np.ones(places.shape[:2], dtype=np.int64)
        for axis, stated in zip(axes, padded_axes(call.attributes, lengths), strict=True):
            counted = axis.places() < (axis.length or 0) + stated.after
            divisors = np.multiply.outer(divisors, counted.sum(axis=-1))
    places = places.reshape(divisors.size, places.shape[-1])
    rows, taps = np.nonzero(places != PADDING)
    entries = Entries(rows, places[rows, taps], np.zeros_like(rows), [ONE])
    total = summed(call.trace, x, divisors.shape, entries)
    return divided_by_counts(call.trace, total, divisors[:1, :1])


def max_pool(call: NodeCall) -> Operand:
    """Padding takes no part, so windows at the edge compare fewer values."""
    x = call.inputs[0]
    places = _pooled_places(call, pool_axes(call.attributes, _image_lengths(x)))
    is_real = places != PADDING
    if isinstance(x, Variable):
        return extreme(call.tracing, x.moved(x.ids.ravel()[places], x.batch_axis), present=is_real)
    if call.outputs > 1:
        raise Unreadable("it gives the Indices of a constant")
    # A constant repeats a real place of the window instead, as its type may have no -inf.
    places = np.where(is_real, places, places.max(axis=-1, keepdims=True))
    return np.asarray(x.ravel()[places].max(axis=-1))


def global_average_pool(call: NodeCall) -> Operand:
    return reduce_mean(_over_image(call))


def global_max_pool(call: NodeCall) -> Operand:
    return reduce_extreme(_over_image(call), minimum=False)


def _over_image(call: NodeCall) -> NodeCall:
    rank = len(_image_lengths(call.inputs[0]))
    return replace(call, attributes={"axes": list(range(-rank, 0))})
