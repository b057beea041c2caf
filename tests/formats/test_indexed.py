"""Sums, indices, families, parameters and inequalities."""

import json
import math
import re
from fractions import Fraction
from itertools import combinations, permutations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relumax
from relumax import Function, InputError

PAIRS = r"\sum_{1 \le i < j \le 3} \max(x_i, x_j)"
EXCLUSION = (
    r"\max_{i \in [n]} x_i = \sum_{\emptyset \ne S \subseteq [n]} (-1)^{|S|+1} \min_{i \in S} x_i"
)


def assert_same(text, meaning):
    found, expected = Function.parse(text), Function.parse(meaning)
    assert found.variables == expected.variables
    assert relumax.prove(found, expected).verdict == "proved"


@pytest.mark.parametrize(
    "claim",
    [
        r"\max_{i=1}^{4} x_i = \max(x_1, x_2, x_3, x_4)",
        PAIRS + r" = 2 x_{(3)} + x_{(2)}",
        EXCLUSION.replace("[n]", "[5]"),
        r"\sum_{\sigma \in S_3} \max(x_{\sigma(1)}, x_{\sigma(2)}) = 2 " + PAIRS,
        r"m_{ij} = \max(x_i, x_j); \max(m_{12}, m_{34}) = \max_{i=1}^{4} x_i",
        r"\sum_{i=1}^{3} (x_{i+1} - x_i)^+ \ge x_4 - x_1",
        r"\sum_{\text{cyc}} |a - b| = 2\max(a, b, c) - 2\min(a, b, c)",
        "min(x, y) <= x <= max(x, y) = max(y, x)",
        r"n = 1; -x_1 \le n|x_1|; (x_1 \vee \dots \vee x_n) = x_1",
    ],
)
def test_claims_are_proved_as_typed_and_as_written_out(claim):
    decision = relumax.prove(claim)
    assert decision.verdict == "proved" and decision.proof.certified
    assert relumax.prove(decision.expanded[0])


MEANINGS = [
    "x1 + x3 + x5",
    "max(x1, x3, x4)",
    "x2 + 2x3",
    "x1 + x2 + x3 + min(x1, x2) + min(x1, x3) + min(x2, x3) + min(x1, x2, x3)",
    "max(x1, x2) + max(x1, x3) + max(x2, x3)",
    "2x1 + 2x2 + 2x3",
    "max(a, b + c) + max(b, c + a) + max(c, a + b)",
    "median(x1, x2, x3)",
    "x1 + x2 + x3 + x4",
    "max(x1, x2, x3, x4, x5)",
    "max(x1, x2)",
    "x1 + x2 + x3",
]


