"""A file's kind, and JSON as other tools save it."""

import json
from pathlib import Path

import pytest

import relumax
from relumax import checker
from relumax.formats.kinds import kind_of
from relumax.geometry import load_subdivision, save_subdivision

LAW = {"regions": [{"A": [[1]], "b": [0], "K": [[2]], "k": [0]}]}
HINGE = {"weight": "1/2", "of": [[0, 0, "1"], [1, 1, "-1"]]}
IDENTITY = {"n": 2, "linear": [[0, 0, "1/2"], [1, 1, "1/2"]], "hinges": [HINGE]}
INNER = {"format": "relumax-proof", "regions": [], "hinges": []}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.txt", "# MAX5 = T[ab | cd]\nmax(x, y)", "text"),
        ("a.txt", "max(x, y) \N{FULLWIDTH NUMBER SIGN} MAX5 = this", "text"),
        ("a.txt", r"2 \cdot[x + y] + \left[ x \right]", "text"),
        ("a.txt", "softmax2 = x + y\nsoftmax2", "text"),
        ("a.txt", "# max(x, y)\n2 MAX_4 = 1/12 * T[ab | cd]", "identity"),
        ("a.TSV", "1\t2", "table"),
        ("a.json", json.dumps(LAW | {"notes": INNER}), "law"),
        ("a.json", json.dumps(IDENTITY | {"notes": INNER}), "identity"),
        ("a.json", json.dumps(IDENTITY | {"source": json.dumps(INNER)}), "identity"),
        ("a.json", json.dumps(IDENTITY | {'say "regions': 1}), "identity"),
        ("a.json", json.dumps(LAW).replace("regions", r"\u0072egions"), "law"),
        ("a.json", json.dumps({"layers": [INNER]}), "network"),
        ("a.json", json.dumps(INNER), "certificate"),
    ],
)
def test_comments_strings_and_inner_keys_do_not_count(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert kind_of(tmp_path / name) == kind


def test_only_a_certificate_may_have_any_size(run):
    with open("a.json", "wb") as file:
        file.truncate(2**30 + 1)
    assert kind_of(Path("a.json")) == "certificate"
    assert run("stats a.json").refused("over the limit")


def resaved(path, encoding):
    """With each whole number as a float, as some tools write it."""
    document = json.loads(path.read_text(), parse_int=float)
    path.write_text(json.dumps(document), encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_json_as_other_tools_save_it(tmp_path, encoding):
    path = tmp_path / "a.json"
    relumax.save(relumax.build(3), path)
    assert kind_of(resaved(path, encoding)) == "network"
    assert relumax.load(path).evaluate_exact([1, 5, 2]) == (5,)

    path.write_text(json.dumps(IDENTITY))
    identity = relumax.load_identity(path)
    assert kind_of(resaved(path, encoding)) == "identity"
    assert vars(relumax.load_identity(path)) == vars(identity)

    head = {"format": "relumax-subdivision", "version": 1, "dimension": 1}
    path.write_text(json.dumps(head | {"pieces": ["hull(x1, x2)"]}))
    save_subdivision(load_subdivision(resaved(path, encoding)), path)
    assert json.loads(path.read_text())["dimension"] == 1


def test_a_number_that_is_not_whole_is_named(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(IDENTITY | {"n": 2.5}))
    with pytest.raises(relumax.InputError, match=r'"n" is 2\.5; write a whole number'):
        relumax.load_identity(tmp_path / "a.json")


def test_a_certificate_is_no_network(run):
    assert run("prove", "max(x, y)", "max(y, x)", "--certificate", "p.json").status == 0
    Path("p.json").write_text(Path("p.json").read_text(), encoding="utf-16")
    assert run("stats p.json").refused("certificate of a proof")
    assert checker.main(["p.json"]) == 0
