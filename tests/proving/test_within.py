"""Distances on a box, against z3 as an independent oracle."""

import json
import random
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import z3
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, Network, checker
from relumax.cli.compile import command as compile_command
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Refuted, Undecided
from relumax.core.errors import InputError
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.statement import equality_json
from relumax.proving import bounding as bounding_module
from relumax.proving import decide, narrow, zonotopes
from relumax.proving.bounding import Overflow, bounding_of, quick_distance
from relumax.verification.twins import twins
from tests.helpers import save_graph

SOURCE = "max(x/3 + y/7, 0.123456789x - y, 0.3, y/9 - x) - min(x + y/11, 2x/3, 1) + abs(y - 0.7)"


def decided(left, right, margin, ends=(-2, 3), seconds=20):
    """The outcome, with its point or its distance checked."""
    box = Domain.box(ends, left.inputs)
    outcome = decide(Equality(left, right, box, exact(margin)), Deadline(seconds), twins=twins)
    if isinstance(outcome, Refuted):
        assert box.nearest(outcome.point) == list(outcome.point)
        assert gap(left, right, outcome.point) > margin
    if isinstance(outcome, Proved):
        assert gap(left, right, box.high) <= outcome.distance <= margin
        assert alone(outcome.certificate).margin == outcome.distance
    return outcome


def alone(certificate):
    """The checker in plain Python, on the certificate as its file would give it."""
    return checker.Checker().check(json.loads(json.dumps(certificate)))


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


@pytest.mark.slow
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([(1, 3, 2, 1), (2, 3, 2, 1), (3, 2, 1), (8, 1, 1)]), st.integers(0, 999))
def test_margins_beside_the_true_distance(sizes, seed):
    first, second = near_pair(sizes, seed)
    distance = true_distance(first, second)
    assert quick_distance(first, second, Domain.box((-2, 3), first.inputs)) >= distance
    assert isinstance(decided(first, second, distance * Fraction(1001, 1000)), Proved)
    if distance:
        assert isinstance(decided(second, first, distance * (1 - Fraction(1, 10**20))), Refuted)


@pytest.mark.parametrize("change", [Fraction(1), Fraction(1, 10**7), Fraction(1, 10**30)])
@pytest.mark.parametrize("seed", range(2))
def test_every_estimate_holds_and_they_close_in(seed, change):
    first, second = near_pair((2, 3, 2, 1), seed, change)
    distance = true_distance(first, second)
    goal = exact(distance) * 3 + Q(1, 10**100)
    bounding = bounding_of(Equality(first, second, Domain.box((-2, 3), 2)), Deadline())
    for boxes in 1, 9, 99:
        bounding.reaches(0, Deadline(), boxes)
        assert bounding.bound >= distance
    assert bounding.reaches(float(goal), Deadline(20)) and bounding.bound >= distance


@given(st.lists(st.tuples(st.fractions(), st.floats(-1e30, 1e30)), min_size=1, max_size=9))
def test_an_enclosure_holds_the_exact_sum(terms):
    items = [checker.Enclosure([x], 0.0) for _, x in terms]
    if all(abs(w) < 1e20 for w, _ in terms):
        found = checker.combined([float(w) for w, _ in terms], items)
        assert found.low <= sum(w * Fraction(x) for w, x in terms) <= found.high


POOLED = "max({0}x + y, y - z, 2z, x) - max(relu(x - {0}y), abs(z), {0}) + min(x, y, {0}z)"


def enclosed(left, right, margin, rounds_to=(None, None)):
    """A certificate that rests on enclosures alone, however small the sides are."""
    claim = Equality(left, right, Domain.box((-2, 3), left.inputs), ZERO, rounds_to)
    bounding = bounding_of(claim, Deadline())
    assert bounding.reaches(margin, Deadline(60))
    head = {"format": checker.FORMAT, "version": 2, "margin": str(exact(bounding.bound))}
    return head | equality_json(claim, Deadline()) | {"steps": [bounding.step()]}


