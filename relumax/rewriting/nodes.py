"""Replacing the nodes of a graph, one at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import onnx
from onnx import helper

from relumax.construct.request import Options
from relumax.core.errors import Refusal
from relumax.core.progress import Progress
from relumax.formats.onnx.bends import BENDS
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.nodes import all_nodes, opset_versions, subgraphs, tensors
from relumax.formats.onnx.shapes import all_graphs, defaults_of
from relumax.rewriting import activations, layers, top_k
from relumax.rewriting.compare import node_difference
from relumax.rewriting.prune import pruned
from relumax.rewriting.survey import surveyed
from relumax.rewriting.tensor_facts import TOLERANCES, Fact
from relumax.rewriting.unmasking import Unmasking, check_dropping, unmasked
from relumax.rewriting.windows import (
    Cost,
    Left,
    Ops,
    is_elementwise,
    is_minimum,
    is_target,
    window_of,
)

_OLDEST_OPSET = 7  # before it, Add and Sub broadcast only on request


@dataclass(frozen=True)
class Node:
    name: str
    operator: str
    reason: str | None = None
    """Why it was left in place; None if it was rewritten."""
    window: tuple[int, ...] = ()
    hidden_layers: int = 0
    neurons: int = 0
    """For each window."""
    nonnegative: bool = False
    dtype: str | None = None
    difference: float | None = None
    """The largest, on its own and on inputs of size about 1; None if it did not run."""
    infinite: str | None = None
    """Where a mask arises that can reach it, and that its layers keep out."""
    becomes: tuple[str, ...] = ()
    """The operators that replace it."""
    floor: float | None = None
    """L, if its values are cut off at -L, or at L for a minimum."""


@dataclass(frozen=True)
class Settings:
    planning: Options
    groups: bool
    check: bool
    floor: float | None
    ops: Ops = "max"


class Rewriter:
    def __init__(self, model: onnx.ModelProto, settings: Settings, progress: Progress) -> None:
        self.model = model
        self.settings = settings
        self.progress = progress
        self.nodes: list[Node] = []
        self.warnings: list[str] = []
        self._opset = opset_versions(model).get("", 0)
        every = list(all_nodes(model.graph.node))
        graphs = list(all_graphs(model))
        self._read = {name for node in every for name in node.input}
        self._read |= {value.name for graph in graphs for value in graph.output}
        names = self._read | {name for node in every for name in (node.name, *node.output)}
        names |= {value.name for graph in graphs for value in graph.input}
        taken = {name.partition("/")[0] for name in names | {t.name for t in tensors(model)}}
        self._prefixes = (f"relumax{k}/" for k in count() if f"relumax{k}" not in taken)
        self._network = cache(layers.maximum_network)

    def rewrite(self, twin: onnx.ModelProto) -> None:
        """In place. The twin has the model's shapes, and the same nodes to replace."""
        ops = self.settings.ops
        facts = iter(surveyed(twin, defaults_of(self.model), self._opset, ops))
        _substitute(self.model, self.model.graph, ops, lambda n: self._replacement(n, next(facts)))
        pruned(self.model.graph, self._read, self.model.ir_version)

    def cut_off(self, original: onnx.ModelProto) -> bytes:
        """A copy of the model as it was, changed in place so that each floor cuts off its node."""
        entries = iter(self.nodes)

        def with_floor(node: onnx.NodeProto) -> Graph | None:
            entry = next(entries)
            if entry.floor is None or entry.dtype is None:
                return None
            graph = Graph(entry.dtype, self._opset, next(self._prefixes))
            uncut = graph.node(node.op_type, *node.input)
            graph.nodes[0].attribute.extend(node.attribute)
            operator, limit = ("Min", entry.floor) if is_minimum(node) else ("Max", -entry.floor)
            graph.node(operator, uncut, graph.floats(limit))
            graph.nodes[-1].output[0] = node.output[0]
            return graph

        _substitute(original, original.graph, self.settings.ops, with_floor)
        return original.SerializeToString()

    def _replacement(self, node: onnx.NodeProto, inputs: list[Fact]) -> Graph | None:
        name = node.name or node.output[0]
        self.progress(f"rewriting {name}")
        try:
            graph = Graph(self._rewritable_type(node, inputs), self._opset, next(self._prefixes))
            window = window_of(node, inputs)
            cost, job = self._emitted(graph, node, inputs)
            self._check_cost(cost)
        except (Left, Refusal) as reason:
            self.nodes.append(Node(name, node.op_type, str(reason).replace("\n", " ").rstrip(".")))
            return None
        graph.nodes[-1].output[0] = node.output[0]
        entry = Node(
            name,
            node.op_type,
            window=window.sizes,
            hidden_layers=cost.hidden_layers,
            neurons=cost.neurons,
            dtype=graph.dtype.name,
            becomes=tuple(sorted({new.op_type for new in graph.nodes})),
        )
        if job:
            entry = replace(entry, nonnegative=job.nonnegative, infinite=job.mask, floor=job.floor)
            self.warnings += [f"{name!r} {note}." for note in _notes(job)]
        # A node with masks means nothing apart from the nodes that make them.
        if self.settings.check and entry.infinite is None:
            entry = replace(entry, difference=node_difference(node, inputs, window, graph))
        self.nodes.append(entry)
        return graph

    def _emitted(
        self, graph: Graph, node: onnx.NodeProto, inputs: list[Fact]
    ) -> tuple[Cost, Unmasking | None]:
        """There is a job if the node is a maximum or a minimum."""
        if node.op_type in BENDS:
            return activations.emit(graph, node, inputs), None
        if node.op_type == "TopK":
            window = window_of(node, inputs)
            k = top_k.k_of(node, inputs, window)
            if k > 1:
                return top_k.emit(graph, node.input[0], window, k, is_minimum(node)), None
        job = unmasked(node, inputs, self.settings.floor, self._read)
        check_dropping(job, self.settings.floor)
        # With a floor it compares ReLU(L + x), or ReLU(L - x) for a minimum.
        nonnegative = job.nonnegative or job.floor is not None
        network = self._network(job.n, replace(self.settings.planning, nonnegative=nonnegative))
        return layers.emit(graph, job, network, self.settings.groups), job

    def _check_cost(self, cost: Cost) -> None:
        """The planner has seen to this only for the network of a maximum without masks."""
        options = self.settings.planning
        if isinstance(options.depth, int) and cost.hidden_layers > options.depth:
            raise Left(f"it needs a depth of {cost.hidden_layers}, not {options.depth}")
        if cost.neurons > options.max_neurons:
            raise Left(f"it needs {cost.neurons:,} neurons (the limit is {options.max_neurons:,})")

    def _rewritable_type(self, node: onnx.NodeProto, inputs: list[Fact]) -> str:
        """The type of the values, unless the node must stay whatever its window is."""
        values = inputs if is_elementwise(node) else inputs[:1]
        dtypes = [fact.dtype for fact in values if fact.dtype]
        if not dtypes:
            raise Left("its type is unknown")
        if dtypes[0] not in TOLERANCES:
            raise Left(f"it compares {dtypes[0]} values")
        if self._read.intersection(filter(None, node.output[1:])):
            raise Left("its Indices output is used")
        if self._opset < _OLDEST_OPSET:
            raise Left(f"the model's opset is older than {_OLDEST_OPSET}")
        return dtypes[0]


