"""The function through given points: a lookup table on a full grid, or else a mesh."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from relumax.checker import dot
from relumax.core.arguments import checked
from relumax.core.errors import InputError, fail
from relumax.core.function import Function
from relumax.core.law import Law, LawCell
from relumax.core.notation import default_names
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.lookup import lookup
from relumax.polyhedra.regions import form_of
from relumax.polyhedra.triangulation import Point, Simplex, delaunay, height, simplex_on, tiling_of
from relumax.polyhedra.vectors import lifted, pivots, whole

# A cell whose slope would cross the range of the values this many times, within the range of the
# points, costs a float64 network half of its digits.
_STEEP = 10**8
# A point this near to a face of the hull, as a share of the points' range, was on it until it was
# rounded to ten digits or more.
_ON_FACE = Q(1, 10**9)

Naming = Callable[[Sequence[int]], str]
"""Names some rows or cells for the user, given their places from 0."""


class Mesh(NamedTuple):
    cells: Sequence[Sequence[Q]]
    """The corners of each, as numbers of the samples' rows."""
    start: int
    """The number of the first row."""
    name: Naming


@checked
def interpolate(
    points: ArrayLike,
    values: ArrayLike,
    cells: ArrayLike | None = None,
    *,
    extrapolate: bool = False,
    variables: Sequence[str] | None = None,
) -> Function | Law:
    """The piecewise linear function with values[i] at points[i].

    One variable or a full grid gives a Function, which holds its edge values outside; in one
    variable, `extrapolate` continues the end slopes instead. Other points give a Law on their
    convex hull. Its cells are Delaunay's, unless `cells` lists the corners of each by their rows,
    from 0.
    """
    coordinates, heights = _rows(points, "points"), _rows(values, "values")
    if len(coordinates) != len(heights):
        fail(f"there are {len(coordinates):,} points and {len(heights):,} values", "Give one each")
    d = len(coordinates[0])
    names = default_names(d) if variables is None else tuple(variables)
    if len(names) != d or len(set(names)) != d:
        raise InputError(f"the points have {d} coordinates; give as many distinct variables.")
    samples = Samples(names, coordinates, heights, partial(counted, "row"))
    mesh = None if cells is None else Mesh(_rows(cells, "cells"), 0, partial(counted, "cell"))
    return samples.interpolant(mesh, extrapolate)


def _rows(array: ArrayLike, what: str) -> list[tuple[Q, ...]]:
    numbers = np.asarray(array, dtype=object)
    if numbers.ndim not in (1, 2) or not numbers.size:
        fail(f"the {what} have shape {numbers.shape}", "Give one or more rows of numbers")
    return [tuple(map(exact, row)) for row in numbers.reshape(len(numbers), -1)]


def counted(noun: str, numbers: Sequence[int]) -> str:
    """Such as "row 3", or "rows 1, 2 and 5"."""
    *others, last = map(str, numbers)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


