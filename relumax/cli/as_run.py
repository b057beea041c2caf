"""How `compile`, `export` and `rewrite` report a file's error as it runs."""

from typing import TYPE_CHECKING, Any

from relumax.cli import output, proofs

if TYPE_CHECKING:
    from relumax.core.closeness import AsRun

_LISTED_INPUTS = 1000  # an image would bury the rest of the report


def as_json(run: "AsRun | None") -> dict[str, Any]:
    """Null where no float file was run."""
    if run is None:
        return {"as_run": None}
    listed = proofs.as_json(run.worst_input) if len(run.row) <= _LISTED_INPUTS else None
    return {"as_run": proofs.members(run, "error spread limit") | {"worst_input": listed}}


def say(run: "AsRun | None") -> None:
    if run:
        output.say(
            f"As run, it is off by {run.error:.2g} on a spread of {run.spread:.3g} (tested; "
            f"{run.dtype} may be off by {run.limit:g} of the spread)."
        )
