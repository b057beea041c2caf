import os
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.helper import make_node as node
from onnxruntime import InferenceSession

from relumax import compile
from tests.helpers import graph_model, marabou
from tests.rewriting.models import MAX_OPERATORS, assert_same, outputs, rewritten, saving_instead


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_official_cases(tmp_path):
    done = 0
    for case in collect_testcases(None):
        if not case.model or [n.op_type in MAX_OPERATORS for n in case.model.graph.node] != [True]:
            continue
        model, ((data, *more), expected) = deepcopy(case.model), case.data_sets[0]
        model.ir_version, data = 10, np.asarray(data)
        if model.graph.node[0].op_type.startswith("Reduce") and more:
            if more[0].size:
                assert rewritten(tmp_path, model)[0].nodes[0].reason
            model.graph.initializer.append(
                numpy_helper.from_array(more.pop(), model.graph.input.pop().name)
            )
        if data.dtype.kind == "f" and not all(np.isfinite(x).all() for x in (data, *more)):
            continue
        result, operators = rewritten(tmp_path, model)
        if data.dtype.kind == "f" and len(expected) == 1 and data.size:
            feed = dict(
                zip((value.name for value in model.graph.input), [data, *more], strict=True)
            )
            (y,) = outputs(tmp_path / "b.onnx", feed)
            assert not set(operators) & MAX_OPERATORS, case.name
            assert y.shape == expected[0].shape and np.allclose(y, expected[0], atol=1e-4), (
                case.name
            )
            done += 1
        else:
            assert result.nodes[0].reason or not data.size, case.name
    assert done >= 40


@pytest.mark.parametrize("examples", [30, pytest.param(250, marks=pytest.mark.slow)])
def test_pools_against_onnxruntime(tmp_path, examples):
    @settings(max_examples=examples)
    @given(st.integers(1, 3), st.data())
    def test(rank, data):
        check_a_pool(tmp_path, rank, data)

    test()


