"""Finding the windows in a network from its weights alone.

A *fanin* is the part of a network between one value and a *cut* of earlier values. It is a *window*
if that value is the maximum of the cut. The cut's values are sampled as free variables, so it does
not matter which neurons are dead or which member always wins. A window is only a guess.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from relumax.core.affine import Array
from relumax.core.deadline import Deadline
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, scale

_MAX_WEIGHTS = 100_000  # in a fanin; a window of a thousand values has fewer
_MAX_CUT = 1024  # members; a fanin is sampled at twice as many points
_MAX_SIGN_STEPS = 8  # a clip has five; cells prove the sign of so few at once
_MAX_SIGN_CUT = 4
_SHORT = 2**20  # a longer numerator marks a trained weight, since float32 keeps 24 bits
_SAMPLES = 32  # few fanins that are no maximum pass even one
_TOLERANCE = 1e-6  # of the scale; far above float64's error in a fanin


@dataclass(frozen=True)
class FaninNode:
    """A sum of earlier values, or its ReLU."""

    row: tuple[tuple[int, Q], ...]
    is_relu: bool


@dataclass(frozen=True)
class Fanin:
    """The cut's values are numbered first, and then the steps. The last step is the result."""

    inputs: int
    steps: tuple[FaninNode, ...]

    def evaluate(self, columns: Array, number: Callable[[Q], object]) -> Array:
        """At each column, with the weights converted by `number`."""
        zero = 0 * columns[0]
        values = {CONSTANT: zero + 1, **dict(enumerate(columns))}
        for value, step in enumerate(self.steps, self.inputs):
            total = sum((values[part] * number(c) for part, c in step.row), zero)
            values[value] = np.maximum(total, zero) if step.is_relu else total
        return np.asarray(values[value])


@dataclass(frozen=True)
class Maximum:
    """factor * max(signs[0] * x0, signs[1] * x1, ...), perhaps with 0 as one more member."""

    factor: Q
    signs: tuple[int, ...]
    has_zero: bool
    is_unsigned: bool = False
    """The fanin equals it only where no value of the cut is negative."""


@dataclass(frozen=True)
class Unsigned:
    """A fanin that is never negative, such as a ReLU6, with its cut as a certificate reads it."""

    fanin: Fanin
    result: Form
    cut: list[Form]


@dataclass(frozen=True)
class FoundWindow:
    """`result` and `cut` are forms that a certificate can read."""

    fanin: Fanin
    maximum: Maximum
    result: Form
    cut: list[Form]
    level: int
    """The most windows on a path to the result, with this one."""
    unsigned: list[Unsigned]
    """Why each value of the cut is never negative, if the maximum needs that."""


@dataclass(frozen=True)
class _Value:
    step: FaninNode
    form: Form
    stage: int
    """Values read only those of earlier stages."""
    may_be_inside: bool
    """A window has no biases and no trained weights."""


@dataclass(frozen=True)
class _Found:
    fanin: Fanin
    maximum: Maximum
    cut: list[int]


