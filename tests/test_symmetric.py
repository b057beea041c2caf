"""Identities that are sums over all permutations, against those sums written out."""

import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relumax
from relumax import checker
from relumax.construct.catalogue import FOLDER
from relumax.core.identity import all_pairs
from relumax.core.isomorphism import normal_form
from tests.helpers import FIXTURES, small_fractions
from tests.typesetting import typeset

NINE = FOLDER / "max9.json"
# Each of the 24 ways to name four inputs gives their maximum.
MAX4 = {"n": 4, "terms": [{"coefficient": "1/24", "pair": [[[1, 2]], [[3, 4]]]}]}


def saved(folder, document, encoding="utf-8"):
    path = folder / "a.json"
    path.write_text(json.dumps(document), encoding=encoding)
    return path


def summed(document, x):
    """The format's definition, with every permutation listed. `x` holds small integers."""
    images = np.array(x)[np.array(list(permutations(range(len(x)))))].T
    maxima = {(i + 1, j + 1): np.maximum(images[i], images[j]) for i, j in all_pairs(len(x))}
    total = 0
    for term in document["terms"]:
        left, right = (
            sum((maxima[min(pair), max(pair)] for pair in side), 0 * images[0])
            for side in term["pair"]
        )
        total += Fraction(term["coefficient"]) * int(np.maximum(left, right).sum())
    return total


@st.composite
def documents(draw):
    """Sides may be empty, unequal in length, or repeat a pair."""
    n = draw(st.integers(2, 5))
    side = st.lists(st.lists(st.integers(1, n), min_size=2, max_size=2), max_size=3)
    term = {"coefficient": small_fractions.map(str), "pair": st.tuples(side, side)}
    return {"n": n, "terms": draw(st.lists(st.fixed_dictionaries(term), max_size=3))}


@given(documents(), st.data())
def test_a_file_of_ruess_et_al_means_its_sum(tmp_path, document, data):
    x = data.draw(st.lists(st.integers(-9, 9), min_size=document["n"], max_size=document["n"]))
    path = saved(tmp_path, document)
    identity = relumax.load_identity(path)
    assert identity.evaluate_exact(x) == (summed(document, x),)
    assert identity.hinge_count == len({of for _, of in identity.hinges()})

    relumax.save_identity(identity, tmp_path / "b.json", format="ruess")
    assert summed(json.loads((tmp_path / "b.json").read_text()), x) == summed(document, x)

    decision = relumax.prove(path)
    at = [int(v * 2**40) for v in x] if decision else decision.counterexample.input
    assert (identity.evaluate_exact(at) == (max(at),)) == bool(decision)


@given(st.data())
def test_the_normal_form_names_and_counts_an_orbit(data):
    n = data.draw(st.integers(2, 6))
    coefficients = st.sampled_from([1, -1, 1, -1, 2])
    of = data.draw(st.dictionaries(st.sampled_from(all_pairs(n)), coefficients, max_size=6))

    def image(move, sign):
        moved = ((tuple(sorted((move[i], move[j]))), sign * c) for (i, j), c in of.items())
        return tuple(sorted(moved))

    orbit = {frozenset({image(move, 1), image(move, -1)}) for move in permutations(range(n))}
    form, size = normal_form(n, of.items())
    assert size == len(orbit) and any(form in both for both in orbit)
    assert normal_form(n, image(data.draw(st.permutations(range(n))), -1)) == (form, size)


def test_every_command_that_takes_an_identity_takes_that_format(run, tmp_path):
    saved(tmp_path, MAX4)
    assert run("verify a.json --json").json["orbits"] == 1
    assert run("prove a.json max(x1,x2,x3,x4) --box 0..1").status == 0
    assert run("build --n 8 --identity a.json").status == 0
    assert run("compile a.json").status == 0
    widths = run("export a.json --out a.onnx --json").json["widths"]
    assert run("stats a.json --json").json[0]["widths"] == widths
    assert run("identity a.json --json").json["widths"] == widths
    assert run("search --n 4 --out a.json").refused("would be rewritten")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_that_format_as_other_tools_save_it(tmp_path, encoding):
    terms = [{"pair": [[[2.0, 1.0]], [["3", 4]]], "coefficient": c} for c in (0.5, " -11/24")]
    assert relumax.prove(saved(tmp_path, {"terms": terms, "n": "4"}, encoding))


