"""Lining up two ONNX graphs tensor by tensor, so that like is compared with like.

Two graphs that take the same tensors must give the same shapes, and the place of the batch axis is
part of a shape. Values are compared flattened only where one side has nothing but flat rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relumax.core.affine import Affine
from relumax.core.errors import InputError, NotReluNetwork
from relumax.core.function import Function, moved
from relumax.core.network import Layer, Network
from relumax.core.notation import bare
from relumax.core.rational import CONSTANT
from relumax.formats.loaded import Loaded, OnnxEnds, OnnxTensor, Tail

Tensors = tuple[OnnxTensor, ...]


def paired(left: Loaded, right: Loaded) -> tuple[Loaded, Loaded, list[str]]:
    """Both read alike, with the right one's tensors in the left one's order; and notes on that."""
    notes = _check_tails(left.tail, right.tail)
    if _batches_are_read_unlike(left.ends, right.ends):
        left, right = (_retraced(side, replace(side.ends, batch_size=1)) for side in (left, right))
        notes.append("All the rows of the fixed batch were then read as one input.")
    inputs = _in_order_of(left.ends.inputs, right.ends.inputs, "input")
    outputs = _in_order_of(left.ends.outputs, right.ends.outputs, "output")
    if (ends := replace(right.ends, inputs=inputs, outputs=outputs)) != right.ends:
        right = replace(_retraced(right, ends), onnx=ends)
        notes.append(f"Tensors were then matched by name, in the order of {left.ends.path}.")
    sizes = [(loaded.network.inputs, loaded.network.outputs) for loaded in (left, right)]
    if sizes[0] == sizes[1]:  # otherwise the claim is refused for that
        notes += _check_shapes(left.ends, right.ends)
    return left, right, notes


def _retraced(loaded: Loaded, ends: OnnxEnds) -> Loaded:
    assert loaded.with_ends
    return loaded if ends == loaded.ends else replace(loaded.with_ends(ends), notes=loaded.notes)


def _check_tails(left: Tail | None, right: Tail | None) -> list[str]:
    tail = left or right
    if not tail:
        return []
    if not (left and right and left.steps == right.steps):
        cause = tail.refusal.splitlines()[0]
        raise NotReluNetwork(
            f"{cause}\nThe other graph does not end in the same nodes. Export both without them."
        )
    others = f" and {len(tail.labels) - 1:,} more before it" if len(tail.labels) > 1 else ""
    return [
        f"Both graphs end in the same tail, the {tail.labels[0]}{others}. It was set aside: the "
        "values that were compared are those that it reads."
    ]


def _in_order_of(left: Tensors, right: Tensors, kind: str) -> Tensors:
    """The right side's tensors: by name if both have the same names, and else by place."""
    by_name = {tensor.name: tensor for tensor in right}
    if len(by_name) == len(right) and sorted(by_name) == sorted(x.name for x in left):
        return tuple(by_name[tensor.name] for tensor in left)
    spellings = [bare(tensor.name) for tensor in right]
    for place, tensor in enumerate(left if len(left) > 1 and len(right) > 1 else ()):
        if bare(tensor.name) in spellings and [bare(tensor.name)] != spellings[place : place + 1]:
            raise InputError(
                f"both graphs have an {kind} like {tensor.name!r:.40}, in different places, and "
                f"their {kind}s differ in name.\nGive them the same names or order."
            )
    return right


