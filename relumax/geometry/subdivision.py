"""Subdivisions: covers whose pieces meet in faces, so that no intersection raises the level."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from relumax.core.errors import InputError, Refusal
from relumax.geometry.convex import Convex
from relumax.geometry.cover import STEPS, Cover, Face, centre_text
from relumax.geometry.polytope import Polytope, distinct
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.tiling import Tiling

MAX_FACES = 5000  # each takes a convex hull, and becomes a term of the network


class _NotInFacesError(InputError):
    """Two pieces meet in more than a common face, as only those of a cover may."""


@dataclass(frozen=True)
class Subdivision(Cover):
    """Pieces that cover the simplex and meet in common faces; anything else is refused."""

    @property
    def level(self) -> int:
        return max(piece.level for piece in self.pieces.values())

    @cached_property
    def terms(self) -> tuple[Face, ...]:
        return self.interior_faces

    @cached_property
    def interior_faces(self) -> tuple[Face, ...]:
        """The pieces and their faces off the boundary. By inclusion-exclusion (Lemma 9), the
        signed sum of their support functions is that of the simplex: max of d + 1 numbers."""
        corners = {name: set(piece.vertices) for name, piece in self.pieces.items()}
        found: list[Face] = []
        layer = list(self.pieces.values())
        sign = 1
        while layer:
            for face in layer:
                names = (name for name in corners if corners[name].issuperset(face.vertices))
                found.append(Face(sign, face, tuple(names)))
            if len(found) > MAX_FACES:
                cause = f"it has more than the limit of {MAX_FACES:,} interior faces"
                raise Refusal("too large", cause, "Use fewer pieces.")
            facets = [facet for face in layer for facet in face.facets()]
            inner = [facet for facet in facets if not _is_on_boundary(facet)]
            # A facet of several faces is kept as it is built at the lowest level.
            layer = distinct(sorted(inner, key=lambda facet: facet.level))
            sign = -sign
        return tuple(sorted(found, key=lambda face: (-face.polytope.dimension, face.pieces)))

    def _check_together(self) -> None:
        names = list(self.pieces)
        # The last coordinate follows from the others. Without it, the pieces have volume.
        cells = (Convex(v[:-1] for v in piece.vertices).cone for piece in self.pieces.values())
        work = Budget(STEPS, "checking the subdivision", "Use fewer or simpler pieces.")
        tiling = Tiling(dict(enumerate(cells)), work)
        if overlap := tiling.overlap():
            raise _NotInFacesError(
                self._meeting(names[overlap[0]], names[overlap[1]], "overlap around", work)
                + ".\nShrink one, so that they share only a face, or take them as a Cover."
            )
        # A gap comes first, as mending it may mend a split facet too.
        self._check_no_gap(covered=sum(self.volumes.values(), Fraction(0)))
        # Convex cells that meet facet to facet do so in all their faces.
        for number, wall in tiling.split:
            other = next(n for n, at in tiling.neighbours[number].items() if at == wall)
            raise _NotInFacesError(
                f"{self._meeting(names[number], names[other], 'meet at', work)} in a set that is "
                "not a face of both.\nSplit the larger to match, or take them as a Cover."
            )

    def _meeting(self, a: str, b: str, verb: str, work: Budget) -> str:
        corners = self.pieces[a].convex.intersection(self.pieces[b].convex, work)
        return f"the pieces {a} and {b} {verb} {centre_text(corners)}"


def subdivision_or_cover(dimension: int, pieces: Mapping[str, Polytope]) -> Cover:
    try:
        return Subdivision(dimension, pieces)
    except _NotInFacesError:
        return Cover(dimension, pieces)


def _is_on_boundary(face: Polytope) -> bool:
    """The boundary of the simplex is where some coordinate is 0."""
    return any(not any(coordinates) for coordinates in zip(*face.vertices, strict=True))
