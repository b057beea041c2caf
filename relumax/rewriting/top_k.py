"""The nodes that replace the values of TopK."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx

from relumax.formats.onnx.bends import top_comparators
from relumax.formats.onnx.nodes import attributes_of
from relumax.rewriting.layers import Layers
from relumax.rewriting.tensor_facts import DOWN, UP, Fact
from relumax.rewriting.windows import Left, Window

_LONGEST_SORT = 4096  # such an axis takes 78 layers, each with tables as long as the axis


def k_of(node: onnx.NodeProto, inputs: Sequence[Fact], job: Window) -> int:
    """How many values it takes. Raises Left if the node must stay."""
    attributes = attributes_of(node)
    given = inputs[1].value if len(inputs) > 1 else attributes["k"]  # an input from opset 10
    if given is None or np.size(given) != 1:
        raise Left("its k is not one constant")
    k = int(np.ravel(given)[0])
    if not 1 <= k <= job.n:
        raise Left(f"it takes {k} of {job.n} values")
    if k > 1 and not attributes.get("sorted", 1):
        raise Left("it has sorted=0, which leaves the order to the runtime")
    for side in UP, DOWN:
        if replace(job, side=side).is_masked(inputs[0]):
            raise Left(f"{inputs[0].described(-side)} can reach it, and would swamp the others")
    return k


def emit(graph: Layers, job: Window, k: int) -> None:
    """A sorting network along the axis, with one neuron for each comparison."""
    x, n, (axis,) = job.inputs[0].name, job.n, job.axes
    if n > _LONGEST_SORT:
        raise Left(f"it sorts {n:,} values, and the limit is {_LONGEST_SORT:,}")
    rounds = top_comparators(n, k)
    for number, pairs in enumerate(rounds, 1):
        graph.count(len(pairs.first))
        ends = [pairs.first, pairs.second][:: job.side]  # where the larger and the smaller belong
        a, b = (graph.node("Gather", x, graph.integers(end), axis=axis) for end in ends)
        excess = graph.node("Relu", graph.node("Sub", b, a))
        larger, smaller = graph.node("Add", a, excess), graph.node("Sub", b, excess)
        places = np.arange(n)
        places[np.concatenate(ends)] = n + np.arange(2 * len(pairs.first))
        if number == len(rounds):
            places = places[:k]
        old_and_new = graph.node("Concat", x, larger, smaller, axis=axis)
        x = graph.node("Gather", old_and_new, graph.integers(places), axis=axis)
