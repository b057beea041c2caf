"""The exact layered network. It knows no file format and no construction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from relumax.core.affine import Affine, Array, objects
from relumax.core.arguments import checked
from relumax.core.batches import rows_at_once
from relumax.core.errors import InputError
from relumax.core.notation import default_names
from relumax.core.rational import ONE, ZERO, Q, exact, fraction, is_dyadic, odd_part

MAX_INPUTS = 1_000_000
"""Work and memory grow with the inputs, however small the file that declares them."""

# Each factor is a node in a file and a pass over the data. To be rid of one, we accept half as
# many non-zeros again, and a few hundred more so that small layers are always a single matrix.
_PRODUCT_GROWTH = 1.5
_PRODUCT_ALLOWANCE = 500

_LARGEST_SCALE = 2**64
"""Past this, scaled rows risk overflowing float32, whose range ends at 2^128."""


@dataclass(frozen=True)
class Layer:
    """An affine map, stored as factors that apply first to last.

    A sum that many neurons read is computed once in a factor of its own, which keeps large
    networks sparse.
    """

    factors: tuple[Affine, ...]

    @property
    def width(self) -> int:
        return self.factors[-1].outputs

    @property
    def nonzeros(self) -> int:
        return sum(factor.nonzeros for factor in self.factors)

    def tidied(self) -> Layer:
        """With neighbouring factors multiplied out wherever that adds few non-zeros."""
        factors = [self.factors[0]]
        for outer in self.factors[1:]:
            inner = factors[-1]
            apart = outer.nonzeros + inner.nonzeros
            if outer.product_size(inner) <= _PRODUCT_GROWTH * apart + _PRODUCT_ALLOWANCE:
                factors[-1] = outer @ inner
            else:
                factors.append(outer)
        return Layer(tuple(factors))


@dataclass(frozen=True, repr=False)
class Network:
    """Affine layers with a ReLU after each but the last, then one division per output.

    `divisors` are positive, and default to 1. They let a network that needs thirds store only
    numbers that floating point holds exactly.
    """

    layers: tuple[Layer, ...]
    divisors: tuple[Q, ...] = ()
    names: tuple[str, ...] = field(default=(), compare=False)
    """Of the inputs, if it was composed from a network that has them. No file keeps them."""

    def __post_init__(self) -> None:
        layers = self.layers if isinstance(self.layers, Sequence) else ()
        if not layers or not all(isinstance(layer, Layer) and layer.factors for layer in layers):
            raise InputError("a network needs Layers with factors; for matrices, use from_dense.")
        for inner, outer in pairwise(self.factors):
            if inner.outputs != outer.inputs:
                raise InputError(
                    f"a map with {inner.outputs} outputs feeds one with {outer.inputs} inputs; "
                    "make the sizes agree."
                )
        has_empty_layer = any(factor.outputs == 0 for factor in self.factors)
        if not 1 <= self.inputs <= MAX_INPUTS or has_empty_layer:
            raise InputError(f"a network needs 1 to {MAX_INPUTS:,} inputs and no empty layer.")
        divisors = tuple(map(exact, self.divisors)) or (ONE,) * self.outputs
        if len(divisors) != self.outputs or min(divisors) <= 0:
            raise InputError(f"give one positive divisor for each of the {self.outputs} outputs.")
        object.__setattr__(self, "divisors", divisors)

    @staticmethod
    @checked
    def from_dense(layers: Iterable[tuple[ArrayLike, ArrayLike | None]]) -> Network:
        """From one (weights, bias) per layer, the output layer included."""
        layers = list(layers)
        if not all(isinstance(layer, Iterable) for layer in layers):
            raise InputError("a layer is no pair; give (weights, bias) for each.")
        return Network(tuple(Layer((Affine.from_dense(*layer),)) for layer in layers))

    @property
    def factors(self) -> list[Affine]:
        return [factor for layer in self.layers for factor in layer.factors]

    @property
    def inputs(self) -> int:
        return self.layers[0].factors[0].inputs

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the inputs."""
        return self.names or default_names(self.inputs)

    @property
    def outputs(self) -> int:
        return self.layers[-1].width

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.width for layer in self.layers[:-1])

    @property
    def neurons(self) -> int:
        return sum(self.widths)

    @property
    def nonzeros(self) -> int:
        return sum(layer.nonzeros for layer in self.layers)

    @property
    def has_bias(self) -> bool:
        return any(factor.has_bias for factor in self.factors)

    @property
    def denominators(self) -> set[int]:
        """Those of all weights, and of the reciprocals of the divisors."""
        stored = {int(value.denominator) for factor in self.factors for value in factor.values}
        return stored | {int(divisor.numerator) for divisor in self.divisors}

    def __repr__(self) -> str:
        return f"<Network {self.inputs} -> {self.outputs}, widths {list(self.widths)}>"

    def _repr_html_(self) -> str:
        """Its summary and picture, in a notebook."""
        from relumax.formats.drawing import html

        return html(self)

    def __call__(self, *arguments: Any) -> Any:
        """As a Function is called. With one network, it gives the network of both in turn."""
        given = spread(arguments)
        for each in given:
            if hasattr(each, "_fed_to"):  # a Function, which this module cannot name
                return each._fed_to(self, given)
        if not any(isinstance(each, Network) for each in given):
            values = self.evaluate_exact(given)
            return values[0] if len(values) == 1 else values
        if len(given) > 1:
            raise InputError("give one network alone, or call each with variables first.")
        *hidden, last = given[0].undivided().layers
        first, *rest = self.layers
        joint = Layer((*last.factors, *first.factors))
        return Network((*hidden, joint, *rest), self.divisors, given[0].variables)

    def __mul__(self, factor: Any) -> Network:
        """With each output multiplied by a number."""
        if hasattr(factor, "_fed_to"):  # a Function answers for both
            return NotImplemented
        layers = self._scaled_layers([exact(factor)] * self.outputs)
        return Network(layers, self.divisors, self.variables)

    __rmul__ = __mul__

    def __neg__(self) -> Network:
        return self * -1

    def _scaled_layers(self, scales: Sequence[Q]) -> tuple[Layer, ...]:
        *inner, last = self.layers[-1].factors
        return (*self.layers[:-1], Layer((*inner, Affine.diagonal(scales) @ last)))

    def evaluate(self, x: ArrayLike) -> Array:
        """In float64: [rows, inputs] gives [rows, outputs], and [inputs] gives [outputs]."""
        try:
            points = np.asarray(x, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"x is {x!r:.60}; give rows of {self.inputs} numbers.") from None
        if points.ndim not in (1, 2) or points.shape[-1] != self.inputs:
            raise InputError(f"got shape {points.shape}; give [rows, {self.inputs}] or one row.")
        rows = np.atleast_2d(points)
        result = np.empty((len(rows), self.outputs))
        step = rows_at_once(max(factor.outputs for factor in self.factors))
        for start in range(0, len(rows), step):
            for values in self.preactivations(rows[start : start + step]):
                last = values  # only the output layer is kept, so the others can be freed
            result[start : start + step] = last.T
        result /= [float(divisor) for divisor in self.divisors]
        return result if points.ndim == 2 else result[0]

    def preactivations(self, rows: Array) -> Iterator[Array]:
        """Each layer's values before its ReLU, as [width, rows] in float64."""
        values = rows.T
        for layer in self._sparse_layers:
            for weights, bias in layer:
                values = weights @ values + bias[:, None]
            yield values
            values = np.maximum(values, 0)

    @cached_property
    def _sparse_layers(self) -> list[list[tuple[Any, Array]]]:
        return [[factor.sparse() for factor in layer.factors] for layer in self.layers]

    @checked
    def evaluate_exact(self, x: Sequence[Any]) -> tuple[Fraction, ...]:
        """The outputs at one point of integers, fractions or floats, without rounding."""
        values = objects(map(exact, x))
        if len(values) != self.inputs:
            raise InputError(f"got {len(values)} numbers; give {self.inputs}, one per input.")
        for index, layer in enumerate(self.layers):
            if index > 0:
                values = np.maximum(values, objects([ZERO]))
            for factor in layer.factors:
                values = factor.apply_exact(values)
        return tuple(map(fraction, values / objects(self.divisors)))

    def with_values(self, change: Callable[[Q], Q]) -> Network:
        """With `change` applied to every stored number."""

        def changed(factor: Affine) -> Affine:
            return factor.with_values([change(value) for value in factor.values])

        layers = (Layer(tuple(map(changed, layer.factors))) for layer in self.layers)
        return Network(tuple(layers), tuple(map(change, self.divisors)))

    def collapsed(self) -> Network:
        """The same function with one factor per layer."""
        products = (
            reduce(lambda inner, outer: outer @ inner, each.factors) for each in self.layers
        )
        return Network(tuple(Layer((product,)) for product in products), self.divisors)

    def undivided(self) -> Network:
        """The same function with the divisors moved into the last layer's weights."""
        return Network(self._scaled_layers([1 / divisor for divisor in self.divisors]))

    def with_dyadic_weights(self, limit: int = _LARGEST_SCALE) -> Network | None:
        """The same function with every odd denominator moved into the divisors.

        ReLU(cv) = c ReLU(v) for c > 0, so each row may be scaled up if its readers scale it down.
        None if that takes a scale above `limit`.
        """
        layers = []
        undo: Affine | None = None  # of the previous factor's scaling, if it had any
        for layer in self.layers:
            factors = []
            for factor in layer.factors:
                if undo:
                    factor, undo = factor @ undo, None
                if not all(map(is_dyadic, factor.values)):
                    scaling = _dyadic_scaling(factor)
                    if max(scaling.values) > limit:
                        return None
                    factor = scaling @ factor
                    undo = scaling.with_values([1 / scale for scale in scaling.values])
                factors.append(factor)
            layers.append(Layer(tuple(factors)))
        shrink = objects(undo.values)[undo.codes] if undo else ONE
        return Network(tuple(layers), tuple(objects(self.divisors) / shrink))


def spread(arguments: Iterable[Any]) -> list[Any]:
    """With the items of each list or array in its place."""
    items: list[Any] = []
    for each in arguments:
        if isinstance(each, np.ndarray):
            each = each.tolist()
        items += each if isinstance(each, list | tuple | range) else [each]
    if any(isinstance(item, list | tuple | np.ndarray) for item in items):
        raise InputError("these are rows; give one of them, or use a Network's `evaluate`.")
    return items


def _dyadic_scaling(factor: Affine) -> Affine:
    """The diagonal map that takes each row by the least odd number that makes it dyadic."""
    odd_parts = objects(odd_part(value.denominator) for value in factor.values)
    is_odd = (odd_parts > 1)[factor.codes]
    scales = np.ones(factor.outputs, dtype=object)
    np.lcm.at(scales, factor.owners[is_odd], odd_parts[factor.codes[is_odd]])
    return Affine.diagonal(scales.tolist())
