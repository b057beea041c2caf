"""The inputs on which a file is run: hard ones, and those at which its source means something.

A box is an array of two rows, the low ends and the high ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw, Shape
from relumax.core.affine import Array
from relumax.core.batches import rows_at_once
from relumax.core.errors import InputError
from relumax.sampling.networks import FloatNetwork

Family = tuple[str, Array]
"""A name, and some of the rows that have it."""
BIT_EXACT = "integers, bit-exact"

_ALL_ORDERS_UP_TO = 7  # 5,040 orders
# Magnitudes reach so many powers of ten to either side of 1: a little under the type's digits.
_DECADES = {"float16": 1, "float32": 6, "float64": 12}
_LOOSEST_TIE = 0.2  # near ties differ by eps to a power from this to 1: a few digits to the last
_BELOW_ZERO = 0.1  # keeps "all negative" clear of 0, which a stray ReLU would give
_SMALL_INTEGER = 3  # integers up to this tie often
# Far points stay below the type's largest number to this power, so that a weight which underflowed
# when it was stored still has no effect.
_REACH = 0.8
# A slope below this share of the steepest may be what rounding left of none. Its bend, which would
# be very far away, is not looked for.
_NEGLIGIBLE_SLOPE = 1e-9
_STARTS = 4  # points from which a function's nearest bends are looked for, in each of two rounds
_OVERSHOOT = 2**-20  # the second round starts so far past a bend, clear of float64's rounding
_VARIED_TENSORS = 3  # the largest; each costs as much as the test of the whole box
_FARTHEST = 3  # along an unbounded cell, points go up to ten to this power
# Rounding may push a point out of its cell. It then moves towards the centre, by these shares.
_PULLS_IN_EPSILONS = 0, 4, 64, 4096


def drawn(file: FloatNetwork, count: int, bound: int, rng: Generator) -> Iterator[Family]:
    """So many of each family, in batches that fit memory. Integers go up to `bound`."""
    n, decades, eps = file.network.inputs, _DECADES[file.dtype], float(np.finfo(file.dtype).eps)

    def normal() -> Array:
        return rng.standard_normal((size, n))

    for size in map(len, _batches(count, n)):
        each_row = size, 1
        yield "random, several scales", normal() * 10.0 ** rng.uniform(-decades, decades, each_row)
        yield "mixed magnitudes", normal() * 10.0 ** rng.uniform(-decades, decades, (size, n))
        yield "all negative", -_BELOW_ZERO - abs(normal())
        offsets = 10.0 ** rng.uniform(1, decades + 1, each_row) * rng.choice([-1, 1], each_row)
        yield "large common offsets", normal() + offsets
        yield "ties of two, three, all", _tied(normal(), 0, rng)
        yield "near ties", _tied(normal(), eps ** rng.uniform(_LOOSEST_TIE, 1, each_row), rng)
        if file.network.depth:
            yield "network's breakpoints", file.breakpoints(size, rng)
        if bound:
            limits = np.resize([bound, min(bound, _SMALL_INTEGER)], each_row)
            yield BIT_EXACT, rng.integers(-limits, limits, (size, n), endpoint=True)


def winners(n: int, count: int, rng: Generator) -> Iterator[Family]:
    """The indices take turns in random order, so that a shortened run is spread over them all."""
    turns = rng.permutation(n)
    for cases in _batches(count, n):
        rows = rng.standard_normal((len(cases), n))
        rows[np.arange(len(cases)), turns[cases % n]] = rows.max(axis=1) + rng.random(len(cases))
        yield "each index winning", rows


def all_orders(n: int, rng: Generator) -> Array:
    """None if there are too many."""
    if n > _ALL_ORDERS_UP_TO:
        return np.empty((0, n))
    ranks = np.array(list(permutations(range(n))))
    return np.take_along_axis(np.sort(rng.standard_normal(ranks.shape)), ranks, axis=1)


def nearby(centre: Array, limit: float, count: int, rng: Generator) -> Iterator[Array]:
    for size in map(len, _batches(count, len(centre))):
        steps = abs(centre).max() * 10.0 ** rng.uniform(-3, -0.5, (size, 1))
        yield (centre + steps * rng.standard_normal((size, len(centre)))).clip(-limit, limit)


def far_points(file: FloatNetwork, landmarks: Array, count: int, rng: Generator) -> Array:
    """The source's landmarks, the network's far breakpoints, and points of all sizes."""
    network, reach = file.network, float(np.finfo(file.dtype).max) ** _REACH
    radii = reach ** np.linspace(0, 1, count)
    found = [rng.standard_normal((count, network.inputs)) * radii[:, None]]
    if network.depth and network.has_bias:
        largest = max(abs(factor.floats()).max(initial=1) for factor in network.factors)
        found.append(file.breakpoints(count, rng, radius=min(float(largest), reach)))
    points = np.concatenate([landmarks[abs(landmarks).max(axis=1) < reach], *found])
    return points[np.isfinite(points).all(axis=1)]


def _batches(count: int, n: int) -> list[Array]:
    return np.split(np.arange(count), range(rows_at_once(n), count, rows_at_once(n)))


def _tied(rows: Array, jitter: Array | float, rng: Generator) -> Array:
    """Two, three or all inputs in turn are set to the largest, up to a relative jitter."""
    count, n = rows.shape
    chosen = rng.permuted(np.arange(n) < np.resize([2, 3, n], (count, 1)), axis=1)
    near_largest = rows.max(axis=1)[:, None] * (1 + jitter * rng.standard_normal(rows.shape))
    return np.where(chosen, near_largest, rows)


def in_box(box: Array, count: int, rng: Generator) -> Array:
    """In turn: one anywhere, one near the diagonal, a corner, and one of ends and middles, where
    inputs tie. Off the diagonal, the maximum of many inputs is all but constant."""
    shares = rng.random((count, box.shape[1]))
    start, end = rng.random((2, len(shares[1::4]), 1))
    shares[1::4] = start + (end - start) * shares[1::4]
    shares[2::4] = np.round(shares[2::4])
    shares[3::4] = np.round(2 * shares[3::4]) / 2
    return box[0] * (1 - shares) + box[1] * shares


def nearest_bends(source: Sampled | FloatNetwork, box: Array, count: int, rng: Generator) -> Array:
    """For a network, the points nearest to the box's centre at which its first neurons switch.

    For a function, the points nearest to the box at which two arguments of a maximum tie, and then
    those nearest to some of them, which reach corners and the bends behind a flat part.
    """
    centre = box[0] / 2 + box[1] / 2
    if isinstance(source, FloatNetwork):
        has_own = source.network.depth and source.network.has_bias  # else all switch at the origin
        return _feet(source, centre, count, rng) if has_own else np.empty((0, len(centre)))
    found = []
    starts = np.vstack([centre, in_box(box, _STARTS - 1, rng)])
    for _ in range(2):
        found += [_feet(source, start, count, rng) for start in starts]
        bends = rng.permutation(np.unique(np.concatenate(found), axis=0))
        starts = bends[:_STARTS] + _OVERSHOOT * (bends[:_STARTS] - centre)
    return bends[:count]


def with_points_between(points: Array, rng: Generator) -> Array:
    """In one variable, those are one between each knot and the next."""
    in_order = np.unique(points, axis=0)
    shares = rng.random((len(in_order[1:]), 1))
    return np.concatenate([in_order, in_order[:-1] * (1 - shares) + in_order[1:] * shares])


def one_tensor_at_a_time(
    rows: Array, sizes: Sequence[int], box: Array, rng: Generator
) -> Iterator[Array]:
    """For a graph whose inputs have these sizes: the rows with all but one tensor held at ones, or
    at zeros and ones. A mask that such a tensor switches then does not add to the spread."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    for tensor in np.argsort(sizes)[-_VARIED_TENSORS:] if len(sizes) > 1 else ():
        for others in np.ones(len(owners)), rng.integers(2, size=len(owners)):
            yield np.where(owners == tensor, rows, others.clip(*box))


