"""Writing out the calls to a model's local functions, as onnxruntime does.

`onnx.inliner` does not: it drops default attributes, skips a function of another opset, and lets
a function replace a standard operator.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import onnx
from onnx import defs, helper

from relumax.core.errors import InputError
from relumax.formats.onnx.nodes import (
    all_nodes,
    graphs_of,
    node_label,
    opset_versions,
    plain_domain,
    subgraphs,
)

MAX_NODES = 200_000
_MAX_CALL_DEPTH = 50  # well within Python's own limit on recursion
# Each call copies its function's constants. A small file must not fill the memory that way.
_MAX_COPIED_BYTES = 2**27
_COPIES_PER_BYTE = 4
# onnxruntime prefers its own operators in these domains, and other runtimes the function.
_RUNTIME_DOMAINS = ("com.microsoft", "com.ms.", "org.pytorch.aten")
_REMEDY = "Export it without local functions."

_Part = TypeVar("_Part", onnx.NodeProto, onnx.AttributeProto)


@dataclass(frozen=True)
class _Key:
    domain: str
    name: str
    overload: str

    @staticmethod
    def called_by(node: onnx.NodeProto) -> "_Key":
        return _Key(node.domain, node.op_type, node.overload)


def _callable(model: onnx.ModelProto) -> dict[_Key, onnx.FunctionProto]:
    """A standard operator wins over a function of its name, so such a function is never called."""
    functions = {}
    for function in model.functions:
        domain = plain_domain(function.domain)
        if domain == "" or defs.has(function.name, domain):
            continue
        key = _Key(function.domain, function.name, function.overload)
        if key in functions:
            raise InputError(f"it defines the function {function.name!r:.60} twice.\n{_REMEDY}")
        functions[key] = function
    return functions


def check_node_count(model: onnx.ModelProto) -> None:
    """Count as after inlining, which a few nested functions can make astronomical."""
    functions = _callable(model)

    @cache
    def size(key: _Key, depth: int) -> int:
        _check_depth(depth)
        return count(functions[key].node, depth + 1) if key in functions else 1

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        return sum(size(_Key.called_by(node), depth) for node in all_nodes(nodes))

    _check_count(count(model.graph.node, 0))


def _check_count(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"it has more than the limit of {MAX_NODES:,} nodes.")


def _check_depth(depth: int) -> None:
    if depth > _MAX_CALL_DEPTH:
        raise InputError(f"its functions nest deeper than the limit of {_MAX_CALL_DEPTH}.")


def shared_opsets(model: onnx.ModelProto) -> dict[str, int]:
    """The model's opsets, with those that only its functions import.

    onnxruntime reads a function in the model's opset, and the specification in its own. The two
    must define each of its operators alike.
    """
    versions = opset_versions(model)
    for function in _callable(model).values():
        own = opset_versions(function)
        versions = own | versions
        for node in all_nodes(function.node):
            domain = plain_domain(node.domain)
            if domain not in own:
                continue
            if _defined_in(node, own[domain]) != _defined_in(node, versions[domain]):
                raise InputError(
                    f"its function {function.name!r:.60} has opset {own[domain]} and the model "
                    f"{versions[domain]}, which define {node.op_type:.40} differently.\n"
                    "Export it with one opset."
                )
    return versions


def _defined_in(node: onnx.NodeProto, opset: int) -> int | None:
    """The opset that last changed the node's operator; None if it is no standard one."""
    try:
        return int(defs.get_schema(node.op_type, opset, plain_domain(node.domain)).since_version)
    except defs.SchemaError:
        return None


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with calls to its local functions written out, and no functions left."""
    if not model.functions:
        return model
    result = deepcopy(model)
    del result.functions[:]
    imported = opset_versions(model)
    for domain, version in shared_opsets(model).items():
        if domain not in imported:
            result.opset_import.append(helper.make_opsetid(domain, version))
    _Inliner(model).expand(result.graph, depth=0)
    return result


@dataclass(frozen=True)
class _CallScope:
    """What the names in a function's body stand for, in one call."""

    function: str
    values: dict[str, str]
    attributes: dict[str, onnx.AttributeProto]

    def value(self, name: str) -> str:
        if name and name not in self.values:
            raise InputError(
                f"its function {self.function!r:.60} reads {name!r:.60}, which it does not "
                f"define.\n{_REMEDY}"
            )
        return self.values[name] if name else ""


