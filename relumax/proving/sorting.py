"""A strategy for networks of comparators, whose top output reads minima as well as maxima.

A *wire* is an input, or the larger or the smaller of two wires. Let M be the maximum of all inputs.
Every wire is at most M, and at least each input that reaches it through maxima alone. So a wire
that all the inputs reach is M. With a <= b written as max(a, b) = b, those two facts pass through a
comparator by instances of four small lemmas.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from relumax.core.equality import Outcome
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, scale
from relumax.formats.statement import function_json, numbered
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, gates_by_level

_MAX_INPUTS = 256  # every two wires are a candidate for a comparator, in each layer
_SAMPLES = 3  # random points; two already tell the differences of wires apart
_SPREAD = 1 << 60  # of their coordinates, so that nothing is equal by chance

Values = tuple[Q, ...]
"""At each of the sample points."""
Gate = Callable[[Form, Form], Form]
Law = Callable[..., tuple[Form, Form]]
"""From max, min and some variables to two forms that are equal."""


def _larger_below(max: Gate, min: Gate, a: Form, b: Form, m: Form) -> tuple[Form, Form]:
    return max(max(a, b), m), max(max(a, m), max(b, m))


def _smaller_below(max: Gate, min: Gate, a: Form, b: Form, m: Form) -> tuple[Form, Form]:
    return max(min(a, b), m), min(max(a, m), max(b, m))


def _above_one(max: Gate, min: Gate, a: Form, b: Form, p: Form) -> tuple[Form, Form]:
    return max(max(a, b), p), max(max(a, p), b)


def _above_both(max: Gate, min: Gate, a: Form, b: Form, p: Form, q: Form) -> tuple[Form, Form]:
    return max(max(a, b), max(p, q)), max(max(a, p), max(b, q))


@dataclass(frozen=True)
class _Wire:
    form: Form
    values: Values
    floor: Form | None
    """The maximum of the inputs that reach it, if any do."""


def by_comparators(attempt: Attempt) -> Outcome | None:
    draft = attempt.new_draft()
    return attempt.proved(draft) if _add_steps(draft) else None


def _add_steps(draft: Draft) -> bool:
    """Whether the network looks like comparators that end in M. If so, the steps are added."""
    return draft.variables <= _MAX_INPUTS and _Wires(draft).run()


class _Wires:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.claim, rng = draft, draft.claim, random.Random(0)
        self.values: dict[int, Values] = {CONSTANT: (ONE,) * _SAMPLES}
        for variable in range(draft.variables):
            self.values[variable] = tuple(Q(rng.randrange(_SPREAD)) for _ in range(_SAMPLES))
        self.wires = [_Wire({i: ONE}, self.values[i], {i: ONE}) for i in range(draft.variables)]
        self.top = draft.term([wire.form for wire in self.wires])

    def run(self) -> bool:
        for gates in gates_by_level(self.claim, self.draft.deadline):
            bends = set()
            for gate in self.draft.deadline.each(gates):
                members = list(map(self._sampled, self.claim.nodes[gate - self.claim.variables]))
                self.values[gate] = tuple(map(max, *members))
                if len(members) == 2:
                    bends.add(_direction(*members))
            self._compare(bends)
        return sum(wire.floor is not None for wire in self.wires) == 1

    def _sampled(self, form: Form) -> Values:
        total = [ZERO] * _SAMPLES
        for thing, c in form.items():
            if thing not in self.values:  # a sum within a layer
                (row,) = self.claim.nodes[thing - self.claim.variables]
                self.values[thing] = self._sampled(row)
            total = [t + c * value for t, value in zip(total, self.values[thing], strict=True)]
        return tuple(total)

    def _compare(self, bends: set[Values]) -> None:
        """Replace each two wires along whose difference some gate of this layer bends."""
        waiting, self.wires = self.wires, []
        while waiting:
            self.draft.deadline.check()
            a = waiting.pop()
            for place, b in enumerate(waiting):
                if _direction(a.values, b.values) in bends:
                    self.wires += self._comparator(a, waiting.pop(place))
                    break
            else:
                self.wires.append(a)

    def _comparator(self, a: _Wire, b: _Wire) -> list[_Wire]:
        larger, smaller = _gates(self.draft.term)
        if a.floor is None:
            a, b = b, a
        floor = a.floor
        if a.floor and b.floor:
            self._use(_above_both, a.form, b.form, a.floor, b.floor)
            floor = larger(a.floor, b.floor)
        elif a.floor:
            self._use(_above_one, a.form, b.form, a.floor)
        self._use(_larger_below, a.form, b.form, self.top)
        self._use(_smaller_below, a.form, b.form, self.top)
        return [
            _Wire(larger(a.form, b.form), tuple(map(max, a.values, b.values)), floor),
            _Wire(smaller(a.form, b.form), tuple(map(min, a.values, b.values)), None),
        ]

    def _use(self, law: Law, *arguments: Form) -> None:
        def write() -> Draft:
            n, nodes = len(arguments), list[list[Form]]()

            def node(members: list[Form]) -> Form:
                nodes.append(members)
                return {n + len(nodes) - 1: ONE}

            sides = law(*_gates(node), *({variable: ONE} for variable in range(n)))
            left, right = (function_json(numbered(n), nodes, [side]) for side in sides)
            lemma = Draft({"left": left, "right": right}, self.draft.lemmas)
            lemma.steps.append({"step": "cells"})
            return lemma

        self.draft.rule(self.draft.lemmas.number(law, write), arguments)


def _gates(maximum: Callable[[list[Form]], Form]) -> tuple[Gate, Gate]:
    def larger(a: Form, b: Form) -> Form:
        return maximum([a, b])

    def smaller(a: Form, b: Form) -> Form:
        return scale(larger(scale(a, -ONE), scale(b, -ONE)), -ONE)

    return larger, smaller


def _direction(a: Values, b: Values) -> Values:
    """Of a - b, up to any factor."""
    gaps = [x - y for x, y in zip(a, b, strict=True)]
    return tuple(gap / (gaps[0] or ONE) for gap in gaps)
