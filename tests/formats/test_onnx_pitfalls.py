"""Graphs whose batch, names, shapes, roots or large constants invite a wrong answer."""

import numpy as np
import onnx
import pytest

import relumax
from tests.formats.onnx_texts import parsed, session


@pytest.fixture
def saved(tmp_path):
    def save(name, graph):
        path = tmp_path / f"{name}.onnx"
        onnx.save(parsed(graph), path)
        return path

    return save


def outputs(path, x):
    running = session(onnx.load(path))
    return running.run(None, {running.get_inputs()[0].name: x})[0]


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("(float[N,3] x, float[3] z) => (float[N,3] y) {y = Max(x, z)}", "no dynamic batch"),
        ("(float[N,3] x) => (float[5,3] y) <int64[2] s = {5,3}> {y = Expand(x, s)}", "it mixes"),
        ("(float[N,3] x, float[M,3] z) => (float[N,3] y) {y = Max(x, z)}", "share no name"),
        ("(float[?,3] x, float[?,3] z) => (float[N,3] y) {y = Max(x, z)}", "share no name"),
        (
            "(float[1,L,2] x) => (float[1,1,2] y) <float[1,1,2] z = {0,0}> "
            "{c = Concat<axis=1>(z, x) y = ReduceMax<axes=[1]>(c)}",
            "Concat node 'c': it mixes the rows",
        ),
    ],
)
def test_a_graph_that_runs_on_more_rows_is_not_read_for_one(saved, graph, cause):
    path = saved("a", graph)
    with pytest.raises(relumax.InputError, match=cause):
        relumax.prove(path, path)
    with pytest.raises(relumax.InputError, match=cause):
        relumax.rewrite(path, path.with_name("b.onnx"), plain=True)


@pytest.mark.parametrize(
    "body",
    [
        "<float c = {-1e9}> {y = Max(x, c)}",
        "<float c = {1e9}> {y = Min(c, x)}",
        "<float c = {-1e9}, float d = {1e9}> {y = Clip(x, c, d)}",
        "<float c = {-1e6}, float d = {1}> {y = Clip(x, c, d)}",
        "<float d = {1e9}> {y = Clip(x, , d)}",
        "<float[1,2] c = {-1e9, -1e8}> {t = Concat<axis=1>(c, x) m = ReduceMax<axes=[1]>(t) "
        "y = Add(x, m)}",
    ],
)
@pytest.mark.parametrize("command", ["export a.onnx", "rewrite a.onnx --plain"])
def test_a_far_constant_that_loses_keeps_the_values(saved, run, body, command):
    path = saved("a", f"(float[1,4] x) => (float[1,4] y) {body}")
    result = run(f"{command} --out b.onnx")
    assert result.status == 0
    x = np.array([[0.3, -1.7, 2.5, 0.01]], np.float32)
    np.testing.assert_allclose(outputs(path.with_name("b.onnx"), x), outputs(path, x), atol=1e-6)


def test_a_plain_model_declares_the_shape_that_it_gives(saved, run):
    pool = "MaxPool<ceil_mode=1, kernel_shape=[2,2], pads=[1,1,1,1], strides=[2,2]>"
    path = saved("a", f"(float[N,1,5,5] x) => (float[N,1,4,4] y) {{y = {pool}(x)}}")
    assert run("rewrite a.onnx --plain --out b.onnx").status == 0
    dims = onnx.load(path.with_name("b.onnx")).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["N", 1, 3, 3]


def normalization(scale, variance, epsilon=0.0, mean=0):
    numbers = {"s": scale, "b": 0, "m": mean, "v": variance}
    constants = ", ".join(f"float[1] {name} = {{{value}}}" for name, value in numbers.items())
    node = f"BatchNormalization<epsilon={epsilon:e}>(x, s, b, m, v)"
    return f"(float[1,1,2] x) => (float[1,1,2] y) <{constants}> {{y = {node}}}"


