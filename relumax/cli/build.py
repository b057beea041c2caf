"""relumax build"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output

if TYPE_CHECKING:
    from relumax.construct.advice import Alternative
    from relumax.construct.paper import ClaimUses
    from relumax.construct.plan import Plan
    from relumax.core.network import Network


@dataclass(frozen=True)
class _Built:
    plan: "Plan"
    network: "Network"
    unused_identities: list[str]
    """Files given with --identity."""
    uses: "ClaimUses | None"
    """None unless the plan is the paper's recursion."""
    smaller: "Alternative | None"


@click.command("build")
@click.option("--n", "n", type=options.Count(1), required=True, help="The number of inputs.")
@options.out
@options.planning()
@options.identity
@options.storage
@options.as_json
def command(n: int, out: Path | None, as_json: bool, **given: Any) -> None:
    """Build a network that computes the maximum of n numbers exactly."""
    from relumax import formats
    from relumax.construct.advice import smaller_alternative
    from relumax.construct.assemble import assemble
    from relumax.construct.paper import ClaimUses
    from relumax.construct.plan import Paper, identities_in
    from relumax.construct.request import choose
    from relumax.construct.steps import steps
    from relumax.core.files import check_outputs
    from relumax.formats.records import Storage

    check_outputs(formats.output_files(out), formats.input_files(given["identity"]))
    written = None
    with output.progress() as progress:
        progress("planning")
        request = options.planning_options(given)
        plan = choose(n, request)
        output.announce_effort(plan, request)
        uses = ClaimUses() if isinstance(plan, Paper) else None
        network = assemble(plan, progress=progress, uses=uses)
        if out:
            progress("writing")
            storage = Storage(given["dtype"], given["layout"], steps=steps(plan))
            written = formats.write(network, out, storage)
    offered = zip(given["identity"], request.identities, strict=True)
    unused = [str(path) for path, identity in offered if identity not in identities_in(plan)]
    built = _Built(plan, network, unused, uses, smaller_alternative(plan, network.neurons, request))
    if as_json:
        output.print_json(_json(n, built) | output.written_json(out, written))
    else:
        _print_plan(n, built)
        _print_comparison(n, network)
        if built.smaller:
            output.say(
                f"{built.smaller.flags} gives {built.smaller.neurons:,} neurons in "
                f"{output.plural(built.smaller.hidden_layers, 'layer')}, with one final division."
            )
        output.say_saved(out, written, f"max{n}.onnx")


def _json(n: int, built: _Built) -> dict[str, Any]:
    from relumax.construct import bounds
    from relumax.construct.assemble import widths
    from relumax.construct.plan import describe, tree

    network = built.network
    bound = bounds.lower_bound(n, network.denominators)
    baseline = widths(tree(n))
    return output.size_json(n, network.widths) | {
        "weights": bounds.weight_ring(network.denominators),
        "plan": describe(built.plan),
        "claims_used": _claims_json(built.uses) if built.uses else None,
        "unused_identities": built.unused_identities,
        "smaller": asdict(built.smaller) if built.smaller else None,
        "estimated_neurons": built.plan.estimate,
        "paper_depth": bounds.paper_depth(n),
        "tree_layers": len(baseline),
        "tree_neurons": sum(baseline),
        "lower_bound": bound.depth,
        "lower_bound_weights": bound.weights,
        "lower_bound_source": bound.source,
    }


def _claims_json(uses: "ClaimUses") -> dict[str, int]:
    return {"claim_4": uses.claim_5, **asdict(uses)}


def _claims_text(uses: "ClaimUses") -> str:
    if not uses.claim_5:
        return "Claims used: none. At this depth, taking pairs is enough."
    return (
        f"Claims used: 4 and 5 ({output.plural(uses.claim_5, 'time')}), "
        f"6 ({output.plural(uses.claim_6, 'time')}), 7 ({output.plural(uses.claim_7, 'time')})."
    )


def _print_plan(n: int, built: _Built) -> None:
    from relumax.construct.plan import describe

    output.say_size("Max of ", n, built.network.widths)
    for line in describe(built.plan):
        output.say(f"  {line}", "    ")
    if built.uses:
        output.say(_claims_text(built.uses), "  ")
    for path in built.unused_identities:
        output.say(f"The best plan does not use {path}; `export` writes that identity's network.")


def _print_comparison(n: int, network: "Network") -> None:
    from relumax.construct import bounds
    from relumax.construct.assemble import widths
    from relumax.construct.plan import tree

    ring = bounds.weight_ring(network.denominators)
    bound = bounds.lower_bound(n, network.denominators)
    baseline = widths(tree(n))
    output.say()
    output.table(
        ["", ">Layers", ">Neurons", "Weights", "Source"],
        [
            ["This network", network.depth, network.neurons, ring, ""],
            ["Binary tree", len(baseline), sum(baseline), "integer", ""],
            ["Paper's depth", bounds.paper_depth(n), "", "dyadic", "Theorem 1"],
            ["Lower bound", bound.depth, "", bound.weights.removesuffix(" weights"), bound.source],
        ],
    )
    output.say()
