"""A second line of defence: what we read from an ONNX file must be what onnxruntime runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.closeness import excess
from relumax.core.errors import InputError
from relumax.formats.loaded import Loaded, OnnxEnds
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, WrongSize

# One row is where Squeeze and broadcasting change their meaning; more rows show any mixing.
_BATCH_SIZES = (1, 2, 3, 7)
_SCALES = (1.0, 30.0, 0.05)  # so that both the weights and the biases get to dominate
_NOISY_RUNS = 8  # the chance that all of them move a value by under 0.3 deviations is 1e-5
_NOISE_MARGIN = 8  # covers those unlucky runs, and the rounding inside a long sum


@np.errstate(all="ignore")  # an overflow explains any difference
def cross_checked(loaded: Loaded, ends: OnnxEnds) -> Loaded:
    """Refuse the file if the two differ by more than rounding can explain, at any batch size."""
    network, rng = loaded.network, np.random.default_rng(0)
    sizes = [ends.batch_size] * len(_SCALES) if ends.batch_size else list(_BATCH_SIZES)
    rows = rng.standard_normal((sum(sizes), network.inputs)) * np.resize(_SCALES, (sum(sizes), 1))
    rows = rows.astype(loaded.arithmetic).astype(np.float64)
    try:
        run = partial(Session(ends.model).run_rows, ends)
        outputs = _run_batches(run, np.split(rows, np.cumsum(sizes)[:-1]))
    except RuntimeRefusal as refusal:
        note = f"{refusal}, so nothing confirms our reading; tests run on a copy of its weights."
        return replace(loaded, notes=(*loaded.notes, note))
    step = rows_at_once(_NOISY_RUNS * max(factor.outputs for factor in network.factors))
    expected = network.evaluate(rows)
    allowed = in_batches(partial(rounding_allowance, loaded, rng), rows, step)
    for row, column in np.argwhere(excess(expected, outputs, allowed) > 1):
        theirs, ours = outputs[row, column], expected[row, column]
        cause = f"onnxruntime gives {theirs:.9g} where its exact network gives {ours:.9g}"
        raise _disagreement(np.repeat(sizes, sizes)[row], cause)
    return replace(loaded, run=run)


def _run_batches(run: Callable[[Array], Array], batches: list[Array]) -> Array:
    """A file that runs at no size lacks a kernel. One that runs at only some was misread."""
    results, refusals = [], []
    for batch in batches:
        try:
            results.append(run(batch))
        except RuntimeRefusal as refusal:
            refusals.append((len(batch), refusal))
    for size, first in refusals:
        raise _disagreement(size, str(first)) if results or isinstance(first, WrongSize) else first
    return np.concatenate(results)


def _disagreement(batch_size: int, cause: str) -> InputError:
    return InputError(
        f"it cannot be read reliably: in a batch of {batch_size}, {cause}.\n"
        "Export the network as Gemm or MatMul, Add and Relu."
    )


def rounding_allowance(loaded: Loaded, rng: np.random.Generator, rows: Array) -> Array:
    """What rounding explains in each output, from runs in which each sum of k terms is disturbed by
    sqrt(k) roundings of their size. A worst-case bound would allow almost anything in a deep
    network. There is no limit for a row on which a sum may overflow."""
    kind = np.finfo(loaded.arithmetic)
    values = np.tile(rows.T, _NOISY_RUNS)
    overflows = np.zeros(values.shape[1], dtype=bool)
    for index, layer in enumerate(loaded.network.undivided().layers):
        if index:
            values = np.maximum(values, 0)
        for factor in layer.factors:
            weights, bias = factor.sparse()
            sizes = abs(weights) @ abs(values) + abs(bias)[:, None]
            overflows |= ~(sizes < float(kind.max)).all(axis=0)
            roundings = np.sqrt(np.diff(factor.starts) + 1)[:, None]
            deviation = roundings * (float(kind.eps) * sizes + float(kind.smallest_subnormal))
            noise = deviation * rng.standard_normal(sizes.shape, dtype=np.float32)
            values = weights @ values + bias[:, None] + noise
    values[:, overflows] = np.inf
    noisy = values.T.reshape(_NOISY_RUNS, len(rows), -1)
    allowed = _NOISE_MARGIN * abs(noisy - loaded.network.evaluate(rows)).max(axis=0)
    return np.where(np.isnan(allowed), np.inf, allowed)
