"""A strategy for networks that take maxima of averages, as those of the paper do.

The difference is kept as a linear form plus a combination of maxima of sets of forms. From the last
layer down, each maximum inside a member is opened, by max(f + c max(g, h), k) =
max(f + cg, f + ch, k), and equation (2) folds nine maxima into one wherever they all occur.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import combinations, islice, permutations

from relumax import checker
from relumax.core.equality import Outcome
from relumax.core.equation_2 import TERMS
from relumax.core.function import Function
from relumax.core.rational import HALF, ONE, Form, Q, add_to, combine, scale, subtract
from relumax.proving.attempt import Attempt
from relumax.proving.draft import CELLS, Draft, Lemmas, Maximum, levels
from relumax.proving.walls import WALL_VARIABLES

# A maximum in the paper's networks never has more members than inputs, or twice that while it is
# being opened. One that grows past this is of another kind, and would go on doubling.
_MEMBERS_PER_INPUT = 2

Terms = list[tuple[Q, list[Form]]]
"""The nine of equation (2), each with its sign and its members but x5."""


def applies(attempt: Attempt) -> bool:
    """To max, and to what is like Claims 5 and 6: two expressions, in too many variables to go by
    cases."""
    claim = attempt.claim
    sides = claim.left, claim.right
    are_scalar = all(isinstance(side, Function) and len(side.outputs) == 1 for side in sides)
    is_like_a_claim = are_scalar and claim.right.inputs > WALL_VARIABLES
    return attempt.is_plain and (claim.is_about_max or is_like_a_claim)


def by_unfolding(attempt: Attempt) -> Outcome | None:
    draft = attempt.new_draft()
    return attempt.proved(draft) if unfold(draft) else None


def unfold(draft: Draft) -> bool:
    """Add steps that take the first output's difference to nothing, or say that there are none."""
    return _Unfolding(draft).run()


