"""relumax verify"""

from typing import TYPE_CHECKING, Any, cast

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
    from relumax.core.identity import Identity
    from relumax.sampling.testing import Tests
    from relumax.verification.certificate import Check
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import Report

_LABELS = "actual", "expected"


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

    settings = {key: given[key] for key in ("seed", "samples", "prove", "time_limit", "tolerance")}
    settings["reading"] = options.reading(given)
    head = {"file": file}
    try:
        with proofs.working(given["time_limit"], as_json, head) as progress:
            report = verify_file(file, list(against), progress=progress, **settings)
    except NotReluNetwork as error:
        if against:  # a function that cannot be read is not thereby another one
            raise
        if as_json:
            output.print_json({"verdict": "refuted", "file": file, "reason": str(error)})
        click.echo(f"error: {error}", err=True)
        return WRONG
    if isinstance(report, Check):
        _report_certificate(report, head, as_json)
    elif isinstance(report, Decision):
        _report_identity(report, head, as_json)
    elif as_json:
        output.print_json(_json(report) | head | {"seed": given["seed"]})
    else:
        _print(file, report)
    if report.verdict == "tested":
        return UNDECIDED if given["prove"] else SUCCESS
    return proofs.STATUSES[report.verdict]


def _report_certificate(check: "Check", head: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(proofs.as_json(check) | head)
        return
    first, *others = (check.reason or check.claim or "").splitlines()
    output.say(f"{check.verdict.upper()}: {first}", colour=proofs.COLOURS[check.verdict])
    for line in *others, *check.notes:
        output.say(line, "  ")


def _report_identity(decision: "Decision", head: dict[str, Any], as_json: bool) -> None:
    identity = cast("Identity", decision.sources[0].meaning)
    if as_json:
        output.print_json(proofs.report_json(decision) | head | output.identity_json(identity))
    else:
        output.say(f"{output.identity_text(identity)}.")
        proofs.print_verdict(decision, "it equals max")
        proofs.print_counterexample(decision, _LABELS)


def _json(report: "Report") -> dict[str, Any]:
    return {
        **proofs.report_json(report, "skips rounded rounds_badly"),
        **output.size_json(report.inputs, report.widths),
        **proofs.members(
            report.tests, "dtype tolerance tolerance_scale integer_range shrunk families"
        ),
        **as_run.as_json(report.as_run),
        "rounding_bound": proofs.json_bound(report.rounding_bound),
    }


def _print(file: str, report: "Report") -> None:
    output.say_size(f"{file}: ", report.inputs, report.widths)
    output.say_reading(*report.sources)
    if report.skips:
        output.say_skips()
    output.say()
    _print_tests(report.tests)
    for note in report.notes:
        if note not in report.sources[0].notes:
            output.say(note)
    as_run.say(report.as_run)
    output.say()
    proofs.print_verdict(report, "it equals the source" if report.sources[1:] else "it equals max")
    if report.rounding_bound is not None:
        output.say(
            "It is not exactly max. Moving each weight by at most one unit in the last place gives "
            f"a proved network, so it is off by at most {proofs.rounded_up(report.rounding_bound)} "
            f"times max(|x|, 1). That is {'only' if report.rounded else 'not'} rounding."
        )
    elif report.rounded:
        output.say("It is not exactly the source, but is proved to be close to it.")
        output.say(proofs.WITHIN_ADVICE)
    elif report.verdict == "undecided":
        output.say(
            "It is not exactly the source. Rounding explains the difference below, but was not "
            "proved to explain all others. Give a larger --time-limit, or only test: --no-prove."
        )
    proofs.print_counterexample(report, _LABELS)
    if report.rounds_badly:
        output.say(
            f"Warning: some tests failed by rounding alone, so {report.tests.dtype} is too coarse "
            "to run it well on such inputs.",
            colour="yellow",
        )


def _print_tests(tests: "Tests") -> None:
    failure = "FAILED" if tests.fault else "rounding"
    rows = [
        [family.name, family.cases, f"{family.worst_error:.1e}", "ok" if family.passed else failure]
        for family in tests.families
    ]
    output.table([f"Inputs ({tests.dtype})", ">Cases", ">Worst error", ""], rows)
    output.say()
    scale = tests.tolerance_scale
    output.say(f"Tolerance: {tests.tolerance:.1e} times {scale}; errors are on that scale.")
    if tests.integer_range:
        output.say(f"Integer inputs up to {tests.integer_range:,} in size must be bit-exact.")
    elif tests.integer_range == 0:
        output.say(f"No range of integer inputs is sure to be bit-exact in {tests.dtype}.")
    if tests.shrunk:
        output.say("The network is large, so fewer cases ran than usual; --samples sets more.")
    if not tests.rounds_within_cap:
        output.say(f"Its own rounding exceeds the largest tolerance allowed in {tests.dtype}.")
