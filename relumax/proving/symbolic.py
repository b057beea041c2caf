"""The strategies that leave the work to the checker's atoms, and to the bundles among them."""

from functools import partial

from relumax.construct.assemble import assemble
from relumax.construct.plan import tree
from relumax.core.equality import Equality, Outcome
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.rational import ZERO
from relumax.proving import witness
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, Lemmas

_MAX_TREE = 4096  # members of a maximum; its lemma costs as much as the tree itself


def without_steps(attempt: Attempt) -> Outcome | None:
    """For sides that differ only in how they are laid out."""
    return attempt.proved(attempt.new_draft())


def by_maxima(attempt: Attempt) -> Outcome | None:
    """The M_S and 1 are independent, so a combination of them is zero only if it is empty."""
    draft, bundles = attempt.draft, attempt.bundles
    if not attempt.claim.is_about_max:
        _add_trees(draft, attempt.claim)
    bundles.sweep()
    left_over = [form for form in draft.state().differences() if form]
    if not left_over:
        return attempt.proved(draft)
    points = [[ZERO] * draft.variables]
    for form in filter(bundles.is_plain, left_over):
        if sets := bundles.by_sets(form):
            points.append(witness.low_on(min(sets, key=int.bit_count), draft.variables))
    return attempt.refuted(points)


def _add_trees(draft: Draft, claim: Equality) -> None:
    """Against a network, each nested maximum of a formula is said to equal its binary tree."""
    sides = claim.left, claim.right
    first_nodes = draft.variables, draft.claim.first_right
    for formula, first_node, other in zip(sides, first_nodes, sides[::-1], strict=True):
        if isinstance(formula, Function) and isinstance(other, Network):
            for node in range(first_node, first_node + len(formula.gates)):
                members = draft.members(node)
                is_nested = any(thing >= draft.variables for form in members for thing in form)
                if is_nested and 2 < len(members) <= _MAX_TREE:
                    write = partial(_tree_lemma, draft.lemmas, len(members))
                    draft.rule(draft.lemmas.number((tree, len(members)), write), members)


def _tree_lemma(lemmas: Lemmas, n: int) -> Draft:
    """On bare variables the checker's atoms see it without a step."""
    return lemmas.draft(Equality.to_max(assemble(tree(n))))
