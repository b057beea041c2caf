"""What a reader finds in a network file."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import prod
from pathlib import Path

from relumax.core.affine import Array
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.rational import Q

MaxNetwork = Callable[[int], Network]
"""Gives a network for the maximum of that many values, three or more."""
Shows = Callable[[Array, Array, Q], bool]
"""Whether two exact values of a tensor are sure to give different outputs, even if their
difference is off by as much as the third argument."""


@dataclass(frozen=True)
class OnnxTensor:
    """An input or output of a graph."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    """That for a batch of one row."""
    batch_axis: int | None
    """The axis that grows with the batch; None if the graph takes one row at a time.

    Each row has `shape[batch_axis]` consecutive places along it.
    """
    lone_shape: tuple[int, ...] | None = None
    """What a batch of one row gives instead of `shape`, if a Squeeze then drops the batch axis."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    def shape_at(self, batch: int) -> tuple[int, ...]:
        """The shape that it has when the graph is run on this many rows."""
        if batch == 1 and self.lone_shape is not None:
            return self.lone_shape
        return tuple(
            size * batch if axis == self.batch_axis else size
            for axis, size in enumerate(self.shape)
        )


@dataclass(frozen=True)
class OnnxEnds:
    """How to run an ONNX file. The network has its tensors flattened and joined, in this order."""

    path: Path
    inputs: tuple[OnnxTensor, ...]
    outputs: tuple[OnnxTensor, ...]
    batch_size: int | None
    """None if it is dynamic."""
    is_network: bool = False
    """Whether relumax's own writer made the file, going by its producer's name."""
    head: bytes | None = field(default=None, repr=False)
    """If a tail was set aside: the model without it, whose outputs these are."""

    @property
    def model(self) -> Path | bytes:
        return self.head or self.path


@dataclass(frozen=True)
class Tail:
    """The last nodes of a graph, which are not piecewise linear and were set aside."""

    labels: tuple[str, ...]
    steps: tuple[Hashable, ...]
    """Operators, attributes, constants and wiring. If these are equal, so are the tails."""
    tests: tuple[Shows | None, ...]
    """For each tensor that it reads; None if any difference may be lost."""
    refusal: str
    """Why the graph cannot be read with it."""


@dataclass(frozen=True)
class Opaque:
    """A step of a graph that is no rational map. It acts on each element of one tensor.

    The network leaves a Cast out. For a root, it multiplies by the reciprocal, rounded to the
    nearest float64 if that is irrational.
    """

    label: str
    """The node, for messages."""
    rounds_to: str | None = None
    """The float type, for a Cast that narrows."""
    widens_to: str | None = None
    """The same for one that widens. It changes no value, but what follows it rounds less."""
    squares: tuple[Q, ...] = ()
    """For each element of one row, flattened, the number by whose square root it is divided."""


@dataclass(frozen=True)
class Loaded:
    network: Network
    widths: tuple[int, ...]
    """The file's own ReLUs per layer; `network` has more if skips had to become carries."""
    skips: bool = False
    dtype: str | None = None
    """The float type of the stored numbers (the finest, if several); None if they are exact."""
    arithmetic: str = "float64"
    """The coarsest float type that values pass through on their way to an output."""
    layout: str | None = None
    onnx: OnnxEnds | None = None
    notes: tuple[str, ...] = ()
    run: Callable[[Array], Array] | None = None
    """Runs one batch of rows through the file itself, if onnxruntime can."""
    bends: tuple[str, ...] = ()
    """The nodes other than Relu that were written as ReLUs, which `widths` then counts."""
    opaque: tuple[Opaque, ...] = ()
    """The steps that can reach an output, in the graph's order."""
    opened: Callable[[], "Loaded"] | None = None
    """Traces the graph again, exactly, with those steps cut out; None if it has none.

    Each step's argument is one more output tensor, and its result one more input tensor.
    """
    as_computed: Callable[[], Function] | None = None
    """Traces the graph again: the network's function, with a gate for each number computed.

    A sum is a gate of one member, whose terms are all kept apart; so is a Cast that narrows.
    A maximum is one gate for its whole window.
    """
    with_ends: Callable[[OnnxEnds], "Loaded"] | None = None
    """Traces the graph again, with its tensors in that order and at that size of the batch."""
    tail: Tail | None = None
    """If there is one, all else describes the graph up to the tensors that it reads."""

    @property
    def ends(self) -> OnnxEnds:
        """For a file that is known to be a graph."""
        assert self.onnx
        return self.onnx

    @staticmethod
    def of(network: Network) -> "Loaded":
        return Loaded(network, network.widths)
