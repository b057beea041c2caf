"""The shapes of a model's tensors, worked out from its inputs.

The shapes that a file carries are no facts. They were inferred for the inputs as those once were,
and a common recipe makes an input dynamic afterwards.
"""

from collections.abc import Iterator

import onnx
from onnx import helper, shape_inference

from relumax.formats.onnx.nodes import all_nodes, attributes_of, is_standard, subgraphs
from relumax.formats.onnx.sliding import ceil_padding

Shape = tuple[int | None, ...]
"""None is a size that is dynamic or unknown."""

_POOLS = "AveragePool", "LpPool", "MaxPool"


def all_graphs(model: onnx.ModelProto) -> Iterator[onnx.GraphProto]:
    yield model.graph
    for node in all_nodes(model.graph.node):
        yield from subgraphs(node)


def declared_shape(value: onnx.ValueInfoProto) -> Shape | None:
    kind = value.type.tensor_type
    if not kind.HasField("shape"):
        return None
    return tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in kind.shape.dim
    )


def prepare_for_inference(model: onnx.ModelProto) -> None:
    """In place, remove all that would mislead `inferred`."""
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_value < 0:  # runtimes take it as dynamic, and inference as a number
                dim.Clear()
    shapes = map(declared_shape, model.graph.input)
    is_dynamic = any(shape is None or None in shape for shape in shapes)
    for graph in all_graphs(model):
        _forget_shapes(graph, is_dynamic, is_body=graph is not model.graph)
    for node in all_nodes(model.graph.node):
        if node.op_type in _POOLS and is_standard(node) and attributes_of(node).get("ceil_mode"):
            _spell_out_ceil_mode(node)


def inferred(model: onnx.ModelProto, strict: bool = False) -> onnx.ModelProto:
    """A copy of a prepared model, with what onnx can tell of its types and shapes."""
    return shape_inference.infer_shapes(model, strict, strict, data_prop=True)


def _forget_shapes(graph: onnx.GraphProto, is_dynamic: bool, is_body: bool) -> None:
    """Nothing else tells the shape of a body's input or of a custom operator's output. So these
    keep their rank, and also their sizes if the model runs at one size only."""
    makers = {name: node for node in graph.node for name in node.output}
    stored = {tensor.name for tensor in graph.initializer}
    for index in reversed(range(len(graph.value_info))):
        if graph.value_info[index].name not in makers:
            del graph.value_info[index]
    stated = list(graph.input) if is_body else []
    for value in *graph.value_info, *graph.output:
        if value.name in makers and not is_standard(makers[value.name]):
            stated.append(value)
        elif not value.type.HasField("tensor_type"):
            value.ClearField("type")
        elif value.name not in stored:
            value.type.tensor_type.ClearField("shape")
    if is_dynamic:
        for value in stated:
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()


def _spell_out_ceil_mode(node: onnx.NodeProto) -> None:
    """Before opset 22, inference counts a last window that starts in the padding."""
    attributes = attributes_of(node)
    kernel = attributes["kernel_shape"]
    rank = len(kernel)
    mode = attributes.get("auto_pad", b"")
    strides = attributes.get("strides", [1] * rank)
    dilations = attributes.get("dilations", [1] * rank)
    no_pads = [0] * (2 * rank)
    pads = no_pads if mode == b"VALID" else attributes.get("pads", no_pads)
    if rank == 0 or len(strides) != rank or len(dilations) != rank or len(pads) != 2 * rank:
        return  # inference names the fault
    del attributes["ceil_mode"]
    if not mode.startswith(b"SAME"):
        spans = [(k - 1) * dilation + 1 for k, dilation in zip(kernel, dilations, strict=True)]
        attributes["pads"] = [*pads[:rank], *map(ceil_padding, pads[rank:], strides, spans)]
        if mode == b"VALID":
            del attributes["auto_pad"]
    node.ClearField("attribute")
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
