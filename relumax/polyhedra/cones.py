"""Polyhedra as the checker's cones over (x, 1), cut within a budget.

A wall is an affine form that is not negative on its cone.
"""

from collections.abc import Iterable, Sequence

from relumax.checker import Cone, Vector, dot, negated
from relumax.core.rational import ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.vectors import length, whole

# Comparing two sets of walls is cheap beside the arithmetic that a step of a budget stands for.
_COMPARISONS_PER_STEP = 16


def crosses(cone: Cone, wall: Vector) -> bool:
    """Whether some of it lies beyond the wall."""
    return any(dot(wall, vector) < 0 for vector in cone.spanning())


def clipped(cone: Cone, wall: Vector, budget: Budget) -> Cone:
    """The part that does not lie beyond the wall."""
    heights = [dot(wall, vector) for vector in cone.spanning()]
    beyond = sum(height < 0 for height in heights)
    inside = sum(height > 0 for height in heights)
    budget.spend(len(heights) + beyond * inside * (1 + len(heights) // _COMPARISONS_PER_STEP))
    return cone.cut(wall) if beyond else cone


def within(cone: Cone, walls: Iterable[Vector], budget: Budget) -> Cone | None:
    """None if no point is left."""
    for wall in walls:
        cone = clipped(cone, wall, budget)
        if not cone.has_point():
            return None
    return cone


def uncovered(cone: Cone, covers: Sequence[Iterable[Vector]], budget: Budget) -> Cone | None:
    """A part of the cone, of its dimension, whose inside meets no cover. Each is given by walls."""
    parts = [(cone, 0)]
    while parts:
        part, used = parts.pop()
        if used == len(covers):
            return part
        parts += [(rest, used + 1) for rest in outside(part, covers[used], budget)]
    return None


def outside(cone: Cone, walls: Iterable[Vector], budget: Budget) -> list[Cone]:
    """Parts that make up what the walls cut off. One that they merely touch stays whole."""
    cuts = []
    inner = cone
    for wall in walls:
        budget.spend(len(inner.rays))
        if crosses(inner, wall):
            if not crosses(inner, negated(wall)):
                return [cone]
            cuts.append((inner, wall))
            inner = clipped(inner, wall, budget)
    return [clipped(part, negated(wall), budget) for part, wall in cuts]


def centre(cone: Cone) -> Vector:
    """A point of its relative interior: the mean of its vertices, moved along its directions."""
    vertices = [ray for ray in cone.rays if ray[-1]]
    summands = [[Q(x, vertex[-1] * len(vertices)) for x in vertex] for vertex in vertices]
    for direction in (ray for ray in cone.rays if not ray[-1]):
        summands.append([Q(x, length(direction)) for x in direction])
    return whole([sum(column, ZERO) for column in zip(*summands, strict=True)])
