"""The verdict and the status of a broad set of claims, through the command line alone.

These are what programs rely on, so they hold however the prover is arranged.
"""

import json
import shutil
from itertools import combinations

import pytest

import relumax
from tests.helpers import FIXTURES, save_graph

FIVE = "max(a,b,c,d,e)"
MEDIAN = f"max({','.join(f'min({a},{b},{c})' for a, b, c in combinations('abcde', 3))})"
TENT = "max(x,y,0)-abs(x-1/3)"
STATUS = {"proved": 0, "tested": 0, "refuted": 1, "undecided": 3}


def region(normals, limits, gain, offset):
    return {"A": normals, "b": limits, "K": gain, "k": offset}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    networks = {
        "max5.onnx": relumax.build(5),
        "max6.json": relumax.build(6, depth=2),
        "max29.npz": relumax.build(29),
        "tree9.nnet": relumax.build(9, method="tree"),
        "paper7.json": relumax.build(7, method="paper"),
        "tent.json": relumax.compile(TENT),
        "median.json": relumax.compile(MEDIAN),
        "clip.json": relumax.compile("clip(x, -1, 1)"),
    }
    for name, network in networks.items():
        relumax.save(network, folder / name)
    relumax.save(networks["max5.onnx"], folder / "single5.onnx", dtype="float32")
    relumax.save(networks["tent.json"], folder / "tent.nnet", dtype="float32")
    relumax.save(networks["max6.json"], folder / "thirds.nnet", dtype="float32")
    shutil.copy(FIXTURES / "identity-v1.json", folder / "identity.json")
    regions = [
        region([[1], [-1]], [-1, 3], [[0]], [-1]),
        region([[1], [-1]], [1, 1], [[1]], [0]),
        region([[1], [-1]], [3, -1], [[0]], [1]),
    ]
    texts = {
        "law.json": json.dumps({"regions": regions}),
        "pieces.csv": "y,x,constant\n1,0,0\n0,2,0\n",
        "knots.csv": "x,value\n-1,-1\n1,1\n",
        "mesh.csv": "x,y,value\n0,0,0\n1,0,1\n0,1,2\n",
        "chain.txt": "P = max(x, y) = y + relu(x - y)\nP + min(x, y) = x + y\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    pool = "(float[N,1,3,3] x) => (float[N,1,1,1] y) { y = MaxPool<kernel_shape=[3,3]>(x) }"
    save_graph(folder / "pool.onnx", pool)
    relumax.rewrite(folder / "pool.onnx", folder / "pool-relu.onnx")
    relumax.rewrite(folder / "pool.onnx", folder / "pool-plain.onnx", plain=True)
    largest = "(float[N,5] x) => (float[N] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }"
    save_graph(folder / "largest.onnx", largest)
    return folder


CLAIMS = [
    # Networks against max.
    ("prove max5.onnx", "proved"),
    ("prove single5.onnx", "proved"),
    ("prove max6.json", "proved"),
    ("prove max29.npz", "proved"),
    ("prove tree9.nnet", "proved"),
    ("prove paper7.json", "proved"),
    ("prove thirds.nnet", "refuted"),
    ("prove median.json", "refuted"),
    ("prove identity.json", "proved"),
    ("verify max29.npz", "proved"),
    ("verify max5.onnx --no-prove", "tested"),
    ("verify thirds.nnet", "tested"),
    ("verify thirds.nnet --prove", "refuted"),
    ("verify tent.json", "refuted"),
    ("verify identity.json", "proved"),
    # Expressions and equations.
    ("prove max(x,y)-y relu(x-y)", "proved"),
    ("prove max(x,y)+max(x,z) max(2x,y+z)", "refuted"),
    ("prove median(x,y,z)=x+y+z-max(x,y,z)-min(x,y,z)", "proved"),
    ("prove max(x,y)+min(x,y)=x-y", "refuted"),
    ("prove chain.txt", "proved"),
    ("prove abs(x)+y x+y --box x=0..1 --box y=-1..1", "proved"),
    ("prove max(x,y)+relu(0.001-abs(x-12.345)-abs(y+7.77)) max(x,y)", "refuted"),
    # Compiled networks against their sources.
    (f"prove tent.json {TENT}", "proved"),
    (f"prove tent.json {TENT}+1e-30", "refuted"),
    (f"prove median.json {MEDIAN}", "proved"),
    (f"prove {FIVE} max5.onnx", "proved"),
    (f"verify tent.json --against {TENT} --prove", "proved"),
    (f"verify tent.json --against {TENT} --no-prove", "tested"),
    ("verify tent.json --against max(x,y,0)", "refuted"),
    # Rounded files.
    (f"prove tent.nnet {TENT}", "refuted"),
    (f"prove tent.nnet {TENT} --box -1..1 --within 1e-6", "proved"),
    (f"prove tent.nnet {TENT} --box -1..1 --within 1e-12", "refuted"),
    ("prove tent.nnet tent.json --box -1..1 --within 1e-6", "proved"),
    ("prove thirds.nnet --box -1..1 --within 1e-4", "proved"),
    (f"verify tent.nnet --against {TENT}", "tested"),
    (f"verify tent.nnet --against {TENT} --prove", "refuted"),
    # Tables, laws and meshes.
    ("prove pieces.csv max(2x,y)", "proved"),
    ("prove pieces.csv min(2x,y) --min", "proved"),
    ("prove knots.csv clip.json --interpolate", "proved"),
    ("prove knots.csv x --interpolate --extrapolate", "proved"),
    ("prove mesh.csv x+2y --interpolate", "proved"),
    ("prove mesh.csv x+y --interpolate", "refuted"),
    ("prove clip.json law.json", "proved"),
    ("prove law.json x", "refuted"),
    ("prove law.json x --box -1..1", "proved"),
    ("prove law.json x --within 2", "proved"),
    ("verify clip.json --against law.json --prove", "proved"),
    # Models, and what is made of them.
    ("prove pool.onnx", "proved"),
    ("prove pool.onnx pool-relu.onnx", "proved"),
    ("prove pool.onnx pool-plain.onnx", "proved"),
    ("prove largest.onnx max5.onnx", "proved"),
    ("prove single5.onnx max5.onnx", "proved"),
    ("verify max5.onnx --against largest.onnx --prove", "proved"),
    # No time.
    ("prove max29.npz --time-limit 0", "undecided"),
]


@pytest.mark.parametrize(("command", "verdict"), CLAIMS, ids=[c[:60] for c, _ in CLAIMS])
def test_the_verdict(run, folder, monkeypatch, command, verdict):
    monkeypatch.chdir(folder)
    few_samples = "--samples 20" if command.startswith("verify") else ""
    result = run(f"{command} {few_samples} --json")
    assert (result.status, result.json["verdict"]) == (STATUS[verdict], verdict)
