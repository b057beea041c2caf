"""Pairing each node of the right side with the left one that it is a slight change of.

A poor pairing only loosens a bound.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from relumax.checker import Form, Theorem
from relumax.core.affine import Array
from relumax.core.deadline import Deadline
from relumax.proving.draft import levels

_PROJECTIONS = 16  # two unrelated rows then hardly ever come as near as `_NEAR`
_NEAR = 0.5  # of a row's size: a pruned row is nearer to its original than this
_STAY = 2  # a node takes the partner in its own place unless another is this many times nearer


@dataclass(frozen=True)
class Pairing:
    partners: dict[int, int]
    share: float
    """Of the right side's maxima, how many have a partner."""
    worst: float
    """The largest change of a row, beside its size."""


@np.errstate(all="ignore")
def pairing(claim: Theorem, deadline: Deadline) -> Pairing:
    """Each variable and maximum stands for a few random numbers, the same as its partner. A row
    then comes to a few numbers too, whatever sums lie between it and the maxima that it reads."""
    from scipy.spatial import KDTree

    n, shift = claim.variables, claim.first_right - claim.variables
    if claim.rounds_to[1]:  # it is compared with itself, as it is exactly
        return Pairing({node + shift: node for node in range(n, n + shift)}, 1, 0)
    marks = np.random.default_rng(0).normal(size=(n + len(claim.nodes) + 1, _PROJECTIONS))

    def mark(form: Form) -> Array:
        return np.array([float(c) for c in form.values()]) @ marks[list(form)]

    partners, worst, maxima = {}, 0.0, 0
    for sums, gates in levels(claim, deadline):
        for node in deadline.each(sums if gates else []):
            marks[node] = mark(claim.nodes[node - n][0])
        alike: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for node in gates:
            alike[len(claim.nodes[node - n])][node >= claim.first_right].append(node)
        for lefts, rights in alike.values():
            maxima += len(rights)
            if not lefts or not rights:
                continue
            ours, theirs = (
                np.array([np.hstack(list(map(mark, claim.nodes[node - n]))) for node in nodes])
                for nodes in (lefts, rights)
            )
            distances, places = KDTree(np.nan_to_num(ours)).query(np.nan_to_num(theirs))
            if len(lefts) == len(rights):
                stays = np.linalg.norm(ours - theirs, axis=1) <= _STAY * distances
                places = np.where(stays, np.arange(len(places)), places)
            changes = np.nan_to_num(distances / np.linalg.norm(theirs, axis=1))
            for node, place, change in zip(rights, places, changes, strict=True):
                if change < _NEAR:
                    partners[node], worst = lefts[place], max(worst, change)
                    marks[node] = marks[lefts[place]]
    return Pairing(partners, len(partners) / maxima if maxima else 1, worst)
