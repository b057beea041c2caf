import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.helper import make_node as node

from relumax import InputError, rewrite
from tests.helpers import graph_model
from tests.rewriting.models import assert_same, outputs, parsed, rewritten

X = np.array([[0.1, 0.2, 0.3, 0.4, 0.5, 0.7]], np.float32)
IDS = np.array([[29999] * 4 + [1, 2]])
CONSTANTS = """int64 pad = {29999}, float low = {-20000000}, float one = {1}, float zero = {0},
    float least = {-3.4028234e38}, float big = {1000}, int64 two = {2}, int64 far = {-1000000000},
    bool yes = {1}, int64[2] flat = {1, 6}, float[1,6] ones = {1,1,1,1,1,1},
    float tiny = {1e-12}, float half = {0.5}, float cold = {-200}, float wide = {32768},
    int64[2] hot = {0, -1000000000}, float[6] units = {1,1,1,1,1,1}, float[6] nil = {0,0,0,0,0,0},
    float[6] vast = {1e9,1e9,1e9,1e9,1e9,1e9}, float[1,1] weight = {8000}"""
HIDE = '<domain: "local", opset_import: ["": 17]> Hide (c, v) => (o) '
HIDE += "{ k = Constant<value_float=-1e9>()\n o = Where(c, k, v) }"
GONE = "gone = Cast<to=1>(hidden)"
WIDE = "d = Mul(x, wide); f = Cast<to=1>(hidden); e = Mul(f, low)"
MASKS = {
    "where": "m = Where(hidden, low, x)",
    "added": "d = Sub(one, keep); e = Mul(d, low); m = Add(x, e)",
    "least float": "d = Cast<to=1>(hidden); e = Mul(d, least); m = Add(e, x)",
    "subtracted": "d = Sub(keep, one); e = Mul(d, low); m = Sub(x, e)",
    "moderate factors": "d = Sub(keep, one); e = Mul(d, big); f = Mul(e, big); m = Add(x, f)",
    "log of 0": "e = Log(keep); m = Add(x, e)",
    "log of a mean": "d = ReduceMean<axes=[0]>(keep); e = Log(d); m = Add(x, e)",
    "reciprocal": "d = Reciprocal(keep); e = Sub(one, d); m = Add(x, e)",
    "log of a constant 0": "e = Log(zero); m = Where(hidden, e, x)",
    "divided by 0": "d = Neg(one); e = Div(d, zero); m = Where(hidden, e, x)",
    "cast": "d = Cast<to=7>(hidden); e = Mul(d, far); f = Cast<to=1>(e); m = Add(x, f)",
    "filled": "s = Shape(x); e = ConstantOfShape<value=float[1]{-1e9}>(s); m = Where(hidden, e, x)",
    "moved": "d = Where(hidden, low, x); e = Transpose(d); m = Reshape(e, flat)",
    "log softmax": "d = Where(hidden, low, x); m = LogSoftmax(d)",
    "earlier max": "d = Where(hidden, low, x); m = Max(d)",
    "softmax underflows": "d = Where(hidden, cold, x); e = Softmax(d); m = Log(e)",
    "sigmoid underflows": "d = Where(hidden, cold, x); e = Sigmoid(d); m = Log(e)",
    "exp underflows": "d = Where(hidden, cold, x); e = Exp(d); m = Log(e)",
    "log of a difference": f"{GONE}; e = Mul(gone, half); f = Sub(half, e); g = Log(f);"
    " m = Add(x, g)",
    "divided by a mean": "d = ReduceMean<axes=[0]>(keep); e = Div(one, d); m = Sub(x, e)",
    "negative power": "d = Neg(one); e = Pow(keep, d); m = Sub(x, e)",
    "negative power of a negative": f"{GONE}; d = Neg(one); f = Sub(gone, one);"
    " g = Pow(f, d); h = Abs(g); m = Sub(x, h)",
    "norm of another": "d = Abs(keep); e = Clip(d, tiny); f = Div(one, e); m = Sub(x, f)",
    "past a threshold": "d = Cast<to=1>(ids); e = Sub(d, big); f = Relu(e); g = Mul(f, low);"
    " m = Add(x, g)",
    "atanh": f"{GONE}; e = Atanh(gone); m = Sub(x, e)",
    "product of data": f"{GONE}; d = Mul(gone, wide); e = Mul(d, d); m = Sub(x, e)",
    "one hot": "d = Cast<to=7>(hidden); e = OneHot(d, two, hot); i = Constant<value_int=1>();"
    " f = Gather<axis=2>(e, i); g = Cast<to=1>(f); m = Add(x, g)",
    "centred": "d = Add(x, big); e = Add(d, big); f = ReduceMean(e); g = Sub(e, f);"
    " m = Where(hidden, low, g)",
    "layer norm": f"{WIDE}; g = LayerNormalization(d, units); m = Add(g, e)",
    "batch norm": f"{WIDE}; g = BatchNormalization(d, units, nil, nil, vast); m = Add(g, e)",
    "function": "m = local.Hide(hidden, x)",
    "branch": "m = If(yes) <then_branch = a () => (float[N,6] p) { p = Where(hidden, low, x) },"
    " else_branch = b () => (float[N,6] q) { q = Identity(x) }>",
    "loop": "t = Loop(two, yes, x) <body = a (int64 i, bool c, float[N,6] v) =>"
    " (bool go, float[N,6] w) { go = Identity(c); w = Where(hidden, low, v) }>;"
    " m = Reshape(t, flat)",
}


