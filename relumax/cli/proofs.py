"""Verdicts and counterexamples, as text and as JSON, for verify and prove alike."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import output
from relumax.cli.status import SUCCESS, UNDECIDED, WRONG
from relumax.cli.supervisor import Parent

if TYPE_CHECKING:
    from relumax.verification.decision import Decision
    from relumax.verification.verdict import Report

STATUSES = {"proved": SUCCESS, "refuted": WRONG, "rejected": WRONG, "undecided": UNDECIDED}
COLOURS = {"proved": "green", "refuted": "red", "rejected": "red", "undecided": "yellow"}
WITHIN_ADVICE = (
    "If numbers were rounded, `relumax prove --within` bounds the gap on a box or cells."
)
_LARGEST_FLOAT = 1e308  # just inside float64, so that converting cannot overflow
# A proof that sees its limit needs a moment to stop and to report, and even a small job needs some
# seconds to load its libraries and read its files.
_WINDING_UP_SECONDS = 1
_LEAST_SECONDS = 3
_LONGEST_FIELD = 130  # characters: two lines of a counterexample
_LONGEST_NUMBER = 50  # the fraction of a float64 near 1 fits
_SHOWN_INPUTS = 6
_SHOWN_TERMS = 40  # about six lines
_LISTED_RANGES = 12  # of a box; more would bury the verdict


@contextmanager
def time_limit(seconds: float | None, as_json: bool, known: dict[str, Any]) -> Iterator[None]:
    """Proofs watch the clock themselves, but reading and onnxruntime cannot be interrupted. So if
    the block overruns, the supervisor ends it and gives this verdict in its place, in JSON
    with the keys that are `known` beforehand."""
    parent = click.get_current_context().find_object(Parent)
    if parent is None or seconds is None or not seconds >= 0:
        yield
        return
    reason = "It ran out of time; a larger --time-limit may decide it."
    words = f"UNDECIDED: {reason}"
    if as_json:
        attempt = {"outcome": "undecided", "method": "none", "seconds": seconds, "reason": reason}
        proof = attempt | {"certified": False}
        report = {"verdict": "undecided", "reason": reason, "proof": proof, "counterexample": None}
        words = json.dumps(report | known, indent=1)
    parent.set_alarm(max(seconds + _WINDING_UP_SECONDS, _LEAST_SECONDS), words)
    try:
        yield
    finally:
        parent.clear_alarm()


def report_json(report: "Decision | Report", keys: str = "") -> dict[str, Any]:
    """What every report has, and these of its own members."""
    found = members(report, f"verdict proof notes {keys}") | output.reading_json(*report.sources)
    found["counterexample"] = None
    if case := report.counterexample:
        exact = {"input": case.input, "expected": case.expected, "actual": case.actual}
        floats = {name: list(map(json_float, values)) for name, values in exact.items()}
        found["counterexample"] = as_json(floats | {"onnxruntime": case.runtime, "exact": exact})
    return found


def members(record: object, keys: str) -> dict[str, Any]:
    return {key: as_json(getattr(record, key)) for key in keys.split()}


def as_json(value: Any) -> Any:
    """A record is its fields, and a fraction is its exact text."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, float):
        return json_float(value)
    if isinstance(value, Fraction):
        return _exact_text(value)
    return str(value) if isinstance(value, Path) else value


def json_float(value: Fraction | float) -> float | None:
    """None where JSON has no number for it."""
    return float(value) if -_LARGEST_FLOAT < value < _LARGEST_FLOAT else None


def json_bound(bound: Fraction | None, is_upper: bool = True) -> float | None:
    """As a float that is still a bound."""
    if bound is None or (near := json_float(bound)) is None:
        return None
    if near < bound if is_upper else near > bound:
        return math.nextafter(near, math.inf if is_upper else -math.inf)
    return near


def print_verdict(
    report: "Decision | Report", claim: str = "it equals max", box: bool = False
) -> None:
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
        output.say(f"{verdict.upper()}, NOT PROVED{stop if proof.reason else ''}", colour="yellow")


def print_counterexample(
    report: "Decision | Report",
    labels: tuple[str, str] = ("actual", "expected"),
    right_run: Sequence[float] | None = None,
) -> None:
    """Of many or long numbers, the first inputs and the worst output, in decimals."""
    if not (case := report.counterexample):
        return
    inputs, *texts = numbers(case.input), numbers(case.actual, True), numbers(case.expected, True)
    has_long_outputs = any(map(_is_long, texts))
    is_cut = has_long_outputs or _is_long(inputs)
    if is_cut:
        inputs = _first(list(map(decimal, case.input[:_SHOWN_INPUTS])), len(case.input))
    elif any(source.is_named for source in report.sources):
        named = zip(report.sources[0].variables, case.input, strict=True)
        inputs = ", ".join(f"{name}={numbers([x])}" for name, x in named)
    _say_field("input", inputs)
    shown = slice(None)
    if has_long_outputs:
        gaps = [abs(a - e) for a, e in zip(case.actual, case.expected, strict=True)]
        worst = gaps.index(case.gap)
        shown = slice(worst, worst + 1)
        texts = [decimal(case.actual[worst]), decimal(case.expected[worst])]
        if len(gaps) > 1:
            _say_field("output", f"{worst + 1:,} of {len(gaps):,}, the worst")
    for label, text in zip(labels, texts, strict=True):
        _say_field(label, text)
    _say_field("off by", decimal(case.gap, 3))
    runs = zip(labels, (case.runtime, right_run), strict=True)
    if ran := [f"{label} {', '.join(map(repr, run[shown]))}" for label, run in runs if run]:
        _say_field("onnxruntime", "; ".join(ran))
    if is_cut:
        output.say("  These are rounded; --json gives all the values, exactly.")


def print_terms(terms: Mapping[str, Fraction]) -> None:
    if shown := [f"{name}={numbers([x])}" for name, x in list(terms.items())[:_SHOWN_TERMS]]:
        _say_field("terms", _first(shown, len(terms)))


def _first(texts: list[str], count: int) -> str:
    return ", ".join(texts) + (f", ... ({count:,} in all)" if count > len(texts) else "")


def _is_long(field: str) -> bool:
    return len(field) > _LONGEST_FIELD or max(map(len, field.split())) > _LONGEST_NUMBER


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


def numbers(values: Sequence[Fraction], hint: bool = False) -> str:
    """Exactly: as a short decimal where there is one, and otherwise as a fraction."""

    def text(value: Fraction) -> str:
        near = json_float(value)
        if value.denominator == 1 or near is None:
            return _exact_text(value)
        if Fraction(repr(near)) == value:
            return repr(near)
        return f"{_exact_text(value)} (about {near!r})" if hint else _exact_text(value)

    return ", ".join(map(text, values))


def _exact_text(value: Fraction) -> str:
    from relumax.core.rational import exact

    return str(exact(value))  # Python's own integers refuse to print thousands of digits


def box_text(variables: Sequence[str], box: Sequence[tuple[Fraction, Fraction]]) -> str:
    ranges = [f"{numbers([low])}..{numbers([high])}" for low, high in box]
    if len(set(ranges)) == 1:
        return f"{ranges[0]} for each input"
    if len(ranges) > _LISTED_RANGES:
        lowest, highest = min(low for low, _ in box), max(high for _, high in box)
        return f"{len(ranges):,} ranges, from {decimal(lowest, 6)} to {decimal(highest, 6)} in all"
    return ", ".join(f"{name}={ends}" for name, ends in zip(variables, ranges, strict=True))
