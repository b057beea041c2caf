"""What the commands do, as the library offers it."""

import inspect
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import onnx.parser
import pytest

import relumax
from relumax import Function, InputError, geometry
from relumax.cli import search as search_command
from relumax.construct.catalogue import FOLDER

QUICK = {"rounds": 1, "jobs": 1, "steps": 2, "candidates": 100}
MAX5 = FOLDER / "max5.json"


def as_json(rows):
    return json.loads(json.dumps([asdict(row) for row in rows]))


def test_stats_are_those_of_the_command(run):
    network = relumax.build(5)
    relumax.save(network, "a.json")
    assert as_json(relumax.stats(5)) == run("stats --n 5 --json").json
    assert as_json(relumax.frontier(5)) == run("stats --n 5 --frontier --json").json
    assert [row.hidden_layers for row in relumax.stats(range(2, 6))] == [1, 2, 2, 2]
    assert relumax.stats(network) == relumax.stats("a.json")
    assert relumax.stats(network)[0].widths == network.widths


def test_the_library_draws_the_commands_charts(tmp_path):
    relumax.stats(range(2, 6), plot=tmp_path / "a.svg")
    assert "lower bound" in (tmp_path / "a.svg").read_text()
    (point,) = relumax.frontier(3, identities=["max(a, b, c)"], plot=tmp_path / "a.svg")
    assert "Max of 3" in (tmp_path / "a.svg").read_text()
    assert point.command.endswith(" --identity 'max(a, b, c)'")


def test_an_identity_is_loaded_saved_proved_and_built_with(tmp_path):
    identity = relumax.load_identity(MAX5)
    relumax.save_identity(identity, tmp_path / "a.json")
    assert relumax.load_identity(tmp_path / "a.json").orbits == identity.orbits
    assert relumax.prove(identity).verdict == "proved"
    assert relumax.build(5, identities=[identity]).depth == 2
    false = replace(identity, orbits=identity.orbits[1:])
    assert relumax.prove(false).verdict == "refuted"
    with pytest.raises(InputError, match="is false"):
        relumax.build(5, identities=[false])
    with pytest.raises(InputError, match="malformed"):
        relumax.prove(replace(identity, n=3))


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        (Function.parse("max(x, y) + min(x, y)"), Function.parse("x + y"), "proved"),
        (Function.parse("max(x, 2y)", ["y", "x"]), "max(2y, x)", "proved"),
        (Function.parse("y + max(x - y, 0)"), None, "proved"),
        ("max(x, 0)", "max(y, 0)", "refuted"),
        ("x", "x + max(0, x - 10000000000000000000000)", "refuted"),
        ("abs(x)", abs, "tested"),
    ],
)
def test_a_function_is_verified_against_another(left, right, verdict):
    assert relumax.verify(left, right, samples=5).verdict == verdict


def test_verify_and_prove_treat_rounded_roots_alike(run):
    def write(name, scale, variance):
        text = f"""<ir_version: 8, opset_import: ["": 15]> g (double[N,1] x) => (double[N,1] y)
            <double[1] s = {{{scale}}}, double[1] z = {{0}}, double[1] v = {{{variance}}}>
            {{ y = BatchNormalization <epsilon = 0.0> (x, s, z, z, v) }}"""
        onnx.save(onnx.parser.parse_model(text), name)

    write("a.onnx", 1, 2)
    write("equal.onnx", 3, 18)  # equal to a.onnx, until the roots are rounded
    write("other.onnx", 1, 3)
    run("export a.onnx --out rounded.json")
    statuses = {"a.onnx": 0, "equal.onnx": 3, "rounded.json": 3, "other.onnx": 1}
    for name, status in statuses.items():
        assert run(f"prove a.onnx {name}").status == status
        assert run(f"verify a.onnx --against {name} --prove --samples 5").status == status
    assert run("verify rounded.json --against a.onnx --prove --samples 5").status == 3


@pytest.mark.slow
def test_search_runs_in_a_script_without_a_guard(tmp_path):
    script = f"import relumax\nprint('once')\nprint(relumax.search(3, **{QUICK}).identity.n)"
    (tmp_path / "script.py").write_text(script)
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (result.stdout.split(), result.stderr) == ([b"once", b"3"], b"")
    assert os.listdir(tmp_path) == ["script.py"]


def test_search_runs_in_a_thread_and_leaves_the_process_as_it_was():
    before = dict(os.environ), sys.modules["__main__"]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(relumax.search, 3, **QUICK).result()
    assert result.identity.n == 3 and result.comparison is None
    assert (dict(os.environ), sys.modules["__main__"]) == before


