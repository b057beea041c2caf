"""Resize to the nearest place, which only repeats and drops values."""

from collections.abc import Callable
from math import ceil, floor
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from relumax.core.rational import Q, exact
from relumax.formats.onnx.call import NodeCall
from relumax.formats.onnx.operators.moves import taken
from relumax.formats.onnx.trace import EXACT_COST, Unreadable, Variable

_MODES_OPSET = 11  # before it, the inputs are X and scales, and places are rounded down
_ROUNDINGS: dict[bytes, Callable[[Any], int]] = {
    b"round_prefer_floor": lambda place: ceil(2 * place) // 2,
    b"round_prefer_ceil": lambda place: (floor(2 * place) + 1) // 2,
    b"floor": floor,
    b"ceil": ceil,
}
_DIFFER = "its scale rounds to other places in float32, where runtimes differ"


def resize(call: NodeCall, x: Variable) -> Variable:
    if call.attributes.get("mode", b"nearest") != b"nearest":
        raise Unreadable("only its mode 'nearest' is read")
    if call.attributes.get("keep_aspect_ratio_policy", b"stretch") != b"stretch":
        raise Unreadable("it keeps the aspect ratio", "Give it the sizes that result.")
    old, is_early = call.full_shape(x), call.tracing.opset < _MODES_OPSET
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
        places = _places(call, old[axis], length, scale)
        is_other_length = length == old[axis] or not (sizes or floor(rounded * old[axis]) == length)
        if is_other_length or places != _places(call, old[axis], length, rounded):
            raise Unreadable(_DIFFER, "Resize by a whole factor.")
        x = taken(call, x, axis, places)
    return x


def _places(call: NodeCall, old: int, new: int, scale: Q | np.float32) -> list[int]:
    """The place that each new one copies, computed in the type of the scale."""
    number: Any = type(scale)
    mode = call.attributes.get("coordinate_transformation_mode", b"half_pixel")
    rounding = call.attributes.get("nearest_mode", b"round_prefer_floor")
    if call.tracing.opset < _MODES_OPSET:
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
