"""`--ops all`: the activations and the values of TopK."""

import os
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node
from onnx.reference import ReferenceEvaluator

from relumax import InputError
from relumax.formats.onnx.bends import BENDS
from tests.helpers import graph_model
from tests.rewriting import zoo
from tests.rewriting.models import assert_same, outputs, parsed, rewritten

ON_REQUEST = {"Abs", "Clip", "HardSigmoid", "LeakyRelu", "PRelu", "TopK"}
LARGEST = float(np.finfo(np.float32).max)
X = (5 * np.random.default_rng(0).standard_normal((20, 4))).astype(np.float32)


def replaced(folder, model, **options):
    result, operators = rewritten(folder, model, ops="all", strict=True, **options)
    assert not ON_REQUEST & set(operators) and not result.remaining
    return result.nodes[-1]


def reason(folder, model, **options):
    return rewritten(folder, model, ops="all", **options)[0].nodes[-1].reason


def small(body, constants="", inputs="", opset=13):
    stored = f"<{constants}>" if constants else ""
    return parsed(f"(float[n, 4] x {inputs}) => (float[n, ?] y) {stored} {{ {body} }}", opset)


def clip(low, high, opset=13, dtype="float32", before=()):
    bounds = {name: b for name, b in {"min": low, "max": high}.items() if b is not None}
    x = before[-1].output[0] if before else "x"
    constants = {"mask": np.array([0, 1e30, -1e30, 0], dtype)} if before else {}
    if opset < 11:
        last = node("Clip", [x], ["y"], **bounds)
    else:
        last = node("Clip", [x, *(name if name in bounds else "" for name in ("min", "max"))], "y")
        constants |= {name: np.array(bound, dtype) for name, bound in bounds.items()}
    return graph_model([*before, last], {"x": ["n", 4]}, {"y": ["n", 4]}, constants, opset, dtype)


@pytest.mark.parametrize("opset", [7, 11, 21])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("operator", BENDS)
def test_activations(tmp_path, operator, dtype, opset):
    slope = {"slope": np.array([0.1, -2, 0, 1], dtype)} if operator == "PRelu" else {}
    nodes = [node(operator, ["x", *slope], ["y"])]
    model = graph_model(nodes, {"x": ["n", "m"]}, {"y": ["n", "m"]}, slope, opset, dtype)
    if operator == "Clip":
        model = clip(-0.1, 6.0, opset, dtype)
    entry = replaced(tmp_path, model)
    assert (entry.hidden_layers, entry.neurons) == (1, 2)
    x = X.astype(dtype)
    (y,) = outputs(tmp_path / "b.onnx", {"x": x})
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    assert y.dtype == dtype and np.allclose(y, expected, atol=0.02 if dtype == "float16" else 1e-5)


def test_a_float32_attribute_is_not_rounded_to_float16(tmp_path):
    for alpha, is_cast in (0.01, True), (0.25, False):
        nodes = [node("LeakyRelu", ["x"], ["y"], alpha=alpha)]
        entry = replaced(tmp_path, graph_model(nodes, {"x": [2]}, {"y": [2]}, (), 13, "float16"))
        stored = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "b.onnx").graph.initializer)
        assert {float(number) for number in stored} == {-1, -float(np.float32(alpha))}
        assert ("Cast" in entry.becomes) == is_cast


@pytest.mark.parametrize("opset", [9, 13])
@pytest.mark.parametrize(
    ("low", "high", "neurons"),
    [
        *[(None, None, 2), (0.5, None, 1), (None, -1.0, 1), (2.0, -1.0, 2)],
        *[(-LARGEST, 6.0, 1), (0.0, LARGEST, 1), (-np.inf, 1.0, 1), (0.0, 1e30, 2)],
        *[(-1e30, 1e30, 2), (-1e9, 1.0, 2), (None, 65504.0, 1), (1e9, 2e9, 2), (-2e9, -1e9, 2)],
        (-100.0, -200.0, 2),
    ],
)
def test_clip_bounds(tmp_path, low, high, neurons, opset):
    assert replaced(tmp_path, clip(low, high, opset)).neurons == neurons
    onnx.save(clip(low, high), tmp_path / "a.onnx")  # onnxruntime refuses crossed attributes
    assert_same(tmp_path, 1e-5, x=X)


def test_variable_bounds(tmp_path):
    replaced(tmp_path, small("y = Clip(x, a, b)", inputs=", float a, float b"))
    for a, b in (-1, 2), (2, -1), (-np.inf, np.inf), (-LARGEST, 0):
        assert_same(tmp_path, x=X, a=np.array(a, np.float32), b=np.array(b, np.float32))
    replaced(tmp_path, small("y = Clip(x, a, b)", "float a = {-1}", ", float b"))
    assert_same(tmp_path, x=X, b=np.array(0.5, np.float32))


