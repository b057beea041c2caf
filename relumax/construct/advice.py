"""What a user should know before and after a build: its cost, and any much smaller network."""

from dataclasses import dataclass, replace

from relumax.construct.assemble import widths
from relumax.construct.plan import Fuse, Paper, Plan, Stack
from relumax.construct.request import Options, fitting, neighbours
from relumax.construct.sheets import FEW_HINGES

_LONG_SECONDS = 30
_LARGE_BYTES = 10**9
_MUCH_SMALLER = 1.5  # times the neurons; below it the other weights are not worth a line
_COUNTED = 20_000  # neurons; an alternative up to here is counted in a moment


@dataclass(frozen=True)
class Effort:
    seconds: float
    memory: float
    """In bytes."""

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(self.seconds + other.seconds, self.memory + other.memory)

    def __mul__(self, count: float) -> "Effort":
        return Effort(self.seconds * count, self.memory * count)

    @property
    def is_large(self) -> bool:
        return self.seconds > _LONG_SECONDS or self.memory > _LARGE_BYTES


# For one neuron, built and written, from the builds in docs/results.md.
_IN_ARRAYS = Effort(7e-6, 800)
_OF_THE_PAPER = Effort(35e-6, 1800)
_OF_A_LEAF = Effort(65e-6, 3200)  # its inputs are maxima, so each of its rows is longer
_ONE_BY_ONE = Effort(80e-6, 2500)
_PAPER_SHARE = 0.43  # of the recursion's own estimate, once equal gates are merged


def effort(plan: Plan) -> Effort:
    """A rough forecast for building the plan and writing its file."""
    if isinstance(plan, Paper):
        return _OF_THE_PAPER * plan.estimate * _PAPER_SHARE
    return _effort(plan)


def _effort(plan: Plan) -> Effort:
    if isinstance(plan, Stack):  # each part is built once, and then copied
        total = _effort(plan.top)
        for part in plan.parts:
            total += _effort(part.plan) + _IN_ARRAYS * part.plan.estimate * (part.copies - 1)
        return total
    if isinstance(plan, Fuse):
        hinges = plan.identity.hinge_count
        own = (_IN_ARRAYS if hinges > FEW_HINGES else _ONE_BY_ONE) * hinges
        return sum(map(_effort, plan.unions), own)
    return (_OF_A_LEAF if isinstance(plan, Paper) else _ONE_BY_ONE) * plan.estimate


@dataclass(frozen=True)
class Alternative:
    flags: str
    hidden_layers: int
    neurons: int


@dataclass(frozen=True)
class LongBuild:
    estimate: int
    effort: Effort
    quick: Alternative | None
    """The nearest request that takes little effort."""


def long_build(plan: Plan, options: Options) -> LongBuild | None:
    """None unless the plan will take long, or much memory."""
    if not effort(plan).is_large:
        return None
    for flags, other in neighbours(plan.n, plan.depth, options):
        if not effort(other).is_large:
            neurons = sum(widths(other)) if other.estimate <= _COUNTED else other.estimate
            return LongBuild(plan.estimate, effort(plan), Alternative(flags, other.depth, neurons))
    return LongBuild(plan.estimate, effort(plan), None)


def smaller_alternative(plan: Plan, neurons: int, options: Options) -> Alternative | None:
    """A much smaller network with rational weights and no more layers, if there is one."""
    if options.method != "auto":
        return None
    other = fitting(plan.n, replace(options, depth=plan.depth, weights="rational"))
    if other is None or other is plan or other.estimate > _COUNTED:
        return None
    count = sum(widths(other))
    if _MUCH_SMALLER * count > neurons:
        return None
    return Alternative("--weights rational", other.depth, count)
