from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, Network, Refusal, load, save
from relumax.compiling import moebius
from relumax.compiling.decompose import Decomposition
from relumax.compiling.recovery import recovered
from relumax.core.rational import Q
from relumax.polyhedra.budget import Budget
from tests.compiling import spellings
from tests.helpers import exact_points, matrices, networks


def budget():
    return Budget(10**7, "the test", "")


def assert_equal(left, right):
    for x in exact_points(left.inputs, 10):
        assert left.evaluate_exact(x) == right.evaluate_exact(x)


def random_network(sizes, seed):
    rng = np.random.default_rng(seed)
    shapes = zip(sizes[1:], sizes, strict=False)
    return Network.from_dense(
        (rng.normal(size=s).astype("float32"), rng.normal(size=s[0]).astype("float32"))
        for s in shapes
    )


@pytest.mark.parametrize(
    ("k", "neurons"), [(2, 23), pytest.param(3, 35, marks=pytest.mark.slow), (4, 23)]
)
def test_order_statistics_have_one_size(k, neurons):
    for text in spellings.kth_largest(k, "abcde"):
        network = relumax.compile(text)
        assert (network.depth, network.neurons) == (2, neurons)
        assert all(network.evaluate_exact(x) == (sorted(x)[-k],) for x in exact_points(5, 20))


def test_the_second_largest_is_proved_and_its_report_counts_the_decomposition(run):
    _, text = spellings.kth_largest(2, "abcde")
    assert run("compile --out f.json --json", text).json["terms"] == relumax.decompose(text).terms
    assert run("prove f.json", text).status == 0


@settings(max_examples=30)
@given(st.integers(1, 3), st.data())
def test_expansions_of_degenerate_lattices(d, data):
    pieces = data.draw(matrices(7, d + 1, st.integers(-1, 1)))
    group = st.lists(st.integers(0, 6), min_size=2, max_size=4)
    text = spellings.lattice_text(pieces, data.draw(st.lists(group, min_size=2, max_size=4)))
    function = Function.parse(f"x1 - 2min(1, x1 - 3{text}) + {text}")
    for sign in 1, -1:
        found = Decomposition(function.variables, moebius.expanded(function, Q(sign), budget()))
        assert found.largest <= d + 1
        assert_equal(Function.parse(str(found)), function)


@pytest.mark.parametrize("encoding", [spellings.FOUR_RELUS, spellings.CARRIED])
@pytest.mark.parametrize(("count", "minima", "size"), [(8, 7, 3), (12, 8, 6)])
def test_a_lattice_network_has_the_size_of_its_formula(encoding, count, minima, size):
    pieces, groups = spellings.random_lattice(2, count, minima, size, seed=0)
    source = spellings.lattice_network(pieces, groups, encoding)
    network = relumax.compile(source)
    assert network.widths == relumax.compile(spellings.lattice_text(pieces, groups)).widths
    assert_equal(network, source)


@settings(max_examples=30)
@given(networks(inputs=(1, 3), depth=(1, 3), factors=1))
def test_what_is_recovered_is_the_same_function(network):
    function = Function.from_network(network)
    found = recovered(function, budget())
    assert_equal(function if found is None else found, network)


def test_a_dense_network_is_no_lattice():
    assert recovered(Function.from_network(random_network([2, 6, 6, 1], 0)), budget()) is None


@pytest.mark.parametrize("sizes", [[1, 5, 1], [2, 4, 4, 1], [3, 3, 2, 2], [2, 2, 6, 1]])
def test_a_shallow_network_is_neither_larger_nor_rounded(run, sizes):
    source = random_network(sizes, seed=1)
    save(source, "in.npz")
    report = run("compile in.npz --dtype float32 --out out.npz --json").json
    assert report["exact"] and load("out.npz").neurons <= source.neurons
    assert_equal(load("out.npz"), source)


def test_a_smaller_route_is_taken_only_where_it_is_as_exact(run):
    """The second layer does nothing but multiply, and the product needs more than float32."""
    weight = 1 + Fraction(1, 2**15)
    source = Network.from_dense([([[weight, 1]], None), ([[weight]], None), ([[weight]], None)])
    save(source, "in.json")
    for dtype, neurons in ("float32", 2), ("float64", 1):
        assert run(f"compile in.json --dtype {dtype} --out f.npz --json").json["exact"]
        assert load("f.npz").neurons == neurons


@pytest.mark.parametrize(
    "text",
    [
        "max(x, y, 0)",
        "max(x, y, 0) + min(x, y, 0)",
        "relu(x); max(x, y, z)",
        "abs(x) + relu(1/1000 - abs(x - 5000) - abs(y))",
    ],
)
def test_one_layer_is_proved_impossible(text):
    with pytest.raises(Refusal, match=r"bend varies along .* = 0") as refusal:
        relumax.compile(text, depth=1)
    assert refusal.value.kind == "proved impossible"


@pytest.mark.slow
def test_one_layer_is_ruled_out_without_a_decomposition():
    with pytest.raises(Refusal, match="proved impossible"):
        relumax.compile(random_network([12, 12, 2, 1], 0), depth=1)


@pytest.mark.parametrize(
    "text",
    [
        "max(x + y, x, y, 0) + 3x - 1",
        "max(x, y, 1) - min(x, y, 1)",
        "max(x, y, z) - min(x, y, z); x",
        "max(0, x, y, z, x + y, x + z, y + z, x + y + z)",
    ],
)
def test_hinges_in_disguise_take_one_layer(text):
    network = relumax.compile(text, depth=1)
    assert network.depth == 1
    assert_equal(network, Function.parse(text))


def test_a_long_sum_of_small_maxima_needs_no_more_steps_than_its_length(monkeypatch):
    monkeypatch.setattr("relumax.compiling.compiler.QUICK_STEPS", 0)
    pairs = list(combinations(range(1, 12), 2))
    text = " + ".join(f"max(x, {a}y + {b}, {b}x - {a})" for a, b in pairs)
    network = relumax.compile(text)
    assert network.neurons <= 2 * len(pairs) + 6
    assert_equal(network, Function.parse(text))
