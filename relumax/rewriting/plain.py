"""A whole model as one chain of layers, for tools that read nothing else.

The chain is of Gemm and Relu, made from the exact reader's network. If that is too large, a model
that was rewritten node by node may be a chain of Conv and Relu.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from onnx import helper

from relumax import formats
from relumax.construct.request import Options
from relumax.core.affine import Affine, Array
from relumax.core.closeness import AsRun
from relumax.core.errors import InputError, Refusal
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT
from relumax.formats.floats import dense_entries, least_rounded
from relumax.formats.loaded import OnnxEnds, OnnxTensor
from relumax.formats.onnx.nodes import fed_inputs
from relumax.formats.onnx.trace import TooLarge
from relumax.formats.onnx.writer import OPSET, Graph, dense
from relumax.formats.storage import Written
from relumax.rewriting.consumers import obstacle
from relumax.rewriting.layers import maximum_network
from relumax.rewriting.survey import Survey
from relumax.rewriting.tensor_facts import swamping
from relumax.sampling.check import as_run
from relumax.sampling.networks import FloatNetwork

MAX_WEIGHTS = 25_000_000
"""Zeros included: 100 MB in float32. Marabou and OMLT make a term of each, one by one."""
_MAX_PRODUCTS = 5_000_000  # of exact numbers, to merge two matrices; they take about 20 s
_ORDINARY_QUANTILE = 0.25  # low, since masks may be most of the terms of a sum
_LAYERS = ("Relu", "MaxPool")  # these take at least a neuron for each of their values


class TooDense(Exception):
    """Dense layers would be too large. The message says how large."""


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
    warnings: list[str]
    as_run: Callable[[Path], AsRun]
    """Compares a file of it with the exact original."""


def dense_model(source: Path, survey: Survey, planning: Options) -> Plain:
    """Raises TooDense if dense layers would be too large."""
    _check_estimate(survey)
    # By default the reader makes its own trees, which `prove` can match with the original.
    is_default = (planning.depth, planning.method, planning.weights) == (None, "auto", "auto")
    networks = None if is_default else cache(partial(maximum_network, options=planning))
    try:
        loaded = formats.read(source, any_bends=True, max_network=networks)
    except TooLarge as error:
        raise TooDense(error.cause) from None
    ends = loaded.ends
    _check_ends(ends)
    if cast := next((step for step in loaded.opaque if step.rounds_to), None):
        raise InputError(
            f"the {cast.label} rounds to {cast.rounds_to}, which no chain of Gemm and Relu "
            "does.\nExport the model in one type, or leave out --plain."
        )
    x = _joined(ends.inputs, "input", other_than=ends.outputs[0].name)
    y = _joined(ends.outputs, "output", other_than=x.name)
    if x.name == y.name:
        raise InputError("its output is its input, so it has no layers.\nUse it as it is.")
    written = _dense_layers(loaded.network, x.dtype)
    graph = _chained(written.network, x, y)
    original = survey.model
    declared = _declaration(graph, x, ends, original.graph.input)
    model = graph.model([declared], _declaration(graph, y, ends, original.graph.output))
    model.graph.name, model.doc_string = original.graph.name, original.doc_string
    model.metadata_props.extend(original.metadata_props)
    count = written.rounding.count if written.rounding else 0
    largest = written.rounding.largest if written.rounding else 0.0
    reshapes = not (_is_rows(x) and _is_rows(y))
    chain = Chain("dense", written.network.widths, count, largest, reshapes)

    def compared(path: Path) -> AsRun:
        return as_run(FloatNetwork.of(written, OnnxEnds(path, (x,), (y,), ends.batch_size)), loaded)

    return Plain(model, chain, [*loaded.notes, *_warnings(ends, x, y)], compared)


def _dense_layers(network: Network, dtype: str) -> Written:
    """The network collapsed, without the neurons that nothing reads, and in floats."""
    network = _without_unread(network.undivided())
    _check_size(dense_entries(network))
    network = _without_unread(Network(tuple(map(_merged, network.layers))))
    _check_size(sum(factor.outputs * (factor.inputs + 1) for factor in network.factors))
    written = least_rounded(network, dtype, "plain")
    _check_terms(written.network, dtype)
    return written


def _check_size(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise TooDense(f"dense layers need {weights:,} weights or more, over {MAX_WEIGHTS:,}")


def _merged(layer: Layer) -> Layer:
    """One matrix, unless multiplying two of them exactly would take too long."""
    factors = [layer.factors[0]]
    for outer in layer.factors[1:]:
        if outer.product_size(factors[-1]) <= _MAX_PRODUCTS:
            factors[-1] = outer @ factors[-1]
        else:
            factors.append(outer)
    return Layer(tuple(factors))


def _check_terms(network: Network, dtype: str) -> None:
    """Refuse a sum in which one term would swamp the ordinary ones.

    In x + 1e9 * (m - 1) the original cancels the large terms before it adds x, and a Gemm need
    not. Random inputs hide that, as they rarely have m = 1. Sizes are estimated for inputs of size
    1. A large bias is left to the comparison of the models, since it acts on every input.
    """
    limit = swamping(dtype)
    sizes = np.ones(network.inputs)
    for factor in network.factors:
        terms = abs(factor.sparse()[0]).multiply(sizes).tocsr()
        sizes = terms.max(axis=1).toarray().ravel().clip(1)
        for row in np.flatnonzero(sizes > limit):
            ordinary = np.quantile(terms[[row]].data, _ORDINARY_QUANTILE, method="lower")
            if sizes[row] > limit * max(ordinary, 1):
                raise InputError(
                    f"a mask or other constant of about {sizes[row]:.1e} would swamp the values "
                    f"beside it in {dtype}.\nShrink it below {limit:,.0f}, or leave out --plain."
                )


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
    graph: Graph, tensor: OnnxTensor, ends: OnnxEnds, declared: Iterable[onnx.ValueInfoProto]
) -> onnx.ValueInfoProto:
    """The original's, unless that has a size that the tensor does not have when it is run."""
    shape: list[int | str] = list(tensor.shape)
    if tensor.batch_axis is not None:
        per_row = tensor.shape[tensor.batch_axis]
        dynamic = "batch" if per_row == 1 else f"{per_row}*batch"
        shape[tensor.batch_axis] = ends.batch_size * per_row if ends.batch_size else dynamic
    if tensor in (*ends.inputs, *ends.outputs):
        original = next(value for value in declared if value.name == tensor.name)
        dims = original.type.tensor_type.shape.dim
        if len(dims) == len(shape):
            pairs = list(zip(dims, shape, strict=True))
            if all(dim.dim_value <= 0 or dim.dim_value == size for dim, size in pairs):
                return original
            shape = [dim.dim_param or size for dim, size in pairs]
    return graph.declared(tensor.name, shape)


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


