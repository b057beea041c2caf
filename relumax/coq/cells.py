"""Splitting and cancelling, as the checker does it, with a Coq lemma for each cell."""

from collections import Counter
from dataclasses import dataclass
from operator import ge

from relumax.checker import Cone, Form, Member, Vector, dot, minus, negated, substitute, vector
from relumax.coq.maxima import Branch, MaximaTactics, key
from relumax.coq.script import Known, is_bare, linear, too_large

_MAX_LOOKS = 30_000  # at members of atoms: about 3 seconds, so that a refusal is quick


@dataclass(frozen=True)
class CaseCell:
    name: str
    """That of the Coq predicate."""
    walls: tuple[str, ...]
    cone: Cone

    @property
    def arithmetic(self) -> str:
        """The start of a tactic that needs the cell's inequalities."""
        return f"generalize inside; unfold {self.name}; "


class Splitting:
    def __init__(self, maxima: MaximaTactics, axes: list[int]) -> None:
        self.maxima, self.atoms, self.script, self.axes = maxima, maxima.atoms, maxima.script, axes
        self._normal_forms: dict[tuple[Member, ...], Known] = {}
        self._looks = 0

    def cell(self, walls: tuple[str, ...], cone: Cone) -> CaseCell:
        name = self.script.fresh("cell")
        self.script.define(name, " /\\ ".join(walls) or "True")
        return CaseCell(name, walls, cone)

    def vanishes(self, form: Form, cell: CaseCell) -> str:
        """The name of a lemma that says that the form is zero on the cell."""
        goal, facts = f"{self.maxima.text(form)} = 0", []
        while True:
            simpler, bends = self._look(form, cell)
            if not simpler:
                break
            facts += [simpler[atom].facts[0] for atom in form if atom in simpler]
            form = substitute(form, {atom: known.form for atom, known in simpler.items()})
        if bends:
            [(wall, _)] = bends.most_common(1)
            tactic = self._split(form, cell, wall, facts)
        elif form:
            tactic = cell.arithmetic + linear(facts)
        else:
            tactic = linear(facts)
        return self.script.fact(goal, tactic, cell.name).split()[0]

    def _split(self, form: Form, cell: CaseCell, wall: Vector, facts: list[str]) -> str:
        text = self.maxima.text({axis: c for axis, c in zip(self.axes, wall, strict=True) if c})
        proofs = []
        for inequality, side in (f"0 <= {text}", wall), (f"{text} <= 0", negated(wall)):
            half = self.cell((inequality, *cell.walls), cell.cone.cut(side))
            inside = "(conj side inside)" if cell.walls else "side"
            proofs.append(f"{self.vanishes(form, half)} x {inside}")
        return (
            f"assert (rest : {self.maxima.text(form)} = 0) by\n"
            f"  (destruct (either_side ({text})) as [side | side];\n"
            f"  [exact ({proofs[0]}) | exact ({proofs[1]})]);\n  {linear(facts)}"
        )

    def _look(self, form: Form, cell: CaseCell) -> tuple[dict[int, Known], Counter[Vector]]:
        """The atoms that are simpler on this cell, and the walls along which the others bend."""
        spanning = cell.cone.spanning()
        simpler: dict[int, Known] = {}
        values: dict[int, Form] = {}
        bends: Counter[Vector] = Counter()
        for atom in sorted(self.atoms.within(self.atoms.below(form))):
            members = [
                Branch(
                    substitute(member, values),
                    tuple(simpler[thing].facts[0] for thing in member if thing in simpler),
                    is_literal=is_bare(member) or member.keys().isdisjoint(simpler),
                )
                for member in self.maxima.members(atom)
            ]
            self._count(len(members))
            forms = {key(member.form): member.form for member in members}
            heights = {
                member: tuple(dot([f.get(axis, 0) for axis in self.axes], v) for v in spanning)
                for member, f in forms.items()
                if not self.atoms.within(f)
            }
            winners, beaten = _compared(heights)
            if beaten or any(member.facts for member in members):
                simpler[atom] = self._simplified(atom, members, beaten, cell)
                values[atom] = simpler[atom].form
            elif len(winners) > 1:
                wall = vector(minus(forms[winners[0]], forms[winners[-1]]), self.axes)
                bends[max(wall, negated(wall))] += 1
        return simpler, bends

    def _count(self, members: int) -> None:
        self._looks += members - 1
        if self._looks > _MAX_LOOKS:
            raise too_large("a Coq proof of this claim would split into too many cells")

    def _simplified(
        self, atom: int, members: list[Branch], beaten: dict[Member, Member], cell: CaseCell
    ) -> Known:
        kept = sorted({key(member.form) for member in members} - beaten.keys())
        winners = {loser: kept.index(winner) for loser, winner in beaten.items()}
        dropping = self.maxima.regrouped(
            members, list(map(dict, kept)), winners, comparing=cell.arithmetic + "lra"
        )
        name, tactic = self.maxima.name(atom), f"{self.maxima.unfold(atom)}; {dropping}"
        form = dict(kept[0])
        if len(kept) > 1:
            normal = self._normal_form(tuple(kept))
            form = normal.form
            tactic = f"refine (eq_trans _ ({normal.facts[0]})); {tactic}"
        fact = self.script.fact(f"{name} = {self.maxima.text(form)}", tactic, cell.name)
        return Known(name, form, (fact,))

    def _normal_form(self, members: tuple[Member, ...]) -> Known:
        """It holds everywhere, so all cells share it."""
        if members not in self._normal_forms:
            forms = list(map(dict, members))
            form, tactic = self.maxima.maximum(
                [Known(self.maxima.text(f), f, (), True) for f in forms]
            )
            term = self.maxima.max_text(forms)
            fact = self.script.fact(f"{term} = {self.maxima.text(form)}", tactic)
            self._normal_forms[members] = Known(term, form, (fact,))
        return self._normal_forms[members]


def _compared(heights: dict[Member, Vector]) -> tuple[list[Member], dict[Member, Member]]:
    """The members that are the highest at some spanning vector of a cone, and for each member
    that is nowhere above one of those, that one."""
    by_heights = {own: member for member, own in heights.items()}
    places = range(len(next(iter(by_heights), ())))
    best = sorted({max(by_heights, key=lambda own: (own[i], own)) for i in places})
    winners = [by_heights[own] for own in best]
    beaten = {}
    for member, own in heights.items():
        for winner in winners:
            if winner != member and all(map(ge, heights[winner], own)):
                beaten[member] = winner
    return winners, beaten
