"""The .nnet text format of Reluplex and Marabou (github.com/sisl/NNet)."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context, Decimal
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
_WIDE = 3.4e38  # the format must give a range for each input; this is float32's
_ENTRY_BYTES = 5  # about the least that a weight takes, as in "-1.0,"
_SHORT = 20  # significant bits; a rounded float32 has up to 24
# Under this comment, the shortest decimal of a float64 stands for that float64. In full it could
# take three times the digits, and Marabou reads only short lines.
_OUR_MARK = "// A ReLU network, written by relumax."


def write(network: Network, path: Path, storage: Storage) -> Written:
    """The format has no division, so weights that need thirds are rounded."""
    limits, inner = _unclipped(network.undivided())
    check_dense(inner, _ENTRY_BYTES, MAX_BYTES // 2)
    written = rounded(limits.before(inner.collapsed()), storage.dtype, "dense")
    limits, inner = _unclipped(written.network)
    n, sizes = inner.inputs, [inner.inputs, *inner.widths, inner.outputs]
    header = [[len(sizes) - 1, n, sizes[-1], max(sizes)], sizes, [0]]
    low = [-_WIDE if end is None else float(end) for end in limits.low]
    high = [_WIDE if end is None else float(end) for end in limits.high]
    rows: list[Any] = [*header, low, high, [0.0] * (n + 1), [1.0] * (n + 1)]
    for weights, bias in map(Affine.dense, inner.factors):
        rows += [*weights, *bias[:, None]]
    longest = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{_OUR_MARK} Inputs and outputs are not normalised.\n")
        for row in rows:
            line = "".join(f"{number}," for number in row) + "\n"
            longest = max(longest, len(line))
            file.write(line)
    if longest <= MARABOU_LINE_BYTES:
        return written
    note = (
        f"Marabou cannot read this file: a line has {longest:,} bytes, and its limit is "
        f"{MARABOU_LINE_BYTES:,}. Give it .onnx, with --layout dense --dtype float32."
    )
    return replace(written, notes=(note,))


@dataclass(frozen=True)
class _Limits:
    """The format clips each input to its range. None is no limit."""

    low: list[Q | None]
    high: list[Q | None]

    def before(self, network: Network) -> Network:
        """With a layer that clips the inputs, if any has a limit."""
        if all(end is None for end in (*self.low, *self.high)):
            return network
        neurons, clipped = self.maps()
        first, *others = network.layers
        return Network((Layer((neurons,)), Layer((clipped, *first.factors)), *others))

    def maps(self) -> tuple[Affine, Affine]:
        """To and from the neurons of ReLU(x) - ReLU(-x) + ReLU(low - x) - ReLU(x - high).

        Between the limits that is x in floats too, however wide they are.
        """
        neurons: list[Form] = []
        clipped: list[Form] = []
        for i, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            clipped.append({})
            for slope, bend, weight in (1, ZERO, 1), (-1, ZERO, -1), (-1, low, 1), (1, high, -1):
                if bend is not None:
                    clipped[i][len(neurons)] = Q(weight)
                    neurons.append({i: Q(slope), CONSTANT: -slope * bend})
        return Affine.from_rows(len(clipped), neurons), Affine.from_rows(len(neurons), clipped)


def _unclipped(network: Network) -> tuple[_Limits, Network]:
    """The inverse of `_Limits.before`. Any other network has no limits."""
    n = network.inputs
    none = _Limits([None] * n, [None] * n)
    if not network.depth or len(network.layers[0].factors) > 1:
        return none, network
    (neurons,), (clipped, *rest) = (layer.factors for layer in network.layers[:2])
    if not rest or clipped.outputs != n:
        return none, network
    found = _Limits([None] * n, [None] * n)
    rows = list(neurons.rows())
    for i, sum_of_neurons in enumerate(clipped.rows()):
        for neuron in sorted(sum_of_neurons.keys() - {CONSTANT})[2:]:
            bias = rows[neuron].get(CONSTANT, ZERO)
            if rows[neuron].get(i) == -1:
                found.low[i] = bias
            else:
                found.high[i] = -bias
    is_same = [list(own.rows()) for own in found.maps()] == [rows, list(clipped.rows())]
    if not is_same or found == none or not all(map(_is_range, found.low, found.high)):
        return none, network
    return found, Network((Layer(tuple(rest)), *network.layers[2:]))


def _is_range(low: Q | None, high: Q | None) -> bool:
    """Whether the header can hold it."""
    ends = [end for end in (low, high) if end is not None]
    return ends == sorted(ends) and all(abs(end) < _WIDE for end in ends)


class _Lines:
    """The lines that hold numbers, taken one at a time."""

    def __init__(self, text: str) -> None:
        self._ours = text.startswith(_OUR_MARK)
        self._values: dict[str, Q] = {}
        self.left: deque[tuple[int, str]] = deque()
        self.place = 0
        """The number of the line last taken."""
        self.from_floats = True
        """Whether each number so far could be a float64, printed to some length."""
        for place, line in enumerate(text.splitlines(), 1):
            content = line.partition("//")[0].replace(",", " ").strip()
            if content:
                self.left.append((place, content))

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
            raise InputError(
                f"line {self.place:,} should hold {what}: {expected} numbers, not {len(words):,}."
                f"\n{remedy}"
            )
        return words

    def numbers(self, what: str, *counts: int) -> list[Q]:
        return [self._number(word) for word in self.words(what, *counts)]

    def header(self) -> list[int]:
        """The numbers of layers, inputs and outputs, and the largest size of a layer."""
        numbers = self.numbers("the header", 4)
        if any(number.denominator != 1 for number in numbers):
            raise InputError(f"line {self.place:,} should hold the header: whole numbers.")
        return [int(number) for number in numbers]

    def sizes(self, what: str, count: int) -> list[int]:
        numbers = self.numbers(what, count)
        if any(number < 1 or number.denominator != 1 for number in numbers):
            raise InputError(f"line {self.place:,} should hold {what}: whole numbers from 1.")
        return [int(number) for number in numbers]

    def limits(self, what: str, count: int, sign: int) -> list[Q | None]:
        """None for one at the end of float32's range or beyond, on the side of `sign`."""

        def limit(word: str) -> Q | None:
            with suppress(ValueError):  # `_number` says what is wrong with it
                if sign * float(word) >= _WIDE:
                    return None
            return self._number(word)

        return list(map(limit, self.words(what, count)))

    def _number(self, word: str) -> Q:
        if word not in self._values:
            try:
                value, nearest, decimal = exact(word), float(word), Decimal(word)
            except ValueError:
                raise InputError(
                    f"line {self.place:,}: {word!r:.40} is not a finite decimal number.\n"
                    "Write it like 2, -0.25 or 1e-3."
                ) from None
            if decimal == Decimal(repr(nearest)):
                if self._ours:
                    value = exact(nearest)
            elif decimal != Context(len(decimal.as_tuple().digits)).plus(Decimal(nearest)):
                self.from_floats = False
            self._values[word] = value
        return self._values[word]


