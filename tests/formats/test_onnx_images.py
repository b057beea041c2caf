"""Conv, the pools, Pad and their like, against ONNX's own cases and against onnxruntime."""

import re
from copy import deepcopy
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from relumax import InputError, rewrite
from relumax.formats import read
from relumax.formats.onnx.sliding import PADDING, Axis, window_table
from tests.formats.onnx_texts import session
from tests.formats.test_onnx_conformance import WITH_OWN_TESTS, cases_of, on_constants
from tests.helpers import graph_model
from tests.rewriting import zoo
from tests.rewriting.models import parsed

# Larger official cases add seconds, and no attribute that the random nodes lack.
LARGEST_VARIABLE, LARGEST_CONSTANT = 4000, 500
IMAGE_OPERATORS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")


def assert_read_as_run(path, rng, batches=(1, 2, 3), reference=None):
    """The file is read as what onnxruntime makes of `reference`, by default of the file itself."""
    loaded = read(path, any_bends=True)
    assert not any("one row" in note or "one input" in note for note in loaded.notes)
    runtime = session(onnx.load(reference or path))
    for rows in batches:
        feed = {
            x.name: rng.integers(-9, 10, (rows, *x.shape[1:])).astype(x.dtype)
            for x in loaded.onnx.inputs
        }
        expected = runtime.run(None, feed)[0]
        assert expected.shape == (
            rows * loaded.onnx.outputs[0].shape[0],
            *loaded.onnx.outputs[0].shape[1:],
        )
        actual = loaded.network.evaluate(np.hstack([x.reshape(rows, -1) for x in feed.values()]))
        np.testing.assert_allclose(actual, expected.reshape(rows, -1), rtol=1e-5, atol=1e-4)
    return loaded


def one_node(operator, row, constants=None, opset=22, **attributes):
    constants = constants or {}
    node = helper.make_node(operator, ["x", *constants], ["y"], **attributes)
    stored = {name: value for name, value in constants.items() if name}
    return graph_model([node], {"x": ["N", *row]}, {"y": [None] * (1 + len(row))}, stored, opset)


