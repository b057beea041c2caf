"""A certificate in the making: its steps so far, and what they leave to prove."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from relumax import checker
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality
from relumax.core.function import Function
from relumax.core.notation import default_names
from relumax.core.rational import ONE, ZERO, Form, Q, subtract
from relumax.formats.statement import Json, equality_json, form_json
from relumax.proving import orders, zonotopes

CELLS, ORDERS = {"step": "cells"}, {"step": "orders"}
Maximum = Callable[..., Form]
"""From some forms to one that stands for their maximum."""
Formulas = Callable[..., tuple[Form, Form]]
"""A *law*: from a `Maximum` and some variables to two forms that are equal."""


def quick_checker(tick: Callable[[], None]) -> checker.Checker:
    """The checker with gmpy2's fractions, and with numpy's twins of its slowest loops."""
    return checker.Checker(Q, tick, first_bend=orders.first_bend, farthest=zonotopes.farthest)


class Lemmas:
    """Those of one certificate. They are taken on trust until the whole of it is checked."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.checker = quick_checker(deadline.check)
        self.steps: list[Json] = []
        self._numbers: dict[Hashable, int] = {}

    def number(self, key: Hashable, write: Callable[[], "Draft"]) -> int:
        """That of the lemma known by this key, which is written if it is new."""
        if key not in self._numbers:
            draft = write()
            self._numbers[key] = len(self.steps)
            self.steps.append({"step": "lemma", **draft.statement, "steps": draft.steps})
            self.checker.lemmas.append(draft.claim)
        return self._numbers[key]

    def draft(self, claim: Equality, *steps: Json) -> "Draft":
        return Draft(equality_json(claim, self.deadline), self, *steps)

    def stated(self, n: int, law: Formulas, *steps: Json) -> "Draft":
        """That the law's left less its right is 0."""
        gates: list[tuple[Form, ...]] = []

        def maximum(*members: Form) -> Form:
            if len(members) == 1:
                return members[0]
            gates.append(members)
            return {n + len(gates) - 1: ONE}

        difference = subtract(*law(maximum, *({i: ONE} for i in range(n))))
        left = Function(default_names(n), tuple(gates), (difference,))
        return self.draft(Equality(left, Function(left.variables, (), ({},))), *steps)


class Draft:
    """Steps read the variables, the left side's nodes, the right side's, and then the terms."""

    def __init__(self, statement: Json, lemmas: Lemmas, *steps: Json) -> None:
        self.statement, self.lemmas, self.deadline = statement, lemmas, lemmas.deadline
        self.variables = len(statement["left"]["variables"])
        self.steps = list(steps)
        nodes = len(statement["left"]["nodes"]) + len(statement["right"].get("nodes", []))
        self._things = self.variables + nodes
        self._taken = 0

    def members(self, node: int) -> list[Form]:
        return self.claim.nodes[node - self.variables]

    def term(self, *members: Form) -> Form:
        """The maximum of the members, as a form that later steps may read."""
        if len(members) == 1:
            return members[0]
        self.steps.append({"step": "term", "of": list(map(form_json, members))})
        self._things += 1
        return {self._things - 1: ONE}

    def rule(self, lemma: int, arguments: Sequence[Form]) -> None:
        """Simplify by this instance of a lemma from now on."""
        forms = list(map(form_json, arguments))
        self.steps.append({"step": "instance", "lemma": lemma, "arguments": forms})

    def use(self, law: Formulas, *arguments: Form) -> None:
        """The same for a small law, which is checked case by case."""
        lemma = self.lemmas.number(law, lambda: self.lemmas.stated(len(arguments), law, CELLS))
        self.rule(lemma, arguments)

    def add(self, lemma: int, arguments: Sequence[Form], times: Q) -> None:
        """Add a multiple of the instance's left less its right, which is 0, to the difference."""
        self.rule(lemma, arguments)
        self.steps[-1]["times"] = str(times)

    @cached_property
    def claim(self) -> checker.Theorem:
        return self.lemmas.checker.claim(self.statement)

    @cached_property
    def _proof(self) -> checker.Proof:
        return checker.Proof(self.lemmas.checker, self.claim)

    def state(self) -> checker.Proof:
        """The checker's own state after the steps so far."""
        for step in self.steps[self._taken :]:
            self._proof.take(step)
        self._taken = len(self.steps)
        return self._proof

    def variables_left(self) -> int:
        """The most that a difference still depends on."""
        return max(len(self.state().axes(form)) - 1 for form in self.state().differences())

    def certificate(self, *last: Json, margin: Q = ZERO) -> Json:
        """An equality keeps to version 1, which every copy of the checker reads."""
        head: Json = {"format": checker.FORMAT, "version": 1}
        if margin:
            head |= {"version": checker.VERSION, "margin": str(margin)}
        return {**head, **self.statement, "steps": [*self.lemmas.steps, *self.steps, *last]}


class Level(NamedTuple):
    """The gates take maxima. They may read the sums, and the nodes of earlier levels."""

    sums: list[int]
    gates: list[int]


def levels(claim: checker.Theorem, deadline: Deadline) -> list[Level]:
    """The nodes that an output depends on, by the most gates before them on a path. In a network
    these are the layers."""
    n = claim.variables
    read = {thing for form in (*claim.left, *claim.right) for thing in form}
    for node in deadline.each(reversed(range(n, n + len(claim.nodes)))):
        if node in read:
            read.update(*claim.nodes[node - n])
    depths: dict[int, int] = {}
    found: list[Level] = []
    for node in deadline.each(sorted(thing for thing in read if thing >= n)):
        members = claim.nodes[node - n]
        depth = max((depths.get(thing, 0) for form in members for thing in form), default=0)
        if depth == len(found):
            found.append(Level([], []))
        is_gate = len(members) > 1
        (found[depth].gates if is_gate else found[depth].sums).append(node)
        depths[node] = depth + is_gate
    return found