@pytest.mark.parametrize(
    ("term", "words"),
    [
        (
            {"coefficient": 1, "pair": [[[0, 1]], [[2, 3]]]},
            "term 2: the pair [0, 1] is outside",
        ),
        ({"coefficient": 1, "pair": [[[1, 2]], [[3, 4]], [[1, 3]]]}, "a list of 2"),
        ({"coefficient": 1, "pair": [[1, 2], [3, 4]]}, "a maximum is 1"),
        ({"coefficient": 1, "pair": [[[1, 2, 3]], [[4, 4]]]}, "a list of 2"),
        ({"coefficient": 1, "pair": [[[1, 2.5]], [[4, 4]]]}, "whole number"),
        ({"coefficient": 1, "pair": ["12", "34"]}, "a side"),
        ({"coefficient": "1/0", "pair": [[], []]}, "not a finite number"),
        ({"coefficient": True, "pair": [[], []]}, "no number"),
        ({"coefficient": 1, "pair": [[], []], "times": 2}, "'times' is unknown"),
        ({"pair": [[], []]}, '"coefficient"'),
    ],
)
def test_a_bad_term_is_named(run, tmp_path, term, words):
    saved(tmp_path, {"n": 4, "terms": [*MAX4["terms"], term]})
    assert run("verify a.json").refused(words)


def test_a_key_that_might_change_the_sum_is_refused(run, tmp_path):
    saved(tmp_path, MAX4 | {"scale": 2})
    assert run("verify a.json").refused("'scale' is unknown")


def test_a_certificate_is_not_about_a_file_that_only_has_the_same_average(run, tmp_path):
    def identity(linear, weight, size):
        hinge = {"weight": weight, "of": [[0, 0, 1], [1, 1, -1]], "size": size}
        saved(tmp_path, {"n": 2, "generators": [[1, 0]], "linear": linear, "hinges": [hinge]})

    mean = [[0, 0, "1/2"], [1, 1, "1/2"]]
    identity(mean, "1/2", 1)
    assert run("prove a.json --certificate proof.json").status == 0
    assert run("verify proof.json --against a.json").status == 0
    identity(mean, "1/4", 2)
    assert run("verify proof.json --against a.json").refused("1 images")

    certificate = json.loads((tmp_path / "proof.json").read_text())
    certificate["left"]["outputs"] = [{"2": "1", "4": "1/2"}]
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    identity([[0, 0, 1]], "1/2", 1)
    assert run("verify proof.json").status == 0
    assert run("verify proof.json --against a.json").status == 1


def test_twelve_inputs_are_refuted_at_a_corner_without_all_their_slopes(tmp_path):
    sides = [
        [[a, (a * step) % 12 + 1] for a in range(start, start + 6)]
        for start, step in ((1, 5), (7, 7))
    ]
    document = {"n": 12, "terms": [{"coefficient": 1, "pair": sides}]}
    case = relumax.prove(saved(tmp_path, document)).counterexample
    assert set(case.input) <= {-1, 0, 1} and case.actual != case.expected


def test_the_limits_of_that_format(run, tmp_path):
    saved(tmp_path, {"n": 4, "terms": [0] * 100_001})
    assert run("verify a.json").refused("100,000 terms")
    steep = {"weight": 1, "of": [[0, 0, 1001], [1, 1, -1000], [2, 2, -1]]}
    identity = relumax.load_identity(saved(tmp_path, {"n": 3, "linear": [], "hinges": [steep]}))
    with pytest.raises(relumax.Refusal, match="1,000 times"):
        relumax.save_identity(identity, tmp_path / "b.json", format="ruess")


def test_an_identity_with_less_symmetry_is_written_as_its_average(run, tmp_path):
    result = run("identity --format ruess --out a.json", FIXTURES / "identity-v1.json")
    assert "its average over all permutations" in result.text
    x = [3, -1, 4, 1, -5, 9]
    assert summed(json.loads((tmp_path / "a.json").read_text()), x) == 9


@pytest.mark.slow
def test_max_of_9_is_max_with_all_its_permutations_listed(run, tmp_path):
    assert run("identity 9 --format ruess --out a.json").status == 0
    x = [31, -41, 59, 26, -53, 58, 97, 93, -23]
    assert summed(json.loads((tmp_path / "a.json").read_text()), x) == 97


