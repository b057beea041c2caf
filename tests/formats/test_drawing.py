"""Pictures of networks, in every format."""

import re
import shutil
import subprocess
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from unicodedata import normalize
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.lines import Line2D

import relumax
from relumax import InputError, Network, build, save
from tests.figures import saved_figure

TERMS = {"P1", "P2", "P3", "P4", "Q", "R13", "R14", "R23", "R24"}
HOSTILE = ["a_b^c", r"\input{x}%", "$x$ & #1~", "</text><b>", 'é"θ];', "速度", "a\nb", "w" * 99]


def words(label):
    return normalize("NFKC", label).replace("\N{MINUS SIGN}", "-")


def labels(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [words("".join(text.itertext())) for text in texts]


@pytest.fixture
def figure_of(tmp_path):
    return lambda network: saved_figure(save, network, tmp_path / "a.png")


def lines_of(figure):
    return [line.get_xydata() for line in figure.artists if isinstance(line, Line2D)]


def term_at_each_height(figure):
    return {
        t.get_position()[1]: words(t.get_text())
        for t in figure.texts
        if words(t.get_text()) in TERMS
    }


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def test_labels_weights_and_biases(tmp_path):
    network = Network.from_dense([([[1, -1], [0, 2]], [0, -1]), ([[Fraction(1, 3), 0.1]], [5])])
    save(network, tmp_path / "a.svg", variables=["u", "speed"])
    found = labels(tmp_path / "a.svg")
    assert {"u - speed", "2·speed - 1", "+1/3", "+0.100"} <= set(found)
    assert "y = 1/3·h1 + 0.100·h2 + 5" in found
    assert "Decimals are rounded to three digits." in found
    with pytest.raises(InputError, match="one per input"):
        save(network, tmp_path / "a.svg", variables=["u"])


def test_the_second_layer_is_labelled_in_maxima(tmp_path):
    first = [[1, -1, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]]
    network = Network.from_dense([(first, None), ([[1, 1, -1, -1, 1]], None), ([[1]], None)])
    for variables, label in ((), "m12 - x3"), (("a", "b", "c"), "max(a, b) - c"):
        save(network, tmp_path / "a.svg", variables=variables)
        assert label in labels(tmp_path / "a.svg")


def test_the_papers_terms_through_the_commands(run):
    for line in [
        "build --n 5 --method paper --out built.svg",
        "build --n 5 --method paper --out a.onnx",
        "export a.onnx --out exported.svg",
        "geometry subdivide --dim 4 --out pieces.json",
        "geometry derive pieces.json --out derived.svg",
    ]:
        assert run(line).status == 0
    for name in "built.svg", "exported.svg", "derived.svg":
        assert sorted(label for label in labels(name) if label in TERMS) == sorted(TERMS)


def test_terms_are_known_by_what_they_compute(figure_of):
    # The paper's own brackets, with the terms in reverse; each output weight marks its term.
    sides = {
        "R24": ("max(2x5, x2+x4)", "max(x1+x2, x3+x4)"),
        "R23": ("max(2x5, x2+x3)", "max(x1+x2, x3+x4)"),
        "R14": ("max(2x5, x1+x4)", "max(x1+x2, x3+x4)"),
        "R13": ("max(2x5, x1+x3)", "max(x1+x2, x3+x4)"),
        "Q": ("2x5", "max(x1+x2, x3+x4)"),
        "P4": ("max(2x5, x3+x4)", "max(x4,x1) + max(x4,x2)"),
        "P3": ("max(2x5, x3+x4)", "max(x3,x1) + max(x3,x2)"),
        "P2": ("max(2x5, x1+x2)", "max(x2,x3) + max(x2,x4)"),
        "P1": ("max(2x5, x1+x2)", "max(x1,x3) + max(x1,x4)"),
    }
    text = "; ".join(f"{a} - ({b})" for a, b in sides.values())
    differences = relumax.compile(relumax.Function.parse(text, ["x1", "x2", "x3", "x4", "x5"]))
    outputs = Network.from_dense([(np.eye(9), None)])
    network = Network((*differences.undivided().layers, *outputs.layers))
    figure = figure_of(network)
    at = term_at_each_height(figure)
    last = max(x for _, (x, _) in lines_of(figure))
    ends = sorted((-y, at[start[1]]) for start, (x, y) in lines_of(figure) if x == last)
    assert [name for _, name in ends] == list(sides)
    assert term_at_each_height(figure_of(build(5))) == {}


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([([[1], [-2]], None), ([[2, -1]], None)], {"x1", "-2x1"}),
        ([([[1], [-2]], None), ([[1, -1]], None)], {"-2x1"}),
        ([([[1], [-1]], [0, 1]), ([[1, -1]], None)], set()),
        ([(np.eye(2), None), ([[1, 2], [1, 0]], [0, -1]), ([[1, 1]], None)], {"h1 + 2h2"}),
        ([([[1, 2]], None), ([[1]], None)], set()),
    ],
)
def test_the_rule_for_carries(figure_of, layers, expected):
    figure = figure_of(Network.from_dense(layers))
    dashed = [box.get_path() for box in figure.artists if box.get_linestyle() == "--"]
    centred = [text for text in figure.texts if text.get_horizontalalignment() == "center"]
    inside = [t for t in centred if any(box.contains_point(t.get_position()) for box in dashed)]
    assert {words(text.get_text()) for text in inside} == expected


