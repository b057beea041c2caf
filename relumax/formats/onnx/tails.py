"""The tail of a graph: the nodes between its piecewise linear part and its outputs."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from functools import partial

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.core.rational import Q
from relumax.formats.loaded import Shows, Tail
from relumax.formats.onnx.call import BatchSizes
from relumax.formats.onnx.folding import RANDOM
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label, subgraphs
from relumax.formats.onnx.nonlinear import Input, Nonlinear
from relumax.formats.onnx.trace import Variable

_INCREASING = "Asinh", "Atan", "Erf", "Exp", "Sigmoid", "Sinh", "Softplus", "Softsign", "Tanh"
_SOFTMAX_ON_ONE_AXIS_OPSET = 13  # before it, all the axes from that one on count as one


def split(
    model: onnx.ModelProto, opset: int, tensors: Mapping[str, Input], refusal: str
) -> tuple[onnx.ModelProto, Tail] | None:
    """The model with an output for each value that its tail reads, and that tail.

    None if the same tail on the same values might give other results.
    """
    graph = model.graph
    outputs = sorted(value.name for value in graph.output)
    nodes = _tail_nodes(graph, outputs, tensors)
    if any(not is_standard(n) or subgraphs(n) or n.op_type.startswith(RANDOM) for n in nodes):
        return None
    places = {name: (i, k) for i, node in enumerate(nodes) for k, name in enumerate(node.output)}
    head = deepcopy(model)
    del head.graph.output[:]
    tests: list[Shows | None] = []

    def described(name: str, test: Shows | None) -> Hashable:
        """A variable becomes the next output of the head."""
        tensor = tensors[name] if name else None
        if isinstance(tensor, Nonlinear):
            return places[name]
        if not isinstance(tensor, Variable):
            return _content(tensor)
        output = f"value {len(tests) + 1} before the tail"
        head.graph.node.append(helper.make_node("Identity", [name], [output]))
        head.graph.output.add(name=output)
        tests.append(test)
        return tensor.dtype, tensor.ids.shape, tensor.batch_axis or 0

    steps: list[Hashable] = [tuple(outputs) if len(outputs) > 1 else ()]
    for node in nodes:
        schema = onnx.defs.get_schema(node.op_type, opset)
        defaults = [a.default_value for a in schema.attributes.values() if a.default_value.name]
        attributes = {a.name: helper.get_attribute_value(a) for a in defaults} | attributes_of(node)
        test = partial(_shows, node.op_type, attributes, opset)
        inputs = [described(x, test if node.output[0] in outputs else None) for x in node.input]
        steps.append(
            (node.op_type, schema.since_version, repr(sorted(attributes.items())), *inputs)
        )
    steps += [described(name, _differ) for name in outputs]
    return head, Tail(tuple(map(node_label, nodes)), tuple(steps), tuple(tests), refusal)


def _tail_nodes(
    graph: onnx.GraphProto, outputs: list[str], tensors: Mapping[str, Input]
) -> list[onnx.NodeProto]:
    """From the outputs backward, so that the order of the file's nodes does not matter."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    found: dict[int, onnx.NodeProto] = {}
    names = list(outputs)
    for name in names:  # the list grows
        if name and isinstance(tensors[name], Nonlinear) and makers[name] not in found:
            found[makers[name]] = node = graph.node[makers[name]]
            names += node.input
    return list(found.values())


def _content(constant: BatchSizes | Array | None) -> Hashable:
    if constant is None:
        return None
    if isinstance(constant, BatchSizes):
        return constant.dtype, constant.values.shape, tuple(constant.values.flat)
    is_text = constant.dtype == object
    return constant.dtype, constant.shape, tuple(constant.flat) if is_text else constant.tobytes()


def _differ(a: Array, b: Array, slack: Q) -> bool:
    return any(abs(gap) > slack for gap in np.ravel(a - b))


def _shows(
    operator: str, attributes: Mapping[str, int], opset: int, a: Array, b: Array, slack: Q
) -> bool:
    """Whether the operator is sure to give different results on a and b."""
    axis = attributes.get("axis", 0)
    if operator in ("Softmax", "LogSoftmax"):  # they ignore a shift, and nothing else
        gaps = a - b
        if opset < _SOFTMAX_ON_ONE_AXIS_OPSET:
            gaps, axis = gaps.reshape(*gaps.shape[:axis], -1), -1
        return _differ(gaps.max(axis), gaps.min(axis), 2 * slack)
    if operator in ("ArgMax", "ArgMin"):  # no place can win on both sides
        signed = (a, b) if operator == "ArgMax" else (-a, -b)
        ours, theirs = (x >= x.max(axis, keepdims=True) - 2 * slack for x in signed)
        return not (ours & theirs).any(axis).all()
    return operator in _INCREASING and _differ(a, b, slack)
