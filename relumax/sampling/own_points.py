"""Where a source means something: in a box, at its bends, or on its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from relumax.core.affine import Array
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, ZERO, Q, exact
from relumax.cpwl.sampled import Sampled
from relumax.cpwl.sampled_law import SampledLaw, Shape

# A slope below this share of the steepest may be what rounding left of none. Its bend, which would
# be very far away, is not looked for.
_NEGLIGIBLE_SLOPE = 1e-9
_STARTS = 4  # points from which a function's nearest bends are looked for, in each of two rounds
_VARIED_TENSORS = 3  # the largest; each costs as much as the test of the whole box
_OVERSHOOT = 2**-20  # the second round starts so far past a bend, clear of float64's rounding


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


def function_bends(function: Sampled, box: FloatBox, count: int, rng: Generator) -> Array:
    """The points nearest to the box at which two arguments of a maximum tie, and then those
    nearest to some of them, which reach corners and the bends behind a flat part."""
    found = []
    starts = np.vstack([box.centre, box.points(_STARTS - 1, rng)])
    for _ in range(2):
        for start in starts:
            gradients, values = function.leads(start)
            walls = _chosen_walls(abs(gradients).max(axis=1), count, rng)
            found.append(_feet(start, gradients[walls], values[walls]))
        starts = some(np.concatenate(found), _STARTS, rng)
        starts += _OVERSHOOT * (starts - box.centre)
    return some(np.concatenate(found), count, rng)


def network_bends(network: Network, box: FloatBox, count: int, rng: Generator) -> Array:
    """The points nearest to the box's centre at which neurons of the first layer switch."""
    if not network.depth or not network.has_bias:  # then all of them switch at the origin
        return np.empty((0, network.inputs))
    first, *others = network.layers[0].factors
    gradients, _ = first.sparse()
    for factor in others:
        gradients = factor.sparse()[0] @ gradients
    values = next(network.preactivations(box.centre[None]))[:, 0]
    walls = _chosen_walls(abs(gradients).max(axis=1).toarray().ravel(), count, rng)
    return _feet(box.centre, gradients[walls].toarray(), values[walls])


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


def some(rows: Array, count: int, rng: Generator) -> Array:
    """All that differ, if there are no more than `count`."""
    return rng.permutation(np.unique(rows, axis=0))[:count]


def cell_points(law: SampledLaw) -> Iterator[tuple[list[Q], list[Q]]]:
    """Exact points with the law's values there: each cell's corners, and one inside it."""
    extent = float(np.ptp(law.corners, axis=0).max()) or 1.0
    seen = set()
    for shape in law.shapes:
        for point in shape.exact_corners:
            if point not in seen:
                seen.add(point)
                yield list(point), _values(shape, list(point))
        # An unbounded cell is followed for as far as the law's corners lie apart.
        outwards = extent * shape.directions.sum(axis=0)
        axes = zip(*shape.exact_corners, strict=True)
        centre = [sum(axis, ZERO) / len(axis) for axis in axes]
        inside = [x + exact(step) for x, step in zip(centre, outwards.tolist(), strict=True)]
        yield inside, _values(shape, inside)


def _values(shape: Shape, point: list[Q]) -> list[Q]:
    at = {CONSTANT: ONE, **dict(enumerate(point))}
    return [sum((c * at[axis] for axis, c in form.items()), ZERO) for form in shape.forms]


def _chosen_walls(slopes: Array, count: int, rng: Generator) -> Array:
    steep_enough = np.flatnonzero(slopes > _NEGLIGIBLE_SLOPE * slopes.max())
    return rng.permutation(steep_enough)[:count]


def _feet(start: Array, gradients: Array, values: Array) -> Array:
    """For each affine function, given by its gradient and its value at `start`: the nearest
    point at which it is 0."""
    feet = start - gradients * (values / (gradients**2).sum(axis=1))[:, None]
    return feet[np.isfinite(feet).all(axis=1)]
