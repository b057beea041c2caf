"""The dynamic programme over (inputs, depth) that picks the cheapest moves."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import ceil

from relumax.construct import paper
from relumax.construct.assemble import widths
from relumax.construct.bounds import tree_depth
from relumax.construct.plan import BlockRun, Fuse, Plan, Stack, carry_cost, tree
from relumax.core.identity import Identity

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


@dataclass(frozen=True)
class _Priced:
    """A plan, and its neurons with the carries that take it to a given depth."""

    plan: Plan
    cost: int


@dataclass(frozen=True)
class _Stacking:
    """A candidate for a stack, whose cost counts every block as `block_depth` deep."""

    block_depth: int
    copies_by_size: dict[int, int]
    top: Plan
    cost: int


@dataclass(frozen=True)
class _Unions:
    """`copies` unions, each of one or two `blocks` and so of size blocks * base + offset."""

    blocks: int
    offset: int
    copies: int


@dataclass(frozen=True)
class _BlockSplit:
    """Block sizes above a common base, and the unions they give the identity's pairs."""

    offsets: tuple[int, ...]
    unions: tuple[_Unions, ...]


@dataclass(frozen=True, order=True)
class _Fusing:
    """A candidate for fusing: the neurons of all its unions, and the sizes of its blocks."""

    cost: int
    sizes: tuple[int, ...]


class Planner:
    """Plans from max of 2 and the given identities. Results are kept, so ask one planner often."""

    def __init__(
        self, identities: tuple[Identity, ...], nonnegative: bool = False, leaves: bool = False
    ) -> None:
        """With `leaves`, the paper's recursion may serve for parts that nothing else reaches."""
        self.identities = identities
        self.leaves = leaves
        self.nonnegative = nonnegative
        self._carry = carry_cost(nonnegative)
        self._max_of_two = replace(tree(2, nonnegative), estimate=1 + self._carry)
        self._best = cache(self._search)
        self._priced = cache(self._cheapest_carried)
        self._blocks = cache(self._small_blocks)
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
        if self.leaves and depth == paper.LEAF_DEPTH:
            return max([paper.reach(depth), *fused])
        return max([2 * below, *fused])

    def _search(self, n: int, depth: int) -> Plan | None:
        if n <= 1:
            return tree(1, self.nonnegative)
        if n == 2:
            return self._max_of_two
        shallower = self.best(n, depth - 1) if n <= _SMALL else None
        best = _better(shallower, self._stack(n, depth))
        if best and n > _SMALL and (best.estimate < _DEAR * n or n > _LARGE):
            # Fusing multiplies the size, so it belongs where few values are left.
            return best
        for identity in self.identities:
            if n < identity.n or (best and _fused_floor(identity, n) >= best.estimate):
                continue
            for plan in self._fuses(identity, n, depth):
                promising = not best or plan.estimate * _SHARED < best.estimate
                if promising and plan.estimate < _MEASURED:
                    plan = replace(plan, estimate=sum(widths(plan)))
                best = _better(best, plan)
        if best is None and self.leaves and depth == paper.LEAF_DEPTH:
            return paper.leaf(n, self.nonnegative)
        return best

    def _carried_cost(self, plan: Plan, depth: int) -> int:
        return plan.estimate + self._carry * (depth - plan.depth)

    def _cheapest_carried(self, n: int, depth: int) -> _Priced | None:
        """The cheapest way to have max of n at exactly this depth."""
        plans = [self.best(n, limit) for limit in range(depth, -1, -1)]
        options = [_Priced(plan, self._carried_cost(plan, depth)) for plan in plans if plan]
        return min(options, key=lambda option: option.cost, default=None)

    def _small_blocks(self, depth: int) -> dict[int, _Priced]:
        """The blocks that a stack may use, by size, up to the first size that has no plan."""
        blocks = {}
        for size in range(1, min(_SMALL, self._reach(depth)) + 1):
            priced = self._priced(size, depth)
            if priced is None:
                break
            blocks[size] = priced
        return blocks

    def _lower_hull(self, depth: int) -> list[int]:
        """The block sizes worth using: corners of the convex hull under (size, cost)."""
        cost = {size: priced.cost for size, priced in self._blocks(depth).items()}

        def is_below_chord(a: int, b: int, c: int) -> bool:
            return (cost[b] - cost[a]) * (c - a) < (cost[c] - cost[a]) * (b - a)

        corners: list[int] = []
        for size in cost:
            while len(corners) > 1 and not is_below_chord(corners[-2], corners[-1], size):
                corners.pop()
            corners.append(size)
        return corners

    def _stack(self, n: int, depth: int) -> Plan | None:
        best = self._best_stacking(n, depth)
        if best is None:
            return None
        blocks = self._blocks(best.block_depth)
        parts = tuple(
            BlockRun(blocks[size].plan, copies) for size, copies in best.copies_by_size.items()
        )
        # If no block uses all the layers it was allowed, the stack needs fewer.
        below = max(part.plan.depth for part in parts)
        estimate = best.top.estimate
        estimate += sum(part.copies * self._carried_cost(part.plan, below) for part in parts)
        return Stack(
            n, below + best.top.depth, estimate, parts, best.top, nonnegative=self.nonnegative
        )

    def _best_stacking(self, n: int, depth: int) -> _Stacking | None:
        best: _Stacking | None = None
        for below in range(1, min(depth - 1, _DEEPEST_BLOCK) + 1):
            if below == _DEEPEST_BLOCK and best and best.cost < _DEAR * n:
                break
            blocks = self._blocks(below)
            for count in self._block_counts(n, below, depth - below):
                copies_by_size = _cut(n, count, self._corners(below))
                cost = sum(copies * blocks[size].cost for size, copies in copies_by_size.items())
                # A top is taken to cost at least count - 1 maxima of two, as a tree does.
                if best and cost + self._max_of_two.estimate * (count - 1) >= best.cost:
                    continue
                top = self.best(count, depth - below)
                if top and (not best or cost + top.estimate < best.cost):
                    best = _Stacking(below, copies_by_size, top, cost + top.estimate)
        return best

    def _block_counts(self, n: int, below: int, above: int) -> list[int]:
        """The numbers of blocks worth trying: those that suit the blocks, or the top."""
        corners = self._corners(below)
        fewest = max(2, ceil(n / corners[-1]))
        most = min(n - 1, self._reach(above))
        if fewest > most:
            return []
        if n <= _SMALL:
            return list(range(fewest, most + 1))
        counts = {ceil(n / size) for size in corners} | set(self._corners(above))
        return sorted(count for count in counts if fewest <= count <= most)

    def _fuses(self, identity: Identity, n: int, depth: int) -> Iterator[Plan]:
        """The most promising ways to apply the identity to blocks of n inputs."""
        trials = _TRIALS if n <= _CAREFUL else 1
        for fusing in sorted(self._fusings(identity, n, depth - 1))[:trials]:
            sizes = fusing.sizes
            unions = []
            for i, j in identity.pairs:
                union = self._priced(sizes[i] if i == j else sizes[i] + sizes[j], depth - 1)
                assert union is not None, "the split was priced, so each union has a plan"
                unions.append(union.plan)
            yield Fuse(
                n=n,
                depth=1 + max(union.depth for union in unions),
                estimate=fusing.cost + identity.hinge_count + self._carry,
                identity=identity,
                sizes=sizes,
                unions=tuple(unions),
                nonnegative=self.nonnegative,
            )

    def _fusings(self, identity: Identity, n: int, union_depth: int) -> Iterator[_Fusing]:
        """Each split of n inputs whose blocks are not empty, and whose unions have plans."""
        spread = 3 if n <= _CAREFUL and identity.n <= _FEW_BLOCKS else 2
        for split in _splits(identity, spread)[n % identity.n]:
            base = (n - sum(split.offsets)) // identity.n
            if base < 1:
                continue
            cost = self._cost_of_unions(split, base, union_depth)
            if cost is not None:
                yield _Fusing(cost, tuple(base + offset for offset in split.offsets))

    def _cost_of_unions(self, split: _BlockSplit, base: int, depth: int) -> int | None:
        cost = 0
        for unions in split.unions:
            priced = self._priced(unions.blocks * base + unions.offset, depth)
            if priced is None:
                return None
            cost += unions.copies * priced.cost
        return cost