@pytest.mark.parametrize("mask", [1e9, np.inf])
@pytest.mark.parametrize(
    ("call", "depth"),
    [
        *[("Clip(h, a, b)", 2), ("Clip(h, c, b)", 2), ("HardSigmoid(h)", 2)],
        *[("Abs(h)", 1), ("LeakyRelu(h)", 1)],
    ],
)
def test_masks_pass_or_are_clipped(tmp_path, call, depth, mask):
    model = small(f"h = Add(x, m) y = {call}", "float a = {-1}, float b = {6}, float c = {-100}")
    masks = np.array([0, mask, -mask, 0], np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(masks, "m"))
    assert replaced(tmp_path, model).hidden_layers == depth
    assert_same(tmp_path, x=X)
    assert f"depth of {depth}" in reason(tmp_path, model, depth=depth - 1)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(("n", "k"), [(1, 1), (5, 1), (2, 2), (7, 3), (12, 12)])
def test_top_k(tmp_path, n, k, largest):
    nodes = [node("TopK", ["x", "k"], ["y", "i"], axis=-2, largest=largest)]
    model = graph_model(nodes, {"x": ["b", n, "c"]}, {"y": ["b", k, "c"]}, {"k": [k]})
    assert replaced(tmp_path, model).window == (n,)
    assert_same(tmp_path, x=np.random.default_rng(0).standard_normal((9, n, 5), np.float32))


def test_top_k_with_k_as_an_attribute(tmp_path):
    replaced(tmp_path, small("y, i = TopK <k = 2> (x)", opset=7))
    assert_same(tmp_path, x=X)


@pytest.mark.parametrize(
    ("body", "inputs", "words"),
    [
        ("y = PRelu(x, s)", ", float[4] s", "slope is not constant"),
        ("h = Log(x) y = Clip(h, far)", "", "as large as -1e+09"),
        ("h = Log(x) y = Clip(h, least)", "", "the largest float"),
        ("h = Log(x) y = Clip(h, s)", ", float s", "variable bound"),
        ("h = Mul(s, far) y = Clip(x, h)", ", float s", "mask"),
        ("k = Cast <to = 7> (x) a = Abs(k) y = Cast <to = 1> (a)", "", "int64"),
        ("v, i = TopK(x, two) y = Cast <to = 1> (i)", "", "Indices"),
        ("y, i = TopK(x, k)", ", int64[1] k", "not one constant"),
        ("y, i = TopK <sorted = 0> (x, two)", "", "sorted=0"),
        ("y, i = TopK <axis = 0> (x, two)", "", "not fixed"),
        ("h = Log(x) y, i = TopK(h, two)", "", "mask"),
    ],
)
def test_what_is_left(tmp_path, body, inputs, words):
    constants = f"int64[1] two = {{2}}, float far = {{-1e9}}, float least = {{{-LARGEST}}}"
    model = small(body, constants, inputs)
    assert words in reason(tmp_path, model)
    with pytest.raises(InputError, match="strict"):
        rewritten(tmp_path, model, ops="all", strict=True)


def test_limits(tmp_path):
    assert "NaN" in reason(tmp_path, clip(np.nan, 1.0), check=False)
    nodes = [node("TopK", ["x", "k"], ["y", "i"])]
    for n, words in (5000, "limit is 4,096"), (8, "limit is 5"):
        model = graph_model(nodes, {"x": [n]}, {"y": [2]}, {"k": [2]})
        assert words in reason(tmp_path, model, max_neurons=5)
    with pytest.raises(InputError, match="ops is 'some'"):
        rewritten(tmp_path, clip(0.0, 1.0), ops="some")


def test_bodies_functions_and_a_floor(tmp_path):
    body = """(float[n, 4] x, bool c) => (float[n, 1] y) <float six = {6}> {
        h = If <then_branch = t () => (float[n, 4] p) { p = Clip(x, , six) },
                else_branch = e () => (float[n, 4] q) { q = local.F(x) }> (c)
        r = Relu(h) g = Log(r) y = ReduceMax <axes = [1]> (g) }"""
    function = '<domain: "local", opset_import: ["": 13]> F (a) => (b) { b = Abs(a) }'
    model = parsed(body, functions=function)
    result, operators = rewritten(tmp_path, model, ops="all", strict=True, floor=50)
    assert len(result.nodes) == 3 and not ON_REQUEST & set(operators)


def test_the_report_and_the_check(run, monkeypatch):
    onnx.save(small("h = Clip(x, a, b) y = Sign(h)", "float a = {0}, float b = {6}"), "a.onnx")
    report = run("rewrite a.onnx --out b.onnx --ops all --strict --json").json
    assert report["remaining"] == [{"name": "y", "operator": "Sign"}]
    assert report["rewritten"] == 1 and report["nodes"][0]["difference"] < 1e-5
    text = run("rewrite a.onnx --out b.onnx --ops all").text
    assert "1 of 1 operator rewritten" in text and "--ops" not in text

    def without_the_cap(*given, right=BENDS["Clip"]):
        return replace(right(*given), hinges=right(*given).hinges[:1])

    monkeypatch.setitem(BENDS, "Clip", without_the_cap)
    onnx.save(graph_model(clip(0.0, 6.0, 9).graph.node, {"x": [40]}, {"y": [40]}, (), 9), "a.onnx")
    result = run("rewrite a.onnx --out c.onnx --ops all")
    assert result.status == 1 and "'y' differs" in result.err and not os.path.exists("c.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("name", zoo.ACTIVATIONS)
def test_the_result_is_proved_equal(run, tmp_path, name):
    replaced(tmp_path, zoo.model(name))
    assert run(f"prove {tmp_path / 'a.onnx'} {tmp_path / 'b.onnx'}").status == 0
