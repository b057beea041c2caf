"""What a user should know before and after a build: its cost, and any much smaller network."""

from dataclasses import dataclass, replace

from relumax.construct.assemble import widths
from relumax.construct.plan import Fuse, Paper, Plan, Stack
from relumax.construct.request import Options, fitting, layers, neighbours
from relumax.construct.sheets import FEW_HINGES

_LONG_SECONDS = 30
_LARGE_BYTES = 10**9
_MUCH_SMALLER = 1.5  # times the neurons; below it the other weights are not worth a line
_COUNTED = 20_000  # neurons; an alternative up to here is counted in a moment

# For one neuron, built and written, from the builds in docs/results.md.
_SECONDS_ONE_BY_ONE, _BYTES_ONE_BY_ONE = 80e-6, 4000
_SECONDS_IN_ARRAYS, _BYTES_IN_ARRAYS = 7e-6, 800
_PAPER_SHARE = 0.43  # of the recursion's own estimate, once equal gates are merged


def long_build_note(plan: Plan, options: Options) -> str | None:
    """If the plan will take long or much memory: how much, and the nearest request that won't."""
    effort = _large_effort(plan)
    if effort is None:
        return None
    note = f"an estimated {plan.estimate:,} neurons, which will take {effort}."
    for flags, other in neighbours(plan.n, plan.depth, options):
        if not _large_effort(other):
            size = f"{layers(other.depth)} and about {other.estimate:,} neurons"
            return f"{note}\n{flags} is quick: {size}."
    return note


def _large_effort(plan: Plan) -> str | None:
    """A rough forecast for building the plan and writing its file; None if it is small."""
    singly = _one_by_one(plan)
    in_arrays = plan.estimate - singly
    if isinstance(plan, Paper):
        singly = round(singly * _PAPER_SHARE)
    seconds = singly * _SECONDS_ONE_BY_ONE + in_arrays * _SECONDS_IN_ARRAYS
    memory = singly * _BYTES_ONE_BY_ONE + in_arrays * _BYTES_IN_ARRAYS
    is_large = seconds > _LONG_SECONDS or memory > _LARGE_BYTES
    return f"about {seconds:,.0f} s and {memory / 1e9:.1f} GB" if is_large else None


def _one_by_one(plan: Plan) -> int:
    """The neurons that are neither in a sheet nor in a further copy of a block."""
    if isinstance(plan, Stack):
        return _one_by_one(plan.top) + sum(_one_by_one(block) for block, _ in plan.parts)
    if isinstance(plan, Fuse):
        return min(plan.identity.hinge_count, FEW_HINGES) + sum(map(_one_by_one, plan.unions))
    return plan.estimate


@dataclass(frozen=True)
class Alternative:
    flags: str
    hidden_layers: int
    neurons: int


def smaller_alternative(plan: Plan, neurons: int, options: Options) -> Alternative | None:
    """A much smaller network with rational weights and no more layers, if there is one."""
    other = fitting(plan.n, replace(options, depth=plan.depth, weights="rational"))
    if options.method != "auto" or other is None or other is plan or other.estimate > _COUNTED:
        return None
    count = sum(widths(other))
    is_much_smaller = _MUCH_SMALLER * count <= neurons
    return Alternative("--weights rational", other.depth, count) if is_much_smaller else None
