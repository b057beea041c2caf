"""A network in floating point: its values in onnxruntime, the sizes of its sums, and its bends."""

from dataclasses import replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.rational import is_dyadic
from relumax.formats.floats import dense_entries
from relumax.formats.loaded import Loaded, OnnxEnds, OnnxTensor
from relumax.formats.onnx.runtime import Session
from relumax.formats.onnx.writer import model_of
from relumax.formats.storage import Written

CAPS = {"float64": 2.0**-32, "float32": 2.0**-10, "float16": 2.0**-4}
"""The most that counts as rounding, beside the size of the sums, however badly a file rounds."""
_DENSE_SPEEDUP = 40  # a dense entry costs about this much less than a gathered one
_RUNTIME_SHARE = 4  # onnxruntime frees its tensors as it goes, so its batches may be larger
_LARGEST_BATCH = 4096  # above this, no time is saved
_SECANT_STEPS = 10  # false position is exact once both ends lie on one linear piece
_SEGMENT_STRETCHES = (1, 1, 5)  # one segment in three reaches breakpoints further out
_LEAST_GAIN = 1e-200  # a constant value has none, and must not be divided by
_SAFETY = 1 - 1e-9  # the exact range is itself computed in float64


class FloatNetwork:
    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.network, self.dtype = loaded, loaded.network, loaded.arithmetic
        network, self._is_dense = self.network, loaded.layout in ("dense", "plain")
        products = dense_entries(network) // _DENSE_SPEEDUP if self._is_dense else network.nonzeros
        self.work = network.inputs + sum(factor.outputs for factor in network.factors) + products
        """A measure of the time that one row takes."""

    @staticmethod
    def of(written: Written, file: Path | OnnxEnds | None = None) -> "FloatNetwork":
        """What a writer stored: an ONNX file from our own writer, one with other ends, or else
        the numbers in memory."""
        network, dtype = written.network, written.dtype
        assert dtype is not None
        x = OnnxTensor("x", dtype, (1, network.inputs), batch_axis=0)
        y = OnnxTensor("y", dtype, (1, network.outputs), batch_axis=0)
        ends = file if isinstance(file, OnnxEnds) else OnnxEnds(file or Path(), (x,), (y,), None)
        session = Session(ends.path if file else model_of(written).SerializeToString())
        loaded = replace(Loaded.of(network), arithmetic=dtype, layout=written.layout)
        return FloatNetwork(replace(loaded, onnx=ends, run=partial(session.run_rows, ends)))

    def run(self, rows: Array) -> Array:
        """[rows, inputs] to [rows, outputs], in batches that fit memory."""
        assert self.loaded.run and self.loaded.onnx
        factors = self.network.factors
        widest = max(f.inputs + f.outputs + (0 if self._is_dense else f.nonzeros) for f in factors)
        fitting = min(_RUNTIME_SHARE * rows_at_once(widest), _LARGEST_BATCH)
        return in_batches(self.loaded.run, rows, self.loaded.onnx.batch_size or fitting)

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled, without the neurons that are surely off."""
        step = rows_at_once(max(factor.outputs for factor in self.network.factors))
        return in_batches(self._sizes, rows, step)

    @np.errstate(all="ignore")  # a segment may cross no bend
    def breakpoints(self, count: int, rng: Generator, radius: float = 1.0) -> Array:
        """Points where some neuron's argument is 0, found on random segments by false position."""
        ends = rng.standard_normal((count, 2, self.network.inputs))
        ends *= radius * rng.choice(_SEGMENT_STRETCHES, (count, 1, 1))
        step = rows_at_once(self.network.neurons)
        return in_batches(lambda part: self._switch(part[:, 0], part[:, 1], rng), ends, step)

    def leads(self, point: Array) -> tuple[Any, Array]:
        """The first layer's arguments: their gradients, as a sparse array, and their values."""
        gradients = reduce(lambda inner, outer: outer @ inner, (w for w, _ in self._layers[0]))
        return gradients, next(self.network.preactivations(point[None]))[:, 0]

    def exact_range(self) -> int:
        """The largest B such that integer inputs within [-B, B] come out bit-exact, in whatever
        order the sums are taken; 0 if none do.

        Each value is a multiple of 2^-q, and each of its partial sums is at most gain * B + offset
        in size. It is exact while that bound times 2^q fits the mantissa. The final division rounds
        correctly, so it returns an integer result exactly.
        """
        kind, n = np.finfo(self.dtype), self.network.inputs
        room = 2.0 ** (kind.nmant + 1)
        bound = room / 2
        gain, offset, q = np.ones(n), np.zeros(n), np.zeros(n)
        for factor in self.network.factors:
            if not all(map(is_dyadic, factor.values)):
                return 0
            bits = np.array([value.denominator.bit_length() - 1 for value in factor.values], int)
            of_terms = np.append(q, 0)[factor.columns] + bits[factor.codes]
            q = np.zeros(factor.outputs)
            np.maximum.at(q, factor.owners, of_terms)
            weights, bias = map(abs, factor.sparse())
            gain, offset = weights @ gain, weights @ offset + bias
            limits = (room * 2.0**-q - offset) / np.maximum(gain, _LEAST_GAIN)
            bound = min(bound, limits.min() * _SAFETY)
            if not bound >= 1 or q.max() > -kind.minexp:
                return 0
        return int(bound)

    @cached_property
    def _layers(self) -> list[list[tuple[Any, Array]]]:
        return [[factor.sparse() for factor in layer.factors] for layer in self.network.layers]

    def _sizes(self, rows: Array) -> Array:
        passed = abs(rows.T)
        for layer, values in zip(self._layers, self.network.preactivations(rows), strict=True):
            sizes = passed
            for weights, bias in layer:
                sizes = abs(weights) @ sizes + abs(bias)[:, None]
            may_be_on = values >= -CAPS[self.dtype] * sizes
            passed = np.where(may_be_on, sizes, 0)
        return (sizes.T / list(map(float, self.network.divisors))).max(axis=1)

    def _switch(self, a: Array, b: Array, rng: Generator) -> Array:
        def arguments(rows: Array) -> Array:
            return np.concatenate(list(self.network.preactivations(rows))[:-1])

        at_a, at_b = arguments(a), arguments(b)
        crossing = np.sign(at_a) * np.sign(at_b) < 0
        neuron = np.where(crossing, rng.random(crossing.shape), 0).argmax(axis=0), np.arange(len(a))
        at_a, at_b = at_a[neuron], at_b[neuron]
        for _ in range(_SECANT_STEPS):
            share = np.nan_to_num(at_a / (at_a - at_b)).clip(0, 1)
            middle = a + share[:, None] * (b - a)
            value = arguments(middle)[neuron]
            like_a = np.sign(value) == np.sign(at_a)
            a, at_a = np.where(like_a[:, None], middle, a), np.where(like_a, value, at_a)
            b, at_b = np.where(like_a[:, None], b, middle), np.where(like_a, at_b, value)
        return middle
