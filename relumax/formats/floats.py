"""The one place where exact weights become floats, and where any rounding is counted."""

from collections.abc import Iterator

import numpy as np

from relumax.core.errors import Refusal
from relumax.core.network import Network
from relumax.core.rational import Q, exact
from relumax.formats.storage import Rounding, Storage, Written

MEGABYTE = 2**20
DENSE_AUTO_BYTES = 16 * MEGABYTE  # more tools read the dense layout, so it wins while it is small
DENSE_MAX_BYTES = 1024 * MEGABYTE  # half of what an ONNX file can hold


def dense_entries(network: Network) -> int:
    sizes = [network.inputs, *network.widths, network.outputs]
    return sum((sizes[index] + 1) * size for index, size in enumerate(sizes[1:]))


def check_dense(network: Network, entry_bytes: int, limit: int = DENSE_MAX_BYTES) -> None:
    size = dense_entries(network) * entry_bytes
    if size > limit:
        raise Refusal(
            "too large",
            f"dense matrices would take {size // MEGABYTE:,} MB, "
            f"over the limit of {limit // MEGABYTE:,} MB",
            "Write .json, or .onnx with --layout compact.",
        )


def in_floats(network: Network, storage: Storage) -> Written:
    """The network as a float file holds it: the same function wherever that is possible."""
    entry_bytes = np.dtype(storage.dtype).itemsize
    layout = storage.layout
    if layout == "auto":
        layout = "dense" if dense_entries(network) * entry_bytes <= DENSE_AUTO_BYTES else "compact"
    if layout != "compact":
        check_dense(network, entry_bytes)
        network = network.collapsed()
    if layout == "plain":
        return without_division(network, storage.dtype)
    if rounding(network, storage.dtype):
        rescaled = network.with_dyadic_weights()
        if rescaled and not rounding(rescaled, storage.dtype):
            network = rescaled
    return rounded(network, storage.dtype, layout)


def without_division(network: Network, dtype: str) -> Written:
    """For a chain of Gemm and Relu alone. Scaled neurons may still cancel a third."""
    network = network.undivided()
    if rounding(network, dtype):
        scaled = network.with_dyadic_weights()
        if scaled and not rounding(scaled.undivided(), dtype):
            network = scaled.undivided()
    return rounded(network, dtype, "plain")


def rounded(network: Network, dtype: str, layout: str) -> Written:
    changes = rounding(network, dtype)
    if changes:
        network = network.with_values(lambda value: nearest(value, dtype))
    return Written(network, dtype, layout, changes)


def nearest(value: Q, dtype: str) -> Q:
    if abs(value) > exact(np.finfo(dtype).max):
        raise Refusal(
            "too large",
            f"a weight is beyond {dtype}",
            "Only .json and .smt2 hold it; scale it down to run it.",
        )
    return exact(np.dtype(dtype).type(float(value)))


def rounding(network: Network, dtype: str) -> Rounding | None:
    count = 0
    largest = 0.0
    for value, uses in _numbers(network):
        change = abs(nearest(value, dtype) / value - 1)
        if change:
            count += uses
            largest = max(largest, float(change))
    return Rounding(count, largest) if count else None


def _numbers(network: Network) -> Iterator[tuple[Q, int]]:
    """Each stored number, with how often it is used."""
    for factor in network.factors:
        yield from zip(factor.values, np.bincount(factor.codes).tolist(), strict=True)
    for divisor in network.divisors:
        yield divisor, 1
