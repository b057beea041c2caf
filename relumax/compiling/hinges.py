"""Deciding whether one hidden layer is enough.

One layer computes an affine function plus hinges c ReLU(h), and a hinge changes the slope by the
same amount all along its hyperplane h = 0. So a function whose bend varies along a hyperplane needs
two layers. If no bend varies, taking away a hinge for each leaves a function with none: an affine
one.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from operator import mul
from random import Random

from relumax.compiling.decompose import Decomposer, Sums, Terms, budget_for
from relumax.core.errors import Refusal
from relumax.core.function import Function, Program, outputs_by
from relumax.core.notation import default_names, sum_text
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ONE, ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import Piece, difference
from relumax.polyhedra.upper_hull import Face

_PLANE_ENTRIES = range(-999, 1000, 2)  # odd, since a form holds no 0; enough to make ties rare
_QUOTED_PLANE = 40  # characters; a longer equation would not help the reader


@dataclass(frozen=True)
class UnevenBend:
    """The proof that one layer is not enough."""

    plane: Piece | None
    """The bend varies along the hyperplane where this is 0, if that is known."""

    def explained(self, variables: Sequence[str]) -> str:
        text = sum_text(zip(self.plane, (*variables, ""), strict=True)) if self.plane else ""
        where = f"{text} = 0" if 0 < len(text) <= _QUOTED_PLANE else "one of them"
        return (
            "1 hidden layer bends alike all along each hyperplane, "
            f"and this function's bend varies along {where}"
        )


Bends = Sums | UnevenBend | None
"""A function as hinges, or why it is none. None if that is not known."""
_Corner = tuple[Q, list[Piece]]
"""A height where all of some walls are positive, and 0 elsewhere. The walls are independent."""


@dataclass(frozen=True)
class _Crease:
    """Where two pieces of a term tie, and no other is above them."""

    bend: Q
    piece: Piece
    """One of the two."""
    others: Face


def as_hinges(sums: Sums, budget: Budget) -> Sums | UnevenBend:
    """The sums with at most two pieces in a term. A term's gradients are affinely independent."""
    outputs = []
    for terms in sums:
        creases = _creases(terms, budget)
        hinges: Terms = {}
        for plane in sorted(creases, key=lambda plane: len(creases[plane])):  # the easy ones first
            bend = _even_bend(plane, creases[plane], budget)
            if bend is None:
                return UnevenBend(plane)
            if bend:
                hinges[frozenset([plane, (ZERO,) * len(plane)])] = bend
        outputs.append(_with_affine_rest(hinges, terms))
    return tuple(outputs)


def is_uneven_on_a_plane(function: Function, steps: int, progress: Progress) -> bool | None:
    """A sum of hinges stays one on a plane, which takes far less work than many variables do.
    So True is a proof, and False only a hint. None if the steps run out."""
    random = Random(0)  # a fixed plane in no special position
    inputs = [
        {axis: Q(random.choice(_PLANE_ENTRIES)) for axis in (CONSTANT, 0, 1)}
        for _ in function.variables
    ]
    program = Program(default_names(2))
    with suppress(Refusal):
        on_plane = program.function(outputs_by(function, program.maximum, inputs))
        sums = Decomposer(on_plane, steps, progress).outputs().outputs
        budget = budget_for("comparing bends", steps, progress)
        return isinstance(as_hinges(sums, budget), UnevenBend)
    return None


def _creases(terms: Terms, budget: Budget) -> dict[Piece, list[_Crease]]:
    """By hyperplane, whose first coefficient that is not 0 is made 1."""
    creases = defaultdict(list)
    for face, coefficient in terms.items():
        for low, high in combinations(sorted(face), 2):
            budget.spend(len(low))
            gap = difference(high, low)
            stretch = _lead(gap)
            plane = tuple(c / stretch for c in gap)
            creases[plane].append(_Crease(coefficient * stretch, low, face - {low, high}))
    return creases


def _even_bend(plane: Piece, creases: list[_Crease], budget: Budget) -> Q | None:
    """The bend, if it is the same all along the hyperplane."""
    corners = [
        (crease.bend, [difference(crease.piece, other) for other in crease.others])
        for crease in creases
    ]
    return _constant_on(plane, corners, budget)


def _constant_on(plane: Piece, corners: list[_Corner], budget: Budget) -> Q | None:
    """The sum of the corners on a hyperplane, if it is constant there, but for the walls.

    It is so just when it jumps by 0 across each wall, and that jump is again a sum of corners.
    """
    if sum(bool(walls) for _, walls in corners) == 1:  # it covers some of it, and not all
        return None
    merged: dict[frozenset[Piece], Q] = defaultdict(Q)
    for height, walls in corners:
        budget.spend(len(plane) * len(walls))
        merged[frozenset(_wall_on(plane, wall) for wall in walls)] += height
    jumps: dict[Piece, list[_Corner]] = defaultdict(list)
    for sides, height in merged.items():
        for wall in sorted(sides) if height else ():
            sign = _lead(wall)
            jumps[tuple(sign * c for c in wall)].append((sign * height, list(sides - {wall})))
    for wall in sorted(jumps, key=lambda wall: len(jumps[wall])):
        if _constant_on(wall, jumps[wall], budget) != 0:
            return None
    # Its value far along the first axis, then less far along the second, and so on.
    return sum((c for sides, c in merged.items() if all(_lead(w) > 0 for w in sides)), ZERO)


def _wall_on(plane: Piece, wall: Piece) -> Piece:
    """Without the hyperplane's first variable, and scaled to lead with 1 or -1."""
    share = wall[plane.index(ONE)]
    rest = tuple(a - share * b for a, b in zip(wall, plane, strict=True))
    size = abs(_lead(rest))
    return tuple(c / size for c in rest)


def _lead(piece: Piece) -> Q:
    return next(filter(None, piece))


def _with_affine_rest(hinges: Terms, terms: Terms) -> Terms:
    """The terms less the hinges are affine, so one cell tells what is left: that in which pieces
    compare as tuples, far along the first axis, then less far along the second, and so on."""
    weights = [*terms.values(), *(-bend for bend in hinges.values())]
    winners = [max(face) for face in (*terms, *hinges)]
    rest = tuple(sum(map(mul, weights, column), ZERO) for column in zip(*winners, strict=True))
    return hinges | {frozenset([rest]): ONE} if any(rest) else hinges
