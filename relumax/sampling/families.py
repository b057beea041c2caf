"""Families of test inputs. Each makes the rows with the given case numbers, from a generator."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from math import factorial, gcd

import numpy as np
from numpy.random import Generator

from relumax.compiling.sampled_law import SampledLaw, Shape
from relumax.core.affine import Array
from relumax.core.errors import InputError
from relumax.sampling.networks import SampledNetwork
from relumax.sampling.own_points import corners, held

_ALL_ORDERS_UP_TO = 7  # 5,040 orders
_GOLDEN_SHARE = 0.618  # strides of this share of a circle spread the most evenly
# Magnitudes reach so many powers of ten to either side of 1: a little under the type's digits.
_DECADES = {"float16": 1, "float32": 6, "float64": 12}
_LOOSEST_TIE = 0.2  # near ties differ by eps to a power from this to 1: a few digits to the last
_BELOW_ZERO = 0.1  # keeps "all negative" clear of 0, which a stray ReLU would give
_SMALL_INTEGER = 3  # integers up to this tie often
_FARTHEST = 3  # along an unbounded cell, points go up to ten to this power
# Far points stay below the type's largest number to this power, so that a weight which underflowed
# when it was stored still has no effect.
_REACH = 0.8


@dataclass(frozen=True)
class Family:
    name: str
    cases: int
    make: Callable[[Generator, Array], Array]
    bit_exact: bool = False


@dataclass(frozen=True)
class _Makers:
    """Ways to make rows of n inputs that suit a float type."""

    n: int
    eps: float
    decades: int

    def scaled(self, rng: Generator, cases: Array) -> Array:
        return self._normal(rng, cases) * self._magnitudes(rng, len(cases), 1)

    def mixed(self, rng: Generator, cases: Array) -> Array:
        return self._normal(rng, cases) * self._magnitudes(rng, len(cases), self.n)

    def winners(self, rng: Generator, cases: Array) -> Array:
        # A stride coprime to n spreads a shortened run over all the indices.
        stride = max(1, round(self.n * _GOLDEN_SHARE))
        while gcd(stride, self.n) != 1:
            stride += 1
        rows = self._normal(rng, cases)
        winner = cases * stride % self.n
        rows[np.arange(len(cases)), winner] = rows.max(axis=1) + rng.random(len(cases))
        return rows

    def orders(self, rng: Generator, cases: Array) -> Array:
        ranks = np.array(list(permutations(range(self.n))))[cases]
        return np.take_along_axis(np.sort(self._normal(rng, cases), axis=1), ranks, axis=1)

    def ties(self, rng: Generator, cases: Array) -> Array:
        return self._tied(rng, cases, jitter=0)

    def near_ties(self, rng: Generator, cases: Array) -> Array:
        jitter = self.eps ** rng.uniform(_LOOSEST_TIE, 1, (len(cases), 1))
        return self._tied(rng, cases, jitter)

    def negative(self, rng: Generator, cases: Array) -> Array:
        return -_BELOW_ZERO - abs(self._normal(rng, cases))

    def offsets(self, rng: Generator, cases: Array) -> Array:
        shift = 10.0 ** rng.uniform(1, self.decades + 1, (len(cases), 1))
        return self._normal(rng, cases) + shift * rng.choice([-1, 1], shift.shape)

    def _normal(self, rng: Generator, cases: Array) -> Array:
        return rng.standard_normal((len(cases), self.n))

    def _magnitudes(self, rng: Generator, *shape: int) -> Array:
        return 10.0 ** rng.uniform(-self.decades, self.decades, shape)

    def _tied(self, rng: Generator, cases: Array, jitter: Array | float) -> Array:
        """Two, three or all inputs in turn are set to the largest, up to a relative jitter."""
        choices = np.array([2, 3, self.n])
        counts = choices[cases % len(choices)]
        rows = self._normal(rng, cases)
        chosen = rng.permuted(np.arange(self.n) < counts[:, None], axis=1)
        near_largest = rows.max(axis=1)[:, None] * (1 + jitter * self._normal(rng, cases))
        return np.where(chosen, near_largest, rows)


def anywhere(own: SampledNetwork, samples: int, bound: int, landmarks: Array) -> list[Family]:
    """Integers up to `bound` must come out bit-exact, and `landmarks` are the source's bends."""
    n, kind = own.network.inputs, np.finfo(own.dtype)
    make = _Makers(n, float(kind.eps), _DECADES[own.dtype])

    def breakpoints(rng: Generator, cases: Array) -> Array:
        return own.breakpoints(len(cases), rng)

    def integers(rng: Generator, cases: Array) -> Array:
        limits = np.where(cases % 2, min(bound, _SMALL_INTEGER), bound)[:, None]
        return rng.integers(-limits, limits, (len(cases), n), endpoint=True).astype(np.float64)

    found = [
        Family("random, several scales", samples, make.scaled),
        Family("each index winning", max(samples, n), make.winners),
        Family("all orders", factorial(n) if n <= _ALL_ORDERS_UP_TO else 0, make.orders),
        Family("ties of two, three, all", samples, make.ties),
        Family("near ties", samples, make.near_ties),
        Family("all negative", samples, make.negative),
        Family("large common offsets", samples, make.offsets),
        Family("mixed magnitudes", samples, make.mixed),
        Family("network's breakpoints", samples if own.network.depth else 0, breakpoints),
        Family("integers, bit-exact", samples if bound else 0, integers, bit_exact=True),
        # Below the root of the largest number, no product with a like weight overflows.
        _listed("source's breakpoints", landmarks[abs(landmarks).max(axis=1) < kind.max**0.5]),
    ]
    return [family for family in found if family.cases]


