"""Telling when verifiers may not read a rewritten model."""

from collections.abc import Iterable

import onnx

from relumax.formats.onnx.nodes import all_nodes, attributes_of

# The operators that the ONNX parsers of Marabou 2.0 and OMLT 1.2 know. OMLT's drops the bias of a
# Conv, so that does not count.
_KNOWN = {
    "Marabou": {
        *("Add", "BatchNormalization", "Cast", "Concat", "Constant", "Conv", "Dropout", "Flatten"),
        *("Gemm", "Identity", "LeakyRelu", "MatMul", "MaxPool", "Mul", "Relu", "Reshape", "Resize"),
        *("Sigmoid", "Softmax", "Split", "Squeeze", "Sub", "Tanh", "Transpose", "Unsqueeze"),
    },
    "OMLT": {
        *("Add", "Constant", "Gemm", "LogSoftmax", "MatMul", "MaxPool", "Relu", "Reshape"),
        *("Sigmoid", "Softplus", "Tanh"),
    },
}
# They know the others only as parts of a chain of layers, which is not how new nodes use them.
_IN_ANY_FORM = {"Conv", "Relu"}


def consumer_warnings(model: onnx.ModelProto, new_operators: Iterable[str]) -> list[str]:
    used = {_label(node) for node in all_nodes(model.graph.node)}
    doubtful = set(new_operators) - _IN_ANY_FORM
    sentences = []
    for tool, known in _KNOWN.items():
        unread = sorted((used - known) | doubtful)
        if unread:
            sentences.append(f"{tool} may not read the result's {', '.join(unread)}.")
    if not sentences:
        return []
    return [" ".join([*sentences, "For Marabou and OMLT, use --plain."])]


def _label(node: onnx.NodeProto) -> str:
    is_grouped = node.op_type == "Conv" and attributes_of(node).get("group", 1) != 1
    return "grouped Conv" if is_grouped else node.op_type
