"""No planned network has a bias today, so only the layers themselves can show that one is kept."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from relumax import Network
from relumax.formats.onnx.runtime import Session
from relumax.formats.onnx.sliding import Axis
from relumax.rewriting import layers
from relumax.rewriting.tensor_facts import constant
from relumax.rewriting.windows import Window

BIASED = Network.from_dense([([[1, -1], [0, 1]], [0.5, -0.25]), ([[1, 2]], [3])])
POOL = Window([], (2,), (Axis(2, 2),))


@pytest.mark.parametrize(
    ("window", "dtype", "groups"),
    [
        (POOL, "float32", True),
        (POOL, "float32", False),
        (POOL, "float64", True),
        (Window([], (2,), axes=(2,)), "float32", True),
    ],
)
def test_biases_are_kept(window, dtype, groups):
    x = np.random.default_rng(0).standard_normal((4, 3, 2)).astype(dtype)
    graph = layers.Layers(dtype, 13)
    layers.emit(graph, replace(window, inputs=[constant("x", x)]), BIASED, groups)
    element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [
        [onnx.helper.make_tensor_value_info(name, element, None)]
        for name in ("x", graph.nodes[-1].output[0])
    ]
    body = onnx.helper.make_graph(graph.nodes, "g", *ends, graph.constants)
    opsets = [onnx.helper.make_opsetid("", 13)]
    model = onnx.helper.make_model(body, opset_imports=opsets, ir_version=8)
    (y,) = Session(model.SerializeToString()).run({"x": x})
    assert np.allclose(y.ravel(), BIASED.evaluate(x.reshape(-1, 2)).ravel(), atol=1e-5)
