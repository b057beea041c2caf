import os
from itertools import product

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node

from tests.helpers import graph_model
from tests.rewriting.models import (
    MAX_OPERATORS,
    assert_same,
    outputs,
    parsed,
    rewritten,
    saving_instead,
)


def normal(*shape, dtype="float32"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def all_rewritten(folder, model):
    result, operators = rewritten(folder, model, strict=True)
    onnx.checker.check_model(folder / "b.onnx", full_check=True)
    assert not set(operators) & MAX_OPERATORS
    return result


def test_an_input_with_a_default_is_not_a_constant(tmp_path):
    body = """(float[1,3] x, float[1,3] floor) => (float[1,3] y) <float[1,3] floor = {0,0,0}>
        { r = Relu(x)\n s = Add(r, floor)\n y = Max(s, floor) }"""
    all_rewritten(tmp_path, parsed(body))
    feed = {"x": np.float32([[1, 2, 3]]), "floor": np.float32([[-5, -5, -5]])}
    assert outputs(tmp_path / "b.onnx", feed)[0].tolist() == [[-4, -3, -2]]
    body = """(float[2,3] x, int64[1] axes) => (float[A,B] y) <int64[1] axes = {1}>
        { y = ReduceMax(x, axes) }"""
    assert "not constant" in rewritten(tmp_path, parsed(body, 18))[0].nodes[0].reason
    body = """(float[2,3] x, int64[2] to) => (float[A,B] y) <int64[2] to = {3,2}>
        { r = Reshape(x, to)\n y = ReduceMax<axes=[1]>(r) }"""
    assert rewritten(tmp_path, parsed(body))[0].nodes[0].reason


@pytest.mark.parametrize("first", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("annotated", [False, True])
def test_ceil_mode_before_another_pool(tmp_path, first, annotated):
    model = parsed(
        f"""(float[1,1,5] x) => (float[1,1,W] y) {{
        p = {first}<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)
        y = MaxPool<kernel_shape=[3], pads=[1,1]>(p) }}"""
    )
    all_rewritten(tmp_path, onnx.shape_inference.infer_shapes(model) if annotated else model)
    assert_same(tmp_path, x=normal(1, 1, 5))


def test_a_function_of_an_older_opset(tmp_path):
    function = '<domain: "local", opset_import: ["": 13]> F (p, q) => (r) { r = Max(p, q) }'
    body = "(float[N,3] a, float[N,3] b) => (float[N,3] y) { y = local.F(a, b) }"
    assert len(all_rewritten(tmp_path, parsed(body, 14, functions=function)).nodes) == 1
    assert_same(tmp_path, a=normal(2, 3), b=-normal(2, 3))


@pytest.mark.slow
@pytest.mark.parametrize(("opset", "ir"), [(7, 3), (8, 3), (8, 4), (13, 8)])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "operator",
    [
        node("Max", ["x", "x"], ["y"]),
        node("ReduceMax", ["x"], ["y"], axes=[0]),
        node("ReduceMin", ["x"], ["y"], axes=[1]),
        node("ReduceMax", ["x"], ["y"], axes=[0, 2]),
        node("GlobalMaxPool", ["x"], ["y"]),
        node("MaxPool", ["x"], ["y"], kernel_shape=[3], strides=[2], pads=[1, 1]),
    ],
    ids=lambda operator: operator.op_type,
)
def test_old_opsets_and_every_type(tmp_path, opset, ir, dtype, operator):
    shape = ["n", 4, 5] if operator.op_type == "Max" else [1, 4, 5]
    model = graph_model([operator], {"x": shape}, {"y": [None] * 3}, (), opset, dtype)
    model.ir_version = ir
    result = all_rewritten(tmp_path, model)
    if result.difference is not None:  # onnxruntime lacks some originals in float64
        assert_same(tmp_path, 0.01, x=normal(1, 4, 5, dtype=dtype))
    else:
        assert dtype == "float64"


@pytest.mark.slow
@pytest.mark.parametrize("first", ["Identity", "Relu"])
def test_dynamic_images_smaller_than_the_window(tmp_path, first):
    compared = 0
    for kernel, stride, dilation, pad, ceil in product([2, 3], [1, 3], [1, 2], [0, 1, 2], [0, 1]):
        if pad >= kernel:
            continue
        attributes = {"strides": [stride], "dilations": [dilation], "pads": [pad, pad]}
        pool = node("MaxPool", ["h"], ["y"], kernel_shape=[kernel], ceil_mode=ceil, **attributes)
        nodes = [node(first, ["x"], ["h"]), pool]
        model = graph_model(nodes, {"x": [1, 2, "w"]}, {"y": [1, 2, None]})
        reason = rewritten(tmp_path, model)[0].nodes[0].reason
        if reason:
            assert dilation > 1 and "on a small image one of its windows is empty" in reason
            continue
        for length in range(1, 7):
            try:
                outputs(tmp_path / "a.onnx", {"x": normal(1, 2, length)})
            except Exception:  # onnxruntime's errors have no narrower base
                continue
            assert_same(tmp_path, x=normal(1, 2, length))
            compared += 1
    assert compared > 150


@pytest.mark.parametrize(
    "operator",
    [
        "MaxPool<kernel_shape=[2,2,2]>(x)",
        "MaxPool<kernel_shape=[2,2], strides=[1]>(x)",
        "MaxPool<kernel_shape=[2,2], strides=[0,1]>(x)",
        "MaxPool<kernel_shape=[2,2], pads=[1,1], ceil_mode=1>(x)",
        "MaxPool<kernel_shape=[2,2], pads=[-1,0,0,0]>(x)",
        'MaxPool<kernel_shape=[2,2], auto_pad="SAME">(x)',
        "ReduceMax<axes=[4]>(x)",
        "Max(x, three)",
        "Max(x, whole)",
    ],
)
def test_an_invalid_model_is_refused(run, operator):
    constants = "<float[3] three = {1,2,3}, int64 whole = {1}>"
    body = f"(float[1,2,4,4] x) => (float[1,2,3,3] y) {constants} {{ y = {operator} }}"
    onnx.save(parsed(body), "a.onnx")
    assert run("rewrite a.onnx --out b.onnx --no-check").refused("valid")
    assert os.listdir() == ["a.onnx"]


def test_what_remains_is_named(run):
    body = """(float[1,2] x) => (float[1,2] y) <float low = {0}, float high = {6}>
        { a = Abs(x)\n y = Clip(a, low, high) }"""
    onnx.save(parsed(body), "a.onnx")
    text = run("rewrite a.onnx --out b.onnx").text
    assert "not rewritten: Clip 'y'" in text and "--ops all also replaces Abs, Clip" in text
    remaining = run("rewrite a.onnx --out b.onnx --json").json["remaining"]
    assert remaining == [{"name": "a", "operator": "Abs"}, {"name": "y", "operator": "Clip"}]


@pytest.mark.parametrize(("length", "is_unclear"), [(4, False), (5, True), ("L", True)])
def test_valid_with_ceil_mode_is_left_if_a_window_is_partial(tmp_path, length, is_unclear):
    body = f"""(float[1,1,{length}] x) => (float[1,1,W] y)
        {{ y = MaxPool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x) }}"""
    reason = rewritten(tmp_path, parsed(body))[0].nodes[0].reason
    assert ("leave out ceil_mode" in reason) if is_unclear else reason is None
    assert_same(tmp_path, x=normal(1, 1, 5 if is_unclear else 4))


def test_a_dynamic_image_needs_opset_10(tmp_path):
    body = "(float[1,1,L] x) => (float[1,1,W] y) { y = MaxPool<kernel_shape=[3], strides=[3]>(x) }"
    assert "needs opset 10" in rewritten(tmp_path, parsed(body, 9))[0].nodes[0].reason


def test_a_body_before_ir_4_gets_its_constants_from_outside(tmp_path):
    body = """(float[2,3] x, bool c) => (float[2,1] y) {
        y = If <then_branch = t () => (float[2,1] p) { p = ReduceMax<axes=[1]>(x) },
                else_branch = e () => (float[2,1] q) { q = ReduceMin<axes=[1]>(x) }> (c) }"""
    all_rewritten(tmp_path, parsed(body, opset=8, ir=3))
    for c in True, False:
        assert_same(tmp_path, x=normal(2, 3), c=np.array(c))


def test_constant_axes_are_removed(tmp_path):
    body = """(float[2,3] x) => (float[2,1] y)
        { axes = Constant<value_ints=[1]>()\n y = ReduceMax(x, axes) }"""
    assert not {"Constant", "ReduceMax"} & set(rewritten(tmp_path, parsed(body, 18))[1])


def crash_on_d(path):
    if path.name == "d.onnx":
        os.abort()


@pytest.mark.slow
def test_a_child_process_finds_what_does_not_load(run, monkeypatch):
    body = "(float16[1,4,5] x) => (float16[1,4,5] y) { y = ReduceMax<axes=[0]>(x) }"
    onnx.save(parsed(body), "a.onnx")
    assert run("rewrite a.onnx --out b.onnx").status == 0
    unknown = parsed("(float[1] x) => (float[1] y) { y = local.Unknown(x) }")
    unknown.opset_import.add(domain="local", version=1)
    onnx.save(unknown, "c.onnx")
    assert "does not load: onnxruntime cannot load" in run("rewrite c.onnx --out b.onnx").text
    monkeypatch.setattr("relumax.formats.onnx.runtime._load_optimised", crash_on_d)
    result = run("rewrite a.onnx --out d.onnx --no-check")
    assert result.status == 1 and "crashes" in result.err and not os.path.exists("d.onnx")


def test_a_result_that_fails_the_checker_is_not_written(run, monkeypatch):
    onnx.save(parsed("(float[2,3] x) => (float[2,1] y) { y = ReduceMax<axes=[1]>(x) }"), "a.onnx")
    saving_instead(monkeypatch, parsed("(float[2,3] x) => (float[2,1] y) { y = Relu(x) }"))
    result = run("rewrite a.onnx --out b.onnx --no-check")
    assert result.status == 1 and "checker" in result.err and os.listdir() == ["a.onnx"]


def test_a_child_process_loads_float16_after_a_transpose(tmp_path):
    body = """(float16[1,5,2] x) => (float16[1,5,1] y)
        { t = Transpose<perm=[2,1,0]>(x)\n y = ReduceMax<axes=[0]>(t) }"""
    all_rewritten(tmp_path, parsed(body))


def test_a_fixed_image_smaller_than_the_window(tmp_path):
    pool = "y = MaxPool<kernel_shape=[3], strides=[2]>(x)"
    all_rewritten(tmp_path, parsed(f"(float[1,1,2] x) => (float[1,1,W] y) {{ {pool} }}"))
    assert_same(tmp_path, x=-abs(normal(1, 1, 2)))
