"""Proving in exact arithmetic, for all real inputs at once. `decide` is the one way to a verdict.

It tries the rows of the table in `strategies.py`, and none of them is trusted. They look for the
steps of a certificate, which `relumax/checker.py` must accept, or for a point, at which both sides
are then evaluated exactly.
"""

from relumax.core.equality import Equality, Outcome, Proved, Refuted, Undecided
from relumax.proving.narrowing import Distance, narrow
from relumax.proving.strategies import decide

__all__ = ["Distance", "Equality", "Outcome", "Proved", "Refuted", "Undecided", "decide", "narrow"]
