"""The reader against ONNX's own cases, and against onnxruntime on random graphs."""

import re
import warnings
from copy import deepcopy
from functools import cache
from math import prod
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from relumax import InputError
from relumax.formats import read
from relumax.formats.onnx.call import FLOATS, Tracing
from relumax.formats.onnx.operators import OPERATORS, applied
from relumax.formats.onnx.trace import Trace, TraceBudget, Unreadable
from tests.formats.onnx_texts import session
from tests.helpers import graph_model

# These are in test_onnx_images.py and test_onnx_exports.py.
WITH_OWN_TESTS = {
    *("AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "Dropout", "Expand"),
    *("GlobalAveragePool", "GlobalMaxPool", "MaxPool", "Pad", "Tile"),
    *("DequantizeLinear", "Resize"),
}
READ = set(OPERATORS)


def test_the_manual_lists_the_operators_that_are_read():
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    table = manual.split("| Kind | Operators |")[1].split("\n\n")[0]
    cells = " ".join(row.split("|")[2] for row in table.strip().splitlines())
    assert set(re.findall(r"\b[A-Z]\w+", cells)) == READ


@cache
def official_cases():
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return [case for case in cases if case.model and len(case.model.graph.node) == 1]


def cases_of(operator):
    for case in official_cases():
        graph = case.model.graph
        on_tensors = all(value.type.HasField("tensor_type") for value in graph.input)
        if graph.node[0].op_type == operator and on_tensors:
            inputs, outputs = ([as_array(x) for x in side] for side in case.data_sets[0])
            yield case, dict(zip([v.name for v in graph.input], inputs, strict=True)), outputs


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return numpy_helper.to_array(value) if is_proto else np.asarray(value)


def on_constants(case, node, inputs):
    """The outputs that the reader computes, in their own types, which no network would show."""
    tracing = Tracing(Trace(TraceBudget(10**9)), case.model.opset_import[0].version, 1)
    return applied(tracing, node, inputs)


def evaluated(network, row):
    return np.array([float(y) for y in network.evaluate_exact(row.ravel().tolist())])


# Rounding to fewer than 16 bits, text, arithmetic in 16 bits, and means or maxima of nothing.
MAY_BE_REFUSED = re.compile(
    r"_to_(FLOAT[468]|U?INT[24])|STRING|e8m0|float16|(mean|max|min)_empty_set"
)
# On constants, these are refused unless the type holds their result.
MUST_BE_EXACT = {"Gemm", "HardSigmoid", "MatMul", "Mean", "ReduceMean", "ReduceSum"}


def with_few_bits(x):
    """So few that float64 holds sums of their products."""
    if x is None or x.dtype != np.float32:
        return x
    return np.asarray(np.round(x.astype(np.float64) * 2**20) / 2**20)


@pytest.mark.slow
@pytest.mark.parametrize("operator", sorted(READ - WITH_OWN_TESTS))
def test_official_cases_on_constants(operator):
    passed = 0
    for case, inputs, outputs in cases_of(operator):
        (node,) = case.model.graph.node
        given = [inputs.get(name) for name in node.input]
        if operator in MUST_BE_EXACT:
            given, outputs = list(map(with_few_bits, given)), list(map(with_few_bits, outputs))
        try:
            results = on_constants(case, node, given)
        except Unreadable as refusal:
            is_inexact = operator in MUST_BE_EXACT and "does not fit" in str(refusal)
            assert is_inexact or MAY_BE_REFUSED.search(case.name), (case.name, refusal)
            continue
        for actual, expected in zip(results, outputs, strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
            numbers = actual.astype(float), expected.astype(float)
            np.testing.assert_allclose(*numbers, rtol=1e-6, atol=1e-5, err_msg=case.name)
        passed += 1
    assert passed


@pytest.mark.slow
@pytest.mark.parametrize(
    "operator", sorted(READ - WITH_OWN_TESTS - {"Constant", "ConstantOfShape", "Shape"})
)
def test_official_cases_on_variables(operator, tmp_path):
    """Each float input in turn is the network's input, and the others are stored."""
    passed = 0
    for case, inputs, outputs in cases_of(operator):
        free = [name for name, x in inputs.items() if x.dtype.name in FLOATS and x.size]
        if operator in ("Div", "CastLike"):
            free = [name for name in free if name == next(iter(inputs))]
        for name in free:
            for index, expected in enumerate(outputs):
                if expected.dtype.name not in FLOATS or not expected.size:
                    continue
                model = deepcopy(case.model)
                graph = model.graph
                graph.initializer.extend(
                    numpy_helper.from_array(x, other)
                    for other, x in inputs.items()
                    if other != name
                )
                # As one row, so that no axis is taken for a batch.
                shape = numpy_helper.from_array(np.array(inputs[name].shape, np.int64), "as given")
                graph.initializer.append(shape)
                graph.node.insert(0, helper.make_node("Reshape", ["row", "as given"], [name]))
                x = np.nan_to_num(inputs[name], posinf=0, neginf=0).ravel()
                element = helper.np_dtype_to_tensor_dtype(x.dtype)
                del graph.input[:], graph.output[index + 1 :], graph.output[:index]
                graph.input.append(helper.make_tensor_value_info("row", element, x.shape))
                onnx.save(model, tmp_path / "a.onnx")
                actual = evaluated(read(tmp_path / "a.onnx", any_bends=True).network, x)
                wanted = np.nan_to_num(expected, posinf=0, neginf=0).ravel()
                np.testing.assert_allclose(actual, wanted, 1e-3, 1e-5, err_msg=case.name)
                passed += 1
    assert passed


class RandomGraph:
    """Random nodes on small integers, each tried in onnxruntime on one row to learn its shape."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick([9, 11, 13, 15, 18, 21])
        self.row = self.pick([(4,), (2, 3), (1, 4), (2, 1, 2)])
        self.nodes, self.constants = [], {}
        self.shapes = {"x": (1, *self.row)}
        while len(self.shapes) < 6:
            self.grow()

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def constant(self, values):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(values)
        return name

    def weights(self, *shape):
        return self.constant(self.rng.integers(-3, 4, shape).astype(np.float32))

    def model(self, nodes=()):
        nodes = [*self.nodes, *nodes]
        ends = {"x": ["N", *self.row]}, {nodes[-1].output[-1]: None}
        return graph_model(nodes, *ends, self.constants, self.opset)

    def grow(self):
        name = f"v{len(self.shapes)}"
        nodes = self.candidate(list(self.shapes)[-1], name)
        if nodes[0].op_type == "Gemm" and len(self.shapes[nodes[0].input[0]]) != 2:
            return  # invalid in these opsets, though onnxruntime takes a vector
        try:
            (y,) = session(self.model(nodes)).run(None, {"x": np.ones(self.shapes["x"], "f")})
        except Exception:  # onnxruntime's errors have no narrower base
            return
        if y.ndim and 0 < y.size <= 64:
            self.nodes += nodes
            self.shapes[name] = y.shape

    def candidate(self, x, y):
        shape, pick = self.shapes[x], self.pick
        axis, other = pick(range(len(shape))), pick(list(self.shapes))
        if len(shape) > 1 and axis == 0:  # mostly spare the batch
            axis = pick(range(len(shape)))
        length = shape[axis]
        if self.opset >= 11 and pick([False, True]):
            axis -= len(shape)

        def node(operator, *inputs, **attributes):
            return [helper.make_node(operator, inputs, [y], **attributes)]

        def listing(operator, since, attributes, **lists):
            if self.opset < since:
                return node(operator, x, **attributes, **lists)
            return node(operator, x, *map(self.constant, lists.values()), **attributes)

        def sliced():
            start, end = self.rng.integers(-6, 7, 2).tolist()
            steps = {"steps": [pick([1, 2, -1, -2])]} if self.opset >= 10 else {}
            return listing("Slice", 10, {}, starts=[start], ends=[end], axes=[axis], **steps)

        def split():
            halves = {"num_outputs": 2} if self.opset >= 18 else {}
            return [helper.make_node("Split", [x], [f"{y} first", y], axis=axis, **halves)]

        def viewed():
            return [
                helper.make_node("Shape", [other], [f"{y} shape"]),
                helper.make_node("Gather", [f"{y} shape", self.constant([0])], [f"{y} n"]),
                helper.make_node("Concat", [f"{y} n", self.constant([-1])], [f"{y} to"], axis=0),
                *node("Reshape", x, f"{y} to"),
            ]

        keep = {"keepdims": pick([0, 1])}
        targets = [[0, -1], [-1, 2], [-1], [-1, prod(shape)], [1, prod(shape)], [2, -1]]
        tail = shape[pick(range(len(shape))) :]
        makers = [
            lambda: node("Relu", x),
            lambda: node("Relu", x),
            lambda: node("Neg", x),
            lambda: node(pick(["Add", "Sub", "Sum", "Mean"]), x, other),
            lambda: node(pick(["Add", "Sub", "Mul"]), self.weights(*tail), x),
            lambda: node("Mul", x, self.weights(*pick([(2,), (2, 1), (2, 1, 1)]))),
            lambda: node("Div", x, self.constant(np.float32(-2))),
            lambda: node("MatMul", x, self.weights(*pick([(), (2,)]), shape[-1], 3)),
            lambda: node("MatMul", x, self.weights(shape[-1])),
            lambda: node("MatMul", self.weights(*pick([(), (2,)]), shape[-2:][0]), x),
            lambda: node(
                "Gemm", x, self.weights(2, shape[-1]), self.weights(2), transB=1, beta=2.0
            ),
            lambda: listing("ReduceSum", 13, keep, axes=[axis]),
            lambda: listing("ReduceMean", 18, keep, axes=[axis]),
            lambda: listing(pick(["Squeeze", "Unsqueeze"]), 13, {}, axes=[axis]),
            lambda: node("Squeeze", x),
            lambda: node("Flatten", x, axis=axis),
            lambda: node("Reshape", x, self.constant(pick(targets))),
            lambda: node("Transpose", x, perm=self.rng.permutation(len(shape)).tolist()),
            lambda: node("Concat", x, other, axis=axis),
            lambda: node("Gather", x, self.constant(pick([0, [-1, 0], [[length - 1]]])), axis=axis),
            sliced,
            split,
            viewed,
        ]
        return pick(makers)()


def compare_random_graph(seed, path):
    """Whether it was read. If so, it is what onnxruntime computes at every batch size."""
    graph = RandomGraph(seed)
    model = graph.model()
    onnx.save(model, path)
    try:
        loaded = read(path)
    except InputError as refusal:
        assert re.search("mixes the rows|drops the batch axis", str(refusal)), (seed, refusal)
        return False
    runtime = session(model)
    for rows in 1, 2, 3, 4:
        x = graph.rng.integers(-9, 10, (rows, *graph.row)).astype(np.float32)
        if rows > 1 and loaded.onnx.batch_size == 1:
            assert "one row only" in loaded.notes[0]
            with pytest.raises(Exception, match="ONNXRuntimeError"):
                runtime.run(None, {"x": x})
            continue
        (y,) = runtime.run(None, {"x": x})
        outer = prod(y.shape[: loaded.onnx.outputs[0].batch_axis]) if rows > 1 else 1
        by_row = y.reshape(outer, rows, -1).swapaxes(0, 1).reshape(rows, -1)
        exact = [evaluated(loaded.network, row) for row in x]
        np.testing.assert_allclose(exact, by_row, 1e-5, 1e-4, err_msg=f"seed {seed}")
    return True


@pytest.mark.slow
def test_random_graphs_mean_what_onnxruntime_means(tmp_path):
    were_read = [compare_random_graph(seed, tmp_path / "a.onnx") for seed in range(300)]
    assert sum(were_read) >= 120
