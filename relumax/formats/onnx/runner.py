"""Running an ONNX file in onnxruntime on rows of numbers, whatever shape its tensors have."""

import numpy as np

from relumax.core.affine import Array
from relumax.formats.onnx.runtime import RuntimeRefusal, Session
from relumax.formats.records import OnnxEnds, OnnxTensor


class WrongSize(RuntimeRefusal):
    """The output has another size than the network that was read."""


def run_rows(session: Session, ends: OnnxEnds, rows: Array) -> Array:
    """One batch, from [rows, inputs] to [rows, outputs]. A fixed batch is filled up with copies."""
    count = len(rows)
    if ends.batch_size:
        rows = np.resize(rows, (ends.batch_size, rows.shape[1]))
    parts = np.split(rows, np.cumsum([tensor.size for tensor in ends.inputs])[:-1], axis=1)
    feed = {x.name: _as_tensor(part, x) for x, part in zip(ends.inputs, parts, strict=True)}
    results = zip(session.run(feed), ends.outputs, strict=True)
    outputs = [_as_rows(y, tensor, len(rows)) for y, tensor in results]
    return np.concatenate(outputs, axis=1, dtype=np.float64)[:count]


def _as_tensor(rows: Array, tensor: OnnxTensor) -> Array:
    if tensor.batch_axis is None:
        x = rows.reshape(tensor.shape)
    else:
        shape = [size for axis, size in enumerate(tensor.shape) if axis != tensor.batch_axis]
        x = np.moveaxis(rows.reshape(len(rows), *shape), 0, tensor.batch_axis)
    return np.array(x, tensor.dtype, order="C")


def _as_rows(y: Array, tensor: OnnxTensor, rows: int) -> Array:
    if y.size != rows * tensor.size:
        raise WrongSize(f"onnxruntime gave {y.size} numbers for {rows} rows")
    if tensor.batch_axis is not None and rows > 1:
        outer = int(np.prod(y.shape[: tensor.batch_axis]))
        y = y.reshape(outer, rows, -1).swapaxes(0, 1)
    return y.reshape(rows, -1)
