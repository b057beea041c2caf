"""The steps of a graph that are no rational maps, and the graph with those cut out."""

from fractions import Fraction

import numpy as np
import onnx
import pytest

import relumax
from relumax import InputError
from relumax.formats import read
from tests.formats.onnx_texts import parsed, session

NORM = "float[2] s = {3, 5}, float[2] b = {1, 2}, float[2] m = {7, 0}, float[2] v = {2, 4}"


@pytest.fixture
def loaded(tmp_path):
    def load(graph):
        onnx.save(parsed(graph, 15), tmp_path / "a.onnx")
        return read(tmp_path / "a.onnx", any_bends=True)

    return load


@pytest.mark.parametrize(("batch", "batch_size"), [("N", None), ("3", 3), ("1", 1)])
def test_steps_are_cut_out_in_order(loaded, tmp_path, batch, batch_size):
    found = loaded(
        f"""(float[{batch},2] x) => (y) <{NORM}>
        {{ n = BatchNormalization<epsilon=0.0>(x, s, b, m, v) r = Relu(n)
           h = Cast<to=10>(r) w = Cast<to=1>(h) y = Sub(w, x) }}"""
    )
    steps = [(step.label, step.rounds_to, step.squares) for step in found.opaque]
    assert steps == [
        ("BatchNormalization node 'n'", None, (2, 4)),
        ("Cast node 'h'", "float16", ()),
        ("Cast node 'w'", None, ()),
    ]
    (tmp_path / "a.onnx").unlink()
    opened = found.opened()
    assert (opened.opaque, opened.opened, opened.onnx.batch_size) == ((), None, batch_size)
    ends = opened.onnx.inputs + opened.onnx.outputs
    assert [tensor.shape_at(batch_size or 5) for tensor in ends] == [(batch_size or 5, 2)] * 8
    x, quotients, rounded = [10, 20], [Fraction(1, 3), -1], [100, 200]
    y, centred, rectified = [90, 180], [3, 20], [2, 0]
    outputs = opened.network.evaluate_exact(x + quotients + [7, 8] + rounded)
    assert outputs == (*y, *centred, *rectified, 7, 8)


@pytest.mark.parametrize(
    "tail", ["y = Relu(x)", "t = Shape(h) y = Reshape(x, t)", "y = CastLike(x, w)"]
)
def test_a_step_that_reaches_no_output_does_not_count(loaded, tail):
    found = loaded(f"(float[N,2] x) => (y) {{ h = Cast<to=10>(x) w = Cast<to=1>(h) {tail} }}")
    assert (found.opaque, found.opened, found.arithmetic) == ((), None, "float32")


def test_a_mask_passes_a_cast(loaded):
    found = loaded(
        """(double[N,2] x) => (y) <double[2] c = {-inf, 0}>
        { a = Add(x, c) h = Cast<to=1>(a) y = ReduceMax<axes=[1]>(h) }"""
    )
    assert found.opened().network.evaluate_exact([1, 2, 30, 4]) == (4, 0, 2)


def test_an_irrational_root_of_constants_is_refused(loaded):
    with pytest.raises(InputError, match="node 'n': it divides constants by an irrational root"):
        loaded(
            f"""(float[N,2] x) => (y) <{NORM}, float[1,2] c = {{1, 1}}>
            {{ n = BatchNormalization<epsilon=0.0>(c, s, b, m, v) y = Mul(x, n) }}"""
        )


@pytest.mark.parametrize(
    "body",
    [
        "{ y = Transpose(x) }",
        "<int64[1] flat = {-1}> { y = Reshape(x, flat) }",
        "{ t = ReduceMax<axes=[1]>(x) y = Squeeze(t) }",
    ],
)
def test_shapes_are_those_of_onnxruntime(loaded, tmp_path, body):
    (y,) = loaded(f"(float[N,2] x) => (y) {body}").onnx.outputs
    running = session(onnx.load(tmp_path / "a.onnx"))
    for rows in 1, 2, 5:
        (result,) = running.run(None, {"x": np.zeros((rows, 2), np.float32)})
        assert y.shape_at(rows) == result.shape


def test_a_network_is_known_by_its_producer(loaded, tmp_path):
    assert not loaded("(float[N,2] x) => (y) { y = Relu(x) }").onnx.is_network
    relumax.save(relumax.load(tmp_path / "a.onnx"), tmp_path / "b.onnx")
    assert read(tmp_path / "b.onnx").onnx.is_network
