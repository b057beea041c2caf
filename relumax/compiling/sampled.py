"""A function in floating point: its values, its slopes, and points where it bends."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from relumax.compiling.decompose import QUICK_STEPS, Decomposer
from relumax.core.affine import Affine, Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.errors import Refusal
from relumax.core.function import Function
from relumax.core.rational import CONSTANT, Form, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import refined, space

# A gap that is below this share of the numbers involved may be due to rounding alone.
_NEGLIGIBLE = 1e-9
# Each step of a walk reaches one more wall, and costs a pseudo-inverse for each row.
_WALK_STEPS = 6
# Walks start at distances between these powers of ten, where most functions have their bends.
_NEAREST_START, _FARTHEST_START = -1, 2
# A network rounds as it carries its inputs, even if the output is 0. So a size is at least this
# share of the largest input, and at least a number that is safe to divide by.
_SHARE_OF_INPUT = 2**-10
_LEAST_SIZE = 1e-300
# A vertex farther away than this is left out: arithmetic on it could overflow float32.
_FARTHEST_VERTEX = 2**100
# Vertices only guide samples and plots. The regions get a short try, and the decomposition, which
# is the last resort, a longer one.
_REGION_STEPS = QUICK_STEPS // 2
_DECOMPOSITION_STEPS = 3 * QUICK_STEPS


@dataclass(frozen=True)
class _DenseForms:
    """Forms as a matrix over just the nodes that they read."""

    reads: list[int]
    weights: Array
    bias: Array

    def at(self, values: Array) -> Array:
        """[form, row], from [node, row]."""
        return self.weights @ values[self.reads] + self.bias[:, None]

    def sizes(self, sizes: Array) -> Array:
        """As `at`, if nothing cancelled."""
        return abs(self.weights) @ sizes[self.reads] + abs(self.bias)[:, None]

    def jets(self, jets: Array) -> Array:
        """[form, row, jet], from [node, row, jet]. A jet is a gradient followed by a value."""
        found = np.tensordot(self.weights, jets[self.reads], 1)
        found[:, :, -1] += self.bias[:, None]
        return found


def _dense(forms: tuple[Form, ...]) -> _DenseForms:
    reads = sorted({node for form in forms for node in form} - {CONSTANT})
    place = {node: index for index, node in enumerate(reads)} | {CONSTANT: CONSTANT}
    rows = [{place[node]: c for node, c in form.items()} for form in forms]
    weights, bias = Affine.from_rows(len(reads), rows).dense()
    return _DenseForms(reads, weights, bias)


@dataclass(frozen=True)
class _Local:
    """A function on the linear region of each row."""

    slopes: Array
    """[row, output, variable]."""
    leads: Array
    """[row, argument, jet]: how far each gate is above each of its arguments. The region is where
    no lead is negative."""


class Sampled:
    def __init__(self, function: Function) -> None:
        self.function = function
        self._gates = {
            node: _dense(gate) for node, gate in enumerate(function.gates, function.dimension)
        }
        self._outputs = _dense(function.outputs)
        forms = sum(map(len, function.gates)) + len(function.outputs)
        self._batch_size = rows_at_once(forms * (function.dimension + 1))

    def values(self, rows: Array) -> Array:
        return in_batches(self._values, rows, self._batch_size)

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled: by the pieces that win, and by all of them."""
        sizes = in_batches(self._sizes, rows, self._batch_size).T
        floor = np.maximum(abs(rows).max(axis=1) * _SHARE_OF_INPUT, _LEAST_SIZE)
        return sizes.clip(floor)

    def slopes(self, rows: Array) -> Array:
        """[row, output, variable]."""
        return in_batches(lambda batch: self._local(batch).slopes, rows, self._batch_size)

    def leads(self, point: Array) -> tuple[Array, Array]:
        """How far each gate is above each of its arguments: the gradients, and the values."""
        (leads,) = self._local(point[None]).leads
        return leads[:, :-1], leads[:, -1]

    def landmarks(self, rng: Generator, count: int) -> Array:
        """About `count` points where the function bends, and its vertices."""
        d = self.function.dimension
        starts = rng.standard_normal((1 + count // min(d, _WALK_STEPS), d))
        starts *= 10.0 ** rng.uniform(_NEAREST_START, _FARTHEST_START, (len(starts), 1))
        walked = in_batches(lambda batch: self._walk(batch, rng), starts, self._batch_size)
        vertices = self.vertices()
        # A bend that the network lacks shows only on its far side.
        farthest = vertices[np.argsort(-abs(vertices).max(axis=1))[:count]]
        return np.concatenate([walked, vertices, 2 * farthest])

    def vertices(self) -> Array:
        """Corners of the linear regions if they are quick to list, and otherwise the points
        where the largest terms of the decomposition tie. Empty if that too is slow."""
        with suppress(Refusal):
            return _corners(self.function)
        with suppress(Refusal):
            return _ties(self.function)
        return np.empty((0, self.function.dimension))

    def _node_values(self, rows: Array) -> Array:
        """[node, row], with the gates still to be filled in."""
        return np.concatenate([rows.T, np.zeros((len(self._gates), len(rows)))])

    def _values(self, rows: Array) -> Array:
        values = self._node_values(rows)
        for node, gate in self._gates.items():
            values[node] = gate.at(values).max(axis=0)
        return self._outputs.at(values).T

    def _sizes(self, rows: Array) -> Array:
        values = self._node_values(rows)
        by_winners = abs(values)
        by_all = abs(values)
        for node, gate in self._gates.items():
            arguments = gate.at(values)
            values[node] = arguments.max(axis=0)
            sizes = gate.sizes(by_all)
            may_win = arguments + _NEGLIGIBLE * sizes >= values[node]
            by_winners[node] = np.where(may_win, gate.sizes(by_winners), 0).max(axis=0)
            by_all[node] = sizes.max(axis=0)
        return np.stack([self._outputs.sizes(kind).max(axis=0) for kind in (by_winners, by_all)]).T

    def _local(self, rows: Array) -> _Local:
        count, d = rows.shape
        each_row = np.arange(count)
        jets = np.zeros((d + len(self._gates), count, d + 1))
        jets[:d, :, :d] = np.eye(d)[:, None]
        jets[:d, :, d] = rows.T
        leads = [np.zeros((1, count, d + 1))]  # so that an affine function has one too
        for node, gate in self._gates.items():
            arguments = gate.jets(jets)
            winners = arguments[:, :, d].argmax(axis=0)
            jets[node] = arguments[winners, each_row]
            leads.append(jets[node] - arguments)
        slopes = self._outputs.jets(jets)[:, :, :d]
        return _Local(slopes.swapaxes(0, 1), np.concatenate(leads).swapaxes(0, 1))

    def _walk(self, rows: Array, rng: Generator) -> Array:
        """Go straight to the edge of each row's region, then along it to a corner, and so on."""
        count, d = rows.shape
        each_row = np.arange(count)
        leads = self._local(rows).leads
        gradients, slack = leads[:, :, :-1], leads[:, :, -1]
        walls = np.zeros((count, 0, d))
        found = []
        for _ in range(min(d, _WALK_STEPS)):
            # A random direction along all the walls reached so far.
            way = rng.standard_normal((count, d, 1))
            way -= np.linalg.pinv(walls) @ walls @ way
            # The first lead to fall to 0 gives the next wall. A row that meets none stays put.
            closing = -(gradients @ way)[:, :, 0]
            meets = closing > _NEGLIGIBLE * abs(gradients).max(axis=2)
            times = np.divide(slack, closing, out=np.full_like(slack, np.inf), where=meets)
            first = times.argmin(axis=1)
            arrives = meets.any(axis=1)
            time = np.where(arrives, times[each_row, first], 0)[:, None]
            rows = rows + time * way[:, :, 0]
            slack = slack - time * closing
            wall = np.where(arrives[:, None], gradients[each_row, first], 0)
            walls = np.concatenate([walls, wall[:, None]], axis=1)
            found.append(rows[arrives])
        return np.concatenate(found)


def _corners(function: Function) -> Array:
    d = function.dimension
    budget = Budget(_REGION_STEPS, "listing the linear regions", "Use a smaller function.")
    # The least that it can take, charged first so that a hopeless case ends at once.
    budget.spend(d**3 + d * sum(len(gate) ** 2 for gate in function.gates))
    regions = refined(space(d), function, range(d, d + len(function.gates)), budget)
    corners = []
    for *scaled, stretch in sorted({ray for region in regions for ray in region.rays}):
        is_point = stretch > 0
        if is_point and max(map(abs, scaled)) < stretch * _FARTHEST_VERTEX:
            corners.append([float(Q(x, stretch)) for x in scaled])
    return np.reshape(corners, (-1, d))


def _ties(function: Function) -> Array:
    ties = []
    for terms in Decomposer(function, _DECOMPOSITION_STEPS).outputs().outputs:
        largest = max(map(len, terms), default=0)
        for first, *rest in terms:
            if rest and 1 + len(rest) == largest:
                gaps = (np.array(rest) - np.array(first)).astype(np.float64)
                ties.append(np.linalg.lstsq(gaps[:, :-1], -gaps[:, -1])[0])
    return np.reshape(ties, (-1, function.dimension))
