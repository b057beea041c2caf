"""The functions that an expression may call, and what may be a name."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from relumax.core.function import Program
from relumax.core.rational import CONSTANT, MAX_DIGITS, ONE, ZERO, Form, combine, scale
from relumax.formats.text import spelling
from relumax.formats.text.lexer import MAX_OF_N, NAME

NOT_FINITE = "inf", "infinity", "nan"
MAX_RANKED = 200  # a median of that many takes 20,000 maxima, and a few seconds


class BadArguments(Exception):
    """With the cause and the remedy. The parser adds the place."""


@dataclass(frozen=True)
class Builtin:
    arguments: int | None
    """None for any number of them."""
    build: Callable[..., Form]
    """Takes the program, then the arguments."""


@dataclass(frozen=True)
class Language:
    functions: Mapping[str, Builtin]
    """By their names in lower case."""
    variables_from: str
    """Where the user adds a variable, for messages."""
    unlisted: Mapping[str, Builtin] = field(default_factory=dict)
    """More functions, which are read but which no message suggests."""
    unreserved: Mapping[str, Builtin] = field(default_factory=dict)
    """Functions only before a bracket, so that a variable may have the same name."""

    def call(self, name: str, is_called: bool = False) -> Builtin | None:
        if is_called and name.lower() in self.unreserved:
            return self.unreserved[name.lower()]
        sized = MAX_OF_N.fullmatch(name)
        if is_called and sized and "max" in self.functions:
            return Builtin(int(sized["n"]), self.functions[sized["function"].lower()].build)
        return self.functions.get(name.lower()) or self.unlisted.get(name.lower())


def _several(forms: Sequence[Form]) -> Sequence[Form]:
    if len(forms) == 1 and forms[0].keys() - {CONSTANT}:
        cause = "its one argument may be a vector, or a number"
        raise BadArguments(cause, "List the entries, as in max(x1, ..., x5), or drop the function")
    return forms


def _clip(program: Program, form: Form, low: Form, high: Form) -> Form:
    return program.minimum([program.maximum([low, form]), high])


def _ranked(program: Program, k: int, forms: Sequence[Form]) -> Form:
    """The k-th largest, as a lattice of at most 2nk maxima and minima.

    With one more number x, the j-th largest becomes max(j-th, min((j - 1)-th, x)).
    """
    if len(_several(forms)) > MAX_RANKED:
        cause = f"{len(forms):,} values pass the limit of {MAX_RANKED} that can be ranked"
        raise BadArguments(cause, "Give fewer")
    largest: dict[int, Form] = {}
    for count, form in enumerate(forms, 1):
        lowest_needed = max(1, k - (len(forms) - count))
        for j in reversed(range(lowest_needed, min(k, count) + 1)):
            entering = form if j == 1 else program.minimum([largest[j - 1], form])
            largest[j] = program.maximum([largest[j], entering]) if j < count else entering
    return largest[k]


def _kth_largest(program: Program, rank: Form, *forms: Form) -> Form:
    for k in range(1, len(forms) + 1):
        if rank == {CONSTANT: k}:
            return _ranked(program, k, forms)
    cause = f"k must be a whole number from 1 to the number of values, {len(forms)}"
    raise BadArguments(cause, "Give k first, as in kth_largest(2, x, y, z)")


def _median(program: Program, *forms: Form) -> Form:
    """Of an even number, the mean of the two in the middle."""
    middle = sorted({(len(forms) + 1) // 2, len(forms) // 2 + 1})
    return combine((_ranked(program, k, forms), ONE / len(middle)) for k in middle)


def natural_number(form: Form) -> int:
    value = form.get(CONSTANT, ZERO)
    if form.keys() - {CONSTANT} or value.denominator != 1 or not 0 <= value <= MAX_DIGITS:
        raise BadArguments(f"this takes whole numbers from 0 to {MAX_DIGITS:,}", "Give it those")
    return int(value)


def _binomial(program: Program, n: Form, k: Form) -> Form:
    return scale({CONSTANT: ONE}, ONE * math.comb(natural_number(n), natural_number(k)))


EXPRESSIONS = Language(
    {
        "max": Builtin(None, lambda program, *forms: program.maximum(_several(forms))),
        "min": Builtin(None, lambda program, *forms: program.minimum(_several(forms))),
        "abs": Builtin(1, lambda program, form: program.maximum([form, scale(form, -ONE)])),
        "relu": Builtin(1, lambda program, form: program.maximum([{}, form])),
        "clip": Builtin(3, _clip),
    },
    "--vars or `# variables:`",
    unreserved={
        "median": Builtin(None, _median),
        "kth_largest": Builtin(None, _kth_largest),
        "binom": Builtin(2, _binomial),
    },
)


def is_name(text: str, language: Language = EXPRESSIONS) -> bool:
    return may_be_listed(text, language) and not spelling.stray_character(text)


def may_be_listed(name: str, language: Language) -> bool:
    """Listing a word among the variables settles that it is a name, even one with a square."""
    if not re.fullmatch(NAME, name) or re.match(spelling.FRACTION, name):
        return False
    return language.call(name) is None and name.lower() not in NOT_FINITE
