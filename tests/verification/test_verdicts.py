from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relumax import Affine, Network, build, compile, formats, load, save, verify
from relumax.core.compose import combined
from relumax.core.deadline import Deadline
from relumax.core.rational import exact
from relumax.formats.floats import rounded
from relumax.formats.onnx import reader as onnx_reader
from relumax.formats.storage import Storage
from relumax.proving.bounding import relative_distance
from relumax.proving.strategies import STRATEGIES
from relumax.verification import verdict as verdicts
from tests.helpers import networks, points, small_fractions, with_weight

TINY = Fraction(1, 2**70)
SUM = Affine.from_dense([[1, 1]])


def test_proved_skipped_and_undecided(run):
    run("build --n 29 --out a.onnx")
    outcomes = {
        "": (0, "proved", "PROVED"),
        "--prove": (0, "proved", "PROVED"),
        "--no-prove": (0, "tested", "Sampling is not a proof"),
        "--time-limit 0": (0, "tested", "NOT PROVED"),
        "--time-limit 0 --prove": (3, "tested", "NOT PROVED"),
    }
    for flags, (status, verdict, words) in outcomes.items():
        text, report = (run(f"verify a.onnx --samples 9 {flags} {more}") for more in ("", "--json"))
        assert (text.status, report.status, report.json["verdict"]) == (status, status, verdict)
        assert words in text.text
    assert run("verify a.onnx --time-limit nan").refused("seconds")


def test_a_larger_network_gets_more_time_for_its_proof(run, monkeypatch):
    assert [verdicts.unasked_proof_seconds(size) for size in (179, 55_000, 10**6)] == [10, 55, 60]
    run("build --n 29 --out a.onnx")
    monkeypatch.setattr(verdicts, "unasked_proof_seconds", lambda neurons: 0)
    assert run("verify a.onnx --samples 9 --json").json["verdict"] == "tested"
    assert run("verify a.onnx --samples 9 --time-limit 60 --json").json["verdict"] == "proved"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ["a.onnx", "a.npz", "a.nnet"])
def test_rounded_thirds(run, name, dtype):
    save(rounded(build(6, depth=2).undivided(), dtype, "dense").network, name, dtype=dtype)
    result = run(f"verify {name}")
    assert result.status == 0 and "one unit in the last place" in result.text
    lenient, strict = (run(f"verify {name} --json {flag}") for flag in ("", "--prove"))
    assert (lenient.json["verdict"], lenient.json["rounded"]) == ("tested", True)
    assert (strict.status, strict.json["verdict"]) == (1, "refuted")


@pytest.mark.parametrize(("ulps", "status"), [(1, 0), (2, 1), (1000, 1)])
def test_an_error_too_small_for_the_tests_refutes(run, ulps, status):
    network = build(4)
    save(with_weight(network, 2, 0, 0, lambda w: w * (1 + ulps * exact(2**-52))), "a.onnx")
    result = run("verify a.onnx --json")
    case = {k: list(map(Fraction, v)) for k, v in result.json["counterexample"]["exact"].items()}
    assert result.status == status
    assert [*load("a.onnx").evaluate_exact(case["input"])] == case["actual"] != case["expected"]


def test_exact_files_get_no_allowance(run):
    save(with_weight(build(4), 2, 0, 0, lambda w: w * (1 + exact(2**-60))), "a.json")
    assert run("verify a.json").status == 1


def max_of_two(constants, tail):
    return onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 13]> g (float[N,2] x) => (float[N,1] y) '
        f"<float[2,3] W = {{1,0,0,-1,1,-1}}, float[3,1] V = {{1,1,-1}}{constants}> "
        f"{{ h = MatMul(x, W)\n r = Relu(h)\n m = MatMul(r, V)\n {tail} }}"
    )


@pytest.mark.parametrize("gain", [2**30, 2**23, 2**16])
def test_an_amplified_ulp_is_not_rounding(run, gain):
    """With the first gain this is 129 times max."""
    constants = f", float A = {{1.00000011920928955}}, float G = {{{gain}}}"
    tail = "a = Mul(m, A)\n d = Sub(a, m)\n e = Mul(d, G)\n y = Add(m, e)"
    onnx.save(max_of_two(constants, tail), "a.onnx")
    result = run("verify a.onnx --json")
    assert (result.status, result.json["verdict"], result.json["rounded"]) == (1, "refuted", False)


