"""What exporters and optimisers leave in a graph, and the graph's function as it is computed."""

from itertools import product

import numpy as np
import onnx
import pytest

import relumax
from relumax.core.rational import CONSTANT
from relumax.formats import read
from relumax.sources import read_together
from tests.formats.onnx_texts import saved, session
from tests.formats.test_onnx_conformance import RandomGraph, cases_of, on_constants

f32 = np.float32


def agrees_with_runtime(path, shape):
    x = np.arange(1, np.prod(shape) + 1, dtype=f32).reshape(shape)
    (y,) = session(onnx.load(path)).run(None, {"x": x})
    return list(read(path).network.evaluate_exact(x.ravel().tolist())) == y.ravel().tolist()


@pytest.mark.parametrize(
    "mode", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
)
def test_nearest_resize_takes_the_places_that_onnxruntime_takes(mode, tmp_path):
    roundings = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
    targets = f32([1, 1, 2, 3]), f32([1, 1, 0.5, 1.5]), np.array([1, 1, 1, 8])
    for rounding, s in product(roundings, targets):
        graph = f"""(float[1,1,4,4] x) => (float[1,1,H,W] y) {{
            y = Resize<coordinate_transformation_mode="{mode}", nearest_mode="{rounding}">
                (x, , {"s" if s.dtype == f32 else ", s"}) }}"""
        assert agrees_with_runtime(saved(tmp_path / "a.onnx", graph, s=s), (1, 1, 4, 4))


def test_resize_takes_sizes_from_a_dynamic_batch_and_scales_of_opset_10(tmp_path):
    graph = """(float[N,1,3] x) => (float[N,1,6] y) { all = Shape(x) n = Slice(all, zero, two)
        sizes = Concat<axis=0>(n, six) y = Resize(x, , , sizes) }"""
    path = saved(tmp_path / "a.onnx", graph, zero=[0], two=[2], six=[6])
    assert agrees_with_runtime(path, (1, 1, 3))
    graph = "(float[N,1,4] x) => (float[N,1,6] y) { y = Resize(x, s) }"
    assert agrees_with_runtime(saved(path, graph, 10, s=f32([1, 1, 1.5])), (1, 1, 4))


@pytest.mark.parametrize(
    ("attributes", "scales", "cause"),
    [
        ('<mode="linear">', [1, 2], "only its mode 'nearest'"),
        ("", [2, 1], "mixes the rows"),
        ("", [1, 0.7], "runtimes differ"),  # 10 times that is 7 in float32, and less exactly
    ],
)
def test_other_resizing_is_refused(attributes, scales, cause, tmp_path):
    graph = f"(float[N,10] x) => (float[M,W] y) {{ y = Resize{attributes}(x, , s) }}"
    with pytest.raises(relumax.InputError, match=cause):
        read(saved(tmp_path / "a.onnx", graph, s=f32(scales)))


def times_constant(folder, body, **constants):
    """x times a constant W of shape [4, 2], which the body computes."""
    graph = f"(float[1,4,1] x) => (float[1,4,2] y) {{ {body} y = Mul(x, W) }}"
    return saved(folder / "a.onnx", graph, 21, **constants)


A = np.linspace(0.1, 3.5, 8, dtype=f32).reshape(4, 2)
Q = np.array([[-128, 127], [3, -7], [55, 0], [1, 99]], np.int8)


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ("W = DequantizeLinear(Q, s)", {"Q": Q, "s": f32(0.1)}),
        ("W = DequantizeLinear(Q, s, z)", {"Q": Q, "s": A[0], "z": Q[0, ::-1]}),
        ("W = DequantizeLinear<axis=0>(Q, s)", {"Q": Q.astype(np.int32), "s": A[:, 0]}),
        ("W = DequantizeLinear<axis=0, block_size=3>(Q, s, z)", {"Q": Q, "s": A[:2], "z": Q[2:]}),
        ("r = Sqrt(A) W = Reciprocal(r)", {"A": A}),
        ("W = Pow(A, p)", {"A": A, "p": f32(2)}),
        ("W = Pow(A, p)", {"A": f32([2, 4]), "p": f32(-3)}),
        ("f = Floor(A) c = Ceil(A) r = Round(A) s = Sign(A) W = Sum(f, c, r, s)", {"A": A - 1}),
        ("W = Range(a, b, d)", {"a": f32(3), "b": f32(0.5), "d": f32(-1.5)}),
        *[
            (f"c = {test}(A, b) W = Where(c, A, b)", {"A": A, "b": A[1, 0]})
            for test in ("Equal", "Less", "Greater")
        ],
        *[
            (
                f"l = LessOrEqual(A, b) g = GreaterOrEqual(A, b) c = {logic}(l, g) n = Not(c) "
                "W = Cast<to=1>(n)",
                {"A": A, "b": A[1, 0]},
            )
            for logic in ("And", "Or", "Xor")
        ],
    ],
)
def test_a_constant_has_the_very_bits_that_onnxruntime_gives_it(body, constants, tmp_path):
    path = times_constant(tmp_path, body, **constants)
    (y,) = session(onnx.load(path)).run(None, {"x": np.ones((1, 4, 1), f32)})
    assert list(read(path).network.evaluate_exact([1] * 4)) == y.ravel().tolist()


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ("W = Pow(A, p)", {"A": A, "p": f32(3)}),
        ("W = Pow(A, p)", {"A": A, "p": f32(0.3)}),
        ("W = DequantizeLinear(Q, s)", {"Q": np.int32([2**24 + 1, 1]), "s": f32(3)}),
    ],
)
def test_a_constant_on_which_runtimes_differ_is_refused(body, constants, tmp_path):
    with pytest.raises(relumax.InputError, match="runtimes differ"):
        read(times_constant(tmp_path, body, **constants))


