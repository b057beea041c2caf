import json
import zipfile
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relumax import InputError, Network, Refusal, build, load, load_identity, save
from relumax.formats.onnx.runtime import Session
from tests.helpers import FIXTURES, exact_points, networks, points

KINDS = [("a.json", "auto"), ("a.npz", "auto"), ("a.onnx", "dense"), ("a.onnx", "compact")]


@settings(max_examples=15)
@given(networks(), st.sampled_from(KINDS), st.data())
def test_round_trips_keep_the_function(tmp_path, network, kind, data):
    written = save(network, tmp_path / kind[0], layout=kind[1])
    again, x = load(tmp_path / kind[0]), data.draw(points(network.inputs))
    assert again.widths == network.widths
    assert again.evaluate_exact(x) == written.network.evaluate_exact(x)
    assert written.rounding or again.evaluate_exact(x) == network.evaluate_exact(x)


@settings(max_examples=15)
@given(networks(), st.sampled_from(["dense", "compact"]))
def test_onnxruntime_agrees(tmp_path, network, layout):
    save(network, tmp_path / "a.onnx", layout=layout)
    rows = np.random.default_rng(0).standard_normal((5, network.inputs))
    (y,) = Session(tmp_path / "a.onnx").run({"x": rows})
    assert y == pytest.approx(network.evaluate(rows), abs=1e-6)


@settings(max_examples=15)
@given(networks(), st.sampled_from(["float64", "float32"]))
def test_compact_files_load_with_the_optimiser_on(tmp_path, network, dtype):
    save(network, tmp_path / "a.onnx", layout="compact", dtype=dtype)
    rows = np.random.default_rng(0).standard_normal((5, network.inputs)).astype(dtype)
    (y,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"x": rows})
    assert y == pytest.approx(network.evaluate(rows), rel=1e-3, abs=1e-2)


@pytest.mark.parametrize(("n", "depth"), [(2, 1), (6, 2), (29, 4)])
def test_compact_files_need_no_fused_matmul_in_float64(tmp_path, n, depth):
    """onnxruntime 1.20 makes that operator as later ones do, but cannot run it."""
    save(build(n, depth=depth), tmp_path / "a.onnx", layout="compact")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "b.onnx")
    onnxruntime.InferenceSession(tmp_path / "a.onnx", options)
    operators = {node.op_type for node in onnx.load(tmp_path / "b.onnx").graph.node}
    assert "Relu" in operators and "FusedMatMul" not in operators


@pytest.mark.parametrize("version", [1.0, "1", "1.0"])
def test_a_version_in_another_spelling(tmp_path, version):
    document = json.loads((FIXTURES / "network-v1.json").read_text()) | {"version": version}
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert load(tmp_path / "a.json").widths == (2,)
    np.savez(tmp_path / "a.npz", **{"0.weight": np.eye(2), "format_version": version})
    assert load(tmp_path / "a.npz").inputs == 2
    identity = {"format": "relumax-identity", "version": version, "n": 2}
    (tmp_path / "b.json").write_text(json.dumps(identity | {"linear": [[0, 1, "1"]], "hinges": []}))
    assert load_identity(tmp_path / "b.json").n == 2


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("name", "layout"), KINDS)
def test_thirds_are_stored_exactly_and_bytes_repeat(tmp_path, name, layout, dtype):
    network, path, contents = build(18, depth=3), tmp_path / name, []
    for _ in range(2):
        assert save(network, path, dtype=dtype, layout=layout).rounding is None
        contents.append(path.read_bytes())
    assert contents[0] == contents[1]
    again = load(path)
    for x in exact_points(18, 2):
        assert again.evaluate_exact(x) == (max(x),)


@pytest.mark.parametrize(("n", "depth", "tail"), [(5, 2, []), (6, 2, ["Div"])])
def test_dense_is_the_textbook_chain(tmp_path, n, depth, tail):
    save(build(n, depth=depth), tmp_path / "a.onnx")
    graph = onnx.load(tmp_path / "a.onnx").graph
    assert [node.op_type for node in graph.node] == ["Gemm", "Relu"] * 2 + ["Gemm", *tail]
    shapes = [value.type.tensor_type.shape.dim for value in (*graph.input, *graph.output)]
    assert [[d.dim_param or d.dim_value for d in s] for s in shapes] == [["batch", n], ["batch", 1]]


