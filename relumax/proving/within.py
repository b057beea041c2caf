"""Deciding whether two functions differ by at most a margin on a box."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from relumax import checker
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Outcome, Proved, Refuted, Side, Undecided
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q, fraction
from relumax.formats.statement import equality_json
from relumax.proving import farthest
from relumax.proving.attempt import Attempt, sure
from relumax.proving.bundles import Bundles
from relumax.proving.distance import estimates
from relumax.proving.draft import Draft, Lemmas, quick_checker
from relumax.proving.matching import have_one_shape
from relumax.proving.regions import at_corners
from relumax.proving.solver import nonzero_point
from relumax.proving.twins import collapsed_twins, law_twins, twins
from relumax.proving.witness import Point, Witnesses

_SAMPLES = 6  # exact evaluations; a rounded file differs from its source at nearly every point
_FEW_VARIABLES = 3  # up to here cells are quicker than z3
_CELL_VARIABLES = 7  # cells start from the box's corners, and take time cubic in their number
_SMALL = 30  # maxima on both sides; in few variables their cells take a moment
_SMALL_LAW = 20_000  # cells times neurons; splitting each cell then takes a few seconds
_SHARE = 0.5  # of the time that is left, for a strategy that may stall while another remains
_TWIN_SHARE = 0.8  # more, since no later strategy is likely to decide a large rounded file


def applies(attempt: Attempt) -> bool:
    return attempt.claim.margin > 0


def within_margin(attempt: Attempt) -> Outcome:
    """`Proved.distance` is a proved bound, at most the margin."""
    bounding = _Bounding(attempt)
    try:
        return bounding.on_cells() if isinstance(attempt.claim.right, Law) else bounding.run()
    except GaveUp as stop:
        raise GaveUp(" ".join(filter(None, [bounding.note, str(stop)]))) from None


class _Bounding:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.margin, self.deadline = attempt, attempt.claim.margin, attempt.turn
        self.equality: Any = replace(attempt.claim, margin=ZERO)
        self.box: Any = attempt.claim.domain
        self.witnesses, self.progress = attempt.witnesses, attempt.progress
        self._use, self._refuted = attempt.use, attempt.refuted
        self.note = ""
        """What was learnt on the way, for the reason of an `Undecided`."""

    def on_cells(self) -> Outcome:
        cells = self.attempt.draft.claim.cells
        if not all(way[-1] for cell in cells for way in cell.cone.spanning()):
            raise InputError(
                "a region is unbounded, so a tolerance needs a box.\nAdd one, such as --box -1..1."
            )
        if refuted := at_corners(self.attempt):
            return refuted
        file = self.equality.left
        if isinstance(file, Network) and file.neurons * len(cells) > _SMALL_LAW:
            rays = {ray for cell in cells for ray in cell.cone.rays}
            columns = list(zip(*([Q(x, ray[-1]) for x in ray[:-1]] for ray in rays), strict=True))
            box = Domain(tuple(map(min, columns)), tuple(map(max, columns)))
            deadline = Deadline(_TWIN_SHARE * self.deadline.left)
            with suppress(GaveUp):
                for twin in law_twins(file, self.equality.right, deadline):
                    if self._is_equal(replace(self.equality, left=twin), deadline):
                        for estimate in estimates(twin, file, box, deadline, self.margin):
                            if estimate.bound <= self.margin:
                                return Proved(self.attempt.method, None, fraction(estimate.bound))
                            if estimate.seen > self.margin:
                                break
        return self._by_cells(self.deadline)

    def run(self) -> Outcome:
        self._use("exact evaluation")
        samples = list(self.witnesses.scattered(_SAMPLES, seed=0))
        guesses = farthest.guessed(self.equality, self.box, self.deadline)
        if refuted := self._refuted([*guesses, *samples]):
            return refuted

        strategies: list[tuple[Callable[[Deadline], Outcome | None], float]] = []
        if Witnesses(self.equality, self.deadline).first(samples) is None:
            strategies.append((self._by_equality, _SHARE))
        left, right = self.equality.left, self.equality.right
        if left.inputs <= _FEW_VARIABLES and _maxima(left) + _maxima(right) <= _SMALL:
            strategies.append((self._by_cells, _SHARE))
        strategies += [(self._by_shape, _SHARE), (self._by_twin, _TWIN_SHARE)]
        strategies.append((self._by_ranges, _SHARE))
        if _FEW_VARIABLES < left.inputs <= _CELL_VARIABLES:
            strategies.append((self._by_solver, _SHARE))
        for strategy, share in strategies:
            with suppress(GaveUp):
                if outcome := strategy(Deadline(share * self.deadline.left)):
                    return outcome
        last = self._by_cells if left.inputs <= _CELL_VARIABLES else self._by_solver
        return last(self.deadline)

    def _by_equality(self, deadline: Deadline) -> Outcome | None:
        outcome = self.attempt.decide(self.equality, deadline, self.progress)
        if isinstance(outcome, Refuted):
            self.attempt.method = outcome.method
            return self._refuted([list(map(Q, outcome.point))])
        return outcome if isinstance(outcome, Proved) else None

    def _by_shape(self, deadline: Deadline) -> Outcome | None:
        left, right = self.equality.left, self.equality.right
        if isinstance(left, Network) and isinstance(right, Network) and have_one_shape(left, right):
            self._use("intervals")
            return self._by_intervals(left, right, deadline)
        return None

    def _by_twin(self, deadline: Deadline) -> Outcome | None:
        # Of two networks, the shallower is the likelier to have been compiled from the other.
        sides = sorted((self.equality.left, self.equality.right), key=_depth)
        pairs = [
            (file, source) for file, source in (sides, sides[::-1]) if isinstance(file, Network)
        ]
        for guess in self._collapsed_twins, twins:
            for file, source in pairs:
                self._use("looking for an exact twin")
                for twin in guess(file, source, deadline):
                    if self._is_equal(Equality(twin, source), deadline):
                        return self._by_intervals(twin, file, Deadline(_SHARE * self.deadline.left))
        return None

    def _collapsed_twins(
        self, file: Network, source: Side, deadline: Deadline
    ) -> Iterator[Network]:
        if isinstance(source, Network) and not have_one_shape(file, source):
            yield from collapsed_twins(file, [source])

    def _is_equal(self, equality: Equality, deadline: Deadline) -> bool:
        equal = self.attempt.decide(equality, deadline, self.progress)
        if isinstance(equal, Undecided):
            self.note = "The rounded network's exact twin is not proved equal to its source."
        if isinstance(equal, Proved):
            self._use(f"intervals around an exact twin, proved by {equal.method}")
        return isinstance(equal, Proved)

    def _by_intervals(self, first: Network, second: Network, deadline: Deadline) -> Outcome | None:
        """The two networks are equal to the two sides."""
        tried: Point = []
        for estimate in estimates(first, second, self.box, deadline, self.margin):
            if estimate.bound <= self.margin:
                return Proved(self.attempt.method, distance=fraction(estimate.bound))
            self.note = (
                f"The distance is between about {estimate.seen:.2e} and "
                f"{float(estimate.bound):.2e}."
            )
            if estimate.seen > self.margin and estimate.point != tried:
                tried = estimate.point
                if refuted := self._refuted([tried]):
                    return refuted
        return None

    def _by_ranges(self, deadline: Deadline) -> Outcome | None:
        """The range of each maximum that is left of the difference, one after the other."""
        self._use("ranges")
        draft = Draft(equality_json(self.equality, deadline), Lemmas(deadline))
        Bundles(draft).sweep()
        # The lemmas of a draft are taken on trust, so a fresh checker takes the steps again.
        checking = quick_checker(deadline.check)
        proof = checker.Proof(checking, checking.claim(draft.statement))
        for step in draft.certificate()["steps"]:
            proof.take(step)
        distance = max(farthest.bound(proof.atoms, form, self.box) for form in proof.differences())
        return (
            Proved(self.attempt.method, distance=fraction(distance))
            if distance <= self.margin
            else None
        )

    def _by_cells(self, deadline: Deadline) -> Outcome:
        self._use("splitting into cells")
        distance = ZERO
        for corner in farthest.corners(self.attempt.draft.state(), deadline.check):
            if corner.distance > self.margin:
                return sure(self._refuted([corner.point]))
            distance = max(distance, corner.distance)
        return Proved(self.attempt.method, distance=fraction(distance))

    def _by_solver(self, deadline: Deadline) -> Outcome:
        self._use("z3")
        proof = self.attempt.draft.state()
        forms = [farthest.excess(proof.atoms, form, self.margin) for form in proof.differences()]
        point = nonzero_point(forms, proof.atoms, proof.claim.domain, deadline)
        if point is None:
            return Proved(self.attempt.method, distance=fraction(self.margin))
        return sure(self._refuted([point]))


def _maxima(side: Side) -> int:
    """Counted as maxima of two."""
    if isinstance(side, Network):
        return side.neurons
    return sum(len(gate) - 1 for gate in side.gates)


def _depth(side: Side) -> int:
    return side.depth if isinstance(side, Network) else 0
