"""The order check in numpy: do the bends of some hinges on k numbers cancel?

This is the twin of `checker.bends_cancel`, which says why it works, and is tested against it. It
also names a bend that is left, and lets the constant 1 count as one more gap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import lcm

import numpy as np

from relumax import checker
from relumax.checker import Tick
from relumax.core.affine import Array, objects
from relumax.core.rational import Q

MAX_NUMBERS = 8  # 8! orders take seconds for a hundred hinges, and 9! would take minutes
_ROWS_AT_ONCE = 1 << 16  # pairs of an order and a hinge; so many stay in the processor's cache
INT64_ROOM = 1 << 62

Ranks = tuple[int, ...]
"""An order, as each number's place in it from the lowest."""
Argument = tuple[tuple[int, Q], ...]
"""Coefficients of the M_S by bit mask, summing to 0; the empty set stands for the constant 1."""


@dataclass(frozen=True)
class Kink:
    """A bend that nothing cancels: across `normal` . (gaps, 1) = 0, where the ranks are these."""

    ranks: Ranks
    normal: tuple[int, ...]


@dataclass(frozen=True)
class Bends:
    """Those of a batch of orders, one in each row, sorted so that equal ones are neighbours."""

    hinges: Array
    runs: Array
    """Which run of orders each lies in."""
    normals: Array
    sizes: Array
    """The hinge's argument is this multiple of the normal, or of its negative."""
    starts: Array
    """The first row of each run and normal."""
    finished_runs: int


def bends_cancel(
    hinges: list[checker.Hinge], numbers: int, orbits: list[list[checker.Order]], tick: Tick
) -> bool:
    arguments = [tuple(argument.items()) for _, argument in hinges]
    table = Hinges(numbers, arguments, [weight for weight, _ in hinges])
    return table.first_kink(tick, orbits) is None


class Hinges:
    """The ReLUs of some arguments on k numbers, in integers: int64 if no sum can overflow."""

    def __init__(self, k: int, arguments: Sequence[Argument], weights: Sequence[Q]) -> None:
        self.k = k
        self.sets = sorted({members for argument in arguments for members, _ in argument})
        column = {members: index for index, members in enumerate(self.sets)}
        inner = lcm(*{int(c.denominator) for argument in arguments for _, c in argument})
        outer = lcm(*{int(weight.denominator) for weight in weights})
        self.unit = Q(1, inner * outer)
        matrix = np.zeros((len(arguments), len(column)), dtype=object)
        for row, argument in zip(matrix, arguments, strict=True):
            for members, c in argument:
                row[column[members]] = int(c * inner)
        whole_weights = objects(int(weight * outer) for weight in weights)

        # No gap's coefficient is larger than `reach`, so a normal is k digits in this base.
        reach = int(abs(matrix).sum(axis=1).max(initial=1))
        self._base = 2 * reach + 1
        self._orders_at_once = 1 + _ROWS_AT_ONCE // (len(matrix) + 1)
        names_fit = self._base**k * _ROWS_AT_ONCE < INT64_ROOM
        sums_fit = reach * abs(whole_weights).sum() * self._orders_at_once < INT64_ROOM
        self.matrix = matrix.astype(np.int64 if names_fit else object)
        # [set, hinge]: each argument where the numbers in the set are 1 and the others 0. The empty
        # set's row holds the constant instead.
        ones, sets = np.arange(1 << k)[:, None], np.array(self.sets, dtype=np.int64)
        is_one = np.where(ones == 0, sets == 0, ones & sets != 0)
        self._corners = is_one.astype(np.int64) @ self.matrix.T
        self.weights = whole_weights.astype(np.int64 if names_fit and sums_fit else object)

    def first_kink(
        self, tick: Tick, orbits: Sequence[Sequence[checker.Order]] | None = None
    ) -> Kink | None:
        """None if the sum is linear in each order. Given the orbits of a group on the orders, the
        same for the sum's average over the group, which is never written out."""
        if orbits:
            descending = np.array([order for orbit in orbits for order in orbit])
            ranks, run_length = self.k - 1 - np.argsort(descending, axis=1), len(orbits[0])
        else:
            ranks, run_length = self._all_orders(), 1
        uncancelled: dict[tuple[int, ...], int] = {}  # by (run, *normal), earlier runs first
        for bends in self.bends(tick, ranks, run_length):
            totals = np.add.reduceat(self.weights[bends.hinges] * bends.sizes, bends.starts)
            rows = bends.starts[totals != 0]
            keys = map(tuple, np.column_stack([bends.runs[rows], bends.normals[rows]]).tolist())
            for key, total in zip(keys, totals[totals != 0].tolist(), strict=True):
                total += uncancelled.pop(key, 0)
                if total:
                    uncancelled[key] = total
            if uncancelled and next(iter(uncancelled))[0] < bends.finished_runs:
                break
        for run, *normal in uncancelled:
            return Kink(tuple(ranks[run * run_length].tolist()), tuple(normal))
        return None

    def bends(self, tick: Tick, ranks: Array | None = None, run_length: int = 1) -> Iterator[Bends]:
        if not self.sets:
            return
        ranks = self._all_orders() if ranks is None else ranks
        digits = np.array([self._base**i for i in range(self.k + 1)], self.matrix.dtype)
        for done in range(0, len(ranks), self._orders_at_once):
            tick()
            batch = ranks[done : done + self._orders_at_once]
            slopes = self._slopes(batch)
            order, hinge = np.nonzero((slopes.max(axis=1) > 0) & (slopes.min(axis=1) < 0))
            if not len(order):
                continue
            runs = (done + order) // run_length
            bending = slopes[order, :, hinge]
            sizes = np.gcd.reduce(bending, axis=1)
            normals = bending // sizes[:, None]
            # Balanced digits name a vector by one integer, and its negative by the negative.
            names = normals @ digits[:-1]
            normals[names < 0] *= -1
            keys = abs(names) + (runs - runs[0]).astype(digits.dtype) * digits[-1]
            by = np.argsort(keys)
            starts = np.flatnonzero(np.diff(keys[by], prepend=-1))
            finished = (done + len(batch)) // run_length
            yield Bends(hinge[by], runs[by], normals[by], sizes[by], starts, finished)

    def _all_orders(self) -> Array:
        return np.array(list(permutations(range(self.k))))

    def _slopes(self, ranks: Array) -> Array:
        """[order, gap, hinge]. A gap lifts the numbers above it; the constant's lifts none."""
        is_above = ranks[:, None, :] > np.arange(self.k)[:, None]
        return self._corners[is_above @ (1 << np.arange(self.k))]

    def as_maxima(self) -> dict[int, Q]:
        """The combination of the M_S that equals the sum, if that has no kink and no constant.

        At the point that is -1 on T and 0 elsewhere, M_S is -1 if S lies in T and otherwise 0.
        Moebius inversion over the subsets then gives each coefficient.
        """
        subsets = np.arange(1 << self.k)
        lies_in = (np.array(self.sets, dtype=np.int64)[:, None] & ~subsets) == 0
        arguments = self.matrix @ -lies_in.astype(np.int64)
        values = (-self.weights @ np.maximum(arguments, 0)).tolist()
        for bit in (1 << i for i in range(self.k)):
            for members in subsets.tolist():
                if members & bit:
                    values[members] -= values[members - bit]
        return {members: value * self.unit for members, value in enumerate(values) if value}
