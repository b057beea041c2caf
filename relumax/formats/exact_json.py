"""The .json format: sparse, exact and versioned. docs/formats.md describes it."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Affine, objects, tabulate
from relumax.core.errors import InputError
from relumax.core.network import MAX_INPUTS, Layer, Network
from relumax.core.rational import CONSTANT, MAX_DIGITS, Form, Q, exact
from relumax.formats.documents import check_keys, check_version, read_json, whole_number
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Storage, Written

FORMAT = "relumax-network"
VERSION = 1
MAX_BYTES = 2**30
# The affine part of a mesh sums thousands of cells, each with a denominator of its own. This is
# enough for far more cells than we can compile, and takes about a second to read.
_MAX_LENGTH = 10_000_000
_FRACTION = re.compile(r"-?\d+(/0*[1-9]\d*)?", re.ASCII)


def write(network: Network, path: Path, storage: Storage) -> Written:
    head = {"format": FORMAT, "version": VERSION, "inputs": network.inputs}
    head["divisors"] = [str(divisor) for divisor in network.divisors]
    layers = (",".join(map(_factor_text, layer.factors)) for layer in network.layers)
    body = ",".join(f'\n  {{"factors": [{factors}]}}' for factors in layers)
    path.write_text(f'{json.dumps(head)[:-1]},\n "layers": [{body}]}}\n', "utf-8", newline="\n")
    return Written(network)


def _factor_text(factor: Affine) -> str:
    rows = ",\n    ".join(map(_row_text, factor.rows()))
    return f'\n   {{"rows": [\n    {rows}]}}'


def _row_text(row: Form) -> str:
    entries = (f'"{"bias" if column == CONSTANT else column}": "{c}"' for column, c in row.items())
    return f"{{{', '.join(entries)}}}"


def read(path: Path, **options: object) -> Loaded:
    return parse_network(read_json(path, MAX_BYTES))


def parse_network(document: dict[str, Any]) -> Loaded:
    if "hinges" in document:
        raise InputError("this is an identity.\n`relumax export` writes its network.")
    if "regions" in document:
        raise InputError("this is a law, given by regions.\n`relumax compile` writes its network.")
    check_version(document, FORMAT, VERSION)
    check_keys(document, "format", "version", "inputs", "divisors", "layers")
    size = whole_number(document["inputs"], '"inputs"')
    if not 1 <= size <= MAX_INPUTS:
        raise InputError(f'"inputs" is {size!r:.20}; it must be from 1 to {MAX_INPUTS:,}.')
    layers = []
    for layer in document["layers"]:
        check_keys(layer, "factors")
        factors = []
        for factor in layer["factors"]:
            check_keys(factor, "rows")
            factors.append(_factor(size, factor["rows"]))
            size = factors[-1].outputs
        layers.append(Layer(tuple(factors)))
    divisors = tuple(exact(_if_long(divisor)) for divisor in document.get("divisors", ()))
    return Loaded.of(Network(tuple(layers), divisors))


def _if_long(value: Any) -> Any:
    """The number, if it is written as we do and is too long for `exact`; or else unchanged."""
    is_long = isinstance(value, str) and MAX_DIGITS < len(value) <= _MAX_LENGTH
    return Q(value) if is_long and _FRACTION.fullmatch(value) else value


def _factor(inputs: int, rows: list[dict[str, Any]]) -> Affine:
    keys = [key for row in rows for key in row]
    columns = np.array([CONSTANT if key == "bias" else int(key) for key in keys], dtype=np.int64)
    for index in np.flatnonzero((columns < 0) | (columns >= inputs)).tolist():
        if keys[index] != "bias":
            raise InputError(f"a row reads column {keys[index]:.20}, outside 0..{inputs - 1}.")
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    codes, values = tabulate(objects(_if_long(value) for row in rows for value in row.values()))
    return Affine.from_entries((len(rows), inputs), owners, columns, codes, values)
