import random
from fractions import Fraction

import numpy as np
import pytest

from relumax import Affine, InputError, Law, Network, build, compile, save, verify
from relumax.core.compose import combined
from relumax.core.rational import exact
from tests.helpers import weight_places, with_weight

CAPS = {"float64": 2.0**-32, "float32": 2.0**-10}


def sample(source, *reference, **options):
    return verify(source, *reference, prove=False, **options)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("layout", ["dense", "compact"])
@pytest.mark.parametrize("n", [1, 2, 5, 29, 83])
def test_our_files_pass(tmp_path, n, layout, dtype):
    network = build(n)
    save(network, tmp_path / "a.onnx", dtype=dtype, layout=layout)
    report = sample(tmp_path / "a.onnx", samples=60)
    assert (report.verdict, report.inputs, report.widths) == ("tested", n, network.widths)
    assert report.tests.tolerance <= CAPS[dtype]


@pytest.mark.parametrize("n", [5, 11, pytest.param(29, marks=pytest.mark.slow)])
def test_a_weight_off_by_a_part_in_a_million_fails(n):
    network = build(n)
    for place in random.Random(n).sample(weight_places(network), 20):
        wrong = with_weight(network, *place, lambda w: w * (1 + exact(2**-20)))
        case = sample(wrong).counterexample
        assert (
            case.actual == wrong.evaluate_exact(case.input) != case.expected == (max(case.input),)
        )


def test_a_noisy_file_cannot_raise_the_tolerance_past_the_cap():
    huge = 2.0**45  # max(a, b), plus and minus a huge multiple of ReLU(a)
    hidden = [[1, -1], [0, 1], [0, -1], [huge, 0], [huge, 0]]
    tests = sample(Network.from_dense([(hidden, None), ([[1, 1, -1, 1, -1]], None)])).tests
    assert tests.tolerance == CAPS["float64"] and not tests.rounds_within_cap
    assert not all(family.passed for family in tests.families)


def test_the_seed_fixes_the_report():
    first, again, other = (sample(build(11), seed=s, samples=50).tests for s in (1, 1, 2))
    assert first == again != other


def test_a_reference_function():
    network = Network.from_dense([([[1], [-1]], [-1, 1]), ([[1, 1], [1, 0]], None)])
    right = sample(network, lambda x: np.hstack([abs(x - 1), np.maximum(x - 1, 0)]))
    assert right.verdict == "tested"
    assert sample(network, lambda x: np.hstack([abs(x - 1), x])).verdict == "refuted"
    with pytest.raises(InputError, match="2 outputs"):
        sample(network)


@pytest.mark.slow
def test_counts_shrink_for_a_large_network():
    assert sample(build(30000, method="tree")).tests.shrunk
    assert not sample(build(5)).tests.shrunk


def test_the_integer_range_is_safe_and_can_be_empty(tmp_path):
    def exact_range(network, dtype):
        save(network, tmp_path / "a.onnx", dtype=dtype)
        return sample(tmp_path / "a.onnx", samples=1).tests.integer_range

    network = build(11)
    bound = exact_range(network, "float32")
    assert 100 < bound < exact_range(network, "float64")
    rows = np.random.default_rng(0).choice([-bound, 1 - bound, bound - 1, bound], (500, 11))
    values = rows.astype(np.float32)
    for index, factor in enumerate(network.collapsed().factors):
        values = (values.clip(0) if index else values) @ factor.dense()[0].T.astype(np.float32)
    assert np.array_equal(values[:, 0], rows.max(axis=1))
    assert exact_range(Network.from_dense([([[1 / 3, 1]], None)]), "float64") == 0


def test_families_are_what_they_say():
    network, stages, rows = build(5), [], {}

    def largest(x):
        rows.setdefault(stages[-1].removeprefix("testing "), x)
        return x.max(axis=1)

    sample(network, largest, samples=30, progress=stages.append)
    assert set(rows["each index winning"].argmax(axis=1)) == set(range(5))
    assert len(np.unique(rows["all orders"].argsort(axis=1), axis=0)) == 120
    ties = rows["ties of two, three, all"]
    assert {2, 3, 5} <= set((ties == ties.max(axis=1, keepdims=True)).sum(axis=1))
    assert rows["all negative"].max() < 0
    *hidden, _ = network.preactivations(rows["network's breakpoints"])
    assert np.median(abs(np.vstack(hidden)).min(axis=0)) < 1e-12


@pytest.mark.parametrize(("where", "source"), [(20, []), (1e7, ["max(a, b, c, d)"])])
def test_a_thin_ridge_is_found_at_the_networks_breakpoints(where, source):
    sides = [[1, 2, -3, 3], [-1, -2, 3, -3]], [-where, where]
    ridge = Network.from_dense([sides, ([[-1, -1]], [where / 10**6]), ([[1]], None)])
    wrong = combined([build(4), ridge], Affine.from_dense([[1, 1]]))
    assert sample(wrong, *source).verdict == "refuted"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_test_input_lies_in_a_cell(tmp_path, dtype):
    """The network is far off just one last place outside the cells, where |y| <= |x| <= 1/3."""
    walls = [[[s, 0], [-s, 1], [-s, -1]] for s in (1, -1)]
    law = Law.from_regions([{"A": A, "b": ["1/3", 0, 0], "K": [[1, 0]], "k": [0]} for A in walls])
    last = {"float32": np.nextafter(np.float32(1 / 3), np.float32(0)), "float64": 1 / 3}[dtype]
    outside = f"relu(abs(x) - {Fraction(float(last))}) + relu(abs(y) - abs(x))"
    save(compile(f"x + 2^50 * ({outside})", as_written=True), tmp_path / "a.onnx", dtype=dtype)
    families = sample(tmp_path / "a.onnx", law, samples=40).tests.families
    assert [(each.cases, each.passed) for each in families] == [(40, True), (5, True), (40, True)]


def test_a_law_that_holds_no_float_is_refused(tmp_path):
    third = Fraction(1, 3)
    ends = {"A": [[1], [-1]], "b": [third + Fraction(1, 10**20), -third]}
    law = Law.from_regions([ends | {"K": [[1]], "k": [0]}])
    with pytest.raises(InputError, match="no point of float64"):
        sample(compile("x"), law)
    with pytest.raises(InputError, match="no point of float64"):
        save(compile(law), tmp_path / "a.onnx")


def test_a_large_network_that_ruins_floats_is_still_evaluated_exactly(tmp_path):
    """Numpy loses the inputs to the offset just as the file does."""
    n, offset = 1000, 1e20
    layers = [(np.ones((2, n)) * [[1], [0]], [offset, offset]), ([[1, -1]], None)]
    with pytest.raises(InputError, match="would ruin"):
        save(Network.from_dense(layers), tmp_path / "a.onnx")
