import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import InputError, Refusal, build, save
from relumax.construct.assemble import assemble, widths
from relumax.construct.bounds import lower_bound, paper_depth, tree_depth, weight_ring
from relumax.construct.plan import plan_weights
from relumax.construct.request import Options, choose, fitting
from relumax.formats.onnx.runtime import Session
from tests.helpers import exact_points, points


def assert_is_max(network, count=6):
    for x in exact_points(network.inputs, count):
        assert network.evaluate_exact(x) == (max(x),)


SOME = [*range(1, 13), 29, 30, 83, 84]  # with both sides of each step in the paper's depth
OTHERS = [n for n in range(1, 251) if n not in SOME]


@pytest.mark.parametrize(
    "sizes", [SOME, *(pytest.param(OTHERS[k::4], marks=pytest.mark.slow) for k in range(4))]
)
def test_every_n_to_250_runs_at_the_papers_depth(sizes, tmp_path):
    for n in sizes:
        plan = choose(n, Options())
        network = assemble(plan)
        assert lower_bound(n, network.denominators).depth <= network.depth <= paper_depth(n)
        assert network.widths == widths(plan)
        assert weight_ring(network.denominators) == plan_weights(plan)
        assert save(network, tmp_path / "a.onnx").rounding is None
        rows = np.random.default_rng(n).integers(-50, 50, (n, n)) + 100 * np.eye(n)
        (y,) = Session(tmp_path / "a.onnx").run({"x": rows})
        assert np.array_equal(y, rows.max(axis=1, keepdims=True))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 7, 10, 11, 12, 17, 28, 29, 30, 64, 83, 84, 200, 245])
def test_exact_arithmetic(n):
    assert_is_max(build(n))


@pytest.mark.parametrize(
    ("n", "request_", "depth", "neurons"),
    [
        (5, {}, 2, 16),
        (6, {"depth": 2}, 2, 49),
        (11, {}, 3, 43),
        (18, {"depth": 3}, 3, 410),
        (29, {}, 4, 179),
        (29, {"weights": "rational"}, 4, 138),
        (54, {"depth": 4}, 4, 3008),
        (83, {}, 5, 548),
        (245, {}, 6, 2058),
        (250, {"weights": "rational"}, 7, 825),
        pytest.param(10000, {}, 10, 55209, marks=pytest.mark.slow),
    ],
)
def test_promised_sizes(n, request_, depth, neurons):
    network = build(n, **request_)
    assert network.depth == depth and network.neurons <= neurons
    assert_is_max(network, 2)


def test_every_n_to_10000_has_a_plan_within_the_limit():
    edges = [3**k + step for k in range(5, 9) for step in (1, 2, 3)]
    for n in [*range(251, 10000, 97), *edges, 10000]:
        assert fitting(n, Options()).depth <= paper_depth(n)


@given(
    st.integers(1, 26),
    st.integers(0, 2),
    st.sampled_from(["auto", "dyadic", "rational"]),
    st.booleans(),
    st.data(),
)
def test_any_request_gives_max(n, slack, weights, nonnegative, data):
    depth = paper_depth(n) + slack
    network = assemble(choose(n, Options(depth, weights, nonnegative=nonnegative)))
    x = [abs(v) if nonnegative else v for v in data.draw(points(n))]
    assert network.depth <= depth and network.evaluate_exact(x) == (max(x),)
    assert weights != "dyadic" or weight_ring(network.denominators) != "rational"


@pytest.mark.parametrize("method", ["auto", "paper", "tree"])
@pytest.mark.parametrize("n", [2, 3, 5, 11, 13])
def test_a_plan_carries_the_promise_of_nonnegative_inputs(n, method):
    signed = choose(n, Options(method=method))
    plan = choose(n, Options(method=method, nonnegative=True))
    network = assemble(plan)
    assert plan.nonnegative and not signed.nonnegative
    assert network.widths == widths(plan)
    assert network.neurons < sum(widths(signed))
    for point in exact_points(n, 4):
        x = [abs(value) for value in point]
        assert network.evaluate_exact(x) == (max(x),)


@pytest.mark.parametrize("n", range(1, 21))
def test_the_papers_method(n):
    network = build(n, method="paper")
    assert network.depth <= paper_depth(n) and weight_ring(network.denominators) != "rational"
    assert_is_max(network, 4)


def test_the_papers_method_plans_every_n_to_29():
    for n in range(1, 30):
        assert choose(n, Options(method="paper")).depth == paper_depth(n)


@pytest.mark.parametrize(("n", "neurons"), [(5, 16), (11, 34), (29, 88), (245, 738)])
def test_tree(n, neurons):
    network = build(n, method="tree")
    assert (network.depth, network.neurons) == (tree_depth(n), neurons)
    assert_is_max(network)


def test_auto_prefers_binary_fractions_and_min_obeys_the_limit():
    assert weight_ring(build(29).denominators) == "dyadic"
    assert weight_ring(build(6, depth=2).denominators) == "rational"
    assert build(18, depth="min").depth == 3
    assert build(18, depth="min", max_neurons=100).depth == 4


@pytest.mark.parametrize(
    ("n", "request_", "kind", "remedy"),
    [
        (3, {"depth": 1}, "proved impossible", "--depth 2"),
        (28, {"depth": 3, "weights": "dyadic"}, "proved impossible", "--depth 4"),
        (9, {"depth": 3, "method": "tree"}, "proved impossible", "--method auto --depth 3"),
        (6, {"depth": 2, "weights": "dyadic"}, "no construction here", "--weights rational"),
        (40, {"depth": 2}, "no construction here", "--depth 4"),
        (29, {"max_neurons": 100}, "too large", "--depth 5"),
        (83, {"method": "paper"}, "too large", "--method auto --depth 5"),
        (1_000_001, {}, "too large", "--n 1000000"),
    ],
)
def test_refusals_name_the_kind_and_a_request_that_works(n, request_, kind, remedy):
    with pytest.raises(Refusal) as refusal:
        build(n, **request_)
    assert refusal.value.kind == kind and remedy in str(refusal.value)


@pytest.mark.parametrize(
    "request_",
    [{"n": 0}, {"n": 2.5}, {"n": True}, {"depth": -1}, {"weights": "x"}, {"max_neurons": "9"}],
)
def test_bad_requests(request_):
    with pytest.raises(InputError):
        build(**{"n": 5} | request_)
