"""relumax export"""

from pathlib import Path
from typing import Any

import click

from relumax.cli import as_run, options, output
from relumax.core.defaults import DEFAULT_EPSILON


@click.command("export")
@click.argument("file", type=options.PATH)
@click.option("--out", type=options.PATH, metavar="FILE", required=True, help="Where to write.")
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"], case_sensitive=False),
    help="The type of the stored numbers. [default: float64, or float32 if FILE has that]",
)
@options.layout
@click.option(
    "--box",
    metavar="[NAME=]LO..HI",
    multiple=True,
    help="Where a float file is run: once for all inputs, or once for each. "
    "[default: -1..1, and its bends]",
)
@options.choice("--vnnlib-version", "1.0 2.0", "For .vnnlib. Marabou reads 1.0.")
@click.option(
    "--epsilon",
    default=DEFAULT_EPSILON,
    show_default=True,
    help="For .vnnlib: the least error that violates the property, from 1e-6 to 1.",
)
@click.option(
    "--broken-twin",
    is_flag=True,
    help="For .vnnlib: also write a subtly wrong network, and its counterexample.",
)
@click.option(
    "--against",
    metavar="SOURCE",
    multiple=True,
    help="For .smt2 and .vnnlib: claim that it equals this function instead of max.",
)
@options.source
@options.as_json
def command(file: Path, out: Path, as_json: bool, **given: Any) -> None:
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
    from relumax.workflows.exporting import export

    claim = Claim(None, given["vnnlib_version"], given["epsilon"], given["broken_twin"])
    if claim != Claim() and out.suffix.lower() != ".vnnlib":
        raise click.UsageError("--vnnlib-version, --epsilon and --broken-twin are for .vnnlib.")
    if given["against"] and out.suffix.lower() not in (".smt2", ".vnnlib"):
        raise click.UsageError("--against is for .smt2 and .vnnlib.")
    if not given["against"]:
        options.check_no_source_options(given)
    with output.progress() as progress:
        result = export(
            file,
            out,
            dtype=given["dtype"],
            layout=given["layout"],
            box=options.box_ranges(given["box"]),
            claim=claim,
            against=list(given["against"]) or None,
            how=options.reading(given),
            progress=progress,
        )
    loaded, saved = result.loaded, result.saved
    network = saved.network
    if as_json:
        report = output.size_json(network.inputs, network.widths) | {"skips": loaded.skips}
        report |= output.reading_json(*result.sources) | output.written_json(out, saved)
        output.print_json(report | as_run.as_json(saved.as_run))
        return
    output.say_size(f"{file}: ", network.inputs, network.widths)
    output.say_reading(*result.sources)
    if loaded.skips and not loaded.bends:  # a maximum has carries of its own
        carries = loaded.network.neurons - sum(loaded.widths)
        output.say(f"Its skip connections became {output.plural(carries, 'more neuron')}.")
    has_roots = any(step.squares for step in loaded.opaque)
    output.say_written(out, saved, was_read_exactly=not has_roots)
    as_run.say(saved.as_run)
