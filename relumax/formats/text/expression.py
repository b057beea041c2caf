"""Reading expressions such as max(x, 2y) - abs(x - 1/3), with definitions and claims."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from relumax.core.errors import InputError
from relumax.core.function import Function, Program
from relumax.core.notation import renamed
from relumax.core.rational import subtract
from relumax.formats.text.evaluator import Evaluator
from relumax.formats.text.families import WrittenOut
from relumax.formats.text.language import EXPRESSIONS, Language
from relumax.formats.text.parser import MAX_NESTING, Parser
from relumax.formats.text.phrases import INEQUALITIES, Phrase, Text, spelled
from relumax.formats.text.statements import Document
from relumax.formats.text.variables import check_exponents, variables_of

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
    """Those that it reads."""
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
    try:
        return _read(sources, variables, language, as_written, parameters or {})
    except RecursionError:  # the parser counts only brackets
        cause = f"its operations and functions nest deeper than the limit of {MAX_NESTING}"
        raise InputError(f"{cause}.\nName some of the inner values.") from None


def _read(
    sources: Sequence[str],
    listed: Sequence[str] | None,
    language: Language,
    as_written: bool,
    given: Mapping[str, int],
) -> ParsedText:
    texts = [Text(source) for source in sources]
    parsed = [list(Parser(text, language).lines()) for text in texts]
    names: tuple[str, ...] | None = None
    # Ranks and cyclic sums run over the variables, so they are written out once those are known.
    for _ in "without the variables", "with them":
        written = [WrittenOut(lines, given, listed or (), names) for lines in parsed]
        writers = [each.writer for each in written]
        lines = [line for each in written for line in each.lines]
        document = Document(lines, listed or (), language)
        defined = [*document.definitions, *(name for w in writers for name in w.parameters)]
        indices = {index for writer in writers for index in writer.bound}
        names = variables_of(document, texts, listed, language, defined, indices)
        if not any(writer.needs_variables for writer in writers):
            break
    assert names is not None
    check_exponents([line for each in parsed for line in each], [*names, *defined, *indices])
    results = [document.subject.forms] if document.subject else document.expressions
    if not results and not document.claims:
        raise InputError('there is no expression; write one such as "max(x, y, 0)".')
    for number, source in enumerate(sources, 1):
        if not source.strip():
            raise InputError(f"expression {number} is empty; write it, or leave it out.")

    program = Program(names or ("x",), as_written)  # even a constant needs an input
    evaluator = Evaluator(program, language, document.definitions, document.misprint)
    outputs = [evaluator.value(line.parts[0], {}) for line in results]
    if len(outputs) > 1 and not names:
        raise InputError("these are only numbers. If it is a table of pieces, name it .csv.")
    program.variables = renamed(program.variables, sources)
    equations = _equations(document.chains(), evaluator)
    document.check_apart_from(names)
    workings = Workings(
        ";\n".join(map(spelled, lines)),
        frozenset(name for writer in writers for name in writer.used & given.keys()),
        tuple(evaluator.terms),
        program.function(list(evaluator.terms.values())),
    )
    notes = *document.notes(), *sorted(note for writer in writers for note in writer.notes)
    return ParsedText(program.function(outputs), equations, notes, workings)


def _equations(chains: list[Phrase], evaluator: Evaluator) -> Equations | None:
    if not chains:
        return None
    program = evaluator.program
    values = ([evaluator.value(side, {}) for side in chain.operands] for chain in chains)
    links = [link for sides in values for link in pairwise(sides)]
    signs = [sign for chain in chains for sign in chain.signs]
    inequalities = {}
    for output, sign in enumerate(signs):
        if sign.text in INEQUALITIES:
            inequalities[output] = program.function(links[output])
            low, high = links[output] if sign.text == "<=" else reversed(links[output])
            links[output] = program.maximum([{}, subtract(low, high)]), {}
    left, right = zip(*links, strict=True)
    places = tuple(sign.place for sign in signs)
    return Equations(program.function(left), program.function(right), places, inequalities)