@pytest.mark.parametrize("has_symbols", [False, True])
@pytest.mark.parametrize("rounds_to", [None, "float16"])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 140, 142])
def test_the_twin_in_numpy_gives_the_checkers_bound(seed, rounds_to, has_symbols):
    first, second = near_pair((3, 5, 4, 2), seed)
    if seed == 2:
        second = near_pair((3, 4, 2), seed)[0]
    if seed == 3:
        first, second = (Function.parse(POOLED.format(c)) for c in ("1.5", "1.51"))
    certificate = enclosed(first, first if rounds_to else second, 1e9, (None, rounds_to))
    claim = checker.Checker().claim(certificate)
    walk = checker.Walk(claim, dict(certificate["steps"][0]["partners"]), lambda: None)
    splits = [0, 1, None, None, 2, 2, None, None, None]
    boxes = list(checker.leaves(checker.box_around(claim.domain, 3), splits))
    for part in [boxes, *([box] for box in boxes)]:
        plain, quick = (
            module.farthest(walk, part, has_symbols, lambda: None)
            for module in (checker, zonotopes)
        )
        assert quick == pytest.approx(plain, rel=2e-7)


def halved_margin(certificate):
    certificate["margin"] = str(Fraction(certificate["margin"]) / 2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (halved_margin, "passes the margin"),
        (lambda c: c.update(margin="-1"), "negative"),
        (lambda c: c.update(version=1), "not version 2"),
        (lambda c: c.pop("margin"), "passes the margin"),
        (lambda c: c["domain"].pop(), "no box"),
        (lambda c: c["steps"][0]["splits"].pop(), "leave a part"),
        (lambda c: c["steps"][0].update(splits=[None]), "passes the margin"),
        (lambda c: c["steps"][0].update(splits=[7, None, None]), "no such number"),
        (lambda c: c["steps"][0].update(partners=[]), "passes the margin"),
        (lambda c: c["steps"][0].update(partners=[[2, 9]]), "malformed"),
        (lambda c: c["left"].update(rounds_to="float32"), "does not apply"),
        (lambda c: c["right"].update(rounds_to="float8"), "float type"),
        (lambda c: c["right"].update(rounds_to="float16"), "passes the margin"),
        (lambda c: c["right"]["outputs"][0].update(bias=str(2**300)), "too large"),
    ],
)
def test_a_changed_bound_is_rejected(change, words):
    first, second = near_pair((2, 3, 2, 1), 0)
    certificate = enclosed(first, second, 1.2 * float(distance_of_seed_0()))
    alone(certificate)
    change(certificate)
    with pytest.raises(checker.Rejected, match=words):
        alone(certificate)


@cache
def distance_of_seed_0():
    return true_distance(*near_pair((2, 3, 2, 1), 0))


def test_no_exact_step_settles_a_side_that_rounds():
    claim = Equality(Function.parse("abs(x)"), Function.parse("max(x, -x)"))
    for steps in [], [{"step": "cells"}], [{"step": "orders"}]:
        certificate = decide(claim, Deadline()).certificate | {"steps": steps}
        alone(certificate)
        certificate["right"]["rounds_to"] = "float32"
        with pytest.raises(checker.Rejected, match="needs enclosures"):
            alone(certificate)


def as_run(left, right, margin, rounds_to, ends=(-1, 1)):
    box = ends and Domain.box(ends, left.inputs)
    return decide(Equality(left, right, box, exact(margin), rounds_to), Deadline(20))


@pytest.mark.parametrize("types", [("float32", None), (None, "float16"), ("float16", "float32")])
def test_a_side_as_it_runs(types):
    first, second = near_pair((2, 3, 2, 1), 1, Fraction(1, 10**9))
    certificate = as_run(first, second, 10, types).certificate
    theorem = alone(certificate)
    assert theorem.rounds_to == list(types) and "as it runs in" in checker.summary(certificate)
    assert not isinstance(as_run(first, second, "1e-7", types), Proved)
    halved_margin(certificate)
    with pytest.raises(checker.Rejected, match="two halves"):
        alone(certificate)


def test_what_overflows_as_it_runs_has_no_bound():
    steep = Network.from_dense([([[1000]], None), ([[Fraction(1, 1000)]], None)])
    assert isinstance(as_run(steep, steep, 1000, (None, "float16"), (0, 10)), Proved)
    assert "overflow" in as_run(steep, steep, 1000, (None, "float16"), (0, 100)).reason


