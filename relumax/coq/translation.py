"""Follows the checker through a certificate, and says how Coq can check each thing that it does.

Nothing here is trusted: a reader needs only the statement at the top of the file, and Coq.
"""

from dataclasses import dataclass

from relumax import checker
from relumax.checker import CONSTANT, Form, add, minus
from relumax.coq.cells import Splitting
from relumax.coq.derivation import REMEDY, Derivation, Script, limit, lookup, renamed
from relumax.coq.library import LIBRARY
from relumax.coq.statement import Statement, form_text, nested
from relumax.core.errors import Refusal
from relumax.core.rational import ONE, Q
from relumax.formats.statement import Json

_MAX_WEIGHTS = 50_000  # three times those of max of 245, for which coqc needs minutes
_MAX_ORDERED = 7  # 5,040 orders; each further variable multiplies the time by eight or more


def coq_text(certificate: Json) -> str:
    """A Coq file that proves the claim of a certificate which the checker has accepted."""
    if certificate["left"].get("average_over"):
        raise _unknown("of an identity that is averaged over a group")
    if "cells" in certificate["right"]:
        raise _unknown("about a function that is given by regions or points")
    nodes = [*certificate["left"]["nodes"], *certificate["right"]["nodes"]]
    limit(sum(len(form) for members in nodes for form in members), _MAX_WEIGHTS, "weights")

    script, reader = Script(), checker.Checker(Q)
    statement = Statement(reader.claim(certificate), "")
    script.lines += [statement.text(), LIBRARY]
    try:
        _Translation(script, reader, statement, []).write(certificate["steps"])
    except RecursionError:
        raise _unknown("with cells that are nested so deeply") from None
    theorem = "Theorem equal : claim.\nProof. exact holds. Qed.\n\nPrint Assumptions equal.\n"
    return "\n".join([*script.lines, theorem])


def _unknown(what: str) -> Refusal:
    return Refusal("no construction here", f"a Coq proof {what}", REMEDY)


@dataclass(frozen=True)
class _Place:
    """A statement's nodes at one point."""

    sweep: checker.Sweep
    things: dict[int, int]
    """For each of its variables and nodes, its number in the derivation."""