@pytest.mark.slow
def test_official_cases_of_dequantizing():
    cases = list(cases_of("DequantizeLinear"))
    assert cases
    for case, inputs, (expected,) in cases:
        (node,) = case.model.graph.node
        (actual,) = on_constants(case, node, [inputs.get(name) for name in node.input])
        np.testing.assert_array_equal(actual, expected, case.name, strict=True)


def as_computed(folder, body, shape="1,2", **constants):
    graph = f"(float[{shape}] x) => (float[1,K] y) {{ {body} }}"
    return read(saved(folder / "a.onnx", graph, **constants), any_bends=True).as_computed()


def test_as_computed_a_sum_has_its_bias_and_a_maximum_its_whole_window(tmp_path):
    body = "h = Gemm(x, W, b) r = Relu(h) unread = Neg(x) y = ReduceMax<axes=[1]>(r)"
    function = as_computed(tmp_path, body, W=f32([[2, 4, 0], [6, 8, 10]]), b=f32([7, 0, 9]))
    sums = ({0: 2, 1: 6, CONSTANT: 7},), ({0: 4, 1: 8},), ({1: 10, CONSTANT: 9},)
    relus = [({}, {node: 1}) for node in (2, 3, 4)]
    assert function.gates == (*sums, *relus, ({5: 1}, {6: 1}, {7: 1}))
    assert function.outputs == ({8: 1},)


def test_as_computed_terms_that_cancel_stay_apart(tmp_path):
    body = "twice = Concat<axis=1>(x, x, c) y = MatMul(twice, W)"
    function = as_computed(
        tmp_path, body, "1,1", c=f32([[1, 1]]), W=f32([[2], [-1], [0.25], [-0.25]])
    )
    assert sorted(function.gates[-1][0].values()) == [-1, -0.25, 0.25, 2]
    assert function.evaluate_exact([5]) == (5,)
    one, big = f32([1]), f32([1e6])
    body = "y = BatchNormalization<epsilon=0.0>(x, one, big, big, one)"
    function = as_computed(tmp_path, body, "1,1", one=one, big=big)
    assert function.gates == (({0: 1, CONSTANT: -1e6},), ({1: 1, CONSTANT: 1e6},))


@pytest.mark.parametrize(
    "body",
    [
        "y = Clip(x, low, high)",
        "y = Min(x, high)",
        "y = ReduceMin<axes=[1]>(x)",
        "y, i = TopK(x, two)",
        "a = Abs(x) l = LeakyRelu(x) h = HardSigmoid(x) y = Sum(a, l, h)",
        "m = Add(x, mask) h = Cast<to=10>(m) f = Cast<to=1>(h) y = ReduceMax<axes=[1]>(f)",
        "y = Concat<axis=1>(x, row)",
    ],
)
def test_as_computed_it_is_the_same_function(body, tmp_path):
    constants = {"low": f32(-1), "high": f32(2), "two": [2], "row": f32([[0, 4]])}
    function = as_computed(tmp_path, body, "1,3", mask=f32([0, -np.inf, 1]), **constants)
    network = read(tmp_path / "a.onnx", any_bends=True).network
    for x in product([-3, 1, 5], repeat=3):
        assert function.evaluate_exact(x) == network.evaluate_exact(x)


def test_as_computed_follows_tensors_that_were_matched_by_name(tmp_path):
    body = "{ p = Relu(a) q = Sub(b, a) }"
    graphs = (
        f"(float[1] a, float[2] b) => (float[1] p, float[2] q) {body}",
        f"(float[2] b, float[1] a) => (float[2] q, float[1] p) {body}",
    )
    for source in read_together([saved(tmp_path / f"{i}.onnx", g) for i, g in enumerate(graphs)]):
        assert source.loaded.as_computed().evaluate_exact([1, 20, 300]) == (1, 19, 299)


@pytest.mark.slow
def test_as_computed_random_graphs_are_their_networks(tmp_path):
    compared = 0
    for seed in range(200):
        graph = RandomGraph(seed)
        onnx.save(graph.model(), tmp_path / "a.onnx")
        try:
            loaded = read(tmp_path / "a.onnx")
        except relumax.InputError:
            continue
        x = graph.rng.integers(-9, 10, loaded.network.inputs).tolist()
        assert loaded.as_computed().evaluate_exact(x) == loaded.network.evaluate_exact(x), seed
        compared += 1
    assert compared >= 80
