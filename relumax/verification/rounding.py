"""Telling a rounded file that is close to its source from a wrong one.

Both must hold. On the source's own points, the error is small beside the outputs. And at the
file's own bends, where a narrow bump would be, it is no more than rounded weights can explain.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from relumax.core.affine import Array
from relumax.core.equality import Side, Values, farthest_values
from relumax.core.errors import RelumaxError
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.cpwl.sampled import Sampled
from relumax.verification.far_points import allowance, exact_point
from relumax.verification.oracle import Oracle
from relumax.verification.sampling import CAPS, Counterexample, Tests
from relumax.verification.sizes import Sizes

_MAX_NEURONS = 2000  # listing the bends of a larger network takes longer than all of the tests
_BENDS = 500  # as many as the other families of tests have
_SUSPECTS = 200  # that are evaluated exactly; most of those outside a law's cells come first


def case_at(network: Network, source: Side | Law, point: Values) -> Counterexample:
    actual = network.evaluate_exact(point)
    return Counterexample(point, farthest_values(source, point, actual), actual)


def beyond_rounding(
    network: Network, source: Side | Law, oracle: Oracle, tests: Tests, known: Counterexample
) -> Counterexample | None:
    """`known`, or a bend of the network, if its error there is more than rounding explains."""
    share = allowance(network, tests.dtype, tests.tolerance)
    own_sizes = Sizes(network, CAPS[tests.dtype])

    def allowed(rows: Array) -> Array:
        assert oracle.scale
        return share * np.fmax(oracle.scale(rows)[0], own_sizes(rows)) + oracle.slack

    def cases() -> Iterator[Counterexample]:
        yield known
        rows = _bends(network)
        if len(rows):
            excess = abs(network.evaluate(rows) - oracle.evaluate(rows)).max(axis=1) / allowed(rows)
            for index in np.argsort(-excess)[:_SUSPECTS]:
                if excess[index] > 1:
                    yield case_at(network, source, exact_point(rows[index]))

    with np.errstate(all="ignore"):
        for case in cases():
            with suppress(
                OverflowError
            ):  # no float is that far out, so the file is never run there
                if case.gap > Fraction(allowed(np.array([case.input], dtype=float))[0]):
                    return case
    return None


def _bends(network: Network) -> Array:
    rows = np.empty((0, network.inputs))
    if 0 < network.neurons <= _MAX_NEURONS:
        with suppress(RelumaxError):  # too many variables or weights for a Function
            function = Sampled(Function.from_network(network))
            rows = function.landmarks(np.random.default_rng(0), _BENDS)
    return rows[np.isfinite(rows).all(axis=1)]
