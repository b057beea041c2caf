"""No command replaces one of its inputs, or writes two outputs to one file."""

import os
from pathlib import Path

import onnx
import pytest

import relumax
from tests.helpers import FIXTURES
from tests.rewriting.models import parsed

MODEL = "(float[N,2] x) => (float[N,1] y) { a = Add(x, w) y = ReduceMax<axes=[1]>(a) }"


@pytest.fixture
def folder(run):
    """A function that gives the content of each file."""
    for name, data in ("m.onnx", "w.npz"), ("n.onnx", "b.onnx.data"):
        model = parsed(MODEL)
        model.graph.initializer.append(onnx.helper.make_tensor("w", 1, [2], bytes(8), raw=True))
        onnx.save(model, name, save_as_external_data=True, location=data, size_threshold=0)
    for name in "a.onnx", "q.diff.onnx", "r.broken.json":
        relumax.save(relumax.build(2), name)
    Path("f.txt").write_text("max(x, y)")
    Path("points.csv").write_text("x,y,v\n0,0,0\n1,0,1\n0,1,1\n")
    Path("cells.txt").write_text("0,1,2\n")
    Path("identity.json").write_bytes((FIXTURES / "identity-v1.json").read_bytes())
    Path("pieces.json").write_bytes((FIXTURES / "subdivision-v1.json").read_bytes())
    Path("soft.onnx").symlink_to("a.onnx")
    Path("soft.svg").symlink_to("f.txt")
    os.link("a.onnx", "hard.onnx")
    return lambda: {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "words",
    [
        "compile a.onnx --out a.onnx",
        "compile f.txt --terms f.txt",
        "compile f.txt --plot soft.svg",
        "compile points.csv --interpolate --cells cells.txt --terms cells.txt",
        "compile q.diff.onnx --out q.vnnlib",
        "export a.onnx --out ./a.onnx --dtype float32",
        "export a.onnx --out soft.onnx",
        "export soft.onnx --out hard.onnx",
        "export m.onnx --out w.npz",
        "export a.onnx --against q.diff.onnx --out q.vnnlib",
        "export r.broken.json --out r.vnnlib --broken-twin",
        "export identity.json --out identity.json",
        "rewrite a.onnx --out soft.onnx",
        "rewrite a.onnx --plain --out a.onnx",
        "rewrite n.onnx --out b.onnx",
        "build --n 5 --identity identity.json --out identity.json",
        "geometry derive pieces.json --out pieces.json",
        "geometry subdivide pieces.json --out pieces.json",
        "geometry newton f.txt --out soft.svg",
    ],
)
def test_an_input_is_not_replaced(run, folder, words):
    before = folder()
    assert run(words).refused("would replace an input")
    assert folder() == before


@pytest.mark.parametrize(
    "words",
    [
        "compile abs(x) --out a.svg --plot a.svg",
        "compile abs(x) --out a.svg --plot link.svg",
        "geometry subdivide --dim 3 --out a.svg --out ./a.svg",
    ],
)
def test_two_outputs_need_two_files(run, words):
    Path("link.svg").symlink_to("a.svg")
    assert run(words).refused("written twice")
    assert os.listdir() == ["link.svg"]


def test_out_writes_through_a_link(run):
    Path("latest.onnx").symlink_to("v2")
    assert run("build --n 3 --out latest.onnx").status == 0
    assert Path("latest.onnx").is_symlink() and onnx.load("v2").producer_name == "relumax"
