"""A plan in words: as lines for a report, and as the steps that a drawing shows."""

from collections import Counter
from collections.abc import Iterator

from relumax.construct.bounds import tree_depth
from relumax.construct.plan import BlockRun, Fuse, Paper, Plan, Stack
from relumax.formats.storage import Move, PlanStep


def _levels(plan: Plan) -> Iterator[tuple[range, tuple[BlockRun, ...]]]:
    """From the inputs up: some layers, and the blocks that lie side by side in them."""
    first = 1
    while isinstance(plan, Stack):
        yield range(first, first + plan.block_depth), plan.parts
        first += plan.block_depth
        plan = plan.top
    if plan.depth > 0:
        yield range(first, first + plan.depth), (BlockRun(plan, 1),)


def describe(plan: Plan) -> list[str]:
    """A line for each kind of block."""
    lines = []
    for layers, parts in _levels(plan):
        inputs = sum(part.copies * part.plan.n for part in parts)
        outputs = sum(part.copies for part in parts)
        where = f"layers {layers[0]}-{layers[-1]}" if len(layers) > 1 else f"layer {layers[0]}"
        lead = f"{where}: {inputs:,} -> {outputs:,} by"
        for block, copies in parts:
            move = f"{copies:,} x {_name(block)}" if copies > 1 else _name(block)
            lines.append(f"{lead} {move}")
            lead = "and".rjust(len(lead))
    return lines or ["no hidden layer: the input is the output"]


def _name(plan: Plan) -> str:
    if isinstance(plan, Fuse) and plan.n == plan.identity.n:
        return f"max of {plan.n} (identity, {plan.identity.hinge_count:,} hinges)"
    if isinstance(plan, Fuse):
        blocks = "+".join(map(str, plan.sizes))
        return f"max of {plan.n:,} (fused: {blocks})"
    if isinstance(plan, Stack):
        return f"max of {plan.n:,} (stacked)"
    if isinstance(plan, Paper) and plan.depth >= tree_depth(plan.n):
        return "pairs, as in a binary tree"
    if isinstance(plan, Paper):
        return "equation (2) and Claims 5 to 7"
    return "pair" if plan.n == 2 else "carry"


def steps(plan: Plan) -> tuple[PlanStep, ...]:
    return tuple(
        PlanStep(layers[-1], tuple(Move(copies, block.n, _how(block)) for block, copies in parts))
        for layers, parts in _levels(plan)
    )


def _how(plan: Plan) -> tuple[str, ...]:
    if isinstance(plan, Fuse) and plan.n == plan.identity.n:
        return (f"identity, {plan.identity.hinge_count:,} hinges",)
    if isinstance(plan, Fuse):
        sizes = sorted(Counter(union.n for union in plan.unions).items(), reverse=True)
        unions = ", ".join(f"{copies} of {size:,}" for size, copies in sizes)
        return (
            f"identity for {plan.identity.n}, fused",
            "blocks: " + " + ".join(f"{size:,}" for size in plan.sizes),
            f"unions: {unions}",
        )
    if isinstance(plan, Stack):
        blocks = ", ".join(f"{part.copies:,} of {part.plan.n:,}" for part in plan.parts)
        return ("stacked", f"blocks: {blocks}")
    if isinstance(plan, Paper):
        return ("the paper's recursion",)
    return ("pair",) if plan.n == 2 else ("carry",)
