"""Carrying out plans inside one circuit, sharing every maximum that occurs twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from relumax.construct.paper import ClaimUses, PaperRecursion
from relumax.construct.plan import Fuse, Paper, Plan, Stack
from relumax.construct.sheets import parts_of
from relumax.core.circuit import Circuit, Items
from relumax.core.identity import Combination
from relumax.core.progress import Progress, silent
from relumax.core.rational import Form, add_to, combine, substitute


@dataclass(frozen=True, slots=True)
class _KnownMaximum:
    """A maximum that the circuit holds already, and the layer by which it does."""

    item: int
    layer: int


class Maxima:
    """Writes maxima into a circuit. Items are numbers that stand for forms."""

    def __init__(
        self, circuit: Circuit, progress: Progress = silent, uses: ClaimUses | None = None
    ) -> None:
        self.circuit = circuit
        self.items = Items()
        self._paper = PaperRecursion(circuit, self.items, progress, uses)
        self._known: dict[frozenset[int], _KnownMaximum] = {}

    def of(self, plan: Plan, forms: Sequence[Form]) -> Form:
        """The maximum of the forms, in the layers that follow the latest of them."""
        items = [self.items.number(form) for form in forms]
        return self.items.forms[self._maximum(plan, items, self.circuit.layer_of(forms))]

    def _maximum(self, plan: Plan, items: list[int], start: int) -> int:
        key = frozenset(items)
        if len(key) == 1:
            return items[0]
        end = start + plan.depth
        known = self._known.get(key)
        if known is not None and known.layer <= end:
            return known.item
        result = self._carry_out(plan, items, start)
        self._known[key] = _KnownMaximum(result, end)
        return result

    def _carry_out(self, plan: Plan, items: list[int], start: int) -> int:
        if isinstance(plan, Stack):
            return self._stack(plan, items, start)
        end = start + plan.depth
        forms = [self.items.forms[item] for item in items]
        if isinstance(plan, Fuse):
            total = self._fuse(plan, items, start)
        elif isinstance(plan, Paper):
            total = self._paper.maximum(items, start, plan.depth)
        else:
            return self.items.number(self.circuit.pair(forms[0], forms[1], end))
        nonnegative = any(map(self.circuit.is_nonnegative, forms))
        return self.items.number(self.circuit.value(total, end, nonnegative))

    def _stack(self, plan: Stack, items: list[int], start: int) -> int:
        """max(x) = max(max(block 1), ..., max(block k))."""
        rest = iter(items)
        winners = [
            self._maximum(part, list(islice(rest, part.n)), start)
            for part, copies in plan.parts
            for _ in range(copies)
        ]
        return self._maximum(plan.top, winners, start + plan.block_depth)

    def _fuse(self, plan: Fuse, items: list[int], start: int) -> Form:
        """The identity with m_ij = max(block i and block j), and its hinges in the last layer."""
        identity = plan.identity
        layer = start + plan.depth
        unions = plan.unions_of(plan.blocks(items))
        m = {
            pair: self.items.forms[self._maximum(union, members, start)]
            for pair, (union, members) in zip(identity.pairs, unions, strict=True)
        }

        def form(combination: Combination) -> Form:
            return combine((m[pair], coefficient) for pair, coefficient in combination)

        total = form(identity.linear)
        parts = parts_of(identity)
        if parts.sheet:
            maxima = [m[pair] for pair in identity.pairs]
            add_to(total, self.circuit.sheet(parts.sheet, maxima, layer))
            add_to(total, substitute(parts.linear, dict(enumerate(maxima))))
        for weight, of in parts.rest.hinges():
            if identity.generators:  # in orbit form a hinge is |of|, not ReLU(of)
                add_to(total, self.circuit.absolute(form(of), weight, layer))
            else:
                add_to(total, self.circuit.relu(form(of), layer), weight)
        return total
