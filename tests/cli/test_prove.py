"""The prove command, its function in the library, and the other commands' part in proofs."""

import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import onnx.parser
import pytest
import z3

import relumax
from relumax import Function, InputError, Network, checker
from relumax.construct.catalogue import FOLDER
from relumax.core.equality import Proved
from tests.helpers import FIXTURES

FIVE = "max(a,b,c,d,e)"
FILES = {
    "yx.csv": "y,x,constant\n1,0,0\n0,2,0\n",
    "bare.csv": "1,0,0\n0,2,0\n",
    "numbered.csv": "x1,x2,constant\n1,0,0\n0,2,0\n",
    "yx.txt": "# variables: y,x\nmax(y, 2x)\n",
    "two.txt": "MAX_2 = 1/2 * T[aa | bb]\n",
    "false.txt": "MAX_2 = T[aa | bb]\n",
}


@pytest.fixture(autouse=True)
def files(run):
    for name, text in FILES.items():
        Path(name).write_text(text)
    shutil.copy(FOLDER / "max5.json", "five.json")
    shutil.copy(FIXTURES / "proof-v1.json", "proof.json")
    relumax.save(relumax.build(5), "max5.json")
    # ReLU(x1 - x3)
    relumax.save(Network.from_dense([([[1, 0, -1]], None), ([[1]], None)]), "gap.json")


@pytest.mark.parametrize(
    ("words", "verdict", "variables"),
    [
        ("max(x,y)-y relu(x-y)", "proved", "x y"),
        ("x x+y-y", "proved", "x y"),
        ("x y", "refuted", "x y"),
        ("x10+b x2+b", "refuted", "b x2 x10"),
        ("0 max(a,b)-max(b,a)", "proved", "a b"),
        ("2 1+1", "proved", "x"),
        ("-h-abs(x) -max(x+h,h-x)", "proved", "h x"),
        ("x;abs(y) x;max(y,-y)", "proved", "x y"),
        ("x x --vars y,x", "proved", "y x"),
        ("relu(x-y)+y", "proved", "x y"),
        ("yx.csv max(2x,y)", "proved", "y x"),
        ("yx.csv max(x,2y)", "refuted", "y x"),
        ("max(2x,y)+a-a yx.csv", "proved", "y x a"),
        ("yx.csv min(2x,y) --min", "proved", "y x"),
        ("yx.csv max(2x,y) --vars x,z,y", "proved", "x z y"),
        ("yx.csv max(a,2b) --vars a,b", "proved", "a b"),
        ("bare.csv max(p,2q)", "proved", "p q"),
        ("numbered.csv max(x2,2x3)", "refuted", "x1 x2 x3"),
        ("yx.txt max(2x,y)", "proved", "y x"),
        ("max5.json", "proved", "x1 x2 x3 x4 x5"),
        (f"{FIVE} max5.json", "proved", "a b c d e"),
        ("gap.json relu(x1-x3)", "proved", "x1 x2 x3"),
        ("gap.json relu(x1-x2)", "refuted", "x1 x2 x3"),
        ("gap.json relu(b-a) --vars b,c,a", "proved", "b c a"),
        ("gap.json 0", "refuted", "x1 x2 x3"),
        ("five.json", "proved", "x1 x2 x3 x4 x5"),
        (f"{FIVE} five.json", "proved", "a b c d e"),
        ("five.json max5.json", "proved", "x1 x2 x3 x4 x5"),
        ("two.txt", "proved", "x1 x2"),
        ("two.txt y+relu(x-y)", "proved", "x y"),
        ("two.txt --box 0..1", "proved", "x1 x2"),
        ("false.txt", "refuted", "x1 x2"),
        ("false.txt 2max(x,y)", "proved", "x y"),
        ("abs(x) x --box 0..1e3", "proved", "x"),
        ("abs(x) x --box -1e-3..1/2", "refuted", "x"),
        ("abs(x)+y y-x --box -2.5..-1/3 --box 0..1", "proved", "x y"),
        ("abs(x)+y y-x --box y=0..1 --box x=-2..-1", "proved", "x y"),
        ("abs(x)+y y-x --box x=0..1 --box y=-2..-1", "refuted", "x y"),
        ("abs(x) 1.001abs(x) --box -1..1 --within 0.002", "proved", "x"),
        ("abs(x) 1.001abs(x) --box -1..1 --within 1e-4", "refuted", "x"),
        ("max5.json --time-limit 0", "undecided", "x1 x2 x3 x4 x5"),
    ],
)
def test_verdicts(run, words, verdict, variables):
    result = run(f"prove {words} --json")
    assert (result.json["verdict"], result.json["variables"]) == (verdict, variables.split())
    assert result.status == {"proved": 0, "refuted": 1, "undecided": 3}[verdict]
    assert (result.json["counterexample"] is None) == (verdict != "refuted")
    text = run(f"prove {words}")
    assert f"Inputs, in order: {', '.join(variables.split())}\n" in text.out
    assert f"\n{verdict.upper()}" in text.out and max(map(len, text.out.splitlines())) <= 80
    assert ("relumax export" in text.text) == (verdict == "undecided")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("prove x + y", "3 sides"),
        ("prove x x --certifcate p.json", "--certifcate"),
        ("prove gap.json relu(x-y)", "--vars"),
        ("prove gap.json max5.json", "3 inputs"),
        ("prove gap.json --vars a,a,b", "distinct"),
        ("prove x;y", "max has one"),
        ("prove x;y x", "2 and 1 outputs"),
        ("prove x x --min", "table"),
        ("prove gone.onnx", "no such file"),
        ("prove x x --box 1..0", "empty"),
        ("prove x x --box 0...5", "-1..1"),
        ("prove x x --box 0,1", "-1..1"),
        ("prove x x --box 0..inf", "finite"),
        ("prove x x --box 0..1 --box 0..1", "2 ranges"),
        ("prove x y --box x=0..1", "no range for y"),
        ("prove x x --box z=0..1", "no input"),
        ("prove x y --box x=0..1 --box 0..1", "name"),
        ("prove x x --within 1", "needs a box"),
        ("prove x x --box 0..1 --within -1", "from 0"),
        ("prove x x --box 0..1 --within 1 --certificate p.v", "Coq"),
        ("prove x x --time-limit -1", "time limit"),
        ("prove gone.onnx --certificate p.txt", ".v"),
        ("prove gone.onnx --certificate no/p.json", "cannot write"),
        ("prove max5.json --certificate ./max5.json", "would replace"),
        ("prove proof.json", "certificate"),
        ("stats proof.json", "certificate"),
        ("compile proof.json", "certificate"),
        ("export proof.json --out a.onnx", "certificate"),
        ("build --n 5 --identity proof.json", "certificate"),
        ("verify proof.json --no-prove", "only checked"),
        ("export gap.json --against x1 --out a.onnx", ".smt2"),
        ("export gap.json --vars a,b,c --out a.smt2", "--against"),
    ],
)
def test_bad_input(run, words, cause):
    assert run(words).refused(cause)


