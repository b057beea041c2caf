import json
import signal
import subprocess
import sys
import time

import pytest

from relumax import load_identity, prove
from relumax.core.equality import Undecided
from relumax.core.identity import MAX_N
from relumax.searching import candidates, kinks, stage
from relumax.searching import space as defaults
from relumax.searching.symmetry import Group, whole_group

QUICK = "--steps 30 --candidates 500 --jobs 1 --out a.json --json"


def is_proved(path):
    return prove(path).verdict == "proved"


@pytest.mark.parametrize("n", [4, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 5))])
def test_the_recorded_command_finds_the_same_identity(run, tmp_path, n):
    assert run(f"search --n {n} --rounds 2 {QUICK}").status == 0
    found = load_identity(tmp_path / "a.json")
    assert is_proved(tmp_path / "a.json")
    assert run(found.source.removeprefix("relumax "), "--out", "b.json").status == 0
    assert load_identity(tmp_path / "b.json").orbits == found.orbits


@pytest.mark.slow
def test_max_of_6_with_at_most_66_hinges(run, tmp_path):
    result = run("search --n 6 --group 1,2,3,4,5,0 --seed 13 --rounds 1 --out a.json --json")
    assert result.json["hinges"] <= 66 and is_proved(tmp_path / "a.json")


@pytest.mark.slow
def test_dyadic_weights_on_chosen_pairs(run, tmp_path):
    run(f"search --n 5 --weights dyadic --pairs 01,02,12,03,04,34 --rounds 3 {QUICK}")
    found = load_identity(tmp_path / "a.json")
    assert found.dyadic and found.comparisons <= 6 and is_proved(tmp_path / "a.json")


@pytest.mark.slow
def test_it_resumes_and_never_gets_worse(run, tmp_path):
    run(f"search --n 5 --rounds 2 {QUICK}")
    first = load_identity(tmp_path / "a.json")
    assert run(f"search --n 5 --rounds 1 {QUICK}").json["resumed"]
    assert json.loads((tmp_path / "a.json").read_text())["next_seed"] == 3
    assert stage.price(load_identity(tmp_path / "a.json")) <= stage.price(first)
    before = (tmp_path / "a.json").read_bytes()
    assert run(f"search --n 4 {QUICK}").refused("a.json exists")
    assert (tmp_path / "a.json").read_bytes() == before


@pytest.mark.parametrize("words", ["--k 1 --rounds 1", "--time-limit 0"])
def test_finding_nothing_is_undecided(run, tmp_path, words):
    result = run(f"search --n 6 {words} {QUICK}")
    assert (result.status, result.json["hinges"]) == (3, None)
    assert not list(tmp_path.iterdir())


def test_the_defaults_are_those_of_the_manual():
    assert [defaults.default_k(n) for n in (6, 7, 8, 9)] == [4, 4, 3, 4]
    assert [defaults.default_loops(n) for n in (6, 7, 9, 10)] == [True, False, True, False]
    assert [defaults.default_seconds(n) for n in (6, 7)] == [100, 1800]
    assert defaults.MAX_N <= MAX_N


def test_nothing_is_kept_without_a_proof(monkeypatch):
    space = defaults.Space(4, 2, True, 100, 5)
    assert stage.run_stage(space, stage.Stage(0)).identity
    monkeypatch.setattr(stage, "decide", lambda *_: Undecided("", ""))
    assert stage.run_stage(space, stage.Stage(0)) == (None, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.slow
def test_ctrl_c_keeps_the_best(tmp_path):
    command = [sys.executable, "-m", "relumax", "search", "--n", "5", *QUICK.split()]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "a.json").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["interrupted"]) == (0, True)
    assert all(line.startswith(b"found ") or b"s left" in line for line in err.splitlines())
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]
    assert is_proved(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--n 11", "3<=x<=10"),
        ("--n 9 --pairs 01,02", "all permutations and all pairs"),
        ("--n 9 --group 1,0,2,3,4,5,6,7,8", "all permutations and all pairs"),
        ("--n 5 --group 1,2,0", "does not permute"),
        ("--n 5 --pairs 01,17", "(1, 7)"),
        ("--n 5 --pairs ab", "by their numbers"),
        ("--n 5 --pairs 01,02 --group full", "does not map"),
        ("--n 5 --time-limit -1", "time limit"),
    ],
)
def test_bad_options(run, words, cause):
    assert run(f"search {words} --out a.json").refused(cause)


def test_a_system_past_the_limit_is_refused_or_ends_the_round(monkeypatch):
    space = defaults.Space(5, k=2, loops=True, candidates=50, steps=5)
    later = stage.Stage(0, 1, stage.run_stage(space, stage.Stage(0)).identity)
    assert stage.run_stage(space, later).identity
    monkeypatch.setattr(kinks, "_MAX_ENTRIES", 1)
    assert stage.run_stage(space, later) == (None, False)
    with pytest.raises(kinks.SystemTooLarge, match="larger --group"):
        stage.run_stage(space, stage.Stage(0))


def test_too_many_orbits_end_the_round_before_their_system_is_built(monkeypatch):
    space = defaults.Space(5, k=2, loops=True, candidates=50, steps=5)
    later = stage.Stage(0, 1, stage.run_stage(space, stage.Stage(0)).identity)
    monkeypatch.setattr(stage, "_MAX_SUPPORT", 0)
    monkeypatch.delattr(stage, "_system")
    assert stage.run_stage(space, later) == (None, False)


@pytest.mark.parametrize("loops", [False, True])
def test_all_orders_at_once_give_the_kinks_of_listed_ones(loops):
    """These generators give every permutation too, but the search lists them: none is a swap."""
    vectors = candidates.patterns(5, 3, loops)[:200]
    listed = Group(5, ((1, 2, 3, 4, 0), (1, 2, 3, 0, 4)))
    assert (listed.order, listed.is_whole) == (120, False)
    ours, theirs = (kinks.kinks(group, vectors) for group in (whole_group(5), listed))
    # The kinks may come in another order, which these products do not see.
    assert ours.matrix.nnz
    assert not (ours.matrix @ ours.matrix.T != theirs.matrix @ theirs.matrix.T).nnz


@pytest.mark.slow
def test_max_of_9(run, tmp_path):
    words = "--no-loops --candidates 4000 --steps 1 --rounds 1 --jobs 1"
    result = run(f"search --n 9 {words} --out a.json --json")
    assert result.json["orbits"] < 250 and result.json["comparison"] == "dearer"
    assert is_proved(tmp_path / "a.json")
