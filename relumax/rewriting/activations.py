"""The nodes that replace Clip, Abs, LeakyRelu, PRelu and HardSigmoid, by the table of bends.

They are elementwise, so any shape will do. Each number is one of the node's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isinf

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.bends import BENDS, NEAR, Bend, bound_value, clip_bounds
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.nodes import attributes_of
from relumax.formats.onnx.trace import Unreadable
from relumax.rewriting.facts import Fact, swamping
from relumax.rewriting.windows import Cost, Left

_LOWER, _UPPER = -1, 1


@dataclass(frozen=True)
class _Join:
    """x + ReLU(low - x), or x - ReLU(x - high). It is exactly x wherever the bound loses."""

    side: int
    bound: float | str
    """A number, or the name of a tensor."""


_Step = Bend | _Join  # each is one hidden layer


def emit(graph: Graph, node: onnx.NodeProto, inputs: Sequence[Fact]) -> Cost:
    """The last node gives the result."""
    try:
        steps = _steps(node, inputs, graph.dtype.name)
    except Unreadable as cause:
        raise Left(str(cause)) from None
    # An attribute is a float32 even in a float16 model, where runtimes too compute in float32.
    with np.errstate(over="ignore"):
        fits = all(np.array_equal(n.astype(graph.dtype), n) for n in map(_numbers, steps))
    dtype = graph.dtype if fits else np.dtype(np.float32)
    x = node.input[0] if fits else _cast(graph, node.input[0], dtype)
    for step in steps:
        emitter = _Emitter(graph, dtype)
        x = emitter.bent(x, step) if isinstance(step, Bend) else emitter.joined(x, step)
    if not fits:
        _cast(graph, x, graph.dtype)
    return Cost(len(steps), sum(len(s.hinges) if isinstance(s, Bend) else 1 for s in steps))


def _steps(node: onnx.NodeProto, inputs: Sequence[Fact], dtype: str) -> list[_Step]:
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


def _clip_steps(node: onnx.NodeProto, inputs: Sequence[Fact], dtype: str) -> list[_Step]:
    """One layer, low + ReLU(x - low) - ReLU(x - high), unless a large term would swamp the rest."""
    x = inputs[0]
    constants = clip_bounds(attributes_of(node), [fact.value for fact in inputs[1:]])
    low, high = bound_value(constants[0], -inf), bound_value(constants[1], inf)
    whole = _clip(low, high)  # it refuses NaN, and bounds that make the result infinite
    steps: list[_Step] = []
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


def _constant_step(x: Fact, side: int, bound: float, dtype: str) -> _Step:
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


def _numbers(step: _Step) -> Array:
    if isinstance(step, _Join):
        return np.array([] if isinstance(step.bound, str) else [step.bound])
    of_hinges = [np.append(hinge.weight, hinge.offset) for hinge in step.hinges]
    return np.concatenate([[step.constant, step.scale, step.shift], *of_hinges])


def _cast(graph: Graph, x: str, dtype: np.dtype) -> str:
    return graph.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


@dataclass(frozen=True)
class _Emitter:
    graph: Graph
    dtype: np.dtype

    def bent(self, x: str, bend: Bend) -> str:
        u = self._plus(self._times(x, bend.scale), bend.shift)
        total = None
        for hinge in bend.hinges:
            signed = self._times(u, hinge.sign)
            neuron = self.graph.node("Relu", self._plus(signed, hinge.offset))
            term = self._times(neuron, hinge.weight)
            total = term if total is None else self.graph.node("Add", total, term)
        assert total is not None
        return self._plus(total, bend.constant)

    def joined(self, x: str, join: _Join) -> str:
        node = self.graph.node
        if isinstance(join.bound, str):  # runtimes allow it the shape [1], which must not spread
            bound = node("Reshape", join.bound, self.graph.integers([]))
        else:
            bound = self._number(join.bound)
        if join.side == _LOWER:
            return node("Add", x, node("Relu", node("Sub", bound, x)))
        return node("Sub", x, node("Relu", node("Sub", x, bound)))

    def _times(self, x: str, factor: float | Array) -> str:
        if np.ndim(factor) == 0 and factor == 1:
            return x
        return self.graph.node("Mul", x, self._number(factor))

    def _plus(self, x: str, term: float) -> str:
        return self.graph.node("Add", x, self._number(term)) if term else x

    def _number(self, number: float | Array) -> str:
        return self.graph.constant(np.asarray(number, self.dtype))
