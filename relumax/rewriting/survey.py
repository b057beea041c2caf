"""One walk through a model, which follows types, shapes, constants and masks into each node."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.errors import InputError
from relumax.formats.onnx.nodes import attributes_of, held_numbers, is_standard, subgraphs, tensors
from relumax.formats.onnx.shapes import Inference, Shape, Typed
from relumax.formats.onnx.trace import Unreadable
from relumax.rewriting.rules import fitted, flowed
from relumax.rewriting.tensor_facts import UP, Fact, Interval, constant, joined
from relumax.rewriting.unmasking import offsets, padding, without_fixed_masks
from relumax.rewriting.windows import Left, Ops, is_target, window_of

_TURNS = 2  # of a loop: the first, and one that reads what the first made
# onnxruntime makes each tensor when the models are checked, and a constant one even as it loads.
_ANY_MODEL_MAY_MAKE = 2**27  # numbers in one tensor: 512 MiB in float32
_GROWTH = 256  # and so many for each number that it is given, as from one channel to 256


class Survey:
    """Of a model without local functions. A small one that makes a huge tensor is refused."""

    def __init__(self, model: onnx.ModelProto, ops: Ops) -> None:
        self.model = model
        self.ops = ops
        self.inference = Inference(model)
        self.targets: list[tuple[onnx.NodeProto, list[Fact]]] = []
        """Each node to replace and its inputs, in the order of the file."""
        self.shapes: dict[str, Shape | None] = {}
        """Of every tensor; None also if branches give one name two shapes."""
        inputs = list(map(self.inference.model_input, model.graph.input))
        given = sum(map(_least_size, inputs)) + sum(prod(t.dims) for t in tensors(model))
        self._limit = _ANY_MODEL_MAY_MAKE + _GROWTH * given
        with np.errstate(all="ignore"):
            self._graph(model.graph, {}, [fitted(Fact(), x) for x in inputs])

    def _graph(
        self, graph: onnx.GraphProto, outer: Mapping[str, Fact], inputs: Sequence[Fact]
    ) -> list[Fact]:
        """The facts of its outputs."""
        facts = {x.name: x for x in inputs}
        for tensor in graph.initializer:
            fact = constant(tensor.name, numpy_helper.to_array(tensor))
            # From IR 4 on, an input's initializer is a default, which a caller may replace.
            if tensor.name in facts and self.model.ir_version > 3:
                fact = _any_of([fact, Fact()], facts[tensor.name])
            facts[tensor.name] = fact
        for fact in facts.values():
            self._record(fact)
        facts = {**outer, **facts}
        declared = {value.name: value for value in (*graph.value_info, *graph.output)}
        sparse = [
            helper.make_node("Constant", [], [tensor.values.name], sparse_value=tensor)
            for tensor in graph.sparse_initializer
        ]
        for node in *sparse, *graph.node:
            operands = [facts.get(name, Fact(name)) for name in node.input]
            if is_target(node, self.ops):
                self.targets.append((node, operands))
            if subgraphs(node):
                outputs = self._control(node, operands, facts, declared)
            else:
                outputs = self._outputs(node, operands, declared)
            facts |= {y.name: self._record(y) for y in outputs if y.name}
        return [facts.get(value.name, Fact(value.name)) for value in graph.output]

    def _record(self, x: Fact) -> Fact:
        if _least_size(x) > self._limit:
            raise InputError(
                f"too large: its tensor {x.name!r:.60} holds {_least_size(x):,} numbers, over the "
                f"limit of {self._limit:,} for a model of its size.\n"
                "Check the shapes that it asks for."
            )
        self.shapes[x.name] = x.shape if self.shapes.get(x.name, x.shape) == x.shape else None
        return x

    def _control(
        self,
        node: onnx.NodeProto,
        inputs: list[Fact],
        facts: Mapping[str, Fact],
        declared: Mapping[str, onnx.ValueInfoProto],
    ) -> list[Fact]:
        """In a loop, whatever enters or leaves the body may come round to any of its inputs."""
        bodies = list(zip(subgraphs(node), self.inference.body_inputs(node, inputs), strict=True))
        flowing = inputs[2:] if node.op_type == "Loop" else inputs
        first_target = len(self.targets)
        for _ in range(1 if node.op_type == "If" else _TURNS):
            del self.targets[first_target:]
            ends = [
                self._graph(body, facts, [_any_of([Fact(), *flowing], x) for x in starts])
                for body, starts in bodies
            ]
            flowing = [*flowing, *(y for outputs in ends for y in outputs)]
        outputs = self.inference.outputs(node, inputs, declared, ends)
        if node.op_type == "If":
            return [_any_of(branches, y) for y, *branches in zip(outputs, *ends, strict=True)]
        return [_any_of(flowing, y) for y in outputs]

    def _outputs(
        self, node: onnx.NodeProto, inputs: list[Fact], declared: Mapping[str, onnx.ValueInfoProto]
    ) -> list[Fact]:
        operator = node.op_type if is_standard(node) else ""
        if operator == "Constant" and (held := held_numbers(attributes_of(node))) is not None:
            return [constant(node.output[0], held)]
        if operator == "Identity":
            return [replace(inputs[0], name=node.output[0])]
        outputs = [flowed(node, inputs, y) for y in self.inference.outputs(node, inputs, declared)]
        return [self._placed(node, inputs, y) if operator and y.is_extreme else y for y in outputs]

    def _placed(self, node: onnx.NodeProto, inputs: list[Fact], y: Fact) -> Fact:
        """With the places of its extreme values; without them, if they never win in this node."""
        with suppress(Left, Unreadable):
            if is_target(node) and (window := without_fixed_masks(window_of(node, inputs))):
                low, high = (
                    (-y.scale, y.reach.high) if window.side == UP else (y.reach.low, y.scale)
                )
                return replace(y, reach=Interval(low, high))
        pad = padding(node, inputs) if node.op_type == "Pad" else None
        return replace(y, padding=pad, offsets=offsets(node, inputs, y, self.inference.opset))


def _any_of(facts: Sequence[Fact], output: Typed) -> Fact:
    return fitted(replace(joined(*facts), bounds=Interval()), output)


def _least_size(x: Typed) -> int:
    return prod(1 if size is None else size for size in x.shape or ())
