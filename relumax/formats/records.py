"""What readers and writers take and return."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from math import prod
from numbers import Real
from pathlib import Path
from typing import Literal, get_args

from relumax.core.affine import Array
from relumax.core.defaults import DEFAULT_EPSILON
from relumax.core.equality import Equality
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.core.rational import Q

Dtype = Literal["float64", "float32"]
Layout = Literal["auto", "dense", "compact", "plain"]
MaxNetwork = Callable[[int], Network]
"""Gives a network for the maximum of that many values, three or more."""

_LEAST_EPSILON = 1e-6  # verifiers compute in floats, and would take less for rounding


@dataclass(frozen=True)
class Claim:
    """What .smt2 and .vnnlib say about a network."""

    against: Network | None = None
    """The network that it should equal; None for max."""
    vnnlib: Literal["1.0", "2.0"] = "1.0"
    epsilon: float = DEFAULT_EPSILON
    twin: bool = False
    """Also write a broken network, and an input that shows it."""

    def __post_init__(self) -> None:
        if not isinstance(self.against, Network | None):
            raise InputError(f"against is {self.against!r:.60}; give a Network or None.")
        if not isinstance(self.epsilon, Real | Decimal):
            raise InputError(f"epsilon is {self.epsilon!r:.60}; give a number.")

    def about(self, network: Network) -> Equality:
        return Equality(network, self.against) if self.against else Equality.to_max(network)

    def check(self, network: Network) -> None:
        if self.vnnlib not in ("1.0", "2.0"):
            raise InputError(f"the VNN-LIB version is {self.vnnlib!r}; give '1.0' or '2.0'.")
        if not _LEAST_EPSILON <= self.epsilon <= 1:
            raise InputError(f"epsilon is {self.epsilon}; give one from 1e-6 to 1.")
        if self.against:
            claimed = "another"
            fits = network.inputs == self.against.inputs and network.outputs == self.against.outputs
        else:
            claimed = "max"
            fits = network.outputs == 1
        if not fits:
            raise InputError(
                f"this format claims that a network is {claimed}, which "
                f"one with {network.outputs} outputs cannot be.\nChoose another format."
            )


@dataclass(frozen=True)
class Move:
    """`copies` blocks, each of which takes the maximum of `inputs` values."""

    copies: int
    inputs: int
    how: tuple[str, ...]
    """Lines of text."""


@dataclass(frozen=True)
class Step:
    """The moves of a plan that lie side by side, in the layers after the step before."""

    last_layer: int
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Storage:
    dtype: Dtype = "float64"
    layout: Layout = "auto"
    claim: Claim = Claim()
    variables: tuple[str, ...] = ()
    """The names of the inputs in a drawing; x1, x2, ... if empty."""
    steps: tuple[Step, ...] = ()
    """The plan, which a drawing of a large network shows."""

    def __post_init__(self) -> None:
        _check_choice("dtype", self.dtype, get_args(Dtype))
        _check_choice("layout", self.layout, get_args(Layout))


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; use one of {choices}.")


@dataclass(frozen=True)
class Rounding:
    """The numbers that a format could not hold exactly."""

    count: int
    largest: float
    """The largest relative change."""


@dataclass(frozen=True)
class Written:
    network: Network
    """Exactly what the file holds."""
    dtype: str | None = None
    """None for a format of exact fractions."""
    layout: str | None = None
    rounding: Rounding | None = None
    companions: tuple[str, ...] = ()
    """Names of the files written beside it."""
    notes: tuple[str, ...] = ()
    """Warnings about the file, such as a tool that cannot read it."""
    is_picture: bool = False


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

    @staticmethod
    def of(network: Network) -> "Loaded":
        return Loaded(network, network.widths)
