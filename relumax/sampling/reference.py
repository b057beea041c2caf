"""What a file should compute: its values in floating point and exactly, and where it bends."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.equality import Counterexample, Side, farthest_values
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.formats.loaded import Loaded
from relumax.sampling.networks import FloatNetwork

Exact = Function | Law | Loaded
"""A source. `Loaded` is a network with its file's float type, which limits what it can mean."""


@dataclass(frozen=True)
class Reference:
    rough: Callable[[Array], Array]
    """[rows, inputs] to [rows, outputs], in floats."""
    exact: Side | Law | None = None
    """None for a Python function."""
    sampled: Sampled | SampledLaw | FloatNetwork | None = None
    """None for that, and for max, which is held to a stricter standard than a source."""
    weights: int = 1
    """The products that one exact evaluation takes."""
    slack: float = 0.0
    """So much of each error does not count, because the source itself is no more exact."""

    @staticmethod
    def of(source: Exact) -> "Reference":
        if isinstance(source, Law):
            cells = SampledLaw(source)
            return Reference(cells.values, source, cells)
        if isinstance(source, Function):
            sampled = Sampled(source)
            forms = [*source.outputs, *(form for gate in source.gates for form in gate)]
            weights = source.dimension + sum(len(form) + 1 for form in forms)
            return Reference(sampled.values, source, sampled, weights)
        file, network = FloatNetwork(source), source.network
        # A graph's own Max loses nothing to a mask, while the ReLUs that stand for it do.
        rough = file.run if source.run and source.bends else network.evaluate
        return Reference(rough, network, file, network.inputs + network.nonzeros)

    @staticmethod
    def of_maximum(n: int) -> "Reference":
        return Reference(lambda rows: rows.max(axis=1, keepdims=True), Function.maximum(n))

    @staticmethod
    def of_python(function: Callable[[Array], Array], outputs: int) -> "Reference":
        def rough(rows: Array) -> Array:
            values = np.asarray(function(rows), np.float64).reshape(len(rows), -1)
            if values.shape[1] != outputs:
                raise InputError(
                    f"the network has {outputs} outputs and the reference has {values.shape[1]}.\n"
                    "Give one that has as many."
                )
            if not np.isfinite(values).all():
                raise InputError("the reference gave a value that is not finite; check it.")
            return values

        return Reference(rough)

    @property
    def is_max(self) -> bool:
        return self.exact is not None and self.sampled is None

    def case(self, network: Network, row: Array) -> Counterexample:
        """Both sides at a point, without rounding."""
        point = tuple(map(Fraction, row))
        actual = network.evaluate_exact(point)
        if self.exact is None:
            return Counterexample(point, tuple(map(Fraction, self.rough(row[None])[0])), actual)
        return Counterexample(point, farthest_values(self.exact, point, actual), actual)
