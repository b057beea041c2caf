"""Many hinges in all n! orders at once, which are never listed.

This is `checker.all_slopes` on arrays, with a hash for each corner's future. Two futures with one
hash would only mislead the search, whose results are proved.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relumax.core.affine import Array
from relumax.core.identity import all_pairs

_NAMED_AT_ONCE = 256  # hinges; their hashes stay in the processor's cache
_MERGED_AT_ONCE = 2000  # more share more futures, but n = 10 then takes over a gigabyte
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing
_OFFSET = 99  # makes every value positive


class _Level(NamedTuple):
    """The corners with one number of ones."""

    meets: Array
    """[corner, pair]: the pair's maximum there."""
    following: Array
    """[corner, input that is 0 there]: where it leads, in the level with one more 1."""


@cache
def _levels(n: int) -> list[_Level]:
    """From n - 1 ones down to none."""
    corners = np.arange(1 << n)
    by_ones = [corners[np.bitwise_count(corners) == ones] for ones in range(n + 1)]
    pairs = np.array([1 << i | 1 << j for i, j in all_pairs(n)])
    levels = []
    for ones in reversed(range(n)):
        own = by_ones[ones][:, None]
        larger = own | 1 << np.arange(n)
        following = np.searchsorted(by_ones[ones + 1], larger[larger != own])
        levels.append(_Level((own & pairs > 0).astype(np.float32), following.reshape(len(own), -1)))
    return levels


def _futures(n: int, vectors: Array) -> Iterator[tuple[Array, Array]]:
    """For each level, the value and the hash of the future; both are [corner, hinge]."""
    hashes = np.zeros((1, len(vectors)), dtype=np.uint64)
    for level in _levels(n):
        values = (level.meets @ vectors.T).astype(np.int64)
        total = (values + _OFFSET).astype(np.uint64) + hashes[level.following].sum(axis=1)
        total = (total ^ total >> 31) * _SCRAMBLE
        hashes = total ^ total >> 29
        yield values, hashes


def pattern_names(n: int, vectors: Array) -> Array:
    """Equal for vectors that differ by a permutation and a sign."""

    def name(batch: Array) -> Array:
        *_, (_, hashes) = _futures(n, batch)
        return hashes[0]

    batches = np.array_split(vectors, 1 + len(vectors) // _NAMED_AT_ONCE)
    return np.concatenate([np.minimum(name(batch), name(-batch)) for batch in batches])


def slope_counts(n: int, vectors: Array) -> Iterator[tuple[sparse.csr_array, Array]]:
    """In batches of hinges: [hinge, slope], the orders in which it has that slope; and those."""
    for batch in np.array_split(vectors, 1 + len(vectors) // _MERGED_AT_ONCE):
        counts = sparse.csr_array([[1]])  # [future, the rest of a slope]
        rests = np.zeros((1, 0), dtype=np.int64)
        futures: Array = np.zeros((1, len(batch)), dtype=np.int64)
        for level, (values, hashes) in zip(_levels(n), _futures(n, batch), strict=True):
            _, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
            corner, hinge = np.divmod(firsts, len(batch))
            later = futures[level.following[corner], hinge[:, None]]
            entries = np.indices(later.shape)[0].ravel(), later.ravel()
            shape = len(firsts), counts.shape[0]
            counts = sparse.csr_array((np.ones(later.size, np.int32), entries), shape) @ counts
            counts, rests = _with_first(values[corner, hinge], counts, rests)
            futures = numbers.reshape(hashes.shape)
        yield counts[futures[0]], rests[:, 1:]  # the corner without ones is no gap


def _with_first(
    values: Array, counts: sparse.csr_array, rests: Array
) -> tuple[sparse.csr_array, Array]:
    """Each row's value goes before the slopes that it counts."""
    least = values.min()
    longer = counts.indices + np.repeat((values - least) * len(rests), np.diff(counts.indptr))
    is_used = np.bincount(longer) > 0
    first, rest = np.divmod(np.flatnonzero(is_used), len(rests))
    columns = (np.cumsum(is_used) - 1)[longer]
    counts = sparse.csr_array((counts.data, columns, counts.indptr), (len(values), len(first)))
    return counts, np.column_stack([first + least, rests[rest]])
