"""What an operator of the ONNX reader is given, and the kinds of tensor that it handles."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.formats.loaded import MaxNetwork, Opaque
from relumax.formats.onnx.trace import MixesRows, Trace, TraceBudget, Unreadable, Variable

FLOATS = ("float16", "float32", "float64")
"""The types that a variable may have, from coarse to fine."""

DYNAMIC = 2**127 - 1
"""Stands for the size of a dynamic batch: a prime that no number in a file can equal."""


class DependsOnBatchSize(Unreadable):
    def __init__(self) -> None:
        super().__init__("it depends on the size of the batch")


class FixesBatch(Unreadable):
    """The graph cannot run on more than one row, because of this node."""

    def __init__(self, label: str) -> None:
        super().__init__("it fixes the size of the batch")
        self.label = label


@dataclass(frozen=True)
class BatchSizes:
    """Integers taken from a shape, of which some are multiples of `DYNAMIC`.

    They may be moved, multiplied and evenly divided, and may shape a Reshape. Nothing else
    means the same for every size of the batch.
    """

    values: Array
    dtype: str


Tensor = Variable | BatchSizes | Array


def sizes_tensor(values: Any, dtype: str) -> BatchSizes | Array:
    """Sizes among which there is no batch are an ordinary constant."""
    sizes = np.asarray(values, dtype=object)
    if any(abs(size) >= DYNAMIC for size in sizes.flat):
        return BatchSizes(sizes, dtype)
    return sizes.astype(np.int64).astype(dtype)


@dataclass
class Tracing:
    """One run of a graph on traced variables, and what was learnt on the way."""

    trace: Trace
    opset: int
    batch: int = 1
    """The number of rows, or `DYNAMIC`."""
    any_bends: bool = False
    """Whether piecewise linear operators other than Relu are read."""
    max_network: MaxNetwork | None = None
    as_computed: bool = False
    """Whether steps follow the runtime's own arithmetic, with each maximum whole."""
    cuts: Collection[str] = ()
    """The nodes whose opaque steps are cut out, by the names of their outputs."""
    cut_out: dict[str, tuple[Variable, Variable]] = field(default_factory=dict)
    """For each of those: the step's argument, and the new input that is its result."""
    opaque: dict[str, Opaque] = field(default_factory=dict)
    """The opaque steps that were not cut out, by the same names."""
    bends: list[str] = field(default_factory=list)
    """The nodes other than Relu that were written as ReLUs."""
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """What the user should know, with the nodes of which it is true."""
    differs_for_one_row: str | None = None
    """A node that was read as for two rows or more, and does something else with one."""


@dataclass(frozen=True)
class NodeCall:
    """One node, with its inputs."""

    tracing: Tracing
    operator: str
    label: str
    outputs: Sequence[str]
    inputs: list[Any]
    """Tensors, and None for an omitted one."""
    attributes: dict[str, Any]

    @property
    def trace(self) -> Trace:
        return self.tracing.trace

    @property
    def budget(self) -> TraceBudget:
        return self.trace.budget

    @property
    def variables(self) -> list[Variable]:
        return [x for x in self.inputs if isinstance(x, Variable)]

    def is_constant(self, x: Variable) -> bool:
        """As one is that was expanded to the batch, or joined to variables and picked out again."""
        return not np.isnan(self.trace.values(x.ids)).any()

    def argument(self, position: int, name: str) -> Any:
        """An input in newer opsets and an attribute in older ones; None if it is omitted."""
        if position < len(self.inputs) and self.inputs[position] is not None:
            return self.inputs[position]
        return self.attributes.get(name)

    def integers(self, position: int, name: str, takes_batch: bool = False) -> list[int]:
        """Empty if the argument is omitted. With `takes_batch`, some may be a batch's size."""
        given = self.argument(position, name)
        if isinstance(given, BatchSizes):
            if not takes_batch:
                raise DependsOnBatchSize
            return list(given.values.flat)
        return [] if given is None else np.ravel(given).tolist()

    def full_shape(self, x: Variable) -> list[int]:
        """The shape for the whole batch."""
        shape = list(x.shape)
        if x.batch_axis is not None:
            shape[x.batch_axis] *= self.tracing.batch
        return shape

    def reshaped(self, x: Variable, shape: list[int]) -> Variable:
        """In a new shape for the whole batch, in which the rows must still lie along one axis."""
        old, batch = self.full_shape(x), self.tracing.batch
        if prod(shape) != prod(old):
            if prod(shape) == x.ids.size:
                raise FixesBatch(self.label)
            raise Unreadable("its shape does not fit its input")
        if x.batch_axis is None:
            return x.moved(x.ids.reshape(shape))
        for axis, size in enumerate(shape):
            if prod(shape[:axis]) == prod(old[: x.batch_axis]) and size % batch == 0:
                row = x.ids.reshape(*shape[:axis], size // batch, *shape[axis + 1 :])
                return replace(x, ids=row, batch_axis=axis)
        raise MixesRows

    def squeezed(self, x: Variable, axes: Collection[int]) -> Variable:
        """Without these axes, counted from 0."""
        shape = [size for axis, size in enumerate(self.full_shape(x)) if axis not in axes]
        return self.reshaped(x, shape)

    def remark(self, predicate: str) -> None:
        """Tell the user that this node does something."""
        self.tracing.remarks.setdefault(predicate, []).append(self.label)


Rule = Callable[[NodeCall], Any]
"""How one operator is read. It gives a tensor, or a list of them."""
