"""Counts of real networks, beside the tree's and the published bounds."""

from dataclasses import dataclass, replace

from relumax.construct import bounds
from relumax.construct.assemble import assemble, widths
from relumax.construct.plan import Plan, is_huge_identity, plain, plan_weights, tree
from relumax.construct.request import Options, cheapest, depths_of, fitting, obstacle
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.identity import Identity
from relumax.core.network import Network

_COUNTED = 250_000  # counting lowers the network, which takes about ten seconds at this size


@dataclass(frozen=True)
class Row:
    n: int
    hidden_layers: int | None = None
    neurons: int | None = None
    widths: tuple[int, ...] = ()
    weights: str | None = None
    tree_layers: int | None = None
    """This and the next four are about max of n, so they are None for any other function."""
    tree_neurons: int | None = None
    paper_depth: int | None = None
    dyadic_lower_bound: int | None = None
    paper_terms: str | None = None
    """How many terms the paper's proof makes as written, such as "9^13"."""
    refused: str | None = None
    """Why there is no network for this n."""
    nonzeros: tuple[int, ...] = ()
    """Weights and biases per layer, the output's last. Not for a range, nor a huge identity."""
    outputs: int = 1
    skips: bool = False


@dataclass(frozen=True)
class Point:
    """The fewest neurons that the planner finds for one depth."""

    n: int
    hidden_layers: int
    neurons: int | None
    """None where the network is too large to count quickly, or over the size limit."""
    widths: tuple[int, ...]
    weights: str
    estimated_neurons: int
    command: str


def point_of(plan: Plan, options: Options, more_flags: str) -> Point:
    command = f"relumax build --n {plan.n} --depth {plan.depth}"
    is_planned = options.method == "auto"
    command += f" --weights {options.weights}" if is_planned else f" --method {options.method}"
    if plan.estimate > DEFAULT_MAX_NEURONS:
        command += f" --max-neurons {plan.estimate}"
    is_counted = is_huge_identity(plan) or plan.estimate <= min(options.max_neurons, _COUNTED)
    own = widths(plan) if is_counted else ()
    neurons = sum(own) if is_counted else None
    weights = plan_weights(plan)
    return Point(plan.n, plan.depth, neurons, own, weights, plan.estimate, command + more_flags)


def huge_plan(n: int, options: Options) -> Plan | None:
    """If the request is for a huge identity as it stands, whose count needs no limit on size."""
    plan = fitting(n, options) or cheapest(n, depths_of(n, options)[-1], options)
    return plan if plan and is_huge_identity(plan) else None


def of_request(n: int, options: Options) -> Row:
    """From the plan alone."""
    plan = fitting(n, options) or huge_plan(n, options)
    if plan is None:
        kind, _ = obstacle(n, options)
        return _with_bounds(Row(n, refused=kind))
    return _of_plan(plan)


def of_identity(identity: Identity) -> Row:
    """Of its two-layer network. A huge one is counted from the sizes of its orbits."""
    plan = plain(identity)
    if is_huge_identity(plan):
        return _of_plan(plan)
    network = assemble(plan)
    return of_network(network, network.widths)


def _of_plan(plan: Plan) -> Row:
    own = widths(plan)
    return _with_bounds(Row(plan.n, len(own), sum(own), own, plan_weights(plan)))


def of_network(network: Network, own: tuple[int, ...], is_maximum: bool = False) -> Row:
    """A file's `own` widths leave out the carries that replace its skip connections."""
    weights = bounds.weight_ring(network.denominators)
    nonzeros = tuple(layer.nonzeros for layer in network.layers)
    row = Row(network.inputs, len(own), sum(own), own, weights)
    row = replace(row, nonzeros=nonzeros, outputs=network.outputs)
    return _with_bounds(row) if is_maximum or _may_be_maximum(network) else row


def _may_be_maximum(network: Network) -> bool:
    """False if it is too shallow for max, or differs from max at a few points. No proof."""
    n = network.inputs
    if network.outputs > 1 or network.depth < bounds.lower_bound(n, network.denominators).depth:
        return False
    rising = [i * i + 1 for i in range(n)]  # unevenly, so that no mean or difference passes
    points = rising, [-x for x in rising]
    return all(network.evaluate_exact(point)[0] == max(point) for point in points)


def _with_bounds(row: Row) -> Row:
    exponent = bounds.paper_exponent(row.n)
    return replace(
        row,
        tree_layers=tree(row.n).depth,
        tree_neurons=tree(row.n).estimate,
        paper_depth=bounds.paper_depth(row.n),
        dyadic_lower_bound=bounds.lower_bound(row.n, denominators=[2]).depth,
        paper_terms=f"9^{exponent}" if exponent else None,
    )