def test_another_operator_is_bad_input(run):
    head = '<ir_version: 8, opset_import: ["": 13]> g (float[1,1] x) => (float[1,1] y)'
    onnx.save(onnx.parser.parse_model(head + "{ y = Tanh(x) }"), "a.onnx")
    assert run("prove a.onnx").refused("Tanh")


def test_a_large_identity_is_not_written_out(run, monkeypatch):
    monkeypatch.setattr("relumax.sources.identities.MAX_HINGES", 1)
    assert run("prove five.json max5.json").refused("too large")
    assert run("prove five.json").status == 0


@pytest.mark.parametrize("sides", [("max(x,y)", "x/3"), ("x/3", "max(x,y)")])
def test_a_counterexample_gives_each_side_its_own_value(run, sides):
    case = run("prove --json", *sides).json["counterexample"]
    assert set(case) == {"input", "expected", "actual", "onnxruntime", "exact"}
    for key, side in zip(["actual", "expected"], sides, strict=True):
        (value,) = Function.parse(side, ["x", "y"]).evaluate_exact(case["exact"]["input"])
        assert case["exact"][key] == [str(value)]


def standalone(certificate):
    """In the test's own folder, far from the package."""
    shutil.copy(checker.__file__, "checker.py")
    command = [sys.executable, "-I", "-S", "checker.py", certificate]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "words", ["max5.json", "five.json", "abs(x) x --box 0..1", "x1 max5.json --box 0..0"]
)
def test_a_certificate_passes_the_checker_alone(run, words):
    assert run(f"prove {words} --certificate p.json --json").json["certificate"] == "p.json"
    alone = standalone("p.json")
    assert alone.returncode == 0 and run("verify p.json").text == " ".join(alone.stdout.split())
    text = Path("p.json").read_text()
    lines = [line.strip(" ,") for line in text.splitlines()]
    for node in json.loads(text)["left"]["nodes"][:-1]:
        assert json.dumps(node) in lines


