"""The proof of one statement, in the words of `library.py`.

Variables, nodes and atoms are all *things* there, numbered in the order in which they arise. A
*given* is an equation between them that holds by definition, by a lemma, or by arithmetic. From
those follow *zeros*, which are forms that vanish; and a *rule* is a zero that removes one thing.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

from relumax.checker import CONSTANT, Atoms, Form, add, closure, minus
from relumax.coq.statement import definition, form_text, maximum_text
from relumax.core.errors import Refusal
from relumax.core.rational import ONE, Q

REMEDY = "Write the certificate as .json, which relumax's own checker reads."
_MAX_CHARACTERS = 12_000_000  # past this, coqc needs many minutes and gigabytes
_SHIFT = 2  # Coq numbers things from 1, which is the constant


def limit(number: int, most: int, what: str) -> None:
    if number > most:
        raise Refusal("too large", f"a Coq proof of this needs over {most:,} {what}", REMEDY)


class Script:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.characters = 0
        self._numbers = count(1)

    def fresh(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"


class Derivation:
    def __init__(self, script: Script, atoms: Atoms, names: list[str]) -> None:
        """`names` are those of the definitions that the statement has made."""
        self.script, self.atoms, self._names = script, atoms, names
        self._table = script.fresh("things")
        self.no_rules = self.rules = f"(@no_rules ({self._table} x))"
        self.terms: dict[int, str] = {}
        self.members: dict[int, list[Form]] = {}
        self._latest = CONSTANT
        self._atom_things = {i: i for i in range(CONSTANT, atoms.variables)}
        self._definitions: dict[int, str] = {}
        self._sentences: list[str] = []

    def say(self, sentence: str) -> None:
        self._sentences.append(sentence)
        self.script.characters += len(sentence)
        limit(self.script.characters, _MAX_CHARACTERS, "characters")

    def write(self, hypotheses: str) -> None:
        """Coq compares a thing with its definition, and must unfold nothing else before that."""
        table = lookup({thing + _SHIFT: term for thing, term in self.terms.items()})
        self.script.lines += [
            definition(self._table, table),
            f"Strategy 1 [input {' '.join(self._names)}].",
            f"Section about_{self._table}.\nContext {hypotheses}.",
            *self._sentences,
            f"End about_{self._table}.\n",
        ]

    # ---- Things ----

    def thing(self, term: str, members: list[Form]) -> int:
        """The variables come first. Numbers before a large maximum stay free for its parts."""
        self._latest += max(len(members) - 1, 1)
        self.terms[self._latest], self.members[self._latest] = term, members
        return self._latest

    def named(self, stem: str, body: str) -> str:
        self._names.append(self.script.fresh(stem))
        self.script.lines.append(definition(self._names[-1], body))
        return f"{self._names[-1]} x"

    def maximum(self, members: list[Form]) -> int:
        return self.thing(self.named("maximum", maximum_text(members, self.terms)), members)

    def members_of(self, atom: int) -> list[Form]:
        return [dict(member) for member in sorted(self.atoms.members[atom])]

    def in_things(self, form: Form) -> Form:
        """Of a form in atoms. An atom is defined when it is first needed."""
        for atom in sorted(closure(form, self._undefined_below) - self._atom_things.keys()):
            members = [renamed(member, self._atom_things) for member in self.members_of(atom)]
            self._atom_things[atom] = self.maximum(members)
        return renamed(form, self._atom_things)

    def _undefined_below(self, atom: int) -> Iterable[int]:
        return () if atom in self._atom_things else chain(*self.members_of(atom))

    # ---- Givens ----

    def given(self, form: Form, members: list[Form], tactic: str = "defined") -> str:
        """That the form is the maximum of the members."""
        first, *others = map(form_data, members)
        name = self._lemma("equation", f"{form_data(form)} {first} {listed(others)}", tactic)
        return f"(Given {name})"

    def not_positive(self, affine: Form) -> str:
        """By linear arithmetic, from the hypotheses."""
        text = form_text(affine, self.terms)
        return self.given({}, [{}, affine], f"exact (eq_sym (Rmax_left 0 ({text}) ltac:(lra)))")

    def _definition(self, thing: int) -> str:
        if thing not in self._definitions:
            self._definitions[thing] = self.given({thing: ONE}, self.members[thing])
        return self._definitions[thing]

    def _lemma(self, kind: str, arguments: str, tactic: str) -> str:
        name = self.script.fresh(kind)
        self.say(f"Lemma {name} : @{kind} ({self._table} x) {arguments}.\nProof. {tactic}. Qed.")
        return name

    # ---- Zeros and rules ----

    def zero(self, form: Form, tactic: str) -> str:
        return self._lemma("vanishing", form_data(form), tactic)

    def by_rules(self, left: Form, right: Form, zeros: Iterable[tuple[Q, str]]) -> str:
        """A term for left = right, with a hole for running the check that the rules leave nothing
        of their difference, once these multiples of zeros are added."""
        added = listed(f"(({times})%Q, zero_of {zero})" for times, zero in zeros)
        return f"by_rules {self.rules} {added} {form_data(left)} {form_data(right)} _"

    def by_opening(self, zero: Form, given: str, *lists: Sequence[str]) -> str:
        """The lists are the openings of the given, those of the zero, and what is not positive."""
        arguments = " ".join(map(listed, lists or ([], [], [])))
        return self.zero(zero, f"apply (by_opening {self.rules} {given} {arguments}); run")

    def by_cases(self, zero: Form) -> str:
        """Coq is given all that the form reads, as maxima of two."""
        givens = []
        reads = closure(zero, lambda thing: chain(*self.members.get(thing, ())))
        for thing in sorted(filter(self.members.get, reads)):
            members = self.members[thing]
            for part in range(thing - len(members) + 2, thing):
                self.terms[part] = self.named("maximum", maximum_text(members[-2:], self.terms))
                givens.append(self.given({part: ONE}, members[-2:]))
                members = [*members[:-2], {part: ONE}]
            givens.append(self.given({thing: ONE}, members))
        return self.zero(zero, f"apply (@by_cases ({self._table} x) {listed(givens)}); run")

    def learn(self, thing: int, times: Q, zero: str) -> None:
        """That multiple of the zero has -1 times the thing."""
        earlier, self.rules = self.rules, self.script.fresh("rules")
        self.say(f"Definition {self.rules} := learnt {earlier} {thing + _SHIFT} ({times}) {zero}.")

    def rewrite(
        self, thing: int, members: list[Form], value: Form, signs: Sequence[str] = ()
    ) -> None:
        """The rule that a thing has this value. Its members, here in atoms, are opened round after
        round as by `Atoms.maximum`. They are then those of the value's own atom, but for any that
        the `signs` show to be below another."""
        openings: list[str] = []
        while True:
            read = set().union(*members)
            common = add({}, {t: min(member.get(t, 0) for member in members) for t in read})
            inner = [self._only_atom(minus(member, common)) for member in members]
            if not any(inner):
                break
            openings += map(self._opening, inner)
            members = list(chain(*map(self._opened, members, inner)))
        own = self._opening(self._only_atom(minus(value, common)))
        zero = minus(self.in_things(value), {thing: ONE})
        proof = self.by_opening(zero, self._definition(thing), openings, [own], signs)
        self.learn(thing, ONE, proof)

    def _only_atom(self, form: Form) -> Form:
        atoms = self.atoms.within(form)
        return {atoms[0]: form[atoms[0]]} if len(atoms) == 1 else {}

    def _opening(self, inner: Form) -> str:
        if not inner:
            return "Keep"
        [(thing, times)] = self.in_things(inner).items()
        return f"Open ({times}) {self._definition(thing)}"

    def _opened(self, member: Form, inner: Form) -> list[Form]:
        if not inner:
            return [member]
        [(atom, times)] = inner.items()
        return [add(minus(member, inner), part, times) for part in self.members_of(atom)]


def renamed(form: Form, things: Mapping[int, int]) -> Form:
    return {things[thing]: coefficient for thing, coefficient in form.items()}


def listed(items: Iterable[str]) -> str:
    return f"[{'; '.join(items)}]"


def form_data(form: Form) -> str:
    return listed(f"term {t + _SHIFT} ({c.numerator}) {c.denominator}" for t, c in form.items())


def lookup(terms: Mapping[int, str]) -> str:
    cases = "".join(f"\n  | {number}%positive => {term}" for number, term in terms.items())
    return f"fun i : positive => match i with{cases}\n  | _ => 0 end"
