"""A slice of scripts/soundness.py, and proof that it notices a broken checker or prover."""

from types import SimpleNamespace

import pytest

import relumax
from relumax import checker
from relumax.core.equality import Proved
from scripts import soundness


def faults(trials):
    return {fault["fault"] for fault in trials.faults}


@pytest.mark.slow
def test_nothing_false_is_accepted():
    trials = soundness.run(seed=1, share=0.05)
    assert not faults(trials)
    assert trials.counts["corrupted certificates"]["rejected"] > 300
    assert trials.counts["wrong claims with the true claim's steps"]["rejected"] > 50
    assert {name.split(".")[0] for name in trials.fields} >= set(soundness.STEPS)


@pytest.mark.slow
def test_a_checker_that_skips_a_step_is_caught(monkeypatch):
    monkeypatch.setattr(checker.Proof, "nonzero_cell", lambda *_: None)
    found = faults(soundness.run(seed=1, share=0.02))
    assert "wrong claims with a complete step: ACCEPTED" in found
    assert "corrupted certificates: ACCEPTED, NOT KNOWN TO BE TRUE" in found


@pytest.mark.slow
def test_a_prover_that_agrees_to_everything_is_caught(monkeypatch):
    monkeypatch.setattr(soundness, "decide", lambda *_, **__: Proved("faith"))
    assert "mutated: builds: PROVED" in faults(soundness.run(seed=1, share=0.02))


@pytest.mark.slow
def test_random_graphs_are_proved_and_rewritten_as_they_run():
    trials = soundness.run_graphs(seed=1, share=0.01)
    assert not trials.faults
    assert trials.counts["graphs: equal pairs"]["proved"] > 15
    assert trials.counts["graphs: near pairs"]["refuted"] > 8
    assert trials.counts["graphs: rewrite"]["rewritten"] > 5
    assert trials.counts["graphs: rewrite --plain"]["rewritten"] > 5


def test_a_false_proof_and_a_wrong_rewrite_of_graphs_are_caught(monkeypatch):
    def as_the_other(source, out, **options):
        out.write_bytes(source.with_name("right.onnx").read_bytes())
        return SimpleNamespace(chain=True)

    monkeypatch.setattr(relumax, "prove", lambda *_, **__: SimpleNamespace(verdict="proved"))
    monkeypatch.setattr(relumax, "rewrite", as_the_other)
    found = faults(soundness.run_graphs(seed=1, share=0.003))
    assert "graphs: near pairs: PROVED, AND DIFFERENT" in found
    assert "graphs: rewrite: WRITTEN, AND DIFFERENT" in found
