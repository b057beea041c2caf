"""Opening models, and writing out their local functions as onnxruntime does."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

from relumax import InputError
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import all_nodes
from tests.formats.onnx_texts import parsed, session

X = np.array([[-1, 2], [3, -4]], np.float32)


def function(text, domain="local", opset=14, more=""):
    imports = f'["": {opset}, "local": 1, "ai.onnx.ml": 1]'
    return f'<domain: "{domain}", opset_import: {imports}{more}> {text} '


def calling(nodes, *functions):
    return parsed(f"(float[N,2] x) => (float[N,2] y) {{ {nodes} }}", 14, "".join(functions))


LEAKY = function("F <s: float = 3.0> (a) => (b) { b = LeakyRelu<alpha: float = @s>(a) }")
NEGATE = "(a) => (b) { b = Neg(a) }"
CALLS = {
    "default": ["y = local.F(x)", LEAKY],
    "default replaced": ["t = local.F<s = 5.0>(x) y = local.F(t)", LEAKY],
    "nested, inner default": [
        "t = local.G(x) y = local.G<t = 7.0>(t)",
        LEAKY,
        function("G <t> (a) => (b) { b = local.F<s: float = @t>(a) }"),
    ],
    "nested, outer default": [
        "y = local.G(x)",
        LEAKY,
        function("G <t: float = 9.0> (a) => (b) { b = local.F<s: float = @t>(a) }"),
    ],
    "operator's default": [
        "y = local.F(x)",
        function("F <s> (a) => (b) { b = LeakyRelu<alpha: float = @s>(a) }"),
    ],
    "overloads": [
        "t = local.F:twice(x) y = local.F(t)",
        function("F (a) => (b) { b = Add(a, a) }", more=', overload: "twice"'),
        function(f"F {NEGATE}"),
    ],
    "omitted inputs": [
        'c = Constant<value_float = 1.0>() t = local.F(x, "", c) y = local.F(t)',
        function("F (a, low, high) => (b) { b = Clip(a, low, high) }"),
    ],
    "omitted output": [
        'y, "" = local.F(x)',
        function("F (a) => (b, c) { c = Neg(a) b = Add(c, c) }"),
    ],
    "the caller's names": [
        '"F/x" = Neg(x) y = local.F("F/x", x)',
        function("F (y, a) => (b) { x = Relu(y) b = Sub(x, a) }"),
    ],
    "subgraphs": [
        "t = local.G(x) y = local.G(t)",
        LEAKY,
        function("""G <t: float = 4.0> (a) => (b) {
            yes = Constant<value = bool {1}>()
            b = If(yes) <then_branch = p () => (float[N,2] x) { x = local.F<s: float = @t>(a) },
                         else_branch = q () => (float[N,2] x) { x = Neg(a) }> }"""),
    ],
    "a default in a body's call, given by an outer one": [
        "t = local.H(x) y = local.H<u = 2.0>(t)",
        LEAKY,
        function("G <t: float = 9.0> (a) => (b) { b = local.F<s: float = @t>(a) }"),
        function("H <u> (a) => (b) { c = local.G<t: float = @u>(a) b = local.F(c) }"),
    ],
    "names that the inliner would choose": [
        "c__1 = local.G(x) c__2 = local.G(c__1) y = Sub(c__2, c__1)",
        function("F (a) => (b) { [n] c = Neg(a) b = Add(c, c) }"),
        function("G (a) => (b) { [n] c = Relu(a) d = local.F(c) b = Sub(d, a) }"),
    ],
    "older opset": [
        "y = local.F(x)",
        function("F (a) => (b) { c = Neg(a) b = Max(a, c) }", opset=13),
    ],
    "a domain that only the function imports": [
        "y = local.F(x)",
        function("F (a) => (b) { b = ai.onnx.ml.Binarizer(a) }"),
    ],
    "shadowing": ["y = Relu(x)", function(f"Relu {NEGATE}", domain="")],
}


@pytest.mark.parametrize("case", CALLS)
def test_inlining_means_what_onnxruntime_means(case, tmp_path):
    onnx.save(calling(*CALLS[case]), tmp_path / "a.onnx")
    model, _ = open_model(tmp_path / "a.onnx")
    flat = inlined(model)
    onnx.checker.check_model(flat, full_check=True)
    assert model == calling(*CALLS[case])
    assert not flat.functions
    assert all(node.domain != "local" for node in all_nodes(flat.graph.node))
    assert np.array_equal(session(flat).run(None, {"x": X}), session(model).run(None, {"x": X}))


def doubling(levels, last):
    """F0 calls F1 twice, F1 calls F2 twice, and so on."""
    body = "F{0} (a) => (b) {{ c = local.F{1}(a) b = local.F{1}(c) }}"
    functions = [function(body.format(k, k + 1)) for k in range(levels)]
    return ["y = local.F0(x)", *functions, function(f"F{levels} (a) => (b) {{ {last} }}")]


HEAVY = f'c = Constant<value_string = "{"w" * 10**6}">() b = Neg(a)'
REFUSED = {
    "define Softmax differently": [
        "y = local.F(x)",
        function("F (a) => (b) { b = Softmax(a) }", opset=11),
    ],
    "more inputs or outputs": ["y = local.F(x, x)", LEAKY],
    "does not compute all its outputs": ["y = local.F(x)", function("F (a) => (a) { }")],
    "twice": ["y = local.F(x)", LEAKY, function(f"F {NEGATE}")],
    "nest deeper": ["y = local.F(x)", function("F (a) => (b) { b = local.F(a) }")],
    "200,000 nodes": doubling(40, "b = Neg(a)"),
    "written out, are over the limit": doubling(12, HEAVY),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refused_functions(words, tmp_path):
    onnx.save(calling(*REFUSED[words]), tmp_path / "a.onnx")
    with pytest.raises(InputError, match=words):
        inlined(open_model(tmp_path / "a.onnx")[0])


def test_a_function_in_a_domain_of_onnxruntime_is_refused():
    model = calling("y = com.microsoft.Gelu(x)", function(f"Gelu {NEGATE}", "com.microsoft"))
    with pytest.raises(InputError, match="Gelu node 'y' may mean"):
        inlined(model)


def scaling():
    model = parsed("(float[N,2] x) => (float[N,2] y) { y = Mul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(X[0], "w"))
    return model


@pytest.mark.parametrize("external", [False, True])
def test_an_output_given_by_name_alone(external, tmp_path):
    model, path = scaling(), tmp_path / "a.onnx"
    model.graph.output[0].ClearField("type")
    onnx.save(model, path, save_as_external_data=external, size_threshold=0)
    opened = with_data(open_model(path)[0], path)
    assert np.array_equal(session(opened).run(None, {"x": X})[0], X * X[0])


def test_only_a_file_that_may_be_cut_short_is_called_so(tmp_path):
    model, path = scaling(), Path(tmp_path / "a.onnx")
    whole = model.SerializeToString()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            open_model(path)
    model.graph.node[0].op_type = "Times"
    onnx.save(model, path)
    with pytest.raises(InputError, match="Times") as refusal:
        open_model(path)
    assert "cut short" not in str(refusal.value)
