"""Where candidate hinges bend, added up over each class of orders that a group cannot tell apart.

In one order, a hinge's argument is linear in the n - 1 gaps between neighbouring inputs. The gaps
are not negative, so it bends only if that slope has both signs. A *kink* is such a slope, made
primitive and taken up to sign, in one class.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relumax.core.affine import Array
from relumax.core.batches import FLOATS_AT_ONCE
from relumax.core.errors import InputError
from relumax.searching.all_orders import slope_counts
from relumax.searching.symmetry import Group, symmetric

_MAX_ENTRIES = 100_000_000  # building the matrix takes about 75 bytes for each


class SystemTooLarge(InputError):
    """The group is too small for so many candidates."""


class Kinks(NamedTuple):
    matrix: sparse.csr_array
    """[hinge, kink]: the multiples of the primitive slope, added up. Unused kinks are left out."""
    slopes: Array
    """[kink, gap], with the gaps all from the top or all from the bottom."""


def kinks(group: Group, vectors: Array) -> Kinks:
    k = int(abs(vectors).sum(axis=1).max()) // 2
    base = 2 * k + 1
    batches = []
    for batch in (_in_all_orders if group.is_whole else _in_classes)(group, vectors, base):
        batches.append(batch)
        if sum(each.nnz for each in batches) > _MAX_ENTRIES:
            raise SystemTooLarge(
                f"with a group of order {group.order}, the system has over {_MAX_ENTRIES:,} "
                "entries.\nGive a larger --group, or fewer --candidates."
            )
    named = sparse.vstack(batches, format="csr")
    used = np.unique(named.indices)
    columns = np.searchsorted(used, named.indices)
    matrix = sparse.csr_array((named.data, columns, named.indptr), (len(vectors), len(used)))
    places = base ** np.arange(group.n - 1)
    return Kinks(matrix, (used[:, None] + k * places.sum()) // places % base - k)


def _primitive(slopes: Array, base: int) -> tuple[Array, Array]:
    """Which multiple each is of a primitive slope, or 0 if it does not bend; and that slope's
    name, the size of the number that has its entries as digits."""
    bends = (slopes > 0).any(axis=1) & (slopes < 0).any(axis=1)
    multiples = np.where(bends, np.gcd.reduce(slopes, axis=1), 0)
    numbers = sum(digit * np.int64(base**place) for place, digit in enumerate(slopes.T))
    return multiples, abs(numbers) // np.maximum(multiples, 1)


def _in_all_orders(group: Group, vectors: Array, base: int) -> Iterator[sparse.csr_array]:
    """[hinge, name], in batches of hinges."""
    for counts, slopes in slope_counts(group.n, vectors):
        multiples, names = _primitive(slopes, base)
        used, columns = np.unique(names, return_inverse=True)
        bent = counts @ sparse.csr_array((multiples, (np.arange(len(slopes)), columns)))
        shape = bent.shape[0], base ** (group.n - 1)
        yield sparse.csr_array((bent.data, used[bent.indices], bent.indptr), shape)


def _in_classes(group: Group, vectors: Array, base: int) -> Iterator[sparse.csr_array]:
    """[hinge, class and name], in batches of hinges. Here the orders are listed."""
    n, everything = group.n, symmetric(group.n)
    cosets = everything.cosets(group, left=False)
    order_class = np.zeros(len(everything.all), dtype=np.int64)
    order_class[cosets] = np.arange(len(cosets))[:, None]
    # A pair is the lowest input, which cancels, plus every gap below its higher input.
    top = np.maximum(everything.all[:, everything.first], everything.all[:, everything.second])
    as_number = np.cumsum([0, *base ** np.arange(n - 1)])[top].T.astype(np.float64)
    multiples, names = _every_slope(n, base)
    for batch in np.array_split(vectors, 1 + len(vectors) * len(top) // FLOATS_AT_ONCE):
        slopes = (batch @ as_number + len(names) // 2).astype(np.int32)
        hinge, order = np.nonzero(multiples[slopes])
        bent = slopes[hinge, order]
        entries = hinge, order_class[order] * len(names) + names[bent]
        shape = len(batch), len(cosets) * len(names)
        yield sparse.csr_array((multiples[bent].astype(np.int32), entries), shape)


@cache
def _every_slope(n: int, base: int) -> tuple[Array, Array]:
    """`_primitive` of each, in the order of their numbers."""
    digits = np.indices((base,) * (n - 1), np.int8).reshape(n - 1, -1)[::-1]
    return _primitive(digits.T - base // 2, base)
