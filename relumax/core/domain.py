"""The inputs that a claim is about, where that is not all of space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relumax.core.errors import InputError
from relumax.core.rational import CONSTANT, ONE, Form, Q, combine, exact

Box = Sequence[Any] | Mapping[str, Any]
"""One (low, high) for all the inputs, a list of one for each, or one for each name."""
BOX_FILES = ".vnnlib", ".npy"
"""In `prove`, such a file may stand for ranges."""


@dataclass(frozen=True)
class Domain:
    """A box: low[i] <= x[i] <= high[i]."""

    low: tuple[Q, ...]
    high: tuple[Q, ...]

    @staticmethod
    def box(ranges: Sequence[Any], inputs: int) -> "Domain":
        """From one (low, high) for all the inputs, or from a list of one for each."""
        try:
            if len(ranges) == 2 and not any(_is_range(end) for end in ranges):
                ranges = [ranges]
            ends = [(exact(low), exact(high)) for low, high in ranges]
        except (TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else "a range is no pair (low, high)."
            raise InputError(f"in the box, {cause}") from None
        if len(ends) == 1:
            ends *= inputs
        if len(ends) != inputs:
            raise InputError(
                f"the box has {len(ends):,} ranges for {inputs:,} inputs.\n"
                "Give one range for all of them, or one for each."
            )
        for low, high in ends:
            if low > high:
                raise InputError(f"the range {low}..{high} is empty; write {high}..{low}.")
        return Domain(tuple(low for low, _ in ends), tuple(high for _, high in ends))

    @staticmethod
    def named(box: Box, variables: Sequence[str]) -> "Domain":
        if not isinstance(box, Mapping):
            return Domain.box(box, len(variables))
        for name in box.keys() - set(variables):
            raise InputError(
                f"the box names {name!r:.20}, which is no input.\nUse {', '.join(variables):.70}."
            )
        for name in variables:
            if name not in box:
                raise InputError(f"the box has no range for {name}.\nGive one for each input.")
        return Domain.box([box[name] for name in variables], len(variables))

    @property
    def inequalities(self) -> list[Form]:
        """The domain is where none of these is negative."""
        found = []
        for variable, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            found.append(combine([({variable: ONE}, ONE), ({CONSTANT: ONE}, -low)]))
            found.append(combine([({variable: ONE}, -ONE), ({CONSTANT: ONE}, high)]))
        return found

    def nearest(self, point: Sequence[Q]) -> list[Q]:
        ends = zip(point, self.low, self.high, strict=True)
        return [min(max(x, low), high) for x, low, high in ends]


def _is_range(item: Any) -> bool:
    return hasattr(item, "__len__") and not isinstance(item, str)
