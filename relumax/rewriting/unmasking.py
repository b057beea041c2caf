"""Keeping masks out of the ReLU layers, which round in proportion to their largest input."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np
import onnx

from relumax.core.affine import Array
from relumax.formats.onnx.shapes import Shape
from relumax.formats.onnx.sliding import PADDING, Axis, window_table
from relumax.rewriting.magnitudes import merged
from relumax.rewriting.mask_places import MAX_PLACES, offsets_of, with_rank
from relumax.rewriting.tensor_facts import TOLERANCES, Fact, Reach, swamping
from relumax.rewriting.windows import Left, Window, is_elementwise, is_minimum, window_of

_NEVER_WINS = 1e7  # a smaller constant may be meant to compete with real values
_HEADROOM = 8  # the layers add several values up, which must not overflow


@dataclass(frozen=True)
class Members:
    """The places that each window keeps."""

    free: tuple[int, ...]
    """The axes along which all windows are alike. The others are flattened, in order."""
    outer: tuple[int, ...]
    """The axes of the input that the table has too, before its last."""
    table: Array
    size: int
    """The length of the flattened axis."""


@dataclass(frozen=True)
class Unmasking:
    """What the ReLU layers for one node compare, once its masks are dealt with."""

    names: tuple[str, ...]
    facts: tuple[Fact, ...]
    window: Window
    is_min: bool
    members: Members | None = None
    bounds: tuple[str, ...] = ()
    """Inputs with fixed masks. Each joins as y + ReLU(bound - y), exactly y where it loses."""
    floor: float | None = None
    mask: str | None = None
    """Where the mask arises."""
    dropped: float | None = None
    """The mildest mask among the places that were dropped, unless no value can beat it."""

    @property
    def n(self) -> int:
        """How many values the network compares."""
        return self.members.table.shape[-1] if self.members else self.window.n

    @property
    def nonnegative(self) -> bool:
        """Whether its network may count on the signs of the values as they are."""
        return self.floor is None and not self.is_min and all(x.nonnegative for x in self.facts)


def unmasked(
    node: onnx.NodeProto, inputs: Sequence[Fact], floor: float | None, visible: Container[str]
) -> Unmasking:
    """`visible` holds the tensors that the job may read in place of the node's inputs."""
    window = window_of(node, inputs)
    count = len(inputs) if is_elementwise(node) else 1
    job = Unmasking(tuple(node.input[:count]), tuple(inputs[:count]), window, is_minimum(node))
    dtype = next((fact.dtype for fact in job.facts if fact.dtype in TOLERANCES), "float32")
    side = _Side(-1 if job.is_min else 1, dtype, merged(*job.facts))
    if window.n == 1 and not any(axis.before or axis.after for axis in window.pool):
        return job
    for fact in job.facts:
        _refuse_overflow(fact, side, floor)
    masked = [fact for fact in job.facts if side.is_masked(fact)]
    if not masked:
        return job
    job = replace(job, mask=masked[0].reach.source)
    if is_elementwise(node):
        fixed = _with_bounds(job, side)
    else:
        fixed = _without_padding(job, side, visible) or _with_members(job, side)
    if fixed:
        return fixed
    mask = side.described(masked[0], side.oriented(masked[0]).low)
    cause = f"{mask} can reach it, and would swamp the other values"
    if floor is None:
        raise Left(f"{cause}. If those lie {side.promise}, give --floor L")
    if floor > 2 * swamping(dtype):  # x + L is rounded once, by half a unit in the last place
        raise Left(f"{cause}. So would a --floor above {int(2 * swamping(dtype)):,} in {dtype}")
    return replace(job, floor=floor)


def check_dropping(job: Unmasking, floor: float | None) -> None:
    """A place under a finite mask wins on some inputs, which only a floor can rule out."""
    if job.dropped is not None and (floor is None or 2 * floor > abs(job.dropped)):
        raise Left(
            f"{job.mask!r:.60} holds {job.dropped:.2g}, which would swamp the other values. If "
            "that is a mask, make it infinite, or give --floor L for values between -L and L"
        )


def extreme_value(fact: Fact) -> str | None:
    """A mask of either sign that the tensor may hold, in words."""
    for sign in 1, -1:
        side = _Side(sign, fact.dtype or "float32", fact.reach)
        if side.is_masked(fact):
            return side.described(fact, side.oriented(fact).low)
    return None


@dataclass(frozen=True)
class _Side:
    """Sees a minimum as a maximum, so that masks are always low."""

    sign: int
    dtype: str
    whole: Reach
    """Of all the values that are compared."""

    @property
    def largest(self) -> float:
        return float(np.finfo(self.dtype).max) / _HEADROOM

    @property
    def promise(self) -> str:
        return "above -L" if self.sign > 0 else "below L"

    def oriented(self, fact: Fact) -> Reach:
        return fact.reach if self.sign > 0 else fact.reach.negated()

    def is_masked(self, fact: Fact) -> bool:
        """Whether it holds values far below both 0 and the others: a common shift is no mask."""
        low = self.oriented(fact).low
        top = self.whole.high if self.sign > 0 else -self.whole.low
        depth = min(top, 0.0) - low
        return -low > self.largest or depth > swamping(self.dtype) * self.whole.scale

    def never_wins(self, offsets: Array) -> Array:
        return -self.sign * offsets >= min(_NEVER_WINS, self.largest)

    def beatable(self, mask: float) -> float | None:
        """None for a mask so large that a value beyond it would overflow the layers."""
        return mask if abs(mask) < float(np.finfo(self.dtype).max) / 2 else None

    def described(self, fact: Fact, oriented: float) -> str:
        value = self.sign * oriented
        return f"a mask or other value of about {value:.2g} from {fact.reach.source!r:.60}"


