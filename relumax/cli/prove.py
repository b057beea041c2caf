"""relumax prove"""

import re
from decimal import ROUND_FLOOR
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output, proofs
from relumax.cli.options import option
from relumax.cli.status import UNDECIDED
from relumax.core.defaults import REQUIRED_PROOF_SECONDS

if TYPE_CHECKING:
    from relumax.verification.decision import Decision

_LIKE_ROUNDING = Fraction(1, 10**4)  # a relative gap that float32 weights may well explain


@click.command("prove", context_settings=options.TAKES_EXPRESSIONS)
@click.argument("sides", metavar="LEFT [RIGHT]", nargs=-1, required=True)
@options.box(
    "Limit the inputs: once for all, or once for each input or tensor. FILE is a .vnnlib property, "
    "or a sample in .npy; further ranges clip it. [default: all real inputs]",
    takes_files=True,
)
@option("--radius R", "How far each input may be from the sample.")
@option("--within EPS", "On the box or cells, allow a difference up to EPS.")
@option("--distance", "On the box or cells, narrow the largest difference to 10%, if time allows.")
@option("--as-run", "With --within or --distance: allow for each float file's rounding as it runs.")
@option("--certificate FILE", "Write the proof: .json for verify and checker.py, or .v for Coq.")
@option("--counterexample FILE.npz", "Save the input at which they differ, as the model takes it.")
@option("--time-limit SECONDS", f"For the whole command. [default: {REQUIRED_PROOF_SECONDS}]")
@option("--for NAME=LO..HI", "Prove a text for each value of a parameter, until one fails.", "each")
@option("--expand", "Show each text with its indices written out.")
@options.source
@output.reports
def command(sides: tuple[str, ...], each: str | None, expand: bool, **given: Any) -> int:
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
    from relumax.sources import ReadOptions
    from relumax.verification.decision import prove, prove_each

    given["reading"] = options.taken(ReadOptions, given)
    output.record(left=sides[0], right=sides[1] if len(sides) > 1 else None)
    output.record(certificate=None, lower=None, upper=None, parts_at=None)  # if it is cut short
    with proofs.working(given["time_limit"]) as progress:
        if each is None:
            decision = prove(*sides, progress=progress, **given)
        else:
            name, values = _parameter(each)
            cases = prove_each(*sides, parameter=name, values=values, progress=progress, **given)
            decision = cases[max(cases)]
    if each is not None:
        _say_cases(name, cases)
    if expand:
        output.record(expanded=decision.expanded)
        for text in decision.expanded:
            output.say("Written out:")
            for line in text.splitlines():
                output.say(f"  {line}", "  ")
    _say(decision, fraction(exact(given["within"] or 0)) or None, given["as_run"])
    _say_written("certificate", given["certificate"], decision.certificate)
    _say_written("counterexample", given["counterexample"], decision.counterexample_file)
    if decision and given["certificate"] and not decision.certificate:
        return UNDECIDED
    return proofs.STATUSES[decision.verdict]


def _parameter(text: str) -> tuple[str, range]:
    match = re.fullmatch(r"([^\W\d_]+)=(-?\d{1,4})(?:\.\.(-?\d{1,4}))?", text.replace(" ", ""))
    if not match:
        raise click.UsageError(f"--for is {text!r:.40}; write it like n=3..8.")
    return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)


def _say_cases(parameter: str, cases: dict[int, "Decision"]) -> None:
    last = max(cases)
    verdicts = [{"value": value, "verdict": case.verdict} for value, case in cases.items()]
    failure = None if cases[last] else last
    output.record()["for"] = {"parameter": parameter, "cases": verdicts, "first_failure": failure}
    for value, case in cases.items():
        output.say(f"{parameter} = {value}: {case.verdict}")
    output.say(f"The last case that was tried is {parameter} = {last}:")


def _say_written(noun: str, asked: object, written: object) -> None:
    if written:
        output.say(f"Wrote {written}.")
    elif asked:
        output.warn(f"No {noun} was written to {asked}.")


def _say(decision: "Decision", within: Fraction | None, as_run: bool) -> None:
    case, parting = decision.counterexample, decision.parting
    own = "box parts_at certificate counterexample_file on_cells roots_rounded"
    proofs.record_report(decision, own)
    output.record(
        within=within,
        as_run=as_run,
        distance=decision.upper,
        lower=proofs.json_bound(decision.lower, is_upper=False),
        upper=proofs.json_bound(decision.upper),
        ends_meet=None if decision.lower is None else decision.ends_meet,
        inputs=case and dict(zip(decision.variables, case.input, strict=True)),
        only_rounding=parting and not parting.node,
        replay=dict(zip(("left", "right"), decision.replay, strict=True)),
    )
    output.say_variables(decision.variables)
    if decision.box:
        output.say(f"Box: {proofs.box_text(decision.variables, decision.box)}", "  ")
    for note in decision.notes:
        output.say(note, "  ")
    output.say()
    is_exact = not within and decision.lower is None
    if parting and not parting.node and is_exact:
        output.say("REFUTED, but only rounding separates them at this input.", colour="red")
    else:
        proofs.say_verdict(decision, _claim(decision, within, as_run), bool(decision.box))
        _say_ends(decision, as_run)
        if parting and parting.node:
            output.say(f"They first part by more than rounding at the left side's {parting.label}.")
        elif parting:
            output.say("Only rounding separates them at this input.")
    labels = "left", "max" if len(decision.sources) == 1 else "right"
    proofs.say_counterexample(decision, labels, decision.replay[1])
    proofs.say_terms(decision.terms)
    size = max(abs(value) for value in case.expected) if case else 0
    is_tiny = case and case.gap < _LIKE_ROUNDING * max(size, Fraction(1))
    if is_exact and (not parting.node if parting else is_tiny):
        output.say(proofs.WITHIN_ADVICE)
    if decision.verdict == "undecided" and not decision.on_cells:
        output.say(
            "For another solver, `relumax export FILE --against SOURCE --out claim.smt2` writes "
            "the claim about a network, on all real inputs; `compile` makes a network of any side."
        )


def _claim(decision: "Decision", within: Fraction | None, as_run: bool) -> str:
    is_inequality = any(s.equations and s.equations.inequalities for s in decision.sources)
    if not decision.upper:
        equal = "it equals max" if len(decision.sources) == 1 else "they are equal"
        return "it holds" if is_inequality else equal
    bound = proofs.rounded_up(decision.upper)
    if within:
        asked = proofs.number(within)
        bound = asked if Fraction(bound) > within else f"{bound}, within {asked},"
    verb = "it fails" if is_inequality else "they differ"
    return f"{'as they run, ' if as_run else ''}{verb} by at most {bound}"


def _say_ends(decision: "Decision", as_run: bool) -> None:
    if decision.lower:
        exactly = ", in exact arithmetic," if as_run else ""
        least = proofs.decimal(decision.lower, 3, ROUND_FLOOR)
        output.say(f"At the input below{exactly} they differ by at least {least}.")
    if decision.upper and decision.ends_meet:
        output.say("The two ends have met: they are within 10% of each other.")
    elif decision.upper and decision.lower is not None:
        output.say("The two ends have not met, so the distance may be well below the bound.")