def test_an_amplified_ulp_that_the_tests_miss(run):
    """Two ReLUs that start beyond all the test inputs, and differ by one ulp times 2^60."""
    far, ulp = 2.0**100, 2.0**-52
    hidden = [[1, -1], [0, 1], [0, -1], [1, 0], [1, 0]], [0, 0, 0, -far, -far]
    second = [[1, 1, -1, 0, 0], [-1, -1, 1, 0, 0], [0, 0, 0, 1 + ulp, -1]], None
    save(Network.from_dense([hidden, second, ([[1, -1, 2.0**60]], None)]), "a.npz")
    assert run("verify a.npz --no-prove").status == 0
    result = run("verify a.npz")
    assert result.status == 1 and "not rounding" in result.text


@settings(max_examples=25)
@given(networks(), st.data())
def test_the_distance_bound_holds(network, data):
    step = data.draw(small_fractions)
    other = network.with_values(lambda w: w + exact(step) / 100 if w.numerator % 2 else w)
    bound = relative_distance(network, other, Deadline())
    x = data.draw(points(network.inputs))
    for a, b in zip(network.evaluate_exact(x), other.evaluate_exact(x), strict=True):
        assert abs(a - b) <= bound * max(1, *map(abs, x))
    assert relative_distance(network, network, Deadline()) == 0


