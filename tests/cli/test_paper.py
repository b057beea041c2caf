"""`relumax paper`, and the claims that `build` reports."""

import re
from pathlib import Path

import pytest

from relumax import Function

NINE = ["P1", "P2", "P3", "P4", "Q", "R13", "R14", "R23", "R24"]


def text_of(run, words):
    """With each definition on one line."""
    return run(f"paper {words}").out.replace("\n    ", " ")


@pytest.mark.parametrize(
    "words",
    ["claim5 --a 0 --b 0", "claim5 --a 2 --b 3", "claim6 --a 1 --b 2", "claim7 --a 9 --b 2"],
)
def test_a_claim_is_proved_with_a_certificate(run, words):
    assert run(f"paper {words} --out c.txt").status == 0
    assert run("prove c.txt --certificate c.json --json").json["verdict"] == "proved"
    assert run("verify c.json").status == 0


@pytest.mark.parametrize(
    ("words", "right", "wrong"),
    [
        ("claim4", "2 x5, x1 + x3", "2 x5, x1 + x4"),
        ("claim5 --a 1 --b 1", "- R13", "+ R13"),
        ("claim5 --a 1 --b 1", "0, 0, x6/2 + x8/2", "0, 0, x6/2 + x9/2"),
        ("claim6 --a 2 --b 2", "+ R24_R24", "- R24_R24"),
        ("claim7 --a 3 --b 2", "y3 = max(x9, x10)", "y3 = max(x9, x11)"),
    ],
)
def test_a_falsified_claim_is_refuted(run, words, right, wrong):
    text = text_of(run, words)
    assert text.count(right) == 1
    Path("c.txt").write_text(text.replace(right, wrong))
    result = run("prove c.txt --json")
    assert (result.status, result.json["verdict"]) == (1, "refuted")


def test_claim_5_has_nine_terms_of_linear_forms(run):
    _, _, *terms, equation = text_of(run, "claim5 --a 2 --b 3").splitlines()
    found = [re.fullmatch(r"(\w+) = 2 T3_4\(([x\d/+, ]+)\)", line) for line in terms]
    assert [match[1] for match in found] == NINE
    assert {len(match[2].split(",")) for match in found} == {4 * 3 + 4}
    assert equation.startswith("T2_7(x1, x2, ")


def test_claim_6_at_the_papers_second_step(run):
    text = text_of(run, "claim6 --a 3 --b 2")
    assert len(re.findall(r"(?m)^\w+ = T3_2\([x\d/+, ]+\)$", text)) == 729
    assert text.splitlines()[-1].startswith("T0_11(")


def test_the_term_is_the_papers(run):
    term = Function.parse(run("paper term --a 2 --b 1").out)
    assert term.evaluate_exact([1, 2, 4, 3, 0, 0, 0, 0, 5]) == (6,)
    assert term.evaluate_exact([1, 2, 4, 3, 9, 0, -1, -2, 5]) == (8,)
    assert term.evaluate_exact([1, 2, 4, 3, 0, 0, 0, 0, 7]) == (7,)


def test_the_screen_the_file_and_json_agree(run):
    report = run("paper claim5 --a 3 --b 2 --out c.txt --json").json
    assert report["text"] == Path("c.txt").read_text() == run("paper claim5 --a 3 --b 2").out
    assert (report["inputs"], report["file"]) == (18, "c.txt")
    assert max(map(len, report["text"].splitlines())) <= 80


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("term --a 0 --b 0", "maximum of nothing"),
        ("term --a 10 --b 0", "too large"),
        ("claim5 --a 0 --b 30", "too large"),
        ("claim6 --a 4 --b 2", "9^4 terms"),
        ("claim6 --a 1 --b 30", "too large"),
        ("claim6 --a 1 --b 0", "at least 1"),
        ("claim7 --a 0 --b 2", "no sum"),
        ("claim7 --a 10 --b 2", "too large"),
        ("claim4 --out c.tex", ".txt"),
    ],
)
def test_refusals(run, words, cause):
    assert run(f"paper {words}").refused(cause)


@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        ("--n 5", [1, 1, 1, 9]),
        ("--n 11", [10, 10, 10, 90]),
        # Q needs no second step in the first layer, which so leaves 8 * 9 + 1 = 73 terms.
        ("--n 12 --depth 3", [9 + 73, 9 + 73, 1 + 73, 73 + 9 * 73]),
        ("--n 30", [0, 0, 0, 0]),
    ],
)
def test_build_counts_the_claims_that_it_used(run, flags, counts):
    report = run(f"build --method paper {flags} --json").json
    assert report["claims_used"] == {f"claim_{i}": count for i, count in enumerate(counts, 4)}
    assert ("Claims" in report["plan"][0]) == any(counts)


def test_other_plans_report_no_claims(run):
    assert run("build --n 5 --json").json["claims_used"] is None
    assert "Claims" not in run("build --n 5").text
