"""ONNX's convolutions and pools, in which each output reads one window of an image."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.rational import ONE
from relumax.formats.onnx import sliding
from relumax.formats.onnx.call import NodeCall
from relumax.formats.onnx.operators.linear import (
    divided,
    factors,
    image_lengths,
    product_entries,
    total,
)
from relumax.formats.onnx.operators.piecewise import extreme
from relumax.formats.onnx.sliding import PADDING, Axis
from relumax.formats.onnx.trace import Unreadable, Variable


def _windows(call: NodeCall, image: Array, axes: Sequence[Axis]) -> Array:
    """[image, channel, window, tap]: what the image holds in the place that it reads."""
    images, channels = image.shape[:2]
    call.budget.spend((1 + images * channels) * _table_size(axes))
    flat = image.reshape(images, channels, prod(image.shape[2:]))
    # A last place holds PADDING, which is also its index.
    return np.insert(flat, flat.shape[2], PADDING, axis=2)[..., sliding.window_table(axes)]


def _table_size(axes: Sequence[Axis]) -> int:
    return prod(axis.count * axis.kernel for axis in axes)


def conv(call: NodeCall) -> Variable:
    """For each group, a matrix of its kernels takes a column for each window to its channels.

    A ConvTranspose has the windows on its output, and so the matrix goes the other way.
    """
    (x, weights), bias, trace = factors(*call.inputs[:2]), call.argument(2, "B"), call.trace
    if len(call.variables) > 1 or x is not call.inputs[0]:
        raise Unreadable("its weights or its bias depend on the input")
    lengths, groups = image_lengths(x), call.attributes.get("group", 1)
    x.check_not_batch(1)
    kernel = list(weights.shape[2:])
    attributes = {"kernel_shape": kernel} | call.attributes
    if weights.ndim != x.ndim or attributes["kernel_shape"] != kernel or not weights.size:
        raise Unreadable(f"its weights of shape {weights.shape} do not fit its input or kernel")
    if groups < 1 or len(weights) % groups:
        raise Unreadable(f"its {len(weights)} channels do not make {groups} groups")
    matrices = weights.reshape(groups, len(weights) // groups, -1)
    inputs, outputs = groups * weights.shape[1], len(weights)
    if call.operator == "ConvTranspose":
        matrices, inputs, outputs = matrices.mT, outputs, inputs
        axes = _reversed_axes(attributes, lengths)
        sizes = [axis.length or 0 for axis in axes]
    else:
        axes = sliding.padded_axes(attributes, lengths)
        sizes = [axis.count for axis in axes]
        if any(axis.room < 0 for axis in axes):
            raise Unreadable("its kernel is larger than its padded image")
    if x.shape[1] != inputs:
        raise Unreadable(f"it has weights for {inputs} channels, not {x.shape[1]}")
    if bias is not None and bias.shape != (outputs,):
        raise Unreadable(f"its bias has the shape {bias.shape}, for {outputs} channels")

    shape, count = (x.shape[0], outputs, *sizes), prod(axis.count for axis in axes)
    call.budget.write_out(shape[0] * int(np.count_nonzero(weights)) * count)
    y = x.moved(trace.rows(shape))
    if call.operator == "ConvTranspose":
        rows, ids = _windows(call, y.ids, axes).mT, x.ids
    else:
        rows, ids = y.ids, _windows(call, x.ids, axes).mT
    by_group = shape[0], groups, -1, count
    entries = product_entries(trace, rows.reshape(by_group), matrices, ids.reshape(by_group))
    addends = [] if bias is None else [(bias.reshape(-1, *[1] * len(sizes)), ONE)]
    return trace.record(y, [entries], addends)


def _reversed_axes(attributes: Mapping[str, Any], lengths: Sequence[int]) -> list[Axis]:
    """The windows on the output of a ConvTranspose, one for each place of its input."""
    mode, axes = sliding.auto_pad(attributes), sliding.stated_axes(attributes, lengths)
    extras = sliding.listed(attributes, "output_padding", len(axes), 0)
    for index, (axis, length, extra) in enumerate(zip(axes, lengths, extras, strict=True)):
        reach = (length - 1) * axis.stride + axis.span
        size, before = reach + extra - axis.before - axis.after, axis.before
        if "output_shape" in attributes or mode.startswith("SAME"):
            size = length * axis.stride
            if "output_shape" in attributes:
                size = sliding.listed(attributes, "output_shape", len(axes), 1)[index]
            elif reach + extra < size:
                raise Unreadable(sliding.AUTO_PAD_DIFFERS)
            padding = max(0, reach + extra - size)
            before = padding // 2 if mode == "SAME_UPPER" else (padding + 1) // 2
        if size < 1:
            raise Unreadable("its result is empty")
        axes[index] = replace(axis, length=size, before=before, after=reach - before - size)
    return axes


def _pooled(call: NodeCall, x: Variable, axes: Sequence[Axis]) -> Variable:
    """[image, channel, *windows, tap]."""
    windows = _windows(call, x.ids, axes)
    return x.moved(windows.reshape(*x.shape[:2], *(axis.count for axis in axes), windows.shape[-1]))


def average_pool(call: NodeCall) -> Variable:
    (x,) = call.inputs
    axes = sliding.pool_axes(call.attributes, image_lengths(x))
    call.budget.write_out(prod(x.shape[:2]) * _table_size(axes))
    sums, divisors = total(call, _pooled(call, x, axes)), np.array(1)
    for axis, stated in zip(axes, sliding.padded_axes(call.attributes, x.shape[2:]), strict=True):
        places, start, end = axis.places(), 0, axis.length or 0
        if call.attributes.get("count_include_pad"):  # but not the padding that ceil_mode adds
            start, end = -stated.before, end + stated.after
        divisors = np.multiply.outer(divisors, ((places >= start) & (places < end)).sum(axis=-1))
    return divided(call.trace, sums, divisors)


def max_pool(call: NodeCall) -> Variable:
    (x,) = call.inputs
    return extreme(call, _pooled(call, x, sliding.pool_axes(call.attributes, image_lengths(x))))