def _check_shapes(left: OnnxEnds, right: OnnxEnds) -> list[str]:
    """Refuse shapes that differ, unless flattening is the only reading; a note then says so."""
    # Two sizes show both where the batch axis is, and whether a single row loses it.
    batches = [1] if 1 in (left.batch_size, right.batch_size) else [1, 2]

    def layout(tensors: Tensors) -> list[tuple[int, ...]]:
        return [tensor.shape_at(rows) for tensor in tensors for rows in batches]

    ends = {"input": (left.inputs, right.inputs), "output": (left.outputs, right.outputs)}
    unlike = {kind: pair for kind, pair in ends.items() if layout(pair[0]) != layout(pair[1])}
    may_flatten = left.is_network or right.is_network or "input" in unlike
    notes = []
    for kind, (ours, theirs) in unlike.items():
        shapes = f"the {kind}s have the shapes {_shapes(ours, left)} and {_shapes(theirs, right)}"
        rows_lead = all(map(_rows_lead, (*ours, *theirs)))
        if not (may_flatten and rows_lead and _flatten_alike(ours, theirs)):
            raise InputError(
                f"{shapes}, so the graphs are not the same.\n"
                "Give them the same shapes. To compare their rows flattened, export one as .json."
            )
        notes.append(f"As {shapes}, each row was compared flattened, last axis fastest.")
    return notes


def _rows_lead(tensor: OnnxTensor) -> bool:
    return all(size == 1 for size in tensor.shape[: tensor.batch_axis or 0])


def _flatten_alike(left: Tensors, right: Tensors) -> bool:
    """Whether one side is a single flat row, or each tensor's partner is flat or has its axes."""
    if any(len(side) == 1 and len(_axes(side[0])) <= 1 for side in (left, right)):
        return True
    return len(left) == len(right) and all(
        a.size == b.size and (_axes(a) == _axes(b) or min(len(_axes(a)), len(_axes(b))) <= 1)
        for a, b in zip(left, right, strict=True)
    )


def _axes(tensor: OnnxTensor) -> list[int]:
    return [size for size in tensor.shape if size > 1]


def _shapes(tensors: Tensors, ends: OnnxEnds) -> str:
    def text(tensor: OnnxTensor) -> str:
        sizes = list(
            map(str, tensor.shape_at(ends.batch_size) if ends.batch_size else tensor.shape)
        )
        if ends.batch_size is None and tensor.batch_axis is not None:
            sizes[tensor.batch_axis] = "N" if sizes[tensor.batch_axis] == "1" else "kN"
        return f"[{', '.join(sizes)}]"

    return f"{' + '.join(map(text, tensors)):.40}"


def _batches_are_read_unlike(left: OnnxEnds, right: OnnxEnds) -> bool:
    """Whether two graphs of one fixed shape do not keep their rows apart in the same way."""
    if left.batch_size is None or right.batch_size is None:
        return False
    sides = (left, left.batch_size), (right, right.batch_size)
    ours, theirs = (sorted(x.shape_at(rows) for x in ends.inputs) for ends, rows in sides)
    axes = [sorted(y.batch_axis or 0 for y in ends.outputs) for ends in (left, right)]
    return ours == theirs and (left.batch_size != right.batch_size or axes[0] != axes[1])


def with_inputs_at(loaded: Loaded, places: Sequence[int]) -> Loaded:
    """The same function, with input i moved to `places[i]`. An opened graph's further ones stay."""
    first_layer, *layers = loaded.network.undivided().layers
    first, *factors = first_layer.factors
    columns = np.array([*places, *range(len(places), first.inputs), CONSTANT])[first.columns]
    shape = first.outputs, first.inputs
    first = Affine.from_entries(shape, first.owners, columns, first.codes, first.values)
    opened, as_computed = loaded.opened, loaded.as_computed
    return replace(
        loaded,
        network=Network((Layer((first, *factors)), *layers)),
        run=None,  # the file takes its values in the old order
        opened=opened and (lambda: with_inputs_at(opened(), places)),
        as_computed=as_computed and (lambda: _with_variables_at(as_computed(), places)),
        with_ends=None,
    )


def _with_variables_at(function: Function, places: Sequence[int]) -> Function:
    nodes = dict(enumerate(places))
    gates = tuple(moved(gate, nodes) for gate in function.gates)
    return replace(function, gates=gates, outputs=moved(function.outputs, nodes))
