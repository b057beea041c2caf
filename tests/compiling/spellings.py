"""One function, written in several ways."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from relumax import Network

# For each encoding of max(a, b): its ReLUs as (weight of a, weight of b, weight in the result).
HALF = Fraction(1, 2)
FOUR_RELUS = (1, 1, HALF), (-1, -1, -HALF), (1, -1, HALF), (-1, 1, HALF)
CARRIED = (1, 0, 1), (-1, 0, -1), (-1, 1, 1)


def calls(name, groups):
    return [f"{name}({', '.join(group)})" for group in groups]


def kth_largest(k, names):
    """As a maximum of minima, and as a minimum of maxima."""
    minima = calls("min", combinations(names, k))
    maxima = calls("max", combinations(names, len(names) - k + 1))
    return f"max({', '.join(minima)})", f"min({', '.join(maxima)})"


def random_lattice(d, count, minima, size, seed):
    """Rows (gradient, constant), and the rows that each minimum takes."""
    rng = np.random.default_rng(seed)
    pieces = rng.integers(-99, 100, (count, d + 1))
    return pieces, [rng.choice(count, size, replace=False) for _ in range(minima)]


def lattice_text(pieces, groups):
    texts = [
        " + ".join([*(f"({c})*x{i}" for i, c in enumerate(row[:-1], 1)), f"({row[-1]})"])
        for row in pieces
    ]
    return f"max({', '.join(calls('min', ([texts[i] for i in group] for group in groups)))})"


def lattice_network(pieces, groups, encoding=FOUR_RELUS, seed=0):
    """Trees of pairs, whose neurons are shuffled and rescaled."""
    rng = np.random.default_rng(seed)
    values = [[pieces[i].astype(object) for i in group] for group in groups]
    layers = []
    sign = -1  # min(a, b) = -max(-a, -b)
    while len(values) > 1 or len(values[0]) > 1:
        if all(len(group) == 1 for group in values):
            values, sign = [[value for (value,) in values]], 1
        width = len(encoding) * sum((len(group) + 1) // 2 for group in values)
        places = iter(rng.permutation(width))
        rows, results = [None] * width, []
        for group in values:
            results.append([])
            for a, b in zip(group[::2], [*group[1::2], group[-1]], strict=False):
                result = np.zeros(width + 1, dtype=object)
                for of_a, of_b, weight in encoding:
                    place, scale = next(places), int(rng.integers(1, 6))
                    rows[place] = sign * scale * (of_a * a + of_b * b)
                    result[place] = sign * Fraction(weight) / scale
                results[-1].append(result)
        layers.append(np.array(rows))
        values = results
    layers.append(np.array(values[0]))
    return Network.from_dense((layer[:, :-1], layer[:, -1]) for layer in layers)
