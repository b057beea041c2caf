"""Retracing the plan of a large network for max: one instance for each fusing and each leaf.

This spares the search for its identities, which makes max of 10,000 take four times as long. It is
also the only strategy for a plan whose leaves are the paper's recursion.
"""

from collections.abc import Iterator
from itertools import islice
from typing import get_args

from relumax.construct.plan import Fuse, Paper, Plan, Stack, identities_in
from relumax.construct.request import Options, Weights, cheapest
from relumax.construct.sheets import FEW_HINGES
from relumax.core.equality import Outcome
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.rational import ONE, Form, Q
from relumax.formats.statement import identity_json
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, Lemmas
from relumax.proving.recursion import theorem_1

_SEARCHED = 5000  # neurons; in a smaller network the identities are found in a moment
_ESTIMATE_SLACK = Q(3, 2)  # sharing leaves more than this part of a large plan's estimate


def by_plans(attempt: Attempt) -> Outcome | None:
    network = attempt.claim.left
    for plan in _plans_of(network) if isinstance(network, Network) else ():
        draft = attempt.new_draft()
        PlanSteps(draft).add(plan)
        if proved := attempt.proved(draft):
            return proved
    return None


def _written_out(identity: Identity, lemmas: Lemmas) -> Draft:
    """The identity as a lemma, with every hinge, so that it can have instances."""
    lemma = Draft(identity_json(identity, identity.hinges()), lemmas)
    lemma.steps.append({"step": "orders"})
    return lemma


def _plans_of(network: Network) -> Iterator[Plan]:
    """The plans of `build` that have the network's inputs and depth, and about its size."""
    if network.neurons < _SEARCHED:
        return
    requests = (Options(network.depth, weights) for weights in get_args(Weights))
    plans = (cheapest(network.inputs, network.depth, request) for request in requests)
    seen: list[Plan] = []
    for plan in plans:
        if not isinstance(plan, Stack | Fuse) or plan in seen or plan.depth != network.depth:
            continue
        seen.append(plan)
        # The order check of max of 8 needs its symmetry, which an instance cannot use.
        is_checkable = all(each.hinge_count <= FEW_HINGES for each in identities_in(plan))
        if is_checkable and 1 <= Q(plan.estimate, network.neurons) < _ESTIMATE_SLACK:
            yield plan


class PlanSteps:
    """The twin of `construct.maxima.Maxima`. An item is the set of inputs whose maximum it is."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._forms: dict[frozenset[int], Form] = {}
        self._done: set[frozenset[frozenset[int]]] = set()

    def add(self, plan: Plan) -> None:
        self._maximum(plan, [frozenset([variable]) for variable in range(plan.n)])

    def _maximum(self, plan: Plan, items: list[frozenset[int]]) -> frozenset[int]:
        self.draft.deadline.check()
        if frozenset(items) not in self._done:
            self._done.add(frozenset(items))
            if isinstance(plan, Stack):
                self._stack(plan, items)
            elif isinstance(plan, Fuse):
                self._fuse(plan, items)
            elif isinstance(plan, Paper):
                lemma = theorem_1(self.draft.lemmas, plan.n, plan.depth)
                self.draft.rule(lemma, [self._form([item]) for item in items])
        return frozenset().union(*items)

    def _stack(self, plan: Stack, items: list[frozenset[int]]) -> None:
        rest = iter(items)
        winners = [
            self._maximum(part, list(islice(rest, part.n)))
            for part, copies in plan.parts
            for _ in range(copies)
        ]
        self._maximum(plan.top, winners)

    def _fuse(self, plan: Fuse, items: list[frozenset[int]]) -> None:
        blocks = plan.blocks(items)
        for union, members in plan.unions_of(blocks):
            self._maximum(union, members)
        lemmas = self.draft.lemmas
        lemma = lemmas.number(plan.identity, lambda: _written_out(plan.identity, lemmas))
        self.draft.rule(lemma, list(map(self._form, blocks)))

    def _form(self, items: list[frozenset[int]]) -> Form:
        inputs = frozenset().union(*items)
        if inputs not in self._forms:
            self._forms[inputs] = self.draft.term([{variable: ONE} for variable in sorted(inputs)])
        return self._forms[inputs]
