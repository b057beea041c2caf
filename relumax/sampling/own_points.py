"""Where a source means something: in a box, at its bends, or on its cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw, Shape
from relumax.core.affine import Array
from relumax.sampling.networks import SampledNetwork

# A slope below this share of the steepest may be what rounding left of none. Its bend, which would
# be very far away, is not looked for.
_NEGLIGIBLE_SLOPE = 1e-9
_STARTS = 4  # points from which a function's nearest bends are looked for, in each of two rounds
_VARIED_TENSORS = 3  # the largest; each costs as much as the test of the whole box
_OVERSHOOT = 2**-20  # the second round starts so far past a bend, clear of float64's rounding
# Rounding may push a point out of its cell. It then moves towards the centre, by these shares.
_PULLS_IN_EPSILONS = 0, 4, 64, 4096


@dataclass(frozen=True)
class FloatBox:
    low: Array
    high: Array

    @property
    def centre(self) -> Array:
        return self.low / 2 + self.high / 2

    def points(self, count: int, rng: Generator) -> Array:
        """In turn: one anywhere, one near the diagonal, a corner, and one of ends and middles,
        where inputs tie. Off the diagonal, the maximum of many inputs is all but constant."""
        shares = rng.random((count, len(self.low)))
        start, end = rng.random((2, len(shares[1::4]), 1))
        shares[1::4] = start + (end - start) * shares[1::4]
        shares[2::4] = np.round(shares[2::4])
        shares[3::4] = np.round(2 * shares[3::4]) / 2
        return self.low * (1 - shares) + self.high * shares


def bends(source: Sampled | SampledNetwork, box: FloatBox, count: int, rng: Generator) -> Array:
    """For a network, the points nearest to the box's centre at which its first neurons switch.

    For a function, the points nearest to the box at which two arguments of a maximum tie, and then
    those nearest to some of them, which reach corners and the bends behind a flat part.
    """
    if isinstance(source, SampledNetwork):
        if not source.network.depth or not source.network.has_bias:  # all switch at the origin
            return np.empty((0, source.network.inputs))
        return _feet(source, box.centre, count, rng)
    found = []
    starts = np.vstack([box.centre, box.points(_STARTS - 1, rng)])
    for _ in range(2):
        found += [_feet(source, start, count, rng) for start in starts]
        starts = _some(np.concatenate(found), _STARTS, rng)
        starts += _OVERSHOOT * (starts - box.centre)
    return _some(np.concatenate(found), count, rng)


def one_tensor_at_a_time(
    rows: Array, sizes: Sequence[int], box: FloatBox, rng: Generator
) -> Iterator[Array]:
    """For a graph whose inputs have these sizes: the rows with all but one tensor held at ones, or
    at zeros and ones. A mask that such a tensor switches then does not add to the spread."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    for tensor in np.argsort(sizes)[-_VARIED_TENSORS:] if len(sizes) > 1 else ():
        for held in np.ones(len(owners)), rng.integers(2, size=len(owners)):
            yield np.where(owners == tensor, rows, held.clip(box.low, box.high))


def with_points_between(points: Array, rng: Generator) -> Array:
    """In one variable, those are one between each knot and the next."""
    in_order = np.unique(points, axis=0)
    shares = rng.random((len(in_order[1:]), 1))
    return np.concatenate([in_order, in_order[:-1] * (1 - shares) + in_order[1:] * shares])


def cell_points(law: SampledLaw) -> list[tuple[Array, Shape]]:
    """The corners, and a point inside each cell; each with a cell that holds it."""
    # An unbounded cell is followed for as far as the law's corners lie apart.
    extent = float(np.ptp(law.corners, axis=0).max()) or 1.0
    return [*corners(law), *((shape.centre(extent), shape) for shape in law.shapes)]


def corners(law: SampledLaw) -> list[tuple[Array, Shape]]:
    once = {tuple(row): (row, shape) for shape in law.shapes for row in shape.corners}
    return list(once.values())


def held(points: Iterable[tuple[Array, Shape]], dtype: str) -> Array:
    """The points as `dtype` holds them, each exactly in its cell, as far as that can be done."""
    rows = []
    for point, shape in points:
        for pull in _PULLS_IN_EPSILONS:
            share = min(1, pull * float(np.finfo(dtype).eps))
            row = (point + share * (shape.centre() - point)).astype(dtype).astype(np.float64)
            if np.isfinite(row).all() and shape.holds(row):
                rows.append(row)
                break
    return np.array(rows)


def _some(rows: Array, count: int, rng: Generator) -> Array:
    """All that differ, if there are no more than `count`."""
    return rng.permutation(np.unique(rows, axis=0))[:count]


def _feet(source: Sampled | SampledNetwork, start: Array, count: int, rng: Generator) -> Array:
    """For some of the source's leads, as they are at `start`: the nearest point where it is 0."""
    all_gradients, values = source.leads(start)
    sparse = csr_array(all_gradients)
    slopes = abs(sparse).max(axis=1).toarray().ravel()
    walls = rng.permutation(np.flatnonzero(slopes > _NEGLIGIBLE_SLOPE * slopes.max()))[:count]
    gradients = sparse[walls].toarray()
    feet = start - gradients * (values[walls] / (gradients**2).sum(axis=1))[:, None]
    return feet[np.isfinite(feet).all(axis=1)]
