"""Polytopes and points as text, with x1, x2, ... for the unit vectors."""

from collections.abc import Collection, Sequence
from math import lcm
from statistics import mean

from relumax.core.notation import default_names, sum_text
from relumax.geometry.convex import Point
from relumax.geometry.polytope import Polytope

_MAX_SHORT_INDEX = 9  # with longer indices, x12 could be a vertex or a midpoint


def point_text(at: Point, names: Sequence[str] | None = None) -> str:
    """Such as x1, (x1 + x2)/2 or 2*x - y."""
    names = names or default_names(len(at))
    denominator = lcm(*(c.denominator for c in at))
    numerator = [(c * denominator, name) for c, name in zip(at, names, strict=True) if c]
    text = sum_text(numerator)
    if denominator == 1:
        return text
    return f"({text})/{denominator}" if len(numerator) > 1 else f"{text}/{denominator}"


def coordinates_text(at: Point) -> str:
    return f"({', '.join(map(str, at))})"


def centre_text(points: Collection[Point]) -> str:
    return coordinates_text(tuple(map(mean, zip(*points, strict=True))))


def label(at: Point) -> str:
    """The paper's short names: x13 is the midpoint of x1 and x3."""
    weights = {index: c for index, c in enumerate(at, 1) if c}
    is_mean = {c * len(weights) for c in weights.values()} == {1}
    if is_mean and len(at) <= _MAX_SHORT_INDEX:
        return "x" + "".join(map(str, weights))
    return point_text(at).replace(" ", "")


def polytope_text(polytope: Polytope) -> str:
    """How it is built, as a subdivision file writes it."""
    if polytope.kind == "point":
        return point_text(polytope.at)
    parts = map(polytope_text, polytope.parts)
    return f"hull({', '.join(parts)})" if polytope.kind == "hull" else " + ".join(parts)
