"""Write the generated parts of the docs: the pictures and the table of records."""

import json
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from math import factorial
from pathlib import Path
from tempfile import TemporaryDirectory

import mpc
from measure import relumax, table

from relumax import build, stats
from relumax.construct import bounds

DOCS = Path(__file__).resolve().parent.parent / "docs"
PICTURES = [
    "build --n 5 --method paper --out images/max5.png",
    "stats --range 3..250 --plot images/depth.png",
    "geometry subdivide --dim 3 --out images/figure1.png",
]


@dataclass(frozen=True)
class Record:
    n: int
    depth: int
    weights: str

    @property
    def flags(self) -> str:
        return f"`--n {self.n} --depth {self.depth} --weights {self.weights}`"


@dataclass(frozen=True)
class Count:
    """The cells of a record's row that come from building it."""

    layers: int
    neurons: int
    tree: str
    lower_bound: str


RECORDS = [
    Record(n=5, depth=2, weights="dyadic"),
    Record(n=6, depth=2, weights="rational"),
    Record(n=7, depth=2, weights="rational"),
    Record(n=8, depth=2, weights="rational"),
    Record(n=9, depth=2, weights="rational"),
    Record(n=10, depth=2, weights="rational"),
    Record(n=11, depth=3, weights="dyadic"),
    Record(n=18, depth=3, weights="rational"),
    Record(n=19, depth=3, weights="rational"),
    Record(n=29, depth=3, weights="rational"),
    Record(n=29, depth=4, weights="rational"),
    Record(n=29, depth=4, weights="dyadic"),
    Record(n=54, depth=4, weights="rational"),
    Record(n=83, depth=5, weights="rational"),
    Record(n=83, depth=5, weights="dyadic"),
    Record(n=245, depth=6, weights="rational"),
    Record(n=250, depth=7, weights="rational"),
    Record(n=10000, depth=10, weights="rational"),
]
FIRST_UNBUILT = 9
"""From here on, two layers pass the size limit, and are counted from the identity's orbits."""
PUBLISHED_NEURONS = {5: "16 neurons [1]", 6: "58 neurons [2]", 7: "253,606 neurons [3]"}
"""The fewest published for each n in two layers, with the number of its source on the page."""
PUBLISHED_ORBITS = {8: 69, 9: 337, 10: 402}
"""The column "Support size" in Table 3 of arXiv:2607.21651v2."""


def most_hinges(n: int) -> int:
    """Appendix C of arXiv:2607.21651v2: an orbit has at most one hinge for each permutation."""
    return PUBLISHED_ORBITS[n] * factorial(n)


def published(n: int, depth: int) -> str:
    if depth == 2 and n in PUBLISHED_NEURONS:
        return PUBLISHED_NEURONS[n]
    if depth == 2:
        return f"at most {most_hinges(n):,} hinges [4]"
    if depth == bounds.paper_depth(n):
        return f"9^{bounds.paper_exponent(n)} terms [6]"
    return ""


def count(record: Record) -> Count:
    tree = build(record.n, method="tree")
    if record.depth == 2 and record.n >= FIRST_UNBUILT:
        (row,) = stats(record.n, depth=record.depth, weights=record.weights)
        depth, neurons, denominators = row.hidden_layers, row.neurons, None
    else:
        ours = build(record.n, depth=record.depth, weights=record.weights)
        depth, neurons, denominators = ours.depth, ours.neurons, ours.denominators
    bound = bounds.lower_bound(record.n, denominators)
    return Count(
        layers=depth,
        neurons=neurons,
        tree=f"{tree.depth}, {tree.neurons:,}",
        lower_bound=f"{bound.depth} ({bound.weights.removesuffix(' weights')})",
    )


def record_row(record: Record, ours: Count) -> list[object]:
    theirs = published(record.n, record.depth)
    return [record.flags, ours.layers, ours.neurons, theirs, ours.tree, ours.lower_bound]


def with_records(page: str, counts: dict[Record, Count]) -> str:
    """The page, with a new table of records in place of its old one."""
    columns = ["Flags", "Layers", "Neurons", "Published", "Tree: layers, neurons", "Lower bound"]
    with redirect_stdout(StringIO()) as records:
        table(columns, [record_row(record, counts[record]) for record in RECORDS])
    start = page.index(f"| {columns[0]} |")
    _, rest = page[start:].split("\n\n", maxsplit=1)
    return page[:start] + records.getvalue() + rest


def draw_mpc_law() -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "mpc.json").write_text(json.dumps(mpc.double_integrator()), encoding="utf-8")
        words = "compile mpc.json --vars position,speed --plot"
        relumax(Path(folder), words, str(DOCS / "images" / "mpc.png"))


if __name__ == "__main__":
    draw_mpc_law()
    for words in PICTURES:
        relumax(DOCS, words)
    counts = {record: count(record) for record in RECORDS}
    results = DOCS / "results.md"
    results.write_text(with_records(results.read_text(encoding="utf-8"), counts), encoding="utf-8")
