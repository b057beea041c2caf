"""What a graph would take as a network, told from its shapes before any work is done.

A few bytes of Conv or MaxPool can stand for any number of weights, so the size of the file says
nothing about them.
"""

from collections.abc import Mapping
from math import prod

import numpy as np
import onnx
from onnx import helper, shape_inference

from relumax.core.affine import Array
from relumax.formats.onnx.bends import BENDS
from relumax.formats.onnx.operators import NONLINEAR
from relumax.formats.onnx.shapes import declared_shape, inferred, prepare_for_inference

MAX_WEIGHTS = 20_000_000
"""Reading this many takes about 2 GB."""

_PER_BEND = 6  # a weight, a bias and a weight out, for each of two ReLUs
_PER_COMPARISON = 8  # two weights into a ReLU and two out, and as many for the carries
_LONGEST_SHAPE = 64  # a longer constant is no shape or list of axes, so inference can do without

_CONVOLUTIONS = ("Conv", "ConvTranspose")
_REDUCTIONS = ("ReduceMax", "ReduceMin", "GlobalMaxPool")
_COUNTED = {*_CONVOLUTIONS, *_REDUCTIONS, *BENDS, "MaxPool", "AveragePool", "Max", "Min", "TopK"}

_Shapes = Mapping[str, list[int]]


def estimated_weights(
    model: onnx.ModelProto, constants: Mapping[str, Array], any_bends: bool
) -> int:
    """For the convolutions, pools and other bends, with one row in a dynamic batch.

    Nodes whose shapes cannot be inferred count as nothing; the trace's budget stops those.
    """
    nodes = [node for node in _traced_nodes(model.graph, any_bends) if node.op_type in _COUNTED]
    if not nodes:
        return 0
    shapes = _shapes(model, constants)
    known = [node for node in nodes if {*node.input, node.output[0]} - {""} <= shapes.keys()]
    return sum(_weights(node, shapes, constants) for node in known)


def _traced_nodes(graph: onnx.GraphProto, any_bends: bool) -> list[onnx.NodeProto]:
    """Where other bends are not read, nothing that follows from one is either."""
    nodes = []
    unread: set[str] = set()
    for node in graph.node:
        if not any_bends and (node.op_type in NONLINEAR or unread.intersection(node.input)):
            unread.update(filter(None, node.output))
        else:
            nodes.append(node)
    return nodes


def _shapes(model: onnx.ModelProto, constants: Mapping[str, Array]) -> _Shapes:
    graph = model.graph
    small = [x for x in graph.initializer if constants[x.name].size <= _LONGEST_SHAPE]
    inputs = [
        helper.make_tensor_value_info(x.name, x.data_type, list(x.dims))
        for x in graph.initializer
        if constants[x.name].size > _LONGEST_SHAPE
    ]
    for x in graph.input:
        if x.name not in constants:
            kind = x.type.tensor_type
            sizes = [max(1, dim.dim_value) for dim in kind.shape.dim]
            inputs.append(helper.make_tensor_value_info(x.name, kind.elem_type, sizes))
    bare = helper.make_model(
        helper.make_graph(graph.node, "bare", inputs, [], small), opset_imports=model.opset_import
    )
    shapes = {name: list(array.shape) for name, array in constants.items()}
    prepare_for_inference(bare)
    try:
        twin = inferred(bare).graph
    except shape_inference.InferenceError:
        return shapes  # tracing will name the node
    for value in *twin.input, *twin.value_info:
        shape = declared_shape(value)
        if shape is not None and all(shape):
            shapes[value.name] = list(filter(None, shape))
    return shapes


def _weights(node: onnx.NodeProto, shapes: _Shapes, constants: Mapping[str, Array]) -> int:
    x, y = shapes[node.input[0]], shapes[node.output[0]]
    if node.op_type in _CONVOLUTIONS:
        kernel = node.input[1]
        taps = np.count_nonzero(constants[kernel]) if kernel in constants else prod(shapes[kernel])
        image = y if node.op_type == "Conv" else x
        return int(taps) * prod(image[:1]) * prod(image[2:])
    if node.op_type in BENDS:
        return _PER_BEND * prod(y)
    if node.op_type in _REDUCTIONS:
        return _PER_COMPARISON * (prod(x) - prod(y))
    if node.op_type == "TopK":
        return _PER_COMPARISON * prod(x)  # as for the largest alone; more take more
    if node.op_type in ("Max", "Min"):
        return _PER_COMPARISON * prod(y) * (len(node.input) - 1)
    window = prod(size for a in node.attribute if a.name == "kernel_shape" for size in a.ints)
    if node.op_type == "MaxPool":
        return _PER_COMPARISON * prod(y) * (window - 1)
    return prod(y) * window
