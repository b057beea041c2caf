"""The strategies for a function against a law, on each of the law's own cells."""

import numpy as np

from relumax import checker
from relumax.core.affine import Array
from relumax.core.equality import Outcome, Side
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ZERO, Form, Q, subtract
from relumax.formats.statement import form_json
from relumax.proving import witness
from relumax.proving.attempt import Attempt, sure
from relumax.proving.cases import WALL_VARIABLES
from relumax.proving.wall_hints import hints
from relumax.proving.witness import Point

_GUESSES = 3  # exact evaluations, at the points that look worst in floats


def applies(attempt: Attempt) -> bool:
    return isinstance(attempt.claim.right, Law) and not attempt.claim.margin


def may_tile(attempt: Attempt) -> bool:
    return applies(attempt) and attempt.claim.right.inputs <= WALL_VARIABLES


def at_corners(attempt: Attempt) -> Outcome | None:
    """Of the cells' corners and centres, at those that look worst in floats."""
    axes = attempt.draft.state().axes({})
    points: list[Point] = []
    wanted: list[list[Q]] = []
    for cell in attempt.turn.each(attempt.draft.claim.cells):
        centre = tuple(map(sum, zip(*cell.cone.rays, strict=True)))
        for ray in (centre, *(ray for ray in cell.cone.rays if ray[-1])):
            point = [Q(x, ray[-1]) for x in ray]
            points.append(point[:-1])
            rows = ([form.get(axis, ZERO) for axis in axes] for form in cell.outputs)
            wanted.append([checker.dot(row, point) for row in rows])
    try:
        with np.errstate(all="ignore"):
            found = _in_floats(attempt.claim.function, np.array(points, dtype=float))
            gaps = abs(found - np.array(wanted, dtype=float)).max(axis=1)
    except (OverflowError, InputError):
        return attempt.refuted(points[:_GUESSES])
    return attempt.refuted(points[index] for index in np.argsort(-gaps, kind="stable")[:_GUESSES])


def _in_floats(side: Side, rows: Array) -> Array:
    if isinstance(side, Network):
        return side.evaluate(rows)
    values = {CONSTANT: np.ones(len(rows)), **dict(enumerate(rows.T))}

    def value(form: Form) -> Array:
        return sum((float(c) * values[node] for node, c in form.items()), np.zeros(len(rows)))

    for node, gate in enumerate(side.gates, side.dimension):
        values[node] = np.max([value(form) for form in gate], axis=0)
    return np.column_stack([value(form) for form in side.outputs])


def by_tiling(attempt: Attempt) -> Outcome | None:
    """None if the cells do not tile a convex set, for all that this test can tell."""
    proof, cells, turn = attempt.draft.state(), attempt.draft.claim.cells, attempt.turn
    tiles = [cell for cell in turn.each(cells) if cell.cone.inside()]
    facets = {wall for cell in turn.each(tiles) for wall in cell.cone.facets()}
    # Between two cells, a wall occurs with both signs.
    hull = checker.polyhedron(wall for wall in facets if checker.negated(wall) not in facets)
    if hull is None:
        return None
    axes = proof.axes({})
    forms = [{axis: Q(c) for axis, c in zip(axes, w, strict=True) if c} for w in sorted(hull)]
    step = {"step": "tiling", "hull": list(map(form_json, forms)), "hints": hints(proof, turn)}
    if proved := attempt.proved(attempt.draft, step, {"step": "regions"}):
        return proved
    # A fault lies in a cell that meets the planes where the test fails, so those go first.
    planes = proof.tiles_jump(tiles, hull, step["hints"]) or []
    cells.sort(key=lambda cell: not _meets(cell, planes))
    return None


def by_regions(attempt: Attempt) -> Outcome:
    draft, proof = attempt.draft, attempt.draft.state()
    for cell in draft.claim.cells:
        for form, output in zip(proof.differences(), cell.outputs, strict=True):
            gap = subtract(form, output)
            if cone := proof.nonzero_cell(gap, attempt.turn.check, cell.cone):
                points = witness.in_cone(cone, proof.axes(gap), draft.variables)
                return sure(attempt.refuted(points))
    return sure(attempt.proved(draft, {"step": "regions"}))


def _meets(cell: checker.Cell, planes: list[checker.Vector]) -> bool:
    cone = cell.cone
    for plane in planes:
        cone = cone.cut(plane).cut(checker.negated(plane))
    return cone.has_point()
