from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import Function, InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2x", 6),
        ("0.1*x", Fraction(3, 10)),
        ("1/3x - -2", 3),
        ("2(x + 1)/4", 2),
        ("1e-1 MAX(x, 5)", Fraction(1, 2)),
        ("\N{MINUS SIGN}x # a remark", -3),
        ("max(x,\n 7) +\n 1", 8),
        ("(x - x)*x", 0),
    ],
)
def test_values(text, value):
    assert Function.parse(text).evaluate_exact([3]) == (value,)


@pytest.mark.parametrize("level", ["max(0, 1 - 2{}/3)", "(1 - 2{}/3)^+", "|1 - 2*{}/3|"])
def test_nesting_up_to_the_limit(level):
    text, value = "x", Fraction(1)
    for _ in range(100):
        text, value = level.format(text), 1 - 2 * value / 3
    assert Function.parse(text).evaluate_exact([1]) == (value,)


def test_order_of_variables():
    assert Function.parse("x10 + x2 + y + x").variables == ("x", "x2", "x10", "y")
    assert Function.parse(["y; x", "1"], ["z", "y", "x"]).evaluate_exact([7, 8, 9]) == (8, 9, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x + x*y", "column 6.*product"),
        ("x y", "column 3.*product"),
        ("1/x", "column 2.*variable"),
        ("x/(1 - 1)", "column 2.*zero"),
        ("x^2", "column 2.*power"),
        ("1 + mxa(x, y)", "column 5.*mxa"),
        ("max(x, y", "column 4.*not closed"),
        ("max(x,, y)", "column 7"),
        ("abs(x, y)", "column 1.*2 arguments"),
        ("x\ny $ 2", "line 2, column 3"),
        ("1e99999 x", "digits"),
        ("1e999*" * 9 + "x", "digits"),
        ("(" * 200 + "x" + ")" * 200, "limit of 100"),
        ("x" + "^+" * 5000, "limit of 100"),
        ("x+" * 1_100_000, "limit"),
        ("clip(x, 0, inf)", "column 12.*finite"),
        ("", "no expression"),
        ("1;2\n3;4", "csv"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_point_at_the_place(text, words):
    with pytest.raises(InputError, match=words):
        Function.parse(text)


@given(st.text("xy12.+-*/(),; maxbs\n", max_size=14))
def test_any_text_is_read_or_refused(text):
    try:
        assert Function.parse(text).outputs
    except InputError as error:
        assert len(str(error).splitlines()) <= 2


def test_saved_terms_keep_the_order_of_the_variables(run):
    run("compile max(y,2x) --vars y,x --out a.onnx --terms a.txt")
    result = run("verify a.onnx --against a.txt --samples 20")
    assert result.status == 0 and "in order: y, x" in result.out


def test_a_file_name_is_not_taken_for_an_expression(run):
    assert run("compile pieces.xlsx").refused("no such file")
    assert run("compile max(x,y) -o a.onnx").refused("--out")
    assert run("compile x+2.y").status == 0
