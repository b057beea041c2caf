"""Finding the identities in a network from its weights alone.

Layer by layer, values come out as combinations of the M_S, each the maximum of the inputs in a set
S, and of hinges on those. A *bundle* is some hinges that the next layer reads only through one sum.
Their sets cut the inputs into a few *blocks*. If the order check shows the sum to be a combination
of the M_S, that is a lemma on so many numbers, and the maxima of the blocks are an instance of it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from operator import or_

import numpy as np

from relumax.core.rational import (
    CONSTANT,
    ONE,
    Form,
    Q,
    add_to,
    combine,
    exact,
    scale,
    substitute,
    subtract,
)
from relumax.proving.draft import ORDERS, Draft, Maximum, levels
from relumax.proving.orders import MAX_NUMBERS, Argument, Hinges, Kink
from relumax.proving.signs import settle_sign

_MAX_BORROWED = 200  # unknowns of the least-squares problem; our own plans share far fewer hinges
_MAX_DENOMINATOR = 10_000  # of a borrowed weight; those of known identities are far smaller
_MAX_RATIO = 1e9  # between weights; beyond it floating point cannot guess the borrowed ones

Mask = int
"""A set of inputs as bits. The bit after the last input stands for the number 0."""
Pattern = tuple[tuple[Argument, Q], ...]
"""Hinges on blocks, each with its weight."""
Column = tuple[tuple[int, Q], ...]
"""The rows that read a sum, each with the multiple that it reads."""


@dataclass(frozen=True)
class _KnownHinge:
    """ReLU(argument) is `size` times the hinge's atom, plus a combination of the M_S."""

    argument: Form
    size: Q


def members_of(mask: Mask) -> list[int]:
    digits = np.frombuffer(f"{mask:b}"[::-1].encode(), np.uint8)
    return np.flatnonzero(digits == ord("1")).tolist()