class _Translation:
    """The twin of `checker.Proof`."""

    def __init__(
        self, script: Script, reader: checker.Checker, statement: Statement, lemmas: list[Statement]
    ) -> None:
        self.script, self.reader, self.statement, self.lemmas = script, reader, statement, lemmas
        self.claim, self.proof = statement.claim, checker.Proof(reader, statement.claim)
        self.derivation = Derivation(script, self.proof.atoms, statement.nodes)
        self.root = self._place(statement, "x", self.proof.sweep)
        self.differences: list[Form] = []
        self.added: list[list[tuple[Q, str]]] = [[] for _ in self.claim.left]
        """For each output, the multiples of zeros that the steps have added to its difference."""

    def write(self, steps: list[Json]) -> None:
        for step in steps:
            self._take(step)
        self._differences()
        things, domain = self.root.things, self.statement.domain()
        proofs = [
            self.derivation.by_rules(renamed(left, things), renamed(right, things), zeros)
            for left, right, zeros in zip(
                self.claim.left, self.claim.right, self.added, strict=True
            )
        ]
        self.derivation.say(f"Lemma {self.statement.prefix}holds : {self.statement.equations()}.")
        self.derivation.say(f"Proof using All. refine ({nested('conj', proofs)}); run. Qed.")
        self.derivation.write(f"(x : input) (domain : {domain})" if domain else "(x : input)")

    def _take(self, step: Json) -> None:
        match step["step"]:
            case "lemma":
                lemma = Statement(self.reader.claim(step), f"{self.script.fresh('lemma')}_")
                self.script.lines += lemma.definitions()
                _Translation(self.script, self.reader, lemma, self.lemmas).write(step["steps"])
                self.lemmas.append(lemma)
            case "term":
                members, things = self._forms(step["of"]), self.root.things
                term = self.derivation.maximum([renamed(member, things) for member in members])
                things[self.claim.variables + len(self.root.sweep.nodes)] = term
                self.root.sweep.nodes.append(members)
            case "instance":
                self._instance(step)
            case "orders":
                self._orders()
            case "cells" | "walls":
                self._cells()
            case other:
                raise _unknown(f"of the step {other!a:.20}")

    def _forms(self, entries: list[Json]) -> list[Form]:
        return self.reader.forms(entries, self.claim.variables + len(self.root.sweep.nodes))

    def _place(self, statement: Statement, point: str, sweep: checker.Sweep) -> _Place:
        things = {CONSTANT: CONSTANT}
        nodes = dict(enumerate(statement.claim.nodes, statement.claim.variables))
        for own, term in statement.terms(point).items():
            members = [renamed(member, things) for member in nodes.get(own, [])]
            things[own] = self.derivation.thing(term, members)
        return _Place(sweep, things)

    def _value(self, place: _Place, form: Form) -> Form:
        """The checker's, with a rule for each node that it has to rewrite."""
        sweep, known = place.sweep, len(place.sweep.values)
        found = sweep.value(form)
        for node in list(sweep.values)[known:]:
            members = list(map(sweep.value, sweep.nodes[node - sweep.first]))
            self.derivation.rewrite(place.things[node], members, sweep.values[node])
        return found

    def _differences(self) -> list[Form]:
        if not self.differences:
            pairs = zip(self.claim.left, self.claim.right, strict=True)
            self.differences = [self._value(self.root, minus(a, b)) for a, b in pairs]
        return self.differences

    def _instance(self, step: Json) -> None:
        derivation, atoms, lemma = self.derivation, self.proof.atoms, self.lemmas[step["lemma"]]
        stated = self._forms(step["arguments"])
        values = [self._value(self.root, form) for form in stated]
        arguments = [renamed(form, self.root.things) for form in stated]
        texts = {i: form_text(form, derivation.terms) for i, form in enumerate(arguments, 1)}
        point = f"({derivation.named('point', lookup(texts))})"
        sweep = checker.Sweep(atoms, values, lemma.claim.nodes, self.proof.tick)
        place = self._place(lemma, point, sweep)
        for variable, value in enumerate(values):
            derivation.members[place.things[variable]] = [arguments[variable]]
            derivation.rewrite(place.things[variable], [value], value)

        left, right = lemma.claim.left[0], lemma.claim.right[0]
        found = self._value(place, minus(left, right))
        holds = f"exact (eq_sym ({lemma.prefix}holds {point}))"
        given = derivation.given(renamed(right, place.things), [renamed(left, place.things)], holds)
        zero = derivation.by_opening(derivation.in_things(found), given)
        if "times" in step:
            output, times = step.get("output", 0), Q(step["times"])
            add(self._differences()[output], found, times)
            self.added[output].append((times, zero))
        elif atoms.within(found):
            atoms.learn(dict(found))
            atom = next(reversed(atoms.rules))
            [thing] = derivation.in_things({atom: ONE})
            derivation.learn(thing, -1 / found[atom], zero)

    def _orders(self) -> None:
        """On the nodes as they are stated, where the maxima that settle the order come first."""
        limit(self.claim.variables, _MAX_ORDERED, "variables in order")
        self.differences = [{} for _ in self.claim.left]
        for left, right, zeros in zip(self.claim.left, self.claim.right, self.added, strict=True):
            difference = renamed(minus(left, right), self.root.things)
            zeros[:] = [(-ONE, self.derivation.by_cases(difference))]

    def _cells(self) -> None:
        for form, zeros in zip(self._differences(), self.added, strict=True):
            axes = self.proof.axes(self.proof.atoms.reduced(form))
            splitting = Splitting(self.derivation, form, axes)
            zero = splitting.vanishes(self.proof.domain(axes), self.derivation.no_rules, {})
            zeros.append((-ONE, zero))
            form.clear()