def _feet(source: Sampled | FloatNetwork, start: Array, count: int, rng: Generator) -> Array:
    """For some of the source's leads, as they are at `start`: the nearest point where it is 0."""
    all_gradients, values = source.leads(start)
    sparse = csr_array(all_gradients)
    slopes = abs(sparse).max(axis=1).toarray().ravel()
    walls = rng.permutation(np.flatnonzero(slopes > _NEGLIGIBLE_SLOPE * slopes.max()))[:count]
    gradients = sparse[walls].toarray()
    feet = start - gradients * (values[walls] / (gradients**2).sum(axis=1))[:, None]
    return feet[np.isfinite(feet).all(axis=1)]


def cell_points(law: SampledLaw) -> list[tuple[Array, Shape]]:
    """The corners, and a point inside each cell; each with a cell that holds it."""
    # An unbounded cell is followed for as far as the law's corners lie apart.
    extent = float(np.ptp(law.corners, axis=0).max()) or 1.0
    return [*_corners(law), *((shape.centre(extent), shape) for shape in law.shapes)]


def on_cells(law: SampledLaw, dtype: str, count: int, rng: Generator) -> dict[str, Array]:
    """Every cell and every corner has a case, even if that makes more than `count`."""
    in_turn = [law.shapes[case % len(law.shapes)] for case in range(max(count, len(law.shapes)))]
    families = {
        "inside the cells": [(_inside(shape, rng), shape) for shape in in_turn],
        "cells' vertices": _corners(law),
        "cells' faces": [(_on_face(shape, rng), shape) for shape in in_turn],
    }
    # In random order, since a large network may get only the first few.
    return dict(zip(families, map(rng.permutation, held(families.values(), dtype)), strict=True))


