"""Polytopes and covers of dimension 2 or 3, placed in space for a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from relumax.core.affine import Array
from relumax.core.errors import InputError
from relumax.formats.figures import printable
from relumax.geometry.cover import Cover
from relumax.geometry.notation import coordinates_text, label
from relumax.geometry.polytope import Polytope

Subject = Polytope | Cover | Mapping[str, Polytope]

_COLOURS = "#e8743b", "#4f9bd9", "#59b36b", "#b58ad6", "#e6c137", "#4cc2c0", "#e27ba5", "#9a8672"
MAX_LABELS = 30  # of vertices, or of pieces; more would cover each other
_GRID_STEP = 1.9, 1.5, 0  # in sizes of the largest solid: room for labels, which are wide
_SIMPLEX_CORNERS = {
    2: [(-1, -0.577, 0), (1, -0.577, 0), (0, 1.155, 0)],  # equilateral, around the origin
    3: [(-1, -1, -1), (1, 1, -1), (-1, 1, 1), (1, -1, 1)],  # those of Section 3.3
}


@dataclass(frozen=True)
class Solid:
    name: str
    colour: str
    points: Array
    polygons: list[list[int]]
    """Anticlockwise, seen from outside."""
    labels: list[str]

    def moved(self, by: Array) -> "Solid":
        return replace(self, points=self.points + by)


@dataclass(frozen=True)
class Scene:
    solids: list[Solid]
    flat: bool
    explodes: bool = False
    overlaps: bool = False


def scene_of(subject: Subject, face: Sequence[int] | None = None) -> Scene:
    if not isinstance(subject, Cover):
        named = {"X": subject} if isinstance(subject, Polytope) else subject
        solids, flat = _solids({name: _face(p, face) for name, p in named.items()}, is_cover=False)
        return Scene(in_grid(solids, len(solids)) if len(solids) > 1 else solids, flat)
    whole = _face(subject.simplex, face)
    if whole.dimension < 2:
        raise InputError("a picture needs dimension 2 or 3.\nGive a face with 3 or 4 vertices.")
    faces = {name: _face(piece, face) for name, piece in subject.pieces.items()}
    inside = {name: p for name, p in faces.items() if p.vertices[0] in whole}
    pieces = {name: p for name, p in inside.items() if p.dimension == whole.dimension}
    overlaps = sum(piece.volume(whole) for piece in pieces.values()) > 1
    return Scene(*_solids(pieces, is_cover=True), explodes=True, overlaps=overlaps)


def in_grid(solids: list[Solid], columns: int) -> list[Solid]:
    step = _GRID_STEP * np.max([np.ptp(solid.points, axis=0) for solid in solids], axis=0)
    step[0] = step[0] or step[1]  # upright segments have no width
    return [
        solid.moved(step * [k % columns, -(k // columns), 0] - solid.points.mean(axis=0))
        for k, solid in enumerate(solids)
    ]


def _face(polytope: Polytope, face: Sequence[int] | None) -> Polytope:
    """Where those coordinates have the largest sum."""
    if face is None:
        return polytope
    numbers = range(1, polytope.ambient + 1)
    if not face or len(set(face)) < len(face) or not set(face) <= set(numbers):
        listed = ",".join(map(str, face))
        raise InputError(f"the face is {listed!r:.40}; give distinct numbers, 1 to {numbers[-1]}.")
    return polytope.face([int(number in face) for number in numbers])


def _solids(named: Mapping[str, Polytope], is_cover: bool) -> tuple[list[Solid], bool]:
    """And whether they are flat. All are seen in the space that their directions span."""
    clouds = [np.array(polytope.vertices, dtype=np.float64) for polytope in named.values()]
    view = _view(np.vstack([points - points[0] for points in clouds]))
    text = label if is_cover else coordinates_text
    is_labelled = len({vertex for p in named.values() for vertex in p.vertices}) <= MAX_LABELS
    solids = []
    for (name, polytope), cloud, colour in zip(named.items(), clouds, cycle(_COLOURS)):
        points = cloud @ view
        labels = [text(vertex) if is_labelled else "" for vertex in polytope.vertices]
        sides = polytope.convex.facets.values() if polytope.dimension == 3 else [polytope.vertices]
        indices = [sorted(map(polytope.vertices.index, side)) for side in sides]
        polygons = [_anticlockwise(side, points) for side in indices]
        solids.append(Solid(printable(name), colour, points, polygons, labels))
    return solids, not view[:, 2].any()


def _view(directions: Array) -> Array:
    """The linear map into space."""
    dimension = int(np.linalg.matrix_rank(directions))
    if dimension > 3:
        raise InputError(
            f"a picture needs dimension 2 or 3, and this has {dimension}.\n"
            "Draw a face of 3 or 4 vertices, such as --face 1,2,3,4."
        )
    varying = np.eye(directions.shape[1])[directions.any(axis=0)]
    is_along_simplex = len(varying) == dimension + 1 and np.allclose(directions.sum(axis=1), 0)
    if is_along_simplex and dimension in _SIMPLEX_CORNERS:
        return varying.T @ np.array(_SIMPLEX_CORNERS[dimension])
    axes = varying if len(varying) == dimension else np.linalg.svd(directions).Vh[:dimension]
    return np.pad(axes.T, ((0, 0), (0, 3 - dimension)))


def _anticlockwise(side: list[int], points: Array) -> list[int]:
    """The corners of one side in order, as seen from outside the solid with these points."""
    middle = points[side].mean(axis=0)
    spokes = points[side] - middle
    u, v, _ = np.linalg.svd(spokes).Vh
    if np.cross(u, v) @ (middle - points.mean(axis=0)) < 0:
        v = -v
    return [side[i] for i in np.arctan2(spokes @ v, spokes @ u).argsort()]
