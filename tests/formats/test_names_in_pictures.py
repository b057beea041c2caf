"""Whatever a user's name holds, each picture is a valid file of its kind."""

from xml.etree import ElementTree

import pytest

import relumax
from relumax import geometry
from relumax.compiling import plot

NAME = "a\x01\x1b\n\ufffe\udc80 --> </text> $\\b^$"
SHOWN = "a?????"
pytestmark = pytest.mark.filterwarnings("error")


def network(path):
    relumax.save(relumax.build(2), path, variables=[NAME, "y"])


def function(path):
    plot.draw(relumax.Function.from_pieces([[1], [-1]], variables=[NAME]), path)


def polytope(path):
    geometry.draw({NAME: geometry.simplex(2), "B": geometry.simplex(2)}, path)


@pytest.mark.parametrize("draw", [network, function, polytope])
def test_svg_and_pdf(tmp_path, draw):
    draw(tmp_path / "a.svg")
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert SHOWN in (tmp_path / "a.svg").read_text(encoding="utf-8")
    draw(tmp_path / "a.pdf")  # a missing glyph would warn
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("draw", "name"), [(network, "a.tikz"), (polytope, "a.obj"), (polytope, "a.html")]
)
def test_text_formats(tmp_path, draw, name):
    draw(tmp_path / name)
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert text.replace("\n", "").isprintable() and "\\u0001" not in text
