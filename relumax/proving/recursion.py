"""A strategy for a large network of the paper: its recursion is retraced, step by step.

A wrong guess costs only time. A right one also fits a network whose neurons were shuffled or
rescaled, because the checker's atoms do not depend on that. No general strategy proves the
paper's network for 29 inputs.
"""

from collections.abc import Callable

from relumax.construct.assemble import assemble
from relumax.construct.paper import PaperRecursion, Term, is_within_reach, paper_plan
from relumax.construct.plan import Plan, plan_weights
from relumax.core.circuit import Circuit, Items
from relumax.core.equality import Equality, Outcome
from relumax.core.network import Network
from relumax.core.rational import ONE, Form, Q, combine, substitute
from relumax.formats.statement import against_max, equality_json
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, Lemmas
from relumax.proving.unfold import unfold

_UNFOLDED_AT_ONCE = 2000  # neurons; a larger network of the paper is quicker to prove by parts
_ESTIMATE_SLACK = 4  # the paper's estimates are within this factor of the true counts


def by_recursion(attempt: Attempt) -> Outcome | None:
    network = attempt.claim.left
    if not isinstance(network, Network) or not (plan := _plan_of(network)):
        return None
    draft = attempt.new_draft()
    _add_steps(draft, plan)
    return attempt.proved(draft)


def _plan_of(network: Network) -> Plan | None:
    """The paper's recursion for max of the inputs, if the network is large and has its size."""
    plan = paper_plan(network.inputs, network.depth)
    if not plan or plan_weights(plan) == "integer" or network.neurons < _UNFOLDED_AT_ONCE:
        return None
    is_near = 1 / _ESTIMATE_SLACK < Q(plan.estimate, network.neurons) < _ESTIMATE_SLACK
    return plan if is_near else None


def _add_steps(draft: Draft, plan: Plan) -> None:
    """The induction step of Theorem 1. Each use of Claim 5 in the first layer is an instance, and
    each maximum that is then left is an instance of the recursion with a layer less."""
    layer = _FirstLayer(plan.n, draft.term)

    def expand(sign: Q, sums: Term, plain: Term) -> None:
        draft.deadline.check()
        if is_within_reach(sums, plain, plan.depth):
            items = layer.forms(layer.recursion.claim_7(sums, plain, 1))
            draft.add(theorem_1(draft.lemmas, len(items), plan.depth - 1), items, -sign)
            return
        x1, x2, x3, x4, *others = plain
        lemma = _claim_5(draft.lemmas, len(others) + len(sums))
        draft.add(lemma, layer.forms((*plain, *sums)), -sign)
        for own_sign, w, z in layer.recursion.claim_5(x1, x2, x3, x4, 1):
            expand(sign * own_sign, (*sums, w), (*others, *z))

    expand(ONE, (), layer.inputs)


class _FirstLayer:
    """The paper's recursion on n inputs, with its items as forms that a certificate can read."""

    def __init__(self, n: int, maximum: Callable[[list[Form]], Form]) -> None:
        self._circuit, self._items, self._maximum = Circuit(n), Items(), maximum
        self.recursion = PaperRecursion(self._circuit, self._items)
        self.inputs = tuple(self._items.number({variable: ONE}) for variable in range(n))
        self._values = {variable: {variable: ONE} for variable in range(n)}

    def forms(self, items: Term) -> list[Form]:
        return [self._form(self._items.forms[item]) for item in items]

    def _form(self, form: Form) -> Form:
        for node in sorted(form.keys() - self._values.keys()):
            if node in self._circuit.hinges:
                self._values[node] = self._maximum([{}, self._circuit.hinges[node]])
            else:
                self._values[node] = self._form(self._circuit.values[node])
        return substitute(form, self._values)


def _claim_5(lemmas: Lemmas, others: int) -> int:
    """The lemma that the nine terms add up to max(x1, ..., x4, and so many others). With one other
    it is checked case by case; with more, it is the instance in which x5 is their maximum."""

    def write() -> Draft:
        n = 4 + others
        nodes: list[list[Form]] = []

        def node(members: list[Form]) -> Form:
            nodes.append(members)
            return {n + len(nodes) - 1: ONE}

        layer = _FirstLayer(n, node)
        x1, x2, x3, x4, *rest = layer.inputs
        terms = layer.recursion.claim_5(x1, x2, x3, x4, 1)
        total = combine((node(layer.forms((w, *z, *rest))), Q(sign)) for sign, w, z in terms)
        lemma, x = Draft(against_max(n, nodes, total), lemmas), layer.forms(layer.inputs)
        if others > 1:
            lemma.add(_claim_5(lemmas, 1), [*x[:4], lemma.term(x[4:])], -ONE)
        else:
            lemma.steps.append({"step": "cells"})
        return lemma

    return lemmas.number(("Claim 5", others), write)


def theorem_1(lemmas: Lemmas, n: int, depth: int) -> int:
    def write() -> Draft:
        plan = paper_plan(n, depth)
        assert plan
        network = assemble(plan, progress=lambda stage: lemmas.deadline.check())
        lemma = Draft(equality_json(Equality.to_max(network), lemmas.deadline), lemmas)
        if network.neurons < _UNFOLDED_AT_ONCE:
            unfold(lemma)
        else:
            _add_steps(lemma, plan)
        return lemma

    return lemmas.number(("Theorem 1", n, depth), write)
