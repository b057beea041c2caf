"""A lookup table on a full grid, as a signed sum of minima of at most d + 1 pieces.

Let u be 0 at one tick of an axis and 1 at the next. A table is a sum of steps, each of which is 1
at the points past such an interval on some axes, and 0 at the others; its height is the table's
mixed difference there. Between the points a step in u, v, ... is

    clip(min(u, v, ...), 0, 1) = 1 + min(u - 1, v - 1, ..., 0) - min(u, v, ..., 0),

which is linear on the simplices around each box's rising diagonal, and level outside the grid.
That takes two minima for each point, and one if the ticks are evenly spaced.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from relumax.core.function import Function, Program
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to, combine, scale, subtract

_UNIT = {CONSTANT: ONE}


def lookup(
    variables: tuple[str, ...],
    ticks: Sequence[Sequence[Q]],
    values: Sequence[Sequence[Q]],
    extrapolate: bool,
) -> Function:
    """`values` has the outputs at each point, last axis fastest. `extrapolate` is for one axis."""
    heights = np.array(values, dtype=object).reshape(*map(len, ticks), -1)
    for axis in range(len(ticks)):
        heights = np.diff(heights, axis=axis, prepend=0)
    program = Program(variables)
    outputs: list[Form] = [{} for _ in values[0]]
    for index in product(*(range(len(own)) for own in ticks)):
        step = _step(program, ticks, index, extrapolate)
        for output, height in zip(outputs, heights[index], strict=True):
            add_to(output, step, height)
    return program.function(outputs)


def _step(
    program: Program, ticks: Sequence[Sequence[Q]], index: Sequence[int], extrapolate: bool
) -> Form:
    """It is 1 at the point of that index, and at those beyond it on every axis."""
    intervals = {axis: ticks[axis][at - 1 : at + 1] for axis, at in enumerate(index) if at}
    if not intervals:
        return _UNIT
    if len(intervals) == 1:
        # Unscaled, the hinge at a tick serves the intervals on both of its sides.
        ((axis, (low, high)),) = intervals.items()
        start, end = (program.maximum([{}, _past(axis, tick)]) for tick in (low, high))
        if extrapolate and low == ticks[axis][0]:
            start = _past(axis, low)
        if extrapolate and high == ticks[axis][-1]:
            end = {}
        return scale(subtract(start, end), 1 / (high - low))
    rises = [scale(_past(axis, low), 1 / (high - low)) for axis, (low, high) in intervals.items()]
    start = program.minimum([*rises, {}])
    end = program.minimum([*(subtract(rise, _UNIT) for rise in rises), {}])
    return combine([(_UNIT, ONE), (end, ONE), (start, -ONE)])


def _past(axis: int, tick: Q) -> Form:
    return subtract({axis: ONE}, scale(_UNIT, tick))