def test_lines_are_untangled(figure_of):
    network = Network.from_dense([(np.eye(3)[[2, 0, 1]], None), ([[1, 1, 1]], None)])
    assert all(start[1] == end[1] for start, end in lines_of(figure_of(network))[:3])


@pytest.mark.parametrize(
    ("n", "options"),
    [(1, {}), (2, {}), (5, {}), (5, {"method": "paper"}), (6, {"depth": 2}), (11, {}), (29, {})],
)
def test_no_two_labels_overlap(run, figure_of, n, options):
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    with_plan = saved_figure(run, f"build --n {n} {flags} --out a.png")
    for figure in with_plan, figure_of(build(n, **options)):
        boxes = [text.get_window_extent() for text in figure.texts if text.get_text()]
        boxes += [legend.get_window_extent() for legend in figure.legends]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_large_network_is_its_plan_or_its_layers(run):
    assert run("build --n 64 --method tree --out plan.svg").status == 0
    first_layer = "32 hinges, 64 carries"
    assert {"32 \N{MULTIPLICATION SIGN} max of 2", first_layer} <= set(labels("plan.svg"))
    save(build(64, method="tree"), "layers.svg")
    assert first_layer in labels("layers.svg") and "pair" not in labels("layers.svg")
    save(Network.from_dense([([[1]], None)] * 101), "deep.svg")
    assert "layers 96 to 100" in labels("deep.svg")


def test_compile_keeps_the_variables(run):
    assert run("compile --out f.svg", "max(speed, load + 1)").status == 0
    assert {"speed", "load"} <= set(labels("f.svg"))


@pytest.mark.parametrize("suffix", ["svg", "pdf", "png", "tikz"])
def test_hostile_names_and_the_same_bytes(tmp_path, suffix):
    network = Network.from_dense([([[1, -2] * 4], [1]), ([[1]], None)])
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    written = save(network, first, variables=HOSTILE)
    save(network, second, variables=HOSTILE)
    assert first.read_bytes() == second.read_bytes()
    if suffix == "svg":
        assert set(HOSTILE[:6]) <= set(labels(first)) and not written.notes
    else:
        assert "速" in written.notes[0]
    if suffix == "png":
        assert imread(first).std() > 0


@needs("pdftotext")
def test_the_pdf_opens(tmp_path):
    save(build(2), tmp_path / "a.pdf", variables=["$left$", "right"])
    assert b"$left$" in subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"])


@needs("pdflatex")
def test_tikz_compiles_in_the_manuals_wrapper(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    (tmp_path / "a.tex").write_text(re.search(r"(?s)```latex\n(.*?)```", page)[1])
    save(build(8, method="tree"), tmp_path / "max5.tikz", variables=HOSTILE)
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, input=b"")
    assert "Missing character" not in (tmp_path / "a.log").read_text(encoding="latin-1")


def test_a_notebook_shows_summary_and_picture():
    shown = "".join(ElementTree.fromstring(build(5)._repr_html_()).itertext())
    assert "16 neurons in 2 hidden layers" in shown and "hinge" in shown
    huge = build(20000, method="tree")._repr_html_()
    assert "20,000 inputs" in huge and "too large to tell apart" in huge and len(huge) < 30_000