class _Unfolding:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.deadline = draft, draft.deadline
        # The maxima are atoms to which every thing is a variable, so none is opened unasked.
        self.atoms = checker.Atoms(sys.maxsize // 2)
        self.symbols: dict[int, int] = {}
        """Terms of the draft. Each stands for this atom inside other maxima."""
        self.difference: Form = {}

    def run(self) -> bool:
        for symbols in reversed(self._sweep()):
            if not all(self._open(atom, symbols) for atom in self._maxima()):
                return False
            as_atoms = {symbol: {self.symbols[symbol]: ONE} for symbol in symbols}
            self.difference = checker.substitute(self.difference, as_atoms)
            while sum(map(self._fold, self._maxima())):
                pass
        return not self.difference

    def _sweep(self) -> list[set[int]]:
        """Set the difference, and return the symbols that are new in each layer."""
        draft, layers = self.draft, list[set[int]]()
        values: dict[int, Form] = {}
        known: dict[int, int] = {}
        for sums, gates in levels(draft.claim, self.deadline):
            layers.append(set())
            for node in self.deadline.each([*sums, *gates]):
                members = [checker.substitute(form, values) for form in draft.members(node)]
                value = values[node] = self.atoms.maximum(members)
                for atom in self.atoms.within(value):
                    if atom not in known:
                        (symbol,) = draft.term(*self._members(atom))
                        known[atom], self.symbols[symbol] = symbol, atom
                        layers[-1].add(symbol)
                    value[known[atom]] = value.pop(atom)
        difference = subtract(draft.claim.left[0], draft.claim.right[0])
        self.difference = checker.substitute(difference, values)
        return layers

    def _maxima(self) -> Iterator[int]:
        """Those of the difference, unless they cancel before their turn."""
        atoms = self.deadline.each(self.atoms.within(self.difference))
        return (atom for atom in atoms if atom in self.difference)

    def _members(self, atom: int) -> list[Form]:
        return list(map(dict, self.atoms.members[atom]))

    def _add(self, forms: list[Form], factor: Q) -> None:
        add_to(self.difference, self.atoms.maximum(forms), factor)

    def _open(self, atom: int, symbols: set[int]) -> bool:
        """Rewrite one maximum without these symbols, unless it grows too wide. In an atom no
        coefficient is negative."""
        forms, factor = self._members(atom), self.difference.pop(atom)
        for symbol in sorted(set().union(*forms) & symbols):
            options = sorted((self._options(form, symbol) for form in forms), key=len)
            forms = [form for own in options for form in own]
            if len(forms) > _MEMBERS_PER_INPUT * self.draft.variables:
                return False
            self.draft.add(_nested(self.draft.lemmas, tuple(map(len, options))), forms, -factor)
        self._add(forms, factor)
        return True

    def _options(self, form: Form, symbol: int) -> list[Form]:
        """Forms without the symbol, whose maximum is this form."""
        if symbol not in form:
            return [form]
        rest = {thing: c for thing, c in form.items() if thing != symbol}
        inner = self._members(self.symbols[symbol])
        return [combine([(rest, ONE), (member, form[symbol])]) for member in inner]

    def _fold(self, atom: int) -> bool:
        """If this is the P1 of an equation (2) whose nine terms all occur, use that equation."""
        for items, rest in _readings(self._members(atom), self._occurs):
            terms = _flat_terms(self.draft.term, items)
            if all(self._occurs(forms + rest) for _, forms in terms[::-1]):
                factor = self.difference[atom]
                lemma = equation_2(self.draft.lemmas, _flat_terms, len(rest))
                self.draft.add(lemma, items + rest, -factor)
                self._add(items + rest, factor)
                for sign, forms in terms:
                    self._add(forms + rest, -sign * factor)
                return atom not in self.difference
        return False

    def _occurs(self, forms: list[Form]) -> bool:
        self.deadline.check()
        atoms = self.atoms.within(self.atoms.maximum(forms))
        return any(atom in self.difference for atom in atoms)


def _readings(
    forms: list[Form], occurs: Callable[[list[Form]], bool]
) -> Iterator[tuple[list[Form], list[Form]]]:
    """Ways to see the forms as P1: the parallelogram x1, x13, x14, x34, then x12 and a rest.
    Each is given as [x1, x2, x3, x4] and that rest."""
    diagonals: dict[frozenset[tuple[int, Q]], tuple[int, int]] = {}
    for pair in combinations(range(len(forms)), 2):
        middle = combine((forms[index], HALF) for index in pair)
        other = diagonals.setdefault(frozenset(middle.items()), pair)
        corners = {*pair, *other}
        if len(corners) < 4:
            continue
        outside = [i for i in range(len(forms)) if i not in corners]
        for ends, sides in permutations([pair, other]):
            for first, opposite in permutations(ends):
                # Whichever form is x12, the term Q holds x34 and all those outside.
                if not occurs([forms[i] for i in (opposite, *outside)]):
                    continue
                x1 = forms[first]
                for apex in outside:
                    others = [subtract(scale(forms[i], 2 * ONE), x1) for i in (apex, *sides)]
                    yield [x1, *others], [forms[i] for i in outside if i != apex]


def _flat_terms(max: Maximum, x: list[Form]) -> Terms:
    return [(Q(term.sign), term.halved_pieces(x)) for term in TERMS]


def _nested(lemmas: Lemmas, sizes: tuple[int, ...]) -> int:
    """The lemma that the maximum of the maxima of blocks of these sizes is the maximum."""

    def law(max: Maximum, *x: Form) -> tuple[Form, Form]:
        rest = iter(x)
        return max(*(max(*islice(rest, size)) for size in sizes)), max(*x)

    return lemmas.number(("nested", sizes), lambda: lemmas.stated(sum(sizes), law))


def equation_2(lemmas: Lemmas, terms: Callable[[Maximum, list[Form]], Terms], others: int) -> int:
    """The lemma that the terms add up to max(x1, ..., x4, and so many others), which is Claim 5.
    With one other it is checked case by case; with more, x5 is their maximum in an instance."""

    def law(max: Maximum, *x: Form) -> tuple[Form, Form]:
        nine = terms(max, list(x[:4]))
        return combine((max(*members, *x[4:]), sign) for sign, members in nine), max(*x)

    def write() -> Draft:
        if others <= 1:
            return lemmas.stated(4 + others, law, CELLS)
        lemma, x = lemmas.stated(4 + others, law), [{i: ONE} for i in range(4 + others)]
        lemma.add(equation_2(lemmas, terms, 1), [*x[:4], lemma.term(*x[4:])], -ONE)
        return lemma

    return lemmas.number((terms, others), write)
