"""Max of 3 in the forms that other exporters write."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

from relumax import build, load
from tests.helpers import graph_model

WEIGHTS = [factor.dense()[0].astype(np.float32) for factor in build(3).collapsed().factors]
F = np.float32


def chain(layer, before=(), after=(), shape=("batch", 3), constants=(), dtype="float32", **more):
    """`layer(x, y, k, weights)` gives the nodes and constants of one affine map."""
    nodes, constants, value = list(before), dict(constants), "first" if before else "x"
    for k, weights in enumerate(WEIGHTS):
        result = "y" if k == 2 and not after else f"z{k}"
        own, stored = layer(value, result, k, weights.astype(dtype))
        nodes += [*own, node("Relu", [result], [value := f"h{k}"])][: len(own) + (k < 2)]
        constants |= stored
    out = [None] * (1 if len(shape) == 1 else 2)
    return graph_model([*nodes, *after], {"x": shape}, {"y": out}, constants, 15, dtype, **more)


def gemm(x, y, k, w):
    return [node("Gemm", [x, f"w{k}"], [y], transB=1)], {f"w{k}": w}


def gemm_with_everything(x, y, k, w):
    nodes = [
        node("Transpose", [x], [f"t{k}"]),
        node("Add", [f"g{k}", "one"], [y]),
    ]
    nodes.insert(
        1, node("Gemm", [f"t{k}", f"w{k}", "one"], [f"g{k}"], transA=1, alpha=4.0, beta=-1.0)
    )
    return nodes, {f"w{k}": w.T / 4, "one": np.ones(1, F)}


def matmul(x, y, k, w):
    nodes = [node("MatMul", [x, f"w{k}"], [f"m{k}"]), node("Add", [f"b{k}", f"m{k}"], [y])]
    return nodes, {f"w{k}": w.T, f"b{k}": np.zeros(len(w), w.dtype)}


def constant_nodes(x, y, k, w):
    return [
        node("Constant", [], [f"c{k}"], value=numpy_helper.from_array(w)),
        node("Transpose", [f"c{k}"], [f"w{k}"]),
        node("Identity", ["zero"], [f"b{k}"]),
        node("Gemm", [x, f"w{k}", f"b{k}"], [y]),
    ], {"zero": np.zeros(1, F)}


def local_call(x, y, k, w):
    return [node("Dense", [x, f"w{k}"], [y], domain="local")], {f"w{k}": w.T / 2}


DENSE = helper.make_function(
    "local",
    "Dense",
    ["a", "w"],
    ["out"],
    [
        node("Constant", [], ["two"], value_int=2),
        node("CastLike", ["two", "a"], ["factor"]),
        node("MatMul", ["a", "w"], ["product"]),
        node("Mul", ["product", "factor"], ["out"]),
    ],
    [helper.make_opsetid("", 15)],
)


def half_precision(x, y, k, w):
    return [
        node("Cast", [x], [f"c{k}"], to=TensorProto.FLOAT16),
        node("MatMul", [f"c{k}", f"w{k}"], [f"m{k}"]),
        node("Cast", [f"m{k}"], [y], to=TensorProto.FLOAT),
    ], {f"w{k}": w.T.astype(np.float16)}


def listed_as_inputs():
    model = chain(gemm)
    for tensor in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(tensor.name, 1, tensor.dims))
    return model


FORMS = {
    "gemm attributes": lambda: chain(gemm_with_everything),
    "leading sub, batch 1": lambda: chain(
        gemm,
        [node("Sub", ["x", "mean"], ["first"])],
        [node("Add", ["z2", "mean"], ["y"])],
        (1, 3),
        {"mean": F(0.5)},
    ),
    "fixed batch": lambda: chain(gemm, shape=(8, 3)),
    "flatten": lambda: chain(gemm, [node("Flatten", ["x"], ["first"])], shape=("n", 1, 1, 3)),
    "reshape": lambda: chain(
        gemm, [node("Reshape", ["x", "s"], ["first"])], (), ("n", 3, 1, 1), {"s": [0, -1]}
    ),
    "view by shape": lambda: chain(
        gemm,
        [
            node("Shape", ["x"], ["n"], end=1),
            node("Concat", ["n", "rest"], ["s"], axis=0),
            node("Reshape", ["x", "s"], ["first"]),
        ],
        shape=("n", 1, 3),
        constants={"rest": [-1]},
    ),
    "constant nodes": lambda: chain(constant_nodes),
    "rank 1": lambda: chain(matmul, shape=(3,)),
    "local functions": lambda: chain(local_call, functions=[DENSE]),
    "matmul and add": lambda: chain(matmul),
    "initializers as inputs": listed_as_inputs,
    "casts to float16": lambda: chain(half_precision),
    "float16": lambda: chain(gemm, dtype="float16"),
}
NOTES = {
    "initializers as inputs": "The input 'w0', like 2 more, can be overridden",
    "casts to float16": "The Cast node 'c0', like 2 more, rounds float32 values to float16",
}


@pytest.mark.parametrize("form", [*FORMS, "external data"])
def test_forms_in_the_wild(run, form):
    Path("in").mkdir()
    external = {"save_as_external_data": form not in FORMS, "size_threshold": 0}
    onnx.save(
        FORMS.get(form, FORMS["matmul and add"])(), "in/a.onnx", location="a.data", **external
    )
    report = run("verify in/a.onnx --prove --samples 20 --json").json
    verdict = "tested" if form == "casts to float16" else "proved"
    assert (report["verdict"], report["widths"]) == (verdict, list(build(3).widths))
    assert all(family["passed"] for family in report["families"])
    assert [note[: len(NOTES[form])] for note in report["notes"]] == (
        [NOTES[form]] if form in NOTES else []
    )
    assert run("stats in/a.onnx --json").json[0]["n"] == 3
    assert run("export in/a.onnx --out b.json").status == 0
    assert load("b.json").evaluate_exact([1, 7, -2]) == (7,)


def test_skip_connections_become_carries(run):
    nodes = [node("Split", ["x"], ["m0", "x1", "x2"], axis=1)]
    for k in 1, 2:
        nodes += [
            node("Sub", [f"x{k}", f"m{k - 1}"], [f"d{k}"]),
            node("Relu", [f"d{k}"], [f"r{k}"]),
            node("Add", [f"r{k}", f"m{k - 1}"], [f"m{k}"]),
        ]
    onnx.save(graph_model(nodes, {"x": ["n", 3]}, {"m2": ["n", 1]}), "a.onnx")
    report = run("verify a.onnx --json").json
    assert (report["verdict"], report["widths"], report["skips"]) == ("proved", [1, 1], True)
    assert "skip connections" in run("stats a.onnx").text
    assert "skip connections became" in run("export a.onnx --out b.onnx").text
    report = run("verify b.onnx --json").json
    assert (report["verdict"], report["hidden_layers"], report["skips"]) == ("proved", 2, False)


def single(*nodes, shape=("n", 3), **constants):
    return graph_model(nodes, {"x": shape}, {"y": [None, None]}, constants)


def huge_initializer():
    model = chain(gemm)
    model.graph.initializer[0].dims[:] = [10**6, 10**6]
    return model


def data_elsewhere():
    model = chain(gemm)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "../elsewhere.bin")
    model.graph.initializer[0].ClearField("raw_data")
    return model


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: single(node("CumSum", ["x", "k"], ["y"], "odd"), k=1), "CumSum node 'odd'"),
        (lambda: single(node("ReduceSum", ["x"], ["y"])), "mixes the rows"),
        (lambda: single(node("Relu", ["x"], ["y"]), shape=("n", 10**9)), "over the limit"),
        (lambda: single(node("Relu", ["x"], ["y"]), shape=("n", "m")), "not fixed"),
        (
            lambda: single(
                node("ConstantOfShape", ["s"], ["w"]),
                node("MatMul", ["x", "w"], ["y"]),
                s=[3, 10**10],
            ),
            "the limit",
        ),
        (huge_initializer, "declares"),
        (data_elsewhere, "outside its folder"),
    ],
)
def test_refusals(run, make, words):
    Path("a.onnx").write_bytes(make().SerializeToString())
    assert run("verify a.onnx").refused(words)
