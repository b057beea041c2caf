"""Where two ONNX models part, on one input. This is a diagnosis by running them, and no proof.

A value of one graph is shared if the other has it too, up to rounding. Optimisers rename and drop
values, so one that is not shared may only have been dropped. The graphs part at the first value
that is not shared, and whose place in the graph the other one has too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.core.equality import Values
from relumax.formats.onnx.call import FLOATS
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import node_label
from relumax.formats.onnx.runtime import RuntimeRefusal, Session
from relumax.sources import Source
from relumax.verification.tensors import feeds_for, models_in

_ROUNDING_OPERATORS = frozenset(
    """Add AveragePool BatchNormalization Cast CastLike Conv ConvTranspose Div Gemm
    GlobalAveragePool HardSigmoid LeakyRelu MatMul Mean Mul PRelu ReduceMean ReduceSum Sub
    Sum""".split()  # noqa: SIM905
)
_NOISY_RUNS = 8  # the chance that all of them move a value by under 0.3 deviations is 1e-5
_MARGIN = 8  # covers those unlucky runs, and the rounding inside a long sum


@dataclass(frozen=True)
class Parting:
    node: str | None = None
    """The left graph's node, by its name or else its output's. None if only rounding separates
    the two at this input."""
    label: str = ""
    """That node with its operator, for messages."""


@dataclass(frozen=True, eq=False)
class _Value:
    """A tensor of floats that depends on the input."""

    name: str
    maker: onnx.NodeProto | None
    readers: frozenset[str]
    """The operators that read it."""
    numbers: Array
    rounding: Array

    def has_place_of(self, other: "_Value") -> bool:
        return (self.numbers.shape, self.readers) == (other.numbers.shape, other.readers)

    def agrees_with(self, other: "_Value") -> bool:
        if self.numbers.size != other.numbers.size:
            return False
        a, b = self.numbers.ravel(), other.numbers.ravel()
        allowed = self.rounding.ravel() + other.rounding.ravel()
        return bool(((a == b) | (abs(a - b) <= allowed)).all())


_Graph = dict[str, _Value]
"""In the order of its nodes."""


@np.errstate(all="ignore")  # a mask is infinite
def where_they_part(left: Source, right: Source, point: Values) -> Parting | None:
    """None if a side is no ONNX model, or if running them does not tell."""
    if len(models_in([left, right])) < 2:
        return None
    try:
        (ours, our_outputs), (theirs, their_outputs) = _run(left, point), _run(right, point)
    except (RuntimeRefusal, OverflowError):
        return None
    pairs = [(our_outputs, their_outputs)]  # as one, if the tensors are cut up differently
    if len(our_outputs) == len(their_outputs):
        pairs = [([a], [b]) for a, b in zip(our_outputs, their_outputs, strict=True)]
    for a, b in pairs:
        if not _joined(a).agrees_with(_joined(b)):
            return _first_to_part(_lead_up(a, ours, theirs), _lead_up(b, theirs, ours), theirs)
    # The input was rounded to the models' type, which may have lost a real difference.
    row = np.array([point], dtype=float)
    first, second = (side.network.evaluate(row) for side in (left, right) if side.network)
    allowed = _joined(our_outputs).rounding.max() + _joined(their_outputs).rounding.max()
    return Parting() if abs(first - second).max() <= allowed else None


def _first_to_part(ours: list[_Value], theirs: list[_Value], graph: _Graph) -> Parting | None:
    # A node that only the left graph has takes the place of what it reads.
    inputs = [graph[x] for y in theirs if y.maker for x in y.maker.input if x in graph]
    placed = [x for x in ours if any(map(x.has_place_of, theirs + inputs))]
    for value in placed + ours[::-1]:
        if value.maker:
            return Parting(value.maker.name or value.name, node_label(value.maker))
    return None


def _lead_up(outputs: list[_Value], graph: _Graph, other: _Graph) -> list[_Value]:
    """These outputs, and the values before them since the last shared ones; in order."""
    found = set(outputs)
    for value in reversed(graph.values()):
        if value in found and value.maker:
            inputs = [graph[name] for name in value.maker.input if name in graph]
            found.update(x for x in inputs if not _is_shared(x, other))
    return [value for value in graph.values() if value in found]


def _is_shared(value: _Value, other: _Graph) -> bool:
    """A name means the same in both graphs only where it stands in the same place."""
    namesake = other.get(value.name)
    if namesake and value.has_place_of(namesake):
        return value.agrees_with(namesake)
    return any(map(value.agrees_with, other.values()))


def _joined(values: list[_Value]) -> _Value:
    numbers = np.concatenate([value.numbers.ravel() for value in values])
    rounding = np.concatenate([value.rounding.ravel() for value in values])
    return _Value("", None, frozenset(), numbers, rounding)


def _run(source: Source, point: Values) -> tuple[_Graph, list[_Value]]:
    """All its values, and the outputs in the claim's order."""
    assert source.loaded and source.loaded.onnx
    ends, feeds = source.loaded.onnx, feeds_for(source, point)
    model = onnx.load_from_string(ends.head) if ends.head else _whole_model(ends.path)
    graph = model.graph
    names = [*feeds, *(tensor.name for tensor in graph.initializer)]
    names += [name for node in graph.node for name in node.output if name]
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    found = Session(model.SerializeToString()).run_named(feeds)
    floats = {name: x for name, x in found.items() if x.dtype.name in FLOATS}
    makers: dict[str, onnx.NodeProto | None] = dict.fromkeys(feeds)
    readers: dict[str, set[str]] = {name: set() for name in ("", *names)}
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)
        if any(name in makers for name in node.input):
            makers |= {name: node for name in node.output if name in floats}
    rounding = _rounding(model, feeds, floats, makers)
    values = {
        name: _Value(
            name, node, frozenset(readers[name]), floats[name].astype(float), rounding[name]
        )
        for name, node in makers.items()
    }
    outputs = [values[y.name] for y in ends.outputs]
    if not np.isfinite(_joined(outputs).rounding).all():
        raise OverflowError
    return values, outputs


