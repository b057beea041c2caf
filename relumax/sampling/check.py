"""Running a float file against its exact source, on the source's own points, cells or box."""

from sys import float_info

import numpy as np
from gmpy2 import mpfr

from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Array
from relumax.core.closeness import LIMITS, AsRun, coarsest, compared, excess, worst_of
from relumax.core.domain import Domain
from relumax.formats.loaded import Loaded
from relumax.sampling import points
from relumax.sampling.networks import FloatNetwork
from relumax.sampling.reference import Exact, Reference

_WORK = 200_000_000  # weights times rows, in floats: some tenths of a second
_LEAST_ROWS, _MOST_ROWS = 16, 2048
_BOX_ROWS = 256  # rounding errs nearly everywhere, so more show nothing new
_EXACT_WORK = 1_000_000  # products of fractions: about half a second
_SAFE_EXACT_WORK = 10_000  # where floats will do, and exact values only sharpen the report
_SAFE_ROUNDINGS = 100  # floats will do if so many roundings of the sums stay within the limit
_LEAST_EXACT_ROWS, _MOST_EXACT_ROWS = 8, 48  # fewer would not show the spread

# By way of mpfr, a fraction beyond float64 becomes an infinity.
_floats = np.vectorize(lambda number: float(mpfr(number)), otypes=[float])


@np.errstate(all="ignore")  # a file that overflows is not close
def as_run(file: FloatNetwork, exact: Exact, box: Domain | None = None, slack: float = 0) -> AsRun:
    """How far the file is from the source. The source gets each point as it is, so what the
    file's type loses of the inputs counts too.

    A law is run on its cells. Anything else is run in the box and at its bends there; without a
    box, in -1..1 and at its bends wherever they lie. `slack` is an error that the exact network
    has already.
    """
    source = Reference.of(exact)
    assert source.sampled
    own_type = exact.arithmetic if isinstance(exact, Loaded) and exact.dtype else None
    dtype = coarsest([file.dtype, own_type or "float64"])
    if isinstance(source.sampled, SampledLaw):
        (rows,) = points.held([points.cell_points(source.sampled)], "float64")
        return compared(*_cases(file, source, rows), dtype, "float64", slack)

    rng = np.random.default_rng(0)
    ends = box or Domain.box((-1, 1), file.network.inputs)
    near = _floats([ends.low, ends.high]).clip(-float_info.max, float_info.max)
    count = min(max(_WORK // (file.work + source.weights), _LEAST_ROWS), _MOST_ROWS)
    in_box = points.in_box(near, min(count, _BOX_ROWS), rng)
    cases = _cases(file, source, in_box)
    results = []

    # A trained model has bends far from any input that it is meant for. They matter only if the
    # file has a coarser type than the model, which may not tell the inputs there apart.
    if own_type != dtype and len(bends := points.nearest_bends(source.sampled, near, count, rng)):
        if box:
            bends = bends.clip(*near)
        else:
            # Far bends widen the spread, which would hide an error near the origin. The outputs
            # may barely move there, so the file's own last places are allowed for.
            results.append(compared(*cases, dtype, dtype, slack))
        others = _cases(file, source, points.with_points_between(bends, rng))
        rows, expected, actual = map(np.concatenate, zip(cases, others, strict=True))
        cases = rows, expected, actual
    results.append(compared(*cases, dtype, own_type or "float64", slack))

    if isinstance(exact, Loaded) and exact.onnx:
        # One tensor may barely matter, so the spread that it gives counts only beyond that of 1.
        slack += LIMITS[dtype] * min(results[-1].spread, 1)
        sizes = [tensor.size for tensor in exact.onnx.inputs]
        for part in points.one_tensor_at_a_time(in_box[:_LEAST_ROWS], sizes, near, rng):
            results.append(compared(*_cases(file, source, part), dtype, dtype, slack))
    return worst_of(results)


def _cases(file: FloatNetwork, source: Reference, rows: Array) -> tuple[Array, Array, Array]:
    """Some rows, with the source's values and the file's.

    Floats may ruin the source just as they ruin the file. So they only pick the rows that are
    evaluated exactly, unless the source is too large for that.
    """
    assert source.exact is not None
    rough, actual = source.rough(rows), file.run(rows)
    spreads = np.ptp(rough, axis=0).clip(float_info.min)
    work = _EXACT_WORK
    if isinstance(source.sampled, FloatNetwork) and source.weights < _EXACT_WORK:
        doubt = np.finfo(source.sampled.dtype).eps * source.sampled.sizes(rows).max()
        if _SAFE_ROUNDINGS * doubt < LIMITS[file.dtype] * spreads.min():
            work = _SAFE_EXACT_WORK
    count = min(work // source.weights, _MOST_EXACT_ROWS)
    if count < _LEAST_EXACT_ROWS:
        return rows, rough, actual
    errors = excess(rough, actual, spreads)
    worst_output = rough[:, errors.max(axis=0).argmax()]
    worst = np.argsort(-errors.max(axis=1))[: count // 2]
    typical = np.linspace(0, len(rows) - 1, count // 2, dtype=int)
    at = np.unique([*worst, *typical, worst_output.argmin(), worst_output.argmax()])
    return rows[at], _floats([*map(source.exact.evaluate_exact, rows[at].tolist())]), actual[at]
