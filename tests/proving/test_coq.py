import re
import shutil
import subprocess

import pytest

from relumax import build, checker, compile
from relumax.coq import cells, coq_text
from relumax.core.deadline import Deadline
from relumax.core.domain import Domain
from relumax.core.equality import Equality
from relumax.core.equation_2 import EQUATION_2
from relumax.core.errors import Refusal
from relumax.formats.text.expression import parse
from relumax.proving import decide

needs_coq = pytest.mark.skipif(not shutil.which("coqc"), reason="coqc is not installed")

AXIOMS_OF_THE_REALS = {
    "ClassicalDedekindReals.sig_forall_dec",
    "FunctionalExtensionality.functional_extensionality_dep",
}


def certificate_of(equality):
    return decide(equality, Deadline(120), needs_certificate=True).certificate


def of_build(n, **request):
    return certificate_of(Equality.to_max(build(n, **request)))


def by_hand(variables, left, right, step, **more):
    def side(nodes, outputs):
        return {"variables": variables, "nodes": nodes, "outputs": outputs}

    head = {"format": checker.FORMAT, "version": checker.VERSION}
    return {**head, "left": side(*left), "right": side(*right), "steps": [{"step": step}], **more}


def sorted_pair(step, variables=("a", "b")):
    """ReLU(max) + ReLU(min) = ReLU(a) + ReLU(b), and ReLU(max - mean) = max - mean."""
    a, b, above_mean = {"0": "1"}, {"1": "1"}, {"2": "1", "0": "-1/2", "1": "-1/2"}
    nodes = [[a, b], [a, b, {}], [{}, a | b | {"2": "-1"}], [{}, above_mean]]
    left = nodes, [{"3": "1", "4": "1"}, {"5": "1"}]
    right = [[a, b], [a, {}], [b, {}]], [{"3": "1", "4": "1"}, above_mean]
    return by_hand(list(variables), left, right, step)


def coqc(text, folder):
    (folder / "proof.v").write_text(text)
    command = ["timeout", "300", "coqc", "proof.v"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def assert_accepted(certificate, folder):
    checker.Checker().check(certificate)
    text = coq_text(certificate)
    assert not re.search(r"Admitted|admit|Axiom|Parameter|Hypothes|Variable", text)
    assert text.endswith("Print Assumptions equal.\n")
    result = coqc(text, folder)
    assert (result.returncode, result.stderr) == (0, "")
    heading, *listed = re.findall(r"^\S+", result.stdout, re.MULTILINE)
    assert heading == "Axioms:"
    assert set(listed) == AXIOMS_OF_THE_REALS


def assert_rejected(text, folder):
    result = coqc(text, folder)
    assert result.returncode == 1
    assert "Tactic failure" in result.stderr or "true = true" in result.stderr


@pytest.mark.slow
@needs_coq
@pytest.mark.parametrize("n", [5, 11, 29])
def test_default_builds(n, tmp_path):
    assert_accepted(of_build(n), tmp_path)


@pytest.mark.slow
@needs_coq
def test_the_papers_network(tmp_path):
    assert_accepted(of_build(5, method="paper"), tmp_path)


@pytest.mark.slow
@needs_coq
def test_equation_2(tmp_path):
    assert_accepted(certificate_of(Equality.to_max(parse([EQUATION_2], None))), tmp_path)


@pytest.mark.slow
@needs_coq
@pytest.mark.parametrize(
    ("left", "right", "box"),
    [
        ("abs(a + b) + abs(a - b)", "2 * max(abs(a), abs(b))", None),
        ("max(a, 1 - b/3, min(2*a, b) - 7)", "max(a, 1 - b/3)", (-1, 2)),
        ("max(a, b) + abs(a)", "2*a + 1 - b", [(2, 3), (1, 1)]),
    ],
)
def test_cells(left, right, box, tmp_path):
    domain = Domain.box(box, 2) if box else None
    certificate = certificate_of(Equality(parse([left], None), parse([right], None), domain))
    assert certificate["steps"][-1] == {"step": "cells"}
    assert_accepted(certificate, tmp_path)


@pytest.mark.slow
@needs_coq
def test_rules_about_values_with_biases(tmp_path):
    source = parse(["max(relu(a - b + 1) + relu(2b - c), abs(c) - 3, min(a, b)/3, d); a"], None)
    certificate = certificate_of(Equality(compile(source, depth=99), source))
    assert "instance" in {step["step"] for step in certificate["steps"]}
    assert_accepted(certificate, tmp_path)


@pytest.mark.slow
@needs_coq
@pytest.mark.parametrize("step", ["cells", "walls", "orders"])
def test_several_outputs(step, tmp_path):
    assert_accepted(sorted_pair(step), tmp_path)


@pytest.mark.slow
@needs_coq
def test_a_wrong_weight_in_the_statement_fails(tmp_path):
    text = coq_text(of_build(5))
    wrong, changes = re.subn(r"(Definition left_17 .*?)1/2", r"\g<1>1/3", text, count=1)
    assert changes == 1
    assert_rejected(wrong, tmp_path)


@pytest.mark.slow
@needs_coq
@pytest.mark.parametrize("step", ["cells", "orders"])
def test_a_false_claim_fails(step, tmp_path):
    certificate = sorted_pair(step)
    certificate["right"]["outputs"][0] = {"4": "1"}
    assert_rejected(coq_text(certificate), tmp_path)


def test_the_statement_reads_as_the_claim():
    left = [[{}, {"0": "-1/2", "bias": "3"}]], [{"1": "2"}]
    domain = [{"0": "-1", "bias": "6"}]
    text = coq_text(by_hand(["t"], left, ([], domain), "cells", domain=domain))
    assert "Definition left_1 (x : input) := Rmax 0 (- (1/2 * x.[1]) + 3)." in text
    assert "0 <= - (x.[1]) + 6 ->\n  2 * left_1 x = - (x.[1]) + 6." in text


def test_variable_names_do_not_reach_coq():
    assert coq_text(sorted_pair("cells", ["*) Admitted.", "fun"])) == coq_text(sorted_pair("cells"))


def test_refusals_name_the_remedy(monkeypatch):
    averaged = sorted_pair("orders")
    averaged["left"]["average_over"] = [[1, 0]]
    heavy = sorted_pair("cells")
    heavy["left"]["nodes"] *= 10_000
    monkeypatch.setattr(cells, "_MAX_LOOKS", 1)
    for certificate, cause in [
        (averaged, "averaged"),
        (heavy, "weights"),
        (sorted_pair("orders", "abcdefgh"), "7 variables in order"),
        (sorted_pair("cells"), "cells"),
    ]:
        with pytest.raises(Refusal, match=rf"(?s){cause}.*\.json"):
            coq_text(certificate)