@pytest.mark.slow
def test_auto_layout_and_the_dense_limit(tmp_path):
    assert save(build(29), tmp_path / "a.onnx").layout == "dense"
    large = build(20000, method="tree")
    assert save(large, tmp_path / "a.onnx").layout == "compact"
    for name, layout in (
        ("b.npz", "auto"),
        ("b.onnx", "dense"),
        ("b.tex", "auto"),
    ):
        with pytest.raises(Refusal, match="too large"):
            save(large, tmp_path / name, layout=layout)
    assert [file.name for file in tmp_path.iterdir()] == ["a.onnx"]


def test_rounding_is_reported(tmp_path):
    network = Network.from_dense([([[1 + Fraction(1, 2**30), 1]], None)])
    assert save(network, tmp_path / "a.onnx").rounding is None
    rounding = save(network, tmp_path / "a.onnx", dtype="float32").rounding
    assert (rounding.count, rounding.largest) == (1, pytest.approx(2**-30))


@pytest.mark.parametrize("name", ["network-v1.json", "network-v1.npz"])
def test_released_files_open(name):
    network = load(FIXTURES / name)
    assert network.widths == (2,)
    assert network.evaluate_exact([3, "1/4"]) == (Fraction(71, 12), Fraction(-11, 8))


def test_npz_follows_the_documented_recipe(tmp_path):
    save(build(6, depth=2), tmp_path / "a.npz")
    arrays, x = np.load(tmp_path / "a.npz"), np.array([3, -1, 4, 1, -5, 2.5])
    for k in 0, 2:
        x = np.maximum(arrays[f"{k}.weight"] @ x + arrays[f"{k}.bias"], 0)
    assert (arrays["4.weight"] @ x + arrays["4.bias"]) / arrays["divisors"] == [4]


def test_formula(tmp_path):
    network = Network.from_dense([([[1, -1], [0, 2]], [0, -1]), ([[Fraction(1, 3), 1]], [5])])
    save(network, tmp_path / "a.tex")
    text = (tmp_path / "a.tex").read_text()
    assert r"h^{(1)}_{2} &= \relu\bigl(2x_{2} - 1\bigr)" in text
    assert r"y &= \tfrac{1}{3}h^{(1)}_{1} + h^{(1)}_{2} + 5" in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"version": 2.0}, "Upgrade"),
        ({"version": None}, "version is missing"),
        ({"version": 0}, "never had"),
        ({"version": True}, "never had"),
        ({"version": "nan"}, "never had"),
        ({"format": "other"}, "right file"),
        ({"inputs": 10**9}, "inputs"),
        ({"inputs": 1}, "column 1"),
        ({"layers": [{"factors": [{"rows": [{"0": "1/0"}]}]}]}, "finite number"),
        ({"layers": [{"factors": [{"rows": [{"-1": "1"}]}]}]}, "column -1"),
        ({"layers": [{}]}, "factors"),
        ({"layers": 3}, "not a network"),
    ],
)
def test_malformed_json(tmp_path, change, message):
    document = json.loads((FIXTURES / "network-v1.json").read_text()) | change
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"0.weight": np.eye(2), "format_version": 2}, "Upgrade"),
        ({"weights": np.eye(2)}, "unknown"),
        ({"0.weight": np.eye(2), "1.weight": np.eye(2)}, "numbered"),
        ({"0.weight": np.array([[None]])}, "holds object"),
    ],
)
def test_malformed_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.npz")


def test_npz_that_declares_a_huge_array(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as file, file.open("0.weight.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="declares more"):
        load(tmp_path / "a.npz")


@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.data())
def test_damaged_files_are_read_or_refused(tmp_path, kind, data):
    path = tmp_path / kind[0]
    save(build(3), path, layout=kind[1])
    content = bytearray(path.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : data.draw(st.sampled_from([at + 1, None]))] = data.draw(st.binary(max_size=1))
    path.write_bytes(content)
    try:
        assert load(path).inputs >= 1
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and len(str(error).splitlines()) <= 2
