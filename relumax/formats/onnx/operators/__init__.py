"""The ONNX operators that the reader follows. To add one, give it a row in `OPERATORS`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import onnx

from relumax.core.errors import NotReluNetwork
from relumax.formats.onnx.call import BatchSizes, DependsOnBatchSize, NodeCall, Rule, Tracing
from relumax.formats.onnx.nodes import attributes_of, is_standard, node_label
from relumax.formats.onnx.nonlinear import Input, started
from relumax.formats.onnx.operators import (
    constants,
    eval_mode,
    images,
    linear,
    moves,
    numbers,
    padding,
    piecewise,
    resizing,
    size_arithmetic,
)
from relumax.formats.onnx.operators.linear import elementwise, summing
from relumax.formats.onnx.operators.moves import on_any_tensor
from relumax.formats.onnx.trace import Unreadable, Variable


@dataclass(frozen=True)
class OnnxOperator:
    rule: Rule
    on_variables: Literal["read", "bend", "not linear"] = "read"
    """A bend is written as ReLUs where `any_bends` allows it."""
    takes_sizes: bool = False
    """Whether the rule handles `BatchSizes`. If not, it is never given any."""


_bend = partial(OnnxOperator, on_variables="bend")
_with_sizes = partial(OnnxOperator, takes_sizes=True)
_on_constants = partial(OnnxOperator, on_variables="not linear")

OPERATORS = {
    "Relu": OnnxOperator(linear.relu),
    "Add": OnnxOperator(elementwise(linear.add)),
    "Sub": OnnxOperator(elementwise(linear.subtract)),
    "Neg": OnnxOperator(elementwise(linear.negate)),
    "Mul": _with_sizes(size_arithmetic.multiply),
    "Div": _with_sizes(size_arithmetic.divide),
    "Sum": OnnxOperator(linear.add_all),
    "Mean": OnnxOperator(summing(linear.mean)),
    "MatMul": OnnxOperator(summing(linear.matmul)),
    "Gemm": OnnxOperator(summing(linear.gemm)),
    "ReduceSum": OnnxOperator(summing(linear.reduce_sum, operands=1)),
    "ReduceMean": OnnxOperator(summing(linear.reduce_mean, operands=1)),
    "Conv": OnnxOperator(summing(images.conv)),
    "ConvTranspose": OnnxOperator(summing(images.conv_transpose)),
    "AveragePool": OnnxOperator(summing(images.average_pool)),
    "GlobalAveragePool": OnnxOperator(summing(images.global_average_pool)),
    "BatchNormalization": OnnxOperator(summing(eval_mode.batch_normalization, operands=1)),
    "Dropout": _with_sizes(eval_mode.dropout),
    "Identity": _with_sizes(lambda call: call.inputs[0]),
    "Shape": _with_sizes(moves.sizes_of),
    "Reshape": _with_sizes(on_any_tensor(moves.reshape)),
    "Flatten": _with_sizes(on_any_tensor(moves.flatten)),
    "Squeeze": _with_sizes(on_any_tensor(moves.squeeze)),
    "Unsqueeze": _with_sizes(on_any_tensor(moves.unsqueeze)),
    "Transpose": _with_sizes(on_any_tensor(moves.transpose)),
    "Gather": _with_sizes(on_any_tensor(moves.gather)),
    "Slice": _with_sizes(on_any_tensor(moves.sliced)),
    "Tile": _with_sizes(on_any_tensor(moves.tile)),
    "Resize": _with_sizes(on_any_tensor(resizing.resize)),
    "Concat": _with_sizes(moves.concat),
    "Split": _with_sizes(moves.split),
    "Expand": _with_sizes(moves.expand),
    "Pad": OnnxOperator(padding.pad),
    "Constant": OnnxOperator(numbers.constant),
    "ConstantOfShape": OnnxOperator(numbers.constant_of_shape),
    "Cast": _with_sizes(numbers.cast),
    "CastLike": _with_sizes(numbers.cast_like),
    "Max": _bend(partial(piecewise.max_or_min, minimum=False)),
    "Min": _bend(partial(piecewise.max_or_min, minimum=True)),
    "ReduceMax": _bend(partial(piecewise.reduce_extreme, minimum=False)),
    "ReduceMin": _bend(partial(piecewise.reduce_extreme, minimum=True)),
    "MaxPool": _bend(images.max_pool),
    "GlobalMaxPool": _bend(images.global_max_pool),
    "TopK": _bend(piecewise.top_k),
    "Clip": _bend(piecewise.clip),
    "Abs": _bend(piecewise.absolute),
    "PRelu": _bend(piecewise.prelu),
    "LeakyRelu": _bend(piecewise.leaky_relu),
    "HardSigmoid": _bend(piecewise.hard_sigmoid),
    "Equal": _with_sizes(size_arithmetic.equal, on_variables="not linear"),
    "Where": _with_sizes(size_arithmetic.where, on_variables="not linear"),
    "Mod": _with_sizes(size_arithmetic.mod, on_variables="not linear"),
    "DequantizeLinear": OnnxOperator(constants.dequantize),
    "Reciprocal": _on_constants(constants.reciprocal),
    "Pow": _on_constants(constants.power),
    "Range": _on_constants(constants.counted),
    **{
        name: _on_constants(constants.by_element(function))
        for name, function in constants.WITH_ONE_RESULT.items()
    },
}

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
    """The outputs of a node of which no input is `Nonlinear`."""
    variables = [tensor for tensor in inputs if isinstance(tensor, Variable)]
    operator = OPERATORS.get(node.op_type) if is_standard(node) else None
    if operator is None:
        if variables and node.op_type in _KNOWN_AS_NOT_LINEAR:
            raise NotReluNetwork("is not linear")
        raise Unreadable("relumax does not know this operator")
    if variables and operator.on_variables == "not linear":
        raise NotReluNetwork("is not linear")
    bends = bool(variables) and operator.on_variables == "bend"
    if bends and not tracing.any_bends:
        bend = replace(started(node, inputs, "is not linear"), readable_operator=node.op_type)
        return [bend] * len(node.output)
    if not operator.takes_sizes and any(isinstance(tensor, BatchSizes) for tensor in inputs):
        raise DependsOnBatchSize
    label, count = node_label(node), len(node.output)
    call = NodeCall(tracing, label, node.output[0], inputs, attributes_of(node), count)
    result = operator.rule(call)
    outputs: list[Input] = []
    for tensor in result if isinstance(result, list) else [result]:
        if isinstance(tensor, Variable):
            tensor = replace(tensor, dtype=tensor.dtype or variables[0].dtype)
        outputs.append(tensor)
    if bends:
        tracing.bends.append(label)
        if len(outputs) < count:  # the second output of TopK and MaxPool
            outputs.append(started(node, inputs, "gives indices, which are not continuous"))
    return outputs
