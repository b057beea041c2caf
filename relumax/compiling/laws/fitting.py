"""From a law to a network: check it, try the routes, and keep the smallest.

An exact law is a sum of stars as it stands, and so is one whose floats are an exact law's
fractions, rounded. Any other first becomes a maximum of minima; that, or the stars of its own exact
cells, is compiled. The distance is always measured from the law as it was given.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from relumax.checker import Cone, dot
from relumax.compiling import stars
from relumax.compiling.compiler import Built, compile_function
from relumax.compiling.laws.checks import CheckedLaw, point_text
from relumax.compiling.laws.fractions import in_fractions
from relumax.compiling.laws.lattice import Lattice, NoFit, lattice_of
from relumax.compiling.laws.tiles import Tile, tiles_of, wall_of
from relumax.construct.request import Options
from relumax.core.domain import Domain
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, Program
from relumax.core.law import Law, LawCell
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE, ZERO, Form, Q, exact, fraction
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.cones import within
from relumax.polyhedra.regions import Piece, Region, difference, form_of, piece_of, refined

MAX_STEPS = 30_000_000
"""For each of checking, fitting and measuring: about a minute."""

# Errors of rounding alone are far below the tolerance, so this share of it is tried first.
_TIGHT_SHARE = Q(1, 10_000)
# With more maps in one output, or more cells, a maximum of minima is slow to flatten and loses.
_FEW_MAPS, _FEW_CELLS = 16, 200
_STARS = "stars"
_LATTICES = {ONE: "maximum of minima", -ONE: "minimum of maxima"}

Approximation = Function | tuple[Lattice, ...]
"""What a network is on a law's domain. Lattices, one for each output, are quicker to measure."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A network for a law."""

    law: Law
    network: Network
    route: str
    """One of "stars", "maximum of minima" and "minimum of maxima"."""
    built: Built
    approximation: Approximation | None
    """None if the network is the law itself."""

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
        return tiles_of(self.law, _budget("finding the regions' corners"))

    def _farthest_within(self, inequalities: Sequence[Form]) -> "Farthest":
        if self.approximation is None:
            return Farthest(Fraction(0), None)
        budget = _budget("measuring the distance")
        walls = [wall_of(inequality, self.law.inputs) for inequality in inequalities]
        largest, region = ZERO, None
        for tile in self.tiles:
            cone = within(tile.cone, walls, budget)
            if not cone:
                continue
            for part, error in _errors(self.approximation, tile, cone, budget):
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
    approximation: Approximation | None = None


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
            fits.append(Fit(law, built.network, candidate.route, built, candidate.approximation))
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
    with suppress(stars.NotExact):
        return _of_exact(law, progress)
    budget = _budget("checking the law", progress)
    checked = CheckedLaw(tiles_of(law, budget), tolerance, budget)
    with suppress(stars.NotExact):
        near = [
            replace(candidate, approximation=candidate.function)
            for candidate in _of_exact(in_fractions(law), progress)
            if _is_within(candidate.function, checked.tiles, tolerance, progress)
        ]
        if near:
            return near
    return _of_lattices(law, checked, options, progress)


def _of_exact(law: Law, progress: Progress) -> list[_Candidate]:
    """Raises `NotExact` unless the law is exactly continuous, and its cells exactly tile."""
    candidates = [_Candidate(_STARS, stars.function_of(law, progress))]
    if len(law.cells) <= _FEW_CELLS and _has_few_maps(law):
        with suppress(Refusal):
            budget = _budget("fitting the law", progress)
            tiles = tiles_of(law, budget)
            outputs = range(len(tiles[0].maps))
            for sign, route in _LATTICES.items():
                lattices = [lattice_of(tiles, output, sign, ZERO, budget) for output in outputs]
                candidates.append(_Candidate(route, _function(law, lattices)))
    return candidates


