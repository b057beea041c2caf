"""Expressions and networks as identities, and identities as LaTeX."""

import re
from fractions import Fraction
from random import Random

import pytest

import relumax
from relumax import Network
from relumax.construct import request
from relumax.construct.catalogue import FOLDER
from relumax.formats import tex
from relumax.workflows.building import proved_identity
from tests.typesetting import typeset

MAX4 = "max(max(a, b), max(c, d))"
MAX5 = (
    "max(a,b) + relu(max(d,e) - max(b,c))"
    " + relu(max(a,c) - max(a,b) + max(a,e) - max(a,d))/2"
    " + relu(max(a,c) - max(a,b) - max(a,e) + max(a,d))/2"
    " - relu(max(d,e) - max(b,c) + (max(a,b) + max(a,c) - max(a,d) - max(a,e))/2)"
)


def disguised(network, seed):
    """With the neurons of each layer shuffled and rescaled."""
    random = Random(seed)
    layers = []
    order, scales = range(network.inputs), [1] * network.inputs
    factors = network.undivided().collapsed().factors
    for factor in factors:
        rows = [
            [Fraction(str(row.get(k, 0))) / scale for k, scale in zip(order, scales, strict=True)]
            for row in factor.rows()
        ]
        if factor is not factors[-1]:
            order = random.sample(range(len(rows)), len(rows))
            scales = [Fraction(random.randint(1, 9), random.randint(1, 9)) for _ in order]
            rows = [[scale * w for w in rows[k]] for k, scale in zip(order, scales, strict=True)]
        layers.append((rows, None))
    return Network.from_dense(layers)


def test_the_planner_builds_on_an_expression(run, tmp_path, monkeypatch):
    monkeypatch.setattr(request, "catalogue", lambda: ())
    (tmp_path / "five.txt").write_text(MAX5)
    for source in MAX5, "five.txt":
        assert run("build --n 5 --json --identity", source).json["unused_identities"] == []
    assert run("stats --n 5 --identity", MAX5).status == 0
    relumax.save(relumax.build(10, depth=3, identities=[MAX5]), "a.json")
    assert run("verify a.json --json").json["verdict"] == "proved"


@pytest.mark.parametrize("source", ["max(a, b)", "max(a, b, c)", MAX4, "(a + b + abs(a - b))/2"])
def test_small_identities(source):
    network = relumax.build(7, identities=[source])
    assert network.evaluate_exact([3, 1, 4, 1, 5, 9, 2]) == (9,)


@pytest.mark.parametrize(("n", "hinges", "pairs"), [(5, 4, 6), (6, 30, 10)])
def test_a_disguised_network_gives_its_identity_back(tmp_path, n, hinges, pairs):
    relumax.save(disguised(relumax.build(n, depth=2), seed=n), tmp_path / "a.json")
    identity = proved_identity(tmp_path / "a.json")
    assert (identity.hinge_count, identity.comparisons, identity.dyadic) == (hinges, pairs, n == 5)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("max(max(a, 2b), c)", "the term max(a, 2*b) is no comparison"),
        ("max(max(a, b + 1), c)", "max(a, b + 1) has a bias"),
        ("max(max(a, b), c + 1)", "has a bias"),
        ("max(a, b) + 1", "the output has a bias"),
        ("max(a, max(b, max(c, d)))", "takes 3 layers"),
        ("max(a, b, c, d, e, f, g, h, i)", "9 inputs"),
        ("max(a, b); a", "2 outputs"),
        ("max(min(a, b), c)", "it is not max"),
        ("deep.json", "3 hidden layers"),
        ("paper.onnx", "of layer 1, ReLU("),
    ],
)
def test_why_it_is_no_identity(run, source, cause):
    relumax.save(relumax.build(5, method="tree"), "deep.json")
    relumax.save(relumax.build(5, method="paper"), "paper.onnx")
    assert run("build --n 5 --identity", source).refused(cause)