@dataclass(frozen=True)
class _Normalisation:
    """The layers take (x - mean) / range, and their output y stands for y * range + mean.

    After the numbers of the inputs, tools write nothing, one for all outputs, or one for each.
    """

    means: list[Q]
    ranges: list[Q]

    @property
    def is_trivial(self) -> bool:
        return not any(self.means) and set(self.ranges) == {1}

    def of_inputs(self, n: int) -> Affine:
        rows = [
            {i: 1 / self.ranges[i], CONSTANT: -self.means[i] / self.ranges[i]} for i in range(n)
        ]
        return Affine.from_rows(n, rows)

    def of_outputs(self, n: int, outputs: int) -> Affine:
        shifts = self.means[n:] or [ZERO]
        scales = self.ranges[n:] or [ONE]
        rows = [
            {i: scales[i % len(scales)], CONSTANT: shifts[i % len(shifts)]} for i in range(outputs)
        ]
        return Affine.from_rows(outputs, rows)


def read(path: Path, **options: object) -> Loaded:
    lines = _Lines(read_text(path, MAX_BYTES))
    sizes = _sizes(lines)
    lines.words("the unused flag", 1)
    limits = _limits(lines, sizes[0])
    normalisation = _normalisation(lines, sizes[0], sizes[-1])
    network = _network(lines, sizes, normalisation)
    loaded = Loaded(network, network.widths, layout="dense")
    if lines.from_floats:
        loaded = _with_float_type(loaded)
    clipped = limits.before(network)
    notes = () if clipped is network else ("Inputs are clipped to its limits, by one more layer.",)
    return replace(loaded, network=clipped, notes=notes)


