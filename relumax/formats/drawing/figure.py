"""A picture as SVG, PDF or PNG, by matplotlib in its default font."""

import warnings
from io import StringIO
from pathlib import Path

from matplotlib import patches, style
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from relumax.formats.drawing.picture import BASELINE, Picture, font_has
from relumax.formats.figures import save_figure

_POINTS_PER_INCH = 72
# Labels stay text, which a browser sets in any font that has their characters.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "relumax"}


def save(picture: Picture, path: Path) -> None:
    with style.context("default"):  # a user's settings might send the labels through LaTeX
        save_figure(_figure(picture, is_svg=False), path)


def svg(picture: Picture) -> str:
    """The element alone, which shrinks to fit a page."""
    file = StringIO()
    with style.context(["default", _SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _figure(picture, is_svg=True).savefig(file, format="svg", metadata={"Date": None})
    return '<svg style="max-width:100%;height:auto"' + file.getvalue().partition("<svg")[2]


def _figure(picture: Picture, is_svg: bool) -> Figure:
    frame = picture.frame
    figure = Figure(figsize=(frame.width / _POINTS_PER_INCH, frame.height / _POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(frame.left, frame.right), ylim=(frame.bottom, frame.top))
    lines = LineCollection(
        [[(line.x1, line.y1), (line.x2, line.y2)] for line in picture.lines],
        colors=[line.colour for line in picture.lines],
        linewidths=[line.thickness for line in picture.lines],
        zorder=0,
    )
    axes.add_collection(lines, autolim=False)
    for box in picture.boxes:
        patch = patches.Rectangle(
            (box.bounds.left, box.bounds.top),
            box.bounds.width,
            box.bounds.height,
            facecolor=box.style.fill,
            edgecolor=box.style.border,
            linewidth=0.8,
            linestyle="--" if box.style.is_dashed else "-",
        )
        axes.add_artist(patch)
    for text in picture.texts:
        axes.text(
            text.x,
            text.y + BASELINE * text.size,
            "".join(each if is_svg or font_has(each) else "?" for each in text.text),
            fontsize=text.size,
            color=text.colour,
            horizontalalignment="left" if text.anchor == "start" else "center",
            parse_math=False,
        )
    return figure
