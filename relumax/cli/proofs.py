"""Verdicts and counterexamples, as text and as JSON, for verify and prove alike."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import output
from relumax.cli.supervisor import Parent

if TYPE_CHECKING:
    from relumax.core.equality import Counterexample
    from relumax.verification.proof import ProofReport

WITHIN_ADVICE = "If weights were rounded, `relumax prove` with --box and --within bounds the gap."
LAW_ADVICE = "If the regions or weights are rounded, `relumax prove` with --within bounds the gap."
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


def print_verdict(
    verdict: str, proof: "ProofReport | None", claim: str = "it equals max on all real inputs"
) -> None:
    if verdict == "proved" and proof:
        how = f"{proof.method}, {proof.seconds:.2f} s"
        output.say(f"PROVED: {claim} ({how}).", colour="green")
        if not proof.certified:
            output.say(f"This proof has no certificate: it rests on {proof.method}.")
    elif verdict == "refuted":
        output.say("REFUTED", colour="red")
    elif proof:
        output.say(
            f"{verdict.upper()}, NOT PROVED: the proof stopped after {proof.seconds:.1f} s, in "
            f"{proof.method}. {proof.reason}",
            colour="yellow",
        )
    else:
        output.say("TESTED: no case showed a fault. Sampling is not a proof.", colour="green")


def print_counterexample(
    case: "Counterexample",
    expected: str = "expected",
    actual: str = "actual",
    expected_runtime: Sequence[float] | None = None,
    variables: Sequence[str] = (),
) -> None:
    """Of many or long numbers, the first inputs and the worst output, in decimals."""
    inputs, *texts = numbers(case.input), numbers(case.expected), numbers(case.actual, hint=True)
    has_long_outputs = any(map(_is_long, texts))
    is_cut = has_long_outputs or _is_long(inputs)
    if is_cut:
        inputs = ", ".join(decimal(x) for x in case.input[:_SHOWN_INPUTS])
        inputs += f", ... ({len(case.input):,} in all)" if len(case.input) > _SHOWN_INPUTS else ""
    elif variables:
        inputs = assignments(dict(zip(variables, case.input, strict=True)))
    _say_field("input", inputs)
    shown = slice(None)
    if has_long_outputs:
        gaps = [abs(a - e) for a, e in zip(case.actual, case.expected, strict=True)]
        worst = gaps.index(case.gap)
        shown = slice(worst, worst + 1)
        texts = [decimal(case.expected[worst]), decimal(case.actual[worst])]
        if len(gaps) > 1:
            _say_field("output", f"{worst + 1:,} of {len(gaps):,}, the worst")
    _say_field(expected, texts[0])
    _say_field(actual, texts[1])
    if case.gap:
        _say_field("off by", decimal(case.gap, 3))
    runs = {expected: expected_runtime, actual: case.runtime}
    ran = {name: ", ".join(map(repr, run[shown])) for name, run in runs.items() if run}
    if ran:
        labelled = "; ".join(f"{name} {text}" for name, text in ran.items())
        _say_field("onnxruntime", labelled if expected_runtime else ran[actual])
    if is_cut:
        output.say("  These are rounded; --json gives all the values, exactly.")


def assignments(values: Mapping[str, Fraction]) -> str:
    return ", ".join(f"{name}={numbers([value])}" for name, value in values.items())


def print_terms(terms: Mapping[str, Fraction]) -> None:
    if terms:
        rest = f", ... ({len(terms):,} in all; see --json)" if len(terms) > _SHOWN_TERMS else ""
        _say_field("terms", assignments(dict(list(terms.items())[:_SHOWN_TERMS])) + rest)


def _is_long(field: str) -> bool:
    return len(field) > _LONGEST_FIELD or max(map(len, field.split())) > _LONGEST_NUMBER


def decimal(value: Fraction, digits: int = 9) -> str:
    """Nine digits tell any two float32 apart."""
    return f"{Context(prec=digits).divide(value.numerator, value.denominator):g}"


def _say_field(name: str, text: str) -> None:
    """The texts line up, after the longest name."""
    column = len("onnxruntime: ")
    output.say("  " + f"{name}:".ljust(column) + text, " " * column)


def numbers(values: Sequence[Fraction], hint: bool = False) -> str:
    """Exactly: as a short decimal where there is one, and otherwise as a fraction."""

    def text(value: Fraction) -> str:
        near = json_float(value)
        if value.denominator == 1 or near is None:
            return exact_text(value)
        if Fraction(repr(near)) == value:
            return repr(near)
        return f"{exact_text(value)} (about {near!r})" if hint else exact_text(value)

    return ", ".join(map(text, values))


def exact_text(value: Fraction) -> str:
    from relumax.core.rational import exact

    return str(exact(value))  # Python's own integers refuse to print thousands of digits


def json_float(value: Fraction | float) -> float | None:
    """None where JSON has no number for it."""
    return float(value) if -_LARGEST_FLOAT < value < _LARGEST_FLOAT else None


def proof_json(proof: "ProofReport | None", case: "Counterexample | None") -> dict[str, Any]:
    return {
        "proof": _attempt_json(proof) if proof else None,
        "counterexample": _counterexample_json(case) if case else None,
    }


def _attempt_json(proof: "ProofReport") -> dict[str, Any]:
    return {
        "outcome": proof.outcome,
        "method": proof.method,
        "seconds": proof.seconds,
        "reason": proof.reason,
        "certified": proof.certified,
    }


def _counterexample_json(case: "Counterexample") -> dict[str, Any]:
    parts = {"input": case.input, "expected": case.expected, "actual": case.actual}
    report: dict[str, Any] = {name: list(map(json_float, values)) for name, values in parts.items()}
    report["onnxruntime"] = None if case.runtime is None else list(map(json_float, case.runtime))
    report["exact"] = {name: list(map(exact_text, values)) for name, values in parts.items()}
    return report


def rounded_up(bound: Fraction) -> str:
    """In three digits, and still a bound."""
    return f"{Context(prec=3, rounding=ROUND_CEILING).divide(bound.numerator, bound.denominator):g}"


def rounded_down(bound: Fraction) -> str:
    return f"{Context(prec=3, rounding=ROUND_FLOOR).divide(bound.numerator, bound.denominator):g}"


def json_bound(bound: Fraction | None, is_upper: bool) -> float | None:
    """As a float that is still a bound."""
    if bound is None or (near := json_float(bound)) is None:
        return None
    if near < bound if is_upper else near > bound:
        return math.nextafter(near, math.inf if is_upper else -math.inf)
    return near


def box_text(variables: Sequence[str], box: Sequence[tuple[Fraction, Fraction]]) -> str:
    ranges = [f"{numbers([low])}..{numbers([high])}" for low, high in box]
    if len(set(ranges)) == 1:
        return f"{ranges[0]} for each input"
    if len(ranges) > _LISTED_RANGES:
        lowest, highest = min(low for low, _ in box), max(high for _, high in box)
        return f"{len(ranges):,} ranges, from {decimal(lowest, 6)} to {decimal(highest, 6)} in all"
    return ", ".join(f"{name}={ends}" for name, ends in zip(variables, ranges, strict=True))
