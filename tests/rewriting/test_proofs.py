"""`prove` on a model and what `rewrite` made of it."""

from fractions import Fraction

import onnx
import pytest
from onnx import numpy_helper

from relumax import checker, formats, prove, rewrite
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality
from relumax.core.progress import silent
from relumax.proving import fanins, windows
from relumax.proving.attempt import Attempt
from relumax.proving.draft import quick_checker
from relumax.proving.strategies import decide
from tests.rewriting import zoo

SECONDS = 60
SMALL = [name for name in zoo.MODELS if name != "two_pools"]


def clipped_pool(e):
    x = e.clip(e.conv(e.input(1, 4, 4), 1, 2, [3, 3], padding=1), 0, 6)
    return e.linear(e.flatten(e.max_pool(x, 3, 2, 1), 8), 8, zoo.OUTPUTS)


def residual(e):
    """A value skips a pool, and a second pool reads the sum."""
    x = e.relu(e.conv(e.input(1, 3, 3), 1, 1, [3, 3], padding=1))
    y = e.max_pool(e.conv(x, 1, 1, [3, 3], padding=1), 3, 1, 1)
    x = e.max_pool(e.relu(e.node("Add", x, y)), 3, 2, 1)
    return e.linear(e.flatten(x, 4), 4, zoo.OUTPUTS)


def minimum(activation):
    def write(e):
        x = activation(e, e.linear(e.relu(e.linear(e.input(6), 6, 8)), 8, 15))
        return e.reduce("ReduceMin", e.view(x, zoo.OUTPUTS, 5), [2])

    return write


def dead_and_constant(e):
    """In the first window every neuron is dead, and in the second one member always wins."""
    x = e.relu(e.linear(e.input(4), 4, 3))
    weights = e.constant([[-1 - i, -1, -2] for i in range(15)], "float32")
    bias = e.constant([-1] * 5 + [99] + [1] * 9, "float32")
    x = e.relu(e.node("Gemm", x, weights, bias, transB=1))
    return e.reduce("ReduceMax", e.view(x, zoo.OUTPUTS, 5), [2])


AWKWARD = {
    "clipped_pool": clipped_pool,
    "residual": residual,
    "minimum": minimum(lambda e, x: x),
    "minimum_of_relus": minimum(zoo.Exporter.relu),
    "dead_and_constant": dead_and_constant,
}


def pair(folder, model, **options):
    onnx.save(model, folder / "a.onnx")
    rewrite(folder / "a.onnx", folder / "b.onnx", check=False, **options)
    return folder / "a.onnx", folder / "b.onnx"


def assert_certified(original, rewritten):
    """Returns the method."""
    certificate = original.with_suffix(".json")
    decision = prove(original, rewritten, certificate=certificate, time_limit=SECONDS)
    assert decision.verdict == "proved"
    quick_checker(lambda: None).check(checker.read(certificate))
    return decision.proof.method


def changed(path, name):
    """A copy in which one weight of that initializer is a little larger."""
    model = onnx.load(path)
    [tensor] = [tensor for tensor in model.graph.initializer if tensor.name == name]
    values = numpy_helper.to_array(tensor).copy()
    values.flat[values.size // 2] += 2**-10
    tensor.CopyFrom(numpy_helper.from_array(values, name))
    onnx.save(model, path.with_name("c.onnx"))
    return path.with_name("c.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_each_model_is_proved_equal_to_its_rewrite(tmp_path, name):
    assert_certified(*pair(tmp_path, zoo.model(name, dynamic=True), ops="all"))


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_each_model_is_proved_equal_to_its_plain_form(tmp_path, name):
    assert_certified(*pair(tmp_path, zoo.model(name, "dynamo", weights="dyadic"), plain=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("padded_pool_after_relu", {"depth": 3}),
        ("padded_pool_before_relu", {"groups": False}),
        ("pointnet", {"depth": 3}),
        ("maxout", {"depth": "min"}),
        ("adaptive_max_pool", {"depth": 3, "plain": True}),
        ("maxout", {"depth": 2, "plain": True}),
        ("padded_pool_before_relu", {"depth": 3, "plain": True}),
        ("padded_pool_after_relu", {"depth": 3, "plain": True}),
    ],
)
def test_other_networks_for_the_windows(tmp_path, name, options):
    files = pair(tmp_path, zoo.model(name, "dynamo", weights="dyadic"), **options)
    assert assert_certified(*files) == "matching windows"


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_windows_in_either_order(tmp_path, monkeypatch, name):
    monkeypatch.setitem(zoo.MODELS, name, AWKWARD[name])
    original, rewritten = pair(tmp_path, zoo.model(name), ops="all", depth="min")
    assert assert_certified(rewritten, original) == "matching windows"


def test_the_checker_alone_accepts_the_certificate(tmp_path):
    assert_certified(*pair(tmp_path, zoo.model("maxout"), depth=2))
    assert checker.main([str(tmp_path / "a.json")]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pool_before_relu", "uneven_pool", "two_pools", "leaky_relu"])
def test_a_rounded_plain_model_is_proved_within_a_margin(tmp_path, name):
    files = pair(tmp_path, zoo.model(name), plain=True)
    decision = prove(*files, box=(-1, 1), within="1e-4", time_limit=SECONDS)
    assert decision.verdict == "proved" and 0 < decision.proof.distance <= Fraction(1, 10**4)


def test_a_rounded_plain_model_is_not_equal_or_within_too_small_a_margin(tmp_path):
    files = pair(tmp_path, zoo.model("maxout"), plain=True, depth=2)
    assert prove(*files).verdict == "refuted"
    assert prove(*files, box=(-1, 1), within="1e-12").verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maxout", "relu6"])
def test_a_change_in_any_initializer_is_refuted(tmp_path, name):
    original, rewritten = pair(tmp_path, zoo.model(name), ops="all")
    for tensor in onnx.load(rewritten).graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            decision = prove(original, changed(rewritten, tensor.name), time_limit=SECONDS)
            assert decision.verdict == "refuted", tensor.name


@pytest.mark.parametrize("in_a_window", [False, True])
def test_no_draft_for_unequal_models_passes_the_checker(tmp_path, monkeypatch, in_a_window):
    """Not even if sampling takes a wrong window for a maximum."""
    monkeypatch.setattr(fanins, "_TOLERANCE", 0.05)
    original, rewritten = pair(tmp_path, zoo.model("maxout"))
    tensors = onnx.load(rewritten).graph.initializer
    name = next(
        tensor.name
        for tensor in tensors
        if len(tensor.dims) == 2 and tensor.name.startswith("relumax") == in_a_window
    )
    paths = original, changed(rewritten, name)
    left, right = (formats.read(path, any_bends=True).network for path in paths)
    attempt = Attempt(Equality(left, right), Deadline(), silent, decide)
    assert windows.by_windows(attempt) is None
