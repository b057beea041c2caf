"""Reading expressions such as max(x, 2y) - abs(x - 1/3), with definitions and claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from relumax.core.errors import InputError
from relumax.core.function import Function, Program
from relumax.core.notation import renamed
from relumax.core.rational import ONE, Form, combine
from relumax.formats.text.families import WrittenOut
from relumax.formats.text.language import EXPRESSIONS, Language
from relumax.formats.text.parser import Parser, Scope
from relumax.formats.text.statements import Document, Sentence, document, sentence, values_in
from relumax.formats.text.tokens import INEQUALITIES, Text
from relumax.formats.text.variables import Use, variables_of

MAX_LENGTH = 2_000_000


@dataclass(frozen=True)
class Equations:
    """Each output on the left is claimed to equal the one on the right.

    a >= b stands here as max(b - a, 0) = 0.
    """

    left: Function
    right: Function
    places: tuple[str, ...]
    """Of their signs."""
    inequalities: Mapping[int, Function]
    """For each output that is one: its own two sides, in the text's variables."""


@dataclass(frozen=True)
class Workings:
    """What a text came to, for a report."""

    expanded: str
    parameters: frozenset[str]
    """The given ones that it reads."""
    names: tuple[str, ...]
    terms: Function
    """With an output for each of those names: the definitions without parameters."""


def values_at(function: Function, inputs: Mapping[str, Fraction]) -> tuple[Fraction, ...]:
    """By name. The x that a constant is given may be no input."""
    return function.evaluate_exact([inputs.get(name, 0) for name in function.variables])


@dataclass(frozen=True)
class ParsedText:
    function: Function
    """It has no outputs if the text is a claim."""
    equations: Equations | None
    """The claims, and the further links of each definition such as P = a = b."""
    notes: tuple[str, ...]
    workings: Workings


def parse(
    sources: Sequence[str],
    variables: Sequence[str] | None,
    language: Language = EXPRESSIONS,
    as_written: bool = False,
) -> Function:
    return function_of(read(sources, variables, language, as_written))


def function_of(reading: ParsedText) -> Function:
    equations = reading.equations
    if equations and not reading.function.outputs:
        raise InputError(
            f"{equations.places[0]}: this is an equation or an inequality, and a function is "
            "needed.\n"
            "Give one side here, or decide it with `relumax prove`."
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
    parameters: Mapping[str, int] | None = None,
) -> ParsedText:
    if sum(map(len, sources)) > MAX_LENGTH:
        raise InputError(f"the expression is longer than the limit of {MAX_LENGTH:,} characters.")
    texts = [Text(source) for source in sources]
    names = None
    # Ranks and cyclic sums run over the variables, so they are written out once those are known.
    for _ in "without the variables", "with them":
        written = [WrittenOut(text, parameters or {}, variables or (), names) for text in texts]
        statements = [sentence(each.text, line) for each in written for line in each.lines]
        lines = document(statements, variables or (), language)
        subject = lines.subject
        inputs = subject.parameters if subject else ()
        uses = list(_uses(lines, language))
        bound = {index for each in written for index in each.writer.bound}
        defined = [
            *lines.definitions,
            *(name for each in written for name in each.writer.parameters),
        ]
        names = variables_of(texts, uses, variables, language, inputs, defined, bound)
        if not any(each.writer.needs_variables for each in written):
            break
    assert names is not None
    program = Program(names or ("x",), as_written)  # even a constant needs an input
    scope = Scope(program, language, lines.definitions, lines.misprint)
    chains = list(lines.claims)
    for found in lines.definitions.values():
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
    program.variables = renamed(program.variables, sources)
    equations = _equations(chains, scope) if chains else None
    for found in lines.definitions.values():
        if found.vector in names:
            cause = f"{found.vector:.20} stands for all the variables here, and is also one of them"
            found.line.fail(cause, f"Write {found.name:.20} without ({found.vector:.20})")
    workings = Workings(
        "\n".join(map(str, written)),
        frozenset(
            name for each in written for name in parameters or () if name in each.writer.used
        ),
        tuple(scope.terms),
        program.function(list(scope.terms.values())),
    )
    notes = [*_notes(lines), *sorted(note for each in written for note in each.writer.notes)]
    return ParsedText(program.function(outputs), equations, tuple(notes), workings)


def _values(statement: Sentence, scope: Scope) -> list[Form]:
    return [Parser(statement.text, side, scope, {}).whole(0) for side in statement.sides]


def _equations(chains: list[Sentence], scope: Scope) -> Equations:
    links = [link for chain in chains for link in pairwise(_values(chain, scope))]
    signs = [(chain.text, side[-1]) for chain in chains for side in chain.sides[:-1]]
    program = scope.program
    inequalities = {}
    for output, (_, sign) in enumerate(signs):
        if sign.text in INEQUALITIES:
            inequalities[output] = program.function(links[output])
            low, high = links[output] if sign.text == "<=" else reversed(links[output])
            links[output] = program.maximum([{}, combine([(low, ONE), (high, -ONE)])]), {}
    left, right = zip(*links, strict=True)
    places = tuple(text.place(sign) for text, sign in signs)
    return Equations(program.function(left), program.function(right), places, inequalities)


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
    if lines.misprint:
        yield f"{lines.misprint}."
    if lines.subject:
        yield f"The text stands for {lines.subject.name}, which no other line uses."