def _errors(
    approximation: Approximation, tile: Tile, cone: Cone, budget: Budget
) -> Iterator[tuple[Cone, Piece]]:
    """For each output, the parts of the cone on which its error is affine, with that error."""
    if not isinstance(approximation, Function):
        for lattice, wanted in zip(approximation, tile.maps, strict=True):
            for part, piece in lattice.parts(cone, budget):
                yield part, difference(piece, wanted)
        return
    d = approximation.inputs
    gates = range(d, d + len(approximation.gates))
    for region in refined([Region(cone, {})], approximation, gates, budget):
        for form, wanted in zip(approximation.outputs, tile.maps, strict=True):
            yield region.cone, difference(piece_of(form, region.pieces, d, budget), wanted)


def _is_within(function: Function, tiles: Sequence[Tile], tolerance: Q, progress: Progress) -> bool:
    budget = _budget("measuring the distance", progress)
    return all(
        tile.allows(error, tolerance, part)
        for tile in tiles
        for part, error in _errors(function, tile, tile.cone, budget)
    )


def _of_lattices(
    law: Law, checked: CheckedLaw, options: Options, progress: Progress
) -> Iterator[_Candidate]:
    budget = _budget("fitting the law", progress)
    outputs = range(len(law.cells[0].outputs))
    found = [_closest(checked, output, budget) for output in outputs]
    both = {sign: tuple(lattices[sign] for lattices in found) for sign in _LATTICES}

    # More layers than any function needs are best spent on the maximum of minima as it stands.
    is_deep = isinstance(options.depth, int) and options.depth > options.default_depth(
        law.inputs + 1
    )
    is_small = all(len(lattice.maps) <= _FEW_MAPS for lattice in both[ONE])
    simplest = min(both.values(), key=lambda lattices: sum(lattice.members for lattice in lattices))
    rim = tuple(form_of(tuple(map(Q, wall))) for wall in checked.rim())
    hull = tiles_of(Law(law.variables, (LawCell(rim, ()),)), budget)
    program = Program(law.variables)
    forms = [_as_stars(lattice, hull, program, budget, progress) for lattice in simplest]
    yield _Candidate(_STARS, program.function(forms), simplest)
    if is_small or is_deep:
        for sign, lattices in both.items():
            yield _Candidate(_LATTICES[sign], _function(law, lattices), lattices)


def _closest(checked: CheckedLaw, output: int, budget: Budget) -> dict[Q, Lattice]:
    """That output's lattice of each sign, with the least slack that fits."""
    tolerance = checked.tolerance
    # An output in small units would lose its shape to a slack that suits numbers near 1.
    slacks = {tolerance * min(_TIGHT_SHARE, checked.spread(output)), tolerance * _TIGHT_SHARE}
    if checked.is_continuous:
        slacks.add(ZERO)

    def with_slack(slack: Q) -> dict[Q, Lattice]:
        return {sign: lattice_of(checked.tiles, output, sign, slack, budget) for sign in _LATTICES}

    for slack in sorted(slacks - {tolerance}):
        with suppress(NoFit):
            return with_slack(slack)
    try:
        return with_slack(tolerance)
    except NoFit as failure:
        # Regions with a thin gap between them never meet, so a jump there is found only now.
        for margin in tolerance * _TIGHT_SHARE, tolerance:
            checked.check_jumps(margin)
        raise checked.jump_error(
            f"small steps add up between region {failure.covered} and region {failure.exceeded}, "
            f"at {point_text(failure.point)}"
        ) from None


def _has_few_maps(law: Law) -> bool:
    by_output = zip(*(cell.outputs for cell in law.cells), strict=True)
    return all(len({frozenset(f.items()) for f in forms}) <= _FEW_MAPS for forms in by_output)


def _function(law: Law, lattices: Sequence[Lattice]) -> Function:
    program = Program(law.variables)
    return program.function([lattice.form(program) for lattice in lattices])


def _as_stars(
    lattice: Lattice, hull: Sequence[Tile], program: Program, budget: Budget, progress: Progress
) -> Form:
    """Equal to the lattice on those tiles."""
    parts = (part for tile in hull for part in lattice.parts(tile.cone, budget))
    cones, pieces = zip(*parts, strict=True)
    (form,) = stars.sums(cones, [pieces], program, progress)
    return form


def _budget(job: str, progress: Progress = silent) -> Budget:
    return Budget(MAX_STEPS, job, "Give fewer regions, or exact ones that tile.", progress)