class Samples:
    """Points, and for each a value of every output."""

    def __init__(
        self,
        variables: tuple[str, ...],
        points: Sequence[Point],
        values: Sequence[tuple[Q, ...]],
        name: Naming,
    ) -> None:
        self.variables, self.points, self._values, self._name = variables, points, values, name
        first: dict[Point, int] = {}
        for row, point in enumerate(points):
            if values[first.setdefault(point, row)] != values[row]:
                cause = f"{name([first[point], row])} give two values at one point"
                fail(cause, "A function has one: remove or correct a row")
        self.rows = dict(sorted(first.items()))
        """The first of each point, in the order of the points and not that of the rows."""
        self.ticks = [sorted(set(axis)) for axis in zip(*points, strict=True)]
        """The values that each variable takes, in rising order."""
        self._widths = [ticks[-1] - ticks[0] for ticks in self.ticks]

    def interpolant(self, mesh: Mesh | None, extrapolate: bool) -> Function | Law:
        d = len(self.variables)
        if d == 1 and mesh:
            raise InputError("a lookup table joins each point to the next; leave out the cells.")
        if extrapolate and d > 1:
            cause = "only one variable can be extrapolated: in more, the slopes of cells disagree"
            fail(cause, "Leave out --extrapolate, or add points farther out")
        if extrapolate and len(self.rows) == 1:
            fail("one point has no slope to continue", "Add one, or drop --extrapolate")
        if d > 1 and (spanned := len(pivots(list(map(lifted, self.rows)))) - 1) < d:
            shapes = {0: "at one place", 1: "on one line", 2: "in one plane"}
            where = shapes.get(spanned, f"in one flat of {spanned} dimensions")
            remedy = "Add a point off it, or remove each coordinate that follows from the others"
            fail(f"the points all lie {where}, so they span no cell in {d} variables", remedy)
        if mesh:
            return self._law(self._own_cells(mesh), self.rows)
        if prod(map(len, self.ticks)) == len(self.rows):
            values = [self._values[row] for row in self.rows.values()]
            return lookup(self.variables, self.ticks, values, extrapolate)
        return self._delaunay_law()

    def _law(self, simplices: Sequence[Simplex], rows: dict[Point, int]) -> Law:
        outputs = list(zip(*(self._values[row] for row in rows.values()), strict=True))
        cells = []
        for simplex in simplices:
            forms = tuple(form_of(simplex.through(heights)) for heights in outputs)
            cells.append(LawCell(tuple(map(form_of, simplex.shares)), forms))
        return Law(self.variables, tuple(cells))

    def _delaunay_law(self) -> Law:
        """Rounding leaves the points of a flat face of the hull slightly inside, behind a steep
        sliver. Each gets a twin on the face, with its value, so that the gap between is level."""
        simplices = delaunay(list(self.rows))
        law = self._law(simplices, self.rows)
        steep = self._steep_cells(law)
        if steep and (twins := self._twins_on_faces(simplices)):
            law = self._law(delaunay([*self.rows, *twins]), self.rows | twins)
        if steep and self._steep_cells(law):
            rows = list(self.rows.values())
            corners = self._name(sorted(rows[corner] for corner in simplices[steep[0]].corners))
            remedy = "Write them exactly, such as 1/3, or keep the sliver by giving --cells"
            fail(f"{corners} may be meant to line up, or span a very steep sliver", remedy)
        return law

    def _steep_cells(self, law: Law) -> list[int]:
        limits = [_STEEP * (max(own) - min(own)) for own in zip(*self._values, strict=True)]
        steep = []
        for number, cell in enumerate(law.cells):
            for form, limit in zip(cell.outputs, limits, strict=True):
                if any(abs(form.get(at, ZERO)) * w > limit for at, w in enumerate(self._widths)):
                    steep.append(number)
        return steep

    def _twins_on_faces(self, simplices: Sequence[Simplex]) -> dict[Point, int]:
        """Places on the hull's faces, each with the row of the point that lies just inside it."""
        twins = {}
        for number, wall in tiling_of(simplices).outer:
            shares = simplices[number].shares
            side = next(share for share in shares if whole(share) == wall)
            steepness = [abs(c) * width for c, width in zip(side, self._widths, strict=False)]
            across = steepness.index(max(steepness))
            for point, row in self.rows.items():
                gap = height(side, point) / side[across]
                if 0 < abs(gap) <= _ON_FACE * self._widths[across]:
                    place = (*point[:across], point[across] - gap, *point[across + 1 :])
                    if all(height(s, place) >= 0 for s in shares) and place not in self.rows:
                        twins[place] = row
        return twins

    def _own_cells(self, mesh: Mesh) -> list[Simplex]:
        points, rows = list(self.rows), list(self.rows.values())
        # A mesh may list one point several times, once for each cell around it.
        place = {point: at for at, point in enumerate(points)}
        corner_of = {Q(row): place[point] for row, point in enumerate(self.points, mesh.start)}
        simplices = []
        for number, cell in enumerate(mesh.cells):
            name, needed = mesh.name([number]), len(self.variables) + 1
            if len(cell) != needed:
                cause = f"{name} has {len(cell)} corners, and a simplex here has {needed}"
                fail(cause, "List just the corners of simplices; cut up any other cell")
            for row in (row for row in cell if row not in corner_of):
                remedy = (
                    f"Give the numbers of the points' rows, from {mesh.start} to {max(corner_of)}"
                )
                fail(f"{name} has the corner {row!s:.30}", remedy)
            try:
                simplices.append(simplex_on(points, tuple(corner_of[row] for row in cell)))
            except ZeroDivisionError:
                fail(f"{name} is flat", "Remove it, or correct its corners")
        used = {corner for simplex in simplices for corner in simplex.corners}
        tiling = tiling_of(simplices)
        if overlap := tiling.overlap():
            fail(f"{mesh.name(overlap[:2])} overlap", "Remove or correct one of them")
        for number, wall in tiling.split:
            heights = [dot(wall, lifted(point)) for point in points]
            face = self._name(
                sorted(rows[at] for at in simplices[number].corners if not heights[at])
            )
            beyond = self._name([next(rows[at] for at in used if heights[at] < 0)])
            cause = f"{mesh.name([number])} has no neighbour across its face through {face}"
            remedy = "The cells must fill a convex domain, and meet in whole faces"
            fail(f"{cause}, though {beyond} lies beyond it", remedy)
        if unused := [row for at, row in enumerate(rows) if at not in used]:
            cause = f"no cell uses {self._name([min(unused)])}, so its value would be lost"
            fail(cause, "Make it a corner, or remove it and renumber the corners")
        return simplices
