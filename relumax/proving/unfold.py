"""A strategy for networks that take maxima of averages, as those of the paper do.

The difference is kept as a linear form plus a combination of maxima of sets of forms. From the last
layer down, each maximum inside a member is opened, by max(f + c max(g, h), k) =
max(f + cg, f + ch, k), and equation (2) folds nine maxima into one wherever they all occur.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, permutations

from relumax.checker import Member
from relumax.core.equality import Outcome
from relumax.core.equation_2 import TERMS
from relumax.core.function import Function
from relumax.core.rational import (
    CONSTANT,
    HALF,
    ONE,
    ZERO,
    Form,
    Q,
    add_to,
    combine,
    scale,
    substitute,
    subtract,
)
from relumax.proving.attempt import Attempt
from relumax.proving.draft import CELLS, Draft, Lemmas, Maximum, levels
from relumax.proving.walls import WALL_VARIABLES

# A maximum in the paper's networks never has more members than inputs, or twice that while it is
# being opened. One that grows past this is of another kind, and would go on doubling.
_MEMBERS_PER_INPUT = 2

Outline = frozenset[Member]
"""A set of forms up to a common shift and stretch."""
Terms = list[tuple[Q, list[Form]]]
"""The nine of equation (2), each with its sign and its members but x5."""


@dataclass(frozen=True)
class _Outlined:
    """centre + size * max(outline)."""

    outline: Outline
    size: Q
    centre: Form

    @staticmethod
    def of(forms: Iterable[Form]) -> "_Outlined":
        distinct = list({tuple(sorted(form.items())): form for form in forms}.values())
        centre = scale(combine((form, ONE) for form in distinct), Q(1, len(distinct)))
        centred = [subtract(form, centre) for form in distinct]
        size = max((abs(c) for form in centred for c in form.values()), default=ZERO)
        outline = (tuple(sorted((t, c / size) for t, c in form.items())) for form in centred)
        return _Outlined(frozenset(outline), size, centre)


class _TooWide(Exception):
    pass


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
    try:
        return _Unfolding(draft).run()
    except _TooWide:
        return False


class _Unfolding:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.deadline = draft, draft.deadline
        self.outlines: dict[int, Outline] = {}
        """The symbols. Each is a term of the draft, and has that number."""
        self.linear: Form = {}
        self.maxima: dict[Outline, Q] = {}

    def run(self) -> bool:
        for symbols in reversed(self._sweep()):
            for outline in self.deadline.each(list(self.maxima)):
                self._open(outline, symbols)
            for symbol in self.deadline.each(self.linear.keys() & symbols):
                self._add(map(dict, self.outlines[symbol]), self.linear.pop(symbol))
            while sum(self._fold(outline) for outline in self.deadline.each(list(self.maxima))):
                pass
        return not self.linear and not self.maxima

    def _sweep(self) -> list[set[int]]:
        """Set `linear` to the difference, and return the symbols that are new in each layer."""
        claim = self.draft.claim
        values = {thing: {thing: ONE} for thing in range(CONSTANT, claim.variables)}
        known: dict[Outline, int] = {}
        layers = []
        for sums, gates in levels(claim, self.deadline):
            layers.append(set[int]())
            for node in self.deadline.each([*sums, *gates]):
                maximum = _Outlined.of(
                    substitute(form, values) for form in self.draft.members(node)
                )
                values[node] = maximum.centre
                if not maximum.size:
                    continue
                if maximum.outline not in known:
                    (symbol,) = self.draft.term(*map(dict, maximum.outline))
                    known[maximum.outline], self.outlines[symbol] = symbol, maximum.outline
                    layers[-1].add(symbol)
                values[node][known[maximum.outline]] = maximum.size
        self.linear = substitute(subtract(claim.left[0], claim.right[0]), values)
        return layers

    def _add(self, forms: Iterable[Form], factor: Q) -> None:
        maximum = _Outlined.of(forms)
        add_to(self.linear, maximum.centre, factor)
        total = self.maxima.pop(maximum.outline, ZERO) + factor * maximum.size
        if total:
            self.maxima[maximum.outline] = total

    def _open(self, outline: Outline, symbols: set[int]) -> None:
        """Rewrite one maximum without these symbols."""
        forms: list[Form] = list(map(dict, outline))
        inside = sorted({thing for form in forms for thing in form} & symbols)
        if not inside or outline not in self.maxima:
            return
        factor = self.maxima.pop(outline)
        # What all the members have of a symbol moves outside, and the rest is not negative.
        common = {symbol: min(form.get(symbol, ZERO) for form in forms) for symbol in inside}
        add_to(self.linear, common, factor)
        forms = [subtract(form, common) for form in forms]
        for symbol in inside:
            options = sorted((self._options(form, symbol) for form in forms), key=len)
            forms = [form for own in options for form in own]
            if len(forms) > _MEMBERS_PER_INPUT * self.draft.variables:
                raise _TooWide
            self.draft.add(_nested(self.draft.lemmas, tuple(map(len, options))), forms, -factor)
        self._add(forms, factor)

    def _options(self, form: Form, symbol: int) -> list[Form]:
        """Forms without the symbol, whose maximum is this form."""
        if symbol not in form:
            return [form]
        rest = {thing: c for thing, c in form.items() if thing != symbol}
        inner = self.outlines[symbol]
        return [combine([(rest, ONE), (dict(member), form[symbol])]) for member in inner]

    def _fold(self, outline: Outline) -> bool:
        """If this is the P1 of an equation (2) whose nine terms all occur, use that equation."""
        if outline not in self.maxima:
            return False
        for items, rest in _readings(list(map(dict, outline)), self._occurs):
            terms = _flat_terms(self.draft.term, items)
            if all(self._occurs(forms + rest) for _, forms in terms[::-1]):
                factor = self.maxima[outline]
                lemma = equation_2(self.draft.lemmas, _flat_terms, len(rest))
                self.draft.add(lemma, items + rest, -factor)
                self._add(items + rest, factor)
                for sign, forms in terms:
                    self._add(forms + rest, -sign * factor)
                return outline not in self.maxima
        return False

    def _occurs(self, forms: list[Form]) -> bool:
        self.deadline.check()
        return _Outlined.of(forms).outline in self.maxima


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
