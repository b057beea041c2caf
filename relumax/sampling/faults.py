"""Telling a wrong network from one with rounded weights, in exact arithmetic.

It looks where running the file shows nothing: far from the origin, where floats overflow or hide
a small bend, and at the network's own bends, where a narrow bump would be.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.equality import Counterexample
from relumax.core.errors import RelumaxError
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.rational import odd_part
from relumax.sampling.networks import SampledNetwork
from relumax.sampling.reference import Reference

_SHORT_BITS = 12  # a rounded float32 has so few significant bits once in 4,096 times
_MAX_NEURONS = 2000  # listing the bends of a larger network takes longer than all of the tests
_BENDS = 500  # as many as a family of tests has
_SUSPECTS = 200  # that are evaluated exactly; most of those outside a law's cells come first


@dataclass(frozen=True)
class RoundedWeights:
    """The supposition that a network differs from its source by rounded weights alone."""

    own: SampledNetwork
    reference: Reference
    tolerance: float
    """That of the tests."""

    def fault_among(self, rows: Array) -> Counterexample | None:
        """A row where that cannot be so. Float64 picks the rows that are worth a look."""
        network = self.own.network
        allowed = self._allowed(rows)
        excess = abs(network.evaluate(rows) - self.reference.rough(rows)).max(axis=1) / allowed
        for at in np.argsort(-excess)[:_SUSPECTS]:
            if (
                excess[at] > 1
                and (case := self.reference.case(network, rows[at])).gap > allowed[at]
            ):
                return case
        return None

    def fault(self, known: Counterexample) -> Counterexample | None:
        """`known`, or a bend of the network, if it cannot be so there."""
        network = self.own.network
        with suppress(OverflowError):  # no float is that far out, so the file is never run there
            if known.gap > self._allowed(np.array([known.input], dtype=float))[0]:
                return known
        if not 0 < network.neurons <= _MAX_NEURONS:
            return None
        with suppress(RelumaxError):  # too many variables or weights for a Function
            function = Sampled(Function.from_network(network))
            rows = function.landmarks(np.random.default_rng(0), _BENDS)
            return self.fault_among(rows) if len(rows) else None
        return None

    def sizes(self, rows: Array) -> Array:
        """Those of the sums that matter, on either side."""
        assert isinstance(self.reference.sampled, Sampled | SampledLaw)
        return np.fmax(self.reference.sampled.sizes(rows)[0], self.own.sizes(rows))

    def _allowed(self, rows: Array) -> Array:
        """If each weight is within a share u of its true value, then to first order the output is
        within k u times the size of its sums, where k counts the factors and the final division."""
        roundings = len(self.own.network.factors) + 1
        eps = float(np.finfo(self.own.dtype).eps)
        share = max(self.tolerance, roundings * eps)  # they may have been rounded many times over
        if _has_short_weights(self.own.network):
            # Short weights do not show which type they were rounded to, if any.
            unit = max(eps, float(np.finfo(np.float32).eps)) / 2
            share = min(share, roundings * unit)
        return share * self.sizes(rows) + self.reference.slack


def _has_short_weights(network: Network) -> bool:
    values = (value for factor in network.factors for value in factor.values if value)
    return all(odd_part(abs(value.numerator)).bit_length() <= _SHORT_BITS for value in values)
