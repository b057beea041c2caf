"""A network in floating point: how large its sums are, and where it bends."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from relumax.core.affine import Array
from relumax.core.batches import rows_at_once
from relumax.core.network import Network

CAPS = {"float64": 2.0**-32, "float32": 2.0**-10, "float16": 2.0**-4}
"""The most that counts as rounding, beside the size of the sums, however badly a file rounds."""


class SampledNetwork:
    def __init__(self, network: Network, dtype: str) -> None:
        self.network, self.dtype = network, dtype

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled, without the neurons that are surely off."""
        return self._in_batches(self._sizes, rows)

    def breakpoints(self, rows: Array, rng: Generator) -> Array:
        """Go from each row along a random line to the nearest point where a neuron switches."""
        return self._in_batches(lambda batch: self._breakpoints(batch, rng), rows)

    def leads(self, point: Array) -> tuple[Any, Array]:
        """The first layer's arguments: their gradients, as a sparse array, and their values."""
        gradients = reduce(lambda inner, outer: outer @ inner, (w for w, _ in self._layers[0]))
        return gradients, next(self.network.preactivations(point[None]))[:, 0]

    @cached_property
    def _layers(self) -> list[list[tuple[Any, Array]]]:
        return [[factor.sparse() for factor in layer.factors] for layer in self.network.layers]

    def _in_batches(self, compute: Callable[[Array], Array], rows: Array) -> Array:
        step = rows_at_once(max(factor.outputs for factor in self.network.factors))
        return np.concatenate([compute(rows[at : at + step]) for at in range(0, len(rows), step)])

    def _sizes(self, rows: Array) -> Array:
        passed = abs(rows.T)
        for layer, values in zip(self._layers, self.network.preactivations(rows), strict=True):
            sizes = passed
            for weights, bias in layer:
                sizes = abs(weights) @ sizes + abs(bias)[:, None]
            may_be_on = values >= -CAPS[self.dtype] * sizes
            passed = np.where(may_be_on, sizes, 0)
        return (sizes.T / list(map(float, self.network.divisors))).max(axis=1)

    def _breakpoints(self, rows: Array, rng: Generator) -> Array:
        ways = rng.standard_normal(rows.shape)
        slopes, steps = ways.T, []
        hidden = zip(self._layers[:-1], self.network.preactivations(rows), strict=False)
        for layer, values in hidden:
            for weights, _ in layer:
                slopes = weights @ slopes
            never = np.full_like(values, np.inf)
            steps.append(np.divide(-values, slopes, out=never, where=values * slopes != 0))
            slopes = slopes * (values > 0)
        every = np.concatenate(steps)
        nearest = every[abs(every).argmin(axis=0), np.arange(len(rows))]
        return rows + np.nan_to_num(nearest, posinf=0, neginf=0)[:, None] * ways
