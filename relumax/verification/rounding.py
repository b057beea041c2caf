"""Proofs that only rounding keeps a network from being exactly its source.

Rounded weights make it differ nearly everywhere, so the first counterexample says nothing, and no
sample rules out a narrow bump somewhere else.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from relumax import proving
from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Side
from relumax.core.errors import Refusal
from relumax.core.function import Function, maximum, variables
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import exact, fraction
from relumax.proving.bounding import relative_distance
from relumax.sampling.points import reach
from relumax.sampling.reference import Reference
from relumax.verification.twins import twins, unrounded

# The bound on a rounded network's error that still counts as rounding. These leave room for the
# deepest default build to n = 250, whose bounds are 1e-11 in float64 and 1.5e-3 in float32.
_LIMITS = {"float64": 2.0**-30, "float32": 2.0**-8, "float16": 2.0**-4}
_LAST_PLACES = 16  # a weight may have been rounded in each of several factors, and again in folding
_FAR = 2.0**200  # so far out, no constant of a source adds to the size of its terms


@dataclass(frozen=True)
class Inexact:
    """A network that is known to differ from its source."""

    network: Network
    dtype: str
    deadline: Deadline
    progress: Progress

    def from_max(self) -> tuple[bool, Fraction | None]:
        """Whether it is a rounded max, and the bound of `_from_twin`."""
        source = Function.maximum(self.network.inputs)
        bound = self._from_twin(unrounded(self.network, self.dtype), source)
        return bound is not None and bound <= _LIMITS[self.dtype], bound

    def is_close(self, source: Side | Law, wanted: Reference, tolerance: float, gap: float) -> bool:
        """Whether its weights are those of a proved network, rounded; or else it is proved to be
        within the tests' `tolerance` of a function, or within `gap` of a law."""
        assert isinstance(wanted.sampled, Sampled | SampledLaw)
        corners = np.outer([1, -1], np.ones(self.network.inputs))
        winning, all_terms = wanted.sampled.sizes(corners).max(axis=1)
        own = [source] if isinstance(source, Network) else []
        guesses = chain(own, twins(self.network, source, self.deadline))
        bound = self._from_twin(filter(self._is_rounded_from, guesses), source)
        if bound is not None and bound <= _LIMITS[self.dtype] * all_terms:
            return True
        if isinstance(wanted.sampled, SampledLaw):
            # Regions that do not fit may drift apart, so their slack holds only within a box.
            box = Domain.box(reach(wanted.sampled), source.inputs) if wanted.slack else None
            return self._proves(Equality(self.network, source, box, exact(gap)))
        gain = wanted.sampled.sizes(_FAR * corners).max() / _FAR
        function = wanted.sampled.function
        inputs = variables(function.variables)
        allowed = tolerance * (maximum(0, *map(abs, inputs)) * gain + winning)
        with suppress(Refusal):  # too many weights for a Function
            beyond = maximum(abs(self.network(*inputs) - function) - allowed, 0)
            return self._proves(Equality(beyond, 0 * beyond))
        return False

    def _proves(self, claim: Equality) -> bool:
        return isinstance(proving.decide(claim, self.deadline, self.progress), Proved)

    def _from_twin(self, guesses: Iterable[Network], source: Side | Law) -> Fraction | None:
        """If a guess is proved to be the source: the network is within so many times max(|x|, 1)
        of it. That is large if the network amplifies a last place."""
        with suppress(GaveUp):
            for twin in guesses:
                if self._proves(Equality(twin, source)):
                    return fraction(relative_distance(twin, self.network, self.deadline))
        return None

    def _is_rounded_from(self, twin: Network) -> bool:
        """Weight by weight, beside the size of the products that each is a sum of."""
        kind, sizes = np.finfo(self.dtype), twin.with_values(abs)
        layers = zip(*map(_matrices, (self.network, twin, sizes)), strict=True)
        return twin.widths == self.network.widths and all(
            (abs(ours - theirs) - _LAST_PLACES * float(kind.eps) * size).max() <= kind.tiny
            for ours, theirs, size in layers
        )


def _matrices(network: Network) -> Iterator[Any]:
    """[W | b] of each layer, as a sparse array of floats."""
    for layer in network.undivided().layers:
        weights, bias = layer.factors[0].sparse()
        for outer, own in (factor.sparse() for factor in layer.factors[1:]):
            weights, bias = outer @ weights, outer @ bias + own
        yield hstack([weights, csr_array(bias[:, None])])
