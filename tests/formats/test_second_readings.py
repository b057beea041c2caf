"""A formula that may mean two things is refused, and each of the two can be written."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, InputError


def meaning(text, variables=None):
    function = Function.parse(text, variables)
    return function.variables, function.gates, function.outputs


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("MAX_2(x) = max(x_1, x_2)", ("x_1", "x_2")),
        ("MIN_3(y) - y_2", ("y_1", "y_2", "y_3")),
        ("MAX_2(x) - x1", ("x1", "x2")),
        ("max(x₈, …, x₁₁)", ("x₈", "x₉", "x₁₀", "x₁₁")),
    ],
)
def test_implied_names_follow_the_spelling_of_the_text(text, variables):
    assert Function.parse(text.replace("=", "-")).variables == variables


@pytest.mark.parametrize(
    ("text", "cause", "readings"),
    [
        ("max(x)", "vector", ["x", "max(x1, ..., x5)"]),
        ("min(x + y)", "vector", []),
        ("median(x)", "vector", []),
        ("kth_largest(1, x)", "vector", []),
        ("x/2(3)", "part of the divisor", ["x/2*3", "x/(2*3)"]),
        ("n = 3; (x + y)/2n", "part of the divisor", []),
        ("max(x, y)\n-y", "another output", ["max(x, y) -\ny", "max(x, y);\n-y"]),
        ("  x\n  -y", "another output", []),
        ("2e1 + e2", r"in full, or 2\*e1", ["20 + e2", "2*e1 + e2"]),
        ("2e-1 + e", "exponent", ["0.2 + e", "2*e-1 + e"]),
        ("e1 := x; 2e1 + e1", "exponent", []),
        ("max(0,5x, y)", "part of a number", ["max(0.5x, y)", "max(0, 5x, y)"]),
        ("max(x,1,500)", "part of a number", ["max(x,1500)", "max(x,1, 500)"]),
        ("2\N{MIDDLE DOT}5x", "decimal mark", ["2.5x", "2*5x"]),
        ("(3) max(x, y)", "equation's number", ["max(x, y)", "(3)*max(x, y)"]),
        ("(3)\nmax(x, y)", "equation's number", []),
        ("(3) -x", "equation's number", []),
        ("max(x, y)\n(3)", "equation's number", []),
        ("1.5 \N{MULTIPLICATION SIGN} 103 x", "power of ten", ["1.5e3 x", "1.5 * 103 x"]),
        ("P := |x| = x", "may differ", ["P := |x|", "P := x"]),
        (
            "max(x1 + x2, ..., x3 + x4)",
            "all pairs",
            ["max(x1 + x2, x2 + x3, ..., x3 + x4)", "max(x1 + x2, x3 + x4)"],
        ),
        ("max(x1, x2) + ... + max(x5, x6)", "blocks", []),
        ("|x1 - x2| + ... + |x4 - x5|", "all pairs", []),
        (r"\mathsf{MAX}_2 - \max(x_0, x_1)", "from x0", ["max(x0, ..., x1)", "max(x1, ..., x2)"]),
        ("R13 = x; R14 = y; R23 = z; R24 = w; R13 + ... + R24", "R15, which is not defined", []),
        ("P_1 := x; P_1 + P1", "looks like", []),
        ("max(x, y) >= x", "an inequality", []),
        ("x ≤ |x|", "an inequality", []),
    ],
)
def test_a_second_reading_is_refused(text, cause, readings):
    with pytest.raises(InputError, match=cause) as caught:
        Function.parse(text)
    assert "column" in str(caught.value) and len(str(caught.value).splitlines()) == 2
    assert len({repr(meaning(reading)) for reading in readings}) == len(readings)


@pytest.mark.parametrize(
    ("text", "cause", "variables"),
    [
        ("max(ax + by, 0)", "ax may be a product", "ax by"),
        ("max(x1x2, x1, x2)", "a product", "x1 x2 x1x2"),
        ("max(x_1x_2x_3, 0)", "a product", "x_1x_2x_3"),
        ("x₁x₂", "a product", "x₁x₂"),
        ("wx1 + wx2", "a product", "wx1 wx2"),
        ("xyz - x - y - z", "a product", "x y z xyz"),
        ("c = 2; 2cx + c", "a product", "cx"),
        (r"\max(ax, 0)", "a product", "ax"),
        ("x - pi", "number pi", "x pi"),
        ("x_+ - y", "positive part", "x_ y"),
        ("x_1 - x1", "looks like", "x_1 x1"),
        ("1.5x10-3", "power of ten", "x10"),
        ("MAX_2 - max(x1, x2)", "a function", "MAX_2 x1 x2"),
        (r"\max(x_{19}, \dots, x_{29})", "a row", " ".join(f"x{i}" for i in range(19, 30))),
        ("max(x11, x12, ..., x23)", "a row", " ".join(f"x{i}" for i in range(11, 24))),
        ("P1 = x; P3 = y; P1 + ... + P3", "not defined", "x y P2"),
    ],
)
def test_listing_the_variables_says_that_a_name_is_meant(text, cause, variables):
    with pytest.raises(InputError, match=cause):
        Function.parse(text)
    names = tuple(variables.split())
    assert Function.parse(text, names).variables == names
    assert meaning(f"# variables: {','.join(names)}\n{text}") == meaning(text, names)


@pytest.mark.parametrize(
    ("text", "spelled_out"),
    [
        ("1/2x + 1/2(x + y) + x/2*3", "2.5x + 0.5y"),
        (r"\frac12 \frac13 x", "x/6"),
        (r"2 \cdot 103 x", "206x"),
        ("2e1 + x", "20 + x"),
        ("1e-1*e1", "e1/10"),
        ("max(0,100) x + clip(x,0,100)", "100x + clip(x, 0, 100)"),
        ("max(x,0,1)  # a remark, with a comma", "max(x, 1)"),
        ("(3)*x + (2) + y", "3x + y + 2"),
        ("(2);\n(3) -\n  (x);\n(4)\n", "2; 3 - x; 4"),
        ("x\n(3)*y", "x; 3y"),
        ("MAX_1(x) + max(3)", "x1 + 3"),
        ("2x9+2x10-3", "2*x9 + 2*x10 - 3"),
        ("|x1 - x2| + |x2 - x3| + ... + |x3 - x4|", "|x1 - x2| + |x2 - x3| + |x3 - x4|"),
        ("max(x1 + y1, ..., x3 + y3)", "max(x1 + y1, x2 + y2, x3 + y3)"),
        ("max(x10, x11, ..., x23)", "max(x10, ..., x23)"),
        ("MAX_2(x) - max(x0, x1, x2)", "max(x1, x2) - max(x0, x1, x2)"),
        ("lo := x; hi := y; max(lo, hi)", "max(x, y)"),
        ("P1 = x; P2 = y; P3 = z; P1 + ... + P3", "x + y + z"),
    ],
)
def test_one_reading_passes(text, spelled_out):
    assert meaning(text) == meaning(spelled_out)


def test_a_constant_reads_back():
    terms = str(relumax.decompose(Function.parse("2; x; 3")))
    assert meaning(terms) == meaning("2; x; 3")


def test_words_are_names():
    names = "load", "meas", "r", "ref", "rpm", "speed", "x_min", "Δx", "温度"
    assert Function.parse(" + ".join(names)).variables == names


def test_a_refusal_writes_no_file(run):
    Path("f.txt").write_text("max(ax + by, 0)\n")
    assert run("compile f.txt --out f.json").refused("a product", "--vars")
    assert not Path("f.json").exists()
    assert run("compile f.txt --vars ax,by --out f.json").status == 0


NAMES = ["ax", "pi", "e", "e1", "E2", "x_", "x_1", "x1", "x10", "x1x2", "MAX5", "speed"]
NUMBERS = st.sampled_from([-1, 0, 1, 2, 10, 103, 500])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(NAMES), min_size=2, max_size=2, unique=True),
    st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=1, max_size=4),
    st.tuples(NUMBERS, NUMBERS),
)
def test_what_relumax_writes_reads_back(names, pieces, point):
    gradients, constants = [piece[:2] for piece in pieces], [piece[2] for piece in pieces]
    function = Function.from_pieces(gradients, constants, variables=names)
    again = Function.parse(str(relumax.decompose(function)))
    assert again.variables == function.variables
    assert again.evaluate_exact(point) == function.evaluate_exact(point)
