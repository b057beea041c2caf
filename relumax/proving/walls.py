"""The strategies of the wall test, for two functions and for a law, and the hints that it takes."""

from collections import defaultdict
from contextlib import suppress
from functools import reduce

from relumax import checker
from relumax.core.deadline import Deadline
from relumax.core.equality import Outcome
from relumax.core.errors import Refusal
from relumax.core.rational import ZERO, Form, Q, subtract
from relumax.formats.statement import Json, form_json
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.upper_hull import MAX_STEPS, interior_faces
from relumax.proving import witness
from relumax.proving.attempt import Attempt
from relumax.proving.cases import FEW_VARIABLES

WALL_VARIABLES = 4  # the wall test takes time factorial in the number of variables
_FEW_MEMBERS = 8  # so few are compared with each other faster than their hull is found


def applies(attempt: Attempt) -> bool:
    """In the fewest variables splitting is quicker, unless most of the atoms that are left are
    maxima of affine pieces."""
    if not attempt.is_plain or attempt.draft.variables_left() > WALL_VARIABLES:
        return False
    proof = attempt.draft.state()
    left_over = [atom for form in proof.differences() for atom in proof.atoms.within(form)]
    are_flat = 2 * sum(proof.atoms.ranks[atom] <= 1 for atom in left_over) >= len(left_over)
    return are_flat or attempt.draft.variables_left() > FEW_VARIABLES


def by_walls(attempt: Attempt) -> Outcome | None:
    """None if the sides differ only outside the domain, for all that this test can tell."""
    draft, proof = attempt.draft, attempt.draft.state()
    hints = _hints(proof, attempt.turn)
    if proved := attempt.proved(draft, {"step": "walls", "hints": hints}):
        return proved
    for form in proof.differences():
        planes = checker.first_jump(proof.pieces(form, hints), attempt.turn.check)
        if planes is not None:
            return attempt.refuted(witness.beside(planes, proof.axes(form), draft.variables))
    return None


def may_tile(attempt: Attempt) -> bool:
    return bool(attempt.law and not attempt.claim.margin and attempt.law.inputs <= WALL_VARIABLES)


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
    step = {"step": "tiling", "hull": list(map(form_json, forms)), "hints": _hints(proof, turn)}
    if proved := attempt.proved(attempt.draft, step, {"step": "regions"}):
        return proved
    # A fault lies in a cell that meets the planes where the test fails, so those go first.
    planes = proof.tiles_jump(tiles, hull, step["hints"]) or []
    walls = [*planes, *map(checker.negated, planes)]
    cells.sort(key=lambda cell: not reduce(checker.Cone.cut, walls, cell.cone).has_point())
    return None


def _hints(proof: checker.Proof, deadline: Deadline) -> list[Json]:
    """The few rivals that bound each member's region in a large maximum."""
    atoms, found = proof.atoms, []
    for atom in sorted({atom for form in proof.differences() for atom in atoms.within(form)}):
        members: list[Form] = [dict(member) for member in sorted(atoms.members[atom])]
        if len(members) > _FEW_MEMBERS and not any(map(atoms.within, members)):
            with suppress(Refusal):  # without a hint the test is slow, and still right
                rivals = _rivals(members, proof.axes({atom: ZERO}), deadline)
                found.append({"members": list(map(form_json, members)), "rivals": rivals})
    return found


def _rivals(members: list[Form], axes: list[int], deadline: Deadline) -> list[list[int]]:
    """A member that wins somewhere gets its neighbours in a triangulation of the upper hull."""
    pieces = [tuple(member.get(axis, ZERO) for axis in axes) for member in members]
    place = {piece: index for index, piece in enumerate(pieces)}
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    for _, face in deadline.each(interior_faces(pieces, Budget(MAX_STEPS, "a hull", ""))):
        for piece in face:
            neighbours[place[piece]].update(place[other] for other in face - {piece})
    return [
        sorted(neighbours[index])
        if index in neighbours
        else _enough_to_beat(members[index], {i: members[i] for i in neighbours}, axes)
        for index in deadline.each(range(len(members)))
    ]


def _enough_to_beat(loser: Form, winners: dict[int, Form], axes: list[int]) -> list[int]:
    """Some of the winners, one of which is above the loser almost everywhere."""
    cone, chosen = checker.Cone.space(len(axes)), []
    for index, winner in winners.items():
        wall = checker.vector(subtract(loser, winner), axes)
        heights = [checker.dot(wall, vector) for vector in cone.spanning()]
        if min(heights) < 0:
            chosen.append(index)
            if max(heights) <= 0:
                break
            cone = cone.cut(wall)
    return chosen
