"""Every command reads a source alike, and two are lined up by name and by shape."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import relumax
from tests.helpers import save_graph

W = np.float32([[1, 2, 0], [0, 1, 3], [4, 0, 1]])
NORM = "(double[N,1] x) => (double[N,1] y) { n = BatchNormalization<epsilon=0.0>(x, s, b, m, v) "
NUMBERS = {
    "s": [1.0],
    "b": [0.0],
    "m": [0.0],
    "v": [2.0],
    "c": [math.sqrt(0.5)],
    "big": [1e20],
    "zero": [0.0],
}
ROWS = "(float[N,1] x) => (float[N,1] y)"
HALF_K, SINGLE_K = np.float16(2048), np.float32(2048)
GRAPHS = {
    "square": "(float[2,2] x) => (float[2,2] y) { y = Relu(x) }",
    "square_t": "(float[2,2] x) => (float[2,2] y) { r = Relu(x) y = Transpose(r) }",
    "square_tt": "(float[2,2] x) => (float[2,2] y) { t = Transpose(x) y = Relu(t) }",
    "rows": "(float[N,3] x) => (float[N,3] y) { y = Relu(x) }",
    "rows_t": "(float[N,3] x) => (float[3,N] y) { r = Relu(x) y = Transpose(r) }",
    "row": "(float[1,3] x) => (float[1,3] y) { y = Relu(x) }",
    "row_t": "(float[1,3] x) => (float[3,1] y) { r = Relu(x) y = Transpose(r) }",
    "product": ("(float[3,3] x) => (float[3,3] y) { y = MatMul(x, W) }", {"W": W}),
    "product_t": (
        "(float[3,3] x) => (float[3,3] y) { y = Gemm<transA=1, transB=1>(W, x) }",
        {"W": W},
    ),
    "wide": "(float[N,2,3] x) => (float[N,2,3] y) { y = Relu(x) }",
    "tall": "(float[N,3,2] x) => (float[N,3,2] y) { y = Relu(x) }",
    "flat": "(float[N,6] x) => (float[N,6] y) { y = Relu(x) }",
    "flattening": "(float[N,2,3] x) => (float[N,6] y) { r = Relu(x) y = Flatten(r) }",
    "pooled": "(float[N,3] x) => (float[N,1] y) { y = ReduceMax<axes=[1]>(x) }",
    "dropped": "(float[N,3] x) => (float[N] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }",
    "named": "(float[N,1] ref, float[N,1] meas) => (float[N,1] y) {d = Sub(ref, meas) y = Relu(d)}",
    "vectors": "(float[N,2] ref, float[N,2] meas) => (float[N,2] y) { y = Sub(ref, meas) }",
    "root_gap": (NORM + "k = Mul(x, c) d = Sub(n, k) y = Mul(d, big) }", NUMBERS),
    "root_zero": (NORM + "y = Mul(n, zero) }", NUMBERS),
    "root": (NORM + "y = Abs(n) }", NUMBERS),
    "root_max": (NORM + "o = Neg(n) y = Max(n, o) }", NUMBERS),
    "root_written": (NORM + "k = Mul(x, c) a = Abs(k) z = Mul(n, zero) y = Add(a, z) }", NUMBERS),
    "single": ROWS + "{ y = Relu(x) }",
    "double": "(double[N,1] x) => (double[N,1] y) { y = Relu(x) }",
    "half": ROWS + "{ r = Relu(x) h = Cast<to=10>(r) y = Cast<to=1>(h) }",
    "half_again": ROWS + "{ q = Relu(x) r = Relu(q) h = Cast<to=10>(r) y = Cast<to=1>(h) }",
    "half_shifted": (
        ROWS + "{ r = Relu(x) a = Add(r, k) h = Cast<to=10>(a) f = Cast<to=1>(h) y = Sub(f, k) }",
        {"k": np.float32(4096)},
    ),
    "sum_narrow": (ROWS + "{ h = Cast<to=10>(x) s = Add(h, k) y = Cast<to=1>(s) }", {"k": HALF_K}),
    "sum_wide": (ROWS + "{ h = Cast<to=10>(x) f = Cast<to=1>(h) y = Add(f, k) }", {"k": SINGLE_K}),
    "exchanged": "(float[N,1] Meas, float[N,1] Ref) => (float[N,1] y) { y = Sub(Meas, Ref) }",
    "all_half": "(float16[N,1] x) => (float16[N,1] y) { y = Relu(x) }",
}
STATUS = {"proved": 0, "refuted": 1, "undecided": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, graph in GRAPHS.items():
        text, constants = graph if isinstance(graph, tuple) else (graph, {})
        save_graph(folder / f"{name}.onnx", text, **constants)
    (folder / "commented.csv").write_text("# exported from box1\n1,0,0\n0,1,0\n")
    (folder / "yx.csv").write_text("y,x,constant\n1,0,0\n0,2,0\n")
    (folder / "gradients.csv").write_text("x,y\n1,0\n0,2\n")
    (folder / "units.csv").write_text("Speed (rpm),Load (%),constant\n1,0,0\n0,2,0\n")
    (folder / "ab.csv").write_text("a,b\n1,0\n0,1\n")
    (folder / "titled.csv").write_text("Torque map, engine A\nrpm\\load,0,1\n0,0,2\n1,1,3\n")
    (folder / "slash.csv").write_text("rpm/load,0,1\n0,0,2\n1,1,3\n")
    (folder / "pivot.csv").write_text("rpm,0,1\n0,0,2\n1,1,3\n")
    relumax.save(relumax.load(folder / "rows.onnx"), folder / "rows_network.onnx")
    relumax.save(relumax.build(3), folder / "max3.onnx")
    return folder


@pytest.fixture(autouse=True)
def in_folder(run, folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("square.onnx square_t.onnx", "refuted"),
        ("square_t.onnx square_tt.onnx", "proved"),
        ("product.onnx product_t.onnx", "refuted"),
        ("rows.onnx row.onnx", "proved"),
        ("wide.onnx flat.onnx", "proved"),
        ("dropped.onnx max3.onnx", "proved"),
        ("named.onnx relu(ref-meas)", "proved"),
        ("named.onnx relu(meas-ref)", "refuted"),
        ("named.onnx relu(ref-meas) --vars meas,ref", "proved"),
        ("named.onnx relu(ref) --box ref=0..1 --box meas=0..0", "proved"),
        ("named.onnx relu(x1-x2)", "proved"),
        ("named.onnx relu(a-b)", "proved"),
        ("vectors.onnx ref1-meas1;ref2-meas2", "proved"),
        ("commented.csv max(p,q)", "proved"),
        ("gradients.csv max(x,2y) --no-constant", "proved"),
        ("root_gap.onnx root_zero.onnx", "undecided"),
        ("root_gap.onnx root_zero.onnx --box -1..1 --within 1", "undecided"),
        ("root.onnx root_written.onnx", "undecided"),
        ("root.onnx root_written.onnx --box -1..1 --within 1e-12", "proved"),
        ("root.onnx root_max.onnx", "proved"),
        ("root.onnx root_zero.onnx", "refuted"),
        ("single.onnx half.onnx", "undecided"),
        ("single.onnx half.onnx --box 0..60000 --within 1e-6", "undecided"),
        ("half.onnx relu(x)", "undecided"),
        ("half.onnx abs(x)", "refuted"),
        ("half.onnx half_again.onnx", "proved"),
        ("half.onnx half_shifted.onnx", "undecided"),
        ("sum_narrow.onnx sum_wide.onnx", "undecided"),
        ("sum_narrow.onnx sum_wide.onnx --box 0..1 --within 1e-9", "undecided"),
        ("titled.csv clip(rpm,0,1)+2clip(load,0,1) --interpolate", "proved"),
        ("slash.csv clip(rpm,0,1)+2clip(load,0,1) --interpolate", "proved"),
        ("pivot.csv clip(rpm,0,1)+2clip(load,0,1) --interpolate --vars rpm,load", "proved"),
        ("single.onnx all_half.onnx", "undecided"),
        ("single.onnx double.onnx", "undecided"),
    ],
)
def test_verdicts(run, words, verdict):
    result = run(f"prove {words} --json")
    assert (result.status, result.json["verdict"]) == (STATUS[verdict], verdict)


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        ("rows.onnx", "rows_t.onnx", "[N, 3] and [3, N]"),
        ("rows_network.onnx", "rows_t.onnx", "[N, 3] and [3, N]"),
        ("row.onnx", "row_t.onnx", "[1, 3] and [3, 1]"),
        ("wide.onnx", "tall.onnx", "[N, 2, 3] and [N, 3, 2]"),
        ("wide.onnx", "flattening.onnx", "[N, 2, 3] and [N, 6]"),
        ("pooled.onnx", "dropped.onnx", "[N, 1] and [N]"),
        ("named.onnx", "relu(ref - other)", "by its name"),
        ("vectors.onnx", "ref_8 - meas_8; ref_9 - meas_9", "meas_8 goes with meas by its name"),
        ("named.onnx", "exchanged.onnx", "in different places"),
        ("units.csv", "max(speed, 2load)", "one variable or two"),
        ("ab.csv", "max(a, b)", "--no-constant"),
        ("relu(x_1)", "relu(x1)", "one variable or two"),
    ],
)
def test_prove_and_verify_refuse_alike(run, left, right, words):
    assert run("prove", left, right).refused(words)
    assert run("verify", left, "--against", right, "--prove").refused(words)


def test_new_headings_do_not_move_a_name(run):
    assert run("prove yx.csv max(x,2z) --vars x,z").refused("by its name")
    assert run("prove units.csv max(load,2speed) --vars load,speed").refused("by its name")
    assert run("prove units.csv max(speed,2load) --vars speed,load").status == 0
    assert run("prove pivot.csv load+rpm --interpolate").refused("by its name", "(rpm, ?)")
    assert run("compile ab.csv --vars a,b").refused("--no-constant")


def test_the_counterexample_of_a_transpose_is_one_of_the_whole_tensor():
    case = relumax.prove("product.onnx", "product_t.onnx").counterexample
    product = np.array(case.input).reshape(3, 3) @ W.astype(int)
    assert (case.actual, case.expected) == (tuple(product.flat), tuple(product.T.flat))


def test_a_distance_covers_the_rounding_of_a_root():
    """The first is 1e20 x (1/sqrt(2) - c), which is -4,834 at 1."""
    decision = relumax.prove("root_gap.onnx", "root_zero.onnx", box=(-1, 1), within=10**5)
    assert decision and decision.roots_rounded and decision.proof.distance > 4834


@pytest.mark.parametrize("other", ["half.onnx", "all_half.onnx"])
def test_a_narrower_type_is_not_close(run, other):
    assert run(f"verify single.onnx --against {other}").refused("float16", "neither equal nor")


def test_verify_takes_what_prove_takes(run):
    for words in [
        "pooled.onnx --against pooled.onnx",
        "named.onnx --against relu(ref-meas)",
        "square_t.onnx --against square_tt.onnx",
        "yx.csv --against max(2x,y)",
        "y+relu(x-y)",
    ]:
        assert run(f"verify {words} --samples 9 --json").json["verdict"] == "proved", words
    assert run("verify square.onnx --against square_t.onnx").status == 1
    assert run("verify model --against x").refused("no such file")
    how = relumax.ReadOptions(minimum=True)
    assert relumax.prove("yx.csv", "min(2x, y)", reading=how)
    assert relumax.verify("yx.csv", "min(2x, y)", reading=how, samples=9)


def test_json_reports_the_reading_alike(run, tmp_path):
    network = tmp_path / "f.json"
    reports = [
        run("compile yx.csv --json --out", network).json,
        run("prove --json", network, "yx.csv").json,
        run("verify --json --samples 9", network, "--against", "yx.csv").json,
        run("export --json", network, "--against", "yx.csv", "--out", tmp_path / "f.smt2").json,
        run("geometry newton yx.csv --json").json,
    ]
    readings = [(r["variables"], r["table_reading"], r["reading_notes"]) for r in reports]
    assert readings[0][0] == ["y", "x"] and "2 pieces" in readings[0][1]
    assert readings == readings[:1] * len(reports)


def test_each_file_is_read_once(run, monkeypatch):
    read, opened = relumax.formats.read, []
    monkeypatch.setattr("relumax.formats.read", lambda p, **k: opened.append(p) or read(p, **k))
    run("verify square.onnx --against square_t.onnx")
    assert opened == [Path("square.onnx"), Path("square_t.onnx")]


def test_a_json_source_is_parsed_once(tmp_path, monkeypatch):
    path = tmp_path / "a.json"
    relumax.save(relumax.build(2), path)
    loads, texts = json.loads, []
    monkeypatch.setattr(json, "loads", lambda text, **k: texts.append(text) or loads(text, **k))
    assert relumax.prove(path, "max(x, y)")
    assert texts.count(path.read_bytes()) == 1


def test_only_a_proof_is_true():
    assert relumax.prove("max(x, y)", "y + relu(x - y)")
    assert not relumax.prove("max(x, y)", "x")
    assert not relumax.prove("max3.onnx", time_limit=0)
    assert relumax.verify("max3.onnx", samples=9)
    assert not relumax.verify("max3.onnx", "min(a, b, c)", samples=9)
    assert not relumax.verify("max3.onnx", samples=9, prove=False)


def test_pandas_numbers_the_rows_and_columns_of_an_array(tmp_path):
    (tmp_path / "array.csv").write_text(",0,1,2\n0,1,0,0\n1,0,2,5\n")
    assert relumax.prove(tmp_path / "array.csv", "max(x, 2y + 5)")


def test_a_compiled_network_keeps_its_names():
    network = relumax.compile(relumax.Function.parse("max(b, 2a)", ["b", "a"]))
    with pytest.raises(relumax.InputError, match="by its name"):
        relumax.prove(network, "max(a, 2b)")
    assert relumax.prove(network, "max(b, 2a)", reading=relumax.ReadOptions(["b", "a"]))
    composed = relumax.compile("relu(u)")(relumax.compile("max(x2, 2x3)"))
    assert (relumax.Function.parse("x2") - composed)(1, 0) == 0


def test_an_identity_is_written_out_only_with_its_true_sizes(run, tmp_path):
    hinge = {"weight": "1/2", "of": [[0, 0, "1"], [1, 1, "-1"]], "size": 1}
    identity = {"n": 2, "generators": [[1, 0]], "linear": [], "hinges": [hinge]}
    (tmp_path / "a.json").write_text(json.dumps(identity))
    assert run("prove", tmp_path / "a.json", "|x - y|/2").status == 0
    (tmp_path / "a.json").write_text(json.dumps(identity | {"hinges": [hinge | {"size": 2}]}))
    assert run("prove", tmp_path / "a.json", "|x - y|/2").refused('"size" 2')


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("x\N{SUBSCRIPT ONE}", "x1"),
        ("\N{MATHEMATICAL ITALIC SMALL X}", "x"),
        ("\N{CYRILLIC SMALL LETTER HA}", "x"),
        (r"\alpha", "alpha"),
        (r"\lambda_1", "lambda1"),
    ],
)
def test_a_variable_that_the_sides_spell_differently_is_not_taken_for_two(run, left, right):
    assert run("prove", left, right).refused("may be one variable or two")


def test_a_folder_with_a_files_name_is_no_expression(run, tmp_path):
    (tmp_path / "d.onnx").mkdir()
    (tmp_path / "x").mkdir()
    result = run("compile d.onnx")
    assert result.refused("d.onnx") and "unexpected" not in result.err
    assert run("prove x x").status == 0
