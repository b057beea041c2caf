"""Recognising a norm of x, since x divided by it is moderate however small the norm gets."""

from collections.abc import Sequence
from dataclasses import replace

import onnx

from relumax.formats.onnx.nodes import attributes_of
from relumax.rewriting.tensor_facts import Fact, Norm

# The power of |x| that each reduction is at least, up to the length of the reduced axes.
_POWERS = {"ReduceL1": 1.0, "ReduceL2": 1.0, "ReduceSumSquare": 2.0}
_OF_NONNEGATIVE = {"ReduceMax", "ReduceMean", "ReduceSum"}
_NO_CAP = 65504  # exporters write the largest number of the type, and this is that of float16


def norm_of(operator: str, node: onnx.NodeProto, operands: Sequence[Fact]) -> Norm | None:
    """Only operators that keep each value at its place, up to broadcasting, pass a norm on."""
    if not node.input or not attributes_of(node).get("keepdims", 1):
        return None
    first, name = operands[0], node.input[0]
    if operator == "Abs":
        return Norm(name, 1.0)
    if operator == "Mul" and name == node.input[1]:
        return Norm(name, 2.0)
    if operator in _POWERS:
        return Norm(name, _POWERS[operator])
    if operator in _OF_NONNEGATIVE and first.nonnegative:
        return first.norm or Norm(name, 1.0)
    if operator == "Sqrt":
        return _raised(first.norm, 0.5)
    if operator == "Pow":
        exponent = operands[1].bounds
        if exponent.low != exponent.high or exponent.low <= 0:
            return None
        if first.norm is None and exponent.low % 2 == 0:
            return Norm(name, exponent.low)
        return _raised(first.norm, exponent.low)
    is_uncapped = operator == "Clip" and operands[2].bounds.low >= _NO_CAP
    if operator in ("Expand", "Identity") or is_uncapped:
        return first.norm
    if operator == "Max" or (operator == "Add" and all(fact.nonnegative for fact in operands)):
        return next((fact.norm for fact in operands if fact.norm), None)
    return None


def is_normalising(operator: str, node: onnx.NodeProto, operands: Sequence[Fact]) -> bool:
    return operator == "Div" and operands[1].norm == Norm(node.input[0], 1.0)


def _raised(norm: Norm | None, exponent: float) -> Norm | None:
    if norm is None:
        return None
    return replace(norm, power=norm.power * exponent)
