"""A picture as a tikzpicture, in ASCII, which needs no package but tikz."""

import unicodedata

from relumax.formats.drawing.picture import BASELINE, Box, Caption, Line, Picture

_SYMBOLS = {
    **{character: "\\" + character for character in "#$%&"},
    # The typewriter font alone has these in every encoding. Others are shorthands of babel.
    **{character: rf"\texttt{{\char{ord(character)}}}" for character in "\\{}_^~<>|\"`'"},
    **{character: rf"{{\char{ord(character)}}}" for character in "!?;:-"},
    " ": "\\ ",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "·": r"$\cdot$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
}
_SMALL_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        f"{_SMALL_GREEK} {_CAPITAL_GREEK}".split(),
        strict=True,
    )
)
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}


def markup(picture: Picture) -> str:
    colours = {line.colour for line in picture.lines} | {text.colour for text in picture.texts}
    for box in picture.boxes:
        colours |= {box.style.fill, box.style.border}
    lines = [
        r"% Needs \usepackage{tikz}.",
        r"\begin{tikzpicture}[x=1pt, y=-1pt, inner sep=0pt]",
        *(rf"\definecolor{{{_name(c)}}}{{HTML}}{{{c[1:].upper()}}}" for c in sorted(colours)),
        *map(_line, picture.lines),
        *map(_box, picture.boxes),
        *map(_text, picture.texts),
        "\\end{tikzpicture}%\n",
    ]
    return "\n".join(lines)


def can_set(character: str) -> bool:
    return _spelling(character) is not None


def _name(colour: str) -> str:
    return f"relumax{colour[1:]}"


def _line(line: Line) -> str:
    return (
        rf"\draw[{_name(line.colour)}, line width={line.thickness}pt] "
        f"({line.x1:.1f},{line.y1:.1f}) -- ({line.x2:.1f},{line.y2:.1f});"
    )


def _box(box: Box) -> str:
    bounds, style = box.bounds, box.style
    dashes = ", dash pattern=on 3pt off 2pt" if style.is_dashed else ""
    return (
        rf"\filldraw[fill={_name(style.fill)}, draw={_name(style.border)}, line width=0.8pt"
        f"{dashes}] ({bounds.left:.1f},{bounds.top:.1f}) "
        f"rectangle ({bounds.right:.1f},{bounds.bottom:.1f});"
    )


def _text(text: Caption) -> str:
    words = "".join(_spelling(character) or "?" for character in text.text)
    anchor = "base west" if text.anchor == "start" else "base"
    # LaTeX's own fonts come in a few sizes only, so one of those is scaled.
    return (
        rf"\node[anchor={anchor}, text={_name(text.colour)}, scale={text.size / 10:.2f}, "
        r"font=\sffamily\fontsize{10}{12}\selectfont] "
        f"at ({text.x:.1f},{text.y + BASELINE * text.size:.1f}) {{{words}}};"
    )


def _spelling(character: str) -> str | None:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    if unicodedata.decomposition(character).startswith("<sub>"):
        raised = unicodedata.normalize("NFKC", character)
        return rf"\textsubscript{{{raised}}}" if raised.isascii() else None
    if character.isascii():
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return None
