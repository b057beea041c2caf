"""A maximum of affine pieces as a signed sum of small maxima, by the upper hull of the pieces."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from relumax.checker import dot
from relumax.core.rational import ONE
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.hull import boundary
from relumax.polyhedra.regions import Piece
from relumax.polyhedra.vectors import whole

MAX_STEPS = 5_000_000
"""The work on a decomposition after which a refusal serves better than a longer wait."""

Face = frozenset[Piece]


def interior_faces(pieces: Sequence[Piece], budget: Budget) -> Iterator[tuple[int, Face]]:
    """(sign, face) such that the maximum of the pieces is the sum of sign * max(face).

    These are the faces of the triangulated upper hull that are not on its rim, with the sign
    (-1)^codimension (Lemma 9).
    """
    # The direction in which the constant falls hides the lower hull. It is corner 0, and so
    # piece i is corner i + 1.
    down = (0,) * (len(pieces[0]) - 1) + (-1, 0)
    facets = boundary([down, *(whole((*piece, ONE)) for piece in pieces)], budget)
    faces = [facet.corners for facet in facets if dot(facet.normal, down) < 0]
    rim_at = _rim(faces)
    sign = 1
    while faces:
        budget.spend(2 * sum(map(len, faces)))  # to list each face, and then its own facets
        for face in faces:
            yield sign, frozenset(pieces[corner - 1] for corner in face)
        smaller = dict.fromkeys(  # each once, in a fixed order
            face - {corner} for face in faces if len(face) > 1 for corner in face
        )
        faces = [face for face in smaller if not _is_on_rim(face, rim_at)]
        sign = -sign


def _rim(simplices: list[frozenset[int]]) -> defaultdict[int, set[int]]:
    """The ridges that bound only one simplex, numbered, and listed at each of their corners."""
    ridges = Counter(simplex - {corner} for simplex in simplices for corner in simplex)
    rim_at = defaultdict(set)
    for number, (ridge, count) in enumerate(ridges.items()):
        if count == 1:
            for corner in ridge:
                rim_at[corner].add(number)
    return rim_at


def _is_on_rim(face: frozenset[int], rim_at: defaultdict[int, set[int]]) -> bool:
    """Whether one ridge of the rim holds all its corners."""
    return bool(set.intersection(*[rim_at[corner] for corner in face]))
