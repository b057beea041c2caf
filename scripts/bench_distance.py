"""Bounding the distance between two models, on one core, beside onnxsim's check.

    python scripts/bench_distance.py [--acas FOLDER] [WORD ...]

Only the rows whose first two cells hold one of the words are run, such as box3 or CNN. The folder
has ACAS Xu networks in ONNX, and box1.vnnlib, box3.vnnlib and box4.vnnlib. ResNet-18 is downloaded
as in bench_rewrite.py. Times leave out the start-up, and are the least, the median and the most.

onnxsim's verdicts are shown in its own words. Its "proved-congruence" holds each changed tensor to
the margin and then takes it as equal, so that verdict is no bound on the outputs.
"""

import argparse
import math
import multiprocessing
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import median

from measure import Run, python, relumax, table

SECONDS = 60  # the time limit of each proof
RADIUS = 1e-3  # around the image: about a quarter of one step of a pixel
ACAS_ROWS = [("box3", 0.01), ("box4", 0.01), ("box1", 0.05), ("box1", 0.01)]
CHECKER = Path(__file__).resolve().parents[1] / "relumax" / "checker.py"
MAX_BYTES = 4 * 2**30  # of onnxsim's address space, so that it cannot take the machine down

ONNXSIM = f"""
import json, resource, signal, sys, time
resource.setrlimit(resource.RLIMIT_AS, ({MAX_BYTES}, {MAX_BYTES}))
import numpy, onnx, z3
from onnxsim.certify import certify
signal.alarm({2 * SECONDS})  # its own limit is only looked at between its steps
start = time.perf_counter()
left, right = map(onnx.load, sys.argv[1:3])
for tensor in (*left.graph.input, *left.graph.output, *right.graph.input, *right.graph.output):
    tensor.type.tensor_type.shape.dim[0].dim_value = 1  # it needs a fixed batch
ranges = {{left.graph.input[0].name: tuple(numpy.load(sys.argv[3]))}}
report = certify(left, right, ranges, float(sys.argv[4]), 0, total_timeout_ms={1000 * SECONDS})
verdict = "/".join(sorted(set(report.outputs.values())))
print(json.dumps({{"verdict": verdict, "seconds": time.perf_counter() - start}}))
"""


def apart(write: Callable[..., None], *arguments: object) -> None:
    """Models are made in another process, since a child's peak memory starts at its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write, arguments)


def write_folded(model: Path) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(model.with_stem(f"{model.stem}_folded"))
    onnxruntime.InferenceSession(model, options)


def write_acas(networks: list[Path], folder: Path) -> None:
    """Each with its weights rounded to float16, and the boxes' ends for onnxsim."""
    import numpy as np
    import onnx

    from relumax import prove

    for network in networks:
        model = onnx.load(network)
        for tensor in model.graph.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT:
                rounded = onnx.numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32)
                tensor.CopyFrom(onnx.numpy_helper.from_array(rounded, tensor.name))
        onnx.save(model, folder / f"half_{network.name}")
    for box in {box for box, _ in ACAS_ROWS}:
        ends = prove(networks[0], networks[0], box=networks[0].with_name(f"{box}.vnnlib")).box
        np.save(folder / f"{box}.npy", np.array(ends, float).T)


