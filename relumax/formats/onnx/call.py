"""What an operator of the ONNX reader is given, and the kinds of tensor that it handles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.errors import NotReluNetwork
from relumax.formats.loaded import MaxNetwork, Opaque
from relumax.formats.onnx.trace import Trace, Unreadable, Variable

FLOATS = ("float16", "float32", "float64")
"""The types that a variable may have, from coarse to fine."""

DYNAMIC = 2**127 - 1
"""Stands for the size of a dynamic batch: a prime that no number in a file can equal."""


class DependsOnBatchSize(Unreadable):
    def __init__(self) -> None:
        super().__init__("it depends on the size of the batch")


@dataclass(frozen=True)
class BatchSizes:
    """Integers taken from a shape, of which some are multiples of `DYNAMIC`.

    They may be moved, multiplied and evenly divided, and may shape a Reshape. Nothing else
    means the same for every size of the batch.
    """

    values: Array
    dtype: str


@dataclass(frozen=True)
class RepeatedRow(BatchSizes):
    """A constant that was expanded to the dynamic batch; `values` is one row of it.

    Like sizes, it depends on the batch and not on the input. It may be moved, and joined to
    variables.
    """

    batch_axis: int


Tensor = Variable | BatchSizes | Array
"""An array is a constant, in the type that the graph gives it."""
Operand = Variable | Array


def shape_of(tensor: Operand) -> tuple[int, ...]:
    return tensor.ids.shape if isinstance(tensor, Variable) else tensor.shape


def sizes_tensor(values: Any, dtype: str) -> BatchSizes | Array:
    """Sizes among which there is no batch are an ordinary constant."""
    sizes = np.asarray(values, dtype=object)
    if any(abs(size) >= DYNAMIC for size in sizes.flat):
        return BatchSizes(sizes, dtype)
    return np.array(sizes.tolist(), dtype=np.int64).reshape(sizes.shape).astype(dtype)


def dtype_of(tensor: Tensor) -> str:
    return tensor.dtype if isinstance(tensor, Variable | BatchSizes) else tensor.dtype.name


def common_dtype(tensors: Sequence[Tensor]) -> str:
    dtypes = sorted({dtype_of(tensor) for tensor in tensors})
    if len(dtypes) > 1:
        raise Unreadable(f"its inputs are {' and '.join(dtypes)}, and ONNX wants one type")
    return dtypes[0]


def integers(constant: Any) -> list[int]:
    return list(index_array(constant).ravel().tolist())


def index_array(constant: Any) -> Array:
    if isinstance(constant, Variable):
        raise NotReluNetwork("takes an index or a shape from a variable")
    if isinstance(constant, BatchSizes):
        raise DependsOnBatchSize
    array = np.asarray(constant)
    if array.size and array.dtype.kind != "i":
        raise Unreadable(f"it takes an index or a shape of type {array.dtype.name}")
    return array.astype(np.int64)


@dataclass(frozen=True)
class Cut:
    """Where a graph can be opened: an opaque step, and a tensor that has its shape and type."""

    step: Opaque
    like: Variable


@dataclass
class Tracing:
    """One run of a graph on traced variables, and what was learnt on the way."""

    trace: Trace
    opset: int
    batch: int
    """The number of rows, or `DYNAMIC`."""
    any_bends: bool = False
    """Whether piecewise linear operators other than Relu are read."""
    max_network: MaxNetwork | None = None
    as_computed: bool = False
    """Whether steps follow the runtime's own arithmetic, with each maximum whole."""
    bends: list[str] = field(default_factory=list)
    """The nodes of those operators that were applied to a variable."""
    stored: set[str] = field(default_factory=set)
    """The types of the file's own constants."""
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """What the user should know, with the nodes of which it is true."""
    cuts: dict[str, Cut] = field(default_factory=dict)
    """The opaque steps, by the name of their node's output."""
    stand_ins: dict[str, Variable] = field(default_factory=dict)
    """In an opened graph, the inputs that take the place of those steps' results."""
    arguments: list[Variable] = field(default_factory=list)
    """What the steps that were so replaced were given."""
    differs_for_one_row: str | None = None
    """A node that was read as for two rows or more, and does something else with one."""


@dataclass(frozen=True)
class NodeCall:
    """One node, with its inputs."""

    tracing: Tracing
    label: str
    name: str
    """That of its first output, which no other node shares."""
    inputs: list[Any]
    """Tensors, and None for an omitted one."""
    attributes: dict[str, Any]
    outputs: int

    @property
    def trace(self) -> Trace:
        return self.tracing.trace

    def argument(self, position: int, name: str) -> Any:
        """An input in newer opsets and an attribute in older ones; None if it is omitted."""
        if position < len(self.inputs) and self.inputs[position] is not None:
            return self.inputs[position]
        return self.attributes.get(name)

    def integers(self, position: int, name: str) -> list[int] | None:
        given = self.argument(position, name)
        return None if given is None else integers(given)

    def remark(self, predicate: str) -> None:
        """Tell the user that this node does something."""
        self.tracing.remarks.setdefault(predicate, []).append(self.label)

    def mark_partial(self, product: Operand) -> None:
        """The runtime may add the next step's bias anywhere in this sum."""
        if self.tracing.as_computed and isinstance(product, Variable):
            self.trace.partial_sums.update(product.ids.ravel().tolist())

    @property
    def is_cut_out(self) -> bool:
        return self.name in self.tracing.stand_ins

    def cut_out(self, argument: Variable) -> Variable:
        """The result of this node's opaque step. An infinity, as in a mask, passes it unchanged."""
        stand_in = self.tracing.stand_ins[self.name]
        is_infinite = np.isinf(self.trace.values(argument.ids))
        finite = np.where(is_infinite, self.trace.constants(np.zeros(())), argument.ids)
        self.tracing.arguments.append(replace(argument, ids=finite))
        return replace(stand_in, ids=np.where(is_infinite, argument.ids, stand_in.ids))


Rule = Callable[[NodeCall], Tensor | list[Tensor]]
"""How one operator is read."""
