"""The .onnx format, as the table of formats uses it. The work is done in onnx/."""

from pathlib import Path

from relumax.core.files import reading
from relumax.formats import plain_command
from relumax.formats.loaded import Loaded, MaxNetwork
from relumax.formats.onnx import agreement, file, reader
from relumax.formats.onnx.writer import write as write
from relumax.formats.storage import Written


def read(path: Path, any_bends: bool, max_network: MaxNetwork | None, any_tail: bool) -> Loaded:
    loaded = reader.read(path, any_bends, max_network, any_tail)
    return agreement.cross_checked(loaded, loaded.ends)


def data_files(path: Path) -> list[Path]:
    with reading(path, "an ONNX model"):
        return list(file.data_files(file.open_model(path)[0], path))


def advice(written: Written, path: Path) -> list[str]:
    if written.layout != "dense" or set(written.network.divisors) == {1}:
        return []
    return [
        "It ends in a Div, which Marabou, OMLT and gurobi-machinelearning refuse. They "
        f"load the result of: {plain_command(path)}"
    ]
