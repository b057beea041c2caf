"""The command that a report gives leads to a file that the real consumers load."""

import re
import shlex
from pathlib import Path

import gurobipy
import numpy as np
import onnx
import pytest
from gurobi_ml import add_predictor_constr
from omlt.io import load_onnx_neural_network

from tests.helpers import marabou
from tests.rewriting.models import parsed

pytestmark = pytest.mark.filterwarnings("ignore:Tensorflow parser")


def by_gurobi(path, x):
    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.Model(env=env) as program:
        inputs = program.addMVar((1, len(x)), lb=[x], ub=[x])
        predictor = add_predictor_constr(program, onnx.load(path), inputs)
        program.optimize()
        return predictor.output.X.ravel()


def by_omlt(path, x):
    value = np.array(x)
    for layer in load_onnx_neural_network(onnx.load(path)).layers:
        value = layer.eval_single_layer(value)
    return value.ravel()


def by_marabou(path, x):
    reader = pytest.importorskip("maraboupy.Marabou")
    options = reader.createOptions(verbosity=0)
    return reader.read_onnx(path).evaluateWithMarabou([np.array(x)], "", options)[0].ravel()


def advised_file(run, report):
    (command,) = re.findall(r"relumax (export .*? --out \S+)", report.text)
    words = shlex.split(command)
    assert run("", *words).status == 0
    assert {node.op_type for node in onnx.load(words[-1]).graph.node} == {"Gemm", "Relu"}
    return words[-1]


@pytest.mark.parametrize("consumer", [by_gurobi, by_omlt, by_marabou])
def test_a_final_div(run, consumer):
    report = run("compile max(x/3,y) --out f.onnx")
    with pytest.raises(Exception, match="Div"):
        consumer("f.onnx", [2.0, 0.5])
    assert consumer(advised_file(run, report), [2.0, 0.5]) == pytest.approx([2 / 3])


def test_marabous_command_line_reads_it_too(run):
    path = advised_file(run, run("compile max(x/3,y) --out f.onnx"))
    for bound, answer in (0.66, "sat"), (0.67, "unsat"):
        Path("q.txt").write_text(f"x0 = 2\nx1 = 0.5\ny0 >= {bound}\n")
        assert marabou(path, "q.txt") == answer


@pytest.mark.parametrize("consumer", [by_gurobi, by_omlt, by_marabou])
def test_the_constant_of_a_plain_chain(run, consumer):
    text = "(float[N,2,2] x) => (float[N,2] y) { y = ReduceMax<axes=[2], keepdims=0>(x) }"
    onnx.save(parsed(text), "a.onnx")
    report = run("rewrite a.onnx --plain --out b.onnx")
    x = [1.0, -2.0, 3.0, 4.0]
    with pytest.raises(Exception, match="Constant"):
        by_gurobi("b.onnx", x)
    assert consumer(advised_file(run, report), x) == pytest.approx([1, 4])


def test_a_file_that_they_load_gets_no_advice(run):
    for words in "max(x,y)", "max(x/3,y) --layout plain":
        assert "relumax export" not in run(f"compile {words} --out f.onnx").text
    assert "relumax export" not in run("rewrite f.onnx --plain --out g.onnx").text
    assert by_gurobi("g.onnx", [2.0, 0.5]) == pytest.approx([2 / 3])
