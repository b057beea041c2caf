"""Follows the checker through a certificate, and writes a Coq lemma for each thing that it does.

Nothing here is trusted: a reader needs only the statement at the top of the file, and Coq.
"""

from dataclasses import dataclass, replace
from typing import Any

from relumax import checker
from relumax.checker import CONSTANT, Form, Theorem, add, closure, minus, substitute
from relumax.coq.cells import Splitting
from relumax.coq.library import MAXIMA
from relumax.coq.maxima import MaximaTactics
from relumax.coq.orders import by_orders
from relumax.coq.script import (
    REMEDY,
    Known,
    Script,
    form_text,
    is_bare,
    linear,
    nested,
    too_large,
    variable,
)
from relumax.core.errors import Refusal
from relumax.core.rational import ONE, Q

Json = dict[str, Any]

_MAX_WEIGHTS = 50_000  # three times those of max of 245, for which coqc needs minutes
_MAX_BOX_VARIABLES = 7  # splitting starts from a box's corners, in time cubic in their number

_HEAD = """\
(* Written by relumax. Check it with coqc: the theorem at the end says that `claim` holds. *)

Require Import Reals.
Local Open Scope R_scope.

(* The inputs are x.[1], x.[2], ..., in the order of the variables. *)
Definition input := positive -> R.
Notation "x .[ i ]" := (x i%positive) (at level 2, only parsing).
"""
_IMPORTS = """
(* The statement ends here. *)

Require Import List QArith Qreals Lra.
Import ListNotations.
Local Open Scope R_scope.
"""


def coq_text(certificate: Json) -> str:
    """A Coq file that proves the claim of a certificate which the checker has accepted."""
    if certificate["left"].get("average_over"):
        cause = "a Coq proof of an identity that is averaged over a group"
        raise Refusal("no construction here", cause, REMEDY)
    if "cells" in certificate["right"]:
        cause = "a Coq proof about a function that is given by regions or points"
        raise Refusal("no construction here", cause, REMEDY)
    nodes = [*certificate["left"]["nodes"], *certificate["right"]["nodes"]]
    weights = sum(len(form) for members in nodes for form in members)
    if weights > _MAX_WEIGHTS:
        raise too_large(f"a Coq proof about {weights:,} weights; the limit is {_MAX_WEIGHTS:,}")

    translation = _Translation()
    script = translation.script
    script.write(_HEAD)
    statement = translation.state(certificate, "")
    script.write(_IMPORTS)
    script.write(MAXIMA)
    try:
        tactic = translation.prove(statement, certificate["steps"])
    except RecursionError:
        raise too_large("a Coq proof of this claim would be nested too deeply") from None
    script.write(f"\nTheorem equal : claim.\nProof. {tactic}. Qed.\n\nPrint Assumptions equal.")
    return script.text()


@dataclass(frozen=True)
class _Statement:
    name: str
    claim: Theorem
    nodes: list[str]
    """The names of their definitions."""

    def text(self, form: Form, point: str = "x") -> str:
        n = self.claim.variables

        def name(thing: int) -> str:
            return variable(thing, point) if thing < n else f"{self.nodes[thing - n]} {point}"

        return form_text(form, name)

    def define(self, script: Script, name: str, members: list[Form]) -> None:
        script.define(name, nested("Rmax", list(map(self.text, members))))
        self.nodes.append(name)

    def domain(self) -> tuple[str, ...]:
        return tuple(f"0 <= {self.text(form)}" for form in self.claim.domain)


class _Translation:
    def __init__(self) -> None:
        self.script, self.checker = Script(), checker.Checker(Q)
        self.lemmas: list[_Statement] = []

    def state(self, entry: Json, prefix: str) -> _Statement:
        claim = self.checker.claim(entry)
        statement = _Statement(f"{prefix}claim", claim, [])
        nodes = iter(claim.nodes)
        for side in "left", "right":
            for number in range(1, len(entry[side]["nodes"]) + 1):
                statement.define(self.script, f"{prefix}{side}_{number}", next(nodes))
        pairs = zip(claim.left, claim.right, strict=True)
        equations = " /\\\n  ".join(f"{statement.text(a)} = {statement.text(b)}" for a, b in pairs)
        domain = " /\\\n  ".join(statement.domain())
        body = f"{domain} ->\n  {equations}" if domain else equations
        self.script.write(f"\nDefinition {statement.name} := forall x : input,\n  {body}.")
        return statement

    def prove(self, statement: _Statement, steps: list[Json]) -> str:
        proof = _ProofScript(self, statement)
        for step in steps:
            proof.take(step)
        return proof.conclusion()

    def lemma(self, step: Json) -> None:
        statement = self.state(step, f"{self.script.fresh('lemma')}_")
        tactic = self.prove(statement, step["steps"])
        self.script.write(f"Lemma {statement.name}_holds : {statement.name}.")
        self.script.write(f"Proof. {tactic}. Qed.\n")
        self.lemmas.append(statement)


