import ast
import random
import sys
from fractions import Fraction
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax.proving
from relumax import Affine, Network, build, checker, load, save
from relumax.construct.maxima import Maxima
from relumax.construct.request import Options, choose
from relumax.core.circuit import Circuit
from relumax.core.compose import combined
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved, Refuted, Undecided
from relumax.core.lowering import lower
from relumax.core.rational import ONE, exact
from relumax.proving.draft import Lemmas
from relumax.proving.unfold import unfold
from tests.helpers import exact_points, networks, weight_places, with_weight

TINY = exact(Fraction(1, 2**70))


def prove_max(network, deadline):
    return relumax.proving.decide(Equality.to_max(network), deadline)


def decide(network):
    proof = prove_max(network, Deadline(120))
    if isinstance(proof, Refuted):
        assert network.evaluate_exact(proof.point) != (max(proof.point),)
    return proof


def shuffled(network, seed):
    rng, order, layers = np.random.default_rng(seed), np.arange(network.inputs), []
    for factor in network.collapsed().factors:
        rows = rng.permutation(factor.outputs)
        shape, columns = (factor.outputs, factor.inputs), order[factor.columns]
        moved = Affine.from_entries(
            shape, rows[factor.owners], columns, factor.codes, factor.values
        )
        layers.append(relumax.Layer((moved,)))
        order = rows
    return Network(tuple(layers), network.divisors)


def plus(*terms):
    """The sum of factor * network."""
    return combined([net for _, net in terms], Affine.from_dense([[c for c, _ in terms]]))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(1, 11))
def test_every_default_build_to_250(first):
    for n in range(first, 251, 10):
        network = build(n)
        assert type(decide(shuffled(network, n) if n % 3 else network)) is Proved, n


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["dense", "compact"])
@pytest.mark.parametrize(
    ("n", "request_"),
    [
        *((n, {}) for n in (5, 11, 29, 83, 245)),
        (6, {"depth": 2}),
        (18, {"depth": 3}),
        (29, {"weights": "rational"}),
        (54, {"depth": 4}),
        (250, {"weights": "rational"}),
    ],
)
def test_files(tmp_path, n, request_, layout):
    save(
        shuffled(build(n, **request_), 0) if layout == "dense" else build(n, **request_),
        tmp_path / "a.onnx",
        layout=layout,
    )
    assert type(decide(load(tmp_path / "a.onnx"))) is Proved


@pytest.mark.slow
@pytest.mark.parametrize("n", range(1, 15))
def test_the_papers_networks(n):
    assert type(decide(shuffled(build(n, method="paper"), n))) is Proved


@pytest.mark.parametrize("replaced", range(6))
def test_two_identities_that_share_hinges(replaced):
    circuit, plan = Circuit(7), choose(6, Options(2))
    maxima = Maxima(circuit)
    first = maxima.of(plan, [{i: ONE} for i in range(6)])
    second = maxima.of(plan, [{6 if i == replaced else i: ONE} for i in range(6)])
    proof = prove_max(lower(circuit, [circuit.pair(first, second, 3)]), Deadline(20))
    assert (type(proof), proof.method) == (Proved, "symbolic maxima")


@pytest.mark.slow
def test_a_tree_of_10000():
    assert type(decide(build(10000, method="tree"))) is Proved


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "request_"),
    [(3, {}), (5, {}), (6, {"depth": 2}), (11, {}), (29, {}), (5, {"method": "paper"})],
)
def test_a_changed_weight_is_never_proved(n, request_):
    network, rng = build(n, **request_), random.Random(n)
    places = weight_places(network)
    places += [(layer, row, -1) for layer, row, _ in places[::5]]
    tries = 40 if n < 29 else 15  # there, some changes take seconds to refute
    for place in rng.sample(places, min(len(places), tries)):
        change = rng.choice([lambda w: w + TINY, lambda w: w - TINY, lambda w: 1 - w])
        wrong = with_weight(network, *place, change)
        if not isinstance(decide(wrong), Refuted):
            assert all(wrong.evaluate_exact(x) == (max(x),) for x in exact_points(n, 300))
            assert n > 5 or z3_says_equal(wrong)


def test_unfolding_proves_no_changed_network():
    network = build(5, method="paper")
    for place in random.Random(0).sample(weight_places(network), 10):
        wrong = Equality.to_max(with_weight(network, *place, lambda w: w + TINY))
        assert not unfold(Lemmas(Deadline()).draft(wrong))


def test_a_lemma_may_have_more_variables_than_an_expression():
    """As for a pool over 32 x 32 values."""

    def law(max, *x):
        return max(max(*x[:9]), max(*x[9:])), max(*x)

    assert Lemmas(Deadline()).stated(1024, law).state().differences() == [{}]


