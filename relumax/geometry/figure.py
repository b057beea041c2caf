"""A scene as a still figure for a slide. A cover is shown whole and exploded, as in Figure 1."""

from dataclasses import replace
from itertools import combinations, pairwise, product
from math import ceil, inf, sqrt
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from scipy.spatial.transform import Rotation

from relumax.core.affine import Array
from relumax.formats.drawing.sheet import FAINT, INK, UNREADABLE, WHITE, Sheet, half_size, new_sheet
from relumax.formats.figures import Notes
from relumax.geometry.scene import MAX_LABELS, Scene, Solid, in_grid

_WIDTH, _ONE_POLYTOPE, _HEIGHT = 836, 620, 458  # with its margin, 16 to 9 or else 4 to 3
_WHOLE = 350  # of the width; the exploded view needs more room
_MARGIN = 34  # around a panel, for labels
_VIEW = Rotation.from_euler("zx", [0.44, -1.36]).as_matrix()  # view.html starts from the same
# Pieces move out by the first of these times their distance that parts them. Beyond the last they
# would be smaller than in a grid.
_SPREADS = np.arange(0.2, 3.1, 0.2)
_GAP = 0.13  # between exploded pieces, as a share of their whole extent: room for labels
_OPAQUE, _FAINT, _OVERLAID = 0.7, 0.2, 0.4  # black text and hidden edges show on all three
_AMBIENT_LIGHT = 0.8  # a side seen edge-on is darker, but keeps its colour

_TEXT_SIZE, _LEAST_TEXT_SIZE, _NAME_SCALE = 17, 8, 1.2  # readable from the back of a room
_FULL_SIZE_LETTERS = 100  # in a panel; with more, the text shrinks so as to keep its total area
_DOT = 0.3  # the diameter of a vertex's mark, in sizes of the text
_REACH, _STEP = 30, 3  # of the places tried for a label; farther, it would seem another's
# What a place costs, in points of distance. A label as near to another anchor misleads; one on a
# line is just ugly.
_MISLEADING, _ON_EDGE, _ON_HIDDEN_EDGE = 400, 150, 25
_CLEARLY_NEARER = 7  # to its own anchor than to any other
_OFF_AIM = 0.2  # mostly breaks ties, in favour of the outside of a solid


def write(scene: Scene, path: Path) -> Notes:
    with new_sheet() as sheet:
        _draw(sheet, scene)
        return sheet.save(path)


def _draw(sheet: Sheet, scene: Scene) -> None:
    view = np.eye(3) if scene.flat else _VIEW  # z then points at the reader
    solids = [replace(solid, points=solid.points @ view.T) for solid in scene.solids]
    width = _WIDTH if scene.explodes or len(solids) > 1 else _ONE_POLYTOPE
    sheet.shape([(0, 0), (width, _HEIGHT)], color=WHITE)
    opaque = [_OPAQUE] * len(solids)
    if not scene.explodes:  # coordinates are wide labels
        _panel(sheet, _fitted(solids, _MARGIN, width - _MARGIN, _HEIGHT), opaque)
        return
    top = _HEIGHT - _TEXT_SIZE / 2
    sheet.text(_WHOLE / 2, _HEIGHT, "whole", _TEXT_SIZE, color=FAINT)
    sheet.text((_WHOLE + width) / 2, _HEIGHT, "exploded", _TEXT_SIZE, color=FAINT)
    whole = _fitted(solids, 0, _WHOLE, top)
    if not scene.flat:  # the pieces hide each other, so only the first is shown in full
        _panel(sheet, whole, [_OPAQUE] + [_FAINT] * (len(solids) - 1), has_names=False)
    elif scene.overlaps:
        _panel(sheet, whole, [_OVERLAID] * len(solids), has_names=False)
    else:
        _panel(sheet, whole, opaque)
    _panel(sheet, _fitted(_exploded(solids), _WHOLE, width, top), opaque)


def _exploded(solids: list[Solid]) -> list[Solid]:
    """Moved out from the middle until none hides another, or else set in a grid."""
    angles = np.radians(range(0, 360, 5))  # in which two outlines are compared
    for spread in _SPREADS:
        moved = [solid.moved(spread * solid.points.mean(axis=0)) for solid in solids]
        shadows = [solid.points[:, :2] @ [np.cos(angles), np.sin(angles)] for solid in moved]
        gap = _GAP * np.ptp(np.vstack(shadows), axis=0).min()
        if all((a.min(axis=0) - b.max(axis=0)).max() >= gap for a, b in combinations(shadows, 2)):
            return moved
    return in_grid(solids, ceil(sqrt(len(solids))))


