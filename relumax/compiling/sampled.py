"""A function in floating point: its values, its slopes, and points where it bends."""

from contextlib import suppress

import numpy as np
from numpy.random import Generator

from relumax.checker import Vector
from relumax.compiling.decompose import QUICK_STEPS, Decomposer, budget_for
from relumax.core.affine import Affine, Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.errors import Refusal
from relumax.core.function import Function
from relumax.core.progress import silent
from relumax.core.rational import CONSTANT, Form
from relumax.polyhedra.regions import difference, refined, space
from relumax.polyhedra.vectors import length, null_space, whole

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


class _DenseForms:
    """Forms as a matrix over just the nodes that they read. The constant is the last node."""

    def __init__(self, forms: tuple[Form, ...]) -> None:
        self._reads = sorted({node for form in forms for node in form})
        place = {node: index for index, node in enumerate(self._reads)}
        rows = [{place[node]: c for node, c in form.items()} for form in forms]
        self._weights, _ = Affine.from_rows(len(place), rows).dense()

    def at(self, nodes: Array) -> Array:
        """[form, ...], from [node, ...]."""
        return np.tensordot(self._weights, nodes[self._reads], 1)

    def sizes(self, sizes: Array) -> Array:
        """As `at`, if nothing cancelled."""
        return abs(self._weights) @ sizes[self._reads]


class Sampled:
    def __init__(self, function: Function) -> None:
        self.function = function
        self._gates = dict(enumerate(map(_DenseForms, function.gates), function.dimension))
        self._outputs = _DenseForms(function.outputs)
        forms = sum(map(len, function.gates)) + len(function.outputs)
        self._batch_size = rows_at_once(forms * (function.dimension + 1))

    def values(self, rows: Array) -> Array:
        return self._output_jets(rows, has_slopes=False)[:, :, -1]

    def slopes(self, rows: Array) -> Array:
        """[row, output, variable]."""
        return self._output_jets(rows, has_slopes=True)[:, :, :-1]

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled: by the pieces that win, and by all of them."""
        sizes = in_batches(self._sizes, rows, self._batch_size).T
        floor = np.maximum(abs(rows).max(axis=1) * _SHARE_OF_INPUT, _LEAST_SIZE)
        return sizes.clip(floor)

    def leads(self, point: Array) -> tuple[Array, Array]:
        """How far each gate is above each of its arguments: the gradients, and the values."""
        (leads,) = self._leads(point[None])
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
        near = (v for v in _vertices(self.function) if length(v) < abs(v[-1]) * _FARTHEST_VERTEX)
        points = [[x / vertex[-1] for x in vertex[:-1]] for vertex in sorted(near)]
        return np.reshape(points, (-1, self.function.dimension))

    def _jets(self, rows: Array, has_slopes: bool) -> Array:
        """[node, row, jet]. A jet is a gradient, if one is asked for, followed by a value."""
        count, d = rows.shape
        jets = np.zeros((d + len(self._gates) + 1, count, d + 1 if has_slopes else 1))
        if has_slopes:
            jets[:d, :, :d] = np.eye(d)[:, None]
        jets[:d, :, -1], jets[CONSTANT, :, -1] = rows.T, 1
        for node, gate in self._gates.items():
            arguments = gate.at(jets)
            jets[node] = arguments[arguments[:, :, -1].argmax(axis=0), np.arange(count)]
        return jets

    def _output_jets(self, rows: Array, has_slopes: bool) -> Array:
        def of(batch: Array) -> Array:
            return self._outputs.at(self._jets(batch, has_slopes)).swapaxes(0, 1)

        return in_batches(of, rows, self._batch_size)

    def _leads(self, rows: Array) -> Array:
        """[row, argument, jet]. A row's linear region is where none of them is negative."""
        jets = self._jets(rows, has_slopes=True)
        leads = [jets[node] - gate.at(jets) for node, gate in self._gates.items()]
        return np.concatenate([0 * jets[:1], *leads]).swapaxes(0, 1)  # an affine one has one too

    def _sizes(self, rows: Array) -> Array:
        values = self._jets(rows, has_slopes=False)[:, :, -1]
        by_winners, by_all = abs(values), abs(values)
        for node, gate in self._gates.items():
            sizes = gate.sizes(by_all)
            may_win = gate.at(values) + _NEGLIGIBLE * sizes >= values[node]
            by_winners[node] = np.where(may_win, gate.sizes(by_winners), 0).max(axis=0)
            by_all[node] = sizes.max(axis=0)
        return np.stack([self._outputs.sizes(kind).max(axis=0) for kind in (by_winners, by_all)]).T

    def _walk(self, rows: Array, rng: Generator) -> Array:
        """Go straight to the edge of each row's region, then along it to a corner, and so on."""
        count, d = rows.shape
        each_row = np.arange(count)
        leads = self._leads(rows)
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


def _vertices(function: Function) -> set[Vector]:
    """Corners of the linear regions if they are quick to list. Otherwise the points where the
    largest terms of the decomposition tie, which miss those where terms cross; or else none."""
    d = function.dimension
    with suppress(Refusal):
        budget = budget_for("listing the linear regions", _REGION_STEPS, silent)
        # The least that it can take, charged first so that a hopeless case ends at once.
        budget.spend(d**3 + d * sum(len(gate) ** 2 for gate in function.gates))
        regions = refined(space(d, budget), function, range(d, d + len(function.gates)), budget)
        return {ray for region in regions for ray in region.cone.rays}
    ties = set()
    with suppress(Refusal):
        for terms in Decomposer(function, _DECOMPOSITION_STEPS).outputs().outputs:
            largest = max(map(len, terms), default=0)
            for first, *others in (term for term in terms if len(term) == largest > 1):
                ties.add(null_space([whole(difference(first, other)) for other in others])[-1])
    return ties
