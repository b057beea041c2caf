"""How a writer is asked to store a network, and what it reports."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Literal

from relumax.core.defaults import DEFAULT_EPSILON
from relumax.core.equality import Equality
from relumax.core.errors import InputError
from relumax.core.network import Network

Dtype = Literal["float64", "float32"]
Layout = Literal["auto", "dense", "compact", "plain"]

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
        if not isinstance(self.epsilon, Real | Decimal) or not _LEAST_EPSILON <= self.epsilon <= 1:
            raise InputError(f"epsilon is {self.epsilon!r:.60}; give a number from 1e-6 to 1.")
        if self.vnnlib not in ("1.0", "2.0"):
            raise InputError(f"the VNN-LIB version is {self.vnnlib!r}; give '1.0' or '2.0'.")

    def about(self, network: Network) -> Equality:
        return Equality(network, self.against) if self.against else Equality.to_max(network)


@dataclass(frozen=True)
class Move:
    """`copies` blocks, each of which takes the maximum of `inputs` values."""

    copies: int
    inputs: int
    how: tuple[str, ...]
    """Lines of text."""


@dataclass(frozen=True)
class PlanStep:
    """The moves of a plan that lie side by side, in the layers after the step before."""

    last_layer: int
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Storage:
    dtype: Dtype = "float64"
    layout: Layout = "auto"
    claim: Claim = Claim()
    variables: tuple[str, ...] = ()
    """The names of the inputs in a drawing or a formula; the network's own if empty."""
    steps: tuple[PlanStep, ...] = ()
    """The plan, which a drawing of a large network shows."""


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
