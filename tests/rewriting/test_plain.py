"""`rewrite --plain`: the form of the result, its report, and what is refused."""

import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import relumax
from relumax import formats
from tests.helpers import graph_model
from tests.rewriting import zoo
from tests.rewriting.models import assert_same, outputs, parsed, rewritten

PLAIN = "rewrite a.onnx --plain --out b.onnx"
MAX_OF_9 = "(float[N,9] x) => (float[N,1] y) { y = ReduceMax<axes=[1]>(x) }"


def plain(run, model, *flags):
    onnx.save(parsed(model) if isinstance(model, str) else model, "a.onnx")
    return run(PLAIN, *flags)


def refused(result, *words):
    return result.refused(*words) and not Path("b.onnx").exists()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", ["padded_pool_before_relu", "dueling", "prelu"])
def test_it_is_a_chain_with_the_same_ends(tmp_path, name, dynamic):
    model = zoo.model(name, "dynamo", dynamic)
    onnx.helper.set_model_props(model, {"classes": "a, b, c"})
    result, operators = rewritten(tmp_path, model, plain=True)
    assert re.fullmatch("(Constant Reshape )?(Gemm Relu )+Gemm", " ".join(operators))
    new = onnx.load(tmp_path / "b.onnx")
    assert (new.graph.input, new.graph.output) == (model.graph.input, model.graph.output)
    assert new.metadata_props == model.metadata_props
    assert result.chain.widths == relumax.load(tmp_path / "b.onnx").widths
    assert_same(tmp_path, **zoo.feed(model, rows=5))


@pytest.mark.parametrize("kind", ["float16", "double"])
def test_the_type_and_a_fixed_batch_stay(tmp_path, kind):
    model = parsed(f"({kind}[3,2,2] x) => ({kind}[3,2,2] y) {{ y = Abs(x) }}")
    result, _ = rewritten(tmp_path, model, plain=True)
    assert "OMLT misreads a batch fixed at 3" in result.warnings[0]
    assert_same(tmp_path, x=np.arange(-6, 6, dtype=kind).reshape(3, 2, 2))


def test_it_is_the_readers_network_and_is_proved(run):
    report = plain(run, zoo.model("maxout", weights="dyadic"), "--json").json["chain"]
    network = formats.read("a.onnx", any_bends=True).network
    assert (report["hidden_layers"], report["rounded_numbers"]) == (network.depth, 0)
    assert report["neurons"] == sum(report["widths"]) <= network.neurons
    assert run("prove a.onnx b.onnx").status == 0
    assert "No weight was rounded" in run(PLAIN).text


def test_rounding_is_counted_and_its_advice_works(run):
    text = plain(run, zoo.model("maximum")).text
    assert re.search(r"Rounded: \d+ weights", text)
    assert run("", *shlex.split(text.split("relumax ")[1])).status == 0


def test_a_third_that_scaling_cancels_is_not_rounded(run):
    body = "t = Div(x, three) r = Relu(t) y = Mul(r, three)"
    model = f"(float[N,2] x) => (float[N,2] y) <float three = {{3}}> {{ {body} }}"
    assert plain(run, model, "--json").json["chain"]["rounded_numbers"] == 0
    unscaled = model.replace("Mul(r, three)", "Neg(r)")
    assert plain(run, unscaled, "--json").json["chain"]["rounded_numbers"] == 2


def test_unread_neurons_are_dropped(run):
    model = """(float[N,4] x) => (float[N,1] y) <int64[1] i = {2}> {
        r = Relu(x) y = Gather<axis=1>(r, i) }"""
    assert plain(run, model, "--json").json["chain"]["widths"] == [1]


def test_matrices_too_costly_to_merge_stay_apart(tmp_path):
    """Their product takes 180 ** 3 multiplications."""
    rng = np.random.default_rng(0)
    weights = {name: rng.choice(np.float32([-0.5, 0.25]), (180, 180)) for name in "ab"}
    nodes = [make_node("MatMul", ["x", "a"], ["h"]), make_node("MatMul", ["h", "b"], ["y"])]
    model = graph_model(nodes, {"x": ["N", 180]}, {"y": ["N", 180]}, weights)
    assert rewritten(tmp_path, model, plain=True)[1] == ["Gemm", "Gemm"]
    assert_same(tmp_path, 1e-3, x=rng.standard_normal((2, 180), np.float32))


@pytest.mark.parametrize(
    ("flags", "layers"),
    [
        ("", 4),
        ("--depth 3", 3),
        ("--method tree", 4),
        ("--method paper", 3),
        ("--weights dyadic", 3),
    ],
)
def test_planning_options_choose_the_windows(run, flags, layers):
    assert plain(run, MAX_OF_9, "--json", *flags.split()).json["chain"]["hidden_layers"] == layers