@pytest.mark.parametrize(
    ("left", "right", "within", "verdict"),
    [
        ((3, 18), (1, 2), None, "undecided"),
        ((3, 18, 0, 1000), (1, 2, 0, 1000), None, "undecided"),
        ((3, 18), (1, 2), "1e-9", "proved"),
        ((1, 2, 1e-30), (1, 2, 2e-30), None, "undecided"),
        ((1, 2, 1e-30), (1, 2, 2e-30), "1e-40", "undecided"),
        ((1, 2), (1, 2), None, "proved"),
        ((1, 2), (1, 3), None, "refuted"),
        ((1, 4), (2, 16), None, "proved"),
    ],
)
def test_rounded_roots_decide_no_verdict(saved, left, right, within, verdict):
    sides = saved("a", normalization(*left)), saved("b", normalization(*right))
    assert relumax.prove(*sides, box=(-1, 1), within=within).verdict == verdict


def test_reports_own_up_to_rounded_roots(saved, run):
    saved("a", normalization(1, 2))
    assert "divides by an irrational square root" in run("prove a.onnx a.onnx").text
    assert "number is exact" not in run("export a.onnx --out a.json").text


def test_a_fixed_batch_is_read_alike_on_both_sides(saved):
    ends = "(float[2,2] x) => (float[2,2] y)"
    rows = saved("a", f"{ends} {{y = Relu(x)}}")
    whole = saved("b", f"{ends} <float[2,2] c = {{0, -0.0, 0, 0}}> {{y = Max(x, c)}}")
    other = saved("c", f"{ends} <float[2,2] c = {{0, 0, 0, 1}}> {{y = Max(x, c)}}")
    assert relumax.prove(rows, whole).verdict == relumax.prove(whole, rows).verdict == "proved"
    assert relumax.prove(rows, other).verdict == "refuted"


def test_roots_are_allowed_for_in_a_whole_batch(saved):
    constants = "<float[1] s = {1}, float[1] v = {2}, float[2,1] c = {0, 0}>"
    start = f"(float[2,1] x) => (float[2,1] y) {constants} {{n = BatchNormalization(x, s, s, s, v)"
    rows, whole = saved("a", f"{start} y = Relu(n)}}"), saved("b", f"{start} y = Max(n, c)}}")
    assert relumax.prove(rows, whole).verdict == "proved"
    assert relumax.prove(rows, saved("c", f"{start} y = Min(n, c)}}")).verdict == "refuted"


def test_tensors_are_matched_by_name(saved):
    a, b, y, z = (f"float[1,2] {name}" for name in "abyz")
    body = "{y = Relu(a) z = Sub(y, b)}"
    first = saved("f", f"({a}, {b}) => ({y}, {z}) {body}")
    same = saved("g", f"({b}, {a}) => ({z}, {y}) {body}")
    swapped = saved("h", f"({b}, {a}) => ({y}, {z}) {{y = Relu(b) z = Sub(y, a)}}")
    unclear = saved("i", f"(float[1,2] c, {a}) => ({y}, {z}) {{y = Relu(a) z = Sub(y, c)}}")
    assert relumax.prove(first, same).verdict == "proved"
    assert relumax.prove(first, swapped).verdict == "refuted"
    with pytest.raises(relumax.InputError, match="different places"):
        relumax.prove(first, unclear)


def test_other_shapes_are_noted_or_refused(saved):
    wide, tall, flat = (
        saved(name, f"(float[1,{shape}] x) => (float[1,{shape}] y) {{y = Relu(x)}}")
        for name, shape in [("a", "2,3"), ("b", "3,2"), ("c", "6")]
    )
    assert any("[1, 2, 3] and [1, 6]" in note for note in relumax.prove(wide, flat).notes)
    with pytest.raises(relumax.InputError, match="the graphs are not the same"):
        relumax.prove(wide, tall)


@pytest.mark.parametrize(
    "held", ["s = Shape(x) e = Expand(c, s)", "j = Concat<axis=1>(x, c) u, e = Split<axis=1>(j)"]
)
def test_a_constant_among_variables_is_computed_in_its_type(saved, held):
    """In float32, 1e8 + 1 - 1e8 is 0."""
    batch = "N" if "Expand" in held else 1
    ends = f"(float[{batch},1] x) => (float[{batch},1] y) <float[1,1] c = {{1e8}}, float o = {{1}}>"
    path = saved("a", f"{ends} {{ {held} a = Add(e, o) b = Sub(a, c) y = Add(x, b) }}")
    assert session(onnx.load(path)).run(None, {"x": np.float32([[2]])}) == [2]
    assert relumax.prove(path, "x").verdict == "proved"
    assert relumax.prove(path, "x + 1").verdict == "refuted"
