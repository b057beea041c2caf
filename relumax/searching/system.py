"""The order check as a linear system in the hinges' weights, and its exact solution.

A column is the average of |g(v)| over the group, for one candidate v. There is a row for each kink,
which must cancel, and one for each orbit of sets S of three or more inputs, whose coefficient of
M_S must be 1 for the whole set and otherwise 0. The linear part mends smaller sets.

A set of inputs is numbered by the sum of 2^i over its members i.
"""

from dataclasses import dataclass
from typing import Any

import flint
import numpy as np
from scipy import sparse

from relumax.core.affine import Array
from relumax.core.identity import Combination, Identity, Orbit, all_pairs
from relumax.core.rational import Q
from relumax.searching.candidates import Orbits
from relumax.searching.kinks import kinks
from relumax.searching.symmetry import Group

_SPARE_ROWS = 24  # so that the sketch of even a tiny support keeps its rank
# A sketch adds each row to several of its own, and fills each of its own from several rows.
_LEAST_USES = 4
_LEAST_FILL = 8
_PRIME = 2**31 - 1  # modulo it, elimination is quick and all but surely finds the same pivots
# Elimination is cubic, so each try has half as many columns again. Ten inputs need about 1,800.
_BEGINNINGS = 400, 600, 900, 1350, 2000, 3000
_LARGEST_FACTOR = 999  # large enough to make cancelling rare, and small enough for int64


@dataclass(frozen=True)
class System:
    group: Group
    vectors: Array
    names: Array
    sizes: Array
    matrix: Any
    """Sparse integers. The last column is the right-hand side."""
    maxima: Array
    """[candidate, first set of an orbit]: the sum of the coefficients of its M_S in |v|."""

    @property
    def kink_counts(self) -> Array:
        return np.diff(self.matrix.indptr)[:-1]

    def sketch(self, rows: int, rng: np.random.Generator, columns: Any = slice(None)) -> Array:
        """Random integer combinations of the rows. Almost surely they keep small dependencies."""
        count = self.matrix.shape[0]
        uses = max(_LEAST_USES, _LEAST_FILL * rows // count)
        targets = rng.integers(rows, size=count * uses)
        sources = np.repeat(np.arange(count), uses)
        factors = rng.integers(-_LARGEST_FACTOR, _LARGEST_FACTOR + 1, count * uses)
        mix = sparse.csr_array((factors, (targets, sources)), (rows, count))
        return (mix @ self.matrix[:, columns]).toarray()


def system(group: Group, orbits: Orbits) -> System:
    sets = np.arange(2**group.n)
    by_orbit = sparse.csr_array((np.ones_like(sets), (sets, group.set_orbits)))
    maxima = _maxima(group.n, orbits.vectors) @ by_orbit
    large = np.unique(group.set_orbits[np.bitwise_count(sets) >= 3])
    target = sparse.csr_array((large == sets[-1])[None].astype(np.int64))
    bends = kinks(group, orbits.vectors).matrix
    matrix = sparse.block_array([[bends, sparse.csr_array(maxima[:, large])], [None, target]])
    return System(group, orbits.vectors, orbits.names, orbits.sizes, matrix.T.tocsc(), maxima)


def _maxima(n: int, vectors: Array) -> Array:
    """[candidate, set]: the coefficient of M_S in |v| at the 0/1 points.

    Take the point that is 0 on a set T and 1 elsewhere. There M_S = 1 - [S lies in T], and |v| is 0
    at the point of all ones. So -|v| sums the coefficients of T's subsets; Moebius inversion undoes
    that sum.
    """
    members = np.arange(2**n) // 2 ** np.arange(n)[:, None] % 2 == 1  # [input, set]
    pair_lies_in = np.array([members[i] & members[j] for i, j in all_pairs(n)])
    maxima = -abs(vectors.astype(np.int64) @ pair_lies_in)
    for i in range(n):
        with_i = np.flatnonzero(members[i])
        without_i = with_i - 2**i
        maxima[:, with_i] -= maxima[:, without_i]
    return maxima


def first_solution(system: System, columns: Array, rng: np.random.Generator) -> Array | None:
    """The support of the solution that needs the shortest beginning of these columns."""
    for count in _BEGINNINGS:
        tried = columns[:count]
        rows = system.sketch(len(tried) + _SPARE_ROWS, rng, [*tried, -1])
        if weights := _solution(*flint.nmod_mat(rows.tolist(), _PRIME).rref()):
            return tried[list(weights)]
        if count >= len(columns):
            break
    return None


def _solution(reduced: Any, rank: int) -> dict[int, int]:
    """From a reduced row echelon form, the weights that are not 0; none if there is no solution."""
    right_side = reduced.ncols() - 1
    weights = {}
    pivot = 0
    for row in range(rank):
        while not reduced[row, pivot]:
            pivot += 1
        if pivot == right_side:  # the row says 0 = 1
            return {}
        if reduced[row, right_side]:
            weights[pivot] = int(reduced[row, right_side])
    return weights


def exact_identity(system: System, support: Array, rng: np.random.Generator) -> Identity | None:
    """The identity on these columns, earlier ones preferred. It has yet to be proved."""
    rows = system.sketch(2 * len(support) + _SPARE_ROWS, rng, [*support, -1])
    reduced, denominator, rank = flint.fmpz_mat(rows.tolist()).rref()
    numerators = _solution(reduced, rank)
    if not numerators:
        return None
    weights = {int(support[place]): Q(c, int(denominator)) for place, c in numerators.items()}
    n = system.group.n
    pairs = all_pairs(n)
    orbits = []
    for column, weight in weights.items():
        size = int(system.sizes[column])
        vector = system.vectors[column].tolist()
        of = tuple((pair, Q(c)) for pair, c in zip(pairs, vector, strict=True) if c)
        orbits.append(Orbit(weight / size, of, size))
    orbits.sort(key=lambda orbit: (orbit.size, orbit.of))
    # Even the trivial group needs a generator: without one, a hinge would mean ReLU(v), not |v|.
    generators = system.group.generators or (tuple(range(n)),)
    return Identity(n, _linear_part(system, weights), tuple(orbits), generators)


def _linear_part(system: System, weights: dict[int, Q]) -> Combination:
    """It cancels what the hinges put on the sets of one or two inputs."""
    firsts = system.group.set_orbits
    linear = []
    for i, j in all_pairs(system.group.n):
        first = firsts[1 << i | 1 << j]
        hinged = sum(c * int(system.maxima[column, first]) for column, c in weights.items())
        if hinged:
            linear.append(((i, j), -hinged / Q(int(np.sum(firsts == first)))))
    return tuple(linear)
