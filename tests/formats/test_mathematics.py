"""Equations, definitions, bars, ranges, ranks and LaTeX."""

import statistics
from dataclasses import dataclass
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, InputError
from relumax.core.rational import MAX_DIGITS

PLAIN = """M(x) = 0.5(P_1(x) + ... + P_4(x) + Q(x)
           - R_13(x) - R_14(x) - R_23(x) - R_24(x)),
where
P_1(x) = max(max(2x5, x1 + x2), max(x1, x3) + max(x1, x4))
       = max(2x5, x1 + x2, 2x1, x1 + x3, x1 + x4, x3 + x4),
P_2(x) = max(max(2x5, x1 + x2), max(x2, x3) + max(x2, x4)),
P_3(x) = max(max(2x5, x3 + x4), max(x3, x1) + max(x3, x2)),
P_4(x) = max(max(2x5, x3 + x4), max(x4, x1) + max(x4, x2)),
Q(x) = max(2x5, max(x1 + x2, x3 + x4)),
R_13(x) = max(max(2x5, x1 + x3), max(x1 + x2, x3 + x4)),
R_14(x) = max(max(2x5, x1 + x4), max(x1 + x2, x3 + x4)),
R_23(x) = max(max(2x5, x2 + x3), max(x1 + x2, x3 + x4)),
R_24(x) = max(max(2x5, x2 + x4), max(x1 + x2, x3 + x4)).
"""
LATEX = r"""$$M(x) =0.5\big{(}P_{1}(x)+P_{2}(x)+P_{3}(x)+P_{4}(x)+Q(x)$$ (2)

$$\qquad\qquad-R_{13}(x)-R_{14}(x)-R_{23}(x)-R_{24}(x)\big{)},$$

where
"""
for line in PLAIN.splitlines()[3:]:
    typeset = line.replace("max", r"\mathsf{max}").replace("R_", "R_{").replace("P_", "P_{")
    if not line.startswith("Q"):
        typeset = typeset.replace("(x)", "}(x)")
    for index in "12345":
        typeset = typeset.replace(f"x{index}", f"x_{{{index}}}")
    LATEX += f"\n$${typeset}$$\n"


@pytest.mark.parametrize(
    "text",
    [PLAIN, PLAIN + "MAX_5(x) = M(x)", LATEX, LATEX + "\nClaim 4.\n\n$\\mathsf{MAX}_{5}=M$."],
    ids=["plain", "plain claim", "latex", "latex claim"],
)
def test_equation_2_is_proved_and_a_misprint_is_not(text, tmp_path):
    path = tmp_path / "two.txt"
    path.write_text(text)
    assert relumax.prove(path).verdict == "proved"
    assert relumax.prove(text.replace("0.5", "0.4")).verdict == "refuted"


def test_a_false_link_of_a_definition_refutes_the_whole():
    text = PLAIN.replace("2x1,", "3x1,")
    for right in None, "max(x1, ..., x5)":
        decision = relumax.prove(text, right)
        assert decision.verdict == "refuted"
        assert "line 5" in decision.notes[-1]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("max(x,y) + min(x,y) = x + y", "proved"),
        ("max(x,y) - min(x,y) = x + y", "refuted"),
        ("|x| = max(x, -x) = relu(x) + relu(-x)", "proved"),
        ("|x| = max(x, -x) = relu(x)", "refuted"),
        ("|x| = |-x|; |y| = y", "refuted"),
        ("x == y", "refuted"),
        ("x = relu(x) - relu(-x)", "proved"),
        ("1 + 1 = 2", "proved"),
        ("0 = x", "refuted"),
        ("m(a, b) = max(a, b)\nm(a, b) = m(b, a)", "proved"),
    ],
)
def test_claims(claim, verdict):
    assert relumax.prove(claim).verdict == verdict


def test_a_claim_takes_no_other_side():
    with pytest.raises(InputError, match="alone"):
        relumax.prove("|x| = x", "x")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("||x| - 2|y - 1||", "abs(abs(x) - 2abs(y - 1))"),
        ("|x - 2|y|| - |x - 2| - |y|", "abs(x - 2abs(y)) - abs(x - 2) - abs(y)"),
        ("max{x1, \u2026, x4}", "max(x1, x2, x3, x4)"),
        ("max(0, x1, x2, ..., x3)", "max(0, x1, x2, x3)"),
        ("|x1 + ... + x3| + |y|", "abs(x1 + x2 + x3) + abs(y)"),
        ("2|x1 - y1| + ... + 2|x3 - y3|", "2abs(x1 - y1) + 2abs(x2 - y2) + 2abs(x3 - y3)"),
        ("MIN_3(y) + MAX2(a, b)", "min(y1, y2, y3) + max(a, b)"),
        ("median(median, P1, max5)", "kth_largest(2, max5, P1, median)"),
        ("2P + P\nP = m(y, x) + 1\nm(x, y) = x - 2y", "3y - 6x + 3"),
        ("P := x + y", "x + y"),
        (r"\tfrac12\left|x_1 - x_{12}\right| + \frac{\frac x3}{2}", "abs(x1 - x12)/2 + x/6"),
        (r"$2 \cdot \operatorname{max}\{x_1,\,\ldots, x_3\}$.", "2max(x1, x2, x3)"),
        (r"\min\Bigl(\lvert\alpha\rvert, 2[y_{i,j}]\Bigr)", "min(abs(\u03b1), 2y_i_j)"),
        (r"\begin{align*} f(x) &= x_1 + \\ & \quad x_2 \end{align*}", "x1 + x2"),
    ],
)
def test_spellings(text, meaning):
    found, expected = Function.parse(text), Function.parse(meaning)
    assert found.variables == expected.variables
    assert relumax.prove(found, expected).verdict == "proved"


