"""What may be claimed of two functions, and the three ways in which an attempt to prove it ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from relumax.core.domain import Domain
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q

Side = Function | Network
"""A network is a function too. It stays in layers, which are far smaller when it is large."""


@dataclass(frozen=True)
class Equality:
    """The claim that two functions differ by at most the margin, in every output and at every
    point of the domain. Against a law, it is about each of the law's cells."""

    left: Side | Identity
    """An identity is only ever claimed to be max, on all real inputs."""
    right: Side | Law
    domain: Domain | None = None
    """None is all real inputs."""
    margin: Q = ZERO
    rounds_to: tuple[str | None, str | None] = (None, None)
    """For a side that is taken as it runs, the float type to which each of its sums is rounded."""

    def __post_init__(self) -> None:
        if self.margin < 0:
            raise InputError(f"the margin is {self.margin}; give one from 0.")
        if self.margin and not self.domain and not isinstance(self.right, Law):
            raise InputError("a margin needs a box; give one, as with --box -1..1.")
        sizes = {
            "inputs": (self.left.inputs, self.right.inputs),
            "outputs": (output_count(self.left), output_count(self.right)),
        }
        for name, (left, right) in sizes.items():
            if left != right:
                other = "max" if self.is_about_max and name == "outputs" else "the other function"
                remedy = "Name the function that it should compute, as with --against."
                if name == "inputs":
                    remedy = "List all the inputs in order with --vars."
                raise InputError(f"it has {left:,} {name}, and {other} has {right:,}.\n{remedy}")

    @staticmethod
    def to_max(left: Side | Identity, domain: Domain | None = None) -> "Equality":
        return Equality(left, Function.maximum(left.inputs), domain)

    @property
    def is_about_max(self) -> bool:
        return isinstance(self.right, Function) and self.right.is_maximum

    @property
    def function(self) -> Side:
        """The left side, where that is no identity."""
        assert not isinstance(self.left, Identity)
        return self.left


Values = tuple[Fraction, ...]


@dataclass(frozen=True)
class Counterexample:
    input: Values
    expected: Values
    actual: Values
    """The network's outputs, or the left side's, in exact arithmetic."""
    runtime: tuple[float, ...] | None = None
    """What onnxruntime gave, if a test found it."""

    @property
    def gap(self) -> Fraction:
        return max(abs(a - e) for a, e in zip(self.actual, self.expected, strict=True))


def farthest_values(side: Side | Law | Identity, point: Sequence[Any], others: Values) -> Values:
    """The side's outputs. Where several cells of a law hold the point, those farthest from
    `others`; where none does, `others` themselves, since nothing is claimed there."""
    if not isinstance(side, Law):
        return side.evaluate_exact(point)

    def gap(values: Values) -> Fraction:
        return max(abs(a - b) for a, b in zip(values, others, strict=True))

    return max(side.values_at(point), key=gap, default=others)


def output_count(side: Side | Law | Identity) -> int:
    if isinstance(side, Identity):
        return 1
    if isinstance(side, Law):
        return len(side.cells[0].outputs)
    return side.outputs if isinstance(side, Network) else len(side.outputs)


@dataclass(frozen=True)
class Proved:
    method: str
    """The last argument that was needed."""
    certificate: dict[str, Any] | None = field(default=None, repr=False)
    """The JSON document that the checker has accepted. None if the method gives none."""
    distance: Fraction = Fraction(0)
    """The sides are proved to differ by at most this; it is 0 unless a margin was allowed."""


@dataclass(frozen=True)
class Refuted:
    method: str
    point: tuple[Fraction, ...]
    """An input where the two sides, evaluated exactly, differ."""


@dataclass(frozen=True)
class Undecided:
    method: str
    """The argument that was at work when the attempt stopped."""
    reason: str
    """Why it stopped, and what may help."""


Outcome = Proved | Refuted | Undecided
