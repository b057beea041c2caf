"""Keeping the user's brackets, and saying when a function is affine."""

import json

import pytest

import relumax
from relumax import Function, InputError

P1 = "max(max(2x5, x1+x2), max(x1,x3) + max(x1,x4))"
EQUATION_2 = f"""({P1}
 + max(max(2x5, x1+x2), max(x2,x3) + max(x2,x4))
 + max(max(2x5, x3+x4), max(x3,x1) + max(x3,x2))
 + max(max(2x5, x3+x4), max(x4,x1) + max(x4,x2))
 + max(2x5, max(x1+x2, x3+x4))
 - max(max(2x5, x1+x3), max(x1+x2, x3+x4)) - max(max(2x5, x1+x4), max(x1+x2, x3+x4))
 - max(max(2x5, x2+x3), max(x1+x2, x3+x4)) - max(max(2x5, x2+x4), max(x1+x2, x3+x4))
) / 2""".replace("\n", "")


def test_p1_has_two_layers_as_written_and_three_directly(run, tmp_path):
    (tmp_path / "p1.txt").write_text(P1)
    for source in P1, "p1.txt":
        report = run("compile --as-written --json", source).json
        assert (report["hidden_layers"], report["direct_layers"]) == (2, 3)


def test_equation_2_as_written_is_proved(run):
    assert run("compile --as-written --json --out a.json", EQUATION_2).json["hidden_layers"] == 2
    assert run("verify a.json --json").json["verdict"] == "proved"


def test_equation_2_is_no_identity_of_pairs(run):
    result = run("build --n 5 --identity", EQUATION_2)
    assert result.refused("max(2*x5, x1 + x2) is no comparison of two inputs", "--method paper")


def test_the_library_keeps_brackets():
    chain = "min(a, min(b, min(c, d)))"
    for source in chain, Function.parse(chain, as_written=True):
        network = relumax.compile(source, as_written=True)
        assert network.depth == 3 and network.evaluate_exact([3, 1, -2, 5]) == (-2,)
    with pytest.raises(InputError, match="merged"):
        relumax.compile(Function.parse(chain), as_written=True)
    with pytest.raises(InputError, match="has none"):
        relumax.compile(relumax.build(3), as_written=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--depth 1", "takes 2 hidden layers"),
        ("--depth min", "nothing"),
        ("--method paper", "nothing"),
        ("--max-neurons 2", "too large"),
    ],
)
def test_options_that_contradict_the_brackets(run, flags, cause):
    assert run(f"compile --as-written {flags}", P1).refused(cause)


@pytest.mark.parametrize(
    ("source", "outputs"),
    [
        ("x - x", ["0"]),
        ("max(x, y) + min(x, y) - x - y", ["0"]),
        (f"{EQUATION_2} - max(x1, x2, x3, x4, x5)", ["0"]),
        ("max(x, y) + min(x, y) + 1/3; relu(x) - relu(-x)", ["x + y + 1/3", "x"]),
        ("max(abs(x), -1) - abs(x) + 2", ["2"]),
        ("max(x, y)", None),
        ("x; abs(x)", None),
        ("x + relu(x - 1e30)", None),
        ("relu(1e-20 - abs(x - 1/7) - abs(y))", None),
    ],
)
def test_affine_functions_are_named(run, source, outputs):
    report = run("compile --json", source).json
    assert report["affine_outputs"] == outputs
    assert report["affine"] is (outputs is not None) and report["zero"] is (outputs == ["0"])
    assert (report["hidden_layers"] == 0) is report["affine"]
    assert list(relumax.compile(source).widths) == report["widths"]


def test_the_text_says_zero_or_affine(run):
    assert "is zero" in run("compile", "max(x, y) + min(x, y) - x - y").out
    assert "it equals x + y" in run("compile --as-written", "max(x, y) + min(x, y)").out
    assert "The function is" not in run("compile", "max(x, y)").out


def test_without_a_proof_nothing_is_claimed(run, monkeypatch):
    monkeypatch.setattr("relumax.workflows.compiling.PROOF_SECONDS", 1e-9)
    assert run("compile --json", "max(x, y) + min(x, y)").json["affine"] is None
    assert "may be affine" in run("compile", "max(x, y) + min(x, y)").out


@pytest.mark.parametrize(("slope", "outputs"), [(2, ["2*x1 + 1"]), (3, None)])
def test_regions_with_one_map_are_affine(run, tmp_path, slope, outputs):
    regions = [
        {"A": [[1]], "b": [0], "K": [[2]], "k": [1]},
        {"A": [[-1]], "b": [0], "K": [[slope]], "k": [1]},
    ]
    (tmp_path / "law.json").write_text(json.dumps({"regions": regions}))
    assert run("compile law.json --json").json["affine_outputs"] == outputs
