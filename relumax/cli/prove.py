"""relumax prove"""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output, proofs
from relumax.cli.status import SUCCESS, UNDECIDED, WRONG
from relumax.core.defaults import REQUIRED_PROOF_SECONDS

if TYPE_CHECKING:
    from relumax.core.equality import Counterexample
    from relumax.verification.decision import Decision

_LIKE_ROUNDING = Fraction(1, 10**4)  # a relative gap that float32 weights may well explain


@click.command("prove", context_settings=options.TAKES_EXPRESSIONS)
@click.argument("sides", metavar="LEFT [RIGHT]", nargs=-1, required=True)
@click.option(
    "--box",
    metavar="[NAME=]LO..HI|FILE",
    multiple=True,
    help="Limit the inputs: once for all, or once for each input or tensor. FILE is a .vnnlib "
    "property, or a sample in .npy; further ranges clip it. [default: all real inputs]",
)
@click.option("--radius", metavar="R", help="How far each input may be from the sample.")
@click.option("--within", metavar="EPS", help="On the box or cells, allow a difference up to EPS.")
@click.option(
    "--certificate",
    type=options.PATH,
    metavar="FILE",
    help="Write the proof: .json for verify and checker.py, or .v for Coq.",
)
@click.option(
    "--counterexample",
    type=options.PATH,
    metavar="FILE.npz",
    help="Save the input at which they differ, as the model takes it.",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help=f"For the whole command. [default: {REQUIRED_PROOF_SECONDS}]",
)
@options.source
@options.as_json
def command(sides: tuple[str, ...], certificate: Path | None, as_json: bool, **given: Any) -> int:
    """Prove two functions equal, or show where they differ.

    LEFT alone may be an equation, typed or in a file: "max(x,y) + min(x,y) = x + y".
    Otherwise RIGHT defaults to the maximum of the inputs. Each side is one of:

    \b
      net.onnx                    a network, or a piecewise linear graph
      "max(x, y) - y"  or  f.txt  an expression; ; separates outputs
      pieces.csv                  a table of affine pieces
      identity.json  or  .txt     an identity
      law.json                    regions; the claim is about those alone
      points.csv --interpolate    a lookup table or a mesh

    Exit status: 0 proved, 1 refuted, 3 undecided, or proved without the certificate that was
    asked for.
    """
    options.check_words(sides)
    if len(sides) > 2:
        raise click.UsageError(f"Got {len(sides)} sides; give two, with each expression in quotes.")
    from relumax.core.rational import exact, fraction
    from relumax.verification.decision import prove

    within, seconds = given["within"], given["time_limit"]
    named = {"left": sides[0], "right": sides[1] if len(sides) > 1 else None}
    with (
        proofs.time_limit(seconds, as_json, named | {"certificate": None}),
        output.progress() as progress,
    ):
        decision = prove(
            *sides,
            box=options.box_parts(given["box"]),
            radius=given["radius"],
            within=within,
            certificate=certificate,
            counterexample=given["counterexample"],
            time_limit=seconds,
            reading=options.reading(given),
            progress=progress,
        )
    margin = fraction(exact(within or 0)) or None
    if as_json:
        output.print_json(_json(decision, margin) | named)
    else:
        is_about_max = len(decision.sources) == 1
        _print(decision, is_about_max, within if margin else None, margin)
        for noun, asked, written in (
            ("certificate", certificate, decision.certificate),
            ("counterexample", given["counterexample"], decision.counterexample_file),
        ):
            if written:
                output.say(f"Wrote {written}.")
            elif asked:
                output.say(f"No {noun} was written to {asked}.", colour="yellow")
    proved = UNDECIDED if certificate and not decision.certificate else SUCCESS
    return {"proved": proved, "refuted": WRONG, "undecided": UNDECIDED}[decision.verdict]


def _json(decision: "Decision", margin: Fraction | None) -> dict[str, Any]:
    box, distance = decision.box, decision.proof.distance
    return {
        "verdict": decision.verdict,
        **output.reading_json(*decision.sources),
        "box": [list(map(proofs.exact_text, ends)) for ends in box] if box else None,
        "within": None if margin is None else proofs.exact_text(margin),
        "distance": None if distance is None else proofs.exact_text(distance),
        **proofs.proof_json(decision.proof, decision.counterexample),
        "certificate": str(decision.certificate) if decision.certificate else None,
        "counterexample_file": decision.counterexample_file and str(decision.counterexample_file),
        "replay": {
            side: run and list(map(proofs.json_float, run))
            for side, run in zip(("left", "right"), decision.replay, strict=True)
        },
        "on_cells": decision.on_cells,
        "roots_rounded": decision.roots_rounded,
        "notes": decision.notes,
    }


def _print(
    decision: "Decision", is_about_max: bool, within: str | None, margin: Fraction | None
) -> None:
    output.say_variables(decision.variables)
    if decision.box:
        output.say(f"Box: {proofs.box_text(decision.variables, decision.box)}", "  ")
    for note in decision.notes:
        output.say(note, "  ")
    output.say()
    proof, case = decision.proof, decision.counterexample
    if within and proof.distance:
        bound = proofs.rounded_up(proof.distance)
        claim = f"they differ by at most {bound}, within {within},"
        if margin is not None and Fraction(bound) > margin:
            claim = f"they differ by at most {within}"
    else:
        claim = "it equals max" if is_about_max else "they are equal"
    where = "on the box" if decision.box else "on all real inputs"
    if decision.on_cells:
        where = "on each cell, within the box" if decision.box else "on each cell"
    proofs.print_verdict(decision.verdict, proof, f"{claim} {where}")
    if case:
        proofs.print_counterexample(
            case, "max" if is_about_max else "right", "left", decision.replay[1]
        )
        if not within and _is_tiny(case):
            output.say(proofs.LAW_ADVICE if decision.on_cells else proofs.WITHIN_ADVICE)
    if decision.verdict == "undecided" and not decision.on_cells:
        output.say(
            "For another solver, `relumax export FILE --against SOURCE --out claim.smt2` writes "
            "the claim about a network, on all real inputs; `compile` makes a network of any side."
        )


def _is_tiny(case: "Counterexample") -> bool:
    size = max(abs(value) for value in case.expected)
    return case.gap < _LIKE_ROUNDING * max(size, Fraction(1))
