"""Running and loading models in onnxruntime, quietly and offline."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.child import ChildDied, call_apart
from relumax.core.errors import InputError, first_line
from relumax.formats.loaded import OnnxEnds, OnnxTensor

_LOG_ONLY_FATAL = 4
_LONGEST_MESSAGE = 2000  # its messages quote whole C++ signatures before the cause
_LONGEST_CAUSE = 120  # keeps an error within two lines


class RuntimeRefusal(InputError):
    """onnxruntime cannot load or run a model."""


class WrongSize(RuntimeRefusal):
    """The output has another size than the network that was read."""


class Session:
    def __init__(
        self, model: Path | bytes, optimised: bool = False, saved_as: Path | None = None
    ) -> None:
        # onnxruntime reads this when it is first imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
        if not optimised:  # it drops a float64 Mul by 1 + 2^-30, which would hide a wrong network
            options.graph_optimization_level = levels.ORT_DISABLE_ALL
        if saved_as:  # the last level only lays out tensors for this processor
            options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
            options.optimized_model_filepath = str(saved_as)
        options.enable_mem_pattern = False
        options.log_severity_level = _LOG_ONLY_FATAL
        options.add_session_config_entry("session.load_model_format", "ONNX")
        source = model if isinstance(model, bytes) else str(model)
        try:
            self._session = onnxruntime.InferenceSession(
                source, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # its errors derive directly from Exception
            raise RuntimeRefusal(f"onnxruntime cannot load it ({_cause(error)})") from None

    def run(self, feeds: dict[str, Any], outputs: list[str] | None = None) -> list[Any]:
        try:
            return self._session.run(outputs, feeds)
        except Exception as error:
            raise RuntimeRefusal(f"onnxruntime cannot run it ({_cause(error)})") from None

    def run_rows(self, ends: OnnxEnds, rows: Array) -> Array:
        """One batch, from [rows, inputs] to [rows, outputs]."""
        results = self.run(feeds_of(ends, rows), [tensor.name for tensor in ends.outputs])
        count = ends.batch_size or len(rows)
        outputs = [_as_rows(y, end, count) for y, end in zip(results, ends.outputs, strict=True)]
        return np.concatenate(outputs, axis=1, dtype=np.float64)[: len(rows)]


def feeds_of(ends: OnnxEnds, rows: Array) -> dict[str, Array]:
    """The input tensors that hold these rows. Copies fill up a fixed batch."""
    if ends.batch_size:
        rows = np.resize(rows, (ends.batch_size, rows.shape[1]))
    parts = np.split(rows, np.cumsum([tensor.size for tensor in ends.inputs])[:-1], axis=1)
    return {x.name: _as_tensor(part, x) for x, part in zip(ends.inputs, parts, strict=True)}


def default_load_failure(path: Path) -> str | None:
    """Why a default session, optimiser on, cannot load the model; None if it can.

    A child process tries it, because the optimiser can crash.
    """
    try:
        call_apart(_load_optimised, path)
    except RuntimeRefusal as refusal:
        return str(refusal)
    except ChildDied as death:
        return f"onnxruntime crashes as it loads it ({death})"
    return None


def _load_optimised(path: Path) -> None:
    Session(path, optimised=True)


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


def _cause(error: Exception) -> str:
    """The end of the message: the start is an error code and a place in onnxruntime's source."""
    after_code = first_line(error, _LONGEST_MESSAGE).split(" : ")[-1]
    after_signature = after_code.split("&) ")[-1]
    return after_signature[-_LONGEST_CAUSE:]
