"""Identities in the notation of Wang and Basu (arXiv:2608.25221).

    2 MAX_6 =
        1/90 * T[aa ab | aa cd]
        ...

A word ab is max(x_a, x_b). T[left | right] is the sum, over all ways to give its letters distinct
inputs, of the larger of the two sums of words.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, perm

from relumax.core.errors import InputError
from relumax.core.identity import MAX_N, Combination, Identity, Orbit, orbit_size
from relumax.core.permutations import Pair, symmetric_generators
from relumax.core.rational import Q, exact
from relumax.formats.text import spelling

_FACTOR = r"(?:(?P<factor>\d[\d./]*)\s*\*?\s*)?"
_TARGET = re.compile(rf"\s*{_FACTOR}MAX_?(?P<n>\d{{1,3}})\s*=", re.IGNORECASE)
_WORDS = r"(?:[a-z]{2}\s+)*[a-z]{2}"
_SIDES = rf"T\[\s*(?P<left>{_WORDS})\s*\|\s*(?P<right>{_WORDS})\s*\]"
_TERM = re.compile(rf"\s*\+?\s*(?P<sign>-?)\s*{_FACTOR}{_SIDES}", re.IGNORECASE | re.ASCII)
_STRAY_FACTOR = re.compile(r" ?\d[\d./]*\n")
_LOST_FACTOR = re.compile(rf"{spelling.SPREADSHEET_ERROR}|#{{3,}} ?\* ?T\[")
# No expression has either of these. LaTeX has \left[ and \cdot[.
_NOTATION = re.compile(r"(?<![a-z_])(MAX_?\d+\s*=|T\[)", re.IGNORECASE)
_MAX_TERMS = 2000  # each one costs a pass over all n! permutations, to count its images


@dataclass(frozen=True)
class _WrittenTerm:
    """factor * T[left | right], with the letters numbered from 0."""

    factor: Q
    left: list[Pair]
    right: list[Pair]
    letter_count: int


def is_notation(text: str) -> bool:
    """As opposed to an expression."""
    lines = spelling.plain(text).splitlines()
    return any(_NOTATION.search(line.partition("#")[0]) for line in lines)


def parse_certificate(text: str) -> Identity:
    text = _without_comments(spelling.plain(text))
    head = _TARGET.match(text)
    if not head or not 2 <= int(head["n"]) <= MAX_N or not exact(head["factor"] or 1):
        raise InputError(f"an identity starts like `2 MAX_6 =`, for n = 2 to {MAX_N}.")
    if text.count("[") > _MAX_TERMS:
        raise InputError(f"it has more than the limit of {_MAX_TERMS:,} terms.")
    n = int(head["n"])
    at = head.end()
    if at == len(text):
        raise InputError("no term follows the =.\nAdd terms like `1/90 * T[aa ab | cd ef]`.")
    summands: list[_WrittenTerm] = []
    while at < len(text):
        summand, at = _read_summand(text, at, n, is_first=not summands)
        summands.append(summand)
    return _identity(n, exact(head["factor"] or 1), summands)


def _read_summand(text: str, at: int, n: int, is_first: bool) -> tuple[_WrittenTerm, int]:
    """The summand at position `at`, and the position after it."""
    expected = f"expected a term like `1/90 * T[aa ab | cd ef]`, with at most {n} letters"
    match = _TERM.match(text, at)
    if not match:
        raise _error(text, at, expected)
    left = match["left"].split()
    right = match["right"].split()
    letters = sorted(set("".join(left + right)))
    if len(letters) > n:
        raise _error(text, at, expected)
    if len({letter.lower() for letter in letters}) < len(letters):
        raise _error(text, at, "a letter stands in both cases.\nUse lower case alone")
    if not is_first and _STRAY_FACTOR.match(text, at):
        cause = "a number after a term may belong to it or to the next"
        raise _error(text, at, f"{cause}.\nWrite each factor before its term, after + or -")
    try:
        factor = exact(match["sign"] + (match["factor"] or "1"))
    except InputError as error:
        raise _error(text, at, str(error).rstrip(".")) from None

    def pairs(words: list[str]) -> list[Pair]:
        return [(letters.index(min(word)), letters.index(max(word))) for word in words]

    return _WrittenTerm(factor, pairs(left), pairs(right), len(letters)), match.end()


def _identity(n: int, multiple: Q, summands: list[_WrittenTerm]) -> Identity:
    """The pair form of `multiple` * max = the sum of the summands.

    We use max(left, right) = (left + right + |left - right|) / 2. Over all ways to give the letters
    inputs, a word aa is each input equally often, and a word ab is each of the other pairs.
    """
    generators = symmetric_generators(n)
    on_each_input = Q(0)
    on_each_comparison = Q(0)
    orbits = []
    for summand in summands:
        half = summand.factor / multiple * perm(n, summand.letter_count) / 2
        for (i, j), count in Counter(summand.left + summand.right).items():
            if i == j:
                on_each_input += half * count / n
            else:
                on_each_comparison += half * count / comb(n, 2)
        difference = _difference(summand.left, summand.right)
        if difference:
            size = orbit_size(n, difference, generators)
            orbits.append(Orbit(half / size, difference, size))
    linear = []
    for i, j in combinations_with_replacement(range(n), 2):
        coefficient = on_each_input if i == j else on_each_comparison
        if coefficient:
            linear.append(((i, j), coefficient))
    source = "In the notation of Wang and Basu."
    return Identity(n, tuple(linear), tuple(orbits), generators, source)


def _difference(left: list[Pair], right: list[Pair]) -> Combination:
    counts = Counter(left)
    counts.subtract(right)
    return tuple((pair, Q(count)) for pair, count in sorted(counts.items()) if count)


def _without_comments(text: str) -> str:
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        code = line.partition("#")[0]
        if _LOST_FACTOR.match(line, len(code)):
            raise InputError(
                f"line {number}: a spreadsheet's error stands for a number.\nPut the number there."
            )
        lines.append(" ".join(code.split()))
    return "\n".join(lines).rstrip()


def _error(text: str, at: int, message: str) -> InputError:
    """About the first thing that follows position `at`."""
    start = len(text) - len(text[at:].lstrip())
    line = 1 + text.count("\n", 0, start)
    return InputError(f"line {line}: {message}.")
