"""The .npz format: dense matrices under the names that torch.nn.Sequential gives its own."""

import zipfile
import zlib
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from relumax.core.affine import Affine, Array
from relumax.core.errors import InputError, first_line
from relumax.core.files import checked_size
from relumax.core.network import Layer, Network
from relumax.core.rational import exact
from relumax.formats.documents import check_version_number
from relumax.formats.floats import DENSE_MAX_BYTES, MEGABYTE, in_floats
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Storage, Written

VERSION = 1
_MAX_UNPACKED = DENSE_MAX_BYTES + 16 * MEGABYTE  # room for the divisors and the headers
_STRIDE = 2  # Sequential numbers the ReLUs too, so the linear layers are 0, 2, 4, ...


def write(network: Network, path: Path, storage: Storage) -> Written:
    written = in_floats(network, Storage(storage.dtype, "dense"))
    arrays: dict[str, Any] = {"format_version": np.array(VERSION)}
    for index, factor in enumerate(written.network.factors):
        weight, bias = factor.dense()
        arrays[f"{_STRIDE * index}.weight"] = weight.astype(storage.dtype)
        arrays[f"{_STRIDE * index}.bias"] = bias.astype(storage.dtype)
    arrays["divisors"] = np.array([float(d) for d in written.network.divisors], storage.dtype)
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
    return written


def read(path: Path, **options: object) -> Loaded:
    arrays = _arrays(path)
    version = arrays.pop("format_version", np.array(VERSION)).squeeze().tolist()
    check_version_number(version, "the .npz format", VERSION)
    floats = [array.dtype for array in arrays.values() if array.dtype.kind == "f"]
    dtype = np.result_type(*floats).name if floats else None
    divisors = tuple(map(exact, arrays.pop("divisors", np.empty(0)).ravel().tolist()))
    layers = []
    for number in range(0, _STRIDE * len(arrays), _STRIDE):
        if f"{number}.weight" not in arrays:
            break
        weight, bias = arrays.pop(f"{number}.weight"), arrays.pop(f"{number}.bias", None)
        layers.append(Layer((Affine.from_dense(weight, bias),)))
    if arrays or not layers:
        cause = f"{min(arrays)!r:.40} is unknown or misnumbered" if arrays else "it has no weights"
        raise InputError(f"{cause}.\nName the arrays 0.weight, 0.bias, 2.weight, 2.bias, ...")
    network = Network(tuple(layers), divisors)
    arithmetic = "float32" if dtype in ("float32", "float16") else "float64"
    return Loaded(network, network.widths, dtype=dtype, arithmetic=arithmetic, layout="dense")


def _arrays(path: Path) -> dict[str, Array]:
    checked_size(path, _MAX_UNPACKED)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(_declared_bytes(archive, name) for name in archive.namelist()) > _MAX_UNPACKED:
                limit = DENSE_MAX_BYTES // MEGABYTE
                raise InputError(f"it declares more than {limit:,} MB of arrays.")
        with np.load(path, allow_pickle=False) as file:
            return {name: file[name] for name in file.files}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"not an .npz file ({first_line(error)}).\nWrite it again.") from None


def _declared_bytes(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        major, _ = read_magic(member)
        header = read_array_header_2_0 if major > 1 else read_array_header_1_0
        shape, _, dtype = header(member)
    is_version_text = name == "format_version.npy" and dtype.kind == "U"
    is_number = dtype.kind in "fiu" and dtype.itemsize <= np.dtype(np.float64).itemsize
    if not is_version_text and not is_number:
        raise InputError(f"the array {name!r:.40} holds {dtype}; store floats or integers.")
    return prod(max(size, 1) for size in shape) * dtype.itemsize
