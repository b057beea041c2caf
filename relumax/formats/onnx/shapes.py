"""The shapes of a model's tensors, worked out from its inputs.

The shapes that a file carries are no facts. They were inferred for the inputs as those once were,
and a common recipe makes an input dynamic afterwards.
"""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from math import prod
from pathlib import Path

import onnx
from onnx import helper, shape_inference

from relumax.core.errors import InputError, first_line
from relumax.formats.onnx.computed_sizes import SizeWalk
from relumax.formats.onnx.nodes import (
    all_nodes,
    attributes_of,
    is_standard,
    opset_versions,
    subgraphs,
    tensors,
)
from relumax.formats.onnx.runtime import default_load_failure
from relumax.formats.onnx.sliding import ceil_padding

Shape = tuple[int | None, ...]
"""None is a size that is dynamic or unknown."""

_POOLS = "AveragePool", "LpPool", "MaxPool"
INVALID_MODEL = shape_inference.InferenceError, onnx.checker.ValidationError
# onnxruntime makes each tensor when the models are checked, and a constant one even as it loads.
_ANY_MODEL_MAY_MAKE = 2**27  # numbers in one tensor: 512 MiB in float32
_GROWTH = 256  # and so many for each number that it is given, as from one channel to 256


def all_graphs(model: onnx.ModelProto) -> Iterator[onnx.GraphProto]:
    yield model.graph
    for node in all_nodes(model.graph.node):
        yield from subgraphs(node)


def declared_shape(value: onnx.ValueInfoProto) -> Shape | None:
    kind = value.type.tensor_type
    if not kind.HasField("shape"):
        return None
    return tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in kind.shape.dim
    )


def defaults_of(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    """The initializers that a caller may replace. Before IR 4 each had to be listed as an input,
    and runtimes take them as constants."""
    inputs = {value.name for value in model.graph.input} if model.ir_version > 3 else set()
    return {tensor.name: tensor for tensor in model.graph.initializer if tensor.name in inputs}


def with_shapes(model: onnx.ModelProto, source: Path) -> onnx.ModelProto:
    """A twin for analysis, whose inputs have no defaults. An invalid model is refused, and so is
    a small one that makes a huge tensor."""
    bare = deepcopy(model)
    defaults = defaults_of(model)
    for index in reversed(range(len(bare.graph.initializer))):
        if bare.graph.initializer[index].name in defaults:
            del bare.graph.initializer[index]
    _prepare_for_inference(bare)
    fault = None
    try:
        twin = _inferred(bare, strict=True)
    except INVALID_MODEL as error:
        fault = first_line(error, 400).split("Error] ")[-1]
        twin = _inferred(bare)
    sizes = SizeWalk(opset_versions(model).get("", 0))
    while sizes.learn(twin):  # inference carries them out of the bodies of If, Loop and Scan
        twin = _inferred(twin)
    _check_growth(twin)
    if fault and default_load_failure(source):
        raise InputError(f"it is not a valid model ({fault:.160}).\nExport it again.")
    return twin


def _check_growth(twin: onnx.ModelProto) -> None:
    given = sum(map(_least_size, twin.graph.input)) + sum(prod(t.dims) for t in tensors(twin))
    limit = _ANY_MODEL_MAY_MAKE + _GROWTH * given
    for value in _declarations(twin):
        if _least_size(value) > limit:
            raise InputError(
                f"too large: its tensor {value.name!r:.60} holds {_least_size(value):,} numbers, "
                f"over the limit of {limit:,} for a model of its size.\n"
                "Check the shapes that it asks for."
            )


def _least_size(value: onnx.ValueInfoProto) -> int:
    return prod(1 if size is None else size for size in declared_shape(value) or ())


def relax_declarations(model: onnx.ModelProto, twin: onnx.ModelProto) -> None:
    """Forget each declared size that the twin does not confirm, as runtimes would build it into
    the new nodes. An output that no node reads keeps all that is not shown to be wrong."""
    found: defaultdict[str, list[Shape | None]] = defaultdict(list)  # branches may share names
    for value in _declarations(twin):
        found[value.name].append(declared_shape(value))
    read = {name for node in all_nodes(model.graph.node) for name in node.input}
    final = {value.name for value in model.graph.output} - read
    for value in _declarations(model):
        dims = value.type.tensor_type.shape.dim
        for shape in found.get(value.name, [None]):
            sizes = shape if shape and len(shape) == len(dims) else (None,) * len(dims)
            for dim, size in zip(dims, sizes, strict=True):
                if dim.dim_value != size and (size is not None or value.name not in final):
                    dim.ClearField("dim_value")


def _declarations(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """All but those of the model's inputs."""
    values = []
    for graph in all_graphs(model):
        values += [*graph.output, *graph.value_info]
        if graph is not model.graph:
            values += graph.input
    return values


def _prepare_for_inference(model: onnx.ModelProto) -> None:
    """In place, remove all that would mislead inference."""
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_value < 0:  # runtimes take it as dynamic, and inference as a number
                dim.Clear()
    shapes = map(declared_shape, model.graph.input)
    is_dynamic = any(shape is None or None in shape for shape in shapes)
    for graph in all_graphs(model):
        _forget_shapes(graph, is_dynamic, is_body=graph is not model.graph)
    for node in all_nodes(model.graph.node):
        if node.op_type in _POOLS and is_standard(node) and attributes_of(node).get("ceil_mode"):
            _spell_out_ceil_mode(node)


def _inferred(model: onnx.ModelProto, strict: bool = False) -> onnx.ModelProto:
    """A copy of a prepared model, with what onnx can tell of its types and shapes."""
    return shape_inference.infer_shapes(model, strict, strict, data_prop=True)


def _forget_shapes(graph: onnx.GraphProto, is_dynamic: bool, is_body: bool) -> None:
    """Nothing else tells the shape of a body's input or of a custom operator's output. So these
    keep their rank, and also their sizes if the model runs at one size only."""
    makers = {name: node for node in graph.node for name in node.output}
    stored = {tensor.name for tensor in graph.initializer}
    for index in reversed(range(len(graph.value_info))):
        if graph.value_info[index].name not in makers:
            del graph.value_info[index]
    stated = list(graph.input) if is_body else []
    for value in *graph.value_info, *graph.output:
        if value.name in makers and not is_standard(makers[value.name]):
            stated.append(value)
        elif not value.type.HasField("tensor_type"):
            value.ClearField("type")
        elif value.name not in stored:
            value.type.tensor_type.ClearField("shape")
    if is_dynamic:
        for value in stated:
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()


def _spell_out_ceil_mode(node: onnx.NodeProto) -> None:
    """Before opset 22, inference counts a last window that starts in the padding."""
    attributes = attributes_of(node)
    kernel = attributes["kernel_shape"]
    rank = len(kernel)
    mode = attributes.get("auto_pad", b"")
    strides = attributes.get("strides", [1] * rank)
    dilations = attributes.get("dilations", [1] * rank)
    no_pads = [0] * (2 * rank)
    pads = no_pads if mode == b"VALID" else attributes.get("pads", no_pads)
    if rank == 0 or len(strides) != rank or len(dilations) != rank or len(pads) != 2 * rank:
        return  # inference names the fault
    del attributes["ceil_mode"]
    if not mode.startswith(b"SAME"):
        spans = [(k - 1) * dilation + 1 for k, dilation in zip(kernel, dilations, strict=True)]
        attributes["pads"] = [*pads[:rank], *map(ceil_padding, pads[rank:], strides, spans)]
        if mode == b"VALID":
            del attributes["auto_pad"]
    node.ClearField("attribute")
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