def test_the_lone_checker_accepts_max_of_9_and_no_changed_weight(run, tmp_path):
    def lone():
        command = [sys.executable, "-I", "-S", checker.__file__, "proof.json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run("prove --certificate proof.json", NINE).status == 0
    assert "right: max of 9" in lone().stdout
    certificate = json.loads((tmp_path / "proof.json").read_text())
    (output,) = certificate["left"]["outputs"]
    output[max(output, key=int)] += "1"
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    assert lone().returncode == 1


@pytest.mark.slow
def test_a_bend_that_no_corner_shows_is_refuted_among_nine(tmp_path):
    true = relumax.load_identity(NINE)
    ofs = [[[0, 0, c], [1, 1, -c - 1], [2, 2, 1]] for c in (2, 3, 4)]
    document = json.loads(NINE.read_text())
    for weight, of in zip((1, -2, 1), ofs, strict=True):
        document["hinges"].append({"weight": f"{weight}/1000000000", "of": of, "size": 504})
    false = relumax.load_identity(saved(tmp_path, document))
    corners = [[1] * ones + [0] * (9 - ones) for ones in range(10)]
    assert all(false.evaluate_exact(x) == true.evaluate_exact(x) for x in corners)
    case = relumax.prove(false).counterexample
    extra = sum(
        Fraction(weight, 10**9) * abs(c * a - (c + 1) * b + d)
        for weight, c in zip((1, -2, 1), (2, 3, 4), strict=True)
        for a, b, d in permutations(case.input, 3)
    )
    assert extra and case.actual == (max(case.input) + extra,)


def test_a_wrong_size_is_not_counted():
    true = relumax.load_identity(NINE)
    false = replace(true, orbits=(replace(true.orbits[0], size=1), *true.orbits[1:]))
    with pytest.raises(relumax.InputError, match="images"):
        relumax.stats(false)


def test_max_of_9_is_counted_and_refused_with_the_way_to_get_it(run):
    (row,) = run("stats --n 9 --depth 2 --json").json
    assert row["widths"] == [46, relumax.load_identity(NINE).hinge_count + 2]
    assert run("build --n 9 --depth 2").refused(f"{row['neurons']:,} neurons", "relumax identity 9")
    assert run("export --out a.onnx", NINE).refused(f"{row['neurons']:,} neurons")


def test_the_count_from_orbits_is_that_of_the_network(tmp_path):
    from relumax.construct.assemble import assemble
    from relumax.construct.plan import plain

    sides = [[[1, 2]], [[3, 4]]], [[[1, 2], [1, 3]], [[4, 4], [5, 6]]], [[[4, 3]], [[1, 9]]]
    document = {"n": 9, "terms": [{"coefficient": "1/7", "pair": pair} for pair in sides]}
    identity = relumax.load_identity(saved(tmp_path, document))
    network = assemble(plain(identity))
    assert relumax.stats(identity)[0].widths == network.widths
    x = [3, 1, 4, 1, 5, 9, 2, 6, -5]
    assert network.evaluate_exact(x) == identity.evaluate_exact(x)


def test_the_command_evaluates_and_writes_the_catalogues_identity(run, tmp_path):
    report = run("identity 5 --at 1,-2,7/2,0.25,3 --out a.json --json").json
    assert (report["value"], report["hinges"], report["neurons"]) == ("7/2", 4, 16)
    assert relumax.load_identity(tmp_path / "a.json").orbits == relumax.identity(5).orbits


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("11", "Give 5 to 10"),
        ("5 --at 1,2", "give 5"),
        ("5 --at 1,000;2;3;4", "not a finite number"),
        ("5 --at a,b,c,d,e", "not a finite number"),
        ("5 --out a.onnx", ".tex"),
        ("5 --format ruess --out a.tex", "--format is for"),
        ("a.json --out a.json", "would replace an input"),
        ("max(x,y)+x", "is false"),
    ],
)
def test_the_command_refuses(run, tmp_path, words, cause):
    saved(tmp_path, MAX4)
    assert run(f"identity {words}").refused(cause)
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