def _better(first: Plan | None, second: Plan | None) -> Plan | None:
    plans = [plan for plan in (first, second) if plan]
    return min(plans, key=lambda plan: (plan.estimate, plan.depth), default=None)


def _fused_floor(identity: Identity, n: int) -> int:
    """Sharing never takes a fused plan below about a neuron per comparison in its unions.

    With k blocks, a union of two has 2n/k inputs and so 2n/k - 1 comparisons.
    """
    k = identity.n
    return identity.hinge_count + identity.comparisons * (2 * n - k) // k


def _cut(n: int, count: int, corners: list[int]) -> dict[int, int]:
    """Copies by size for `count` blocks of n inputs: two neighbouring corners, and one between."""
    index = bisect_right(corners, n // count) - 1
    small = corners[index]
    if small * count == n:
        return {small: count}
    large = corners[index + 1]
    full, rest = divmod(n - small * count, large - small)
    copies_by_size = {}
    if full:
        copies_by_size[large] = full
    if rest:
        copies_by_size[small + rest] = 1
    remaining = count - sum(copies_by_size.values())
    if remaining:
        copies_by_size[small] = remaining
    return copies_by_size


@cache
def _splits(identity: Identity, spread: int) -> dict[int, list[_BlockSplit]]:
    """Splits into `spread` neighbouring sizes, by their total modulo the identity's n.

    Unequal blocks pay where the identity skips a pair: both of those blocks can be large. Splits
    with the same total and the same unions cost the same, so only the first is listed.
    """
    seen = set()
    splits = defaultdict(list)
    for offsets in product(range(spread), repeat=identity.n):
        if min(offsets) > 0:
            continue  # the same blocks arise from a larger base
        kinds = Counter(
            (1, offsets[i]) if i == j else (2, offsets[i] + offsets[j]) for i, j in identity.pairs
        )
        total = sum(offsets)
        key = (total, frozenset(kinds.items()))
        if key not in seen:
            seen.add(key)
            unions = (_Unions(blocks, offset, copies) for (blocks, offset), copies in kinds.items())
            splits[total % identity.n].append(_BlockSplit(offsets, tuple(unions)))
    return splits
