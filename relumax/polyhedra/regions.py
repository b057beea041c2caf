"""A function's affine pieces, and the linear regions on which they hold, in exact arithmetic."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import sub

from relumax.checker import Cone, dot
from relumax.core.function import Function
from relumax.core.notation import sum_text
from relumax.core.rational import CONSTANT, ZERO, Form, Q
from relumax.polyhedra.budget import PRODUCTS_PER_STEP, Budget
from relumax.polyhedra.cones import clipped
from relumax.polyhedra.vectors import whole

Piece = tuple[Q, ...]
"""An affine function: its gradient, then its constant."""

# Copying a reference is cheap beside the arithmetic that a step of a budget stands for.
_COPIES_PER_STEP = 16


@dataclass(frozen=True)
class Region:
    cone: Cone
    """Over (x, 1), so that a region may be unbounded."""
    pieces: dict[int, Piece]
    """What each gate is here."""


def piece_of(form: Form, gates: Mapping[int, Piece], dimension: int, budget: Budget) -> Piece:
    """What the form is where the gates that it reads are these pieces."""
    budget.spend(1 + len(form) * dimension // PRODUCTS_PER_STEP)
    total = as_piece(form, dimension)
    for node, c in form.items():
        if node >= dimension:
            total = tuple([t + c * p for t, p in zip(total, gates[node], strict=True)])
    return total


def as_piece(form: Form, dimension: int) -> Piece:
    """Without the gates that it reads."""
    return tuple(form.get(node, ZERO) for node in (*range(dimension), CONSTANT))


def difference(left: Piece, right: Piece) -> Piece:
    return tuple(map(sub, left, right))


def times(factor: Q, piece: Piece) -> Piece:
    return tuple(factor * c for c in piece)


def lead(piece: Piece) -> Q:
    """Its first coefficient that is not 0."""
    return next(filter(None, piece))


def form_of(piece: Piece) -> Form:
    *gradient, constant = piece
    form = {node: c for node, c in enumerate(gradient) if c}
    if constant:
        form[CONSTANT] = constant
    return form


def piece_text(piece: Piece, names: Sequence[str]) -> str:
    return sum_text(zip(piece, (*names, ""), strict=True))


def space(dimension: int, budget: Budget) -> list[Region]:
    """All of it, as one region. To cut it takes up to d walls, each of which moves d lines."""
    budget.spend(dimension**3 // _COPIES_PER_STEP)
    return [Region(Cone.space(dimension + 1), {})]


def refined(
    regions: list[Region], function: Function, nodes: Iterable[int], budget: Budget
) -> list[Region]:
    """Cut up until these gates, whose own gates come before them, are affine on each region."""
    for node in nodes:
        finer = []
        for region in regions:
            arguments = (
                piece_of(form, region.pieces, function.dimension, budget)
                for form in function.gate(node)
            )
            distinct = list(dict.fromkeys(arguments))
            for winner in distinct:
                cone = _where_largest(region.cone, winner, distinct, budget)
                if cone:
                    budget.spend(len(region.pieces) // _COPIES_PER_STEP)
                    finer.append(Region(cone, region.pieces | {node: winner}))
        regions = finer
    return regions


def linear_parts(
    function: Function, form: Form, cone: Cone, budget: Budget
) -> Iterator[tuple[Cone, Piece]]:
    """The cone, cut until a sum of gates that read no gate is one piece on each part."""
    for region in refined([Region(cone, {})], function, sorted(function.gates_in([form])), budget):
        yield region.cone, piece_of(form, region.pieces, function.dimension, budget)


def _where_largest(
    cone: Cone, winner: Piece, pieces: Iterable[Piece], budget: Budget
) -> Cone | None:
    """None unless it has the cone's dimension. Of pieces that tie on a flat cone, one wins."""
    for other in pieces:
        if other != winner:
            budget.spend(len(winner))
            wall = whole(difference(winner, other))
            heights = [dot(wall, vector) for vector in cone.spanning()]
            if max(heights) <= 0 and (any(heights) or other > winner):
                return None
            cone = clipped(cone, wall, budget)
    return cone
