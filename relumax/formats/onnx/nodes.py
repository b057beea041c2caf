"""Walking the nodes and tensors of an ONNX model, those of nested graphs included."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.affine import Array

STANDARD_DOMAINS = ("", "ai.onnx")
MOVES = {
    *("Compress", "DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "GatherND"),
    *("Identity", "Reshape", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose"),
    "Unsqueeze",
}
"""Each value of the output is one of the first input."""
RANDOM = "Bernoulli", "Dropout", "Multinomial", "Random"
_CONSTANT_TYPES = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}


def is_standard(node: onnx.NodeProto) -> bool:
    return node.domain in STANDARD_DOMAINS


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: helper.get_attribute_value(a) for a in node.attribute}


def held_numbers(attributes: Mapping[str, Any]) -> Array | None:
    """What a Constant or a ConstantOfShape holds; None if that is sparse, text or left out."""
    for name, value in attributes.items():
        if name == "value":
            return numpy_helper.to_array(value)
        if name in _CONSTANT_TYPES:
            return np.array(value, _CONSTANT_TYPES[name])
    return None


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [graph for attribute in node.attribute for graph in graphs_of(attribute)]


def graphs_of(attribute: onnx.AttributeProto) -> list[onnx.GraphProto]:
    return [attribute.g] if attribute.HasField("g") else list(attribute.graphs)


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and those in the bodies of their If, Loop and Scan."""
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from model.graph.initializer
    for body in (model.graph, *model.functions):
        for node in body.node:
            yield from _tensors_in(node.attribute)
    for function in model.functions:
        yield from _tensors_in(function.attribute_proto)


def _tensors_in(attributes: Iterable[onnx.AttributeProto]) -> Iterator[onnx.TensorProto]:
    for attribute in attributes:
        yield from [attribute.t] if attribute.HasField("t") else attribute.tensors
        for graph in graphs_of(attribute):
            yield from graph.initializer
            for node in graph.node:
                yield from _tensors_in(node.attribute)


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Those without an initializer."""
    stored = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in stored]


def node_label(node: onnx.NodeProto) -> str:
    name = node.name or next(iter(node.output), "")
    return f"{node.op_type:.40} node {name!r:.60}"


def opset_versions(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    """By domain, with "" for the standard one."""
    return {plain_domain(entry.domain): entry.version for entry in owner.opset_import}


def plain_domain(domain: str) -> str:
    return "" if domain in STANDARD_DOMAINS else domain
