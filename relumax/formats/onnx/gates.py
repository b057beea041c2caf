"""From a trace to a function that has a gate for each number that a runtime computes."""

from collections import Counter
from collections.abc import Sequence

from relumax.core.affine import objects
from relumax.core.function import Function
from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, Form, Q
from relumax.formats.onnx.trace import Trace, TraceStep, Variable, after

_Terms = list[tuple[int, Q]]
"""A sum of scalars times weights, in which a scalar may occur more than once."""


def as_gates(trace: Trace, output: Variable) -> Function:
    """No two terms of a sum are merged, so its form shows how much it can round."""
    shape = output.ids.shape
    trace.record(shape, None, after(output), [trace.entries(shape, output.ids, ONE)])
    *steps, last = trace.steps
    sums = _sums_that_are_read(trace, steps, _terms(last))
    gates: list[tuple[Form, ...]] = []
    nodes = {scalar: scalar for scalar in range(CONSTANT, trace.inputs)}
    copies: dict[tuple[int, int], int] = {}

    def new_node(gate: tuple[Form, ...]) -> int:
        gates.append(gate)
        return trace.inputs + len(gates) - 1

    def form_of(terms: _Terms) -> Form:
        form = {nodes[scalar]: weight for scalar, weight in terms}
        if len(form) == len(terms):
            return form
        form = {}
        uses: Counter[int] = Counter()
        for scalar, weight in terms:  # each further use of a scalar reads another copy of it
            key = scalar, uses[scalar]
            if uses[scalar] and key not in copies:
                copies[key] = new_node(({nodes[scalar]: ONE},))
            form[copies.get(key, nodes[scalar])] = weight
            uses[scalar] += 1
        return form

    for scalar in sorted(sums):
        nodes[scalar] = new_node(tuple(map(form_of, sums[scalar])))
    outputs = tuple(map(form_of, _terms(last)))
    return Function(default_names(trace.inputs), tuple(gates), outputs)


def _sums_that_are_read(
    trace: Trace, steps: Sequence[TraceStep], outputs: list[_Terms]
) -> dict[int, list[_Terms]]:
    """By scalar, the sums of which it is the largest. Partial sums are written into theirs."""
    sums: dict[int, list[_Terms]] = {}
    for step in steps:
        rows = _terms(step)
        for index in range(step.count):
            members = rows[index * step.members : (index + 1) * step.members]
            if members[0] and members[0][0][0] in trace.partial_sums:
                (start, factor), *rest = members[0]
                (terms,) = sums.pop(start)
                if factor != 1:
                    terms = [(scalar, factor * weight) for scalar, weight in terms]
                members = [terms + rest]
            sums[step.first + index] = [[], *members] if step.position.is_relu else members
    read = {scalar for terms in outputs for scalar, _ in terms}
    for reader in reversed(sums):
        if reader in read:
            read.update([scalar for terms in sums[reader] for scalar, _ in terms])
    return {scalar: members for scalar, members in sums.items() if scalar in read}


def _terms(step: TraceStep) -> list[_Terms]:
    rows: list[_Terms] = [[] for _ in range(step.count * step.members)]
    for part in step.entries:
        weights = objects(part.values)[part.codes].tolist()
        for row, scalar, weight in zip(
            part.rows.tolist(), part.sources.tolist(), weights, strict=True
        ):
            if weight:
                rows[row].append((scalar, weight))
    return rows
