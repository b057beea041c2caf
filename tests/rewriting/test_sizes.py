"""Windows whose size the model computes, as exporters write x.view(...), or misstates."""

import numpy as np
import onnx
import pytest

from relumax import InputError
from tests.rewriting.models import assert_same, parsed, rewritten

CONSTANTS = """<int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}, int64 i4 = {4}, float f4 = {4},
    int64[1] zero = {0}, int64[1] one = {1}, int64[1] four = {4}, int64[1] rest = {-1}>"""
# Each makes r, of shape [batch, 4, 3], from h of shape [batch, 12].
VIEWS = {
    "minus one": "t = Concat <axis = 0> (batch, four, rest) r = Reshape(h, t)",
    "zero": "t = Concat <axis = 0> (zero, four, rest) r = Reshape(h, t)",
    "floor division": """q = Div(c, i4) k = Cast <to = 7> (q) width = LIST(k)
        t = Concat <axis = 0> (batch, four, width) r = Reshape(h, t)""",
    "through floats": """f = Cast <to = 1> (c) q = Div(f, f4) k = Cast <to = 7> (q) width = LIST(k)
        t = Concat <axis = 0> (rest, four, width) r = Reshape(h, t)""",
    "folded into the batch": """m = Mul(n, i2) rows = LIST(m) u = Concat <axis = 0> (rows, rest)
        flat = Reshape(h, u) g = Tanh(flat)
        t = Concat <axis = 0> (batch, four, rest) r = Reshape(g, t)""",
}


def viewed(view, opset, shape="n, 12"):
    reduction = "ReduceMax(r, rest)" if opset >= 18 else "ReduceMax <axes = [2]> (r)"
    body = f"""(float[{shape}] x) => (float[?, ?, ?] y) {CONSTANTS} {{
        h = Tanh(x) s = Shape(x) n = Gather(s, i0) c = Gather(s, i1) batch = LIST(n)
        {view} y = {reduction} }}"""
    for name in "nkm":
        call = f"Unsqueeze({name}, zero)" if opset >= 13 else f"Unsqueeze <axes = [0]> ({name})"
        body = body.replace(f"LIST({name})", call)
    return parsed(body, opset)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("opset", "batch"), [(7, "5"), (9, "n"), (11, "?"), (13, "5"), (18, "n")])
def test_a_computed_window_is_known(tmp_path, view, opset, batch):
    result, _ = rewritten(tmp_path, viewed(VIEWS[view], opset, f"{batch}, 12"), strict=True)
    assert result.nodes[0].window == (3,)
    assert_same(tmp_path, x=np.random.default_rng(0).standard_normal((5, 12), np.float32))


@pytest.mark.parametrize(
    ("view", "shape"),
    [
        (VIEWS["minus one"], "n, m"),
        (VIEWS["floor division"], "n, m"),
        ("t = Concat <axis = 0> (one, four, rest) r = Reshape(h, t)", "n, 12"),
        ("t = Concat <axis = 0> (batch, batch, rest) r = Reshape(h, t)", "n, 12"),
    ],
)
def test_a_window_that_varies_is_left(tmp_path, view, shape):
    assert "not fixed" in rewritten(tmp_path, viewed(view, 13, shape))[0].nodes[0].reason


@pytest.mark.parametrize(("name", "is_known"), [("n", True), ("?", False), ("2*n", False)])
def test_only_input_lengths_of_one_name_cancel(tmp_path, name, is_known):
    body = f"""(float[n, 12] x, float[n] z) => (float[?, ?] y) {CONSTANTS} {{
        s = Shape(z) t = Concat <axis = 0> (s, rest) r = Reshape(x, t)
        y = ReduceMax <axes = [1]> (r) }}"""
    model = parsed(body)
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = name
    assert rewritten(tmp_path, model)[0].nodes[0].window == ((12,) if is_known else ())


def test_sizes_pass_into_and_out_of_branches(tmp_path):
    branch = "b () => (float[?, ?, ?] {0}) {{ {0} = Reshape(h, t) }}"
    view = f"""t = Concat <axis = 0> (batch, four, rest) yes = Greater(n, i1)
        r = If <then_branch = {branch.format("p")}, else_branch = {branch.format("q")}> (yes)"""
    assert rewritten(tmp_path, viewed(view, 13), strict=True)[0].nodes[0].window == (3,)


def stale(body, *axes):
    """Shapes were inferred, and then the input was made dynamic: a common recipe."""
    model = onnx.shape_inference.infer_shapes(parsed(body))
    for axis in axes:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"in{axis}"
    return model


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


POOL = "MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>"
IMAGE = "float[1,1,8,8]"


