"""Where two ONNX models part, on one input. This is a diagnosis by running them, and no proof.

A value of one graph is shared if the other has it too, up to rounding. Optimisers rename and drop
values, so one that is not shared may only have been dropped. The graphs part at the first value
that is not shared, and whose place in the graph the other one has too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.core.closeness import NOISY_RUNS, excess, rounding_allowance
from relumax.core.equality import Values
from relumax.formats.onnx.call import FLOATS
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import node_label
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, feeds_of
from relumax.sources import Source
from relumax.verification.tensors import OnnxSide, models_in

_ROUNDING_OPERATORS = frozenset(
    """Add AveragePool BatchNormalization Cast CastLike Conv ConvTranspose Div Gemm
    GlobalAveragePool HardSigmoid LeakyRelu MatMul Mean Mul PRelu ReduceMean ReduceSum Sub
    Sum""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Parting:
    node: str | None = None
    """The left graph's node, by its name or else its output's. None if only rounding separates
    the two at this input."""
    label: str = ""
    """That node with its operator, for messages."""


@dataclass(frozen=True, eq=False)
class _Value:
    """A tensor of floats that depends on the input, flattened."""

    numbers: Array
    rounding: Array
    name: str = ""
    maker: onnx.NodeProto | None = None
    place: tuple[tuple[int, ...], frozenset[str]] | None = None
    """Its shape, and the operators that read it."""

    def agrees_with(self, other: "_Value") -> bool:
        if self.numbers.size != other.numbers.size:
            return False
        return bool(
            (excess(self.numbers, other.numbers, self.rounding + other.rounding) <= 1).all()
        )


_Graph = dict[str, _Value]
"""In the order of its nodes."""


@np.errstate(all="ignore")  # a mask is infinite
def where_they_part(sources: Sequence[Source], point: Values) -> Parting | None:
    """None unless they are two ONNX models, and running them tells."""
    if len(models := models_in(sources)) < 2:
        return None
    try:
        (ours, our_outputs), (theirs, their_outputs) = (_run(model, point) for model in models)
    except (RuntimeRefusal, OverflowError):
        return None
    pairs = [(our_outputs, their_outputs)]  # as one, if the tensors are cut up differently
    if len(our_outputs) == len(their_outputs):
        pairs = [([a], [b]) for a, b in zip(our_outputs, their_outputs, strict=True)]
    for a, b in pairs:
        if not _joined(a).agrees_with(_joined(b)):
            return _first_to_part(_lead_up(a, ours, theirs), _lead_up(b, theirs, ours), theirs)
    # The input was rounded to the models' type, which may have lost a real difference.
    first, second = (s.network.evaluate(np.array(point, float)) for s in sources if s.network)
    allowed = _joined(our_outputs).rounding.max() + _joined(their_outputs).rounding.max()
    return Parting() if excess(first, second, allowed).max() <= 1 else None


def _first_to_part(ours: list[_Value], theirs: list[_Value], graph: _Graph) -> Parting | None:
    # A node that only the left graph has takes the place of what it reads.
    inputs = [graph[x] for y in theirs if y.maker for x in y.maker.input if x in graph]
    places = {value.place for value in theirs + inputs}
    for value in [x for x in ours if x.place in places] + ours[::-1]:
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
    if namesake and namesake.place == value.place:
        return value.agrees_with(namesake)
    return any(map(value.agrees_with, other.values()))


def _joined(values: list[_Value]) -> _Value:
    return _Value(np.hstack([x.numbers for x in values]), np.hstack([x.rounding for x in values]))


def _run(side: OnnxSide, point: Values) -> tuple[_Graph, list[_Value]]:
    """All its values, and the outputs in the claim's order."""
    feeds, head, path = feeds_of(side.ends, side.row(point)), side.ends.head, side.ends.path
    model = onnx.load_from_string(head) if head else inlined(with_data(open_model(path)[0], path))
    graph = model.graph
    names = [*feeds, *(tensor.name for tensor in graph.initializer)]
    names += [name for node in graph.node for name in node.output if name]
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    found = zip(names, Session(model.SerializeToString()).run(feeds), strict=True)
    floats = {name: x for name, x in found if x.dtype.name in FLOATS}
    makers: dict[str, onnx.NodeProto | None] = dict.fromkeys(feeds)
    readers: dict[str, set[str]] = {name: set() for name in ("", *names)}
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)
        if any(name in makers for name in node.input):
            makers |= {name: node for name in node.output if name in floats}
    runs = list(_noisy_runs(model, feeds, floats, makers))
    values = {}
    for name, maker in makers.items():
        x, place = floats[name].ravel(), (floats[name].shape, frozenset(readers[name]))
        noisy = np.array([np.nextafter(x, np.inf), *(run[name].ravel() for run in runs)], float)
        values[name] = _Value(x.astype(float), rounding_allowance(x, noisy), name, maker, place)
    outputs = [values[y.name] for y in side.ends.outputs]
    if not np.isfinite(_joined(outputs).rounding).all():
        raise OverflowError
    return values, outputs


def _noisy_runs(
    model: onnx.ModelProto,
    feeds: Mapping[str, Array],
    floats: Mapping[str, Array],
    variables: Mapping[str, object],
) -> Iterator[dict[str, Array]]:
    """The variables, if every operand of arithmetic is off in its last place."""
    noisy = onnx.ModelProto()
    noisy.CopyFrom(model)
    nodes: list[onnx.NodeProto] = []
    operands: dict[str, Array] = {}
    for node in noisy.graph.node:
        is_rounding = node.op_type in _ROUNDING_OPERATORS and node.output[0] in variables
        for place, name in enumerate(node.input):
            if is_rounding and name in floats:
                noise, x = f"noise {len(operands)}", floats[name]
                operands[noise], kind = x, helper.np_dtype_to_tensor_dtype(x.dtype)
                noisy.graph.input.append(helper.make_tensor_value_info(noise, kind, x.shape))
                node.input[place] = f"with {noise}"
                nodes.append(helper.make_node("Mul", [name, noise], [node.input[place]]))
        nodes.append(node)
    del noisy.graph.node[:]
    noisy.graph.node.extend(nodes)
    session, random = Session(noisy.SerializeToString()), np.random.default_rng(0)
    for _ in range(NOISY_RUNS):
        factors = {
            noise: np.asarray(random.normal(1, np.finfo(x.dtype).eps, x.shape), x.dtype)
            for noise, x in operands.items()
        }
        yield dict(zip(variables, session.run({**feeds, **factors}, [*variables]), strict=True))
