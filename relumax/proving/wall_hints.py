"""Hints for the wall test: the few rivals that bound each member's region in a large maximum."""

from collections import defaultdict
from contextlib import suppress

from relumax import checker
from relumax.core.deadline import Deadline
from relumax.core.errors import Refusal
from relumax.core.rational import ZERO, Form, subtract
from relumax.formats.statement import Json, form_json
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.upper_hull import MAX_STEPS, interior_faces

_FEW_MEMBERS = 8  # so few are compared with each other faster than their hull is found


def hints(proof: checker.Proof, deadline: Deadline) -> list[Json]:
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
