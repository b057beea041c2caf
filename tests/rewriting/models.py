"""Writing small models as text, rewriting them and comparing the two."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from relumax import rewrite
from tests.formats.onnx_texts import session

MAX_OPERATORS = {"GlobalMaxPool", "Max", "MaxPool", "Min", "ReduceMax", "ReduceMin"}


def parsed(body, opset=13, ir=9, functions=""):
    local = ', "local": 1' if functions else ""
    header = f'<ir_version: {ir}, opset_import: ["": {opset}{local}]>'
    return onnx.parser.parse_model(f"{header} g {body} {functions}")


def rewritten(folder, model, **options):
    """The report and the operators of the result, which is valid and has no unused constants."""
    onnx.save(model, folder / "a.onnx")
    result = rewrite(folder / "a.onnx", folder / "b.onnx", **options)
    onnx.checker.check_model(folder / "b.onnx")
    graphs = [onnx.load(folder / "b.onnx").graph]
    for graph in graphs:  # the list grows
        graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    nodes = [node for graph in graphs for node in graph.node]
    used = {name for node in nodes for name in node.input}
    used |= {value.name for body in graphs for value in (*body.input, *body.output)}
    assert {tensor.name for body in graphs for tensor in body.initializer} <= used
    assert {node.output[0] for node in nodes if node.op_type == "Constant"} <= used
    return result, [node.op_type for node in nodes]


def saving_instead(monkeypatch, faulty):
    """From now on, whatever `rewrite` makes, this model is what it has to check."""
    save = onnx.save
    monkeypatch.setattr(onnx, "save", lambda _, path, **options: save(faulty, path, **options))


def default_session(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options)


def outputs(path, feed):
    """In onnxruntime, without its optimiser."""
    return session(onnx.load(path)).run(None, feed)


def assert_same(folder, tolerance=1e-4, **feed):
    expected = outputs(folder / "a.onnx", feed)[0]
    optimised = default_session(folder / "b.onnx").run(None, feed)[0]
    for actual in outputs(folder / "b.onnx", feed)[0], optimised:
        assert actual.shape == expected.shape and np.allclose(actual, expected, atol=tolerance)
