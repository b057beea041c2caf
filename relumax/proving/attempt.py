"""What the strategies share while they work on one claim, and their only ways to a verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from relumax import checker
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Outcome, Proved, Refuted, Side
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats.statement import Json, equality_json
from relumax.polyhedra.vectors import coordinates
from relumax.proving.bounding import Bounding
from relumax.proving.bundles import Bundles
from relumax.proving.draft import Draft, Lemmas, quick_checker
from relumax.proving.witness import Witnesses

Twins = Callable[[Network, Side | Law, Deadline], Iterable[Network]]


@dataclass
class Attempt:
    claim: Equality
    deadline: Deadline
    progress: Progress
    decide: Callable[[Equality, Deadline], Outcome]
    """For another claim, on which this one rests. Its counterexample is not shortened."""
    needs_certificate: bool = False
    twins: Twins | None = None
    shortens: bool = True

    def __post_init__(self) -> None:
        self.turn = self.deadline
        """When the strategy at work must hand over."""
        self.law = self.claim.right if isinstance(self.claim.right, Law) else None
        self.is_plain = not (self.claim.margin or self.law)
        """Whether it says that two functions or networks are exactly equal."""
        self.witnesses = Witnesses(self.claim, self.deadline)
        self.method = ""
        self.learnt = ""
        """For the reason, if the claim stays undecided."""

    @cached_property
    def box(self) -> Domain:
        """For a claim with a margin: its domain, or the box around a law's cells."""
        if self.claim.domain and not self.law:
            return self.claim.domain
        rays = [ray for cell in self.draft.claim.cells for ray in cell.cone.spanning()]
        if not all(ray[-1] for ray in rays):
            raise InputError(
                "a region is unbounded, so a tolerance needs a box.\nAdd one, such as --box -1..1."
            )
        axes = list(zip(*map(coordinates, rays), strict=True))
        return Domain(tuple(map(min, axes)), tuple(map(max, axes)))

    @cached_property
    def statement(self) -> Json:
        return equality_json(self.claim, self.deadline)

    @cached_property
    def draft(self) -> Draft:
        """The steps that later strategies build on."""
        draft = Draft(self.statement, Lemmas(self.deadline))
        try:
            draft.state()
        except checker.Rejected as error:  # it is not a claim, as when no cell meets the box
            raise InputError(f"{error}; check the regions, and the box.") from None
        return draft

    @cached_property
    def bundles(self) -> Bundles:
        return Bundles(self.draft, with_biases=self.claim.is_about_max)

    @cached_property
    def bounding(self) -> Bounding:
        return Bounding(self.new_draft().claim, self.deadline)

    def new_draft(self) -> Draft:
        """For a strategy that starts afresh."""
        return Draft(self.statement, Lemmas(self.turn))

    def use(self, method: str) -> None:
        self.method = method
        self.progress(f"proving: {method}")

    def proved(self, draft: Draft, *last: Json, distance: Q = ZERO) -> Proved | None:
        """Only what a fresh checker accepts, from the certificate alone."""
        certificate = draft.certificate(*last, margin=distance)
        try:
            quick_checker(self.turn.check).check(certificate)
        except checker.Rejected:
            return None
        return Proved(self.method, certificate, fraction(distance))

    def refuted(self, points: Iterable[Sequence[Any]]) -> Refuted | None:
        point = self.witnesses.first(list(map(exact, point)) for point in points)
        if point is None:
            return None
        if self.shortens:
            point = self.witnesses.shortened(point)
        return Refuted(self.method, tuple(map(fraction, point)))


def sure(outcome: Outcome | None) -> Outcome:
    """The outcome of a method that always has one."""
    if outcome is None:
        raise GaveUp("A complete method and its check disagree; please report this claim.")
    return outcome
