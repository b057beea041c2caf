"""The text of a Coq file: terms, and small lemmas that follow by linear arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from relumax.checker import CONSTANT, Form
from relumax.core.errors import Refusal

REMEDY = "Write the certificate as .json, which relumax's own checker reads."
_MAX_CHARACTERS = 12_000_000  # past this, coqc needs many minutes and gigabytes

Names = Callable[[int], str]
"""The Coq term for each thing."""


def too_large(cause: str) -> Refusal:
    return Refusal("too large", cause, REMEDY)


@dataclass(frozen=True)
class Known:
    """A term equals a form in variables and atoms, by linear arithmetic from these facts."""

    term: str
    form: Form
    facts: tuple[str, ...] = ()
    is_literal: bool = False
    """No arithmetic is needed: the term is the form as written, or its one fact says so."""


def is_bare(form: Form) -> bool:
    return list(form.values()) in ([], [1])


def variable(index: int, point: str = "x") -> str:
    return f"{point}.[{index + 1}]"


def form_text(form: Form, names: Names) -> str:
    text = ""
    for thing, coefficient in form.items():
        size = str(abs(coefficient))
        if thing == CONSTANT:
            term = size
        elif size == "1":
            term = names(thing)
        else:
            term = f"{size} * {names(thing)}"
        if text:
            text += f" + {term}" if coefficient > 0 else f" - {term}"
        else:
            text = term if coefficient > 0 else f"- ({term})"
    return text or "0"


def nested(function: str, terms: Sequence[str]) -> str:
    """A binary function of many terms, in halves so that the nesting stays shallow."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    halves = nested(function, terms[:middle]), nested(function, terms[middle:])
    return " ".join([function, *(half if half == "0" else f"({half})" for half in halves)])


def linear(facts: Iterable[str]) -> str:
    """The tactic for a goal that follows from these facts alone."""
    given = " ".join(f"({fact})" for fact in dict.fromkeys(facts))
    return f"generalize {given}; lra" if given else "lra"


class Script:
    """Everything in it is a function of the input x."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._characters = 0
        self._numbers = count(1)

    def text(self) -> str:
        return "\n".join(self._parts) + "\n"

    def write(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > _MAX_CHARACTERS:
            raise too_large(f"the Coq proof would have over {_MAX_CHARACTERS:,} characters")
        self._parts.append(text)

    def include(self, library: str) -> None:
        if library not in self._parts:
            self.write(library)

    def fresh(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"

    def define(self, name: str, body: str) -> None:
        self.write(f"Definition {name} (x : input) := {body}.")

    def fact(self, statement: str, tactic: str, cell: str | None = None) -> str:
        """The proof term of a new lemma. Within a cell, it reads the hypothesis `inside`."""
        name = self.fresh("fact")
        hypothesis = f" (inside : {cell} x)" if cell else ""
        self.write(f"Lemma {name} (x : input){hypothesis} : {statement}.\nProof. {tactic}. Qed.")
        return f"{name} x inside" if cell else f"{name} x"
