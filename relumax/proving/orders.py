"""The order check in numpy: do the bends of some hinges on k numbers cancel?

This is the twin of `checker.first_bend`, and is tested against it. It also lets the constant 1
count as one more gap.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from math import lcm

import numpy as np

from relumax import checker
from relumax.checker import Tick
from relumax.core.affine import Array, objects
from relumax.core.rational import Q

MAX_NUMBERS = checker.MAX_LISTED
_ROWS_AT_ONCE = 1 << 16  # pairs of an order and a hinge; so many stay in the processor's cache
_INT64_ROOM = 1 << 62

Argument = tuple[tuple[int, Q], ...]
"""Coefficients of the M_S by bit mask, summing to 0; the empty set stands for the constant 1."""


@dataclass(frozen=True)
class Kink:
    """A bend that nothing cancels: across `normal` . (gaps, 1) = 0, where the ranks are these."""

    ranks: tuple[int, ...]
    """Each number's place in the order, from the lowest."""
    normal: tuple[int, ...]

    @staticmethod
    def of(chain: checker.Chain, normal: checker.Vector) -> "Kink":
        """A chain goes from the largest number down, and its last gap is the constant's."""
        bits = [larger - smaller for smaller, larger in pairwise([0, *chain])][::-1]
        ranks = tuple(bits.index(1 << number) for number in range(len(chain)))
        return Kink(ranks, (*normal[-2::-1], normal[-1]))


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


def first_bend(
    hinges: checker.Hinges, classes: Iterable[list[checker.Chain]], tick: Tick
) -> checker.Misfit | None:
    chains = np.array(list(classes))
    table = CornerTable(np.array(list(hinges), dtype=object).T, objects(hinges.values()), chains)
    return table.first_bend(tick)


class CornerTable:
    """ReLUs on some classes of orders, in integers: int64 if no sum can overflow."""

    def __init__(self, corners: Array, weights: Array, classes: Array) -> None:
        """`corners` is [corner, hinge], and `classes` is [class, order, corner of its chain]."""
        self._run_length, self.k = classes.shape[1:]
        self._chains = classes.reshape(-1, self.k)
        # No gap's coefficient is larger than `reach`, so a normal is k digits in this base.
        reach = int(abs(corners).max(initial=1))
        self._base = 2 * reach + 1
        self._orders_at_once = 1 + _ROWS_AT_ONCE // (len(weights) + 1)
        names_fit = self._base**self.k * _ROWS_AT_ONCE < _INT64_ROOM
        sums_fit = reach * abs(weights).sum() * self._orders_at_once < _INT64_ROOM
        self.corners = corners.astype(np.int64 if names_fit else object)
        self.weights = weights.astype(np.int64 if names_fit and sums_fit else object)

    def first_bend(self, tick: Tick) -> checker.Misfit | None:
        """None if the sum over each class is linear in the gaps."""
        uncancelled: dict[tuple[int, ...], int] = {}  # by (run, *normal), earlier runs first
        for bends in self.bends(tick):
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
            return tuple(self._chains[run * self._run_length].tolist()), tuple(normal)
        return None

    def bends(self, tick: Tick) -> Iterator[Bends]:
        digits = np.array([self._base**i for i in range(self.k + 1)], self.corners.dtype)
        for done in range(0, len(self._chains), self._orders_at_once):
            tick()
            slopes = self.corners[self._chains[done : done + self._orders_at_once]]
            order, hinge = np.nonzero((slopes.max(axis=1) > 0) & (slopes.min(axis=1) < 0))
            if not len(order):
                continue
            runs = (done + order) // self._run_length
            bending = slopes[order, :, hinge]
            sizes = np.gcd.reduce(bending, axis=1)
            normals = bending // sizes[:, None]
            # Balanced digits name a vector by one integer, and its negative by the negative.
            names = normals @ digits[:-1]
            normals[names < 0] *= -1
            keys = abs(names) + (runs - runs[0]).astype(digits.dtype) * digits[-1]
            by = np.argsort(keys)
            starts = np.flatnonzero(np.diff(keys[by], prepend=-1))
            finished = (done + len(slopes)) // self._run_length
            yield Bends(hinge[by], runs[by], normals[by], sizes[by], starts, finished)


class Hinges(CornerTable):
    """The ReLUs of some arguments on k numbers, in each order."""

    def __init__(self, k: int, arguments: Sequence[Argument], weights: Sequence[Q]) -> None:
        self.sets = sorted({members for argument in arguments for members, _ in argument})
        row = {members: index for index, members in enumerate(self.sets)}
        inner = lcm(*{int(c.denominator) for argument in arguments for _, c in argument})
        outer = lcm(*{int(weight.denominator) for weight in weights})
        self.unit = Q(1, inner * outer)
        matrix = np.zeros((len(row), len(arguments)), dtype=object)
        for column, argument in enumerate(arguments):
            for members, c in argument:
                matrix[row[members], column] = int(c * inner)
        if abs(matrix).sum() < _INT64_ROOM:
            matrix = matrix.astype(np.int64)
        # Each argument is 0 at the corner of all ones, so that row holds the constant instead.
        ones, sets = np.arange(1 << k)[:, None], np.array(self.sets, dtype=np.int64)
        is_one = np.where(ones == ones[-1], sets == 0, ones & sets != 0)
        chains = np.cumsum(1 << np.array(list(permutations(range(k)))), axis=1)
        whole_weights = objects(int(weight * outer) for weight in weights)
        super().__init__(is_one.astype(np.int64) @ matrix, whole_weights, chains[:, None])

    def first_kink(self, tick: Tick) -> Kink | None:
        bend = self.first_bend(tick)
        return bend and Kink.of(*bend)

    def as_maxima(self) -> dict[int, Q]:
        """The combination of the M_S that equals the sum, if that has no kink and no constant.

        At the point that is -1 on T and 0 elsewhere, M_S is -1 if S lies in T and otherwise 0.
        Moebius inversion over the subsets then gives each coefficient.
        """
        # That point is the corner outside T, moved down by 1, which changes no argument.
        values = (np.maximum(self.corners[::-1], 0) @ -self.weights).tolist()
        for bit in (1 << i for i in range(self.k)):
            for members in range(len(values)):
                if members & bit:
                    values[members] -= values[members - bit]
        return {members: value * self.unit for members, value in enumerate(values) if value}
