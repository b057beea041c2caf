"""The real Marabou and OMLT read what `--plain` writes, and compute the original's values."""

import re
from pathlib import Path

import numpy as np
import onnx
import pyomo.environ as pyo
import pytest
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network
from omlt.neuralnet import ReluBigMFormulation

from relumax import rewrite
from tests.helpers import marabou
from tests.rewriting import zoo
from tests.rewriting.models import outputs, parsed

pytestmark = pytest.mark.filterwarnings("ignore:Tensorflow parser")

TOLERANCE = 1e-4
MARABOU_ANSWERS = {}  # it is slow, and both exporters often lead to the very same file


class Case:
    """A model after `--plain`, and the original's values at one point."""

    def __init__(self, folder, model, **options):
        self.source, self.path = folder / "a.onnx", folder / "b.onnx"
        onnx.save(model, self.source)
        self.result = rewrite(self.source, self.path, plain=True, **options)
        feed = zoo.feed(model)
        self.x = np.concatenate([x.ravel() for x in feed.values()]).astype(float)
        self.y = np.concatenate([y.ravel() for y in outputs(self.source, feed)])

    def check_marabou(self):
        reader = pytest.importorskip("maraboupy.Marabou")
        query = self.path.read_bytes(), self.x.tobytes()
        if query not in MARABOU_ANSWERS:
            network = reader.read_onnx(str(self.path))
            options = reader.createOptions(verbosity=0)
            (MARABOU_ANSWERS[query],) = network.evaluateWithMarabou([self.x], "", options)
        assert MARABOU_ANSWERS[query].ravel() == pytest.approx(self.y, abs=TOLERANCE)

    def check_omlt(self):
        value = self.x
        for layer in load_onnx_neural_network(onnx.load(self.path)).layers:
            value = layer.eval_single_layer(value)
        assert value.ravel() == pytest.approx(self.y, abs=TOLERANCE)


@pytest.mark.slow
@pytest.mark.parametrize("exporter", zoo.EXPORTERS)
@pytest.mark.parametrize("name", zoo.MODELS)
def test_the_zoo(tmp_path, name, exporter):
    dynamic = list(zoo.MODELS).index(name) % 2 == 0
    case = Case(tmp_path, zoo.model(name, exporter, dynamic))
    case.check_omlt()
    case.check_marabou()


ENDS = [
    "(float[4] x) => (float y) { y = ReduceMax<keepdims=0>(x) }",
    "(float[4] x) => (float[4] y) { y = Abs(x) }",
    "(float[N,4] x) => (float[N] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }",
    "(float[N,1,2,4] x) => (float[N,1,1,2] y) { y = MaxPool<kernel_shape=[2,3]>(x) }",
    "(float[1,4] x) => (float[1,4] y, float[1,1] z) { y = Abs(x) z = ReduceMin(x) }",
]


@pytest.mark.parametrize("text", ENDS)
def test_ends_of_any_rank(tmp_path, text):
    case = Case(tmp_path, parsed(text))
    case.check_omlt()
    case.check_marabou()


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        zoo.model("padded_pool_before_relu", "dynamo", dynamic=True),
        zoo.model("dueling"),
        *map(parsed, ENDS[1:4]),
    ],
    ids=["padded pool", "dueling", "vector", "vector out", "image out"],
)
def test_marabous_command_line(tmp_path, model):
    case = Case(tmp_path, model)
    point = [f"x{i} = {x:.9f}" for i, x in enumerate(case.x)]
    near = [f"y{i} >= {y - 1e-3:.9f}\ny{i} <= {y + 1e-3:.9f}" for i, y in enumerate(case.y)]
    for claims, answer in (near, "sat"), ([f"y0 >= {case.y[0] + 1e-2:.9f}"], "unsat"):
        (tmp_path / "q.txt").write_text("\n".join([*point, *claims, ""]))
        assert marabou(case.path, tmp_path / "q.txt") == answer


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pool_before_relu", "dueling"])
def test_omlts_program_has_the_originals_values(tmp_path, name):
    case = Case(tmp_path, zoo.model(name, dynamic=True))
    shape = next(iter(load_onnx_neural_network(onnx.load(case.path)).layers)).input_size
    places = np.ndindex(*shape) if len(shape) > 1 else range(*shape)
    bounds = {place: (x, x) for place, x in zip(places, case.x, strict=True)}
    network = load_onnx_neural_network(onnx.load(case.path), input_bounds=bounds)
    program = pyo.ConcreteModel()
    program.block = OmltBlock()
    program.block.build_formulation(ReluBigMFormulation(network))
    outputs = list(program.block.outputs.values())
    program.objective = pyo.Objective(expr=sum(outputs))
    pyo.SolverFactory("appsi_highs").solve(program)
    assert [pyo.value(y) for y in outputs] == pytest.approx(case.y, abs=TOLERANCE)


@pytest.mark.slow
def test_marabou_reads_a_chain_of_convolutions(tmp_path):
    """Dense layers would take 71 ** 4 weights, which is just over the limit."""
    model = parsed("""(float[1,1,71,71] x) => (float[1,1,8,8] y) { r = Relu(x)
        y = MaxPool<kernel_shape=[3,3], strides=[10,10], pads=[1,1,1,1]>(r) }""")
    case = Case(tmp_path, model)
    assert case.result.chain.layout == "convolutional"
    case.check_marabou()


def test_the_example_of_the_manual(run):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    (program,) = re.findall(r"(?s)```python\n(.*?)```", page)
    exec(program, {})
    reader = pytest.importorskip("maraboupy.Marabou")
    with pytest.raises(NotImplementedError, match="Clip") as refusal:
        reader.read_onnx("points.onnx")
    assert str(refusal.value) in page
    assert run("rewrite points.onnx --plain --out plain.onnx").status == 0
    queries = re.findall(r"`Marabou (plain.onnx \S+) --prove-unsat` \| `(\w+)`", page)
    assert [answer for _, answer in queries] == ["unsat", "sat"]
    for words, answer in queries:
        assert marabou(*words.split()) == answer