def masked(body, tail="y = ReduceMax<axes=[1], keepdims=0>(m)"):
    start = "hidden = Equal(ids, pad); shown = Not(hidden); keep = Cast<to=1>(shown)"
    nodes = f"{start}; {body}; {tail}".replace(";", "\n")
    text = f"(float[N,6] x, int64[N,6] ids) => (float[N] y) <{CONSTANTS}> {{ {nodes} }}"
    return parsed(text, opset=17, functions=HIDE if "local" in body else "")


@pytest.mark.parametrize("body", MASKS.values(), ids=MASKS)
def test_a_mask_needs_a_floor(tmp_path, body):
    result, operators = rewritten(tmp_path, masked(body), check=False)
    assert "--floor" in result.nodes[-1].reason and "ReduceMax" in operators
    result, operators = rewritten(tmp_path, masked(body), floor=100)
    assert result.nodes[-1].floor == 100 and "ReduceMax" not in operators
    assert_same(tmp_path, x=X, ids=IDS)
    assert_same(tmp_path, x=-X, ids=IDS)


@pytest.mark.parametrize(
    "body",
    [
        "d = Where(hidden, low, x); m = Softmax(d)",
        "d = Where(hidden, low, x); m = Relu(d)",
        "d = Where(hidden, low, x); e = Neg(one); m = Clip(d, e)",
        "d = Neg(low); m = Where(hidden, d, x)",
        "d = Mul(x, x); e = Add(d, one); m = Log(e)",
        "d = Sigmoid(x); e = Add(d, tiny); m = Log(e)",
        "d = ReduceL2<axes=[1]>(x); e = Clip(d, tiny); m = Div(x, e)",
        "d = ReduceL2<axes=[1]>(x); e = Max(d, tiny); s = Shape(x); f = Expand(e, s);"
        " m = Div(x, f)",
        "d = Mul(x, x); e = ReduceMean(d); f = Add(e, tiny); g = Sqrt(f); m = Div(x, g)",
        "d = Exp(x); e = ReduceSum(d); m = Div(d, e)",
        "d = Add(x, low); e = ReduceMean(d); m = Sub(d, e)",
        "m = Mul(x, keep)",
        "d = Abs(x); e = Add(d, one); m = Log(e)",
    ],
)
def test_harmless_extremes_need_no_floor(tmp_path, body):
    assert "ReduceMax" not in rewritten(tmp_path, masked(body))[1]
    assert_same(tmp_path, x=X, ids=IDS)


