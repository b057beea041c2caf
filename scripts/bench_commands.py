"""Whole-process time and memory of the main commands, and rows per second in onnxruntime."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Run, fastest, python, relumax, table, two_digits
from onnx import TensorProto, helper

from relumax import build, save
from relumax.formats.onnx.runtime import Session

BATCH_ROWS = 1024
"""Enough that the cost of a call to onnxruntime does not count."""
REPEATS = 5
"""The first runs of a session are slow, as it allocates its memory."""

REQUESTS = [
    *("29", "245", "10000", "10000 --method tree"),
    *("8 --depth 2", "29 --depth 3", "29 --method paper", "83 --weights dyadic"),
]
GEOMETRY = [
    "newton --equation-2",
    "subdivide --dim 3 --out a.png",
    "subdivide --dim 4 --out a.json",
    "derive a.json --out a.onnx",
    "subdivide --dim 6",
]


def commands(folder: Path) -> Iterator[list[object]]:
    def row(name: str, run: Run) -> list[object]:
        return [name, f"{run.seconds:.2f}", round(run.megabytes)]

    yield row("baseline: import onnx, onnxruntime", python(folder, "-c", "import onnx,onnxruntime"))
    for words in "--help", "stats --range 3..250":
        yield row(f"`{words}`", relumax(folder, words))
    refused = "build --n 1000000"
    yield row(f"`{refused}` (refused)", relumax(folder, refused, status=2))
    for request in REQUESTS:
        yield row(f"`build --n {request}`", relumax(folder, f"build --n {request} --out a.onnx"))
        yield row("`verify --no-prove` of that", relumax(folder, "verify a.onnx --no-prove"))
    for words in GEOMETRY:
        yield row(f"`geometry {words}`", relumax(folder, f"geometry {words}"))


def reduce_max(n: int) -> bytes:
    """The baseline: ONNX's own operator, in the opset and IR version that we write."""
    x = helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["batch", n])
    y = helper.make_tensor_value_info("y", TensorProto.DOUBLE, ["batch", 1])
    node = helper.make_node("ReduceMax", ["x"], ["y"], axes=[1])
    graph = helper.make_graph([node], "max", [x], [y])
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString()


def rows_per_second(model: Path | bytes, rows: np.ndarray) -> int:
    session = Session(model)
    seconds = fastest(lambda: session.run({"x": rows}), REPEATS)
    return two_digits(len(rows) / seconds)


def throughput(folder: Path) -> Iterator[list[object]]:
    path = folder / "a.onnx"
    for n in 29, 245:
        rows = np.random.default_rng(0).standard_normal((BATCH_ROWS, n))
        rates = []
        for method in "auto", "tree":
            for layout in "dense", "compact":
                save(build(n, method=method), path, layout=layout)
                rates.append(rows_per_second(path, rows))
        yield [n, *rates, rows_per_second(reduce_max(n), rows)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table(["Command", "Seconds", "Peak MB"], commands(Path(scratch)))
        columns = ["n", "Dense", "Compact", "Tree, dense", "Tree, compact", "ReduceMax"]
        table(columns, throughput(Path(scratch)))
