"""The arithmetic with which exporters compute shapes in which the size of the batch occurs."""

from collections.abc import Callable
from math import prod

import numpy as np

from relumax.formats.onnx.call import (
    DYNAMIC,
    BatchSizes,
    DependsOnBatchSize,
    NodeCall,
    Tensor,
    sizes_tensor,
)
from relumax.formats.onnx.trace import EXACT_COST

_MAX_SIZE = 2**31  # a size from here on could wrap around


def _checked(size: int) -> int:
    per_row = size // DYNAMIC if size % DYNAMIC == 0 else size
    if abs(per_row) >= _MAX_SIZE:
        raise DependsOnBatchSize
    return size


def _quotient(a: int, b: int) -> int:
    if b == 0 or a % b:
        raise DependsOnBatchSize
    return _checked(a // b)


def _equal(a: int, b: int) -> bool:
    """PyTorch's `expand` asks which sizes are -1. No batch is, but one could be any size from 1."""
    if max(abs(a), abs(b)) >= DYNAMIC and a != b and a * b > 0:
        raise DependsOnBatchSize
    return a == b


_BY_ELEMENT: dict[str, Callable[..., int]] = {
    "Mul": lambda a, b: _checked(a * b),
    "Div": _quotient,
    "Equal": _equal,
    "Where": lambda condition, a, b: a if condition else b,
}


def computed(call: NodeCall) -> Tensor:
    if call.operator not in _BY_ELEMENT:
        raise DependsOnBatchSize
    arrays = [x.values if isinstance(x, BatchSizes) else x for x in call.inputs]
    call.budget.spend(EXACT_COST * prod(np.broadcast_shapes(*(x.shape for x in arrays))))
    result = np.frompyfunc(_BY_ELEMENT[call.operator], len(arrays), 1)(*arrays)
    return sizes_tensor(result, "bool" if call.operator == "Equal" else str(call.inputs[-1].dtype))
