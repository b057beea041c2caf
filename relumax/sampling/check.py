"""Running a float file against its exact source, on the source's own points, cells or box."""

from collections.abc import Iterable
from math import inf
from sys import float_info
from typing import Any

import numpy as np

from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.domain import Domain
from relumax.core.errors import InputError
from relumax.sampling import own_points
from relumax.sampling.closeness import LIMITS, AsRun, coarsest, compared, errors_of, worst_of
from relumax.sampling.networks import SampledNetwork
from relumax.sampling.own_points import FloatBox
from relumax.sampling.reference import Exact, Reference
from relumax.sampling.runner import Runner

_WORK = 200_000_000  # weights times rows, in floats: some tenths of a second
_LEAST_ROWS, _MOST_ROWS = 16, 2048
_BOX_ROWS = 256  # rounding errs nearly everywhere, so more show nothing new
_EXACT_WORK = 1_000_000  # products of fractions: about half a second
_SAFE_EXACT_WORK = 10_000  # where floats will do, and exact values only sharpen the report
_SAFE_ROUNDINGS = 100  # floats will do if so many roundings of the sums stay within the limit
_LEAST_EXACT_ROWS, _MOST_EXACT_ROWS = 8, 48  # fewer would not show the spread


@np.errstate(all="ignore")  # a file that overflows is not close
def as_run(file: Runner, exact: Exact, box: Domain | None = None, *, slack: float = 0.0) -> AsRun:
    """How far the file is from the source. The source gets each point as it is, so what the
    file's type loses of the inputs counts too.

    A law is run on its cells. Anything else is run in the box and at its bends there; without a
    box, in -1..1 and at its bends wherever they lie. `slack` is an error that the exact network
    has already.
    """
    source = Reference.of(exact)
    assert source.sampled
    dtype = coarsest([file.dtype, source.dtype or "float64"])
    if isinstance(source.sampled, SampledLaw):
        rows = own_points.held(own_points.cell_points(source.sampled), "float64")
        if not len(rows):
            raise InputError(
                "no point of float64 was found in any region; use an exact .json file."
            )
        return compared(*_cases(file, source, rows), dtype, "float64", slack)

    rng = np.random.default_rng(0)
    ends = box or Domain.box((-1, 1), file.network.inputs)
    near = FloatBox(*_floats([ends.low, ends.high]).clip(-float_info.max, float_info.max))
    count = min(max(_WORK // (file.work + source.weights), _LEAST_ROWS), _MOST_ROWS)
    in_box = near.points(min(count, _BOX_ROWS), rng)
    cases = _cases(file, source, in_box)
    results = []

    # A trained model has bends far from any input that it is meant for. They matter only if the
    # file has a coarser type than the model, which may not tell the inputs there apart.
    if source.dtype != dtype and len(bends := own_points.bends(source.sampled, near, count, rng)):
        if box:
            bends = np.clip(bends, near.low, near.high)
        else:
            # Far bends widen the spread, which would hide an error near the origin. The outputs
            # may barely move there, so the file's own last places are allowed for.
            results.append(compared(*cases, dtype, dtype, slack))
        others = _cases(file, source, own_points.with_points_between(bends, rng))
        rows, expected, actual = map(np.concatenate, zip(cases, others, strict=True))
        cases = rows, expected, actual
    results.append(compared(*cases, dtype, source.dtype or "float64", slack))

    # One tensor may barely matter, so the spread that it gives counts only beyond that of 1.
    slack += LIMITS[dtype] * min(results[-1].spread, 1)
    for part in own_points.one_tensor_at_a_time(in_box[:_LEAST_ROWS], source.tensors, near, rng):
        results.append(compared(*_cases(file, source, part), dtype, dtype, slack))
    return worst_of(results)


def _cases(file: Runner, source: Reference, rows: Array) -> tuple[Array, Array, Array]:
    """Some rows, with the source's values and the file's.

    Floats may ruin the source just as they ruin the file. So they only pick the rows that are
    evaluated exactly, unless the source is too large for that.
    """
    assert source.exact is not None
    rough, actual = source.rough(rows), file(rows)
    spreads = np.ptp(rough, axis=0).clip(float_info.min)
    work = _EXACT_WORK
    if isinstance(source.sampled, SampledNetwork) and source.weights < _EXACT_WORK:
        doubt = np.finfo(source.sampled.dtype).eps * source.sampled.sizes(rows).max()
        if _SAFE_ROUNDINGS * doubt < LIMITS[file.dtype] * spreads.min():
            work = _SAFE_EXACT_WORK
    count = min(work // source.weights, _MOST_EXACT_ROWS)
    if count < _LEAST_EXACT_ROWS:
        return rows, rough, actual
    errors = errors_of(rough, actual) / spreads
    worst_output = rough[:, errors.max(axis=0).argmax()]
    picked = {
        *np.argsort(-errors.max(axis=1))[: count // 2].tolist(),
        *np.linspace(0, len(rows) - 1, count // 2, dtype=int).tolist(),
        int(worst_output.argmin()),
        int(worst_output.argmax()),
    }
    at = sorted(picked)
    return rows[at], _floats(map(source.exact.evaluate_exact, rows[at].tolist())), actual[at]


def _floats(rows: Iterable[Iterable[Any]]) -> Array:
    return np.array([[_float(x) for x in row] for row in rows])


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf
