"""The fixed places that extreme values take in a tensor, so that windows can skip them."""

from collections.abc import Sequence
from math import prod

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.formats.onnx.folding import MOVES, folded
from relumax.formats.onnx.nodes import attributes_of
from relumax.formats.onnx.shapes import Shape
from relumax.rewriting.tensor_facts import Fact, Padding, swamping

MAX_PLACES = 2**22  # the most numbers that are worked out one by one for a tensor


def is_small(shape: Shape | None) -> bool:
    return shape is not None and None not in shape and prod(filter(None, shape)) <= MAX_PLACES


def offsets_of(fact: Fact) -> Array | None:
    """None if extreme values can come at places that are not known."""
    if fact.value is not None and fact.value.size <= MAX_PLACES:
        return fact.value.astype(np.float64)
    if fact.reach.size < swamping(fact.dtype):
        return np.zeros(())
    return fact.offsets


def offsets(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact, opset: int) -> Array | None:
    """Fact.offsets for the output of a standard node."""
    operator = node.op_type
    parts = [offsets_of(fact) for fact in inputs]
    if operator in ("Cast", "CastLike", "Expand", "Identity"):
        return parts[0]
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or not known or output.shape is None:
        return None
    arrays = [part for part in known if part.size > 1]
    if len(arrays) > 1 and prod(filter(None, output.shape)) > MAX_PLACES:
        return None
    if operator in ("Add", "Sum"):
        return np.asarray(sum(known))
    if operator == "Sub":
        return np.asarray(known[0] - known[1])
    if operator == "Neg":
        return np.asarray(-known[0])
    if operator == "Where" and inputs[0].value is not None:
        return np.where(inputs[0].value, known[1], known[2])
    if operator in ("Mul", "Div"):
        return _scaled(operator, inputs, known)
    if operator == "Concat":
        return _joined(inputs, known, attributes_of(node)["axis"], len(output.shape))
    if operator == "Transpose":
        return with_rank(known[0], len(output.shape)).transpose(attributes_of(node).get("perm"))
    if operator == "Pad":
        pad = padding(node, inputs)
        return _surrounded(known[0], pad) if pad else None
    if operator in MOVES and is_small(inputs[0].shape) and is_small(output.shape):
        values = [spread(known[0], inputs[0]), *(fact.value for fact in inputs[1:])]
        return folded(node, values, output.shape, opset)
    return None


def padding(node: onnx.NodeProto, inputs: Sequence[Fact]) -> Padding | None:
    """For a Pad node that only adds fixed amounts of a constant."""
    attributes = attributes_of(node)
    shape = inputs[0].shape
    given = {index: fact.value for index, fact in enumerate(inputs) if node.input[index]}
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
    before, after = map(tuple, ends.tolist())
    return Padding(node.input[0], inputs[0], before, after, float(np.ravel(fill)[0]))


def with_rank(array: Array, rank: int) -> Array:
    return array.reshape((1,) * (rank - array.ndim) + array.shape)


def _scaled(operator: str, inputs: Sequence[Fact], parts: list[Array]) -> Array | None:
    """A constant factor scales the ordinary values too, so it must be ordinary itself."""
    for index in (0, 1) if operator == "Mul" else (1,):
        factor = parts[index] if operator == "Mul" else 1 / parts[index]
        if inputs[index].value is not None and abs(factor).max() < swamping(inputs[index].dtype):
            return np.asarray(factor * parts[1 - index])
    return None


def _joined(inputs: Sequence[Fact], parts: list[Array], axis: int, rank: int) -> Array | None:
    parts = [with_rank(part, rank) for part in parts]
    sizes = np.max([part.shape for part in parts], axis=0)
    pieces = []
    for fact, part in zip(inputs, parts, strict=True):
        if fact.shape is None or fact.shape[axis] is None:
            return None
        sizes[axis] = fact.shape[axis]
        pieces.append(np.broadcast_to(part, tuple(sizes)))
    return np.concatenate(pieces, axis) if sum(p.size for p in pieces) <= MAX_PLACES else None


def _surrounded(inner: Array, pad: Padding) -> Array | None:
    inner = with_rank(inner, len(pad.before))
    amounts = list(zip(pad.before, pad.after, strict=True))
    sizes = list(inner.shape)
    for axis, length in enumerate(pad.inner.shape or ()):
        if any(amounts[axis]):
            if length is None:
                return None
            sizes[axis] = length
    if prod(size + sum(ends) for size, ends in zip(sizes, amounts, strict=True)) > MAX_PLACES:
        return None
    return np.pad(np.broadcast_to(inner, sizes), amounts, constant_values=pad.fill)


def spread(array: Array, fact: Fact) -> Array:
    """To the shape of a small tensor."""
    return np.broadcast_to(array, [size or 0 for size in fact.shape or ()])