def test_the_half_beside_a_law_must_hold_its_cells():
    regions = [{"A": [[1], [-1]], "b": [2, 0], "K": [[1]], "k": [0]}]
    law, network = relumax.Law.from_regions(regions), relumax.compile("relu(x)")
    certificate = as_run(network, law, "1e-4", ("float32", None), None).certificate
    alone(certificate)
    certificate["steps"][0]["left"]["domain"][1]["bias"] = "1"
    with pytest.raises(checker.Rejected, match="leaves the domain"):
        alone(certificate)


@pytest.mark.parametrize("sizes", [(2, 3, 2, 1), (8, 1, 1)])
def test_the_ends_of_a_distance_meet(sizes):
    first, second = near_pair(sizes, 0)
    found = narrow(Equality(first, second, Domain.box((-2, 3), sizes[0])), Deadline(60))
    assert found.lower == gap(first, second, found.point)
    assert found.lower <= true_distance(first, second) <= found.upper.distance <= 1.1 * found.lower


def test_a_certificate_states_its_theorem():
    def said(left, right, *more):
        return checker.summary(decide(Equality(left, right, *more), Deadline()).certificate)

    five = Function.maximum(5)
    assert "layers: 2, maxima: 10 + 6" in said(relumax.build(5), five)
    assert "layers: 3, maxima: 8 + 5 + 3" in said(relumax.build(5, method="tree"), five)
    sides = map(Function.parse, ["abs(x)", "1.001x"])
    assert said(*sides, Domain.box((0, 2), 1), Q(1)).splitlines() == [
        "left is within 0.002 of right where x >= 0, -x + 2 >= 0.",
        "  left: max(x, -x)",
        "  right: 1001/1000*x",
    ]


def test_an_overflow_bounds_nothing_and_cells_take_over():
    first, second = near_pair((1, 3, 1), 0)
    ends = (-(10**400), 10**400)
    with pytest.raises(Overflow):
        quick_distance(first, second, Domain.box(ends, 1))
    assert isinstance(decided(first, second, 10**401, ends), Proved)


@pytest.mark.parametrize("numbers", [1, 30, 100, 300, 1000])
def test_a_quick_bound_stands_wherever_the_symbols_outgrow_the_memory(monkeypatch, numbers):
    monkeypatch.setattr(zonotopes, "_MAX_NUMBERS", numbers)
    first, second = near_pair((2, 3, 2, 1), 0)
    bound = quick_distance(first, second, Domain.box((-2, 3), first.inputs))
    assert bound >= max(gap(first, second, (x, y)) for x in (-2, 0, 3) for y in (-2, 0, 3)) > 0


def test_the_quick_bound_of_a_small_network_is_within_a_few_per_cent():
    first, second = near_pair((2, 3, 2, 1), 0)
    bound = quick_distance(first, second, Domain.box((-2, 3), first.inputs))
    assert isinstance(decided(first, second, bound * Q(97, 100)), Refuted)


@pytest.mark.parametrize(("sizes", "has_symbols"), [((1, 80, 1), False), ((9, *[6] * 12, 1), True)])
def test_dear_symbols_follow_only_a_loose_bound(monkeypatch, sizes, has_symbols):
    first, second = near_pair(sizes, 0)
    monkeypatch.setattr(bounding_module, "_QUICK_WORK", second.nonzeros * second.neurons)
    calls, bounds = [], zonotopes.LayeredWalk.bounds

    def noted(walk, boxes, symbols, tick):
        calls.append(symbols)
        return bounds(walk, boxes, symbols, tick)

    monkeypatch.setattr(zonotopes.LayeredWalk, "bounds", noted)
    bound = quick_distance(first, second, Domain.box((-2, 3), first.inputs))
    assert bound >= gap(first, second, [3] * first.inputs) and any(calls) == has_symbols


def test_a_search_goes_on_after_its_time_ran_out_in_the_first_symbols():
    class UntilTheFirstBound(Deadline):
        def check(self):
            if bounding.boxes:
                raise OutOfTime

    first, second = near_pair((2, 3, 2, 1), 0)
    bounding = bounding_of(Equality(first, second, Domain.box((-2, 3), 2)), Deadline())
    with pytest.raises(OutOfTime):
        bounding.reaches(0, UntilTheFirstBound())
    assert bounding.reaches(bounding.bound / 2, Deadline(20)) and len(bounding.step()["splits"]) > 1


