import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from relumax import build, load, save
from tests.helpers import with_weight


@pytest.mark.slow
def test_the_main_job(run):
    built = run("build --n 29 --out max29.onnx")
    assert built.status == 0 and "4 hidden layers" in built.out and "Binary tree" in built.out
    outputs = [built]
    for command in "verify max29.onnx", "export max29.onnx --out max29.npz", "stats max29.npz":
        outputs.append(run(command))
    outputs += [run("stats --range 3..250"), run("build --n 10000"), run("--help")]
    for result in outputs:
        assert (result.status, result.err) == (0, "")
        assert max(map(len, result.out.splitlines())) <= 80


def test_json_reports_agree(run):
    built = run("build --n 29 --weights rational --out a.onnx --json").json
    assert (built["tree_layers"], built["tree_neurons"], built["exact"]) == (5, 88, True)
    reports = [
        run("verify a.onnx --json").json,
        run("export a.onnx --out a.json --json").json,
        *run("stats a.json --json").json,
        *run("stats --n 29 --weights rational --json").json,
        *run("stats --range 29..29 --weights rational --json").json,
    ]
    keys = "n", "hidden_layers", "neurons", "widths"
    assert all([report[key] for key in keys] == [built[key] for key in keys] for report in reports)


@pytest.mark.parametrize("layout", ["dense", "compact"])
def test_stats_counts_what_build_writes(run, layout):
    run(f"build --n 40 --layout {layout} --out a.onnx")
    (planned,) = run(f"stats --n 40 --layout {layout} --json").json
    assert planned.items() <= run("stats a.onnx --json").json[0].items()


def test_stats_csv_plots_and_refused_rows(run):
    rows = list(csv.DictReader(io.StringIO(run("stats --range 4-6 --csv --plot a.png").out)))
    assert [(row["n"], row["hidden_layers"]) for row in rows] == [
        ("4", "2"),
        ("5", "2"),
        ("6", "3"),
    ]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    rows = run("stats --range 5..10 --depth 2 --weights dyadic --json --plot a.SVG").json
    assert [rows[k]["refused"] for k in (0, 1, 5)] == [
        None,
        "no construction here",
        "proved impossible",
    ]
    assert "9^13" in run("stats --n 29").out


def test_a_wrong_network_prints_an_input_that_reproduces_it(run):
    save(with_weight(build(5), 2, 0, 0, lambda w: 2 * w), "a.onnx")
    text, report = run("verify a.onnx"), run("verify a.onnx --json")
    assert text.status == report.status == 1 and report.json["verdict"] == "refuted"
    assert all(word in text.out for word in ("REFUTED", "input:", "expected:", "actual:"))
    case = report.json["counterexample"]
    assert load("a.onnx").evaluate(case["input"]) == pytest.approx(case["actual"])
    assert case["expected"] == [max(case["input"])] != case["actual"]