@pytest.mark.parametrize("n", [9, pytest.param(10, marks=pytest.mark.slow)])
def test_the_latex_sum_is_read_back(run, tmp_path, n):
    assert run(f"identity {n} --out a.tex").status == 0
    text = (tmp_path / "a.tex").read_text()
    assert rf"\sum_{{\sigma \in S_{{{n}}}}}" in text
    assert run("prove a.tex").status == 0
    (tmp_path / "b.tex").write_text(text.replace(r"\Bigl(", r"\Bigl( m_{1,2} +", 1))
    assert run("prove b.tex").status == 1
    spaced = text.replace(r"\Bigl(", r"\Bigl( 0.5 \cdot m_{1,2} \, - \dfrac12 m_{3,4} +", 1)
    (tmp_path / "b.tex").write_text(spaced.replace("\n", " \n"))
    assert run("prove b.tex").status == 0
    # An x that the permutations do not move would be no symmetric sum.
    (tmp_path / "b.tex").write_text(text.replace(r"\Bigl(", r"\Bigl( x_1 - x_2 +", 1))
    assert run("prove b.tex").status == 2


@pytest.mark.slow
def test_the_latex_sum_is_typeset(run, tmp_path):
    run("identity 10 --out a.tex")
    typeset(tmp_path / "a.tex")


PAIRS = r"\sum_{1 \le i < j \le 9} \max(x_i, x_j)"


@pytest.mark.slow
def test_a_typed_claim_about_ranks(tmp_path):
    proof = tmp_path / "proof.json"
    decision = relumax.prove(rf"{PAIRS} = \sum_{{k=1}}^{{9}} (k-1) x_{{(k)}}", certificate=proof)
    assert decision and decision.proof.method == "the order check"
    checker.Checker().check(json.loads(proof.read_text()))


@pytest.mark.slow
def test_a_typed_claim_with_hinges_on_ranks():
    decision = relumax.prove(r"\sum_{i=1}^{9} |x_i| = \sum_{k=1}^{9} |x_{(k)}|")
    assert decision and decision.proof.method == "the order check"


@pytest.mark.slow
def test_a_typed_claim_whose_hinges_are_symmetric():
    """No argument of abs is ever negative."""
    lefts, rights = [], []
    for three in combinations([f"x{i}" for i in range(1, 10)], 3):
        for a, b, c in (three[k:] + three[:k] for k in range(3)):
            lefts.append(f"abs(max({a},{b}) + max({a},{c}) - {b} - {c})")
            rights.append(f"max({a},{b}) + max({a},{c}) - {b} - {c}")
    decision = relumax.prove(" + ".join(lefts), " + ".join(rights))
    assert decision and decision.proof.method == "the order check"


@st.composite
def two_layers(draw):
    """A side of a certificate in three variables: maxima and minima, and then hinges on them."""
    nodes, values = [], [("0", 1), ("1", 1), ("2", 1)]
    for _ in range(draw(st.integers(0, 3))):
        sign = draw(st.sampled_from([1, -1]))
        members = draw(st.lists(st.sampled_from([*values, None]), min_size=2, max_size=3))
        nodes.append([{m[0]: str(sign * m[1])} if m else {} for m in members])
        values.append((str(2 + len(nodes)), sign))
    form = st.dictionaries(st.sampled_from([key for key, _ in values]), small_fractions.map(str))
    nodes += draw(st.lists(st.lists(form, min_size=2, max_size=3), max_size=2))
    return nodes


@given(two_layers(), st.data())
def test_the_order_check_agrees_with_cells(nodes, data):
    """The sum of some nodes, against that with the inputs moved, or with a few more nodes."""
    move = data.draw(st.sampled_from([(0, 1, 2), (1, 0, 2), (1, 2, 0)]))
    names = {str(i): str(image) for i, image in enumerate(move)}
    moved = [[{names.get(k, k): c for k, c in form.items()} for form in node] for node in nodes]
    things = st.sampled_from([str(thing) for thing in range(3 + len(nodes))])
    output = data.draw(st.dictionaries(things, st.sampled_from(["1", "-1"]), max_size=3))
    left, right = (
        {"variables": ["a", "b", "c"], "nodes": own, "outputs": [output]} for own in (nodes, moved)
    )

    def complaint(step):
        head = {"format": "relumax-proof", "version": 1}
        try:
            checker.Checker().check(
                {**head, "left": left, "right": right, "steps": [{"step": step}]}
            )
        except checker.Rejected as error:
            return str(error)

    by_orders = complaint("orders")
    if not by_orders or "neither" not in by_orders:
        assert bool(by_orders) == bool(complaint("cells"))
