import random
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, Refusal, decompose, load, save, verify
from relumax.compiling.sampled import Sampled
from relumax.construct.bounds import paper_depth
from tests.helpers import exact_points, matrices, networks, points

EXAMPLE = "max(x, y, 0) - min(x + y, 2*x, 1) + abs(y - 0.5)"
tiny = st.integers(-2, 2)


CALLS = {
    "max": ((2, 4), max),
    "min": ((2, 4), min),
    "abs": ((1, 1), lambda v: abs(v[0])),
    "relu": ((1, 1), lambda v: max(v[0], 0)),
    "clip": ((3, 3), lambda v: min(max(v[0], v[1]), v[2])),
}


def expression(names, depth, rng):
    """(text, a direct evaluator)."""
    if not depth or rng.random() < 0.15:
        i, c = rng.randrange(len(names)), rng.randint(-1, 1)
        return f"({names[i]} + {c})", lambda x: x[i] + c
    if rng.random() < 0.4:
        (a, f), (b, g) = (expression(names, depth - 1, rng) for _ in "ab")
        c = rng.randint(-3, 3)
        return f"({a} + {c}/2*{b})", lambda x: f(x) + Fraction(c, 2) * g(x)
    name = rng.choice(list(CALLS))
    counts, call = CALLS[name]
    parts = [expression(names, depth - 1, rng) for _ in range(rng.randint(*counts))]
    return f"{name}({', '.join(t for t, _ in parts)})", lambda x: call([f(x) for _, f in parts])


def assert_compiles(function, value, xs, depth=None):
    found, d = decompose(function), function.dimension
    network = relumax.compile(function, depth=depth)
    again = Function.parse(str(found), function.variables)
    assert found.largest <= d + 1
    assert network.depth <= (paper_depth(found.largest) if depth is None else depth)
    for x in xs:
        assert value(x) == network.evaluate_exact(x) == again.evaluate_exact(x)
        assert value(x) == function.evaluate_exact(x)


@settings(max_examples=40)
@given(st.integers(1, 4), st.sampled_from([None, None, 2, 3, 4, 99]), st.data())
def test_expressions(d, depth, data):
    names = list("abcd"[:d])
    text, value = expression(names, 4 - d // 2, random.Random(data.draw(st.integers(0, 10**6))))
    xs = [data.draw(points(d)), *exact_points(d, 6)]
    assert_compiles(Function.parse(text, names), lambda x: (value(x),), xs, depth)


@settings(max_examples=40)
@given(st.integers(1, 4), st.integers(1, 14), st.booleans(), st.data())
def test_degenerate_tables(d, count, minimum, data):
    """Gradients on a small grid in a subspace, with constants that often tie."""
    rank = data.draw(st.integers(1, d))
    gradients = data.draw(matrices(count, rank, tiny)) @ data.draw(matrices(rank, d, tiny))
    constants = data.draw(matrices(1, count, tiny))[0] * data.draw(st.integers(0, 1))
    function = Function.from_pieces(gradients, constants, minimum=minimum)
    pick, xs = min if minimum else max, [data.draw(points(d)), *exact_points(d, 8)]
    assert_compiles(function, lambda x: (pick(gradients @ x + constants),), xs)


@pytest.mark.slow
@settings(max_examples=10)
@given(networks(inputs=(1, 3), depth=(1, 4), factors=1), st.sampled_from([None, 3]))
def test_networks(network, depth):
    xs = list(exact_points(network.inputs, 8))
    assert_compiles(Function.from_network(network), network.evaluate_exact, xs, depth)


@pytest.mark.parametrize("d", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_grid_in_which_every_cell_ties(d):
    gradients = np.array(list(product(range(4), repeat=d)), dtype=object)
    constants = -(gradients**2).sum(axis=1)
    xs = [*product([1, 2, 3], repeat=d), *exact_points(d, 6)]
    assert_compiles(
        Function.from_pieces(gradients, constants), lambda x: (max(gradients @ x + constants),), xs
    )


@pytest.mark.slow
def test_a_deep_random_network_and_the_trade_of_depth_for_size():
    rng = np.random.default_rng(0)
    shapes = [(5, 2), (5, 5), (5, 5), (5, 5), (1, 5)]
    deep = relumax.Network.from_dense((rng.normal(size=s), rng.normal(size=s[0])) for s in shapes)
    results = [relumax.compile(deep, depth=depth) for depth in (None, 3, 4)]
    assert [network.depth for network in results] == [2, 3, 4]
    assert results[0].neurons > results[2].neurons == deep.neurons
    for x in exact_points(2, 6):
        assert {network.evaluate_exact(x) for network in results} == {deep.evaluate_exact(x)}


def test_median_of_five_in_two_layers():
    text = f"max({','.join('min(' + ','.join(t) + ')' for t in combinations('abcde', 3))})"
    network = relumax.compile(text)
    assert network.depth == 2
    assert all(network.evaluate_exact(x) == (sorted(x)[2],) for x in exact_points(5, 30))


@pytest.mark.parametrize(
    ("text", "depth"),
    [("3", 0), ("relu(x) - relu(-x)", 0), ("abs(abs(x + y) - 1)", 1), ("max(x, 2x, 3x, y)", 2)],
)
def test_no_more_layers_than_the_largest_term_needs(text, depth):
    assert relumax.compile(text).depth == depth


@pytest.mark.slow
def test_size_is_linear_in_the_pieces_in_the_plane():
    gradients = np.random.default_rng(0).integers(-(10**6), 10**6, (400, 2))
    network = relumax.compile(Function.from_pieces(gradients, -(gradients**2).sum(axis=1)))
    assert network.depth == 2 and 400 < network.neurons < 6 * 400


@pytest.mark.slow
def test_many_variables_need_no_decomposition():
    text = f"max({','.join(f'x{i}' for i in range(100))})"
    assert relumax.compile(text).depth == paper_depth(100)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"depth": 0}, "proved impossible"),
        ({"depth": 1}, "proved impossible"),
        ({"max_neurons": 2}, "too large"),
    ],
)
def test_refusals(options, kind):
    with pytest.raises(Refusal, match="--depth 2") as refusal:
        relumax.compile(EXAMPLE, **options)
    assert refusal.value.kind == kind