def test_search_reports_in_a_pipe(run, monkeypatch):
    monkeypatch.setattr(search_command, "_QUIET_SECONDS", 0)
    result = run("search --n 3 --out a.json --rounds 1 --jobs 1 --steps 1 --json")
    assert "found " in result.err and "s left" in result.err
    assert result.json["catalogue"] is None


def test_search_compares_with_the_catalogue(run, tmp_path):
    (tmp_path / "a.json").write_bytes(MAX5.read_bytes())
    words = "search --n 5 --out a.json --time-limit 0 --jobs 1"
    report = run(f"{words} --json").json
    assert (report["catalogue"]["hinges"], report["catalogue"]["pairs"]) == (4, 6)
    assert report["comparison"] == "equal"
    assert "catalogue's has 4 hinges on 6 pairs" in run(words).text
    best, prism = (
        relumax.load_identity(FOLDER / f"{name}.json") for name in ("max6", "max6-prism")
    )
    assert relumax.Search(prism, best, 0, False, False, False).comparison == "dearer"
    assert relumax.Search(best, prism, 0, False, False, False).comparison == "cheaper"


@pytest.mark.parametrize(
    "call",
    [
        lambda: relumax.search(11),
        lambda: relumax.search(4, group=[[0, 1]]),
        lambda: relumax.search(4, group=[1, 2, 3, 0]),
        lambda: relumax.search(4, pairs=[(0, 4)]),
        lambda: relumax.search(4, weights="whole"),
        lambda: relumax.stats(range(0)),
        lambda: relumax.frontier(0),
        lambda: relumax.Network(3),
        lambda: relumax.Network.from_dense([3]),
        lambda: relumax.Claim(epsilon="a"),
        lambda: relumax.Claim(against="a.onnx"),
        lambda: relumax.verify("model"),
        lambda: relumax.build(5, identities="a.json"),
        lambda: relumax.build(5, identities=[3]),
    ],
)
def test_bad_requests(call):
    with pytest.raises(InputError):
        call()


def valid_arguments():
    network, piece = relumax.build(2), geometry.simplex(1)
    return {
        relumax.build: [2],
        relumax.compile: ["x"],
        relumax.decompose: ["x"],
        relumax.fit: [relumax.interpolate([[0, 0], [0, 1], [1, 0]], [0, 1, 2])],
        relumax.frontier: [2],
        relumax.identity: [5],
        relumax.interpolate: [[0, 1], [0, 1]],
        relumax.load: ["a.json"],
        relumax.load_identity: [MAX5],
        relumax.maximum: [Function.parse("x"), 0],
        relumax.minimum: [Function.parse("x"), 0],
        relumax.prove: ["x"],
        relumax.prove_each: ["n * x"],
        relumax.rewrite: ["a.onnx", "b.onnx"],
        relumax.save: [network, "a.json"],
        relumax.save_identity: [relumax.load_identity(MAX5), "a.json"],
        relumax.search: [3],
        relumax.stats: [2],
        relumax.variables: ["x"],
        relumax.verify: [network],
        Function.parse: ["x"],
        Function.from_pieces: [[[1]]],
        Function.from_network: [network],
        Function.maximum: [2],
        relumax.Network.from_dense: [[([[1]], None)]],
        relumax.Affine.from_dense: [[[1]]],
        network.evaluate: [[1, 2]],
        network.evaluate_exact: [[1, 2]],
        geometry.draw: [piece, "a.svg"],
        geometry.hull: [piece],
        geometry.load_cover: ["a.json"],
        geometry.load_subdivision: ["a.json"],
        geometry.newton: ["x"],
        geometry.paper_subdivision: [3],
        geometry.point: [[0]],
        geometry.save_subdivision: [geometry.paper_subdivision(3), "a.json"],
        geometry.simplex: [1],
    }


def test_every_argument_of_every_function_refuses_a_wrong_type(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = valid_arguments()
    public = [getattr(package, name) for package in (relumax, geometry) for name in package.__all__]
    assert set(filter(inspect.isfunction, public)) <= set(table)
    keywords = {relumax.prove_each: {"parameter": "n", "values": [1]}}
    unrefused = []
    for function, arguments in table.items():
        signature = inspect.signature(function)
        for name, parameter in signature.parameters.items():
            if "bool" in str(parameter.annotation):  # anything is true or false
                continue
            if parameter.kind is parameter.VAR_KEYWORD:  # they are passed on
                continue
            bound = signature.bind(*arguments, **keywords.get(function, {}))
            bound.apply_defaults()
            is_many = parameter.kind is parameter.VAR_POSITIONAL
            bound.arguments[name] = [object()] if is_many else object()
            try:
                function(*bound.args, **bound.kwargs)
                unrefused.append((function.__qualname__, name))
            except InputError:
                pass
            except (TypeError, AttributeError) as error:
                unrefused.append((function.__qualname__, name, error))
    assert not unrefused, str(unrefused)
