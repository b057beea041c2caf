"""Guessing the exact network that a file's rounded weights stand for."""

from collections.abc import Iterator
from functools import cache
from math import floor

import numpy as np

from relumax.core.network import Network
from relumax.core.rational import Q


def unrounded(network: Network, dtype: str) -> Iterator[Network]:
    """Other networks, whose weights are each within one unit in the last place of this one's."""
    kind = np.finfo(dtype)

    @cache
    def simplest(value: Q) -> Q:
        size = abs(value)
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent -= Q(2) ** exponent > size
        unit = Q(2) ** (max(exponent, kind.minexp) - kind.nmant)
        found = _simplest(size - unit, size + unit) if size > unit else size
        return found if value > 0 else -found

    def cautious(value: Q) -> Q:
        """A number with few significant bits was probably stored exactly."""
        bits = (value.numerator // (value.numerator & -value.numerator)).bit_length()
        return simplest(value) if 2 * bits > kind.nmant else value

    seen = [network]
    for change in cautious, simplest:
        if (other := network.with_values(change)) not in seen:
            seen.append(other)
            yield other


def _simplest(low: Q, high: Q) -> Q:
    """The fraction with the least denominator in [low, high], by continued fractions."""
    whole = floor(low)
    if whole == low or whole + 1 <= high:
        return Q(round((low + high) / 2))
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
