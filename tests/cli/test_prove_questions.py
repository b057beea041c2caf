"""Boxes from files, saved counterexamples, distances, and certificates held against sources."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import relumax
from relumax import Network
from relumax.construct.catalogue import FOLDER

OLD = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)\n"
NEW = "(vnnlib-version <2.0>) (declare-network f (declare-input in float32 [1, 2])"
NEW += " (declare-output out float32 [1,1]))\n"
FIRST = "(assert (>= X_0 -0.1)) (assert (<= X_0 1e-1)) ; a comment (\n"
TWO = "(float[N,2] u, float[N,1] v) => (float[N,2] y, float[N,1] z)"
TWO_TURNED = "(float[N,1] v, float[N,2] u) => (float[N,1] z, float[N,2] y)"
NORM = "(float[N,1] x) => (float[N,1] y) <float[1] a = {1}, float[1] v = {%s}>"
NORM += "{ n = BatchNormalization(x, a, a, a, v) y = Relu(n) }"


def model(name, text):
    head = '<ir_version: 8, opset_import: ["": 15]> g '
    onnx.save(onnx.parser.parse_model(head + text), name)


def ran(name, feeds):
    return onnxruntime.InferenceSession(name).run(None, feeds)


@pytest.fixture(autouse=True)
def files(run):
    model("two.onnx", TWO + "{ y = Relu(u) z = Neg(v) }")
    model("turned.onnx", TWO_TURNED + "{ y = Relu(u) z = Neg(v) }")
    model("other.onnx", TWO_TURNED + "{ y = Abs(u) z = Neg(v) }")
    model("image.onnx", "(float[1,2,3] file) => (float[1,2,3] y) { y = Relu(file) }")
    model("same.onnx", "(float[1,2,3] file) => (float[1,2,3] y) { y = Identity(file) }")
    model("norm.onnx", NORM % 2)
    model("norm3.onnx", NORM % 3)
    np.save("s.npy", np.array([[0, 0.5, 1], [1, 0.5, 0.25]], np.float32))
    shutil.copy(FOLDER / "max5.json", "five.json")
    for name, weight in ("net.json", -1), ("off.json", -1.001):
        relumax.save(Network.from_dense([([[1, weight]], None), ([[1]], None)]), name)
    Path("t.csv").write_text("y,x,constant\n1,0,0\n0,2,0\n")
    cell = {"A": [[1], [-1]], "b": [1, 0], "K": [[2]], "k": [0]}
    Path("law.json").write_text(json.dumps({"regions": [cell]}))


@pytest.mark.parametrize(
    "text",
    [
        OLD + FIRST + "(assert (and (<= (- 2) X_1) (>= 3 X_1) (<= X_1 4))) (assert (< Y_0 0))",
        OLD + FIRST + "(assert (or (and (>= X_1 -2) (<= X_1 3) (<= Y_0 1))))",
        NEW + "(assert (>= in[0,0] -0.1)) (assert (<= in[0, 0] 0.1))"
        "(assert (>= in[0,1] -2.0)) (assert (<= in[0,1] 3.0)) (assert (<= out[0,0] 0.0))",
    ],
)
def test_a_box_from_a_property(run, text):
    Path("p.vnnlib").write_text(text)
    report = run("prove net.json relu(x-y) --box p.vnnlib --json").json
    assert report["box"] == [["-1/10", "1/10"], ["-2", "3"]]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_box_from_our_own_property(run, version):
    run(f"export net.json --out p.vnnlib --vnnlib-version {version}")
    assert relumax.prove("net.json", "0", box="p.vnnlib").box == ((-1, 1), (-1, 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(assert (<= X_1 1))", "lacks a bound"),
        ("(assert (= X_1 1)) (assert (<= X_0 X_1))", "no box"),
        ("(assert (= X_1 1)) (assert (<= Y_0 X_1))", "no box"),
        ("(assert (or (= X_1 1) (= X_1 2)))", "no box"),
        ("(assert (or (= X_1 1) (<= Y_0 2)))", "no box"),
        ("(assert (>= X_1 1)) (assert (<= X_1 0))", "empty"),
        ("(declare-const X_2 Real)", "3 inputs"),
        ("(assert (= X_1 1)", "brackets"),
        ("()", "not a VNN-LIB"),
    ],
)
def test_a_property_that_is_no_box(run, text, cause):
    Path("p.vnnlib").write_text(OLD + FIRST + text)
    assert run("prove net.json 0 --box p.vnnlib").refused(cause)


def test_a_box_by_tensors(run):
    assert run("prove two.onnx other.onnx --box u=0..1 --box v=-1..1").status == 0
    assert run("prove two.onnx other.onnx --box u=-1..1 --box v=0..1").status == 1
    words = "prove two.onnx relu(u1);relu(u2);-v --vars u2,v,u1 --box u=0..1 --box v=2..3 --json"
    assert run(words).json["box"] == [["0", "1"], ["2", "3"], ["0", "1"]]
    np.save("u.npy", [5, 7])
    box = run(words.replace("0..1", "u.npy --radius 1")).json["box"]
    assert box == [["6", "8"], ["2", "3"], ["4", "6"]]


def test_a_box_around_a_sample(run):
    words = "prove image.onnx same.onnx --box s.npy --radius 1/4"
    assert run(words).status == 1
    clipped = run(f"{words} --box 0..1 --json")
    assert clipped.status == 0
    assert clipped.json["box"][:3] == [["0", "1/4"], ["1/4", "3/4"], ["3/4", "1"]]
    assert relumax.prove("image.onnx", "same.onnx", box=["s.npy", (0, 1)], radius=0.25)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--box s.npy", "--radius"),
        ("--box 0..1 --radius 1", "--radius"),
        ("--box s.npy --radius -1", "from 0"),
        ("--box s.npy --radius 0 --box 2..3", "share no value"),
        ("--box turned.npy --radius 1", "shape"),
        ("--box objects.npy --radius 1", "not an .npy"),
        ("--box nan.npy --radius 1", "finite"),
        ("--box gone.npy --radius 1", "Check the path"),
        ("--counterexample c.npy", ".npz"),
    ],
)
def test_bad_requests(run, words, cause):
    np.save("turned.npy", np.zeros((3, 2)))
    np.save("nan.npy", np.full((2, 3), np.nan))
    np.save("objects.npy", np.zeros((2, 3), object))
    assert run(f"prove image.onnx same.onnx {words}").refused(cause)


@pytest.mark.parametrize("sides", ["two.onnx other.onnx", "image.onnx same.onnx"])
def test_a_saved_counterexample_runs(run, sides):
    report = run(f"prove {sides} --box -1/3..-1/7 --counterexample c.npz --json").json
    feeds = dict(np.load(report["counterexample_file"]))
    point = np.concatenate([x.ravel() for x in feeds.values()]).tolist()
    case = report["counterexample"]
    assert list(map(Fraction, case["exact"]["input"])) == point
    assert all(Fraction(-1, 3) <= x <= Fraction(-1, 7) for x in point)
    outputs = np.concatenate([y.ravel() for y in ran(sides.split()[0], feeds)]).tolist()
    assert report["replay"] == {"left": outputs, "right": case["expected"]}
    assert outputs == case["actual"] != case["expected"]


def test_a_counterexample_for_a_fixed_batch(run):
    model("a.onnx", "(float16[3,2] x) => (float16[3,2] y) { y = Relu(x) }")
    report = run("prove a.onnx x1;x2 --counterexample c.npz --json").json
    (y,) = ran("a.onnx", dict(np.load("c.npz")))
    assert y[0].tolist() == report["replay"]["left"] == report["counterexample"]["actual"]


def test_a_model_that_onnxruntime_cannot_run_is_still_refuted(run):
    head = "(double[1,1,1,2] x) => (double[1,1,1,1] y) <double[1,1,1,2] w = {1, 2}>"
    model("a.onnx", head + "{ y = Conv(x, w) }")
    result = run("prove a.onnx x1 --json")
    assert (result.status, result.json["replay"]["left"]) == (1, None)


def test_a_counterexample_that_no_float_holds(run):
    model("a.onnx", "(float[1,1] x) => (float[1,1] y) { y = Identity(x) }")
    result = run("prove a.onnx x+relu(1e-12-abs(x-1/3)) --counterexample c.npz")
    assert result.status == 1 and "No input was found" in result.text
    assert not Path("c.npz").exists()


def test_long_counterexamples_are_shown_briefly(run):
    model("a.onnx", "(float[1,70] x) => (float[1,70] y) { y = Relu(x) }")
    model("b.onnx", "(float[1,70] x) => (float[1,70] y) { y = Abs(x) }")
    for words in "prove a.onnx b.onnx", "verify a.onnx --against b.onnx --samples 2":
        shown = run(words).out.partition("REFUTED")[2]
        assert "of 70, the worst" in shown and "onnxruntime:" in shown and len(shown) < 600


@pytest.mark.parametrize(
    ("sides", "flags", "alone"),
    [
        ("net.json relu(x-y)", "", "net.json relu(x-y)"),
        ("net.json relu(b-a)", "--vars b,a", "net.json relu(b-a)"),
        ("max(x,y) y+relu(x-y)", "", "max(x,y) y+relu(x-y)"),
        ("x x+y-y", "", "x"),
        ("max(a,b,c,d,e) five.json", "", "five.json max(a,b,c,d,e)"),
        ("five.json", "", ""),
        ("max(x,y)+min(x,y)=x+y", "", ""),
        ("law.json 2relu(x)", "", "law.json 2relu(x)"),
        ("t.csv min(2x,y)", "--min", "t.csv"),
        ("two.onnx turned.onnx", "", "two.onnx"),
        ("norm.onnx norm.onnx", "", ""),
    ],
)
def test_a_certificate_against_its_sources(run, sides, flags, alone):
    assert run(f"prove {sides} {flags} --certificate p.json").status == 0
    for given in sides.split(), sides.split()[::-1], *([side] for side in alone.split()):
        result = run(f"verify p.json {flags}", *(f"--against={side}" for side in given))
        assert result.status == 0 and "side is" in result.text, (given, result)


@pytest.mark.parametrize(
    ("proved", "against", "cause"),
    [
        ("net.json relu(x-y)", "off.json", "left side is not off.json: they differ in node 1"),
        ("net.json relu(x-y)", "relu(x-y) --against off.json", "not off.json"),
        ("net.json relu(x-y)", "net.json --against net.json", "right side is not"),
        ("net.json relu(x-y)", "relu(x-y) --vars y,x", "variables are x, y, not y, x"),
        ("net.json relu(b-a) --vars b,a", "net.json --against relu(b-a)", "variables"),
        ("net.json relu(x-y)", "two.onnx", "2 inputs, not 3"),
        ("t.csv min(2x,y) --min", "t.csv", "not t.csv"),
        ("norm.onnx norm.onnx", "norm.onnx --against norm3.onnx", "inputs"),
        ("norm.onnx norm.onnx", "norm3.onnx", "inputs"),
    ],
)
def test_a_certificate_about_something_else(run, proved, against, cause):
    assert run(f"prove {proved} --certificate p.json").status == 0
    result = run(f"verify p.json --against {against}")
    assert result.status == 1 and result.out.startswith("REJECTED") and cause in result.text


def test_a_certificate_for_models_with_a_tail(run):
    head = "(float[1,2] x) => (float[1,2] y)"
    for name, bend in ("a", "Relu"), ("b", "Abs"):
        model(f"{name}.onnx", f"{head} {{ r = {bend}(x) y = Softmax(r) }}")
        model(f"bare_{name}.onnx", f"{head} {{ y = {bend}(x) }}")
    run("prove a.onnx b.onnx --box 0..1 --certificate p.json")
    checked = run("verify p.json --against a.onnx --against b.onnx")
    assert checked.status == 0 and "without the tail" in checked.text
    run("prove bare_a.onnx bare_b.onnx --box -1..1 --within 2 --certificate p.json")
    assert run("verify p.json --against a.onnx --against b.onnx").refused("Softmax")


def test_the_right_sides_do_not_save_a_wrong_certificate(run):
    run("prove x x --certificate p.json")
    document = json.loads(Path("p.json").read_text())
    document["right"]["outputs"] = [{"0": "2"}]
    Path("p.json").write_text(json.dumps(document))
    assert run("verify p.json --against x --against 2x").status == 1
    del document["left"]
    Path("p.json").write_text(json.dumps(document))
    assert "REJECTED: it is malformed" in run("verify p.json --against x").out


@pytest.mark.parametrize(
    ("words", "distance"),
    [
        ("x/3 0 --box -1..1", Fraction(1, 3)),
        ("abs(x) x --box 0..1", 0),
        ("law.json 2.1x", Fraction(1, 10)),
        ("two.onnx other.onnx --box -1/4..1", Fraction(1, 4)),
        ("norm.onnx norm3.onnx --box 0..3", 2 * (2.00001**-0.5 - 3.00001**-0.5)),
    ],
)
def test_a_distance(run, words, distance):
    result = run(f"prove {words} --distance --certificate p.json --json")
    lower, upper = result.json["lower"], result.json["upper"]
    slack = 1e-9 if isinstance(distance, float) else 0
    assert result.status == 0 and lower - slack <= distance <= upper + slack
    assert upper <= 1.1 * lower and result.json["ends_meet"]
    if distance:
        case = result.json["counterexample"]["exact"]
        pairs = zip(case["actual"], case["expected"], strict=True)
        assert max(abs(Fraction(a) - Fraction(b)) for a, b in pairs) >= lower
        assert "have met" in run(f"prove {words} --distance").text
    left, right = words.split()[:2]
    checked = run(f"verify p.json --against {right} --against {left}")
    assert checked.status == 0 and ("allowance" in checked.text) == ("norm" in words)
    assert run(f"verify p.json --against {left}").status == 0


@pytest.mark.parametrize("flags", ["", "--distance"])
def test_the_left_side_is_shown_first(run, flags):
    text = run(f"prove two.onnx other.onnx --box -1..-1 {flags}").text
    assert "left: 0 right: 1 off by: 1 onnxruntime: left 0.0; right 1.0" in text


def test_a_distance_without_an_upper_bound(run):
    result = run("prove x 0 --box 0..1 --distance --time-limit 0 --json")
    assert (result.status, result.json["upper"]) == (3, None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("x 0 --distance", "needs a box"),
        ("x 0 --box 0..1 --distance --within 1", "one of them"),
        ("x 0 --box 0..1 --distance --certificate p.v", "Coq"),
        ("two.onnx other.onnx --box 0..1 --as-run", "--within or --distance"),
        ("x 0 --box 0..1 --within 1 --as-run", "exact"),
    ],
)
def test_questions_that_cannot_be_asked(run, words, cause):
    assert run(f"prove {words}").refused(cause)


@pytest.mark.parametrize("ends", ["float", "float16"])
def test_a_float16_conversion_is_bounded_as_it_runs(run, ends):
    head = "(float[N,2] x) => (float[N,1] y) <float[2,1] w = {0.75, -1.25}>"
    model("a.onnx", head + "{ h = MatMul(x, w) y = Relu(h) }")
    nodes = "u = Cast<to=10>(x) v = Cast<to=10>(w) h = MatMul(u, v) r = Relu(h) y = Cast<to=1>(r)"
    if ends == "float16":
        nodes = "v = Cast<to=10>(w) h = MatMul(x, v) y = Relu(h)"
    model("b.onnx", head.replace("float[N", f"{ends}[N") + "{" + nodes + "}")
    words = "prove a.onnx b.onnx --box -1..1 --within 0.1"
    undecided = run(words)
    assert undecided.status == 3 and "--as-run" in undecided.text
    result = run(f"{words} --as-run --certificate p.json --json")
    x = np.random.default_rng(0).uniform(-1, 1, (10_000, 2)).astype(np.float16)
    single = {"x": x.astype(np.float32)}
    seen = abs(ran("a.onnx", single)[0] - ran("b.onnx", single if ends == "float" else {"x": x})[0])
    assert result.status == 0 and seen.max() <= result.json["upper"] <= 0.1
    assert ends == "float" or seen.max() > 1e-4  # onnxruntime may drop a pair of Casts
    for against in "b.onnx", "b.onnx --against a.onnx":
        checked = run(f"verify p.json --against {against}")
        assert checked.status == 0 and "as it runs in float16" in checked.text
    assert run("verify p.json --against a.onnx --against a.onnx").status == 1


def test_a_float32_controller_is_bounded_as_it_runs(run):
    cells = [
        {"A": [[1], [-1]], "b": [0, 3], "K": [["1/3"]], "k": ["1/7"]},
        {"A": [[1], [-1]], "b": [3, 0], "K": [["-7/5"]], "k": ["1/7"]},
    ]
    Path("law.json").write_text(json.dumps({"regions": cells}))
    run("compile law.json --dtype float32 --out c.onnx")
    x = np.random.default_rng(0).uniform(-3, 3, (10_000, 1)).astype(np.float32)
    wanted = np.minimum(x.astype(float) / 3, -7 * x.astype(float) / 5) + 1 / 7
    seen = abs(ran("c.onnx", {"x": x})[0] - wanted).max()
    weights_alone = run("prove c.onnx law.json --distance --json").json["upper"]
    as_run = run("prove law.json c.onnx --within 1e-4 --as-run --certificate p.json --json")
    assert weights_alone < seen <= as_run.json["upper"]
    assert run("verify p.json --against c.onnx --against law.json").status == 0


def test_where_two_models_part(run):
    head = "(float[1,2] x) => (float[1,2] y) <float a = {0.1}, float b = {0.3}, float c = {0.03}>"
    model("a.onnx", head + "{ p = Mul(x, a) q = Mul(p, b) r = Relu(q) y = Neg(r) }")
    model("folded.onnx", head + "{ q = Mul(x, c) r = Relu(q) y = Neg(r) }")
    model("wrong.onnx", head + "{ q = Mul(x, c) r = Abs(q) y = Neg(r) }")
    for other, node, words in (
        ("folded.onnx", None, "REFUTED, but only rounding"),
        ("wrong.onnx", "r", "part by more than rounding at the left side's Relu"),
    ):
        command = f"prove a.onnx {other} --box -1..-1/2" if node else f"prove a.onnx {other}"
        report = run(f"{command} --json").json
        assert (report["parts_at"], report["only_rounding"]) == (node, not node)
        assert words in run(command).text
