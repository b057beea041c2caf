"""Reading expressions such as max(x, 2y) - abs(x - 1/3), with definitions and claims."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from relumax.core.errors import InputError
from relumax.core.function import Function, Program
from relumax.core.rational import Form
from relumax.formats.text.language import EXPRESSIONS, Language
from relumax.formats.text.parser import Parser, Scope
from relumax.formats.text.statements import Document, Sentence, document, values_in
from relumax.formats.text.tokens import Text
from relumax.formats.text.variables import Use, variables_of

MAX_LENGTH = 2_000_000


@dataclass(frozen=True)
class Equations:
    """Each output on the left is claimed to equal the one on the right."""

    left: Function
    right: Function
    places: tuple[str, ...]
    """Of their equals signs."""


@dataclass(frozen=True)
class ParsedText:
    function: Function
    """It has no outputs if the text is a claim."""
    equations: Equations | None
    """The claims, and the further links of each definition such as P = a = b."""
    notes: tuple[str, ...]


def parse(
    sources: Sequence[str],
    variables: Sequence[str] | None,
    language: Language = EXPRESSIONS,
    as_written: bool = False,
) -> Function:
    reading = read(sources, variables, language, as_written)
    equations = reading.equations
    if equations and not reading.function.outputs:
        raise InputError(
            f"{equations.places[0]}: this is an equation, and a function is needed.\n"
            "Give one side here, or decide the equation with `relumax prove`."
        )
    if equations:
        raise InputError(
            f"{equations.places[0]}: the forms before and after this may differ.\n"
            "Keep the one that you mean; `relumax prove` checks that they are equal."
        )
    return reading.function


def read(
    sources: Sequence[str],
    variables: Sequence[str] | None,
    language: Language = EXPRESSIONS,
    as_written: bool = False,
) -> ParsedText:
    if sum(map(len, sources)) > MAX_LENGTH:
        raise InputError(f"the expression is longer than the limit of {MAX_LENGTH:,} characters.")
    texts = [Text(source) for source in sources]
    lines = document(texts, variables or (), language)
    subject = lines.subject
    inputs = subject.parameters if subject else ()
    uses = list(_uses(lines, language))
    names = variables_of(texts, uses, variables, language, inputs, lines.definitions)
    program = Program(names or ("x",), as_written)  # even a constant needs an input
    scope = Scope(program, language, lines.definitions)
    chains = list(lines.claims)
    for found in lines.definitions.values():
        if found.vector in names:
            cause = f"{found.vector:.20} stands for all the variables here, and is also one of them"
            found.line.fail(cause, f"Write {found.name:.20} without ({found.vector:.20})")
        if found.name in names:
            found.line.fail(f"{found.name:.20} is listed as a variable", "Write == for a claim")
        if not found.parameters:
            scope.terms[found.name] = _values(found.body, scope)[0]
        if len(found.body.sides) > 1:
            if found.parameters and found is not subject:
                cause = "a function with parameters is defined by a chain"
                found.line.fail(cause, "Keep one form, and claim the other on a line of its own")
            chains.append(found.body)
    results = [subject.body] if subject else lines.expressions
    outputs = [_values(statement, scope)[0] for statement in results]
    if not outputs and not chains:
        raise InputError('there is no expression; write one such as "max(x, y, 0)".')
    for number, source in enumerate(sources, 1):
        if not source.strip():
            raise InputError(f"expression {number} is empty; write it, or leave it out.")
    if len(outputs) > 1 and not names:
        raise InputError("these are only numbers. If it is a table of pieces, name it .csv.")
    equations = _equations(chains, scope) if chains else None
    return ParsedText(program.function(outputs), equations, tuple(_notes(lines)))


def _values(statement: Sentence, scope: Scope) -> list[Form]:
    return [Parser(statement.text, side, scope, {}).whole(0) for side in statement.sides]


def _equations(chains: list[Sentence], scope: Scope) -> Equations:
    links = [link for chain in chains for link in pairwise(_values(chain, scope))]
    places = [chain.text.place(side[-1]) for chain in chains for side in chain.sides[:-1]]
    left, right = zip(*links, strict=True)
    return Equations(scope.program.function(left), scope.program.function(right), tuple(places))


def _uses(lines: Document, language: Language) -> Iterator[Use]:
    """The names that are neither defined nor parameters."""

    def free(statement: Sentence, parameters: Sequence[str]) -> Iterator[Use]:
        calls = {
            token
            for side in statement.sides
            for token, following in pairwise(side)
            if following.text in ("(", "{") and language.call(token.text, is_called=True)
        }
        for token in values_in(statement, lines.definitions):
            is_bound = token.text in lines.definitions or token.text in parameters
            if not is_bound and token not in calls:
                yield Use(statement.text, token)

    for statement in [*lines.expressions, *lines.claims]:
        yield from free(statement, ())
    for found in lines.definitions.values():
        yield from free(found.body, () if found is lines.subject else found.parameters)


def _notes(lines: Document) -> Iterator[str]:
    if lines.definitions:
        yield f"Read as definitions: {', '.join(sorted(lines.definitions)):.200}"
    if lines.subject:
        yield f"The text stands for {lines.subject.name}, which no other line uses."