def reach(law: SampledLaw) -> list[list[float]]:
    """A box that holds every input of `on_cells`."""
    margin = 10**_FARTHEST * max(len(shape.directions) for shape in law.shapes)
    ends = [law.corners.min(axis=0) - margin, law.corners.max(axis=0) + margin]
    return list(np.column_stack(ends).tolist())


def held(families: Iterable[list[tuple[Array, Shape]]], dtype: str) -> list[Array]:
    """The points as `dtype` holds them, each exactly in its cell, as far as that can be done."""
    found = [
        np.array([row for each in family for row in _held(*each, dtype)]) for family in families
    ]
    if not any(map(len, found)):
        raise InputError(
            f"no point of {dtype} was found in any region, so nothing can be run.\n"
            "Use an exact .json file, and `relumax prove`."
        )
    return found


def _held(point: Array, shape: Shape, dtype: str) -> list[Array]:
    for pull in _PULLS_IN_EPSILONS:
        share = min(1, pull * float(np.finfo(dtype).eps))
        row = (point + share * (shape.centre() - point)).astype(dtype).astype(np.float64)
        if np.isfinite(row).all() and shape.holds(row):
            return [row]
    return []


def _corners(law: SampledLaw) -> list[tuple[Array, Shape]]:
    once = {tuple(row): (row, shape) for shape in law.shapes for row in shape.corners}
    return list(once.values())


def _inside(shape: Shape, rng: Generator) -> Array:
    lengths = 10.0 ** rng.uniform(-1, _FARTHEST, len(shape.directions))
    return rng.dirichlet(np.ones(len(shape.corners))) @ shape.corners + lengths @ shape.directions


def _on_face(shape: Shape, rng: Generator) -> Array:
    """Between the corners on one wall."""
    walls = sorted(frozenset().union(*shape.walls_at))
    if not walls:
        return _inside(shape, rng)
    wall = walls[rng.integers(len(walls))]
    corners = shape.corners[[wall in own for own in shape.walls_at]]
    return rng.dirichlet(np.ones(len(corners))) @ corners
