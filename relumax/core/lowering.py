"""From a circuit to strict layers, by adding the carries that replace skip connections."""

from collections.abc import Sequence

from relumax.core.affine import Affine
from relumax.core.carries import Carries
from relumax.core.circuit import Circuit
from relumax.core.network import Layer, Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE, Form, add_to, substitute

_ROWS_PER_NODE = 500
"""So many rows span nearly all that their nodes do, and carrying each node is far less work."""


def lower(circuit: Circuit, outputs: Sequence[Form], progress: Progress = silent) -> Network:
    """The network that computes `outputs`. It works backwards, so unread hinges cost nothing."""
    layers: list[Layer] = []
    rows = list(outputs)  # what is needed of the layers that are not yet lowered
    spreading: list[Affine] = []  # from the rows to the neurons, if sheets make them differ
    for layer in range(circuit.layer_of(rows), 0, -1):
        progress(f"lowering layer {layer}")
        own, older = _split(circuit, rows, layer)
        read = sorted({node for form in own.values() for node in form})
        if not read:
            rows = [substitute(row, older) for row in rows]
            continue
        hinges = [node for node in read if node in circuit.hinges]
        sheets = [node for node in read if node in circuit.sheets]
        readers = spreading[0].outputs if spreading else len(rows)
        by_node = readers > _ROWS_PER_NODE * len(older)
        needed = older.values() if by_node else (substitute(row, older) for row in rows)
        carries = Carries(circuit, needed, [circuit.hinges[hinge] for hinge in hinges])

        # For now each sheet counts as one neuron, after the others.
        neuron = {hinge: index for index, hinge in enumerate(hinges)}
        neuron |= {sheet: index for index, sheet in enumerate(sheets, len(carries.neurons))}
        recovered = {node: substitute(form, carries.reading) for node, form in older.items()}
        for node, form in own.items():
            add_to(recovered[node], {neuron[hinge]: c for hinge, c in form.items()})
        width = len(carries.neurons) + len(sheets)
        factors = [*_reading(width, recovered, rows, carries.extra, by_node), *spreading]
        rows, spreading = carries.neurons, []

        if placed := [circuit.sheets[sheet] for sheet in sheets]:
            others = Affine.diagonal([ONE] * len(rows)), 1
            factors.insert(0, Affine.side_by_side([others, *((s.weights, 1) for s, _ in placed)]))
            spreading = [Affine.side_by_side([others, *((s.arguments, 1) for s, _ in placed)])]
            rows += [form for _, inputs in placed for form in inputs]
        layers.append(Layer(tuple(factors)).tidied())
    layers.append(Layer((Affine.from_rows(circuit.inputs, rows), *spreading)).tidied())
    return Network(tuple(reversed(layers)))


def _split(
    circuit: Circuit, rows: list[Form], layer: int
) -> tuple[dict[int, Form], dict[int, Form]]:
    """Each node that the rows read, as its part in the layer's hinges and its older part."""
    own, older = {}, {}
    for node in sorted({node for row in rows for node in row}):
        form = circuit.spelled_out(node, layer)
        own[node] = {part: c for part, c in form.items() if circuit.layer[part] == layer}
        older[node] = {part: c for part, c in form.items() if circuit.layer[part] != layer}
    return own, older


def _reading(
    width: int, nodes: dict[int, Form], rows: list[Form], extra: dict[int, Form], by_node: bool
) -> tuple[Affine, Affine]:
    """One map recovers the nodes from a layer's neurons, and the next mixes those into the rows.

    The `extra` carries belong to nodes if those were carried, and else to rows.
    """
    recovered = list(nodes.values())
    place = {node: index for index, node in enumerate(nodes)}
    mixed = [{place[node]: coefficient for node, coefficient in row.items()} for row in rows]
    for position, form in extra.items():
        if by_node:
            add_to(recovered[position], form)
        else:
            mixed[position][len(recovered)] = ONE
            recovered.append(form)
    return Affine.from_rows(width, recovered), Affine.from_rows(len(recovered), mixed)
