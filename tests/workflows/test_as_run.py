"""A float file that is written runs right, and one that would not is refused."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import relumax
from relumax import save
from relumax.formats.onnx.runtime import Session
from tests.rewriting.models import parsed

TIMESTAMPS = "t,v\n1700000000,20\n1700000060,25\n1700000120,21\n"
SLIVER = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.33333332] * 3], [0, 1, 1, 1, 0.3]
MASKED = """({0}[N,4] x) => ({0}[N,1] y) <{0}[4] m = {{{1}, 0, 0, {1}}}> {{
    a = Add(x, m) y = ReduceMax<axes=[1]>(a) }}"""
KEYS = {"error", "spread", "limit", "worst_input"}


@pytest.mark.parametrize("out", ["b.onnx", "b.npz", "b.nnet"])
@pytest.mark.parametrize("command", ["export a.onnx", "compile a.onnx --dtype float32"])
def test_a_mask_is_refused_and_the_remedies_work(run, command, out):
    onnx.save(parsed(MASKED.format("float", "-1e9")), "a.onnx")
    assert run(f"{command} --out {out}").refused("would ruin", "x1 = ", "--dtype float64", ".json")
    assert os.listdir() == ["a.onnx"]
    assert run(f"{command} --out {out} --dtype float64").status == 0
    assert relumax.load(out).evaluate([1, 2, 3, 4]) == pytest.approx([3])
    assert run(f"{command} --out b.json --json").json["as_run"] is None


@pytest.mark.parametrize(("big", "status"), [("1e9", 2), ("10", 0), ("1e-6", 0)])
def test_a_mask_that_an_input_switches(run, big, status):
    text = f"""(float[N,4] x, float[N,4] m) => (float[N,1] y)
        <float one = {{1}}, float big = {{{big}}}> {{
        off = Sub(m, one) mask = Mul(off, big) s = Add(x, mask) y = ReduceMax<axes=[1]>(s) }}"""
    onnx.save(parsed(text), "a.onnx")
    assert run("export a.onnx --out b.onnx").status == status


def test_a_source_that_ruins_float64_too_is_evaluated_exactly(run):
    onnx.save(parsed(MASKED.format("double", "-1e20")), "a.onnx")
    assert run("export a.onnx --out a.json").status == 0
    for words in "export a.onnx", "export a.json", "compile max(x,y,-1e20)":
        result = run(f"{words} --out b.onnx")
        assert result.refused("would ruin") and "--dtype" not in result.err


def test_a_table_is_run_at_its_knots(run):
    Path("t.csv").write_text(TIMESTAMPS)
    Path("t.onnx").write_text("the old file")
    for flags in "", "--box 0..1":
        result = run(f"compile t.csv --interpolate --dtype float32 --out t.onnx {flags}")
        assert result.refused("t = 1700000", "0.001 of the outputs' spread, 5")
    assert Path("t.onnx").read_text() == "the old file"
    assert run("compile t.csv --interpolate --out t.onnx").status == 0
    (y,) = Session(Path("t.onnx")).run({"x": np.array([[0.0], [60], [120]]) + 1700000000})
    assert y.ravel() == pytest.approx([20, 25, 21])


@pytest.mark.parametrize("between", ["t.json", "t.onnx"])
def test_a_network_is_run_at_its_far_bends_unless_a_box_is_given(run, between):
    Path("t.csv").write_text(TIMESTAMPS)
    assert run(f"compile t.csv --interpolate --out {between}").status == 0
    narrowing = f"export {between} --dtype float32 --out b.onnx"
    assert run(narrowing).refused("1700000")
    assert run(f"{narrowing} --box 0..1000").status == 0


def test_an_expression_is_run_at_its_bends_and_in_its_box(run):
    single = "compile --dtype float32 --out a.onnx"
    assert run(single, "clip(t - 1700000000, 0, 60)").refused("t = 17000000")
    assert run(single, "max(x - y, 0)").status == 0
    assert run(single, "max(x - y, 0)", "--box", "1e9..1000000100").refused("x = 1000000")


def test_a_small_output_does_not_hide_behind_a_large_one(run):
    assert run("compile --dtype float32 --out a.onnx 1e9*x max(x,y,-1e6)").refused("would ruin")


def test_a_mesh_is_run_at_its_points_by_the_command_and_the_library(run):
    rows = [",".join(map(str, [*point, value])) for point, value in zip(*SLIVER, strict=True)]
    Path("s.csv").write_text("\n".join(["x,y,z,v", *rows]))
    result = run("compile s.csv --interpolate --dtype float32 --out s.onnx")
    assert result.refused("would ruin", "sliver")
    law = relumax.interpolate(*SLIVER)
    by_path = relumax.compile("s.csv", reading=relumax.ReadOptions(interpolate=True))
    for network in by_path, relumax.compile(law), relumax.fit(law).network:
        with pytest.raises(relumax.InputError, match="would ruin"):
            save(network, "s.npz", dtype="float32")
    assert os.listdir() == ["s.csv"]


def test_a_laws_own_jumps_are_not_held_against_its_file(run):
    left = {"A": [[1], [-1]], "b": [0, 1], "K": [[0]], "k": [0]}
    right = {"A": [[-1]], "b": [0], "K": [[1]], "k": [0.005]}
    Path("law.json").write_text(json.dumps({"regions": [left, right]}))
    assert run("compile law.json --tolerance 0.01 --out a.onnx").status == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "words",
    [
        "0",
        "0.1",
        "1e-30*abs(x)",
        "1e30*abs(x)",
        "--as-written max(x,y/3)+min(x,y/3)-x-y/3",
        "relu(x-1000)/3 7",
        "clip(x,0,1)+clip(0.1x+0.3y,0,1)-clip(x+3y,0,2)",
    ],
)
def test_ordinary_functions_are_written(run, words, dtype):
    report = run(f"compile {words} --dtype {dtype} --out a.onnx --json").json["as_run"]
    assert report["error"] <= report["limit"] * report["spread"] / 100


@pytest.mark.slow
def test_the_maximum_of_many_is_no_constant(tmp_path):
    network = relumax.build(3000, method="tree")
    assert save(network, tmp_path / "a.onnx", dtype="float32").as_run.spread > 1


@pytest.mark.parametrize("command", ["export", "rewrite", "rewrite --plain"])
def test_an_untrained_model_whose_outputs_barely_move_is_written(run, command):
    rng = np.random.default_rng(0)
    body = "a = MatMul(x, small) b = Add(a, bias) m = ReduceMax<axes=[2], keepdims=0>(b)"
    model = parsed(f"(float[N,16,4] x) => (float[N,200] y) {{ {body} y = MatMul(m, head) }}")
    numbers = {"small": ((4, 4), 1e-6), "bias": ((16, 4), 0.1), "head": ((16, 200), 0.25)}
    for name, (shape, size) in numbers.items():
        values = np.float32(rng.uniform(-size, size, shape))
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, "a.onnx")
    assert run(f"{command} a.onnx --out b.onnx").status == 0


@pytest.mark.slow
def test_the_three_commands_report_alike(run):
    onnx.save(parsed(MASKED.format("float", "0.1")), "a.onnx")
    for words in "compile --dtype float32", "export", "rewrite", "rewrite --plain":
        command = f"{words} a.onnx --out b.onnx"
        report = run(f"{command} --json").json["as_run"]
        assert report.keys() == KEYS and report["limit"] == 1e-3 and report["error"] < 1e-6
        assert "As run, it is off by" in run(command).text


def test_the_reported_error_is_the_files(run):
    report = run("compile max(x/7,y,0.3) --dtype float32 --out a.onnx --json").json["as_run"]
    x, y = report["worst_input"]
    (actual,) = Session(Path("a.onnx")).run({"x": np.float32([[x, y]])})
    assert abs(actual.item() - max(x / 7, y, 0.3)) == pytest.approx(report["error"], rel=1e-3)
    assert report["error"] > 0


def test_export_sends_a_function_to_compile(run):
    Path("f.txt").write_text("max(x, y)")
    Path("f.csv").write_text("x,constant\n1,0\n")
    for source in "f.txt", "f.csv", "max(x,y)":
        assert run(f"export {source} --out a.onnx").refused("`relumax compile`")
        assert run(f"compile {source} --out a.onnx").status == 0
