"""What the user asks for, the plan that answers it, or a refusal that names what would work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import Literal

from relumax.construct.bounds import LowerBound, ceil_log, lower_bound, paper_depth, tree_depth
from relumax.construct.catalogue import catalogue
from relumax.construct.paper import paper_plan
from relumax.construct.plan import Paper, Plan, identities_in, is_huge_identity, moves_in, tree
from relumax.construct.planner import Planner
from relumax.core.arguments import check_range
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError, Refusal, RefusalKind
from relumax.core.identity import Identity
from relumax.core.network import MAX_INPUTS

Depth = int | Literal["min"] | None
Weights = Literal["auto", "dyadic", "rational", "integer"]
Method = Literal["auto", "paper", "tree"]

_DYADIC_PREMIUM = 4
"""Dyadic weights need no division, so "auto" pays up to so many times the neurons for them."""
BUILDABLE = 10_000_000
"""Above this, raising the limit is no advice: memory runs out first."""
_SPELLED_OUT = 10**12
"""An estimate past this is too crude for its digits to mean anything."""


@dataclass(frozen=True)
class Options:
    depth: Depth = None
    """At most this many layers. None is the paper's depth, or a tree's if that is needed."""
    weights: Weights = "auto"
    method: Method = "auto"
    max_neurons: int = DEFAULT_MAX_NEURONS
    identities: tuple[Identity, ...] = ()
    """Proved identities to use beside the catalogue."""
    nonnegative: bool = False
    """The network will see no negative input."""

    def __post_init__(self) -> None:
        if self.depth != "min":
            check_range("depth", self.depth, 0)
        check_range("max_neurons", self.max_neurons, 0)
        if self.identities and self.method != "auto":
            raise InputError(f"the {self.method} method uses no identities; use the auto method.")

    @property
    def needs_tree_depth(self) -> bool:
        """No network with integer weights is shallower than a tree (Haase, Hertrich, Loho)."""
        return self.method == "tree" or self.weights == "integer"

    def default_depth(self, n: int) -> int:
        return tree_depth(n) if self.needs_tree_depth else paper_depth(n)

    def enough_depth(self, n: int) -> int:
        """Layers in which we have max of n, at whatever size."""
        if self.method != "auto" or self.weights in ("integer", "dyadic"):
            return self.default_depth(n)
        # Two layers reach the k inputs of the largest identity, and fusing it multiplies by k/2.
        k = max(identity.n for identity in catalogue())
        return min(tree_depth(n), 2 + ceil_log(ceil(n / k), k // 2))


def choose(n: int, options: Options) -> Plan:
    """The plan for a request, or a refusal."""
    check_range("n", n, 1)
    n = int(n)
    if n > MAX_INPUTS:
        cause = f"n = {n:,} is over the limit of {MAX_INPUTS:,}"
        flags = f"--n {MAX_INPUTS} --method tree --max-neurons {tree(MAX_INPUTS).estimate}"
        raise Refusal("too large", cause, f"Try {flags}.")
    plan = fitting(n, options)
    if plan is None:
        raise Refusal(*obstacle(n, options), _remedy(n, options))
    return plan


def fitting(n: int, options: Options) -> Plan | None:
    """The plan for a request, if there is one within the size limit."""
    for depth in depths_of(n, options):
        plan = cheapest(n, depth, options)
        if plan and plan.estimate <= options.max_neurons:
            return plan
    return None


def cheapest(n: int, depth: int, options: Options) -> Plan | None:
    """The plan that the options prefer within `depth`, whatever its size."""
    depth = min(depth, tree_depth(n))
    if options.needs_tree_depth and depth < tree_depth(n):
        return None
    if options.method == "paper":
        return paper_plan(n, depth, options.nonnegative)
    if options.needs_tree_depth:
        return tree(n, options.nonnegative)
    # The paper's recursion reaches further than fused dyadic identities do. It is so much larger
    # that it is a last resort.
    dyadic = _planner(options.identities, options.nonnegative, dyadic=True).best(n, depth)
    dyadic = dyadic or paper_plan(n, depth, options.nonnegative)
    if options.weights == "dyadic":
        return dyadic
    rational = _planner(options.identities, options.nonnegative, dyadic=False).best(n, depth)
    if dyadic is None or rational is None:
        return rational or dyadic
    premium = _DYADIC_PREMIUM if options.weights == "auto" else 1
    affordable = min(options.max_neurons, premium * rational.estimate)
    return dyadic if dyadic.estimate <= max(rational.estimate, affordable) else rational


def obstacle(n: int, options: Options) -> tuple[RefusalKind, str]:
    """Why a request has no fitting plan: the kind of refusal, and its cause."""
    depth = depths_of(n, options)[-1]
    subject = f"max of {n:,} in {layers(depth)}"
    if plan := cheapest(n, depth, options):
        size = f"{'' if is_huge_identity(plan) else 'an estimated '}{rough(plan.estimate)}"
        cause = f"{subject} takes {size} neurons, over the limit of {options.max_neurons:,}"
        is_ninefold = any(isinstance(move, Paper) for move in moves_in(plan))
        if options.weights == "dyadic" and options.method == "auto" and is_ninefold:
            cause += ", since binary fractions reach so far only by the paper's ninefold recursion"
        return "too large", cause
    bound = bound_for(n, options)
    if depth < bound.depth:
        needs = f"needs {layers(bound.depth)} ({bound.source})"
        return "proved impossible", f"max of {n:,} with {bound.weights} {needs}"
    builder = "the paper's method" if options.method == "paper" else "relumax"
    weights = " with dyadic weights" if options.weights == "dyadic" else ""
    return "no construction here", f"{builder} cannot build {subject}{weights}"


def _remedy(n: int, options: Options) -> str:
    """The nearest requests that work."""
    depth = depths_of(n, options)[-1]
    remedies = []
    for flags, _ in neighbours(n, depth, options):
        remedies.append(flags)
        if flags.startswith("--depth"):  # the nearest is enough
            break
    plan = cheapest(n, depth, options)
    if plan and plan.estimate <= BUILDABLE:
        remedies.append(f"--max-neurons {plan.estimate}")
    last_resort = f"--method tree --depth {tree_depth(n)} --max-neurons {tree(n).estimate}"
    advice = f"Try {', or '.join(remedies) or last_resort}."
    if plan and is_huge_identity(plan) and identities_in(plan) <= set(catalogue()):
        advice += f" `relumax identity {n} --out max{n}.json` writes its identity."
    return advice


def bound_for(n: int, options: Options) -> LowerBound:
    """The lower bound for the weights that the options allow."""
    if options.needs_tree_depth:
        return lower_bound(n, denominators=[1])
    if options.weights == "dyadic" or options.method == "paper":
        return lower_bound(n, denominators=[2])
    return lower_bound(n, denominators=None)


def layers(depth: int) -> str:
    return "1 hidden layer" if depth == 1 else f"{depth} hidden layers"


def rough(count: int) -> str:
    return f"{count:,}" if count < _SPELLED_OUT else f"10^{len(str(count)) - 1} or more"


def neighbours(n: int, depth: int, options: Options) -> Iterator[tuple[str, Plan]]:
    """Flags one step away that work, and their plans: other moves at this depth, then deeper."""
    requests = {
        f"--method auto --depth {depth}": replace(options, depth=depth, method="auto"),
        "--weights rational": replace(options, depth=depth, weights="rational"),
    }
    for deeper in range(depth + 1, tree_depth(n) + 1):
        requests[f"--depth {deeper}"] = replace(options, depth=deeper)
    for flags, request in requests.items():
        plan = fitting(n, request)
        if plan:
            yield flags, plan


def depths_of(n: int, options: Options) -> range:
    if options.depth == "min":
        return range(tree_depth(n) + 1)
    depth = options.default_depth(n) if options.depth is None else options.depth
    return range(depth, depth + 1)


@cache
def _planner(extra: tuple[Identity, ...], nonnegative: bool, dyadic: bool) -> Planner:
    usable = (identity for identity in extra + catalogue() if identity.dyadic or not dyadic)
    return Planner(tuple(usable), nonnegative)
