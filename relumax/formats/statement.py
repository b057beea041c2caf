"""Writing functions and equalities as a certificate states them; see docs/prove.md."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from relumax.core.affine import Affine
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Side
from relumax.core.function import Function
from relumax.core.identity import Combination, Identity
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, Form, Q, scale

Json = dict[str, Any]


def form_json(form: Form) -> Json:
    return {"bias" if thing == CONSTANT else str(thing): str(c) for thing, c in form.items()}


def function_json(
    variables: Sequence[str], nodes: Iterable[Iterable[Form]], outputs: Iterable[Form]
) -> Json:
    return {
        "variables": list(variables),
        "nodes": [list(map(form_json, members)) for members in nodes],
        "outputs": list(map(form_json, outputs)),
    }


def identity_json(identity: Identity, hinges: Iterable[tuple[Q, Combination]]) -> Json:
    """The claim that the linear part and these hinges, each (weight, of), add up to max."""
    n = identity.n
    nodes: list[list[Form]] = [[{i: ONE} for i in sorted({*pair})] for pair in identity.pairs]
    number = {pair: node for node, pair in enumerate(identity.pairs, n)}
    total = {number[pair]: c for pair, c in identity.linear}
    for weight, of in hinges:
        argument = {number[pair]: c for pair, c in of}
        total[n + len(nodes)] = weight
        nodes.append([scale(argument, -ONE) if identity.generators else {}, argument])
    right = function_json(default_names(n), [[{i: ONE} for i in range(n)]], [{n: ONE}])
    return {"left": function_json(default_names(n), nodes, [total]), "right": right}


def equality_json(equality: Equality, deadline: Deadline) -> Json:
    """The keys of a certificate that say what is claimed."""
    functions = [
        side for side in (equality.function, equality.right) if not isinstance(side, Network)
    ]
    names: Sequence[str] = functions[0].variables if functions else ()
    if len(set(names)) < equality.function.inputs:
        names = default_names(equality.function.inputs)
    found: Json = {
        "left": _side_json(equality.function, names, deadline),
        "right": _side_json(equality.right, names, deadline),
    }
    for name, rounds_to in zip(("left", "right"), equality.rounds_to, strict=True):
        if rounds_to:
            found[name]["rounds_to"] = rounds_to
    if equality.domain:
        found["domain"] = list(map(form_json, equality.domain.inequalities))
    return found


def _side_json(side: Side | Law, names: Sequence[str], deadline: Deadline) -> Json:
    if isinstance(side, Law):
        cells = [
            {
                "where": list(map(form_json, cell.inequalities)),
                "outputs": list(map(form_json, cell.outputs)),
            }
            for cell in deadline.each(side.cells)
        ]
        return {"variables": list(names), "cells": cells}
    if isinstance(side, Function):
        return function_json(names, side.gates, side.outputs)
    return _network_json(side, names, deadline)


def _network_json(network: Network, names: Sequence[str], deadline: Deadline) -> Json:
    """A node for each row of each factor, with the network's own weights: max(0, row) for a
    neuron, and the row alone for a sum within a layer. The outputs then divide."""
    nodes: list[list[Json]] = []
    zero: Json = {}
    first_input = 0
    for index, layer in enumerate(network.layers):
        for position, factor in enumerate(layer.factors, 1):
            rows = deadline.each(_rows_json(factor, first_input))
            first_input = network.inputs + len(nodes)
            if index < network.depth and position == len(layer.factors):
                nodes += [[zero, row] for row in rows]
            else:
                nodes += [[row] for row in rows]
    outputs = [{first_input + i: 1 / divisor} for i, divisor in enumerate(network.divisors)]
    return {"variables": list(names), "nodes": nodes, "outputs": list(map(form_json, outputs))}


def _rows_json(factor: Affine, first_input: int) -> Iterator[Json]:
    """Millions of entries share a few texts, so those are made once and picked by numpy."""
    names = [*map(str, range(first_input, first_input + factor.inputs)), "bias"]
    keys = np.array(names, dtype=object)[factor.columns].tolist()
    texts = np.array([*map(str, factor.values)], dtype=object)[factor.codes].tolist()
    for start, end in pairwise(factor.starts.tolist()):
        yield dict(zip(keys[start:end], texts[start:end], strict=True))
