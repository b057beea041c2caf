"""Values that no ReLU network computes. They count against a graph only if its output uses them.

The nodes that then lie between its piecewise linear part and its outputs are its tail.
"""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.core.errors import InputError, NotReluNetwork
from relumax.core.rational import Q
from relumax.formats.loaded import Shows, Tail
from relumax.formats.onnx.call import BatchSizes, Tensor
from relumax.formats.onnx.nodes import RANDOM, attributes_of, is_standard, node_label, subgraphs
from relumax.formats.onnx.trace import Variable

_KEEP_SHAPE_AND_TYPE = frozenset(
    """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Celu Clip Cos Cosh Div Elu Erf Exp Floor Gelu
    Hardmax HardSigmoid HardSwish Identity LeakyRelu Log LogSoftmax Max Min Mish Mul Neg Pow
    Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Sub Swish
    Tan Tanh ThresholdedRelu""".split()  # noqa: SIM905
)
_IGNORE_VALUES = ("Shape", "Size", "EyeLike", "RandomNormalLike", "RandomUniformLike")
_SELECTIONS = ("Gather", "Slice", "Split")
_PRODUCTS = ("Mul", "MatMul", "Gemm")
_INCREASING = "Asinh", "Atan", "Erf", "Exp", "Sigmoid", "Sinh", "Softplus", "Softsign", "Tanh"
_SOFTMAX_ON_ONE_AXIS_OPSET = 13  # before it, all the axes from that one on count as one


@dataclass(frozen=True)
class Nonlinear:
    """The result of a non-linear node other than Relu, or something computed from one."""

    origin: str
    """That node, and what it does."""
    like: Variable | None
    """A variable of the same shape and type, if one is known."""
    joined: bool = False
    """It was concatenated with ordinary values, which a later node could pick out again."""
    doubt: str | None = None
    """A node after which the origin's values may no longer matter."""
    readable_operator: str | None = None
    """The origin's operator, if it is one of the other bends that can be written as ReLUs."""

    def error(self, any_bends: bool) -> InputError:
        """What to say of a graph that has this as its output."""
        if self.doubt:
            return InputError(
                f"the {self.origin}, and relumax cannot tell whether that matters after the "
                f"{self.doubt}.\nExport the network as Gemm or MatMul, Add and Relu."
            )
        remedy = "Only Relu may bend the function."
        if any_bends:
            remedy = "Export it without that node. Max, Clip, Abs and the like may stay."
        elif self.readable_operator:
            remedy += f" `relumax prove` also takes {self.readable_operator}."
        return NotReluNetwork(f"not a ReLU network: the {self.origin}.\n{remedy}")


Input = Tensor | Nonlinear | None
"""None is an omitted input."""


def without_unused_values(node: onnx.NodeProto, inputs: list[Input]) -> list[Input]:
    """Where the node takes only a shape or a type, a variable that has the same will do."""
    result = list(inputs)
    for position, tensor in enumerate(inputs):
        if isinstance(tensor, Nonlinear) and ignores_values(node, position):
            result[position] = tensor.like or replace(tensor, doubt=node_label(node))
    return result


def started(node: onnx.NodeProto, inputs: list[Input], predicate: str) -> Nonlinear:
    """The output of a node that bends the function."""
    return Nonlinear(f"{node_label(node)} {predicate}", _like_output(node, inputs))


def passed_on(node: onnx.NodeProto, inputs: list[Input]) -> Nonlinear:
    """The output of a node that has a nonlinear input."""
    nonlinear = [tensor for tensor in inputs if isinstance(tensor, Nonlinear)]
    certain = [tensor for tensor in nonlinear if not tensor.doubt]
    cause = (certain or nonlinear)[0]
    if not cause.doubt and _may_drop(node, inputs, cause):
        cause = replace(cause, doubt=node_label(node))
    if node.op_type == "Concat" and len(certain) < len(inputs):
        cause = replace(cause, joined=True)
    return replace(cause, like=_like_output(node, inputs))


def ignores_values(node: onnx.NodeProto, position: int) -> bool:
    return node.op_type in _IGNORE_VALUES or (node.op_type, position) == ("CastLike", 1)


def _may_drop(node: onnx.NodeProto, inputs: list[Input], nonlinear: Nonlinear) -> bool:
    if node.op_type in _SELECTIONS:
        return nonlinear.joined
    factors = inputs[:2] if node.op_type in _PRODUCTS else []
    zeros = [factor == 0 for factor in factors if isinstance(factor, np.ndarray)]
    return any(is_zero.any() if nonlinear.joined else is_zero.all() for is_zero in zeros)


def _like_output(node: onnx.NodeProto, inputs: list[Input]) -> Variable | None:
    if not is_standard(node) or node.op_type not in _KEEP_SHAPE_AND_TYPE:
        return None
    given = [tensor for tensor in inputs if tensor is not None]
    first, *others = (tensor.like if isinstance(tensor, Nonlinear) else tensor for tensor in given)
    if not isinstance(first, Variable):
        return None
    for other in others:
        if isinstance(other, Variable):
            fits = other.shape == first.shape and other.batch_axis == first.batch_axis
        else:
            fits = isinstance(other, np.ndarray) and other.ndim == 0
        if not fits:
            return None
    return first


def split_tail(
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
