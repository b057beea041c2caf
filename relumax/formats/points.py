"""The function through given points: a lookup table on a full grid, or else a mesh."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from relumax.checker import dot
from relumax.core.arguments import checked
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law, LawCell
from relumax.core.notation import default_names
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.lookup import lookup
from relumax.polyhedra.regions import form_of
from relumax.polyhedra.triangulation import (
    Corners,
    Point,
    Simplex,
    delaunay,
    height,
    simplex_on,
    tiling_of,
)
from relumax.polyhedra.vectors import lifted, pivots, whole

# A cell whose slope would cross the range of the values this many times, within the range of the
# points, costs a float64 network half of its digits.
_STEEP = 10**8
# A point this near to a face of the hull, as a share of the points' range, was on it until it was
# rounded to ten digits or more.
_ON_FACE = Q(1, 10**9)

Naming = Callable[[Sequence[int]], str]
"""Names some rows or cells for the user, given their places from 0."""


@dataclass(frozen=True)
class Samples:
    variables: tuple[str, ...]
    points: Sequence[Point]
    values: Sequence[tuple[Q, ...]]
    """For each point, one for each output."""
    name: Naming

    @cached_property
    def ticks(self) -> list[list[Q]]:
        """The values that each variable takes, in rising order."""
        return [sorted(set(axis)) for axis in zip(*self.points, strict=True)]

    def distinct(self) -> list[int]:
        """The first row of each point, in the order of the points and not that of the rows."""
        first: dict[Point, int] = {}
        for row, point in enumerate(self.points):
            earlier = first.setdefault(point, row)
            if self.values[earlier] != self.values[row]:
                raise InputError(
                    f"{self.name([earlier, row])} give two values at one point.\n"
                    "A function has one: remove or correct a row."
                )
        return [first[point] for point in sorted(first)]


@dataclass(frozen=True)
class Mesh:
    cells: Sequence[Corners]
    """Rows of the samples, from 0."""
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
        raise InputError(
            f"there are {len(coordinates):,} points and {len(heights):,} values; give one each."
        )
    d = len(coordinates[0])
    names = default_names(d) if variables is None else tuple(variables)
    if len(names) != d or len(set(names)) != d:
        raise InputError(f"the points have {d} coordinates; give as many distinct variables.")
    samples = Samples(names, coordinates, heights, lambda rows: counted("row", rows))
    mesh = None
    if cells is not None:
        mesh = mesh_of(_rows(cells, "cells"), 0, samples, lambda rows: counted("cell", rows))
    return interpolant(samples, mesh, extrapolate)


def _rows(array: ArrayLike, what: str) -> list[tuple[Q, ...]]:
    numbers = np.asarray(array, dtype=object)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise InputError(
            f"the {what} have shape {numbers.shape}; give one or more rows of numbers."
        )
    return [tuple(map(exact, row)) for row in numbers.reshape(len(numbers), -1)]


def counted(noun: str, numbers: Sequence[int]) -> str:
    """Such as "row 3", or "rows 1, 2 and 5"."""
    *others, last = map(str, numbers)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


def mesh_of(rows: Sequence[Sequence[Q]], start: int, samples: Samples, name: Naming) -> Mesh:
    """From numbers that call the first row of the samples `start`."""
    d, last = len(samples.variables), start + len(samples.points) - 1
    if d == 1:
        raise InputError("a lookup table joins each point to the next; leave out the cells.")
    for at, row in enumerate(rows):
        if len(row) != d + 1:
            raise InputError(
                f"{name([at])} has {len(row)} corners, and a simplex in {d} variables has "
                f"{d + 1}.\nList just the corners of simplices; cut up any other cell."
            )
        for number in row:
            if number.denominator != 1 or not start <= number <= last:
                raise InputError(
                    f"{name([at])} has the corner {number!s:.30}.\n"
                    f"Give the numbers of the points' rows, from {start} to {last}."
                )
    return Mesh([tuple(int(number) - start for number in row) for row in rows], name)


def interpolant(samples: Samples, mesh: Mesh | None, extrapolate: bool) -> Function | Law:
    rows = samples.distinct()
    points = [samples.points[row] for row in rows]
    values = [samples.values[row] for row in rows]
    if len(samples.variables) > 1:
        if extrapolate:
            raise InputError(
                "only one variable can be extrapolated: in more, the slopes of neighbouring cells "
                "disagree outside.\nLeave out --extrapolate, or add points farther out."
            )
        _check_not_flat(points)
    elif extrapolate and len(rows) == 1:
        raise InputError("one point has no slope to continue.\nAdd one, or drop --extrapolate.")
    if mesh:
        return _law(samples, _own_cells(samples, rows, mesh), values)
    if prod(map(len, samples.ticks)) == len(points):
        return lookup(samples.variables, samples.ticks, values, extrapolate)
    return _delaunay_law(samples, rows)


def _law(samples: Samples, simplices: Sequence[Simplex], values: Sequence[Sequence[Q]]) -> Law:
    outputs = list(zip(*values, strict=True))
    cells = (
        LawCell(
            tuple(map(form_of, simplex.shares)),
            tuple(form_of(simplex.through(heights)) for heights in outputs),
        )
        for simplex in simplices
    )
    return Law(samples.variables, tuple(cells))


def _delaunay_law(samples: Samples, rows: list[int]) -> Law:
    """Rounding leaves the points of a flat face of the hull slightly inside, behind a steep sliver.
    Each such point gets a twin on the face, with its value, so that the gap between is level."""
    points = [samples.points[row] for row in rows]
    found = delaunay(points)
    law = _law(samples, found, [samples.values[row] for row in rows])
    steep = _steep_cell(samples, law)
    if steep is None:
        return law
    corners = sorted(rows[corner] for corner in found[steep].corners)
    if twins := _twins_on_faces(samples, points, found):
        values = [samples.values[rows[at]] for at in (*range(len(rows)), *twins.values())]
        law = _law(samples, delaunay([*points, *twins]), values)
    if _steep_cell(samples, law) is not None:
        raise InputError(
            f"{samples.name(corners)} may be meant to line up, or span a very steep sliver.\n"
            "Write them exactly, such as 1/3, or keep the sliver by giving --cells."
        )
    return law


def _check_not_flat(points: Sequence[Point]) -> None:
    d, spanned = len(points[0]), len(pivots(list(map(lifted, points)))) - 1
    if spanned < d:
        shapes = {0: "at one place", 1: "on one line", 2: "in one plane"}
        where = shapes.get(spanned, f"in one flat of {spanned} dimensions")
        raise InputError(
            f"the points all lie {where}, so they span no cell in {d} variables.\n"
            "Add a point off it, or remove each coordinate that follows from the others."
        )


def _own_cells(samples: Samples, rows: list[int], mesh: Mesh) -> list[Simplex]:
    points = [samples.points[row] for row in rows]
    # A mesh may list one point several times, once for each cell around it.
    place = {point: at for at, point in enumerate(points)}
    cells = [tuple(place[samples.points[row]] for row in cell) for cell in mesh.cells]
    simplices = []
    for number, cell in enumerate(cells):
        try:
            simplices.append(simplex_on(points, cell))
        except ZeroDivisionError:
            cause = f"{mesh.name([number])} is flat."
            raise InputError(f"{cause}\nRemove it, or correct its corners.") from None
    tiling = tiling_of(simplices)
    if overlap := tiling.overlap():
        raise InputError(f"{mesh.name(overlap[:2])} overlap.\nRemove or correct one of them.")
    for number, wall in tiling.split:
        heights = [dot(wall, lifted(point)) for point in points]
        face = samples.name(sorted(rows[at] for at in cells[number] if not heights[at]))
        beyond = next(rows[at] for cell in cells for at in cell if heights[at] < 0)
        raise InputError(
            f"{mesh.name([number])} has no neighbour across its face through {face}, "
            f"though {samples.name([beyond])} lies beyond it.\n"
            "The cells must fill a convex domain, and meet in whole faces."
        )
    used = {corner for cell in cells for corner in cell}
    unused = sorted(row for at, row in enumerate(rows) if at not in used)
    if unused:
        raise InputError(
            f"no cell uses {samples.name(unused[:1])}, so its value would be lost.\n"
            "Make it a corner, or remove it and renumber the corners."
        )
    return simplices


def _twins_on_faces(
    samples: Samples, points: Sequence[Point], simplices: Sequence[Simplex]
) -> dict[Point, int]:
    """Places on the hull's faces, each with the point that lies just inside it."""
    widths = [ticks[-1] - ticks[0] for ticks in samples.ticks]
    twins: dict[Point, int] = {}
    for number, wall in tiling_of(simplices).outer:
        shares = simplices[number].shares
        side = next(share for share in shares if whole(share) == wall)
        steepness = [abs(c) * width for c, width in zip(side, widths, strict=False)]
        across = steepness.index(max(steepness))
        for at, point in enumerate(points):
            gap = height(side, point) / side[across]
            if 0 < abs(gap) <= _ON_FACE * widths[across]:
                place = (*point[:across], point[across] - gap, *point[across + 1 :])
                if all(height(share, place) >= 0 for share in shares) and place not in points:
                    twins[place] = at
    return twins


def _steep_cell(samples: Samples, law: Law) -> int | None:
    """The first, if any."""
    widths = [ticks[-1] - ticks[0] for ticks in samples.ticks]
    limits = [_STEEP * (max(own) - min(own)) for own in zip(*samples.values, strict=True)]
    for number, cell in enumerate(law.cells):
        for form, limit in zip(cell.outputs, limits, strict=True):
            if any(abs(form.get(axis, ZERO)) * width > limit for axis, width in enumerate(widths)):
                return number
    return None
