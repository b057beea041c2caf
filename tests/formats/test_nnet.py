from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relumax import InputError, Network, build, load, save
from tests.helpers import networks, points


@settings(max_examples=15)
@given(networks(), st.data())
def test_nnet_round_trips(tmp_path, network, data):
    written, x = save(network, tmp_path / "a.nnet"), data.draw(points(network.inputs))
    assert load(tmp_path / "a.nnet").evaluate_exact(x) == written.network.evaluate_exact(x)
    assert written.rounding or written.network.evaluate_exact(x) == network.evaluate_exact(x)


NORMALISED = "// title\n1,1,1,1,\n1,1,\n0,\n-9,\n9,\n1,10,\n2,4,\n3,\n5,\n"


def test_nnet_normalisation_and_saved_variants(tmp_path):
    for text in NORMALISED, "\ufeff" + NORMALISED.replace(",\n", "\r\n\r\n").replace(",", ", "):
        (tmp_path / "a.nnet").write_bytes(text.encode())
        assert load(tmp_path / "a.nnet").evaluate_exact([7]) == ((3 * (7 - 1) / 2 + 5) * 4 + 10,)


@pytest.mark.parametrize(
    "text",
    [
        NORMALISED[:-3],
        NORMALISED.replace("1,1,1,1,", "1.5,1,1,1,"),
        NORMALISED.replace("1,1,1,1,", "1,1.5,1,1,"),
        NORMALISED + "1,\n",
        NORMALISED.replace("2,4", "0,4"),
        NORMALISED.replace("3,", "three,"),
        NORMALISED.replace("\n1,1,\n", "\n1,2,\n"),
        "1,1,1000000000000,1\n1,1000000000000\n0\n0\n1\n0,0\n1,1\n",
    ],
)
def test_malformed_nnet(tmp_path, text):
    (tmp_path / "a.nnet").write_text(text)
    with pytest.raises(InputError):
        load(tmp_path / "a.nnet")


def loaded(tmp_path, text):
    (tmp_path / "a.nnet").write_text(text)
    return load(tmp_path / "a.nnet")


@pytest.mark.parametrize("word", ["0.1", "1.00000000000000000001", "9007199254740993", "1E-400"])
def test_a_decimal_means_that_decimal(tmp_path, word):
    text = f"1,1,1,1,\n1,1,\n0,\n-inf,\ninf,\n{word},0,\n1,{word},\n{word},\n{word},\n"
    c = Fraction(word)
    assert loaded(tmp_path, text).evaluate_exact([7]) == ((c * (7 - c) + c) * c,)


def test_our_own_decimals_are_floats(tmp_path):
    released = "// A ReLU network, written by relumax. Inputs and outputs are not normalised.\n"
    released += "1,1,1,1,\n1,1,\n0,\n-3.4e+38,\n3.4e+38,\n0.0,0.0,\n1.0,1.0,\n0.1,\n0.0,\n"
    assert loaded(tmp_path, released).evaluate_exact([1]) == (Fraction(0.1),)
    save(Network.from_dense([([[0.1]], None)]), tmp_path / "b.nnet")
    assert (tmp_path / "b.nnet").read_text() == released


def test_verdicts_follow_the_decimals(run):
    head = "2,2,1,3,\n2,3,1,\n0,\n-inf,-inf,\ninf,inf,\n0,0,0,\n1,1,1,\n"
    Path("a.nnet").write_text(head + "0.1,-0.1,\n0,1,\n0,-1,\n0,\n0,\n0,\n10,1,-1,\n0,\n")
    assert run("verify a.nnet --json").json["verdict"] == "proved"
    save(build(2), "a.nnet")
    *start, weights, bias = Path("a.nnet").read_text().splitlines()
    weights = weights.replace("1.0,", "1.00000000000000000001,", 1)
    Path("a.nnet").write_text("\n".join([*start, weights, bias]))
    assert run("verify a.nnet").status == 1


def test_thirds_that_another_tool_rounded_are_still_seen_as_rounded(run):
    run("build --n 6 --depth 2 --out a.nnet")
    Path("a.nnet").write_text(Path("a.nnet").read_text().partition("\n")[2])
    report = run("verify a.nnet --samples 20 --json").json
    assert (report["verdict"], report["rounded"]) == ("tested", True)


