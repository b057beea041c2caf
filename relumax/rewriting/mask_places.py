"""The fixed places that extreme values take in a tensor, so that windows can skip them."""

from collections.abc import Sequence

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.formats.onnx.folding import MOVES, folded
from relumax.formats.onnx.nodes import attributes_of
from relumax.formats.onnx.shapes import is_small
from relumax.rewriting.tensor_facts import Fact, Padding, swamping

# The inputs in which each operator is affine, if the others are constants.
_FIRST, _ALL = slice(1), slice(None)
_ELEMENTWISE = dict.fromkeys(["Add", "Div", "Mul", "Neg", "Sub", "Sum"], _ALL)
_ELEMENTWISE["Where"] = slice(1, None)
_AFFINE_IN = _ELEMENTWISE | dict.fromkeys([*MOVES, "Pad"], _FIRST) | {"Concat": _ALL}


def offsets_of(fact: Fact, rank: int = 0) -> Array | None:
    """With at least that many axes. None if extreme values can come at unknown places."""
    if fact.value is not None and is_small(fact.shape):
        return np.array(fact.value, np.float64, ndmin=rank)
    known = fact.offsets if fact.is_extreme else 0.0
    return None if known is None else np.array(known, ndmin=rank)


def offsets(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact, opset: int) -> Array | None:
    """Fact.offsets for the output of a standard node: its value if all ordinary values were 0."""
    operator = node.op_type
    if operator == "ConstantOfShape":
        return np.array(output.bounds.low)
    if operator in ("Cast", "CastLike", "Expand", "Identity"):
        return offsets_of(inputs[0])
    if operator not in _AFFINE_IN or output.shape is None or not _keeps_places(node, inputs):
        return None
    operands = inputs[_AFFINE_IN[operator]]
    rank = 0 if operator in MOVES - {"Transpose"} else len(output.shape)
    parts = [part for x in operands if (part := offsets_of(x, rank)) is not None]
    if len(parts) < len(operands):
        return None
    if operator == "Transpose":
        return parts[0].transpose(attributes_of(node).get("perm"))
    values = [x.value for x in inputs]
    values[_AFFINE_IN[operator]] = parts
    if operator in _ELEMENTWISE:
        shape = np.broadcast_shapes(*(np.shape(value) for value in values if value is not None))
        return folded(node, values, shape, opset) if is_small(shape) else None
    if any(x.shape is None for x in operands):
        return None
    shapes = [list(x.shape or ()) for x in (*operands, output)]
    for axis in range(rank):  # Concat and Pad need not write out an axis along which nothing varies
        if all(part.shape[axis] == 1 for part in parts) and len({s[axis] for s in shapes}) == 1:
            shapes = [[*sizes[:axis], 1, *sizes[axis + 1 :]] for sizes in shapes]
    if not all(map(is_small, shapes)):
        return None
    values[_AFFINE_IN[operator]] = [
        np.broadcast_to(part, [size or 0 for size in shape])
        for part, shape in zip(parts, shapes[:-1], strict=True)
    ]
    return folded(node, values, tuple(shapes[-1]), opset)


def _keeps_places(node: onnx.NodeProto, inputs: Sequence[Fact]) -> bool:
    """A factor scales the ordinary values too, so it must be constant, and ordinary itself."""
    factors = []
    if node.op_type == "Mul":
        factors = [x.value for x in inputs if x.value is not None]
    elif node.op_type != "Div":
        return node.op_type != "Pad" or padding(node, inputs) is not None
    elif inputs[1].value is not None:
        factors = [1 / inputs[1].value]
    return any((abs(factor) < swamping(inputs[0].dtype)).all() for factor in factors)


def padding(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Padding | None:
    """For a Pad node that only adds fixed amounts of a constant."""
    attributes = attributes_of(node)
    shape = inputs[0].shape
    given = {index: fact.value for index, fact in enumerate(inputs) if fact.name}
    amounts = given.get(1, attributes.get("pads"))
    fill = given.get(2, attributes.get("value", 0))
    axes = given.get(3, range(len(shape or ())))
    if shape is None or amounts is None or fill is None or axes is None:
        return None
    if attributes.get("mode", b"constant") != b"constant" or min(amounts, default=0) < 0:
        return None
    if len(amounts) != 2 * len(axes) or np.size(fill) != 1:
        return None
    ends = np.zeros((2, len(shape)), np.int64)
    ends[:, list(axes)] = np.reshape(amounts, (2, -1))
    before, after = ends.tolist()
    return Padding(inputs[0], before, after, float(np.ravel(fill)[0]))
