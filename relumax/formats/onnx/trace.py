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
from relumax.core.rational import CONSTANT, ONE, Q, exact

_MAX_WEIGHTS = 20_000_000  # reading so many takes about 2 GB
_BUDGET_PER_WEIGHT = 3  # each is stored with its row and its source


@dataclass(frozen=True, order=True)
class Position:
    """How far into the graph a value lies, along the longest path."""

    relus: int = 0
    linear_steps: int = 0
    """Those since the last ReLU."""

    @property
    def is_relu(self) -> bool:
        return self.relus > 0 and self.linear_steps == 0


class TooLarge(InputError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}.\n{remedy}")
        self.cause = cause


FOLD_CONSTANTS = "Store its result in the file, by exporting with constant folding."


class Unreadable(InputError):
    """A use of an operator that the reader does not follow."""

    def __init__(
        self, cause: str, remedy: str = "Export the network as Gemm or MatMul, Add and Relu."
    ) -> None:
        super().__init__(cause)
        self.remedy = remedy


class MixesRows(Unreadable):
    def __init__(self) -> None:
        super().__init__(
            "it mixes the rows of a batch, which is what a dynamic axis is taken for",
            "Export it with that axis fixed.",
        )


class FixesBatch(Unreadable):
    """The graph cannot run on more than one row, because of this node."""

    def __init__(self, label: str) -> None:
        super().__init__("it fixes the size of the batch")
        self.label = label


@dataclass(frozen=True)
class Variable:
    """A tensor that depends on the input, as it is for a batch of one row."""

    ids: Array
    batch_axis: int | None
    """The axis that grows with the batch; the row is the slowest index along it."""
    position: Position
    dtype: str = ""
    """Its float type in the file; the reader fills that in after each operator."""

    def moved(self, ids: Array, batch_axis: int | None) -> "Variable":
        return replace(self, ids=np.asarray(ids), batch_axis=batch_axis)

    def check_not_batch(self, *axes: int) -> None:
        if self.batch_axis in [axis % self.ids.ndim for axis in axes]:
            raise MixesRows

    def squeezed(self, axes: Sequence[int]) -> "Variable":
        """Without these axes, counted from 0, which have size one."""
        self.check_not_batch(*axes)
        batch_axis = self.batch_axis
        if batch_axis is not None:
            batch_axis -= len([axis for axis in axes if axis < batch_axis])
        return self.moved(np.squeeze(self.ids, tuple(axes)), batch_axis)


@dataclass(frozen=True)
class Entries:
    """Output scalar rows[k] gains values[codes[k]] times scalar sources[k]."""

    rows: Array
    sources: Array
    codes: Array
    values: Sequence[Q]


@dataclass(frozen=True)
class TraceStep:
    """New scalars, numbered from `first`: sums of entries, with a ReLU if the position says so."""

    position: Position
    first: int
    count: int
    entries: Sequence[Entries]
    members: int = 1
    """Each scalar is the largest of so many consecutive rows. Only a network needs it to be 1."""


# What is known of a scalar, as the number of neurons that carry it through a layer.
_IS_CONSTANT, _NEVER_NEGATIVE, _ANY_SIGN = 0, 1, 2


