"""The nodes that replace the values of TopK."""

from collections.abc import Sequence

import numpy as np
import onnx

from relumax.formats.onnx.bends import top_comparators
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.nodes import attributes_of
from relumax.rewriting.tensor_facts import Fact
from relumax.rewriting.unmasking import extreme_value
from relumax.rewriting.windows import Cost, Left, Window

_LONGEST_SORT = 4096  # such an axis takes 78 layers, each with tables as long as the axis


def k_of(node: onnx.NodeProto, inputs: Sequence[Fact], window: Window) -> int:
    """How many values it takes. Raises Left if the node must stay."""
    attributes = attributes_of(node)
    given = inputs[1].value if len(inputs) > 1 else attributes["k"]  # an input from opset 10
    if given is None or np.size(given) != 1:
        raise Left("its k is not one constant")
    k = int(np.ravel(given)[0])
    if not 1 <= k <= window.n:
        raise Left(f"it takes {k} of {window.n} values")
    if k > 1 and not attributes.get("sorted", 1):
        raise Left("it has sorted=0, which leaves the order to the runtime")
    extreme = extreme_value(inputs[0])
    if extreme:
        raise Left(f"{extreme} can reach it, and would swamp the other values")
    return k


def emit(graph: Graph, x: str, window: Window, k: int, is_min: bool) -> Cost:
    """A sorting network along the axis, with one neuron for each comparison."""
    (axis,) = window.axes
    n = window.n
    if n > _LONGEST_SORT:
        raise Left(f"it sorts {n:,} values, and the limit is {_LONGEST_SORT:,}")
    rounds = top_comparators(n, k)
    for number, pairs in enumerate(rounds, 1):
        a = graph.node("Gather", x, graph.integers(pairs.first), axis=axis)
        b = graph.node("Gather", x, graph.integers(pairs.second), axis=axis)
        larger, smaller = (b, a) if is_min else (a, b)  # as they should end up
        excess = graph.node("Relu", graph.node("Sub", smaller, larger))
        larger, smaller = graph.node("Add", larger, excess), graph.node("Sub", smaller, excess)
        firsts, seconds = (smaller, larger) if is_min else (larger, smaller)
        places = np.arange(n)
        places[np.append(pairs.first, pairs.second)] = n + np.arange(2 * len(pairs.first))
        if number == len(rounds):
            places = places[:k]
        old_and_new = graph.node("Concat", x, firsts, seconds, axis=axis)
        x = graph.node("Gather", old_and_new, graph.integers(places), axis=axis)
    return Cost(len(rounds), sum(len(pairs.first) for pairs in rounds))
