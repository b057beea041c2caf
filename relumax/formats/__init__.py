"""Network files. The extension picks a module from `_FORMATS`, which loads only when used.

The module has `write(network, path, storage)`, and if it is among the `READERS`, `read(path,
**options)`. It may also have `companions(path, claim)`, the files that it writes beside the path;
`data_files(path)`, those that it reads beside it; and `advice(written, path)`, notes for the user.
"""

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
from relumax.formats.loaded import Loaded, MaxNetwork
from relumax.formats.storage import Claim, Storage, Written

_FORMATS = {
    ".onnx": "onnx_format",
    ".json": "exact_json",
    ".npz": "npz",
    ".nnet": "nnet",
    ".tex": "tex",
    **dict.fromkeys([".svg", ".pdf", ".png", ".tikz"], "drawing"),
    ".smt2": "smtlib",
    ".vnnlib": "vnnlib",
}
READERS = ".onnx", ".json", ".npz", ".nnet"


@checked
def load(path: PathLike) -> Network:
    """The network in a file, exactly as stored. Skip connections become carries."""
    return read(path).network


def read(
    path: PathLike,
    *,
    any_bends: bool = False,
    max_network: MaxNetwork | None = None,
    any_tail: bool = False,
) -> Loaded:
    """The network in a file, with what else the file tells.

    With `any_bends`, an ONNX graph may have any piecewise linear operators, and several inputs and
    outputs. Each maximum becomes a binary tree, or what `max_network` gives. With `any_tail`,
    it may end in any operators, which are set aside.
    """
    path = Path(path)
    module = _module(extension(path, READERS, "read"))
    with reading(path, "a network file"):
        return module.read(path, any_bends=any_bends, max_network=max_network, any_tail=any_tail)


def write(network: Network, path: Path, storage: Storage) -> Written:
    with writing(network, path, storage) as (written, _):
        return written


@contextmanager
def writing(network: Network, path: Path, storage: Storage) -> Iterator[tuple[Written, Path]]:
    """What was written, and the scratch file. That moves into place unless the block fails."""
    module = _module(extension(path, _FORMATS, "write"))
    with staged(path) as scratch:
        written = module.write(network, scratch, storage)
        advice = module.advice(written, path) if hasattr(module, "advice") else ()
        yield replace(written, notes=(*written.notes, *advice)), scratch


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
    module = _module(extension(path, _FORMATS, "write"))
    companions = module.companions(path, claim or Claim()) if hasattr(module, "companions") else ()
    return [path, *companions]


def input_files(*given: object) -> Iterator[Path]:
    """The files that these arguments name, with each model's external data, for `check_outputs`.
    Whatever is no path to a file, such as an expression or None, is passed over."""
    for each in given:
        if isinstance(each, list | tuple):
            yield from input_files(*each)
        elif isinstance(each, str | os.PathLike) and os.path.isfile(each):
            path = Path(each)
            yield path
            suffix = path.suffix.lower()
            if suffix in READERS and hasattr(_module(suffix), "data_files"):
                yield from _module(suffix).data_files(path)


def _module(suffix: str) -> ModuleType:
    return import_module(f"{__name__}.{_FORMATS[suffix]}")
