"""Graphs that end in the same nodes, which are not piecewise linear."""

import numpy as np
import pytest

import relumax
from tests.formats.onnx_texts import saved

CONSTANTS = {"one": np.float32(1), "two": np.float32(2), "step": np.float32([0, 1, 0])}


@pytest.fixture
def prove(tmp_path):
    def prove(left, right, opsets=(14, 14), **options):
        paths = []
        for name, body, opset in zip("ab", (left, right), opsets, strict=True):
            graph = f"(float[N,2,3] x) => (float[N,A,B] y) {{ {body} }}"
            paths.append(saved(tmp_path / f"{name}.onnx", graph, opset, **CONSTANTS))
        return relumax.prove(*paths, **options)

    return prove


ABS, RELUS = "h = Abs(x) ", "n = Neg(x) p = Relu(x) q = Relu(n) h = Add(p, q) "


@pytest.mark.parametrize(
    "tail",
    ["y = Softmax(h)", "y = ArgMax<axis=2>(h)", "s = Sigmoid(h) m = Mul(s, h) y = Add(m, one)"],
)
def test_a_shared_tail_is_set_aside(prove, tail):
    decision = prove(ABS + tail, RELUS + tail)
    assert decision.verdict == "proved"
    assert any("same tail" in note for note in decision.notes)


def test_a_default_may_be_spelled_out(prove):
    assert prove(ABS + "y = Softmax(h)", RELUS + "y = Softmax<axis=-1>(h)")


@pytest.mark.parametrize(
    ("left", "right", "opsets"),
    [
        ("y = Softmax(x)", "y = Softmax<axis=1>(x)", (14, 14)),
        ("y = Softmax<axis=1>(x)", "y = Softmax<axis=1>(x)", (11, 13)),
        ("y = Sigmoid(x)", "y = Tanh(x)", (14, 14)),
        ("y = Sigmoid(x)", "y = Identity(x)", (14, 14)),
        ("s = Exp(x) y = Mul(s, one)", "s = Exp(x) y = Mul(s, two)", (14, 14)),
        ("s = Exp(x) y = Sub(s, x)", "s = Exp(x) y = Sub(x, s)", (14, 14)),
        ("y = Softmax(x)", "t = Transpose<perm=[0,2,1]>(x) y = Softmax(t)", (14, 14)),
        ("s = Sigmoid(x) y = Bernoulli(s)", "s = Sigmoid(x) y = Bernoulli(s)", (15, 15)),
    ],
)
def test_other_tails_are_refused(prove, left, right, opsets):
    with pytest.raises(relumax.InputError, match="not a ReLU network"):
        prove(left, right, opsets)


@pytest.mark.parametrize(
    ("change", "tail", "verdict"),
    [
        ("Add(x, one)", "y = Softmax(h)", "undecided"),
        ("Add(x, step)", "y = Softmax<axis=1>(h)", "undecided"),
        ("Add(x, step)", "y = Softmax(h)", "refuted"),
        ("Mul(x, two)", "y = ArgMax<axis=2>(h)", "undecided"),
        ("Neg(x)", "y = ArgMin<axis=2>(h)", "refuted"),
        ("Add(x, one)", "y = Sigmoid(h)", "refuted"),
        ("Neg(x)", "y = Cos(h)", "undecided"),
        ("Neg(x)", "t = Tanh(h) y = Abs(t)", "undecided"),
    ],
)
def test_a_difference_before_the_tail_refutes_only_if_it_shows(prove, change, tail, verdict):
    assert prove(f"h = Identity(x) {tail}", f"h = {change} {tail}").verdict == verdict


def test_no_distance_is_bounded_through_a_tail(prove):
    with pytest.raises(relumax.InputError, match="no distance is bounded through the Exp"):
        prove(ABS + "y = Exp(h)", RELUS + "y = Exp(h)", box=(0, 1), within=1)


def test_a_softmax_of_one_vector_shows_a_difference(tmp_path):
    graphs = [
        f"(float[2] x) => (float[2] y) {{ h = {f}(x) y = Softmax(h) }}" for f in ("Abs", "Neg")
    ]
    paths = [saved(tmp_path / f"{i}.onnx", graph) for i, graph in enumerate(graphs)]
    assert relumax.prove(*paths).verdict != "proved"
    shifted = "(float[2] x) => (float[2] y) { n = Neg(x) h = Add(n, c) y = Softmax(h) }"
    saved(paths[0], shifted, c=np.float32([0, 1]))
    assert relumax.prove(*paths).verdict == "refuted"
