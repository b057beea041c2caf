"""The hinges of a large identity as integer arrays, made once and placed wherever it is used."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from relumax.core.affine import Affine, Array
from relumax.core.circuit import HingeSheet
from relumax.core.identity import MAX_LISTED, Identity, Orbit
from relumax.core.permutations import group
from relumax.core.rational import ZERO, Form, Q

FEW_HINGES = 10_000  # so many are placed one by one in a moment, and can then be shared
HUGE_HINGES = 500_000  # past so many, building takes too long to be a way of counting
# Two uses of an identity in one plan have at most a block in common, which is about half of their
# inputs. A hinge that reads more than this share of them is therefore never shared.
_SHARED_INPUTS = Q(5, 8)


@dataclass(frozen=True)
class Parts:
    """identity = rest + sheet + linear, where the last two read the m_ij of `identity.pairs`."""

    rest: Identity
    sheet: HingeSheet | None
    linear: Form


def is_huge(identity: Identity) -> bool:
    """Then all of its hinges go in the sheet, so that each is exactly one neuron."""
    is_large = identity.hinge_count > HUGE_HINGES or identity.n > MAX_LISTED
    return bool(identity.generators) and is_large


@cache
def parts_of(identity: Identity) -> Parts:
    shared_inputs = 0 if is_huge(identity) else _SHARED_INPUTS * identity.n
    wide = [orbit for orbit in identity.orbits if _inputs(orbit) > shared_inputs]
    if not identity.generators or sum(orbit.size for orbit in wide) <= FEW_HINGES:
        return Parts(identity, None, {})
    rest = tuple(orbit for orbit in identity.orbits if _inputs(orbit) <= shared_inputs)
    # The values are symmetric about 0, so a label and its negative stand for opposite ones.
    sizes = sorted({abs(c) for orbit in wide for _, c in orbit.of})
    values = [*(-size for size in reversed(sizes)), ZERO, *sizes]
    label = {value: place - len(sizes) for place, value in enumerate(values)}
    images = np.concatenate([_images(identity, orbit, label) for orbit in wide])
    rows, columns = np.nonzero(images)
    places = images[rows, columns] + len(sizes)
    arguments = Affine.from_entries(images.shape, rows, columns, places, values)
    hinges = np.arange(arguments.outputs)
    codes = np.repeat(np.arange(len(wide)), [orbit.size for orbit in wide])
    # weight * |of| = 2 weight * ReLU(of) - weight * of
    doubled = [2 * orbit.weight for orbit in wide]
    weights = Affine.from_entries((1, len(hinges)), 0 * hinges, hinges, codes, doubled)
    (linear,) = (weights.with_values([-value / 2 for value in weights.values]) @ arguments).rows()
    return Parts(replace(identity, orbits=rest), HingeSheet(arguments, weights), linear)


def _inputs(orbit: Orbit) -> int:
    return len({index for pair, _ in orbit.of for index in pair})


def _images(identity: Identity, orbit: Orbit, label: dict[Q, int]) -> Array:
    """The distinct images of the orbit's argument up to sign, one in each row, in labels."""
    column = np.zeros((identity.n, identity.n), dtype=int)
    for index, (i, j) in enumerate(identity.pairs):
        column[i, j] = column[j, i] = index
    elements = group(identity.n, identity.generators)
    labels = np.zeros((len(elements), len(identity.pairs)), np.min_scalar_type(-len(label)))
    every = np.arange(len(elements))
    for (i, j), c in orbit.of:
        labels[every, column[elements[:, i], elements[:, j]]] = label[c]
    labels *= np.sign(labels[every, (labels != 0).argmax(axis=1)])[:, None]
    # np.unique is many times quicker on each row as one value than along an axis.
    _, firsts = np.unique(labels.view(f"V{labels[0].nbytes}"), return_index=True)
    return labels[firsts]
