"""A law in floating point: its values, and the corners of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relumax import checker
from relumax.compiling.laws.tiles import ACCIDENTAL
from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.domain import Domain
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.rational import CONSTANT, ONE, Form, exact


@dataclass(frozen=True)
class Shape:
    """A cell that holds a point."""

    cone: checker.Cone
    corners: Array
    """[corner, variable]. If the cell holds a whole line, these are just some of its points."""
    walls_at: list[frozenset[checker.Vector]]
    """Those that each corner lies on."""
    directions: Array
    """[direction, variable]: where it is unbounded."""
    outputs: Array
    """[output, variable and then the constant]."""

    def centre(self, extent: float = 1.0) -> Array:
        """A point inside, `extent` along each way in which the cell is unbounded."""
        return self.corners.mean(axis=0) + extent * self.directions.sum(axis=0)

    def holds(self, row: Array) -> bool:
        """Exactly."""
        point = [*map(exact, row.tolist()), ONE]
        return all(checker.dot(wall, point) >= 0 for wall in self.cone.walls)

    def values(self, rows: Array) -> Array:
        return rows @ self.outputs[:, :-1].T + self.outputs[:, -1]


class SampledLaw:
    def __init__(self, law: Law, box: Domain | None = None) -> None:
        axes = [*range(law.inputs), CONSTANT]
        limits = box.inequalities if box else []
        self.shapes: list[Shape] = []
        for cell in law.cells:
            walls = (checker.vector(form, axes) for form in (*cell.inequalities, *limits) if form)
            cone = checker.Cone.of(walls, len(axes), lambda: None)
            if cone.has_point():
                self.shapes.append(_shape(cone, cell.outputs, axes))
        if not self.shapes:
            raise InputError("no region holds a point; check the inequalities, and the box.")

    @property
    def is_bounded(self) -> bool:
        return not any(len(shape.directions) for shape in self.shapes)

    @cached_property
    def corners(self) -> Array:
        return np.concatenate([shape.corners for shape in self.shapes])

    @cached_property
    def _outputs(self) -> Array:
        return np.stack([shape.outputs for shape in self.shapes])

    def values(self, rows: Array) -> Array:
        """Each by the cell that it lies deepest in."""
        return np.einsum("rov,rv->ro", self._outputs[self._owners(rows)], _extended(rows))

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled: by a typical cell, and by all cells added up.
        A network sums over the whole domain, so it rounds even where the law is 0."""
        total = (abs(_extended(rows)) @ abs(self._outputs).sum(axis=0).T).max(axis=1)
        return np.stack([total / len(self.shapes), total]).clip(np.finfo(float).tiny)

    def _owners(self, rows: Array) -> Array:
        walls = [[_unit(wall) for wall in shape.cone.walls] for shape in self.shapes]
        starts = np.cumsum([0, *map(len, walls[:-1])])
        matrix = np.concatenate(walls)

        def deepest(batch: Array) -> Array:
            return np.minimum.reduceat(matrix @ _extended(batch).T, starts).argmax(axis=0)

        return in_batches(deepest, rows, rows_at_once(len(matrix)))


def _shape(cone: checker.Cone, outputs: Sequence[Form], axes: list[int]) -> Shape:
    d = len(axes) - 1
    points = [ray for ray in cone.rays if ray[-1]]
    sizes = {ray: max(map(abs, ray)) // ray[-1] for ray in points}
    reach = 1 + max(abs(wall[-1]) // (max(map(abs, wall[:-1])) or 1) for wall in cone.walls)
    near = [ray for ray in points if sizes[ray] <= ACCIDENTAL * reach] or points
    try:
        corners = np.array([[x / ray[-1] for x in ray[:-1]] for ray in near])
        rows = np.array([[float(form.get(axis, 0)) for axis in axes] for form in outputs])
    except OverflowError:
        raise InputError("a region has numbers beyond float64; scale the variables.") from None
    directions = [_unit(way)[:-1] for way in cone.spanning() if way not in near]
    walls_at = [cone.rays[ray] for ray in near]
    return Shape(cone, corners, walls_at, np.reshape(directions, (-1, d)), rows)


def _unit(vector: checker.Vector) -> list[float]:
    largest = max(map(abs, vector))
    return [entry / largest for entry in vector]


def _extended(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows))])
