"""Writing out the calls to a model's local functions, as onnxruntime does.

Left to itself, `onnx.inliner` drops default attributes, skips a function of another opset, and lets
a function replace a standard operator. So it is given one level of calls at a time, made ready.
"""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import cache
from uuid import uuid4

import onnx
from onnx import defs, helper, inliner

from relumax.core.errors import InputError
from relumax.formats.onnx.nodes import (
    all_nodes,
    graphs_of,
    node_label,
    opset_versions,
    plain_domain,
)

MAX_NODES = 200_000
_MAX_CALL_DEPTH = 50  # well within Python's own limit on recursion
# Each call copies its function's constants. A small file must not fill the memory that way.
_MAX_COPIED_BYTES = 2**27
_COPIES_PER_BYTE = 4
# onnxruntime prefers its own operators in these domains, and other runtimes the function.
_RUNTIME_DOMAINS = ("com.microsoft", "com.ms.", "org.pytorch.aten")
_REMEDY = "Export it without local functions."

_FunctionKey = tuple[str, str, str]
"""The domain, the name and the overload."""
_Functions = Mapping[_FunctionKey, onnx.FunctionProto]


def _callee(node: onnx.NodeProto) -> _FunctionKey:
    return node.domain, node.op_type, node.overload


def callable_functions(model: onnx.ModelProto) -> _Functions:
    """A standard operator wins over a function of its name, so such a function is never called."""
    functions = {}
    for function in model.functions:
        key = function.domain, function.name, function.overload
        if key in functions:
            raise InputError(f"it defines the function {function.name!r:.60} twice.\n{_REMEDY}")
        if plain_domain(function.domain) and not defs.has(function.name, function.domain):
            functions[key] = function
    return functions


def check_node_count(graph: onnx.GraphProto, functions: _Functions) -> None:
    """Count as after inlining, which a few nested functions can make astronomical."""

    @cache
    def size(key: _FunctionKey, depth: int) -> int:
        if depth > _MAX_CALL_DEPTH:
            raise InputError(f"its functions nest deeper than the limit of {_MAX_CALL_DEPTH}.")
        return count(functions[key].node, depth + 1) if key in functions else 1

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        return sum(size(_callee(node), depth) for node in all_nodes(nodes))

    if count(graph.node, 0) > MAX_NODES:
        raise InputError(f"it has more than the limit of {MAX_NODES:,} nodes.")


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The checked model with calls to its local functions written out, and no functions left."""
    if not model.functions:
        return model
    functions, opsets = callable_functions(model), shared_opsets(model)
    room = _MAX_COPIED_BYTES + _COPIES_PER_BYTE * model.ByteSize()
    model = deepcopy(model)
    del model.functions[:]
    for domain in sorted(opsets.keys() - opset_versions(model).keys()):
        model.opset_import.append(helper.make_opsetid(domain, opsets[domain]))
    mark = uuid4().hex  # the calls in a body lack it, and so wait for the next level
    while calls := [node for node in all_nodes(model.graph.node) if _callee(node) in functions]:
        for key in dict.fromkeys(map(_callee, calls)):
            model.functions.append(functions[key])
            model.functions[-1].overload += mark
            del model.functions[-1].opset_import[:], model.functions[-1].value_info[:]
        for node in calls:
            room -= _made_ready(node, functions[_callee(node)])
            node.overload += mark
            if room < 0:
                cause = "its functions, written out, are over the limit for a file of its size"
                raise InputError(f"{cause}.\n{_REMEDY}")
        model = inliner.inline_local_functions(model)
        check_node_count(model.graph, functions)  # a graph in an attribute may have been copied
    return model


def shared_opsets(model: onnx.ModelProto) -> dict[str, int]:
    """The model's opsets, with those that only its functions import.

    onnxruntime reads a function in the model's opset, and the specification in its own. The two
    must define each of its operators alike.
    """
    versions = opset_versions(model)
    for function in callable_functions(model).values():
        for domain, own in opset_versions(function).items():
            shared = versions.setdefault(domain, own)
            for name in (node.op_type for node in all_nodes(function.node)):
                if _last_change(name, own, domain) != _last_change(name, shared, domain):
                    raise InputError(
                        f"its function {function.name!r:.60} has opset {own} and the model "
                        f"{shared}, which define {name:.40} differently.\nExport it with one opset."
                    )
    return versions


def _last_change(operator: str, opset: int, domain: str) -> int | None:
    is_defined = defs.has(operator, opset, domain)
    return defs.get_schema(operator, opset, domain).since_version if is_defined else None


def _made_ready(node: onnx.NodeProto, function: onnx.FunctionProto) -> int:
    """Check a call and give it its default attributes. The result is the bytes that it copies."""
    given = {attribute.name for attribute in node.attribute}
    defaults = [default for default in function.attribute_proto if default.name not in given]
    if function.domain.startswith(_RUNTIME_DOMAINS):
        fault = f"may mean its local function or onnxruntime's own operator in {node.domain:.40}"
    elif len(node.input) > len(function.input) or len(node.output) > len(function.output):
        fault = "has more inputs or outputs than its function"
    elif set(function.output) - {name for inner in function.node for name in inner.output}:
        fault = "calls a function that does not compute all its outputs"
    elif any(map(graphs_of, defaults)):
        fault = "takes a graph by default"
    else:
        node.attribute.extend(defaults)
        sizes = {attribute.name: attribute.ByteSize() for attribute in node.attribute}
        uses = [a.ref_attr_name for inner in all_nodes(function.node) for a in inner.attribute]
        return function.ByteSize() + sum(sizes.get(name, 0) for name in uses)
    raise InputError(f"the {node_label(node)} {fault}.\n{_REMEDY}")
