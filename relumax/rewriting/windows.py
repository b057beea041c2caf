"""Which operators are replaced, and which numbers each compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.core.errors import InputError
from relumax.formats.onnx.bends import BENDS, Attributes, check_top
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label
from relumax.formats.onnx.sliding import Axis, InvalidWindow, pool_axes
from relumax.rewriting.tensor_facts import DOWN, UP, Fact, joined, largest_float, swamping

Ops = Literal["max", "all"]
ON_REQUEST = {*BENDS, "TopK"}
"""What "all" replaces besides the max operators."""
OTHER_PIECEWISE_LINEAR = ON_REQUEST | {
    *("ArgMax", "ArgMin", "Ceil", "Floor", "Hardmax", "MaxRoiPool", "Mod", "ReduceL1", "Round"),
    *("Shrink", "Sign", "ThresholdedRelu", "Where"),
}
_HEADROOM = 8  # the layers add several values up, which must not overflow


class Left(Exception):
    """Why a node stays as it is."""


@dataclass(frozen=True)
class Window:
    """What the ReLU layers for a node compare. The last fields say how masks are kept out."""

    inputs: Sequence[Fact]
    """Those that hold values, rather than parameters."""
    sizes: tuple[int, ...] = ()
    pool: tuple[Axis, ...] = ()
    axes: tuple[int, ...] = ()
    """Those that a reduction removes, or keeps with size 1."""
    keeps: bool = True
    side: int = UP
    """On which values win."""
    mask: str | None = None
    """Where the mask arises."""
    members: Array | None = None
    """The places that each window keeps, along its last axis. They are numbered within
    `member_axes`, and the table has those too, unless they are reduced."""
    member_axes: tuple[int, ...] = ()
    dropped: float | None = None
    """The mildest mask among the places that were dropped, unless no value can beat it."""
    bounds: tuple[str, ...] = ()
    """Inputs with fixed masks. Each joins as y + ReLU(bound - y), exactly y where it loses."""
    floor: float | None = None

    @property
    def n(self) -> int:
        """How many values the network compares."""
        return prod(self.sizes) if self.members is None else self.members.shape[-1]

    @property
    def dtype(self) -> str | None:
        return next((x.dtype for x in self.inputs if x.dtype), None)

    @property
    def nonnegative(self) -> bool:
        """Whether its network may count on the signs of the values as they are."""
        return self.floor is None and self.side == UP and all(x.nonnegative for x in self.inputs)

    @property
    def largest(self) -> float:
        """That its layers can take."""
        return largest_float(self.dtype) / _HEADROOM

    def is_masked(self, x: Fact) -> bool:
        """Whether x has values that lose by far to both 0 and the others: a shift is no mask."""
        whole = joined(*self.inputs)
        loss = x.reach.towards(-self.side)
        depth = loss + min(whole.reach.towards(self.side), 0.0)
        return loss > self.largest or depth > swamping(self.dtype) * whole.scale


def is_target(node: onnx.NodeProto, ops: Ops = "max") -> bool:
    is_covered = ops == "all" or node.op_type not in ON_REQUEST
    return node.op_type in _WINDOWS and is_covered and is_standard(node)


def window_of(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    attributes = attributes_of(node)
    is_minimum = node.op_type in ("Min", "ReduceMin") or attributes.get("largest") == 0
    try:
        return replace(_WINDOWS[node.op_type](attributes, *inputs), side=DOWN if is_minimum else UP)
    except InvalidWindow as cause:
        remedy = "Export the model again."
        raise InputError(f"its {node_label(node)} is invalid: {cause}.\n{remedy}") from None


def k_of(node: onnx.NodeProto, inputs: Sequence[Fact], job: Window) -> int:
    """How many values it takes. Raises Left if the node must stay."""
    attributes = attributes_of(node)
    given = inputs[1].value if len(inputs) > 1 else attributes["k"]  # an input from opset 10
    if given is None or np.size(given) != 1:
        raise Left("its k is not one constant")
    k = int(np.ravel(given)[0])
    check_top(attributes, job.n, k)
    for side in UP, DOWN:
        if replace(job, side=side).is_masked(inputs[0]):
            raise Left(f"{inputs[0].described(-side)} can reach it, and would swamp the others")
    return k


def _pool(attributes: Attributes, x: Fact) -> Window:
    lengths = x.shape[2:] if x.shape else [None] * len(attributes["kernel_shape"])
    axes = pool_axes(attributes, lengths)
    return Window([x], tuple(axis.kernel for axis in axes), axes)


def _global_pool(attributes: Attributes, x: Fact) -> Window:
    window = _along(x, range(2, len(x.shape or ())))
    if not window.axes:
        raise InvalidWindow("its input has fewer than the 3 axes of an image")
    return replace(window, pool=tuple(Axis(size, size) for size in window.sizes))


def _reduction(attributes: Attributes, x: Fact, axes: Fact | None = None) -> Window:
    listed = attributes.get("axes", [])
    if axes and axes.name and axes.shape != (0,):
        if axes.value is None:
            raise Left("its axes are not constant, so its window size is unknown")
        listed = axes.value.ravel().tolist()
    if not listed and not attributes.get("noop_with_empty_axes"):
        listed = range(len(x.shape or ()))
    return replace(_along(x, listed), keeps=bool(attributes.get("keepdims", 1)))


def _along(x: Fact, listed: Sequence[int]) -> Window:
    """The window that takes in whole axes of x."""
    if x.shape is None:
        raise Left("the shape of its input is unknown, and so is its window size")
    rank = len(x.shape)
    if not all(-rank <= axis < rank for axis in listed):
        raise InvalidWindow(f"its axes {listed!s:.40} are out of range for rank {rank}")
    axes = tuple(sorted({axis % rank for axis in listed}))
    sizes = [x.shape[axis] for axis in axes]
    if not all(sizes):
        raise Left("its window is empty" if 0 in sizes else "its window size is not fixed")
    return Window([x], tuple(filter(None, sizes)), axes=axes)


_WINDOWS: dict[str, Callable[..., Window]] = {
    **dict.fromkeys(BENDS, lambda attributes, x, *_: Window([x])),
    **dict.fromkeys(["Max", "Min"], lambda attributes, *inputs: Window(inputs, (len(inputs),))),
    **dict.fromkeys(["ReduceMax", "ReduceMin"], _reduction),
    "GlobalMaxPool": _global_pool,
    "MaxPool": _pool,
    "TopK": lambda attributes, x, *k: _along(x, [attributes.get("axis", -1)]),
}