class RandomNode:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.rank = self.pick([1, 1, 2, 2, 3])
        self.lengths = self.numbers(1, 7 - self.rank)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, least, most, each=1):
        return self.rng.integers(least, most + 1, each * self.rank).tolist()

    def weights(self, *shape):
        return self.rng.integers(-3, 4, shape).astype(np.float32)

    def window(self):
        attributes = {"kernel_shape": self.numbers(1, 3)}
        attributes["strides"] = self.numbers(1, self.pick([1, 2, 4]))
        attributes["dilations"] = self.numbers(1, self.pick([1, 1, 3]))
        mode = self.pick(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
        if mode == "NOTSET":
            return attributes | {"pads": self.numbers(0, self.pick([1, 2]), each=2)}
        return attributes | {"auto_pad": mode}

    def model(self, operator):
        if operator == "Pad":
            return self.pad()
        attributes = self.window()
        if "Pool" in operator:
            attributes["ceil_mode"] = self.pick([0, 1])
            if operator == "AveragePool":
                attributes["count_include_pad"] = self.pick([0, 1])
            opset = self.pick([19, 22])
            if max(attributes["dilations"]) == 1 and self.pick([False, True]):
                opset = 11
                del attributes["dilations"]
            return one_node(operator, [2, *self.lengths], opset=opset, **attributes)
        groups, inputs, outputs = self.rng.integers(1, 3, 3).tolist()
        channels = groups * outputs, inputs
        if operator == "ConvTranspose":
            channels = groups * inputs, outputs
            attributes["output_padding"] = self.rng.integers(attributes["strides"]).tolist()
            if self.pick([False, False, True]):
                scaled = np.multiply(self.lengths, attributes["strides"])
                attributes["output_shape"] = np.maximum(1, scaled + self.numbers(-2, 1)).tolist()
        constants = {"w": self.weights(*channels, *attributes["kernel_shape"])}
        if self.pick([False, True]):
            constants["b"] = self.weights(groups * outputs)
            del attributes["kernel_shape"]
        row = [groups * inputs, *self.lengths]
        return one_node(operator, row, constants, group=groups, **attributes)

    def pad(self):
        mode = self.pick(["constant", "edge", "reflect", "wrap"])
        pads = self.numbers(self.pick([0, -1, -2]), self.pick([1, 2, 5]), each=2)
        every = [0, *pads[: self.rank], 0, *pads[self.rank :]]
        opset = 19 if mode == "wrap" else self.pick([10, 13, 19])
        if opset == 10:
            return one_node("Pad", self.lengths, opset=opset, mode=mode, pads=every, value=1.5)
        constants = {"pads": every, "value": np.float32(-2.5)}
        if opset == 19 and self.pick([False, True]):
            constants = {"pads": pads, "": None, "axes": -1 - np.arange(self.rank)}
        return one_node("Pad", self.lengths, constants, opset, mode=mode)


def runs(model):
    shape = [size.dim_value or 2 for size in model.graph.input[0].type.tensor_type.shape.dim]
    try:
        return session(model).run(None, {"x": np.ones(shape, np.float32)})[0].size > 0
    except Exception:  # onnxruntime's errors have no narrower base
        return False


UNCLEAR = re.compile("differently|runtimes differ|windows is empty|removes more places")


def compare_random_node(operator, seed, path):
    """Whether it was read. If so, it is what onnxruntime computes at every batch size."""
    node = RandomNode(seed)
    model = node.model(operator)
    if not runs(model):
        return False
    onnx.save(model, path)
    try:
        assert_read_as_run(path, node.rng)
    except InputError as refusal:
        assert UNCLEAR.search(str(refusal)), (seed, refusal)
        return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize("operator", [*IMAGE_OPERATORS, "Pad"])
def test_random_attributes_mean_what_onnxruntime_means(operator, tmp_path):
    were_read = [compare_random_node(operator, seed, tmp_path / "a.onnx") for seed in range(60)]
    assert sum(were_read) >= 25


def test_an_empty_window_is_found_without_listing_the_windows():
    for numbers in product([1, 2, 3], [1, 2, 4], [1, 2, 3], range(1, 6), range(12), [0, 3, 9]):
        axis = Axis(*numbers)
        if axis.count:
            assert axis.has_empty_window == (window_table([axis]) == PADDING).all(1).any(), axis


def with_stored_inputs(case, inputs):
    """The first input comes as one row, so that no axis is taken for a batch."""
    model = deepcopy(case.model)
    graph, (first, *others) = model.graph, inputs
    stored = {name: inputs[name] for name in others} | {"as given": np.array(inputs[first].shape)}
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in stored.items())
    graph.node.insert(0, helper.make_node("Reshape", ["row", "as given"], [first]))
    del graph.input[:], graph.output[1:]
    element = helper.np_dtype_to_tensor_dtype(inputs[first].dtype)
    graph.input.append(helper.make_tensor_value_info("row", element, [inputs[first].size]))
    return model


@pytest.mark.slow
@pytest.mark.parametrize("operator", sorted(WITH_OWN_TESTS - {"DequantizeLinear"}))
def test_official_cases(operator, tmp_path):
    """On a variable if the input is of floats, and on a constant."""
    passed = 0
    for case, inputs, outputs in cases_of(operator):
        x, node = next(iter(inputs.values())), deepcopy(case.model.graph.node[0])
        del node.output[1:]  # the Indices of a constant are refused
        results = []
        try:
            if x.dtype.kind == "f" and outputs[0].size and x.size <= LARGEST_VARIABLE:
                onnx.save(with_stored_inputs(case, inputs), tmp_path / "a.onnx")
                network = read(tmp_path / "a.onnx", any_bends=True).network
                results.append(network.evaluate(x.reshape(1, -1)).reshape(outputs[0].shape))
            # The roots in these cases are irrational, which is refused on constants.
            if x.size <= LARGEST_CONSTANT and operator != "BatchNormalization":
                given = [inputs.get(name) for name in node.input]
                results += on_constants(case, node, given)
                assert (results[-1].dtype, results[-1].shape) == (x.dtype, outputs[0].shape)
        except InputError as refusal:
            trains = "training" in case.name and "training mode" in str(refusal)
            is_inexact = "constant result does not fit" in str(refusal)
            is_unread = re.search(
                "dilations_same|linear|cubic|crop|not_(larger|smaller)", case.name
            )
            assert trains or is_inexact or is_unread, (case.name, refusal)
        for result in results:
            np.testing.assert_allclose(result, outputs[0], 1e-3, 1e-5, err_msg=case.name)
            passed += 1
    assert passed


