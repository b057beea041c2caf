"""relumax rewrite"""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import as_run, options, output, status

if TYPE_CHECKING:
    from relumax.rewriting.driver import Rewrite
    from relumax.rewriting.nodes import Node
    from relumax.rewriting.plain import Chain


@click.command("rewrite")
@click.argument("file", type=options.PATH)
@click.option(
    "--out", type=options.PATH, metavar="FILE.onnx", required=True, help="Where to write."
)
@options.choice(
    "--ops", "max all", "all adds Clip, Abs, LeakyRelu, PRelu, HardSigmoid and the values of TopK."
)
@click.option(
    "--plain",
    is_flag=True,
    help="Write the whole model as one chain of Gemm and Relu, for Marabou, OMLT and the like.",
)
@options.planning("the fewest neurons")
@click.option(
    "--groups/--no-groups",
    default=True,
    show_default=True,
    help="Use grouped convolutions. Marabou needs --no-groups, which makes a larger file.",
)
@click.option(
    "--floor",
    type=float,
    metavar="L",
    help="Rewrite nodes that a mask can reach too. Real values must lie above -L, and below L in "
    "a minimum.",
)
@click.option("--strict", is_flag=True, help="Write nothing if a node cannot be rewritten.")
@click.option("--check/--no-check", default=True, show_default=True, help="Run both models first.")
@options.as_json
def command(file: Path, out: Path, as_json: bool, **given: Any) -> int:
    """Replace the max operators of an ONNX model by ReLU layers.

    These are MaxPool, GlobalMaxPool, ReduceMax, ReduceMin, Max and Min. The rest of the model
    stays as it is.
    """
    from relumax.rewriting.driver import rewrite

    with output.progress() as progress:
        result = rewrite(file, out, progress=progress, **given)
    if as_json:
        output.print_json(_report(result, out))
    elif result.chain:
        _describe_chain(result, result.chain, file, out)
    else:
        _describe(result, out, given["ops"])
    return status.SUCCESS


def _report(result: "Rewrite", out: Path) -> dict[str, Any]:
    left = [node for node in result.nodes if node.reason]
    return {
        "file": str(out),
        "rewritten": len(result.nodes) - len(left),
        "left": len(left),
        "nodes": [asdict(node) for node in result.nodes],
        "difference": result.difference,
        "warnings": result.warnings,
        "remaining": [{"name": node.name, "operator": node.operator} for node in result.remaining],
        "chain": _chain_report(result.chain) if result.chain else None,
        **as_run.as_json(result.as_run),
    }


def _chain_report(chain: "Chain") -> dict[str, Any]:
    return {"hidden_layers": len(chain.widths), "neurons": sum(chain.widths), **asdict(chain)}


def _describe_chain(result: "Rewrite", chain: "Chain", file: Path, out: Path) -> None:
    _say_checks(result)
    layers = output.plural(len(chain.widths), "hidden layer")
    neurons = output.plural(sum(chain.widths), "neuron")
    output.say(f"Wrote {out}, a {chain.layout} chain of {layers} and {neurons}.")
    prove = shlex.join(["relumax", "prove", str(file), str(out)])
    if chain.rounded_numbers:
        output.say(
            f"Rounded: {output.plural(chain.rounded_numbers, 'weight')}, by a relative "
            f"{chain.largest_relative_rounding:.1e} at most. To bound the error:",
            colour="yellow",
        )
        output.say(f"  {prove} --box=-1..1 --within 1e-3")
    elif chain.rounded_numbers == 0:
        output.say("No weight was rounded.")
    if chain.reshapes:
        from relumax.formats import plain_command

        output.say("gurobi-machinelearning refuses its Constant. It loads the flat result of:")
        click.echo(f"  {plain_command(out)}")


def _say_checks(result: "Rewrite") -> None:
    for warning in result.warnings:
        output.say(f"Warning: {warning}", "  ", colour="yellow")
    as_run.say(result.as_run)


def _row(node: "Node") -> list[Any]:
    window = "x".join(map(str, node.window or [1]))
    if node.nonnegative:
        window += " (>= 0)"
    difference = "not run" if node.difference is None else f"{node.difference:.1e}"
    return [node.name, node.operator, window, node.hidden_layers, node.neurons, difference]


def _describe(result: "Rewrite", out: Path, ops: str) -> None:
    from relumax.rewriting.windows import ON_REQUEST

    done = [node for node in result.nodes if not node.reason]
    if done:
        rows = map(_row, done)
        output.table(["Node", "Operator", "Window", ">Layers", ">Neurons", ">Difference"], rows)
        output.say()
    for node in result.nodes:
        if node.reason:
            output.say(f"Left in place: {node.operator} {node.name!r}: {node.reason}.", "  ")
    for operator in sorted({node.operator for node in result.remaining}):
        names = ", ".join(repr(node.name) for node in result.remaining if node.operator == operator)
        output.say(f"Also piecewise linear, and not rewritten: {operator} {names}.", "  ")
    offered = sorted(ON_REQUEST & {node.operator for node in result.remaining})
    if offered:
        output.say(f"--ops all also replaces {', '.join(offered)}.", "  ")
    _say_checks(result)
    noun = "max operator" if ops == "max" else "operator"
    counts = f"{len(done):,} of {output.plural(len(result.nodes), noun)}"
    unit = " Neurons are per window." if done else ""
    output.say(f"Wrote {out}, with {counts} rewritten.{unit}")