def test_several_inputs_and_outputs_are_joined(run):
    model = "(float[N,2] a, float[N,1,2] b) => (float[N,2] input, float[N,1,2] z) {"
    text = plain(run, model + "input = Abs(a) z = Relu(b) }").text
    assert "joined in 'input_': 'a' at 0..1, 'b' at 2..3" in text
    assert "joined in 'output': 'input' at 0..1, 'z' at 2..3" in text
    (y,) = outputs(Path("b.onnx"), {"input_": np.float32([[-1, 2, -3, 4]] * 2)})
    assert y.tolist() == [[1, 2, 0, 4]] * 2


@pytest.mark.parametrize(
    ("model", "flags", "words"),
    [
        ("(float[N,2] x) => (float[N,2] y) { y = Sigmoid(x) }", "", "Sigmoid"),
        ("(float[N,2] x) => (double[N,2] y) { y = Cast<to=11>(x) }", "", "one type"),
        ("(float[2,N] x) => (float[2,N] y) { y = Abs(x) }", "", "batch is axis 1"),
        ("(float[N,2] x) => (float[N,2] x) { }", "", "its output is its input"),
        ("(float[N,2] x) => (float[N,2] y) { h = Cast<to=10>(x) y = Cast<to=1>(h) }", "", "Cast"),
        ("(float[N,1,2] x) => (float[N,2] y) { y = Squeeze(x) }", "", "Squeeze its axes"),
        (MAX_OF_9, "--depth 1", "proved impossible"),
        (MAX_OF_9, "--floor 10", "no --floor"),
    ],
)
def test_refusals(run, model, flags, words):
    assert refused(plain(run, model, *flags.split()), words)


FIXED_MASK = """(float[N,3] x) => (float[N,1] y) <float[3] m = {-1e9, 0, 0}> {
    s = Add(x, m) y = ReduceMax<axes=[1]>(s) }"""
FED_MASK = """(float[N,3] x, float[N,3] m) => (float[N,3] y) <float one = {1}, float big = {1e9}> {
    off = Sub(m, one) mask = Mul(off, big) s = Add(x, mask) y = Relu(s) }"""
BESIDE_A_MASKED_OUTPUT = """(float[N,2] x) => (float[N,2] y) <float[2] m = {-1e9, 0}> {
    s = Add(x, m) c = ReduceMax<axes=[1]>(s) y = Add(c, m) }"""
NOT_RUNNABLE = """(double[1,1,2] x) => (double[1,1,1] y)
    <double[1,1,1] w = {1}, double[2] m = {-1e20, 0}> {
    c = Conv(x, w) s = Add(c, m) y = ReduceMax<axes=[2]>(s) }"""


@pytest.mark.parametrize("flag", ["--check", "--no-check"])
@pytest.mark.parametrize("model", [FIXED_MASK, FED_MASK, BESIDE_A_MASKED_OUTPUT, NOT_RUNNABLE])
def test_a_swamped_model_is_not_written(run, model, flag):
    result = plain(run, model, flag)
    assert result.status in (1, 2) and "mask" in result.text and not Path("b.onnx").exists()


def test_a_fixed_mask_can_be_dropped_first(run):
    onnx.save(parsed(FIXED_MASK), "masked.onnx")
    assert run("rewrite masked.onnx --out a.onnx --floor 100").status == run(PLAIN).status == 0


def test_a_large_scale_is_no_mask(run):
    model = """(float[N,3] x) => (float[N,1] y) <float big = {1e6}> {
        s = Mul(x, big) y = ReduceMax<axes=[1]>(s) }"""
    result = plain(run, model, "--no-check")
    assert result.status == 0 and "compares the models regardless" in result.text


def image_model(body, side=128):
    return f"""(float[N,1,{side},{side}] x) => (float[N,1,A,B] y) <float[1,1,1,1] w = {{2}}> {{
        c = Conv(x, w) r = Relu(c) {body} }}"""


def test_a_large_image_gives_a_chain_of_convolutions(run, tmp_path):
    report = plain(run, image_model("y = MaxPool<kernel_shape=[2,2]>(r)"), "--json").json
    assert (report["chain"]["layout"], report["chain"]["widths"][0]) == ("convolutional", 128**2)
    (warning,) = report["warnings"]
    assert "OMLT misreads" in warning
    assert {node.op_type for node in onnx.load("b.onnx").graph.node} == {"Conv", "Relu"}
    assert_same(tmp_path, x=np.random.default_rng(0).normal(size=(2, 1, 128, 128)).astype("f"))


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [("y = Add(r, x)", "Add"), ("y = Conv<dilations=[2,2]>(r, w)", "Conv")],
)
def test_a_large_model_that_is_no_chain_is_refused_with_its_size(run, body, obstacle):
    assert refused(plain(run, image_model(body)), "268,435,456 weights", "25,000,000", obstacle)


def test_the_size_is_checked_where_shapes_do_not_show_it(run):
    model = "(float[N,6000] x) => (float[N,6000] y) { y = Abs(x) }"
    assert refused(plain(run, model), "too large", "weights", "Abs")
