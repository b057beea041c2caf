"""Plans: which moves build max of n. A plan is a small value, made without touching weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeVar

from relumax.construct.bounds import tree_depth
from relumax.construct.sheets import is_huge
from relumax.core.identity import Identity

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Plan:
    """With no further move: max(a) = a, or max(a, b) = a + ReLU(b - a)."""

    n: int
    depth: int
    estimate: int
    """Neurons. Exact for trees and small plans; large fused ones share more than is counted."""
    nonnegative: bool
    """Whether it is for inputs that are never negative. Its network is wrong on others."""

    @property
    def carry(self) -> int:
        """Neurons that take v through a layer: ReLU(v) - ReLU(-v), or ReLU(v) alone if v >= 0."""
        return 1 if self.nonnegative else 2

    def cost_at(self, depth: int) -> int:
        """The estimate, with the carries that take the result on to this depth."""
        return self.estimate + self.carry * (depth - self.depth)


class BlockRun(NamedTuple):
    """Neighbouring blocks of one size, and the plan for each."""

    plan: Plan
    copies: int


@dataclass(frozen=True, eq=False)
class Stack(Plan):
    """The maximum of the maxima of consecutive blocks. Depths add, and so do neurons."""

    parts: tuple[BlockRun, ...]
    """From left to right; shallower ones are carried up to the deepest."""
    block_depth: int
    top: Plan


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


class Paper(Plan):
    """The paper's recursion; see `paper.py`."""


def stack(parts: Sequence[BlockRun], top: Plan) -> Stack:
    n = sum(copies * block.n for block, copies in parts)
    below = max(block.depth for block, _ in parts)
    estimate = top.estimate + sum(copies * block.cost_at(below) for block, copies in parts)
    return Stack(n, below + top.depth, estimate, top.nonnegative, tuple(parts), below, top)


def fuse(identity: Identity, sizes: tuple[int, ...], unions: Sequence[Plan]) -> Fuse:
    below, first = max(union.depth for union in unions), unions[0]
    last_layer = identity.hinge_count + first.carry  # the carry is for the linear part
    estimate = last_layer + sum(union.cost_at(below) for union in unions)
    return Fuse(sum(sizes), below + 1, estimate, first.nonnegative, identity, sizes, tuple(unions))


@cache
def tree(n: int, nonnegative: bool = False) -> Plan:
    """The binary tree: the maxima of two neighbours, in ceil(log2 n) layers of about 3n neurons."""
    if n == 1:
        return Plan(n, 0, 0, nonnegative)
    if n == 2:
        return Plan(n, 1, 1 + tree(1, nonnegative).carry, nonnegative)
    twos, left_over = divmod(n, 2)
    parts = [BlockRun(tree(2, nonnegative), twos)]
    if left_over:
        parts.append(BlockRun(tree(1, nonnegative), 1))
    return stack(parts, tree(twos + left_over, nonnegative))


def plain(identity: Identity) -> Plan:
    """The identity as it stands, on single inputs."""
    return fuse(identity, (1,) * identity.n, [tree(len({i, j})) for i, j in identity.pairs])


def is_huge_identity(plan: Plan) -> bool:
    """Whether it is a huge identity as it stands, which is counted exactly without building it."""
    is_plain = isinstance(plan, Fuse) and plan.n == plan.identity.n and is_huge(plan.identity)
    return is_plain and not plan.nonnegative  # or the last carry would hang on the weights' signs


@cache
def moves_in(plan: Plan) -> frozenset[Plan]:
    """The plan, and every plan within it."""
    inner: Sequence[Plan] = ()
    if isinstance(plan, Stack):
        inner = [plan.top, *(part.plan for part in plan.parts)]
    elif isinstance(plan, Fuse):
        inner = plan.unions
    return frozenset([plan]).union(*map(moves_in, inner))


def identities_in(plan: Plan) -> set[Identity]:
    return {move.identity for move in moves_in(plan) if isinstance(move, Fuse)}


def plan_weights(plan: Plan) -> str:
    """The smallest of "integer", "dyadic" and "rational" that holds the plan's weights."""
    identities = identities_in(plan)
    if not all(identity.dyadic for identity in identities):
        return "rational"
    # The paper's Claim 5 brings halves, but at a tree's depth it is never used.
    return "dyadic" if identities or plan.depth < tree_depth(plan.n) else "integer"
