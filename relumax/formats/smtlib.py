"""SMT-LIB 2: exact terms, and the .smt2 format. That is the claim about a network, negated, so
`unsat` means that it holds."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from relumax.core.network import Network
from relumax.core.rational import CONSTANT, Q
from relumax.formats.storage import Storage, Written


def write(network: Network, path: Path, storage: Storage) -> Written:
    equality = storage.claim.about(network)
    source = equality.right if isinstance(equality.right, Network) else None
    inputs = [f"x{i}" for i in range(network.inputs)]
    what = "the function g" if source else "the maximum of its inputs"
    lines = [f"; unsat: on all real inputs, the network f equals {what}.", "(set-logic QF_LRA)"]
    lines += [f"(declare-const {name} Real)" for name in inputs]
    lines += _definitions(network, "f")
    if source:
        lines += _definitions(source, "g")
        claim = joined("and", [f"(= f{i} g{i})" for i in range(network.outputs)])
    else:
        claim = is_maximum("f0", inputs)
    lines += [f"(assert (not {claim}))", "(check-sat)"]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    return Written(network)


def _definitions(network: Network, name: str) -> Iterator[str]:
    """The outputs are name0, name1, ...; the values before them are name_layer_factor_row."""
    read = "x"
    for index, layer in enumerate(network.undivided().layers):
        for position, factor in enumerate(layer.factors):
            ends = position == len(layer.factors) - 1
            own = name if ends and index == network.depth else f"{name}_{index + 1}_{position}_"
            for row, form in enumerate(factor.rows()):
                floor = ["0.0"] if ends and index < network.depth else []
                yield maximum(f"{own}{row}", [linear(form, read), *floor])
            read = own


def number(value: Q) -> str:
    size = f"{abs(value.numerator)}.0"
    text = size if value.denominator == 1 else f"(/ {size} {value.denominator}.0)"
    return f"(- {text})" if value < 0 else text


def linear(form: Mapping[int, Q], prefix: str) -> str:
    """Variable i is called `prefix` followed by i."""
    if not form:
        return "0.0"
    return joined("+", [_term(coefficient, i, prefix) for i, coefficient in form.items()])


def _term(coefficient: Q, variable: int, prefix: str) -> str:
    if variable == CONSTANT:
        return number(coefficient)
    if coefficient == 1:
        return f"{prefix}{variable}"
    return f"(* {number(coefficient)} {prefix}{variable})"


def joined(operator: str, terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({operator} {' '.join(terms)})"


def is_maximum(name: str, members: list[str]) -> str:
    """The maximum is at least every member, and no more than some member."""
    above_all = " ".join(f"(>= {name} {member})" for member in members)
    below_one = joined("or", [f"(<= {name} {member})" for member in members])
    return f"(and {above_all} {below_one})"


def maximum(name: str, members: list[str]) -> str:
    """The commands that give it this name."""
    if len(members) == 1:
        return f"(define-fun {name} () Real {members[0]})"
    if len(members) == 2:
        fact = f"(= {name} (let ((a {members[0]}) (b {members[1]})) (ite (> a b) a b)))"
    else:
        fact = is_maximum(name, members)
    return f"(declare-const {name} Real)\n(assert {fact})"
