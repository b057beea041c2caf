"""The arithmetic with which exporters compute shapes and indices, in which a batch may occur."""

from collections.abc import Callable
from math import prod

import numpy as np

from relumax.core.affine import Array
from relumax.formats.onnx.call import (
    DYNAMIC,
    BatchSizes,
    DependsOnBatchSize,
    NodeCall,
    RepeatedRow,
    Rule,
    Tensor,
    common_dtype,
    index_array,
    sizes_tensor,
)
from relumax.formats.onnx.operators import linear
from relumax.formats.onnx.trace import Unreadable

_MAX_SIZE = 2**31  # a size from here on could wrap around


def _broadcast(call: NodeCall, arrays: list[Array]) -> list[Array]:
    call.trace.spend(prod(np.broadcast_shapes(*(array.shape for array in arrays))))
    return list(np.broadcast_arrays(*arrays))


def _sizes(tensor: Tensor) -> Array:
    if isinstance(tensor, BatchSizes) and not isinstance(tensor, RepeatedRow):
        return tensor.values
    return index_array(tensor).astype(object)


def equal(call: NodeCall) -> Array:
    """PyTorch's `expand` asks which sizes are -1. No batch is, but one could be any size from 1."""
    if not any(isinstance(x, BatchSizes) for x in call.inputs):
        return np.asarray(np.equal(*_broadcast(call, call.inputs)))
    a, b = _broadcast(call, [_sizes(tensor) for tensor in call.inputs])
    for left, right in zip(a.flat, b.flat, strict=True):
        has_batch = max(abs(left), abs(right)) >= DYNAMIC
        if has_batch and left != right and left * right > 0:
            raise DependsOnBatchSize
    return np.asarray(a == b, dtype=bool)


def where(call: NodeCall) -> Tensor:
    condition, *choices = call.inputs
    if isinstance(condition, BatchSizes):
        raise DependsOnBatchSize
    if not any(isinstance(x, BatchSizes) for x in choices):
        return np.where(*_broadcast(call, call.inputs))
    chosen = np.where(*_broadcast(call, [condition, *map(_sizes, choices)]))
    return sizes_tensor(chosen, common_dtype(choices))


def mod(call: NodeCall) -> Array:
    a, b = _broadcast(call, [index_array(tensor) for tensor in call.inputs])
    if not b.all():
        raise Unreadable("it divides by zero")
    remainder = np.fmod(a, b) if call.attributes.get("fmod") else np.mod(a, b)
    return np.asarray(remainder, common_dtype(call.inputs))


def _size_product(a: int, b: int) -> int:
    return _checked_size(a * b)


def _size_quotient(a: int, b: int) -> int:
    if b == 0 or a % b:
        raise DependsOnBatchSize
    return _checked_size(a // b)


def _checked_size(size: int) -> int:
    per_row = size // DYNAMIC if size % DYNAMIC == 0 else size
    if abs(per_row) >= _MAX_SIZE:
        raise DependsOnBatchSize
    return size


def _or_on_sizes(on_numbers: Rule, on_sizes: Callable[[int, int], int]) -> Rule:
    def rule(call: NodeCall) -> Tensor | list[Tensor]:
        if not any(isinstance(x, BatchSizes) for x in call.inputs):
            return on_numbers(call)
        dtype = linear.broadcast_dtype(call)
        if any(isinstance(x, RepeatedRow) for x in call.inputs):
            raise DependsOnBatchSize
        a, b = (x.values if isinstance(x, BatchSizes) else x for x in call.inputs)
        call.trace.spend(linear.EXACT_COST * prod(np.broadcast_shapes(a.shape, b.shape)))
        return sizes_tensor(np.frompyfunc(on_sizes, 2, 1)(a, b), dtype)

    return rule


multiply = _or_on_sizes(linear.elementwise(linear.multiply), _size_product)
divide = _or_on_sizes(linear.elementwise(linear.divide), _size_quotient)
