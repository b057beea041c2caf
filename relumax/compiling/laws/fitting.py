"""From a law to a network: check it, try the routes, and keep the smallest.

An exact law is a sum of stars as it stands, and so is one whose floats are an exact law's
fractions, rounded. Any other first becomes a maximum of minima; that, or the stars of its own exact
cells, is compiled. The distance is always measured from the law as it was given.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from relumax.checker import Cone, dot
from relumax.compiling.compiler import Built, compile_function
from relumax.compiling.laws.checks import CheckedLaw, is_exact
from relumax.compiling.laws.fractions import in_fractions
from relumax.compiling.laws.minima import Lattice, NoFit, lattice_of
from relumax.compiling.laws.tiles import Tile, regions_of, walls_of, weighed
from relumax.compiling.stars import star_sum
from relumax.construct.request import Options
from relumax.core.domain import Domain
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, Program
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE, ZERO, Form, Q, exact, fraction
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.regions import Piece, difference, linear_parts
from relumax.polyhedra.tiling import Tiling

MAX_STEPS = 30_000_000
"""For each of checking, fitting and measuring: about a minute."""

# Errors of rounding alone are far below the tolerance, so this share of it is tried first.
_TIGHT_SHARE = Q(1, 10_000)
# With more maps in one output, or more cells, a maximum of minima is slow to flatten and loses.
_FEW_MAPS, _FEW_CELLS = 16, 200
_STARS = "stars"
_LATTICES = {ONE: "maximum of minima", -ONE: "minimum of maxima"}

Parts = Callable[[Cone, Budget], Iterable[tuple[Cone, Piece]]]
"""Cuts a cone in a law's domain into parts, on each of which an output is one piece."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A network for a law."""

    law: Law
    network: Network
    route: str
    """One of "stars", "maximum of minima" and "minimum of maxima"."""
    built: Built
    parts: Sequence[Parts]
    """For each output of the network. Empty if that is the law itself."""

    def __repr__(self) -> str:
        return f"<Fit of {self.law!r} by {self.network!r}>"

    @property
    def distance(self) -> Fraction | None:
        """The largest difference from the law in any output, over all regions. None if it grows
        without bound."""
        return self.farthest.size

    def distance_on(self, box: Sequence[Any]) -> Fraction:
        """The same, where the domain meets one (low, high) for all inputs, or one for each."""
        inequalities = Domain.box(box, self.law.inputs).inequalities
        size = self._farthest_within(inequalities).size
        assert size is not None  # a box is bounded
        return size

    @cached_property
    def farthest(self) -> "Farthest":
        return self._farthest_within([])

    @cached_property
    def tiles(self) -> list[Tile]:
        budget = _budget("finding the regions' corners")
        return weighed(regions_of(self.law, budget), budget)

    def _farthest_within(self, limits: Sequence[Form]) -> "Farthest":
        largest, region = ZERO, None
        for tile, part, error in _errors(self.parts, self.tiles, limits) if self.parts else ():
            for ray in part.rays:
                size = abs(dot(error, ray))
                if size and not ray[-1]:
                    return Farthest(None, tile.region)
                if size > largest * ray[-1]:
                    largest, region = size / ray[-1], tile.region
        return Farthest(fraction(largest), region)


@dataclass(frozen=True)
class Farthest:
    size: Fraction | None
    region: int | None
    """One in which that distance occurs, unless it is 0."""


@dataclass(frozen=True)
class _Candidate:
    route: str
    function: Function
    parts: Sequence[Parts]


def fitted(law: Law, tolerance: Any, options: Options, progress: Progress = silent) -> Fit:
    """Raises `InputError` for a jump, a gap or a dent that is larger than the tolerance."""
    allowed = checked_tolerance(tolerance)
    fits, refusals = [], []
    for candidate in _candidates(law, allowed, options, progress):
        try:
            built = compile_function(candidate.function, options, progress)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            fits.append(Fit(law, built.networks[0], candidate.route, built, candidate.parts))
    if not fits:
        first = refusals[0]
        if first.kind == "proved impossible":  # for one way to extend the law; others may exist
            cause = f"for the function that fits this law, {first.cause}"
            raise Refusal("no construction here", cause, str(first).partition("\n")[2])
        raise first
    if options.depth == "min":
        return min(fits, key=lambda fit: (fit.network.depth, fit.network.neurons))
    return min(fits, key=lambda fit: (fit.network.neurons, fit.network.depth))


def checked_tolerance(tolerance: Any) -> Q:
    with suppress(InputError):
        if exact(tolerance) >= 0:
            return exact(tolerance)
    raise InputError(f"the tolerance is {tolerance!r:.40}; give a number from 0, such as 1e-6.")


def _candidates(
    law: Law, tolerance: Q, options: Options, progress: Progress
) -> Iterable[_Candidate]:
    budget = _budget("checking the law", progress)
    regions = regions_of(law, budget)
    if candidates := _of_exact(law, regions, progress):
        return [replace(candidate, parts=()) for candidate in candidates]
    checked = CheckedLaw(weighed(regions, budget), tolerance, budget)
    for candidate in _of_exact(law, regions_of(in_fractions(law), budget), progress):
        errors = _errors(candidate.parts, checked.tiles, (), progress)
        if all(tile.allows(error, tolerance, part) for tile, part, error in errors):
            candidates.append(candidate)
    return candidates or _of_inexact(law, checked, options, progress)


