"""Proving, testing and drawing functions on the cells of a law."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import relumax
from relumax import InputError, checker
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.law import Law
from relumax.proving import within as bounding

PYRAMID = "1 - max(abs(x1), abs(x2))"
TENT = f"max(0, {PYRAMID})"
TRIANGLES = [
    {"A": [[x, y], [y - x, -x - y], [-x - y, x - y]], "b": [1, 0, 0], "K": [[-x, -y]], "k": [1]}
    for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)]
]
LAW = Law.from_regions(TRIANGLES)
RAMP = Law.from_regions(
    [{"A": [[1]], "b": [0], "K": [[0]], "k": [0]}, {"A": [[-1]], "b": [0], "K": [[1]], "k": [0]}]
)
NOISY = [TRIANGLES[0] | {"k": [1 + 2.0**-27]}, *TRIANGLES[1:]]


def saved(regions, path):
    path.write_text(json.dumps({"regions": regions}))
    return path


@pytest.mark.parametrize("text", [PYRAMID, TENT])
def test_what_lies_outside_the_cells_does_not_matter(text):
    for sides in (text, LAW), (LAW, relumax.compile(text)):
        decision = relumax.prove(*sides)
        assert (decision.verdict, decision.proof.method) == ("proved", "the wall test")
        assert decision.proof.certified


def test_the_certificate_states_the_given_cells(tmp_path):
    path = tmp_path / "proof.json"
    relumax.prove(saved(TRIANGLES, tmp_path / "law.json"), TENT, certificate=path)
    assert checker.read(path)["right"]["cells"][0]["outputs"] == [{"0": "-1", "bias": "1"}]
    command = [sys.executable, "-I", "-S", checker.__file__, path]
    assert "on each of 4 cells" in subprocess.check_output(command, text=True)


def test_a_small_bump_in_a_cell_is_found():
    bump = "relu(1/1000000 - abs(x1 - 3/7) - abs(x2 - 1/9))"
    case = relumax.prove(f"{PYRAMID} + {bump}", LAW).counterexample
    assert case.expected == LAW.evaluate_exact(case.input) != case.actual


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_later_cell_counts_where_cells_overlap(is_swapped):
    flat = {"A": [[1, 0], [-1, 0], [0, 1], [0, -1]], "b": [0, 0, 0, 0], "K": [[0, 0]], "k": [3]}
    sides = [PYRAMID, Law.from_regions([*TRIANGLES, flat])]
    case = relumax.prove(*(sides[::-1] if is_swapped else sides)).counterexample
    assert case.input == (0, 0)
    assert (case.actual, case.expected) == (((3,), (1,)) if is_swapped else ((1,), (3,)))


def test_a_constant_is_held_against_the_corners():
    decision = relumax.prove("0 x1 + 0 x2", LAW)
    assert (decision.verdict, decision.proof.method) == ("refuted", "exact evaluation")


def test_cells_need_not_tile_a_convex_set():
    assert relumax.prove(PYRAMID, Law.from_regions(TRIANGLES[:3])).verdict == "proved"


def test_a_box_narrows_the_cells():
    box = [("1/2", 5), ("-1/2", "1/2")]
    assert relumax.prove("1 - x1", LAW, box=box).verdict == "proved"
    assert relumax.prove("1 - x1", LAW).verdict == "refuted"
    with pytest.raises(InputError, match="no cell holds a point"):
        relumax.prove("1 - x1", LAW, box=(2, 3))


def test_a_margin_needs_a_box_only_for_unbounded_cells():
    noisy = Law.from_regions(NOISY)
    assert relumax.prove(TENT, noisy, within=1e-8).proof.distance == Fraction(1, 2**27)
    assert relumax.prove(TENT, noisy, within=1e-9).verdict == "refuted"
    assert relumax.prove("relu(x)", RAMP).verdict == "proved"
    assert relumax.prove("1.01 relu(x)", RAMP, within="0.01", box=(-1, 1)).verdict == "proved"
    with pytest.raises(InputError, match="unbounded"):
        relumax.prove("relu(x)", RAMP, within=1)


def test_what_is_refused(tmp_path):
    with pytest.raises(InputError, match="both sides"):
        relumax.prove(LAW, LAW)
    with pytest.raises(InputError, match="Coq"):
        relumax.prove(TENT, LAW, certificate=tmp_path / "proof.v")
    with pytest.raises(InputError, match="the right side 2"):
        relumax.verify(relumax.compile("abs(x)"), LAW)


def test_verify_tests_on_the_cells_alone():
    assert relumax.verify(relumax.compile(TENT), LAW, prove=False).verdict == "tested"
    assert relumax.verify(relumax.compile(TENT), LAW, prove=True).verdict == "proved"
    assert relumax.verify(relumax.compile("relu(x)"), RAMP, prove=False).verdict == "tested"
    assert relumax.verify(relumax.compile("clip(x, 0, 50)"), RAMP).verdict == "refuted"
    only_the_peak = relumax.compile(f"min({PYRAMID}, 0.99999)")
    assert relumax.verify(only_the_peak, LAW).counterexample.input == (0, 0)


def test_verify_allows_for_a_solvers_floats_and_no_more():
    noisy = Law.from_regions(NOISY)
    assert relumax.verify(relumax.compile(noisy), noisy).verdict == "tested"
    assert relumax.verify(relumax.compile(f"{PYRAMID} + 1e-7"), noisy).verdict == "refuted"
    assert relumax.verify(relumax.compile(f"{PYRAMID} + 1e-8"), LAW).verdict == "refuted"


def test_verify_takes_the_tolerance_that_compile_took(run, tmp_path):
    saved([TRIANGLES[0] | {"k": [1.0001]}, *TRIANGLES[1:]], tmp_path / "law.json")
    assert run("compile law.json --tolerance 1e-3 --out law.onnx").status == 0
    assert run("verify law.onnx --against law.json").status == 1
    tested = run("verify law.onnx --against law.json --tolerance 1e-3")
    assert tested.status == 0 and "more is allowed" in tested.text


def test_walls_that_are_parallel_but_for_rounding_give_no_corner():
    strip = {"A": [[-1, 0], [0, -1], [1e-17, 1]], "b": [0, 0, 1], "K": [[1, 0]], "k": [0]}
    sampled = SampledLaw(Law.from_regions([strip]))
    assert not sampled.is_bounded and sampled.corners.max() == 1


@pytest.mark.slow
def test_a_mesh_from_the_command_line(run, monkeypatch):
    rows = np.random.default_rng(0).integers(-999, 999, (12, 3)) / 100
    np.savetxt("mesh.csv", rows, fmt="%.2f", delimiter=",")
    mesh = "mesh.csv --interpolate"
    for out in "exact.json", "rounded.onnx":
        assert run(f"compile {mesh} --out {out}").status == 0
    assert "PROVED: they are equal on each cell" in run(f"prove exact.json {mesh}").text
    assert "PROVED: it equals" in run(f"verify exact.json --against {mesh} --prove").text
    tested = run(f"verify rounded.onnx --against {mesh}")
    assert tested.status == 0 and "cells' vertices" in tested.text
    refuted = run(f"prove {mesh} rounded.onnx")
    assert refuted.status == 1 and "--within" in refuted.text
    within = f"prove rounded.onnx {mesh} --within 1e-8 --json"
    proof = run(within).json["proof"]
    assert (proof["outcome"], proof["method"]) == ("proved", "splitting into cells")
    monkeypatch.setattr(bounding, "_FEW_NEURONS_IN_CELLS", 0)
    assert "twin" in run(within).json["proof"]["method"]
    assert run(f"export exact.json --against {mesh} --out c.smt2").refused("cannot be exported")
