"""What is proved about the least depth of a function. Each bound rests on an exact argument."""

from dataclasses import dataclass, replace

from relumax.compiling.hinges import Bends, UnevenBend
from relumax.construct.bounds import LowerBound
from relumax.construct.request import Options, bound_for, layers
from relumax.core.function import Function

NO_BOUND = LowerBound(0, "any weights", "trivial")
NOT_AFFINE = LowerBound(1, "any weights", "only an affine function needs no hidden layer")


@dataclass(frozen=True)
class DepthVerdict:
    """The least depth of a network's function lies from `lower.depth` to `upper`."""

    lower: LowerBound
    upper: int
    is_least: bool | None
    """Whether the network has that depth. None if the bounds leave it open."""
    weights: str
    """The ring of the network's weights and biases: "integer", "dyadic" or "rational"."""


def proved_bound(function: Function, options: Options, bends: Bends, is_bent: bool) -> LowerBound:
    """The best that we have. `is_bent` says that the function is proved not to be affine."""
    bounds = [NOT_AFFINE if is_bent else NO_BOUND]
    if isinstance(bends, UnevenBend):
        bounds.append(LowerBound(2, "any weights", bends.explained(function.variables)))
    if function.is_maximum:  # a method limits our search, and so proves nothing
        published = bound_for(function.dimension, replace(options, method="auto"))
        subject = f"max of {function.dimension:,} with {published.weights}"
        cause = f"{subject} needs {layers(published.depth)} ({published.source})"
        bounds.append(replace(published, source=cause))
    return max(bounds, key=lambda bound: bound.depth)