@pytest.mark.parametrize(
    "body",
    [
        "d = BatchNormalization<epsilon=1e-18>(keep, units, nil, nil, nil); m = Sub(x, d)",
        "d = ReduceMean<axes=[1]>(keep); e = MatMul(d, weight); f = Mul(e, big); m = Sub(x, f)",
        "d = ReduceMean<axes=[1]>(keep); e = Gemm<alpha=1e3>(d, weight); m = Sub(x, e)",
        "d = Sigmoid(x); m = Log(d)",
        "d = Sin(x); m = Div(x, d)",
        "m = Tan(x)",
        "d = ReduceL2<axes=[1]>(x); e = Clip(d, zero, tiny); m = Div(x, e)",
    ],
)
def test_large_factors_and_poles_leave_the_node(tmp_path, body):
    result, operators = rewritten(tmp_path, masked(body), check=False)
    assert "can reach it" in result.nodes[0].reason and "ReduceMax" in operators


def test_a_deep_residual_model_with_dead_channels_has_no_mask(tmp_path):
    block = """a{i} = Conv(h{i}, w)\n b{i} = BatchNormalization(a{i}, gain, mean, mean, variance)
        c{i} = Relu(b{i})\n d{i} = Conv(c{i}, w)\n h{j} = Add(h{i}, d{i})\n"""
    blocks = "".join(block.format(i=i, j=i + 1) for i in range(50))
    body = f"""(float[N,2,4] h0) => (float[N,2,1] y) <float[2,2,1] w = {{0.1,-0.2,0,0}},
        float[2] gain = {{1,1}}, float[2] mean = {{0.1,0}}, float[2] variance = {{0.5,0}}>
        {{ {blocks} y = GlobalMaxPool(h50) }}"""
    assert "GlobalMaxPool" not in rewritten(tmp_path, parsed(body))[1]


def test_a_pointnet_has_no_mask(tmp_path):
    body = """(float[N,2,4] x) => (float[N,2,1] y) <float[2,2,1] w = {1.5,-2,0,0},
        float[2] gain = {1,1}, float[2] mean = {0.1,0}, float[2] variance = {0.5,0},
        float[1,2] fc = {0.1,0.2}, float[2,2] identity = {1,0,0,1}> {
        a = Conv(x, w)
        b = BatchNormalization(a, gain, mean, mean, variance)
        features = Relu(b)
        pooled = GlobalMaxPool(features)
        change = MatMul(pooled, fc)
        transform = Add(change, identity)
        aligned = MatMul(transform, features)
        c = Conv(aligned, w)
        d = BatchNormalization(c, gain, mean, mean, variance)
        y = ReduceMax<axes=[2]>(d) }"""
    rewritten(tmp_path, parsed(body), strict=True)


def test_a_mask_that_a_loop_makes_reaches_its_next_turn(tmp_path):
    body = (
        "m = Loop(two, yes, x) <body = a (int64 i, bool c, float[N,6] v) => (bool go, float[N,6] w)"
        " { go = Identity(c); t = Max(v, x); w = Where(hidden, low, t) }>"
    )
    assert "'low'" in rewritten(tmp_path, masked(body))[0].nodes[0].reason


def test_the_floor_of_a_minimum_and_of_a_max(tmp_path):
    body = "d = Neg(low); m = Where(hidden, d, x)"
    rewritten(tmp_path, masked(body, "y = ReduceMin<axes=[1], keepdims=0>(m)"), floor=10)
    assert outputs(tmp_path / "b.onnx", {"x": X, "ids": IDS})[0] == pytest.approx(0.5)
    tail = "n = Neg(x); t = Max(m, n); y = ReduceMax<axes=[1], keepdims=0>(t)"
    result, _ = rewritten(tmp_path, masked(MASKS["where"], tail), floor=10)
    assert [entry.floor for entry in result.nodes] == [10, None]
    assert_same(tmp_path, x=X, ids=IDS)


def test_the_log_of_a_mask_that_is_an_input(tmp_path):
    body = """(float[N,6] x, float[N,6] keep) => (float[N,1] y)
        { e = Log(keep)\n m = Add(x, e)\n y = ReduceMax<axes=[1]>(m) }"""
    rewritten(tmp_path, parsed(body), floor=10, strict=True)
    assert_same(tmp_path, x=X, keep=np.float32([[1, 1, 0, 1, 0, 0]]))