def nearby(centre: Array, limit: float, samples: int) -> Family:
    def make(rng: Generator, cases: Array) -> Array:
        steps = abs(centre).max() * 10.0 ** rng.uniform(-3, -0.5, (len(cases), 1))
        return (centre + steps * rng.standard_normal((len(cases), len(centre)))).clip(-limit, limit)

    return Family("climbing the error", samples, make)


def far_points(own: SampledNetwork, landmarks: Array, count: int, rng: Generator) -> Array:
    """The source's landmarks, the network's far breakpoints, and points of all sizes."""
    network = own.network
    reach = float(np.finfo(own.dtype).max) ** _REACH
    landmarks = landmarks[abs(landmarks).max(axis=1) < reach]
    radii = reach ** np.linspace(0, 1, count)
    found = [landmarks, rng.standard_normal((count, network.inputs)) * radii[:, None]]
    if network.depth and network.has_bias:
        largest = max(abs(factor.floats()).max(initial=1) for factor in network.factors)
        found.append(own.breakpoints(count, rng, radius=min(float(largest), reach)))
    points = np.concatenate(found)
    return points[np.isfinite(points).all(axis=1)]


def on_cells(law: SampledLaw, dtype: str, samples: int, rng: Generator) -> list[Family]:
    """Every cell and every corner has a case, even if that makes more than `samples`."""
    in_turn = [law.shapes[case % len(law.shapes)] for case in range(max(samples, len(law.shapes)))]
    cases = {
        "inside the cells": [(_inside(shape, rng), shape) for shape in in_turn],
        "cells' vertices": corners(law),
        "cells' faces": [(_on_face(shape, rng), shape) for shape in in_turn],
    }
    # In random order, since a large network may get only the first few.
    found = [_listed(name, rng.permutation(held(points, dtype))) for name, points in cases.items()]
    if not any(family.cases for family in found):
        raise InputError(
            f"no point of {dtype} was found in any region, so nothing can be tested.\n"
            "Use `relumax prove`, which is exact."
        )
    return [family for family in found if family.cases]


def reach(law: SampledLaw) -> list[list[float]]:
    """A box that holds every input of `on_cells`."""
    margin = 10**_FARTHEST * max(len(shape.directions) for shape in law.shapes)
    ends = [law.corners.min(axis=0) - margin, law.corners.max(axis=0) + margin]
    return list(np.column_stack(ends).tolist())


def _listed(name: str, rows: Array) -> Family:
    return Family(name, len(rows), lambda _, cases: rows[cases])


def _inside(shape: Shape, rng: Generator) -> Array:
    lengths = 10.0 ** rng.uniform(-1, _FARTHEST, len(shape.directions))
    return _between(shape.corners, rng) + lengths @ shape.directions


def _on_face(shape: Shape, rng: Generator) -> Array:
    """Between the corners on one wall."""
    walls = sorted(frozenset().union(*shape.walls_at))
    if not walls:
        return _inside(shape, rng)
    wall = walls[rng.integers(len(walls))]
    return _between(shape.corners[[wall in own for own in shape.walls_at]], rng)


def _between(points: Array, rng: Generator) -> Array:
    return rng.dirichlet(np.ones(len(points))) @ points
