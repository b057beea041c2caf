"""relumax verify"""

from typing import TYPE_CHECKING, Any, cast

import click

from relumax.cli import options, output, proofs
from relumax.cli.options import option
from relumax.cli.status import SUCCESS, UNDECIDED, WRONG
from relumax.core.defaults import LONGEST_PROOF_SECONDS, PROOF_SECONDS, REQUIRED_PROOF_SECONDS
from relumax.core.errors import NotReluNetwork

if TYPE_CHECKING:
    from relumax.core.identity import Identity
    from relumax.sampling.testing import Tests
    from relumax.verification.verdict import Report

_LABELS = "actual", "expected"


@click.command("verify")
@click.argument("file")
@option("--seed N", "For the inputs.", type=options.Count(0), default=0)
@option("--samples N", "Cases per family of inputs. [default: 500, fewer for very large networks]")
@option(
    "--prove/--no-prove",
    "Require a proof (status 3 without one), or skip it. [default: try a short one]",
    default=None,
)
@option(
    "--time-limit SECONDS",
    f"For the whole command. [default: for the proof, {PROOF_SECONDS} to {LONGEST_PROOF_SECONDS} "
    f"by size, or {REQUIRED_PROOF_SECONDS} with --prove]",
)
@option(
    "--against SOURCE",
    "Compare with this function instead of max: anything that prove takes. For a certificate: one "
    "of its sides; give it twice for both.",
    multiple=True,
)
@options.tolerance("For --against regions: their gaps and jumps that are accepted, as in compile.")
@options.source
@output.reports
def command(file: str, against: tuple[str, ...], **given: Any) -> int:
    """Test and prove that a file computes max, or check a proof.

    FILE is a network: .onnx, .json, .npz or .nnet. It runs in onnxruntime on hard inputs, and
    then its weights are checked in exact arithmetic. FILE may also be an identity: .json, or .txt
    in the notation of Wang and Basu. Or it is a certificate from `prove`, which is checked.
    """
    from relumax.sources import ReadOptions
    from relumax.verification.certificate import Check
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import verify_file

    given["reading"] = options.taken(ReadOptions, given)
    output.record(file=file)
    try:
        with proofs.working(given["time_limit"]) as progress:
            report = verify_file(file, list(against), progress=progress, **given)
    except NotReluNetwork as error:
        if against:  # a function that cannot be read is not thereby another one
            raise
        output.record(verdict="refuted", reason=str(error))
        click.echo(f"error: {error}", err=True)
        return WRONG
    if isinstance(report, Check):
        output.record(**vars(report))
        first, *others = (report.reason or report.claim or "").splitlines()
        output.say(f"{report.verdict.upper()}: {first}", colour=proofs.COLOURS[report.verdict])
        for line in *others, *report.notes:
            output.say(line, "  ")
    elif isinstance(report, Decision):
        identity = cast("Identity", report.sources[0].meaning)
        proofs.record_report(report)
        output.record(**output.identity_json(identity))
        output.say(f"{output.identity_text(identity)}.")
        proofs.say_verdict(report, "it equals max")
        proofs.say_counterexample(report, _LABELS)
    else:
        output.record(seed=given["seed"])
        _say(file, report)
    if report.verdict == "tested":
        return UNDECIDED if given["prove"] else SUCCESS
    return proofs.STATUSES[report.verdict]


def _say(file: str, report: "Report") -> None:
    proofs.record_report(report, "skips rounded rounds_badly")
    output.record(rounding_bound=proofs.json_bound(report.rounding_bound))
    output.say_size(f"{file}: ", report.inputs, report.widths)
    output.say_reading(*report.sources)
    if report.skips:
        output.say_skips()
    output.say()
    _say_tests(report.tests)
    for note in report.notes:
        if note not in report.sources[0].notes:
            output.say(note)
    output.say_as_run(report.as_run)
    output.say()
    proofs.say_verdict(report, "it equals the source" if report.sources[1:] else "it equals max")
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
    proofs.say_counterexample(report, _LABELS)
    if report.rounds_badly:
        output.warn(
            f"Warning: some tests failed by rounding alone, so {report.tests.dtype} is too coarse "
            "to run it well on such inputs."
        )


def _say_tests(tests: "Tests") -> None:
    keys = "dtype tolerance tolerance_scale integer_range shrunk families"
    output.record(**output.members(tests, keys))
    failure = "FAILED" if tests.fault else "rounding"
    rows = [
        [family.name, family.cases, f"{family.worst_error:.1e}", "ok" if family.passed else failure]
        for family in tests.families
    ]
    output.table([f"Inputs ({tests.dtype})", ">Cases", ">Worst error", ""], rows)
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
