"""relumax export"""

from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output
from relumax.cli.options import option
from relumax.core.defaults import DEFAULT_EPSILON


@click.command("export")
@click.argument("file", type=options.PATH)
@option("--out FILE", "Where to write.", required=True)
@option(
    "--dtype [float64|float32]",
    "The type of the stored numbers. [default: float64, or float32 if FILE has that]",
    type=click.Choice(["float64", "float32"], case_sensitive=False),
)
@options.layout
@options.box("Where a float file is run: for all inputs, or each. [default: -1..1, and its bends]")
@options.choice("--vnnlib-version", "1.0 2.0", "For .vnnlib. Marabou reads 1.0.", "vnnlib")
@option(
    "--epsilon FLOAT",
    "For .vnnlib: the least error that violates the property, from 1e-6 to 1.",
    default=DEFAULT_EPSILON,
)
@option("--broken-twin", "For .vnnlib: add a subtly wrong network and its counterexample.", "twin")
@option("--against SOURCE", "For .smt2, .vnnlib: what it should equal, if not max.", multiple=True)
@options.source
@output.reports
def command(file: Path, out: Path, against: tuple[str, ...], **given: Any) -> None:
    """Write a network in another format, chosen by the extension.

    \b
    Read and written:  .onnx  .json (exact)  .npz (dense matrices)  .nnet
    Written:           .tex (the formula)  .svg .pdf .png .tikz (a drawing)
                       .smt2 (the claim that it is max or SOURCE)
                       .vnnlib (that claim on a box, with NAME.diff.onnx)

    FILE may also be an ONNX graph with bends such as Max or Clip, which are written as ReLUs,
    or an identity, which is proved and written as its two-layer network, or in .tex as it stands.
    """
    from relumax.formats.storage import Claim
    from relumax.sources import ReadOptions
    from relumax.workflows.exporting import export

    claim, how = options.taken(Claim, given), options.taken(ReadOptions, given)
    if claim != Claim() and out.suffix.lower() != ".vnnlib":
        raise click.UsageError("--vnnlib-version, --epsilon and --broken-twin are for .vnnlib.")
    if against and out.suffix.lower() not in (".smt2", ".vnnlib"):
        raise click.UsageError("--against is for .smt2 and .vnnlib.")
    if not against and how != ReadOptions():
        raise click.UsageError("Options such as --vars and --min describe the SOURCE of --against.")
    with output.progress() as progress:
        sources, loaded, saved = export(file, out, claim, list(against), how, progress, **given)
    output.say_size(f"{file}: ", saved.network.inputs, saved.network.widths)
    output.say_reading(*sources)
    output.record(skips=loaded.skips)
    if loaded.skips and not loaded.bends:  # a maximum has carries of its own
        carries = loaded.network.neurons - sum(loaded.widths)
        output.say(f"Its skip connections became {output.plural(carries, 'more neuron')}.")
    output.say_written(out, saved, has_roots=any(step.squares for step in loaded.opaque))
    output.say_as_run(saved.as_run)
