"""A law in floating point: its values, and the corners of its cells."""

import sys
from dataclasses import dataclass

import numpy as np

from relumax import checker
from relumax.compiling.laws.tiles import Tile, regions_of
from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.rational import ONE, exact
from relumax.polyhedra.budget import Budget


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


class SampledLaw:
    def __init__(self, law: Law) -> None:
        unlimited = Budget(sys.maxsize, "finding the regions' corners", "")
        self.shapes = list(map(_shape, regions_of(law, unlimited)))
        if not self.shapes:
            raise InputError("no region holds a point; check the inequalities.")
        self.is_bounded = not any(len(shape.directions) for shape in self.shapes)
        self.corners = np.concatenate([shape.corners for shape in self.shapes])
        self.outputs = np.stack([shape.outputs for shape in self.shapes])

    def values(self, rows: Array) -> Array:
        """Each by the cell that it lies deepest in."""
        return np.einsum("rov,rv->ro", self.outputs[self._owners(rows)], _extended(rows))

    def sizes(self, rows: Array) -> Array:
        """The largest output if nothing cancelled: by a typical cell, and by all cells added up.
        A network sums over the whole domain, so it rounds even where the law is 0."""
        total = (abs(_extended(rows)) @ abs(self.outputs).sum(axis=0).T).max(axis=1)
        return np.stack([total / len(self.shapes), total]).clip(np.finfo(float).tiny)

    def _owners(self, rows: Array) -> Array:
        walls = [[_unit(wall) for wall in shape.cone.walls] for shape in self.shapes]
        starts = np.cumsum([0, *map(len, walls[:-1])])
        matrix = np.concatenate(walls)

        def deepest(batch: Array) -> Array:
            return np.minimum.reduceat(matrix @ _extended(batch).T, starts).argmax(axis=0)

        return in_batches(deepest, rows, rows_at_once(len(matrix)))


def _shape(region: Tile) -> Shape:
    cone = region.cone
    near = region.corners or [ray for ray in cone.rays if ray[-1]]
    try:
        corners = np.array([[x / ray[-1] for x in ray[:-1]] for ray in near])
        outputs = np.array(region.maps, dtype=np.float64)
    except OverflowError:
        raise InputError("a region has numbers beyond float64; scale the variables.") from None
    ways = [_unit(way)[:-1] for way in cone.spanning() if way not in near]
    directions = np.reshape(ways, (-1, corners.shape[1]))
    return Shape(cone, corners, [cone.rays[ray] for ray in near], directions, outputs)


def _unit(vector: checker.Vector) -> list[float]:
    largest = max(map(abs, vector))
    return [entry / largest for entry in vector]


def _extended(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows))])
