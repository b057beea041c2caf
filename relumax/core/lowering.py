"""From a circuit to strict layers, by adding the carries that replace skip connections."""

from collections.abc import Sequence
from dataclasses import dataclass

from relumax.core.affine import Affine
from relumax.core.carries import Carries, choose_carries
from relumax.core.circuit import Circuit
from relumax.core.network import Layer, Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE, Form, add_to, substitute

_ROWS_PER_NODE = 500
"""So many rows span nearly all that their nodes do, and carrying each node is far less work."""


@dataclass(frozen=True)
class _NodeParts:
    """Each node that some rows read, as the sum of two forms. Both hold the nodes in order."""

    own: dict[int, Form]
    """The part in one layer's hinges."""
    older: dict[int, Form]
    """The part in earlier nodes, which must be carried through that layer."""


def lower(circuit: Circuit, outputs: Sequence[Form], progress: Progress = silent) -> Network:
    """The network that computes `outputs`. It works backwards, so unread hinges cost nothing."""
    layers: list[Layer] = []
    rows = list(outputs)
    spreading: tuple[Affine, ...] = ()  # from the rows to the neurons, if sheets make them differ
    for layer in range(circuit.layer_of(rows), 0, -1):
        progress(f"lowering layer {layer}")
        split = _split(circuit, rows, layer)
        if any(split.own.values()):
            readers = spreading[0].outputs if spreading else len(rows)
            by_node = readers > _ROWS_PER_NODE * len(split.older)
            lowered = _lower_layer(circuit, rows, split, by_node)
            layers.append(Layer((*lowered.reading, *spreading)).tidied())
            rows, spreading = lowered.rows, lowered.spreading
        else:
            rows = [substitute(row, split.older) for row in rows]
    layers.append(Layer((Affine.from_rows(circuit.inputs, rows), *spreading)).tidied())
    return Network(tuple(reversed(layers)))


@dataclass(frozen=True)
class _Lowered:
    reading: tuple[Affine, ...]
    """Maps from the layer's neurons to the rows that were asked for."""
    rows: list[Form]
    """What the layer needs: the arguments of its hinges and carries, then its sheets' inputs."""
    spreading: tuple[Affine, ...]
    """The map from those to the arguments of all its neurons; none if it has no sheet."""


def _lower_layer(circuit: Circuit, rows: list[Form], split: _NodeParts, by_node: bool) -> _Lowered:
    """One map recovers each node that is read, and the next mixes those into the rows."""
    own = sorted({node for form in split.own.values() for node in form})
    hinges = [node for node in own if node in circuit.hinges]
    sheets = [node for node in own if node in circuit.sheets]
    arguments = [circuit.hinges[hinge] for hinge in hinges]
    needed = split.older.values() if by_node else (substitute(row, split.older) for row in rows)
    carries = choose_carries(needed, arguments, circuit.nonnegative, circuit.integer)
    neurons = arguments + carries.arguments

    # For now each sheet counts as one neuron, after the others.
    column = {hinge: index for index, hinge in enumerate(hinges)}
    column |= {sheet: index for index, sheet in enumerate(sheets, len(neurons))}
    recovered = _recover_nodes(split, column, carries)
    place = {node: index for index, node in enumerate(split.own)}
    mixed = [{place[node]: coefficient for node, coefficient in row.items()} for row in rows]
    for position, form in carries.extra.items():
        if by_node:
            add_to(recovered[position], form)
        else:
            mixed[position][len(recovered)] = ONE
            recovered.append(form)
    recover = Affine.from_rows(len(neurons) + len(sheets), recovered)
    mix = Affine.from_rows(len(recovered), mixed)
    if not sheets:
        return _Lowered((recover, mix), neurons, ())

    placed = [circuit.sheets[sheet] for sheet in sheets]
    others = Affine.diagonal([ONE] * len(neurons)), 1
    summing = Affine.side_by_side([others, *((each.sheet.weights, 1) for each in placed)])
    spreading = Affine.side_by_side([others, *((each.sheet.arguments, 1) for each in placed)])
    inputs = [form for each in placed for form in each.inputs]
    return _Lowered((summing, recover, mix), neurons + inputs, (spreading,))


def _recover_nodes(split: _NodeParts, neuron: dict[int, int], carries: Carries) -> list[Form]:
    """Each node as a form in the layer's neurons: its hinges, plus its older part as carried."""
    recovered = []
    for node, own in split.own.items():
        form = substitute(split.older[node], carries.reading)
        for hinge, coefficient in own.items():
            form[neuron[hinge]] = form.get(neuron[hinge], 0) + coefficient
        recovered.append(form)
    return recovered


def _split(circuit: Circuit, rows: list[Form], layer: int) -> _NodeParts:
    split = _NodeParts(own={}, older={})
    for node in sorted({node for row in rows for node in row}):
        own: Form = {}
        older: Form = {}
        for part, coefficient in circuit.spelled_out(node, layer).items():
            if circuit.layer[part] == layer:
                own[part] = coefficient
            else:
                older[part] = coefficient
        split.own[node] = own
        split.older[node] = older
    return split
