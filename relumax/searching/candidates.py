"""Candidate hinges: k pairs minus k pairs, as integer vectors over the pairs.

Candidates that differ by a permutation of the inputs and a sign have the same pattern.
"""

from dataclasses import dataclass
from functools import cache
from math import factorial

import numpy as np

from relumax.core.affine import Array
from relumax.core.identity import MAX_LISTED, all_pairs
from relumax.core.isomorphism import normal_form
from relumax.searching.all_orders import pattern_names
from relumax.searching.kinks import kinks
from relumax.searching.symmetry import Group, symmetric, whole_group

_GROWN = 2_000_000  # patterns times orders: only the simplest so many grow into the next size
_NAME_LIMIT = 2**47  # a name sums at most 10 numbers below this, which float64 does exactly
_SMALL = 2  # pairs a side. So small a hinge is kept even if it bends in no order: it is some M_S.
# For many inputs, patterns with small orbits come first. These factors on the size keep the large
# forests without loops among them, which alone suffice for nine inputs.
_PER_LOOP, _PER_CYCLE = 2, 4


@dataclass(frozen=True)
class Orbits:
    """Orbits of hinges under a group, one in each row."""

    vectors: Array
    names: Array
    sizes: Array


def basic_size(n: int) -> int:
    """Pairs a side that suffice for max of n, as Ruess et al. report up to n = 12."""
    return max(2, (n - 1) // 2)


def loops_in(n: int, vectors: Array) -> Array:
    return abs(vectors[:, [i == j for i, j in all_pairs(n)]]).sum(axis=1)


def cycles_in(n: int, vectors: Array) -> Array:
    """How many of its pairs depend on the others; a loop is an edge to one further vertex. Each
    such pair costs the hinge a dimension, and max needs all of them."""
    unit = np.eye(n)
    edges = np.array([unit[i] - unit[j] * (i != j) for i, j in all_pairs(n)])
    laplacians = np.tensordot(abs(vectors), edges[:, :, None] * edges[:, None, :], axes=1)
    return abs(vectors).sum(axis=1) - np.linalg.matrix_rank(laplacians, hermitian=True)


@cache
def patterns(n: int, k: int, loops: bool) -> Array:
    """One candidate of each pattern, the most promising first."""
    units = np.eye(len(all_pairs(n)), dtype=np.int8)
    if not loops:
        units = units[loops_in(n, units) == 0]
    level = np.zeros_like(units[:1])
    found, scores = [], []
    for size in range(1, k + 1):
        level = _grown(n, _grown(n, level, units), -units)
        if n > MAX_LISTED:
            is_kept, score = np.ones(len(level), dtype=bool), _by_orbit(n, level)
            growing = level
        else:
            is_kept, score, growing = _by_kinks(n, level, size)
        is_kept &= np.gcd.reduce(level, axis=1) == 1
        found.append(level[is_kept])
        scores.append(score[is_kept])
        level = growing
    return np.concatenate(found)[np.argsort(np.concatenate(scores), kind="stable")]


def _grown(n: int, level: Array, steps: Array) -> Array:
    """One vector of each pattern that has one more pair. For many inputs there are too many, so
    only forests are kept, and patterns with one cycle and no loop."""
    grown = (level[:, None] + steps).reshape(-1, level.shape[1])
    grown = grown[abs(grown).sum(axis=1) > abs(level[0]).sum()]
    grown = grown[_first_of_each(pattern_names(n, grown))]
    if n > MAX_LISTED:
        grown = grown[cycles_in(n, grown) + (loops_in(n, grown) > 0) <= 1]
    return grown


def _by_orbit(n: int, level: Array) -> Array:
    return (
        _whole_sizes(n, level) * _PER_LOOP ** loops_in(n, level) * _PER_CYCLE ** cycles_in(n, level)
    )


def _by_kinks(n: int, level: Array, size: int) -> tuple[Array, Array, Array]:
    """Which to keep, their numbers of kinks, and those that grow.

    A hinge helps only if others can cancel its kinks. So past the basic size, which is known to
    suffice, a candidate may bend only along directions as short as the basic ones do.
    """
    matrix, slopes = kinks(whole_group(n), level)
    lengths = abs(np.diff(slopes, prepend=0, append=0)).sum(axis=1) // 2
    counts = np.diff(matrix.indptr)
    reach = np.zeros(len(level), dtype=int)
    np.maximum.at(reach, np.repeat(np.arange(len(level)), counts), lengths[matrix.indices])
    basic = basic_size(n)
    is_kept = (reach <= basic) & ((counts > 0) | (size <= _SMALL))
    growing = level[np.lexsort((counts, reach))]
    if size >= basic:
        growing = growing[: _GROWN // factorial(n)]
    are_few = size <= basic <= _SMALL  # then they all come first
    return is_kept, 0 * counts if are_few else counts, growing


def _first_of_each(names: Array) -> Array:
    """Where each name first occurs, in the order of the names."""
    _, places = np.unique(names, return_index=True)
    return places


def _whole_sizes(n: int, vectors: Array) -> Array:
    pairs = all_pairs(n)
    return np.array([normal_form(n, zip(pairs, v, strict=True))[1] for v in vectors.tolist()])


@cache
def _hashing(n: int) -> Array:
    """[pair, permutation]. With it, a product names each image of a vector, exactly in float64."""
    everything = symmetric(n)
    names = np.random.default_rng(n).integers(_NAME_LIMIT, size=len(everything.pairs))
    return names[everything.on_pairs].T.astype(np.float64)


def orbits(group: Group, listed: Array, unused: Array, most: int | None = None) -> Orbits:
    """The group's orbits on the listed patterns, until there are at least `most`.

    `unused` marks the pairs that they may not read.
    """
    n = group.n
    listed = listed[np.sort(_first_of_each(pattern_names(n, listed)))]
    if group.is_whole:
        listed = listed[:most]
        return Orbits(listed, pattern_names(n, listed), _whole_sizes(n, listed))
    everything = symmetric(n)
    cosets = everything.cosets(group, left=True)
    found = []
    count = 0
    for vector in listed:
        images = abs(vector @ _hashing(n))[cosets]
        names, chosen = np.unique(images.min(axis=1), return_index=True)
        sizes = group.order // (images[chosen] == names[:, None]).sum(axis=1)
        moved = np.zeros((len(chosen), len(vector)), dtype=np.int8)
        np.put_along_axis(moved, everything.on_pairs[cosets[chosen, 0]], vector[None], axis=1)
        kept = ~moved[:, unused].any(axis=1)
        found.append(Orbits(moved[kept], names[kept], sizes[kept]))
        count += kept.sum()
        if most is not None and count >= most:
            break
    return Orbits(
        vectors=np.concatenate([part.vectors for part in found]),
        names=np.concatenate([part.names for part in found]),
        sizes=np.concatenate([part.sizes for part in found]),
    )


def image_names(group: Group, larger: Group, vectors: Array) -> Array:
    """Names of the orbits of `group` into which the vectors' orbits under `larger` fall."""
    n = group.n
    if group.is_whole:
        return pattern_names(n, vectors)
    everything = symmetric(n)
    cosets = everything.cosets(group, left=True)
    inside = cosets[np.isin(cosets[:, 0], everything.elements(larger))]
    return np.concatenate([abs(vector @ _hashing(n))[inside].min(axis=1) for vector in vectors])
