"""Polytopes and covers of dimension 2 or 3, placed in space for a picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from relumax.core.affine import Array
from relumax.core.errors import InputError
from relumax.formats.figures import printable
from relumax.geometry.convex import Point
from relumax.geometry.cover import Cover
from relumax.geometry.notation import coordinates_text, label
from relumax.geometry.polytope import Polytope

Subject = Polytope | Cover | Mapping[str, Polytope]

PICTURES = ".svg", ".png", ".pdf", ".html", ".obj"
_COLOURS = "#e8743b", "#4f9bd9", "#59b36b", "#b58ad6", "#e6c137", "#4cc2c0", "#e27ba5", "#9a8672"
_MAX_LABELS = 30  # more would cover each other
_SPACING = 1.68  # between centres, in widths of the widest polytope: room for their labels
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


@dataclass(frozen=True)
class Scene:
    solids: list[Solid]
    flat: bool
    explodes: bool
    overlaps: bool = False


def scene_of(subject: Subject, face: Sequence[int] | None = None) -> Scene:
    if isinstance(subject, Cover):
        return _in_simplex(subject, range(1, subject.dimension + 2) if face is None else face)
    named = {"X": subject} if isinstance(subject, Polytope) else subject
    if face is not None:
        named = {name: p.face(_towards(face, p.ambient)) for name, p in named.items()}
    return _side_by_side(named)


def _towards(face: Sequence[int], coordinates: int) -> list[int]:
    """The direction in which the simplex has the face with these vertices."""
    numbers = range(1, coordinates + 1)
    if not face or len(set(face)) < len(face) or not all(number in numbers for number in face):
        listed = ",".join(map(str, face))
        raise InputError(f"the face is {listed!r:.40}; give distinct numbers, 1 to {coordinates}.")
    return [int(number in face) for number in numbers]


def _in_simplex(cover: Cover, face: Sequence[int]) -> Scene:
    direction = _towards(face, cover.dimension + 1)
    dimension = len(face) - 1
    if dimension not in _SIMPLEX_CORNERS:
        raise _cannot_draw(dimension)
    touching = {
        name: piece.face(direction)
        for name, piece in cover.pieces.items()
        if piece.support(direction) == 1
    }
    pieces = {name: piece for name, piece in touching.items() if piece.dimension == dimension}
    corners = np.array(_SIMPLEX_CORNERS[dimension])
    columns = [number - 1 for number in face]
    placed = [_vertices(piece)[:, columns] @ corners for piece in pieces.values()]
    whole = cover.simplex.face(direction)
    overlaps = sum(piece.volume(whole) for piece in pieces.values()) > 1
    solids = _solids(pieces, placed, label)
    return Scene(solids, flat=dimension < 3, explodes=True, overlaps=overlaps)


def _side_by_side(named: Mapping[str, Polytope]) -> Scene:
    """All are seen in the same coordinates: those of the space that their directions span."""
    clouds = [_vertices(polytope) for polytope in named.values()]
    directions = np.vstack([points - points[0] for points in clouds])
    dimension = int(np.linalg.matrix_rank(directions))
    if dimension > 3:
        raise _cannot_draw(dimension)
    view = _view(directions, dimension)
    placed = [points @ view for points in clouds]
    if len(placed) > 1:
        step = _SPACING * abs(directions @ view).max()
        placed = [
            points - points.mean(axis=0) + [index * step, 0, 0]
            for index, points in enumerate(placed)
        ]
    return Scene(_solids(named, placed, coordinates_text), flat=dimension < 3, explodes=False)


def _view(directions: Array, dimension: int) -> Array:
    """The linear map into space."""
    unit_vectors = np.eye(directions.shape[1])
    varying = unit_vectors[directions.any(axis=0)]
    is_along_simplex = len(varying) == dimension + 1 and np.allclose(directions.sum(axis=1), 0)
    if is_along_simplex and dimension in _SIMPLEX_CORNERS:  # seen as a subdivision of it would be
        return varying.T @ np.array(_SIMPLEX_CORNERS[dimension])
    axes = varying if len(varying) == dimension else np.linalg.svd(directions).Vh[:dimension]
    return np.pad(axes.T, ((0, 0), (0, 3 - dimension)))


def _cannot_draw(dimension: int) -> InputError:
    cause = f"a picture needs dimension 2 or 3, and this has {dimension}."
    if dimension < 2:
        return InputError(f"{cause}\nIt takes a simplex or a face with 3 or 4 vertices.")
    return InputError(f"{cause}\nDraw a face of 3 or 4 vertices, such as --face 1,2,3,4.")


def _vertices(polytope: Polytope) -> Array:
    return np.array(polytope.vertices, dtype=np.float64)


def _solids(
    named: Mapping[str, Polytope], placed: list[Array], text: Callable[[Point], str]
) -> list[Solid]:
    vertices = {vertex for polytope in named.values() for vertex in polytope.vertices}
    is_labelled = len(vertices) <= _MAX_LABELS
    solids = []
    for index, (name, polytope) in enumerate(named.items()):
        points = placed[index]
        labels = [text(vertex) if is_labelled else "" for vertex in polytope.vertices]
        colour = _COLOURS[index % len(_COLOURS)]
        solids.append(Solid(printable(name), colour, points, _polygons(polytope, points), labels))
    return solids


def _polygons(polytope: Polytope, points: Array) -> list[list[int]]:
    convex = polytope.convex
    everything = list(range(len(points)))
    if convex.dimension < 2:
        return [everything]
    if convex.dimension == 2:
        return [_anticlockwise(everything, points)]
    walls_at = list(convex.cone.rays.values())
    sides = [[i for i in everything if wall in walls_at[i]] for wall in convex.walls]
    return [_anticlockwise(side, points) for side in sides]


def _anticlockwise(side: list[int], points: Array) -> list[int]:
    """The corners of one side in order, as seen from outside the solid with these points."""
    middle = points[side].mean(axis=0)
    spokes = points[side] - middle
    u, v, _ = np.linalg.svd(spokes).Vh
    outward = middle - points.mean(axis=0)
    if np.cross(u, v) @ outward < 0:
        v = -v
    angles = np.arctan2(spokes @ v, spokes @ u)
    return [side[i] for i in angles.argsort()]
