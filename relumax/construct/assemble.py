"""From a plan to its network, and to its widths without building all of it.

The blocks of a stack share nothing, so each distinct part is lowered once and copied. That makes
the widths of a stack the sums of its parts' widths, by construction.
"""

from collections import Counter
from functools import cache

from relumax.construct.maxima import Maxima
from relumax.construct.plan import Fuse, Plan, Stack, is_huge_identity
from relumax.core.circuit import Circuit
from relumax.core.collector import collector_paused
from relumax.core.compose import abreast
from relumax.core.lowering import lower
from relumax.core.network import Layer, Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE


def assemble(plan: Plan, progress: Progress = silent, uses: Counter[int] | None = None) -> Network:
    """The plan's network, with dyadic weights and the odd denominators in its divisor.

    If the plan is the paper's recursion, `uses` counts each of its claims.
    """
    network = _network(plan, progress, uses)
    return network.with_dyadic_weights() or network


@cache
def widths(plan: Plan) -> tuple[int, ...]:
    """Those of `assemble(plan)`."""
    if isinstance(plan, Fuse) and is_huge_identity(plan):
        # One layer gives every m_ij. The next has the hinges, and carries the linear part.
        circuit = Circuit(plan.n)
        maxima = [circuit.pair({i: ONE}, {j: ONE}, 1) for i, j in plan.identity.pairs]
        return (*lower(circuit, maxima).widths, plan.identity.hinge_count + plan.carry)
    if not isinstance(plan, Stack):
        return _network(plan, silent).widths
    below = [0] * plan.block_depth
    for block, copies in plan.parts:
        own = widths(block)
        for layer in range(plan.block_depth):
            below[layer] += copies * (own[layer] if layer < len(own) else plan.carry)
    return (*below, *widths(plan.top))


@collector_paused()
def _network(plan: Plan, progress: Progress, uses: Counter[int] | None = None) -> Network:
    if isinstance(plan, Stack):
        blocks = [(_network(block, progress), copies) for block, copies in plan.parts]
        *below, winners = abreast(blocks, plan.nonnegative)
        first, *above = _network(plan.top, progress).layers
        # No ReLU lies between the blocks' outputs and the top's first layer, so they are one layer.
        return Network((*below, Layer(winners.factors + first.factors).tidied(), *above))
    # Any other plan goes in one circuit, so that its maxima and carries are shared.
    progress(f"building max of {plan.n:,}")
    circuit = Circuit(plan.n, plan.nonnegative)
    inputs = [{node: ONE} for node in range(plan.n)]
    return lower(circuit, [Maxima(circuit, progress, uses).of(plan, inputs)], progress)
