"""Our proof, and the standalone check of its certificate, beside z3 on the same claims.

The times are of the processor. Ours leaves out starting Python and reading the two sides.
Words on the command line pick the claims whose names hold them.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import bench_compile
import numpy as np
from measure import table

import relumax
from relumax import checker
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved
from relumax.core.equation_2 import EQUATION_2
from relumax.proving import decide
from relumax.sources import read

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.proving import examples

OUR_SECONDS = 900
Z3_SECONDS = 20
"""Most claims run into this limit, so it sets the length of the benchmark."""

BUILDS = [
    (5, {}),
    (6, {"depth": 2}),
    (7, {"depth": 2}),
    (11, {}),
    (29, {}),
    (54, {"depth": 4}),
    (245, {}),
    (10000, {}),
    (11, {"method": "paper"}),
    (29, {"method": "paper"}),
]


def is_wanted(name: str) -> bool:
    return all(word in name for word in sys.argv[1:])


def claims(folder: Path) -> Iterator[tuple[str, Equality]]:
    yield "equation (2), typed", Equality.to_max(relumax.Function.parse(EQUATION_2))
    deep = examples.random_network([5, 50, 50, 50, 50, 50, 50, 5])
    yield "six layers of 50, in disguise", Equality(deep, examples.disguised(deep))
    for sorter in examples.odd_even_mergesort, examples.bitonic_sort:
        top = examples.top_output(64, sorter(64))
        yield f"top of 64, {sorter.__name__.replace('_', ' ')}", Equality.to_max(top)
    for source in compiled_sources(folder):
        if is_wanted(name := f"compiled: {source.name}"):
            path = folder / source.argument
            function = read(path if path.suffix else source.argument).function
            yield name, Equality(relumax.compile(function), function)
    for n, options in BUILDS:
        flags = "".join(f" --{flag} {value}" for flag, value in options.items())
        if is_wanted(name := f"`build --n {n}{flags}`"):
            yield name, Equality.to_max(relumax.build(n, **options))


def compiled_sources(folder: Path) -> Iterator[bench_compile.Source]:
    yield bench_compile.tangents(folder, np.random.default_rng(1), pieces=25, d=4)
    yield from bench_compile.sources(folder)


def child_seconds(command: list[str | Path], limit: float) -> tuple[float, str]:
    """The processor time and the output of a program; it is killed at the limit."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def limited() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))

    before = used()
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limited)
    return used() - before, result.stdout


def by_checker(outcome: Proved, folder: Path) -> str:
    with (folder / "proof.json").open("w") as file:
        json.dump(outcome.certificate, file)
    command = [sys.executable, "-I", "-S", checker.__file__, folder / "proof.json"]
    seconds, output = child_seconds(command, 2 * OUR_SECONDS)
    if output.startswith("REJECTED"):
        raise SystemExit(output)
    return f"{seconds:.2f}" if output else f"over {2 * OUR_SECONDS:,}"


def by_z3(equality: Equality, folder: Path) -> str:
    def as_network(side: relumax.Function | relumax.Network) -> relumax.Network:
        return side if isinstance(side, relumax.Network) else relumax.compile(side, depth=99)

    against = None if equality.is_about_max else as_network(equality.right)
    relumax.save(as_network(equality.left), folder / "a.smt2", claim=relumax.Claim(against))
    program = Path(sys.executable).with_name("z3")
    seconds, output = child_seconds([program, folder / "a.smt2"], Z3_SECONDS)
    if output.startswith("sat"):
        raise SystemExit("z3 refutes a true claim")
    return f"{seconds:.2f}" if output.startswith("unsat") else f"over {Z3_SECONDS}"


def rows(folder: Path) -> Iterator[list[object]]:
    for name, equality in claims(folder):
        if not is_wanted(name):
            continue
        start = time.process_time()
        outcome = decide(equality, Deadline(OUR_SECONDS), needs_certificate=True)
        seconds = time.process_time() - start
        if isinstance(outcome, Proved) and outcome.certificate:
            ours = [f"{seconds:.2f}", by_checker(outcome, folder)]
        else:
            ours = ["no certificate", ""]
        yield [name, outcome.method, *ours, by_z3(equality, folder)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table(["Claim", "Method", "Proof, s", "Checker alone, s", "z3, s"], rows(Path(scratch)))
