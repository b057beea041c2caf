import random
from itertools import permutations, product

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx.numpy_helper import to_array

import relumax
from relumax import Function, Law, Refusal
from relumax.construct.request import Options, cheapest
from tests.compiling.test_compile import expression
from tests.helpers import exact_points

MAX5 = "max(x1, x2, x3, x4, x5)"


def assert_equal(network, function):
    for x in exact_points(function.dimension, 6):
        assert network.evaluate_exact(x) == function.evaluate_exact(x)


def is_whole(network):
    numbers = [value for factor in network.factors for value in factor.values]
    return all(value.denominator == 1 for value in numbers) and set(network.divisors) == {1}


@pytest.mark.parametrize(
    ("source", "flags", "expected", "words"),
    [
        ("relu(x) - relu(-x)", "", (0, 0, True, "integer"), "there is no hidden layer"),
        ("abs(abs(x) - 1/2)", "", (1, 1, True, "dyadic"), "proved: only an affine function"),
        ("max(x, y, 1/3)", "", (2, 2, True, "rational"), "bend varies along"),
        ("max(x, y, 0)", "--as-written", (2, 2, True, "integer"), "bend varies along"),
        ("abs(abs(x) - 1)", "--as-written", (1, 1, False, "dyadic"), "deeper than it must be"),
        (MAX5, "--method tree", (2, 2, False, "integer"), "depth is 2, so"),
        (MAX5, "--weights integer", (3, 3, True, "integer"), "Haase, Hertrich, Loho"),
        ("max(x1,...,x11)", "--method tree", (2, 3, False, "integer"), "from 2 to 3, so"),
        ("max(x1,...,x11)", "", (2, 3, None, "dyadic"), "from 2 to 3. Lower"),
    ],
)
def test_the_verdict(run, source, flags, expected, words):
    report = run(f"compile {flags} --json", source).json
    keys = "lower_bound", "upper_bound", "least_depth", "weights"
    assert tuple(report[key] for key in keys) == expected
    assert words in run(f"compile {flags}", source).text


def test_nothing_is_proved_of_a_law():
    """max(x, y, 0) on the positive quadrant is max(x, y), which has one layer."""
    regions = [
        {"A": [[-1, 1], [0, -1]], "b": [0, 0], "K": [[1, 0]], "k": [0]},
        {"A": [[1, -1], [-1, 0]], "b": [0, 0], "K": [[0, 1]], "k": [0]},
    ]
    law = Law.from_regions(regions)
    verdict = relumax.compile(law).depth_verdict
    assert (verdict.lower.depth, verdict.is_least) == (0, None)
    with pytest.raises(Refusal) as refusal:
        relumax.compile(law, depth=0)
    assert refusal.value.kind == "no construction here"


@pytest.mark.parametrize(
    ("n", "depth", "neurons"),
    [(4, None, 8), (4, 9, 8), pytest.param(5, None, 12, marks=pytest.mark.slow)],
)
def test_the_permutahedron(n, depth, neurons):
    function = Function.from_pieces(list(permutations(range(1, n + 1))))
    network = relumax.compile(function, depth=depth)
    assert (network.depth, network.neurons, network.depth_verdict.is_least) == (1, neurons, True)
    assert_equal(network, function)


@pytest.mark.parametrize(
    "seed", [0, 1, 2, 3, *(pytest.param(s, marks=pytest.mark.slow) for s in range(4, 16))]
)
def test_a_sum_of_hinges_in_disguise(seed):
    """The maximum of all sums of some affine pieces is the sum of their ReLUs."""
    rng = np.random.default_rng(seed)
    hinges = rng.integers(-3, 4, (rng.integers(2, 5), rng.integers(2, 5)))
    sums = np.array(list(product([0, 1], repeat=len(hinges)))) @ hinges
    function = Function.from_pieces(sums[:, :-1], sums[:, -1])
    flat = relumax.compile(function, depth=1)
    for depth in None, 2, 3, 9:
        network = relumax.compile(function, depth=depth)
        assert network.depth <= flat.depth or network.neurons <= flat.neurons
        assert network.depth_verdict.lower.depth == network.depth_verdict.upper == flat.depth
        assert_equal(network, function)


