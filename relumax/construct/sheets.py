"""Many hinges at once, as integer arrays: those of a large identity, which are made once and placed
wherever it is used, and the last layer of the paper's recursion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from relumax.core.affine import Affine, Array, objects, tabulate
from relumax.core.circuit import Circuit, HingeSheet
from relumax.core.identity import Identity, Orbit
from relumax.core.permutations import group
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to, substitute, subtract

FEW_HINGES = 10_000  # so many are placed one by one in a moment, and can then be shared
# Two uses of an identity in one plan have at most a block in common, which is about half of their
# inputs. A hinge that reads more than this share of them is therefore never shared.
_SHARED_INPUTS = Q(5, 8)


@dataclass(frozen=True)
class Parts:
    """identity = rest + sheet + linear, where the last two read the m_ij of `identity.pairs`."""

    rest: Identity
    sheet: HingeSheet | None
    linear: Form


@cache
def parts_of(identity: Identity) -> Parts:
    wide = [orbit for orbit in identity.orbits if _inputs(orbit) > _SHARED_INPUTS * identity.n]
    if not identity.generators or sum(orbit.size for orbit in wide) <= FEW_HINGES:
        return Parts(identity, None, {})
    rest = replace(identity, orbits=tuple(orbit for orbit in identity.orbits if orbit not in wide))
    arguments = _stacked([_images(identity, orbit) for orbit in wide])
    orbit_of_hinge = np.repeat(np.arange(len(wide)), [orbit.size for orbit in wide])
    hinges = np.arange(arguments.outputs)

    def row(weights: list[Q]) -> Affine:
        return Affine.from_entries((1, len(hinges)), 0 * hinges, hinges, orbit_of_hinge, weights)

    # weight * |of| = 2 weight * ReLU(of) - weight * of
    (linear,) = (row([-orbit.weight for orbit in wide]) @ arguments).rows()
    return Parts(rest, HingeSheet(arguments, row([2 * orbit.weight for orbit in wide])), linear)


def _inputs(orbit: Orbit) -> int:
    return len({index for pair, _ in orbit.of for index in pair})


def _images(identity: Identity, orbit: Orbit) -> Affine:
    """The distinct images of the orbit's argument up to sign, one in each row."""
    column = np.zeros((identity.n, identity.n), dtype=int)
    for index, (i, j) in enumerate(identity.pairs):
        column[i, j] = column[j, i] = index
    # The values are symmetric about 0, so a label and its negative stand for opposite ones.
    sizes = sorted({abs(c) for _, c in orbit.of})
    values = [*(-size for size in reversed(sizes)), Q(0), *sizes]
    elements = group(identity.n, identity.generators)
    labels = np.zeros((len(elements), len(identity.pairs)), dtype=np.int8)
    every = np.arange(len(elements))
    for (i, j), c in orbit.of:
        labels[every, column[elements[:, i], elements[:, j]]] = values.index(c) - len(sizes)
    labels *= np.sign(labels[every, (labels != 0).argmax(axis=1)])[:, None]
    distinct = labels[np.unique(_as_bytes(labels), return_index=True)[1]]
    rows, columns = np.nonzero(distinct)
    codes = distinct[rows, columns] + len(sizes)
    return Affine.from_entries((len(distinct), len(identity.pairs)), rows, columns, codes, values)


def _as_bytes(table: Array) -> Array:
    """Each row as one value. np.unique is many times quicker on these than along an axis."""
    return table.view(f"V{table.shape[1] * table.itemsize}").ravel()


def _stacked(maps: list[Affine]) -> Affine:
    """The outputs of all the maps, which have the same inputs."""
    copies = Affine.from_rows(maps[0].inputs, [{i: 1} for i in range(maps[0].inputs)] * len(maps))
    return Affine.side_by_side([(each, 1) for each in maps]) @ copies


def sum_of_maxima(
    circuit: Circuit, forms: Sequence[Form], terms: Mapping[tuple[int, ...], Q], layer: int
) -> Form:
    """The sum of weight * max(a, b) = weight * (a + ReLU(b - a)), as one sheet. Each term holds
    one or two places in `forms`. Arguments that are multiples of each other share a hinge."""
    used, ends = np.unique([(term[0], term[-1]) for term in terms], return_inverse=True)
    a, b = ends.reshape(-1, 2).T
    nodes = sorted({node for item in used.tolist() for node in forms[item]} - {CONSTANT})
    column = {CONSTANT: CONSTANT} | {node: index for index, node in enumerate(nodes)}
    rows = [{column[node]: c for node, c in forms[item].items()} for item in used.tolist()]
    items = Affine.from_rows(len(nodes), rows)
    weights = objects(terms.values())
    linear = _row(weights, a, len(used)) @ items

    bent = np.flatnonzero(a != b)
    weights, places = weights[bent], np.arange(len(bent))
    entries = np.tile(places, 2), np.append(b[bent], a[bent]), np.repeat([0, 1], len(bent))
    arguments = Affine.from_entries((len(bent), len(used)), *entries, [ONE, -ONE]) @ items
    leads = objects(arguments.values)[arguments.codes[arguments.starts[1:] - 1]]
    first = _first_multiples(arguments)
    # With g = ratio * h: ReLU(g) = |ratio| ReLU(h), plus g itself if the ratio is negative.
    ratios = leads / leads[first]
    flipped = np.flatnonzero(ratios < 0)
    (total,) = linear.rows()
    add_to(total, next((_row(weights[flipped], flipped, len(bent)) @ arguments).rows()))
    reading = _row(weights * abs(ratios), first, len(bent))
    hinges = _picking(reading.columns, len(bent)) @ arguments
    sheet = HingeSheet(hinges, reading @ _picking_back(reading.columns, len(bent)))

    inputs: list[Form] = [{node: ONE} for node in nodes]
    if not hinges.has_bias and not hinges.row_sums(objects(hinges.values)[hinges.codes]).any():
        # The hinges read only differences, which leave one value less to carry.
        inputs = [subtract(form, inputs[0]) for form in inputs]
    meanings = {index: {node: ONE} for node, index in column.items()}
    return substitute(total, meanings) | circuit.sheet(sheet, inputs, layer)


def _row(weights: Array, columns: Array, inputs: int) -> Affine:
    """One output. Weights in the same column add up."""
    return Affine.from_entries((1, inputs), 0 * columns, columns, *tabulate(weights))


def _picking(chosen: Array, inputs: int) -> Affine:
    rows = np.arange(len(chosen))
    return Affine.from_entries((len(chosen), inputs), rows, chosen, 0 * rows, [ONE])


def _picking_back(chosen: Array, outputs: int) -> Affine:
    columns = np.arange(len(chosen))
    return Affine.from_entries((outputs, len(chosen)), chosen, columns, 0 * columns, [ONE])


def _first_multiples(arguments: Affine) -> Array:
    """For each row, none of which is empty, the first row that is a multiple of it."""
    rows = np.arange(arguments.outputs)
    lead_codes = arguments.codes[arguments.starts[1:] - 1]
    reciprocals = [1 / value for value in arguments.values]
    unit = Affine.from_entries((len(rows), len(rows)), rows, rows, lead_codes, reciprocals)
    scaled = unit @ arguments
    owners = scaled.owners
    table = np.full((len(rows), np.diff(scaled.starts).max(), 2), CONSTANT, dtype=np.int32)
    slots = np.arange(scaled.nonzeros) - scaled.starts[owners]
    table[owners, slots] = np.column_stack([scaled.columns, scaled.codes])
    keys = _as_bytes(table.reshape(len(rows), -1))
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[kinds]
