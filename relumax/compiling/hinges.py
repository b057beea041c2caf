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

from relumax.compiling.decompose import QUICK_STEPS, Decomposer, Sums, Terms, budget_for
from relumax.core.errors import Refusal
from relumax.core.function import Function, Program, outputs_by
from relumax.core.notation import default_names, sum_text
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ONE, ZERO, Q
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import Piece, form_of, refined, space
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


def uneven_on_a_plane(function: Function, progress: Progress) -> UnevenBend | None:
    """A sum of hinges stays one on a plane, which takes far less work than many variables do."""
    random = Random(0)  # a fixed plane in no special position
    inputs = [
        {axis: Q(random.choice(_PLANE_ENTRIES)) for axis in (CONSTANT, 0, 1)}
        for _ in function.variables
    ]
    program = Program(default_names(2))
    with suppress(Refusal):
        on_plane = program.function(outputs_by(function, program.maximum, inputs))
        sums = Decomposer(on_plane, QUICK_STEPS, progress).outputs().outputs
        budget = budget_for("comparing bends", QUICK_STEPS, progress)
        if isinstance(as_hinges(sums, budget), UnevenBend):
            return UnevenBend(None)
    return None


def _creases(terms: Terms, budget: Budget) -> dict[Piece, list[_Crease]]:
    """By hyperplane, whose first coefficient that is not 0 is made 1."""
    creases = defaultdict(list)
    for face, coefficient in terms.items():
        for low, high in combinations(sorted(face), 2):
            budget.spend(len(low))
            gap = [a - b for a, b in zip(high, low, strict=True)]
            stretch = next(filter(None, gap))
            plane = tuple(c / stretch for c in gap)
            creases[plane].append(_Crease(coefficient * stretch, low, face - {low, high}))
    return creases


def _even_bend(plane: Piece, creases: list[_Crease], budget: Budget) -> Q | None:
    """The bend, if it is the same in every cell that the creases cut the hyperplane into."""
    everywhere = sum((crease.bend for crease in creases if not crease.others), ZERO)
    partial = [crease for crease in creases if crease.others]
    if not partial:
        return everywhere
    if len(partial) == 1:  # it covers some of the hyperplane, and not all
        return None
    d = len(plane) - 2
    budget.spend(d**3)
    # Each gate is how far the other pieces rise above a crease, so it is 0 just on the crease.
    gates = tuple(
        ({}, *(form_of(_gap_on(plane, other, crease.piece)) for other in sorted(crease.others)))
        for crease in partial
    )
    nodes = range(d, d + len(gates))
    bends = set()
    for cell in refined(space(d), Function(default_names(d), gates, ()), nodes, budget):
        present = (partial[node - d] for node in nodes if not any(cell.pieces[node]))
        bends.add(sum((crease.bend for crease in present), everywhere))
    return bends.pop() if len(bends) == 1 else None


def _gap_on(plane: Piece, high: Piece, low: Piece) -> Piece:
    """high - low on the hyperplane, whose equation replaces its first variable."""
    first = next(i for i, c in enumerate(plane) if c)
    gap = [a - b for a, b in zip(high, low, strict=True)]
    return tuple(gap[i] - gap[first] * plane[i] for i in range(len(plane)) if i != first)


def _with_affine_rest(hinges: Terms, terms: Terms) -> Terms:
    """The terms less the hinges are affine, so one cell tells what is left: that in which pieces
    compare as tuples, far along the first axis, then less far along the second, and so on."""
    weights = [*terms.values(), *(-bend for bend in hinges.values())]
    winners = [max(face) for face in (*terms, *hinges)]
    rest = tuple(sum(map(mul, weights, column), ZERO) for column in zip(*winners, strict=True))
    return hinges | {frozenset([rest]): ONE} if any(rest) else hinges
