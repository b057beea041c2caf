"""A picture as plain shapes, which every format draws alike. Lengths are points; y runs down."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

FONT = "DejaVu Sans"
"""It is matplotlib's default, and is wider than the fonts that a browser or LaTeX puts for it."""
BASELINE = 0.35  # from the middle of a line of text down to its baseline, as a part of its size
_LINE_HEIGHT = 1.2
_MARGIN = 14

INK, FAINT, WHITE = "#222222", "#666666", "#ffffff"


@dataclass(frozen=True)
class Rectangle:
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.top + self.height / 2

    def overlaps(self, other: "Rectangle") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


@dataclass(frozen=True)
class Style:
    fill: str
    border: str
    is_dashed: bool = False


HINGE = Style("#fde9b8", "#8a6100")
CARRY = Style("#f1f1f1", "#777777", is_dashed=True)
TERM = Style("#f9c74f", "#8a6100")
PLAIN = Style(WHITE, INK)
BLANK = Style(WHITE, WHITE)


@dataclass(frozen=True)
class Box:
    bounds: Rectangle
    style: Style


@dataclass(frozen=True)
class Line:
    x1: float
    y1: float
    x2: float
    y2: float
    colour: str
    thickness: float


@dataclass(frozen=True)
class Caption:
    x: float
    y: float
    """The middle of its line."""
    text: str
    """Plain text, never markup."""
    size: float
    colour: str = INK
    anchor: Literal["start", "middle"] = "middle"

    @property
    def bounds(self) -> Rectangle:
        width = width_of(self.text, self.size)
        height = self.size * _LINE_HEIGHT
        left = self.x if self.anchor == "start" else self.x - width / 2
        return Rectangle(left, self.y - height / 2, width, height)


class Picture:
    """Lines lie under boxes, and boxes under text. Nothing lies left of or above (0, 0)."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.boxes: list[Box] = []
        self.texts: list[Caption] = []

    @property
    def frame(self) -> Rectangle:
        """All that is drawn, and a margin."""
        bounds = [box.bounds for box in self.boxes] + [text.bounds for text in self.texts]
        width = round(max(each.right for each in bounds)) + 2 * _MARGIN
        height = round(max(each.bottom for each in bounds)) + 2 * _MARGIN
        return Rectangle(-_MARGIN, -_MARGIN, width, height)


def width_of(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


@cache
def font_has(character: str) -> bool:
    return bool(get_font(findfont(FONT)).get_char_index(ord(character)))


@cache
def _advance(character: str) -> float:
    """Its width at size 1. What the font lacks is taken to be square, as Chinese is."""
    if not font_has(character):
        return 1
    font = FontProperties(family=FONT, size=1)

    def ink(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    # Between two bars, the blank on either side of the character counts too.
    return ink(f"|{character}|") - ink("||")
