"""Guessing a file's exact twin: the network that its source gave, before it was rounded.

A guess is never trusted. It counts only once it is proved equal to the source.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from typing import get_args

import numpy as np

from relumax.compiling.compiler import compile_function
from relumax.compiling.laws import fitted
from relumax.compiling.laws.fractions import simplest_between
from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.deadline import Deadline
from relumax.core.defaults import DEFAULT_TOLERANCE
from relumax.core.equality import Side
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, as_function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import Q

_ESTIMATE_SLACK = 10  # no plan's estimate is this many times its true size
_SMALL = 1000  # neurons; so few are built in a moment, whatever the estimate's error
_DEEPER = 3  # `--depth K` may give a network of a few layers less than K


def twins(file: Network, source: Side | Law, deadline: Deadline) -> Iterator[Network]:
    """Networks of the file's widths, the likeliest first."""
    seen = []  # most options change nothing
    for twin in _guesses(file, source, deadline):
        if twin.widths == file.widths and twin not in seen:
            seen.append(twin)
            yield twin


def _guesses(file: Network, source: Side | Law, deadline: Deadline) -> Iterator[Network]:
    def tick(stage: str) -> None:
        deadline.check()

    is_max = isinstance(source, Function) and source.is_maximum
    unroundings = (twin for dtype in ("float64", "float32") for twin in unrounded(file, dtype))
    if is_max:
        yield from unroundings
    with suppress(InputError, Refusal):  # `compile` would have refused it too
        if isinstance(source, Law):
            yield fitted(source, DEFAULT_TOLERANCE, Options(), tick).network
        elif isinstance(source, Function) or source.depth > file.depth:
            function = as_function(source)
            original = source if isinstance(source, Network) else None
            for options in deadline.each(_likely_options(file)):
                with suppress(Refusal):
                    yield from compile_function(function, options, tick, original).networks
    yield from unroundings


def unrounded(network: Network, dtype: str) -> Iterator[Network]:
    """Other networks, whose weights are each within one unit in the last place of this one's."""
    kind = np.finfo(dtype)

    @cache
    def simplest(value: Q) -> Q:
        size = abs(value)
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent -= Q(2) ** exponent > size
        unit = Q(2) ** (max(exponent, kind.minexp) - kind.nmant)
        found = simplest_between(size - unit, size + unit) if size > unit else size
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


def _likely_options(file: Network) -> Iterator[Options]:
    limit = _ESTIMATE_SLACK * file.neurons + _SMALL
    depths: list[Depth] = [None, *range(file.depth, file.depth + _DEEPER + 1)]
    for method, weights, depth in product(get_args(Method), get_args(Weights), depths):
        yield Options(depth, weights, method, limit)
