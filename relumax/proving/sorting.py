"""A strategy for networks of comparators, whose top output reads minima as well as maxima.

A *wire* is an input, or the larger or the smaller of two wires. Let M be the maximum of all inputs.
Every wire is at most M, and at least each input that reaches it through maxima alone. So a wire
that all the inputs reach is M. With a <= b written as max(a, b) = b, those two facts pass through a
comparator by instances of four small lemmas.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from relumax.core.affine import Array, objects
from relumax.core.equality import Outcome
from relumax.core.rational import CONSTANT, ONE, Form, Q, scale
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, Maximum, levels

_MAX_INPUTS = 256  # every two wires are a candidate for a comparator, in each layer
_SAMPLES = 3  # random points; two already tell the differences of wires apart
_SPREAD = 1 << 60  # of their coordinates, so that nothing is equal by chance


def _min(max: Maximum, a: Form, b: Form) -> Form:
    return scale(max(scale(a, -ONE), scale(b, -ONE)), -ONE)


def _larger_below(max: Maximum, a: Form, b: Form, m: Form) -> tuple[Form, Form]:
    return max(max(a, b), m), max(max(a, m), max(b, m))


def _smaller_below(max: Maximum, a: Form, b: Form, m: Form) -> tuple[Form, Form]:
    return max(_min(max, a, b), m), _min(max, max(a, m), max(b, m))


def _above_one(max: Maximum, a: Form, b: Form, p: Form) -> tuple[Form, Form]:
    return max(max(a, b), p), max(max(a, p), b)


def _above_both(max: Maximum, a: Form, b: Form, p: Form, q: Form) -> tuple[Form, Form]:
    return max(max(a, b), max(p, q)), max(max(a, p), max(b, q))


@dataclass(frozen=True, eq=False)
class _Wire:
    form: Form
    values: Array
    """At each of the sample points."""
    floor: Form | None
    """The maximum of the inputs that reach it, if any do."""


def by_comparators(attempt: Attempt) -> Outcome | None:
    draft, rng = attempt.new_draft(), random.Random(0)
    if draft.variables > _MAX_INPUTS:
        return None
    values = {CONSTANT: objects([ONE] * _SAMPLES)}
    for variable in range(draft.variables):
        values[variable] = objects(Q(rng.randrange(_SPREAD)) for _ in range(_SAMPLES))
    wires = [_Wire({i: ONE}, values[i], {i: ONE}) for i in range(draft.variables)]
    top, zero = draft.term(*(wire.form for wire in wires)), 0 * values[CONSTANT]
    for sums, gates in levels(draft.claim, draft.deadline):
        bends = set()
        for node in draft.deadline.each([*sums, *gates]):
            members = [
                sum((values[t] * c for t, c in f.items()), zero) for f in draft.members(node)
            ]
            values[node] = reduce(np.maximum, members)
            if len(members) == 2:
                bends.add(_direction(members[0] - members[1]))
        wires = list(_compared(draft, wires, bends, top))
    return attempt.proved(draft) if sum(wire.floor is not None for wire in wires) == 1 else None


def _direction(gaps: Array) -> tuple[Q, ...]:
    """Up to any factor."""
    return tuple(gaps / (gaps[0] or ONE))


def _compared(
    draft: Draft, waiting: list[_Wire], bends: set[tuple[Q, ...]], top: Form
) -> Iterator[_Wire]:
    """The wires after a layer. Two are compared if some gate bends along their difference."""
    while waiting:
        draft.deadline.check()
        a = waiting.pop()
        b = next((b for b in waiting if _direction(a.values - b.values) in bends), None)
        if b is None:
            yield a
            continue
        waiting.remove(b)
        if a.floor is None:
            a, b = b, a
        floor = a.floor
        if a.floor and b.floor:
            draft.use(_above_both, a.form, b.form, a.floor, b.floor)
            floor = draft.term(a.floor, b.floor)
        elif a.floor:
            draft.use(_above_one, a.form, b.form, a.floor)
        draft.use(_larger_below, a.form, b.form, top)
        draft.use(_smaller_below, a.form, b.form, top)
        yield _Wire(draft.term(a.form, b.form), np.maximum(a.values, b.values), floor)
        yield _Wire(_min(draft.term, a.form, b.form), np.minimum(a.values, b.values), None)
