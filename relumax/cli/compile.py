"""relumax compile"""

from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output
from relumax.cli.options import option

if TYPE_CHECKING:
    from relumax.compiling.depths import DepthVerdict
    from relumax.workflows.outputs import Compilation

_QUOTED_FORMULA = 200  # characters; a longer one is left to --json
_RINGS = {"integer": "integers", "dyadic": "dyadic: binary fractions", "rational": "rational"}


@click.command("compile", context_settings=options.TAKES_EXPRESSIONS)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.out
@options.source
@options.planning("what its largest term needs")
@options.storage
@options.box(
    "Where a float file is run, and its error bounded: once for all inputs, or once for each. "
    "[default: -1..1, or a lookup table's range]"
)
@options.tolerance("For regions: the gaps, jumps and error that are accepted.")
@option("--as-written", "Keep the brackets: a binary tree for each maximum.")
@option("--show-terms", "Print the decomposition into signed maxima.")
@option("--terms FILE.txt", "Save it, as an expression.")
@option("--plot FILE", "Draw 1 or 2 variables: .png, .svg, .pdf.")
@output.reports
def command(sources: tuple[str, ...], **given: Any) -> None:
    """Compile a piecewise linear function into few layers.

    The depth depends only on the number of variables: two layers for up to four. SOURCE is one of:

    \b
      "max(x, y, 0) - abs(2x - 1/3)"  expressions, one per output, with
                                      max, min, abs, relu and clip
      f.txt                           the same in a file
      pieces.csv                      the maximum of affine pieces, one a row:
                                      a gradient and a constant
      points.csv --interpolate        a lookup table or a mesh, one point a
                                      row: coordinates and a value
      law.json                        regions: K x + k where A x <= b
      deep.onnx                       a network, or a piecewise linear graph
    """
    from relumax.cli import distances
    from relumax.construct.request import Options
    from relumax.formats.storage import Storage
    from relumax.sources import ReadOptions
    from relumax.workflows.outputs import compile_to_files

    options.check_words(sources)
    how, planning = options.taken(ReadOptions, given), options.taken(Options, given)
    storage = options.taken(Storage, given)
    with output.progress() as progress:
        compiled = compile_to_files(list(sources), how, planning, storage, progress, **given)
    network, saved = compiled.network, compiled.saved
    outputs = output.plural(network.outputs, "output")
    output.say_size(f"{outputs} of ", network.inputs, network.widths)
    output.record(outputs=network.outputs)
    output.say_reading(network.source)
    _say_form(compiled)
    if given["show_terms"]:
        output.record(decomposition=str(compiled.decomposition))
        output.show(f"\n{compiled.decomposition}")
    _say_depths(compiled)
    for path in filter(None, [given["terms"], given["plot"]]):
        output.say(f"Wrote {path}.")
    output.record(plot_notes=compiled.plot_notes)
    for note in compiled.plot_notes:
        output.warn(note)
    output.say_written(given["out"], saved)
    output.say_as_run(saved.as_run if saved else None)
    if compiled.distance:
        distances.say(compiled.distance, network.source.variables)


def _say_form(compiled: "Compilation") -> None:
    affinity, found = compiled.network.affinity, compiled.decomposition
    is_zero = affinity.is_affine and set(affinity.formulas) == {"0"}
    output.record(affine=affinity.is_affine, zero=is_zero, affine_outputs=affinity.formulas or None)
    output.record(terms=found and found.terms, largest_term=found and found.largest)
    if affinity.is_affine is None and not compiled.network.fit:
        output.say("It may be affine: no bend was found, nor a proof. `relumax prove` has longer.")
    if is_zero:
        output.say("The function is zero, exactly.")
    elif affinity.is_affine and len(formula := "; ".join(affinity.formulas)) <= _QUOTED_FORMULA:
        output.say(f"The function is affine: it equals {formula}, exactly.")
    elif affinity.is_affine:
        output.say("The function is affine, exactly; --json gives its formula.")
    elif found:
        output.say(
            f"It is a signed sum of {output.plural(found.terms, 'term')}, each the maximum of at "
            f"most {output.plural(found.largest, 'affine piece')}."
        )


def _say_depths(compiled: "Compilation") -> None:
    network, direct, verdict = compiled.network, compiled.direct, compiled.network.depth_verdict
    output.record(
        depth_bound=compiled.depth_bound,
        weights=verdict.weights,
        least_depth=verdict.is_least,
        lower_bound=verdict.lower.depth,
        lower_bound_weights=verdict.lower.weights,
        lower_bound_source=verdict.lower.source,
        upper_bound=verdict.upper,
        direct_layers=direct.depth,
        direct_neurons=direct.neurons,
    )
    rows = [
        ["This network", network.depth, network.neurons],
        ["Direct translation", direct.depth, direct.neurons],
        [f"Any function of {output.plural(network.inputs, 'variable')}", compiled.depth_bound, ""],
    ]
    output.say()
    output.table(["", ">Layers", ">Neurons"], rows)
    output.say(_depth_text(verdict, is_law=network.fit is not None))
    output.say(f"Its weights and biases are {_RINGS[verdict.weights]}.")


def _depth_text(verdict: "DepthVerdict", is_law: bool) -> str:
    lower = verdict.lower
    if verdict.is_least and lower.depth == 0:
        return "This depth is the least possible: there is no hidden layer."
    if verdict.is_least:
        return f"This depth is the least possible, proved: {lower.source}."
    least = f"from {lower.depth} to {verdict.upper}" if lower.depth < verdict.upper else lower.depth
    ring = "" if lower.weights == "any weights" else f" with {lower.weights}"
    text = f"The least possible depth{ring} is {least}"
    if verdict.is_least is False:
        text += ", so this network is deeper than it must be"
    if is_law:
        return f"{text}. No lower bound is proved for a law."
    return f"{text}. Lower bound: {lower.source}."