def bump(n, centre):
    """Non-zero only in a thin cone, or near one point if the centre is not 0."""
    ray = np.zeros((2, n), dtype=object)
    ray[0, :2], ray[1, [0, 2]] = [1001, -1000], [1003, -1000]
    first = [*ray, *-ray, [1] + [0] * (n - 1)]
    second = [[-1, -1, -1, -1, 0 if centre else Fraction(1, 10**9)]]
    biases = [centre, centre, -centre, -centre, 0], [Fraction(centre, 10**9)]
    return Network.from_dense([(first, biases[0]), (second, biases[1]), ([[1]], None)])


@pytest.mark.slow
@pytest.mark.parametrize("centre", [0, 7])
@pytest.mark.parametrize("n", [3, 5, 29])
def test_a_bump_too_narrow_for_sampling(n, centre):
    wrong = plus((1, build(n)), (1, bump(n, centre)))
    assert relumax.verify(wrong, prove=False).verdict == "tested"
    assert type(decide(wrong)) is Refuted


def symmetrised(network):
    """The average of a two-layer network over some orders of its inputs."""
    (first, _), *rest = (factor.dense() for factor in network.collapsed().factors)
    orders = random.Random(0).sample(list(permutations(range(network.inputs))), 24)
    parts = [Network.from_dense([(first[:, order], None), *rest]) for order in orders]
    return plus(*((Fraction(1, 24) / network.divisors[0], part) for part in parts))


def test_wide_two_layer_networks_on_pairs_are_decided_without_z3():
    wide = symmetrised(build(6, depth=2))
    assert wide.neurons > 1000
    proof = decide(wide)
    assert (type(proof), proof.method) == (Proved, "symbolic maxima")
    # A hat on one hinge's argument, far too narrow to hit.
    pairs = [[(i == a) - (i == b) for i in range(6)] for a, b in combinations(range(6), 2)]
    argument = [1, -2, 0, 3, *[0] * 10, -1]
    hat = [(pairs, None), ([argument] * 3, [-5 - TINY, -5, -5 + TINY]), ([[1, -2, 1]], None)]
    proof = decide(plus((1, wide), (1, Network.from_dense(hat))))
    assert (type(proof), proof.method) == (Refuted, "exact evaluation")


def z3_says_equal(network):
    """An encoding that shares nothing with the checker."""
    values = xs = z3.RealVector("x", network.inputs)
    for index, factor in enumerate(network.undivided().collapsed().factors):
        values = [z3.If(v > 0, v, 0) if index else v for v in values] + [z3.RealVal(1)]
        values = [
            z3.Sum(z3.RealVal(0), *(z3.RealVal(str(c)) * values[k] for k, c in row.items()))
            for row in factor.rows()
        ]
    solver = z3.Solver()
    solver.add(z3.Or(z3.And([values[0] > x for x in xs]), *(values[0] < x for x in xs)))
    return solver.check() == z3.unsat


@pytest.mark.slow
@settings(max_examples=150)
@given(st.integers(1, 4), st.data())
def test_agrees_with_z3(n, data):
    """Max, plus a network, minus one that is the same or nearly so."""
    extra = data.draw(networks((n, n), (1, 1), (1, 2), 1, st.integers(-1, 1)))
    other = extra
    if places := weight_places(extra):
        step = data.draw(st.sampled_from([0, 1, TINY]))
        other = with_weight(extra, *data.draw(st.sampled_from(places)), lambda w: w + step)
    network = plus((1, build(n)), (1, extra), (-1, other))
    assert type(decide(network)) is (Proved if z3_says_equal(network) else Refuted)


def test_what_no_identity_explains():
    """max(a, b, c) = max(a, b, c, p) for a point p between them, here with biases on the way."""
    mix = Affine.from_dense(
        [*np.eye(3, dtype=int), [exact("1/7"), exact("2/7"), exact("4/7")]], [5] * 4
    )
    first, *rest = build(4).layers
    *hidden, last = rest
    shift = Affine.from_dense([[1]], [-5])
    layers = (relumax.Layer((mix, *first.factors)), *hidden, relumax.Layer((*last.factors, shift)))
    network = plus((1, Network(layers)), (1, bump(3, 0)), (-1, bump(3, 0)))
    assert type(decide(network)) is Proved
    atoms = checker.Atoms(3)
    form = atoms.maximum([{}, {0: exact(1), 1: exact(2), -1: exact(-9)}])
    x = relumax.proving.solver.nonzero_point([form], atoms, [], Deadline())
    assert x[0] + 2 * x[1] > 9


def test_a_sum_of_other_maxima_is_refuted():
    """Random points seldom tell max of 60 from max of the first 59."""
    wrong = build(59, method="tree").collapsed()
    (first, _), *rest = (factor.dense() for factor in wrong.factors)
    proof = decide(Network.from_dense([(np.pad(first, ((0, 0), (0, 1))), None), *rest]))
    assert (type(proof), proof.method) == (Refuted, "symbolic maxima")


def test_no_time_is_undecided():
    assert type(prove_max(build(29), Deadline(0))) is Undecided


def test_the_checker_imports_only_the_standard_library():
    for node in ast.walk(ast.parse(Path(checker.__file__).read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
            assert {name.split(".")[0] for name in names} <= sys.stdlib_module_names
