"""A claim as Coq states it, which is all that a reader has to believe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relumax.checker import CONSTANT, Form, Theorem

HEAD = """\
(* Written by relumax. Check it with coqc: the theorem at the end says that `claim` holds. *)

Require Import Reals.
Local Open Scope R_scope.

(* The inputs are x.[1], x.[2], ..., in the order of the variables. *)
Definition input := positive -> R.
Notation "x .[ i ]" := (x i%positive) (at level 2, only parsing).
"""

Terms = Mapping[int, str]
"""The Coq term for each thing."""


def form_text(form: Form, terms: Terms) -> str:
    text = ""
    for thing, coefficient in form.items():
        size = str(abs(coefficient))
        if thing == CONSTANT:
            term = size
        elif size == "1":
            term = terms[thing]
        else:
            term = f"{size} * {terms[thing]}"
        if text:
            text += f" + {term}" if coefficient > 0 else f" - {term}"
        else:
            text = term if coefficient > 0 else f"- ({term})"
    return text or "0"


def nested(function: str, arguments: Sequence[str]) -> str:
    """A binary function of many arguments, as in f (a) (f (b) (c))."""
    *earlier, last = arguments
    heads = (f"{function} {text if text == '0' else f'({text})'} (" for text in earlier)
    return "".join(heads) + last + ")" * len(earlier)


def maximum_text(members: Sequence[Form], terms: Terms) -> str:
    return nested("Rmax", [form_text(member, terms) for member in members])


def definition(name: str, body: str) -> str:
    return f"Definition {name} (x : input) := {body}."


@dataclass(frozen=True)
class Statement:
    claim: Theorem
    prefix: str
    """Of each name that it defines."""

    @property
    def nodes(self) -> list[str]:
        """The names of their definitions."""
        lefts = self.claim.first_right - self.claim.variables
        counts = {"left": lefts, "right": len(self.claim.nodes) - lefts}
        return [f"{self.prefix}{side}_{i + 1}" for side in counts for i in range(counts[side])]

    def terms(self, point: str = "x") -> dict[int, str]:
        variables = [f"{point}.[{i + 1}]" for i in range(self.claim.variables)]
        return dict(enumerate([*variables, *(f"{name} {point}" for name in self.nodes)]))

    def definitions(self) -> list[str]:
        terms = self.terms()
        bodies = (maximum_text(members, terms) for members in self.claim.nodes)
        return list(map(definition, self.nodes, bodies))

    def domain(self) -> str:
        terms = self.terms()
        return " /\\\n  ".join(f"0 <= {form_text(form, terms)}" for form in self.claim.domain)

    def equations(self) -> str:
        terms, pairs = self.terms(), zip(self.claim.left, self.claim.right, strict=True)
        return " /\\\n  ".join(f"{form_text(a, terms)} = {form_text(b, terms)}" for a, b in pairs)

    def text(self) -> str:
        hypothesis = f"{self.domain()} ->\n  " if self.claim.domain else ""
        claim = f"\nDefinition claim := forall x : input,\n  {hypothesis}{self.equations()}."
        return "\n".join([HEAD, *self.definitions(), claim, "\n(* The statement ends here. *)"])
