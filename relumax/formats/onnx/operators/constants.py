"""Nodes that do not depend on the input. The result is what every runtime computes, or is refused.

One step of arithmetic rounds or wraps alike everywhere, and numpy takes it. Any other result, such
as a sum in an order that each runtime chooses for itself, is found exactly and must fit its type.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from onnx import helper

from relumax.core.affine import Array, objects
from relumax.formats.onnx.call import (
    DYNAMIC,
    BatchSizes,
    DependsOnBatchSize,
    NodeCall,
    Rule,
    Tensor,
    Tracing,
    sizes_tensor,
)
from relumax.formats.onnx.gates import as_gates
from relumax.formats.onnx.nodes import held_numbers
from relumax.formats.onnx.operators import piecewise
from relumax.formats.onnx.trace import EXACT_COST, Trace, Unreadable, Variable

# onnxruntime keeps results of these types in float32 on a CPU, and the specification rounds them.
_HALVES = ("float16", "bfloat16")
_TEXT_OR_COMPLEX = "OSUc"  # numpy's kinds: objects, bytes, strings, complex numbers
_LARGEST_EXPONENT = 64  # exact powers grow with it
_LARGEST_TRACED_INTEGER = 2**53  # a trace holds its constants as float64
_MAX_SIZE = 2**31  # a size from here on could wrap around


class _RuntimesDiffer(Unreadable):
    def __init__(self, cause: str) -> None:
        remedy = "Store its result in the file, by exporting with constant folding."
        super().__init__(f"{cause}, where runtimes differ", remedy)


def computed(call: NodeCall, rule: Rule | None) -> Any:
    """By its own rule, or else by tracing `rule`, the one for a variable, and evaluating that."""
    if any(isinstance(x, BatchSizes) for x in call.inputs):
        return _on_sizes(call)
    if not rule or call.operator in OWN_RULES:
        return OWN_RULES[call.operator](call)
    x, *others = call.inputs
    if x.dtype.kind in "iu" and (abs(x.astype(float)) >= _LARGEST_TRACED_INTEGER).any():
        raise _RuntimesDiffer("its integers do not fit float64")
    trace = Trace(call.budget)
    tracing = Tracing(trace, call.tracing.opset, as_computed=True)
    y = rule(replace(call, tracing=tracing, inputs=[Variable(trace.constants(x)), *others]))
    call.budget.spend(EXACT_COST * sum(len(e.rows) for step in trace.steps for e in step.entries))
    if tracing.opaque:
        raise _RuntimesDiffer("it divides constants by an irrational root")
    if not trace.steps:  # it only compared them, and may have infinities
        return trace.values(y.ids).astype(x.dtype)
    exact = objects(as_gates(trace, y).evaluate_exact(())).reshape(y.shape)
    return _in_type(exact, x.dtype, rounds=call.operator in ("LeakyRelu", "PRelu"))


def among_variables(call: NodeCall, rule: Rule) -> Any:
    """The first output, for variables that hold only constants. These are no real numbers."""
    inputs = [
        call.trace.values(x.ids).astype(x.dtype) if isinstance(x, Variable) else x
        for x in call.inputs
    ]
    result = computed(replace(call, inputs=inputs), rule)
    return result[0] if isinstance(result, list) else result


def _in_type(exact: Array, dtype: np.dtype, rounds: bool = False) -> Array:
    """`rounds` says that it is one product, which all runtimes round alike."""
    number = int if dtype.kind in "iu" else float
    with np.errstate(over="ignore"):
        held = np.array([number(value) for value in exact.flat]).astype(dtype)
    is_rounded = rounds and dtype.name in ("float32", "float64") and np.isfinite(held).all()
    if not is_rounded and held.tolist() != exact.ravel().tolist():
        raise _RuntimesDiffer(f"its constant result does not fit {dtype}")
    return held.reshape(exact.shape)


def _one_step(function: Callable[..., Any], call: NodeCall) -> Array:
    call.budget.spend(prod(np.broadcast_shapes(*(x.shape for x in call.inputs))))
    widened = [x.astype(np.float32) if x.dtype.name in _HALVES else x for x in call.inputs]
    dtype = call.inputs[-1].dtype
    try:
        with np.errstate(all="raise", under="ignore"):
            result = np.asarray(function(*call.inputs))
            if dtype.name in _HALVES and not _same(result, function(*widened)):
                raise _RuntimesDiffer(f"its constant result does not fit {dtype}")
    except FloatingPointError:
        raise Unreadable(f"it divides by zero, overflows {dtype} or gives NaN") from None
    return result


def _same(a: Array, b: Array) -> bool:
    return np.array_equal(a.astype(np.float64), b.astype(np.float64), equal_nan=True)


def _divide(a: Array, b: Array) -> Any:
    """Integers round toward zero."""
    if a.dtype.kind not in "iu":
        return np.divide(a, b)
    floor, remainder = np.divmod(a, b)
    return np.add(floor, (floor < 0) & (remainder != 0))


def _power(call: NodeCall) -> Array:
    base, exponent = call.inputs
    if (exponent % 1).any() or abs(exponent).max() > _LARGEST_EXPONENT:
        raise _RuntimesDiffer("it takes a fractional or large power")
    call.budget.spend(EXACT_COST * prod(np.broadcast_shapes(base.shape, exponent.shape)))
    powers = np.asarray(call.budget.exactly(base) ** exponent.astype(int).astype(object))
    return _in_type(powers, base.dtype, rounds=bool((exponent == 2).all()))


def _range(call: NodeCall) -> Array:
    """Some runtimes add each step to the last value, so no value may round."""
    start, limit, step = (call.budget.exactly(x).item() for x in call.inputs)
    count = max(0, -int((start - limit) // step))
    call.budget.spend(count)
    return _in_type(start + step * call.budget.exactly(np.arange(count)), call.inputs[0].dtype)


_ONE_STEP: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sum": lambda *terms: reduce(np.add, terms),  # runtimes add from the left
    "Sub": np.subtract,
    "Neg": np.negative,
    "Mul": np.multiply,
    "Div": _divide,
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Abs": np.abs,
    "Relu": lambda x: np.maximum(x, np.zeros((), x.dtype)),
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Sign": np.sign,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "Where": np.where,
}
"""IEEE 754 leaves a runtime no choice in these, as it does in Exp or Log."""
OWN_RULES: dict[str, Rule] = {
    **{name: partial(_one_step, function) for name, function in _ONE_STEP.items()},
    "Mod": lambda call: _one_step(np.fmod if call.attributes.get("fmod") else np.mod, call),
    "Pow": _power,
    "Range": _range,
    "Max": piecewise.max_or_min,
    "Min": piecewise.max_or_min,
    "Clip": piecewise.clip,
    "TopK": piecewise.top_k,
}


def constant(call: NodeCall) -> Array:
    array = held_numbers(call.attributes)
    if array is None:
        raise Unreadable("it holds no dense numbers")
    return array


def constant_of_shape(call: NodeCall) -> Array:
    shape, given = call.integers(0, "input"), held_numbers(call.attributes)
    call.budget.spend(abs(prod(shape)))
    return np.full(shape, np.float32(0) if given is None else given.reshape(()))


def converted(call: NodeCall, x: Array, dtype: np.dtype) -> Array:
    """Cast."""
    call.budget.spend(x.size)
    if x.dtype.kind in _TEXT_OR_COMPLEX or dtype.kind in _TEXT_OR_COMPLEX:
        raise Unreadable("it casts text or complex numbers")
    # float64 holds every number of every other type, but for the largest integers.
    wide = x if x.dtype.kind in "iu" else x.astype(np.float64)
    with np.errstate(all="ignore"):
        result, by_float32 = wide.astype(dtype), wide.astype(np.float32).astype(dtype)
    if dtype.kind in "iu" and x.dtype.kind not in "iu":  # an integer wraps around
        limits, whole = np.iinfo(dtype), np.trunc(wide)
        if not ((whole >= limits.min) & (whole < float(limits.max + 1))).all():
            raise Unreadable(f"a constant lies outside {dtype}, which ONNX leaves undefined")
    if dtype.kind in "iub" or _same(result, wide):
        return result
    # Runtimes reach 16 bits directly or through float32, and have options for fewer bits.
    is_agreed = dtype.name in _HALVES and _same(result, by_float32)
    if not is_agreed and dtype.name not in ("float32", "float64"):
        raise _RuntimesDiffer(f"it rounds a constant to {dtype}")
    call.remark(f"rounds constants to {dtype}. They were read as rounded")
    return result


def dequantize(call: NodeCall) -> Array:
    """(x - zero point) * scale, rounded once to the type of the scale."""
    if not all(x is None or isinstance(x, np.ndarray) for x in call.inputs):
        raise Unreadable("it depends on the input")
    x, scale, zero = call.inputs[0], call.inputs[1], call.argument(2, "zero_point")
    wanted = call.attributes.get("output_dtype")
    if wanted and helper.tensor_dtype_to_np_dtype(wanted) != scale.dtype:
        raise _RuntimesDiffer("its result and its scale differ in type")
    call.budget.spend(x.size)
    steps = x.astype(np.float64) - (0 if zero is None else _spread(call, zero))
    if (steps.astype(np.float32) != steps).any():  # onnxruntime would round twice
        raise _RuntimesDiffer("its values do not fit float32")
    with np.errstate(over="raise"):  # the product of two float32 is exact in float64
        return np.asarray(steps * _spread(call, scale)).astype(np.float32).astype(scale.dtype)


def _spread(call: NodeCall, parameter: Array) -> Array:
    """For each element: there is one in all, one for each place of an axis, or one per block."""
    shape, numbers = call.inputs[0].shape, parameter.astype(np.float64)
    if numbers.size == 1:
        return numbers.reshape(())
    axis = normalize_axis_index(call.attributes.get("axis", 1), len(shape))
    if block := call.attributes.get("block_size"):
        return numbers.take(np.arange(shape[axis]) // block, axis).reshape(shape)
    return numbers.reshape(shape[axis], *[1] * (len(shape) - axis - 1))


def _checked_size(size: int) -> int:
    per_row = size // DYNAMIC if size % DYNAMIC == 0 else size
    if abs(per_row) >= _MAX_SIZE:
        raise DependsOnBatchSize
    return size


def _size_quotient(a: int, b: int) -> int:
    if b == 0 or a % b:
        raise DependsOnBatchSize
    return _checked_size(a // b)


def _sizes_equal(a: int, b: int) -> bool:
    """PyTorch's `expand` asks which sizes are -1. No batch is, but one could be any size from 1."""
    if max(abs(a), abs(b)) >= DYNAMIC and a != b and a * b > 0:
        raise DependsOnBatchSize
    return a == b


_ON_SIZES: dict[str, Callable[..., int]] = {
    "Mul": lambda a, b: _checked_size(a * b),
    "Div": _size_quotient,
    "Equal": _sizes_equal,
    "Where": lambda condition, a, b: a if condition else b,
}


def _on_sizes(call: NodeCall) -> Tensor:
    """The arithmetic with which exporters compute shapes in which the batch occurs."""
    if call.operator not in _ON_SIZES:
        raise DependsOnBatchSize
    arrays = [x.values if isinstance(x, BatchSizes) else x for x in call.inputs]
    call.budget.spend(EXACT_COST * prod(np.broadcast_shapes(*(x.shape for x in arrays))))
    result = np.frompyfunc(_ON_SIZES[call.operator], len(arrays), 1)(*arrays)
    return sizes_tensor(result, "bool" if call.operator == "Equal" else str(call.inputs[-1].dtype))