def write_cnn(folder: Path) -> None:
    """Two blocks of Conv, BatchNormalization, Relu and MaxPool for MNIST, with random weights."""
    import numpy as np
    import onnx
    import onnx.parser

    rng = np.random.default_rng(0)
    weights, body, value, channels = {}, "", "x", 1
    for i, width in enumerate((8, 16)):
        weights[f"W{i}"] = rng.normal(0, math.sqrt(2 / (9 * channels)), (width, channels, 3, 3))
        for key in "Bsbmv":
            is_scale = key in "sv"
            drawn = rng.uniform(0.5, 1.5, width) if is_scale else rng.normal(0, 0.1, width)
            weights[f"{key}{i}"] = drawn
        body += f"""
            c{i} = Conv<pads=[1,1,1,1]>({value}, W{i}, B{i})
            n{i} = BatchNormalization(c{i}, s{i}, b{i}, m{i}, v{i})
            r{i} = Relu(n{i})
            p{i} = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r{i})"""
        value, channels = f"p{i}", width
    weights |= {"F": rng.normal(0, 1 / 28, (10, 784)), "G": rng.normal(0, 0.1, 10)}
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 13]>
        cnn (float[1,1,28,28] x) => (float[1,10] y) {{
            {body}
            flat = Flatten({value})
            y = Gemm<transB=1>(flat, F, G)
        }}""")
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(array), name))
    onnx.save(model, folder / "cnn.onnx")
    write_folded(folder / "cnn.onnx")
    np.save(folder / "pixels.npy", [0.0, 1.0])


def write_resnet(folder: Path) -> None:
    import numpy as np
    import onnx
    from bench_rewrite import IMAGE_SHAPE, resnet18

    onnx.save(resnet18(), folder / "resnet18.onnx")
    write_folded(folder / "resnet18.onnx")
    relumax(folder, "rewrite resnet18.onnx --out resnet18_relu.onnx")
    image = np.random.default_rng(0).standard_normal((1, *IMAGE_SHAPE)).astype(np.float32)
    np.save(folder / "image.npy", image)
    np.save(folder / "near_image.npy", [image - RADIUS, image + RADIUS])


def spread(values: list[float], digits: int) -> str:
    shown = values if len(values) == 1 else [min(values), median(values), max(values)]
    return " / ".join(f"{value:,.{digits}f}" for value in shown)


def counted(verdicts: list[str]) -> str:
    if len(verdicts) == 1:
        return verdicts[0]
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())


def costs(runs: list[Run], start_up: float) -> list[str]:
    seconds = [max(run.seconds - start_up, 0) for run in runs]
    return [spread(seconds, 2), spread([run.megabytes for run in runs], 0)]


@dataclass
class Bench:
    folder: Path
    networks: list[Path]
    written: set[Callable[..., None]] = field(default_factory=set)

    def need(self, write: Callable[..., None], *arguments: object) -> None:
        if write not in self.written:
            apart(write, *arguments, self.folder)
            self.written.add(write)

    def proved(self, pairs: list[list[str]], flags: list[str]) -> list[str]:
        words = f"prove --json --time-limit {SECONDS}"
        runs = [relumax(self.folder, words, *pair, *flags, status=None) for pair in pairs]
        reports = [run.json if run.output else {} for run in runs]
        verdicts = counted([report.get("verdict", "refused") for report in reports])
        bounds = [report["upper"] for report in reports if report.get("upper")]
        return [verdicts, f"{max(bounds):.2e}" if bounds else "", *costs(runs, start_up())]

    def by_onnxsim(self, pairs: list[list[str]], ends: str, margin: float) -> list[str]:
        runs = [
            python(self.folder, "-c", ONNXSIM, *pair, ends, str(margin), status=None)
            for pair in pairs
        ]
        reports = [
            run.json if run.output else {"verdict": "stopped", "seconds": run.seconds}
            for run in runs
        ]
        verdicts = counted([report["verdict"] for report in reports])
        return [verdicts, spread([report["seconds"] for report in reports], 2)]

    def acas_claims(self, box: str, margin: float) -> tuple[list[list[str]], list[str]]:
        self.need(write_acas, self.networks)
        pairs = [[str(network), f"half_{network.name}"] for network in self.networks]
        box_file = self.networks[0].with_name(f"{box}.vnnlib")
        return pairs, ["--box", str(box_file), "--within", str(margin)]

    def acas(self, box: str, margin: float) -> list[str]:
        pairs, flags = self.acas_claims(box, margin)
        return [*self.proved(pairs, flags), *self.by_onnxsim(pairs, f"{box}.npy", margin)]

    def lone_checker(self) -> list[str]:
        pairs, flags = self.acas_claims(*ACAS_ROWS[0])
        runs = []
        for pair in pairs:
            relumax(self.folder, "prove --certificate proof.json", *pair, *flags)
            runs.append(python(self.folder, "-I", "-S", str(CHECKER), "proof.json"))
        return [counted(["accepted"] * len(runs)), "", *costs(runs, 0), "", ""]

    def cnn(self, margin: float) -> list[str]:
        self.need(write_cnn)
        pairs = [["cnn.onnx", "cnn_folded.onnx"]]
        ours = self.proved(pairs, ["--box", "0..1", "--within", str(margin)])
        return [*ours, *self.by_onnxsim(pairs, "pixels.npy", margin)]

    def rewritten_resnet(self) -> list[str]:
        self.need(write_resnet)
        return [*self.proved([["resnet18.onnx", "resnet18_relu.onnx"]], []), "", ""]

    def folded_resnet(self, margin: float) -> list[str]:
        self.need(write_resnet)
        pairs = [["resnet18.onnx", "resnet18_folded.onnx"]]
        flags = ["--box", "image.npy", "--radius", str(RADIUS), "--within", str(margin)]
        return [*self.proved(pairs, flags), *self.by_onnxsim(pairs, "near_image.npy", margin)]

    def cases(self) -> Iterator[tuple[str, str, Callable[[], list[str]]]]:
        if self.networks:
            pair = "ACAS Xu, float16 weights"
            for box, margin in ACAS_ROWS:
                yield pair, f"`{box}` within {margin}", partial(self.acas, box, margin)
            yield "The lone checker", "`{}` within {}".format(*ACAS_ROWS[0]), self.lone_checker
        for margin in 1e-3, 4e-5:
            yield "CNN, folded", f"0..1 within {margin}", partial(self.cnn, margin)
        yield "ResNet-18, rewritten", "equal", self.rewritten_resnet
        yield "ResNet-18, folded", "near an image, within 0.01", partial(self.folded_resnet, 0.01)


@cache
def start_up() -> float:
    """Python, and the modules that a proof about two models loads."""
    modules = "relumax.cli.prove, relumax.verification.decision, onnx, scipy.spatial"
    return min(python(Path.cwd(), "-c", f"import {modules}").seconds for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--acas", type=Path, help="the folder of networks and boxes")
    parser.add_argument("words", nargs="*", help="that pick rows")
    options = parser.parse_args()
    networks = sorted(options.acas.resolve().glob("*.onnx")) if options.acas else []
    if options.acas and not networks:
        parser.error(f"{options.acas} has no .onnx file")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    words = [word.lower() for word in options.words] or [""]
    with tempfile.TemporaryDirectory() as scratch:
        rows = (
            [pair, claim, *run()]
            for pair, claim, run in Bench(Path(scratch), networks).cases()
            if any(word in f"{pair} {claim}".lower() for word in words)
        )
        table(["Pair", "Claim", "Result", "Bound", "Seconds", "MB", "onnxsim", "Its seconds"], rows)
    print(f"Start-up: {start_up():.2f} s.")


if __name__ == "__main__":
    main()