class _NodeFacts:
    """The twin of `checker.Sweep`, for a statement's nodes at a point."""

    def __init__(
        self, maxima: MaximaTactics, statement: _Statement, point: str, inputs: list[Known]
    ) -> None:
        self.maxima, self.statement, self.point = maxima, statement, point
        self.nodes = list(statement.claim.nodes)
        self.forms = {CONSTANT: {CONSTANT: ONE}} | {i: k.form for i, k in enumerate(inputs)}
        self.facts = {CONSTANT: ()} | {i: known.facts for i, known in enumerate(inputs)}

    def value(self, form: Form) -> Known:
        n = self.statement.claim.variables

        def missing(node: int) -> list[int]:
            return [t for member in self.nodes[node - n] for t in member if t not in self.forms]

        for node in sorted(closure((t for t in form if t not in self.forms), missing)):
            value, tactic = self.maxima.maximum(list(map(self._known, self.nodes[node - n])))
            name = self.statement.nodes[node - n]
            equation = f"{name} {self.point} = {self.maxima.text(value)}"
            self.forms[node] = value
            self.facts[node] = (self.maxima.script.fact(equation, f"unfold {name}; {tactic}"),)
        return self._known(form)

    def _known(self, form: Form) -> Known:
        facts = tuple(fact for thing in form for fact in self.facts[thing])
        term = self.statement.text(form, self.point)
        return self.maxima.reduced(Known(term, substitute(form, self.forms), facts, is_bare(form)))


class _ProofScript:
    """The twin of `checker.Proof`."""

    def __init__(self, translation: _Translation, statement: _Statement) -> None:
        self.translation, self.script, self.claim = translation, translation.script, statement.claim
        # Terms are added to the nodes of this copy.
        self.statement = replace(statement, nodes=list(statement.nodes))
        self.plain = checker.Proof(translation.checker, self.claim)
        self.maxima = MaximaTactics(self.script, self.plain.atoms)
        inputs = [Known(variable(i), {i: ONE}) for i in range(self.claim.variables)]
        self.sweep = _NodeFacts(self.maxima, self.statement, "x", inputs)
        self._differences: list[Known] = []

    def take(self, step: Json) -> None:
        match step["step"]:
            case "lemma":
                self.translation.lemma(step)
            case "term":
                members = self._forms(step["of"])
                self.statement.define(self.script, self.script.fresh("term"), members)
                self.sweep.nodes.append(members)
            case "instance":
                self._instance(step)
            case "orders":
                self._orders()
            case "cells" | "walls":
                self._cells()
            case other:
                cause = f"a Coq proof of the step {other!a:.20}"
                raise Refusal("no construction here", cause, REMEDY)

    def conclusion(self) -> str:
        tactics = [linear(known.facts) for known in self._reduced_differences()]
        tactic = tactics.pop()
        for earlier in reversed(tactics):
            tactic = f"split; [{earlier} | {tactic}]"
        if self.claim.domain:
            return f"intros x domain; {tactic}"
        return f"intros x; {tactic}"

    def _reduced_differences(self) -> list[Known]:
        if not self._differences:
            pairs = zip(self.claim.left, self.claim.right, strict=True)
            self._differences = [self.sweep.value(minus(left, right)) for left, right in pairs]
        self._differences = list(map(self.maxima.reduced, self._differences))
        return self._differences

    def _instance(self, step: Json) -> None:
        lemma = self.translation.lemmas[step["lemma"]]
        arguments = list(map(self.sweep.value, self._forms(step["arguments"])))
        name = self.script.fresh("point")
        point = f"({name} x)"
        texts = [self.maxima.text(argument.form) for argument in arguments]
        cases = " | ".join(f"{i}%positive => {text}" for i, text in enumerate(texts, 1))
        self.script.define(name, f"fun i : positive => match i with {cases} | _ => 0 end")
        inputs = [
            Known(text, argument.form, (f"eq_refl : {point}.[{i}] = {text}",))
            for i, (text, argument) in enumerate(zip(texts, arguments, strict=True), 1)
        ]
        inner = _NodeFacts(self.maxima, lemma, point, inputs)
        zero = inner.value(minus(lemma.claim.left[0], lemma.claim.right[0]))
        tactic = linear([f"{lemma.name}_holds {point}", *zero.facts])
        fact = self.script.fact(f"{self.maxima.text(zero.form)} = 0", tactic)
        if "times" in step:
            differences = self._differences or self._reduced_differences()
            output = step.get("output", 0)
            old = differences[output]
            form = add(dict(old.form), zero.form, Q(step["times"]))
            differences[output] = Known(old.term, form, (*old.facts, fact))
        else:
            self.maxima.learn(zero.form, fact)

    def _orders(self) -> None:
        tactics = by_orders(self.script, self.plain)
        if tactics is None:
            self._cells()
            return
        self._differences = []
        for left, right, tactic in zip(self.claim.left, self.claim.right, tactics, strict=True):
            term = f"({self.statement.text(left)}) - ({self.statement.text(right)})"
            self._differences.append(Known(term, {}, (self.script.fact(f"{term} = 0", tactic),)))

    def _cells(self) -> None:
        for output, known in enumerate(self._reduced_differences()):
            if not known.form:
                continue
            axes = self.plain.axes(known.form)
            if self.claim.domain and len(axes) - 1 > _MAX_BOX_VARIABLES:
                raise too_large(f"Coq would split a box in over {_MAX_BOX_VARIABLES} variables")
            splitting = Splitting(self.maxima, axes)
            whole = splitting.cell(self.statement.domain(), self.plain.domain(axes))
            inside = "domain" if self.claim.domain else "I"
            fact = f"{splitting.vanishes(known.form, whole)} x {inside}"
            self._differences[output] = Known(known.term, {}, (*known.facts, fact))

    def _forms(self, entries: Any) -> list[Form]:
        things = self.claim.variables + len(self.sweep.nodes)
        return self.translation.checker.forms(entries, things)