def _whole_model(path: Path) -> onnx.ModelProto:
    return inlined(with_data(open_model(path)[0], path))


def _rounding(
    model: onnx.ModelProto,
    feeds: Mapping[str, Array],
    floats: Mapping[str, Array],
    variables: Mapping[str, object],
) -> dict[str, Array]:
    """How far each variable moves if every operand of arithmetic is off in its last place."""
    noisy = onnx.ModelProto()
    noisy.CopyFrom(model)
    nodes: list[onnx.NodeProto] = []
    operands: dict[str, Array] = {}
    for node in noisy.graph.node:
        if node.op_type in _ROUNDING_OPERATORS and node.output[0] in variables:
            for place, name in enumerate(node.input):
                if name in floats:
                    noise, x = f"noise {len(operands)}", floats[name]
                    operands[noise] = x
                    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
                    noisy.graph.input.append(helper.make_tensor_value_info(noise, kind, x.shape))
                    node.input[place] = f"with {noise}"
                    nodes.append(helper.make_node("Mul", [name, noise], [node.input[place]]))
        nodes.append(node)
    del noisy.graph.node[:]
    noisy.graph.node.extend(nodes)
    session, random = Session(noisy.SerializeToString()), np.random.default_rng(0)
    moved = {name: abs(np.spacing(floats[name])).astype(float) for name in variables}
    for _ in range(_NOISY_RUNS):
        factors = {
            noise: np.asarray(random.normal(1, np.finfo(x.dtype).eps, x.shape), x.dtype)
            for noise, x in operands.items()
        }
        found = session.run_named({**feeds, **factors})
        for name in variables:
            moved[name] = np.maximum(moved[name], abs(found[name].astype(float) - floats[name]))
    return {name: _MARGIN * distance for name, distance in moved.items()}
