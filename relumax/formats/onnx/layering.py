"""From a trace to strict layers. A value that skips a ReLU layer is carried through it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relumax.core.affine import Affine, Array
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT, ONE, Q, is_dyadic
from relumax.formats.onnx.trace import Entries, Position, Trace, TraceStep, Variable, after

_FOLDING_GROWTH = 2  # folding may double the non-zeros; more would undo a sparse layout


@dataclass(frozen=True)
class _Rows:
    """Consecutive rows of a factor."""

    count: int
    entries: Sequence[Entries]


@dataclass(frozen=True)
class Layered:
    network: Network
    widths: tuple[int, ...]
    """The number of the trace's own ReLUs in each layer; the others are carries."""


class _Frontier:
    """The scalars that are alive between two factors, and the columns that hold them.

    Scalar s is column plus[s], less column minus[s] if it has one: a value of either sign passes
    a ReLU layer as x = ReLU(x) - ReLU(-x). Arrays that are indexed by scalar have an extra last
    place, which belongs to CONSTANT.
    """

    def __init__(self, trace: Trace, rounds: list[list[TraceStep]]) -> None:
        self._trace = trace
        self._last_read = np.full(trace.scalars + 1, -1)
        for index, steps in enumerate(rounds):
            for step in steps:
                for entries in step.entries:
                    self._last_read[entries.sources] = index
        self._live = np.arange(trace.inputs)
        self._columns = trace.inputs
        self._plus = np.full(trace.scalars + 1, CONSTANT)
        self._minus = np.full(trace.scalars + 1, CONSTANT)
        self._plus[self._live] = self._live

    def advance(self, index: int, steps: list[TraceStep]) -> Affine:
        """The factor that computes this round's steps, and passes on what later ones read."""
        born = np.concatenate([np.arange(step.first, step.first + step.count) for step in steps])
        passed = self._live[self._last_read[self._live] > index]
        negated = np.empty(0, dtype=int)
        if steps[0].position.is_relu:
            negated = passed[~self._trace.is_never_negative(passed)]
        self._trace.spend(len(passed) + len(negated))
        parts = [_Rows(step.count, step.entries) for step in steps]
        parts += [_copies(passed, ONE), _copies(negated, -ONE)]
        factor = _factor(parts, self._columns, self._plus, self._minus)

        self._live = np.concatenate([born, passed])
        self._columns = factor.outputs
        self._plus[self._live] = np.arange(len(self._live))
        self._minus[self._live] = CONSTANT
        self._minus[negated] = np.arange(len(self._live), factor.outputs)
        return factor


def layered(trace: Trace, output: Variable) -> Layered:
    """Each round of steps becomes a factor, and a round of ReLUs ends a layer."""
    _end_with(trace, output)
    rounds = _rounds(trace)
    frontier = _Frontier(trace, rounds)
    layers: list[list[Affine]] = [[]]
    widths = []
    for index, steps in enumerate(rounds):
        layers[-1].append(frontier.advance(index, steps))
        if steps[0].position.is_relu:
            layers.append([])
            widths.append(sum(step.count for step in steps))
    network = _with_divisors([_without_copies(factors) for factors in layers])
    return Layered(network, tuple(widths))


def _end_with(trace: Trace, output: Variable) -> None:
    """Drop the steps beyond the output, and add one that lists its scalars in order."""
    flat = output.moved(output.ids.ravel(), None)
    trace.steps = [step for step in trace.steps if step.position <= output.position]
    trace.record(flat.ids.shape, None, after(flat), [trace.entries(flat.ids.shape, flat.ids, ONE)])


def _rounds(trace: Trace) -> list[list[TraceStep]]:
    """The steps of each position, in order. Those of one round do not read each other."""
    by_position: defaultdict[Position, list[TraceStep]] = defaultdict(list)
    for step in trace.steps:
        by_position[step.position].append(step)
    return [by_position[position] for position in sorted(by_position)]


def _copies(ids: Array, sign: Q) -> _Rows:
    entries = Entries(np.arange(len(ids)), ids, np.zeros(len(ids), dtype=int), [sign])
    return _Rows(len(ids), [entries])


def _factor(parts: list[_Rows], inputs: int, plus: Array, minus: Array) -> Affine:
    """Stack the rows. Scalar s is column plus[s], less column minus[s] if it has one."""
    rows, columns, codes = [], [], []
    values: list[Q] = []
    outputs = 0
    for part in parts:
        for entries in part.entries:
            split = minus[entries.sources] != CONSTANT
            rows += [outputs + entries.rows, outputs + entries.rows[split]]
            columns += [plus[entries.sources], minus[entries.sources[split]]]
            codes += [
                len(values) + entries.codes,
                len(values) + len(entries.values) + entries.codes[split],
            ]
            values += entries.values
            if split.any():
                values += [-value for value in entries.values]
        outputs += part.count
    return Affine.from_entries(
        (outputs, inputs),
        np.concatenate(rows),
        np.concatenate(columns),
        np.concatenate(codes),
        values,
    )


def _without_copies(factors: list[Affine]) -> Layer:
    """Fold in factors that only pick rows, flip signs or add the bias.

    Other factors stay apart, so that each stored weight is still a weight of the network.
    """
    kept = [factors[0]]
    for outer in factors[1:]:
        inner = kept[-1]
        if not _folds_into(outer, inner):
            kept.append(outer)
        elif not _is_identity(outer):
            kept[-1] = outer @ inner
    return Layer(tuple(kept))


def _folds_into(outer: Affine, inner: Affine) -> bool:
    weighted = outer.columns != CONSTANT
    used = np.unique(outer.codes[weighted]).tolist()
    only_signs = all(abs(outer.values[code]) == 1 for code in used)
    one_per_row = (np.diff(outer.owners[weighted]) > 0).all()
    if not only_signs or not one_per_row or (outer.has_bias and inner.has_bias):
        return False
    return outer.product_size(inner) <= _FOLDING_GROWTH * (inner.nonzeros + outer.nonzeros)


def _is_identity(factor: Affine) -> bool:
    """For a factor that has at most one weight in each row."""
    in_order = np.array_equal(factor.columns, np.arange(factor.inputs))
    return in_order and factor.outputs == factor.inputs and factor.values == (ONE,)


def _with_divisors(layers: list[Layer]) -> Network:
    """Recognise a final division."""
    *inner, last = layers[-1].factors
    diagonal = np.arange(last.inputs)
    if (
        inner
        and last.outputs == last.inputs
        and np.array_equal(last.columns, diagonal)
        and np.array_equal(last.owners, diagonal)
        and all(value > 0 and is_dyadic(1 / value) for value in last.values)
    ):
        divisors = tuple(1 / last.values[code] for code in last.codes.tolist())
        return Network((*layers[:-1], Layer(tuple(inner))), divisors)
    return Network(tuple(layers))
