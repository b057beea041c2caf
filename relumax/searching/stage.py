"""One stage of the search: the best identity that we find with one symmetry group."""

from collections.abc import Callable
from dataclasses import dataclass
from math import factorial
from typing import NamedTuple

import numpy as np

from relumax.core.affine import Array
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved
from relumax.core.identity import Identity
from relumax.proving import decide
from relumax.searching import candidates
from relumax.searching.space import Space
from relumax.searching.sparsest import by_programme, walk
from relumax.searching.symmetry import Group, symmetric
from relumax.searching.system import System, SystemTooLarge, exact_identity, system

PAIR_PRICE = 2
"""In hinges. A pair costs one neuron in the identity, but a whole network when it is fused."""
_MAX_SUPPORT = 1500  # each step of the walk factorises the support, in cubic time
_DROP_CHANCE = 0.7  # fusing pays for each pair, so most rounds do without a small orbit of them
_STAY_CHANCE = 0.3  # how often a stage keeps the group of the one before, for a second walk

# In floating point, a weight passes for dyadic if this multiple of it is nearly whole.
_DYADIC_SCALE = 2**12
_NEARLY_WHOLE = 1e-4
_NOT_DYADIC_FACTOR = 100  # on the price: the walk may pass such solutions, but prefers any other

# How often a round tries to step down to a subgroup before it starts. The group that keeps chosen
# pairs is small already.
_DESCENTS = range(4, 12)
_DESCENTS_ON_CHOSEN_PAIRS = range(3)

# The programme's size grows with the number of classes of orders that the group tells apart, and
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
    """A system, and the columns of one solution; there are none if no solution is known."""

    system: System
    support: Array


def price(identity: Identity) -> int:
    return identity.hinge_count + PAIR_PRICE * identity.comparisons


def run_stage(space: Space, stage: Stage) -> Result:
    rng = np.random.default_rng([stage.seed, stage.number])
    start = _refined(space, stage.start, rng) if stage.start else _fresh(space, rng)
    if start is None or not 0 < len(start.support) <= _MAX_SUPPORT:
        return Result(None, goes_on=False)
    walked = walk(start.system, start.support, _pricing(space, start.system), space.steps, rng)
    for support in walked, start.support:  # rounding may have misled the walk
        found = exact_identity(start.system, support, rng)
        if found and isinstance(decide(Equality.to_max(found), Deadline()), Proved):
            return Result(found, goes_on=start.system.group.order > 1)
    return Result(None, goes_on=False)


def _pricing(space: Space, problem: System) -> Callable[[Array, Array], float]:
    """`price` for the walk, which has only columns and their weights in floating point."""
    everything = symmetric(space.n)
    pair_orbit = everything.pair_orbits(problem.group)
    reads = (problem.vectors != 0) & everything.is_comparison

    def priced(columns: Array, weights: Array) -> float:
        sizes = problem.sizes[columns]
        comparisons = np.isin(pair_orbit, pair_orbit[reads[columns].any(axis=0)]).sum()
        cost = float(sizes.sum() + PAIR_PRICE * comparisons)
        if space.dyadic:
            scaled = weights * problem.group.order / sizes * _DYADIC_SCALE
            if abs(scaled - scaled.round()).max() > _NEARLY_WHOLE:
                return cost * _NOT_DYADIC_FACTOR
        return cost

    return priced


def _fresh(space: Space, rng: np.random.Generator) -> _Start:
    """The start of a round: a sparse solution on the basic candidates."""
    n = space.n
    group = _first_group(space, rng)
    loops = space.loops and bool(space.pairs)  # on few pairs there is no solution without them
    basic = candidates.patterns(n, min(space.k, candidates.basic_size(n)), loops)
    problem = _system(space, group, basic, _unused_pairs(space, group, rng))
    names = candidates.pattern_names(n, problem.vectors)
    is_basic = np.isin(names, candidates.pattern_names(n, basic))
    support = by_programme(problem, np.flatnonzero(is_basic), rng)
    return _Start(problem, np.array([]) if support is None else support)


def _unused_pairs(space: Space, group: Group, rng: np.random.Generator) -> Array:
    """Marks the pairs that this round does without."""
    everything = symmetric(space.n)
    if space.pairs:
        return everything.others(space.pairs)
    orbit = everything.pair_orbits(group)
    in_small_orbit = (np.bincount(orbit)[orbit] <= space.n // 2) & everything.is_comparison
    if in_small_orbit.any() and rng.random() < _DROP_CHANCE:
        return orbit == rng.choice(orbit[in_small_orbit])
    return np.zeros(len(orbit), dtype=bool)


def _first_group(space: Space, rng: np.random.Generator) -> Group:
    everything = symmetric(space.n)
    if space.generators is not None:
        return everything.group(space.generators)
    if space.pairs:
        group = everything.keeping(space.pairs)
        descents = _DESCENTS_ON_CHOSEN_PAIRS
        most_classes = _MOST_CLASSES_ON_CHOSEN_PAIRS
    else:
        group = everything.whole()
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
    everything = symmetric(space.n)
    larger = everything.group(start.generators)
    group = everything.subgroup(larger, rng) if rng.random() > _STAY_CHANCE else larger
    used = np.zeros((len(start.orbits), len(everything.pairs)), dtype=np.int8)
    for row, orbit in enumerate(start.orbits):
        for pair, coefficient in orbit.of:
            used[row, everything.pairs.index(pair)] = int(coefficient)
    wanted = np.unique(candidates.image_names(space.n, group, larger, used))
    if len(wanted) > _MAX_SUPPORT:
        return None
    try:
        problem = _system(space, group, used, everything.others(start.pairs))
    except SystemTooLarge:
        return None
    return _Start(problem, np.flatnonzero(np.isin(problem.names, wanted)))


def _system(space: Space, group: Group, needed: Array, unused: Array) -> System:
    """The system on all patterns in `needed`, and on others while there is room."""
    least = len(candidates.orbits(space.n, group, needed, unused).vectors)
    listed = np.concatenate([needed, candidates.patterns(space.n, space.k, space.loops)])
    most = max(least, space.candidates)
    return system(space.n, group, candidates.orbits(space.n, group, listed, unused, most))
