"""Where on a box two functions are farthest apart: guessed in floats, or found exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from relumax import checker
from relumax.core.affine import Array
from relumax.core.deadline import Deadline
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Side
from relumax.core.errors import InputError
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, exact
from relumax.proving.witness import Point

_ROUNDS = 12  # each looks half as far around the best point so far
_POINTS = 200  # in a round


@dataclass(frozen=True)
class Corner:
    point: Point
    distance: Q


def corners(proof: checker.Proof, tick: checker.Tick) -> Iterator[Corner]:
    """The farthest corner of each cell of the box, or of the claim's own cells. A difference is
    affine on a cell, so the largest of these is the true distance."""
    for form, part in _parts(proof):
        axes = proof.axes(form)
        for cone, affine in checker.cells(proof.atoms, form, part, axes, tick):
            slopes = [affine.get(axis, ZERO) for axis in axes]
            distance, ray = max((abs(checker.dot(slopes, r)) / r[-1], r) for r in cone.rays)
            point = [ZERO] * proof.claim.variables
            for axis, x in zip(axes[:-1], ray[:-1], strict=True):
                point[axis] = Q(x, ray[-1])
            yield Corner(point, distance)


def _parts(proof: checker.Proof) -> Iterator[tuple[Form, checker.Cone]]:
    """Each difference, and where it counts."""
    for output, form in enumerate(proof.differences()):
        if not proof.claim.cells:
            yield form, proof.domain(proof.axes(form))
        for cell in proof.claim.cells:
            yield checker.minus(form, cell.outputs[output]), cell.cone


def excess(atoms: checker.Atoms, difference: Form, margin: Q) -> Form:
    """max(0, |difference| - margin), which is zero just where the claim holds."""
    beyond = [checker.add(checker.add({}, difference, s), {CONSTANT: -margin}) for s in (ONE, -ONE)]
    return atoms.maximum([{}, *beyond])


@np.errstate(all="ignore")
def guessed(equality: Equality, box: Domain, deadline: Deadline) -> list[Point]:
    """The best point of a random search in floats; none if floats cannot hold the numbers."""
    rng, right = np.random.default_rng(0), equality.right
    assert not isinstance(right, Law)
    try:
        low, high = np.array(box.low, dtype=float), np.array(box.high, dtype=float)
        best, reach = low / 2 + high / 2, high - low
        for _ in deadline.each(range(_ROUNDS)):
            steps = reach * rng.uniform(-1, 1, (_POINTS, len(best)))
            rows = np.vstack([best, np.clip(best + steps, low, high)])
            gaps = abs(in_floats(equality.function, rows) - in_floats(right, rows))
            best, reach = rows[gaps.max(axis=1).argmax()], reach / 2
        return [[exact(x) for x in best.tolist()]]
    except (OverflowError, InputError):
        return []


def in_floats(side: Side, rows: Array) -> Array:
    if isinstance(side, Network):
        return side.evaluate(rows)
    values = {CONSTANT: np.ones(len(rows)), **dict(enumerate(rows.T))}

    def value(form: Form) -> Array:
        return sum((float(c) * values[node] for node, c in form.items()), np.zeros(len(rows)))

    for node, gate in enumerate(side.gates, side.dimension):
        values[node] = np.max([value(form) for form in gate], axis=0)
    return np.column_stack([value(form) for form in side.outputs])


def bound(atoms: checker.Atoms, difference: Form, box: Domain) -> Q:
    """On the size of a form in the box, from exact ranges of its atoms."""
    ranges = {CONSTANT: (ONE, ONE), **dict(enumerate(zip(box.low, box.high, strict=True)))}

    def range_of(terms: Iterable[tuple[int, Q]]) -> tuple[Q, Q]:
        ends = [sorted(c * end for end in ranges[thing]) for thing, c in terms]
        return sum((low for low, _ in ends), ZERO), sum((high for _, high in ends), ZERO)

    for atom in sorted(atoms.within(atoms.below(difference))):
        lows, highs = zip(*map(range_of, atoms.members[atom]), strict=True)
        ranges[atom] = max(lows), max(highs)
    return max(map(abs, range_of(difference.items())))
