"""Graphs that are easily misread: each is read as onnxruntime runs it, or refused by name."""

import numpy as np
import onnx
import pytest

from relumax import InputError
from relumax.formats import read
from tests.formats.onnx_texts import parsed, session


def max_of_two(constants, tail, kind="float", **options):
    """`m` is max of the two inputs; `tail` makes `y` from it, or from the neurons `r`."""
    weights = f"{kind}[2,3] W = {{1,0,0,-1,1,-1}}, {kind}[3,1] V = {{1,1,-1}}"
    start = "h = MatMul(x, W) r = Relu(h) m = MatMul(r, V)"
    ends = f"({kind}[N,2] x) => (y)"
    return parsed(
        f"{ends} <{', '.join(filter(None, [weights, constants]))}> {{ {start} {tail} }}", **options
    )


def verified(run, model):
    onnx.save(model, "a.onnx")
    return run("verify a.onnx --samples 20 --json")


def test_a_default_attribute_that_doubles_the_result(run):
    head = """<domain: "local", opset_import: ["": 14]>
        Head <s: float = 2.0> (p, v) => (o) { o = Gemm<alpha: float = @s>(p, v) }"""
    result = verified(run, max_of_two("", "y = local.Head(r, V)", functions=head))
    assert (result.status, result.json["verdict"]) == (1, "refuted")
    assert read("a.onnx").network.evaluate_exact([5, 3]) == (10,)


def test_a_constant_that_wraps_around(run):
    tail = "d = Sub(a, b) s = Cast<to=1>(d) p = Mul(m, s) y = Neg(p)"
    result = verified(run, max_of_two("uint8 a = {127}, uint8 b = {128}", tail))
    assert (result.status, result.json["verdict"]) == (1, "refuted")
    assert read("a.onnx").network.evaluate_exact([2, 4]) == (-1020,)


def test_a_squeeze_that_changes_the_function_of_one_row(run):
    constants = "int64[1] one = {1}, int64[2] axes = {-1,-2}, float[3] w = {1,1,-1}"
    tail = """u = Unsqueeze(r, one) q = Squeeze(u) v = Unsqueeze(q, one) t = Mul(v, w)
        y = ReduceSum<keepdims=0>(t, axes)"""
    assert verified(run, max_of_two(constants, tail)).refused("Squeeze node 'q'", "one row")


@pytest.mark.parametrize(
    "tail",
    [
        "s = Sigmoid(m) y = Identity(m)",
        "s = Mul(m, m) y = Identity(m)",
        "s = ReduceMax(r) t = Relu(s) y = Identity(m)",
        "s = Sigmoid(m) t = Shape(s) y = Reshape(m, t)",
        "s = Mul(m, m) u = Tanh(s) t = Shape(u) y = Reshape(m, t)",
        "s = Sigmoid(m) y = CastLike(m, s)",
    ],
)
def test_a_nonlinear_value_that_the_output_does_not_use(run, tail):
    report = verified(run, max_of_two("", tail, opset=15)).json
    assert report["verdict"] == "proved"


@pytest.mark.parametrize(
    "tail",
    [
        "s = ReduceMax<axes=[1]>(r) t = Shape(s) y = Reshape(m, t)",
        "s = Sigmoid(m) c = Concat<axis=1>(m, s) y = Gather<axis=1>(c, first)",
        "s = Sigmoid(m) z = Mul(s, zero) y = Add(m, z)",
    ],
)
def test_a_nonlinear_value_that_may_not_matter(run, tail):
    model = max_of_two("int64[1] first = {0}, float zero = {0}", tail)
    assert verified(run, model).refused("node 's'", "cannot tell")


def test_a_nonlinear_value_that_reaches_the_output(run):
    result = verified(run, max_of_two("", "d = Tanh(m) s = Sigmoid(m) t = Neg(s) y = Add(m, t)"))
    assert result.status == 1
    assert "Sigmoid node 's'" in result.json["reason"]


def test_a_harmless_squeeze(run):
    report = verified(run, max_of_two("", "y = Squeeze(m)")).json
    assert (report["verdict"], report["notes"]) == ("proved", [])


def test_a_hidden_cast_is_named(run):
    model = max_of_two("", "c = Cast<to=10>(m) y = Cast<to=11>(c)", kind="double")
    words = "Cast node 'c' rounds float64 values to float16"
    assert words in " ".join(verified(run, model).json["notes"])
    assert words in run("export a.onnx --out b.json").text


def test_slices(run):
    model = parsed("""(float[N,2] x) => (float[N,1] y)
        <int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}>
        { a = Slice(x, i0, i1, i1) b = Slice(x, i1, i2, i1) d = Sub(a, b) r = Relu(d)
          y = Add(r, b) }""")
    assert verified(run, model).json["verdict"] == "proved"


@pytest.mark.parametrize("tail", ["y = Reshape(m, one)", "y = Squeeze(m, zero)"])
def test_a_graph_that_runs_on_one_row_only_says_so(run, tail):
    report = verified(run, max_of_two("int64[1] one = {1}, int64[1] zero = {0}", tail)).json
    assert report["verdict"] == "proved"
    assert "node 'y' lets it run on one row only" in report["notes"][0]