@pytest.mark.parametrize(
    "node",
    [
        helper.make_node("Abs", ["x"], ["y"], "culprit"),
        helper.make_node("Max", ["x", "x"], ["y"], "culprit"),
        helper.make_node("Mul", ["x", "x"], ["y"], "culprit"),
        helper.make_node("ReduceMax", ["x"], ["y"], "culprit", axes=[1]),
    ],
)
def test_other_nonlinear_operators_are_named(run, node):
    ends = [[helper.make_tensor_value_info(name, 1, ["batch", 1])] for name in "xy"]
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(
        helper.make_model(helper.make_graph([node], "g", *ends), opset_imports=opsets), "a.onnx"
    )
    result = run("verify a.onnx")
    assert result.status == 1 and f"{node.op_type} node 'culprit'" in result.err
    assert run("verify a.onnx --json").json["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("build --n 0", "whole number"),
        ("build --n abc", "whole number"),
        ("build --n 5 --out keep.xyz", ".onnx"),
        ("build --n 5 --out missing/a.onnx", "cannot write"),
        ("build --n 5 --out folder.onnx", "cannot write"),
        ("build --n 5 --depth 1 --out keep.onnx", "proved impossible"),
        ("build --n 19685 --max-neurons 1000", "estimated"),
        ("stats --range 9..3", "3..9"),
        ("stats --range 3", "3..250"),
        ("stats --range 1..999999", "at most"),
        ("stats --range 30..31 --depth 1", "proved impossible"),
        ("stats", "exactly one"),
        ("stats --n 5 --csv --json", "not both"),
        ("stats --n 5 --plot a.gif", ".png"),
        ("verify missing.onnx", "no such file"),
        ("verify empty.onnx", "empty"),
        ("verify cut.onnx", "not a valid ONNX"),
        ("verify text.onnx", "not a valid ONNX"),
        ("verify text.json", "not valid JSON"),
        ("verify text.npz", "not an .npz"),
        ("verify keep.onnx --samples 2000000", "samples"),
        ("export cut.onnx --out keep.onnx", "not a valid ONNX"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(run, command, word):
    save(build(5), "keep.onnx")
    kept = Path("keep.onnx").read_bytes()
    Path("cut.onnx").write_bytes(kept[:300])
    Path("empty.onnx").touch()
    os.mkdir("folder.onnx")
    for name in "text.onnx", "text.json", "text.npz":
        Path(name).write_text("hello, world")
    before = sorted(os.listdir())
    assert run(command).refused(word)
    assert sorted(os.listdir()) == before and Path("keep.onnx").read_bytes() == kept


def test_names_stay_text_and_case_does_not_matter(run):
    result = run("build --n 1,0 --out a.onnx")
    assert result.refused("whole number")
    result = run("build --n 5 --weights DYADIC --out", "[bold]a.ONNX")
    assert "[bold]a.ONNX" in result.out and "[bold]a.ONNX" in run("verify [bold]a.ONNX").out


def test_rounding_is_announced(run):
    np.savez("a.npz", **{"0.weight": [[0.1, 1]]})
    assert "Rounded: 1 number" in run("export a.npz --out a.onnx --dtype float32").out
    assert "Every stored number is exact" in run("export a.npz --out a.onnx").out


def test_ctrl_c_leaves_no_file(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("relumax.formats.onnx.writer.model_of", interrupt)
    assert run("build --n 5 --out a.onnx").status == 130 and os.listdir() == []


@pytest.mark.parametrize("command", ["", "build", "compile", "geometry newton", "search"])
def test_both_spellings_of_help(run, command):
    short, long = run(f"{command} -h"), run(f"{command} --help")
    assert short == long and short.status == 0 and short.out.startswith("Usage: relumax")


@pytest.mark.parametrize(
    ("command", "heading", "flag"),
    [
        ("build", "Options", "--out"),
        ("build", "Planning", "--depth"),
        ("prove", "Options", "--box"),
        ("prove", "Reading tables", "--cells"),
        ("compile", "Floats", "--box"),
        ("export", "Verifiers", "--epsilon"),
        ("search", "Where to search", "--weights"),
        ("paper claim5", "Options", "--a"),
    ],
)
def test_help_groups_the_options(run, command, heading, flag):
    text = run(f"{command} --help").out
    section = text.split(f"\n{heading}:")[1].split("\n\n")[0]
    assert f"\n  {flag} " in section and text.count(f"\n  {flag} ") == 1


def test_a_shell_completes_a_command(run, monkeypatch):
    asked = {"_RELUMAX_COMPLETE": "bash_complete", "COMP_WORDS": "relumax bu", "COMP_CWORD": "1"}
    for name, value in asked.items():
        monkeypatch.setenv(name, value)
    assert "build" in run("").out


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", ["build --n 5", "--help"])
def test_output_that_goes_nowhere_is_not_a_wrong_network(words):
    command = [sys.executable, "-m", "relumax", *words.split()]
    reading, writing = os.pipe()
    os.close(reading)
    closed = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (closed.returncode, closed.stderr) == (141, b"")
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("key", "more"), [("divisors", "divisor"), ("factors", "activation"), ("rows", "bias")]
)
def test_a_key_that_is_not_read_is_refused(run, tmp_path, key, more):
    run("build --n 2 --out a.json")
    path = tmp_path / "a.json"
    path.write_text(path.read_text().replace(f'"{key}"', f'"{more}": ["2"], "{key}"'))
    assert run("verify a.json").refused(f"'{more}' is unknown")


def test_rounded_float32_weights_stay_so_through_export(run):
    run("build --n 6 --depth 2 --dtype float32 --out a.nnet")
    assert run("export a.nnet --out a.onnx --json").json["dtype"] == "float32"
    for name in "a.nnet", "a.onnx":
        report = run(f"verify {name} --samples 20 --json").json
        assert report["rounded"] and all(family["passed"] for family in report["families"])
    assert "off by:" in run("verify a.nnet --samples 20 --prove").out


def test_an_output_without_a_shape(run):
    run("build --n 3 --out a.onnx")
    model = onnx.load("a.onnx")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, "a.onnx")
    assert run("verify a.onnx --prove --samples 5").status == 0
    assert run("rewrite a.onnx --out b.onnx").status == 0
    assert onnx.load("b.onnx").graph.output == model.graph.output
