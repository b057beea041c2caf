"""relumax rewrite"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output
from relumax.cli.options import option

if TYPE_CHECKING:
    from relumax.rewriting.driver import Rewrite
    from relumax.rewriting.nodes import Node
    from relumax.rewriting.plain import Chain


@click.command("rewrite")
@click.argument("file", type=options.PATH)
@option("--out FILE.onnx", "Where to write.", required=True)
@options.choice(
    "--ops", "max all", "all adds Clip, Abs, LeakyRelu, PRelu, HardSigmoid and the values of TopK."
)
@option("--plain", "Write it all as one chain of Gemm and Relu, for Marabou, OMLT and the like.")
@options.planning("the fewest neurons")
@option(
    "--groups/--no-groups",
    "Use grouped convolutions. Marabou needs --no-groups, which makes a larger file.",
    default=True,
)
@option(
    "--floor L",
    "Rewrite nodes that a mask can reach too. Real values must lie above -L, and below L in a "
    "minimum.",
    type=float,
)
@option("--strict", "Write nothing if a node cannot be rewritten.")
@option("--check/--no-check", "Run both models first.", default=True)
@output.reports
def command(file: Path, out: Path, **given: Any) -> None:
    """Replace the max operators of an ONNX model by ReLU layers.

    These are MaxPool, GlobalMaxPool, ReduceMax, ReduceMin, Max and Min. The rest of the model
    stays as it is.
    """
    from relumax.rewriting.driver import rewrite

    with output.progress() as progress:
        result = rewrite(file, out, progress=progress, **given)
    done = [node for node in result.nodes if not node.reason]
    output.record(file=out, rewritten=len(done), left=len(result.nodes) - len(done), chain=None)
    output.record(**output.members(result, "nodes difference warnings"))
    output.record(remaining=[output.members(node, "name operator") for node in result.remaining])
    if not result.chain:
        _say_nodes(result, done)
    for warning in result.warnings:
        output.warn(f"Warning: {warning}", "  ")
    output.say_as_run(result.as_run)
    if result.chain:
        _say_chain(result.chain, file, out)
    else:
        noun = "max operator" if given["ops"] == "max" else "operator"
        counts = f"{len(done):,} of {output.plural(len(result.nodes), noun)}"
        unit = " Neurons are per window." if done else ""
        output.say(f"Wrote {out}, with {counts} rewritten.{unit}")


def _say_chain(chain: "Chain", file: Path, out: Path) -> None:
    size = {"hidden_layers": len(chain.widths), "neurons": sum(chain.widths)}
    output.record(chain=size | vars(chain))
    layers = output.plural(len(chain.widths), "hidden layer")
    neurons = output.plural(sum(chain.widths), "neuron")
    output.say(f"Wrote {out}, a {chain.layout} chain of {layers} and {neurons}.")
    prove = shlex.join(["relumax", "prove", str(file), str(out)])
    if chain.rounded_numbers:
        output.warn(
            f"Rounded: {output.plural(chain.rounded_numbers, 'weight')}, by a relative "
            f"{chain.largest_relative_rounding:.1e} at most. To bound the error:"
        )
        output.say(f"  {prove} --box=-1..1 --within 1e-3")
    elif chain.rounded_numbers == 0:
        output.say("No weight was rounded.")
    if chain.reshapes:
        from relumax.formats import plain_command

        output.say("gurobi-machinelearning refuses its Constant. It loads the flat result of:")
        output.show(f"  {plain_command(out)}")


def _row(node: "Node") -> list[Any]:
    window = "x".join(map(str, node.window or [1]))
    if node.nonnegative:
        window += " (>= 0)"
    difference = "not run" if node.difference is None else f"{node.difference:.1e}"
    return [node.name, node.operator, window, node.hidden_layers, node.neurons, difference]


def _say_nodes(result: "Rewrite", done: list["Node"]) -> None:
    from relumax.rewriting.windows import ON_REQUEST

    if done:
        rows = map(_row, done)
        output.table(["Node", "Operator", "Window", ">Layers", ">Neurons", ">Difference"], rows)
    for node in result.nodes:
        if node.reason:
            output.say(f"Left in place: {node.operator} {node.name!r}: {node.reason}.", "  ")
    for operator in sorted({node.operator for node in result.remaining}):
        names = ", ".join(repr(node.name) for node in result.remaining if node.operator == operator)
        output.say(f"Also piecewise linear, and not rewritten: {operator} {names}.", "  ")
    offered = sorted(ON_REQUEST & {node.operator for node in result.remaining})
    if offered:
        output.say(f"--ops all also replaces {', '.join(offered)}.", "  ")