def _fitted(solids: list[Solid], left: float, right: float, top: float) -> list[Solid]:
    """As large as fits there, and centred."""
    points = np.vstack([solid.points for solid in solids])
    room = np.array([right - left, top]) - 2 * _MARGIN
    shrink = (np.ptp(points[:, :2], axis=0) / room).max() or 1  # a point has no size
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    target = (left + right) / 2, top / 2, 0
    return [replace(solid, points=(solid.points - middle) / shrink + target) for solid in solids]


def _panel(
    sheet: Sheet, solids: list[Solid], opacities: list[float], has_names: bool = True
) -> None:
    centres = np.array([solid.points.mean(axis=0) for solid in solids])
    for index in np.argsort(centres[:, 2], kind="stable"):  # from back to front
        _sides(sheet, solids[index], opacities[index])
    owners: dict[tuple[str, float, float], list[Array]] = {}  # the centres around each vertex
    for solid, centre in zip(solids, centres[:, :2], strict=True):
        # Pieces that share a vertex place it alike, up to rounding.
        for words, (x, y, _) in zip(solid.labels, solid.points.round(3), strict=True):
            if words:
                owners.setdefault((words, x, y), []).append(centre)
    if len(owners) > 2 * MAX_LABELS:  # the exploded view repeats them; the whole still has them
        owners = {}
    names = [solid.name for solid in solids if has_names and len(solids) <= MAX_LABELS]
    letters = sum(len(words) for words, _, _ in owners) + sum(map(len, names))
    size = _TEXT_SIZE * sqrt(_FULL_SIZE_LETTERS / max(letters, _FULL_SIZE_LETTERS))
    size = max(size, _LEAST_TEXT_SIZE)
    dots = np.array([(x, y) for _, x, y in owners])
    for dot in dots:
        sheet.line(dot, dot, color=INK, marker="o", markersize=_DOT * size)
        sheet.avoid(dot, np.full(2, _DOT * size), UNREADABLE)
    # Vertices come first, since their labels have less freedom than names.
    for ((words, _, _), around), dot in zip(owners.items(), dots, strict=True):
        _label(sheet, words, size, dot, 2 * dot - np.mean(around, axis=0), dots)
    for name, centre in zip(names, centres[:, :2], strict=False):
        _label(sheet, name, _NAME_SCALE * size, centre, centre, centres[:, :2], weight="bold")


def _label(
    sheet: Sheet, words: str, size: float, anchor: Array, aim: Array, anchors: Array, **style: str
) -> None:
    """Near its own among the anchors, and on the side of the aim."""
    half = half_size(words, size, style.get("weight"))
    steps = (_STEP * np.arange(-count, count + 1) for count in (half + _REACH) // _STEP)
    places = anchor + np.array(list(product(*steps)))
    beyond_box = np.maximum(abs(places[:, None] - np.vstack([anchor, anchors])) - half, 0)
    own, others = np.split(np.linalg.norm(beyond_box, axis=2), [1], axis=1)
    is_misleading = (others < own + _CLEARLY_NEARER).sum(axis=1) > 1
    off_aim = np.linalg.norm(places - aim, axis=1)
    costs = own.ravel() + _MISLEADING * is_misleading + _OFF_AIM * off_aim
    sheet.label(words, size, places, costs, inf, **style)


def _sides(sheet: Sheet, solid: Solid, opacity: float) -> None:
    for polygon in sorted(solid.polygons, key=lambda polygon: _facing(solid, polygon)):
        facing = _facing(solid, polygon)
        corners = solid.points[[*polygon, polygon[0]], :2]
        if facing > 0:
            light = _AMBIENT_LIGHT + (1 - _AMBIENT_LIGHT) * facing
            sheet.shape(corners, facecolor=(*np.array(to_rgb(solid.colour)) * light, opacity))
        for a, b in map(sorted, pairwise(corners.tolist())):  # so that twice the same dots agree
            if facing > 0:
                sheet.line(a, b, _ON_EDGE, color=INK, linewidth=1.2, solid_capstyle="round")
            else:
                sheet.line(a, b, _ON_HIDDEN_EDGE, color=FAINT, linewidth=1.1, linestyle=":")


def _facing(solid: Solid, polygon: list[int]) -> float:
    """The cosine between a side's outward normal and the way to the reader."""
    if len(solid.polygons) == 1:  # a flat solid has no back
        return 1
    a, b, c = solid.points[polygon[:3]]
    normal = np.cross(b - a, c - a)
    return float(normal[2] / np.linalg.norm(normal))
