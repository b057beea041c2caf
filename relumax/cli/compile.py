"""relumax compile"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import as_run, options, output
from relumax.core.defaults import DEFAULT_TOLERANCE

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
@click.option(
    "--box",
    metavar="[NAME=]LO..HI",
    multiple=True,
    help="Where a float file is run, and its error bounded: once for all inputs, or once for each. "
    "[default: -1..1, or a lookup table's range]",
)
@click.option(
    "--tolerance",
    metavar="NUMBER",
    default=f"{DEFAULT_TOLERANCE:g}",
    show_default=True,
    help="For regions: the gaps, jumps and error that are accepted.",
)
@click.option(
    "--as-written", is_flag=True, help="Keep the brackets: a binary tree for each maximum."
)
@click.option("--show-terms", is_flag=True, help="Print the decomposition into signed maxima.")
@click.option("--terms", type=options.PATH, metavar="FILE.txt", help="Save it, as an expression.")
@click.option(
    "--plot", type=options.PATH, metavar="FILE", help="Draw 1 or 2 variables: .png, .svg, .pdf."
)
@options.as_json
def command(
    sources: tuple[str, ...],
    out: Path | None,
    terms: Path | None,
    plot: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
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
    from relumax.formats.storage import Storage
    from relumax.workflows.outputs import Targets, compile_to_files

    options.check_words(sources)
    with output.progress() as progress:
        compiled = compile_to_files(
            list(sources),
            options.reading(given),
            options.planning_options(given),
            Targets(out, terms, plot, Storage(given["dtype"], given["layout"])),
            box=options.box_ranges(given["box"]),
            tolerance=given["tolerance"],
            needs_terms=given["show_terms"],
            progress=progress,
        )
    saved, distance = compiled.saved, compiled.distance
    run = saved.as_run if saved else None
    if as_json:
        report = _json(compiled, given["show_terms"]) | output.written_json(out, saved)
        report |= distances.as_json(distance) if distance else {}
        output.print_json(report | as_run.as_json(run))
        return
    _print(compiled, given["show_terms"])
    for path in terms, plot:
        if path:
            output.say(f"Wrote {path}.")
    output.say_saved(out, saved, "f.onnx")
    as_run.say(run)
    if distance:
        distances.say(distance, compiled.network.source.variables)


def _print_affine(formulas: list[str]) -> None:
    if set(formulas) == {"0"}:
        output.say("The function is zero, exactly.")
    elif len(formula := "; ".join(formulas)) <= _QUOTED_FORMULA:
        output.say(f"The function is affine: it equals {formula}, exactly.")
    else:
        output.say("The function is affine, exactly; --json gives its formula.")


def _json(compiled: "Compilation", shows_terms: bool) -> dict[str, Any]:
    network = compiled.network
    found = compiled.decomposition
    verdict, affinity = network.depth_verdict, network.affinity
    report = output.size_json(network.inputs, network.widths) | {
        **output.reading_json(network.source),
        "outputs": network.outputs,
        "depth_bound": compiled.depth_bound,
        "weights": verdict.weights,
        "least_depth": verdict.is_least,
        "lower_bound": verdict.lower.depth,
        "lower_bound_weights": verdict.lower.weights,
        "lower_bound_source": verdict.lower.source,
        "upper_bound": verdict.upper,
        "terms": found.terms if found else None,
        "largest_term": found.largest if found else None,
        "direct_layers": compiled.direct.depth,
        "direct_neurons": compiled.direct.neurons,
        "affine": affinity.is_affine,
        "zero": affinity.is_affine and set(affinity.formulas) == {"0"},
        "affine_outputs": affinity.formulas or None,
    }
    if shows_terms:
        report["decomposition"] = str(found)
    return report


def _print(compiled: "Compilation", shows_terms: bool) -> None:
    network = compiled.network
    found = compiled.decomposition
    outputs = output.plural(network.outputs, "output")
    output.say_size(f"{outputs} of ", network.inputs, network.widths)
    output.say_reading(network.source)
    if network.affinity.is_affine is None and not network.fit:
        output.say("It may be affine: no bend was found, nor a proof. `relumax prove` has longer.")
    if network.affinity.is_affine:
        _print_affine(network.affinity.formulas)
    elif found:
        output.say(
            f"It is a signed sum of {output.plural(found.terms, 'term')}, each the maximum of at "
            f"most {output.plural(found.largest, 'affine piece')}."
        )
    if shows_terms:
        click.echo(f"\n{found}")
    output.say()
    variables = output.plural(network.inputs, "variable")
    output.table(
        ["", ">Layers", ">Neurons"],
        [
            ["This network", network.depth, network.neurons],
            ["Direct translation", compiled.direct.depth, compiled.direct.neurons],
            [f"Any function of {variables}", compiled.depth_bound, ""],
        ],
    )
    output.say()
    output.say(_depth_text(network.depth_verdict, is_law=network.fit is not None))
    output.say(f"Its weights and biases are {_RINGS[network.depth_verdict.weights]}.")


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
