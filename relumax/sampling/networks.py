"""A network in floating point: how large its sums are, and where it bends."""

from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.network import Network

CAPS = {"float64": 2.0**-32, "float32": 2.0**-10, "float16": 2.0**-4}
"""The most that counts as rounding, beside the size of the sums, however badly a file rounds."""
_SECANT_STEPS = 10  # false position is exact once both ends lie on one linear piece
_SEGMENT_STRETCHES = (1, 1, 5)  # one segment in three reaches breakpoints further out


class SampledNetwork:
    def __init__(self, network: Network, dtype: str) -> None:
        self.network, self.dtype = network, dtype

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled, without the neurons that are surely off."""
        step = rows_at_once(max(factor.outputs for factor in self.network.factors))
        return in_batches(self._sizes, rows, step)

    def breakpoints(self, count: int, rng: Generator, radius: float = 1.0) -> Array:
        """Points where some neuron's argument is 0, found on random segments by false position."""
        step = rows_at_once(max(self.network.neurons, self.network.inputs))
        return in_batches(
            lambda part: self._breakpoints(len(part), rng, radius), range(count), step
        )

    def leads(self, point: Array) -> tuple[Any, Array]:
        """The first layer's arguments: their gradients, as a sparse array, and their values."""
        gradients = reduce(lambda inner, outer: outer @ inner, (w for w, _ in self._layers[0]))
        return gradients, next(self.network.preactivations(point[None]))[:, 0]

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

    def _breakpoints(self, count: int, rng: Generator, radius: float) -> Array:
        def arguments(rows: Array) -> Array:
            return np.concatenate(list(self.network.preactivations(rows))[:-1])

        ends = rng.standard_normal((2, count, self.network.inputs))
        a, b = ends * radius * rng.choice(_SEGMENT_STRETCHES, (count, 1))
        at_a, at_b = arguments(a), arguments(b)
        crossing = np.sign(at_a) * np.sign(at_b) < 0
        neuron = np.where(crossing, rng.random(crossing.shape), 0).argmax(axis=0), np.arange(count)
        at_a, at_b = at_a[neuron], at_b[neuron]
        for _ in range(_SECANT_STEPS):
            share = np.nan_to_num(at_a / (at_a - at_b)).clip(0, 1)
            middle = a + share[:, None] * (b - a)
            value = arguments(middle)[neuron]
            like_a = np.sign(value) == np.sign(at_a)
            a, at_a = np.where(like_a[:, None], middle, a), np.where(like_a, value, at_a)
            b, at_b = np.where(like_a[:, None], b, middle), np.where(like_a, at_b, value)
        return middle
