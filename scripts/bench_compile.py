"""Compiling at the least depth, beside the direct translation. Times are of the whole process."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from measure import relumax, table

from relumax import Network, save

DIRECT = "--depth 99"
"""More layers than any source here can use, which gives the direct translation."""
FLAT = ""
"""The least depth is the default."""


@dataclass(frozen=True)
class Source:
    name: str
    argument: str
    """A file's name or an expression, for `compile` and `--against`."""


def tangents(folder: Path, rng: np.random.Generator, pieces: int, d: int) -> Source:
    """The tangents a.x - |a|^2 / 2 of the paraboloid |x|^2 / 2, so each piece wins somewhere."""
    # With 4 decimals in a gradient, 9 hold its constant exactly.
    gradients = rng.standard_normal((pieces, d)).round(4)
    constants = -(gradients**2).sum(axis=1) / 2
    np.savetxt(folder / "f.csv", np.column_stack([gradients, constants]), fmt="%.9f", delimiter=",")
    return Source(f"{pieces:,} pieces, d = {d}", "f.csv")


def random_network(folder: Path, rng: np.random.Generator, sizes: list[int]) -> Source:
    layers = []
    for inputs, outputs in pairwise(sizes):
        weights = rng.standard_normal((outputs, inputs))
        biases = rng.standard_normal(outputs)
        layers.append((weights, biases))
    save(Network.from_dense(layers), folder / "deep.onnx")
    return Source(f"random {'-'.join(map(str, sizes))} network", "deep.onnx")


def median_of_five() -> Source:
    """The median is the largest of the minima of three."""
    minima = [f"min({','.join(triple)})" for triple in combinations("abcde", 3)]
    return Source("median of five", f"max({','.join(minima)})")


def sources(folder: Path) -> Iterator[Source]:
    """Each overwrites the file of the one before, so use it before asking for the next."""
    rng = np.random.default_rng(0)
    yield tangents(folder, rng, pieces=1000, d=2)
    yield tangents(folder, rng, pieces=10000, d=2)
    yield tangents(folder, rng, pieces=50, d=4)
    yield random_network(folder, rng, [2, 6, 6, 6, 1])
    yield random_network(folder, rng, [2, 16, 16, 16, 16, 1])
    yield median_of_five()


def rows(folder: Path) -> Iterator[list[object]]:
    for source in sources(folder):
        cells: list[object] = [source.name]
        for flags in DIRECT, FLAT:
            run = relumax(folder, f"compile {source.argument} {flags} --out f.onnx --json")
            cells += [run.json["hidden_layers"], run.json["neurons"], f"{run.seconds:.1f}"]
        words = f"verify f.onnx --against {source.argument} --json"
        report = relumax(folder, words, status=None).json  # a large network may stay undecided
        yield [*cells, report["verdict"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        columns = ["Function", "Direct: layers", "Neurons", "Seconds"]
        table([*columns, "Flat: layers", "Neurons", "Seconds", "Verdict"], rows(Path(scratch)))