def check_a_pool(tmp_path, rank, data):
    def draw(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(rank)]

    def one(*options):
        return data.draw(st.sampled_from(options))

    kernel, mode = (
        draw(1, 4 - rank // 2),
        one("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
    )
    attributes = {"kernel_shape": kernel, "strides": draw(1, 3), "auto_pad": mode}
    attributes["dilations"] = draw(1, one(1, 3))
    if mode == "NOTSET":
        attributes["pads"] = [data.draw(st.integers(0, k - 1)) for k in kernel * 2]
        attributes["ceil_mode"] = one(0, 1)
    spans = (np.array(kernel) - 1) * attributes["dilations"] + 1
    shape = [2, 3, *(spans + draw(2, 5)).tolist()]
    # `rewrite` tries a dynamic axis at 32 and 65, so four of them would make millions of numbers.
    dynamic = [None] * len(shape) if rank < 3 else [None, *shape[1:-1], None]
    fixed = one(shape, ["n", *shape[1:]], dynamic if mode == "NOTSET" else shape)
    dtype, first = one("float32", "float32", "float64"), one("Identity", "Relu")
    nodes = [node(first, ["x"], ["h"]), node("MaxPool", ["h"], ["y"], **attributes)]
    model = graph_model(nodes, {"x": fixed}, {"y": [None] * len(shape)}, (), one(12, 22), dtype)
    result, operators = rewritten(tmp_path, model, groups=one(True, False))
    if "on a small image one of its windows is empty" in (result.nodes[0].reason or ""):
        assert None in fixed and max(attributes["dilations"]) > 1
        return
    if result.nodes[0].reason or result.difference is None:
        # Here onnxruntime departs from the specification, or cannot run the original.
        assert "SAME" in mode and "onnxruntime" in (result.nodes[0].reason or result.warnings[-1])
        assert max(attributes["dilations"]) > 1 or (kernel < np.array(attributes["strides"])).any()
        return
    assert "MaxPool" not in operators and ("Conv" in operators) == (dtype == "float32")
    x = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    for values in x, -abs(x) - 1:
        assert_same(tmp_path, x=values)


def test_same_padding_is_never_negative(tmp_path):
    pool = node("MaxPool", ["x"], ["y"], kernel_shape=[2], strides=[3], auto_pad="SAME_UPPER")
    rewritten(tmp_path, graph_model([pool], {"x": [1, 1, 6]}, {"y": [1, 1, 2]}))
    x = np.array([[[-1, -2, 9, -5, -4, 9]]], np.float32)
    assert outputs(tmp_path / "b.onnx", {"x": x})[0].tolist() == [[[-1, -4]]]


@pytest.mark.parametrize("opset", [9, 13, 18])
@pytest.mark.parametrize(
    ("shape", "axes", "keeps"),
    [([None, 3, 4], [-1, 1], 0), ([5, None, 2], [0], 1), ([40, 40], [0, 1], 1)],
)
def test_reductions(tmp_path, opset, shape, axes, keeps):
    given_ = (
        (["x", "axes"], {}) if opset == 18 else (["x"], {"axes": [a % len(shape) for a in axes]})
    )
    nodes = [node("ReduceMin", given_[0], ["y"], keepdims=keeps, **given_[1])]
    out = [None] * (len(shape) - len(axes) * (1 - keeps))
    rewritten(tmp_path, graph_model(nodes, {"x": shape}, {"y": out}, {"axes": axes}, opset))
    assert_same(
        tmp_path, x=np.random.default_rng(0).standard_normal([s or 7 for s in shape], np.float32)
    )


def test_broadcasting_thirds_and_a_large_image(tmp_path):
    names, shapes = "abcdef", [["n", 1], [3], [], ["n", 3], [1, 1], [3]]
    model = graph_model(
        [node("Max", names, ["y"])], dict(zip(names, shapes, strict=True)), {"y": ["n", 3]}
    )
    result, operators = rewritten(tmp_path, model, depth=2)
    assert result.nodes[0].hidden_layers == 2 and "Div" in operators
    rng = np.random.default_rng(0)
    feed = {
        k: rng.standard_normal([4 if s == "n" else s for s in shape], np.float32)
        for k, shape in zip(names, shapes, strict=True)
    }
    assert_same(tmp_path, **feed)
    model = graph_model(
        [node("GlobalMaxPool", ["x"], ["y"])], {"x": ["n", 2, 100, 100]}, {"y": ["n", 2, 1, 1]}
    )
    assert rewritten(tmp_path, model)[0].difference < 1e-5
    assert (tmp_path / "b.onnx").stat().st_size < 300 * 100 * 100


def cnn(first="Relu"):
    nodes = [
        node(
            "Conv",
            ["x", "w", "b"],
            ["c"],
            "conv",
            kernel_shape=[1, 1],
            strides=[1, 1],
            pads=[0] * 4,
        ),
        node(first, ["c"], ["r"], "act"),
        node("MaxPool", ["r"], ["p"], "[pool]", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
        node("Flatten", ["p"], ["f"], axis=1),
        node("Gemm", ["f", "v", "zero"], ["y"], transB=1),
    ]
    constants = {"w": [[[[1]]], [[[-1]]]], "b": [0, 1], "v": [[1, 2]], "zero": [0]}
    constants = {name: np.array(value, np.float32) for name, value in constants.items()}
    return graph_model(nodes, {"x": [1, 1, 2, 2]}, {"y": [1, 1]}, constants)


@pytest.mark.parametrize(("bound", "answer"), [(2.9, "sat"), (3.1, "unsat")])
def test_marabou_answers_a_query(run, bound, answer):
    """On [0, 1]^4 the model is max(x) + 2 max(1 - x), which reaches 3."""
    onnx.save(cnn(), "a.onnx")
    assert run("rewrite a.onnx --out b.onnx --no-groups").status == 0
    box = "".join(f"x{i} >= 0\nx{i} <= 1\n" for i in range(4))
    Path("q.txt").write_text(f"{box}y0 >= {bound}\n")
    assert marabou("b.onnx", "q.txt") == answer


def test_the_rest_of_the_model_stays(run):
    model = cnn("Neg")
    helper.set_model_props(model, {"author": "someone"})
    onnx.save(model, "a.onnx", save_as_external_data=True, location="a.bin", size_threshold=0)
    assert "[pool]" in run("rewrite a.onnx --out b.onnx").out
    (entry,) = run("rewrite a.onnx --out b.onnx --json").json["nodes"]
    assert (entry["window"], entry["hidden_layers"]) == ([3, 3], 3) and entry["neurons"] <= 28
    os.remove("a.bin")
    after = onnx.load("b.onnx")
    assert os.path.getsize("b.onnx.data") == 28
    assert (after.metadata_props, after.opset_import) == (model.metadata_props, model.opset_import)
    assert (after.graph.input, after.graph.output) == (model.graph.input, model.graph.output)
    assert all(n in after.graph.node for n in model.graph.node if n.op_type != "MaxPool")
    onnx.save(cnn(), "a.onnx")
    assert run("rewrite a.onnx --out b.onnx --json").json["nodes"][0]["neurons"] < 22


def test_bodies_and_local_functions(tmp_path):
    def body(operator):
        return graph_model([node(operator, ["x", "k"], [operator])], {}, {operator: [2]}).graph

    opsets = [helper.make_opsetid("", 13)]
    function = helper.make_function(
        "local", "F", ["a"], ["b"], [node("ReduceMax", ["a"], ["b"])], opsets
    )
    nodes = [
        node("If", ["yes"], ["h"], then_branch=body("Max"), else_branch=body("Min")),
        node("F", ["h"], ["y"], domain="local"),
    ]
    constants = {"yes": True, "k": np.float32(0.5)}
    model = graph_model(nodes, {"x": [2]}, {"y": [1]}, constants, functions=[function])
    result, operators = rewritten(tmp_path, model)
    assert len(result.nodes) == 3 and not set(operators) & MAX_OPERATORS


def save_small(*nodes, shape=("n", 3), **constants):
    onnx.save(graph_model(nodes, {"x": shape}, {"y": [None, None]}, constants), "a.onnx")


def test_what_cannot_be_rewritten_is_listed_or_refused(run):
    save_small(node("ReduceMax", ["x"], ["y"], "wide", axes=[1]), shape=(2, "m"))
    assert run("rewrite a.onnx --out b.onnx --strict").refused("'wide'", "not fixed")
    assert os.listdir() == ["a.onnx"]
    assert "Left in place: ReduceMax 'wide'" in run("rewrite a.onnx --out b.onnx").out
    save_small(node("ReduceMax", ["x"], ["y"], axes=[1]))
    assert run("rewrite a.onnx --out b.onnx --depth 1 --strict").refused("proved impossible")


def test_a_model_that_changes_is_not_written(run, monkeypatch):
    nodes = [node("ReduceMax", ["x"], ["m"], axes=[1]), node("Equal", ["x", "m"], ["e"])]
    save_small(*nodes, node("Cast", ["e"], ["y"], to=1), shape=(50, 7))
    result = run("rewrite a.onnx --out b.onnx")
    assert result.status == 1 and "equality" in result.err and os.listdir() == ["a.onnx"]
    assert run("rewrite a.onnx --out b.onnx --json").json["status"] == 1
    assert run("rewrite a.onnx --out b.onnx --no-check").status == 0
    onnx.save(cnn("Neg"), "a.onnx")
    with monkeypatch.context() as patch:
        saving_instead(patch, cnn("Relu"))
        assert run("rewrite a.onnx --out c.onnx").status == 1
    monkeypatch.setattr(
        "relumax.rewriting.layers.assemble", lambda _: compile("+".join("abcdefghi"))
    )
    assert "'[pool]' differs" in run("rewrite a.onnx --out c.onnx").err


def test_without_groups_it_warns_of_operators_that_marabou_lacks(run):
    for before, warned in ("Relu", False), ("Neg", True):
        onnx.save(cnn(before), "a.onnx")
        assert ("Gather" in run("rewrite a.onnx --out b.onnx --no-groups").text) == warned


def test_it_warns_when_a_verifier_may_not_read_the_result(run):
    onnx.save(cnn(), "a.onnx")
    text = run("rewrite a.onnx --out b.onnx").text
    assert "Marabou may not read the result's grouped Conv" in text and "use --plain" in text
    (warning,) = run("rewrite a.onnx --out b.onnx --no-groups --json").json["warnings"]
    assert warning.startswith("OMLT may not read the result's Conv, Flatten.")
    save_small(node("Relu", ["x"], ["y"]))
    assert run("rewrite a.onnx --out b.onnx --json").json["warnings"] == []


@pytest.mark.parametrize(
    ("shape", "axis", "other"),
    [
        (["n", 3], 0, [1, 3]),
        ([1, "h", "w"], 1, [1, 32, 32]),
        ([1, None, None], 2, [1, 32, 32]),
        (["n", "side", "side"], 1, [1, 32, 32]),
    ],
)
def test_each_dynamic_axis_is_run_at_two_sizes(run, monkeypatch, shape, axis, other):
    """The faulty rewrite cuts one axis off at the first size that is tried."""
    onnx.save(graph_model([node("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape}), "a.onnx")
    nodes = [node("Relu", ["x"], ["r"]), node("Slice", ["r", "start", "end", "axis"], ["y"])]
    ends = {"start": [0], "end": [other[axis]], "axis": [axis]}
    faulty = graph_model(nodes, {"x": shape}, {"y": [None] * len(shape)}, ends)
    saving_instead(monkeypatch, faulty)
    result = run("rewrite a.onnx --out b.onnx")
    assert result.status == 1 and "shape" in result.err and os.listdir() == ["a.onnx"]


def test_axes_that_must_agree_change_together(run, monkeypatch):
    inputs = {"a": [1, None], "b": [1, None]}
    onnx.save(graph_model([node("Max", ["a", "b"], ["y"])], inputs, {"y": [1, None]}), "a.onnx")
    lengths = set()
    real = InferenceSession.run

    def recorded(*given):
        results = real(*given)
        lengths.add(results[0].shape[-1])
        return results

    monkeypatch.setattr(InferenceSession, "run", recorded)
    assert run("rewrite a.onnx --out b.onnx").status == 0
    assert {32, 65} <= lengths


def test_small_outputs_are_held_to_their_own_spread(run):
    """Their error is far below 1e-3, and as large as they are."""
    nodes = [node("ReduceMax", ["x"], ["m"], axes=[1]), node("Equal", ["x", "m"], ["e"])]
    nodes += [node("Cast", ["e"], ["c"], to=1), node("Mul", ["c", "tiny"], ["y"])]
    save_small(*nodes, shape=(50, 7), tiny=np.float32(1e-6))
    assert run("rewrite a.onnx --out b.onnx").status == 1


@pytest.mark.parametrize(
    ("attribute", "kind"),
    [({"dilations": [2, 2]}, "dilated Conv"), ({"auto_pad": "SAME_UPPER"}, "Conv with auto_pad")],
)
def test_it_warns_of_attributes_that_marabou_ignores(tmp_path, attribute, kind):
    nodes, shape = [node("Conv", ["x", "w"], ["y"], **attribute)], [1, 1, 2, 2]
    model = graph_model(nodes, {"x": shape}, {"y": shape}, {"w": np.ones((1, 1, 1, 1), "float32")})
    (warning,) = rewritten(tmp_path, model)[0].warnings
    assert warning.startswith(f"Marabou may not read the result's {kind}.")
