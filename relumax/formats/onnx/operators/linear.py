"""ONNX's linear operators, and Relu."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from relumax.core.affine import Array, tabulate
from relumax.core.errors import NotReluNetwork
from relumax.core.rational import ONE, exact
from relumax.formats.onnx.call import NodeCall, Rule
from relumax.formats.onnx.sliding import PADDING
from relumax.formats.onnx.trace import (
    Entries,
    Operand,
    Trace,
    Unreadable,
    Variable,
    Weighted,
    broadcast_batch_axis,
)

_GEMM_OF_ANY_RANK_OPSET = 29


def relu(call: NodeCall) -> Variable:
    return call.trace.sum((call.inputs[0], ONE), relu=True)


def add(call: NodeCall) -> Variable:
    """Add, Sum and Mean."""
    trace, constants = call.trace, [x for x in call.inputs if not isinstance(x, Variable)]
    if len(call.inputs) == 2 and constants and np.isinf(constants[0]).any():
        (x,), mask = call.variables, Variable(trace.constants(constants[0]))
        result = past_infinities(trace, mask, lambda finite: trace.sum((x, ONE), (finite, ONE)))
    else:
        result = trace.sum(*((term, ONE) for term in call.inputs))
    return divided(trace, result, len(call.inputs)) if call.operator == "Mean" else result


def past_infinities(trace: Trace, x: Variable, step: Callable[[Variable], Variable]) -> Variable:
    """An elementwise step that an infinity passes unchanged: a maximum may then ignore it."""
    is_infinite = np.isinf(trace.values(x.ids))
    y = step(x.moved(np.where(is_infinite, trace.constants(0), x.ids)))
    return y.moved(np.where(is_infinite, x.ids, y.ids))


def subtract(call: NodeCall) -> Variable:
    return call.trace.sum((call.inputs[0], ONE), (call.inputs[1], -ONE))


def negate(call: NodeCall) -> Variable:
    return call.trace.sum((call.inputs[0], -ONE))


def factors(a: Operand, b: Operand) -> tuple[Variable, Array]:
    """Of a product: the variable, and the constant."""
    if isinstance(a, Variable) and isinstance(b, Variable):
        raise NotReluNetwork("multiplies two variables")
    return (a, b) if isinstance(a, Variable) else (b, a)  # type: ignore[return-value]


def multiply(call: NodeCall) -> Variable:
    return call.trace.sum(factors(*call.inputs))


def divide(call: NodeCall) -> Variable:
    if isinstance(call.inputs[1], Variable):
        raise NotReluNetwork("divides by a variable")
    return divided(call.trace, *call.inputs)


def divided(trace: Trace, x: Variable, divisors: Array | int) -> Variable:
    """In a mean too it is a step of its own, as in runtimes: the sum alone may overflow."""
    if not np.all(divisors):
        raise Unreadable("it divides by zero, or takes the mean of nothing")
    return trace.sum((x, np.asarray(1 / trace.budget.exactly(np.asarray(divisors)))))


def product_entries(trace: Trace, rows: Array, weights: Array, ids: Array) -> Entries:
    """rows = weights @ ids, for stacks of matrices. A row or an id that is PADDING is left out."""
    stack, width = rows.shape[:-2], rows.shape[-1]
    weights = np.broadcast_to(weights, (*stack, *weights.shape[-2:]))
    trace.budget.spend(weights.size)
    *where, outer, inner = np.nonzero(weights != 0)
    trace.budget.spend(len(inner) * width)
    codes, values = tabulate(weights[(*where, outer, inner)])
    targets = rows[(*where, outer)]
    sources = np.broadcast_to(ids, (*stack, *ids.shape[-2:]))[(*where, inner)]
    is_real = (targets != PADDING) & (sources != PADDING)
    return Entries(targets[is_real], sources[is_real], codes.repeat(is_real.sum(axis=1)), values)


def matmul(call: NodeCall) -> Variable:
    return _matrix_product(call.trace, call.inputs[0], call.inputs[1])


def gemm(call: NodeCall) -> Variable:
    a, b, c, trace = call.inputs[0], call.inputs[1], call.argument(2, "C"), call.trace
    if b.ndim != 2 or (a.ndim != 2 and call.tracing.opset < _GEMM_OF_ANY_RANK_OPSET):
        raise Unreadable("its factors are not matrices")
    if not isinstance(a, Variable) and not isinstance(b, Variable):
        a = Variable(trace.constants(a))
    a = _transposed(a) if call.attributes.get("transA") and a.ndim > 1 else a
    b = _transposed(b) if call.attributes.get("transB") else b
    alpha, beta = (exact(call.attributes.get(name, 1)) for name in ("alpha", "beta"))
    addends = [] if c is None else [(c, beta)]
    if alpha == 1:  # the runtime may then add C anywhere in the sum
        return _matrix_product(trace, a, b, addends)
    y = _matrix_product(trace, a, b)  # it may overflow or underflow before it is scaled
    return trace.record(y, [trace.entries(y.shape, y, alpha)], addends)


def _transposed(x: Operand) -> Operand:
    """With the last two axes swapped."""
    if not isinstance(x, Variable):
        return x.mT
    swap: dict[int | None, int] = {x.ndim - 1: x.ndim - 2, x.ndim - 2: x.ndim - 1}
    return replace(x, ids=x.ids.mT, batch_axis=swap.get(x.batch_axis, x.batch_axis))


def _matrix_product(
    trace: Trace, a: Operand, b: Operand, addends: Sequence[Weighted] = ()
) -> Variable:
    """A vector counts as a row on the left and a column on the right, and gives no axis."""
    x, weights = factors(a, b)
    if not a.ndim or not b.ndim:
        raise Unreadable("it takes a scalar for a matrix")
    x.check_not_batch(-1 if x is a else -2)
    left, right = (x.ids, weights) if x is a else (weights, x.ids)
    left, right = np.atleast_2d(left), right if b.ndim > 1 else right[:, None]
    if left.shape[-1] != right.shape[-2]:
        raise Unreadable(f"the shapes {a.shape} and {b.shape} do not fit")
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    rows = trace.rows((*stack, left.shape[-2], right.shape[-1]))
    batch_axis = broadcast_batch_axis([x, np.atleast_2d(weights)[..., :1, :1]], rows.ndim)
    if a.ndim == 1 and batch_axis == rows.ndim - 1:
        batch_axis -= 1
    matrices = (rows.mT, right.mT, left.mT) if x is a else (rows, left, right)
    rows = rows.reshape((*stack, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ())))
    entries = product_entries(trace, *matrices)
    return trace.record(Variable(rows, batch_axis, x.position), [entries], addends)


def reducing(combine: Callable[[NodeCall, Variable], Variable]) -> Rule:
    """A Reduce operator or a global pool. `combine` makes one value of the last axis."""

    def rule(call: NodeCall) -> Variable:
        x, listed = call.inputs[0], call.integers(1, "axes")
        if call.operator.startswith("Global"):
            listed = list(range(2, 2 + len(image_lengths(x))))
        elif not listed and call.attributes.get("noop_with_empty_axes"):
            return x
        axes = sorted(set(normalize_axis_tuple(listed or range(x.ndim), x.ndim, None, True)))
        x.check_not_batch(*axes)
        kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        windows = np.moveaxis(x.ids, axes, range(-len(axes), 0))
        result = combine(call, x.moved(windows.reshape(*kept, prod(x.shape[a] for a in axes))))
        return result if call.attributes.get("keepdims", 1) else call.squeezed(result, axes)

    return rule


def image_lengths(x: Variable) -> tuple[int, ...]:
    """Those of a tensor [images, channels, *lengths], along which the batch must not lie."""
    if x.ndim < 3:
        raise Unreadable(f"its input has {x.ndim} axes, and an image needs 3")
    x.check_not_batch(*range(2, x.ndim))
    return x.shape[2:]


def total(call: NodeCall, windows: Variable) -> Variable:
    """The sum along the last axis, but for PADDING."""
    call.budget.spend(windows.ids.size)
    ids = windows.ids.reshape(prod(windows.shape[:-1]), windows.shape[-1])
    rows, taps = np.nonzero(ids != PADDING)
    entries = Entries(rows, ids[rows, taps], np.zeros_like(rows), [ONE])
    return call.trace.record(windows.moved(call.trace.rows(windows.shape[:-1])), [entries])


def mean(call: NodeCall, windows: Variable) -> Variable:
    return divided(call.trace, total(call, windows), windows.shape[-1])
