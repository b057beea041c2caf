"""Recovering the maxima and minima that a network has spelled as ReLUs.

Once ReLU(-v) is written as ReLU(v) - v, every carry cancels, and a pair leaves one hinge however
it was encoded. Then, from the outputs down,

    rest + c ReLU(v) = max(rest, rest + c v) for c > 0, and their minimum for c < 0.

That holds for any network. In a lattice the two sides are the pair's own arguments, so a hinge is
opened about once; in other networks the forms double with each hinge, and we give up.
"""

from relumax.core.circuit import Circuit, Items
from relumax.core.function import Function, Program
from relumax.core.rational import CONSTANT, ONE, Form, add_to, substitute, subtract
from relumax.polyhedra.budget import PRODUCTS_PER_STEP, Budget

# A pair has two sides, and pairs with parallel differences share a hinge, which is opened for each.
_FORMS_PER_COMPARISON = 4


def recovered(function: Function, budget: Budget) -> Function | None:
    """The same function as nested maxima and minima of affine pieces, if that is about as short."""
    d = function.dimension
    circuit, outputs = _in_hinges(function, budget)
    comparisons = sum(len(gate) - 1 for gate in function.gates)
    items = Items()
    roots = [items.number(form) for form in outputs]
    sides: dict[int, tuple[int, int]] = {}
    for item, form in enumerate(items.forms):  # the list grows as we go
        if item > len(roots) + _FORMS_PER_COMPARISON * comparisons:
            return None
        budget.spend(1 + len(form) // PRODUCTS_PER_STEP)
        hinge = _last(form)
        if hinge >= d:
            rest = {node: c for node, c in form.items() if node != hinge}
            other = dict(rest)
            add_to(other, circuit.hinges[hinge], form[hinge])
            sides[item] = items.number(rest), items.number(other)

    program = Program(function.variables)
    values = dict(enumerate(items.forms))
    for item in sorted(sides, key=lambda item: _last(items.forms[item])):
        form = items.forms[item]
        extreme = program.maximum if form[_last(form)] > 0 else program.minimum
        values[item] = extreme(values[side] for side in sides[item])
    return program.function([values[root] for root in roots])


def _last(form: Form) -> int:
    return max(form, default=CONSTANT)


def _in_hinges(function: Function, budget: Budget) -> tuple[Circuit, list[Form]]:
    """All in one layer of a circuit, which so has one hinge for all multiples of an argument."""
    circuit = Circuit(function.dimension)
    values = {node: {node: ONE} for node in range(CONSTANT, function.dimension)}
    for node, gate in enumerate(function.gates, function.dimension):
        budget.spend(sum(len(values[read]) for form in gate for read in form) // PRODUCTS_PER_STEP)
        largest, *others = (substitute(form, values) for form in gate)
        for other in others:
            budget.spend(1 + len(largest) // PRODUCTS_PER_STEP)
            gain = subtract(other, largest)
            is_carry = circuit.is_nonnegative(gain)
            add_to(largest, gain if is_carry else circuit.relu(gain, layer=1))
        values[node] = largest
    return circuit, [substitute(form, values) for form in function.outputs]