def _sizes(lines: _Lines) -> list[int]:
    """The numbers of inputs, of neurons in each hidden layer, and of outputs."""
    count, n, outputs, _ = lines.header()
    sizes = lines.sizes("the layer sizes", count + 1)
    if count < 1 or (sizes[0], sizes[-1]) != (n, outputs):
        raise InputError("its header and its layer sizes disagree. Mend it, or write it again.")
    return sizes


def _limits(lines: _Lines, n: int) -> _Limits:
    limits = _Limits(
        lines.limits("the least inputs", n, -1), lines.limits("the greatest inputs", n, 1)
    )
    for number, (low, high) in enumerate(zip(limits.low, limits.high, strict=True), 1):
        if not _is_range(low, high):
            raise InputError(
                f"the limits of input {number} leave it no value.\n"
                f"Line {lines.place:,} holds the greatest inputs, and the one before it the least."
            )
    return limits


def _normalisation(lines: _Lines, n: int, outputs: int) -> _Normalisation:
    means = lines.numbers("the means", n, n + 1, n + outputs)
    ranges = lines.numbers("the ranges, one for each mean", len(means))
    if not all(ranges):
        raise InputError("one of its ranges is 0. Use 1 for an input that is not normalised.")
    return _Normalisation(means, ranges)


def _network(lines: _Lines, sizes: list[int], normalisation: _Normalisation) -> Network:
    layers = [
        [_layer(lines, number, sizes[number - 1], sizes[number])] for number in range(1, len(sizes))
    ]
    if lines.left:
        raise InputError(f"{len(lines.left):,} lines follow its last layer. Check the layer sizes.")
    if not normalisation.is_trivial:
        layers[0].insert(0, normalisation.of_inputs(sizes[0]))
        layers[-1].append(normalisation.of_outputs(sizes[0], sizes[-1]))
    return Network(tuple(Layer(tuple(factors)) for factors in layers))


def _layer(lines: _Lines, number: int, inputs: int, size: int) -> Affine:
    weights = [lines.numbers(f"a row of layer {number}", inputs) for _ in range(size)]
    bias = lines.numbers(f"the biases of layer {number}", 1, size)  # one to a line, or all on one
    while len(bias) < size:
        bias += lines.numbers(f"a bias of layer {number}", 1)
    rows = [
        {column: weight for column, weight in [*enumerate(row), (CONSTANT, constant)] if weight}
        for row, constant in zip(weights, bias, strict=True)
    ]
    return Affine.from_rows(inputs, rows)


def _with_float_type(loaded: Loaded) -> Loaded:
    """The file does not say which type its numbers were printed from, but they show it."""
    factors = loaded.network.factors
    floats = [float(value) for factor in factors for value in factor.values if abs(value) < _WIDE]
    dtype = "float32" if all(float(np.float32(value)) == value for value in floats) else "float64"
    # Short numbers say nothing about the type. Long ones were rounded to it, and are tested in it.
    numerators = (value.as_integer_ratio()[0] for value in floats if value)
    is_rounded = any(odd_part(numerator).bit_length() > _SHORT for numerator in numerators)
    return replace(loaded, dtype=dtype, arithmetic=dtype if is_rounded else "float64")