def saved(folder, body, opset=19):
    onnx.save(parsed(body, opset), folder / "a.onnx")
    return folder / "a.onnx"


NORM = """(float[N,1,2] x) => (float[N,1,2] y)
    <float[1] s = {{3}}, float[1] b = {{1}}, float[1] m = {{2}}, float[1] v = {{{variance}}}>
    {{ y = BatchNormalization <epsilon = 0.25{more}> (x, s, b, m, v) }}"""


def test_a_rational_root_is_exact(tmp_path):
    loaded = read(saved(tmp_path, NORM.format(variance=12, more="")))
    assert list(loaded.network.evaluate_exact([3, 2])) == [Fraction(13, 7), 1]
    assert not loaded.notes


@pytest.mark.parametrize("variance", [0, 0.75, 1.75, 3, 1e6])
def test_an_irrational_root_is_the_nearest_float64_and_noted(variance, tmp_path):
    loaded = read(saved(tmp_path, NORM.format(variance=variance + 0.5, more="")))
    root = (loaded.network.evaluate_exact([3, 2])[0] - 1) / 3
    assert root == Fraction(float(1 / Decimal(variance + 0.75).sqrt()))
    assert "rounded to the nearest float64" in loaded.notes[0]


READ = {
    "padding with -inf before a pool": """(float[N,2,4] x) => (float[N,2,3] y)
        <int64[6] p = {0,0,1,0,0,2}, float v = {-inf}>
        { a = Pad(x, p, v) y = MaxPool <kernel_shape = [3], strides = [2]> (a) }""",
    "unused Indices": """(float[N,2,4] x) => (float[N,2,3] y)
        { y, i = MaxPool <kernel_shape = [2]> (x) }""",
    "global pools": """(float[N,2,3,2] x) => (float[N,2,1,1] y)
        { a = GlobalMaxPool(x) b = GlobalAveragePool(x) y = Sub(a, b) }""",
    "a batch along the channels": """(float[N,3,2] x) => (float[N,3,1] y)
        { a = Transpose <perm = [1,0,2]> (x) b = GlobalMaxPool(a)
          y = Transpose <perm = [1,0,2]> (b) }""",
    "dropout with an unused mask": """(float[N,3] x) => (float[N,3] y)
        <float r = {0.5}, bool t = {0}> { y, m = Dropout(x, r, t) }""",
    "normalization of a matrix": """(float[N,2] x) => (float[N,2] y)
        <float[2] s = {3,-1}, float[2] v = {2,5}> { y = BatchNormalization(x, s, v, s, v) }""",
    "tile": """(float[N,2,3] x) => (float[N,4,9] y) <int64[3] r = {1,2,3}> { y = Tile(x, r) }""",
    "expand_as": """(float[N,3] x) => (float[N,3] y) <int64[1] k = {1}>
        { m = ReduceMean(x, k) s = Shape(x) y = Expand(m, s) }""",
    "TorchScript's expand": """(float[N,1,2] x) => (float[N,3,2] y)
        <int64[2] r = {3,-1}, int64 m = {-1}>
        { n = Shape <end = 1> (x) s = Concat <axis = 0> (n, r) k = Shape(s)
          ones = ConstantOfShape <value = int64[1] {1}> (k) open = Mul(ones, m)
          e = Equal(s, open) t = Where(e, ones, s) y = Expand(x, t) }""",
    "TorchScript's pad": """(float[N,1,2] x) => (float[N,1,5] y)
        <int64[2] p = {1,2}, int64[1] k = {4}, int64[2] by = {-1,2}, int64[1] last = {-1},
         int64[1] end = {-9223372036854775807}, int64[1] first = {0}>
        { z = ConstantOfShape <value = int64[1] {0}> (k) a = Concat <axis = 0> (p, z)
          b = Reshape(a, by) c = Slice(b, last, end, first, last) d = Transpose(c)
          e = Reshape(d, last) f = Cast <to = 7> (e) y = Pad(x, f) }""",
    "TorchScript's flatten": """(float[N,2,2,3] x) => (float[N,2,6] y)
        <int64[1] a = {0}, int64[1] b = {2}, int64[1] rest = {-1}>
        { s = Shape(x) h = Slice(s, a, b, a) t = Concat <axis = 0> (h, rest) y = Reshape(x, t) }""",
    "dynamo's view and permute": """(float[N,6] x) => (float[N,3,2] y)
        <int64[1] one = {-1}, int64[2] rest = {2,3}>
        { s = Shape <start = 0, end = 1> (x) n = Squeeze(s) m = Reshape(n, one)
          t = Concat <axis = 0> (m, rest) v = Reshape <allowzero = 1> (x, t)
          y = Transpose <perm = [0,2,1]> (v) }""",
    "a token for each row": """(float[N,2,2] x) => (float[N,3,2] y)
        <float[1,1,2] c = {4,-5}, int64[2] r = {1,1}>
        { n = Shape <end = 1> (x) s = Concat <axis = 0> (n, r) t = Expand(c, s)
          y = Concat <axis = 1> (t, x) }""",
    "a constant for each row": """(float[N,2] x) => (float[N,2] y) <float[2] c = {4,-5}>
        { s = Shape(x) e = Expand(c, s) y = Max(x, e) }""",
    "indices that wrap": """(float[N,3] x) => (float[N,3] y) <int64[3] i = {-4,4,0}>
        { n = Shape <start = 1> (x) j = Mod(i, n) y = Gather <axis = 1> (x, j) }""",
}


