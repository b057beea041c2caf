"""A matplotlib figure as a tikzpicture, in ASCII, which needs no package but tikz."""

import unicodedata
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

_SYMBOLS = {
    **{character: "\\" + character for character in "#$%& "},
    # The typewriter font alone has these in every encoding. Others are shorthands of babel.
    **{character: rf"\texttt{{\char{ord(character)}}}" for character in "\\{}_^~<>|\"`'"},
    **{character: rf"{{\char{ord(character)}}}" for character in "!?;:-"},
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "·": r"$\cdot$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"  # those that LaTeX has a name for
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}


def markup(figure: Figure) -> str:
    """For a figure of 72 dots to the inch, with straight lines and level text."""
    renderer = _TikzRenderer()
    figure.set_frameon(False)
    figure.draw(renderer)
    head = [r"% Needs \usepackage{tikz}.", r"\begin{tikzpicture}[x=1pt, y=1pt, inner sep=0pt]"]
    colours = [rf"\definecolor{{relumax{c}}}{{HTML}}{{{c}}}" for c in sorted(renderer.colours)]
    return "\n".join([*head, *colours, *renderer.commands, "\\end{tikzpicture}%\n"])


class _TikzRenderer(RendererBase):
    def __init__(self) -> None:
        super().__init__()
        self.commands: list[str] = []
        self.colours: set[str] = set()

    def flipy(self) -> bool:
        return False

    def draw_path(self, gc: Any, path: Any, transform: Any, rgbFace: Any = None) -> None:
        options = [f"draw={self._colour(gc.get_rgb())}", f"line width={gc.get_linewidth()}pt"]
        if gc.get_dashes()[1]:
            options.append("dashed")
        points = [f"({x:.1f},{y:.1f})" for x, y in transform.transform(path.vertices)]
        if rgbFace is not None:
            options.append(f"fill={self._colour(rgbFace)}")
            points[-1] = "cycle"
        self.commands.append(rf"\path[{', '.join(options)}] {' -- '.join(points)};")

    def draw_text(self, gc: Any, x: float, y: float, *_: Any, mtext: Any, **__: Any) -> None:  # type: ignore[override]
        anchor = "base west"
        if mtext.get_horizontalalignment() == "center":  # LaTeX's letters have other widths
            anchor, x = "base", mtext.get_position()[0]
        words = "".join(spelling(character) or "?" for character in mtext.get_text())
        # LaTeX's own fonts come in a few sizes only, so one of those is scaled.
        font = rf"scale={mtext.get_size() / 10:.2f}, font=\sffamily\fontsize{{10}}{{12}}\selectfont"
        options = f"anchor={anchor}, text={self._colour(gc.get_rgb())}, {font}"
        self.commands.append(rf"\node[{options}] at ({x:.1f},{y:.1f}) {{{words}}};")

    def _colour(self, colour: Any) -> str:
        digits = to_hex(colour)[1:].upper()
        self.colours.add(digits)
        return f"relumax{digits}"


def spelling(character: str) -> str | None:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    if unicodedata.decomposition(character).startswith("<sub>"):
        raised = unicodedata.normalize("NFKC", character)
        return rf"\textsubscript{{{raised}}}" if raised.isascii() else None
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return None
