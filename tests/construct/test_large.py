"""Builds that are made of arrays, plans with the paper's recursion as leaves, and their advice."""

from dataclasses import replace
from fractions import Fraction

import pytest

from relumax import Identity, build, load_identity, prove
from relumax.construct import advice, paper, sheets
from relumax.construct.assemble import assemble, widths
from relumax.construct.bounds import paper_depth
from relumax.construct.catalogue import FOLDER
from relumax.construct.plan import plain, plan_weights
from relumax.construct.request import Options, choose
from relumax.core.identity import Orbit
from relumax.core.permutations import symmetric_generators
from relumax.core.rational import ONE
from tests.helpers import exact_points, with_weight

DYADIC = Options(weights="dyadic")


def is_max(network, count=3):
    return all(network.evaluate_exact(x) == (max(x),) for x in exact_points(network.inputs, count))


def test_a_sheet_holds_the_same_hinges_as_the_orbits(monkeypatch):
    identity = load_identity(FOLDER / "max6-prism.json")
    one_by_one = assemble(plain(identity))
    monkeypatch.setattr(sheets, "FEW_HINGES", 0)
    again = replace(identity)  # parts are kept for each identity
    assert sheets.parts_of(again).sheet
    in_arrays = assemble(plain(again))
    assert in_arrays.widths == one_by_one.widths
    assert prove(in_arrays).verdict == "proved"


def test_a_sheet_may_have_more_distinct_coefficients_than_a_byte_holds(monkeypatch):
    monkeypatch.setattr(sheets, "FEW_HINGES", 0)
    orbits = [Orbit(ONE, (((0, 1), ONE), ((1, 2), -k * ONE)), size=6) for k in range(2, 140)]
    identity = Identity(3, (((0, 1), ONE),), tuple(orbits), symmetric_generators(3))
    assert sheets.parts_of(identity).sheet
    network = assemble(plain(identity))
    assert all(network.evaluate_exact(x) == identity.evaluate_exact(x) for x in exact_points(3, 5))


@pytest.mark.parametrize("name", ["max6", "max6-prism", "max7"])
def test_a_huge_identity_is_counted_as_it_is_built(monkeypatch, name):
    monkeypatch.setattr(sheets, "FEW_HINGES", 0)
    monkeypatch.setattr(sheets, "HUGE_HINGES", 0)
    identity = load_identity(FOLDER / f"{name}.json")
    with monkeypatch.context() as patch:
        patch.delattr(Identity, "hinges")
        counted = widths(plain(identity))
    network = assemble(plain(identity))
    assert network.widths == counted and is_max(network)


def test_a_huge_identity_is_planned_and_refused_without_its_hinges(run, monkeypatch):
    """Only its sizes are read, so it need not be true."""
    hinge = Orbit(ONE, (((0, 1), ONE), ((2, 3), -ONE)), size=30_000_000)
    huge = Identity(11, (((0, 1), ONE),), (hinge,), symmetric_generators(11))
    for workflow in "counting", "building":
        monkeypatch.setattr(f"relumax.workflows.{workflow}.proved_identity", lambda name: huge)
    vars(huge)["hinges"] = None  # so that a call fails
    request = "stats --depth 2 --identity huge"
    expected = [55 + 11, 30_000_002]
    refusal = run("build --n 11 --depth 2 --identity huge")
    assert refusal.refused("too large", "takes 30,000,068 neurons")
    assert "relumax identity" not in refusal.err  # which knows only the catalogue's
    assert run("build --n 11 --depth 2 --identity huge --max-neurons 30,000,067").refused("large")
    for subject in "--n 11", "--range 11..11":
        words = f"{request} {subject}"
        assert run(f"{words} --json").json[0]["widths"] == expected
        assert "30,000,068" in run(words).out
    shallowest, *_ = run("stats --n 11 --frontier --identity huge --json").json
    assert shallowest["widths"] == expected


@pytest.mark.parametrize("n", [13, pytest.param(14, marks=pytest.mark.slow)])
def test_the_leaves_are_counted_rightly(n):
    network = assemble(paper.leaf(n))
    assert network.neurons == paper.leaf(n).estimate and is_max(network, 2)


def test_binary_fractions_keep_the_papers_depth():
    for n in [*range(1, 88), *range(188, 206)]:
        plan = choose(n, replace(DYADIC, depth=5 if 83 < n < 88 else None))
        assert plan.depth <= paper_depth(n) and plan_weights(plan) in ("integer", "dyadic")


@pytest.mark.slow
def test_a_plan_with_leaves_is_proved():
    network = build(31, depth=4, weights="dyadic")
    decision = prove(network)
    assert (network.depth, decision.verdict) == (4, "proved")
    assert decision.proof.method == "retracing its plan"
    assert all(d & (d - 1) == 0 for d in network.denominators)
    wrong = with_weight(network, 4, 0, 0, lambda w: w + Fraction(1, 2**70))
    assert prove(wrong, time_limit=5).verdict != "proved"


@pytest.mark.parametrize("n", [206, 218, 245])
def test_past_the_limit_the_refusal_gives_the_reason(run, n):
    assert run(f"build --n {n} --weights dyadic").refused("ninefold", "--weights rational")


def test_a_long_build_is_announced_before_it_starts(run, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    assert run("build --n 29").err == ""
    monkeypatch.setattr("relumax.workflows.building.assemble", stop)
    for request, cheap in (
        ("29 --depth min", "--depth 4"),
        ("83 --weights dyadic", "rational"),
        ("87 --depth 5 --weights dyadic", "rational"),
    ):
        result = run(f"build --n {request}")
        assert result.err.startswith("note: ") and " GB" in result.err and cheap in result.err
    assert not advice.long_build_note(choose(100_000, Options()), Options())


def test_a_much_smaller_alternative_is_named(run):
    smaller = run("build --n 75 --json").json["smaller"]
    assert smaller["neurons"] == sum(widths(choose(75, Options(weights="rational"))))
    assert f"--weights rational gives {smaller['neurons']}" in run("build --n 75").text
    assert run("build --n 76 --json").json["smaller"] is None


def test_the_plot_shows_both_kinds_of_weights(run, tmp_path):
    assert run("stats --range 70..80 --plot a.svg").status == 0
    assert all(
        f"{ring} weights" in (tmp_path / "a.svg").read_text() for ring in ("dyadic", "rational")
    )
