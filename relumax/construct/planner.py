"""The dynamic programme over (inputs, depth) that picks the cheapest moves."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from math import ceil

from relumax.construct import paper
from relumax.construct.assemble import widths
from relumax.construct.bounds import tree_depth
from relumax.construct.plan import BlockRun, Fuse, Plan, fuse, is_huge_identity, stack, tree
from relumax.core.identity import Identity
from relumax.core.rational import Q

# These bound the planner's work. They decide how small a plan is, never whether it is right.
_SMALL = 64
"""Up to here every size is planned, and may serve as a block of a stack."""
_CAREFUL = 4 * _SMALL
"""Up to here several splits are tried for fusing. The sizes of larger blocks matter little."""
_LARGE = 2048
"""Past this, fusing is the last resort."""
_DEEPEST_BLOCK = 4
"""Layers for a block of a stack. Four already reach most of the small sizes."""
_DEAR = 8
"""Neurons per input below which fusing and the deepest blocks have little to offer."""
_MEASURED = 500
"""A fused plan estimated below this is quick to lower, which tells what sharing saves."""
_SHARED = 0.55
"""Sharing seldom leaves less than this part of such an estimate."""
_TRIALS = 2
"""Splits that are tried for each identity. Their estimates miss sharing, so may rank wrongly."""
_FEW_BLOCKS = 6
"""Up to so many blocks, all 3^k ways to give them three sizes are quick to list."""


class Planner:
    """Plans from max of 2 and the given identities. Results are kept, so ask one planner often."""

    def __init__(self, identities: tuple[Identity, ...], nonnegative: bool) -> None:
        self.identities = identities
        self.nonnegative = nonnegative
        self._best = cache(self._search)
        self._corners = cache(self._lower_hull)
        self._reach = cache(self._reach_bound)

    def best(self, n: int, depth: int) -> Plan | None:
        """The plan with the fewest neurons, then the fewest layers, within `depth`."""
        depth = min(depth, tree_depth(n))  # more layers than a tree's save nothing
        return self._best(n, depth) if n <= self._reach(depth) else None

    def _reach_bound(self, depth: int) -> int:
        """No plan of this depth has more inputs.

        A layer multiplies the reach by 2 in a tree, and by k/2 with an identity for k inputs.
        """
        if depth < 2:
            return depth + 1
        below = self._reach(depth - 1)
        fused = (identity.n * below // 2 for identity in self.identities)
        return max([paper.reach(depth) if depth == paper.LEAF_DEPTH else 2 * below, *fused])

    def _search(self, n: int, depth: int) -> Plan | None:
        if n <= 2:
            return tree(n, self.nonnegative)
        shallower = self.best(n, depth - 1) if n <= _SMALL else None
        best = _better(shallower, self._best_stack(n, depth))
        if best and n > _SMALL and (best.estimate < _DEAR * n or n > _LARGE):
            return best  # fusing multiplies the size, so it belongs where few values are left
        for identity in self.identities:
            fuses = sorted(self._fuses(identity, n, depth), key=lambda f: (f.estimate, f.sizes))
            for plan in fuses[: _TRIALS if n <= _CAREFUL else 1]:
                is_promising = not best or plan.estimate * _SHARED < best.estimate
                if is_huge_identity(plan) or (is_promising and plan.estimate < _MEASURED):
                    plan = replace(plan, estimate=sum(widths(plan)))
                best = _better(best, plan)
        if best is None and depth == paper.LEAF_DEPTH:
            return paper.leaf(n, self.nonnegative)
        return best

    def _lower_hull(self, depth: int) -> list[int]:
        """The block sizes worth using: corners of the convex hull under (size, cost)."""

        def slope(a: Plan, b: Plan) -> Q:
            return Q(b.cost_at(depth) - a.cost_at(depth), b.n - a.n)

        hull: list[Plan] = []
        for size in range(1, _SMALL + 1):
            block = self.best(size, depth)
            if block is None:
                break
            while len(hull) > 1 and slope(hull[-2], hull[-1]) >= slope(hull[-2], block):
                hull.pop()
            hull.append(block)
        return [block.n for block in hull]

    def _best_stack(self, n: int, depth: int) -> Plan | None:
        best: Plan | None = None
        per_comparison = tree(2, self.nonnegative).estimate
        for below in range(1, min(depth - 1, _DEEPEST_BLOCK) + 1):
            if below == _DEEPEST_BLOCK and best and best.estimate < _DEAR * n:
                break
            for count in self._block_counts(n, below, depth - below):
                parts = self._cut(n, count, below)
                cost = sum(copies * block.cost_at(below) for block, copies in parts)
                # A top is taken to cost at least count - 1 maxima of two, as a tree does.
                if best and cost + per_comparison * (count - 1) >= best.estimate:
                    continue
                top = self.best(count, depth - below)
                if top and (not best or cost + top.estimate < best.estimate):
                    best = stack(parts, top)
        return best

    def _block_counts(self, n: int, below: int, above: int) -> list[int]:
        """The numbers of blocks worth trying: those that suit the blocks, or the top."""
        corners = self._corners(below)
        possible = range(max(2, ceil(n / corners[-1])), min(n - 1, self._reach(above)) + 1)
        if n <= _SMALL or not possible:
            return list(possible)
        counts = {ceil(n / size) for size in corners} | set(self._corners(above))
        return sorted(count for count in counts if count in possible)

    def _cut(self, n: int, count: int, depth: int) -> list[BlockRun]:
        """`count` blocks with n inputs in all: of two neighbouring corners, and one between."""
        corners = self._corners(depth)
        index = bisect_right(corners, n // count) - 1
        small = corners[index]
        large = corners[index + 1] if n > small * count else small + 1
        full, rest = divmod(n - small * count, large - small)
        between = 1 if rest else 0
        runs = (large, full), (small + rest, between), (small, count - full - between)
        blocks = ((self.best(size, depth), copies) for size, copies in runs if copies)
        return [BlockRun(block, copies) for block, copies in blocks if block]

    def _fuses(self, identity: Identity, n: int, depth: int) -> Iterator[Fuse]:
        """The identity on each split of n inputs whose blocks are not empty and have plans."""
        spread = 3 if n <= _CAREFUL and identity.n <= _FEW_BLOCKS else 2
        for offsets in _splits(identity, spread):
            base, left_over = divmod(n - sum(offsets), identity.n)
            if base < 1 or left_over:
                continue
            sizes = tuple(base + offset for offset in offsets)
            wanted = (sizes[i] if i == j else sizes[i] + sizes[j] for i, j in identity.pairs)
            unions = [union for size in wanted if (union := self.best(size, depth - 1))]
            if len(unions) == len(identity.pairs):
                yield fuse(identity, sizes, unions)


def _better(first: Plan | None, second: Plan | None) -> Plan | None:
    plans = [plan for plan in (first, second) if plan]
    return min(plans, key=lambda plan: (plan.estimate, plan.depth), default=None)


@cache
def _splits(identity: Identity, spread: int) -> list[tuple[int, ...]]:
    """The ways to give the blocks `spread` neighbouring sizes, as offsets from the smallest.

    Unequal blocks pay where the identity skips a pair: both of those blocks can be large. Splits
    with the same total and the same unions cost the same, so only the first is listed.
    """
    firsts: dict[object, tuple[int, ...]] = {}
    for offsets in product(range(spread), repeat=identity.n):
        if min(offsets) == 0:
            unions = sorted((i == j, offsets[i] + offsets[j]) for i, j in identity.pairs)
            firsts.setdefault((sum(offsets), *unions), offsets)
    return list(firsts.values())
