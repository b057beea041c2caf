"""Carrying out plans inside one circuit, sharing every maximum that occurs twice."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from relumax.construct.paper import PaperRecursion
from relumax.construct.plan import Fuse, Paper, Plan, Stack
from relumax.construct.sheets import parts_of
from relumax.core.circuit import Circuit, Items
from relumax.core.identity import Combination
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE, Form, add_to, combine, substitute


class Maxima:
    """Writes maxima into a circuit. Items are numbers that stand for forms."""

    def __init__(
        self, circuit: Circuit, progress: Progress = silent, uses: Counter[int] | None = None
    ) -> None:
        self.circuit = circuit
        self.items = Items()
        self._paper = PaperRecursion(circuit, self.items, progress, uses)
        self._known: dict[frozenset[int], int] = {}

    def of(self, plan: Plan, forms: Sequence[Form]) -> Form:
        """The maximum of the forms, in the layers that follow the latest of them."""
        items = [self.items.number(form) for form in forms]
        return self.items.forms[self._maximum(plan, items, self.circuit.layer_of(forms))]

    def _maximum(self, plan: Plan, items: list[int], start: int) -> int:
        key = frozenset(items)
        if len(key) == 1:
            return items[0]
        known = self._known.get(key)
        if known is None or self.circuit.layer_of([self.items.forms[known]]) > start + plan.depth:
            self._known[key] = self.items.number(self._carry_out(plan, items, start))
        return self._known[key]

    def _carry_out(self, plan: Plan, items: list[int], start: int) -> Form:
        end = start + plan.depth
        forms = [self.items.forms[item] for item in items]
        if isinstance(plan, Stack):
            return self._stack(plan, items, start)
        if isinstance(plan, Fuse):
            total = self._fuse(plan, items, start)
        elif isinstance(plan, Paper):
            total = self._paper.maximum(items, start, plan.depth)
        else:
            return self.circuit.pair(forms[0], forms[1], end)
        return self.circuit.value(total, end, any(map(self.circuit.is_nonnegative, forms)))

    def _stack(self, plan: Stack, items: list[int], start: int) -> Form:
        """max(x) = max(max(block 1), ..., max(block k))."""
        rest = iter(items)
        winners = [
            self._maximum(part, list(islice(rest, part.n)), start)
            for part, copies in plan.parts
            for _ in range(copies)
        ]
        return self.items.forms[self._maximum(plan.top, winners, start + plan.block_depth)]

    def _fuse(self, plan: Fuse, items: list[int], start: int) -> Form:
        """The identity with m_ij = max(block i and block j), and its hinges in the last layer."""
        identity = plan.identity
        layer = start + plan.depth
        unions = plan.unions_of(plan.blocks(items))
        maxima = [self.items.forms[self._maximum(union, block, start)] for union, block in unions]
        m = dict(zip(identity.pairs, maxima, strict=True))

        def form(combination: Combination) -> Form:
            return combine((m[pair], coefficient) for pair, coefficient in combination)

        total = form(identity.linear)
        parts = parts_of(identity)
        if parts.sheet:
            add_to(total, self.circuit.sheet(parts.sheet, maxima, layer))
            add_to(total, substitute(parts.linear, dict(enumerate(maxima))))
        for weight, of in parts.rest.hinges():
            argument = form(of)
            hinge = self.circuit.relu(argument, layer)
            if identity.generators:  # in orbit form a hinge is |of| = 2 ReLU(of) - of
                hinge = combine([(hinge, 2 * ONE), (argument, -ONE)])
            add_to(total, hinge, weight)
        return total
