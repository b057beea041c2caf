"""Guessing what a part of a network computes.

A *fanin* is the part of a network between one value and a *cut* of earlier values. It is a *window*
if that value is the maximum of the cut. The cut's values are sampled as free variables, so it does
not matter which neurons are dead or which member always wins. What is found is only a guess.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from relumax.checker import Member
from relumax.construct.assemble import assemble
from relumax.construct.request import Depth, Options, fitting
from relumax.core.affine import Array
from relumax.core.rational import CONSTANT, ONE, Form, Q, scale, substitute
from relumax.proving.draft import Maximum

_SAMPLES = 32  # few fanins that are no maximum pass even one
_TOLERANCE = 1e-6  # of the scale; far above float64's error in a fanin
_MAX_PLANNED = 5000  # neurons for one window; a dense chain cannot hold many larger ones


class FaninNode(NamedTuple):
    """A sum of earlier values, or its ReLU."""

    row: Member
    is_relu: bool

    @property
    def parts(self) -> set[int]:
        return {part for part, _ in self.row} - {CONSTANT}


@dataclass(frozen=True)
class Fanin:
    """The cut's values are numbered first, and then the steps. The last step is the result."""

    inputs: int
    steps: tuple[FaninNode, ...]

    def at(self, max: Maximum, cut: Sequence[Form]) -> Form:
        values = {CONSTANT: {CONSTANT: ONE}, **dict(enumerate(cut))}
        for value, step in enumerate(self.steps, self.inputs):
            total = substitute(dict(step.row), values)
            values[value] = max({}, total) if step.is_relu else total
        return values[value]

    def values(self, points: Array, number: Callable[[Q], object] = float) -> Array:
        """At each row, for a fanin without biases. `number` converts the weights."""
        values = list(points.T)
        for step in self.steps:
            total = sum((values[part] * number(c) for part, c in step.row), 0 * values[0])
            values.append(np.maximum(total, 0) if step.is_relu else total)
        return np.asarray(values[-1])


# The two kinds of guess are laws, in one more variable that they never read. An instance puts the
# fanin's result there, so that the checker rewrites the network's own nodes just then, into the
# same atoms as the lemma's.


@dataclass(frozen=True)
class Unsigned:
    """A ReLU changes nothing in the fanin, as in a ReLU6."""

    fanin: Fanin

    def __call__(self, max: Maximum, *x: Form) -> tuple[Form, Form]:
        value = self.fanin.at(max, x[:-1])
        return max({}, value), value


@dataclass(frozen=True)
class SignedMaximum:
    """The fanin is factor * max(signs[0] * x0, signs[1] * x1, ...), perhaps with the member 0."""

    fanin: Fanin
    factor: Q
    signs: tuple[Q, ...]
    has_zero: bool
    is_unsigned: bool
    """It is so only where no value of the cut is negative. Those are then stated as ReLUs."""

    def signed(self, forms: Sequence[Form]) -> list[Form]:
        """From the cut to the members, or back."""
        return list(map(scale, forms, self.signs))

    def __call__(self, max: Maximum, *x: Form) -> tuple[Form, Form]:
        cut = [max({}, value) for value in x[:-1]] if self.is_unsigned else self.signed(x[:-1])
        members = [*self.signed(cut), {}] if self.has_zero else self.signed(cut)
        return self.fanin.at(max, cut), scale(max(*members), self.factor)


def as_maximum(fanin: Fanin, is_unsigned: bool) -> SignedMaximum | None:
    """A member shows its sign where it alone is not 0. Random points then test the guess."""
    k, units = fanin.inputs, np.eye(fanin.inputs)
    points = np.vstack([units, -units, np.random.default_rng(0).normal(size=(_SAMPLES, k))])
    points = abs(points) if is_unsigned else points
    values = fanin.values(points)
    if is_unsigned:  # it is a minimum if no member counts alone
        signs = np.full(k, 1 if abs(values[0]) > _TOLERANCE else -1)
    else:
        signs = np.where(abs(values[:k]) > abs(values[k : 2 * k]), 1, -1)
    members = points * signs
    [all_negative] = fanin.values(-signs[None].astype(float))
    has_zero = not is_unsigned and abs(all_negative) <= _TOLERANCE * abs(values).max()
    expected = members.max(axis=1, initial=0 if has_zero else -np.inf)
    ratio = values @ expected / (expected @ expected)
    if not ratio or not np.allclose(values / ratio, expected, atol=_TOLERANCE):
        return None
    # Where each member is 1, or else -1 in a minimum of values that are never negative.
    height = int(signs[0]) if is_unsigned else 1
    factor = height * fanin.values(height * signs[None].astype(object), Q)[0]
    return SignedMaximum(fanin, factor, tuple(map(Q, signs.tolist())), has_zero, is_unsigned)


def replanned(window: SignedMaximum, depth: Depth) -> SignedMaximum:
    """The same maximum by the planner's network of that depth, if it has one."""
    k = window.fanin.inputs
    plan = fitting(k, Options(depth, max_neurons=_MAX_PLANNED))
    if plan is None:
        return window
    # The member 0 comes from a ReLU on each value of the cut, or else from one on the result.
    readers = (step for step in window.fanin.steps if any(part < k for part in step.parts))
    relu_before = window.has_zero and all(step.is_relu for step in readers)
    relu_after = window.has_zero and not relu_before
    steps = [FaninNode((member,), relu_before) for member in enumerate(window.signs)]
    network = assemble(plan).undivided().collapsed()
    for index, factor in enumerate(network.factors):
        first, is_relu = k + len(steps) - factor.inputs, index < network.depth or relu_after
        for row in factor.rows():
            steps.append(FaninNode(tuple((first + i, c) for i, c in row.items()), is_relu))
    return replace(window, fanin=Fanin(k, tuple(steps)), factor=ONE)
