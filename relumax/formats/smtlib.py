"""SMT-LIB 2: a claim, negated, so that `unsat` means that it holds. It is the .smt2 format."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from relumax import checker
from relumax.core.deadline import Deadline
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, Form, Q, subtract
from relumax.formats.statement import equality_json
from relumax.formats.storage import Storage, Written


def write(network: Network, path: Path, storage: Storage) -> Written:
    equality = storage.claim.about(network)
    claim = checker.Checker(Q).claim(equality_json(equality, Deadline()))
    what = "the maximum of its inputs" if equality.is_about_max else "its source"
    nodes = dict(enumerate(claim.nodes, claim.variables))
    lines = [
        f"; unsat: on all real inputs, the network equals {what}.",
        f"; The inputs are x0 to x{claim.variables - 1}.",
        "(set-logic QF_LRA)",
        *not_all_zero(map(subtract, claim.left, claim.right), claim.variables, nodes, []),
        "(check-sat)",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    return Written(network)


def not_all_zero(
    forms: Iterable[Form], variables: int, maxima: Mapping[int, list[Form]], domain: list[Form]
) -> Iterator[str]:
    """The commands that ask for a point of the domain where one of the forms is not zero. Thing i
    is called xi, and each of the `maxima` reads only those before it."""
    yield from (f"(declare-const x{variable} Real)" for variable in range(variables))
    yield from (f"(assert (>= {_linear(form)} 0.0))" for form in domain)
    for thing, members in maxima.items():
        yield _maximum(f"x{thing}", list(map(_linear, members)))
    zeros = [f"(= {_linear(form)} 0.0)" for form in forms]
    yield f"(assert (not {joined('and', zeros)}))"


def _linear(form: Form) -> str:
    return joined("+", [_term(thing, c) for thing, c in form.items()] or ["0.0"])


def _term(thing: int, coefficient: Q) -> str:
    number = f"{abs(coefficient.numerator)}.0"
    if coefficient.denominator > 1:
        number = f"(/ {number} {coefficient.denominator}.0)"
    if coefficient < 0:
        number = f"(- {number})"
    if thing == CONSTANT:
        return number
    return f"x{thing}" if coefficient == 1 else f"(* {number} x{thing})"


def joined(operator: str, terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({operator} {' '.join(terms)})"


def _maximum(name: str, members: list[str]) -> str:
    """The commands that give it this name."""
    if len(members) == 1:
        return f"(define-fun {name} () Real {members[0]})"
    if len(members) == 2:
        fact = f"(= {name} (let ((a {members[0]}) (b {members[1]})) (ite (> a b) a b)))"
    else:  # it is at least every member, and no more than some member
        above_all = " ".join(f"(>= {name} {member})" for member in members)
        below_one = joined("or", [f"(<= {name} {member})" for member in members])
        fact = f"(and {above_all} {below_one})"
    return f"(declare-const {name} Real)\n(assert {fact})"
