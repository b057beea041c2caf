"""No line or symbol of an expression or an identity is dropped or reinterpreted in silence."""

import pytest

from relumax import Function, InputError, load_identity


def meaning(text):
    function = Function.parse(text)
    return function.variables, function.gates, function.outputs


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("max(x, y) - \u00bd", "max(x, y) - 1/2"),
        ("1\u00bdx + y/\u00bc", "1.5x + 4y"),
        ("x \u2013 y \u2014 1", "x - y - 1"),
        ("\uff12x \uff0b \u0663", "2x + 3"),
        ("x\u200b \u00f7\u00a02", "x/2"),
        ("x # remark\u2028y", "x; y"),
        ("max(x, y)\n  / 2", "max(x, y)/2"),
        ("2*10-3 + x * (3) + 2(3)", "23 + 3x"),
        ("x -\n  # remark\n  y", "x - y"),
        ("x;\n  - y", "x; -y"),
    ],
)
def test_read_as_meant(text, clean):
    assert meaning(text) == meaning(clean)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max(x, y)\n  - abs(x)\n  + 1\n", "line 2, column 3.*continue"),
        ("x\n\n# remark\n- y", "line 4.*continue"),
        ("x\n  -y", "continue"),
        ("x\n+y", "continue"),
        ("max(x, 1.5 \u00d7 10\u22123)", "power of ten"),
        ("10\u22123 x", "power of ten"),
        ("max(x, y, 0)   (3)", "equation's number"),
        ("max(x, y) + 1 (2.3).\ny", "equation's number"),
        ("max(x, y) - \u03c0", "number pi"),
        ("# variables: x,\u00bd\nx + \u00bd", "distinct names"),
        ("max(x\u00b2, 0)", "power"),
        ("2\u207f", "power"),
        ("x\u02c62", "U\\+02C6"),
        ("x\u00bd", "U\\+00BD"),
        ("x + \u2460", "U\\+2460"),
        ("10\u2082", "U\\+2082"),
        ("x\u3164 + y", "U\\+3164"),
        ("x\u30fcy", "U\\+30FC"),
        ("x \u00ad y", "U\\+00AD"),
        ("max(x, \u0445)", "U\\+0445.*looks like 'x'"),
        ("x1 + x\u2081", "looks like"),
        ("m\u0430x(x, y)", "U\\+0430.*no function"),
        ("2\u04353 + x", "exponent"),
        ("x + 1_000", "thousands"),
        ("max(x, 1,000)", "part of a number"),
        ("x +\n#REF! +\ny", "line 2.*spreadsheet"),
        ("# variables: x,y\n# vars: y,x\nx + y", "lines 1 and 2"),
        ("# variables: y first, then x\nx + y", "line 1.*not a plain list"),
        ("# the input is clipped by y and x\nx + y", "line 1.*not a plain list"),
        ("x + y\n# Variables: y,z", "x is not among"),
        (["x", " "], "expression 2 is empty"),
    ],
)
def test_refused(text, words):
    with pytest.raises(InputError, match=words):
        Function.parse(text)


@pytest.mark.parametrize(
    "line",
    [
        "# variables: y,x",
        "# Variables: y,x",
        "#VARIABLES : y; x.",
        "## vars = [y, x]",
        "# variables y x",
        "# 2 variables: y,x",
        "# Model variables: y,x",
        "# column order: y,x",
        "# input variables -> y,x",
        "# varibles:\ty and x",
        "# Variable order: (y, x)  # as in the model",
        "# the inputs are 'y', 'x'",
        "#\u00a0variables\uff1ay\uff0cx",
    ],
)
@pytest.mark.parametrize("layout", ["# my function\n{}\nmax(x, 2y)\n", "max(x, 2y) {}"])
def test_the_variables_line(line, layout):
    assert Function.parse(layout.format(line)).variables == ("y", "x")
    assert Function.parse(layout.format(line), ["x", "y"]).variables == ("x", "y")


@pytest.mark.parametrize(
    "line",
    [
        "# variables are prices",
        "# inputs: x is cost, y is time",
        "# y, x",
        "# order: none",
        "# slack variables: s,t",
    ],
)
def test_a_remark_stays_a_remark(line):
    assert Function.parse(f"{line}\nx + y").variables == ("x", "y")


@pytest.mark.parametrize("line", ["# variables: x y z", "# inputs: x, y, speed"])
def test_the_list_may_have_a_variable_that_is_not_used(line):
    assert Function.parse(f"{line}\nx + y").inputs == 3


@pytest.mark.parametrize("name", ["x\u00b2", "\u03c0"])
def test_a_listed_word_is_a_name(name):
    function = Function.parse(f"# variables: {name},x\nmax(2 {name}, x)")
    assert function.variables == (name, "x")
    assert function.evaluate_exact([3, 1]) == (6,)


def test_names_in_other_scripts_and_with_subscripts():
    names = "x\u2082", "x\u2081\u2080", "\u03b1", "\u0446\u0435\u043d\u0430"
    assert Function.parse(" + ".join(reversed(names))).variables == names
    assert Function.parse("x - \u0445", ["x", "\u0445"]).evaluate_exact([3, 1]) == (2,)


def test_a_hull_is_read_as_its_support_function():
    assert Function.parse("hull(hull, 2) + hull(hull)").evaluate_exact([1]) == (3,)
    with pytest.raises(InputError, match=r"Use max, .*hull"):
        Function.parse("conv(x, y)")
    with pytest.raises(InputError, match="Use x, or add it"):
        Function.parse("y", ["x"])


def identity(folder, text):
    (folder / "a.txt").write_text(text, encoding="utf-8")
    return load_identity(folder / "a.txt")


def test_an_identity_with_a_typeset_minus(tmp_path):
    typeset, typed = (identity(tmp_path, f"MAX_4 = {sign}1/2 T[ab|cd]") for sign in "\u2013-")
    assert (typeset.linear, typeset.orbits) == (typed.linear, typed.orbits)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("T[ab|cd] * T[ac|bd]", "line 2.*expected a term"),
        ("T[ab|cd] 2\nT[ac|bd]", "line 2.*after a term"),
        ("T[ab|cd]\n#REF! * T[ac|bd]", "line 3.*spreadsheet"),
        ("T[ab|cd]\n##### * T[ac|bd]", "line 3.*spreadsheet"),
        ("T[ab|Ac]", "both cases"),
        ("T[ab|c\u212a]", "expected a term"),
        ("1/2/3 T[ab|cd]", "line 2.*1/2/3"),
        ("# T[ab|cd]", "no term"),
    ],
)
def test_identities_that_would_be_misread(tmp_path, terms, words):
    with pytest.raises(InputError, match=words):
        identity(tmp_path, f"MAX_4 =\n{terms}")
