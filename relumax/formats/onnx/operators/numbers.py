"""ONNX's number types: constants, casts, and what becomes of an exact result in each type.

A constant is what a runtime computes, rounded or wrapped. A variable is a real number.
"""

from dataclasses import replace
from math import prod

import numpy as np
from onnx import helper

from relumax.core.affine import Array
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import CONSTANT, ONE
from relumax.formats.loaded import Opaque
from relumax.formats.onnx.call import (
    FLOATS,
    BatchSizes,
    Cut,
    DependsOnBatchSize,
    NodeCall,
    RepeatedRow,
    Tensor,
    dtype_of,
    integers,
)
from relumax.formats.onnx.nodes import held_numbers
from relumax.formats.onnx.trace import FOLD_CONSTANTS, Trace, Unreadable, Variable, after

_INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
_HALVES = ("float16", "bfloat16")
_TEXT_OR_COMPLEX = "OSUc"  # numpy's kinds: objects, bytes, strings, complex numbers


def in_type(exact: Array, dtype: np.dtype, wraps: bool, rounds: bool) -> Array:
    """The exact result of arithmetic on constants, as every runtime holds it.

    `wraps` and `rounds` say whether they agree on an integer or a float that does not fit.
    """
    if dtype.name in _INTEGERS:
        whole = [int(number) for number in exact.flat]  # toward zero, as Div does
        limits = np.iinfo(dtype)
        span = limits.max - limits.min + 1
        wrapped = [(number - limits.min) % span + limits.min for number in whole]
        if wrapped != whole and not wraps:
            raise Unreadable(f"its result overflows {dtype.name}")
        return np.array(wrapped, dtype).reshape(exact.shape)
    if dtype.name not in (*FLOATS, *_HALVES):
        raise Unreadable(f"it computes in {dtype.name}")
    nearest = [int(number.numerator) / int(number.denominator) for number in exact.flat]
    with np.errstate(over="ignore"):
        rounded = np.array(nearest).reshape(exact.shape).astype(dtype)
    if not np.isfinite(rounded).all():
        raise Unreadable(f"its result overflows {dtype.name}")
    # onnxruntime keeps 16-bit results in float32 on a CPU, and the specification rounds them.
    must_fit = dtype.name in _HALVES or not rounds
    if must_fit and rounded.astype(float).ravel().tolist() != exact.ravel().tolist():
        raise Unreadable(
            f"its constant result does not fit {dtype.name}, where runtimes differ", FOLD_CONSTANTS
        )
    return rounded


def constant(call: NodeCall) -> Array:
    array = held_numbers(call.attributes)
    if array is None:
        raise Unreadable("it holds no dense numbers")
    call.tracing.stored.add(array.dtype.name)
    return array


def constant_of_shape(call: NodeCall) -> Array:
    shape = integers(call.inputs[0])
    call.trace.spend(abs(prod(shape)))
    given = held_numbers(call.attributes)
    value = np.zeros(1, np.float32) if given is None else given
    call.tracing.stored.add(value.dtype.name)
    return np.full(shape, value.reshape(()))


def cast(call: NodeCall) -> Tensor:
    return _converted(call, helper.tensor_dtype_to_np_dtype(call.attributes["to"]))


def cast_like(call: NodeCall) -> Tensor:
    like = call.inputs[1]
    return _converted(call, np.dtype(like.dtype))


def _converted(call: NodeCall, dtype: np.dtype) -> Tensor:
    x = call.inputs[0]
    if dtype_of(x) == dtype.name:
        return x
    if isinstance(x, BatchSizes):
        if isinstance(x, RepeatedRow) or dtype.name not in ("int32", "int64"):
            raise DependsOnBatchSize
        return replace(x, dtype=dtype.name)
    if not isinstance(x, Variable):
        call.trace.spend(x.size)
        with np.errstate(all="ignore"):
            return _converted_constant(call, x, dtype)
    if dtype.kind in "iub":
        raise NotReluNetwork(f"rounds to {dtype.name}")
    if dtype.name not in FLOATS:
        raise Unreadable(f"it casts to {dtype.name}")
    if call.is_cut_out:
        return call.cut_out(x)
    result = replace(x, dtype=dtype.name)
    if FLOATS.index(dtype.name) < FLOATS.index(x.dtype):
        call.tracing.cuts[call.name] = Cut(Opaque(call.label, rounds_to=dtype.name), result)
        call.remark(
            f"rounds {x.dtype} values to {dtype.name}. The exact network leaves that rounding out"
        )
        if call.tracing.as_computed:
            return _copied(call.trace, result)
    else:
        call.tracing.cuts[call.name] = Cut(Opaque(call.label, widens_to=dtype.name), result)
    return result


def _copied(trace: Trace, x: Variable) -> Variable:
    """A step of its own, for a value that is rounded there. An infinity passes it unchanged."""
    is_infinite = np.isinf(trace.values(x.ids))
    entries = [trace.entries(x.ids.shape, np.where(is_infinite, CONSTANT, x.ids), ONE)]
    copy = trace.record(x.ids.shape, x.batch_axis, after(x), entries)
    return replace(copy, ids=np.where(is_infinite, x.ids, copy.ids), dtype=x.dtype)


def _converted_constant(call: NodeCall, x: Array, dtype: np.dtype) -> Array:
    if x.dtype.kind in _TEXT_OR_COMPLEX or dtype.kind in _TEXT_OR_COMPLEX:
        raise Unreadable("it casts text or complex numbers")
    if dtype.name == "bool":
        return np.asarray(x.astype(np.float64) != 0)
    if x.dtype.name in _INTEGERS and dtype.name in _INTEGERS:
        return x.astype(dtype)  # it wraps around
    # float64 holds every number of every other type, but for the largest integers.
    wide = x if x.dtype.name in _INTEGERS else x.astype(np.float64)
    result = wide.astype(dtype)
    if dtype.name in _INTEGERS:
        limits = np.iinfo(dtype)
        whole = np.trunc(wide)
        if not ((whole >= limits.min) & (whole < float(limits.max + 1))).all():
            raise Unreadable(f"a constant lies outside {dtype.name}, which ONNX leaves undefined")
        return result
    if _same(result, wide):
        return result
    # Runtimes reach 16 bits directly or through float32, and have options for fewer bits.
    agreed = dtype.name in ("float32", "float64") or (
        dtype.name in _HALVES and _same(result, wide.astype(np.float32).astype(dtype))
    )
    if not agreed:
        raise Unreadable(f"it rounds a constant to {dtype.name}, where runtimes differ")
    call.remark(f"rounds constants to {dtype.name}. They were read as rounded")
    return result


def _same(a: Array, b: Array) -> bool:
    return np.array_equal(a.astype(np.float64), b.astype(np.float64), equal_nan=True)
