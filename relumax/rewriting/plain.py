"""A whole model as one chain of Gemm and Relu, for tools that read nothing else."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from onnx import helper

from relumax import formats
from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Options, choose
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.trace import TooLarge
from relumax.formats.onnx.writer import IR_VERSION, OPSET, dense
from relumax.formats.records import Loaded, MaxNetwork, OnnxEnds, OnnxTensor, Written
from relumax.rewriting.plain_layers import TooDense, dense_layers
from relumax.sampling.check import as_run
from relumax.sampling.closeness import AsRun
from relumax.sampling.runner import Runner, runnable


@dataclass(frozen=True)
class Chain:
    """What `plain=True` wrote."""

    layout: Literal["dense", "convolutional"]
    widths: tuple[int, ...]
    """The neurons in each hidden layer."""
    rounded_numbers: int | None = None
    """Weights and biases that the model's type cannot hold; None if they were not counted."""
    largest_relative_rounding: float | None = None
    reshapes: bool = False
    """Whether a dense chain has a Reshape at an end, which gurobi-machinelearning refuses."""


@dataclass(frozen=True)
class Plain:
    """The new model, before it is written and compared."""

    model: onnx.ModelProto
    chain: Chain
    original: Loaded
    stored: Written
    input: OnnxTensor
    output: OnnxTensor
    batch_size: int | None
    warnings: tuple[str, ...]


def plain_model(source: Path, original: onnx.ModelProto, planning: Options) -> Plain:
    """`original` is the model in `source`. Raises TooDense if dense layers would be too large."""
    try:
        loaded = formats.read(source, any_bends=True, max_network=_max_network(planning))
    except TooLarge as error:
        raise TooDense(error.cause) from None
    ends = loaded.onnx
    assert ends is not None
    _check_ends(ends)
    for step in loaded.opaque:
        if step.rounds_to:
            raise InputError(
                f"the {step.label} rounds to {step.rounds_to}, which no chain of Gemm and Relu "
                "does.\nExport the model in one type, or leave out --plain."
            )
    x = _joined(ends.inputs, "input", other_than=ends.outputs[0].name)
    y = _joined(ends.outputs, "output", other_than=x.name)
    if x.name == y.name:
        raise InputError("its output is its input, so it has no layers.\nUse it as it is.")
    written = dense_layers(loaded.network, x.dtype)
    graph = _chained(written.network, x, y)
    inputs = [_declaration(x, ends, list(original.graph.input), len(ends.inputs))]
    outputs = [_declaration(y, ends, list(original.graph.output), len(ends.outputs))]
    model = helper.make_model(
        helper.make_graph(graph.nodes, original.graph.name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="relumax",
        doc_string=original.doc_string,
    )
    model.metadata_props.extend(original.metadata_props)
    count = written.rounding.count if written.rounding else 0
    largest = written.rounding.largest if written.rounding else 0.0
    reshapes = not (_is_rows(x) and _is_rows(y))
    chain = Chain("dense", written.network.widths, count, largest, reshapes)
    warnings = (*loaded.notes, *_warnings(ends, x, y))
    return Plain(model, chain, loaded, written, x, y, ends.batch_size, warnings)


def plain_as_run(plain: Plain, written: Path) -> AsRun:
    ends = OnnxEnds(written, (plain.input,), (plain.output,), plain.batch_size)
    return as_run(Runner(runnable(plain.stored, ends)), plain.original)


def _max_network(planning: Options) -> MaxNetwork | None:
    """None for the reader's own trees, which `prove` can match with the original."""
    if (planning.depth, planning.method, planning.weights) == (None, "auto", "auto"):
        return None

    @cache
    def network(n: int) -> Network:
        if planning.depth is None and planning.method == "auto":
            return assemble(choose(n, replace(planning, depth=tree_depth(n))))
        return assemble(choose(n, planning))

    return network


def _check_ends(ends: OnnxEnds) -> None:
    dtypes = sorted({tensor.dtype for tensor in (*ends.inputs, *ends.outputs)})
    if len(dtypes) > 1:
        raise InputError(
            f"its inputs and outputs are {' and '.join(dtypes)}, and a chain of Gemm and Relu has "
            "one type.\nExport it in one type."
        )
    for tensors in ends.inputs, ends.outputs:
        first = tensors[0]
        if len(tensors) == 1 and prod(first.shape[: first.batch_axis or 0]) > 1:
            raise InputError(
                f"the batch is axis {first.batch_axis} of {first.name!r:.60}, and a Reshape cannot "
                "bring it to the front.\nExport it with the batch first, or fixed at 1."
            )
    for y in ends.outputs:
        if y.lone_shape is not None and ends.batch_size is None:
            raise InputError(
                f"{y.name!r:.60} loses its batch axis in a batch of one row, which a chain "
                "cannot.\nGive the Squeeze its axes, or export it with a fixed batch."
            )


def _joined(tensors: tuple[OnnxTensor, ...], name: str, other_than: str) -> OnnxTensor:
    """A chain has two ends, so several tensors become one, as they do in the reader."""
    if len(tensors) == 1:
        return tensors[0]
    size = sum(tensor.size for tensor in tensors)
    batch_axis = None if tensors[0].batch_axis is None else 0
    free_name = f"{name}_" if name == other_than else name
    return OnnxTensor(free_name, tensors[0].dtype, (1, size), batch_axis)


def _declaration(
    tensor: OnnxTensor, ends: OnnxEnds, declared: list[onnx.ValueInfoProto], parts: int
) -> onnx.ValueInfoProto:
    """The original's, unless that has a size that the tensor does not have when it is run."""
    shape: list[int | str] = list(tensor.shape)
    if tensor.batch_axis is not None:
        per_row = tensor.shape[tensor.batch_axis]
        dynamic = "batch" if per_row == 1 else f"{per_row}*batch"
        shape[tensor.batch_axis] = ends.batch_size * per_row if ends.batch_size else dynamic
    if parts == 1:
        original = next(value for value in declared if value.name == tensor.name)
        dims = original.type.tensor_type.shape.dim
        if len(dims) == len(shape):
            pairs = list(zip(dims, shape, strict=True))
            if all(dim.dim_value <= 0 or dim.dim_value == size for dim, size in pairs):
                return original
            shape = [dim.dim_param or size for dim, size in pairs]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype))
    return helper.make_tensor_value_info(tensor.name, element, shape)


