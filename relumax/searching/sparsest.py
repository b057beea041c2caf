"""A walk from one solution of the system to those with fewer hinges, in floating point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from relumax.core.affine import Array
from relumax.searching.system import System

_TINY = 1e-9  # relative sizes below this are rounding; columns are scaled to length 1
_SINGULAR = _TINY / 1000  # a pivot this small means that the support's columns are dependent

_SPARE = 12  # dimensions of the sketch beyond the support, in which to see dependencies
_MOVES = 400  # that are priced in each step; half add one column, and half add two
_LOG_HEAT = 0, 2.3  # no one temperature suits every system: draw from 1 to 10 mean orbits
_FIRST_HEAT = 1.2  # the share of it at the first step; it falls by 1, and so never freezes

# Values that are equal in exact arithmetic, after rounding in one QR factorisation.
_SAME_SLOPE = _TINY / 10
_SLOPE_JITTER = 1e-11  # less than that: it only shuffles equal slopes
_SAME_RATE = 1e-7
_ZERO_RATE = 1e-8
_TIE_BREAK = 0.5  # less than one hinge, so it only chooses among equal totals


@dataclass(frozen=True)
class _Moves:
    """For each move, column `first` - `ratio` * column `second` lies in the support's span.

    Where the ratio is 0, the first column enters alone.
    """

    first: Array
    second: Array
    ratio: Array

    def entering(self, move: int) -> list[int]:
        if self.ratio[move] == 0:
            return [self.first[move]]
        return [self.first[move], self.second[move]]


class _FactoredSpan:
    """The span of some independent columns, by their QR factorisation."""

    def __init__(self, columns: Array) -> None:
        self._q, self._r = linalg.qr(columns, check_finite=False)
        self._size = columns.shape[1]

    @property
    def is_singular(self) -> bool:
        return bool(abs(self._r.diagonal()).min() < _SINGULAR)

    def coordinates(self, vectors: Array) -> Array:
        inside = self._q[:, : self._size].T @ vectors
        return linalg.solve_triangular(self._r[: self._size], inside)

    def outside(self, vectors: Array) -> Array:
        return self._q[:, self._size :].T @ vectors


def walk(
    system: System,
    support: Array,
    price: Callable[[Array, Array], float],
    steps: int,
    rng: np.random.Generator,
) -> Array:
    """The support of least price met on a random walk through the solutions.

    A step adds one or two columns that depend on the support, and moves along that dependency
    until as many hinges as possible vanish at once.
    """
    height = 3 * len(support) // 2 + 4 * _SPARE  # room for the support to grow by over a half
    sketch = rng.standard_normal((height, 2 * height)) @ system.sketch(2 * height, rng)
    norms = np.linalg.norm(sketch, axis=0).clip(1)
    sketch /= norms
    heat = np.exp(rng.uniform(*_LOG_HEAT)) * system.sizes[support].mean()
    best = support
    least = np.inf
    for step in range(steps):
        rows = sketch[: len(support) + _SPARE]
        target = rows[:, -1]
        span = _FactoredSpan(rows[:, support])
        outgrown = len(support) + _SPARE > height
        if outgrown or span.is_singular or abs(span.outside(target)).max() > _TINY:
            support = best  # the walk has lost its solution
            continue
        weights = span.coordinates(target)
        alive = abs(weights) > _TINY * abs(weights).max()
        if not alive.all():
            support = support[alive]
            continue
        cost = price(support, weights * norms[-1] / norms[support])
        if cost < least:
            best = support
            least = cost
        moves = _dependencies(span.outside(rows[:, :-1]), support, rng)
        if not len(moves.ratio):
            break
        entering = rows[:, moves.first] - moves.ratio * rows[:, moves.second]
        rates = span.coordinates(entering).T / weights
        temperature = heat * (_FIRST_HEAT - step / steps)
        support = _moved(support, moves, rates, system.sizes, temperature, rng)
    return best


def _moved(
    support: Array,
    moves: _Moves,
    rates: Array,
    sizes: Array,
    temperature: float,
    rng: np.random.Generator,
) -> Array:
    """The support after one move, drawn with odds exp(hinges saved / temperature).

    `rates` is [move, column of the support]: how fast its weight shrinks, relative to itself.
    Columns with the same rate vanish together.
    """
    vanishing = _commonest(rates, sizes[support], rng)
    added = sizes[moves.first] + np.where(moves.ratio != 0, sizes[moves.second], 0)
    saved = vanishing @ sizes[support] - added
    noise = temperature * rng.gumbel(size=len(saved))
    move = int(np.argmax(np.where(vanishing.any(axis=1), saved + noise, -np.inf)))
    return np.append(support[~vanishing[move]], moves.entering(move))


def _dependencies(outside: Array, support: Array, rng: np.random.Generator) -> _Moves:
    """A sample of the moves. `outside` is the part of each column outside the support's span."""
    inside = abs(outside).max(axis=0) < _TINY
    singles = np.setdiff1d(np.flatnonzero(inside), support)
    others = np.flatnonzero(~inside)
    # Parallel parts have the same slope in a random plane, so sorting makes them neighbours.
    y, x = rng.standard_normal((2, len(outside))) @ outside[:, others]
    slope = np.arctan(y / x)
    order = np.argsort(slope + _SLOPE_JITTER * rng.random(len(slope)))
    parallel = np.flatnonzero(abs(np.diff(slope[order])) < _SAME_SLOPE)
    singles = rng.permutation(singles)[: _MOVES // 2]
    parallel = rng.permutation(parallel)[: _MOVES // 2]
    a, b = order[parallel], order[parallel + 1]
    return _Moves(
        first=np.concatenate([singles, others[a]]),
        second=np.concatenate([singles, others[b]]),
        ratio=np.concatenate([np.zeros(len(singles)), x[a] / x[b]]),
    )


def _commonest(rates: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """In each row, where the non-zero value with the largest total size occurs."""
    order = np.argsort(rates, axis=1)
    ranked = np.take_along_axis(rates, order, axis=1)
    starts_run = np.diff(ranked, axis=1, prepend=-np.inf) > _SAME_RATE * abs(ranked)
    runs = np.cumsum(starts_run).reshape(rates.shape)  # numbers each run of equal values
    moving = abs(ranked) > _ZERO_RATE * abs(ranked).max(axis=1, keepdims=True)
    summed = np.bincount(runs.ravel(), np.where(moving, sizes[order], 0).ravel())
    totals = summed + _TIE_BREAK * rng.random(len(summed))
    chosen = np.take_along_axis(runs, totals[runs].argmax(axis=1)[:, None], axis=1)
    vanishing = np.zeros(rates.shape, dtype=bool)
    np.put_along_axis(vanishing, order, (runs == chosen) & moving, axis=1)
    return vanishing
