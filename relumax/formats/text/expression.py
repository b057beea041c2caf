"""Reading expressions such as max(x, 2y) - abs(x - 1/3), with definitions and claims."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from relumax.core.collector import collector_paused
from relumax.core.errors import InputError, fail
from relumax.core.function import Function, Program
from relumax.core.notation import renamed
from relumax.core.rational import subtract
from relumax.formats.text.evaluator import Evaluator
from relumax.formats.text.families import WrittenOut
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
class ParsedText:
    function: Function
    """It has no outputs if the text is a claim."""
    equations: Equations | None
    """The claims, and the further links of each definition such as P = a = b."""
    notes: tuple[str, ...]
    expanded: str
    parameters: frozenset[str]
    """The given ones that it reads."""
    names: tuple[str, ...]
    terms: Function
    """With an output for each of those names: the definitions without parameters."""

    def function_alone(self) -> Function:
        if not self.equations:
            return self.function
        cause = "the forms before and after this may differ"
        remedy = "Keep the one that you mean; `relumax prove` checks that they are equal"
        if not self.function.outputs:
            cause = "this is an equation or an inequality, and a function is needed"
            remedy = "Give one side here, or decide it with `relumax prove`"
        fail(f"{self.equations.places[0]}: {cause}", remedy)


def parse(
    sources: Sequence[str], variables: Sequence[str] | None, as_written: bool = False
) -> Function:
    return read(sources, variables, as_written).function_alone()


@contextmanager
def _within_the_stack() -> Iterator[None]:
    """The parser counts only brackets, but operators and calls of definitions nest too."""
    try:
        yield
    except RecursionError:
        raise InputError(f"it nests deeper than the limit of {MAX_NESTING}; flatten it.") from None


@collector_paused()
@_within_the_stack()
def read(
    sources: Sequence[str],
    listed: Sequence[str] | None,
    as_written: bool = False,
    given: Mapping[str, int] | None = None,
) -> ParsedText:
    """`listed` has the variables, and `given` the values of parameters."""
    if sum(map(len, sources)) > MAX_LENGTH:
        raise InputError(f"the expression is longer than the limit of {MAX_LENGTH:,} characters.")
    texts = [Text(source) for source in sources]
    parsed = [list(Parser(text).lines()) for text in texts]
    names: tuple[str, ...] | None = None
    # Ranks and cyclic sums run over the variables, so they are written out once those are known.
    for _ in "without the variables", "with them":
        written = [WrittenOut(lines, given or {}, listed or (), names) for lines in parsed]
        writers = [each.writer for each in written]
        lines = [line for each in written for line in each.lines]
        document = Document(lines, listed or ())
        defined = [*document.definitions, *(name for w in writers for name in w.parameters)]
        indices = {index for writer in writers for index in writer.bound}
        names = variables_of(document, texts, listed, defined, indices)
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
    evaluator = Evaluator(program, document.definitions, document.misprint)
    outputs = [evaluator.value(line.parts[0], {}) for line in results]
    if len(outputs) > 1 and not names:
        raise InputError("these are only numbers. If it is a table of pieces, name it .csv.")
    program.variables = renamed(program.variables, sources)
    equations = _equations(document.chains(), evaluator)
    document.check_apart_from(names)
    return ParsedText(
        program.function(outputs),
        equations,
        (*document.notes(), *sorted(note for writer in writers for note in writer.notes)),
        ";\n".join(map(spelled, lines)),
        frozenset(name for writer in writers for name in writer.used.intersection(given or ())),
        tuple(evaluator.terms),
        program.function(list(evaluator.terms.values())),
    )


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