def test_the_floor_in_the_command(run):
    onnx.save(masked(MASKS["where"]), "a.onnx")
    assert run("rewrite a.onnx --out b.onnx --strict").refused("'low'", "--floor L")
    for floor in "10", "-10":
        assert "cut off at -10 " in run("rewrite a.onnx --out b.onnx --strict --floor", floor).text
    assert run("rewrite a.onnx --out b.onnx --floor nan").refused("finite")
    assert run("rewrite a.onnx --out b.onnx --strict --floor 1e6").refused("above 16,777")
    assert run("rewrite a.onnx --out b.onnx --strict --floor 9 --depth 2").refused("depth of 3")
    assert "lay beyond the floor" in run("rewrite a.onnx --out b.onnx --floor 0").text
    with pytest.raises(InputError, match="give a number"):
        rewrite("a.onnx", "b.onnx", floor="10")


def test_a_winning_infinity_is_left_even_with_a_floor(tmp_path):
    model = masked("d = Div(one, zero); m = Where(hidden, d, x)")
    assert "NaN" in rewritten(tmp_path, model, floor=10)[0].nodes[0].reason


@pytest.mark.parametrize("length", [4, "w"])
@pytest.mark.parametrize("opset", [10, 13])
def test_padding_with_infinity_is_a_padded_pool(tmp_path, length, opset):
    pads, constants = [0, 0, 1, 0, 0, 1], {}
    pad = node("Pad", ["x"], ["p"], pads=pads, value=-np.inf)
    if opset > 10:
        pad = node("Pad", ["x", "pads", "low"], ["p"])
        constants = {"pads": pads, "low": np.float32(-np.inf)}
    pools = [
        node("MaxPool", ["p"], ["h"], kernel_shape=[2], strides=[2]),
        node("MaxPool", ["h"], ["y"], kernel_shape=[2]),
    ]
    model = graph_model([pad, *pools], {"x": [1, 1, length]}, {"y": [1, 1, None]}, constants, opset)
    assert not {"Pad", "MaxPool"} & set(rewritten(tmp_path, model)[1])
    assert_same(tmp_path, x=np.array([[[-1, -3, -2, -5]]], np.float32))


@pytest.mark.slow
@given(st.data())
def test_places_that_are_always_masked_are_dropped(tmp_path, data):
    def one(*options):
        return data.draw(st.sampled_from(options))

    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    last = one(
        node("ReduceMax", ["m"], ["y"], axes=[3]),
        node("ReduceMin", ["m"], ["y"], axes=[1, 3]),
        node("GlobalMaxPool", ["m"], ["y"]),
        node("MaxPool", ["m"], ["y"], kernel_shape=[2, 3], strides=[2, 1], pads=[0, 1, 0, 1]),
    )
    hidden = rng.random(one((4,), (3, 4), (2, 1, 4), (2, 3, 4))) < 0.5
    hidden[..., 0], hidden[..., 1:3] = True, False
    fill = np.float32(one(-np.inf, -1e9) * (-1 if last.op_type == "ReduceMin" else 1))
    constants = {
        "hidden": hidden,
        "fill": fill,
        "mask": np.where(hidden, fill, np.float32(0.5)),
        "edge": np.full((2, 2, 3, 1), fill),
    }
    first = one(
        node("Where", ["hidden", "fill", "x"], ["m"]),
        node("Add", ["x", "mask"], ["m"]),
        node("Concat", ["edge", "x"], ["m"], axis=3),
    )
    batch = 2 if first.op_type == "Concat" else one(2, "n")
    model = graph_model([first, last], {"x": [batch, 2, 3, 4]}, {"y": [None] * 4}, constants)
    if np.isfinite(fill):  # such a place wins on some inputs
        assert "--floor L for values between" in rewritten(tmp_path, model)[0].nodes[0].reason
    result, operators = rewritten(tmp_path, model, floor=100 if np.isfinite(fill) else None)
    assert last.op_type not in operators and result.nodes[0].floor is None
    assert_same(tmp_path, x=rng.standard_normal((2, 2, 3, 4), np.float32))


