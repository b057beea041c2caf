"""A sheet to draw on, which grows to hold the drawing. Lengths are points, and y runs up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.textpath import text_to_path

from relumax.core.affine import Array
from relumax.formats.drawing import tikz
from relumax.formats.figures import Notes, font_has, replace_lacking, save_figure

INK, FAINT, WHITE = "#222222", "#666666", "#ffffff"
SIZE, SMALL = 13, 10.5  # of text
UNREADABLE = 1e6
"""What it costs a label to cover a text or a mark. That outweighs all else."""
_POINTS_PER_INCH = 72
_LINE_HEIGHT, _CLEARANCE = 1.2, 0.2  # in sizes of the text; the second is at both ends together
_SETTINGS: dict[Any, Any] = {
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.2,
    "text.color": INK,
    "text.parse_math": False,
    "patch.linewidth": 0.8,
    "legend.borderaxespad": -0.4,  # undoes the padding within it
}


class Sheet:
    def __init__(self) -> None:
        # It starts as one point by one, so that its own coordinates are points.
        self.figure = Figure((1 / _POINTS_PER_INCH,) * 2, dpi=_POINTS_PER_INCH)
        self._obstacles: list[list[float]] = []

    def shape(self, corners: Any, **style: Any) -> None:
        self.figure.add_artist(Polygon(corners, **style))

    def box(self, left: float, y: float, width: float, height: float, **style: Any) -> None:
        """`y` is its middle."""
        right, bottom, top = left + width, y - height / 2, y + height / 2
        self.shape([(left, bottom), (right, bottom), (right, top), (left, top)], **style)
        self.avoid((left + width / 2, y), (width / 2, height / 2), UNREADABLE)

    def line(self, start: Any, end: Any, cost: float = 0, **style: Any) -> None:
        """It lies over the shapes drawn so far. A label pays the cost for lying on it."""
        self.figure.add_artist(Line2D(*np.transpose([start, end]), zorder=1, **style))
        half = np.subtract(end, start) / 2
        self.avoid(start + half, abs(half), cost, normal=(-half[1], half[0]))

    def text(self, x: float, y: float, words: str, size: float = SIZE, **style: Any) -> None:
        """Plain text, never markup. It is centred unless the style says otherwise."""
        self.figure.text(x, y, words, size=size, va="center_baseline", **{"ha": "center", **style})

    def legend(self, x: float, y: float, keys: Sequence[Artist]) -> None:
        """One row, from x on."""
        legend = self.figure.legend(
            handles=keys, ncols=len(keys), loc="center left", fontsize=SMALL, frameon=False
        )
        legend.set_bbox_to_anchor((x, y), self.figure.transFigure)

    def avoid(self, middle: Any, half: Any, cost: float, normal: Any = (0, 0)) -> None:
        """Keep labels off a box or, with a normal, off that diagonal of it."""
        self._obstacles.append([*middle, *half, *normal, cost])

    def label(
        self, words: str, size: float, places: Array, costs: Array, most: float, **style: Any
    ) -> None:
        """In the cheapest place, counting what it covers; left out if that costs over `most`."""
        half = half_size(words, size, style.get("weight"))
        middles, halves, normals, fines = np.split(np.array(self._obstacles), [2, 4, 6], axis=1)
        offsets = places[:, None] - middles
        # Two convex shapes meet unless one of their sides parts them.
        is_near = (abs(offsets) <= half + halves).all(axis=2)
        is_on_line = abs((offsets * normals).sum(axis=2)) <= abs(normals) @ half
        costs = costs + (is_near & is_on_line) @ fines.ravel()
        if costs.min() <= most:
            x, y = places[costs.argmin()]
            self.text(x, y, words, size, **style)
            self.avoid((x, y), half, UNREADABLE)

    def save(self, path: Path) -> Notes:
        if path.suffix.lower() != ".tikz":
            return save_figure(self.figure, path)
        notes = replace_lacking(self.figure, tikz.spelling)
        path.write_text(tikz.markup(self.figure), encoding="ascii")
        return notes


@contextmanager
def new_sheet() -> Iterator[Sheet]:
    """Without a user's settings, which might send the labels through LaTeX."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield Sheet()


def width_of(words: str, size: float = SIZE, weight: str | None = None) -> float:
    """In matplotlib's font, which is wider than those that a browser or LaTeX puts for it."""
    known = "".join(each if font_has(each) else "W" for each in words)  # square, as Chinese is
    font = FontProperties(size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(known, font, ismath=False)[0]


def half_size(words: str, size: float, weight: str | None) -> Array:
    return np.array([width_of(words, size, weight) + _CLEARANCE * size, _LINE_HEIGHT * size]) / 2
