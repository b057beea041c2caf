"""The checker's enclosures in numpy, for a layer of nodes in a batch of boxes at once.

This is the twin of `checker.farthest`, which says why it works, and is tested against it. Carrying
the difference of two networks beside the values of one is due to ReluDiff (Paulsen, Wang and Wang,
arXiv:2001.03662); doing so in zonotopes, to VeryDiff (Teuber et al.).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice
from typing import Any

import numpy as np

from relumax import checker
from relumax.checker import CONSTANT, FAINT, HALF, HUGE, LOOSE, NUDGE, SPARE, TINY, FloatForm, Tick
from relumax.core.affine import Array
from relumax.core.deadline import GaveUp

# Twice the checker's, which counts its roundings in other steps and must not come out higher.
ROUNDING = 2 * checker.ROUNDING
_DENSE = 0.1  # from this share of non-zeros on, a dense product is the quicker one
_BATCH_NUMBERS = 500_000  # in one layer, if every node had a symbol: the real ones fit a cache
_LARGEST_BATCH = 256  # more boxes save no time
_MAX_NUMBERS = 20_000_000  # in one layer; a handful of those are held at a time, within 1 GB
INPUTS = 1
"""The layer of the variables. Layer 0 is the constant."""


class TooManySymbols(GaveUp):
    def __init__(self) -> None:
        super().__init__("Its enclosures would not fit the memory; a smaller box may decide it.")


@dataclass
class Zonotopes:
    parts: Array
    """[node, box, the centre and then each symbol]"""
    radius: Array
    """[node, box]"""

    @cached_property
    def reach(self) -> Array:
        reach = abs(self.parts[..., 1:]).sum(axis=2) + self.radius
        return reach + 4 * ROUNDING * (abs(self.parts[..., 0]) + reach)

    @property
    def low(self) -> Array:
        return self.parts[..., 0] - self.reach

    @property
    def high(self) -> Array:
        return self.parts[..., 0] + self.reach

    @cached_property
    def size(self) -> Array:
        size = abs(self.parts[..., 0]) + self.reach
        checker.require((size < HUGE).all(), "a value is too large")
        return size

    def of(self, nodes: Array) -> "Zonotopes":
        if np.array_equal(nodes, np.arange(len(self.parts))):  # as they mostly are; a copy is slow
            return self
        return Zonotopes(self.parts[nodes], self.radius[nodes])


Member = Zonotopes | None
"""None is zero, as half of all members are."""


def _sum(arrays: Iterable[Array]) -> Array:
    """Of new arrays, which may lack the later symbols."""
    total, *others = sorted(arrays, key=lambda array: -array.shape[2])
    for other in others:
        total[..., : other.shape[2]] += other
    return total


def _combined(terms: Sequence[tuple[Any, Member]], shift: Any = 0.0, noise: Any = 0.0) -> Zonotopes:
    """Each weight is a number, or one for each node and box."""
    given = [(np.asarray(weight), item) for weight, item in terms if item is not None]
    parts = _sum(weight[..., None] * item.parts for weight, item in given)
    parts[..., 0] += shift
    size = sum(abs(weight) * item.size for weight, item in given) + abs(shift) + noise
    radius = sum(abs(weight) * item.radius for weight, item in given) + noise
    return Zonotopes(parts, radius + (len(terms) + 1 + SPARE) * ROUNDING * size + TINY)


def _minus(b: Zonotopes, a: Member) -> Zonotopes:
    return b if a is None else _combined([(1.0, b), (-1.0, a)])


def _between(low: Array, high: Array) -> Zonotopes:
    error = (2 + SPARE) * ROUNDING * (abs(low) + high - low) + TINY
    return Zonotopes((low + (high - low) / 2)[..., None], (high - low) * (0.5 + NUDGE) + error)


def _or_between(found: Zonotopes, low: Array, high: Array) -> Zonotopes:
    hull = _between(low, high)
    is_better = hull.radius < found.radius
    found.parts[is_better] = 0
    found.parts[is_better, 0] = hull.parts[is_better, 0]
    return Zonotopes(found.parts, np.minimum(found.radius, hull.radius))


def _ends(member: Member) -> tuple[Any, Any]:
    return (0.0, 0.0) if member is None else (member.low, member.high)


def _larger(a: Member, b: Zonotopes) -> Zonotopes:
    t = _minus(b, a)
    above = np.maximum(t.high, 0)
    slope = above / (above - np.minimum(t.low, 0))
    gap = np.maximum(-slope * t.low, (1 - slope) * t.high)
    found = _combined([(1 - slope, a), (slope, b)], gap / 2, gap / 2)
    low, high = _ends(a)
    return _or_between(found, np.maximum(low, b.low), np.maximum(high, b.high))


def _change_of_larger(a: Member, b: Zonotopes, da: Member, db: Zonotopes) -> Zonotopes:
    t, change = _minus(b, a), _minus(db, da)
    moved = _combined([(1.0, t), (1.0, change)])
    behind = np.maximum(0, -np.minimum(t.low, moved.low))
    ahead = np.maximum(0, np.maximum(t.high, moved.high))
    noises = np.array([ahead * (1 + NUDGE), change.size * HALF, behind])
    slope = noises.argmin(axis=0) / 2
    found = _combined([(1 - slope, da), (slope, db)], noise=noises.min(axis=0))
    low, high = _ends(da)
    return _or_between(found, np.minimum(low, db.low), np.maximum(high, db.high))


class Rows:
    """Some rows, as a matrix for each layer that they read."""

    def __init__(self, rows: Sequence[FloatForm], layer_of: Array, place_of: Array) -> None:
        self.count = len(rows)
        self.weights = _matrices([row.weights for row in rows], layer_of, place_of)
        self._sizes = {layer: abs(matrix) for layer, matrix in self.weights.items()}
        self._loads = _matrices([row.loads for row in rows], layer_of, place_of)
        self._ceilings = np.array([[row.ceiling] for row in rows])
        self._roundings = ROUNDING * np.array([[len(row.weights) + SPARE] for row in rows])
        self.layers = {*self.weights, *self._loads}

    def enclosed(self, values: Sequence[Zonotopes]) -> Zonotopes:
        boxes = values[0].radius.shape[1]
        noise = sum(loads @ values[layer].size for layer, loads in self._loads.items())
        checker.require((noise < self._ceilings).all(), "a side may overflow as it runs")
        products = [np.zeros((self.count, boxes, 1))]
        radius = size = noise + np.zeros((self.count, boxes))
        for layer, matrix in self.weights.items():
            read = values[layer]
            product = matrix @ read.parts.reshape(len(read.parts), -1)
            products.append(product.reshape(self.count, boxes, -1))
            radius = radius + self._sizes[layer] @ read.radius
            size = size + self._sizes[layer] @ read.size
        return Zonotopes(_sum(products), radius + self._roundings * size + TINY)


def _matrices(
    forms: Sequence[dict[int, float]], layer_of: Array, place_of: Array
) -> dict[int, Any]:
    from scipy.sparse import csr_array

    things = np.fromiter(chain.from_iterable(forms), np.int64)
    entries = np.fromiter(chain.from_iterable(form.values() for form in forms), np.float64)
    owners = np.repeat(np.arange(len(forms)), list(map(len, forms)))
    matrices = {}
    for layer in np.unique(layer_of[things]).tolist():
        within = layer_of[things] == layer
        shape = len(forms), int((layer_of == layer).sum())
        matrix = csr_array((entries[within], (owners[within], place_of[things[within]])), shape)
        is_dense = matrix.nnz > _DENSE * shape[0] * shape[1]
        matrices[layer] = matrix.toarray() if is_dense else matrix
    return matrices


@dataclass(frozen=True)
class NodeLayer:
    members: list[Rows]
    """The first member of each node, then the second, and so on."""
    partners: int | None
    """The layer that holds them."""
    places: Array
    """Of the partners in their layer."""


@dataclass(frozen=True)
class Bounds:
    """For each box of a batch."""

    sizes: Array
    looseness: Array
    """[box, variable]: its share in the maxima that may go either way. Zero without symbols."""


class LayeredWalk:
    """The checker's walk, with like nodes that do not read each other in one layer."""

    def __init__(self, walk: checker.Walk, variables: int) -> None:
        things = 2 + max(walk.nodes, default=variables)  # the constant is the last, at -1
        layer_of, place_of = np.full(things, -1), np.zeros(things, int)
        layer_of[CONSTANT], layer_of[:variables], place_of[:variables] = 0, INPUTS, range(variables)
        kinds: dict[int, tuple[Any, ...]] = {}
        depths: defaultdict[int, int] = defaultdict(int)
        alike = defaultdict(list)
        for node, rows in walk.nodes.items():
            partner = walk.partners.get(node, CONSTANT)
            read = chain([partner], *(chain(row.weights, row.loads) for row in rows))
            depths[node] = 1 + max(map(depths.__getitem__, read))
            kinds[node] = depths[node], len(rows), kinds.get(partner, ())
            alike[kinds[node]].append(node)

        self.layers: dict[int, NodeLayer] = {}
        for layer, kind in enumerate(sorted(alike), INPUTS + 1):
            nodes = alike[kind]
            columns = zip(*(walk.nodes[node] for node in nodes), strict=True)
            members = [Rows(rows, layer_of, place_of) for rows in columns]
            others = [walk.partners[node] for node in nodes if node in walk.partners]
            partners = int(layer_of[others[0]]) if others else None
            self.layers[layer] = NodeLayer(members, partners, place_of[others])
            layer_of[nodes], place_of[nodes] = layer, range(len(nodes))
        self.outputs = Rows(walk.outputs, layer_of, place_of)
        self._widest = max([variables, *map(len, alike.values())])
        self._things = variables + len(walk.nodes)
        self._last_use = {
            read: layer
            for layer, nodes in self.layers.items()
            for read in chain([nodes.partners], *(rows.layers for rows in nodes.members))
        }

    def batch(self, has_symbols: bool) -> int:
        numbers = self._widest * (self._things if has_symbols else 1)
        return min(max(_BATCH_NUMBERS // numbers, 1), _LARGEST_BATCH)

    @np.errstate(all="ignore")  # `size` rejects what has overflowed
    def bounds(
        self, boxes: Array, has_symbols: bool, tick: Tick, least_constant: float = 1
    ) -> Bounds:
        """For [box, variable, the two ends]. Biases count from `least_constant` times to fully."""
        low, high = boxes.T
        ones = np.ones((1, len(boxes)))
        values: list[Any] = [_between(least_constant * ones, ones), _between(low, high)]
        members: dict[int, list[Member]] = {}
        looseness, symbols = np.zeros(boxes.shape[:2]), 0
        if has_symbols:
            values[INPUTS], symbols = _with_symbols(values[INPUTS], np.ones(low.shape, bool), 0)
        for index, layer in self.layers.items():
            tick()
            first, *others = layer.members
            value = first.enclosed(values) if first.layers or not others else None
            rivals = [rows.enclosed(values) for rows in others]
            if layer.partners is not None:
                value = _change_of_largest(members[layer.partners], layer.places, value, rivals)
            else:
                members[index] = [value, *rivals]
                if has_symbols and rivals:
                    looseness += _looseness(_minus(rivals[0], value), len(low))
                value = reduce(_larger, rivals, value)
            assert value is not None
            if has_symbols:
                is_loose = value.radius > LOOSE * value.size + FAINT
                value, symbols = _with_symbols(value, is_loose, symbols)
            values.append(value)
            for old in range(INPUTS + 1, index):
                if self._last_use.get(old) == index and old not in self.outputs.layers:
                    values[old] = members[old] = []
        return Bounds(self.outputs.enclosed(values).size.max(axis=0), looseness)


def _change_of_largest(
    partners: list[Any], places: Array, change: Member, others: list[Zonotopes]
) -> Member:
    best, *rivals = (member and member.of(places) for member in partners)
    for place, (rival, other) in enumerate(zip(rivals, others, strict=True), 1):
        change = _change_of_larger(best, rival, change, other)
        if place < len(rivals):
            best = _larger(best, rival)
    return change


def _looseness(t: Zonotopes, variables: int) -> Array:
    is_loose = (t.low < 0) & (t.high > 0)
    shares = np.zeros((t.parts.shape[1], variables))
    slopes = abs(t.parts[..., 1 : 1 + variables])
    shares[:, : slopes.shape[2]] = np.einsum("nb,nbv->bv", is_loose, slopes)
    return shares


def _with_symbols(value: Zonotopes, is_loose: Array, used: int) -> tuple[Zonotopes, int]:
    """With a new symbol in place of each loose radius, and the number of symbols then in use."""
    numbers = used + is_loose.cumsum(axis=0)
    count = int(numbers.max())
    if count == used:
        return value, used
    if is_loose.size * count > _MAX_NUMBERS:
        raise TooManySymbols
    parts = np.zeros((*is_loose.shape, 1 + count))
    parts[..., : value.parts.shape[2]] = value.parts
    parts[(*np.nonzero(is_loose), numbers[is_loose])] = value.radius[is_loose]
    found = Zonotopes(parts, np.where(is_loose, 0, value.radius))
    found.reach = value.reach  # it is the same set
    return found, count


def farthest(
    walk: checker.Walk, boxes: Iterable[checker.Box], has_symbols: bool, tick: Tick
) -> float:
    boxes, bound = iter(boxes), 0.0
    first = next(boxes)
    layered = LayeredWalk(walk, len(first))
    boxes = chain([first], boxes)
    while batch := list(islice(boxes, layered.batch(has_symbols))):
        bound = max(bound, float(layered.bounds(np.array(batch), has_symbols, tick).sizes.max()))
    return bound
