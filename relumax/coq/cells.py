"""Splitting and cancelling, as the checker does it, with a Coq section for each cell."""

from collections import Counter
from itertools import count
from operator import ge

from relumax.checker import Cone, Form, Vector, dot, minus, negated, vector
from relumax.coq.derivation import Derivation, limit
from relumax.coq.statement import form_text
from relumax.core.rational import ONE

_MAX_LOOKS = 30_000  # at members of atoms: about 3 seconds, so that a refusal is quick


class Splitting:
    def __init__(self, derivation: Derivation, zero: Form, axes: list[int]) -> None:
        self.derivation, self.atoms, self.zero, self.axes = derivation, derivation.atoms, zero, axes
        self._looks = count()

    def vanishes(self, cone: Cone, rules: str, in_atoms: dict[int, Form]) -> str:
        """The lemma that the form is zero on the cone. The rules of a larger cell hold there too,
        and are given as Coq and as the checker know them."""
        derivation, outer = self.derivation, (self.derivation.rules, self.atoms.rules)
        derivation.rules, self.atoms.rules = rules, dict(in_atoms)
        if bends := self._simplify(cone):
            [(wall, _)] = bends.most_common(1)
            tactic = self._split(cone, wall)
        else:
            affine = self.atoms.reduced(dict(self.zero))
            flat = derivation.zero(affine, f"change ({self._text(affine)} = 0); lra")
            proof = derivation.by_rules(derivation.in_things(self.zero), {}, [(-ONE, flat)])
            tactic = f"refine ({proof}); run"
        derivation.rules, self.atoms.rules = outer
        return derivation.zero(derivation.in_things(self.zero), tactic)

    def _split(self, cone: Cone, wall: Vector) -> str:
        derivation, halves = self.derivation, []
        text = self._text({axis: c for axis, c in zip(self.axes, wall, strict=True) if c})
        for inequality, side in (f"0 <= {text}", wall), (f"{text} <= 0", negated(wall)):
            cell = derivation.script.fresh("cell")
            derivation.say(f"Section {cell}.\nContext (in_{cell} : {inequality}).")
            halves.append(self.vanishes(cone.cut(side), derivation.rules, self.atoms.rules))
            derivation.say(f"End {cell}.")
        first, second = (f"now apply {half}" for half in halves)
        return f"destruct (either_side ({text})); [{first} | {second}]"

    def _text(self, affine: Form) -> str:
        return form_text(affine, self.derivation.terms)

    def _simplify(self, cone: Cone) -> Counter[Vector]:
        """Add a rule for each atom that is simpler on the cone. Count the walls of the others."""
        while True:
            rules, bends = len(self.atoms.rules), Counter[Vector]()
            below = self.atoms.below(self.atoms.reduced(dict(self.zero)))
            for atom in sorted(self.atoms.within(below - self.atoms.rules.keys())):
                bends.update(self._look(atom, cone.spanning()))
            if len(self.atoms.rules) == rules:
                return bends

    def _look(self, atom: int, spanning: list[Vector]) -> list[Vector]:
        """Add the atom's rule, or give a wall along which it bends, if it has either."""
        derivation, stated = self.derivation, self.derivation.members_of(atom)
        members = [self.atoms.reduced(dict(member)) for member in stated]
        for _ in members[1:]:
            limit(next(self._looks), _MAX_LOOKS, "comparisons on cells")
        kept = [member for member in members if self.atoms.within(member)]
        affine = [member for member in members if not self.atoms.within(member)]
        heights = [self._heights(member, spanning) for member in affine]
        places = range(len(spanning) if affine else 0)
        best = sorted({max(heights, key=lambda own: (own[i], own)) for i in places})
        winners = [affine[heights.index(own)] for own in best]
        signs = []
        for member, own in zip(affine, heights, strict=True):
            above = [w for w, other in zip(winners, best, strict=True) if all(map(ge, other, own))]
            if above and member not in winners:
                signs.append(derivation.not_positive(minus(member, above[0])))
            else:
                kept.append(member)
        if signs or members != stated:
            value = self.atoms.maximum(kept)
            [thing] = derivation.in_things({atom: ONE})
            derivation.rewrite(thing, members, value, signs)
            self.atoms.rules[atom] = value
        elif len(winners) > 1:
            wall = vector(minus(winners[0], winners[-1]), self.axes)
            return [max(wall, negated(wall))]
        return []

    def _heights(self, affine: Form, spanning: list[Vector]) -> Vector:
        slopes = [affine.get(axis, 0) for axis in self.axes]
        return tuple(dot(slopes, v) for v in spanning)
