"""Saving matplotlib figures. That library is slow to load, so it is imported where it is used."""

import warnings
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relumax.core.files import extension, staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Notes = tuple[str, ...]
"""What the user should know of a picture."""

FORMATS = (".png", ".svg", ".pdf")
OURS, OTHER, BOUND = "#1f6fb4", "#d95f02", "#555555"
_DOTS_PER_INCH = 130  # sharp on a screen, and still a small file
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SETTINGS: dict[Any, Any] = {
    "svg.hashsalt": "relumax",  # fixed names within the file
    "svg.fonttype": "none",  # labels stay text, which a browser sets in any font that has them
    "pdf.fonttype": 42,  # TrueType, since publishers refuse the default Type 3
}


def check_target(path: Path) -> None:
    extension(path, FORMATS, "draw")


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> Notes:
    """Atomically, and with the same bytes each time."""
    with staged(path) as scratch:
        return render(figure, scratch, extension(path, FORMATS, "draw").removeprefix("."))


def render(figure: "Figure", file: Path | StringIO, kind: str) -> Notes:
    from matplotlib import rc_context

    notes = replace_lacking(figure, str.isprintable if kind == "svg" else font_has)
    with rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG does not need them
        figure.savefig(file, format=kind, dpi=_DOTS_PER_INCH, metadata=_UNDATED.get(kind))
    return notes


def replace_lacking(figure: "Figure", can_set: Callable[[str], object]) -> Notes:
    """In all its texts, each character that cannot be set becomes a question mark."""
    from matplotlib.text import Text

    lacking: set[str] = set()
    for text in figure.findobj(Text):
        words = printable(text.get_text())
        lacking |= {each for each in words if not can_set(each)}
        text.set_text("".join("?" if each in lacking else each for each in words))
    note = f"The font lacks {' '.join(sorted(lacking))}, drawn as ?. An .svg keeps every character."
    return (note,) if lacking else ()


def printable(name: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(each if each.isprintable() else "?" for each in name)


def font_has(character: str) -> bool:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    return bool(get_font(findfont(FontProperties())).get_char_index(ord(character)))
