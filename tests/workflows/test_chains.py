"""A definition such as P = a = b is compiled once its links are proved."""

from pathlib import Path

import pytest

import relumax

CHAIN = "P = max(x, y) = y + relu(x - y) = x + relu(y - x)\nP + abs(x)"
FALSE = "P = max(x, y) = y + relu(x - y)\nQ = abs(x) = max(x, -x) = relu(x)\nP + Q"
P1 = "P := max(max(2x5, x1+x2), max(x1,x3) + max(x1,x4)) = max(2x5,x1+x2,2x1,x1+x3,x1+x4,x3+x4)"


def test_a_true_chain_is_compiled(run):
    Path("f.txt").write_text(CHAIN)
    assert "equations are proved" in run("compile f.txt --out f.json").text
    for network in relumax.load("f.json"), relumax.compile(CHAIN):
        assert network.evaluate_exact([-2, 5]) == (7,)


def test_a_chain_keeps_the_brackets_of_its_first_form():
    assert relumax.compile(P1, as_written=True).depth == 2


def test_a_false_link_is_named(run):
    assert run("compile --out f.json", FALSE).refused("line 2, column 25", "differ")
    assert not Path("f.json").exists()
    with pytest.raises(relumax.InputError, match="line 2, column 25"):
        relumax.compile(FALSE)


def test_a_chain_that_is_not_proved_in_time_is_refused(run, monkeypatch):
    monkeypatch.setattr("relumax.workflows.compiling.PROOF_SECONDS", 1e-9)
    assert run("compile", CHAIN).refused("not proved")


def test_an_equation_alone_is_no_function(run):
    assert run("compile", "max(x, y) == y + relu(x - y)").refused("is an equation")
