"""A maximum of affine pieces as a signed sum of small maxima, by the upper hull of the pieces."""

from collections import defaultdict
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
    faces = []
    upright_at = defaultdict(set)  # the other facets, which meet the upper hull in its rim
    for facet in facets:
        if dot(facet.normal, down) < 0:
            faces.append(facet.corners)
        else:
            for corner in facet.corners:
                upright_at[corner].add(facet)
    sign = 1
    while faces:
        budget.spend(2 * sum(map(len, faces)))  # to list each face, and then its own facets
        for face in faces:
            yield sign, frozenset(pieces[corner - 1] for corner in face)
        smaller = dict.fromkeys(  # each once, in a fixed order
            face - {corner} for face in faces if len(face) > 1 for corner in face
        )
        faces = [face for face in smaller if not set.intersection(*(upright_at[c] for c in face))]
        sign = -sign
