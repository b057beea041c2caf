import pytest

import relumax
from relumax import Network, save, verify

MAX = [([[1, -1], [0, 1], [0, -1]], None), ([[1, 1, -1]], None)]
BENT_FAR_OUT = [([[1, -1], [0, 1], [0, -1], [1, 0]], [0, 0, 0, -(2**34)]), ([[1, 1, -1, 1]], None)]


@pytest.mark.parametrize(
    "layers, source",
    [
        (MAX, "max(a,b) + max(0, 1 - abs(a - 1e6))"),
        (MAX, "max(a, b, -1e20)"),
        (BENT_FAR_OUT, "max(a, b)"),
    ],
)
def test_a_difference_far_from_the_origin_refutes(tmp_path, layers, source):
    network = Network.from_dense(layers)
    save(network, tmp_path / "a.onnx", dtype="float32")
    report = verify(tmp_path / "a.onnx", source)
    assert report.verdict == "refuted"
    case = report.counterexample
    assert network.evaluate_exact(case.input) == case.actual != case.expected


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "source",
    [
        "max(a,b) + max(0, 1 - abs(a - 1e6))",
        "max(a,b) + max(0, 1 - abs(a - 2e6))",
        "max(1.00000005*a, b, -1024.05)",
        "max(0.1*a + 1e7/3, b/7) - max(0.3*a, 1e5*b - 0.7)",
        "max(a, b) + 1e-50*a",
    ],
)
def test_rounded_weights_do_not_refute(tmp_path, source, dtype):
    save(relumax.compile(source), tmp_path / "a.onnx", dtype=dtype)
    assert verify(tmp_path / "a.onnx", source, samples=20).verdict != "refuted"
