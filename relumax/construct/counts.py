"""Counts of real networks, beside the tree's and the published bounds."""

from dataclasses import dataclass, replace

from relumax.construct import bounds
from relumax.construct.assemble import assemble, widths
from relumax.construct.plan import Plan, plan_weights, tree
from relumax.construct.request import (
    BUILDABLE,
    Options,
    Weights,
    cheapest,
    choose,
    fitting,
    refusal_kind,
)
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import Refusal
from relumax.core.network import MAX_INPUTS, Network
from relumax.core.progress import Progress, silent
from relumax.formats.floats import in_floats
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Storage

MAX_ROWS = 10_000  # each row is planned and counted, so a longer range would seem to hang
_COUNTED = 250_000  # counting lowers the network, which takes about ten seconds at this size


@dataclass(frozen=True)
class Row:
    n: int
    hidden_layers: int | None
    neurons: int | None
    widths: tuple[int, ...]
    weights: str | None
    tree_layers: int | None
    """This and the next four are about max of n, so they are None for any other function."""
    tree_neurons: int | None
    paper_depth: int | None
    dyadic_lower_bound: int | None
    paper_terms: str | None
    """How many terms the paper's proof makes as written, such as "9^13"."""
    refused: str | None = None
    """Why there is no network for this n."""
    nonzeros: tuple[int, ...] = ()
    """Weights and biases per layer, the output's last. Not counted for a range."""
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


def frontier(n: int, options: Options, progress: Progress = silent) -> list[Point]:
    """A point for each depth that saves neurons. Unless told otherwise, any weights will do."""
    weights: Weights = "rational" if options.weights == "auto" else options.weights
    options = replace(options, weights=weights)
    choose(n, replace(options, depth=bounds.tree_depth(n)))  # refuses if even a tree is too large
    points = []
    for depth in range(bounds.tree_depth(n) + 1):
        progress(f"counting {depth} layers")
        plan = cheapest(n, depth, options)
        if plan and plan.depth >= depth and plan.estimate <= BUILDABLE:
            points.append(_point(plan, options))
    return points


def _point(plan: Plan, options: Options) -> Point:
    is_counted = plan.estimate <= min(options.max_neurons, _COUNTED)
    own = widths(plan) if is_counted else ()
    return Point(
        n=plan.n,
        hidden_layers=plan.depth,
        neurons=sum(own) if is_counted else None,
        widths=own,
        weights=plan_weights(plan),
        estimated_neurons=plan.estimate,
        command=_command(plan, options),
    )


def _command(plan: Plan, options: Options) -> str:
    """The command line that builds the plan."""
    command = f"relumax build --n {plan.n} --depth {plan.depth}"
    if options.method == "auto":
        command += f" --weights {options.weights}"
    else:
        command += f" --method {options.method}"
    if plan.estimate > DEFAULT_MAX_NEURONS:
        command += f" --max-neurons {plan.estimate}"
    return command


def of_range(span: range, options: Options, progress: Progress = silent) -> list[Row]:
    """One row per n. If no n at all can be built, the first one's refusal is raised."""
    if span[-1] > MAX_INPUTS or len(span) > MAX_ROWS:
        cause = f"a range has at most {MAX_ROWS:,} rows, and n is at most {MAX_INPUTS:,}"
        raise Refusal("too large", cause, "Ask for a shorter range.")
    rows = []
    for n in span:
        progress(f"counting n = {n:,}")
        plan = fitting(n, options)
        if plan:
            rows.append(_row(n, widths(plan), plan_weights(plan)))
        else:
            rows.append(_row(n, (), None, refused=refusal_kind(n, options)))
    if all(row.refused for row in rows):
        choose(span[0], options)  # raises the refusal
    return rows


def of_build(n: int, options: Options, storage: Storage, progress: Progress = silent) -> Row:
    """The ONNX file that `build` writes for this request."""
    network = assemble(choose(n, options), progress=progress)
    return of_network(in_floats(network, storage).network, is_maximum=True)


def of_network(network: Network, loaded: Loaded | None = None, is_maximum: bool = False) -> Row:
    """The widths of a `loaded` file leave out the carries that replace its skip connections."""
    own = loaded.widths if loaded else network.widths
    row = replace(
        _row(network.inputs, own, bounds.weight_ring(network.denominators)),
        nonzeros=tuple(layer.nonzeros for layer in network.layers),
        outputs=network.outputs,
        skips=bool(loaded and loaded.skips),
    )
    if is_maximum or _may_be_maximum(network):
        return row
    return replace(
        row,
        tree_layers=None,
        tree_neurons=None,
        paper_depth=None,
        dyadic_lower_bound=None,
        paper_terms=None,
    )


def _may_be_maximum(network: Network) -> bool:
    """False if it is too shallow for max, or differs from max at a few points. No proof."""
    n = network.inputs
    if network.outputs > 1 or network.depth < bounds.lower_bound(n, network.denominators).depth:
        return False
    rising = [i * i + 1 for i in range(n)]  # unevenly, so that no mean or difference passes
    points = rising, [-x for x in rising]
    return all(network.evaluate_exact(point)[0] == max(point) for point in points)


def _row(n: int, own: tuple[int, ...], weights: str | None, refused: str | None = None) -> Row:
    exponent = bounds.paper_exponent(n)
    return Row(
        n=n,
        hidden_layers=None if refused else len(own),
        neurons=None if refused else sum(own),
        widths=own,
        weights=weights,
        tree_layers=tree(n).depth,
        tree_neurons=sum(widths(tree(n))),
        paper_depth=bounds.paper_depth(n),
        dyadic_lower_bound=bounds.lower_bound(n, denominators=[2]).depth,
        paper_terms=f"9^{exponent}" if exponent else None,
        refused=refused,
    )
