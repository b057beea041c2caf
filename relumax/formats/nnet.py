"""The .nnet text format of Reluplex and Marabou (github.com/sisl/NNet)."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Context, Decimal
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Affine
from relumax.core.errors import InputError
from relumax.core.files import read_text
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, exact, odd_part
from relumax.formats.floats import check_dense, rounded
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Storage, Written

MAX_BYTES = 2**28
MARABOU_LINE_BYTES = 40_959  # its reader's buffer, less the closing zero
_WIDE = exact(3.4e38)  # the format must limit each input; float32's range stands for no limit
_ENTRY_BYTES = 5  # about the least that a weight takes, as in "-1.0,"
_SHORT = 20  # significant bits; a rounded float32 has up to 24
# Under this comment, the shortest decimal of a float64 stands for that float64. In full it could
# take three times the digits, and Marabou reads only short lines.
_OUR_MARK = "// A ReLU network, written by relumax."

_Limits = list[tuple[Q, Q]]
"""The format clips each input to its range."""


def write(network: Network, path: Path, storage: Storage) -> Written:
    """The format has no division, so weights that need thirds are rounded."""
    limits, inner = _unclipped(network.undivided())
    check_dense(inner, _ENTRY_BYTES, MAX_BYTES // 2)
    written = rounded(_clipped(limits, inner.collapsed()), storage.dtype, "dense")
    limits, inner = _unclipped(written.network)
    n, sizes = inner.inputs, [inner.inputs, *inner.widths, inner.outputs]
    rows: list[Any] = [[len(sizes) - 1, n, sizes[-1], max(sizes)], sizes, [0]]
    rows += [*np.array(limits, dtype=float).T, [0.0] * (n + 1), [1.0] * (n + 1)]
    for weights, bias in map(Affine.dense, inner.factors):
        rows += [*weights, *bias[:, None]]
    lines = ["".join(f"{number}," for number in row) + "\n" for row in rows]
    title = f"{_OUR_MARK} Inputs and outputs are not normalised.\n"
    path.write_text(title + "".join(lines), encoding="utf-8", newline="\n")
    longest = max(map(len, lines))
    note = (
        f"Marabou cannot read this file: a line has {longest:,} bytes, and its limit is "
        f"{MARABOU_LINE_BYTES:,}. Give it .onnx, with --layout dense --dtype float32."
    )
    return replace(written, notes=(note,)) if longest > MARABOU_LINE_BYTES else written


def _clipped(limits: _Limits, network: Network) -> Network:
    """If there is any limit, with a layer of ReLU(x) - ReLU(-x) + ReLU(low - x) - ReLU(x - high).

    Between the limits that is x in floats too, however wide they are.
    """
    if set(limits) == {(-_WIDE, _WIDE)}:
        return network
    neurons: list[Form] = []
    sums: list[Form] = [{} for _ in limits]
    for i, (low, high) in enumerate(limits):
        for slope, bend, weight in (1, ZERO, 1), (-1, ZERO, -1), (-1, low, 1), (1, high, -1):
            if abs(bend) < _WIDE:
                sums[i][len(neurons)] = Q(weight)
                neurons.append({i: Q(slope), CONSTANT: -slope * bend})
    first, *others = network.layers
    clipping = Layer((Affine.from_rows(len(sums), neurons),))
    return Network(
        (clipping, Layer((Affine.from_rows(len(neurons), sums), *first.factors)), *others)
    )


def _unclipped(network: Network) -> tuple[_Limits, Network]:
    """The inverse of `_clipped`. Any other network has no limits."""
    if network.depth and len(network.layers[1].factors) > 1:
        first, second, *others = network.layers
        neurons = list(first.factors[-1].rows())
        limits = []
        for row in second.factors[0].rows():
            ends = {row[k]: row[k] * neurons[k].get(CONSTANT, ZERO) for k in sorted(row)[2:]}
            limits.append((ends.get(ONE, -_WIDE), ends.get(-ONE, _WIDE)))
        inner = Network((Layer(second.factors[1:]), *others))
        if all(low <= high for low, high in limits) and _clipped(limits, inner) == network:
            return limits, inner
    return [(-_WIDE, _WIDE)] * network.inputs, network


class _Lines:
    """The lines that hold numbers, taken one at a time."""

    def __init__(self, text: str) -> None:
        self._is_ours = text.startswith(_OUR_MARK)
        self._number = cache(self._read_number)
        contents = (line.partition("//")[0].replace(",", " ").strip() for line in text.splitlines())
        self.left = deque((place, content) for place, content in enumerate(contents, 1) if content)
        self.place = 0
        """The number of the line last taken."""
        self.from_floats = True
        """Whether each number so far could be a float64, printed to some length."""

    def words(self, what: str, *counts: int) -> list[str]:
        """The next line, which must have one of these lengths."""
        if not self.left:
            raise InputError(f"it ends before {what}.\nIf it was cut short, copy it again.")
        self.place, content = self.left.popleft()
        words = content.split()
        if len(words) not in counts:
            expected = " or ".join(f"{count:,}" for count in sorted(set(counts)))
            remedy = "Check that line against the layer sizes."
            if not self.left and len(words) < max(counts):
                remedy = "The file ends there; if it was cut short, copy it again."
            cause = f"{what}: {expected} numbers, not {len(words):,}"
            raise InputError(f"line {self.place:,} should hold {cause}.\n{remedy}")
        return words

    def numbers(self, what: str, *counts: int) -> list[Q]:
        return list(map(self._number, self.words(what, *counts)))

    def sizes(self, what: str, count: int) -> list[int]:
        numbers = self.numbers(what, count)
        if any(number.denominator != 1 for number in numbers):
            raise InputError(f"line {self.place:,} should hold {what}: whole numbers.")
        return list(map(int, numbers))

    def limit(self, word: str) -> Q:
        with suppress(ValueError):  # `_number` says what is wrong with it
            if abs(float(word)) >= _WIDE:
                return _WIDE if float(word) > 0 else -_WIDE
        return self._number(word)

    def _read_number(self, word: str) -> Q:
        try:
            value, nearest, decimal = exact(word), float(word), Decimal(word)
        except ValueError:
            raise InputError(
                f"line {self.place:,}: {word!r:.40} is not a finite decimal number.\n"
                "Write it like 2, -0.25 or 1e-3."
            ) from None
        if decimal == Decimal(repr(nearest)):
            return exact(nearest) if self._is_ours else value
        self.from_floats &= decimal == Context(len(decimal.as_tuple().digits)).plus(
            Decimal(nearest)
        )
        return value


def read(path: Path, **options: object) -> Loaded:
    lines = _Lines(read_text(path, MAX_BYTES))
    count, n, outputs, _ = lines.sizes("the header", 4)
    sizes = lines.sizes("the layer sizes", count + 1)
    if min(count, *sizes) < 1 or (sizes[0], sizes[-1]) != (n, outputs):
        raise InputError("its header and its layer sizes disagree. Mend it, or write it again.")
    lines.words("the unused flag", 1)
    lows = list(map(lines.limit, lines.words("the least inputs", n)))
    limits = list(zip(lows, map(lines.limit, lines.words("the greatest inputs", n)), strict=True))
    for number, (low, high) in enumerate(limits, 1):
        if low > high or low == _WIDE or high == -_WIDE:
            raise InputError(
                f"the limits of input {number} leave it no value.\n"
                f"Line {lines.place:,} holds the greatest inputs, and the one before it the least."
            )
    # After the numbers of the inputs, tools write nothing, one for all outputs, or one for each.
    means = lines.numbers("the means", n, n + 1, n + outputs)
    ranges = lines.numbers("the ranges, one for each mean", len(means))
    if not all(ranges):
        raise InputError("one of its ranges is 0. Use 1 for an input that is not normalised.")
    layers = [[_layer(lines, number, *ends)] for number, ends in enumerate(pairwise(sizes), 1)]
    if lines.left:
        raise InputError(f"{len(lines.left):,} lines follow its last layer. Check the layer sizes.")
    # The layers take (x - mean) / range, and their output y stands for y * range + mean.
    scalings = list(zip(ranges, means, strict=True))
    if set(scalings) != {(ONE, ZERO)}:
        layers[0].insert(0, _scaling([(1 / size, -mean / size) for size, mean in scalings[:n]]))
        of_outputs = scalings[n:] or [(ONE, ZERO)]
        layers[-1].append(_scaling(of_outputs * (outputs // len(of_outputs))))
    network = Network(tuple(Layer(tuple(factors)) for factors in layers))
    clipped = _clipped(limits, network)
    notes = () if clipped is network else ("Inputs are clipped to its limits, by one more layer.",)
    loaded = Loaded(clipped, network.widths, layout="dense", notes=notes)
    return replace(loaded, **_float_types(network)) if lines.from_floats else loaded


def _layer(lines: _Lines, number: int, inputs: int, size: int) -> Affine:
    weights = [lines.numbers(f"a row of layer {number}", inputs) for _ in range(size)]
    bias = lines.numbers(f"the biases of layer {number}", 1, size)  # one to a line, or all on one
    while len(bias) < size:
        bias += lines.numbers(f"a bias of layer {number}", 1)
    return Affine.from_dense(np.array(weights, dtype=object), np.array(bias, dtype=object))


def _scaling(scalings: Sequence[tuple[Q, Q]]) -> Affine:
    rows = [{i: factor, CONSTANT: shift} for i, (factor, shift) in enumerate(scalings)]
    return Affine.from_rows(len(rows), rows)


def _float_types(network: Network) -> dict[str, Any]:
    """The file does not say which type its numbers were printed from, but they show it."""
    floats = [float(v) for factor in network.factors for v in factor.values if abs(v) < _WIDE]
    dtype = "float32" if all(float(np.float32(value)) == value for value in floats) else "float64"
    # Short numbers say nothing about the type. Long ones were rounded to it, and are tested in it.
    numerators = (value.as_integer_ratio()[0] for value in floats if value)
    is_rounded = any(odd_part(numerator).bit_length() > _SHORT for numerator in numerators)
    return {"dtype": dtype, "arithmetic": dtype if is_rounded else "float64"}
