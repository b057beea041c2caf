"""The checker's atoms, with a Coq lemma for each maximum that is put in normal form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from relumax.checker import CONSTANT, Atoms, Form, Member, add, minus
from relumax.coq.script import Known, Script, form_text, linear, nested, variable
from relumax.core.rational import ONE


def key(form: Form) -> Member:
    return tuple(sorted(form.items()))


@dataclass
class Branch:
    """A member of a maximum. If it is opened at an atom, it is the maximum of its parts."""

    form: Form
    facts: tuple[str, ...] = ()
    is_literal: bool = False
    atom: int | None = None
    parts: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class Shift:
    """The map from t to offset + size * t."""

    offset: Form
    size: Any

    def undone(self, form: Form) -> Form:
        return add({}, minus(form, self.offset), 1 / self.size)


NO_SHIFT = Shift({}, ONE)
_UNSHIFTED = "apply unshifted; reflexivity"


class MaximaTactics:
    def __init__(self, script: Script, atoms: Atoms) -> None:
        self.script, self.atoms = script, atoms
        self._names: dict[int, str] = {}
        self._rule_facts: dict[int, str] = {}

    def members(self, atom: int) -> list[Form]:
        return [dict(member) for member in sorted(self.atoms.members[atom])]

    def name(self, thing: int) -> str:
        """An atom is defined when it is first named."""
        if thing < self.atoms.variables:
            return variable(thing)
        if thing not in self._names:
            body = self.max_text(self.members(thing))
            self._names[thing] = self.script.fresh("atom")
            self.script.define(self._names[thing], body)
        return f"{self._names[thing]} x"

    def text(self, form: Form) -> str:
        return form_text(dict(key(form)), self.name)

    def max_text(self, forms: Sequence[Form]) -> str:
        return nested("Rmax", list(map(self.text, forms)))

    def unfold(self, atom: int) -> str:
        return f"unfold {self.name(atom).removesuffix(' x')} at 1"

    def reduced(self, known: Known) -> Known:
        form, facts = dict(known.form), list(known.facts)
        while ruled := form.keys() & self.atoms.rules.keys():
            for atom in sorted(ruled):
                add(form, self.atoms.rules[atom], form.pop(atom, 0))
                facts.append(self._rule_facts[atom])
        return known if form == known.form else Known(known.term, form, tuple(facts))

    def learn(self, zero: Form, fact: str) -> None:
        self.atoms.learn(dict(zero))
        for atom in self.atoms.rules.keys() - self._rule_facts.keys():
            self._rule_facts[atom] = fact

    def maximum(self, members: Sequence[Known]) -> tuple[Form, str]:
        """The normal form, and a tactic that proves the maximum of the terms equal to it."""
        result = dict(self.atoms.maximum([member.form for member in members]))
        if len(members) == 1:
            return result, linear(members[0].facts)
        branches = [Branch(member.form, member.facts, member.is_literal) for member in members]
        shift = self._open(branches)
        if shift is None:
            return result, self.regrouped(branches, [result], {})
        [atom] = shift.undone(result)
        return result, self.regrouped(branches, self.members(atom), {}, shift, self.name(atom))

    def _open(self, leaves: list[Branch]) -> Shift | None:
        """Open them as `Atoms.maximum` does. None if they end up differing by constants alone."""
        while True:
            things = {thing for leaf in leaves for thing in leaf.form}
            least = {thing: min(leaf.form.get(thing, 0) for leaf in leaves) for thing in things}
            common = add({}, least)
            rests = [minus(leaf.form, common) for leaf in leaves]
            if set().union(*rests) <= {CONSTANT}:
                return None
            size = max(c for rest in rests for c in rest.values())
            is_normal = True
            for leaf, rest in zip(leaves, rests, strict=True):
                atoms = self.atoms.within(rest)
                if len(atoms) == 1:
                    leaf.atom = atom = atoms[0]
                    others = add(dict(leaf.form), {atom: rest[atom]}, -1)
                    for member in self.members(atom):
                        leaf.parts.append(Branch(add(dict(others), member, rest[atom])))
                    is_normal = is_normal and rest == {atom: size}
            if is_normal:
                return Shift(common, size)
            leaves = [part for leaf in leaves for part in leaf.parts or [leaf]]

    def regrouped(
        self,
        branches: Sequence[Branch],
        targets: Sequence[Form],
        winners: Mapping[Member, int],
        shift: Shift = NO_SHIFT,
        target_term: str | None = None,
        comparing: str = "lra",
    ) -> str:
        """A tactic for: the maximum of the branches is the shifted maximum of the targets.

        A leaf that is no target is below one, by the tactic `comparing`: the first, or that
        which `winners` gives.
        """
        places = {key(target): place for place, target in enumerate(targets)}
        forms, below = list(targets), []

        def tree(branch: Branch) -> str:
            if branch.parts:
                return nested("Fork", list(map(tree, branch.parts)))
            leaf = key(shift.undone(branch.form))
            if leaf not in places:
                places[leaf] = len(forms)
                forms.append(dict(leaf))
                below.append(f"({places[leaf]}, {winners.get(leaf, 0)})")
            return f"Leaf {places[leaf]}"

        source = nested("Fork", list(map(tree, branches)))
        target = nested("Fork", [f"Leaf {place}" for place in range(len(targets))])
        terms = "; ".join(map(self.text, forms))
        comparisons = f"cbv [ordered nth]; repeat apply conj; [{'|'.join([comparing] * len(below))}"
        goals = [
            "vm_compute; reflexivity",
            "reflexivity",
            _UNSHIFTED if shift == NO_SHIFT else "lra",
            f"{comparisons} | exact I]" if below else "exact I",
            f"cbv [top nth]; {self._shifted(branches, shift)}",
        ]
        return (
            f"apply (regroup [{terms}] ({source}) ({target}) [{'; '.join(below)}]%nat\n"
            f"  ({self.text(shift.offset)}) ({shift.size}) "
            f"({target_term or self.max_text(targets)}));\n  [{' | '.join(goals)}]"
        )

    def _shifted(self, branches: Sequence[Branch], shift: Shift) -> str:
        """A tactic for: the maximum of the branches is the shift of the same tree of leaves."""
        if len(branches) > 1:
            middle = len(branches) // 2
            first, second = (
                self._shifted(half, shift) for half in (branches[:middle], branches[middle:])
            )
            positive = "exact Rle_0_1" if shift.size == 1 else "lra"
            return f"apply shift; [{positive} | {first} | {second}]"
        [branch] = branches
        # Most members need no lra, which takes most of Coq's time.
        is_member = branch.atom is None or branch.form == {branch.atom: 1}
        is_opened_once = not any(part.parts for part in branch.parts)
        if branch.is_literal and shift == NO_SHIFT and is_member and is_opened_once:
            return f"exact (unshifted _ _ ({branch.facts[0]}))" if branch.facts else _UNSHIFTED
        if branch.atom is None:
            return linear(branch.facts)
        return self._opened(branch, branch.atom, shift)

    def _opened(self, branch: Branch, atom: int, shift: Shift) -> str:
        # The branch is rest + factor * atom, and each part has a member in place of the atom.
        factor = branch.form.get(atom, 0) - branch.parts[0].form.get(atom, 0)
        outer = Shift(add(dict(branch.form), {atom: factor}, -1), factor)
        inner = Shift(outer.undone(shift.offset), shift.size / factor)

        def moved(part: Branch) -> Branch:
            return Branch(
                outer.undone(part.form), (), False, part.atom, list(map(moved, part.parts))
            )

        if inner == NO_SHIFT and not any(part.parts for part in branch.parts):
            inside = _UNSHIFTED
        else:
            members = self._shifted(list(map(moved, branch.parts)), inner)
            inside = f"{self.unfold(atom)}; {members}"
        return (
            f"apply (opened ({self.name(atom)}) ({self.text(inner.offset)}) ({inner.size}));\n"
            f"  [{inside} | {linear(branch.facts)}]"
        )
