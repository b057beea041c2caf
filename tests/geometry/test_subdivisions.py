import json
import os
import shutil
from fractions import Fraction
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relumax.geometry import Subdivision, hull, load_subdivision, paper_subdivision, point, simplex
from tests.helpers import FIXTURES, exact_points


@pytest.mark.parametrize(
    ("dimension", "level"),
    [
        (3, 2),
        (4, 2),
        (5, 3),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(8, 3), (9, 4)]),
    ],
)
def test_the_papers_subdivision_becomes_a_proved_network(run, dimension, level):
    report = run(f"geometry subdivide --dim {dimension} --out p.json --json").json
    assert [(p["volume"], p["level"]) for p in report["pieces"]] == [("1/4", level)] * 4
    assert [face["sign"] for face in report["interior_faces"]] == [1] * 4 + [-1] * 4 + [1]
    assert run("geometry derive p.json --out a.onnx --json").json["hidden_layers"] == level
    assert run("verify a.onnx --prove --samples 9").status == 0


def test_the_nine_terms_are_rediscovered_from_a_released_file(run):
    assert load_subdivision(FIXTURES / "subdivision-v1.json") == paper_subdivision(4)
    result = run("geometry derive", FIXTURES / "subdivision-v1.json")
    assert "max of 5 = P1 + P2 + P3 + P4 - R13 - R14 - R23 - R24 + Q" in result.text


@settings(max_examples=20)
@given(st.integers(1, 3), st.data())
def test_random_stellar_subdivisions_give_max(dimension, data):
    cells = [simplex(dimension).parts]
    for _ in range(3):
        cell = data.draw(st.sampled_from(cells))
        face = data.draw(st.permutations(cell))[: data.draw(st.integers(2, dimension + 1))]
        new = point(np.mean([np.array(corner.at) for corner in face], axis=0))
        split = [cell for cell in cells if set(face) <= set(cell)]
        cells = [cell for cell in cells if cell not in split]
        cells += [[new if c == old else c for c in cell] for cell in split for old in face]
    network = Subdivision(
        dimension, {str(k): hull(*cell) for k, cell in enumerate(cells)}
    ).network()
    assert all(network.evaluate_exact(x) == (max(x),) for x in exact_points(dimension + 1, 10))


def write(pieces, **more):
    head = {"format": "relumax-subdivision", "version": 1, "dimension": 2}
    Path("p.json").write_text(json.dumps(head | {"pieces": pieces} | more))


def test_a_subdivision_of_ones_own(run):
    pieces = {
        "rhombus": "hull(x1, x2)/2 + HULL(x1, x3)/2",
        "<left>": "hull(x2, a, m)",
        "$right": "hull(x3, m, 0.5x1 + 0.5x3)",
    }
    write(pieces, points={"m": "(x2 + x3)/2", "a": [0.5, "1/2", 0]})
    assert load_subdivision("p.json").volumes["rhombus"] == Fraction(1, 2)
    assert run("geometry subdivide p.json --out a.svg --out a.html").status == 0
    assert "<left>" not in Path("a.html").read_text()
    run("geometry derive p.json --out a.onnx")
    assert run("verify a.onnx --prove").status == 0


@pytest.mark.slow
def test_the_barycentric_subdivision_of_the_tetrahedron(run):
    def chain(order):
        means = (f"({' + '.join(order[:k])})/{k}" for k in range(1, 5))
        return f"hull({', '.join(means)})"

    write([chain(order) for order in permutations(["x1", "x2", "x3", "x4"])], dimension=3)
    assert len(run("geometry derive p.json --out a.json --json").json["interior_faces"]) == 75
    assert run("verify a.json --prove").status == 0


LEFT, RIGHT = "hull(x1, x2, (x2 + x3)/2)", "hull(x1, x3, (x2 + x3)/2)"


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ({"A": LEFT}, ["gap around (1/3, 1/6, 1/2)", "beside A"]),
        ({"A": LEFT, "B": "hull(x1, x2, 2*x3 - x1)"}, ["B reaches outside", "(-1, 0, 2)"]),
        ({"A": LEFT, "B": RIGHT, "C": "hull(x1, x2)"}, ["C has dimension 1"]),
        ({"A": "hull(x1, x2, x9)"}, ["in 'A'", "column 14"]),
        ({"A": "hull(x1, x2, x3) - hull(x1, x2)"}, ["subtracted"]),
        ({"A": 3}, ["not a subdivision"]),
        ({}, ["0 pieces"]),
        ([LEFT] * 201, ["limit"]),
    ],
)
def test_what_is_no_subdivision_is_refused(run, pieces, words):
    write(pieces)
    assert run("geometry derive p.json --out a.onnx").refused(*words)
    assert os.listdir() == ["p.json"]


def test_the_mesh_is_closed_and_faces_outwards(run):
    assert run("geometry subdivide --dim 3 --out a.obj --out a.png").status == 0
    rows = [line.split() for line in Path("a.obj").read_text().splitlines()]
    corners = np.array([row[1:] for row in rows if row[0] == "v"], dtype=float)
    sides = [corners[[int(i) - 1 for i in row[1:]]] for row in rows if row[0] == "f"]
    volume = sum(np.linalg.det(s[[0, k, k + 1]]) for s in sides for k in range(1, len(s) - 1)) / 6
    assert len(sides) == 20 and volume == pytest.approx(8 / 3)
    assert run("geometry subdivide --dim 4 --out b.json --out b.png").refused("dimension 2 or 3")
    assert run("geometry subdivide --dim 12").refused("3 to 11")
    assert not Path("b.json").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
@pytest.mark.slow
def test_the_page_turns_and_explodes_offline(run):
    from playwright.sync_api import sync_playwright

    run("geometry subdivide --dim 3 --out a.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", events.append)
        page.on("request", lambda request: events.append(request.url))
        page.goto(url := Path("a.html").resolve().as_uri())
        views = [page.inner_html("#view")]
        page.mouse.move(300, 300)
        page.mouse.down()
        page.mouse.move(380, 340, steps=3)
        page.mouse.up()
        views.append(page.inner_html("#view"))
        page.fill("#explode", "1.5")
        views.append(page.inner_html("#view"))
        assert page.locator("polygon").count() == 20 and "x34" in views[0]
        assert len(set(views)) == 3 and "NaN" not in "".join(views) and events == [url]


@pytest.mark.slow
def test_the_derived_networks_polytope_is_the_simplex(run):
    run("geometry subdivide --dim 4 --out p.json")
    run("geometry derive p.json --out a.onnx")
    assert "X is the simplex" in run("geometry newton a.onnx").out


def test_two_pieces_of_one_name_and_an_unknown_function(run):
    write({"a": "hull(x1, x2, x3)", "b": "x1"})
    Path("p.json").write_text(Path("p.json").read_text().replace('"b"', '"a"'))
    assert run("geometry subdivide p.json").refused("'a' occurs twice")
    write({"a": "conv(x1, x2, x3)"})
    assert run("geometry subdivide p.json").refused("no function")
