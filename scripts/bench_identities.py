"""Proving sums over all permutations, beside the same check with every order listed.

The crude identities are as long as the published ones or longer, and have denominators of many
digits. Each is the first solution among the search's candidates, taken in a random order.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
from measure import python, relumax, table

from relumax import Identity, checker, identity, save_identity
from relumax.proving import orders
from relumax.searching import candidates, symmetry, system

SHUFFLED = {9: 1700, 10: 1800}
"""So many of the simplest candidates give at least 800 terms for nine inputs, and 500 for ten."""
MOST_LISTED = 9  # the 10! orders would take ten times as long, and several gigabytes


def crude(n: int) -> Identity:
    group, rng = symmetry.whole_group(n), np.random.default_rng(0)
    listed = candidates.patterns(n, candidates.basic_size(n), loops=False)
    problem = system.system(group, candidates.orbits(group, listed, np.array([])))
    simplest = np.lexsort((problem.kink_counts, candidates.cycles_in(n, problem.vectors)))
    support = system.first_solution(problem, rng.permutation(simplest[: SHUFFLED[n]]), rng)
    return system.exact_identity(problem, support, rng)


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


def rows(folder: Path) -> Iterator[list[object]]:
    for n in SHUFFLED:
        for name, found in ("the catalogue's", identity(n)), ("crude", crude(n)):
            save_identity(found, folder / "terms.json", format="ruess")
            run = relumax(folder, "prove terms.json --certificate proof.json")
            alone = python(folder, "-I", "-S", checker.__file__, "proof.json")
            listed = f"{by_listing(found):.0f}" if n <= MOST_LISTED else ""
            ours = f"{run.seconds:.1f}", round(run.megabytes), f"{alone.seconds:.1f}"
            yield [f"n = {n}, {name}", len(found.orbits), *ours, listed]


if __name__ == "__main__":
    columns = ["Identity", "Orbits", "`prove`, s", "Peak MB", "Checker alone, s", "Listing, s"]
    with tempfile.TemporaryDirectory() as scratch:
        table(columns, rows(Path(scratch)))
