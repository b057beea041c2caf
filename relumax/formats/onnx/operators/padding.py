"""ONNX's Pad, which adds places to the ends of axes, or removes them."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from relumax.core.affine import Array
from relumax.formats.onnx.call import NodeCall, Tensor, common_dtype, integers
from relumax.formats.onnx.operators.moves import unwrapped, wrapped
from relumax.formats.onnx.sliding import PADDING
from relumax.formats.onnx.trace import MixesRows, Unreadable, Variable

_PAD_MODES = ("constant", "edge", "reflect", "wrap")


@dataclass(frozen=True)
class _Margins:
    """The places to add to an axis. A negative number removes places."""

    axis: int
    before: int
    after: int


def pad(call: NodeCall) -> Tensor:
    given = call.inputs[0]
    mode = call.attributes.get("mode", b"constant").decode(errors="replace")
    if mode not in _PAD_MODES:
        raise Unreadable(f"there is no mode {mode!r:.40}")
    x = wrapped(given)
    margins = _margins(call, x.ids.ndim)
    x.check_not_batch(*(margin.axis for margin in margins))
    places = _padded_places(call, x.ids.shape, margins, mode)
    is_real = places != PADDING
    if is_real.all():
        return unwrapped(x.moved(x.ids.ravel()[places], x.batch_axis), given)

    fill = _fill(call)
    if not isinstance(given, Variable):
        if isinstance(fill, Variable):
            raise Unreadable("it pads a constant with a variable")
        return np.append(given, fill.astype(given.dtype))[places]  # PADDING picks the last
    if not isinstance(fill, Variable):
        fill = x.moved(call.trace.constants(fill), None)
    ids = np.append(x.ids, fill.ids)[places]
    return Variable(ids, x.batch_axis, max(x.position, fill.position))


def _margins(call: NodeCall, rank: int) -> list[_Margins]:
    """For the axes that change."""
    pads, listed = integers(call.argument(1, "pads")), call.integers(3, "axes")
    axes = range(rank) if listed is None else normalize_axis_tuple(listed, rank)
    if len(pads) != 2 * len(axes):
        raise Unreadable(f"it has {len(pads)} pads for {len(axes)} axes")
    margins = [_Margins(axis, *pads[index :: len(axes)]) for index, axis in enumerate(axes)]
    return [margin for margin in margins if margin.before or margin.after]


def _padded_places(
    call: NodeCall, shape: tuple[int, ...], margins: list[_Margins], mode: Any
) -> Array:
    """For each place of the result, the number of a place of the input, or PADDING.

    Places are removed before any are added, so a removed place is never copied.
    """
    kept = [slice(None)] * len(shape)
    added = [(0, 0)] * len(shape)
    sizes = list(shape)
    for margin in margins:
        start, end = max(0, -margin.before), shape[margin.axis] - max(0, -margin.after)
        ends = max(0, margin.before), max(0, margin.after)
        size = shape[margin.axis] + margin.before + margin.after
        if size < 0 or (end < start and mode != "constant"):
            raise Unreadable(f"it removes more places than axis {margin.axis} has")
        if end < start:  # one end cuts past the values, into the padding of the other
            start, end, ends = 0, 0, (size, 0)
        if mode == "reflect" and max(ends) >= end - start:
            raise Unreadable("it reflects more places than there are, where runtimes differ")
        kept[margin.axis], added[margin.axis] = slice(start, end), ends
        sizes[margin.axis] = size
    call.trace.spend(prod(shape) + prod(max(1, size) for size in sizes))
    places = np.arange(prod(shape)).reshape(shape)
    if not margins:
        return places
    if mode == "constant":
        return np.pad(places[tuple(kept)], added, constant_values=PADDING)
    return np.asarray(np.pad(places[tuple(kept)], added, mode))


def _fill(call: NodeCall) -> Variable | Array:
    fill = call.argument(2, "value")
    if fill is None:
        return np.zeros(())
    if isinstance(fill, float):  # the attribute, which onnxruntime casts to the type of the input
        return np.array(fill, common_dtype(call.inputs))
    common_dtype([call.inputs[0], fill])
    if isinstance(fill, Variable) and fill.batch_axis is not None:
        raise MixesRows
    if wrapped(fill).ids.size != 1:
        raise Unreadable("its constant_value is not one number")
    return fill if isinstance(fill, Variable) else np.asarray(fill)
