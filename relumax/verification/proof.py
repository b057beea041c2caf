"""An attempt at a proof, as reports give it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from relumax.core.equality import Outcome, Refuted, Undecided
from relumax.core.rational import fraction


@dataclass(frozen=True)
class ProofReport:
    outcome: Literal["proved", "refuted", "undecided"]
    method: str
    """The argument that decided, or the one at work when the attempt stopped."""
    seconds: float
    point: tuple[Fraction, ...] | None = None
    """If refuted: an input where the two sides, evaluated exactly, differ."""
    reason: str | None = None
    """If undecided: why, and what may help."""
    certified: bool = False
    """Whether the checker accepted a certificate. z3's proofs have none."""
    distance: Fraction | None = None
    """If proved: the sides differ by at most this, which is 0 unless a tolerance was allowed."""

    @staticmethod
    def with_outcome(attempt: Callable[[], Outcome]) -> tuple["ProofReport", Outcome]:
        """The outcome holds the certificate, which is too large to keep in every report."""
        start = time.monotonic()
        outcome = attempt()
        return ProofReport._of(outcome, time.monotonic() - start), outcome

    @staticmethod
    def _of(outcome: Outcome, seconds: float) -> "ProofReport":
        if isinstance(outcome, Refuted):
            return ProofReport("refuted", outcome.method, seconds, point=outcome.point)
        if isinstance(outcome, Undecided):
            return ProofReport("undecided", outcome.method, seconds, reason=outcome.reason)
        certified, distance = outcome.certificate is not None, fraction(outcome.distance)
        return ProofReport(
            "proved", outcome.method, seconds, certified=certified, distance=distance
        )
