"""Compiling regions and points, beside one global maximum of minima.

Words on the command line pick the rows whose names hold one of them: `bench_laws.py MPC knots`.
"""

import json
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path

import mpc
import numpy as np
from measure import python, relumax, table

BASELINE_SECONDS = 20
PROOF_SECONDS = 600
TOLERANCE = "1e-9"  # for a solver's floats
_BASELINE = "--baseline"  # runs this script as the baseline's own process


@dataclass(frozen=True)
class Work:
    name: str
    file: str
    text: Callable[[], str]

    @property
    def source(self) -> str:
        return f"{self.file} --interpolate" if self.file.endswith(".csv") else self.file

    @property
    def is_in_floats(self) -> bool:
        return self.file.endswith(".json")


def points(count: int, d: int) -> str:
    """Random values at random points of the unit cube and, so that it is the hull, its corners."""
    rng = np.random.default_rng(0)
    corners = np.indices([2] * d).reshape(d, -1).T
    coordinates = np.vstack([corners, rng.random((count - len(corners), d))])
    rows = np.column_stack([coordinates, rng.random(count)])
    return "\n".join(",".join(f"{x:.9f}" for x in row) for row in rows)


def second_largest_as_lattice() -> str:
    return f"max({', '.join(f'min({a}, {b})' for a, b in combinations('abcde', 2))})"


def second_largest_as_sum() -> str:
    """Of the five maxima of four, one is the second largest and the others are the largest."""
    maxima = [f"max({', '.join(four)})" for four in combinations("abcde", 4)]
    return f"{' + '.join(maxima)} - 4 max(a, b, c, d, e)"


# In the plane, n points with 4 on the hull make 2n - 6 triangles.
WORKS = [
    Work("MPC, 2 states", "law.json", lambda: json.dumps(mpc.double_integrator())),
    Work("MPC, 3 states and 2 outputs", "law.json", lambda: json.dumps(mpc.three_states())),
    Work("1,000 triangles", "points.csv", partial(points, 503, 2)),
    Work("10,000 triangles", "points.csv", partial(points, 5003, 2)),
    Work("70 tetrahedra", "points.csv", partial(points, 20, 3)),
    Work("1,000 knots", "points.csv", partial(points, 1000, 1)),
    Work("Second largest, as minima", "f.txt", second_largest_as_lattice),
    Work("Second largest, as a sum", "f.txt", second_largest_as_sum),
]


def row(work: Work, folder: Path) -> list[object]:
    (folder / work.file).write_text(work.text())
    run = relumax(folder, f"compile {work.source} --out f.onnx --json", status=None)
    cells: list[object] = [work.name, "refused", "", "", "", ""]
    if run.output and "neurons" in run.json:
        size = [run.json["hidden_layers"], run.json["neurons"]]
        cost = [f"{run.cpu_seconds:.1f}", round(run.megabytes)]
        cells = [work.name, *size, *cost, proof(work, folder)]
    if work.file.endswith(".txt"):  # a formula has no regions to take the minima from
        return [*cells, ""]
    return [*cells, python(folder, __file__, _BASELINE, work.file).output.strip()]


def proof(work: Work, folder: Path) -> str:
    """Of the network in exact numbers, since the .onnx file is rounded."""
    relumax(folder, f"compile {work.source} --out f.json")
    within = ["--within", TOLERANCE] if work.is_in_floats else []
    words = f"prove f.json {work.source} --time-limit {PROOF_SECONDS} --json"
    run = relumax(folder, words, *within, status=None)
    verdict = run.json.get("verdict", "refused") if run.output else "refused"
    return f"{verdict}{f' within {TOLERANCE}' if within else ''}, {run.cpu_seconds:.1f} s"


def baseline(path: Path) -> str:
    """One maximum of minima for each output, over all of the law's maps, and then compiled."""

    from relumax import Law, Refusal, compile
    from relumax.compiling.laws.minima import lattice_of
    from relumax.compiling.laws.tiles import regions_of, weighed
    from relumax.core.function import Program
    from relumax.core.rational import ONE, ZERO, exact
    from relumax.polyhedra.budget import Budget
    from relumax.sources import ReadOptions, read

    def stop(*_: object) -> None:
        raise TimeoutError

    is_table = path.suffix == ".csv"
    law = read(path, ReadOptions(interpolate=is_table)).law
    law = law or Law.from_regions(intervals(path))
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, BASELINE_SECONDS)
    try:
        budget = Budget(sys.maxsize, "the baseline", "")
        tiles, program = weighed(regions_of(law, budget), budget), Program(law.variables)
        slack = ZERO if is_table else exact(TOLERANCE)
        outputs = range(len(law.cells[0].outputs))
        forms = [lattice_of(tiles, output, ONE, slack, budget).form(program) for output in outputs]
        return f"{compile(program.function(forms)).neurons:,} neurons"
    except TimeoutError:
        return f"over {BASELINE_SECONDS} s"
    except Refusal:
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def intervals(path: Path) -> list[dict[str, object]]:
    """A lookup table as regions."""
    from relumax.core.rational import exact

    knots = sorted(tuple(map(exact, line.split(","))) for line in path.read_text().splitlines())
    regions: list[dict[str, object]] = []
    for (left, low), (right, high) in pairwise(knots):
        slope = (high - low) / (right - left)
        regions.append({"A": [-1, 1], "b": [-left, right], "K": [slope], "k": [low - slope * left]})
    return regions


def main(words: list[str]) -> None:
    if words[:1] == [_BASELINE]:
        print(baseline(Path(words[1])))
        return
    wanted = [word.lower() for word in words]
    works = [w for w in WORKS if not wanted or any(word in w.name.lower() for word in wanted)]
    if not works:
        raise SystemExit(f"No row matches. The rows: {'; '.join(work.name for work in WORKS)}")
    with tempfile.TemporaryDirectory() as scratch:
        columns = ["Work", "Layers", "Neurons", "Seconds", "Peak MB", "`prove`", "Baseline"]
        table(columns, (row(work, Path(scratch)) for work in works))


if __name__ == "__main__":
    main(sys.argv[1:])
