"""Opening an ONNX file safely: limits first, and external data only from the model's folder."""

from copy import deepcopy
from math import prod
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper

from relumax.core.errors import InputError, first_line
from relumax.core.files import checked_size
from relumax.formats.onnx.functions import callable_functions, check_node_count, shared_opsets
from relumax.formats.onnx.nodes import tensors

MAX_BYTES = 2**31 - 1  # protobuf's limit
_MOST_ELEMENTS_PER_BYTE = 8  # no type is smaller than a bit
_IF_CUT_SHORT = "If it was cut short, copy or export it again."


def open_model(path: Path) -> tuple[onnx.ModelProto, int]:
    """A checked model, its external data still on disk, and its size in bytes with that data."""
    size = checked_size(path, MAX_BYTES)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        size += sum(data.stat().st_size for data in data_files(model, path))
    except DecodeError as error:
        raise InputError(
            f"not a valid ONNX model ({first_line(error, 120)}).\n{_IF_CUT_SHORT}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}.") from None
    # A file that is cut between two fields still parses, and the opsets follow the graph.
    if not model.HasField("graph") or not model.opset_import:
        missing = "opset" if model.HasField("graph") else "graph"
        raise InputError(f"not a valid ONNX model (it has no {missing}).\n{_IF_CUT_SHORT}")
    declared = sum(prod(tensor.dims) for tensor in tensors(model))
    if declared > _MOST_ELEMENTS_PER_BYTE * size:
        raise InputError(
            f"it declares {declared:,} numbers but holds {size:,} bytes.\nExport it again."
        )
    check_node_count(model.graph, callable_functions(model))
    shared_opsets(model)  # the checker objects too, but less clearly
    try:
        onnx.checker.check_model(_for_checker(model))
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise InputError(
            f"not a valid ONNX model ({first_line(error)}).\nMend that, or export it again."
        ) from None
    return model, size


def _for_checker(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy without what the checker would wrongly object to.

    It wants a type and a shape on each output; onnxruntime does not, and nor do we. It would
    also look for external data in the current folder.
    """
    model = deepcopy(model)
    for value in model.graph.output:
        if value.type.WhichOneof("value") in (None, "tensor_type"):
            kind = value.type.tensor_type
            kind.elem_type = kind.elem_type or onnx.TensorProto.FLOAT
            kind.shape.SetInParent()
    for tensor in tensors(model):
        if external_data_helper.uses_external_data(tensor):
            tensor.CopyFrom(
                onnx.TensorProto(name=tensor.name, data_type=tensor.data_type, dims=[0])
            )
    return model


def with_data(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    """The model with its external data loaded."""
    # onnx.load_external_data_for_model would miss the default attributes of functions.
    for tensor in filter(external_data_helper.uses_external_data, tensors(model)):
        try:
            external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
        except (onnx.checker.ValidationError, OSError, ValueError) as error:
            raise InputError(f"its external data is unreadable ({first_line(error)}).") from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return model


def data_files(model: onnx.ModelProto, path: Path) -> set[Path]:
    folder = path.parent.resolve()
    locations = {
        entry.value
        for tensor in tensors(model)
        if external_data_helper.uses_external_data(tensor)
        for entry in tensor.external_data
        if entry.key == "location"
    }
    for location in locations:
        data = (folder / location).resolve()
        if not data.is_relative_to(folder):
            raise InputError(
                f"its external data {location!r:.60} lies outside its folder.\n"
                "Export it with the data beside the model."
            )
        if not data.is_file():
            raise InputError(f"its external data {location!r:.60} is missing. Put it beside it.")
    return {(folder / location).resolve() for location in locations}
