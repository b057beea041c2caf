"""Which neurons are carries, by an exact rule on the weights. All others are hinges.

A neuron is a carry if
- it reads only ReLUs, with no negative weight or bias, so that it never bends; or
- its argument is a negative multiple of an earlier neuron's, since ReLU(-v) = ReLU(v) - v adds no
  bend. That earlier neuron is a carry too if the next layer reads only their difference, v.
"""

from collections import defaultdict
from typing import Any

from relumax.core.rational import Form, Q, scale
from relumax.formats.drawing.sheet import INK, WHITE

STYLES: dict[str, dict[str, Any]] = {
    "hinge": {"facecolor": "#fde9b8", "edgecolor": "#8a6100"},
    "carry": {"facecolor": "#f1f1f1", "edgecolor": "#777777", "linestyle": "--"},
    "term": {"facecolor": "#f9c74f", "edgecolor": "#8a6100"},
    "plain": {"facecolor": WHITE, "edgecolor": INK},
}


def carries(rows: list[Form], readers: list[Form], is_first: bool) -> set[int]:
    """The carries among a layer's `rows`; `readers` are the rows of the next layer."""
    read_by: defaultdict[int, Form] = defaultdict(dict)
    for reader, row in enumerate(readers):
        for neuron, weight in row.items():
            read_by[neuron][reader] = weight
    found = set()
    first_along: dict[frozenset[tuple[int, Q]], int] = {}
    for neuron, row in enumerate(rows):
        if not row or (not is_first and min(row.values()) > 0):
            found.add(neuron)
            continue
        lead = min(row)
        earlier = first_along.setdefault(frozenset(scale(row, 1 / row[lead]).items()), neuron)
        ratio = row[lead] / rows[earlier][lead]
        if ratio < 0:
            found.add(neuron)
            if read_by[earlier] == scale(read_by[neuron], ratio):
                found.add(earlier)
    return found
