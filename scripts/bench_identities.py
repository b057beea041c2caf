"""Proving sums over all permutations, beside the same check with every order listed.

The crude identities are as long as the published ones or longer, and have denominators of many
digits. Each is a mean of first solutions among the search's candidates, taken in random orders.
"""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from itertools import count, permutations
from math import factorial
from pathlib import Path

import numpy as np
from measure import python, relumax, table

from relumax import Identity, checker, identity, save_identity
from relumax.core.identity import combination
from relumax.core.rational import Q
from relumax.proving import orders
from relumax.searching import candidates, symmetry, system

SIMPLEST = {9: 1350, 10: 1800}
"""So many of the simplest candidates hold a solution."""
LEAST_TERMS = {9: 800, 10: 500}
MOST_LISTED = 9  # the 10! orders would take ten times as long, and several gigabytes


def crude(n: int) -> Identity:
    group, rng = symmetry.whole_group(n), np.random.default_rng(0)
    listed = candidates.patterns(n, candidates.basic_size(n), loops=False)
    problem = system.system(group, candidates.orbits(group, listed, np.array([])))
    simplest = np.lexsort((problem.kink_counts, candidates.cycles_in(n, problem.vectors)))
    linear, orbits = [], []
    for solutions in count(1):
        support = system.first_solution(problem, rng.permutation(simplest[: SIMPLEST[n]]), rng)
        found = system.exact_identity(problem, support, rng)
        linear += found.linear
        orbits += found.orbits
        total = replace(found, linear=combination(linear), orbits=tuple(orbits))
        mean = total.summed(Q(1, solutions * factorial(n)))
        if len(mean.orbits) >= LEAST_TERMS[n]:
            return mean


def by_listing(found: Identity) -> float:
    """Seconds to see that the bends cancel, with numpy on all n! orders."""
    start = time.perf_counter()
    weights = {place: orbit.weight * orbit.size for place, orbit in enumerate(found.orbits)}
    hinges = {}
    for orbit, weight in zip(found.orbits, checker.vector(weights, list(weights)), strict=True):
        masks = [(1 << i | 1 << j, int(c)) for (i, j), c in orbit.of]
        hinges[tuple(sum(c for m, c in masks if m & at) for at in range(1 << found.n))] = weight
    chains = list(map(checker.chain_of, permutations(range(found.n))))
    if orders.first_bend(hinges, [chains], lambda: None):
        raise SystemExit("a bend is left in a true identity")
    return time.perf_counter() - start


def rows(folder: Path, pool: Executor) -> Iterator[list[object]]:
    """The heavy work goes to the pool, as a process inherits its parent's peak memory."""
    for n in SIMPLEST:
        for name, find in ("the catalogue's", identity), ("crude", crude):
            found = pool.submit(find, n).result()
            save_identity(found, folder / "terms.json", format="ruess")
            run = relumax(folder, "prove terms.json --certificate proof.json")
            alone = python(folder, "-I", "-S", checker.__file__, "proof.json")
            listed = f"{pool.submit(by_listing, found).result():.0f}" if n <= MOST_LISTED else ""
            ours = f"{run.seconds:.1f}", round(run.megabytes), f"{alone.seconds:.1f}"
            yield [f"n = {n}, {name}", len(found.orbits), *ours, listed]


if __name__ == "__main__":
    columns = ["Identity", "Orbits", "`prove`, s", "Peak MB", "Checker alone, s", "Listing, s"]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:
        table(columns, rows(Path(scratch), pool))
