"""Where two ONNX models part, on one input. This is a diagnosis by running them, and no proof.

A value of one graph is shared if the other has it too, up to rounding. Optimisers rename and drop
values, so one that is not shared may only have been dropped. The graphs part at the first value
that is not shared, and whose place in the graph the other one has too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.core.closeness import coarsest, excess
from relumax.core.equality import Values
from relumax.formats.onnx.agreement import rounding_allowance
from relumax.formats.onnx.call import FLOATS
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import node_label
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, feeds_of
from relumax.sampling.networks import CAPS
from relumax.sources import Source
from relumax.verification.tensors import OnnxSide, models_in

_LAST_PLACES = 32  # the least that two runs may differ by, however little the outputs round
# The reader allows for far more rounding than occurs, since it refuses a file on that ground.
_LIKELY_SHARE = 1 / 8


@dataclass(frozen=True)
class Parting:
    node: str | None = None
    """The left graph's node, by its name or else its output's. None if only rounding separates
    the two at this input."""
    label: str = ""
    """That node with its operator, for messages."""


@dataclass(frozen=True, eq=False)
class _Tensor:
    """A tensor of floats that depends on the input, flattened."""

    numbers: Array
    rounding: Array
    name: str
    maker: onnx.NodeProto | None
    place: tuple[tuple[int, ...], frozenset[str]]
    """Its shape, and the operators that read it."""

    def agrees_with(self, other: "_Tensor") -> bool:
        if self.numbers.size != other.numbers.size:
            return False
        return bool((excess(self.numbers, other.numbers, self.rounding) <= 1).all())


_Graph = dict[str, _Tensor]
"""In the order of its nodes."""


@np.errstate(all="ignore")  # a mask is infinite
def where_they_part(sources: Sequence[Source], point: Values) -> Parting | None:
    """None unless they are two ONNX models, and running them tells."""
    if len(models := models_in(sources)) < 2:
        return None
    files = [source.loaded for source in sources if source.loaded]
    dtype, random = coarsest(file.arithmetic for file in files), np.random.default_rng(0)
    try:
        row = np.array(point, float)
        first, second = (file.network.evaluate(row) for file in files)
        noise = np.sum([rounding_allowance(file, random, row[None])[0] for file in files], axis=0)
        sizes, least = _sizes(first), _LAST_PLACES * float(np.finfo(dtype).eps)
        # A maximum loses nothing to a mask, while the ReLUs that stand for it do.
        most = CAPS[dtype] if any(file.bends for file in files) else np.inf
        allowed = (_LIKELY_SHARE * noise).clip(least * sizes, most * sizes.clip(abs(row).max()))
        apart = np.flatnonzero(excess(first, second, allowed) > 1)
        if not len(apart):
            return Parting()
        # Rounding grows on the way, so what the outputs have of it will do for all before them.
        share = min(float(np.median(allowed / sizes)), most)
        ours, theirs = (_run(model, point, share) for model in models)
    except (RuntimeRefusal, OverflowError):
        return None
    a, b = ours[_output_at(models[0], apart[0])], theirs[_output_at(models[1], apart[0])]
    if a.agrees_with(b):  # the input was rounded to the models' type, which lost the difference
        return None
    return _first_to_part(_lead_up(a, ours, theirs), _lead_up(b, theirs, ours), theirs)


def _sizes(numbers: Array) -> Array:
    """Each with a typical one added, since a small number may be what is left of large ones."""
    sizes = np.nan_to_num(abs(numbers), posinf=0)
    return sizes + (np.median(sizes[sizes > 0]) if sizes.any() else np.finfo(float).tiny)


def _output_at(side: OnnxSide, place: int) -> str:
    """The tensor that holds this one of the claim's outputs."""
    stops = np.cumsum([y.size for y in side.ends.outputs])
    return side.ends.outputs[np.searchsorted(stops, place, "right")].name


def _first_to_part(ours: list[_Tensor], theirs: list[_Tensor], graph: _Graph) -> Parting | None:
    # A node that only the left graph has takes the place of what it reads.
    inputs = [graph[x] for y in theirs if y.maker for x in y.maker.input if x in graph]
    places = {value.place for value in theirs + inputs}
    for value in [x for x in ours if x.place in places] + ours[::-1]:
        if value.maker:
            return Parting(value.maker.name or value.name, node_label(value.maker))
    return None


def _lead_up(output: _Tensor, graph: _Graph, other: _Graph) -> list[_Tensor]:
    """This output, and the values before it since the last shared ones; in order."""
    found = {output}
    for value in reversed(graph.values()):
        if value in found and value.maker:
            inputs = [graph[name] for name in value.maker.input if name in graph]
            found.update(x for x in inputs if not _is_shared(x, other))
    return [value for value in graph.values() if value in found]


def _is_shared(value: _Tensor, other: _Graph) -> bool:
    """A name means the same in both graphs only where it stands in the same place."""
    namesake = other.get(value.name)
    if namesake and namesake.place == value.place:
        return value.agrees_with(namesake)
    return any(map(value.agrees_with, other.values()))


def _run(side: OnnxSide, point: Values, share: float) -> _Graph:
    """Rounding is taken to be that share of each number's size."""
    feeds, head, path = feeds_of(side.ends, side.row(point)), side.ends.head, side.ends.path
    model = onnx.load_from_string(head) if head else inlined(with_data(open_model(path)[0], path))
    graph = model.graph
    names = [*feeds, *(name for node in graph.node for name in node.output if name)]
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    found = zip(names, Session(model.SerializeToString()).run(feeds), strict=True)
    floats = {name: x for name, x in found if x.dtype.name in FLOATS}
    makers: dict[str, onnx.NodeProto | None] = dict.fromkeys(feeds)
    readers: defaultdict[str, set[str]] = defaultdict(set)
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)
        if any(name in makers for name in node.input):
            makers |= {name: node for name in node.output if name in floats}
    values = {}
    for name, maker in makers.items():
        x, place = (
            floats[name].ravel().astype(float),
            (floats[name].shape, frozenset(readers[name])),
        )
        values[name] = _Tensor(x, share * _sizes(x), name, maker, place)
    return values
