"""Whatever a user's name holds, each picture is a valid file of its kind."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import relumax
from relumax import geometry
from relumax.compiling import plot

NAME = "a\x01\x1b\n\ufffe\udc80 --> </text> $\\b^$"
SHOWN = "a?????"
pytestmark = pytest.mark.filterwarnings("error")


def network(path, name=NAME):
    return relumax.save(relumax.build(2), path, variables=[name, "y"]).notes


def function(path, name=NAME):
    """No source of the command can give a name such as NAME."""
    return plot.draw(relumax.Function.from_pieces([[1], [-1]], variables=[name]), path)


def polytope(path, name=NAME):
    return geometry.draw({name: geometry.simplex(2), "B": geometry.simplex(2)}, path)


@pytest.mark.parametrize("draw", [network, function, polytope])
def test_a_character_that_the_font_lacks_is_noted(tmp_path, draw):
    (note,) = draw(tmp_path / "a.pdf", "速度")
    assert "lacks 度 速, drawn as ?" in note
    assert not draw(tmp_path / "a.svg", "速度")
    assert "速度" in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("draw", [network, function, polytope])
def test_svg_and_pdf(tmp_path, draw):
    draw(tmp_path / "a.svg")
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert SHOWN in (tmp_path / "a.svg").read_text(encoding="utf-8")
    draw(tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("draw", "name"), [(network, "a.tikz"), (polytope, "a.obj"), (polytope, "a.html")]
)
def test_text_formats(tmp_path, draw, name):
    draw(tmp_path / name)
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert text.replace("\n", "").isprintable() and "\\u0001" not in text


@pytest.mark.slow
def test_the_commands_show_the_note(run):
    geometry.save_subdivision(geometry.Subdivision(2, {"速": geometry.simplex(2)}), "p.json")
    Path("t.csv").write_text("速,constant\n1,0\n-1,0\n", encoding="utf-8")
    for words, key in [
        ("geometry subdivide p.json --out a.pdf", "notes"),
        ("compile t.csv --plot a.pdf", "plot_notes"),
    ]:
        assert "The font lacks 速" in run(words).text
        assert "The font lacks 速" in run(f"{words} --json").json[key][0]