NO_OUTPUT_MEAN = (
    "// two inputs\n2,2,1,2,\n2,2,1,\n0,\n-9,-9,\n9,9,\n1,-2,\n2,4,\n"
    "1,2,\n-1,0.5,\n0.25,\n0,\n3,-1,\n1,\n"
)


def test_files_of_other_tools(tmp_path):
    for text in NO_OUTPUT_MEAN, NO_OUTPUT_MEAN.replace("0.25,\n0,", "0.25,0, // biases"):
        assert loaded(tmp_path, text).evaluate_exact([3, 2]) == (10.75,)
    each_output = "1,1,2,2\n1,2\n0\n-9\n9\n0,10,20\n1,2,3\n1\n1\n0\n0\n"
    assert loaded(tmp_path, each_output).evaluate_exact([1]) == (12, 23)


@pytest.mark.parametrize(
    ("old", "new", "cause", "is_cut"),
    [
        ("-1,0.5,", "-1,0.5,7,", "line 10 should hold a row of layer 1: 2 numbers, not 3", False),
        ("-1,0.5,", "-1,", "line 10 should hold a row", False),
        ("-1,0.5,", "-1,nan,", "line 10: 'nan'", False),
        ("-1,0.5,", "-1,1/2,", "line 10: '1/2'", False),
        ("2,4,", "2,4,1,", "line 8 should hold the ranges", False),
        ("\n2,2,1,\n", "\n2,2.5,1,\n", "whole numbers", False),
        ("3,-1,\n1,\n", "3,-1,\n", "ends before the biases of layer 2", True),
        ("3,-1,\n1,\n", "3,", "line 13", True),
    ],
)
def test_errors_give_the_true_cause(tmp_path, old, new, cause, is_cut):
    with pytest.raises(InputError, match=cause) as error:
        loaded(tmp_path, NO_OUTPUT_MEAN.replace(old, new))
    assert ("cut short" in str(error.value)) == is_cut


LIMITED = (
    "// limits\n2,1,1,1,\n1,1,1,\n0,\n0.0,\n1.0,\n0.0,0.0,\n1.0,1.0,\n1.0,\n0.0,\n1.0,\n0.0,\n"
)


def test_limits_are_part_of_the_function(run):
    Path("a.nnet").write_text(LIMITED)
    assert run("prove a.nnet", "clip(x, 0, 1)").status == 0
    assert run("prove a.nnet relu(x)").status == 1
    assert run("prove a.nnet relu(x) --box 0..1").status == 0
    for name in "b.onnx", "b.npz", "b.json":
        assert run(f"export a.nnet --out {name}").status == 0
        assert load(name).evaluate([[5], [0.5]]).tolist() == [[1], [0.5]]


@pytest.mark.parametrize("text", [LIMITED, NORMALISED, NO_OUTPUT_MEAN])
def test_a_copy_keeps_the_limits_in_its_header(run, text):
    Path("a.nnet").write_text(text)
    assert run("export a.nnet --out b.nnet").status == run("prove a.nnet b.nnet").status == 0

    def header(name):
        lines = Path(name).read_text().splitlines()[1:6]
        return [[float(word) for word in line.split(",")[:-1]] for line in lines]

    assert header("b.nnet") == header("a.nnet")


@pytest.mark.filterwarnings("ignore:Tensorflow parser")
def test_marabou_clips_the_copy_too(run):
    reader = pytest.importorskip("maraboupy.Marabou")
    Path("a.nnet").write_text(LIMITED)
    save(load("a.nnet"), "b.nnet")
    for name in "a.nnet", "b.nnet":
        network = reader.read_nnet(name)
        assert network.evaluateNNet(np.array([5.0]), normalize_inputs=True).tolist() == [1]


def test_wide_and_one_sided_limits_cost_no_digits(run):
    Path("a.nnet").write_text("1,2,1,2\n2,1\n0\n-1e30,0\n1e30,inf\n0,0,0\n1,1,1\n1,1\n0\n")
    assert run("export a.nnet --dtype float32 --out b.onnx").status == 0
    assert load("b.onnx").evaluate([[0.25, -3], [0.25, 3]]).tolist() == [[0.25], [3.25]]


@pytest.mark.parametrize("low", ["2.0", "inf", "nan"])
def test_limits_that_hold_nothing_are_refused(tmp_path, low):
    with pytest.raises(InputError, match=r"line 5|leave it no value"):
        loaded(tmp_path, LIMITED.replace("0,\n0.0,\n1.0,", f"0,\n{low},\n1.0,", 1))
