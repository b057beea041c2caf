"""relumax prove"""

import re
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

_UNKNOWN_IF_CUT_SHORT = "certificate", "lower", "upper", "parts_at"
_PASSED_ON = "radius", "within", "distance", "as_run", "counterexample", "time_limit"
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
    "--distance",
    is_flag=True,
    help="On the box or cells, narrow the largest difference to 10%, as far as time allows.",
)
@click.option(
    "--as-run",
    is_flag=True,
    help="With --within or --distance: allow for each float file's rounding as it runs.",
)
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
@click.option(
    "--for",
    "cases",
    metavar="NAME=LO..HI",
    help="Prove the text for each value of a parameter, and name the first that fails.",
)
@click.option("--expand", is_flag=True, help="Show each text with its indices written out.")
@options.source
@options.as_json
def command(sides: tuple[str, ...], certificate: Path | None, as_json: bool, **given: Any) -> int:
    """Prove two functions equal, or show where they differ.

    LEFT alone may be an equation or an inequality, typed or in a file:
    "max(x,y) + min(x,y) = x + y".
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
    from relumax.verification.decision import prove, prove_each

    within, seconds = given["within"], given["time_limit"]
    named: dict[str, Any] = {"left": sides[0], "right": sides[1] if len(sides) > 1 else None}
    with (
        proofs.time_limit(seconds, as_json, named | dict.fromkeys(_UNKNOWN_IF_CUT_SHORT)),
        output.progress() as progress,
    ):
        passed: dict[str, Any] = {key: given[key] for key in _PASSED_ON} | {
            "box": options.box_parts(given["box"]),
            "certificate": certificate,
            "reading": options.reading(given),
            "progress": progress,
        }
        if given["cases"] is None:
            decision = prove(*sides, **passed)
        else:
            parameter, values = _cases(given["cases"])
            cases = prove_each(*sides, parameter=parameter, values=values, **passed)
            decision = cases[max(cases)]
            verdicts = [{"value": value, "verdict": case.verdict} for value, case in cases.items()]
            failure = None if decision else max(cases)
            named["for"] = {"parameter": parameter, "cases": verdicts, "first_failure": failure}
    if given["expand"]:
        named["expanded"] = decision.expanded
    margin = fraction(exact(within or 0)) or None
    if as_json:
        output.print_json(_json(decision, margin) | named | {"as_run": given["as_run"]})
    else:
        if "for" in named:
            for value, case in cases.items():
                output.say(f"{parameter} = {value}: {case.verdict}")
            which = "last case" if decision else "first case that is not proved"
            output.say(f"The {which} is {parameter} = {max(cases)}:")
        for text in named.get("expanded", ()):
            output.say("Written out:")
            for line in text.splitlines():
                output.say(f"  {line}", "  ")
        _print(decision, within if margin else None, margin, given["as_run"])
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


def _cases(text: str) -> tuple[str, range]:
    match = re.fullmatch(r"([^\W\d_]+)=(-?\d{1,4})(?:\.\.(-?\d{1,4}))?", text.replace(" ", ""))
    if not match:
        raise click.UsageError(f"--for is {text!r:.40}; write it like n=3..8.")
    return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)


def _json(decision: "Decision", margin: Fraction | None) -> dict[str, Any]:
    box, distance = decision.box, decision.proof.distance
    case = decision.counterexample
    inputs = dict(zip(decision.variables, case.input, strict=True)) if case else {}
    return {
        "verdict": decision.verdict,
        **output.reading_json(*decision.sources),
        "box": [list(map(proofs.exact_text, ends)) for ends in box] if box else None,
        "within": None if margin is None else proofs.exact_text(margin),
        "distance": None if distance is None else proofs.exact_text(distance),
        "lower": proofs.json_bound(decision.lower, is_upper=False),
        "upper": proofs.json_bound(decision.upper, is_upper=True),
        "ends_meet": None if decision.lower is None else decision.ends_meet,
        **proofs.proof_json(decision.proof, decision.counterexample),
        "inputs": {name: proofs.exact_text(value) for name, value in inputs.items()} or None,
        "terms": {name: proofs.exact_text(value) for name, value in decision.terms.items()} or None,
        "parts_at": decision.parts_at,
        "only_rounding": decision.parting and not decision.parts_at,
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


def _print(decision: "Decision", within: str | None, margin: Fraction | None, as_run: bool) -> None:
    output.say_variables(decision.variables)
    if decision.box:
        output.say(f"Box: {proofs.box_text(decision.variables, decision.box)}", "  ")
    for note in decision.notes:
        output.say(note, "  ")
    output.say()
    case, parting = decision.counterexample, decision.parting
    is_exact = not within and decision.lower is None
    if parting and not parting.node and is_exact:
        output.say("REFUTED, but only rounding separates them at this input.", colour="red")
    else:
        proofs.print_verdict(
            decision.verdict, decision.proof, _claim(decision, within, margin, as_run)
        )
        if decision.lower is not None:
            _print_ends(decision, as_run)
        if parting and parting.node:
            output.say(f"They first part by more than rounding at the left side's {parting.label}.")
        elif parting:
            output.say("Only rounding separates them at this input.")
    if case:
        right = "max" if len(decision.sources) == 1 else "right"
        is_named = any(source.is_named for source in decision.sources)
        names = decision.variables if is_named else ()
        proofs.print_counterexample(case, right, "left", decision.replay[1], names)
        proofs.print_terms(decision.terms)
        if is_exact and (not parting.node if parting else _is_tiny(case)):
            output.say(proofs.LAW_ADVICE if decision.on_cells else proofs.WITHIN_ADVICE)
    if decision.verdict == "undecided" and not decision.on_cells:
        output.say(
            "For another solver, `relumax export FILE --against SOURCE --out claim.smt2` writes "
            "the claim about a network, on all real inputs; `compile` makes a network of any side."
        )


def _claim(decision: "Decision", within: str | None, margin: Fraction | None, as_run: bool) -> str:
    claim = "it equals max" if len(decision.sources) == 1 else "they are equal"
    if any(source.equations and source.equations.inequalities for source in decision.sources):
        claim = "it holds"
    if decision.upper:
        bound = proofs.rounded_up(decision.upper)
        if margin is not None:
            bound = f"{within}" if Fraction(bound) > margin else f"{bound}, within {within},"
        verb = "it fails" if claim == "it holds" else "they differ"
        claim = f"{'as they run, ' if as_run else ''}{verb} by at most {bound}"
    if decision.on_cells:
        return f"{claim} on each cell{', within the box' if decision.box else ''}"
    return f"{claim} on {'the box' if decision.box else 'all real inputs'}"


def _print_ends(decision: "Decision", as_run: bool) -> None:
    assert decision.lower is not None
    if decision.lower:
        exactly = ", in exact arithmetic," if as_run else ""
        least = proofs.rounded_down(decision.lower)
        output.say(f"At the input below{exactly} they differ by at least {least}.")
    if decision.upper and decision.ends_meet:
        output.say("The two ends have met: they are within 10% of each other.")
    elif decision.upper:
        output.say("The two ends have not met, so the distance may be well below the bound.")


def _is_tiny(case: "Counterexample") -> bool:
    size = max(abs(value) for value in case.expected)
    return case.gap < _LIKE_ROUNDING * max(size, Fraction(1))
