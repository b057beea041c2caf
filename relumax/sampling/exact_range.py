"""The integer inputs on which a network cannot round, in whatever order its sums are taken."""

import numpy as np

from relumax.core.affine import Array
from relumax.core.network import Network
from relumax.core.rational import is_dyadic

_LEAST_GAIN = 1e-200  # a constant value has none, and must not be divided by
_SAFETY = 1 - 1e-9  # the bounds are themselves computed in float64


def exact_range(network: Network, dtype: str) -> int:
    """The largest B such that integer inputs within [-B, B] come out bit-exact; 0 if none do.

    Each value is a multiple of 2^-q, and each of its partial sums is at most gain * B + offset in
    size. It is exact while that bound times 2^q fits the mantissa. The final division rounds
    correctly, so it returns an integer result exactly.
    """
    kind = np.finfo(dtype)
    room = 2.0 ** (kind.nmant + 1)
    bound = room / 2
    gain: Array = np.ones(network.inputs)
    offset: Array = np.zeros(network.inputs)
    q = np.zeros(network.inputs)
    for factor in network.factors:
        if not all(map(is_dyadic, factor.values)):
            return 0
        owners, columns, sizes = factor.owners, factor.columns, abs(factor.floats())
        bits = np.array([value.denominator.bit_length() - 1 for value in factor.values], dtype=int)
        finest = np.zeros(factor.outputs)
        np.maximum.at(finest, owners, np.append(q, 0)[columns] + bits[factor.codes])
        q = finest
        gain = np.bincount(owners, sizes * np.append(gain, 0)[columns], factor.outputs)
        offset = np.bincount(owners, sizes * np.append(offset, 1)[columns], factor.outputs)
        limits = (room * 2.0**-q - offset) / np.maximum(gain, _LEAST_GAIN)
        bound = min(bound, limits.min() * _SAFETY)
        if not bound >= 1 or q.max() > -kind.minexp:
            return 0
    return int(bound)
