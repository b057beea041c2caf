"""A normal form for a hinge's argument, up to sign and the names of its inputs.

The argument is a graph on the inputs, whose edges and loops carry its coefficients.
"""

from collections import Counter
from collections.abc import Iterable
from math import perm
from typing import Any

from relumax.core.permutations import Pair

_Row = tuple[Any, ...]
"""Of an input: all its coefficients sorted, its loop, and its edges to those numbered so far."""


def normal_form(n: int, of: Iterable[tuple[Pair, int]]) -> tuple[tuple[tuple[Pair, int], ...], int]:
    """It is the same for each of the n! images and their negatives; and how many of those differ
    up to sign.

    We number the inputs one by one, each time taking one with the largest row, and follow every
    tie. Ties that leave the same rows are merged and counted, so at the end the count is that of
    the symmetries.
    """
    edges = [[0] * n for _ in range(n)]
    for (i, j), coefficient in of:
        edges[i][j] = edges[j][i] = coefficient
    used = [i for i in range(n) if any(edges[i])]
    if not used:
        return (), 1
    ties: Counter[tuple[int, tuple[tuple[int, _Row], ...]]] = Counter()
    for sign in 1, -1:
        rows = ((tuple(sorted(sign * c for c in edges[i])), sign * edges[i][i]) for i in used)
        ties[sign, tuple(zip(used, rows, strict=True))] = 1

    form = []
    for number in range(len(used)):
        largest = max(row for _, waiting in ties for _, row in waiting)
        _, loop, *earlier = largest
        form += [((other, number), c) for other, c in enumerate([*earlier, loop]) if c]
        before, ties = ties, Counter()
        for (sign, waiting), count in before.items():
            for taken in (i for i, row in waiting if row == largest):
                rest = ((i, (*row, sign * edges[i][taken])) for i, row in waiting if i != taken)
                ties[sign, tuple(rest)] += count
    return tuple(sorted(form)), perm(n, len(used)) // ties.total()
