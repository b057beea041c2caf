"""Identities in the notation of Wang and Basu (arXiv:2608.25221).

    2 MAX_6 =
        1/90 * T[aa ab | aa cd]
        ...

A word ab is max(x_a, x_b). T[left | right] is the sum, over all ways to give its letters distinct
inputs, of the larger of the two sums of words.
"""

import re
from math import factorial

from relumax.core.errors import InputError, fail
from relumax.core.identity import MAX_N, Identity
from relumax.core.permutations import Pair
from relumax.core.rational import exact
from relumax.formats.ruess import Term, check_count, from_terms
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


def is_notation(text: str) -> bool:
    """As opposed to an expression."""
    lines = spelling.plain(text).splitlines()
    return any(_NOTATION.search(line.partition("#")[0]) for line in lines)


def parse_certificate(text: str) -> Identity:
    text = _without_comments(spelling.plain(text))
    head = _TARGET.match(text)
    if not head or not 2 <= int(head["n"]) <= MAX_N or not exact(head["factor"] or 1):
        raise InputError(f"an identity starts like `2 MAX_6 =`, for n = 2 to {MAX_N}.")
    check_count(text.count("["))
    n = int(head["n"])
    at = head.end()
    if at == len(text):
        raise InputError("no term follows the =.\nAdd terms like `1/90 * T[aa ab | cd ef]`.")
    summands: list[Term] = []
    while at < len(text):
        try:
            summand, at = _read_summand(text, at, n, is_first=not summands)
        except InputError as error:
            line = 1 + text.removesuffix(text[at:].lstrip()).count("\n")
            raise InputError(f"line {line}: {error}") from None
        summands.append(summand)
    source = "In the notation of Wang and Basu."
    return from_terms(n, summands, source, factor=1 / exact(head["factor"] or 1))


def _read_summand(text: str, at: int, n: int, is_first: bool) -> tuple[Term, int]:
    """The summand at position `at`, and the position after it."""
    match = _TERM.match(text, at)
    left, right = (match["left"].split(), match["right"].split()) if match else ([], [])
    letters = sorted(set("".join(left + right)))
    if not match or len(letters) > n:
        raise InputError(f"expected a term like `1/90 * T[aa ab | cd ef]`, of at most {n} letters.")
    if len({letter.lower() for letter in letters}) < len(letters):
        fail("a letter stands in both cases", "Use lower case alone")
    if not is_first and _STRAY_FACTOR.match(text, at):
        cause = "a number after a term may belong to it or to the next"
        fail(cause, "Write each factor before its term, after + or -")
    factor = exact(match["sign"] + (match["factor"] or "1"))

    def pairs(words: list[str]) -> list[Pair]:
        return [(letters.index(min(word)), letters.index(max(word))) for word in words]

    # The permutations give its letters each choice of inputs so many times.
    repeats = factorial(n - len(letters))
    return Term(factor / repeats, pairs(left), pairs(right)), match.end()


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
