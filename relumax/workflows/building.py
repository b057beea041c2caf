"""From a request to a network. A user's own identities are proved before any plan may use them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relumax import formats
from relumax.construct import advice, bounds
from relumax.construct.assemble import assemble, widths
from relumax.construct.description import describe, steps
from relumax.construct.plan import Paper, identities_in, is_huge_identity, plain, tree
from relumax.construct.request import Depth, Method, Options, Weights, choose
from relumax.core import pair_form
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import DEFAULT_MAX_NEURONS, REQUIRED_PROOF_SECONDS
from relumax.core.equality import Equality, Proved, Refuted
from relumax.core.errors import InputError, Refusal
from relumax.core.files import PathLike, check_outputs
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.notation import default_names
from relumax.core.progress import Progress, silent
from relumax.formats.storage import Storage, Written
from relumax.proving import decide
from relumax.sources import ReadOptions, read


@checked
def build(
    n: int,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    identities: Iterable[Identity | PathLike] = (),
    progress: Progress = silent,
) -> Network:
    """The smallest network we can plan for max of n, by default within the paper's depth.

    `identities` are for the planner to use beside its own; each is proved first. One is a value,
    its file, or an expression or network file with two layers on comparisons of pairs.
    Raises `Refusal`, before building anything, if the request is impossible or too large.
    """
    proved = tuple(map(proved_identity, identities))
    options = Options(depth, weights, method, max_neurons, proved)
    return assemble(choose(n, options), progress=progress)


@dataclass(frozen=True)
class BuildReport:
    """A network for max, beside the tree's and the published bounds, by the keys of --json."""

    widths: tuple[int, ...]
    weights: str
    plan: list[str]
    claims_used: dict[str, int] | None
    """None unless the plan is the paper's recursion."""
    unused_identities: list[str]
    smaller: advice.Alternative | None
    estimated_neurons: int
    paper_depth: int
    tree_layers: int
    tree_neurons: int
    lower_bound: int
    lower_bound_weights: str
    lower_bound_source: str


def build_file(
    n: int,
    out: Path | None,
    options: Options,
    identities: Sequence[str],
    storage: Storage,
    progress: Progress,
    announce: Callable[[str], None],
) -> tuple[BuildReport, Written | None]:
    """As `build`, and written to `out` if that is given. A long build is announced first."""
    check_outputs(formats.output_files(out), formats.input_files(identities))
    progress("planning")
    options = replace(options, identities=tuple(map(proved_identity, identities)))
    plan = choose(n, options)
    if note := advice.long_build_note(plan, options):
        announce(note)
    uses: Counter[int] = Counter()
    network = assemble(plan, progress, uses)
    written = None
    if out:
        progress("writing")
        written = formats.write(network, out, replace(storage, steps=steps(plan)))
    offered = zip(identities, options.identities, strict=True)
    bound = bounds.lower_bound(n, network.denominators)
    claims = {f"claim_{number}": uses[number] for number in (4, 5, 6, 7)}
    report = BuildReport(
        widths=network.widths,
        weights=bounds.weight_ring(network.denominators),
        plan=list(describe(plan)),
        claims_used=claims if isinstance(plan, Paper) else None,
        unused_identities=[name for name, each in offered if each not in identities_in(plan)],
        smaller=advice.smaller_alternative(plan, network.neurons, options),
        estimated_neurons=plan.estimate,
        paper_depth=bounds.paper_depth(n),
        tree_layers=tree(n).depth,
        tree_neurons=tree(n).estimate,
        lower_bound=bound.depth,
        lower_bound_weights=bound.weights,
        lower_bound_source=bound.source,
    )
    return report, written


def proved_identity(given: Identity | PathLike) -> Identity:
    """The identity, or that of a file or an expression, once it has passed the exact check."""
    found = read(given, ReadOptions(as_written=True))
    name = str(found.path or "the identity")
    if isinstance(found.meaning, Identity):
        return _proved(found.meaning, name, found.variables)
    try:
        if found.network:
            identity = pair_form.of_network(found.network)
        else:
            identity = pair_form.of_function(found.function)
    except pair_form.NoPairForm as error:
        raise InputError(f"{found.path or 'the expression'} is no identity: {error}") from None
    return _proved(replace(identity, source=str(given)), name, found.variables)


def _proved(identity: Identity, name: str, variables: Sequence[str]) -> Identity:
    outcome = decide(Equality.to_max(identity), Deadline(REQUIRED_PROOF_SECONDS))
    if isinstance(outcome, Refuted):
        values = zip(variables, outcome.point, strict=True)
        point = ", ".join(f"{variable} = {value}" for variable, value in values)
        raise InputError(f"{name} is false: it is not max.\nIt fails at {point}.")
    if not isinstance(outcome, Proved):
        raise InputError(
            f"{name} was not proved in {REQUIRED_PROOF_SECONDS} s.\n"
            "Try `relumax verify` with a larger --time-limit, or write it in orbit form."
        )
    return identity


def identity_network(identity: Identity, file: str, progress: Progress = silent) -> Network:
    """The two-layer network of the identity that was read from a file, once it is proved."""
    plan = plain(identity)
    neurons = sum(widths(plan)) if is_huge_identity(plan) else plan.estimate
    if neurons > DEFAULT_MAX_NEURONS:
        cause = f"it has {neurons:,} neurons, over the limit of {DEFAULT_MAX_NEURONS:,}"
        raise Refusal("too large", cause, "`relumax identity` proves and prints it all the same.")
    _proved(identity, file, default_names(identity.n))
    return assemble(plan, progress)
