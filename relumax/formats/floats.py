"""The one place where exact weights become floats, and where any rounding is counted."""

from collections import Counter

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
    return least_rounded(network, storage.dtype, layout)


def least_rounded(network: Network, dtype: str, layout: str) -> Written:
    """Scaled neurons move thirds into the divisors, or in the plain layout may cancel them."""
    network = network.undivided() if layout == "plain" else network
    if _rounding(network, dtype) and (scaled := network.with_dyadic_weights()):
        scaled = scaled.undivided() if layout == "plain" else scaled
        if not _rounding(scaled, dtype):
            network = scaled
    return rounded(network, dtype, layout)


def rounded(network: Network, dtype: str, layout: str) -> Written:
    changes = _rounding(network, dtype)
    if changes:
        network = network.with_values(lambda value: _nearest(value, dtype))
    return Written(network, dtype, layout, changes)


def _nearest(value: Q, dtype: str) -> Q:
    if abs(value) > exact(np.finfo(dtype).max):
        remedy = "Only .json and .smt2 hold it; scale it down to run it."
        raise Refusal("too large", f"a weight is beyond {dtype}", remedy)
    return exact(np.dtype(dtype).type(float(value)))


def _rounding(network: Network, dtype: str) -> Rounding | None:
    uses = Counter(network.divisors)
    for factor in network.factors:
        uses.update(dict(zip(factor.values, np.bincount(factor.codes).tolist(), strict=True)))
    changes = {value: abs(_nearest(value, dtype) / value - 1) for value in uses}
    count = sum(uses[value] for value in uses if changes[value])
    return Rounding(count, float(max(changes.values()))) if count else None
