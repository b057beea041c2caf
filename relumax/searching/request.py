"""From a user's options to a search."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from relumax.core import files
from relumax.core.arguments import check_range, checked
from relumax.core.deadline import Deadline
from relumax.core.errors import InputError
from relumax.core.files import PathLike
from relumax.core.identity import Identity
from relumax.core.permutations import (
    Pair,
    Permutation,
    generate_all,
    keeps_pairs,
    symmetric_generators,
)
from relumax.core.progress import Progress, silent
from relumax.searching import space as defaults
from relumax.searching.driver import Search, run_rounds
from relumax.searching.space import Space


@checked
def search(
    n: int,
    out: PathLike | None = None,
    *,
    group: Iterable[Sequence[int]] | Literal["full"] | None = None,
    pairs: Iterable[Sequence[int]] | None = None,
    k: int | None = None,
    loops: bool | None = None,
    candidates: int = defaults.CANDIDATES,
    steps: int = defaults.STEPS,
    weights: Literal["rational", "dyadic"] = "rational",
    seed: int | None = None,
    rounds: int | None = None,
    jobs: int | None = None,
    time_limit: float | None = None,
    progress: Progress = silent,
    on_better: Callable[[Identity], None] | None = None,
) -> Search:
    """Search for a two-layer identity for max of n, until the rounds or the time run out.

    Each better identity is proved, written to `out` if that is given, and passed to `on_better`.
    An identity already in `out` is the one to beat. Ctrl-C ends the search with the best so far.
    """
    check_range("n", n, defaults.MIN_N, defaults.MAX_N)
    check_range("k", k, 1, defaults.MAX_K)
    check_range("candidates", candidates, 1, defaults.MAX_CANDIDATES)
    check_range("jobs", jobs, 1, defaults.MAX_JOBS)
    check_range("steps", steps, 1)
    check_range("rounds", rounds, 1)
    check_range("seed", seed, 0)
    target = None if out is None else Path(out)
    if target:
        files.extension(target, [".json"], "write an identity to")
        files.check_outputs([target])
    deadline = Deadline(defaults.default_seconds(n) if time_limit is None else time_limit)
    generators, allowed = _generators(group, n), _pairs(pairs, n)
    if n > defaults.LISTED_N and (allowed or (generators and not generate_all(n, generators))):
        raise InputError(
            f"past {defaults.LISTED_N} inputs, the search uses all permutations and all pairs.\n"
            "Leave out --group and --pairs."
        )
    for generator in generators:
        if allowed and not keeps_pairs(generator, allowed):
            raise InputError(
                f"the group's generator {list(generator)} does not map the pairs to themselves.\n"
                "Add their images to the pairs, or choose another group."
            )
    space = Space(
        int(n),
        k=int(k or defaults.default_k(n)),
        loops=defaults.default_loops(n) if loops is None else bool(loops),
        candidates=candidates,
        steps=steps,
        dyadic=weights == "dyadic",
        generators=generators or None,
        pairs=allowed,
    )
    first_seed = None if seed is None else int(seed)
    return run_rounds(space, target, first_seed, rounds, jobs, deadline, progress, on_better)


def _generators(group: Iterable[Sequence[int]] | str | None, n: int) -> tuple[Permutation, ...]:
    if group is None:
        return ()
    if isinstance(group, str):
        return symmetric_generators(n)
    generators = tuple(tuple(map(int, images)) for images in group)
    for generator in generators:
        if sorted(generator) != list(range(n)):
            raise InputError(
                f"{list(generator)!r:.40} does not permute 0..{n - 1}; list each of those once."
            )
    return generators


def _pairs(pairs: Iterable[Sequence[int]] | None, n: int) -> tuple[Pair, ...] | None:
    if pairs is None:
        return None
    found = set()
    for pair in map(tuple, pairs):
        if len(pair) != 2 or pair[0] == pair[1] or not set(pair) <= set(range(n)):
            raise InputError(f"a pair is {pair!r:.40}; give two different inputs of 0..{n - 1}.")
        found.add((int(min(pair)), int(max(pair))))
    if not found:
        raise InputError("pairs is empty; give some, or None for all.")
    return tuple(sorted(found))
