"""What programs rely on: flags, JSON keys, and the arguments and members of the public names.

The fixture lists what has been released. More may be added; nothing in it may go.
"""

import inspect
import json
from pathlib import Path

import click
import onnx.parser
import pytest

import relumax
import relumax.geometry
from relumax.cli import cli
from tests.helpers import FIXTURES

GEOMETRY = """
Face Newton Polytope Subdivision draw hull load_subdivision newton paper_subdivision point
save_subdivision simplex Cover load_cover
"""


def released(part):
    return json.loads((FIXTURES / "interface.json").read_text())[part]


def write_inputs():
    head = '<ir_version: 8, opset_import: ["": 13]> g (float[1,1,4] x) => (float[1,1,3] y)'
    onnx.save(
        onnx.parser.parse_model(f"{head} {{ y = MaxPool<kernel_shape=[2]>(x) }}"), "pool.onnx"
    )
    law = [{"A": [[1]], "b": [0], "K": [[0]], "k": [0]}, {"A": [[-1]], "b": [0], "K": 1, "k": 0}]
    Path("law.json").write_text(json.dumps({"regions": law}))


def flags(command=cli, name="relumax"):
    options = [p for p in command.params if isinstance(p, click.Option)]
    found = {name: sorted(flag for p in options for flag in p.opts + p.secondary_opts)}
    for word, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{name} {word}")
    return found


def signatures():
    """For each public name its parameters, in order, and then for a class its members."""
    found = {}
    for package in relumax, relumax.geometry:
        for name in package.__all__:
            thing = getattr(package, name)
            if inspect.isclass(thing) and issubclass(thing, Exception):
                continue
            found[name] = list(inspect.signature(thing).parameters)
            if inspect.isclass(thing):
                found[f"{name}.*"] = [member for member in dir(thing) if member[0] != "_"]
    return found


def keys(document, prefix=""):
    """Every path of keys in a JSON document, such as "proof.method"."""
    if isinstance(document, list):
        return {key for item in document for key in keys(item, prefix)}
    if not isinstance(document, dict):
        return set()
    inner = {key for name, value in document.items() for key in keys(value, f"{prefix}{name}.")}
    return inner | {prefix + name for name in document}


def test_the_public_names_of_geometry():
    assert sorted(relumax.geometry.__all__) == sorted(GEOMETRY.split())


@pytest.mark.parametrize(("part", "current"), [("flags", flags), ("signatures", signatures)])
def test_nothing_released_is_gone(part, current):
    now = current()
    for name, listed in released(part).items():
        kept = [item for item in now[name] if item in listed]
        assert sorted(kept) == sorted(listed) if name.endswith("*") else kept == listed, name


def test_every_json_key_is_kept(run):
    """The commands are in order: later ones read the files that earlier ones write."""
    write_inputs()
    for command, listed in released("json").items():
        assert set(listed) <= keys(run(f"{command} --json").json), command
    assert Path("identity.json").exists()
