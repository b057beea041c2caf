import json
from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import build, load_identity
from relumax.construct.catalogue import FOLDER, catalogue
from relumax.core.deadline import Deadline
from relumax.core.equality import Proved, Refuted
from relumax.core.identity import Identity, Orbit, orbit_size
from relumax.core.rational import Q
from relumax.formats.identity_file import identity_text, parse_identity
from relumax.formats.wang_basu import parse_certificate
from relumax.proving import Equality, decide
from tests.helpers import FIXTURES, exact_points, points, small_fractions

PRISM = FIXTURES / "identity-v1.json"
# Each of the 24 ways to name four inputs gives their maximum.
MAX4 = "2 MAX_4 =\n    1/12 * T[ab | cd]\n"


def written_out(identity, x):
    def value(combination):
        return sum(c * max(x[i], x[j]) for (i, j), c in combination)

    bend = abs if identity.generators else lambda v: max(v, 0)
    return value(identity.linear) + sum(w * bend(value(of)) for w, of in identity.hinges())


@st.composite
def identities(draw):
    """Mostly false ones, with or without a group."""
    n = draw(st.integers(2, 5))
    index = st.integers(0, n - 1)
    pairs = st.tuples(index, index).map(lambda pair: tuple(sorted(pair)))
    numbers = small_fractions.filter(bool).map(Q)
    sums = st.dictionaries(pairs, numbers, max_size=4).map(lambda d: tuple(sorted(d.items())))
    some = st.lists(st.permutations(range(n)).map(tuple), max_size=2).map(tuple)
    generators = draw(some | st.just(((1, 0, *range(2, n)), (*range(1, n), 0))))
    hinges = draw(st.lists(st.tuples(numbers, sums), max_size=3))
    orbits = tuple(Orbit(w, of, orbit_size(n, of, generators)) for w, of in hinges)
    return Identity(n, draw(sums), orbits, generators)


@pytest.mark.parametrize(
    "identity",
    [pytest.param(each, marks=[pytest.mark.slow] * (each.n in (8, 10))) for each in catalogue()],
    ids=lambda i: f"{i.n}-{i.hinge_count}",
)
def test_every_shipped_identity_is_proved_and_has_a_source(identity):
    assert isinstance(decide(Equality.to_max(identity), Deadline()), Proved)
    assert identity.source.startswith(f"relumax search --n {identity.n}") or identity.n == 5


@given(identities(), st.data())
def test_averaging_agrees_with_the_hinges_written_out(identity, data):
    x = [v * data.draw(st.sampled_from([1, 10**30])) for v in data.draw(points(identity.n))]
    assert identity.hinge_count == len(list(identity.hinges()))
    assert identity.evaluate_exact(x)[0] == written_out(identity, x)
    proof = decide(Equality.to_max(identity), Deadline())
    if isinstance(proof, Refuted):
        assert written_out(identity, proof.point) != max(proof.point)
    else:
        assert written_out(identity, x) == max(x)
    again = parse_identity(json.loads(identity_text(identity)))
    assert (again.linear, again.orbits) == (identity.linear, identity.orbits)


@pytest.mark.parametrize(
    "name",
    ["max5", "max6-prism", *(pytest.param(n, marks=pytest.mark.slow) for n in ("max7", "max8"))],
)
def test_a_changed_weight_is_refuted(name):
    true = load_identity(FOLDER / f"{name}.json")
    for at in 0, len(true.orbits) // 2, len(true.orbits) - 1:
        orbits = list(true.orbits)
        orbits[at] = replace(orbits[at], weight=orbits[at].weight + Q(1, 10**9))
        false = replace(true, orbits=tuple(orbits))
        x = decide(Equality.to_max(false), Deadline()).point
        assert false.evaluate_exact(x)[0] != max(x)


def test_a_kink_that_no_point_of_zeros_and_ones_shows_is_refuted():
    true = load_identity(PRISM)
    ofs = [(((0, 0), Q(c)), ((1, 1), Q(-c - 1)), ((2, 2), Q(1))) for c in (1, 2, 3)]
    extra = [Orbit(Q(w), of, 6) for w, of in zip((1, -2, 1), ofs, strict=True)]
    false = replace(true, orbits=(*true.orbits, *extra))
    assert all(
        false.evaluate_exact([m >> i & 1 for i in range(6)])[0] == (m > 0) for m in range(64)
    )
    x = decide(Equality.to_max(false), Deadline()).point
    assert written_out(false, x) != max(x)


