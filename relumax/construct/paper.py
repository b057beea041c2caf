"""The construction of arXiv:2505.14338, Section 2, and nothing else.

A *term* is the paper's T_{a,b}: the maximum of a items of the form max(., .) + max(., .) and b
plain items. The function is kept as a linear combination of terms. In each layer Claim 6 applies
Claim 5 repeatedly, and Claim 7 then computes the inner maxima, which leaves fewer plain items.

Two economies keep n = 29 within reach. Claim 5 is used only until pairing up the plain items
leaves few enough for the remaining layers, and equal gates and equal terms are merged.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from relumax.construct.plan import Paper
from relumax.core.circuit import Circuit, Items
from relumax.core.equation_2 import HALVES, TERMS, Sum
from relumax.core.progress import Progress, silent
from relumax.core.rational import HALF, ONE, Form, Q, add_to, combine, subtract

Term = tuple[int, ...]
"""The items of which it is the maximum."""

_HOPELESS_USES = 100
"""An estimate counts no more uses of Claim 5 in a layer: it is refused anyway, and the true one
may have a million digits."""
_LATER_USE = 10
"""Neurons allowed for a use of Claim 5: a rough two for each of its five gates."""
_FIRST_USE = _LATER_USE + 4
"""The same in the first term, with a neuron more for each of the four items that it reads."""


def reach(depth: int) -> int:
    """Inputs that `depth` layers handle. Each Claim 5 turns three plain items into one item."""
    return (3**depth + 1) // 2


def is_within_reach(sums: Term, plain: Term, layers_left: int) -> bool:
    """Whether Claim 7 alone leaves few enough items for the layers after this one."""
    return len(sums) + (len(plain) + 1) // 2 <= reach(layers_left - 1)


def paper_plan(n: int, depth: int, nonnegative: bool = False) -> Paper | None:
    """The estimate counts gates as if only those within one use of equation (2) were shared."""
    if n > reach(depth):
        return None
    terms = 1
    items = n
    estimate = 0
    for layers_left in range(depth, 0, -1):
        # The least k with k + ceil((items - 3k) / 2) <= reach(layers_left - 1).
        uses = max(0, items - 2 * reach(layers_left - 1))
        twos, left_over = divmod(items - 3 * uses, 2)
        if layers_left == 1:
            estimate += terms + 2  # a hinge for each term, and one carry for their sum
        elif terms == 1:
            # The first term also pays for the carries, which later terms share.
            estimate += _FIRST_USE * uses + 3 * twos + 2 * left_over
        else:
            estimate += terms * (_LATER_USE * uses + twos)
        terms *= 9 ** min(uses, _HOPELESS_USES)
        items = uses + twos + left_over
    return Paper(n, depth, estimate, nonnegative)


LEAF_DEPTH = 3
_LEAF_NEURONS = {13: 7329, 14: 58604}
"""In three layers the recursion reaches two inputs further than fused dyadic identities do. Its
own estimates are twice too high for a planner, so these are counts, which a test checks."""


def leaf(n: int, nonnegative: bool = False) -> Paper | None:
    """The recursion as a part of a larger plan, where nothing else has dyadic weights."""
    return Paper(n, LEAF_DEPTH, _LEAF_NEURONS[n], nonnegative) if n in _LEAF_NEURONS else None


class PaperRecursion:
    """Writes maxima into a circuit. Items are numbers that stand for forms."""

    def __init__(
        self,
        circuit: Circuit,
        items: Items,
        progress: Progress = silent,
        uses: Counter[int] | None = None,
    ) -> None:
        self.uses = Counter[int]() if uses is None else uses
        """By the number of a claim. 5: terms replaced by nine, each by Claim 4. 6: chains of such
        steps. 7: terms whose sums a layer computed. Pairing plain items is none of them."""
        self.circuit = circuit
        self.items = items
        self.progress = progress
        # Not functools.cache: its cycle would keep millions of items alive while we lower.
        self._means: dict[tuple[int, int], int] = {}
        self._gates: dict[tuple[int, int, int], int] = {}
        self._nine_terms: dict[tuple[Term, int], list[tuple[int, int, Term]]] = {}

    def maximum(self, items: Sequence[int], start: int, depth: int) -> Form:
        """Theorem 1: the maximum of the items, in the `depth` layers after layer `start`."""
        terms: dict[Term, Q] = {tuple(items): ONE}
        for done in range(depth - 1):
            layer = start + done + 1
            self.progress(f"layer {layer}: Claim 5 on {len(terms):,} terms")
            merged: defaultdict[Term, Q] = defaultdict(Q)
            for term, coefficient in terms.items():
                for weight, sums, plain in self.claim_6((), term, depth - done, layer):
                    merged[self.claim_7(sums, plain, layer)] += coefficient * weight
            terms = {term: coefficient for term, coefficient in merged.items() if coefficient}
        # Each term now has at most two items. Most gates are here, and none needs to be an item.
        total: Form = {}
        for term, coefficient in terms.items():
            a, b = self.items.forms[min(term)], self.items.forms[max(term)]
            add_to(total, a, coefficient)
            add_to(total, self.circuit.relu(subtract(b, a), start + depth), coefficient)
        return total

    def claim_5(self, x: Term, layer: int) -> list[tuple[int, int, Term]]:
        """Equation (2), with the factor 1/2 taken inside and x5 standing for all other items:

            max(x1, x2, x3, x4, x5) = sum of sign * max(x5, w, z...)

        Returns the nine (sign, w, z): w takes one layer, and z is at most one plain item.
        """
        self.uses[4] += 1
        self.uses[5] += 1
        if (x, layer) in self._nine_terms:
            return self._nine_terms[x, layer]

        def mean(inputs: Sum) -> int:
            return reduce(self.mean, (x[i - 1] for i in inputs))

        for half in HALVES:  # numbered first, so that they are what later gates carry
            mean(half)
        nine = self._nine_terms[x, layer] = []
        for term in TERMS:
            w = reduce(self.mean, [self.gate(mean(a), mean(b), layer) for a, b in term.maxima])
            nine.append((term.sign, w, (mean(term.plain),) if term.plain else ()))
        return nine

    def claim_6(
        self, sums: Term, plain: Term, layers_left: int, layer: int
    ) -> Iterator[tuple[int, Term, Term]]:
        """T_{a,b} as terms T_{a+k,b-3k}, each (sign, sums, plain), with k just large enough."""
        if is_within_reach(sums, plain, layers_left):
            yield 1, sums, plain
            return
        if not sums:
            self.uses[6] += 1
        for sign, w, z in self.claim_5(plain[:4], layer):
            expanded = self.claim_6((*sums, w), plain[4:] + z, layers_left, layer)
            for inner_sign, inner_sums, inner_plain in expanded:
                yield sign * inner_sign, inner_sums, inner_plain

    def claim_7(self, sums: Term, plain: Term, layer: int) -> Term:
        """After one layer the a sums are plain items, and the b plain ones have been paired."""
        if sums:
            self.uses[7] += 1
        gates = [self.gate(a, b, layer) for a, b in zip(plain[::2], plain[1::2], strict=False)]
        left_over = plain[2 * len(gates) :]
        return (*gates, *left_over, *sums)

    def mean(self, a: int, b: int) -> int:
        if (a, b) not in self._means:
            forms = self.items.forms
            self._means[a, b] = self.items.number(combine([(forms[a], HALF), (forms[b], HALF)]))
        return self._means[a, b]

    def gate(self, a: int, b: int, layer: int) -> int:
        """max(a, b), made once for both orders."""
        if a == b:
            return a
        key = (a, b, layer) if a < b else (b, a, layer)
        if key not in self._gates:
            base, other = self.items.forms[min(a, b)], self.items.forms[max(a, b)]
            self._gates[key] = self.items.number(self.circuit.pair(base, other, layer))
        return self._gates[key]