def test_a_certificate_for_coq(run):
    assert run("prove max5.json --certificate p.v").status == 0
    assert "Qed." in Path("p.v").read_text()


def test_no_certificate_without_a_proof(run):
    result = run("prove x y --certificate p.json")
    assert result.status == 1 and "No certificate" in result.text and not Path("p.json").exists()


def test_a_proof_by_z3_says_that_it_has_no_certificate(run, monkeypatch):
    name = "relumax.proving.decide"
    monkeypatch.setattr(name, lambda *_, **__: Proved("z3"))
    for command in "prove max5.json", "verify max5.json --samples 5":
        result = run(command)
        assert result.status == 0 and "has no certificate" in result.text
        assert run(f"{command} --json").json["proof"]["certified"] is False
    asked = run("prove max5.json --certificate p.json --json")
    assert (asked.status, asked.json["verdict"], asked.json["certificate"]) == (3, "proved", None)
    assert not Path("p.json").exists()


def test_the_first_version_of_certificates_is_still_checked(run):
    assert standalone("proof.json").returncode == 0
    result = run("verify proof.json --json")
    assert (result.status, result.json["verdict"]) == (0, "proved")
    assert "max of 5" in result.json["claim"]
    assert run("verify proof.json --time-limit 0").status == 3


def test_the_second_version_of_certificates_is_still_checked(run):
    shutil.copy(FIXTURES / "proof-v2.json", "bound.json")
    assert standalone("bound.json").returncode == 0
    claim = run("verify bound.json --json").json["claim"]
    assert "is within" in claim and "as it runs in float32" in claim


def test_a_wrong_certificate_names_its_step(run):
    document = json.loads(Path("proof.json").read_text())
    document["steps"][0]["right"]["outputs"] = [{"0": "1"}]
    Path("p.json").write_text(json.dumps(document))
    for result in standalone("p.json").stdout, run("verify p.json").out:
        assert result.startswith("REJECTED: step 1 ('lemma') fails")
    result = run("verify p.json --json")
    assert (result.status, result.json["verdict"]) == (1, "rejected")


def test_unreadable_certificates(run):
    text = Path("proof.json").read_text()
    Path("p.json").write_text(json.dumps(json.loads(text) | {"version": 3}))
    assert run("verify p.json").refused("Upgrade")
    Path("p.json").write_text(text[:-20])
    assert run("verify p.json").refused("not valid JSON")


def test_a_certificate_is_known_at_any_size_and_in_any_order(run):
    text = json.dumps(json.loads(Path("proof.json").read_text()), sort_keys=True)
    Path("p.json").write_text("{" + " " * 21_000_000 + text[1:], encoding="utf-8-sig")
    assert run("verify p.json").status == 0
    identity = json.loads(Path("five.json").read_text()) | {"source": text}
    Path("p.json").write_text(json.dumps(identity))
    assert "An identity" in run("verify p.json").out


