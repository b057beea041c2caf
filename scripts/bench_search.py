"""Searches: the time to a first identity, and what is left at the end.

The baseline is one quick round for max of 6, on the smallest candidates.
"""

import time
from collections.abc import Iterator

from measure import table

import relumax

SEARCHES = [
    (6, {"k": 2, "group": "full", "steps": 1, "rounds": 1}),
    (6, {}),
    (9, {"rounds": 2}),
    (10, {"rounds": 2}),
]


def row(n: int, options: dict[str, object]) -> list[object]:
    start, moments = time.perf_counter(), []
    result = relumax.search(n, on_better=lambda _: moments.append(time.perf_counter()), **options)
    seconds = round(moments[0] - start), round(time.perf_counter() - start)
    flags = "".join(f" --{flag} {value}" for flag, value in options.items())
    best = result.identity
    return [f"`search --n {n}{flags}`", *seconds, len(best.orbits), best.hinge_count]


def rows() -> Iterator[list[object]]:
    return (row(n, options) for n, options in SEARCHES)


if __name__ == "__main__":
    table(["Command", "First identity, s", "End, s", "Orbits", "Hinges"], rows())