def _errors(
    parts: Sequence[Parts], tiles: list[Tile], limits: Sequence[Form], progress: Progress = silent
) -> Iterator[tuple[Tile, Cone, Piece]]:
    """Each output's error, on the parts of each tile within the limits on which it is affine."""
    budget = _budget("measuring the distance", progress)
    for tile in tiles:
        if cone := within(tile.cone, walls_of(limits, len(tile.weight) - 1), budget):
            for parts_of, wanted in zip(parts, tile.maps, strict=True):
                for part, piece in parts_of(cone, budget):
                    yield tile, part, difference(piece, wanted)


def _of_exact(law: Law, regions: Sequence[Tile], progress: Progress) -> list[_Candidate]:
    """Empty, unless the regions exactly tile and are exactly continuous."""
    tiling = _tiling([region.cone for region in regions], progress)
    if not tiling.facets or not is_exact(regions, tiling):
        return []
    outputs = list(zip(*(region.maps for region in regions), strict=True))
    program = Program(law.variables)
    stars = program.function([star_sum(tiling, pieces, program) for pieces in outputs])
    parts = [partial(linear_parts, stars, form) for form in stars.outputs]
    candidates = [_Candidate(_STARS, stars, parts)]
    if len(regions) <= _FEW_CELLS and all(len(set(maps)) <= _FEW_MAPS for maps in outputs):
        with suppress(Refusal):
            budget = _budget("fitting the law", progress)
            tiles = weighed(regions, budget)
            for sign in _LATTICES:
                lattices = [lattice_of(tiles, i, sign, ZERO, budget) for i in range(len(outputs))]
                candidates.append(_as_it_stands(law, lattices))
    return candidates


def _of_inexact(
    law: Law, checked: CheckedLaw, options: Options, progress: Progress
) -> Iterator[_Candidate]:
    budget = _budget("fitting the law", progress)
    found = [_closest(checked, output, budget) for output in range(len(law.cells[0].outputs))]
    both = list(zip(*found, strict=True))
    simplest = min(both, key=lambda lattices: sum(lattice.members for lattice in lattices))
    hull = within(Cone.space(law.inputs + 1), checked.rim(), budget)
    assert hull
    program, forms = Program(law.variables), []
    for lattice in simplest:
        parts = list(lattice.parts(hull, _budget("cutting the domain", progress)))
        # The pieces with the most corners go first, since fans from them share the most.
        corners = Counter(piece for cone, piece in parts for _ in cone.rays)
        cones, pieces = zip(*sorted(parts, key=lambda part: -corners[part[1]]), strict=True)
        forms.append(star_sum(_tiling(cones, progress), pieces, program))
    yield _Candidate(_STARS, program.function(forms), [lattice.parts for lattice in simplest])

    # More layers than any function needs are best spent on the maximum of minima as it stands.
    bound = options.default_depth(law.inputs + 1)
    is_deep = isinstance(options.depth, int) and options.depth > bound
    if is_deep or all(len(lattice.maps) <= _FEW_MAPS for lattice in both[0]):
        yield from (_as_it_stands(law, lattices) for lattices in both)


def _closest(checked: CheckedLaw, output: int, budget: Budget) -> list[Lattice]:
    """That output's lattice of each sign, with the least slack that fits."""
    tolerance = checked.tolerance
    # An output in small units would lose its shape to a slack that suits numbers near 1.
    slacks = {tolerance * min(_TIGHT_SHARE, checked.spread(output)), tolerance * _TIGHT_SHARE}
    if checked.is_continuous:
        slacks.add(ZERO)

    def with_slack(slack: Q) -> list[Lattice]:
        return [lattice_of(checked.tiles, output, sign, slack, budget) for sign in _LATTICES]

    for slack in sorted(slacks - {tolerance}):
        with suppress(NoFit):
            return with_slack(slack)
    try:
        return with_slack(tolerance)
    except NoFit as failure:
        # Regions with a thin gap between them never meet, so a jump there is found only now.
        for margin in tolerance * _TIGHT_SHARE, tolerance:
            checked.check_jumps(margin)
        raise checked.jump_error(str(failure)) from None


def _as_it_stands(law: Law, lattices: Sequence[Lattice]) -> _Candidate:
    program = Program(law.variables)
    function = program.function([lattice.form(program) for lattice in lattices])
    return _Candidate(_LATTICES[lattices[0].sign], function, [each.parts for each in lattices])


def _tiling(cones: Sequence[Cone], progress: Progress) -> Tiling:
    """Its work is linear in the faces, so it needs no limit."""
    return Tiling(cones, Budget(sys.maxsize, "going through the regions' faces", "", progress))


def _budget(job: str, progress: Progress = silent) -> Budget:
    return Budget(MAX_STEPS, job, "Give fewer regions, or exact ones that tile.", progress)