def test_verify_tries_to_prove_a_source(run):
    command = "verify gap.json --samples 5 --vars a,b,c --against"
    assert "PROVED: it equals the source" in run(command, "relu(a - c)").out
    assert "TESTED" in run(command, "relu(a - c)", "--no-prove").out
    assert run(command, "relu(a - c)", "--time-limit", 0, "--json").json["verdict"] == "tested"
    assert run(command, "gap.json", "--prove", "--json").json["verdict"] == "proved"
    assert run(command, "relu(a - c)", "--prove", "--time-limit", 0).status == 3
    slightly_off = "(1 + 1e-30) * relu(a - c)"
    assert run(command, slightly_off, "--no-prove").status == 0
    wrong = run(command, slightly_off, "--json")
    case = wrong.json["counterexample"]["exact"]
    assert wrong.status == 1
    assert Fraction(case["expected"][0]) / Fraction(case["actual"][0]) == 1 + Fraction(1, 10**30)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("gap.json --against relu(x1-x3)", "unsat"),
        ("gap.json --against relu(x1-x3)+1e-30", "sat"),
        ("gap.json --against max(a,c)-c --vars a,b,c", "unsat"),
        ("gap.json --against max(a,c)-c --vars c,b,a", "sat"),
        ("gap.json --against gap.json", "unsat"),
        ("two.txt --against max(x,y)", "unsat"),
        ("min.json --against yx.csv --min", "unsat"),
        ("min.json --against yx.csv", "sat"),
        ("both.json --against x --against abs(y)", "unsat"),
        ("both.json --against x --against y", "sat"),
    ],
)
def test_z3_answers_an_exported_claim(run, words, answer):
    relumax.save(relumax.compile("min(a, 2b)"), "min.json")
    relumax.save(relumax.compile("x; abs(y)"), "both.json")
    assert "Inputs, in order" in run(f"export {words} --out a.smt2").out
    solver = z3.Solver()
    solver.from_file("a.smt2")
    assert str(solver.check()) == answer


def test_an_exported_benchmark_subtracts_the_source(run):
    assert run("export gap.json --against abs(x2) --out a.vnnlib").status == 0
    assert relumax.load("a.diff.onnx").evaluate_exact([5, -2, 0]) == (3,)


def test_the_library():
    network, steps = relumax.build(3), []
    decision = relumax.prove(network, certificate="p.json", progress=steps.append)
    assert (decision.verdict, decision.certificate) == ("proved", Path("p.json")) and steps
    assert relumax.prove(Path("gap.json"), Function.parse("relu(x1 - x3)")).verdict == "proved"
    assert relumax.prove("abs(x)", "x", box={"x": (0, "1/2")}).box == ((0, Fraction(1, 2)),)
    case = relumax.prove("abs(x)", "x", box=(-1, 1)).counterexample
    assert case.actual == (-case.input[0],) and case.expected == case.input
    near = relumax.prove("x", "1.001x", box=(-1, 1), within="0.01")
    assert Fraction(1, 1000) <= near.proof.distance <= Fraction(1, 100)
    assert near.proof.certified
    assert relumax.verify(network, "max(a, b, c)", prove=True, samples=5).verdict == "proved"
    for bad in Path("x"), 5, None:
        with pytest.raises(InputError):
            relumax.prove(bad, "x")
    with pytest.raises(InputError, match="only be tested"):
        relumax.verify(network, abs, prove=True)


def test_a_property_that_rounding_would_decide_is_refused(run):
    run("compile relu(1000000x) --dtype float32 --out g.onnx")
    assert run("export g.onnx --against relu(1000000.03x) --out g.vnnlib").refused("float32")
    assert not Path("g.vnnlib").exists()
    assert "up to that rounding" in run("export g.onnx --against relu(x/3) --out g.vnnlib").text


def test_files_that_order_their_variables_differently(run):
    Path("left.txt").write_text("# variables: x, y\nabs(x) + y\n")
    Path("right.txt").write_text("# variables: y, x\nx + y\n")
    assert run("prove left.txt right.txt --box -1..1 --box 0..1").refused("ambiguous")
    assert run("prove left.txt right.txt --box x=-1..1 --box y=0..1").status == 1
    Path("xy.csv").write_text("x,y,constant\n1,2,0\n0,1,1\n")
    Path("yx.csv").write_text("y,x,constant\n1,2,0\n0,1,1\n")
    assert run("prove xy.csv yx.csv --vars a,b").refused("headings")
    assert run("prove xy.csv yx.csv --vars y,x").status == 1


def test_a_tolerance_around_max(run):
    run("build --n 11 --out a.onnx")
    shifted = f"max({','.join(f'x{i}' for i in range(1, 12))})+0.001"
    report = run(f"prove a.onnx {shifted} --box 0..1 --within 0.01 --json").json
    assert report["verdict"] == "proved", report
    assert Fraction("0.001") <= Fraction(report["distance"]) < Fraction("0.0010001")
    assert run(f"prove a.onnx {shifted} --box 0..1 --within 0.0009").status == 1
    assert "at most 0.33334 on" in run("prove x/3 0 --box 0..1 --within 0.33334").text
