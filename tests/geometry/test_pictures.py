from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.patches import Polygon
from matplotlib.path import Path as Line

from relumax.geometry import Cover, draw, hull, newton, paper_subdivision, point, simplex
from tests.figures import saved_figure


def rhombi():
    x = simplex(2).parts
    pieces = {f"R{i}": (hull(x[i], x[i - 1]) + hull(x[i], x[i - 2])) * "1/2" for i in range(3)}
    return Cover(2, pieces)


@pytest.mark.parametrize(
    ("subject", "face", "count"),
    [
        (paper_subdivision(3), None, 2 + 10 + 4 * 6),
        (paper_subdivision(4), [1, 2, 3, 5], 2 + 7 + 5 + 5 + 6),
        (paper_subdivision(4), [1, 2, 3], 2 + 9 + 13),
        (rhombi(), None, 2 + 6 + 3 * 5),
        (simplex(4), [1, 2, 3, 4], 5),
        (newton("abs(x) + abs(y) + abs(z)").q, None, 9),
        (point([1, 2]), None, 2),
    ],
)
def test_labels_are_large_and_clear_of_each_other_and_of_edges(tmp_path, subject, face, count):
    figure = saved_figure(draw, subject, tmp_path / "a.png", face)
    texts = figure.texts
    boxes = [text.get_window_extent() for text in texts]
    assert figure.get_tightbbox().width < 12.5  # inches: a slide
    assert len(boxes) == count and min(text.get_size() for text in texts) >= 16
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    _, *sides = figure.findobj(Polygon)  # the first is the slide
    outlines = [Line(side.get_xy()) for side in sides]
    assert not any(line.intersects_bbox(box, filled=False) for line in outlines for box in boxes)


def test_a_pdf_has_the_same_bytes_on_another_day(run, monkeypatch):
    for name, seconds in ("a", "0"), ("b", "1000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", seconds)
        assert run(f"geometry newton max(x,y,0) --out {name}.pdf").status == 0
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert Path("a.pdf").read_bytes() == Path("b.pdf").read_bytes()


def test_the_base_of_the_four_simplex_is_figure_one(run):
    assert run("geometry subdivide --dim 4 --face 1,2,3,4 --out a.obj").status == 0
    draw(paper_subdivision(3), "b.obj")
    assert Path("a.obj").read_text() == Path("b.obj").read_text()


def test_a_face_of_a_newton_polytope(run):
    assert run("geometry newton max(a,b,c,d,e) --face 5,2,3 --out a.html --out a.obj").status == 0
    page = Path("a.html").read_text()
    assert "(0, 0, 0, 0, 1)" in page and "(1, 0, 0, 0, 0)" not in page
    lines = Path("a.obj").read_text().splitlines()
    corners = np.array([line.split()[1:] for line in lines if line.startswith("v ")], dtype=float)
    sides = [np.linalg.norm(a - b) for a, b in combinations(corners, 2)]
    assert sides == pytest.approx([2, 2, 2], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("subdivide --dim 4 --out a.png", "--face 1,2,3,4"),
        ("newton max(a,b,c,d,e) --out a.png", "--face 1,2,3,4"),
        ("subdivide --dim 4 --face 1,2,6 --out a.png", "1 to 5"),
        ("subdivide --dim 4 --face 1,2,2 --out a.png", "distinct"),
        ("subdivide --dim 4 --face 1,2 --out a.png", "3 or 4 vertices"),
        ("subdivide --dim 4 --face 1,b --out a.png", "whole number"),
        ("subdivide --dim 4 --face 1,2,3 --out a.json", "Add a picture"),
    ],
)
def test_what_cannot_be_drawn(run, arguments, words):
    assert run(f"geometry {arguments}").refused(words)
