"""A strategy for a large network that `build` made: its plan is guessed, and retraced.

A wrong guess costs only time. A right one also fits a network whose neurons were shuffled or
rescaled, because the checker's atoms do not depend on that. No general strategy proves the paper's
network for 29 inputs, or a plan with such leaves; and max of 10,000 takes four times as long.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import get_args

from relumax.construct.assemble import assemble
from relumax.construct.paper import PaperRecursion, Term, is_within_reach, paper_plan
from relumax.construct.plan import Fuse, Paper, Plan, Stack, identities_in, plan_weights
from relumax.construct.request import Options, Weights, cheapest
from relumax.construct.sheets import FEW_HINGES
from relumax.core.circuit import Circuit, Items
from relumax.core.equality import Equality, Outcome
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.rational import ONE, Form, Q
from relumax.formats.statement import identity_json
from relumax.proving.attempt import Attempt
from relumax.proving.draft import ORDERS, Draft, Lemmas, Maximum
from relumax.proving.unfold import equation_2, unfold

_UNFOLDED_AT_ONCE = 2000  # neurons; a larger network of the paper is quicker to prove by parts
_PAPER_SLACK = 4  # the paper's estimates are within this factor of the true counts
_SEARCHED = 5000  # neurons; in a smaller network the identities are found in a moment
_PLAN_SLACK = Q(3, 2)  # sharing leaves more than this part of a large plan's estimate


def by_retracing(attempt: Attempt) -> Outcome | None:
    network = attempt.claim.left
    for plan in _plans_of(network) if isinstance(network, Network) else ():
        draft = attempt.new_draft()
        if isinstance(plan, Paper):
            attempt.use("the paper's recursion")
            _induction_step(draft, plan)
        else:
            attempt.use("retracing its plan")
            _retrace(draft, plan)
        if proved := attempt.proved(draft):
            return proved
    return None


def _plans_of(network: Network) -> Iterator[Plan]:
    """Those that have the network's inputs and depth, and about its size."""
    n, depth, neurons = network.inputs, network.depth, network.neurons
    plan = paper_plan(n, depth) if neurons >= _UNFOLDED_AT_ONCE else None
    uses_claim_5 = plan and plan_weights(plan) != "integer"
    if plan and uses_claim_5 and 1 / _PAPER_SLACK < Q(plan.estimate, neurons) < _PAPER_SLACK:
        yield plan
    rings = get_args(Weights) if neurons >= _SEARCHED else ()
    for built in dict.fromkeys(cheapest(n, depth, Options(depth, ring)) for ring in rings):
        if isinstance(built, Stack | Fuse) and built.depth == depth:
            # The order check of max of 8 needs its symmetry, which an instance cannot use.
            is_checkable = all(each.hinge_count <= FEW_HINGES for each in identities_in(built))
            if is_checkable and 1 <= Q(built.estimate, neurons) < _PLAN_SLACK:
                yield built


def _retrace(draft: Draft, whole: Plan) -> None:
    """The twin of `construct.maxima.Maxima`, with an instance for each fusing and each leaf. An
    item is the set of inputs whose maximum it is."""
    done: set[frozenset[frozenset[int]]] = set()

    @cache
    def term(inputs: frozenset[int]) -> Form:
        return draft.term(*({variable: ONE} for variable in sorted(inputs)))

    def maximum(plan: Plan, items: list[frozenset[int]]) -> frozenset[int]:
        draft.deadline.check()
        is_new = frozenset(items) not in done
        done.add(frozenset(items))
        if is_new and isinstance(plan, Stack):
            rest = iter(items)
            parts = (part for part, copies in plan.parts for _ in range(copies))
            maximum(plan.top, [maximum(part, list(islice(rest, part.n))) for part in parts])
        elif is_new and isinstance(plan, Fuse):
            blocks = plan.blocks(items)
            for union, members in plan.unions_of(blocks):
                maximum(union, members)
            arguments = [term(frozenset().union(*block)) for block in blocks]
            draft.rule(_written_out(draft.lemmas, plan.identity), arguments)
        elif is_new and isinstance(plan, Paper):
            draft.rule(_theorem_1(draft.lemmas, plan.n, plan.depth), list(map(term, items)))
        return frozenset().union(*items)

    maximum(whole, [frozenset([variable]) for variable in range(whole.n)])


def _written_out(lemmas: Lemmas, identity: Identity) -> int:
    """The identity as a lemma, with every hinge, so that it can have instances."""
    return lemmas.number(
        identity, lambda: Draft(identity_json(identity, identity.hinges()), lemmas, ORDERS)
    )


def _theorem_1(lemmas: Lemmas, n: int, depth: int) -> int:
    def write() -> Draft:
        plan = paper_plan(n, depth)
        assert plan
        network = assemble(plan, progress=lambda stage: lemmas.deadline.check())
        lemma = lemmas.draft(Equality.to_max(network))
        if network.neurons < _UNFOLDED_AT_ONCE:
            unfold(lemma)
        else:
            _induction_step(lemma, plan)
        return lemma

    return lemmas.number(("Theorem 1", n, depth), write)


def _induction_step(draft: Draft, plan: Plan) -> None:
    """Of Theorem 1. Each use of Claim 5 in the first layer is an instance, and each maximum that
    is then left is an instance of the recursion with a layer less."""
    layer = _FirstLayer(draft.term, [{variable: ONE} for variable in range(plan.n)])

    def expand(sign: Q, sums: Term, plain: Term) -> None:
        draft.deadline.check()
        if is_within_reach(sums, plain, plan.depth):
            items = layer.forms(layer.recursion.claim_7(sums, plain, 1))
            draft.add(_theorem_1(draft.lemmas, len(items), plan.depth - 1), items, -sign)
            return
        four, others = plain[:4], plain[4:]
        lemma = equation_2(draft.lemmas, _nested_terms, len(others) + len(sums))
        draft.add(lemma, layer.forms((*plain, *sums)), -sign)
        for own_sign, w, z in layer.recursion.claim_5(four, 1):
            expand(sign * own_sign, (*sums, w), (*others, *z))

    expand(ONE, (), layer.first)


def _nested_terms(max: Maximum, x: list[Form]) -> list[tuple[Q, list[Form]]]:
    layer = _FirstLayer(max, x)
    terms = layer.recursion.claim_5(layer.first, 1)
    return [(Q(sign), layer.forms((w, *z))) for sign, w, z in terms]


class _FirstLayer(Circuit):
    """A circuit for the paper's recursion, whose gates are maxima that a certificate can read."""

    def __init__(self, max: Maximum, inputs: list[Form]) -> None:
        super().__init__(len(inputs))
        self._max, self._items = max, Items()
        self.first = tuple(map(self._items.number, inputs))
        self.recursion = PaperRecursion(self, self._items)

    def pair(self, base: Form, other: Form, layer: int) -> Form:
        return self._max(base, other)

    def forms(self, items: Term) -> list[Form]:
        return [self._items.forms[item] for item in items]
