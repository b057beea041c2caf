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

from relumax.construct.request import Options
from relumax.core.domain import Domain
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, Program
from relumax.core.law import Cell, Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, exact, fraction, substitute
from relumax.cpwl import stars
from relumax.cpwl.compiler import Compiler
from relumax.cpwl.laws_checks import Tiling
from relumax.cpwl.laws_fractions import in_fractions
from relumax.cpwl.laws_lattice import Lattice, NoFit, lattice_of
from relumax.cpwl.laws_tiles import (
    Tile,
    difference,
    inequality_of,
    is_bounded,
    point_text,
    tiles_of,
    value,
    wall_of,
    within,
)
from relumax.polyhedra.cones import Cone
from relumax.polyhedra.hull import Budget, Vector
from relumax.polyhedra.regions import Piece, Region, form_of, piece_of, refined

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
    compiler: Compiler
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
            for ray, error in _errors(self.approximation, tile, cone, budget):
                if error and not ray[-1]:
                    return Farthest(None, tile.region)
                if error > largest * ray[-1]:
                    largest, region = error / ray[-1], tile.region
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
            compiler = Compiler(candidate.function, options, progress)
            network = compiler.network(compiler.route())
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            fits.append(Fit(law, network, candidate.route, compiler, candidate.approximation))
    if not fits:
        raise refusals[0]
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
    with suppress(stars.LawFault):
        return _of_exact(law, progress)
    budget = _budget("checking the law", progress)
    tiling = Tiling(tiles_of(law, budget), law.inputs, budget)
    is_continuous = _check_tiling(tiling, tolerance)
    with suppress(stars.LawFault):
        near = [
            replace(candidate, approximation=candidate.function)
            for candidate in _of_exact(in_fractions(law), progress)
            if _is_within(candidate.function, tiling.tiles, tolerance, progress)
        ]
        if near:
            return near
    return _of_lattices(law, tiling, tolerance, is_continuous, options, progress)


def _of_exact(law: Law, progress: Progress) -> list[_Candidate]:
    """Raises a `LawFault` unless the law is exactly continuous, and its cells exactly tile."""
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
) -> Iterator[tuple[Vector, Q]]:
    """The size of each output's error on the rays of each part of the cone where it is affine."""
    for output, part, piece in _parts(approximation, cone, budget):
        error = difference(piece, tile.maps[output])
        for ray in part:
            yield ray.vector, abs(value(error, ray.vector))


def _parts(
    approximation: Approximation, cone: Cone, budget: Budget
) -> Iterator[tuple[int, Cone, Piece]]:
    """The number of an output, a part of the cone, and what that output is there."""
    if not isinstance(approximation, Function):
        for output, lattice in enumerate(approximation):
            for part in lattice.parts(cone, budget):
                yield output, part.cone, part.piece
        return
    d = approximation.inputs
    gates = range(d, d + len(approximation.gates))
    for region in refined([Region(cone, {})], approximation, gates, budget):
        for output, form in enumerate(approximation.outputs):
            yield output, region.cone, piece_of(form, region.pieces, d, budget)


def _is_within(function: Function, tiles: Sequence[Tile], tolerance: Q, progress: Progress) -> bool:
    budget = _budget("measuring the distance", progress)
    return all(
        error <= tolerance * value(tile.weight, ray)
        for tile in tiles
        for ray, error in _errors(function, tile, tile.cone, budget)
    )


def _of_lattices(
    law: Law,
    tiling: Tiling,
    tolerance: Q,
    is_continuous: bool,
    options: Options,
    progress: Progress,
) -> Iterator[_Candidate]:
    budget = _budget("fitting the law", progress)
    outputs = range(len(law.cells[0].outputs))
    found = [_closest(tiling, output, tolerance, is_continuous, budget) for output in outputs]
    both = {sign: tuple(lattices[sign] for lattices in found) for sign in _LATTICES}

    # More layers than any function needs are best spent on the maximum of minima as it stands.
    is_deep = isinstance(options.depth, int) and options.depth > options.default_depth(
        law.inputs + 1
    )
    is_small = all(len(lattice.maps) <= _FEW_MAPS for lattice in both[ONE])
    simplest = min(both.values(), key=lambda lattices: sum(lattice.members for lattice in lattices))
    hull = Law(law.variables, (Cell(tuple(map(inequality_of, tiling.rim(tolerance))), ()),))
    yield _Candidate(_STARS, _as_stars(simplest, hull, budget, progress), simplest)
    if is_small or is_deep:
        for sign, lattices in both.items():
            yield _Candidate(_LATTICES[sign], _function(law, lattices), lattices)