def _check_estimate(survey: Survey) -> None:
    """Raise TooDense from the shapes alone, before a large model is read exactly.

    Each layer needs a matrix from the widest layer or input that feeds it.
    """
    graph = survey.model.graph
    fed_by = {x.name: _width(survey, x.name) for x in fed_inputs(graph)}
    weights = 0
    for node in graph.node:
        width = max((fed_by.get(name, 0) for name in node.input), default=0)
        if node.op_type in _LAYERS:
            weights += width * _width(survey, node.output[0])
            width = _width(survey, node.output[0])
        fed_by |= dict.fromkeys(node.output, 0 if node.op_type in ("Shape", "Size") else width)
    _check_size(weights)


def convolutional_chain(survey: Survey, too_dense: TooDense) -> Chain:
    """Describe a model that was rewritten node by node, or refuse it if it is no chain."""
    if part := obstacle(survey.model.graph, survey.shapes):
        cause = f"{too_dense}, and it is no chain of Conv and Relu because of {part}"
        raise Refusal("too large", cause, "Use a smaller input, or leave out --plain.")
    relus = [node for node in survey.model.graph.node if node.op_type == "Relu"]
    widths = tuple(_width(survey, node.output[0]) for node in relus)
    if not all(widths):
        raise Refusal("too large", str(too_dense), "Fix every size of its input but the batch.")
    return Chain("convolutional", widths)


def _width(survey: Survey, name: str) -> int:
    """The size of a tensor without its first axis; 0 if that is not known."""
    shape = survey.shapes.get(name)
    return 0 if shape is None else prod(size or 0 for size in shape[1:])


def _without_unread(network: Network) -> Network:
    """From the outputs backwards, each factor keeps the rows that the next one reads."""
    rows = np.arange(network.outputs)
    first, *factors = network.factors
    kept = []
    for factor in reversed(factors):
        read = np.setdiff1d(factor.columns[np.isin(factor.owners, rows)], [CONSTANT])
        columns = read if len(read) else np.array([0])  # a layer cannot be empty
        kept.append(_part(factor, rows, columns))
        rows = columns
    kept.append(_part(first, rows, np.arange(first.inputs)))
    layers = tuple(Layer(tuple(kept.pop() for _ in layer.factors)) for layer in network.layers)
    return Network(layers, network.divisors)


def _part(factor: Affine, rows: Array, columns: Array) -> Affine:
    """Both are sorted, and `columns` holds all that `rows` read."""
    if (len(rows), len(columns)) == (factor.outputs, factor.inputs):
        return factor
    kept = np.isin(factor.owners, rows)
    old_columns = factor.columns[kept]
    return Affine.from_entries(
        (len(rows), len(columns)),
        np.searchsorted(rows, factor.owners[kept]),
        np.where(old_columns == CONSTANT, CONSTANT, np.searchsorted(columns, old_columns)),
        factor.codes[kept],
        factor.values,
    )
