"""Lined-up sources as the two sides of a claim."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from relumax.core.domain import Domain
from relumax.core.equality import (
    Counterexample,
    Equality,
    Side,
    Values,
    farthest_values,
    output_count,
)
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.rational import Q, fraction
from relumax.formats.onnx.optimiser import what_it_changes
from relumax.sources import Source
from relumax.verification.equations import with_equations
from relumax.verification.opaque import effect_of_roots, tail_may_hide

Meaning = Side | Law | Identity

ANY_MARGIN = Q(2) ** 2000
"""Beyond every float, for a claim whose distance is to be found and not checked."""


class Sides:
    def __init__(self, sources: Sequence[Source], domain: Domain | None = None) -> None:
        """`sources` are the left side and, unless it is max, the right one."""
        self.sources, self.labels = with_equations(sources)
        self.domain, self.variables = domain, sources[0].variables
        maximum = replace(Function.maximum(len(self.variables)), variables=self.variables)
        pair = [*self.sources, Source(maximum, self.variables)][:2]
        self._meanings: list[Meaning] = [source.meaning for source in pair]
        is_law = [isinstance(side, Law) for side in self._meanings]
        is_max = [isinstance(side, Function) and side.is_maximum for side in self._meanings]
        if all(is_law):
            raise InputError(
                "both sides are given by regions or points.\n"
                "Compile one to an exact .json network, and give that."
            )
        # An identity stays one where its own proof applies: against max, on all inputs.
        if domain or not any(is_max):
            self._meanings = [
                s.function if isinstance(s.meaning, Identity) else s.meaning for s in pair
            ]
        left, right = map(output_count, self._meanings)
        if left != right:
            cause = f"the sides have {left:,} and {right:,} outputs"
            if len(self.sources) == 1:
                cause = f"it has {left:,} outputs, and max has one"
            raise InputError(
                f"{cause}.\nCompare it with a function of as many; in text, ; separates them."
            )
        self.on_cells = any(is_law)
        self.is_swapped = is_law[0] if self.on_cells else is_max == [True, False]
        """Whether they change places in a claim: the strategies want a law or max on the right."""

    def claim(self, margin: Q, as_run: bool) -> Equality:
        sides = list(self._meanings)
        types: list[str | None] = [None, None]
        files = {place: s.loaded for place, s in enumerate(self.sources) if s.loaded}
        # Written out as ReLUs, two models' pools could be bounded only loosely.
        keeps_pools = margin and sum(bool(file.bends) for file in files.values()) == 2
        for place, file in files.items():
            if as_run and file.dtype:
                if file.onnx and (change := what_it_changes(file.onnx.path)):
                    raise InputError(
                        f"{file.onnx.path}: onnxruntime's optimiser {change}.\nGive --as-run the "
                        "folded model in floats, as optimized_model_filepath saves it."
                    )
                types[place] = file.arithmetic
            if (types[place] or keeps_pools) and file.as_computed:
                sides[place] = replace(file.as_computed(), variables=self.variables)
        if self.is_swapped:
            sides, types = sides[::-1], types[::-1]
        left, right = sides
        assert not isinstance(left, Law) and not isinstance(right, Identity)
        return Equality(left, right, self.domain, margin, (types[0], types[1]))

    def case_at(self, point: Values) -> Counterexample:
        """Its `actual` is the left side's value."""
        first, second = self._meanings[::-1] if self.is_swapped else self._meanings
        assert not isinstance(first, Law)
        known = first.evaluate_exact(point)
        other = farthest_values(second, point, known)
        left, right = (other, known) if self.is_swapped else (known, other)
        return Counterexample(point, right, left)

    def sure_gap(self, point: Values) -> Fraction:
        """The part of the gap that rounded roots cannot explain, nor a shared tail hide."""
        effect = effect_of_roots(self.sources, point)
        if effect is None or tail_may_hide(self.sources, point):
            return Fraction(0)
        return max(self.case_at(point).gap - fraction(effect), Fraction(0))