@pytest.mark.parametrize("shift", [1, 10**30, pytest.param(10**9, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["a.json", "a.onnx"])
def test_rounding_alone_is_a_warning(run, name, shift):
    """Exactly |x|, by way of x + shift."""
    shift = float(shift)
    layers = [([[1], [-1], [-1]], [shift, -shift, 0]), ([[1, -1, 2]], [-shift])]
    formats.write(Network.from_dense(layers), Path(name), Storage())  # `save` would refuse it
    result = run(f"verify {name} --against abs(x)")
    assert result.status == 0 and "rounding alone" in result.text
    report = run(f"verify {name} --against abs(x) --json").json
    assert (report["verdict"], report["counterexample"]) == ("proved", None)
    assert report["rounds_badly"]
    wrong = run(f"verify {name} --against 1.001*abs(x) --json")
    case = wrong.json["counterexample"]["exact"]
    assert wrong.status == 1 and case["expected"] != case["actual"]


def test_a_size_cap_does_not_ask_for_more_time(run, monkeypatch):
    monkeypatch.setattr("relumax.proving.solver._MAX_TERMS", 1)
    only_z3 = [strategy for strategy in STRATEGIES if strategy.method == "z3"]
    monkeypatch.setattr("relumax.proving.strategies.STRATEGIES", only_z3)
    bump = Network.from_dense(
        [
            ([[1, 2, 3, 4], [-1, -2, -3, -4]], [Fraction(1, 7), Fraction(-1, 7)]),
            ([[-1, -1]], [TINY]),
            ([[1]], None),
        ]
    )
    save(combined([build(4), bump], SUM), "a.json")
    result = run("verify a.json --samples 5")
    assert "more time will not help" in result.text and "--time-limit" not in result.text
    assert "--time-limit" in run("verify a.json --samples 5 --time-limit 0").text


@pytest.mark.parametrize("command", ["verify a.onnx", "export a.onnx --out b.json"])
@pytest.mark.parametrize("factor", ["2", "1.001"])
def test_a_misread_file_is_refused(run, monkeypatch, command, factor):
    """The reader is made to see max in a file that scales it."""
    onnx.save(max_of_two("", "y = Identity(m)"), "max.onnx")
    onnx.save(max_of_two(f", float A = {{{factor}}}", "y = Mul(m, A)"), "a.onnx")
    real, seen = onnx_reader.read, load("max.onnx")
    monkeypatch.setattr(onnx_reader, "read", lambda *a: replace(real(*a), network=seen))
    assert run(command).refused("cannot be read reliably", "onnxruntime gives")
    assert not Path("b.json").exists()


def test_a_file_that_differs_only_in_larger_batches_is_refused(run, monkeypatch):
    onnx.save(max_of_two("", "y = Identity(m)"), "max.onnx")
    tail = "s = ReduceMean<axes=[0]>(m)\n d = Sub(m, s)\n y = Add(m, d)"
    onnx.save(max_of_two("", tail), "a.onnx")
    seen = onnx_reader.read(Path("max.onnx"))
    misread = replace(seen, onnx=replace(seen.onnx, path=Path("a.onnx")))
    monkeypatch.setattr(onnx_reader, "read", lambda *_: misread)
    assert run("verify a.onnx").refused("in a batch of 2")


BUMP = "relu(0.001 - abs(x - 12.345) - abs(y + 7.77))"


@pytest.mark.parametrize("name", ["a.json", "a.onnx", "a.nnet"])
@pytest.mark.parametrize("source", ["max(x, y)", "max(x/3, 0.1y) + 1"])
def test_a_narrow_bump_is_not_rounding(run, name, source):
    """With the second source, a rounded file differs from it nearly everywhere."""
    save(compile(f"{source} + {BUMP}"), name)
    result = run(f"verify {name} --json --against", source)
    assert (result.status, result.json["verdict"]) == (1, "refuted")
    assert result.json["counterexample"]["input"] == pytest.approx([12.345, -7.77], abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("height", [None, 0.4])
def test_a_bump_that_no_sample_meets_is_not_rounding(run, monkeypatch, height):
    """Twelve walls meet at its top, and the rounded weights differ everywhere else. The source
    has no bump, or a lower one."""
    centre, eye = np.arange(12) + 1.5, np.eye(12)
    walls = np.vstack([eye, -eye]), np.hstack([-centre, centre])
    ramp = Network.from_dense([(eye[:1], None), ([[1]], None), ([[1]], None)]) * "0.123456789"

    def bumped(top):
        bump = Network.from_dense([walls, (-np.ones((1, 24)), [top]), ([[1]], None)])
        return combined([ramp, bump], SUM)

    source = bumped(height) if height else ramp
    save(source, "source.json")
    save(source, "right.onnx", dtype="float32")
    save(bumped(0.5), "wrong.onnx", dtype="float32")
    right = run("verify right.onnx --against source.json --samples 5 --json")
    assert (right.status, right.json["verdict"], right.json["rounded"]) == (0, "tested", True)
    monkeypatch.setattr(verdicts, "LONGEST_PROOF_SECONDS", 3)
    wrong = run("verify wrong.onnx --against source.json --samples 5")
    assert wrong.status == 3 and "not proved to explain" in wrong.text


def test_a_rounded_network_that_relumax_would_not_build_is_proved_close(tmp_path):
    hidden = [[0.123456789, -1 / 3], [0, 1 / 3], [0, -1 / 3], [1, 1]]
    network = Network.from_dense([(hidden, None), ([[1, 1, -1, 0]], None)])
    save(network, tmp_path / "a.onnx", dtype="float32")
    report = verify(tmp_path / "a.onnx", "max(0.123456789x, y/3)", samples=5)
    assert (report.verdict, report.rounded) == ("tested", True)


def test_close_is_measured_against_the_outputs(run):
    """Float32 cannot hold these knots, though the error is tiny beside the inner terms."""
    Path("t.csv").write_text("t,v\n1700000000,20\n1700000060,25\n1700000120,21\n")
    run("compile t.csv --interpolate --out a.json")
    for dtype, status, verdict in ("float32", 1, "refuted"), ("float64", 0, "tested"):
        arrays = [factor.dense() for factor in load("a.json").undivided().collapsed().factors]
        stored = {
            f"{2 * index}.{name}": array.astype(dtype)
            for index, pair in enumerate(arrays)
            for name, array in zip(["weight", "bias"], pair, strict=True)
        }
        np.savez("a.npz", **stored)
        result = run("verify a.npz --against t.csv --interpolate --json")
        assert (result.status, result.json["verdict"]) == (status, verdict)