def _substitute(
    model: onnx.ModelProto,
    graph: onnx.GraphProto,
    ops: Ops,
    replacement: Callable[[onnx.NodeProto], Graph | None],
) -> None:
    """In place, in a graph of the model and in its bodies, in the order of the file."""
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        for body in subgraphs(node):
            _substitute(model, body, ops, replacement)
        new = replacement(node) if is_target(node, ops) else None
        nodes += new.nodes if new else [node]
        if new and model.ir_version > 3:
            graph.initializer.extend(new.constants)
        elif new:  # an initializer had to be listed as an input, and a body's inputs are fixed
            model.graph.initializer.extend(new.constants)
            for c in new.constants:
                model.graph.input.append(helper.make_tensor_value_info(c.name, c.data_type, c.dims))
    rebuilt = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(rebuilt.node)


def _notes(job: Unmasking) -> list[str]:
    """What the new layers make of the promise that a floor is."""
    notes = []
    side = "below" if job.is_min else "above"
    if job.floor is not None:
        limit = job.floor if job.is_min else 0 - job.floor  # unlike -L, this never prints as -0
        notes.append(
            f"is cut off at {limit:g} to keep out the mask from {job.mask!r}. Real values must "
            f"lie {side} that, and a window that is all masked gives it"
        )
    if job.dropped is not None:
        notes.append(
            f"skips the places that {job.mask!r} always masks with {job.dropped:.2g}. Real values "
            "must lie within the floor, on both sides"
        )
    return notes
