"""Limits on exact work."""

from relumax.core.errors import Refusal
from relumax.core.progress import Progress, silent

PRODUCTS_PER_STEP = 4
"""A step of a budget is about the time of this many exact multiplications."""
_STEPS_PER_REPORT = 20_000  # about a tenth of a second; a report is where a caller can stop us


class Budget:
    """A limit on work, counted so that the same input is always accepted or always refused."""

    def __init__(self, steps: int, job: str, remedy: str, progress: Progress = silent) -> None:
        self.left = steps
        self._steps, self._job, self._progress = steps, job, progress
        self._next_report = steps - _STEPS_PER_REPORT
        self._cause = f"{job} takes more than the limit of {steps:,} steps"
        self._remedy = remedy

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Refusal("too large", self._cause, self._remedy)
        if self.left < self._next_report:
            self._next_report = self.left - _STEPS_PER_REPORT
            self._progress(f"{self._job}: {self._steps - self.left:,} steps")
