"""Each kind of .tex that we write is proved as it stands, and not once it is altered."""

from pathlib import Path

import pytest

import relumax
from relumax.construct.catalogue import FOLDER
from relumax.formats import tex
from tests.typesetting import typeset

ODD = ["h", "x_1", "x1", "\u03bb2", "größe (m/s)", "a%#$&\\", "{}^~\n\u4e2d"]
KINDS = {
    "identity": ["export", FOLDER / "max5.json"],
    "bars": ["export", FOLDER / "max6-prism.json"],
    "orbits": ["export", FOLDER / "max6-prism.json"],
    "sum": ["export", "sum.txt"],
    "neurons": ["build --n 5 --method paper"],
    "named pairs": ["compile", "max(a, b, speed)"],
}


def written(run, monkeypatch, kind):
    Path("sum.txt").write_text("2 MAX_4 = 1/12 * T[ab | cd]")
    if kind in ("orbits", "sum"):
        monkeypatch.setattr(tex, "_WRITTEN_OUT", 0)
    assert run(*KINDS[kind], "--out", "a.tex").status == 0
    return Path("a.tex")


def alter(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(run, monkeypatch, kind):
    path = written(run, monkeypatch, kind)
    path.write_text(path.read_text(), newline="\r\n")
    assert run("prove a.tex").status == 0
    if kind == "sum":
        alter(path, "\\Bigl(", "\\Bigl( m_{1,1} +")
    else:
        alter(path, "y &= ", "y &= 2 \\mathit{speed} + " if "named" in kind else "y &= x_{1} + ")
    assert run("prove a.tex").status == 1


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("identity", "= \\max(x_{1}", "= \\min(x_{1}"),
        ("identity", "x_{5})", "x_{4})"),
        ("identity", "\\max(x_i", "\\min(x_i"),
        ("identity", "m_{12}", "m_{13}"),
        ("orbits", "(2, 3, 4, 5, 6, 1)", "(2, 3, 4, 5, 1, 6)"),
        ("orbits", "S\\bigl(", "S\\bigl(x_{1} + "),
        ("neurons", "\\relu\\bigl(", "\\bigl("),
    ],
)
def test_an_altered_formula_is_refuted(run, monkeypatch, kind, old, new):
    alter(written(run, monkeypatch, kind), old, new)
    assert run("prove a.tex").status == 1


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("identity", "{ReLU}", "{tanh}", "was changed"),
        ("identity", "\\end{document}", "is false \\end{document}", "not one that"),
        ("identity", "\n&= \\max", "\n& # = \\max", "no input"),
        ("named pairs", "$a$, $b$", "$b$, $a$", "was changed"),
        ("named pairs", "y &= ", "y &= x_{1} - a + ", "no input"),
        ("neurons", "y &=", "q &=", "outputs"),
        ("orbits", "\\max(x_i", "\\min(x_i", "was changed"),
        ("orbits", "= \\max(x_{1}", "= \\min(x_{1}", "restore"),
        ("orbits", "y &= ", "y &= 1 + ", "restore"),
        ("orbits", "(2, 3,", "(3, 3,", "permutations"),
        ("sum", "\\max(x_{\\sigma", "\\min(x_{\\sigma", "was changed"),
        ("sum", "S_{4}", "S_{3}", "restore"),
        ("sum", "\\Bigr)", "\\Bigr) + m_{1,1}", "restore"),
    ],
)
def test_other_changes_are_refused(run, monkeypatch, kind, old, new, cause):
    alter(written(run, monkeypatch, kind), old, new)
    assert run("prove a.tex").refused(cause)


@pytest.mark.parametrize("names", [ODD, pytest.param(list("yfzwxmS"), marks=pytest.mark.slow)])
def test_a_compiled_function_keeps_its_names(tmp_path, names):
    f = relumax.Function.parse("|a - b/3| + c - 1; max(d, 2e, f) - g; 0")(relumax.variables(names))
    relumax.save(relumax.compile(f), tmp_path / "a.tex")
    decision = relumax.prove(tmp_path / "a.tex", f)
    assert (decision.verdict, decision.variables) == ("proved", tuple(names))
    assert relumax.prove(tmp_path / "a.tex", f + 1).verdict == "refuted"
    typeset(tmp_path / "a.tex")


def test_a_formula_is_compared_with_its_network(run):
    run("build --n 5 --out a.onnx")
    run("export a.onnx --out a.tex")
    assert run("prove a.tex a.onnx").status == 0
    assert run("prove a.tex", "max(a, b, c, d, e)").status == 0


def test_a_false_link_is_not_passed_over(run, monkeypatch):
    alter(written(run, monkeypatch, "named pairs"), "&= \\max(a", "&\\le \\min(a")
    assert run("geometry newton a.tex").refused("may differ")
    case = relumax.prove("a.tex").counterexample
    assert (case.actual, case.expected) == ((max(case.input),), (min(case.input),))


def test_the_picture_and_the_formula_count_alike(tmp_path):
    network = relumax.compile("max(max(x1, x2), x3)", as_written=True)
    for name in "a.svg", "a.tex":
        relumax.save(network, tmp_path / name)
    assert "m₁₂" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "m_{12}" in (tmp_path / "a.tex").read_text()


@pytest.mark.slow
def test_the_orbits_of_max_7(run, tmp_path):
    run("export --out a.tex", FOLDER / "max7.json")
    assert run("prove a.tex").status == 0
    typeset(tmp_path / "a.tex")