def _closest(
    tiling: Tiling, output: int, tolerance: Q, is_continuous: bool, budget: Budget
) -> dict[Q, Lattice]:
    """That output's lattice of each sign, with the least slack that fits."""
    # An output in small units would lose its shape to a slack that suits numbers near 1.
    slacks = {tolerance * min(_TIGHT_SHARE, tiling.spread(output)), tolerance * _TIGHT_SHARE}
    if is_continuous:
        slacks.add(ZERO)

    def with_slack(slack: Q) -> dict[Q, Lattice]:
        return {sign: lattice_of(tiling.tiles, output, sign, slack, budget) for sign in _LATTICES}

    for slack in sorted(slacks - {tolerance}):
        with suppress(NoFit):
            return with_slack(slack)
    try:
        return with_slack(tolerance)
    except NoFit as failure:
        raise _explained(failure, tiling, tolerance) from None


def _check_tiling(tiling: Tiling, tolerance: Q) -> bool:
    """Raises unless the regions fit together. True if they leave no jump or gap at all."""
    if not tiling.solid:
        raise InputError("every region is empty or flat.\nCheck that each is where A x <= b.")
    jump = tiling.jump()
    if jump and jump.size > tolerance:
        raise _jump_error(str(jump), tiling, tolerance)
    gap = tiling.gap(tolerance)
    if gap:
        raise InputError(
            f"the domain has a gap or is not convex: {gap}.\n"
            f"Add the missing regions, {_other_remedies(tiling, tolerance)}."
        )
    return not jump and not tiling.gap(ZERO)


def _explained(failure: NoFit, tiling: Tiling, tolerance: Q) -> InputError:
    """Regions with a thin gap between them never meet, so a jump there is found only now."""
    for margin in tolerance * _TIGHT_SHARE, tolerance:
        jump = tiling.jump(margin)
        if jump and jump.size > tolerance:
            return _jump_error(str(jump), tiling, tolerance)
    where = (
        f"small steps add up between region {failure.covered} and region {failure.exceeded}, "
        f"at {point_text(failure.point)}"
    )
    return _jump_error(where, tiling, tolerance)


def _jump_error(where: str, tiling: Tiling, tolerance: Q) -> InputError:
    return InputError(
        f"the law jumps: {where}.\n"
        f"A network is continuous; mend the law, {_other_remedies(tiling, tolerance)}."
    )


def _other_remedies(tiling: Tiling, tolerance: Q) -> str:
    remedy = f"or raise --tolerance from {float(tolerance):g}"
    if all(is_bounded(tile.cone) for tile in tiling.tiles):
        return remedy
    return f"{remedy}. If the point is far out, where rounding adds up, bound the regions"


def _has_few_maps(law: Law) -> bool:
    by_output = zip(*(cell.outputs for cell in law.cells), strict=True)
    return all(len({frozenset(f.items()) for f in forms}) <= _FEW_MAPS for forms in by_output)


def _function(law: Law, lattices: Sequence[Lattice]) -> Function:
    program = Program(law.variables)
    return program.function([lattice.form(program) for lattice in lattices])


def _as_stars(
    lattices: Sequence[Lattice], hull: Law, budget: Budget, progress: Progress
) -> Function:
    """Equal to the lattices on the hull's one cell."""
    program = Program(hull.variables)
    outputs = []
    for lattice in lattices:
        cells = [
            Cell(tuple(map(inequality_of, (*tile.walls, *part.cuts))), (form_of(part.piece),))
            for tile in tiles_of(hull, budget)
            for part in lattice.parts(tile.cone, budget)
        ]
        function = stars.function_of(Law(hull.variables, tuple(cells)), progress)
        nodes = {node: {node: ONE} for node in range(CONSTANT, hull.inputs)}
        for node, gate in enumerate(function.gates, hull.inputs):
            nodes[node] = program.maximum(substitute(form, nodes) for form in gate)
        outputs.append(substitute(function.outputs[0], nodes))
    return program.function(outputs)


def _budget(job: str, progress: Progress = silent) -> Budget:
    return Budget(MAX_STEPS, job, "Give fewer regions, or exact ones that tile.", progress)
