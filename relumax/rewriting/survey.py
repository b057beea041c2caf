"""Following types, constants and masks through a model, into every max operator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from relumax.core.affine import Array
from relumax.formats.onnx.folding import folded
from relumax.formats.onnx.nodes import attributes_of, held_numbers, is_standard, subgraphs
from relumax.rewriting.intervals import bounds_of
from relumax.rewriting.magnitudes import limited, merged, reach_of
from relumax.rewriting.mask_places import is_small, offsets, padding, spread
from relumax.rewriting.norms import is_normalising, norm_of
from relumax.rewriting.operands import operands_of
from relumax.rewriting.tensor_facts import Fact, Reach, constant, declared, swamping
from relumax.rewriting.unmasking import unmasked
from relumax.rewriting.windows import Left, Ops, is_minimum, is_target

Facts = dict[str, Fact]
_TURNS = 2  # of a loop: the first, and one that reads what the first made


def surveyed(
    model: onnx.ModelProto, defaults: Mapping[str, onnx.TensorProto], opset: int, ops: Ops
) -> list[list[Fact]]:
    """The inputs of each node to replace, in the order of the file. `model` has its shapes and no
    functions; `defaults` are the values that its inputs take when they are not fed."""
    given = []
    for value in model.graph.input:
        fact = Fact()
        if value.name in defaults:  # it may be a mask, or be replaced by anything
            stored = constant(value.name, numpy_helper.to_array(defaults[value.name]))
            fact = replace(fact, reach=merged(fact, stored))
        given.append(fact)
    survey = _Survey(opset, ops)
    with np.errstate(all="ignore"):
        survey.graph(model.graph, {}, given)
    return survey.found


class _Survey:
    def __init__(self, opset: int, ops: Ops) -> None:
        self.opset = opset
        self.ops = ops
        self.found: list[list[Fact]] = []

    def graph(self, graph: onnx.GraphProto, outer: Facts, given: Sequence[Fact]) -> list[Fact]:
        """The facts of its outputs."""
        types = {value.name: declared(value) for value in (*graph.output, *graph.value_info)}
        facts = dict(outer)
        for value, fact in zip(graph.input, given, strict=True):
            facts[value.name] = replace(declared(value), reach=fact.reach)
        facts |= {t.name: constant(t.name, numpy_helper.to_array(t)) for t in graph.initializer}
        facts |= {t.values.name: _sparse(t.values.name, t) for t in graph.sparse_initializer}
        for node in graph.node:
            inputs = [facts.get(name, Fact()) for name in node.input]
            outputs = [types.get(name, Fact()) for name in node.output]
            if is_target(node, self.ops):
                self.found.append(inputs)
            if subgraphs(node):
                outputs = self._control(node, inputs, outputs, facts)
            else:
                outputs = [self._output(node, inputs, output) for output in outputs]
            facts |= {name: fact for name, fact in zip(node.output, outputs, strict=True) if name}
        return [facts.get(value.name, Fact()) for value in graph.output]

    def _control(
        self, node: onnx.NodeProto, inputs: list[Fact], outputs: list[Fact], facts: Facts
    ) -> list[Fact]:
        if node.op_type == "If":
            branches = [self.graph(body, facts, []) for body in subgraphs(node)]
            return [_any_of(ends, output) for output, *ends in zip(outputs, *branches, strict=True)]
        # In a loop, whatever enters or leaves the body may come round to any of its inputs.
        flowing = inputs[2:] if node.op_type == "Loop" else inputs
        start = len(self.found)
        for _ in range(_TURNS):
            del self.found[start:]
            entering = _any_of([Fact(), *flowing], Fact())
            for body in subgraphs(node):
                flowing = [*flowing, *self.graph(body, facts, [entering] * len(body.input))]
        return [_any_of(flowing, output) for output in outputs]

    def _output(self, node: onnx.NodeProto, inputs: list[Fact], output: Fact) -> Fact:
        if not is_standard(node):
            return _flowed(node, inputs, output)
        name = node.output[0]
        if node.op_type == "Constant":
            return _stored(node, output)
        value = _value(node, inputs, output, self.opset)
        if value is not None:
            return inputs[0] if node.op_type == "Identity" else constant(name, value)
        if node.op_type == "ConstantOfShape":
            fill = _stored(node, constant(name, np.zeros(1)))
            offset = np.array(fill.reach.low)
            return replace(fill, dtype=output.dtype, shape=output.shape, value=None, offsets=offset)
        return self._placed(node, inputs, _flowed(node, inputs, output))

    def _placed(self, node: onnx.NodeProto, inputs: list[Fact], fact: Fact) -> Fact:
        """With the places of its extreme values, if it has any."""
        if fact.reach.size < swamping(fact.dtype):
            return fact
        if is_target(node) and _ends_masks(node, inputs):
            if is_minimum(node):
                return replace(fact, reach=replace(fact.reach, high=fact.reach.scale))
            return replace(fact, reach=replace(fact.reach, low=-fact.reach.scale))
        pad = padding(node, inputs) if node.op_type == "Pad" else None
        return replace(fact, padding=pad, offsets=offsets(node, inputs, fact, self.opset))


def _value(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact, opset: int) -> Array | None:
    """That of a standard node's output, if it is the same on every run."""
    if node.op_type == "Identity":
        return inputs[0].value
    values = [fact.value for fact in inputs]
    if node.op_type == "Shape" and is_small(inputs[0].shape):
        values = [spread(np.zeros(()), inputs[0])]
    if node.op_type == "CastLike" and inputs[1].dtype:
        values[1] = np.zeros((), inputs[1].dtype)
    value = folded(node, values, output.shape, opset) if is_small(output.shape) else None
    return None if value is None else np.asarray(value, output.dtype)


def _flowed(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact) -> Fact:
    """`output`, which has its type and shape, with what flows into it."""
    operator = node.op_type if is_standard(node) else ""
    operands = operands_of(operator, node, inputs, output)
    bounds = bounds_of(operator, operands, output)
    reach = Reach() if is_normalising(operator, node, operands) else reach_of(operator, operands)
    reach = limited(reach, bounds, output.dtype)
    if not reach.source and reach.size > 1:
        reach = replace(reach, source=node.output[0])
    return replace(output, bounds=bounds, reach=reach, norm=norm_of(operator, node, operands))


def _ends_masks(node: onnx.NodeProto, inputs: Sequence[Fact]) -> bool:
    """Whether masks reach a max operator, and never win there."""
    try:
        return unmasked(node, inputs, None, ()).mask is not None
    except Left:
        return False


def _any_of(facts: Sequence[Fact], output: Fact) -> Fact:
    return replace(output, reach=merged(*facts))


def _stored(node: onnx.NodeProto, default: Fact) -> Fact:
    attributes = attributes_of(node)
    if "sparse_value" in attributes:
        return _sparse(node.output[0], attributes["sparse_value"])
    held = held_numbers(attributes)
    return default if held is None else constant(node.output[0], held)


def _sparse(name: str, tensor: onnx.SparseTensorProto) -> Fact:
    entries = numpy_helper.to_array(tensor.values)
    fact = constant(name, np.append(entries, np.zeros(1, entries.dtype)))
    return replace(fact, shape=tuple(tensor.dims), value=None)
