"""What is known about a tensor of a model without running it."""

from dataclasses import dataclass
from math import inf

import numpy as np
import onnx
from onnx import helper

from relumax.core.affine import Array
from relumax.formats.onnx.shapes import Shape, declared_shape

TOLERANCES = {"float64": 1e-9, "float32": 1e-3, "float16": 0.25}
"""The types that are rewritten, and the error allowed on values of size about 1."""


@dataclass(frozen=True)
class Bounds:
    """The values of a tensor lie between these, whatever the model's inputs are."""

    low: float = -inf
    high: float = inf


@dataclass(frozen=True)
class Norm:
    """A tensor that is at least |x| ** power at each place of x, up to the length of an axis."""

    x: str
    power: float


@dataclass(frozen=True)
class Reach(Bounds):
    """How far the model can push a tensor, if its inputs are of size about 1.

    Unlike other bounds this is an estimate: true ones grow so fast with depth that every model
    would seem to hold masks.
    """

    low: float = -1.0
    high: float = 1.0
    source: str = ""
    """The tensor where its most extreme value arises."""
    scale: float = 1.0
    """The size of its ordinary values, which is above 1 if all were scaled alike."""

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    def negated(self) -> "Reach":
        return Reach(-self.high, -self.low, self.source, self.scale)


@dataclass(frozen=True)
class Padding:
    """A tensor that is `inner` with a constant around it."""

    name: str
    inner: "Fact"
    before: tuple[int, ...]
    after: tuple[int, ...]
    fill: float


@dataclass(frozen=True)
class Fact:
    dtype: str | None = None
    shape: Shape | None = None
    value: Array | None = None
    """That of a constant."""
    bounds: Bounds = Bounds()
    reach: Reach = Reach()
    offsets: Array | None = None
    """If its extreme values have fixed places: it is these, broadcast, plus ordinary values."""
    padding: Padding | None = None
    norm: Norm | None = None

    @property
    def nonnegative(self) -> bool:
        return self.bounds.low >= 0


NONNEGATIVE = Bounds(0.0, inf)


def declared(value: onnx.ValueInfoProto) -> Fact:
    kind = value.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type).name if kind.elem_type else None
    return Fact(dtype, declared_shape(value))


def constant(name: str, array: Array) -> Fact:
    if array.dtype.kind in "OUSc" or not array.size:
        return Fact(array.dtype.name, array.shape, array)
    numbers = array if array.dtype.name in TOLERANCES else array.astype(np.float64)
    low, high = float(numbers.min()), float(numbers.max())
    if np.isnan(low):
        low, high = -inf, inf
    return Fact(array.dtype.name, array.shape, array, Bounds(low, high), Reach(low, high, name))


def swamping(dtype: str | None) -> float:
    """The size from which rounding a value hides a difference that the tolerance forbids."""
    name = dtype if dtype in TOLERANCES else "float32"
    return TOLERANCES[name] / float(np.finfo(name).eps)