def printed_value(document, x):
    """Evaluates the left side of a compact formula from its text alone."""
    body = document.split(r"\begin{align*}")[1].split(r"&= \max")[0].replace("y &=", "")
    symbol = r"\\tfrac{(\d+)}{(\d+)}|(\d+)|[xm]_{(\d+)}|(\\relu\\bigl\(|\\bigl\||\\bigr.|[+-])"
    assert not re.sub(rf"{symbol}|\\\\|\\qquad|[&\s]", "", body)
    total, factor, outer = 0, 1, None
    for above, below, whole, indices, mark in re.findall(symbol, body):
        if above or whole:
            factor *= Fraction(int(above or whole), int(below or 1))
        elif indices:
            total, factor = total + factor * max(x[int(i) - 1] for i in indices), 1
        elif mark in "+-":
            factor = -1 if mark == "-" else 1
        elif "bigl" in mark:
            outer, total, factor = (total, factor), 0, 1
        else:
            total = outer[0] + outer[1] * (abs(total) if mark.endswith("|") else max(total, 0))
    return total


@pytest.mark.parametrize("name", ["max5", "max6", "max6-prism"])
@pytest.mark.parametrize("kind", ["identity", "network"])
def test_the_compact_formula_is_max_and_fits_the_page(run, tmp_path, name, kind):
    source, n = FOLDER / f"{name}.json", int(name[3])
    if kind == "network":
        run("export --out net.onnx", source)
        source = "net.onnx"
    assert run("export --out a.tex", source).status == 0
    document = (tmp_path / "a.tex").read_text()
    assert f"&= \\max(x_{{1}}, \\dots, x_{{{n}}})\n\\end{{align*}}" in document
    random = Random(0)
    for _ in range(20):
        x = [random.randint(-50, 50) for _ in range(n)]
        assert printed_value(document, x) == max(x)
    typeset(tmp_path / "a.tex")


@pytest.mark.parametrize("flags", ["--n 5 --method paper", "--n 6 --depth 3"])
def test_other_networks_are_printed_neuron_by_neuron(run, tmp_path, flags):
    run(f"build {flags} --out a.tex")
    document = (tmp_path / "a.tex").read_text()
    assert "h^{(2)}_{1} &=" in document and r"\max" not in document
    typeset(tmp_path / "a.tex")


def test_what_is_not_max_is_not_called_max(run, tmp_path):
    result = run("compile --as-written --out a.tex", "max(min(a, b), c)")
    document = (tmp_path / "a.tex").read_text()
    assert "it is not max" in result.text
    assert r"\max(a, b)" in document and r"&= \max" not in document


def test_a_long_identity_is_printed_by_orbits(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tex, "_WRITTEN_OUT", 0)
    run("export --out a.tex", FOLDER / "max6-prism.json")
    document = (tmp_path / "a.tex").read_text()
    generators = [
        dict(zip("123456", text.split(", "), strict=True))
        for text in re.findall(r"\$\(([\d, ]+)\)\$", document)
    ]

    def written_out(term):
        """S(v) as the sum that the text above the formula describes."""
        images, seen = [term[2]], {}
        for image in images:
            summands = re.findall(r"(-?) ?(\S*?)[xm]_{(\d+)}", image)
            signs = [
                frozenset((minus == sign, c, frozenset(ij)) for minus, c, ij in summands)
                for sign in ("-", "")
            ]
            if frozenset(signs) not in seen:
                seen[frozenset(signs)] = rf"{term[1]}\bigl|{image}\bigr|"
                for generator in generators:
                    table = str.maketrans(generator)
                    images.append(re.sub(r"_{\d+}", lambda m, t=table: m[0].translate(t), image))
        return " ".join(seen.values())

    plain, orbits = re.subn(r"([+-] \S*)S\\bigl\((.*?)\\bigr\)", written_out, document)
    assert orbits == 7
    for x in [3, -1, 4, 1, -5, 9], [20, 7, 1, 8, 2, -8], [0, 5, 77, 2, 1, 6]:
        assert printed_value(plain, x) == max(x)
    typeset(tmp_path / "a.tex")


def test_too_many_terms_are_refused(run, monkeypatch):
    monkeypatch.setattr(tex, "MAX_TERMS", 3)
    assert run("export --out a.tex", FOLDER / "max5.json").refused("4 terms")
