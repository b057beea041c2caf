"""From the reader's exact network to the dense layers of a plain model."""

from itertools import pairwise

import numpy as np

from relumax.core.errors import InputError
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT
from relumax.core.unread import without_unread
from relumax.formats.floats import dense_entries, without_division
from relumax.formats.records import Written
from relumax.rewriting.facts import swamping

MAX_WEIGHTS = 25_000_000
"""Zeros included: 100 MB in float32. Marabou and OMLT make a term of each, one by one."""
_MAX_PRODUCTS = 5_000_000  # of exact numbers, to merge two matrices; they take about 20 s
_ORDINARY_QUANTILE = 0.25  # low, since masks may be most of the terms of a sum


class TooDense(Exception):
    """Dense layers would be too large. The message says how large."""


def dense_layers(network: Network, dtype: str) -> Written:
    """The network collapsed, without the neurons that nothing reads, and in floats."""
    network = without_unread(network.undivided())
    check_size(dense_entries(network))
    network = without_unread(Network(tuple(map(_merged, network.layers))))
    check_size(sum(factor.outputs * (factor.inputs + 1) for factor in network.factors))
    written = without_division(network, dtype)
    _check_terms(written.network, dtype)
    return written


def check_size(weights: int, qualifier: str = "") -> None:
    if weights > MAX_WEIGHTS:
        raise TooDense(
            f"dense layers need {qualifier}{weights:,} weights (the limit is {MAX_WEIGHTS:,})"
        )


def _merged(layer: Layer) -> Layer:
    """One matrix, unless multiplying two of them exactly would take too long."""
    factors = [layer.factors[0]]
    for outer in layer.factors[1:]:
        if outer.product_size(factors[-1]) <= _MAX_PRODUCTS:
            factors[-1] = outer @ factors[-1]
        else:
            factors.append(outer)
    return Layer(tuple(factors))


def _check_terms(network: Network, dtype: str) -> None:
    """Refuse a sum in which one term would swamp the ordinary ones.

    In x + 1e9 * (m - 1) the original cancels the large terms before it adds x, and a Gemm need
    not. Random inputs hide that, as they rarely have m = 1. Sizes are estimated for inputs of size
    1. A large bias is left to the comparison of the models, since it acts on every input.
    """
    limit = swamping(dtype)
    sizes = np.ones(network.inputs)
    for factor in network.factors:
        is_weight = factor.columns != CONSTANT
        terms = abs(factor.floats()[is_weight]) * sizes[factor.columns[is_weight]]
        starts = np.searchsorted(factor.owners[is_weight], np.arange(factor.outputs + 1))
        sizes = np.ones(factor.outputs)
        for row, (start, end) in enumerate(pairwise(starts.tolist())):
            sizes[row] = terms[start:end].max(initial=1)
            if sizes[row] <= limit:
                continue
            ordinary = np.quantile(terms[start:end], _ORDINARY_QUANTILE, method="lower")
            if sizes[row] > limit * max(ordinary, 1):
                raise InputError(
                    f"a mask or other constant of about {sizes[row]:.1e} would swamp the values "
                    f"beside it in {dtype}.\nShrink it below {limit:,.0f}, or leave out --plain."
                )