def _chained(network: Network, x: OnnxTensor, y: OnnxTensor) -> Graph:
    prefix = "relumax/"
    while x.name.startswith(prefix) or y.name.startswith(prefix):
        prefix += "_"
    graph = Graph(x.dtype, OPSET, prefix)
    value = x.name
    if not _is_rows(x):
        value = _reshaped(graph, value, [1 if x.batch_axis is None else -1, x.size])
    value = dense(graph, network, value)
    if not _is_rows(y):
        shape = [-1 if axis == y.batch_axis else size for axis, size in enumerate(y.shape)]
        _reshaped(graph, value, shape)
    graph.nodes[-1].output[0] = y.name
    return graph


def _is_rows(tensor: OnnxTensor) -> bool:
    return tensor.shape == (1, tensor.size) and tensor.batch_axis in (None, 0)


def _reshaped(graph: Graph, value: str, shape: list[int]) -> str:
    """OMLT has no Flatten, and takes a shape only from a Constant node, without a 0 in it."""
    sizes = helper.make_tensor("shape", onnx.TensorProto.INT64, [len(shape)], shape)
    return graph.node("Reshape", value, graph.node("Constant", value=sizes))


def _warnings(ends: OnnxEnds, x: OnnxTensor, y: OnnxTensor) -> list[str]:
    warnings = []
    for side, tensors, joined in ("inputs", ends.inputs, x), ("outputs", ends.outputs, y):
        if len(tensors) > 1:
            stops = accumulate(tensor.size for tensor in tensors)
            places = ", ".join(
                f"{tensor.name!r:.60} at {stop - tensor.size}..{stop - 1}"
                for tensor, stop in zip(tensors, stops, strict=True)
            )
            warnings.append(f"The {side} were flattened and joined in {joined.name!r}: {places}.")
    if ends.batch_size and ends.batch_size > 1:
        warnings.append(
            f"OMLT misreads a batch fixed at {ends.batch_size}; for it, export a batch of 1."
        )
    return warnings
