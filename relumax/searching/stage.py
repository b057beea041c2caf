"""One stage of the search: the best identity that we find with one symmetry group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import factorial
from typing import NamedTuple

import numpy as np

from relumax.core.affine import Array
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved
from relumax.core.identity import MAX_LISTED, Identity, all_pairs
from relumax.proving import decide
from relumax.searching import candidates
from relumax.searching.kinks import SystemTooLarge
from relumax.searching.space import Space
from relumax.searching.sparsest import walk
from relumax.searching.symmetry import Group, other_pairs, symmetric, whole_group
from relumax.searching.system import System, exact_identity, first_solution, system

PAIR_PRICE = 2
"""In hinges. A pair costs one neuron in the identity, but a whole network when it is fused."""
_MAX_SUPPORT = 1500  # each step of the walk factorises the support, in cubic time
_DROP_CHANCE = 0.7  # fusing pays for each pair, so most rounds do without a small orbit of them
_LOOP_CHANCE = 0.7  # how often a first solution may have loops; for ten inputs that often fails
_STAY_CHANCE = 0.3  # how often a stage keeps the group of the one before, for a second walk

# In floating point, a weight passes for dyadic if this multiple of it is nearly whole.
_DYADIC_SCALE = 2**12
_NEARLY_WHOLE = 1e-4
_NOT_DYADIC_FACTOR = 100  # on the price: the walk may pass such solutions, but prefers any other

# How often a round tries to step down to a subgroup before it starts. The group that keeps chosen
# pairs is small already.
_DESCENTS = range(4, 12)
_DESCENTS_ON_CHOSEN_PAIRS = range(3)

# The system's size grows with the number of classes of orders that the group tells apart, and
# with the candidates, which multiply with n and are fewer on chosen pairs.
_MOST_CLASSES = 120
_MOST_CLASSES_ON_CHOSEN_PAIRS = 180
_MOST_CLASSES_FOR_LARGE_N = {7: 7, 8: 1}


@dataclass(frozen=True)
class Stage:
    seed: int
    number: int = 0
    start: Identity | None = None
    """To improve, with a subgroup of its own group."""


class Result(NamedTuple):
    identity: Identity | None
    """Proved, if one was found."""
    goes_on: bool
    """Whether a further stage may improve it."""


@dataclass(frozen=True)
class _Start:
    """A system, and the columns of one solution."""

    system: System
    support: Array


def price(identity: Identity) -> int:
    return identity.hinge_count + PAIR_PRICE * identity.comparisons


def run_stage(space: Space, stage: Stage) -> Result:
    rng = np.random.default_rng([stage.seed, stage.number])
    start = _refined(space, stage.start, rng) if stage.start else _fresh(space, rng)
    if start is None or len(start.support) > _MAX_SUPPORT:
        return Result(None, goes_on=False)
    walked = walk(start.system, start.support, _pricing(space, start.system), space.steps, rng)
    for support in walked, start.support:  # rounding may have misled the walk
        found = exact_identity(start.system, support, rng)
        if found and isinstance(decide(Equality.to_max(found), Deadline()), Proved):
            has_improved = not stage.start or price(found) < price(stage.start)
            may_descend = space.n <= MAX_LISTED and start.system.group.order > 1
            return Result(found, goes_on=has_improved or may_descend)
    return Result(None, goes_on=False)


def _pricing(space: Space, problem: System) -> Callable[[Array, Array], float]:
    """`price` for the walk, which has only columns and their weights in floating point."""
    pair_orbit = problem.group.pair_orbits
    reads = (problem.vectors != 0) & other_pairs(space.n, ())

    def priced(columns: Array, weights: Array) -> float:
        sizes = problem.sizes[columns]
        comparisons = np.isin(pair_orbit, pair_orbit[reads[columns].any(axis=0)]).sum()
        cost = float(sizes.sum() + PAIR_PRICE * comparisons)
        if space.dyadic:
            scaled = weights / sizes * _DYADIC_SCALE
            if abs(scaled - scaled.round()).max() > _NEARLY_WHOLE:
                return cost * _NOT_DYADIC_FACTOR
        return cost

    return priced


def _fresh(space: Space, rng: np.random.Generator) -> _Start | None:
    """The start of a round: a solution on the basic candidates.

    Forests come first, and among them those with few kinks, which few others have to cancel. That
    order alone makes the solution sparse. How much small orbits count varies with the round.
    """
    n, group = space.n, _first_group(space, rng)
    loops = space.loops and (bool(space.pairs) or rng.random() < _LOOP_CHANCE)
    k = min(space.k, candidates.basic_size(n))
    unused = _unused_pairs(space, group, rng)
    if group.is_whole:
        problem = _whole_system(space)
    else:
        problem = _system(space, group, candidates.patterns(n, k, loops), unused)
    is_basic = abs(problem.vectors).sum(axis=1) <= 2 * k
    if not loops:
        is_basic &= candidates.loops_in(n, problem.vectors) == 0
    burden = problem.kink_counts * problem.sizes ** rng.random()
    order = np.lexsort((burden, candidates.cycles_in(n, problem.vectors)))
    support = first_solution(problem, order[is_basic[order]], rng)
    return None if support is None else _Start(problem, support)


def _unused_pairs(space: Space, group: Group, rng: np.random.Generator) -> Array:
    """Marks the pairs that this round does without."""
    if space.pairs:
        return other_pairs(space.n, space.pairs)
    orbit = group.pair_orbits
    in_small_orbit = (np.bincount(orbit)[orbit] <= space.n // 2) & other_pairs(space.n, ())
    if in_small_orbit.any() and rng.random() < _DROP_CHANCE:
        return orbit == rng.choice(orbit[in_small_orbit])
    return np.zeros(len(orbit), dtype=bool)


def _first_group(space: Space, rng: np.random.Generator) -> Group:
    if space.generators is not None:
        return Group(space.n, space.generators)
    if space.n >= MAX_LISTED and not space.pairs:
        return whole_group(space.n)
    everything = symmetric(space.n)
    if space.pairs:
        group = everything.keeping(space.pairs)
        descents = _DESCENTS_ON_CHOSEN_PAIRS
        most_classes = _MOST_CLASSES_ON_CHOSEN_PAIRS
    else:
        group = whole_group(space.n)
        descents = _DESCENTS
        most_classes = _MOST_CLASSES
    most_classes = _MOST_CLASSES_FOR_LARGE_N.get(space.n, most_classes)
    for _ in range(rng.integers(descents.start, descents.stop)):
        smaller = everything.subgroup(group, rng)
        if factorial(space.n) // smaller.order <= most_classes:
            group = smaller
    return group


def _refined(space: Space, start: Identity, rng: np.random.Generator) -> _Start | None:
    """The same identity, usually with its orbits split under a subgroup; None if that is too
    large to walk on."""
    n, pairs = space.n, all_pairs(space.n)
    larger = group = Group(n, start.generators)
    if n <= MAX_LISTED and rng.random() > _STAY_CHANCE:
        group = symmetric(n).subgroup(larger, rng)
    used = np.zeros((len(start.orbits), len(pairs)), dtype=np.int8)
    for row, orbit in enumerate(start.orbits):
        for pair, coefficient in orbit.of:
            used[row, pairs.index(pair)] = int(coefficient)
    wanted = np.unique(candidates.image_names(group, larger, used))
    if len(wanted) > _MAX_SUPPORT:
        return None
    try:
        unused = other_pairs(n, start.pairs)
        problem = _whole_system(space) if group.is_whole else _system(space, group, used, unused)
    except SystemTooLarge:
        return None
    return _Start(problem, np.flatnonzero(np.isin(problem.names, wanted)))


def _system(space: Space, group: Group, needed: Array, unused: Array) -> System:
    """The system on all patterns in `needed`, and on others while there is room."""
    least = len(candidates.orbits(group, needed, unused).vectors)
    listed = np.concatenate([needed, candidates.patterns(space.n, space.k, space.loops)])
    return system(group, candidates.orbits(group, listed, unused, max(least, space.candidates)))


@lru_cache(1)
def _whole_system(space: Space) -> System:
    """It is the same in each round, and for many inputs it takes longer than a walk."""
    listed = candidates.patterns(space.n, space.k, space.loops)
    group, unused = whole_group(space.n), np.zeros(listed.shape[1], dtype=bool)
    return system(group, candidates.orbits(group, listed, unused, space.candidates))
