"""An identity from the catalogue or from a user: proved, counted, evaluated and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from relumax.construct import counts
from relumax.construct.catalogue import catalogue
from relumax.core import files
from relumax.core.arguments import checked
from relumax.core.errors import InputError, Refusal
from relumax.core.files import PathLike
from relumax.core.identity import Identity
from relumax.core.progress import Progress
from relumax.formats import input_files
from relumax.formats.identity_file import save_identity
from relumax.formats.tex import compact_document
from relumax.workflows.building import proved_identity


@checked
def identity(subject: int | PathLike) -> Identity:
    """The catalogue's smallest for so many inputs, or that of a file or an expression; proved."""
    if not isinstance(subject, int):
        return proved_identity(subject)
    fitting = [each for each in catalogue() if each.n == subject]
    if not fitting:
        sizes = [each.n for each in catalogue()]
        cause = f"the catalogue has no identity for max of {subject:,}"
        raise Refusal(
            "no construction here", cause, f"Give {min(sizes)} to {max(sizes)}, or a file."
        )
    return proved_identity(min(fitting, key=lambda each: each.hinge_count))


@dataclass(frozen=True)
class Examined:
    identity: Identity
    widths: tuple[int, ...]
    """Of its network."""
    value: Fraction | None


def examine(
    subject: int | str,
    out: Path | None,
    format: Literal["relumax", "ruess"],
    point: Sequence[str] | None,
    progress: Progress,
) -> Examined:
    suffix = out and files.extension(out, [".json", ".tex"], "write an identity to")
    if format != "relumax" and suffix != ".json":
        raise InputError("--format is for a .json file; name one with --out.")
    files.check_outputs([out], input_files(subject))
    progress("proving")
    proved = identity(subject)
    value = None if point is None else proved.evaluate_exact(point)[0]
    found = Examined(proved, counts.of_identity(proved).widths, value)
    if out and suffix == ".tex":
        files.write_text(out, compact_document(proved, is_proved=True))
    elif out:
        save_identity(proved, out, format=format)
    return found