DOUBLING = "f0(a) = |a|\n" + "".join(f"f{i + 1}(a) = f{i}(a) + f{i}(-a)\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("|x| = x", "relumax prove"),
        ("x = y", "definition or a claim"),
        ("mx(x, y) = x\n|x| = |-x|", "definition or a claim"),
        ("a = b\nm(a) = a\nm(x) = x", "definition or a claim"),
        ("P = Q + 1\nQ = P\nP", "by itself"),
        ("f(a) = f(a - 1)\nf(x)", "by itself"),
        ("f(x) = x1\ng(x) = x2", "both f and g"),
        ("|x| = x\ny", "beside an equation"),
        ("P = x := y", "inside a chain"),
        ("# variables: x, P\nP := x; P", "listed as a variable"),
        ("f(a) = a + a(x); f(y)", "is a parameter"),
        ("max + 1", "is a function"),
        ("|x, y|", "where bars are unclear"),
        ("2x := y", "new name"),
        ("P = x\nf(x) = P + x\nf(y)", "variable, or this line's parameter"),
        ("P(x) = x1\nP(y)", "takes no values"),
        ("P(x) = x1\nP(x) + x", "also one of them"),
        ("m(a, b) = a\nm(x)", "Give it 2"),
        ("m(a, b) = a = b\nm(x, y)", "chain"),
        ("P := x\n-y", "continue"),
        ("max(x1, x3, ..., x9)", "by 1, or by 2"),
        ("max(x5, ..., x1)", "rising index"),
        ("y - x1 + ... + x5", "rising index"),
        ("x1 + ... + x5/5", "rising index"),
        ("max(x1, ..., x99999)", "limit"),
        ("x1 ... x5", "both sides"),
        ("|2|-x|-3|", "unexpected"),
        ("2 & x", "unexpected"),
        ("$2x", "no partner"),
        ("max{x, y)", "}"),
        ("kth_largest(3, x, y)", "from 1 to"),
        ("median(x1, ..., x201)", "limit"),
        (r"\max(x_12, 0)", "braces"),
        (r"2\frac12 x", "mixed number"),
        (r"\frac{x}", "lacks"),
        (r"\max_i x_i", "index"),
        (r"x_{n+1}", "n has no value"),
        (r"\sqrt{x}", "sqrt is not read"),
        (r"$2{x + y}$", "unexpected"),
    ],
)
def test_refusals_give_the_place_the_cause_and_a_remedy(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Function.parse(text)
    assert "column" in str(caught.value)
    assert len(str(caught.value).splitlines()) == 2


def test_named_terms_cannot_grow_a_number_without_limit():
    longest = 2 ** (3 * MAX_DIGITS - 1)
    assert Function.parse(f"A = {longest} x; A").evaluate_exact([1]) == (longest,)
    with pytest.raises(InputError, match="too many digits"):
        Function.parse(f"A = {longest} x; B = A + A; B")


def test_expansion_is_limited(monkeypatch):
    monkeypatch.setattr("relumax.formats.text.evaluator.MAX_EXPANSION", 1000)
    with pytest.raises(InputError, match="expand past"):
        Function.parse(DOUBLING + "f30(x)")


def test_ranks_are_small():
    assert relumax.compile(Function.parse("kth_largest(2, x1, ..., x5)")).neurons <= 23
    assert len(Function.parse("median(x1, ..., x41)").gates) < 41**2


@dataclass(frozen=True)
class Written:
    plain: str
    latex: str
    value: Fraction


POINT = {"x1": Fraction(3, 7), "x2": Fraction(-5, 2), "x12": Fraction(11, 3)}
LEAVES = [Written(name, f"x_{{{name[1:]}}}", value) for name, value in POINT.items()]


@st.composite
def compound(draw, inner):
    parts = draw(st.lists(inner, min_size=2, max_size=4))
    a, b = parts[:2]
    k = draw(st.integers(1, len(parts)))
    plain, latex = ", ".join(p.plain for p in parts), r",\,".join(p.latex for p in parts)
    values = [part.value for part in parts]
    choices = [
        Written(f"max{{{plain}}}", rf"\max\left\{{{latex}\right\}}", max(values)),
        Written(f"min({plain})", rf"\mathsf{{min}}\big{{(}}{latex}\big{{)}}", min(values)),
        Written(f"median({plain})", rf"\mathrm{{median}}({latex})", statistics.median(values)),
        Written(f"kth_largest({k}, {plain})", f"kth_largest({k}, {latex})", sorted(values)[-k]),
        Written(f"{k}|{a.plain}|", rf"{k}\left|{a.latex}\right|", k * abs(a.value)),
        Written(f"|{a.plain}|", f"|{a.latex}|", abs(a.value)),
        Written(f"({a.plain})/{k}", rf"\frac{{{a.latex}}}{k}", a.value / k),
        Written(f"{a.plain} + {b.plain}", f"{a.latex}+{b.latex}", a.value + b.value),
        Written(f"d({a.plain}, {b.plain})", f"d({a.latex}, {b.latex})", a.value - 2 * b.value),
    ]
    return draw(st.sampled_from(choices))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.recursive(st.sampled_from(LEAVES), compound, max_leaves=10))
def test_values_agree_with_python(written):
    for text in written.plain, written.latex:
        function = Function.parse(f"{text}\nd(x2, x1) := x2 - 2x1", list(POINT))
        assert function.evaluate_exact(list(POINT.values())) == (written.value,)


def test_square_brackets_in_latex_are_no_identity_notation(tmp_path):
    path = tmp_path / "claim.txt"
    path.write_text(r"2\left[x + y\right] = 2x + 2y")
    assert relumax.prove(path).verdict == "proved"
