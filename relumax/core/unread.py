"""Dropping the neurons that no output depends on."""

import numpy as np

from relumax.core.affine import Affine, Array
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT


def without_unread(network: Network) -> Network:
    """From the outputs backwards, each factor keeps the rows that the next one reads."""
    rows = np.arange(network.outputs)
    first, *factors = network.factors
    kept = []
    for factor in reversed(factors):
        read = np.setdiff1d(factor.columns[np.isin(factor.owners, rows)], [CONSTANT])
        columns = read if len(read) else np.array([0])  # a layer cannot be empty
        kept.append(_part(factor, rows, columns))
        rows = columns
    kept.append(_part(first, rows, np.arange(first.inputs)))
    layers = tuple(Layer(tuple(kept.pop() for _ in layer.factors)) for layer in network.layers)
    return Network(layers, network.divisors)


def _part(factor: Affine, rows: Array, columns: Array) -> Affine:
    """Both are sorted, and `columns` holds all that `rows` read."""
    if (len(rows), len(columns)) == (factor.outputs, factor.inputs):
        return factor
    kept = np.isin(factor.owners, rows)
    old_columns = factor.columns[kept]
    return Affine.from_entries(
        (len(rows), len(columns)),
        np.searchsorted(rows, factor.owners[kept]),
        np.where(old_columns == CONSTANT, CONSTANT, np.searchsorted(columns, old_columns)),
        factor.codes[kept],
        factor.values,
    )
