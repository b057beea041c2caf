"""From a trace to a function that has a gate for each number that a runtime computes."""

from collections import Counter

from relumax.core.affine import objects
from relumax.core.function import Function
from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, Form, Q
from relumax.formats.onnx.trace import Trace, TraceStep, Variable

_Terms = list[tuple[int, Q]]
"""A sum of scalars times weights, in which a scalar may occur more than once."""


def as_gates(trace: Trace, output: Variable) -> Function:
    """No two terms of a sum are merged, so its form shows how much it can round."""
    trace.sum((output, ONE))
    *steps, last = trace.steps
    outputs = _terms(last)
    read = {scalar for terms in outputs for scalar, _ in terms}
    sums: dict[int, list[_Terms]] = {}  # by scalar that is read, those of which it is the largest
    for step in reversed(steps):
        rows = _terms(step)
        for index, scalar in enumerate(step.ids.tolist()):
            if scalar in read:
                members = rows[index * step.members : (index + 1) * step.members]
                sums[scalar] = [[], *members] if step.position.is_relu else members
                read.update([source for terms in members for source, _ in terms])

    inputs = len(trace.inputs)
    gates: list[tuple[Form, ...]] = []
    nodes = {scalar: scalar for scalar in range(CONSTANT, inputs)}
    copies: dict[tuple[int, int], int] = {}

    def new_node(gate: tuple[Form, ...]) -> int:
        gates.append(gate)
        return inputs + len(gates) - 1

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
    forms = tuple(map(form_of, outputs))
    return Function(default_names(inputs), tuple(gates), forms)


def _terms(step: TraceStep) -> list[_Terms]:
    rows: list[_Terms] = [[] for _ in range(len(step.ids) * step.members)]
    for part in step.entries:
        terms = zip(part.sources.tolist(), objects(part.values)[part.codes].tolist(), strict=True)
        for row, term in zip(part.rows.tolist(), terms, strict=True):
            if term[1]:
                rows[row].append(term)
    return rows
