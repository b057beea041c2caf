"""Verdicts and counterexamples, as text and as JSON, for verify and prove alike."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from relumax.cli import output
from relumax.cli.output import exact_text, json_float
from relumax.cli.status import SUCCESS, UNDECIDED, WRONG
from relumax.cli.supervisor import Parent
from relumax.core.deadline import OutOfTime
from relumax.core.progress import Progress

if TYPE_CHECKING:
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import Report

STATUSES = {"proved": SUCCESS, "refuted": WRONG, "rejected": WRONG, "undecided": UNDECIDED}
COLOURS = {"proved": "green", "refuted": "red", "rejected": "red", "undecided": "yellow"}
WITHIN_ADVICE = (
    "If numbers were rounded, `relumax prove --within` bounds the gap on a box or cells."
)
# A proof that sees its limit needs a moment to stop and to report, and even a small job needs some
# seconds to load its libraries and read its files.
_WINDING_UP_SECONDS = 1
_LEAST_SECONDS = 3
_LONGEST_NUMBER = 50  # characters; the fraction of a float64 near 1 fits
_LONGEST_INPUT, _LONGEST_TERMS = 250, 500  # characters: about four lines, and eight
_LISTED_RANGES = 12  # of a box; more would bury the verdict


@contextmanager
def working(seconds: float | None) -> Iterator[Progress]:
    """Proofs watch the clock themselves, but reading and onnxruntime cannot be interrupted. So if
    the block overruns, the supervisor ends it and gives this verdict in its place, in JSON
    with the keys that were recorded beforehand."""
    parent = click.get_current_context().find_object(Parent)
    with ExitStack() as stack:
        if parent and seconds is not None and seconds >= 0:
            reason = str(OutOfTime())
            stop = {"outcome": "undecided", "method": "none", "seconds": seconds, "reason": reason}
            report = output.record() | {"verdict": "undecided", "reason": reason}
            report |= {"counterexample": None, "proof": stop | {"certified": False}}
            words = json.dumps(report, indent=1) if output.is_json() else f"UNDECIDED: {reason}"
            parent.set_alarm(max(seconds + _WINDING_UP_SECONDS, _LEAST_SECONDS), words)
            stack.callback(parent.clear_alarm)
        yield stack.enter_context(output.progress())


def json_bound(bound: Fraction | None, is_upper: bool = True) -> float | None:
    """As a float that is still a bound."""
    if bound is None or (near := json_float(bound)) is None:
        return None
    if near < bound if is_upper else near > bound:
        return math.nextafter(near, math.inf if is_upper else -math.inf)
    return near


def record_report(report: "Decision | Report", keys: str = "") -> None:
    """What every report has, and these of its own members."""
    output.record(**output.members(report, f"verdict proof notes {keys}"))
    output.record_reading(*report.sources)


def say_verdict(report: "Decision | Report", claim: str, box: bool = False) -> None:
    verdict, proof = report.verdict, report.proof
    where = "the box" if box else "all real inputs"
    if any(source.law for source in report.sources):
        where = "each cell, within the box" if box else "each cell"
    if verdict == "refuted":
        output.say("REFUTED", colour="red")
    elif not proof:
        output.say("TESTED: no case showed a fault. Sampling is not a proof.", colour="green")
    elif verdict == "proved":
        how = f"{proof.method}, {proof.seconds:.2f} s"
        output.say(f"PROVED: {claim} on {where} ({how}).", colour="green")
        if not proof.certified:
            output.say(f"This proof has no certificate: it rests on {proof.method}.")
    else:
        stop = f": the proof stopped after {proof.seconds:.1f} s, in {proof.method}. {proof.reason}"
        output.warn(f"{verdict.upper()}, NOT PROVED{stop if proof.reason else ''}")


def say_counterexample(
    report: "Decision | Report", labels: Sequence[str], right_run: Sequence[float] | None = None
) -> None:
    """Of several outputs, the worst. `labels` are for the left side and the right one."""
    output.record(counterexample=None)
    if not (case := report.counterexample):
        return
    exact = output.members(case, "input expected actual")
    floats = {name: list(map(json_float, values)) for name, values in exact.items()}
    output.record(counterexample=floats | {"onnxruntime": case.runtime, "exact": exact})
    is_named = any(source.is_named for source in report.sources)
    names = report.sources[0].variables if is_named else ()
    _say_values("input", names, case.input, _LONGEST_INPUT)
    worst = [abs(a - e) for a, e in zip(case.actual, case.expected, strict=True)].index(case.gap)
    if len(case.actual) > 1:
        _say_field("output", f"{worst + 1:,} of {len(case.actual):,}, the worst")
    for label, value in zip(labels, (case.actual[worst], case.expected[worst]), strict=True):
        text = _brief(value)
        _say_field(label, f"{text} (about {decimal(value)})" if "/" in text else text)
    _say_field("off by", decimal(case.gap, 3))
    runs = zip(labels, (case.runtime, right_run), strict=True)
    if ran := [f"{label} {run[worst]!r}" for label, run in runs if run]:
        _say_field("onnxruntime", "; ".join(ran))


def say_terms(terms: Mapping[str, Fraction]) -> None:
    output.record(terms=terms or None)
    if terms:
        _say_values("terms", [*terms], [*terms.values()], _LONGEST_TERMS)


def _say_values(field: str, names: Sequence[str], values: Sequence[Fraction], room: int) -> None:
    """As many as fit in so many characters."""
    texts = []
    for place, value in enumerate(values):
        texts.append(f"{names[place]}={_brief(value)}" if names else _brief(value))
        if len(", ".join(texts)) > room:
            texts[-1] = f"... ({len(values):,} in all; see --json)"
            break
    _say_field(field, ", ".join(texts))


def _brief(value: Fraction) -> str:
    text = number(value)
    return text if len(text) <= _LONGEST_NUMBER else f"about {decimal(value)}"


def _say_field(name: str, text: str) -> None:
    """The texts line up, after the longest name."""
    column = len("onnxruntime: ")
    output.say("  " + f"{name}:".ljust(column) + text, " " * column)


def decimal(value: Fraction, digits: int = 9, rounding: str = ROUND_HALF_EVEN) -> str:
    """Nine digits tell any two float32 apart."""
    return f"{Context(digits, rounding).divide(value.numerator, value.denominator):g}"


def rounded_up(bound: Fraction) -> str:
    """In three digits, and still a bound."""
    return decimal(bound, 3, ROUND_CEILING)


def number(value: Fraction) -> str:
    """Exactly: as a short decimal where there is one, and otherwise as a fraction."""
    near = json_float(value)
    is_decimal = value.denominator > 1 and near is not None and Fraction(repr(near)) == value
    return repr(near) if is_decimal else exact_text(value)


def box_text(variables: Sequence[str], box: Sequence[tuple[Fraction, Fraction]]) -> str:
    ranges = [f"{number(low)}..{number(high)}" for low, high in box]
    if len(set(ranges)) == 1:
        return f"{ranges[0]} for each input"
    if len(ranges) > _LISTED_RANGES:
        lowest, highest = min(low for low, _ in box), max(high for _, high in box)
        return f"{len(ranges):,} ranges, from {decimal(lowest, 6)} to {decimal(highest, 6)} in all"
    return ", ".join(f"{name}={ends}" for name, ends in zip(variables, ranges, strict=True))
