"""A second line of defence: what we read from an ONNX file must be what onnxruntime runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from relumax.core.affine import Array
from relumax.core.batches import in_batches, rows_at_once
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.formats.loaded import Loaded, OnnxEnds
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, WrongSize

# One row is where Squeeze and broadcasting change their meaning; more rows show any mixing.
_BATCH_SIZES = (1, 2, 3, 7)
_SCALES = (1.0, 30.0, 0.05)  # so that both the weights and the biases get to dominate
_NOISY_RUNS = 8  # the chance that all of them move an output by under 0.3 deviations is 1e-5
_MARGIN = 8  # real rounding is well below the injected noise; this covers those unlucky runs


class Disagreement(InputError):
    """relumax and onnxruntime take a file for different functions."""


def cross_checked(loaded: Loaded, feed: OnnxEnds) -> Loaded:
    """Refuse the file if the two differ by more than rounding can explain, at any batch size."""
    network = loaded.network
    rng = np.random.default_rng(0)
    batches = _test_batches(loaded, feed, rng)
    try:
        run = partial(Session(feed.model).run_rows, feed)
        outputs = _run_batches(run, batches)
    except RuntimeRefusal as refusal:
        note = f"{refusal}, so nothing confirms our reading; tests run on a copy of its weights."
        return replace(loaded, notes=(*loaded.notes, note))

    rows = np.concatenate(batches)
    with np.errstate(all="ignore"):  # an overflow explains any difference
        expected = network.evaluate(rows)
        allowed = _allowance(loaded, rows, rng)
        differs = ~(abs(outputs - expected) <= allowed) & np.isfinite(allowed)
    if differs.any():
        row, column = np.argwhere(differs)[0]
        batch_size_at = [len(batch) for batch in batches for _ in batch]
        cause = (
            f"onnxruntime gives {outputs[row, column]:.9g} "
            f"where its exact network gives {expected[row, column]:.9g}"
        )
        raise _disagreement(batch_size_at[row], cause)
    return replace(loaded, run=run)


def _test_batches(loaded: Loaded, feed: OnnxEnds, rng: np.random.Generator) -> list[Array]:
    """Random rows at each scale, which the file's float type holds exactly."""
    sizes = [feed.batch_size] * len(_SCALES) if feed.batch_size else list(_BATCH_SIZES)
    rows = rng.standard_normal((sum(sizes), loaded.network.inputs))
    rows *= np.resize(_SCALES, (len(rows), 1))
    rows = rows.astype(loaded.arithmetic).astype(np.float64)
    return np.split(rows, np.cumsum(sizes)[:-1])


def _allowance(loaded: Loaded, rows: Array, rng: np.random.Generator) -> Array:
    """The largest difference in each output that rounding explains."""
    network = loaded.network
    step = rows_at_once(_NOISY_RUNS * max(factor.outputs for factor in network.factors))
    noise = partial(_rounding_noise, network, dtype=loaded.arithmetic, rng=rng)
    return _MARGIN * in_batches(noise, rows, step)


def _run_batches(run: Callable[[Array], Array], batches: list[Array]) -> Array:
    """A file that runs at no size lacks a kernel. One that runs at only some was misread."""
    results = []
    refusal_by_size: dict[int, RuntimeRefusal] = {}
    for batch in batches:
        try:
            results.append(run(batch))
        except RuntimeRefusal as refusal:
            refusal_by_size.setdefault(len(batch), refusal)
    if not refusal_by_size:
        return np.concatenate(results)
    size = min(refusal_by_size)
    first = refusal_by_size[size]
    if results or isinstance(first, WrongSize):
        raise _disagreement(size, str(first))
    raise first


def _disagreement(batch_size: int, cause: str) -> Disagreement:
    return Disagreement(
        f"it cannot be read reliably: in a batch of {batch_size}, {cause}.\n"
        "Export the network as Gemm or MatMul, Add and Relu."
    )


def _rounding_noise(network: Network, rows: Array, dtype: str, rng: np.random.Generator) -> Array:
    """How far each output moves when every sum is disturbed by more than `dtype` rounds it.

    A worst-case bound would allow almost anything in a deep network, so the noise is simulated: a
    sum of k terms is off by about sqrt(k) roundings of the size of its terms. It is infinite for
    a row on which a sum may overflow.
    """
    kind = np.finfo(dtype)
    runs = 1 + _NOISY_RUNS  # the first run is the undisturbed one
    values = np.tile(rows.T, runs)
    disturbed = np.arange(values.shape[1]) >= len(rows)
    overflows = np.zeros(values.shape[1], dtype=bool)
    for index, layer in enumerate(network.undivided().layers):
        if index:
            values = np.maximum(values, 0)
        for factor in layer.factors:
            weights, bias = factor.sparse()
            sizes = abs(weights) @ abs(values) + abs(bias)[:, None]
            overflows |= ~(sizes < float(kind.max)).all(axis=0)
            roundings = np.sqrt(np.diff(factor.starts) + 1)[:, None]
            deviation = roundings * (float(kind.eps) * sizes + float(kind.smallest_subnormal))
            noise = deviation * rng.standard_normal(sizes.shape, dtype=np.float32)
            values = weights @ values + bias[:, None] + noise * disturbed
    values[:, overflows] = np.inf
    plain, *noisy = np.split(values, runs, axis=1)
    return np.max([abs(run - plain) for run in noisy], axis=0).T
