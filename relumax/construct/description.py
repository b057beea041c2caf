"""A plan in words: as the steps that a drawing shows, and as lines for a report."""

from collections import Counter
from collections.abc import Iterator

from relumax.construct.plan import Fuse, Paper, Plan, Stack, plan_weights
from relumax.formats.storage import Move, PlanStep


def steps(plan: Plan, start: int = 0) -> tuple[PlanStep, ...]:
    """From the inputs up: the blocks that lie side by side in the layers after `start`."""
    if isinstance(plan, Stack):
        end = start + plan.block_depth
        moves = tuple(Move(copies, block.n, _how(block)) for block, copies in plan.parts)
        return (PlanStep(end, moves), *steps(plan.top, end))
    return (PlanStep(start + plan.depth, (Move(1, plan.n, _how(plan)),)),) if plan.depth else ()


def describe(plan: Plan) -> Iterator[str]:
    """A line for each kind of block."""
    first = 1
    for step in steps(plan):
        inputs = sum(move.copies * move.inputs for move in step.moves)
        outputs = sum(move.copies for move in step.moves)
        where = f"layers {first}-{step.last_layer}" if first < step.last_layer else f"layer {first}"
        lead = f"{where}: {inputs:,} -> {outputs:,} by"
        for move in step.moves:
            copies = f"{move.copies:,} x " if move.copies > 1 else ""
            yield f"{lead} {copies}max of {move.inputs:,} ({move.how[0]})"
            lead = "and".rjust(len(lead))
        first = step.last_layer + 1
    if plan.depth == 0:
        yield "no hidden layer: the input is the output"


def _how(plan: Plan) -> tuple[str, ...]:
    """The move, and then any details that a drawing has room for."""
    if isinstance(plan, Fuse) and plan.n == plan.identity.n:
        return (f"identity, {plan.identity.hinge_count:,} hinges",)
    if isinstance(plan, Fuse):
        sizes = sorted(Counter(union.n for union in plan.unions).items(), reverse=True)
        unions = ", ".join(f"{copies} of {size:,}" for size, copies in sizes)
        return f"fused: {'+'.join(map(str, plan.sizes))}", f"unions: {unions}"
    if isinstance(plan, Stack):
        blocks = ", ".join(f"{copies:,} of {block.n:,}" for block, copies in plan.parts)
        return "stacked", f"blocks: {blocks}"
    if isinstance(plan, Paper):
        is_tree = plan_weights(plan) == "integer"
        return ("pairs, as in a binary tree" if is_tree else "the paper's Claims 4 to 7",)
    return ("pair" if plan.n == 2 else "carry",)
