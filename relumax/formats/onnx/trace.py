"""Tensors of numbered scalars, and the record of how each scalar is computed.

Reading a graph means running it on such tensors. Operators that only move data move the numbers;
linear operators and Relu append a `TraceStep`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from relumax.core.affine import Array, objects, tabulate
from relumax.core.errors import InputError
from relumax.core.network import MAX_INPUTS
from relumax.core.rational import CONSTANT, Q

EXACT_COST = 20  # arithmetic on fractions counts this many times against the budget
_MAX_WEIGHTS = 20_000_000  # reading so many takes about 2 GB
_BUDGET_PER_WEIGHT = 3  # each is stored with its row and its source
# What is known of a scalar, as the number of neurons that carry it through a layer.
_IS_CONSTANT, _NEVER_NEGATIVE, _ANY_SIGN = 0, 1, 2


class TooLarge(InputError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}.\n{remedy}")
        self.cause = cause


class Unreadable(InputError):
    """A use of an operator that the reader does not follow."""

    def __init__(
        self, cause: str, remedy: str = "Export the network as Gemm or MatMul, Add and Relu."
    ) -> None:
        super().__init__(cause)
        self.remedy = remedy


class MixesRows(Unreadable):
    def __init__(self) -> None:
        cause = "it mixes the rows of a batch, which is what a dynamic axis is taken for"
        super().__init__(cause, "Export it with that axis fixed.")


@dataclass(frozen=True, order=True)
class Position:
    """How far into the graph a value lies, along the longest path."""

    relus: int = 0
    linear_steps: int = 0
    """Those since the last ReLU."""

    @property
    def is_relu(self) -> bool:
        return self.relus > 0 and self.linear_steps == 0


@dataclass(frozen=True)
class Variable:
    """A tensor that depends on the input, as it is for a batch of one row."""

    ids: Array
    batch_axis: int | None = None
    """The axis that grows with the batch; the row is the slowest index along it."""
    position: Position = Position()
    dtype: str = ""
    """Its float type in the file; the reader fills that in after each operator."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ids.shape

    @property
    def ndim(self) -> int:
        return self.ids.ndim

    def moved(self, ids: Array) -> "Variable":
        return replace(self, ids=np.asarray(ids))

    def check_not_batch(self, *axes: int) -> None:
        if self.batch_axis in [axis % self.ndim for axis in axes]:
            raise MixesRows


Operand = Variable | Array
"""An array is a constant, in the type that the graph gives it."""
Weighted = tuple[Operand, Array | Q]
"""A tensor and its weight."""


def broadcast_batch_axis(operands: Sequence[Operand], rank: int) -> int | None:
    """That of a broadcast result. Those that have one agree on it, and others do not vary there."""
    found, others = set(), []
    for x in operands:
        if isinstance(x, Variable) and x.batch_axis is not None:
            found.add((x.batch_axis - x.ndim, x.shape[x.batch_axis]))
        else:
            others.append(x)
    if not found:
        return None
    axis, _ = found.pop()
    if found or any(x.ndim >= -axis and x.shape[axis] != 1 for x in others):
        raise MixesRows
    return axis + rank


@dataclass(frozen=True)
class Entries:
    """Output scalar rows[k] gains values[codes[k]] times scalar sources[k]."""

    rows: Array
    sources: Array
    codes: Array
    values: Sequence[Q]


@dataclass(frozen=True)
class TraceStep:
    """New scalars: sums of entries, with a ReLU if the position says so."""

    position: Position
    ids: Array
    entries: Sequence[Entries]
    members: int = 1
    """Each scalar is the largest of so many consecutive rows. Only a network needs it to be 1."""


@dataclass
class TraceBudget:
    """The numbers that tracing may allocate, so that a small file cannot ask for a huge tensor."""

    limit: int
    spent: int = 0
    weights: int = 0

    def spend(self, elements: int) -> None:
        self.spent += elements
        if self.spent > self.limit:
            cause = f"its tensors hold more than {self.limit:,} numbers, the limit for a file"
            raise TooLarge(f"{cause} of its size", "Check the shapes it declares.")

    def write_out(self, weights: int) -> None:
        """A few bytes of Conv or MaxPool can stand for any number of weights. So those have a
        limit of their own, and add to the budget."""
        self.weights += weights
        if self.weights > _MAX_WEIGHTS:
            raise InputError(
                "too large: written out, its convolutions, pools and bends take "
                f"{self.weights:,} weights or more, over the limit of {_MAX_WEIGHTS:,}.\n"
                "Export a part of the model, or give it smaller inputs."
            )
        self.limit += _BUDGET_PER_WEIGHT * weights

    def exactly(self, constant: Array) -> Array:
        """As fractions."""
        self.spend(EXACT_COST * constant.size)
        codes, values = tabulate(constant)
        return objects(values)[codes].reshape(constant.shape)


