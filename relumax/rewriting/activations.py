"""The nodes that replace Clip, Abs, LeakyRelu, PRelu and HardSigmoid, by the table of bends.

They are elementwise, so any shape will do. Each number is one of the node's own.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from math import inf, isinf

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.bends import BENDS, NEAR, Bend, bound_value, clip_bounds
from relumax.formats.onnx.nodes import attributes_of
from relumax.rewriting.layers import Layers
from relumax.rewriting.tensor_facts import DOWN, UP, Fact, swamping
from relumax.rewriting.windows import Left


def emit(graph: Layers, node: onnx.NodeProto, inputs: Sequence[Fact]) -> None:
    """The last node gives the result."""
    x, *parameters = inputs
    attributes, values = attributes_of(node), [fact.value for fact in parameters]
    if node.op_type == "PRelu" and values[0] is None:
        raise Left("its slope is not constant, so it multiplies two variables")
    bend = BENDS[node.op_type](attributes, values)
    # An attribute is a float32 even in a float16 model, where runtimes too compute in float32.
    of_hinges = [np.append(hinge.weight, hinge.offset) for hinge in bend.hinges]
    numbers = np.concatenate([[bend.constant, bend.scale, bend.shift], *of_hinges])
    with np.errstate(over="ignore"):
        fits = np.array_equal(numbers.astype(graph.dtype), numbers)
    own = graph.dtype
    y = x.name if fits else _cast(graph, x.name, np.dtype(np.float32))
    largest = abs(bend.scale) * x.reach.size + abs(bend.shift)
    if node.op_type == "Clip":
        low, high = map(bound_value, clip_bounds(attributes, values), (-inf, inf))
        y = _clipped(graph, y, inputs, low, high)
    elif node.op_type == "HardSigmoid" and largest >= swamping(x.dtype):
        y = _bent(graph, y, replace(_clip(0.0, inf), scale=bend.scale, shift=bend.shift))
        y = _bent(graph, y, _clip(-inf, 1.0))
    else:  # of the others' two hinges, one is always 0, so nothing is swamped
        y = _bent(graph, y, bend)
    if not fits:
        _cast(graph, y, own)


def _clip(low: float, high: float) -> Bend:
    return BENDS["Clip"]({}, [np.array(low), np.array(high)])


def _clipped(graph: Layers, y: str, inputs: Sequence[Fact], low: float, high: float) -> str:
    """One layer, low + ReLU(x - low) - ReLU(x - high), unless a large term would swamp the rest.

    Then each bound gets a layer: the table's, which is exact beyond it, or one that is exact
    within it. `low` and `high` are infinite where they are not constant.
    """
    x, lower, upper = [*inputs, Fact(), Fact()][:3]
    limit = swamping(x.dtype)
    if low >= -NEAR and high < inf and x.reach.high < limit:
        return _bent(graph, y, _clip(low, high))
    for side, bound, tensor in (DOWN, low, lower), (UP, high, upper):
        extent = x.reach.towards(side)
        if tensor.name and tensor.value is None:
            _keep_apart(x, side, limit, "its variable bound")
            _keep_apart(tensor, -side, limit, "x")
            # Runtimes allow it the shape [1], which must not spread.
            y = graph.bounded(y, graph.node("Reshape", tensor.name, graph.integers([])), side)
        elif isinf(bound):
            _keep_apart(x, side, inf, "the largest float, which Clip would make of it")
        elif side * bound > NEAR and extent < max(limit, side * bound):
            y = graph.bounded(y, graph.floats(bound), side)
        else:
            if side * bound >= limit:
                _keep_apart(x, side, limit, f"a bound as large as {bound:.2g}")
            y = _bent(graph, y, _clip(bound, inf) if side == DOWN else _clip(-inf, bound))
    return y if graph.hidden_layers else _bent(graph, y, _clip(low, high))


def _keep_apart(x: Fact, side: int, limit: float, other: str) -> None:
    if x.reach.towards(side) >= limit:
        raise Left(f"{x.described(side)} can reach it, and cannot be kept apart from {other}")


def _cast(graph: Layers, x: str, dtype: np.dtype) -> str:
    """The constants that follow are of that type too."""
    graph.dtype = dtype
    return graph.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def _bent(graph: Layers, x: str, bend: Bend) -> str:
    graph.count(len(bend.hinges))
    u = _affine(graph, x, bend.scale, bend.shift)
    terms = []
    for hinge in bend.hinges:
        neuron = graph.node("Relu", _affine(graph, u, hinge.sign, hinge.offset))
        terms.append(_affine(graph, neuron, hinge.weight, 0))
    return _affine(graph, reduce(partial(graph.node, "Add"), terms), 1, bend.constant)


def _affine(graph: Layers, x: str, factor: float | Array, term: float) -> str:
    if np.ndim(factor) or factor != 1:
        x = graph.node("Mul", x, graph.floats(factor))
    return graph.node("Add", x, graph.floats(term)) if term else x
