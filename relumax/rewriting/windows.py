"""Which numbers each operator compares, read from its node."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Literal

import onnx

from relumax.core.errors import InputError
from relumax.formats.onnx.bends import BENDS
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label
from relumax.formats.onnx.shapes import Shape
from relumax.formats.onnx.sliding import Axis, InvalidWindow, UnclearWindow, pool_axes
from relumax.rewriting.tensor_facts import Fact

Ops = Literal["max", "all"]
ON_REQUEST = {*BENDS, "TopK"}
"""What "all" replaces besides the max operators."""
OTHER_PIECEWISE_LINEAR = ON_REQUEST | {
    *("ArgMax", "ArgMin", "Ceil", "Floor", "Hardmax", "MaxRoiPool", "Mod", "ReduceL1", "Round"),
    *("Shrink", "Sign", "ThresholdedRelu", "Where"),
}


class Left(Exception):
    """Why a node stays as it is."""


@dataclass(frozen=True)
class Cost:
    """Of the layers that replace a node, for one window."""

    hidden_layers: int
    neurons: int


@dataclass(frozen=True)
class Window:
    sizes: tuple[int, ...]
    pool: tuple[Axis, ...] = ()
    axes: tuple[int, ...] = ()
    """Those that a reduction removes, or keeps with size 1."""
    keeps: bool = True

    @property
    def n(self) -> int:
        return prod(self.sizes)


def is_target(node: onnx.NodeProto, ops: Ops = "max") -> bool:
    is_requested = ops == "all" and node.op_type in ON_REQUEST
    return (node.op_type in OPERATORS or is_requested) and is_standard(node)


def is_minimum(node: onnx.NodeProto) -> bool:
    return node.op_type in ("Min", "ReduceMin") or attributes_of(node).get("largest") == 0


def is_elementwise(node: onnx.NodeProto) -> bool:
    """Whether it compares all its inputs, rather than places of the first."""
    return node.op_type in ("Max", "Min")


def window_of(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    if node.op_type in BENDS:
        return Window(())
    if node.op_type == "TopK":
        return _along(node, inputs[0], [attributes_of(node).get("axis", -1)], keeps=True)
    return OPERATORS[node.op_type](node, inputs)


def _invalid(node: onnx.NodeProto, cause: str) -> InputError:
    return InputError(f"its {node_label(node)} is invalid: {cause}.\nExport the model again.")


def _inputs(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    return Window((len(inputs),))


def _pool(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    attributes = attributes_of(node)
    shape = inputs[0].shape
    rank = len(attributes["kernel_shape"]) if shape is None else len(shape) - 2
    try:
        axes = pool_axes(attributes, shape[2:] if shape else (None,) * rank)
    except InvalidWindow as error:
        raise _invalid(node, str(error)) from None
    except UnclearWindow as error:
        raise Left(str(error)) from None
    return Window(tuple(axis.kernel for axis in axes), axes)


def _global_pool(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    shape = _shape(inputs[0])
    if len(shape) < 3:
        raise _invalid(node, f"its input has {len(shape)} axes, and an image needs 3")
    axes = tuple(range(2, len(shape)))
    sizes = _sizes(shape, axes)
    return Window(sizes, tuple(Axis(size, size) for size in sizes), axes)


def _reduction(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Window:
    attributes = attributes_of(node)
    shape = _shape(inputs[0])
    listed = attributes.get("axes", [])
    if len(inputs) > 1 and node.input[1] and inputs[1].shape != (0,):
        if inputs[1].value is None:
            raise Left("its axes are not constant, so its window size is unknown")
        listed = inputs[1].value.ravel().tolist()
    if not listed and not attributes.get("noop_with_empty_axes"):
        listed = range(len(shape))
    return _along(node, inputs[0], listed, bool(attributes.get("keepdims", 1)))


def _along(node: onnx.NodeProto, x: Fact, listed: Sequence[int], keeps: bool) -> Window:
    """The window that takes in whole axes of x."""
    shape = _shape(x)
    if not all(-len(shape) <= axis < len(shape) for axis in listed):
        raise _invalid(node, f"its axes {listed!s:.40} are out of range for rank {len(shape)}")
    reduced = tuple(sorted({axis % len(shape) for axis in listed}))
    return Window(_sizes(shape, reduced), (), reduced, keeps)


OPERATORS = {
    "MaxPool": _pool,
    "GlobalMaxPool": _global_pool,
    "ReduceMax": _reduction,
    "ReduceMin": _reduction,
    "Max": _inputs,
    "Min": _inputs,
}


def _shape(fact: Fact) -> Shape:
    if fact.shape is None:
        raise Left("the shape of its input is unknown, and so is its window size")
    return fact.shape


def _sizes(shape: Shape, axes: tuple[int, ...]) -> tuple[int, ...]:
    sizes = [shape[axis] for axis in axes]
    if None in sizes or 0 in sizes:
        raise Left("its window is empty" if 0 in sizes else "its window size is not fixed")
    return tuple(filter(None, sizes))