def test_each_line_of_the_manuals_table():
    manual = (Path(__file__).parents[2] / "docs" / "prove.md").read_text()
    table = manual.partition("### Indices")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.*?)` \| `(.*?)` \|", table, re.M)
    for (latex, plain), meaning in zip(rows, MEANINGS, strict=True):
        assert_same(latex, meaning)
        assert_same(plain.replace(r"\|", "|"), meaning)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("2^3 x + 4! y + binom(4,2) z - 2^-1 w", "8x + 24y + 6z - w/2"),
        (r"\binom42 x - 2^2 y + \frac{3!}{2^{2}} z", "6x - 4y + 1.5z"),
        ("(x - y)^+ - (y)_+", "relu(x - y) - relu(y)"),
        (r"x_+ - 2y_1^{+} + (z)_{+}", "relu(x) - 2relu(y1) + relu(z)"),
        (r"(x \vee y \vee -1) - (x \wedge (y + 1))", "max(x, y, -1) - min(x, y + 1)"),
        (r"\left|\sum_{i=1}^2 i|x_i - 1|\right|", "abs(abs(x1 - 1) + 2abs(x2 - 1))"),
        (r"|\sum_{i=1}^2 x_i| + |y|", "abs(x1 + x2) + abs(y)"),
        (r"\max_{i=1,\dots,2} \{x_i, -x_i\} - \min_{i=1}^1 x_i", "max(|x1|, |x2|) - x1"),
        (r"\sum_{i,j \in \{1,2\}, i \ne j} a_{ij}", "a12 + a21"),
        (r"\sum_{i \in [3] \setminus \{2\}} (x_{2i} - x_{min}) + 1", "x2 + x6 - 2x_min + 1"),
        (r"\sum_{i=1}^2 \sum_{j=1}^{i-1} x_j - \sum_{i=1}^2 y_i", "x1 - y1 - y2"),
        (r"n = 3; \frac1n \sum_{i=1}^n x_i", "(x1 + x2 + x3)/3"),
        (r"n = 1; \max(x_1, x_2, \dots, x_n) + \mathsf{MAX}_n", "2x1"),
        (r"n = 0; y + x_1 + \dots + x_n", "y"),
        (r"m_{ij} := x_i - x_j; m_{1,12} + m_{2,1}", "x2 - x12 + 0x1"),
        (r"m_{ij} := \max(x_i, x_j); y", "y"),
        ("n = 3; n(x + y)", "3x + 3y"),
        (r"\sum_{S \subseteq [2] : |S| = 1} \max_{i \in S} x_i", "x1 + x2"),
        (r"\max_{1\le i_1<i_2\le 3}(x_{i_1}+x_{i_2})", "max(x1 + x2, x1 + x3, x2 + x3)"),
        (r"\sum_{i_1=1}^2 x_{i_1}", "x1 + x2"),
        (r"n_1=2; \max(x_1,x_{n_1})+n_1", "max(x1, x2) + 2"),
        ("# variables: x_j\n" r"\sum_{i=1}^2 x_j", "2x_j"),
        (r"n = 3; x_{[1]} - 2x_{[3]}", "max(x1, x2, x3) - 2min(x1, x2, x3)"),
        ("n = 2; x_[1]", "max(x1, x2)"),
        (r"(\sum_{i=5}^6 x_{2i}) + x_2 - x_{12}", "x2 + x10 + 0x12"),
        (r"x_{1,12} - x_{11,2}", "x_1_12 - x_11_2"),
        (r"n = 2; x_1 + \dots + x_{2n}", "x1 + x2 + x3 + x4"),
        (r"n = 3; x_{n+1} + \dots + x_{2n}", "x4 + x5 + x6"),
        (r"n = 2; x_1 + x_2 + \dots + x_{2^n}", "x1 + x2 + x3 + x4"),
        (r"n = 2; \sum_{i \in \{1, 2, \dots, 2n\}} x_i", "x1 + x2 + x3 + x4"),
        (r"k = 2; x_{(k)} + 0(x_1 + x_2 + x_3)", "median(x1, x2, x3)"),
        (r"\sum_{i,j=1}^2 i x_j", "3x1 + 3x2"),
        (r"\sum_{1 \le i, j, k < 3, k \ne 1} i x_j", "3x1 + 3x2"),
        (r"\sum_{1 \le i \ne j \le 2} i x_j", "2x1 + x2"),
        (r"\sum_{\ell=1}^2 \ell (x_\ell + y_{1\ell})", "x1 + 2x2 + y11 + 2y12"),
        (r"\max\{x_i : i\in[3]\} - \min\{x_i \mid 1 \le i \le 2\}", "MAX_3(x) - min(x1, x2)"),
        (r"n = 4; x_1 \vee \dots \vee x_n", "max(x1, x2, x3, x4)"),
        (r"n = 1; x_1 \wedge x_2 \wedge \dots \wedge x_n", "x1"),
        ("n = -2; n(x)^+ + 2^n(y) + (z)/n", "-2relu(x) + y/4 - z/2"),
        ("n = 3; |n|x| - 1| + |y|n + |n|z||n", "abs(3abs(x) - 1) + 3abs(y) + 9abs(z)"),
        (r"\sum_{S \subseteq [2]} |S| x", "4x"),
        (r"n = 2; 2^{n}! x_{1} + 2^n! y", "24x1 + 24y"),
        (r"n = -1; 2^{n}_+ x_{1}", "x1/2"),
        ("2^(3!) x + 2^2^3 y", "64x + 256y"),
        (r"\sum_{i \in [2], j=1}^2 i x_j", "3x1 + 3x2"),
        (r"\sum_{i \ne j = 1}^2 i x_j", "2x1 + x2"),
        (r"k = 2; \sum_{1 \le i \le k < j \le 3} i x_j", "3x3"),
        (r"n = 0; y + \sum_{i \in \{1, \dots, n\}} x_i", "y"),
        (r"n = 3; x_{n\frac{n+1}{2}}", "x6"),
        (r"\sum_{i=1}^3 \sum_{j \in \{i+1, \dots, 3\}} x_j", "x2 + 2x3"),
        ("y_a = 2a; y_a + 1", "2a + 1"),
        ("n = 2; f(n) = n + x; f(y) + n", "x + y + 2"),
    ],
)
def test_spellings(text, meaning):
    assert_same(text, meaning)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\sum_{i=1}^3 x_i + 1", r"\(\\sum a\) \+ b, or \\sum \(a \+ b\)"),
        (r"\max_{i=1}^3 x_i - y_i", "with its binder's term"),
        (r"\max_{i=1}^3 x_i - x_{i+1}", "with its binder's term"),
        (r"\sum_{i=1}^3 (x_i) + i", "with its binder's term"),
        (r"\sum_{i=1}^3 x_i \vee y", "may end at"),
        (r"\sum_{i=1}^2 (-1)^i x_i + 1", "may end at"),
        (r"n = 2; \sum_{i=1}^2 x_{ni}", "or a product"),
        ("n = 2; 2^+n x", "or a power"),
        (r"x + y \vee z", "may bind"),
        (r"-x \vee y", "may bind"),
        (r"x \vee y \wedge z", "may bind"),
        (r"\sum_{i=1}^10 x_i", "braces"),
        (r"\sum_{i<3} x_i", "bound"),
        (r"\sum_{i=1}^2 a_{ij}", "j has no value"),
        (r"\sum_{i=1}^2 (a_{1i} + a_{2i})", "two indices, or a product"),
        (r"\sum_{1 \le i < j \le 10} a_{ij}", "several indices"),
        (r"\sum_{i \in \{1, 3, \dots, 9\}} x_i", "steps"),
        (r"\sum_{S \subset [3]} |S| x", "whole set"),
        (r"\sum_{S \subseteq [3]} \max_{i \in S} x_i", "no terms"),
        (r"\sum_{S \subseteq [3]} x_S", "no number"),
        (r"\sum_{s \in S_2} x_{s(3)}", "permutes 1 to 2"),
        (r"\sum_{i=1}^2 x_{i/2}", "whole number"),
        (r"\sum_{i=1}^2 x_{i-2}", "negative"),
        (r"\sum_{cyc} \max(a, b, t)", "may rotate"),
        (r"P = a + b + c; \sum_{cyc} \max(P, a)", "may rotate"),
        (r"x_{(1)}", "unclear among"),
        (r"x_{(1)} + x_1 + x_3", "unclear among"),
        (r"n = 2; x_n + \dots + x_1", "rising"),
        (r"m_{ij} = x_i + x_j; m_{112}", "which 2 indices"),
        (r"s_i = s_{i-1} + x_i; s_3", "start a recursion"),
        (r"s_i = s_{i+1} + x; s_3", "limit"),
        ("sum(x_i_1 for i_1 in 1..2)", "or each of its parts"),
        (r"\sum_{1 \le i_1 < i_2 \le 3} x_{i_1 i_2}", "two indices, or a product"),
        (r"\sum_{s \in S_2} \sum_{i=1}^2 x_{i s(i)}", "two indices, or a product"),
        (r"\sum_{s \in S_2} x_{s(1) s(2)}", "two indices, or a product"),
        (r"\sum_{j=1}^2 x_{1(j+1)}", "two indices, or a product"),
        (r"d = x_i - y_i; \max_{i=1}^3 d", "value for its index"),
        (r"d = x + i; \max_{i=1}^3 d", "value for its index"),
        (r"\sum_{i=1}^2 x_j", "value for its index"),
        (r"(\sum_{i=1}^2 x_{1,i}) - x_{11} - x_{12}", "may be the same"),
        (r"a_{11} = 2y; \sum_{i=1}^2 (a_{1,i} + a_{11})", "may be the same"),
        (r"\max_{j=1}^2 x_{2j} - \max(x_{21},x_{22})", "two indices, or a product"),
        (r"\max_{j=1}^2 x_{2j} - x_{11}", "two indices, or a product"),
        (r"\max_{j=1}^2 (x_{2j} + w_{1j})", "two indices, or a product"),
        (r"n=3; x_2+\dots+x_{2n}", "by 1, or by 2"),
        (r"n=3; \max(x_1, \dots, x_{2n-1})", "by 1, or by 2"),
        (r"n=3; x_2+\dots+x_{2(n+1)}", "by 1, or by 2"),
        (r"n=3; \sum_{i \in \{2, \dots, 2n\}} x_i", "by 1, or by 2"),
        (r"n=3; x_2+\dots+x_{2^n}", "as its last form"),
        (r"\max_{s \in S_2} (x_{s(1)}+\dots+x_{s(2)})", "as its last form"),
        (r"\sum_{e=1}^2 (2e-1)x_e", "exponent, or a product"),
        (r"e = 1; x_e + x_{2e+1}", "exponent, or a product"),
        (r"m=4; x_{(m-2)} - \max(x_1,x_2)", "2, or 4"),
        (r"x_{1}^- + y", r"max\(-x, 0\), or min\(x, 0\)"),
        (r"x_{[1],2}", "a rank, or hold an index"),
        (r"\sum_{i=1}^2 x[i]", "an index, or a factor"),
        ("n = 2; x/n(n + 1)", "part of the divisor"),
        (r"\max_{i=1}^2 \sum_{j=1}^i x_j + 1", "may end at"),
        (r"n = 3; -x_1 + \dots + -x_n", "rising"),
        (r"\sum_{1 \le i \ne j \ne k \le 3} x_i", "bound|unclear"),
        (r"\sum_{1 \le i, j < k \le 3} x_i", "unclear which"),
        (r"2^{2}^{3} x_{1}", "the exponent, or on the power"),
        ("n = 2; 2^n! x_1", "the exponent, or on the power"),
        (r"n = 2; x/n\frac12", "part of the divisor"),
        (r"n = 3; \sum_{i \in \{n, \dots, 1\}} x_i", "may fall"),
        (r"i = 3; \sum_{1 \le i < j \le 4} x_j", "i may be the parameter"),
        (r"k = 2; \sum_{k \in [3], j \in [3]} x_j", "k may be the parameter"),
        (r"\sum_{i=1, j=1}^2 x_j", "needs a start"),
        (r"\sum_{i=1}^2 \sum_{i=1}^3 x_i", "no range to a new index"),
        (r"\sum_{i \in 3} x_i", "a set is needed"),
        (r"\sum_{i \in [3], i \ne [2]} x_i", "do not fit"),
        (r"\sum_{S \subseteq [1001], |S| = 0} x", "at most 1,000"),
        ("sum(x for S in binom([3]))", "a set and a size"),
        ("sum(x for s in S_1001)", "no permutations"),
        ("sum(x[i], y for i in 1..2)", "one term"),
        (r"n = 1; \mathsf{MAX}_{n+1}", "size is not read"),
        (r"n = 1; \max(x_3, x_2, \dots, x_n)", "falls"),
        (r"n = 1; x_4 + \dots + x_n", "ends before it starts"),
        ("m_ij = x_i; m_ij + m_12", "one name, or a family"),
        ("3!! x", "double factorial"),
        ("9^9^9 x", "digits"),
        ("max(x, y) > x - 1", "strict"),
        (r"\sum_{S \subseteq [30]} |S| x", "1,073,741,824 terms"),
        (r"\sum_{s \in S_{100}} x_{s(1)}", r"9\.3e\+157 terms"),
        (r"\sum_{i=1}^{1000} \sum_{j=1}^{1000} x_i", "1,000,000 terms"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Function.parse(text)
    assert "column" in str(caught.value) and len(str(caught.value).splitlines()) == 2


CLAIM_5 = r"""
$$T_{a,b}(x)=\mathsf{max}\big{(} \mathsf{max}(x_{1},x_{2})+\mathsf{max}(x_{3},x_{4}),
\mathsf{max}(x_{5},x_{6})+\mathsf{max}(x_{7},x_{8}),\ldots$$

$$\ldots,\mathsf{max}(x_{4a-3},x_{4a-2})+\mathsf{max}(x_{4a-1},x_{4a}),
x_{4a+1},\ldots,x_{4a+b}\big{)}.$$

$T_{a,b+4}=\mathsf{max}(x_{i+1},x_{i+2},x_{i+3},x_{i+4},T_{a,b})$,
where
$i=4a+b$.
$$P_{1}(x) =\mathsf{max}\big{(}2T_{a,b},x_{i+1}+x_{i+2},
\mathsf{max}(x_{i+1},x_{i+3})+\mathsf{max}(x_{i+1},x_{i+4})\big{)}$$
$$=2\mathsf{max}\left(T_{a,b},\frac{x_{i+1}+x_{i+2}}{2},
\mathsf{max}\left(\frac{x_{i+1}}{2},\frac{x_{i+3}}{2}\right)+
\mathsf{max}\left(\frac{x_{i+1}}{2},\frac{x_{i+4}}{2}\right)\right),$$
"""


@pytest.mark.parametrize(("a", "b"), [(0, 1), (1, 0), (1, 1), (3, 2)])
def test_claim_5_as_the_paper_prints_it(a, b):
    text = f"a = {a}; b = {b}\n{CLAIM_5}"
    decision = relumax.prove(text)
    assert decision.verdict == "proved" and len(decision.variables) == 4 * a + b + 4
    assert relumax.prove(text.replace("b+4", "b+3")).verdict == "refuted"


def test_an_inequality_has_a_certificate(run):
    claim = "max(x, y) >= (x + y)/2"
    assert "it holds" in run("prove", claim, "--certificate", "p.json").out
    assert run("verify", "p.json", "--against", claim).status == 0
    assert run("verify", "p.json", "--against", claim.replace(">", "<")).status == 1


def test_a_refutation_names_its_values_and_the_misprint(run):
    claim = "P1 := max(x, y); P2 := min(x, y); x - 9 <= x; P1 + P3 + 7 >= x + y + 7"
    result = run("prove", claim, "--json")
    report = json.loads(result.out)
    x, y, p3 = (Fraction(report["inputs"][name]) for name in ("x", "y", "P3"))
    assert result.status == 1
    assert report["terms"] == {"P1": str(max(x, y)), "P2": str(min(x, y))}
    assert report["counterexample"]["exact"]["actual"] == [str(max(x, y) + p3 + 7)]
    assert report["counterexample"]["exact"]["expected"] == [str(x + y + 7)]
    words = " ".join(run("prove", claim).out.split())
    assert "P2 is defined and never used; used and never defined: P3." in words
    assert "input: P3=" in words and "terms: P1=" in words


@pytest.mark.parametrize(
    "text",
    ["R13 = x; |R31| = x", "R13(x) = x1; |R31(x)| = x1", r"R_{ij} = x_i - x_j; |P_{12}| = 0"],
)
def test_a_refusal_points_out_the_misprint(text):
    with pytest.raises(InputError, match=r"never defined: (R31|P12)\.$"):
        relumax.prove(text)


def test_each_case_is_proved_up_to_the_first_that_fails(run):
    cases = relumax.prove_each("n = 9; " + EXCLUSION, parameter="n", values=range(1, 5))
    assert [len(case.variables) for case in cases.values() if case] == [1, 2, 3, 4]
    claim = "sum(|x[i]| for i in 1..n) <= 3max(|x[i]| for i in 1..n)"
    result = run("prove", claim, "--for", "n=2..6", "--json", "--expand")
    report = json.loads(result.out)
    assert result.status == 1 and report["for"]["first_failure"] == 4
    assert [case["verdict"] for case in report["for"]["cases"]] == ["proved", "proved", "refuted"]
    assert "x4" in report["expanded"][0]
    assert "n = 3: proved\nn = 4: refuted" in run("prove", claim, "--for", "n=3..6").out
    assert run("prove", "|x| = |-x|", "--for", "n=1..2").refused("no side reads n")
    assert run("prove", claim, "--for", "n=3..2").refused("no values")
    assert run("prove", claim, "--for", "n=2..3", "--certificate", "p.json").refused("one case")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.data())
def test_indexed_texts_agree_with_python(data):
    n, shift = data.draw(st.integers(2, 4)), data.draw(st.integers(0, 2))
    k = data.draw(st.integers(1, n))
    point = data.draw(st.lists(st.integers(-9, 9), min_size=10, max_size=10))
    x = dict(enumerate(point, 1))
    outer, inner = (data.draw(st.sampled_from([sum, max, min])) for _ in range(2))
    f, g = outer.__name__, inner.__name__
    letters = range(1, n + 1)
    texts = [
        (
            rf"\{f}_{{i=1}}^n (-1)^i \{g}_{{j=i}}^{{n}} \binom{{j}}{{i}} x_{{2j+{shift}}}",
            f"{f}((-1)^i {g}(binom(j, i) x[2j+{shift}] for j in i..n) for i in 1..n)",
            outer(
                (-1) ** i * inner(math.comb(j, i) * x[2 * j + shift] for j in range(i, n + 1))
                for i in letters
            ),
        ),
        (
            rf"\{f}_{{1 \le i < j \le n}} (x_i - j! x_{{j+{shift}}})^+",
            f"{f}((x[i] - j! x[j+{shift}])^+ for 1 <= i < j <= n)",
            outer(
                max(x[i] - math.factorial(j) * x[j + shift], 0) for i, j in combinations(letters, 2)
            ),
        ),
        (
            rf"\{f}_{{S \subseteq [n], |S| = {k}}} \{g}_{{i \in S}} |x_i - i|",
            f"{f}({g}(|x[i] - i| for i in S) for S in binom([n], {k}))",
            outer(inner(abs(x[i] - i) for i in s) for s in combinations(letters, k)),
        ),
        (
            rf"\{f}_{{\pi \in S_n}} \{g}_{{i \in [{k}]}} i x_{{\pi(i)}}",
            f"{f}({g}(i x[p(i)] for i in [{k}]) for p in S_n)",
            outer(inner(i * x[p[i - 1]] for i in range(1, k + 1)) for p in permutations(letters)),
        ),
    ]
    latex, plain, value = data.draw(st.sampled_from(texts))
    for text in latex, plain:
        function = Function.parse(f"n = {n}; {text}", [f"x{i}" for i in x])
        assert function.evaluate_exact(point) == (value,)
