"""Distances on a box, against z3 as an independent oracle."""

import json
import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import z3
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, Network
from relumax.cli.compile import command as compile_command
from relumax.core.deadline import Deadline
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Refuted, Undecided
from relumax.core.errors import InputError
from relumax.core.rational import Q, exact
from relumax.proving import decide
from relumax.proving.distance import estimates, quick_distance
from relumax.proving.intervals import IntervalMap, Intervals, Overflow
from relumax.proving.matching import aligned

SOURCE = "max(x/3 + y/7, 0.123456789x - y, 0.3, y/9 - x) - min(x + y/11, 2x/3, 1) + abs(y - 0.7)"


def decided(left, right, margin, ends=(-2, 3), seconds=20):
    """The outcome, with its point or its distance checked."""
    box = Domain.box(ends, left.inputs)
    outcome = decide(Equality(left, right, box, exact(margin)), Deadline(seconds))
    if isinstance(outcome, Refuted):
        assert box.nearest(outcome.point) == list(outcome.point)
        assert gap(left, right, outcome.point) > margin
    if isinstance(outcome, Proved):
        assert gap(left, right, box.high) <= outcome.distance <= margin
    return outcome


def gap(left, right, x):
    pairs = zip(left.evaluate_exact(x), right.evaluate_exact(x), strict=True)
    return max(abs(a - b) for a, b in pairs)


def near_pair(sizes, seed, change=Fraction(1, 100)):
    rng = np.random.default_rng(seed)
    first, second = [], []
    for inputs, outputs in pairwise(sizes):
        rows = rng.integers(-6, 7, (outputs, inputs + 1)).astype(object) * Fraction(1, 3)
        moved = rows + rng.integers(-2, 3, rows.shape).astype(object) * change
        first.append((rows[:, :-1], rows[:, -1]))
        second.append((moved[:, :-1], moved[:, -1]))
    return Network.from_dense(first), Network.from_dense(second)


def true_distance(first, second, ends=(-2, 3)):
    """By z3 alone: the optimum within each pattern of active neurons that beats the best so far."""
    xs = z3.Reals([f"x{i}" for i in range(first.inputs)])
    arguments = []

    def output(network):
        values = xs
        for index, factor in enumerate(network.factors):
            if index:
                arguments.extend(values)
                values = [z3.If(v > 0, v, 0) for v in values]
            values = [*values, z3.RealVal(1)]
            values = [
                sum((z3.RealVal(str(c)) * values[j] for j, c in row.items()), z3.RealVal(0))
                for row in factor.rows()
            ]
        return values[0]

    difference = output(first) - output(second)
    inside = [z3.And(x >= ends[0], x <= ends[1]) for x in xs]
    best = Fraction(0)
    for signed in difference, -difference:
        solver = z3.Solver()
        solver.add(inside)
        while solver.check(signed > z3.RealVal(str(best))) == z3.sat:
            model, cell = solver.model(), z3.Optimize()
            cell.add(inside)
            for v in arguments:
                cell.add(v >= 0 if z3.is_true(model.eval(v >= 0, True)) else v <= 0)
            cell.maximize(signed)
            assert cell.check() == z3.sat
            best = max(best, cell.model().eval(signed, True).as_fraction())
    return best


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([(1, 3, 2, 1), (2, 3, 2, 1), (3, 2, 1), (8, 1, 1)]), st.integers(0, 999))
def test_margins_beside_the_true_distance(sizes, seed):
    first, second = near_pair(sizes, seed)
    distance = true_distance(first, second)
    assert quick_distance(first, second, Domain.box((-2, 3), first.inputs)) >= distance
    assert isinstance(decided(first, second, distance, seconds=4), Proved)
    if distance:
        assert isinstance(decided(second, first, distance * (1 - Fraction(1, 10**20))), Refuted)


@pytest.mark.parametrize("change", [Fraction(1), Fraction(1, 10**7), Fraction(1, 10**30)])
@pytest.mark.parametrize("seed", range(2))
def test_every_estimate_holds_and_they_close_in(seed, change):
    first, second = near_pair((2, 3, 2, 1), seed, change)
    distance = true_distance(first, second)
    goal = exact(distance) * 3 + Q(1, 10**100)
    found = estimates(first, second, Domain.box((-2, 3), 2), Deadline(20), goal)
    bounds = [estimate.bound for estimate in found]
    assert distance <= min(bounds) <= goal


@given(st.lists(st.tuples(st.fractions(), st.floats(-1e100, 1e100)), min_size=1, max_size=9))
def test_an_image_holds_the_exact_sum(terms):
    row = relumax.Affine.from_rows(len(terms), [dict(enumerate(w for w, _ in terms))])
    x, one = np.array([[x] for _, x in terms]), np.ones((1, 1))
    image = IntervalMap.of(row).image(Intervals(x, x), Intervals(one, one))
    assert image.low.item() <= sum(w * Fraction(x) for w, x in terms) <= image.high.item()