@pytest.mark.parametrize(
    "nodes",
    [
        f"t = Neg(x) y = {POOL}(t)",
        "t = Neg(x) m = ReduceMean<axes=[3]>(x) y = Max(t, m)",
        f"""y = If(yes) <then_branch = a () => ({IMAGE} p) {{ t = Neg(x) p = {POOL}(t) }},
            else_branch = b () => ({IMAGE} q) {{ q = Identity(x) }}>""",
        f"""y = Loop(two, yes, x) <body = a (int64 i, bool c, {IMAGE} v) => (bool go, {IMAGE} w)
            {{ go = Identity(c) w = {POOL}(v) }}>""",
    ],
    ids=["pool", "max", "branch", "loop"],
)
def test_stale_shapes_are_not_built_in(tmp_path, nodes):
    body = f"({IMAGE} x) => (float[1,1,?,?] y) <bool yes = {{1}}, int64 two = {{2}}> {{ {nodes} }}"
    rewritten(tmp_path, stale(body, 2, 3), strict=True)
    # Stale shapes can stop the original from running, so it is compared without them.
    onnx.save(parsed(body.replace(IMAGE, "float[1,1,?,?]")), tmp_path / "a.onnx")
    for height, width in (8, 8), (12, 11), (2, 3):
        assert_same(tmp_path, x=normal(1, 1, height, width))


def test_a_stale_shape_fixes_no_window(tmp_path):
    body = "(float[1,3] x) => (float[1,3] y) { t = Relu(x) y = ReduceMax<axes=[0]>(t) }"
    assert "not fixed" in rewritten(tmp_path, stale(body, 0))[0].nodes[0].reason
    assert_same(tmp_path, x=normal(4, 3))


def test_a_size_of_minus_one_is_dynamic(tmp_path):
    body = """(float[1,2] x) => (float[1,2] y) <float[3,2] c = {0,1,2,3,4,5}>
        { t = Concat<axis=0>(x, c) y = ReduceMin<axes=[0]>(t) }"""
    model = parsed(body)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    assert "not fixed" in rewritten(tmp_path, model)[0].nodes[0].reason


def test_a_declared_shape_does_not_fix_one_that_is_fed(tmp_path):
    body = """(float[6] x, int64[2] to) => (float[?,1] y) <float[3,2] r>
        { r = Reshape(x, to) y = ReduceMax<axes=[1]>(r) }"""
    assert rewritten(tmp_path, parsed(body))[0].nodes[0].reason


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    "nodes",
    [
        "c = ConstantOfShape(s)",
        "c = Expand(one, s)",
        "c = Tile(x, s)",
        "t = Shape(x) u = Mul(t, s) c = ConstantOfShape(u)",
    ],
)
def test_a_small_model_that_makes_a_huge_tensor_is_refused(tmp_path, nodes, plain):
    body = f"""(float[1,2] x) => (float[1,1] y) <int64[2] s = {{30000, 30000}}, float one = {{1}}>
        {{ {nodes} d = ReduceSum(c) a = Add(x, d) y = ReduceMax<axes=[1]>(a) }}"""
    with pytest.raises(InputError, match="too large: its tensor 'c' holds"):
        rewritten(tmp_path, parsed(body), plain=plain)


@pytest.mark.parametrize(
    "nodes",
    [
        "s = Shape(x) e = Expand(f4, s) r = Add(e, f4)",
        "s = Shape(x) r = ConstantOfShape(s)",
        "s = Shape(x) d = Sub(s, i0) t = Mul(d, i1) r = Reshape(x, t)",
        "q = SequenceConstruct(x, x) r = SequenceAt(q, i0)",
        "r = Scan <num_scan_inputs = 1, body = b (float[?] v) => (float[?] w) { w = Neg(v) }> (x)",
    ],
    ids=["expand", "filled", "arithmetic", "sequence", "scan"],
)
def test_a_fixed_size_passes_beside_a_dynamic_one(tmp_path, nodes):
    body = f"""(float[n, 12] x) => (float[?, ?] y) {CONSTANTS}
        {{ {nodes} m = ReduceMax <axes = [1]> (r) y = Add(x, m) }}"""
    assert rewritten(tmp_path, parsed(body), strict=True)[0].nodes[0].window == (12,)
    assert_same(tmp_path, x=normal(5, 12))


def test_a_scan_gives_its_body_the_fixed_sizes(tmp_path):
    body = """(float[n, 5] x) => (float[n, 1] y) { y = Scan <num_scan_inputs = 1,
        body = b (float[?] v) => (float[?] w) { w = ReduceMax(v) }> (x) }"""
    assert rewritten(tmp_path, parsed(body), strict=True)[0].nodes[0].window == (5,)
    assert_same(tmp_path, x=normal(3, 5))


@pytest.mark.parametrize(("batch", "window"), [("2", (5,)), ("n", ())])
def test_a_custom_operator_has_its_declared_sizes_only_in_a_fixed_model(tmp_path, batch, window):
    model = parsed(f"""(float[{batch}, 5] x) => (float[?, 1] y) <float[2, 5] g>
        {{ g = com.microsoft.Gelu(x) y = ReduceMax <axes = [1]> (g) }}""")
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    assert rewritten(tmp_path, model)[0].nodes[0].window == window


@pytest.mark.parametrize("name", ["3", "relumax:3", "relumax:x"])
def test_the_name_of_a_dynamic_axis_is_never_a_size(tmp_path, name):
    model = parsed("(float[1,N] x) => (float[1,1] y) { y = ReduceMax<axes=[1]>(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = name
    result, _ = rewritten(tmp_path, model)
    assert result.nodes[0].reason == "its window size is not fixed"