@pytest.mark.parametrize("name", READ)
def test_graphs_that_are_read(name, tmp_path):
    assert_read_as_run(saved(tmp_path, READ[name]), np.random.default_rng(0))


def on_image(nodes, constants="float c = {0}"):
    return f"(float[N,1,4] x) => (float[A,B,C] y) <{constants}> {{ {nodes} }}"


REFUSED = {
    "gives indices": on_image("v, i = MaxPool <kernel_shape = [2]> (x) y = Cast <to = 1> (i)"),
    "Dropout.*training mode": on_image("y = Dropout(x, r, t)", "float r = {0.5}, bool t = {1}"),
    "variance plus epsilon": NORM.format(variance=-1, more=""),
    "infinite constant": on_image(
        "y = Pad(x, p, v)", "int64[6] p = {0,0,1,0,0,0}, float v = {-inf}"
    ),
    "Pad.*mixes the rows": on_image("y = Pad(x, p)", "int64[6] p = {1,0,0,0,0,0}"),
    "Tile.*mixes the rows": on_image("y = Tile(x, r)", "int64[3] r = {2,1,1}"),
    "Conv.*mixes the rows": on_image(
        "t = Transpose <perm = [1,0,2]> (x) y = Conv(t, w)", "float[1,1,1] w = {1}"
    ),
    "multiplies two variables": on_image("y = Conv(x, x)"),
    "kernel is larger": on_image("y = Conv(x, w)", "float[1,1,5] w = {1,1,1,1,1}"),
    "weights for 2 channels": on_image("y = Conv(x, w)", "float[1,2,1] w = {1,1}"),
    "strides needs 1 numbers": on_image("y = MaxPool <kernel_shape = [2], strides = [0]> (x)"),
    "auto_pad differently": on_image(
        'y = MaxPool <kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER"> (x)'
    ),
    "reflects more": on_image('y = Pad <mode = "reflect"> (x, p)', "int64[6] p = {0,0,4,0,0,0}"),
    "Mul.*size of the batch": on_image("s = Shape(x) e = Expand(c, s) y = Mul(x, e)"),
    "Greater node 'g' is not linear": on_image(
        "s = Shape(x) e = Expand(c, s) g = Greater(x, e) y = Cast <to = 1> (g)"
    ),
    "Pad node 'y': it mixes the rows": on_image(
        "s = Shape(x) e = Expand(c, s) y = Pad(x, p, e)",
        "float c = {0}, int64[6] p = {0,0,1,0,0,0}",
    ),
    "Equal.*size of the batch": on_image(
        "s = Shape(x) e = Equal(s, k) t = Where(e, k, s) y = Expand(x, t)", "int64 k = {1}"
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_graphs_that_are_refused(cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, REFUSED[cause]), any_bends=True)


@pytest.mark.parametrize(
    "node",
    [
        "Conv <pads = [0, 1000000000000]> (x, w)",
        "ConvTranspose <strides = [1000000000000]> (x, w)",
        "AveragePool <kernel_shape = [1000000000000], pads = [999999999999, 0]> (x)",
        "MaxPool <kernel_shape = [1000000000000], pads = [999999999999, 999999999999]> (x)",
        "Expand(x, wide)",
        "Tile(x, long)",
        "Pad(x, pads)",
    ],
)
def test_a_small_file_cannot_ask_for_a_huge_tensor(node, tmp_path):
    constants = """float[1,1,1] w = {1}, int64[3] wide = {1,1000000000000,1},
        int64[3] long = {1,1,1000000000000}, int64[6] pads = {0,0,0,0,0,1000000000000}"""
    with pytest.raises(InputError, match=r"tensors hold more than|too large"):
        read(saved(tmp_path, on_image(f"y = {node}", constants)), any_bends=True)


REWRITTEN = {
    "pool": "y = MaxPool <kernel_shape = [2,3], pads = [1,1,0,1], dilations = [2,1]> (x)",
    "pool after a Relu": """r = Relu(x)
        y = MaxPool <kernel_shape = [2,2], strides = [2,2], ceil_mode = 1> (r)""",
    "global pool": "y = GlobalMaxPool(x)",
    "reduction": "y = ReduceMin <axes = [1,3]> (x)",
    "broadcast": "m = ReduceMean <axes = [1]> (x) y = Max(x, m, c)",
}


@pytest.mark.parametrize("name", REWRITTEN)
@pytest.mark.parametrize(
    ("batch", "kind", "groups"),
    [("N", "float", True), ("N", "double", True), ("1", "float", False), ("2", "float", True)],
)
def test_what_rewrite_writes_is_read_back(name, batch, kind, groups, tmp_path):
    ends = f"({kind}[{batch},2,3,3] x) => ({kind}[{batch},A,B,C] y) <{kind}[3] c = {{1,-2,3}}>"
    body = REWRITTEN[name]
    if kind == "double" and name == "global pool":  # onnxruntime has none to compare with
        body = "y = MaxPool <kernel_shape = [3,3]> (x)"
    original = saved(tmp_path, f"{ends} {{ {body} }}", opset=17)
    rewrite(original, tmp_path / "b.onnx", groups=groups, strict=True)
    batches = (1, 2, 3) if batch == "N" else (int(batch),)
    loaded = assert_read_as_run(tmp_path / "b.onnx", np.random.default_rng(0), batches, original)
    assert not loaded.bends


@pytest.mark.parametrize("name", zoo.MODELS)
@pytest.mark.parametrize("exporter", zoo.EXPORTERS)
def test_what_torch_exports_is_read(name, exporter, tmp_path):
    onnx.save(zoo.model(name, exporter, dynamic=True), tmp_path / "a.onnx")
    assert_read_as_run(tmp_path / "a.onnx", np.random.default_rng(0))