def test_verify_gives_three_verdicts(run, tmp_path):
    proved = run("verify --json", PRISM)
    assert (proved.status, proved.json["verdict"], proved.json["hinges"]) == (0, "proved", 36)
    assert run("verify --time-limit 0", PRISM).status == 3
    (tmp_path / "a.json").write_text(PRISM.read_text().replace('[0, 2, "1/3"]', '[0, 2, "1/2"]'))
    refuted = run("verify a.json --json")
    case = refuted.json["counterexample"]["exact"]
    assert refuted.status == 1 and case["expected"] != case["actual"]
    assert run("build --n 6 --identity a.json").refused("is false")
    assert run("export a.json --out a.onnx").refused("is false")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "version"),
        ({"n": 13}, "n = 2 to 12"),
        ({"n": 9, "generators": []}, "only a sum over all permutations"),
        ({"linear": [[0, 6, "1"]]}, "outside 0..5"),
        ({"linear": [[0, 1, "one"]]}, "not a finite number"),
        ({"generators": [[0, 0, 1, 2, 3, 4]]}, "not a permutation"),
        ({"hinges": [{"weight": 1, "of": [[0, 1, 1], [2, 3, -1]], "size": 5}]}, "6 images"),
        ({"hinges": [{"of": []}]}, "weight"),
        ({"hinges": [{"of": [], "weight": 1, "bias": 1}]}, "'bias' is unknown"),
    ],
)
def test_bad_identity_files(run, tmp_path, change, words):
    (tmp_path / "a.json").write_text(json.dumps(json.loads(PRISM.read_text()) | change))
    assert run("verify a.json").refused(words)


@given(st.lists(st.text("abcd", min_size=2, max_size=2), min_size=4, max_size=4), points(4))
def test_the_published_notation_sums_over_all_namings(words, x):
    left, right = words[:2], words[2:]
    identity = parse_certificate(f"2 MAX_4 =\n -3/7 * T[{' '.join(left)} | {' '.join(right)}]")
    letters, total = sorted(set("".join(words))), 0
    for values in permutations(x, len(letters)):
        named = dict(zip(letters, values, strict=True))
        total += max(sum(max(named[a], named[b]) for a, b in side) for side in (left, right))
    assert identity.evaluate_exact(x)[0] == Fraction(-3, 14) * total


def test_certificates_as_typed(run, tmp_path):
    typed = "\ufeff# mine\r\n\r\n2 max_4 =\r\n+ 1/24 T[ab|cd]  +1/24*T[ ac | bd ]\r\n"
    for text, status in (MAX4, 0), (typed, 0), (MAX4.replace("12", "11"), 1):
        (tmp_path / "a.txt").write_text(text)
        assert run("verify a.txt").status == status
    for text, words in ("MAX_13 =", "n = 2 to 12"), (MAX4 + "T[ab | c]", "line 3"):
        (tmp_path / "a.txt").write_text(text)
        assert run("verify a.txt").refused(words)


def test_export_writes_an_identitys_network_unless_it_is_huge(run, tmp_path):
    assert run("export --out a.onnx --json", PRISM).json["hidden_layers"] == 2
    assert run("verify a.onnx --prove --samples 20").status == 0
    (tmp_path / "a.json").write_text(PRISM.read_text())
    assert run("export a.json --out a.json").refused("would replace an input")
    assert (
        run("stats a.json --json").json[0]["widths"] == run("stats a.onnx --json").json[0]["widths"]
    )
    (tmp_path / "a.txt").write_text("MAX_10 = T[aa ab bc cd de | ef fg gh hi ij]")
    assert run("export a.txt --out b.onnx").refused("too large", "2,000,000")


def test_the_planner_uses_a_users_identity_where_it_is_better(run, monkeypatch):
    from relumax.construct import request

    assert run("build --n 6 --depth 2 --json --identity", PRISM).json["unused_identities"]
    monkeypatch.setattr(request, "catalogue", lambda: ())
    network = build(14, depth=3, identities=[PRISM])
    assert network.depth == 3
    assert all(network.evaluate_exact(x) == (max(x),) for x in exact_points(14, 6))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "depth", "neurons"), [(7, 2, 2263), (19, 3, 2688)])
def test_the_shallowest_files_run_and_are_proved(run, n, depth, neurons):
    built = run(f"build --n {n} --depth min --out a.onnx --json").json
    assert built["hidden_layers"] == depth and built["neurons"] <= neurons
    assert run("verify a.onnx --prove --samples 20").status == 0


@pytest.mark.slow
def test_max_of_8_in_two_layers_runs(run):
    assert run("build --n 8 --depth min --out a.onnx --json").json["hidden_layers"] == 2
    assert run("verify a.onnx --no-prove --samples 4").status == 0


@pytest.mark.slow
def test_each_point_of_the_frontier_is_what_its_command_builds(run, tmp_path):
    rows = run("stats --n 18 --frontier --json --plot a.svg").json
    assert [row["hidden_layers"] for row in rows] == [3, 4]
    assert rows[0]["neurons"] > rows[1]["neurons"]
    for row in rows:
        assert (
            run(row["command"].removeprefix("relumax "), "--json").json["widths"] == row["widths"]
        )
    assert "<svg" in (tmp_path / "a.svg").read_text()
    text = run("stats --n 29 --frontier").out
    assert "(estimate)" in text and max(map(len, text.splitlines())) <= 80
    assert run("stats --range 3..5 --frontier").refused("--n")
