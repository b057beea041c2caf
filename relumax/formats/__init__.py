"""Network files. The extension picks the format; each format's module loads only when used."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from relumax.core.arguments import checked
from relumax.core.files import PathLike, extension, reading, staged
from relumax.core.network import Network
from relumax.formats.records import Claim, Loaded, MaxNetwork, Storage, Written

READERS = {".onnx": "onnx.reader", ".json": "exact_json", ".npz": "npz", ".nnet": "nnet"}
WRITERS = {
    ".onnx": "onnx.writer",
    ".json": "exact_json",
    ".npz": "npz",
    ".nnet": "nnet",
    ".tex": "tex",
    ".svg": "drawing",
    ".pdf": "drawing",
    ".png": "drawing",
    ".tikz": "drawing",
    ".smt2": "smt2",
    ".vnnlib": "vnnlib",
}


@checked
def load(path: PathLike) -> Network:
    """The network in a file, exactly as stored. Skip connections become carries."""
    return read(path).network


def read(
    path: PathLike, *, any_bends: bool = False, max_network: MaxNetwork | None = None
) -> Loaded:
    """The network in a file, with what else the file tells.

    With `any_bends`, an ONNX graph may have any piecewise linear operators, and several inputs and
    outputs. Each maximum becomes a binary tree, or what `max_network` gives.
    """
    path = Path(path)
    suffix = extension(path, READERS, "read")
    module = _module(READERS[suffix])
    with reading(path, "a network file"):
        if suffix != ".onnx":
            loaded: Loaded = module.read(path)
            return loaded
        loaded = module.read(path, any_bends, max_network)
        return _module("onnx.agreement").cross_checked(loaded, loaded.onnx)


def write(network: Network, path: Path, storage: Storage) -> Written:
    with writing(network, path, storage) as (written, _):
        return written


@contextmanager
def writing(network: Network, path: Path, storage: Storage) -> Iterator[tuple[Written, Path]]:
    """What was written, and the scratch file. That moves into place unless the block fails."""
    suffix = extension(path, WRITERS, "write")
    with staged(path) as scratch:
        written = _module(WRITERS[suffix]).write(network, scratch, storage)
        is_divided = any(divisor != 1 for divisor in written.network.divisors)
        if suffix == ".onnx" and written.layout == "dense" and is_divided:
            note = (
                "It ends in a Div, which Marabou, OMLT and gurobi-machinelearning refuse. They "
                f"load the result of: {plain_command(path)}"
            )
            written = replace(written, notes=(*written.notes, note))
        yield written, scratch


def plain_command(path: Path) -> str:
    """For an ONNX file: the command that leaves nothing but Gemm and Relu, in the one float type
    that Marabou's command line reads."""
    options = ["--layout", "plain", "--dtype", "float32"]
    plain = path.with_stem(f"{path.stem}-plain")
    return shlex.join(["relumax", "export", str(path), *options, "--out", str(plain)])


def output_files(path: Path | None, claim: Claim | None = None) -> list[Path]:
    """The files that a network takes at `path`, for `check_outputs`."""
    if path is None:
        return []
    if extension(path, WRITERS, "write") != ".vnnlib":
        return [path]
    return [path, *_module("vnnlib").companions(path, claim or Claim())]


def input_files(*given: object) -> Iterator[Path]:
    """The files that these arguments name, with each model's external data, for `check_outputs`.
    Whatever is no path to a file, such as an expression or None, is passed over."""
    for each in given:
        if isinstance(each, list | tuple):
            yield from input_files(*each)
        elif isinstance(each, str | os.PathLike) and os.path.isfile(each):
            path = Path(each)
            yield path
            if path.suffix.lower() == ".onnx":
                onnx_file = _module("onnx.file")
                with reading(path, "an ONNX model"):
                    data = onnx_file.data_files(onnx_file.open_model(path)[0], path)
                yield from data


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
