"""Changing a model in place: new nodes go in, and what has no use or is not true goes out."""

from collections.abc import Container, Iterator, Mapping
from itertools import count

import onnx
from onnx import helper

from relumax.formats.onnx.nodes import all_nodes, is_standard, subgraphs
from relumax.formats.onnx.shapes import Shape
from relumax.formats.onnx.writer import Graph
from relumax.rewriting.windows import Ops, is_target


def graphs_in(model: onnx.ModelProto) -> list[onnx.GraphProto]:
    return [
        model.graph,
        *(body for node in all_nodes(model.graph.node) for body in subgraphs(node)),
    ]


def names_read(model: onnx.ModelProto) -> set[str]:
    outputs = {value.name for graph in graphs_in(model) for value in graph.output}
    return outputs.union(*(node.input for node in all_nodes(model.graph.node))) - {""}


def substitute(model: onnx.ModelProto, ops: Ops, graphs: Mapping[int, Graph]) -> None:
    """The targets are numbered in the order of the file. One without a graph stays."""
    once_read = names_read(model)
    _substitute(model, model.graph, ops, map(graphs.get, count()))
    _prune(model.graph, once_read, model.ir_version)


def _substitute(
    model: onnx.ModelProto, graph: onnx.GraphProto, ops: Ops, replacements: Iterator[Graph | None]
) -> None:
    rebuilt = onnx.GraphProto()
    for node in graph.node:
        for body in subgraphs(node):
            _substitute(model, body, ops, replacements)
        new = next(replacements) if is_target(node, ops) else None
        rebuilt.node.extend(new.nodes if new else [node])
        rebuilt.node[-1].output[:1] = node.output[:1]
        if new and model.ir_version > 3:
            graph.initializer.extend(new.constants)
        elif new:  # an initializer had to be listed as an input, and a body's inputs are fixed
            model.graph.initializer.extend(new.constants)
            for c in new.constants:
                model.graph.input.append(helper.make_tensor_value_info(c.name, c.data_type, c.dims))
    graph.ClearField("node")
    graph.node.extend(rebuilt.node)


def _prune(graph: onnx.GraphProto, once_read: Container[str], ir_version: int) -> set[str]:
    """Remove the constants that nothing reads, and the nodes that only fed a replaced one. A node
    that was idle before stays. Returns the names that are still read."""
    read = {value.name for value in graph.output}
    gone = set()
    for index, node in reversed(list(enumerate(graph.node))):
        is_spare = node.op_type == "Constant" or any(name in once_read for name in node.output)
        if is_spare and is_standard(node) and read.isdisjoint(filter(None, node.output)):
            gone.update(node.output)
            del graph.node[index]
            continue
        read.update(node.input, *(_prune(body, once_read, ir_version) for body in subgraphs(node)))
    # From IR 4 on, an initializer that is also an input belongs to the model's interface.
    interface = {value.name for value in graph.input} if ir_version > 3 else set()
    gone |= {tensor.name for tensor in graph.initializer} - read - interface
    for entries in graph.initializer, graph.input, graph.value_info:
        for index in reversed(range(len(entries))):
            if entries[index].name in gone:
                del entries[index]
    return read


def relax_declarations(model: onnx.ModelProto, shapes: Mapping[str, Shape | None]) -> None:
    """Forget each declared size that `shapes` does not confirm, as runtimes would build it into
    the new nodes. An output that no node reads keeps all that is not shown to be wrong."""
    read = {name for node in all_nodes(model.graph.node) for name in node.input}
    final = {value.name for value in model.graph.output} - read
    for number, graph in enumerate(graphs_in(model)):
        for value in *graph.output, *graph.value_info, *(graph.input if number else ()):
            dims, shape = value.type.tensor_type.shape.dim, shapes.get(value.name)
            sizes = shape if shape and len(shape) == len(dims) else [None] * len(dims)
            for dim, size in zip(dims, sizes, strict=True):
                if dim.dim_value != size and (size is not None or value.name not in final):
                    dim.ClearField("dim_value")