class Trace:
    def __init__(self, budget: TraceBudget) -> None:
        self.budget = budget
        self.inputs = np.arange(0)
        self.scalars = 0
        self.steps: list[TraceStep] = []
        self._id_of_constant: dict[float, int] = {}
        # By scalar. The last place is always spare, and belongs to CONSTANT.
        self._carries = np.full(1, _IS_CONSTANT, dtype=np.int8)
        self._values = np.full(1, np.nan)

    def new_inputs(self, shape: Sequence[int]) -> Array:
        if (count := len(self.inputs) + prod(shape)) > MAX_INPUTS:
            raise InputError(f"it has {count:,} inputs or more, over the limit of {MAX_INPUTS:,}.")
        ids = self._new_scalars(prod(shape), _ANY_SIGN)
        self.inputs = np.append(self.inputs, ids)
        return ids.reshape(shape)

    def constants(self, numbers: Array | float) -> Array:
        """Ids that stand for these floats among variables. No neuron ever holds one.

        An infinity may be moved and may lose a comparison, but no step may read it.
        """
        self.budget.spend(np.size(numbers))
        distinct, codes = np.unique(np.asarray(numbers, np.float64), return_inverse=True)
        if np.isnan(distinct).any():
            raise Unreadable("it has a constant that is NaN")
        new = [number for number in distinct.tolist() if number not in self._id_of_constant]
        new_ids = self._new_scalars(len(new), _IS_CONSTANT).tolist()
        self._id_of_constant.update(zip(new, new_ids, strict=True))
        self._values[new_ids] = new
        ids = np.array([self._id_of_constant[number] for number in distinct.tolist()], dtype=int)
        return np.asarray(ids[codes.ravel()].reshape(np.shape(numbers)))

    def rows(self, shape: tuple[int, ...]) -> Array:
        """The numbers by which entries know the scalars of a new step."""
        self.budget.spend(prod(shape))
        return np.arange(prod(shape)).reshape(shape)

    def sum(self, *summands: Weighted, relu: bool = False) -> Variable:
        """One step: the sum of weight * tensor, with broadcasting."""
        operands = [operand for tensor, w in summands for operand in (tensor, np.asarray(w))]
        shape = np.broadcast_shapes(*(x.shape for x in operands))
        like = Variable(self.rows(shape), broadcast_batch_axis(operands, len(shape)))
        return self.record(like, [], summands, relu)

    def entries(self, shape: tuple[int, ...], tensor: Operand, weight: Array | Q) -> Entries:
        """weight * tensor, elementwise and broadcast to `shape`. A constant gives a bias."""
        self.budget.spend(prod(shape))
        if isinstance(tensor, Variable):
            ids, table = tensor.ids, np.asarray(weight)
        elif weight == 1:
            ids, table = np.array(CONSTANT), tensor
        else:
            ids, table = np.array(CONSTANT), np.asarray(self.budget.exactly(tensor) * weight)
        codes, values = tabulate(table)
        return Entries(
            np.arange(prod(shape)),
            np.broadcast_to(ids, shape).ravel(),
            np.broadcast_to(codes.reshape(table.shape), shape).ravel(),
            values,
        )

    def record(
        self,
        like: Variable,
        entries: Sequence[Entries],
        summands: Sequence[Weighted] = (),
        relu: bool = False,
        members: int = 1,
    ) -> Variable:
        """A step after `like`, with its shape and batch. The summands are broadcast to that."""
        operands = [like, *(tensor for tensor, _ in summands)]
        if broadcast_batch_axis(operands, like.ndim) != like.batch_axis:
            raise MixesRows
        if np.broadcast_shapes(*(x.shape for x in operands)) != like.shape:
            raise Unreadable("its addend is larger than its product")
        last = max(x.position for x in operands if isinstance(x, Variable))
        position = Position(last.relus + 1) if relu else Position(last.relus, last.linear_steps + 1)
        entries = [*entries, *(self.entries(like.shape, *summand) for summand in summands)]
        entries = [self._with_constants_as_bias(part) for part in entries]
        ids = self._new_scalars(like.ids.size, _NEVER_NEGATIVE)
        self.steps.append(TraceStep(position, ids, entries, members))
        for part in () if relu else entries:
            is_negative = np.array([value < 0 for value in part.values], dtype=bool)
            may_be_negative = is_negative[part.codes] | (self.carries(part.sources) == _ANY_SIGN)
            self._carries[ids[part.rows[may_be_negative] // members]] = _ANY_SIGN
        return Variable(ids.reshape(like.shape), like.batch_axis, position)

    def values(self, ids: Array) -> Array:
        """The constants that these ids stand for, and NaN for the variables."""
        return np.asarray(self._values[ids])

    def carries(self, ids: Array) -> Array:
        """The neurons that each scalar needs to pass a layer: 0, 1, or 2 if it has either sign."""
        return np.asarray(self._carries[ids])

    def is_never_negative(self, ids: Array) -> Array:
        return np.asarray((self.carries(ids) == _NEVER_NEGATIVE) | (self.values(ids) >= 0))

    def mark_never_negative(self, ids: Array) -> None:
        """For results of `record` of which the signs of the weights do not show it."""
        self._carries[ids] = _NEVER_NEGATIVE

    def _new_scalars(self, count: int, carries: int) -> Array:
        first = self.scalars
        self.scalars += count
        if self.scalars >= len(self._carries):  # doubled, so that many small steps stay cheap
            self._carries = np.pad(self._carries, (0, self.scalars))
            self._values = np.pad(self._values, (0, self.scalars), constant_values=np.nan)
        self._carries[first : self.scalars] = carries
        return np.arange(first, self.scalars)

    def _with_constants_as_bias(self, entries: Entries) -> Entries:
        fixed = (entries.sources != CONSTANT) & (self.carries(entries.sources) == _IS_CONSTANT)
        if not fixed.any():
            return entries
        # Exact products are slow, so each weight meets each constant once.
        codes = entries.codes.astype(np.int64)
        pairs = codes[fixed] * self.scalars + entries.sources[fixed]
        distinct, which = np.unique(pairs, return_inverse=True)
        weights, ids = np.divmod(distinct, self.scalars)
        if np.isinf(self.values(ids)).any():
            raise Unreadable("an infinite constant reaches its result")
        biases = objects(entries.values)[weights] * self.budget.exactly(self.values(ids))
        codes[fixed] = len(entries.values) + which
        sources = np.where(fixed, CONSTANT, entries.sources)
        return Entries(entries.rows, sources, codes, [*entries.values, *biases])
