"""Writing ONNX, in the dense and the compact layout. Relu is the only non-linear operator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.affine import Affine, Array
from relumax.core.errors import Refusal
from relumax.core.network import Network
from relumax.core.rational import CONSTANT
from relumax.formats.floats import in_floats
from relumax.formats.storage import Storage, Written

# Old enough for onnxruntime and for verifiers' readers, and it has Relu in float64.
OPSET = 13
_IR_VERSION = 7
_MAX_NONZEROS = 100_000_000  # protobuf stops at 2 GB
_DENSE_FROM_ONE_IN = 4  # with so many non-zeros, a matrix is no larger than indices and weights
_LENGTH_BITS = 3  # row lengths round up to so many significant bits: under a quarter is padding
_AXES_AS_INPUT_OPSET = 13


class Graph:
    """New nodes and constants, whose names all start with `prefix`."""

    def __init__(self, dtype: str, opset: int, prefix: str = "") -> None:
        self.dtype = np.dtype(dtype)
        self.opset = opset
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.prefix}{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, array: Array) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def floats(self, numbers: Any) -> str:
        return self.constant(np.asarray(numbers, self.dtype))

    def integers(self, numbers: Iterable[int]) -> str:
        return self.constant(np.array(list(numbers), np.int64))

    def on_axes(self, operator: str, value: str, axes: list[int]) -> str:
        """Squeeze or Unsqueeze, whose axes became an input in a later opset."""
        if self.opset < _AXES_AS_INPUT_OPSET:
            return self.node(operator, value, axes=axes)
        return self.node(operator, value, self.integers(axes))

    def divided(self, value: str, network: Network) -> str:
        if all(divisor == 1 for divisor in network.divisors):
            return value
        return self.node("Div", value, self.floats([float(d) for d in network.divisors]))

    def declared(self, name: str, shape: Sequence[int | str] | None) -> onnx.ValueInfoProto:
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(name, element, shape)

    def model(self, inputs: list[onnx.ValueInfoProto], y: onnx.ValueInfoProto) -> onnx.ModelProto:
        """The last node gives y."""
        self.nodes[-1].output[0] = y.name
        graph = helper.make_graph(self.nodes, "relumax", inputs, [y], self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="relumax"
        )


def write(network: Network, path: Path, storage: Storage) -> Written:
    written = in_floats(network, storage)
    path.write_bytes(model_of(written).SerializeToString(deterministic=True))
    return written


def model_of(written: Written, batch: int | str = "batch") -> onnx.ModelProto:
    network = written.network
    graph = Graph(written.dtype or "float64", OPSET)
    if network.nonzeros > _MAX_NONZEROS:
        cause = f"{network.nonzeros:,} non-zeros do not fit the 2 GB of an ONNX file"
        raise Refusal("too large", cause, "Allow more layers with --depth.")
    layout = compact if written.layout == "compact" else dense
    value = layout(graph, network, "x")
    graph.divided(value, network)
    x = graph.declared("x", [batch, network.inputs])
    return graph.model([x], graph.declared("y", [batch, network.outputs]))


def dense(graph: Graph, network: Network, value: str) -> str:
    """Gemm, Relu, ..., Gemm. Marabou needs each Gemm's bias, and OMLT its attributes."""
    for index, layer in enumerate(network.layers):
        if index:
            value = graph.node("Relu", value)
        for factor in layer.factors:
            weights, bias = map(graph.floats, factor.dense())
            value = graph.node("Gemm", value, weights, bias, alpha=1.0, beta=1.0, transB=1)
    return value


@dataclass(frozen=True)
class _Features:
    """A tensor [features, batch], in which feature i is row places[i]."""

    name: str
    places: Array


def compact(graph: Graph, network: Network, value: str) -> str:
    """Values are kept as [features, batch], so that Gather moves whole rows."""
    x = _Features(graph.node("Transpose", value), np.arange(network.inputs))
    for index, layer in enumerate(network.layers):
        if index:
            x = _Features(graph.node("Relu", x.name), x.places)
        for factor in layer.factors:
            x = _applied(graph, factor, x)
    in_order = x.name
    if not np.array_equal(x.places, np.arange(len(x.places))):
        in_order = graph.node("Gather", x.name, graph.constant(x.places), axis=0)
    return graph.node("Transpose", in_order)


def _applied(graph: Graph, factor: Affine, x: _Features) -> _Features:
    is_bias = factor.columns == CONSTANT
    is_dense = factor.outputs * factor.inputs <= _DENSE_FROM_ONE_IN * np.count_nonzero(~is_bias)
    y = (_dense_product if is_dense else _sparse_product)(graph, factor, x)
    if not is_bias.any():
        return y
    rows = y.places[factor.owners[is_bias]]
    bias = np.bincount(rows, factor.floats()[is_bias], minlength=factor.outputs)
    return _Features(graph.node("Add", y.name, graph.floats(bias[:, None])), y.places)


def _dense_product(graph: Graph, factor: Affine, x: _Features) -> _Features:
    matrix = graph.floats(factor.dense()[0][:, np.argsort(x.places)])
    if graph.dtype != np.float64:
        return _Features(graph.node("MatMul", matrix, x.name), np.arange(factor.outputs))
    # onnxruntime 1.20 fuses a MatMul with a Transpose or Div beside it, into an operator that it
    # lacks in float64. Gemm needs its third input before opset 11.
    product = graph.node("Gemm", matrix, x.name, graph.floats([0]))
    return _Features(product, np.arange(factor.outputs))


def _sparse_product(graph: Graph, factor: Affine, x: _Features) -> _Features:
    """Rows of about equal length form a bucket: one Gather and one batched MatMul.

    A sparse initializer would not do, because onnxruntime makes it dense.
    """
    lengths = np.bincount(factor.owners[factor.columns != CONSTANT], minlength=factor.outputs)
    starts = factor.starts[1:] - lengths  # past the bias, which comes first in its row
    padded = _padded(lengths)
    padding = factor.nonzeros  # the place of an extra weight of 0, which fills rows up
    values = np.append(factor.floats(), 0)
    columns = np.append(x.places[factor.columns], 0)
    buckets = []
    for length in np.unique(padded).tolist():
        rows = np.flatnonzero(padded == length)
        slots = np.arange(length)
        taken = np.where(slots < lengths[rows, None], starts[rows, None] + slots, padding)
        indices = graph.constant(columns[taken].astype(np.int32))
        gathered = graph.node("Gather", x.name, indices, axis=0)
        buckets.append(graph.node("MatMul", graph.floats(values[taken][:, None]), gathered))
    joined = graph.node("Concat", *buckets, axis=0) if len(buckets) > 1 else buckets[0]
    order = np.argsort(padded, kind="stable")
    return _Features(graph.on_axes("Squeeze", joined, [1]), np.argsort(order))


def _padded(lengths: Array) -> Array:
    """The lengths, rounded up to a few values so that there are few buckets; none is 0."""
    _, bits = np.frexp(lengths)
    step = 2 ** np.maximum(bits - _LENGTH_BITS, 0)
    return np.maximum((lengths + step - 1) // step * step, 1)