def test_layers_to_spare_do_not_hide_a_smaller_flat_network():
    text = "max(4x, 4y, 0, x + y, 2x + y, x + 2y, x, y, 3x)"
    assert relumax.compile(text, depth=9).widths == relumax.compile(text).widths


def test_the_table_and_the_advice_use_the_catalogue(run):
    for variables, depth in (9, 2), (10, 3):
        source = "+".join("abcdefghij"[:variables])
        assert run("compile --json", source).json["depth_bound"] == depth
    median = "median(x1,...,x5)"
    assert run("compile --depth 1", median).refused("proved impossible", "Try --depth 2,")
    assert relumax.compile(median, depth=2).depth == 2


@pytest.mark.parametrize("n", [1, 2, 3, 8, 9, 32, 33])
def test_enough_depth_is_the_planners(n):
    depth = Options().enough_depth(n)
    assert cheapest(n, depth, Options())
    assert depth == 0 or not cheapest(n, depth - 1, Options())


def test_newton_marks_its_levels(run):
    assert "Levels are upper bounds" in run("geometry newton max(x,y,0)").text
    assert run("geometry newton max(x,y,0) --json").json["levels_are_upper_bounds"]


@pytest.mark.parametrize("method", ["auto", "paper", "tree"])
def test_build_with_integer_weights(method):
    for n, depth in (1, 0), (2, 1), (5, 3), (11, 4):
        network = relumax.build(n, weights="integer", method=method)
        assert network.depth == depth and is_whole(network)
        assert_equal(network, Function.maximum(n))


@pytest.mark.parametrize("command", ["build --n 5", "stats --n 5", "compile max(a,b,c,d,e)"])
def test_the_lower_bound_for_integer_weights(run, command):
    result = run(f"{command} --weights integer --depth 2")
    assert result.refused("proved impossible", "needs 3 hidden layers (Haase", "--depth 3")


def test_stats_with_integer_weights(run):
    for flags in "--range 3..12", "--n 12 --frontier":
        rows = run(f"stats {flags} --weights integer --json").json
        assert {row["weights"] for row in rows} == {"integer"}


@pytest.mark.parametrize(
    "command",
    ["build --n 6", "compile (x+y+abs(x-y))/2", "compile abs(x+y)+abs(x-y)+x;relu(2x)+relu(3x)+y"],
)
def test_the_file_holds_integers(run, command):
    assert run(f"{command} --weights integer --out f.onnx").status == 0
    graph = onnx.load("f.onnx").graph
    assert {node.op_type for node in graph.node} == {"Gemm", "Relu"}
    assert not any((to_array(tensor) % 1).any() for tensor in graph.initializer)


def test_rewrite_with_integer_weights(run):
    head = '<ir_version: 8, opset_import: ["": 13]> g (float[1,1,6] x) => (float[1,1,2] y)'
    onnx.save(onnx.parser.parse_model(f"{head} {{ y = MaxPool<kernel_shape=[5]>(x) }}"), "a.onnx")
    (node,) = relumax.rewrite("a.onnx", "b.onnx", weights="integer", depth="min").nodes
    assert node.hidden_layers == 3
    assert not any((to_array(tensor) % 1).any() for tensor in onnx.load("b.onnx").graph.initializer)


@pytest.mark.parametrize("seed", range(20))
def test_integer_coefficients_give_integer_weights(seed):
    text, _ = expression("abc", 3, random.Random(seed))
    function = Function.parse(text.replace("/2*", "*"), list("abc"))
    for options in {}, {"depth": 9}:
        network = relumax.compile(function, weights="integer", **options)
        assert is_whole(network)
        assert_equal(network, function)


@pytest.mark.parametrize(
    ("source", "flags", "kind"),
    [
        ("max(x, 1/2)", "", "proved impossible"),
        ("relu(-x)/3", "--as-written", "proved impossible"),
        ("relu(x - 9)/2", "", "no construction here"),
        ("relu(x - 9)/2", "--as-written", "no construction here"),
        ("max(a, b, c, 2d, 1)", "--depth 2", "no construction here"),
    ],
)
def test_a_refusal_of_integer_weights_claims_only_what_is_proved(run, source, flags, kind):
    assert run(f"compile --weights integer {flags}", source).refused(kind)
