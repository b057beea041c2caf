"""A ReLU changes nothing in a sum of values that are never negative, so one neuron carries it."""

from relumax.core.rational import CONSTANT, ONE, Form, add_to, scale
from relumax.proving.draft import Draft, Maximum


def _sum_of_two(max: Maximum, a: Form, b: Form) -> tuple[Form, Form]:
    total = max({}, a) | max({}, b)
    return max({}, total), total


def settle_sign(draft: Draft, gate: int) -> None:
    """If the gate is the ReLU of such a sum, or of its negative, add the rules that say so."""
    members = draft.members(gate)
    if len(members) != 2 or {} not in members:
        return
    argument = members[0] or members[1]
    if all(c < 0 for c in argument.values()):
        argument = scale(argument, -ONE)
    partial: Form = {}
    for thing, coefficient in _in_relus(draft, argument).items():
        if partial:
            draft.use(_sum_of_two, partial, {thing: coefficient})
        partial[thing] = coefficient
    draft.state()


def _in_relus(draft: Draft, form: Form) -> Form:
    """The form as a positive combination of ReLUs and the constant; empty if it is not one."""
    total: Form = {}
    pending = dict(form)
    while pending:
        thing = max(pending)
        coefficient = pending.pop(thing)
        if coefficient < 0 or 0 <= thing < draft.variables:
            return {}
        if thing == CONSTANT or {} in draft.members(thing):
            total[thing] = coefficient
        elif len(draft.members(thing)) == 1:
            add_to(pending, draft.members(thing)[0], coefficient)
        else:
            return {}
    return total
