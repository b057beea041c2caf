"""ONNX's pools: the mean or the maximum of each window of an image."""

from collections.abc import Sequence
from math import prod

import numpy as np

from relumax.core.affine import Array
from relumax.core.rational import Q
from relumax.formats.onnx.call import BatchSizes, Call, DependsOnBatchSize, Operator, Tensor
from relumax.formats.onnx.convolutions import afforded_table, image_lengths
from relumax.formats.onnx.linear import Operand, shape_of, summed, summing
from relumax.formats.onnx.maxima import extreme
from relumax.formats.onnx.sliding import PADDING, Axis, padded_axes, pool_axes
from relumax.formats.onnx.trace import Entries, Unreadable, Variable


def _windows(call: Call, x: Operand) -> tuple[Axis, ...]:
    return pool_axes(call.attributes, image_lengths(x))


def _whole_image(x: Operand) -> tuple[Axis, ...]:
    lengths = image_lengths(x)
    if 0 in lengths:
        raise Unreadable("its window is empty")
    return tuple(Axis(length, length) for length in lengths)


def _places(call: Call, x: Operand, axes: Sequence[Axis]) -> Array:
    """[image, channel, *windows, tap]: the number of the place of x that it reads, or PADDING."""
    images, channels, *lengths = shape_of(x)
    table = afforded_table(call.trace, axes)
    call.trace.spend(images * channels * table.size)
    firsts = np.arange(images * channels)[:, None, None] * prod(lengths)
    places = np.where(table == PADDING, PADDING, firsts + table)
    return places.reshape(images, channels, *(axis.count for axis in axes), table.shape[1])


def _average_pool(call: Call) -> Operand:
    x = call.inputs[0]
    axes = _windows(call, x)
    places = _places(call, x, axes)
    if not call.attributes.get("count_include_pad"):
        return _averaged(call, places, (places != PADDING).sum(axis=-1))
    # The padding that the node states counts, and that which ceil_mode adds does not.
    divisors = np.ones((), dtype=np.int64)
    for axis, stated in zip(axes, padded_axes(call.attributes, image_lengths(x)), strict=True):
        counted = axis.places() < (axis.length or 0) + stated.after
        divisors = np.multiply.outer(divisors, counted.sum(axis=-1))
    return _averaged(call, places, divisors)


def _global_average_pool(call: Call) -> Operand:
    places = _places(call, call.inputs[0], _whole_image(call.inputs[0]))
    return _averaged(call, places, np.array(places.shape[-1]))


def _averaged(call: Call, places: Array, divisors: Array) -> Operand:
    shape = places.shape[:-1]
    places = places.reshape(prod(shape), places.shape[-1])
    rows, taps = np.nonzero(places != PADDING)
    distinct, codes = np.unique(np.broadcast_to(divisors, shape).ravel(), return_inverse=True)
    weights = [Q(1, divisor) for divisor in distinct.tolist()]
    entries = Entries(rows, places[rows, taps], codes[rows], weights)
    return summed(call.trace, call.inputs[0], shape, entries)


def _max_pool(call: Call) -> Operand:
    return _largest(call, _windows(call, _image(call)))


def _global_max_pool(call: Call) -> Operand:
    return _largest(call, _whole_image(_image(call)))


def _image(call: Call) -> Operand:
    x: Tensor = call.inputs[0]
    if isinstance(x, BatchSizes):
        raise DependsOnBatchSize
    if call.outputs > 1 and not isinstance(x, Variable):
        raise Unreadable("it gives the Indices of a constant")
    return x


def _largest(call: Call, axes: Sequence[Axis]) -> Operand:
    """Padding takes no part, so windows at the edge compare fewer values."""
    x = _image(call)
    places = _places(call, x, axes)
    is_real = places != PADDING
    if isinstance(x, Variable):
        return extreme(call.reading, x.moved(x.ids.ravel()[places], x.batch_axis), present=is_real)
    # A constant repeats a real place of the window instead, as its type may have no -inf.
    places = np.where(is_real, places, places.max(axis=-1, keepdims=True))
    return np.asarray(x.ravel()[places].max(axis=-1))


POOLS: dict[str, Operator] = {
    "AveragePool": summing(_average_pool),
    "GlobalAveragePool": summing(_global_average_pool),
    "MaxPool": _max_pool,
    "GlobalMaxPool": _global_max_pool,
}
