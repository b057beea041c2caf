"""Claims other than max. Each certificate must pass the checker as it stands, in plain Python."""

import json
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from relumax import Affine, Function, build, checker, compile
from relumax.core.compose import combined
from relumax.core.deadline import Deadline
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Refuted
from relumax.core.equation_2 import EQUATION_2
from relumax.core.errors import InputError
from relumax.proving import cases, decide
from tests.helpers import with_weight
from tests.proving import examples

MEDIAN = f"max({','.join(f'min({a},{b},{c})' for a, b, c in combinations('abcde', 3))})"


def certified(equality):
    """The method that proved it, and the kinds of step in its certificate."""
    outcome = decide(equality, Deadline(120), needs_certificate=True)
    assert isinstance(outcome, Proved), outcome
    checker.Checker().check(json.loads(json.dumps(outcome.certificate)))
    return outcome.method, {step["step"] for step in outcome.certificate["steps"]}


def counterexample(equality):
    outcome = decide(equality, Deadline(120))
    assert isinstance(outcome, Refuted), outcome
    x = outcome.point
    assert equality.left.evaluate_exact(x) != equality.right.evaluate_exact(x)
    return x


def typed(left, right, box=None, variables="xyz"):
    sides = [Function.parse(text, list(variables)) for text in (left, right)]
    return Equality(*sides, box and Domain.box(box, len(variables)))


def tangents(count, d):
    gradients = np.random.default_rng(count).integers(-99, 99, (count, d))
    constants = -(gradients**2).sum(axis=1)
    constants[::7] -= 10**5  # these never win
    return Function.from_pieces(2 * gradients, constants)


@pytest.mark.slow
@pytest.mark.parametrize(
    "request_", [{"n": 29}, {"n": 6, "depth": 2}, {"n": 11, "method": "paper"}]
)
def test_builds_have_no_axiom(request_):
    assert {"lemma", "instance"} <= certified(Equality.to_max(build(**request_)))[1]


def test_equation_2_as_typed():
    assert certified(Equality.to_max(Function.parse(EQUATION_2)))
    assert counterexample(Equality.to_max(Function.parse(f"{EQUATION_2} + relu(x1 - x2 - 99)")))


@pytest.mark.slow
def test_a_large_network_of_the_paper_is_proved_by_its_recursion():
    outcome = decide(Equality.to_max(build(13, depth=3, method="paper")), Deadline(120))
    assert (type(outcome), outcome.method) == (Proved, "the paper's recursion")


def test_a_disguise_needs_no_step():
    network = examples.random_network([5, 12, 12, 12, 3])
    twin = examples.disguised(network)
    assert certified(Equality(network, twin)) == ("symbolic maxima", set())
    assert counterexample(Equality(network, with_weight(twin, 3, 2, -1, lambda w: w + 1)))


def test_the_top_of_a_sorting_network():
    assert certified(Equality.to_max(examples.top_output(64, examples.odd_even_mergesort(64))))
    rounds = list(examples.odd_even_mergesort(64))
    assert counterexample(Equality.to_max(examples.top_output(64, rounds[1:])))


@pytest.mark.slow
@pytest.mark.parametrize("sorter", [examples.bitonic_sort, examples.transposition_sort])
def test_sorting_networks_whose_top_reads_minima(sorter):
    assert certified(Equality.to_max(examples.top_output(16, sorter(16))))[0] == "comparators"


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [tangents(60, 2), tangents(14, 3), tangents(9, 4), examples.random_network([2, 4, 4, 4, 1])],
)
def test_the_wall_test_proves_compiled_networks(source, monkeypatch):
    monkeypatch.setattr(cases, "_FEW_LOOKS", 0)
    network = compile(source)
    assert certified(Equality(network, source))[0] == "the wall test"
    names = [f"x{i + 1}" for i in range(network.inputs)]
    bump = compile(Function.parse("relu(1/1000 - abs(x1 - 7777) - abs(x2 + 1/3))", names))
    assert counterexample(Equality(combined([network, bump], Affine.from_dense([[1, 1]])), source))


@pytest.mark.slow
def test_the_median_of_five():
    assert certified(Equality(compile(MEDIAN), Function.parse(MEDIAN)))


def test_a_direct_translation_in_many_variables():
    inner = [f"relu(x{i} - 2x{i + 1} + 1) + abs(x{i + 2} - {i})" for i in range(1, 20)]
    source = Function.parse(f"max({', '.join(inner)})")
    assert certified(Equality(compile(source, depth=99), source))[0] == "symbolic maxima"


def test_one_neuron_carries_a_sum_of_relus():
    total = " + ".join(f"relu(x{i} + 2x{i + 1} - x{i + 2} + 1)" for i in range(1, 20))
    sides = Function.parse(f"relu({total} + 3) + relu(-({total}))"), Function.parse(f"{total} + 3")
    assert certified(Equality(*sides))[0] == "symbolic maxima"


def test_a_box_limits_the_claim():
    assert certified(typed("clip(x + y, -2, 2)", "x + y", (-1, 1)))
    assert certified(typed("abs(x) + z", "x + 3", [(0, 1), (-1, 1), (3, 3)]))
    x = counterexample(typed("clip(x + y, -2, 2)", "x + y", ("-1", "1.001")))
    assert all(-1 <= value <= Fraction("1.001") for value in x)


@pytest.mark.parametrize("box", [(1, 0), [(0, 1)] * 2, (0, "a"), [(0, 1, 2)], (0, np.inf), 5])
def test_bad_boxes(box):
    with pytest.raises(InputError):
        Domain.box(box, 3)


def test_counterexamples_are_short():
    assert max(map(abs, counterexample(typed("max(x, y, z)", "max(x, y)")))) == 1
    thin = "relu(min(1000x - 999y, 1000y - 999x))"
    assert max(map(abs, counterexample(typed(f"z + {thin}", "z")))) == 1


def test_z3s_proof_has_no_certificate():
    names = [f"x{i}" for i in range(9)]
    total = "+".join(names)
    outcome = decide(typed(f"min({total}, 9)", total, (0, 1), names), Deadline(60))
    assert outcome == Proved("z3")
    assert counterexample(typed(f"min({total}, 8.999)", total, (0, 1), names))
