"""Removing the constants that nothing reads, and the nodes that only fed a replaced one."""

from collections.abc import Container, MutableSequence
from typing import Any

import onnx

from relumax.formats.onnx.nodes import is_standard, subgraphs


def pruned(graph: onnx.GraphProto, once_read: Container[str], ir_version: int) -> set[str]:
    """In place; returns the names that are still read. A node that was idle before stays."""
    read = {value.name for value in graph.output}
    gone = set()
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        is_spare = node.op_type == "Constant" or any(name in once_read for name in node.output)
        if is_spare and is_standard(node) and read.isdisjoint(filter(None, node.output)):
            gone.update(node.output)
            del graph.node[index]
            continue
        read.update(node.input)
        for body in subgraphs(node):
            read |= pruned(body, once_read, ir_version)
    # From IR 4 on, an initializer that is also an input belongs to the model's interface.
    interface = {value.name for value in graph.input} if ir_version > 3 else set()
    gone |= {tensor.name for tensor in graph.initializer} - read - interface
    for entries in graph.initializer, graph.input, graph.value_info:
        _remove(entries, gone)
    return read


def _remove(entries: MutableSequence[Any], names: Container[str]) -> None:
    for index in reversed(range(len(entries))):
        if entries[index].name in names:
            del entries[index]
