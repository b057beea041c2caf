"""What the strategies share while they work on one claim, and their only ways to a verdict."""

from collections.abc import Callable, Iterable
from functools import cached_property

from relumax import checker
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.equality import Equality, Outcome, Proved, Refuted
from relumax.core.errors import InputError
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.progress import Progress
from relumax.core.rational import fraction
from relumax.formats.statement import Json, equality_json
from relumax.proving.bundles import Bundles
from relumax.proving.draft import Draft, Lemmas, quick_checker
from relumax.proving.witness import Point, Witnesses

Decide = Callable[[Equality, Deadline, Progress], Outcome]


class Attempt:
    def __init__(
        self,
        claim: Equality,
        deadline: Deadline,
        progress: Progress,
        decide: Decide,
        needs_certificate: bool,
    ) -> None:
        self.claim, self.progress, self.needs_certificate = claim, progress, needs_certificate
        self.deadline = deadline
        self.turn = deadline
        """When the strategy at work must hand over."""
        self.decide = decide
        """For another claim, on which this one rests."""
        self.witnesses = Witnesses(claim, deadline)
        self.method = ""

    @property
    def is_plain(self) -> bool:
        """Whether it says that two functions or networks are exactly equal."""
        left, right = self.claim.left, self.claim.right
        return not (self.claim.margin or isinstance(left, Identity) or isinstance(right, Law))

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

    def new_draft(self) -> Draft:
        """For a strategy that starts afresh."""
        return Draft(self.statement, Lemmas(self.turn))

    def use(self, method: str) -> None:
        self.method = method
        self.progress(f"proving: {method}")

    def proved(self, draft: Draft, *last: Json) -> Proved | None:
        """Only what a fresh checker accepts, from the certificate alone."""
        certificate = draft.certificate(*last)
        try:
            quick_checker(self.turn.check).check(certificate)
        except checker.Rejected:
            return None
        return Proved(self.method, certificate)

    def refuted(self, points: Iterable[Point]) -> Refuted | None:
        point = self.witnesses.first(points)
        if point is None:
            return None
        return Refuted(self.method, tuple(map(fraction, self.witnesses.shortened(point))))


def sure(outcome: Outcome | None) -> Outcome:
    """The outcome of a method that always has one."""
    if outcome is None:
        raise GaveUp("A complete method and its check disagree; please report this claim.")
    return outcome
