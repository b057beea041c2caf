"""Functions as values: arithmetic, calls, composition, and their text."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, InputError, Network, maximum, minimum

x, y = relumax.variables("x y")
NUMBERS = st.fractions(-4, 4, max_denominator=3)
NAMES = ["x", "y", "x1", "x_1", "x10", "t1", "T", "v1", "e", "pi", "xy", "speed", "größe", "\u03b1"]
ODD_NAMES = [
    "max",
    "inf",
    "and",
    "sum",
    "where",
    "for",
    "in",
    "n",
    "i",
    "S",
    "speed (rpm)",
    "2",
    'a"#$\\\n.b',
    "x\u00b2",
    "",
]


@st.composite
def programs(draw, names):
    """A function with several outputs, a point, and its values there by plain Python."""
    listed = draw(st.lists(st.sampled_from(names), min_size=1, max_size=4, unique=True))
    point = [draw(NUMBERS) for _ in listed]
    values = list(zip(relumax.variables(listed), point, strict=True))
    for _ in range(draw(st.integers(0, 8))):
        (f, a), (g, b) = draw(st.sampled_from(values[::-1])), draw(st.sampled_from(values))
        c = draw(NUMBERS)
        steps = [
            (maximum(f, g, c), max(a, b, c)),
            (minimum([f, c - g]), min(a, c - b)),
            (abs(f - g) / 3, abs(a - b) / 3),
            (c * f + g, c * a + b),
            (-f, -a),
        ]
        values.append(draw(st.sampled_from(steps)))
    outputs = values[-draw(st.integers(1, 2)) :]
    keep = Function.parse([f"x{k + 1}" for k in range(len(outputs))])
    return keep(*(f for f, _ in outputs)), tuple(listed), point, tuple(a for _, a in outputs)


@pytest.mark.parametrize("names", [NAMES, NAMES[:3] + ODD_NAMES], ids=["plain", "odd"])
@settings(max_examples=30)
@given(st.data())
def test_values_are_pythons_and_the_text_parses_back(names, data):
    f, listed, point, values = data.draw(programs(names))
    for each in f, Function.parse(str(f)):
        assert each.variables == listed
        assert each.evaluate_exact(point) == values


def test_text_reads_as_typed():
    assert str(2 * minimum(x, y) - abs(x - "1/3")) == "2*min(x, y) - abs(x - 1/3)"
    assert str(x) == "x  # variables: x, y"
    assert (maximum(x, y) / 2)._repr_latex_() == r"$\tfrac{1}{2}\,\max(x, y)$"
    assert relumax.variables("speed_2")[0]._repr_latex_() == r"$\mathit{speed\_2}$"
    assert Function.from_network(relumax.build(300))._repr_latex_() is None


@pytest.mark.parametrize("step", [lambda f: maximum(f + y, 1 - f), lambda f: abs(f - y)])
def test_shared_and_deep_parts_are_written_once(step):
    f = x
    for _ in range(105):
        f = step(f)
    assert len(str(f)) < 5000
    assert Function.parse(str(f))(3, "1/7") == f(3, "1/7")
    assert f._repr_latex_().count(":=") == str(f).count(":=") > 0


@pytest.mark.parametrize("names", ['{"x": ', '{"x": "y"}'])
def test_bad_true_names(names):
    with pytest.raises(InputError, match="names"):
        Function.parse(f"x + y\n# names: {names}")


@pytest.mark.parametrize("two", [2, 2.0, Fraction(2), np.int8(2), np.float32(2), np.array(2.0)])
def test_numbers_on_either_side(two):
    found = [two * x, x * two, two + x, x + two, two - x, x - two, x / two, maximum(two, x)]
    assert [f(5, two) for f in found] == [10, 10, 7, 7, -3, 3, Fraction(5, 2), 5]


def test_variables_are_joined_by_name():
    a, b = Function.parse("x10"), Function.parse("x2 - x10")
    assert (a + b).variables == (b + a).variables == ("x2", "x10")
    speed, angle = relumax.variables("speed, angle")
    assert (angle - speed)(1, 5) == 4
    assert sum([x, angle]).variables == ("speed", "angle", "x", "y")


def test_composition_replaces_all_variables_at_once():
    f = x - 2 * y
    assert relumax.prove(f(y, x), "y - 2x")
    assert relumax.prove(f(abs(y), 1), "|y| - 2")
    assert f(Function.parse("a + b; a"))([3, 4]) == 1


WRONG = [
    (lambda: x * y, "product"),
    (lambda: 1 / x, "division by a function"),
    (lambda: x / 0, "zero"),
    (lambda: x**2, "not piecewise linear"),
    (lambda: x % 2, "not piecewise linear"),
    (lambda: x + float("nan"), "finite"),
    (lambda: x + None, "finite"),
    (lambda: max(x, y), "relumax.maximum"),
    (lambda: min(0, x), "relumax.maximum"),
    (lambda: np.max([x, y]), "relumax.maximum"),
    (lambda: 1 if x else 0, "relumax.maximum"),
    (lambda: operator.eq(x + y, y + x), "relumax.prove"),
    (lambda: operator.ne(0, x), "relumax.prove"),
    (lambda: x(1), "give 2"),
    (lambda: x(y), "one for each of x, y"),
    (lambda: x(np.ones((2, 1))), "rows"),
    (lambda: maximum(x), "two or more"),
    (lambda: maximum(1, 2), "no function"),
    (lambda: maximum(x, [1, 2], [1, 2, 3]), "outputs"),
    (lambda: x + relumax.build(2), r"network\(x, y\)"),
    (lambda: relumax.build(2)(relumax.build(2)), "agree"),
    (lambda: relumax.build(2)(relumax.build(2), 1), "alone"),
    (lambda: relumax.variables("x x"), "distinct"),
    (lambda: -Function.from_pieces([[1, 2]], variables="xx"), "distinct"),
    (lambda: relumax.compile(maximum(maximum(x, y), 0) + 1, as_written=True), "merged"),
]


@pytest.mark.parametrize(("attempt", "cause"), WRONG)
def test_no_wrong_value(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_a_controller_is_clamped():
    layers = Network.from_dense([([[1, 2], [3, -1]], [0, 1]), ([[1, 1], [1, -1]], None)]).layers
    controller = Network(layers, (1, 3))
    assert controller(1, 1) == (6, 0)
    assert controller(x, 2 * x)(1, 7) == (7, 1)
    clamped = minimum(maximum(controller, -1), np.array([2, 5]))
    assert clamped(1, 2) == (2, 1)
    stacked = relumax.compile("clip(u, -1, 2); clip(v, -1, 5)")(controller)
    assert isinstance(stacked, Network)
    assert relumax.prove(stacked, clamped)


def test_a_network_is_scaled_and_negated():
    network = relumax.compile("max(a, b/3)")
    assert ((2 * network)(1, 9), (network * "1/3")(1, 9), (-network)(1, 9)) == (6, 1, -3)
    assert relumax.prove(-network, "min(-a, -b/3)")


def test_a_compiled_network_keeps_its_names():
    assert relumax.prove(x - relumax.compile("max(y, z)"), "x - max(y, z)")


@pytest.mark.parametrize("reference", [maximum(x, y), relumax.build(2)], ids=repr)
def test_what_can_be_called_is_still_proved(reference):
    assert relumax.verify(relumax.build(2), reference, prove=True).verdict == "proved"
    far_bend = maximum(x, y, x + y - 10**30)
    assert relumax.verify(far_bend, reference).verdict == "refuted"
