"""Replacing the nodes of a graph, one at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Options, choose
from relumax.core.affine import Affine
from relumax.core.errors import Refusal
from relumax.core.network import Layer, Network
from relumax.core.progress import Progress
from relumax.core.rational import ONE
from relumax.formats.onnx.file import all_nodes, subgraphs, tensors
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.shapes import all_graphs
from relumax.rewriting import activations, layers, ranks
from relumax.rewriting.compare import node_difference
from relumax.rewriting.facts import TOLERANCES, Fact, opset_of
from relumax.rewriting.masks import Job, check_dropping, unmasked
from relumax.rewriting.prune import pruned
from relumax.rewriting.windows import OPERATORS, Cost, Left, Ops, Window, is_target, window_of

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


@dataclass(frozen=True)
class _Made:
    """What the report needs to know of the layers that replace a node."""

    window: Window
    cost: Cost
    nonnegative: bool = False
    mask: str | None = None
    floor: float | None = None
    notes: tuple[str, ...] = ()


class Rewriter:
    def __init__(self, model: onnx.ModelProto, settings: Settings, progress: Progress) -> None:
        self.model = model
        self.settings = settings
        self.progress = progress
        self.nodes: list[Node] = []
        self.warnings: list[str] = []
        self._opset = opset_of(model)
        every = list(all_nodes(model.graph.node))
        graphs = list(all_graphs(model))
        self._read = {name for node in every for name in node.input}
        self._read |= {value.name for graph in graphs for value in graph.output}
        names = self._read | {name for node in every for name in (node.name, *node.output)}
        names |= {value.name for graph in graphs for value in graph.input}
        taken = {name.partition("/")[0] for name in names | {t.name for t in tensors(model)}}
        self._prefixes = (f"relumax{k}/" for k in count() if f"relumax{k}" not in taken)
        self._network = cache(self._planned)

    def rewrite(self, surveyed: Iterable[list[Fact]]) -> None:
        """In place, given the inputs of each node to replace, in the order of the file."""
        self._surveyed = iter(surveyed)
        self._rewrite(self.model.graph)
        pruned(self.model.graph, self._read, self.model.ir_version)

    def _rewrite(self, graph: onnx.GraphProto) -> None:
        nodes = []
        for node in graph.node:
            for body in subgraphs(node):
                self._rewrite(body)
            new = None
            if is_target(node, self.settings.ops):
                new = self._replacement(node, next(self._surveyed))
            if new and self.model.ir_version > 3:  # before that, initializers had to be inputs
                graph.initializer.extend(new.constants)
            elif new:
                for tensor in new.constants:
                    nodes += _constant_nodes(tensor, self._opset)
            nodes += new.nodes if new else [node]
        rebuilt = onnx.GraphProto(node=nodes)
        graph.ClearField("node")
        graph.node.extend(rebuilt.node)

    def _replacement(self, node: onnx.NodeProto, inputs: list[Fact]) -> Graph | None:
        entry = Node(node.name or node.output[0], node.op_type)
        self.progress(f"rewriting {entry.name}")
        try:
            dtype = self._rewritable_type(node, inputs)
            graph = Graph(dtype, self._opset, next(self._prefixes))
            made = self._emitted(graph, node, inputs)
        except (Left, Refusal) as reason:
            self.nodes.append(replace(entry, reason=str(reason).replace("\n", " ").rstrip(".")))
            return None
        graph.nodes[-1].output[0] = node.output[0]
        self.warnings += [f"{entry.name!r} {note}." for note in made.notes]
        # A node with masks means nothing apart from the nodes that make them.
        runs_alone = self.settings.check and made.mask is None
        difference = node_difference(node, inputs, made.window, graph) if runs_alone else None
        self.nodes.append(
            replace(
                entry,
                window=made.window.sizes,
                hidden_layers=made.cost.hidden_layers,
                neurons=made.cost.neurons,
                nonnegative=made.nonnegative,
                dtype=dtype,
                becomes=tuple(sorted({new.op_type for new in graph.nodes})),
                difference=difference,
                infinite=made.mask,
                floor=made.floor,
            )
        )
        return graph

    def _emitted(self, graph: Graph, node: onnx.NodeProto, inputs: list[Fact]) -> _Made:
        if node.op_type in OPERATORS:
            window = window_of(node, inputs)
            job = unmasked(node, inputs, window, self.settings.floor, self._read)
            check_dropping(job, self.settings.floor)
            made = self._maximum(graph, job, OPERATORS[node.op_type].is_min)
            return replace(made, window=window)
        if node.op_type != "TopK":
            return _Made(Window(()), self._allowed(activations.emit(graph, node, inputs)))
        top = ranks.top_of(node, inputs)
        if top.k == 1:
            job = Job((node.input[0],), (inputs[0],), top.window)
            return self._maximum(graph, job, top.is_min)
        return _Made(top.window, self._allowed(ranks.emit(graph, node.input[0], top)))

    def _maximum(self, graph: Graph, job: Job, is_min: bool) -> _Made:
        network = self._network_for(job, is_min)
        cost = Cost(network.depth + job.extra_layers, network.neurons + job.extra_neurons)
        limit = self.settings.planning.depth
        if isinstance(limit, int) and cost.hidden_layers > limit:
            raise Left(f"with its mask it needs {cost.hidden_layers} hidden layers, not {limit}")
        layers.emit(graph, job, network, is_min, self.settings.groups)
        nonnegative = job.nonnegative and job.floor is None and not is_min
        notes = tuple(_notes(job, is_min))
        return _Made(job.window, cost, nonnegative, job.mask, job.floor, notes)

    def _allowed(self, cost: Cost) -> Cost:
        """For layers that the planner did not choose."""
        options = self.settings.planning
        if isinstance(options.depth, int) and cost.hidden_layers > options.depth:
            raise Left(f"it needs a depth of {cost.hidden_layers}, not {options.depth}")
        if cost.neurons > options.max_neurons:
            raise Left(f"it needs {cost.neurons:,} neurons (the limit is {options.max_neurons:,})")
        return cost

    def _rewritable_type(self, node: onnx.NodeProto, inputs: list[Fact]) -> str:
        """The type of the values, unless the node must stay whatever its window is."""
        operator = OPERATORS.get(node.op_type)
        values = inputs if operator and operator.is_elementwise else inputs[:1]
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

    def _network_for(self, job: Job, is_min: bool) -> Network:
        if job.floor is not None:  # it compares ReLU(L + x), or ReLU(L - x) for a minimum
            return self._network(job.n, nonnegative=True, is_min=False)
        return self._network(job.n, nonnegative=job.nonnegative and not is_min, is_min=is_min)

    def _planned(self, n: int, nonnegative: bool, is_min: bool) -> Network:
        options = replace(self.settings.planning, nonnegative=nonnegative)
        if options.depth is None and options.method == "auto":
            options = replace(options, depth=tree_depth(n))  # deep enough for the fewest neurons
        network = assemble(choose(n, options))
        if not is_min or n == 1:
            return network
        first, *middle, last = network.layers  # min(x) = -max(-x)
        first = Layer((first.factors[0] @ Affine.diagonal([-ONE] * n), *first.factors[1:]))
        last = Layer((*last.factors[:-1], Affine.diagonal([-ONE]) @ last.factors[-1]))
        return Network((first, *middle, last), network.divisors)


def cut_off(model: onnx.ModelProto, entries: Iterable[Node]) -> bytes:
    """The original, changed in place so that each node with a floor stops at it."""
    targets = filter(is_target, all_nodes(model.graph.node))
    maxima = [entry for entry in entries if entry.operator in OPERATORS]
    floors = list(zip(targets, maxima, strict=True))
    for graph in list(all_graphs(model)):
        for index in reversed(range(len(graph.node))):
            node = graph.node[index]
            entry = next((entry for target, entry in floors if target is node), None)
            if entry is None or entry.floor is None:
                continue
            name = node.output[0]
            is_min = OPERATORS[node.op_type].is_min
            limit = np.array(entry.floor if is_min else -entry.floor, entry.dtype)
            node.output[0] = f"{name}/uncut"
            tensor = numpy_helper.from_array(limit, f"{name}/floor")
            cut = helper.make_node(
                "Min" if is_min else "Max", [f"{name}/uncut", tensor.name], [name]
            )
            graph.node.insert(index + 1, cut)
            graph.node.insert(index, helper.make_node("Constant", [], [tensor.name], value=tensor))
    return model.SerializeToString()


def _notes(job: Job, is_min: bool) -> list[str]:
    """What the new layers make of the promise that a floor is."""
    notes = []
    side = "below" if is_min else "above"
    if job.floor is not None:
        limit = job.floor if is_min else 0 - job.floor  # unlike -L, this never prints as -0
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


def _constant_nodes(tensor: onnx.TensorProto, opset: int) -> list[onnx.NodeProto]:
    array = numpy_helper.to_array(tensor)
    if opset >= 9 or array.dtype.kind == "f":
        return [helper.make_node("Constant", [], [tensor.name], value=tensor)]
    # Before opset 9 a Constant holds only floats.
    floats = numpy_helper.from_array(array.astype(np.float64), f"{tensor.name}_float")
    return [
        helper.make_node("Constant", [], [floats.name], value=floats),
        helper.make_node("Cast", [floats.name], [tensor.name], to=tensor.data_type),
    ]
