"""A twin of a model that has the shapes of a real run, and what those tell of the model."""

from collections import defaultdict
from copy import deepcopy
from math import prod
from pathlib import Path

import onnx
from onnx import shape_inference

from relumax.core.errors import InputError, first_line
from relumax.formats.onnx.nodes import all_nodes, tensors
from relumax.formats.onnx.runtime import default_load_failure
from relumax.formats.onnx.shapes import (
    Shape,
    all_graphs,
    declared_shape,
    inferred,
    prepare_for_inference,
)
from relumax.rewriting.sizes import learn_sizes

_ERRORS = shape_inference.InferenceError, onnx.checker.ValidationError
# onnxruntime makes each tensor when the models are checked, and a constant one even as it loads.
_ANY_MODEL_MAY_MAKE = 2**27  # numbers in one tensor: 512 MiB in float32
_GROWTH = 256  # and so many for each number that it is given, as from one channel to 256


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
    prepare_for_inference(bare)
    fault = None
    try:
        twin = inferred(bare, strict=True)
    except _ERRORS as error:
        fault = first_line(error, 400).split("Error] ")[-1]
        twin = inferred(bare)
    while learn_sizes(twin):  # inference carries them out of the bodies of If, Loop and Scan
        twin = inferred(twin)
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


def full_check_failure(path: Path) -> str | None:
    try:
        onnx.checker.check_model(path, full_check=True)
    except _ERRORS as error:
        return first_line(error)
    return None
