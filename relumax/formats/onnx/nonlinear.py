"""Values that no ReLU network computes. They count against a graph only if its output uses them."""

from dataclasses import dataclass, replace

import numpy as np
import onnx

from relumax.core.errors import InputError, NotReluNetwork
from relumax.formats.onnx.call import Tensor
from relumax.formats.onnx.nodes import is_standard, node_label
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
