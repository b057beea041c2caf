"""Running a float file against its exact source, on the source's own points, cells or box."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import inf
from sys import float_info
from typing import Any

import numpy as np
from numpy.random import Generator

from relumax.core.affine import Array
from relumax.core.domain import Domain
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.cpwl.sampled import Sampled
from relumax.cpwl.sampled_law import SampledLaw
from relumax.formats.records import Loaded
from relumax.sampling import own_points
from relumax.sampling.closeness import LIMITS, AsRun, coarsest, compared, errors_of, worst_of
from relumax.sampling.own_points import FloatBox
from relumax.sampling.runner import Runner

Exact = Function | Law | Network | Loaded
"""A source. `Loaded` is a network with its file's float type, which limits what it can mean."""

_WORK = 200_000_000  # weights times rows, in floats: some tenths of a second
_LEAST_ROWS, _MOST_ROWS = 16, 2048
_BOX_ROWS = 256  # rounding errs nearly everywhere, so more show nothing new
_EXACT_WORK = 1_000_000  # products of fractions: about half a second
_LEAST_EXACT_ROWS, _MOST_EXACT_ROWS = 8, 48  # fewer would not show the spread


@dataclass(frozen=True)
class _Reference:
    """A source that has a value everywhere."""

    rough: Callable[[Array], Array]
    """On rows, in floats."""
    exact: Callable[[Sequence[Any]], Sequence[Fraction]]
    weights: int
    bends: Callable[[FloatBox, int, Generator], Array]
    dtype: str | None = None
    """The type that it computes in, if it is a float file."""
    tensors: Sequence[int] = ()
    """The sizes of a graph's inputs."""


def as_run(
    file: Runner,
    source: Exact,
    box: Domain | None = None,
    *,
    also: Iterable[Sequence[Any]] = (),
    slack: float = 0.0,
) -> AsRun:
    """How far the file is from the source. The source gets each point as it is, so what the
    file's type loses of the inputs counts too.

    A law is run on its cells. Anything else is run in the box and at its bends there; without a
    box, in -1..1 and at its bends wherever they lie. `also` are further points of the source's
    domain, and `slack` is an error that the exact network has already.
    """
    with np.errstate(all="ignore"):  # a file that overflows is not close
        if isinstance(source, Law):
            return _on_cells(file, source, also, slack)
        return _in_box_and_at_bends(file, _reference(source), box, also, slack)


def _on_cells(file: Runner, law: Law, also: Iterable[Sequence[Any]], slack: float) -> AsRun:
    cases: list[tuple[Sequence[Any], Sequence[Any]]] = [*own_points.cell_points(SampledLaw(law))]
    cases += [(point, law.evaluate_exact(point)) for point in also]
    rows = _floats(point for point, _ in cases)
    expected = _floats(values for _, values in cases)
    return compared(rows, expected, file(rows), file.dtype, slack=slack)


def _in_box_and_at_bends(
    file: Runner,
    source: _Reference,
    box: Domain | None,
    also: Iterable[Sequence[Any]],
    slack: float,
) -> AsRun:
    rng = np.random.default_rng(0)
    inputs = file.network.inputs
    ends = box or Domain.box((-1, 1), inputs)
    near = FloatBox(*_floats([ends.low, ends.high]).clip(-float_info.max, float_info.max))
    count = min(max(_WORK // (file.work + source.weights), _LEAST_ROWS), _MOST_ROWS)
    in_box = near.points(min(count, _BOX_ROWS), rng)
    dtype = coarsest([file.dtype, source.dtype or "float64"])
    given = _floats(also).reshape(-1, inputs)

    # A trained model has bends far from any input that it is meant for. They matter only if the
    # file has a coarser type than the model, which may not tell the inputs there apart.
    bends = np.empty((0, inputs))
    if source.dtype != dtype:
        bends = source.bends(near, count, rng)
    if box:
        bends = bends.clip(near.low, near.high)
    bends = own_points.with_points_between(bends, rng)

    cases = _cases(file, source, in_box)
    results = []
    if len(bends) or len(given):
        if not box:
            # Far bends widen the spread, which would hide an error near the origin. The outputs
            # may barely move there, so the file's own last places are allowed for.
            rows, expected, actual = cases
            results.append(compared(rows, expected, actual, dtype, dtype, slack))
        others = _cases(file, source, np.concatenate([given, bends]), always=len(given))
        cases = [np.concatenate(pair) for pair in zip(cases, others, strict=True)]
    rows, expected, actual = cases
    results.append(compared(rows, expected, actual, dtype, source.dtype or "float64", slack))

    # One tensor may barely matter, so the spread that it gives counts only beyond that of 1.
    slack += LIMITS[dtype] * min(results[-1].spread, 1)
    for part in own_points.one_tensor_at_a_time(in_box[:_LEAST_ROWS], source.tensors, near, rng):
        rows, expected, actual = _cases(file, source, part)
        results.append(compared(rows, expected, actual, dtype, dtype, slack))
    return worst_of(results)


def _cases(file: Runner, source: _Reference, rows: Array, always: int = 0) -> list[Array]:
    """Some rows, with the source's values and the file's. The first `always` are among them.

    Floats may ruin the source just as they ruin the file. So they only pick the rows that are
    evaluated exactly, unless the source is too large for that.
    """
    rough, actual = source.rough(rows), file(rows)
    count = min(_EXACT_WORK // source.weights, _MOST_EXACT_ROWS)
    if count < _LEAST_EXACT_ROWS:
        return [rows, rough, actual]
    errors = errors_of(rough, actual) / np.ptp(rough, axis=0).clip(float_info.min)
    worst_output = rough[:, errors.max(axis=0).argmax()]
    picked = {
        *range(always),
        *np.argsort(-errors.max(axis=1))[: count // 2].tolist(),
        *np.linspace(0, len(rows) - 1, count // 2, dtype=int).tolist(),
        int(worst_output.argmin()),
        int(worst_output.argmax()),
    }
    at = sorted(picked)
    return [rows[at], _floats(map(source.exact, rows[at].tolist())), actual[at]]


def _reference(source: Function | Network | Loaded) -> _Reference:
    if isinstance(source, Function):
        sampled = Sampled(source)
        forms = [*source.outputs, *(form for gate in source.gates for form in gate)]
        weights = source.dimension + sum(len(form) + 1 for form in forms)
        bends = partial(own_points.function_bends, sampled)
        return _Reference(sampled.values, source.evaluate_exact, weights, bends)
    loaded = Loaded.of(source) if isinstance(source, Network) else source
    network = loaded.network
    # A graph's own Max loses nothing to a mask, while the ReLUs that stand for it do.
    rough = Runner(loaded) if loaded.run and loaded.bends else network.evaluate
    return _Reference(
        rough,
        network.evaluate_exact,
        network.inputs + network.nonzeros,
        partial(own_points.network_bends, network),
        loaded.arithmetic if loaded.dtype else None,
        [tensor.size for tensor in loaded.onnx.inputs] if loaded.onnx else (),
    )


def _floats(rows: Iterable[Sequence[Any]]) -> Array:
    return np.array([[_float(x) for x in row] for row in rows])


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf
