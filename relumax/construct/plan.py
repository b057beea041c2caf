"""Plans: which moves build max of n. A plan is a small value, made without touching weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeVar

from relumax.construct.bounds import tree_depth
from relumax.core.identity import Identity

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Plan:
    n: int
    depth: int
    estimate: int
    """Neurons. Exact for small plans; large fused ones share more than is counted here."""
    nonnegative: bool = field(default=False, kw_only=True)
    """Whether it is for inputs that are never negative. Its network is wrong on others."""


class BlockRun(NamedTuple):
    """Neighbouring blocks of one size, and the plan for each."""

    plan: Plan
    copies: int


@dataclass(frozen=True, eq=False)
class Single(Plan):
    """max(x) = x."""


@dataclass(frozen=True, eq=False)
class MaxOfTwo(Plan):
    """max(a, b) = a + ReLU(b - a): one hinge and one carried value."""


@dataclass(frozen=True, eq=False)
class Stack(Plan):
    """The maximum of the maxima of consecutive blocks. Depths add, and so do neurons."""

    parts: tuple[BlockRun, ...]
    """From left to right; shallower ones are carried up to the deepest."""
    top: Plan

    @property
    def block_depth(self) -> int:
        """The layers below `top`."""
        return self.depth - self.top.depth


@dataclass(frozen=True, eq=False)
class Fuse(Plan):
    """An identity applied to the maxima of blocks, without computing those maxima.

    Its m_ij is the maximum of the union of blocks i and j, which a network one layer shallower
    computes directly (Ruess et al., arXiv:2607.21651). With blocks of one it is the identity.
    """

    identity: Identity
    sizes: tuple[int, ...]
    unions: tuple[Plan, ...]
    """One for each of the identity's pairs."""

    def blocks(self, items: Sequence[Item]) -> list[list[Item]]:
        rest = iter(items)
        return [list(islice(rest, size)) for size in self.sizes]

    def unions_of(self, blocks: list[list[Item]]) -> Iterator[tuple[Plan, list[Item]]]:
        """For each of the identity's pairs, the plan of its union and that plan's inputs."""
        for (i, j), union in zip(self.identity.pairs, self.unions, strict=True):
            # The larger block goes first: sub-plans cut their inputs into blocks from the left,
            # so those then recur in its other unions and are shared.
            first, second = sorted((blocks[i], blocks[j]), key=len, reverse=True)
            yield union, first if i == j else first + second


@dataclass(frozen=True, eq=False)
class Paper(Plan):
    """The paper's recursion; see `paper.py`."""


def carry_cost(nonnegative: bool) -> int:
    """Neurons that take v through a layer: ReLU(v) - ReLU(-v), or ReLU(v) alone if v >= 0."""
    return 1 if nonnegative else 2


@cache
def tree(n: int, nonnegative: bool = False) -> Plan:
    """The binary tree: the maxima of two neighbours, layer after layer.

    It takes ceil(log2 n) layers and about 3n neurons. The estimate is that for signed inputs.
    """
    if n <= 1:
        return Single(n=1, depth=0, estimate=0, nonnegative=nonnegative)
    if n == 2:
        return MaxOfTwo(n=2, depth=1, estimate=3, nonnegative=nonnegative)
    twos, left_over = divmod(n, 2)
    top = tree(twos + left_over, nonnegative)
    parts = [BlockRun(tree(2, nonnegative), twos)]
    if left_over:
        parts.append(BlockRun(tree(1, nonnegative), 1))
    estimate = 3 * twos + 2 * left_over + top.estimate
    return Stack(n, top.depth + 1, estimate, tuple(parts), top, nonnegative=nonnegative)


def plain(identity: Identity) -> Plan:
    """The identity as it stands, on single inputs."""
    unions = tuple(tree(1) if i == j else tree(2) for i, j in identity.pairs)
    # Each input is carried through the first layer, and the linear part through the second.
    carries = carry_cost(nonnegative=False) * (identity.n + 1)
    estimate = identity.hinge_count + identity.comparisons + carries
    depth = 2 if identity.comparisons else 1
    return Fuse(identity.n, depth, estimate, identity, (1,) * identity.n, unions)


def _subplans(plan: Plan) -> tuple[Plan, ...]:
    if isinstance(plan, Stack):
        return (*(part.plan for part in plan.parts), plan.top)
    if isinstance(plan, Fuse):
        return plan.unions
    return ()


@cache
def uses_the_paper(plan: Plan) -> bool:
    return isinstance(plan, Paper) or any(map(uses_the_paper, _subplans(plan)))


@cache
def identities_in(plan: Plan) -> frozenset[Identity]:
    found = {plan.identity} if isinstance(plan, Fuse) else set()
    for subplan in _subplans(plan):
        found |= identities_in(subplan)
    return frozenset(found)


@cache
def plan_weights(plan: Plan) -> str:
    """The smallest of "integer", "dyadic" and "rational" that holds the plan's weights."""
    if isinstance(plan, Fuse):
        own = "dyadic" if plan.identity.dyadic else "rational"
    elif isinstance(plan, Paper) and plan.depth < tree_depth(plan.n):
        own = "dyadic"  # Claim 5 brings halves; at a tree's depth it is never used.
    else:
        own = "integer"
    rings = [own, *map(plan_weights, _subplans(plan))]
    return max(rings, key=["integer", "dyadic", "rational"].index)
