"""What several test files share: strategies, and networks changed on purpose."""

import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from relumax import Affine, Layer, Network
from relumax.core.rational import exact

FIXTURES = Path(__file__).with_name("fixtures")

small_fractions = st.builds(Fraction, st.integers(-6, 6), st.sampled_from([1, 1, 2, 3, 4]))


def points(n):
    return st.lists(small_fractions, min_size=n, max_size=n)


def matrices(rows, columns, numbers=small_fractions):
    row = st.lists(numbers, min_size=columns, max_size=columns)
    return st.lists(row, min_size=rows, max_size=rows).map(lambda m: np.array(m, dtype=object))


@st.composite
def networks(draw, inputs=(1, 4), outputs=(1, 3), depth=(0, 3), factors=2, numbers=small_fractions):
    """With biases, several outputs, divisors and factored layers."""
    size, layers = draw(st.integers(*inputs)), []
    hidden = draw(st.integers(*depth))
    for index in range(hidden + 1):
        maps, count = [], draw(st.integers(1, factors))
        for position in range(count):
            last = index == hidden and position == count - 1
            rows = draw(st.integers(*outputs) if last else st.integers(1, 4))
            entries = draw(matrices(rows, size + 1, numbers))
            maps.append(Affine.from_dense(entries[:, :-1], entries[:, -1]))
            size = rows
        layers.append(Layer(tuple(maps)))
    divisors = draw(st.lists(st.sampled_from([1, 1, 3]), min_size=size, max_size=size))
    return Network(tuple(layers), tuple(divisors))


def exact_points(n, count, seed=0):
    """Rational points, half of them with many ties."""
    rng = random.Random(seed)
    for case in range(count):
        spread = 2 if case % 2 else 10**6
        yield [Fraction(rng.randint(-spread, spread), rng.choice([1, 1, 7])) for _ in range(n)]


def with_weight(network, layer, row, column, change):
    """A collapsed copy in which one weight (column -1: the bias) has become change(weight)."""
    network = network.collapsed()
    factor = network.factors[layer]
    rows = list(factor.rows())
    rows[row][column] = change(rows[row].get(column, exact(0)))
    layers = list(network.layers)
    layers[layer] = Layer((Affine.from_rows(factor.inputs, rows),))
    return Network(tuple(layers), network.divisors)


def weight_places(network):
    """(layer, row, column) of each non-zero weight of the collapsed network."""
    return [
        (layer, row, column)
        for layer, factor in enumerate(network.collapsed().factors)
        for row, form in enumerate(factor.rows())
        for column in form
    ]


def marabou(*arguments):
    """The real Marabou's answer, from a child process because it can ignore its own time limit."""
    program = Path(sys.executable).with_name("Marabou")
    if not program.exists():
        pytest.skip("maraboupy has no wheel for this platform")
    command = [program, *arguments, "--prove-unsat"]  # its default engine stalls on these
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    answers = {"sat", "unsat"} & set(result.stdout.split())
    assert len(answers) == 1, result.stdout[-1000:] + result.stderr
    return answers.pop()


def graph_model(nodes, inputs, outputs, constants=(), opset=13, dtype="float32", **more):
    """An ONNX model. Inputs and outputs map names to shapes, and constants names to arrays."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ends = [
        [helper.make_tensor_value_info(name, element, shape) for name, shape in side.items()]
        for side in (inputs, outputs)
    ]
    stored = [numpy_helper.from_array(np.asarray(a), name) for name, a in dict(constants).items()]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    graph = helper.make_graph(nodes, "test", *ends, stored)
    return helper.make_model(graph, opset_imports=opsets[: 1 + bool(more)], ir_version=8, **more)


def save_graph(path, text, opset=15, **constants):
    """An ONNX file from the text of its graph, such as "(float[N,1] x) => (float[N,1] y) {...}"."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {text}')
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, path)
