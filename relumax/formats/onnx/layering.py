"""From a trace to strict layers. A value that skips a ReLU layer is carried through it."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

import numpy as np

from relumax.core.affine import Affine, Array
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT, ONE, Q, is_dyadic
from relumax.formats.onnx.trace import Trace, TraceStep, Variable

_FOLDING_GROWTH = 2  # folding may double the non-zeros; more would undo a sparse layout


def layered(trace: Trace, output: Variable) -> tuple[Network, tuple[int, ...]]:
    """The network, and how many neurons of each layer are the trace's own ReLUs and no carries.

    The steps of one position do not read each other. They become a factor, and ReLUs end a layer.
    """
    trace.steps = [step for step in trace.steps if step.position <= output.position]
    trace.sum((output, ONE))  # this lists the outputs in order
    position = attrgetter("position")
    rounds = [list(steps) for _, steps in groupby(sorted(trace.steps, key=position), position)]
    layers: list[list[Affine]] = [[]]
    widths = []
    for steps, factor in zip(rounds, _factors(trace, rounds), strict=True):
        _append(layers[-1], factor)
        if steps[0].position.is_relu:
            layers.append([])
            widths.append(sum(len(step.ids) for step in steps))
    return _with_divisors([Layer(tuple(factors)) for factors in layers]), tuple(widths)


def _factors(trace: Trace, rounds: list[list[TraceStep]]) -> Iterator[Affine]:
    """Each computes the steps of a round, and passes on the scalars that later rounds read.

    Scalar s is column plus[s], less column minus[s] if it has one: a value of either sign passes
    a ReLU layer as x = ReLU(x) - ReLU(-x). These arrays have a last place for CONSTANT.
    """
    last_read, plus, minus = np.full((3, trace.scalars + 1), CONSTANT)
    for index, steps in enumerate(rounds):
        for entries in (entries for step in steps for entries in step.entries):
            last_read[entries.sources] = index
    live, columns = trace.inputs, len(trace.inputs)
    plus[live] = np.arange(columns)
    for index, steps in enumerate(rounds):
        position, passed = steps[0].position, live[last_read[live] > index]
        negated = passed[~trace.is_never_negative(passed) & position.is_relu]
        carries = [
            TraceStep(position, ids, [trace.entries(ids.shape, Variable(ids), sign)])
            for ids, sign in ((passed, ONE), (negated, -ONE))
        ]
        factor = _stacked([*steps, *carries], columns, plus, minus)
        yield factor
        live, columns = np.concatenate([*(step.ids for step in steps), passed]), factor.outputs
        plus[live], minus[live] = np.arange(len(live)), CONSTANT
        minus[negated] = np.arange(len(live), columns)


def _stacked(steps: list[TraceStep], inputs: int, plus: Array, minus: Array) -> Affine:
    rows, columns, codes = [], [], []
    values: list[Q] = []
    outputs = 0
    for step in steps:
        for part in step.entries:
            split = minus[part.sources] != CONSTANT
            rows += [outputs + part.rows, outputs + part.rows[split]]
            columns += [plus[part.sources], minus[part.sources[split]]]
            codes += [len(values) + part.codes, len(values) + len(part.values) + part.codes[split]]
            values += part.values
            if split.any():
                values += [-value for value in part.values]
        outputs += len(step.ids)
    all_rows, all_columns, all_codes = map(np.concatenate, (rows, columns, codes))
    return Affine.from_entries((outputs, inputs), all_rows, all_columns, all_codes, values)


def _append(factors: list[Affine], outer: Affine) -> None:
    """Fold in a factor that only picks rows, flips signs or adds the bias.

    Other factors stay apart, so that each stored weight is still a weight of the network.
    """
    if not factors or not _folds_into(outer, factors[-1]):
        factors.append(outer)
    elif not _is_diagonal(outer) or outer.values != (ONE,):
        factors[-1] = outer @ factors[-1]


def _folds_into(outer: Affine, inner: Affine) -> bool:
    weighted = outer.columns != CONSTANT
    used = np.unique(outer.codes[weighted]).tolist()
    only_signs = all(abs(outer.values[code]) == 1 for code in used)
    one_per_row = (np.diff(outer.owners[weighted]) > 0).all()
    if not only_signs or not one_per_row or (outer.has_bias and inner.has_bias):
        return False
    return outer.product_size(inner) <= _FOLDING_GROWTH * (inner.nonzeros + outer.nonzeros)


def _is_diagonal(factor: Affine) -> bool:
    """With no zero on the diagonal, and no bias."""
    places = np.arange(factor.inputs)
    in_order = np.array_equal(factor.columns, places) and np.array_equal(factor.owners, places)
    return in_order and factor.outputs == factor.inputs


def _with_divisors(layers: list[Layer]) -> Network:
    """Recognise a final division."""
    *inner, last = layers[-1].factors
    if inner and _is_diagonal(last) and all(x > 0 and is_dyadic(1 / x) for x in last.values):
        divisors = tuple(1 / last.values[code] for code in last.codes.tolist())
        return Network((*layers[:-1], Layer(tuple(inner))), divisors)
    return Network(tuple(layers))
