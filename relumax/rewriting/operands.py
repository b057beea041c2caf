"""Which values flow into an operator's output, and the operators that treat them alike."""

from collections.abc import Sequence
from math import inf

import numpy as np
import onnx

from relumax.formats.onnx.folding import MOVES
from relumax.formats.onnx.nodes import attributes_of
from relumax.rewriting.tensor_facts import Fact, constant

CASTS = {"Cast", "CastLike"}
SELECTIONS = {"GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMin"}
MEANS = {"GlobalAveragePool", "ReduceMean"}
TOTALS = {"AveragePool", "Dropout", "ReduceSum"}
"""These keep signs, but not bounds: padding may count as 0, and Dropout rescales in training."""
JOINS = {"Concat", "Mean", "Pad", "Where"}
"""Each value of the output lies between values of the operands."""

_FIRST_INPUT_ONLY = MOVES | CASTS | SELECTIONS | MEANS | TOTALS | {"QuantizeLinear", "Resize"}
_EVERY_INPUT = {
    *("Add", "Concat", "DequantizeLinear", "Div", "Einsum", "MatMul", "Max", "Min", "Mul", "Pow"),
    *("PRelu", "Sub", "Sum"),
}


def operands_of(
    operator: str, node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact
) -> list[Fact]:
    """The inputs and attributes whose values reach the output, unlike indices and shapes."""
    attributes = attributes_of(node)

    def number(value: float) -> Fact:
        return constant(node.output[0], np.array(value))

    def setting(index: int, attribute: str, default: float) -> Fact:
        if len(inputs) > index and node.input[index]:
            return inputs[index]
        return number(attributes.get(attribute, default))

    if operator in _FIRST_INPUT_ONLY:
        return [inputs[0]]
    if operator in _EVERY_INPUT:
        return list(inputs)
    if operator == "Where":
        return list(inputs[1:])
    if operator == "Pad":
        is_filled = attributes.get("mode", b"constant") == b"constant"
        return [inputs[0], setting(2, "value", 0)] if is_filled else [inputs[0]]
    if operator == "Clip":  # its bounds were attributes before opset 11
        return [inputs[0], setting(1, "min", -inf), setting(2, "max", inf)]
    if operator == "Relu":
        return [inputs[0], number(0)]
    # The defaults are those of the ONNX specification.
    if operator == "LeakyRelu":
        return [inputs[0], number(attributes.get("alpha", 0.01))]
    if operator == "BatchNormalization":
        return [*inputs, number(attributes.get("epsilon", 1e-5))]
    if operator == "Gemm":
        alpha, beta = (number(attributes.get(name, 1.0)) for name in ("alpha", "beta"))
        return [inputs[0], inputs[1], alpha, setting(2, "C", 0), beta]
    others = [fact for fact in inputs[1:] if not _is_index(fact, inputs[0], output)]
    numbers = [number(value) for value in attributes.values() if isinstance(value, float)]
    return [*inputs[:1], *others, *numbers] or [Fact()]


def _is_index(fact: Fact, first: Fact, output: Fact) -> bool:
    """Integers count as values only where the output can hold them."""
    return "int" in (fact.dtype or "") and fact.dtype != (output.dtype or first.dtype)
