"""Groups of permutations, and the search's choice of subgroups.

All but the whole group need the table of n! permutations, which is made only for a small n.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations
from math import factorial

import numpy as np

from relumax import checker
from relumax.core.affine import Array
from relumax.core.identity import all_pairs
from relumax.core.permutations import (
    Pair,
    Permutation,
    generate_all,
    numerals,
    symmetric_generators,
)
from relumax.core.permutations import group as generated

# A subgroup is the largest of a few that random elements generate. Both counts vary, so that
# rounds differ; more generators than this nearly always give the whole group back.
_FEWEST_DRAWS = 3
_MOST_DRAWS = 15
_MOST_GENERATORS = 3
_SMALL_ORDER = 6  # a smaller group may step straight down to the trivial one


@dataclass(frozen=True)
class Group:
    n: int
    generators: tuple[Permutation, ...]

    @cached_property
    def is_whole(self) -> bool:
        return generate_all(self.n, self.generators)

    @cached_property
    def order(self) -> int:
        return factorial(self.n) if self.is_whole else len(generated(self.n, self.generators))

    @cached_property
    def set_orbits(self) -> Array:
        """By set of inputs, as a bit mask: the first set of its orbit."""
        firsts = np.zeros(1 << self.n, dtype=int)
        moves = list(map(checker.on_corners, self.generators))
        for orbit in checker.orbits(((members,) for members in range(len(firsts))), moves):
            firsts[np.ravel(orbit)] = orbit[0]
        return firsts

    @property
    def pair_orbits(self) -> Array:
        """By pair: a number for its orbit."""
        return self.set_orbits[[1 << i | 1 << j for i, j in all_pairs(self.n)]]


def whole_group(n: int) -> Group:
    return Group(n, symmetric_generators(n))


def other_pairs(n: int, pairs: tuple[Pair, ...]) -> Array:
    """Marks the pairs of distinct inputs that are not among these."""
    return np.array([i != j and (i, j) not in pairs for i, j in all_pairs(n)])


class Symmetric:
    """All permutations of n inputs, numbered in lexicographic order."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.all = np.array(list(permutations(range(n))), dtype=np.int8)
        self.pairs = all_pairs(n)
        self.first, self.second = np.array(self.pairs).T
        number = np.zeros((n, n), dtype=np.int8)
        number[self.first, self.second] = number[self.second, self.first] = range(len(self.pairs))
        self.on_pairs = number[self.all[:, self.first], self.all[:, self.second]]
        """[permutation, pair]: the pair that it becomes."""
        self._numerals = numerals(self.all)

    def numbers(self, rows: Array) -> Array:
        return np.searchsorted(self._numerals, numerals(rows))

    def elements(self, group: Group) -> Array:
        return np.sort(self.numbers(generated(self.n, group.generators)))

    def keeping(self, pairs: tuple[Pair, ...]) -> Group:
        """All permutations that map the pairs to themselves."""
        marked = other_pairs(self.n, pairs)
        group = Group(self.n, ())
        elements = self.elements(group)
        for number in np.flatnonzero((marked[self.on_pairs] == marked).all(axis=1)):
            if number not in elements:
                group = Group(self.n, (*group.generators, tuple(self.all[number].tolist())))
                elements = self.elements(group)
        return group

    def cosets(self, group: Group, left: bool) -> Array:
        """[coset, element]: the products g p if `left`, and otherwise p g, for g in the group."""
        members = self.all[self.elements(group)]
        seen = np.zeros(len(self.all), dtype=bool)
        found = []
        for number, p in enumerate(self.all):
            if not seen[number]:
                found.append(self.numbers(members[:, p] if left else p[members]))
                seen[found[-1]] = True
        return np.array(found)

    def subgroup(self, group: Group, rng: np.random.Generator) -> Group:
        """A random proper subgroup, usually a large one."""
        while True:
            found = self._largest_of_a_few(group, rng)
            if found.order > 1 or group.order < _SMALL_ORDER:
                return found

    def _largest_of_a_few(self, group: Group, rng: np.random.Generator) -> Group:
        best, elements = Group(self.n, ()), self.elements(group)
        for _ in range(rng.integers(_FEWEST_DRAWS, _MOST_DRAWS + 1)):
            chosen = rng.choice(elements, rng.integers(1, _MOST_GENERATORS + 1))
            found = Group(self.n, tuple(map(tuple, self.all[chosen].tolist())))
            # The alternating group would nearly always win, and it splits hardly any orbit.
            is_alternating = self.n > 4 and 2 * found.order == len(self.all)
            if best.order < found.order < group.order and not is_alternating:
                best = found
        return best


symmetric = cache(Symmetric)
