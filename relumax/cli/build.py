"""relumax build"""

from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output


@click.command("build")
@options.option("--n N", "The number of inputs.", required=True)
@options.out
@options.planning()
@options.identity
@options.storage
@output.reports
def command(n: int, out: Path | None, identities: tuple[str, ...], **given: Any) -> None:
    """Build a network that computes the maximum of n numbers exactly."""
    from relumax.construct.request import Options
    from relumax.formats.storage import Storage
    from relumax.workflows.building import build_file

    def announce(note: str) -> None:
        click.echo(f"note: {note}", err=True)

    request, storage = options.taken(Options, given), options.taken(Storage, given)
    with output.progress() as progress:
        built, written = build_file(n, out, request, identities, storage, progress, announce)
    output.say_size("Max of ", n, built.widths)
    output.record(**vars(built))
    for line in built.plan:
        output.say(f"  {line}", "    ")
    if uses := built.claims_used:
        five, six, seven = (output.plural(uses[f"claim_{k}"], "time") for k in (5, 6, 7))
        used = f"4 and 5 ({five}), 6 ({six}), 7 ({seven})"
        unused = "none. At this depth, taking pairs is enough"
        output.say(f"Claims used: {used if any(uses.values()) else unused}.", "  ")
    for path in built.unused_identities:
        output.say(f"The best plan does not use {path}; `export` writes that identity's network.")
    bound_weights = built.lower_bound_weights.removesuffix(" weights")
    rows = [
        ["This network", len(built.widths), sum(built.widths), built.weights, ""],
        ["Binary tree", built.tree_layers, built.tree_neurons, "integer", ""],
        ["Paper's depth", built.paper_depth, "", "dyadic", "Theorem 1"],
        ["Lower bound", built.lower_bound, "", bound_weights, built.lower_bound_source],
    ]
    output.say()
    output.table(["", ">Layers", ">Neurons", "Weights", "Source"], rows)
    if built.smaller:
        output.say(
            f"{built.smaller.flags} gives {built.smaller.neurons:,} neurons in "
            f"{output.plural(built.smaller.hidden_layers, 'layer')}, with one final division."
        )
    output.say_written(out, written)
