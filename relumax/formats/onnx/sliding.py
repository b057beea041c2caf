"""The geometry of a window that slides over an image: its padding, its steps and its places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.formats.onnx.trace import Unreadable

PADDING = -1
"""In place of the number of a place that the image does not have."""

AUTO_PAD_DIFFERS = "onnxruntime and the ONNX specification read its auto_pad differently"
_AUTO_PADS = ("", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


class InvalidWindow(ValueError):
    """Attributes that ONNX does not allow."""


@dataclass(frozen=True)
class Axis:
    """A window along one axis, with ceil_mode and auto_pad turned into plain padding."""

    length: int | None
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    rounds_up: bool = False

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def room(self) -> int:
        """How far the window can move in the padded image, which has a fixed length."""
        return (self.length or 0) + self.before + self.after - self.span

    @property
    def count(self) -> int:
        """The windows of a fixed length. Without ceil_mode onnxruntime rounds towards zero, so an
        image that is too short by less than a stride has one."""
        if -self.stride < self.room < 0 and not self.rounds_up:
            return 1
        return max(0, self.room // self.stride + 1)

    @property
    def has_empty_window(self) -> bool:
        """Whether one holds only padding; for a dynamic length, even on a large image."""
        if self.length is None:
            return max(self.before, self.after) >= self.span
        starts = range(-self.before, self.count * self.stride - self.before, self.stride)
        # Only windows that start in the padding, and the last one, can miss the image.
        # The first ends soonest. The others miss it only by stepping over it, which depends on
        # start % dilation; if none of the first `length` + 1 does, those remainders have recurred.
        suspects = 1 + min(self.before, self.length, self.dilation)
        for start in chain(starts[:suspects], starts[-1:]):
            first_real = max(start, start % self.dilation)
            if first_real >= min(self.length, start + self.span):
                return True
        return False

    def places(self) -> Array:
        """[window, tap]: the place that it reads, counted from the start of the image."""
        starts = np.arange(self.count) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation


def window_table(axes: Sequence[Axis]) -> Array:
    """[window, tap]: the number of the place that it reads, or PADDING.

    Windows, taps and places are each numbered with the last axis fastest.
    """
    table = np.zeros((1, 1), dtype=np.int64)
    for axis in axes:
        length = axis.length or 0
        outer, inner = table[:, None, :, None], axis.places()[None, :, None, :]
        is_real = (outer != PADDING) & (inner >= 0) & (inner < length)
        table = np.where(is_real, outer * length + inner, PADDING)
        table = table.reshape(table.shape[0] * axis.count, -1)
    return table


def auto_pad(attributes: Mapping[str, Any]) -> str:
    mode: str = attributes.get("auto_pad", b"").decode(errors="replace")
    if mode not in _AUTO_PADS:
        raise InvalidWindow(f"there is no auto_pad {mode!r:.40}")
    return mode


def listed(attributes: Mapping[str, Any], name: str, count: int, least: int) -> list[int]:
    """An attribute with numbers for each axis. The least that is allowed is also the default."""
    values = list(attributes.get(name, [least] * count))
    if len(values) != count or min(values, default=-1) < least:
        raise InvalidWindow(f"{name} needs {count} numbers from {least}, not {values!s:.40}")
    return values


def stated_axes(attributes: Mapping[str, Any], lengths: Sequence[int | None]) -> list[Axis]:
    """With the padding that `pads` gives, and so with none if there is an auto_pad."""
    rank = len(lengths)
    kernels, strides, dilations = (
        listed(attributes, name, rank, 1) for name in ("kernel_shape", "strides", "dilations")
    )
    pads = listed(attributes, "pads", 2 * rank, 0)
    if auto_pad(attributes) not in ("", "NOTSET"):
        pads = [0] * (2 * rank)
    return list(map(Axis, lengths, kernels, strides, dilations, pads[:rank], pads[rank:]))


def padded_axes(attributes: Mapping[str, Any], lengths: Sequence[int | None]) -> list[Axis]:
    """With the padding that `pads` or `auto_pad` gives, and before ceil_mode adds any."""
    axes, mode = stated_axes(attributes, lengths), auto_pad(attributes)
    if mode.startswith("SAME"):
        return [_same_padded(axis, is_lower=mode == "SAME_LOWER") for axis in axes]
    return axes


def pool_axes(attributes: Mapping[str, Any], lengths: Sequence[int | None]) -> tuple[Axis, ...]:
    """With just the padding at the end that the last window reaches."""
    rounds_up = bool(attributes.get("ceil_mode"))
    adds_window = rounds_up and not auto_pad(attributes).startswith("SAME")
    axes = []
    for axis in padded_axes(attributes, lengths):
        if rounds_up and auto_pad(attributes) == "VALID":
            _check_valid_with_ceil_mode(axis)
        after = ceil_padding(axis.after, axis.stride, axis.span) if adds_window else axis.after
        axes.append(_trimmed(replace(axis, after=after, rounds_up=rounds_up)))
    return tuple(axes)


def _check_valid_with_ceil_mode(axis: Axis) -> None:
    """onnxruntime keeps a last, partial window, and the ONNX specification has none."""
    widened = replace(axis, after=ceil_padding(0, axis.stride, axis.span))
    if axis.length is None:
        differ = widened.after > 0
    else:
        differ = widened.room // axis.stride != axis.room // axis.stride
    if differ:
        raise Unreadable(
            "runtimes differ on a partial window under auto_pad VALID with ceil_mode (to keep it, "
            "leave out auto_pad; to drop it, leave out ceil_mode)"
        )


def ceil_padding(after: int, stride: int, span: int) -> int:
    """The end padding that acts as ceil_mode: a last window counts if it starts in the image."""
    return max(after, min(after + stride, span) - 1)


def _trimmed(axis: Axis) -> Axis:
    if axis.has_empty_window or (axis.length is not None and not axis.count):
        raise Unreadable("one of its windows is empty")
    if axis.length is None:
        return axis
    last_start = (axis.count - 1) * axis.stride - axis.before
    return replace(axis, after=max(0, last_start + axis.span - axis.length))


def _same_padded(axis: Axis, is_lower: bool) -> Axis:
    """Padding for ceil(length / stride) windows. SAME_LOWER puts an odd place in front."""
    if axis.length is None and axis.stride > 1:
        raise Unreadable("its auto_pad depends on an image size that is not fixed")
    in_last_stride = 1 + ((axis.length or 1) - 1) % axis.stride
    # onnxruntime (pool_attributes.h) pads as if there were no dilation, and may pad below 0.
    least_harmless = -2 if is_lower else -1
    if axis.span > axis.kernel or axis.kernel - in_last_stride < least_harmless:
        raise Unreadable(AUTO_PAD_DIFFERS)
    total = max(0, axis.span - in_last_stride)
    before = (total + 1) // 2 if is_lower else total // 2
    return replace(axis, before=before, after=total - before)
