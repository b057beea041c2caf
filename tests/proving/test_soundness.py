"""A slice of scripts/soundness.py, and proof that it notices a broken checker or prover."""

import random
from types import SimpleNamespace

import pytest

import relumax
from relumax import checker
from relumax.core.equality import Proved
from relumax.proving import zonotopes
from scripts import distance_trials, soundness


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


@pytest.mark.slow
def test_no_difference_passes_a_proved_bound():
    trials = soundness.run_distances(seed=1, share=0.03)
    assert not faults(trials)
    assert trials.counts["distances: near pairs"]["held, within 10%"] > 50
    assert trials.counts["distances: float32 as it runs"]["held"] > 2
    assert trials.counts["distances: certificates, to the plain checker"]["accepted"] > 10
    assert trials.counts["corrupted certificates"]["rejected"] > 50
    assert {name.split(".")[0] for name in trials.fields} >= set(soundness.BOUND_STEPS)


def results(trial, count, *more):
    found = set()
    for seed in range(count):
        trial(random.Random(seed), lambda kind, result, *_: found.add(result), *more)
    return found


def test_a_broken_enclosure_is_caught(monkeypatch):
    monkeypatch.setattr(zonotopes, "_change_of_larger", lambda a, b, da, db: da or db)
    assert distance_trials.FAULT in results(distance_trials.try_exact_pair, 20)


@pytest.mark.slow
def test_a_bound_that_forgets_the_rounding_of_a_run_is_caught(monkeypatch, tmp_path):
    for name in "float16", "float32":
        monkeypatch.setitem(checker.FLOATS, name, checker.FLOATS["float64"])
    found = results(distance_trials.try_model_as_run, 4, tmp_path / "model.onnx")
    assert distance_trials.FAULT in found


@pytest.mark.slow
def test_a_checker_that_trusts_a_margin_is_caught(monkeypatch):
    monkeypatch.setattr(checker, "farthest", lambda *_: 0)
    trials = soundness.Trials(random.Random(1))
    trials.corruptions(list(soundness.bound_certificates()), 150)
    assert "corrupted certificates: ACCEPTED, NOT KNOWN TO BE TRUE" in faults(trials)