class Cuts:
    """One side of a claim. Each neuron is two values here: its argument, and the ReLU of that."""

    def __init__(
        self, network: Network, nodes: list[list[Form]], first: int, deadline: Deadline
    ) -> None:
        """`nodes` are the network's rows as the claim states them, numbered from `first`."""
        self._deadline = deadline
        self._as_maximum = cache(_as_maximum)
        self._as_unsigned_maximum = cache(_as_unsigned_maximum)
        self._is_never_negative = cache(_is_never_negative)
        self._unsigned = cache(self._as_unsigned)
        self._values = [
            _Value(FaninNode((), False), {i: ONE}, 0, False) for i in range(network.inputs)
        ]
        self._numbers = {i: i for i in range(CONSTANT, network.inputs)}
        self._arguments: dict[tuple[int, FaninNode], int] = {}
        node = first
        for index, factor in enumerate(network.factors):
            for _ in deadline.each(range(factor.outputs)):
                self._numbers[node] = self._read(node, nodes[node - first], 2 * index + 1)
                node += 1
        self._outputs = [self._numbers[last] for last in range(node - network.outputs, node)]

    def windows(self) -> list[FoundWindow]:
        """The largest ones, from the outputs down. Those inside another are not looked at."""
        found: dict[int, _Found] = {}
        reads: dict[int, list[int]] = {}
        needed = set(self._outputs)
        for value in self._deadline.each(reversed(range(len(self._values)))):
            if value in needed:
                reads[value] = _parts(self._values[value].step)
                for fanin, cut in self._cones(value):
                    if maximum := self._maximum(fanin, cut):
                        found[value], reads[value] = _Found(fanin, maximum, cut), cut
                needed.update(reads[value])

        windows = []
        levels: dict[int, int] = {}
        for value in sorted(reads):
            levels[value] = max((levels[part] for part in reads[value]), default=0)
            if own := found.get(value):
                levels[value] += 1
                forms = [self._values[member].form for member in own.cut]
                result = self._values[value].form
                signs = map(self._unsigned, own.cut if own.maximum.is_unsigned else [])
                unsigned = list(filter(None, signs))
                windows.append(
                    FoundWindow(own.fanin, own.maximum, result, forms, levels[value], unsigned)
                )
        return windows

    def _maximum(self, fanin: Fanin, cut: list[int]) -> Maximum | None:
        """Signs come first, so that padding with zeros adds no member."""
        if all(map(self._unsigned, cut)):
            return self._as_unsigned_maximum(fanin)
        return self._as_maximum(fanin)

    def _as_unsigned(self, top: int) -> Unsigned | None:
        """The first small fanin, biases and all, that is never negative."""
        inside: list[int] = []
        cut = {top}
        while len(inside) < _MAX_SIGN_STEPS and self._values[max(cut)].stage:
            inside.append(max(cut))
            cut.remove(inside[-1])
            cut.update(_parts(self._values[inside[-1]].step))
            if not 0 < len(cut) <= _MAX_SIGN_CUT:
                break
            fanin = self._fanin(sorted(cut), sorted(inside), with_biases=True)
            if self._is_never_negative(fanin):
                forms = [self._values[value].form for value in sorted(cut)]
                return Unsigned(fanin, self._values[top].form, forms)
        return None

    def _read(self, node: int, members: list[Form], stage: int) -> int:
        row = members[-1]
        if len(members) == 1:
            return self._add(self._sum(row), {node: ONE}, stage)
        # The two neurons that carry a value of either sign get one argument.
        sign = -ONE if row and row[max(row)] < 0 else ONE
        row = scale(row, sign)
        argument = self._sum(row)
        if (stage, argument) not in self._arguments:
            self._arguments[stage, argument] = self._add(argument, row, stage)
        relu = FaninNode(((self._arguments[stage, argument], sign),), True)
        return self._add(relu, {node: ONE}, stage + 1)

    def _sum(self, row: Form) -> FaninNode:
        return FaninNode(
            tuple(sorted((self._numbers[thing], c) for thing, c in row.items())), False
        )

    def _add(self, step: FaninNode, form: Form, stage: int) -> int:
        is_plain = _has_short_weights(step) and all(part != CONSTANT for part, _ in step.row)
        self._values.append(_Value(step, form, stage, is_plain))
        return len(self._values) - 1

    def _cones(self, top: int) -> Iterator[tuple[Fanin, list[int]]]:
        """Ever deeper ones, a stage at a time, each with its cut. The top's bias is left out."""
        values = self._values
        if not _has_short_weights(values[top].step):
            return
        inside, cut = [top], set(_parts(values[top].step))
        weights, bends = len(cut), values[top].step.is_relu
        while weights <= _MAX_WEIGHTS:
            self._deadline.check()
            if bends and 1 < len(cut) <= _MAX_CUT:
                yield self._fanin(sorted(cut), sorted(inside)), sorted(cut)
            closed = [value for value in cut if values[value].may_be_inside]
            if not closed:
                return
            latest = max(values[value].stage for value in closed)
            for value in closed:
                if values[value].stage == latest:
                    step = values[value].step
                    inside.append(value)
                    cut.remove(value)
                    cut.update(_parts(step))
                    weights += len(step.row)
                    bends = bends or step.is_relu

    def _fanin(self, cut: list[int], inside: list[int], with_biases: bool = False) -> Fanin:
        place = {value: index for index, value in enumerate([*cut, *inside])}
        if with_biases:
            place[CONSTANT] = CONSTANT
        steps = []
        for value in inside:
            step = self._values[value].step
            row = tuple((place[part], c) for part, c in step.row if part in place)
            steps.append(FaninNode(row, step.is_relu))
        return Fanin(len(cut), tuple(steps))


def _parts(step: FaninNode) -> list[int]:
    return [part for part, _ in step.row if part != CONSTANT]


def _has_short_weights(step: FaninNode) -> bool:
    return all(
        abs(c.numerator) < _SHORT and c.denominator < _SHORT
        for part, c in step.row
        if part != CONSTANT
    )


def _as_maximum(fanin: Fanin) -> Maximum | None:
    """A member shows its sign where it alone is not 0. Random points then test the guess."""
    units = np.eye(fanin.inputs)
    points = np.random.default_rng(0).normal(size=(fanin.inputs, _SAMPLES))
    values = fanin.evaluate(np.hstack([units, -units, points]), float)
    up, down, sampled = np.split(values, [fanin.inputs, 2 * fanin.inputs])
    signs = np.where(abs(up) > abs(down), 1, -1)
    factor = up[0] + down[0]
    if not factor or not np.allclose((up + down) / factor, 1, atol=_TOLERANCE):
        return None
    [all_below_zero] = fanin.evaluate(-signs[:, None].astype(float), float)
    has_zero = bool(abs(all_below_zero / factor) < _TOLERANCE)
    expected = (signs[:, None] * points).max(axis=0, initial=0 if has_zero else -np.inf)
    if not np.allclose(sampled / factor, expected, atol=_TOLERANCE):
        return None
    first_alone = np.full((fanin.inputs, 1), ZERO, dtype=object)
    first_alone[0] = Q(int(signs[0]))
    [exact_factor] = fanin.evaluate(first_alone, Q)
    return Maximum(exact_factor, tuple(signs.tolist()), has_zero) if exact_factor else None


def _as_unsigned_maximum(fanin: Fanin) -> Maximum | None:
    """A multiple of the maximum or of the minimum, where no input is negative."""
    points = abs(np.random.default_rng(0).normal(size=(fanin.inputs, _SAMPLES)))
    sampled = fanin.evaluate(points, float)
    for sign in 1, -1:
        ratios = sampled / (sign * points).max(axis=0)
        if abs(ratios[0]) > _TOLERANCE and np.allclose(ratios / ratios[0], 1, atol=_TOLERANCE):
            [at_ones] = fanin.evaluate(np.full((fanin.inputs, 1), ONE, dtype=object), Q)
            return Maximum(sign * at_ones, (sign,) * fanin.inputs, False, is_unsigned=True)
    return None


def _is_never_negative(fanin: Fanin) -> bool:
    """At points of many sizes, since a bias may have any."""
    sizes = np.logspace(-2, 5, _SAMPLES)
    points = np.random.default_rng(0).normal(size=(fanin.inputs, _SAMPLES)) * sizes
    return bool(fanin.evaluate(np.hstack([points, -points]), float).min() > -_TOLERANCE)
