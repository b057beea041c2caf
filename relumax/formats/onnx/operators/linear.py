"""ONNX's linear operators, and Relu, on constants and on traced variables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from relumax.core.affine import Array, objects, tabulate
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, Q, exact
from relumax.formats.onnx.call import NodeCall, Operand, common_dtype, shape_of
from relumax.formats.onnx.operators.numbers import in_type
from relumax.formats.onnx.trace import Entries, MixesRows, Trace, Unreadable, Variable, after

Formula = Callable[[NodeCall], Operand]
"""An operator over the reals: on constants alone it gives an array of fractions."""

EXACT_COST = 20  # arithmetic on fractions counts this many times against the budget
_GEMM_OF_ANY_RANK_OPSET = 29


def weighted_sum(trace: Trace, summands: Sequence[tuple[Operand, Array | Q]]) -> Operand:
    """The sum of weight * tensor, with broadcasting."""
    operands = [operand for tensor, w in summands for operand in (tensor, np.asarray(w))]
    shape = np.broadcast_shapes(*map(shape_of, operands))
    variables = [tensor for tensor, _ in summands if isinstance(tensor, Variable)]
    constants = [
        exactly(trace, tensor, shape) * exactly(trace, np.asarray(weight), shape)
        if weight is not ONE
        else tensor
        for tensor, weight in summands
        if not isinstance(tensor, Variable)
    ]
    if not variables:
        return np.asarray(sum(exactly(trace, np.asarray(c), shape) for c in constants))
    entries = [
        trace.entries(shape, t.ids, weight) for t, weight in summands if isinstance(t, Variable)
    ]
    entries += [trace.entries(shape, None, constant) for constant in constants]
    return trace.record(
        shape, broadcast_batch_axis(operands, len(shape)), after(*variables), entries
    )


def summed(trace: Trace, x: Operand, shape: tuple[int, ...], entries: Entries) -> Operand:
    """The tensor that the entries give, if their sources count the places of x from 0."""
    if isinstance(x, Variable):
        of_scalars = replace(entries, sources=x.ids.ravel()[entries.sources])
        return trace.record(shape, x.batch_axis, after(x), [of_scalars])
    trace.spend(EXACT_COST * (len(entries.rows) + prod(shape)))
    numbers = exactly(trace, x, x.shape).ravel()[entries.sources]
    total = np.full(prod(shape), Q(0), dtype=object)
    np.add.at(total, entries.rows, objects(entries.values)[entries.codes] * numbers)
    return total.reshape(shape)


def broadcast_batch_axis(operands: Sequence[Operand], rank: int) -> int | None:
    """That of a broadcast result. Variables must agree on it, and constants not vary along it."""
    found = {
        (x.batch_axis - x.ids.ndim, x.ids.shape[x.batch_axis])
        for x in operands
        if isinstance(x, Variable) and x.batch_axis is not None
    }
    if not found:
        return None
    axis, _ = found.pop()
    constants = [x for x in operands if not isinstance(x, Variable)]
    if found or any(x.ndim >= -axis and x.shape[axis] != 1 for x in constants):
        raise MixesRows
    return axis + rank


def exactly(trace: Trace, constant: Array, shape: tuple[int, ...]) -> Array:
    trace.spend(EXACT_COST * prod(shape))
    if constant.dtype.name == "bfloat16":
        constant = constant.astype(np.float32)
    codes, values = tabulate(constant)
    return objects(values)[codes].reshape(constant.shape)


def add(call: NodeCall) -> Operand:
    constants = [term for term in call.inputs if not isinstance(term, Variable)]
    if len(call.inputs) == 2 and len(constants) == 1 and np.isinf(constants[0]).any():
        (x,) = (term for term in call.inputs if isinstance(term, Variable))
        return _masked(call.trace, x, constants[0])
    return weighted_sum(call.trace, [(term, ONE) for term in call.inputs])


def _masked(trace: Trace, x: Variable, mask: Array) -> Variable:
    """x + mask. Where the mask is infinite, so is the sum, which a maximum may then ignore."""
    is_infinite = np.isinf(mask)
    total = weighted_sum(trace, [(x, ONE), (np.where(is_infinite, 0, mask), ONE)])
    assert isinstance(total, Variable)
    return replace(total, ids=np.where(is_infinite, trace.constants(mask), total.ids))


def subtract(call: NodeCall) -> Operand:
    return weighted_sum(call.trace, [(call.inputs[0], ONE), (call.inputs[1], -ONE)])


def negate(call: NodeCall) -> Operand:
    return weighted_sum(call.trace, [(call.inputs[0], -ONE)])


def mean(call: NodeCall) -> Operand:
    total = weighted_sum(call.trace, [(term, ONE) for term in call.inputs])
    return divided_by_counts(call.trace, total, np.array(len(call.inputs)))


def divided_by_counts(trace: Trace, total: Operand, counts: Array) -> Operand:
    """A step of its own, as in runtimes: a sum may overflow where the mean would not."""
    return weighted_sum(trace, [(total, np.asarray(1 / exactly(trace, counts, counts.shape)))])


def multiply(call: NodeCall) -> Operand:
    a, b = call.inputs
    if isinstance(a, Variable) and isinstance(b, Variable):
        raise NotReluNetwork("multiplies two variables")
    return weighted_sum(call.trace, [(b, a) if isinstance(b, Variable) else (a, b)])


def divide(call: NodeCall) -> Operand:
    a, b = call.inputs
    if isinstance(b, Variable):
        raise NotReluNetwork("divides by a variable")
    if (b == 0).any():
        raise Unreadable("it divides by zero")
    return weighted_sum(call.trace, [(a, np.asarray(1 / exactly(call.trace, b, b.shape)))])


def _transposed(tensor: Any) -> Any:
    """With the last two axes swapped."""
    if not isinstance(tensor, Variable):
        return np.swapaxes(tensor, -1, -2)
    last = tensor.ids.ndim - 1
    swap: dict[int | None, int] = {last: last - 1, last - 1: last}
    return tensor.moved(
        np.swapaxes(tensor.ids, -1, -2), swap.get(tensor.batch_axis, tensor.batch_axis)
    )


def matmul(call: NodeCall) -> Operand:
    return _matrix_product(call.trace, *call.inputs)


def _matrix_product(trace: Trace, a: Any, b: Any) -> Operand:
    if isinstance(a, Variable) and isinstance(b, Variable):
        raise NotReluNetwork("multiplies two variables")
    if isinstance(a, Variable):
        return _times_constant(trace, a, b)
    if not isinstance(b, Variable):
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        shape = (*stack, *a.shape[-2:], *b.shape[-1:])
        return np.asarray(exactly(trace, a, shape) @ exactly(trace, b, b.shape))
    product = _times_constant(
        trace, _transposed(b) if b.ids.ndim > 1 else b, _transposed(a) if a.ndim > 1 else a
    )
    return _transposed(product) if min(a.ndim, b.ids.ndim) > 1 else product


def _times_constant(trace: Trace, x: Variable, weights: Array) -> Variable:
    if not x.ids.ndim or not weights.ndim:
        raise Unreadable("it takes a scalar for a matrix")
    x.check_not_batch(-1)
    ids = np.atleast_2d(x.ids)
    matrix = weights[:, None] if weights.ndim == 1 else weights
    if ids.shape[-1] != matrix.shape[-2]:
        raise Unreadable(f"the shapes {x.ids.shape} and {weights.shape} do not fit")
    stack = np.broadcast_shapes(ids.shape[:-2], matrix.shape[:-2])
    shape = (*stack, ids.shape[-2], matrix.shape[-1])
    batch_axis = broadcast_batch_axis([x, matrix[..., :1, :1]], len(shape))
    trace.spend(prod(stack) * prod(matrix.shape[-2:]) + prod(shape))
    matrix = np.broadcast_to(matrix, (*stack, *matrix.shape[-2:]))
    *where, inner, outer = np.nonzero(matrix != 0)
    trace.spend(len(inner) * shape[-2])
    codes, values = tabulate(matrix[(*where, inner, outer)])
    rows = np.arange(prod(shape)).reshape(shape).swapaxes(-1, -2)[(*where, outer)]
    sources = np.broadcast_to(ids, (*stack, *ids.shape[-2:])).swapaxes(-1, -2)[(*where, inner)]
    entries = Entries(rows.ravel(), sources.ravel(), np.repeat(codes, shape[-2]), values)
    # A vector gives the product no axis.
    height = shape[-2:-1] if x.ids.ndim > 1 else ()
    width = shape[-1:] if weights.ndim > 1 else ()
    shape = (*stack, *height, *width)
    return trace.record(shape, batch_axis, after(x), [entries])


def gemm(call: NodeCall) -> Operand:
    a, b, c = call.inputs[0], call.inputs[1], call.argument(2, "C")
    rank = len(shape_of(a))
    if len(shape_of(b)) != 2 or (rank != 2 and call.tracing.opset < _GEMM_OF_ANY_RANK_OPSET):
        raise Unreadable("its factors are not matrices")
    a = _transposed(a) if call.attributes.get("transA") and rank > 1 else a
    b = _transposed(b) if call.attributes.get("transB") else b
    alpha, beta = (exact(call.attributes.get(name, 1)) for name in ("alpha", "beta"))
    product = _matrix_product(call.trace, a, b)
    if alpha == 1:  # otherwise the product may overflow or underflow before it is scaled
        call.mark_partial(product)
    summands: list[tuple[Operand, Array | Q]] = [(product, alpha)]
    if c is not None:
        summands.append((c, ONE if beta == 1 else beta))
    result = weighted_sum(call.trace, summands)
    # The addend is broadcast to the product, and never the product to the addend.
    if broadcast_batch_axis([result], rank) != broadcast_batch_axis([product], rank):
        raise MixesRows
    if shape_of(result) != shape_of(product):
        raise Unreadable("its addend is larger than its product")
    return result


def reduced(call: NodeCall, along: Callable[[Operand, tuple[int, ...]], Operand]) -> Operand:
    """What all Reduce operators share. `along` is given sorted axes, and leaves each one place."""
    x = call.inputs[0]
    rank, listed = len(shape_of(x)), call.integers(1, "axes")
    if not listed and not call.attributes.get("noop_with_empty_axes"):
        listed = list(range(rank))
    axes = tuple(sorted(set(normalize_axis_tuple(listed or [], rank, allow_duplicate=True))))
    if isinstance(x, Variable):
        if not axes:
            return x
        x.check_not_batch(*axes)
    result = along(x, axes)
    if call.attributes.get("keepdims", 1):
        return result
    return result.squeezed(axes) if isinstance(result, Variable) else result.squeeze(axes)


def reduce_sum(call: NodeCall) -> Operand:
    return reduced(call, partial(_total, call.trace, mean=False))


def reduce_mean(call: NodeCall) -> Operand:
    return reduced(call, partial(_total, call.trace, mean=True))


def _total(trace: Trace, x: Operand, axes: tuple[int, ...], mean: bool) -> Operand:
    shape = shape_of(x)
    count = prod(shape[axis] for axis in axes)
    if mean and not count:
        raise Unreadable("it takes the mean of nothing")
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    trace.spend(prod(kept) + prod(shape))
    rows = np.broadcast_to(np.arange(prod(kept)).reshape(kept), shape).ravel()
    total = summed(trace, x, kept, Entries(rows, np.arange(len(rows)), np.zeros_like(rows), [ONE]))
    return divided_by_counts(trace, total, np.array(count)) if mean else total


def relu(call: NodeCall) -> Operand:
    (x,) = call.inputs
    if isinstance(x, Variable):
        return call.trace.relu(x)
    call.trace.spend(x.size)
    return np.asarray(np.maximum(x, np.zeros((), x.dtype)))


def broadcast_dtype(call: NodeCall) -> str:
    if "axis" in call.attributes:
        raise Unreadable("it broadcasts in the manner of opset 6")
    return common_dtype(call.inputs)


def elementwise(formula: Formula) -> Formula:
    """One step of arithmetic, which every runtime rounds or wraps in the same way."""

    def rule(call: NodeCall) -> Operand:
        broadcast_dtype(call)
        result = formula(call)
        if isinstance(result, Variable):
            return result
        # The least integer divided by -1 stops a processor, rather than wrap around.
        return in_type(result, call.inputs[0].dtype, wraps=formula is not divide, rounds=True)

    return rule


def summing(formula: Formula, operands: int | None = None) -> Formula:
    """A sum of many terms, in an order that each runtime chooses for itself.

    Only the first `operands` inputs are numbers, if that is given.
    """

    def rule(call: NodeCall) -> Operand:
        dtype = common_dtype([x for x in call.inputs[:operands] if x is not None])
        result = formula(call)
        if isinstance(result, Variable):
            return result
        is_whole = all(number.denominator == 1 for number in result.flat)
        if call.inputs[0].dtype.kind in "iu" and not is_whole:
            raise Unreadable(f"its result is a fraction, and ONNX does not say which {dtype}")
        return in_type(result, call.inputs[0].dtype, wraps=False, rounds=False)

    return rule


def add_all(call: NodeCall) -> Operand:
    """Runtimes add from the left."""
    if any(isinstance(x, Variable) for x in call.inputs):
        return summing(add)(call)
    total: Operand = call.inputs[0]
    for term in call.inputs[1:]:
        total = elementwise(add)(replace(call, inputs=[total, term]))
    return total