class _Inliner:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._functions = _callable(model)
        self._taken = set(_names_in(model.graph))
        self._nodes = 0
        self._bytes_left = _MAX_COPIED_BYTES + _COPIES_PER_BYTE * model.ByteSize()

    def expand(self, graph: onnx.GraphProto, depth: int) -> None:
        nodes = list(self._expanded(graph.node, depth))
        del graph.node[:]
        graph.node.extend(nodes)

    def _expanded(self, nodes: Iterable[onnx.NodeProto], depth: int) -> Iterator[onnx.NodeProto]:
        _check_depth(depth)
        for node in nodes:
            function = self._functions.get(_Key.called_by(node))
            if function is not None:
                yield from self._expanded(self._body(node, function), depth + 1)
                continue
            self._nodes += 1
            _check_count(self._nodes)
            for graph in subgraphs(node):
                self.expand(graph, depth)
            yield node

    def _body(self, node: onnx.NodeProto, function: onnx.FunctionProto) -> list[onnx.NodeProto]:
        """The function's nodes, in the names of the node that calls it."""
        _check_call(node, function)
        omitted = dict.fromkeys(function.input, "")
        values = omitted | dict(zip(function.input, node.input, strict=False))
        for formal, actual in zip(function.output, node.output, strict=False):
            if actual:
                values[formal] = actual
        given = {attribute.name: attribute for attribute in node.attribute}
        defaults = [default for default in function.attribute_proto if default.name not in given]
        if any(graphs_of(default) for default in defaults):
            raise InputError(f"the {node_label(node)} takes a graph by default.\n{_REMEDY}")
        call = _CallScope(
            function.name, values, {default.name: default for default in defaults} | given
        )
        body = [self._copy(inner) for inner in function.node]
        for inner in body:
            self._bind(inner, call)
        return body

    def _bind(self, node: onnx.NodeProto, call: _CallScope) -> None:
        node.input[:] = [call.value(name) for name in node.input]
        if node.name:
            node.name = self._fresh(call, node.name)
        attributes = []
        for attribute in node.attribute:
            if not attribute.ref_attr_name:
                for graph in graphs_of(attribute):
                    self._bind_graph(graph, call)
                attributes.append(attribute)
            elif attribute.ref_attr_name in call.attributes:
                attributes.append(self._copy(call.attributes[attribute.ref_attr_name]))
                attributes[-1].name = attribute.name
            # With neither a value nor a default, the operator's own default applies.
        del node.attribute[:]
        node.attribute.extend(attributes)
        for name in node.output:
            if name and name not in call.values:
                call.values[name] = self._fresh(call, name)
        node.output[:] = [call.value(name) for name in node.output]

    def _bind_graph(self, graph: onnx.GraphProto, outer: _CallScope) -> None:
        """The body of an If, Loop or Scan sees the outer names, and has its own."""
        declared: list[onnx.ValueInfoProto | onnx.TensorProto] = [*graph.input, *graph.initializer]
        declared += [sparse.values for sparse in graph.sparse_initializer]
        own = [value.name for value in declared]
        own += [name for node in graph.node for name in node.output]
        call = replace(outer, values=outer.values | {n: self._fresh(outer, n) for n in own})
        for node in graph.node:
            self._bind(node, call)
        for value in declared:
            value.name = call.value(value.name)
        for output in graph.output:
            output.name = call.value(output.name)
        del graph.value_info[:]

    def _fresh(self, call: _CallScope, name: str) -> str:
        fresh = f"{call.function}/{name}"
        while fresh in self._taken:
            fresh += f"_{len(self._taken)}"
        self._taken.add(fresh)
        return fresh

    def _copy(self, part: _Part) -> _Part:
        self._bytes_left -= part.ByteSize()
        if self._bytes_left < 0:
            raise InputError(
                f"its functions, written out, are over the limit for a file of its size.\n{_REMEDY}"
            )
        return deepcopy(part)


def _check_call(node: onnx.NodeProto, function: onnx.FunctionProto) -> None:
    computed = {name for inner in function.node for name in inner.output}
    if function.domain.startswith(_RUNTIME_DOMAINS):
        fault = f"may mean its local function or onnxruntime's own operator in {node.domain:.40}"
    elif len(node.input) > len(function.input) or len(node.output) > len(function.output):
        fault = "has more inputs or outputs than its function"
    elif not computed.issuperset(function.output):
        fault = "calls a function that does not compute all its outputs"
    else:
        return
    raise InputError(f"the {node_label(node)} {fault}.\n{_REMEDY}")


def _names_in(graph: onnx.GraphProto) -> Iterator[str]:
    for values in graph.input, graph.output, graph.value_info, graph.initializer:
        yield from (value.name for value in values)
    yield from (sparse.values.name for sparse in graph.sparse_initializer)
    for node in graph.node:
        yield from (node.name, *node.output)
        for inner in subgraphs(node):
            yield from _names_in(inner)
