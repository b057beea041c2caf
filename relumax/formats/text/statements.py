"""Telling the lines of a text apart: expressions, definitions and claims."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NoReturn

from relumax.formats.text.language import Language
from relumax.formats.text.lexer import Token
from relumax.formats.text.tokens import INEQUALITIES, RELATIONS, Text, split


@dataclass(frozen=True, eq=False)
class Sentence:
    text: Text
    sides: tuple[list[Token], ...]
    """Between its signs of equality or inequality. Each side holds the token that ends it."""

    @property
    def first(self) -> Token:
        return self.sides[0][0]

    @property
    def sign(self) -> Token:
        return self.sides[0][-1]

    @property
    def names(self) -> set[str]:
        return {token.text for side in self.sides for token in side if token.kind == "name"}

    def fail(self, cause: str, remedy: str) -> NoReturn:
        self.text.fail(self.first, cause, remedy)


@dataclass(frozen=True)
class Definition:
    line: Sentence
    parameters: tuple[str, ...]
    vector: str | None = None
    """The x of P(x), where it stands for all the variables. There are no parameters then."""

    @property
    def name(self) -> str:
        return self.line.first.text

    @property
    def body(self) -> Sentence:
        """Its first side is the meaning, and the others are claimed to equal that."""
        return Sentence(self.line.text, self.line.sides[1:])


@dataclass(frozen=True)
class Document:
    expressions: list[Sentence]
    claims: list[Sentence]
    definitions: dict[str, Definition]
    """Each after those that it uses."""
    subject: Definition | None
    """In a text of definitions alone, the one that the others lead up to."""
    misprint: str | None
    """What a definition that no line uses suggests."""


def document(
    statements: Sequence[Sentence], listed: Collection[str], language: Language
) -> Document:
    expressions = [statement for statement in statements if len(statement.sides) == 1]
    lines_with: Counter[str] = Counter()
    for statement in statements:
        found = _as_definition(statement, language) if len(statement.sides) > 1 else None
        lines_with.update(statement.names.difference(found.parameters if found else ()))
    claims = []
    definitions: dict[str, Definition] = {}
    for statement in statements:
        if len(statement.sides) == 1:
            continue
        found = _as_definition(statement, language)
        is_new = found and found.name not in definitions and found.name not in listed
        if statement.sign.text == ":=":
            if not (found and is_new):
                cause = "the left of := must be a new name, perhaps with parameters"
                statement.fail(cause, "Write it like P := ... or m(a, b) := ...")
        elif not found or not is_new or statement.sign.text == "==":
            claims.append(statement)
            continue
        elif (
            found.name in found.body.names and lines_with[found.name] == 1 and not found.parameters
        ):
            claims.append(statement)  # such as x = relu(x) - relu(-x)
            continue
        definitions[found.name] = found
    definitions = _in_order(definitions)
    unused = [found for found in definitions.values() if lines_with[found.name] <= 1]
    subject = None
    if definitions and not expressions and not claims:
        subject = _subject(unused)
    idle = [found for found in unused if found is not subject]
    vectors = {found.vector for found in definitions.values()}
    undefined = [
        name
        for name in sorted(lines_with)
        if name not in {*definitions, *vectors} and not language.call(name, is_called=True)
    ]
    for found in idle:
        if not found.vector and found.line.sign.text == "=":
            _refuse_unused(found, _misprint(found.name, undefined))
    misprints = [_misprint(found.name, undefined) for found in idle]
    if claims and expressions:
        cause = "this expression stands beside an equation"
        expressions[0].fail(cause, "Make it an equation too, or remove it")
    return Document(expressions, claims, definitions, subject, next(filter(None, misprints), None))


def _misprint(unused: str, undefined: Sequence[str]) -> str | None:
    """With the names most like it."""

    def likeness(name: str) -> tuple[bool, float]:
        return name[0].isupper() == unused[0].isupper(), SequenceMatcher(None, unused, name).ratio()

    best = max(map(likeness, undefined), default=None)
    names = [name for name in undefined if likeness(name) == best]
    if not names:
        return None
    return f"{unused:.20} is defined and never used; used and never defined: {', '.join(names):.40}"


def _subject(unused: list[Definition]) -> Definition:
    found = unused[-1]
    if not (found.parameters or found.vector or found.line.sign.text == ":="):
        _refuse_unused(found)
    if len(unused) > 1:
        cause = f"both {unused[0].name:.20} and {found.name:.20} are defined and not used"
        found.line.fail(cause, "Add a line with the expression or the claim that you mean")
    return found


def _refuse_unused(found: Definition, misprint: str | None = None) -> NoReturn:
    cause = f"no other line uses {found.name:.20}, so this may be a definition or a claim"
    remedy = "Write := to define it, or == to claim it"
    found.line.fail(cause, f"{remedy}. Or is it a misprint? {misprint}" if misprint else remedy)


def sentence(text: Text, line: list[Token]) -> Sentence:
    """The line holds the token that ends it."""
    parts, signs = split(line[:-1], RELATIONS)
    for place, sign in enumerate(signs):
        if sign.text == ":=" and place:
            text.fail(sign, ":= stands inside a chain", "Give the definition its own line")
        if sign.text in ("<", ">"):
            remedy = f"Claim {sign.text}=, perhaps with a margin as in a >= b + 1/100"
            text.fail(sign, "a strict inequality is not decided", remedy)
    ends = [*signs, line[-1]]
    return Sentence(text, tuple([*part, end] for part, end in zip(parts, ends, strict=True)))


def _as_definition(statement: Sentence, language: Language) -> Definition | None:
    """If it starts like `P =` or `m(a, b) =`."""
    name, *rest = statement.sides[0]
    rest = rest[:-1]
    if statement.sign.text in INEQUALITIES:
        return None
    if name.kind != "name" or language.call(name.text, is_called=bool(rest)):
        return None
    if not rest:
        return Definition(statement, ())
    names = [token.text for token in rest[1::2] if token.kind == "name"]
    signs = [token.text for token in rest[::2]]
    if len(rest) != 2 * len(names) + 1 or len(set(names)) < len(names):
        return None
    if signs != ["(", *("," for _ in names[1:]), ")"] or any(map(language.call, names)):
        return None
    return Definition(statement, tuple(names))


def _in_order(definitions: dict[str, Definition]) -> dict[str, Definition]:
    """With those marked whose one parameter stands for all the variables."""
    uses = {
        name: sorted(found.body.names.difference(found.parameters) & definitions.keys())
        for name, found in definitions.items()
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        name = error.args[1][0]
        remedy = "Define it without recursion, or write == for a claim"
        definitions[name].line.fail(f"{name:.20} is defined by itself", remedy)
    ordered: dict[str, Definition] = {}
    for name in order:
        found = definitions[name]
        if len(found.parameters) == 1:
            (parameter,) = found.parameters
            if all(token.text != parameter for token in values_in(found.body, ordered)):
                found = replace(found, parameters=(), vector=parameter)
        ordered[name] = found
    return ordered


def values_in(statement: Sentence, definitions: Mapping[str, Definition]) -> Iterator[Token]:
    """Its names, but for those called, and the x of P(x) that stands for all the variables."""
    for side in statement.sides:
        for index, (token, following) in enumerate(pairwise(side)):
            if token.kind != "name":
                continue
            if following.text in ("(", "{") and token.text in definitions:
                continue
            if index > 1 and side[index - 1].text == "(" and following.text == ")":
                caller = definitions.get(side[index - 2].text)
                if caller and caller.vector == token.text:
                    continue
            yield token
