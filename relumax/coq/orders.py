"""The order check, which Coq runs as a program that `library.ORDERS` proves right."""

from relumax.checker import Form, Proof, substitute
from relumax.coq.library import ORDERS
from relumax.coq.script import Script, nested, too_large, variable

_MAX_NUMBERS = 7  # 5,040 orders; each further number multiplies the time by eight or more


def by_orders(script: Script, proof: Proof) -> list[str] | None:
    """For each output, a tactic for left - right = 0. None if a maximum reads a hinge."""
    claim = proof.claim
    n = claim.variables
    values, arguments = proof._in_maxima()
    for members in claim.nodes:
        if len(members) > 1 and any(substitute(m, values).keys() & arguments for m in members):
            return None
    masks = {mask for form in (*values.values(), *arguments.values()) for mask in form}
    reads_zero = any(mask >= 1 << n for mask in masks)
    numbers = n + 1 if reads_zero else n
    if numbers > _MAX_NUMBERS:
        raise too_large(f"Coq would check all orders of {numbers} numbers, past {_MAX_NUMBERS}")

    script.include(ORDERS)
    names = [f"(Var {i})" for i in range(n)]
    for members in claim.nodes:
        body = nested("Max", [_expression(member, names) for member in members])
        names.append(script.fresh("expr"))
        script.write(f"Definition {names[-1]} := {body}.")
    cases = script.fresh("cases")
    script.write(f"Definition {cases} := {_cases(list(range(numbers)), {})}.")
    inputs = "; ".join(map(variable, range(n)))
    return [
        f"refine (by_orders [{inputs}] {cases}\n"
        f"  (Sub {_expression(left, names)} {_expression(right, names)}) _);\n"
        "  vm_cast_no_check (eq_refl true)"  # Qed runs it, so that it is run only once
        for left, right in zip(claim.left, claim.right, strict=True)
    ]


def _expression(form: Form, names: list[str]) -> str:
    """Its value in Coq is what `form_text` writes, symbol for symbol."""
    text = ""
    for thing, coefficient in form.items():
        size, term = abs(coefficient), names[thing]
        if size != 1:
            term = f"(Mul ({size.numerator} # {size.denominator}) {term})"
        if text:
            text = f"(Add {text} {term})" if coefficient > 0 else f"(Sub {text} {term})"
        else:
            text = term if coefficient > 0 else f"(Opp {term})"
    return text or "Zero"


def _cases(lowest: list[int], above: dict[int, list[int]]) -> str:
    """Comparisons that end in each order once. Any of `lowest` may be the least number that is
    left, and `above` lists those that a number has been found to be below."""
    if not lowest:
        return "Done"
    if len(lowest) == 1:
        return _cases(above.get(lowest[0], []), above)
    i, j, *rest = lowest
    first = _cases([*rest, j], above | {j: [*above.get(j, []), i]})
    second = _cases([*rest, i], above | {i: [*above.get(i, []), j]})
    return f"(Either {i} {j} {first} {second})"
