"""Telling when verifiers may not read a rewritten model."""

from collections.abc import Mapping

import onnx

from relumax.formats.onnx.nodes import all_nodes, attributes_of, fed_inputs, is_standard, node_label
from relumax.formats.onnx.shapes import Shape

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
_LINKS = "Conv", "Gemm", "Relu", "Flatten", "Reshape"
_IMAGE_RANK = 4  # Marabou reads only two-dimensional convolutions


def consumer_warnings(model: onnx.ModelProto, new_operators: set[str]) -> list[str]:
    used = set(map(_kind, all_nodes(model.graph.node)))
    sentences = []
    for tool, known in _KNOWN.items():
        if unread := sorted((used - known) | (new_operators - _IN_ANY_FORM)):
            sentences.append(f"{tool} may not read the result's {', '.join(unread)}.")
    return [" ".join([*sentences, "For Marabou and OMLT, use --plain."])] if sentences else []


def obstacle(graph: onnx.GraphProto, shapes: Mapping[str, Shape | None]) -> str | None:
    """What keeps a graph from being a chain that Marabou reads."""
    chain = [value.name for value in fed_inputs(graph)]
    if len(chain) != 1 or len(graph.output) != 1:
        return "its several inputs or outputs"
    for node in graph.node:
        if node.op_type == "Constant":
            continue
        is_link = is_standard(node) and _kind(node) in _LINKS
        has_rank = node.op_type != "Conv" or len(shapes.get(chain[-1]) or ()) == _IMAGE_RANK
        follows = node.input[:1] == chain[-1:] and set(chain).isdisjoint(node.input[1:])
        if not (is_link and has_rank and follows):
            return f"the {node_label(node)}"
        chain.append(node.output[0])
    return None


def _kind(node: onnx.NodeProto) -> str:
    """Marabou refuses groups, and silently ignores dilations and auto_pad."""
    attributes = attributes_of(node) if node.op_type == "Conv" else {}
    if attributes.get("group", 1) != 1:
        return "grouped Conv"
    if set(attributes.get("dilations", [1])) != {1}:
        return "dilated Conv"
    return "Conv with auto_pad" if b"SAME" in attributes.get("auto_pad", b"") else node.op_type
