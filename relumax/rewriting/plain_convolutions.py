"""Models too large for dense layers: telling that early, and whether a chain of Conv will do."""

from math import prod

import onnx

from relumax.core.errors import Refusal
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label
from relumax.rewriting.facts import declared
from relumax.rewriting.plain import Chain
from relumax.rewriting.plain_layers import TooDense, check_size

_LINKS = ("Conv", "Gemm", "Relu", "Flatten", "Reshape")
_LAYERS = ("Relu", "MaxPool")  # these take at least a neuron for each of their values
_IMAGE_RANK = 4  # Marabou reads only two-dimensional convolutions


def check_estimate(twin: onnx.ModelProto) -> None:
    """Raise TooDense from the inferred shapes alone, before a large model is read exactly.

    Each layer needs a matrix from the widest layer or input that feeds it.
    """
    sizes = _row_sizes(twin)
    stored = {tensor.name for tensor in twin.graph.initializer}
    fed_by = {x.name: sizes.get(x.name, 0) for x in twin.graph.input if x.name not in stored}
    weights = 0
    for node in twin.graph.node:
        width = max((fed_by.get(name, 0) for name in node.input), default=0)
        if node.op_type in _LAYERS:
            weights += width * sizes.get(node.output[0], 0)
            width = sizes.get(node.output[0], 0)
        elif node.op_type in ("Shape", "Size"):
            width = 0
        fed_by |= dict.fromkeys(node.output, width)
    check_size(weights, "at least ")


def convolutional_chain(twin: onnx.ModelProto, too_dense: TooDense) -> Chain:
    """Describe a model that was rewritten node by node, or refuse it if it is no chain."""
    obstacle = _obstacle(twin.graph)
    if obstacle:
        raise Refusal(
            "too large",
            f"{too_dense}, and it is no chain of Conv and Relu because of {obstacle}",
            "Use a smaller input, or leave out --plain.",
        )
    sizes = _row_sizes(twin)
    relus = [node.output[0] for node in twin.graph.node if node.op_type == "Relu"]
    if not sizes.keys() >= set(relus):
        raise Refusal("too large", str(too_dense), "Fix every size of its input but the batch.")
    return Chain("convolutional", tuple(sizes[name] for name in relus))


def _row_sizes(twin: onnx.ModelProto) -> dict[str, int]:
    """The size of each tensor without its first axis, where it is known."""
    sizes = {}
    for value in (*twin.graph.input, *twin.graph.value_info, *twin.graph.output):
        shape = declared(value).shape
        if shape is not None and None not in shape[1:]:
            sizes[value.name] = prod(size or 0 for size in shape[1:])
    return sizes


def _obstacle(graph: onnx.GraphProto) -> str | None:
    ranks = {tensor.name: len(tensor.dims) for tensor in graph.initializer}
    ranks |= {
        node.output[0]: len(node.attribute[0].t.dims)
        for node in graph.node
        if node.op_type == "Constant"
    }
    inputs = [value.name for value in graph.input if value.name not in ranks]
    if len(inputs) != 1 or len(graph.output) != 1:
        return "its several inputs or outputs"
    (value,) = inputs
    for node in graph.node:
        if node.op_type == "Constant":
            continue
        is_link = is_standard(node) and node.op_type in _LINKS
        follows = is_link and node.input[0] == value and ranks.keys() >= set(node.input[1:])
        if not follows or (node.op_type == "Conv" and not _is_simple(node, ranks[node.input[1]])):
            return f"the {node_label(node)}"
        value = node.output[0]
    return None


def _is_simple(conv: onnx.NodeProto, rank: int) -> bool:
    """Marabou refuses groups, and silently ignores dilations and auto_pad."""
    attributes = attributes_of(conv)
    return (
        rank == _IMAGE_RANK
        and attributes.get("group", 1) == 1
        and set(attributes.get("dilations", [1])) == {1}
        and attributes.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID")
    )