@given(st.integers(0, 999))
def test_lining_up_unrelated_networks_keeps_the_function(seed):
    first, second = near_pair((2, 5, 4, 2), seed)[0], near_pair((2, 5, 4, 2), seed + 1)[0]
    moved = aligned(first, second)[1]
    assert all(gap(moved, second, x) == 0 for x in [(1, 2), (-3, 1), (5, -7), (-2, -9)])


def test_an_overflow_bounds_nothing_and_cells_take_over():
    first, second = near_pair((1, 3, 1), 0)
    ends = (-(10**400), 10**400)
    with pytest.raises(Overflow):
        quick_distance(first, second, Domain.box(ends, 1))
    assert isinstance(decided(first, second, 10**401, ends), Proved)


def table(pieces, variables):
    rng = random.Random(0)
    rows = [
        [Fraction(rng.randint(-(10**18), 10**18), 10**18) for _ in range(variables)]
        for _ in range(pieces)
    ]
    return Function.from_pieces(rows, [-sum(x * x for x in row) / 2 for row in rows])


@pytest.mark.parametrize(
    ("source", "depth", "name", "dtype", "layout"),
    [
        (Function.parse(SOURCE), None, "f.onnx", "float32", "dense"),
        (table(20, 2), None, "f.onnx", "float64", "compact"),
        (table(20, 2), 4, "f.nnet", "float32", "auto"),
        (table(8, 4), None, "f.onnx", "float32", "compact"),
        (table(12, 9), 9, "f.npz", "float64", "auto"),
        (near_pair((2, 3, 3, 3, 1), 1, Fraction(1, 997))[1], None, "f.onnx", "float32", "auto"),
    ],
)
def test_a_rounded_file_against_its_source(tmp_path, source, depth, name, dtype, layout):
    network = relumax.compile(source, depth=depth)
    assert relumax.save(network, tmp_path / name, dtype=dtype, layout=layout).rounding
    file = relumax.load(tmp_path / name)
    bound = quick_distance(network, file, Domain.box((-2, 3), file.inputs))
    assert bound < 10**5 * np.finfo(dtype).eps
    assert isinstance(decided(file, source, 2 * bound), Proved)
    assert isinstance(decided(source, file, 2 * bound), Proved)
    assert isinstance(decided(file, source, bound / 10**4), Refuted)


def test_a_rounded_max(tmp_path):
    network = relumax.build(6, depth=2, weights="rational")
    assert relumax.save(network, tmp_path / "f.nnet", dtype="float32").rounding
    file = relumax.load(tmp_path / "f.nnet")
    assert isinstance(decided(file, Function.maximum(6), Q(1, 1000)), Proved)
    assert isinstance(decided(file, Function.maximum(6), Q(1, 10**12)), Refuted)


def test_a_twin_counts_only_if_it_equals_the_source(tmp_path):
    """The file's weights are those of a source without the narrow bump."""
    relumax.save(relumax.compile(SOURCE), tmp_path / "f.onnx", dtype="float32")
    bumped = Function.parse(SOURCE + " + relu(1 - 1000000 abs(x - 0.123) - 1000000 abs(y - 0.4))")
    assert isinstance(decided(relumax.load(tmp_path / "f.onnx"), bumped, Q(1, 2)), Refuted)


def test_equal_functions_are_at_distance_0():
    assert decided(relumax.build(11), Function.maximum(11), 0).distance == 0


def test_giving_up_points_to_export(run):
    outcome = decided(*near_pair((2, 3, 1), 0), 1, seconds=0)
    assert isinstance(outcome, Undecided)
    assert "out of time" in outcome.reason
    result = run("prove abs(x) x --box 0..1 --within 1 --time-limit 0")
    assert result.status == 3 and result.text.count("export FILE --against SOURCE") == 1


def test_a_margin_needs_a_box_and_is_not_negative():
    first, second = near_pair((2, 3, 1), 0)
    with pytest.raises(InputError, match="needs a box"):
        Equality(first, second, None, Q(1))
    with pytest.raises(InputError, match="from 0"):
        decided(first, second, -1)


def test_compile_reports_the_distance_and_not_only_the_rounding(tmp_path):
    source, path = "max(100.123456789x, y) - max(100x, y/3)", tmp_path / "f.onnx"
    arguments = [source, "--out", str(path), "--dtype", "float32"]
    report = json.loads(CliRunner().invoke(compile_command, [*arguments, "--json"]).stdout)
    off = gap(relumax.load(path), Function.parse(source), [1, 0])
    assert report["largest_relative_rounding"] < 6e-8
    assert 1e-6 < off <= report["distance_bound"] < 2 * off
    assert report["box"] == [["-1", "1"], ["-1", "1"]]

    text = CliRunner().invoke(compile_command, [*arguments, "--box", "0..100"]).stdout
    assert "box 0..100 for each input" in text
    assert "at most 0.000211" in " ".join(text.split())


def test_compile_reports_0_for_an_exact_file(tmp_path):
    arguments = ["max(x, y)", "--out", str(tmp_path / "f.onnx"), "--json"]
    assert json.loads(CliRunner().invoke(compile_command, arguments).stdout)["distance_bound"] == 0