class Bundles:
    def __init__(self, draft: Draft, with_biases: bool = False) -> None:
        """Hinges with a bias are in no lemma, but their kinks can lead to a counterexample."""
        self.draft, self.deadline, self.with_biases = draft, draft.deadline, with_biases
        self.atoms = draft.state().atoms
        self.kinks: list[tuple[Kink, list[Mask]]] = []
        """Bends that did not cancel, each with the blocks that its ranks refer to."""
        self._bits: dict[Mask, int] = {}
        self._zero: Mask = 1 << draft.variables
        self._hinges: dict[int, _KnownHinge] = {}
        self._used: set[tuple[Pattern, tuple[Mask, ...]]] = set()
        self.mask = cache(self._mask)
        self._sets = cache(self._sets_of)
        self._checked = cache(self._check)
        self._completed = cache(self._complete)
        self._block_maximum = cache(self._term_for)

    def sweep(self) -> None:
        """Add a rule to the draft for each bundle that turns out to be a combination of maxima."""
        claim, sweep = self.draft.claim, self.draft.state().sweep
        for _, gates in levels(claim, self.deadline):
            members = {
                gate: list(map(sweep.value, self.draft.members(gate)))
                for gate in self.deadline.each(gates)
            }
            self._resolve(form for forms in members.values() for form in forms)
            for gate, forms in self.deadline.each(members.items()):
                forms = list(map(self.atoms.reduced, forms))
                sweep.values[gate] = self.atoms.maximum(forms)
                self._note_hinge(forms, sweep.values[gate])
                settle_sign(self.draft, gate)
        self._resolve(map(sweep.value, [*claim.left, *claim.right]))

    def is_plain(self, form: Form) -> bool:
        """Whether it combines only the M_S and the constant."""
        return not any(self.atoms.ranks.get(thing) for thing in form)

    def _note_hinge(self, members: list[Form], value: Form) -> None:
        bent = [thing for thing in value if self.atoms.ranks.get(thing)]
        if len(members) == 2 and len(bent) == 1 and bent[0] not in self._hinges:
            argument = subtract(members[1], members[0])
            is_wanted = self.with_biases or CONSTANT not in argument
            if is_wanted and self.is_plain(argument) and self.is_plain(members[0]):
                self._hinges[bent[0]] = _KnownHinge(argument, value[bent[0]])

    def _resolve(self, forms: Iterable[Form]) -> None:
        # A row holds the weight of each ReLU that no lemma has accounted for yet.
        rows = [
            {hinge: form[hinge] / self._hinges[hinge].size for hinge in self._hinges.keys() & form}
            for form in self.deadline.each(forms)
        ]
        failed = [
            (part, column)
            for column, bundle in self._columns(rows).items()
            for part in self._linked(bundle, self._inputs)
            if not self._account_for(part, column, rows)
        ]
        # A hinge that two identities share has a column of its own, so each of them lacks it.
        loose = {hinge for part, _ in failed for hinge in part}
        for whole, column in sorted(failed, key=lambda entry: -len(entry[0])):
            # Two identities that overlap, and are read only together, look like one.
            parts = [whole] if self._blocks(whole) else self._linked(whole, self._set_bits)
            for part in self.deadline.each(parts):
                row = rows[column[0][0]]
                if len(part) > 1 and all(row.get(h) == weight for h, weight in part.items()):
                    if borrowed := self._borrowed(part, loose):
                        self._account_for(part | borrowed, column, rows)
                    elif len(part) < len(whole):
                        self._account_for(part, column, rows)
        self.draft.state()

    def _columns(self, rows: list[Form]) -> dict[Column, Form]:
        """The hinges whose columns are proportional, with their weights in the first row."""
        columns = defaultdict(list)
        for index, row in enumerate(self.deadline.each(rows)):
            for hinge, weight in row.items():
                columns[hinge].append((index, weight))
        bundles: defaultdict[Column, Form] = defaultdict(dict)
        for hinge, column in self.deadline.each(sorted(columns.items())):
            first = column[0][1]
            bundles[tuple((index, weight / first) for index, weight in column)][hinge] = first
        return bundles

    def _linked(self, bundle: Form, links: Callable[[int], int]) -> list[Form]:
        """The bundle in parts, such that hinges whose links have a bit in common lie in one."""
        parts: dict[int, Form] = {}
        everything = 0
        for hinge, weight in self.deadline.each(bundle.items()):
            own = links(hinge)
            joined = [bits for bits in parts if bits & own] if own & everything else []
            part = parts.pop(joined[0]) if joined else {}
            for bits in joined[1:]:
                part |= parts.pop(bits)
            part[hinge] = weight
            parts[reduce(or_, joined, own)] = part
            everything |= own
        return list(parts.values())

    def _inputs(self, hinge: int) -> Mask:
        return reduce(or_, self._sets(hinge)) & ~self._zero

    def _set_bits(self, hinge: int) -> int:
        return sum(1 << self._bits.setdefault(mask, len(self._bits)) for mask in self._sets(hinge))

    def _account_for(self, part: Form, column: Column, rows: list[Form]) -> bool:
        self.deadline.check()
        blocks = self._blocks(part)
        if not blocks:
            return False
        pattern = self._pattern(part, blocks)
        result = self._checked(len(blocks), pattern)
        if isinstance(result, Kink):
            self.kinks.append((result, blocks))
        if not isinstance(result, int):
            return False
        if (pattern, tuple(blocks)) not in self._used:
            self._used.add((pattern, tuple(blocks)))
            self.draft.rule(result, list(map(self._block_maximum, blocks)))
        for index, multiple in self.deadline.each(column):
            add_to(rows[index], part, -multiple)
        return True

    def _check(self, k: int, pattern: Pattern) -> Kink | int | None:
        """A bend that is left, or else the number of the lemma, if there can be one."""
        hinges = Hinges(k, [argument for argument, _ in pattern], [c for _, c in pattern])
        if kink := hinges.first_kink(self.deadline.check):
            return kink
        if 0 in hinges.sets:
            return None

        def law(max: Maximum, *x: Form) -> tuple[Form, Form]:
            total = hinges.as_maxima()
            m = {mask: max(*(x[i] for i in members_of(mask))) for mask in (*hinges.sets, *total)}
            bent = ((max({}, substitute(dict(argument), m)), c) for argument, c in pattern)
            return combine(bent), substitute(total, m)

        lemmas = self.draft.lemmas
        return lemmas.number((k, pattern), lambda: lemmas.stated(k, law, ORDERS))

    def _term_for(self, block: Mask) -> Form:
        n = self.draft.variables
        return self.draft.term(*({i: ONE} if i < n else {} for i in members_of(block)))

    def _mask(self, thing: int) -> Mask:
        """The set of a variable, or of an atom that is an M_S."""
        if thing < self.draft.variables:
            return 1 << thing
        members = self.atoms.members[thing]
        return sum(1 << member[0][0] if member else self._zero for member in members)

    def by_sets(self, form: Form) -> dict[Mask, Q]:
        """A plain form's coefficients, with as much of M_{0} = 0 as makes them add up to 0."""
        terms = {self.mask(thing): c for thing, c in form.items() if thing != CONSTANT}
        add_to(terms, {self._zero: ONE}, -sum(terms.values(), Q(0)))
        return terms

    def _sets_of(self, hinge: int) -> dict[Mask, Q]:
        return self.by_sets(self._hinges[hinge].argument)

    def _blocks(self, part: Form) -> list[Mask]:
        """The fewest blocks of which each set is a union; none if they are too many."""
        sets = {mask for hinge in part for mask in self._sets(hinge)}
        blocks = [reduce(or_, sets)]
        for mask in sets:
            blocks = [half for b in blocks for half in (b & mask, b & ~mask) if half]
            if len(blocks) > MAX_NUMBERS:
                return []
        return sorted(blocks)

    def _on(self, blocks: list[Mask], hinge: int) -> Argument:
        terms = [
            (sum(1 << bit for bit, block in enumerate(blocks) if block & mask), c)
            for mask, c in self._sets(hinge).items()
        ]
        if constant := self._hinges[hinge].argument.get(CONSTANT):
            terms.append((0, constant))
        return tuple(sorted(terms))

    def _pattern(self, part: Form, blocks: list[Mask]) -> Pattern:
        """The same for every copy of an identity, however its neurons are scaled and ordered.

        ReLU(-g) differs from ReLU(g) by maxima alone, so each argument can be made to lead with 1.
        """
        weights: defaultdict[Argument, Q] = defaultdict(Q)
        for hinge, weight in part.items():
            argument = self._on(blocks, hinge)
            lead = argument[-1][1]
            weights[tuple(scale(dict(argument), 1 / lead).items())] += weight * abs(lead)
        pattern = sorted((argument, weight) for argument, weight in weights.items() if weight)
        return tuple((argument, weight / pattern[0][1]) for argument, weight in pattern)

    def _borrowed(self, part: Form, loose: set[int]) -> Form:
        """Other hinges on the same blocks, with the weights that would cancel the part's kinks."""
        blocks = self._blocks(part)
        others = [
            hinge
            for hinge in self.deadline.each(sorted(loose - part.keys()) if blocks else [])
            if all(sum(b for b in blocks if b & mask) == mask for mask in self._sets(hinge))
        ]
        if not 0 < len(others) <= _MAX_BORROWED:
            return {}
        unit = part[min(part)]
        own = tuple(sorted((self._on(blocks, hinge), c / unit) for hinge, c in part.items()))
        offered = tuple(self._on(blocks, hinge) for hinge in others)
        weights = self._completed(len(blocks), own, offered)
        return {hinge: c * unit for hinge, c in zip(others, weights, strict=False) if c}

    def _complete(self, k: int, own: Pattern, offered: tuple[Argument, ...]) -> list[Q]:
        """A least-squares guess in floating point; the order check has the last word."""
        arguments = [*offered, *(argument for argument, _ in own)]
        hinges = Hinges(k, arguments, [ONE] * len(arguments))
        if hinges.corners.dtype == object or max(abs(c) for _, c in own) > _MAX_RATIO:
            return []
        weights = np.array([1.0] * len(offered) + [float(c) for _, c in own])
        # One equation for each bend, with a column for each offered hinge and one for all our own.
        gram = np.zeros((len(offered) + 1,) * 2)
        for bends in hinges.bends(self.deadline.check):
            lengths = np.diff(bends.starts, append=len(bends.hinges))
            places = np.repeat(range(len(lengths)), lengths), np.minimum(bends.hinges, len(offered))
            equations = np.zeros((len(lengths), len(gram)))
            np.add.at(equations, places, weights[bends.hinges] * bends.sizes)
            gram += equations.T @ equations
        guess = np.linalg.lstsq(gram[:-1, :-1], -gram[:-1, -1])[0]
        return [exact(Fraction(c).limit_denominator(_MAX_DENOMINATOR)) for c in guess.tolist()]