class Trace:
    def __init__(self, inputs: int, budget: int) -> None:
        self.inputs = inputs
        self.scalars = inputs
        self.steps: list[TraceStep] = []
        self.partial_sums: set[int] = set()
        """Scalars that a runtime never holds: each is the first term of one later sum."""
        self._budget = budget
        self._spent = self._written_out = 0
        self._carries = np.full(inputs, _ANY_SIGN, dtype=np.int8)
        self._id_of_constant: dict[float, int] = {}
        self._values = np.full(inputs, np.nan)

    def spend(self, elements: int) -> None:
        """Call before allocating, so that a small file cannot ask for a huge tensor."""
        self._spent += elements
        if self._spent > self._budget:
            raise TooLarge(
                f"its tensors hold more than {self._budget:,} numbers, the limit for a file "
                "of its size",
                "Check the shapes it declares.",
            )

    def write_out(self, weights: int) -> None:
        """Call before making weights that the file does not spell out.

        A few bytes of Conv or MaxPool can stand for any number of them, so they have a limit of
        their own, and add to the budget.
        """
        self._written_out += weights
        if self._written_out > _MAX_WEIGHTS:
            raise InputError(
                "too large: written out, its convolutions, pools and bends take "
                f"{self._written_out:,} weights or more, over the limit of {_MAX_WEIGHTS:,}.\n"
                "Export a part of the model, or give it smaller inputs."
            )
        self._budget += _BUDGET_PER_WEIGHT * weights

    def record(
        self,
        shape: tuple[int, ...],
        batch_axis: int | None,
        position: Position,
        entries: Sequence[Entries],
        members: int = 1,
    ) -> Variable:
        count = prod(shape)
        if not count:
            raise Unreadable("its result is empty")
        self.spend(count)
        entries = [self._with_constants_as_bias(part) for part in entries]
        self.steps.append(TraceStep(position, self.scalars, count, entries, members))
        ids = self._new_scalars(count, _NEVER_NEGATIVE)
        if not position.is_relu:
            for part in entries:
                self._carries[ids[part.rows[self._may_be_negative(part)] // members]] = _ANY_SIGN
        return Variable(ids.reshape(shape), batch_axis, position)

    def constants(self, numbers: Array) -> Array:
        """Ids that stand for these floats among variables. No neuron ever holds one.

        An infinity may be moved and may lose a comparison, but no step may read it.
        """
        self.spend(numbers.size)
        distinct, codes = np.unique(numbers.astype(np.float64), return_inverse=True)
        if np.isnan(distinct).any():
            raise Unreadable("it has a constant that is NaN")
        new = [number for number in distinct.tolist() if number not in self._id_of_constant]
        new_ids = self._new_scalars(len(new), _IS_CONSTANT).tolist()
        self._id_of_constant.update(zip(new, new_ids, strict=True))
        self._values[new_ids] = new
        ids = np.array([self._id_of_constant[number] for number in distinct.tolist()], dtype=int)
        return np.asarray(ids[codes.ravel()].reshape(numbers.shape))

    def carries(self, ids: Array) -> Array:
        """The neurons that each scalar needs to pass a layer: 0, 1, or 2 if it has either sign."""
        return np.asarray(self._carries[ids])

    def is_never_negative(self, ids: Array) -> Array:
        return np.asarray((self.carries(ids) == _NEVER_NEGATIVE) | (self.values(ids) >= 0))

    def values(self, ids: Array) -> Array:
        """The constants that these ids stand for, and NaN for the variables."""
        return np.asarray(self._values[ids])

    def mark_never_negative(self, ids: Array) -> None:
        """For results of `record` of which the signs of the weights do not show it."""
        self._carries[ids] = _NEVER_NEGATIVE

    def _new_scalars(self, count: int, carries: int) -> Array:
        first = self.scalars
        self.scalars += count
        if self.scalars > len(self._carries):  # doubled, so that many small steps stay cheap
            self._carries = np.pad(self._carries, (0, self.scalars))
            self._values = np.pad(self._values, (0, self.scalars), constant_values=np.nan)
        self._carries[first : self.scalars] = carries
        return np.arange(first, self.scalars)

    def _may_be_negative(self, entries: Entries) -> Array:
        has_any_sign = (entries.sources != CONSTANT) & (self.carries(entries.sources) == _ANY_SIGN)
        is_negative = np.array([value < 0 for value in entries.values], dtype=bool)
        return np.asarray(has_any_sign | is_negative[entries.codes])

    def _with_constants_as_bias(self, entries: Entries) -> Entries:
        if not self._id_of_constant:
            return entries
        fixed = (entries.sources != CONSTANT) & (self.carries(entries.sources) == _IS_CONSTANT)
        if not fixed.any():
            return entries
        numbers, which = np.unique(self.values(entries.sources[fixed]), return_inverse=True)
        if np.isinf(numbers).any():
            raise Unreadable("an infinite constant reaches its result")
        weights = objects(entries.values)[entries.codes[fixed]]
        bias_codes, biases = tabulate(weights * objects(map(exact, numbers.tolist()))[which])
        codes = entries.codes.astype(np.int64)
        codes[fixed] = len(entries.values) + bias_codes
        sources = np.where(fixed, CONSTANT, entries.sources)
        return Entries(entries.rows, sources, codes, [*entries.values, *biases])

    def relu(self, x: Variable) -> Variable:
        entries = [self.entries(x.ids.shape, x.ids, ONE)]
        return self.record(x.ids.shape, x.batch_axis, Position(x.position.relus + 1), entries)

    def entries(self, shape: tuple[int, ...], ids: Array | None, weights: Array | Q) -> Entries:
        """weights * ids, elementwise and broadcast to `shape`; without ids, a bias."""
        self.spend(prod(shape))
        table = np.asarray(weights)
        codes, values = tabulate(table)
        return Entries(
            np.arange(prod(shape)),
            np.broadcast_to(CONSTANT if ids is None else ids, shape).ravel(),
            np.broadcast_to(codes.reshape(table.shape), shape).ravel(),
            values,
        )


def after(*variables: Variable) -> Position:
    """The position of a linear operator on these variables."""
    last = max(variable.position for variable in variables)
    return Position(last.relus, last.linear_steps + 1)
