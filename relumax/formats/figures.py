"""Saving matplotlib figures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from relumax.core.files import check_writable, extension, staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")
OURS, OTHER, BOUND = "#1f6fb4", "#d95f02", "#555555"
_DOTS_PER_INCH = 130  # sharp on a screen, and still a small file
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Fixed names within an SVG; TrueType fonts in a PDF, since publishers refuse the default Type 3.
_SETTINGS: dict[Any, Any] = {"svg.hashsalt": "relumax", "pdf.fonttype": 42}


def check_target(path: Path) -> None:
    extension(path, FORMATS, "draw")
    check_writable(path)


def printable(name: str) -> str:
    """A user's name for a picture. XML cannot hold control characters, even escaped."""
    return "".join(each if each.isprintable() else "?" for each in name)


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    """Atomically, and with the same bytes each time."""
    from matplotlib import rc_context

    kind = extension(path, FORMATS, "draw").removeprefix(".")
    with staged(path) as scratch, rc_context(_SETTINGS):
        figure.savefig(scratch, format=kind, dpi=_DOTS_PER_INCH, metadata=_UNDATED.get(kind))
