"""Running a network in onnxruntime, in batches that fit memory."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.formats.floats import dense_entries, in_floats
from relumax.formats.loaded import Loaded, OnnxEnds, OnnxTensor
from relumax.formats.onnx.runtime import Session
from relumax.formats.onnx.writer import model_of
from relumax.formats.storage import Dtype, Storage, Written

_DENSE_SPEEDUP = 40  # a dense entry costs about this much less than a gathered one
_RUNTIME_SHARE = 4  # onnxruntime frees its tensors as it goes, so its batches may be larger
_LEAST_BATCH = 4  # below this, each weight is fetched for too little work
_LARGEST_BATCH = 4096  # above this, no time is saved


class Runner:
    """An ONNX file runs as it is. Anything else is first written as ONNX in memory."""

    def __init__(self, loaded: Loaded) -> None:
        self.notes: list[str] = []
        if not loaded.run:
            dtype: Dtype = "float64" if loaded.arithmetic == "float64" else "float32"
            written = in_floats(loaded.network, Storage(dtype))
            if written.rounding:
                self.notes.append(f"The tests ran on weights rounded to {dtype}.")
            loaded = runnable(written)
        assert loaded.run and loaded.onnx
        self.network, self.dtype, self._run = loaded.network, loaded.arithmetic, loaded.run
        factors = self.network.factors
        self.work = self.network.inputs + sum(factor.outputs for factor in factors)
        """A measure of the time that one row takes."""
        if loaded.layout in ("dense", "plain"):
            self.work += dense_entries(self.network) // _DENSE_SPEEDUP
            widest = max(factor.outputs + factor.inputs for factor in factors)
        else:
            self.work += self.network.nonzeros
            widest = max(factor.nonzeros + factor.outputs + factor.inputs for factor in factors)
        fitting = min(max(_RUNTIME_SHARE * rows_at_once(widest), _LEAST_BATCH), _LARGEST_BATCH)
        self._batch = loaded.onnx.batch_size or fitting

    def __call__(self, rows: Array) -> Array:
        """[rows, inputs] to [rows, outputs], in float64."""
        return in_batches(self._run, rows, self._batch)


def runnable(written: Written, ends: OnnxEnds | None = None) -> Loaded:
    """What a writer stored: the ONNX file with these ends, or else its numbers in memory."""
    assert written.dtype is not None
    session = Session(ends.path if ends else model_of(written).SerializeToString())
    ends = ends or own_ends(written, Path())
    return replace(
        Loaded.of(written.network),
        dtype=written.dtype,
        arithmetic=written.dtype,
        layout=written.layout,
        onnx=ends,
        run=partial(session.run_rows, ends),
    )


def own_ends(written: Written, path: Path) -> OnnxEnds:
    """Those of an ONNX file from our writer."""
    assert written.dtype is not None
    x = OnnxTensor("x", written.dtype, (1, written.network.inputs), batch_axis=0)
    y = OnnxTensor("y", written.dtype, (1, written.network.outputs), batch_axis=0)
    return OnnxEnds(path, (x,), (y,), batch_size=None)
