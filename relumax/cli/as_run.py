"""How `compile`, `export` and `rewrite` report a file's error as it runs."""

from math import isfinite
from typing import TYPE_CHECKING, Any

from relumax.cli import output

if TYPE_CHECKING:
    from relumax.sampling.closeness import AsRun

_LISTED_INPUTS = 1000  # an image would bury the rest of the report


def as_json(run: "AsRun | None") -> dict[str, Any]:
    """Null where no float file was run."""
    if run is None:
        return {"as_run": None}
    is_listed = len(run.worst_input) <= _LISTED_INPUTS and all(map(isfinite, run.worst_input))
    return {
        "as_run": {
            "error": run.error,
            "spread": run.spread if isfinite(run.spread) else None,
            "limit": run.limit,
            "worst_input": run.worst_input if is_listed else None,
        }
    }


def say(run: "AsRun | None") -> None:
    if run:
        output.say(
            f"As run, it is off by {run.error:.2g} on a spread of {run.spread:.3g} (tested; "
            f"{run.dtype} may be off by {run.limit:g} of the spread)."
        )
