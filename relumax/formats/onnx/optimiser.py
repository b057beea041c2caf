"""Whether onnxruntime's default session computes with the numbers that a model's file holds."""

import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from relumax.core.affine import Array
from relumax.formats.onnx.call import FLOATS
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import attributes_of, held_numbers, is_standard
from relumax.formats.onnx.runtime import Session

# These join a sum with the activation or transpose beside it, and compute the same.
_PLAIN_FUSIONS = "FusedConv", "FusedGemm", "FusedMatMul"


def what_it_changes(path: Path) -> str | None:
    """A clause for a message; None if the optimised graph has the same weights and kernels.

    Folding, as of a BatchNormalization into a Conv, rounds new weights in the model's own type, and
    may overflow. Other kernels, as for a quantised MatMul, round the inputs too.
    """
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "optimised.onnx")
        Session(path, optimised=True, saved_as=saved)
        optimised = onnx.load(saved, load_external_data=False)
    for node in optimised.graph.node:
        if not is_standard(node) and node.op_type not in _PLAIN_FUSIONS:
            return f"runs a part of it as {node.op_type}"
    original = inlined(with_data(open_model(path)[0], path))
    if not np.array_equal(_weights(original), _weights(optimised)):
        return "folds its weights into others"
    return None


def _weights(model: onnx.ModelProto) -> Array:
    """Each distinct float that a node reads, but for 0 and 1, which come and go without effect."""
    read = {name for node in model.graph.node for name in node.input}
    stored = (numpy_helper.to_array(t) for t in model.graph.initializer if t.name in read)
    constants = (node for node in model.graph.node if node.op_type.startswith("Constant"))
    held = (held_numbers(attributes_of(node)) for node in constants)
    floats = [x.ravel() for x in chain(stored, held) if x is not None and x.dtype.name in FLOATS]
    return np.setdiff1d(np.concatenate([np.zeros(0), *floats]), [0, 1])
