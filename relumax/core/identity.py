"""Two-layer identities for max of n, in pair form.

With m_ij = max(x_i, x_j), and so m_ii = x_i, an identity states

    max(x_0, ..., x_{n-1}) = linear + sum over hinges of weight * ReLU(of)

where `linear` and each `of` are combinations of the m_ij.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, pairwise
from math import factorial, gcd, lcm
from typing import Any

import numpy as np

from relumax import checker
from relumax.core.affine import objects
from relumax.core.errors import InputError
from relumax.core.isomorphism import normal_form
from relumax.core.permutations import (
    Pair,
    Permutation,
    closure,
    generate_all,
    group,
    move_pair,
    symmetric_generators,
)
from relumax.core.rational import ZERO, Q, exact, fraction, is_dyadic

MAX_N = checker.MAX_ORDERED
MAX_LISTED = checker.MAX_LISTED
"""Past so many inputs, an identity must be a sum over all permutations."""
_TIES_KEPT = 4  # a counterexample is evaluated a few times, between tries to shorten it
Combination = tuple[tuple[Pair, Q], ...]
"""Coefficients of the m_ij, sorted by pair, with i <= j."""


@dataclass(frozen=True)
class Orbit:
    """A hinge and its images under the group, all with one weight; `of` and -`of` count once."""

    weight: Q
    of: Combination
    size: int = 1

    def in_whole_numbers(self) -> "Orbit":
        """The same with coprime whole coefficients, which undoes any rescaling."""
        numerator = gcd(*(int(c.numerator) for _, c in self.of))
        unit = Q(numerator, lcm(*(int(c.denominator) for _, c in self.of)))
        return Orbit(self.weight * unit, tuple((pair, c / unit) for pair, c in self.of), self.size)


@dataclass(frozen=True, eq=False)
class Identity:
    """`orbits` hold one hinge of each orbit of the group that `generators` generate.

    Without generators that is a plain list of ReLU hinges. With them, each hinge stands for
    weight * |of| rather than weight * ReLU(of), because the group may map `of` to -`of`.
    """

    n: int
    linear: Combination
    orbits: tuple[Orbit, ...]
    generators: tuple[Permutation, ...] = ()
    source: str = ""

    @property
    def inputs(self) -> int:
        return self.n

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether each orbit is one of all the permutations."""
        return generate_all(self.n, self.generators)

    @cached_property
    def hinge_count(self) -> int:
        return sum(orbit.size for orbit in self.orbits)

    @property
    def dyadic(self) -> bool:
        numbers = [orbit.weight for orbit in self.orbits]
        for combination in (self.linear, *(orbit.of for orbit in self.orbits)):
            numbers += [coefficient for _, coefficient in combination]
        return all(map(is_dyadic, numbers))

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Every m_ij that the identity reads."""
        hinged = {pair for orbit in self.orbits for pair, _ in orbit.of}
        moved = closure(hinged, self.generators, move_pair)
        return tuple(sorted({*moved, *(pair for pair, _ in self.linear)}))

    @cached_property
    def comparisons(self) -> int:
        """How many of the pairs have two different inputs, and so cost a hinge."""
        return sum(i != j for i, j in self.pairs)

    def check_sizes(self) -> None:
        """A file states them, and counting and proving rely on them."""
        for orbit in self.orbits if self.generators else ():
            size = orbit_size(self.n, orbit.of, self.generators)
            if size != orbit.size:
                raise InputError(
                    f'a hinge has "size" {orbit.size} but {size} images; correct that.'
                )

    def hinges(self) -> Iterator[tuple[Q, Combination]]:
        """Every (weight, of), with the orbits written out."""
        for orbit in self.orbits:
            for image in _images(orbit.of, self.generators):
                yield orbit.weight, image

    def evaluate_exact(self, point: Sequence[Any]) -> tuple[Fraction]:
        """The right-hand side, without writing the orbits out."""
        x = list(map(exact, point))
        if len(x) != self.n:
            raise InputError(f"the point has {len(x):,} numbers; give {self.n}.")
        linear = sum((c * max(x[i], x[j]) for (i, j), c in self.linear), ZERO)
        hinged = self._over_all_orders(x) if self.is_symmetric else self._over_the_group(x)
        return (fraction(linear + hinged),)

    def _over_all_orders(self, x: list[Q]) -> Q:
        """The last gap is the least input itself."""
        gaps = [upper - lower for upper, lower in pairwise([*sorted(x, reverse=True), ZERO])]
        slopes = self._slopes(tuple(map(bool, gaps)))
        return sum((weight * abs(checker.dot(slope, gaps)) for slope, weight in slopes), ZERO)

    @cached_property
    def _slopes(self) -> Callable[[tuple[bool, ...]], list[tuple[checker.Vector, Any]]]:
        """Of all the hinges in any one order, with 0 in the closed gaps, so that ties save work."""

        @lru_cache(_TIES_KEPT)
        def slopes(is_open: tuple[bool, ...]) -> list[tuple[checker.Vector, Any]]:
            corners = np.arange(1 << self.n)
            corners *= np.array([False, *is_open])[np.bitwise_count(corners)]
            weights: defaultdict[checker.Vector, Any] = defaultdict(Q)
            for orbit in map(Orbit.in_whole_numbers, self.orbits):
                meets = np.array([corners & (1 << i | 1 << j) > 0 for (i, j), _ in orbit.of], int)
                table = objects(int(c) for _, c in orbit.of) @ meets.reshape(-1, len(corners))
                weights[tuple(table)] += orbit.weight * orbit.size / factorial(self.n)
            return list(checker.all_slopes(weights, [range(self.n)] * self.n, lambda: None))

        return slopes

    def _over_the_group(self, x: list[Q]) -> Q:
        """In integers, with a row for each image of the point."""
        unit = lcm(*(int(value.denominator) for value in x))
        images = objects(int(value * unit) for value in x)[group(self.n, self.generators)]
        maxima = {(i, j): np.maximum(images[:, i], images[:, j]) for i, j in self.pairs}
        total = ZERO
        for orbit in map(Orbit.in_whole_numbers, self.orbits):
            values = np.asarray(sum(int(c) * maxima[pair] for pair, c in orbit.of))
            bent = abs(values) if self.generators else np.maximum(values, 0)
            total += orbit.weight * orbit.size * Q(int(np.sum(bent)), unit * len(images))
        return total

    def summed(self, factor: Q) -> "Identity":
        """So many times its sum over all n! permutations of the inputs, with each orbit once."""
        n, times = self.n, factor * factorial(self.n)
        linear = list(self.linear)
        totals: defaultdict[Any, Q] = defaultdict(Q)
        for orbit in map(Orbit.in_whole_numbers, self.orbits):
            weight = orbit.weight * orbit.size
            if not self.generators:  # ReLU(of) = (of + |of|) / 2
                weight /= 2
                linear += [(pair, weight * c) for pair, c in orbit.of]
            totals[normal_form(n, ((pair, int(c)) for pair, c in orbit.of))] += weight
        orbits = tuple(
            Orbit(times * weight / size, tuple((pair, Q(c)) for pair, c in of), size)
            for (of, size), weight in totals.items()
            if of and weight
        )
        spread: dict[Pair, Q] = {}
        for is_single in True, False:  # each input gets an equal share, and so does each pair
            kind = [(i, j) for i, j in all_pairs(n) if (i == j) == is_single]
            if total := sum(c for pair, c in linear if pair in kind):
                spread |= dict.fromkeys(kind, times * total / len(kind))
        generators = symmetric_generators(n)
        return Identity(n, tuple(sorted(spread.items())), orbits, generators, self.source)


def all_pairs(n: int) -> list[Pair]:
    return list(combinations_with_replacement(range(n), 2))


def combination(entries: Iterable[tuple[Sequence[int], Q]]) -> Combination:
    """The entries may come in any order, and those of one pair add up."""
    total: defaultdict[Pair, Q] = defaultdict(Q)
    for pair, coefficient in entries:
        total[min(pair), max(pair)] += coefficient
    return tuple(sorted((pair, c) for pair, c in total.items() if c))


def orbit_size(n: int, of: Combination, generators: tuple[Permutation, ...]) -> int:
    """How many images a hinge has: the group's size over that of the part which keeps it."""
    if generate_all(n, generators):
        whole = Orbit(ZERO, of).in_whole_numbers().of
        _, size = normal_form(n, ((pair, int(c)) for pair, c in whole))
        return size
    # Small integers stand for the coefficients. They are equal, or opposite, where those are.
    magnitudes = sorted({abs(c) for _, c in of})
    labels = np.zeros((n, n), dtype=int)
    for (i, j), coefficient in of:
        label = 1 + magnitudes.index(abs(coefficient))
        labels[i, j] = labels[j, i] = label if coefficient > 0 else -label
    first, second = np.array([pair for pair, _ in of], dtype=int).reshape(-1, 2).T
    elements = group(n, generators)
    own = labels[first, second]
    moved = labels[elements[:, first], elements[:, second]]
    keeps = (moved == own).all(axis=1) | (moved == -own).all(axis=1)
    return len(elements) // int(keeps.sum())


def _images(of: Combination, generators: tuple[Permutation, ...]) -> list[Combination]:
    """The distinct images of a hinge's argument, up to sign."""
    if not generators:
        return [of]

    def move(image: Combination, permutation: Permutation) -> Combination:
        return _upright(sorted((move_pair(pair, permutation), c) for pair, c in image))

    return closure([_upright(list(of))], generators, move)


def _upright(entries: list[tuple[Pair, Q]]) -> Combination:
    """Of a combination and its negative, the one whose first coefficient is positive."""
    if entries:
        _, leading = entries[0]
        if leading < 0:
            return tuple((pair, -c) for pair, c in entries)
    return tuple(entries)