def test_a_fixed_batch_whose_rows_are_mixed_says_so(tmp_path):
    onnx.save(parsed("(float[2,3] x) => (y) { y = ReduceSum(x) }"), tmp_path / "a.onnx")
    assert "all 6 numbers were read as one input" in read(tmp_path / "a.onnx").notes[0]


def scaled(constants, nodes):
    """x times the constant `c`."""
    return parsed(
        f"(float[N,2] x) => (y) <{constants}> {{ {nodes} s = Cast<to=1>(c) y = Mul(x, s) }}", 21
    )


SECOND_SIZE = "z = Shape<start=1>(x)"
# bfloat16 and float16 are written as their bits.
CONSTANTS = [
    ("int8 a = {100}", "c = Add(a, a)", -56),
    ("int32 a = {65536}", "c = Mul(a, a)", 0),
    ("int64 a = {4611686018427387904}", "c = Add(a, a)", -(2**63)),
    ("int8 a = {-128}", "c = Neg(a)", -128),
    ("int64 a = {-7}, int64 b = {2}", "c = Div(a, b)", -3),
    ("int64 a = {-7}, int64 b = {2}", "c = Mod<fmod=1>(a, b)", -1),
    ("float a = {-3}", "c = LeakyRelu<alpha=0.1>(a)", float(np.float32(-3) * np.float32(0.1))),
    ("float[2] a = {-inf, 2}", "c = ReduceMax(a)", 2),
    ("int64 a = {5}, int64 b = {9223372036854775807}", "c = Clip(a, , b)", 5),
    ("int64 a = {300}", "c = Cast<to=2>(a)", 44),
    ("float a = {-2.75}", "c = Cast<to=6>(a)", -2),
    ("float a = {0.25}", "c = Cast<to=9>(a)", 1),
    ("float a = {2049}", "c = Cast<to=10>(a)", 2048),
    ("float a = {259}", "c = Cast<to=16>(a)", 260),
    ("bfloat16 a = {16320}", "c = Identity(a)", 1.5),
    ("float16 a = {15872}", "c = Add(a, a)", 3),
    ("float a = {1e8}, float b = {1}", "d = Add(a, b) c = Sub(d, a)", 0),
    ("float a = {1e8}, float b = {1}", "d = Neg(a) c = Sum(a, b, d)", 0),
    ("float a = {1}, float b = {3}", "c = Div(a, b)", float(np.float32(1 / 3))),
    ("int64[2] a = {3, 4}", "c = ReduceSum(a)", 7),
    ("float[2] a = {1, 2}", "c = MatMul(a, a)", 5),
    ("float a = {1}", "c = HardSigmoid<alpha=0.25>(a)", 0.75),
    ("int64 a = {5}", f"{SECOND_SIZE} c = Sub(z, a)", -3),
]


@pytest.mark.parametrize(("constants", "nodes", "value"), CONSTANTS)
def test_constants_are_what_onnxruntime_computes(tmp_path, constants, nodes, value):
    model = scaled(constants, nodes)
    onnx.save(model, tmp_path / "a.onnx")
    assert read(tmp_path / "a.onnx").network.evaluate_exact([1, 0]) == (value, 0)
    (y,) = session(model).run(None, {"x": np.array([[1, 0]], np.float32)})
    assert y.tolist() == [[value, 0]]


def test_a_cast_that_rounds_a_constant_is_noted(tmp_path):
    onnx.save(scaled("float a = {2049}", "c = Cast<to=10>(a)"), tmp_path / "a.onnx")
    assert "rounds constants to float16" in read(tmp_path / "a.onnx").notes[0]


def test_arithmetic_on_bfloat16_constants(tmp_path):
    onnx.save(scaled("bfloat16 a = {16320}", "c = Mul(a, a)"), tmp_path / "a.onnx")
    assert read(tmp_path / "a.onnx").network.evaluate_exact([1, 0]) == (1.5 * 1.5, 0)


ROWS = "n = Shape<end=1>(x)"


def test_the_size_of_the_batch_may_shape_a_reshape(tmp_path):
    model = parsed(
        f"""(float[N,2] x) => (y) <int32[1] four = {{4}}, int32[1] two = {{2}}>
        {{ {ROWS} a = Cast<to=6>(n) b = Mul(a, four) c = Div(b, two) d = Cast<to=7>(c)
           y = Reshape(x, d) }}""",
        21,
    )
    onnx.save(model, tmp_path / "a.onnx")
    loaded = read(tmp_path / "a.onnx")
    assert (loaded.network.evaluate_exact([3, 4]), loaded.onnx.batch_size) == ((3, 4), None)