def _refuse_overflow(fact: Fact, side: _Side, floor: float | None) -> None:
    high = side.oriented(fact).high
    if high <= side.largest:
        return
    cause = f"{side.described(fact, high)} can reach it, and would give NaN"
    # The sign of mask * -3e38 cannot be told, but a floor says that it is a mask.
    if high == inf or not side.is_masked(fact):
        raise Left(cause)
    if floor is None:
        raise Left(f"{cause}. If it is a mask, and real values lie {side.promise}, give --floor L")


def _with_bounds(job: Unmasking, side: _Side) -> Unmasking | None:
    clean = []
    bounds = []
    for index, fact in enumerate(job.facts):
        if not side.is_masked(fact):
            clean.append(index)
        elif offsets_of(fact) is None:
            return None
        else:
            bounds.append(job.names[index])
    if not clean:
        return None
    names = tuple(job.names[index] for index in clean)
    facts = tuple(job.facts[index] for index in clean)
    window = Window((len(clean),))
    return replace(job, names=names, facts=facts, window=window, bounds=tuple(bounds))


def _without_padding(job: Unmasking, side: _Side, visible: Container[str]) -> Unmasking | None:
    """A pool after a Pad with a mask is a padded pool. The survey passes no visible names, and
    asks only whether the mask ends here."""
    pad = job.facts[0].padding
    if not pad or not job.window.pool or job.window.axes or (visible and pad.name not in visible):
        return None
    if side.is_masked(pad.inner) or not side.never_wins(np.array(pad.fill)):
        return None
    if any(pad.before[:2] + pad.after[:2]):
        return None
    axes = tuple(map(_widened, job.window.pool, pad.before[2:], pad.after[2:]))
    if any(axis.has_empty_window for axis in axes):
        return None
    window = replace(job.window, pool=axes)
    dropped = side.beatable(pad.fill)
    return replace(job, names=(pad.name,), facts=(pad.inner,), window=window, dropped=dropped)


def _widened(axis: Axis, before: int, after: int) -> Axis:
    """The same windows, with so many places at the ends of the image counted as padding."""
    length = None if axis.length is None else axis.length - before - after
    return replace(axis, length=length, before=axis.before + before, after=axis.after + after)


def _with_members(job: Unmasking, side: _Side) -> Unmasking | None:
    """Drop the places that are always masked, if no others are and no window is left empty."""
    shape = job.facts[0].shape
    offsets = offsets_of(job.facts[0])
    if offsets is None or shape is None:
        return None
    offsets = with_rank(offsets, len(shape))
    is_dropped = side.never_wins(offsets)
    if not is_dropped.any() or not (abs(offsets[~is_dropped]) < swamping(side.dtype)).all():
        return None
    members = _members(is_dropped, shape, job.window)
    if members is None:
        return None
    mildest = side.sign * float((side.sign * offsets[is_dropped]).max())
    return replace(job, members=members, dropped=side.beatable(mildest))


def _members(is_dropped: Array, shape: Shape, window: Window) -> Members | None:
    """None if a window keeps nothing, or the table would be too large or of unknown size."""
    every_axis = range(len(shape))
    compared = window.axes or tuple(every_axis[2:])
    varies = [(is_dropped != is_dropped.take([0], axis)).any() for axis in every_axis]
    free = tuple(axis for axis in every_axis if axis not in compared and not varies[axis])
    others = [axis for axis in every_axis if axis not in free]
    sizes = [shape[axis] or 0 for axis in others]
    entries = prod(sizes) if window.axes else prod(sizes) * window.n
    if not 0 < entries <= MAX_PLACES:
        return None

    pattern = is_dropped[tuple(0 if axis in free else slice(None) for axis in every_axis)]
    numbers = np.where(pattern, PADDING, np.arange(prod(sizes)).reshape(sizes))
    outer = tuple(axis for axis in others if axis not in window.axes)
    if window.axes:
        places = [others.index(axis) for axis in compared]
        rows = np.moveaxis(numbers, places, range(-len(places), 0))
        rows = rows.reshape(*rows.shape[: len(outer)], window.n)
    else:
        taps = window_table(window.pool).reshape(*(axis.count for axis in window.pool), window.n)
        images = numbers.reshape(*sizes[: -len(compared)], -1)
        rows = np.where(taps == PADDING, PADDING, images[..., taps])
    table = np.flip(np.sort(rows), axis=-1)  # the absent places come last
    is_absent = table == PADDING
    if is_absent[..., 0].any():
        return None
    longest = int((~is_absent).sum(axis=-1).max())
    table = np.where(is_absent, table[..., :1], table)  # repeats change no maximum
    return Members(free, outer, table[..., :longest], prod(sizes))