def test_too_much_work_is_refused(monkeypatch):
    monkeypatch.setattr("relumax.compiling.compiler.MAX_STEPS", 1000)
    pieces = Function.from_pieces(np.random.default_rng(0).normal(size=(60, 4)))
    with pytest.raises(Refusal, match="limit of 1,000 steps"):
        relumax.compile(pieces)


@pytest.mark.parametrize("suffix", ["onnx", "json", "npz", "nnet", "tex", "svg", "smt2", "vnnlib"])
def test_every_format(run, suffix):
    sources = "-abs(abs(x) - y/10)", "max(x, y, 0.1)"
    report = run(f"compile --out f.{suffix} --json", *sources).json
    assert (report["variables"], report["outputs"]) == (["x", "y"], 2)
    if suffix == "smt2":
        solver = z3.Solver()
        solver.from_file("f.smt2")
        assert solver.check() == z3.unsat
    elif suffix in ("onnx", "json", "npz", "nnet"):
        assert report["exact"] or report["largest_relative_rounding"] < 2e-16
        assert run(f"verify f.{suffix} --against", ";".join(sources)).status == 0
        assert run(f"verify f.{suffix} --against", sources[0] + "; max(x, y, 0.1001)").status == 1


@pytest.mark.slow
def test_the_three_sources_terms_and_plots(run):
    Path("t.csv").write_text("u,v,c\n1,0,0\n0,1,0\n-1,-1,1\n2,2,-5\n0,0,-9\n")
    Path("f.txt").write_text(EXAMPLE.replace(" + abs", " +\n abs"))
    run("compile f.txt --depth 9 --out deep.onnx")
    for source in "t.csv", "t.csv --min", "t.csv --vars v,u", "f.txt", "deep.onnx":
        result = run(f"compile {source} --out f.onnx --terms terms.txt --show-terms")
        assert result.status == 0 and Path("terms.txt").read_text() in result.out
        assert run(f"verify f.onnx --samples 30 --against {source}").status == 0
    assert run("verify f.onnx --against terms.txt --json").json["verdict"] == "proved"
    assert run("verify f.onnx --against t.csv --json").json["verdict"] == "refuted"
    assert "v, u" in run("compile t.csv --vars v,u --plot a.png").out
    assert run("compile --plot a.svg", "clip(x, 0, 1); 2").status == 0
    assert Path("a.png").stat().st_size > 9000 and b"<svg" in Path("a.svg").read_bytes()
    assert run("compile x+y+z --plot b.png").refused("at most 2 variables")
    assert run("compile x --dpeth 3").refused("No such option")
    assert run("compile x --min").refused("table")
    assert run("compile missing.csv").refused("no such file")
    assert run("verify f.onnx --against x").refused("2 inputs")
    assert run("verify f.onnx --against x+y --prove").status == 1
    assert load("f.onnx").depth == 2


def test_the_peak_of_a_bump_is_a_vertex_though_no_term_ties_there():
    bump = Function.parse("relu(1/1000 - abs(x - 12) - abs(y + 7))")
    assert [12, -7] in Sampled(bump).vertices().tolist()


def test_a_maximum_with_too_many_regions_to_list_has_its_vertices():
    """Tangents of a parabola, at the even numbers."""
    slopes = np.arange(0, 1200, 2)
    function = Function.from_pieces(2 * slopes[:, None], -(slopes**2))
    assert sorted(Sampled(function).vertices().ravel()) == list(range(1, 1198, 2))


def test_a_feature_far_from_the_origin_is_tested(tmp_path):
    save(relumax.compile("x + y"), tmp_path / "f.json")
    spike = Function.parse("x + y + relu(1 - abs(x - 5000) - abs(y + 7000))")
    assert verify(tmp_path / "f.json", spike).verdict == "refuted"
    found = Sampled(Function.parse("max(x, y, 1)")).landmarks(np.random.default_rng(0), 50)
    top = np.sort(np.column_stack([found, np.ones(len(found))]), axis=1)
    assert np.isclose(top[:, 2], top[:, 1]).mean() > 0.8 and [1, 1] in found.tolist()


@pytest.mark.parametrize(
    ("dtype", "built", "other"),
    [
        ("float32", "clip(x, 0, 1e6)", "clip(x, 0, 1e6) + 1"),
        ("float32", "clip(x, 0, 1e6)", "clip(x, 1, 1e6)"),
        ("float32", "clip(x, 0, 1000)", "clip(x, 0.001, 1000)"),
        ("float32", "relu(x)", "max(x, 1, -x - 1e7)"),
        ("float64", "relu(x)", "clip(x, 0, 1e15)"),
    ],
)
def test_a_large_constant_does_not_widen_the_tolerance_elsewhere(tmp_path, dtype, built, other):
    for source, verdict in (built, "refuted"), (other, "tested"):
        relumax.save(relumax.compile(source), tmp_path / "a.onnx", dtype=dtype)
        assert (
            relumax.verify(tmp_path / "a.onnx", other, samples=50, prove=False).verdict == verdict
        )
