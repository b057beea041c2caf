"""Deciding, for each node to replace, whether it can go and what takes its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import onnx

from relumax.construct.request import Options
from relumax.core.errors import Refusal
from relumax.core.progress import Progress
from relumax.formats.onnx.bends import BENDS
from relumax.formats.onnx.nodes import all_nodes
from relumax.formats.onnx.trace import Unreadable
from relumax.formats.onnx.writer import Graph
from relumax.rewriting import activations, layers
from relumax.rewriting.compare import node_difference
from relumax.rewriting.editing import names_read
from relumax.rewriting.survey import Survey
from relumax.rewriting.tensor_facts import TOLERANCES, UP, Fact
from relumax.rewriting.unmasking import unmasked
from relumax.rewriting.windows import Left, Window, k_of, window_of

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
    check: bool = True
    floor: float | None = None
    strict: bool = False


class Replacements:
    """For the nodes of one model, which may have local functions that the survey saw inlined."""

    def __init__(
        self, model: onnx.ModelProto, survey: Survey, settings: Settings, progress: Progress
    ) -> None:
        self.reports: list[Node] = []
        self.graphs: dict[int, Graph] = {}
        """The new nodes, by the number of the report."""
        self.cut_offs: dict[int, Graph] = {}
        """Likewise where there is a floor: the original node, cut off at it."""
        self.warnings: list[str] = []
        self._settings = settings
        self._opset = survey.inference.opset
        self._read = names_read(model)
        names = [*survey.shapes, *(node.name for node in all_nodes(model.graph.node))]
        taken = {name.partition("/")[0] for name in names}
        self._prefixes = (f"relumax{k}/" for k in count() if f"relumax{k}" not in taken)
        self._network = cache(layers.maximum_network)
        for node, inputs in survey.targets:
            report = Node(node.name or node.output[0], node.op_type)
            progress(f"rewriting {report.name}")
            try:
                self.reports.append(self._replaced(node, inputs, report))
            except (Left, Refusal, Unreadable) as cause:
                self.reports.append(
                    replace(report, reason=str(cause).replace("\n", " ").rstrip("."))
                )

    def _replaced(self, node: onnx.NodeProto, inputs: Sequence[Fact], report: Node) -> Node:
        if inputs[0].padding and inputs[0].padding.inner.name not in self._read:  # in a function
            inputs = [replace(inputs[0], padding=None), *inputs[1:]]
        window = window_of(node, inputs)
        if window.dtype not in TOLERANCES:
            raise Left(
                f"it compares {window.dtype} values" if window.dtype else "its type is unknown"
            )
        if self._read.intersection(node.output[1:]):
            raise Left("its Indices output is used")
        if self._opset < _OLDEST_OPSET:
            raise Left(f"the model's opset is older than {_OLDEST_OPSET}")
        graph = layers.Layers(window.dtype, self._opset, next(self._prefixes))
        job = self._emit(graph, node, inputs, window)
        self._check_cost(graph)
        graph.nodes[-1].output[0] = node.output[0]
        self.graphs[len(self.reports)] = graph
        report = replace(
            report,
            window=window.sizes,
            hidden_layers=graph.hidden_layers,
            neurons=graph.neurons,
            dtype=graph.dtype.name,
            becomes=tuple(sorted({new.op_type for new in graph.nodes})),
        )
        if job:
            report = replace(
                report, nonnegative=job.nonnegative, infinite=job.mask, floor=job.floor
            )
            self._note_promises(node, report.name, job, graph)
        # A node with masks means nothing apart from the nodes that make them.
        if self._settings.check and report.infinite is None:
            report = replace(report, difference=node_difference(node, inputs, window, graph))
        return report

    def _emit(
        self, graph: layers.Layers, node: onnx.NodeProto, inputs: Sequence[Fact], job: Window
    ) -> Window | None:
        """Returns what the layers compare, if the node is a maximum or a minimum."""
        if node.op_type in BENDS:
            activations.emit(graph, node, inputs)
            return None
        if node.op_type == "TopK" and (k := k_of(node, inputs, job)) > 1:
            layers.emit_top(graph, job, k)
            return None
        job = unmasked(job, self._settings.floor)
        # With a floor it compares ReLU(L + x), or ReLU(L - x) for a minimum.
        nonnegative = job.nonnegative or job.floor is not None
        network = self._network(job.n, replace(self._settings.planning, nonnegative=nonnegative))
        layers.emit(graph, job, network, self._settings.groups)
        return job

    def _check_cost(self, graph: layers.Layers) -> None:
        """The planner has seen to this only for the network of a maximum without masks."""
        options = self._settings.planning
        if isinstance(options.depth, int) and graph.hidden_layers > options.depth:
            raise Left(f"it needs a depth of {graph.hidden_layers}, not {options.depth}")
        if graph.neurons > options.max_neurons:
            raise Left(f"it needs {graph.neurons:,} neurons (the limit is {options.max_neurons:,})")

    def _note_promises(self, node: onnx.NodeProto, name: str, job: Window, graph: Graph) -> None:
        """What the new layers make of the promise that a floor is."""
        if job.dropped is not None:
            self.warnings.append(
                f"{name!r} skips the places that {job.mask!r} always masks with {job.dropped:.2g}. "
                "Real values must lie within the floor, on both sides."
            )
        if job.floor is not None:
            limit = 0 - job.side * job.floor  # unlike -L, this never prints as -0
            operator, side = ("Max", "above") if job.side == UP else ("Min", "below")
            self.warnings.append(
                f"{name!r} is cut off at {limit:g} to keep out the mask from {job.mask!r}. Real "
                f"values must lie {side} that, and a window that is all masked gives it."
            )
            cut_off = Graph(graph.dtype.name, graph.opset, graph.prefix)
            cut_off.node(operator, cut_off.node(node.op_type, *node.input), cut_off.floats(limit))
            cut_off.nodes[0].attribute.extend(node.attribute)
            self.cut_offs[len(self.reports)] = cut_off
