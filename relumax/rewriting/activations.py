"""The nodes that replace Clip, Abs, LeakyRelu, PRelu and HardSigmoid, by the table of bends.

They are elementwise, so any shape will do. Each number is one of the node's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import inf, isinf

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.bends import BENDS, NEAR, Bend, bound_value, clip_bounds
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.nodes import attributes_of
from relumax.formats.onnx.trace import Unreadable
from relumax.rewriting.layers import bounded
from relumax.rewriting.tensor_facts import Fact, swamping
from relumax.rewriting.windows import Cost, Left

_LOWER, _UPPER = -1, 1


@dataclass(frozen=True)
class _Join:
    """A bound in a layer of its own, which is exactly x wherever the bound loses."""

    side: int
    bound: float | str
    """A number, or the name of a tensor."""


_BendLayer = Bend | _Join


def emit(graph: Graph, node: onnx.NodeProto, inputs: Sequence[Fact]) -> Cost:
    """The last node gives the result."""
    try:
        steps = _steps(node, inputs, graph.dtype.name)
    except Unreadable as cause:
        raise Left(str(cause)) from None
    # An attribute is a float32 even in a float16 model, where runtimes too compute in float32.
    with np.errstate(over="ignore"):
        fits = all(np.array_equal(n.astype(graph.dtype), n) for n in map(_numbers, steps))
    own, x = graph.dtype, node.input[0]
    if not fits:
        x = _cast(graph, x, np.dtype(np.float32))
    for step in steps:
        x = _bent(graph, x, step) if isinstance(step, Bend) else _joined(graph, x, step)
    if not fits:
        _cast(graph, x, own)
    return Cost(len(steps), sum(len(s.hinges) if isinstance(s, Bend) else 1 for s in steps))


def _steps(node: onnx.NodeProto, inputs: Sequence[Fact], dtype: str) -> list[_BendLayer]:
    if node.op_type == "Clip":
        return _clip_steps(node, inputs, dtype)
    if any(fact.value is None for fact in inputs[1:]):
        raise Left("its slope is not constant, so it multiplies two variables")
    bend = BENDS[node.op_type](attributes_of(node), [fact.value for fact in inputs[1:]])
    largest = abs(bend.scale) * inputs[0].reach.size + abs(bend.shift)
    if node.op_type == "HardSigmoid" and largest >= swamping(dtype):
        return [replace(_clip(0.0, inf), scale=bend.scale, shift=bend.shift), _clip(-inf, 1.0)]
    return [bend]  # of the others' two hinges, one is always 0, so nothing is swamped


def _clip(low: float, high: float) -> Bend:
    return BENDS["Clip"]({}, [np.array(low), np.array(high)])


def _clip_steps(node: onnx.NodeProto, inputs: Sequence[Fact], dtype: str) -> list[_BendLayer]:
    """One layer, low + ReLU(x - low) - ReLU(x - high), unless a large term would swamp the rest."""
    x = inputs[0]
    constants = clip_bounds(attributes_of(node), [fact.value for fact in inputs[1:]])
    low, high = bound_value(constants[0], -inf), bound_value(constants[1], inf)
    whole = _clip(low, high)  # it refuses NaN, and bounds that make the result infinite
    steps: list[_BendLayer] = []
    for index, side, bound in (1, _LOWER, low), (2, _UPPER, high):
        if len(inputs) > index and node.input[index] and inputs[index].value is None:
            _refuse_from(_extent(x, side), x, swamping(dtype), "its variable bound")
            _refuse_from(_extent(inputs[index], -side), inputs[index], swamping(dtype), "x")
            steps.append(_Join(side, node.input[index]))
        elif isinf(bound):
            if _extent(x, side) == inf:
                raise Left(
                    f"an infinity from {x.reach.source!r:.60} can reach it, which it would turn "
                    "into the largest float"
                )
        else:
            steps.append(_constant_step(x, side, bound, dtype))
    is_tame = _extent(x, _UPPER) < swamping(dtype) and low >= -NEAR
    has_variable = any(isinstance(s, _Join) and isinstance(s.bound, str) for s in steps)
    if not steps or (len(steps) == 2 and is_tame and not has_variable):
        return [whole]
    return steps


def _constant_step(x: Fact, side: int, bound: float, dtype: str) -> _BendLayer:
    """The table's form is exact beyond the bound, and a join is exact within it."""
    limit = swamping(dtype)
    if side * bound > NEAR and _extent(x, side) < max(limit, side * bound):
        return _Join(side, bound)
    if side * bound >= limit:
        _refuse_from(_extent(x, side), x, limit, f"a bound as large as {bound:.2g}")
    return _clip(bound, inf) if side == _LOWER else _clip(-inf, bound)


def _extent(fact: Fact, side: int) -> float:
    return -fact.reach.low if side == _LOWER else fact.reach.high


def _refuse_from(extent: float, fact: Fact, limit: float, beside: str) -> None:
    if extent >= limit:
        raise Left(
            f"a mask or other value of size {extent:.2g} from {fact.reach.source!r:.60} can reach "
            f"it, and cannot be kept apart from {beside}"
        )


def _numbers(step: _BendLayer) -> Array:
    if isinstance(step, _Join):
        return np.array([] if isinstance(step.bound, str) else [step.bound])
    of_hinges = [np.append(hinge.weight, hinge.offset) for hinge in step.hinges]
    return np.concatenate([[step.constant, step.scale, step.shift], *of_hinges])


def _cast(graph: Graph, x: str, dtype: np.dtype) -> str:
    """The constants that follow are of that type too."""
    graph.dtype = dtype
    return graph.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def _bent(graph: Graph, x: str, bend: Bend) -> str:
    u = _affine(graph, x, bend.scale, bend.shift)
    terms = []
    for hinge in bend.hinges:
        neuron = graph.node("Relu", _affine(graph, u, hinge.sign, hinge.offset))
        terms.append(_affine(graph, neuron, hinge.weight, 0))
    return _affine(graph, reduce(partial(graph.node, "Add"), terms), 1, bend.constant)


def _affine(graph: Graph, x: str, factor: float | Array, term: float) -> str:
    if np.ndim(factor) or factor != 1:
        x = graph.node("Mul", x, graph.floats(factor))
    return graph.node("Add", x, graph.floats(term)) if term else x


def _joined(graph: Graph, x: str, join: _Join) -> str:
    if isinstance(join.bound, str):  # runtimes allow it the shape [1], which must not spread
        bound = graph.node("Reshape", join.bound, graph.integers([]))
    else:
        bound = graph.floats(join.bound)
    return bounded(graph, x, bound, is_upper=join.side == _UPPER)
