"""relumax build"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output

if TYPE_CHECKING:
    from relumax.construct.advice import LongBuild
    from relumax.construct.paper import ClaimUses
    from relumax.workflows.building import BuildReport


@click.command("build")
@click.option("--n", "n", type=options.Count(1), required=True, help="The number of inputs.")
@options.out
@options.planning()
@options.identity
@options.storage
@options.as_json
def command(n: int, out: Path | None, as_json: bool, **given: Any) -> None:
    """Build a network that computes the maximum of n numbers exactly."""
    from relumax.formats.storage import Storage
    from relumax.workflows.building import build_file

    request, storage = options.planning_options(given), Storage(given["dtype"], given["layout"])
    with output.progress() as progress:
        built = build_file(n, out, request, given["identities"], storage, progress, _announce)
    if as_json:
        output.print_json(_json(n, built) | output.written_json(out, built.written))
    else:
        _print_plan(n, built)
        _print_comparison(built)
        output.say_saved(out, built.written, f"max{n}.onnx")


def _announce(build: "LongBuild") -> None:
    click.echo(
        f"note: an estimated {build.estimate:,} neurons, which will take about "
        f"{build.effort.seconds:,.0f} s and {build.effort.memory / 1e9:.1f} GB.",
        err=True,
    )
    if build.quick:
        layers = output.plural(build.quick.hidden_layers, "layer")
        neurons = output.plural(build.quick.neurons, "neuron")
        click.echo(f"{build.quick.flags} is quick: {layers} and about {neurons}.", err=True)


def _json(n: int, built: "BuildReport") -> dict[str, Any]:
    uses = built.uses
    return output.size_json(n, built.network.widths) | {
        "weights": built.weights,
        "plan": built.plan,
        "claims_used": {"claim_4": uses.claim_5, **asdict(uses)} if uses else None,
        "unused_identities": built.unused_identities,
        "smaller": asdict(built.smaller) if built.smaller else None,
        "estimated_neurons": built.estimate,
        "paper_depth": built.paper_depth,
        "tree_layers": len(built.tree_widths),
        "tree_neurons": sum(built.tree_widths),
        "lower_bound": built.bound.depth,
        "lower_bound_weights": built.bound.weights,
        "lower_bound_source": built.bound.source,
    }


def _claims_text(uses: "ClaimUses") -> str:
    if not uses.claim_5:
        return "Claims used: none. At this depth, taking pairs is enough."
    return (
        f"Claims used: 4 and 5 ({output.plural(uses.claim_5, 'time')}), "
        f"6 ({output.plural(uses.claim_6, 'time')}), 7 ({output.plural(uses.claim_7, 'time')})."
    )


def _print_plan(n: int, built: "BuildReport") -> None:
    output.say_size("Max of ", n, built.network.widths)
    for line in built.plan:
        output.say(f"  {line}", "    ")
    if built.uses:
        output.say(_claims_text(built.uses), "  ")
    for path in built.unused_identities:
        output.say(f"The best plan does not use {path}; `export` writes that identity's network.")


def _print_comparison(built: "BuildReport") -> None:
    network, bound = built.network, built.bound
    output.say()
    output.table(
        ["", ">Layers", ">Neurons", "Weights", "Source"],
        [
            ["This network", network.depth, network.neurons, built.weights, ""],
            ["Binary tree", len(built.tree_widths), sum(built.tree_widths), "integer", ""],
            ["Paper's depth", built.paper_depth, "", "dyadic", "Theorem 1"],
            ["Lower bound", bound.depth, "", bound.weights.removesuffix(" weights"), bound.source],
        ],
    )
    output.say()
    if built.smaller:
        output.say(
            f"{built.smaller.flags} gives {built.smaller.neurons:,} neurons in "
            f"{output.plural(built.smaller.hidden_layers, 'layer')}, with one final division."
        )
