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
from random import Random

from relumax.checker import first_jump, mix, negated
from relumax.compiling.decompose import Decomposer, Decomposition, Sums, Term, budget_for, merged
from relumax.core.errors import Refusal
from relumax.core.function import Function, Program, outputs_by
from relumax.core.notation import default_names
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ZERO, Form, Q, add_to
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import Piece, difference, lead, piece_text, times
from relumax.polyhedra.vectors import whole

_PLANE_ENTRIES = range(-999, 1000, 2)  # odd, since a form holds no 0; enough to make ties rare
_QUOTED_PLANE = 40  # characters; a longer equation would not help the reader


@dataclass(frozen=True)
class UnevenBend:
    """The proof that one layer is not enough."""

    plane: Piece | None
    """The bend varies along the hyperplane where this is 0, if that is known."""

    def explained(self, variables: Sequence[str]) -> str:
        text = piece_text(self.plane, variables) if self.plane else ""
        where = f"{text} = 0" if 0 < len(text) <= _QUOTED_PLANE else "one of them"
        return (
            "1 hidden layer bends alike all along each hyperplane, "
            f"and this function's bend varies along {where}"
        )


Bends = Sums | UnevenBend | None
"""A function as hinges, or why it is none. None if that is not known."""


@dataclass(frozen=True)
class _Crease:
    """Where a piece of a term ties with another, and is above the rest."""

    bend: Q
    piece: Piece
    rest: Term


def as_hinges(decomposition: Decomposition, budget: Budget) -> Sums | UnevenBend:
    """Its sums with at most two pieces in a term. A term's gradients are affinely independent."""
    outputs = []
    for terms in decomposition.outputs:
        creases = defaultdict(list)  # by hyperplane, whose leading coefficient is made 1
        for term, coefficient in terms.items():
            for low, high in combinations(sorted(term), 2):
                budget.spend(len(low))
                gap = difference(high, low)
                rest = tuple(piece for piece in term if piece not in (low, high))
                crease = _Crease(coefficient * lead(gap), low, rest)
                creases[times(1 / lead(gap), gap)].append(crease)
        # The terms less the hinges are affine, so one cell tells what is left: that in which
        # pieces compare as tuples, far along the first axis, less far along the second, and so on.
        summands: list[tuple[Q, Term]] = [(c, (max(term),)) for term, c in terms.items()]
        for plane in sorted(creases, key=lambda plane: len(creases[plane])):  # the easy ones first
            bend = _even_bend(plane, creases[plane], budget)
            if bend is None:
                return UnevenBend(plane)
            summands += [(bend, (times(ZERO, plane), plane)), (-bend, (plane,))]
        outputs.append(merged(summands, len(decomposition.variables)))
    return tuple(outputs)


def _even_bend(plane: Piece, creases: list[_Crease], budget: Budget) -> Q | None:
    """The bend far out on the hyperplane, if the checker's wall test finds it so all along."""
    normal, at = whole(plane), plane.index(lead(plane))
    far = ZERO
    bends: defaultdict[frozenset[tuple[int, ...]], Form] = defaultdict(dict)
    for crease in creases:
        budget.spend(len(plane) * len(crease.rest))
        walls = (whole(difference(crease.piece, other)) for other in crease.rest)
        on_plane = frozenset(mix(wall, normal[at], normal, -wall[at]) for wall in walls)
        add_to(bends[on_plane], {CONSTANT: crease.bend})
        if all(wall > negated(wall) for wall in on_plane):
            far += crease.bend
    add_to(bends[frozenset()], {CONSTANT: -far})
    return far if first_jump(bends, lambda: budget.spend(len(plane))) is None else None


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
        found = Decomposer(on_plane, steps, progress).outputs()
        budget = budget_for("comparing bends", steps, progress)
        return isinstance(as_hinges(found, budget), UnevenBend)
    return None