def test_a_window_that_is_always_all_masked_is_left(tmp_path):
    nodes = [node("Add", ["x", "mask"], ["m"]), node("ReduceMax", ["m"], ["y"], axes=[1])]
    mask = np.array([[0], [-np.inf]], np.float32)
    model = graph_model(nodes, {"x": [2, 3]}, {"y": [2, 1]}, {"mask": mask})
    assert "'mask'" in rewritten(tmp_path, model)[0].nodes[0].reason


@pytest.mark.parametrize(("operator", "sign"), [("Max", -1), ("Min", 1)])
def test_a_far_bound_still_bounds(tmp_path, operator, sign):
    bound = sign * np.array([1e9, np.inf, 0.5, 1e9], np.float32)
    model = graph_model([node(operator, ["c", "x"], ["y"])], {"x": [4]}, {"y": [4]}, {"c": bound})
    assert operator not in rewritten(tmp_path, model)[1]
    assert_same(tmp_path, x=sign * np.array([0.1, 0.2, 0.7, 4e9], np.float32))


def test_the_scales_of_a_deep_model_are_no_mask(tmp_path):
    layers = "".join(f"a{i} = Mul(h{i}, gain)\n h{i + 1} = MatMul(a{i}, w)\n" for i in range(20))
    body = f"""(float[N,2] h0) => (float[N,1] y)
        <float[2] gain = {{4,2}}, float[2,2] w = {{0.25,0,0,0.5}}>
        {{ {layers} y = ReduceMax<axes=[1]>(h20) }}"""
    assert "ReduceMax" not in rewritten(tmp_path, parsed(body))[1]


@pytest.mark.parametrize(
    "nodes",
    [
        "m = Pad(x, pads, low)",
        "a = Add(x, mask) m = Concat<axis=1>(x, a)",
        "a = Add(x, mask) t = Transpose(a) h = Div(t, two) m = Transpose(h)",
        "a = Neg(mask) b = Sub(x, a) m = Mul(two, b)",
    ],
)
def test_fixed_places_are_followed_beside_a_dynamic_batch(tmp_path, nodes):
    body = f"""(float[N,3] x) => (float[N,1] y) <int64[4] pads = {{0,1,0,2}}, float low = {{-inf}},
        float two = {{2}}, float[3] mask = {{0,-inf,0}}> {{ {nodes} y = ReduceMax<axes=[1]>(m) }}"""
    assert rewritten(tmp_path, parsed(body), strict=True)[0].nodes[0].infinite
    assert_same(tmp_path, x=X.reshape(2, 3) - 1)


def test_padding_in_a_function_is_dropped_from_outside(tmp_path):
    function = """<domain: "local", opset_import: ["": 13]> F (a, pads, low) => (b)
        { inner = Neg(a) b = Pad(inner, pads, low) }"""
    body = """(float[1,1,6] x) => (float[1,1,?] y) <int64[6] pads = {0,0,1,0,0,1},
        float low = {-inf}> { p = local.F(x, pads, low) y = MaxPool<kernel_shape=[3]>(p) }"""
    rewritten(tmp_path, parsed(body, functions=function), strict=True)
    assert_same(tmp_path, x=X[None])


def test_a_sparse_constant_can_be_a_mask(tmp_path):
    values = onnx.numpy_helper.from_array(np.float32([-1e9]), "mask")
    sparse = onnx.helper.make_sparse_tensor(
        values, onnx.numpy_helper.from_array(np.int64([1])), [3]
    )
    nodes = [node("Add", ["x", "mask"], ["m"]), node("ReduceMax", ["m"], ["y"], axes=[1])]
    model = graph_model(nodes, {"x": [2, 3]}, {"y": [2, 1]})
    model.graph.sparse_initializer.append(sparse)
    assert "from 'mask'" in rewritten(tmp_path, model)[0].nodes[0].reason