def table(pieces, variables):
    rng = random.Random(0)
    rows = [
        [Fraction(rng.randint(-(10**18), 10**18), 10**18) for _ in range(variables)]
        for _ in range(pieces)
    ]
    return Function.from_pieces(rows, [-sum(x * x for x in row) / 2 for row in rows])


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("body", "formula", "high"),
    [
        ("y = ReduceMean<axes=[1]>(x)", "(a + b + c + d)/4", 10**38),
        ("y = Gemm<alpha=0.0009765625>(x, W)", "a + b + c + d", 10**36),
    ],
)
def test_a_sum_may_overflow_before_it_is_scaled(tmp_path, body, formula, high):
    path, weights = tmp_path / "a.onnx", np.full((4, 1), 1024, np.float32)
    save_graph(path, f"(float[1,4] x) => (float[1,1] y) {{ {body} }}", W=weights)
    assert relumax.prove(path, formula, box=(0, 10**30), within=10**40, as_run=True)
    assert not relumax.prove(path, formula, box=(0, high), within=10**40, as_run=True)


F32 = np.float32


@pytest.mark.parametrize(
    ("body", "constants", "formula"),
    [
        ("a = Mul(x, k) b = MatMul(a, W) y = Mul(b, k)", {"k": F32(4), "W": F32([[2]])}, "32x"),
        ("c = MatMul(u, v) y = Add(x, c)", {"u": F32([[2, 3]]), "v": F32([[1], [1]])}, "x + 5"),
        (
            "W = DequantizeLinear(Q, s) y = MatMul(x, W)",
            {"Q": np.int8([[6]]), "s": F32(0.5)},
            "3x",
        ),
    ],
)
def test_a_model_that_the_optimiser_changes_is_not_taken_as_it_runs(run, body, constants, formula):
    save_graph("a.onnx", f"(float[1,1] x) => (float[1,1] y) {{ {body} }}", **constants)
    assert run("prove a.onnx --box 0..1 --within 1", formula).status == 0
    assert run("prove a.onnx --box 0..1 --within 1 --as-run", formula).refused("optimiser")


def test_a_property_names_and_shapes_its_inputs(run):
    def declare(*inputs):
        heads = " ".join(f"(declare-input {name} real {shape})" for name, shape, _ in inputs)
        bounds = [
            f"(assert (>= {name}{list(at)} 0)) (assert (< {name}{list(at)} {high}))"
            for name, shape, high in inputs
            for at in np.ndindex(*shape)
        ]
        Path("p.vnnlib").write_text(f"(declare-network f {heads}) {' '.join(bounds)}")

    save_graph("a.onnx", "(float[1,1] u, float[1,1] v) => (float[1,1] y) { y = Max(u, u) }")
    declare(("v", [1, 1], 1), ("u", [1, 1], 100))
    assert run("prove a.onnx 0 --box p.vnnlib --within 2").status == 1
    assert run("prove a.onnx 0 --box p.vnnlib --within 100").status == 0
    declare(("v", [1, 1], 1), ("w", [1, 1], 100))
    assert run("prove a.onnx 0 --box p.vnnlib --within 2").refused("only some")
    save_graph("b.onnx", "(float[1,2,3] x) => (float[1,2,3] y) { y = Relu(x) }")
    declare(("X", [1, 3, 2], 1))
    assert run("prove b.onnx b.onnx --box p.vnnlib").refused("shapes")


def test_a_rounded_bias_does_not_hide_another_operator(run):
    for name, bend, bias in ("a", "Relu", F32(1)), ("b", "Abs", np.nextafter(F32(1), F32(2))):
        body = f"bent = {bend}(x) y = Add(bent, c)"
        save_graph(f"{name}.onnx", f"(float[1,3] x) => (float[1,3] y) {{ {body} }}", c=bias)
    report = run("prove a.onnx b.onnx --json").json
    assert (report["parts_at"], report["only_rounding"]) == ("bent", False)
