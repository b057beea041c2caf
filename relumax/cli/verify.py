"""relumax verify"""

from dataclasses import asdict
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import as_run, options, output, proofs
from relumax.cli.status import SUCCESS, UNDECIDED, WRONG
from relumax.core.defaults import (
    DEFAULT_TOLERANCE,
    LONGEST_PROOF_SECONDS,
    PROOF_SECONDS,
    REQUIRED_PROOF_SECONDS,
)
from relumax.core.errors import NotReluNetwork

if TYPE_CHECKING:
    from relumax.sampling.testing import Tests
    from relumax.verification.certificate import Check
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import Report


@click.command("verify")
@click.argument("file")
@click.option("--seed", type=options.Count(0), default=0, show_default=True, help="For the inputs.")
@click.option(
    "--samples",
    type=options.Count(1),
    help="Cases per family of inputs. [default: 500, fewer for very large networks]",
)
@click.option(
    "--prove/--no-prove",
    default=None,
    help="Require a proof (status 3 without one), or skip it. [default: try a short one]",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help=f"For the whole command. [default: for the proof, {PROOF_SECONDS} to "
    f"{LONGEST_PROOF_SECONDS} by size, or {REQUIRED_PROOF_SECONDS} with --prove]",
)
@click.option(
    "--against",
    metavar="SOURCE",
    multiple=True,
    help="Compare with this function instead of max: anything that prove takes. For a "
    "certificate: one of its sides; give it twice for both.",
)
@click.option(
    "--tolerance",
    metavar="NUMBER",
    default=f"{DEFAULT_TOLERANCE:g}",
    show_default=True,
    help="For --against regions: their gaps and jumps that are accepted, as in compile.",
)
@options.source
@options.as_json
def command(file: str, against: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Test and prove that a file computes max, or check a proof.

    FILE is a network: .onnx, .json, .npz or .nnet. It runs in onnxruntime on hard inputs, and
    then its weights are checked in exact arithmetic. FILE may also be an identity: .json, or .txt
    in the notation of Wang and Basu. Or it is a certificate from `prove`, which is checked.
    """
    from relumax.verification.certificate import Check
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import verify_file

    settings = {
        name: given[name] for name in ("seed", "samples", "prove", "time_limit", "tolerance")
    }
    settings["reading"] = options.reading(given)
    try:
        with (
            proofs.time_limit(given["time_limit"], as_json, {"file": file}),
            output.progress() as progress,
        ):
            report = verify_file(file, list(against), progress=progress, **settings)
    except NotReluNetwork as error:
        if against:  # a function that cannot be read is not thereby another one
            raise
        if as_json:
            output.print_json({"verdict": "refuted", "file": file, "reason": str(error)})
        click.echo(f"error: {error}", err=True)
        return WRONG
    head = {"verdict": report.verdict, "file": file}
    if isinstance(report, Check):
        _report_certificate(report, head, as_json)
    elif isinstance(report, Decision):
        _report_identity(report, head, as_json)
    elif as_json:
        output.print_json(head | {"seed": given["seed"]} | _json(report))
    else:
        _print(file, report)
    if report.verdict == "tested":
        return UNDECIDED if given["prove"] else SUCCESS
    return {"proved": SUCCESS, "undecided": UNDECIDED}.get(report.verdict, WRONG)


def _report_certificate(check: "Check", head: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(head | asdict(check))
        return
    colour = {"proved": "green", "rejected": "red", "undecided": "yellow"}[check.verdict]
    first, *others = (check.reason or check.claim or "").splitlines()
    output.say(f"{check.verdict.upper()}: {first}", colour=colour)
    for line in *others, *check.notes:
        output.say(line, "  ")


def _report_identity(decision: "Decision", head: dict[str, Any], as_json: bool) -> None:
    from relumax.core.identity import Identity

    identity, proof, case = decision.sources[0].meaning, decision.proof, decision.counterexample
    assert isinstance(identity, Identity)
    if as_json:
        head = head | output.reading_json(*decision.sources)
        output.print_json(head | output.identity_json(identity) | proofs.proof_json(proof, case))
    else:
        output.say(f"{output.identity_text(identity)}.")
        proofs.print_verdict(proof.outcome, proof)
        if case:
            proofs.print_counterexample(case)


def _print(file: str, report: "Report") -> None:
    against = report.sources[1] if len(report.sources) > 1 else None
    output.say_size(f"{file}: ", report.inputs, report.widths)
    said = []
    if against or not report.sources[0].loaded:
        output.say_reading(*report.sources)
        said = [note for source in report.sources for note in source.notes]
    if report.skips:
        output.say_skips()
    output.say()
    _print_tests(report.tests)
    for note in report.notes:
        if note not in said:
            output.say(note)
    as_run.say(report.as_run)
    output.say()
    if report.rounded and report.verdict == "tested":
        output.say("TESTED, NOT PROVED", colour="yellow")
    elif against:
        claim = f"it equals the source on {'each cell' if against.law else 'all real inputs'}"
        proofs.print_verdict(report.verdict, report.proof, claim)
    else:
        proofs.print_verdict(report.verdict, report.proof)
    if report.rounding_bound is not None:
        _print_rounding(report.rounding_bound, report.rounded)
    if against and report.rounded:
        output.say("It is not exactly the source, but is close, and rounding could explain that.")
    if report.counterexample:
        proofs.print_counterexample(report.counterexample)
    if against and report.rounded:
        output.say(proofs.LAW_ADVICE if against.law else proofs.WITHIN_ADVICE)
    if report.rounds_badly:
        output.say(
            f"Warning: some tests failed by rounding alone, so {report.tests.dtype} is too coarse "
            "to run it well on such inputs.",
            colour="yellow",
        )


def _print_rounding(bound: Fraction, is_small: bool) -> None:
    nearby = "Moving each weight by at most one unit in the last place gives a proved network"
    size = f"{Decimal(bound.numerator) / bound.denominator:.2g} times max(|x|, 1)"
    if is_small:
        output.say(f"It is not exactly max. {nearby}, so it is off by at most about {size}.")
    else:
        output.say(f"{nearby}, but that bounds its error only by {size}, which is not rounding.")


def _print_tests(tests: "Tests") -> None:
    failure = "FAILED" if tests.refutes else "rounding"
    rows = [
        [
            family.name,
            family.cases,
            f"{family.worst_error:.1e}",
            "ok" if family.passed else failure,
        ]
        for family in tests.families
    ]
    output.table([f"Inputs ({tests.dtype})", ">Cases", ">Worst error", ""], rows)
    output.say()
    output.say(f"Tolerance: {tests.tolerance:.1e} times {tests.scale}; errors are on that scale.")
    if tests.integer_range:
        output.say(f"Integer inputs up to {tests.integer_range:,} in size must be bit-exact.")
    elif tests.integer_range == 0:
        output.say(f"No range of integer inputs is sure to be bit-exact in {tests.dtype}.")
    if tests.shrunk:
        output.say("The network is large, so fewer cases ran than usual; --samples sets more.")
    if not tests.rounds_within_cap:
        output.say(f"Its own rounding exceeds the largest tolerance allowed in {tests.dtype}.")


def _json(report: "Report") -> dict[str, Any]:
    tests = report.tests
    bound = report.rounding_bound
    return output.size_json(report.inputs, report.widths) | {
        "skips": report.skips,
        "dtype": tests.dtype,
        "tolerance": tests.tolerance,
        "tolerance_scale": tests.scale,
        "integer_range": tests.integer_range,
        "shrunk": tests.shrunk,
        "families": [
            asdict(family) | {"worst_error": proofs.json_float(family.worst_error)}
            for family in tests.families
        ],
        **proofs.proof_json(report.proof, report.counterexample),
        "rounded": report.rounded,
        "rounding_bound": None if bound is None else proofs.json_float(bound),
        "rounds_badly": report.rounds_badly,
        **output.reading_json(*report.sources),
        **as_run.as_json(report.as_run),
        "notes": list(report.notes),
    }
