"""Permutations of n inputs, the groups that they generate, and their action on pairs."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from itertools import permutations
from math import comb
from typing import TypeVar

import numpy as np

from relumax import checker
from relumax.core.affine import Array
from relumax.core.batches import FLOATS_AT_ONCE

Pair = tuple[int, int]
"""(i, j) with i <= j."""
Permutation = tuple[int, ...]
"""The images of 0, ..., n - 1."""
Item = TypeVar("Item", bound=Hashable)

_GROUPS_KEPT = 4  # a proof asks for the same group once per orbit, and few are in use at a time


def symmetric_generators(n: int) -> tuple[Permutation, ...]:
    return tuple(checker.swap_and_rotation(n))


def generate_all(n: int, generators: Iterable[Permutation]) -> bool:
    """True if the swaps among them have every swap as an image. Without a swap, it is False."""
    moved = ([i for i, image in enumerate(each) if i != image] for each in generators)
    swaps = {(inputs[0], inputs[1]) for inputs in moved if len(inputs) == 2}
    return len(closure(swaps, generators, move_pair)) == comb(n, 2)


def move_pair(pair: Pair, permutation: Permutation) -> Pair:
    i, j = permutation[pair[0]], permutation[pair[1]]
    return (i, j) if i <= j else (j, i)


def keeps_pairs(permutation: Permutation, pairs: Iterable[Pair]) -> bool:
    """Whether it maps this set of pairs to itself."""
    given = set(pairs)
    return {move_pair(pair, permutation) for pair in given} == given


def closure(
    seeds: Iterable[Item],
    generators: Iterable[Permutation],
    move: Callable[[Item, Permutation], Item],
) -> list[Item]:
    """The seeds and all their images under the generated group, in a fixed order."""
    found = list(seeds)
    seen = set(found)
    for item in found:  # which grows as we go
        for generator in generators:
            image = move(item, generator)
            if image not in seen:
                seen.add(image)
                found.append(image)
    return found


def numerals(rows: Array) -> Array:
    """Each row read as a number in base n. These increase in lexicographic order."""
    n = rows.shape[-1]
    return rows @ n ** np.arange(n)[::-1]


@lru_cache(_GROUPS_KEPT)
def group(n: int, generators: tuple[Permutation, ...]) -> Array:
    """The generated group, a permutation in each row. Past eight inputs it must be all of them.

    This is the closure of the identity permutation. It works on arrays, because the search forms
    hundreds of groups with up to 8! elements.
    """
    if generate_all(n, generators):
        return np.fromiter(permutations(range(n)), np.dtype((int, n)))
    factors = np.array(generators, dtype=int).reshape(-1, n)
    batch = 1 + FLOATS_AT_ONCE // max(1, factors.size)
    waiting = np.arange(n)[None]
    found = [waiting]
    seen = np.zeros(n**n, dtype=bool)
    seen[numerals(waiting)] = True
    while len(waiting):
        products = waiting[:batch, factors].reshape(-1, n)
        names, first_places = np.unique(numerals(products), return_index=True)
        new = products[np.sort(first_places[~seen[names]])]
        seen[names] = True
        found.append(new)
        waiting = np.concatenate([waiting[batch:], new])
    return np.concatenate(found)
