"""The ONNX operators that the reader follows. To add one, give it a row in one of these tables."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
from onnx import defs, helper

from relumax.core.errors import NotReluNetwork
from relumax.formats.onnx.call import DependsOnBatchSize, NodeCall, Rule, Tracing
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label
from relumax.formats.onnx.nonlinear import (
    Input,
    Nonlinear,
    passed_on,
    started,
    without_unused_values,
)
from relumax.formats.onnx.operators import constants, images, linear, moves, opaque_steps, piecewise
from relumax.formats.onnx.operators.linear import reducing
from relumax.formats.onnx.operators.moves import moving
from relumax.formats.onnx.trace import Unreadable, Variable

_ON_ANY_TENSOR: dict[str, Rule] = {
    "Identity": lambda call: call.inputs[0],
    "Shape": moves.sizes_of,
    "Reshape": moving(moves.reshape),
    "Flatten": moving(moves.flatten),
    "Squeeze": moving(moves.squeeze),
    "Unsqueeze": moving(moves.unsqueeze),
    "Transpose": moving(moves.transpose),
    "Gather": moving(moves.gather),
    "Slice": moving(moves.sliced),
    "Split": moving(moves.split),
    "Concat": moving(moves.concat),
    "Expand": moving(moves.expand),
    "Tile": moving(moves.tile),
    "Pad": moving(moves.pad),
    "Resize": moving(moves.resize),
    "Dropout": moves.dropout,
    "Constant": constants.constant,
    "ConstantOfShape": constants.constant_of_shape,
    "DequantizeLinear": constants.dequantize,
    "Cast": opaque_steps.cast,
    "CastLike": opaque_steps.cast,
}
# The rules below are given at least one variable. `constants.computed` derives the other case.
_IN_A_NETWORK: dict[str, Rule] = {
    "Relu": linear.relu,
    "Add": linear.add,
    "Sum": linear.add,
    "Mean": linear.add,
    "Sub": linear.subtract,
    "Neg": linear.negate,
    "Mul": linear.multiply,
    "Div": linear.divide,
    "MatMul": linear.matmul,
    "Gemm": linear.gemm,
    "ReduceSum": reducing(linear.total),
    "ReduceMean": reducing(linear.mean),
    "GlobalAveragePool": reducing(linear.mean),
    "AveragePool": images.average_pool,
    "Conv": images.conv,
    "ConvTranspose": images.conv,
    "BatchNormalization": opaque_steps.batch_normalization,
}
_OTHER_BENDS: dict[str, Rule] = {
    "Max": piecewise.max_or_min,
    "Min": piecewise.max_or_min,
    "ReduceMax": reducing(piecewise.extreme),
    "ReduceMin": reducing(piecewise.least),
    "GlobalMaxPool": reducing(piecewise.extreme),
    "MaxPool": images.max_pool,
    "TopK": piecewise.top_k,
    "Clip": piecewise.clip,
    "PRelu": piecewise.prelu,
    "Abs": piecewise.bend,
    "LeakyRelu": piecewise.bend,
    "HardSigmoid": piecewise.bend,
}
"""These are written as ReLUs where `any_bends` allows it."""
OPERATORS = _ON_ANY_TENSOR | _IN_A_NETWORK | _OTHER_BENDS

# Without a row, these still show that a graph is no ReLU network. A row overrides this list.
_KNOWN_AS_NOT_LINEAR = frozenset(
    """Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh Celu Cos Cosh Det Elu Erf Exp Gelu
    GlobalLpPool GroupNormalization GRU Hardmax HardSwish InstanceNormalization IsInf IsNaN
    LayerNormalization Log LogSoftmax LpNormalization LpPool LRN LSTM Mish NonZero
    QuantizeLinear ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare
    RNN Selu Shrink Sigmoid Sin Sinh Softmax Softplus Softsign Swish Tan Tanh
    ThresholdedRelu""".split()  # noqa: SIM905
)


def applied(tracing: Tracing, node: onnx.NodeProto, inputs: list[Input]) -> list[Input]:
    """The outputs of a node."""
    inputs = without_unused_values(node, inputs)
    if any(isinstance(tensor, Nonlinear) for tensor in inputs):
        return [passed_on(node, inputs)] * len(node.output)
    operator = node.op_type if is_standard(node) else ""
    call = NodeCall(tracing, operator, node_label(node), node.output, inputs, attributes_of(node))
    is_bend = bool(call.variables) and operator in _OTHER_BENDS
    if is_bend and not tracing.any_bends:
        bend = replace(started(node, inputs, "is not linear"), readable_operator=operator)
        return [bend] * len(node.output)
    try:
        result = _result(call)
    except NotReluNetwork as error:
        # A constant that was expanded to the batch is held as a variable, and bends nothing.
        is_row = [x.batch_axis is not None and call.is_constant(x) for x in call.variables]
        if all(is_row) or (any(is_row) and operator in OPERATORS):
            raise DependsOnBatchSize from None
        return [started(node, inputs, str(error))] * len(node.output)
    if is_bend:
        tracing.bends.append(call.label)
    outputs = [
        replace(y, dtype=call.variables[0].dtype) if isinstance(y, Variable) and not y.dtype else y
        for y in (result if isinstance(result, list) else [result])
    ]
    if len(outputs) < len(node.output):  # the second output of TopK and MaxPool
        if not call.variables:
            raise Unreadable("it gives the Indices of a constant")
        outputs.append(started(node, inputs, "gives indices, which are not continuous"))
    return outputs


def _result(call: NodeCall) -> Input | list[Input]:
    operator, rule = call.operator, OPERATORS.get(call.operator)
    is_known = rule is not None or operator in constants.OWN_RULES
    if not rule and call.variables and (is_known or operator in _KNOWN_AS_NOT_LINEAR):
        raise NotReluNetwork("is not linear")
    if not is_known:
        raise Unreadable("relumax does not know this operator")
    dtypes = tuple(None if x is None else np.dtype(x.dtype) for x in call.inputs)
    _check_schema(operator, call.tracing.opset, dtypes, "axis" in call.attributes)
    if operator in _ON_ANY_TENSOR:
        return _ON_ANY_TENSOR[operator](call)
    if not rule or not call.variables:
        return constants.computed(call, rule)
    result: Variable = rule(call)
    if not result.ids.size:
        raise Unreadable("its result is empty")
    if all(map(call.is_constant, call.variables)):
        return result.moved(call.trace.constants(constants.among_variables(call, rule)))
    return result


@cache
def _check_schema(
    operator: str, opset: int, dtypes: tuple[np.dtype | None, ...], has_axis: bool
) -> None:
    """Types, which onnx's checker leaves out. So no index or shape is a variable, a float."""
    schema = defs.get_schema(operator, opset)
    if has_axis and "broadcast" in schema.attributes:
        raise Unreadable("it broadcasts in the manner of opset 6")
    bound: dict[str, np.dtype] = {}
    for place, dtype in enumerate(dtypes):
        if dtype is None:
            continue
        formal = schema.inputs[min(place, len(schema.inputs) - 1)]  # the last may be repeated
        name = onnx.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype))
        if f"tensor({name.lower()})" not in formal.types:
            raise Unreadable(f"its input {formal.name} is of type {dtype}, which ONNX forbids")
        if (first := bound.setdefault(formal.type_str, dtype)) != dtype:
            raise Unreadable(f"its inputs are {first} and {dtype}, and ONNX wants one type")