LAST = "int64[1] a = {-1}"
REFUSED = [
    ("float16 a = {26624}, float16 b = {15360}", "c = Add(a, b)", "does not fit float16"),
    ("float[3] a = {1e8, 3, 3}", "c = ReduceSum(a)", "does not fit float32.*\\n.*folding"),
    ("float a = {0.3}", "c = HardSigmoid(a)", "does not fit float32"),
    ("float a = {3e38}", "c = Add(a, a)", "overflows float32"),
    ("int32 a = {-2147483648}, int32 b = {-1}", "c = Div(a, b)", "overflows int32"),
    ("int32[1] a = {65536}", "c = MatMul(a, a)", "does not fit int32"),
    ("int64[1] a = {9007199254740993}", "c = ReduceSum(a)", "do not fit float64"),
    ("float a = {-1}", "c = Sqrt(a)", "gives NaN"),
    ("float[1,1,2] a = {1,2}", "c, i = MaxPool<kernel_shape=[2]>(a)", "Indices of a constant"),
    ("int32 a = {0}", "c = Div(a, a)", "divides by zero"),
    ("int32[2] a = {1, 2}", "c = ReduceMean(a)", "does not fit int32"),
    ("float[0] a = {}", "c = ReduceMean(a)", "mean of nothing"),
    ("bool a = {1}", "c = Add(a, a)", "of type bool"),
    ("float a = {-1}", "c = Cast<to=2>(a)", "outside uint8"),
    ("float a = {1000}", "c = Cast<to=17>(a)", "runtimes differ"),
    ("double a = {2049.0000001}", "c = Cast<to=10>(a)", "runtimes differ"),
    ('string a = {"1"}', "c = Cast<to=1>(a)", "casts text"),
    ("double a = {1}", "c = Add(x, a)", "float32 and float64"),
    (LAST, "c = Cast<to=16>(x)", "casts to bfloat16"),
    (LAST, f"{ROWS} c = Cast<to=1>(n)", "size of the batch"),
    (LAST, f"{ROWS} c = Add(n, a)", "size of the batch"),
    (LAST, f"{ROWS} c = Relu(n)", "size of the batch"),
    (LAST, f"{ROWS} c = ReduceSum(n)", "size of the batch"),
    (LAST, f"{ROWS} q = Mul(n, n) c = Reshape(x, q)", "size of the batch"),
    (LAST, f"{ROWS} c = Gather<axis=1>(x, n)", "size of the batch"),
    ("int64[1] a = {2}", f"{ROWS} c = Div(n, a)", "size of the batch"),
    (LAST, f"{ROWS} q = Concat<axis=0>(n, n, a) c = Reshape(x, q)", "mixes the rows"),
    ("int64[1] a = {0}", "c = Gather(x, a)", "mixes the rows"),
    ("int64[1] a = {0}, int64[1] b = {9}", "c = Slice(x, a, b)", "mixes the rows"),
    ("float[1,2] a = {0,0}", "c = Concat<axis=0>(a, x)", "mixes the rows"),
    ("float[1] a = {1}", "t = Transpose(x) c = BatchNormalization(t, a, a, a, a)", "mixes the"),
    ("float[1,0] a = {}", "c = Concat<axis=1>(x, a)", "mixes the rows"),
    ("float[3,2] a = {1,2,3,4,5,6}", "c = Add(x, a)", "mixes the rows"),
    ("float[1,1] a = {1}", "c = Gemm(a, a, x)", "mixes the rows"),
    ("float[1,1] a = {1}, float[2] b = {1,2}", "c = Gemm(a, a, b)", "addend is larger"),
    ("float[2] a = {1,2}", "c = Gemm(x, a)", "not matrices"),
    ("float a = {1}", "c = MatMul(x, a)", "scalar for a matrix"),
    ("int64[2] a = {2, 2}", "c = Reshape(x, a)", "does not fit"),
    ("int64[2] a = {-1, -2}", "c = Reshape(x, a)", "negative size"),
    ("int64[0] a = {}", "c = Squeeze(x, a)", "as all or as none"),
    (f"{LAST}, int64[1] b = {{2147483647}}", "c = Slice(x, a, b, a, a)", "as all or as nothing"),
    ("int64[2] a = {1, 2}", "c, d = Split<axis=1>(x, a)", "do not make up"),
    ("float[1] a = {0}", "c = Gather<axis=1>(x, a)", "of type float32"),
    ("int64[1] a = {2}", "c = Gather<axis=1>(x, a)", "out of bounds"),
    ("int64[1] a = {3}", "c = ReduceSum(x, a)", "out of bounds"),
    (LAST, "c = Flatten<axis=3>(x)", "no axis 3"),
    (LAST, "c = Transpose<perm=[0,-1]>(x)", "each axis once"),
]


@pytest.mark.parametrize(("constants", "nodes", "words"), REFUSED)
def test_refused_by_name(tmp_path, constants, nodes, words):
    onnx.save(scaled(constants, nodes), tmp_path / "a.onnx")
    with pytest.raises(InputError, match=f"node '[cq]': .*{words}"):
        read(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("opset", "nodes", "words"),
    [(6, "y = Add<broadcast=1, axis=0>(x, x)", "opset 6"), (999, "y = Relu(x)", "opset 999")],
)
def test_refused_opsets(tmp_path, opset, nodes, words):
    onnx.save(parsed(f"(float[N,2] x) => (y) {{ {nodes} }}", opset), tmp_path / "a.onnx")
    with pytest.raises(InputError, match=words):
        read(tmp_path / "a.onnx")
