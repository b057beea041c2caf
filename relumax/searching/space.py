"""Where the search looks, with its limits and defaults.

The command line shows these in its help, so this module imports nothing heavy.
"""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relumax.core.identity import Identity
    from relumax.core.permutations import Pair, Permutation

MIN_N = 3  # max of 2 is a pair, and needs no hinge
MAX_N = 10  # eleven need five pairs a side, and far more orbits than a walk can hold
LISTED_N = 8  # any group but the whole one needs tables with a row for each of the n! orders
MAX_K = 5  # the table of kinks has (2k + 1)^(n - 1) entries
MAX_CANDIDATES = 100_000  # the system holds thousands of entries for each
MAX_JOBS = 256  # each is a process, so a slip of the finger must not start thousands

K = 4  # pairs a side: more than are known to suffice, which leaves room for sparser identities
K_AT_LISTED_N = 3  # there, 4 would make the table of kinks six times as large
CANDIDATES = 10_000  # a step's time grows with them, and the simplest come first
STEPS = 500  # short enough that a run tries many rounds
JOBS = 8  # at most, since each process builds its own tables

QUICK_N = 6  # up to here a round takes seconds; beyond, the orders and candidates multiply
LOOPS_N = 9
QUICK_SECONDS = 100  # many rounds, while the user waits
LONG_SECONDS = 1800  # time for a round's first stages


@dataclass(frozen=True)
class Space:
    """Where to look."""

    n: int
    k: int
    """The most pairs on each side of a hinge."""
    loops: bool
    """Whether a single input may stand where a pair does."""
    candidates: int = CANDIDATES
    steps: int = STEPS
    dyadic: bool = False
    generators: tuple["Permutation", ...] | None = None
    """The group to start from; None picks one at random in each round."""
    pairs: tuple["Pair", ...] | None = None
    """The only pairs that hinges may read; the group must keep them."""

    def allows(self, identity: "Identity") -> bool:
        """Whether it has the number of inputs and the weights that were asked for."""
        return identity.n == self.n and (identity.dyadic or not self.dyadic)


def default_k(n: int) -> int:
    return K_AT_LISTED_N if n == LISTED_N else K


def default_loops(n: int) -> bool:
    """Loops add many candidates. A small n can afford them, and nine halves its hinges by them."""
    return n <= QUICK_N or n == LOOPS_N


def default_seconds(n: int) -> int:
    return QUICK_SECONDS if n <= QUICK_N else LONG_SECONDS


def default_jobs() -> int:
    return min(JOBS, os.cpu_count() or 1)
