"""Writing ONNX, in the dense and the compact layout. Relu is the only non-linear operator."""

from pathlib import Path

import onnx
from onnx import helper

from relumax.core.errors import Refusal
from relumax.core.network import Network
from relumax.formats.floats import in_floats
from relumax.formats.onnx.graph import Graph, compact
from relumax.formats.storage import Storage, Written

# Old enough for onnxruntime and for verifiers' readers, and it has Relu in float64.
OPSET = 13
IR_VERSION = 7
_MAX_NONZEROS = 100_000_000  # protobuf stops at 2 GB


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
    graph.nodes[-1].output[0] = "y"
    element = helper.np_dtype_to_tensor_dtype(graph.dtype)
    proto = helper.make_graph(
        graph.nodes,
        "relumax",
        [helper.make_tensor_value_info("x", element, [batch, network.inputs])],
        [helper.make_tensor_value_info("y", element, [batch, network.outputs])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(
        proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name="relumax"
    )


def dense(graph: Graph, network: Network, value: str) -> str:
    """Gemm, Relu, ..., Gemm. Marabou needs each Gemm's bias, and OMLT its attributes."""
    for index, layer in enumerate(network.layers):
        if index:
            value = graph.node("Relu", value)
        for factor in layer.factors:
            weights, bias = map(graph.floats, factor.dense())
            value = graph.node("Gemm", value, weights, bias, alpha=1.0, beta=1.0, transB=1)
    return value
