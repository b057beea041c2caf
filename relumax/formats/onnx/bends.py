"""What ONNX's elementwise bends and TopK mean as ReLUs, for the reader and the rewriter alike.

Every number here is 0, 1, or one of the node's own, perhaps negated. None is computed, so a file
of the same float type holds them all without rounding.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.formats.onnx.trace import Unreadable

# ONNX's defaults. An attribute is a float32, whatever the type of the input.
_LEAKY_ALPHA = float(np.float32(0.01))
_HARD_SIGMOID_ALPHA = float(np.float32(0.2))
_HARD_SIGMOID_BETA = 0.5

NEAR = 64  # adding and subtracting a larger constant would cost values of size 1 over 6 bits


@dataclass(frozen=True)
class BendTerm:
    """weight * ReLU(sign * u + offset)."""

    weight: float | Array
    """An array is broadcast against u; only PRelu has one."""
    sign: int
    offset: float = 0.0


@dataclass(frozen=True)
class Bend:
    """constant + the sum of the hinges, at u = scale * x + shift. That is one hidden layer."""

    hinges: tuple[BendTerm, ...]
    constant: float = 0.0
    scale: float = 1.0
    shift: float = 0.0
    never_negative: bool = False


Attributes = Mapping[str, Any]
Parameters = Sequence[Array | None]
"""A node's inputs after the first, which must be constants; None is an omitted one."""


def clip_bounds(attributes: Attributes, parameters: Parameters) -> tuple[Any, Any]:
    """Inputs from opset 11 on, and attributes before. None is an omitted bound."""
    low, high = [*parameters, None, None][:2]
    if "min" in attributes:
        low = np.array(attributes["min"], np.float32)
    if "max" in attributes:
        high = np.array(attributes["max"], np.float32)
    return low, high


def bound_value(bound: Array | None, absent: float) -> float:
    """`absent` is the infinity that bounds nothing. ONNX also writes it as the largest float."""
    if bound is None:
        return absent
    if bound.size != 1:
        raise Unreadable("its bound is not one number")
    value = float(bound.item())
    if bound.dtype.kind == "f" and value == np.copysign(float(np.finfo(bound.dtype).max), absent):
        return absent
    return value


def _clip(attributes: Attributes, parameters: Parameters) -> Bend:
    """min(max(x, low), high), which is `high` everywhere if low > high."""
    given_low, given_high = clip_bounds(attributes, parameters)
    low, high = bound_value(given_low, -np.inf), bound_value(given_high, np.inf)
    if np.isnan(low) or np.isnan(high):
        raise Unreadable("its bound is NaN")
    low = min(low, high)
    if low == np.inf or high == -np.inf:
        raise Unreadable("its result is infinite")
    if low == -np.inf and high == np.inf:
        return _with_slope(1.0)
    if low == -np.inf:
        return Bend((BendTerm(-1.0, -1, high),), high)
    if high == np.inf:
        return Bend((BendTerm(1.0, 1, -low),), low, never_negative=low >= 0)
    return Bend((BendTerm(1.0, 1, -low), BendTerm(-1.0, 1, -high)), low, never_negative=low >= 0)


def _with_slope(slope: float | Array) -> Bend:
    """ReLU(x) - slope ReLU(-x)."""
    return Bend((BendTerm(1.0, 1), BendTerm(-_finite(slope), -1)))


def _hard_sigmoid(attributes: Attributes, parameters: Parameters) -> Bend:
    """ReLU(u) - ReLU(u - 1) at u = alpha x + beta. As one number, beta - 1 might be rounded."""
    return Bend(
        (BendTerm(1.0, 1), BendTerm(-1.0, 1, -1.0)),
        scale=_finite(attributes.get("alpha", _HARD_SIGMOID_ALPHA)),
        shift=_finite(attributes.get("beta", _HARD_SIGMOID_BETA)),
        never_negative=True,
    )


def _finite(numbers: Any) -> Any:
    if not np.isfinite(numbers).all():
        raise Unreadable("it has an infinite or NaN parameter")
    return numbers


BENDS: dict[str, Callable[[Attributes, Parameters], Bend]] = {
    "Clip": _clip,
    "Abs": lambda *_: replace(_with_slope(-1.0), never_negative=True),
    "LeakyRelu": lambda attributes, _: _with_slope(attributes.get("alpha", _LEAKY_ALPHA)),
    "PRelu": lambda _, parameters: _with_slope(np.asarray(parameters[0], np.float64)),
    "HardSigmoid": _hard_sigmoid,
}
"""Each raises `Unreadable`, with the cause, for a node that has no such form."""


def check_top(attributes: Attributes, n: int, k: int) -> None:
    """For a TopK that takes k of n values."""
    if not 1 <= k <= n:
        raise Unreadable(f"it takes {k} of {n} values")
    if k > 1 and not attributes.get("sorted", 1):
        raise Unreadable("it has sorted=0, which leaves the order to the runtime")


def top_comparators(n: int, k: int) -> list[Array]:
    """Rounds after which places 0 to k - 1 hold the k largest of n values, the largest first.

    They are Batcher's odd-even merge sort, without the pairs that cannot reach those places. A
    round [2, pairs] has no place twice, and one hidden layer puts it in order: with a at the first
    place of a pair, b at the second and h = ReLU(b - a), they then hold a + h and b - h.
    """
    needed = np.arange(n) < k
    rounds = []
    for pairs in reversed(_merge_sort(n)):
        kept = pairs[:, needed[pairs].any(axis=0)]
        if kept.size:
            needed[kept] = True
            rounds.append(kept)
    return rounds[::-1]


def _merge_sort(n: int) -> list[Array]:
    rounds = []
    run = 1  # the length of the sorted runs that are merged in twos
    while run < n:
        gap = run
        while gap:
            first = np.arange(n - gap)
            in_one_merge = first // (2 * run) == (first + gap) // (2 * run)
            # Stretches of `gap` places are paired: first the runs, then all but the outer two.
            leads = (first // gap) % 2 == (0 if gap == run else 1)
            rounds.append(np.stack([first, first + gap])[:, in_one_merge & leads])
            gap //= 2
        run *= 2
    return rounds
