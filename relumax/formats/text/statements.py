"""Telling the lines of a text apart: expressions, definitions and claims."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from relumax.formats.text.language import builtin
from relumax.formats.text.phrases import Phrase


@dataclass(frozen=True)
class Definition:
    line: Phrase
    name: str
    parameters: tuple[str, ...]
    reads: frozenset[str]
    """The names in its forms, and in the definitions of those, apart from parameters."""
    vector: str | None = None
    """The x of P(x), where it stands for all the variables. There are no parameters then."""

    @property
    def forms(self) -> Phrase:
        """A chain, whose first side is the meaning. The others are claimed to equal that."""
        return self.line.holding(self.line.parts[2:])

    @property
    def body(self) -> Phrase:
        return self.line.parts[2]

    @property
    def is_certain(self) -> bool:
        """Whether it could not be a claim."""
        return self.line.parts[1].text == ":=" or self.vector is not None


class Document:
    def __init__(self, lines: Sequence[Phrase], listed: Collection[str]) -> None:
        self.expressions: list[Phrase] = []
        self.claims: list[Phrase] = []
        heads = list(map(as_definition, lines))
        lines_with: Counter[str] = Counter()
        for line, found in zip(lines, heads, strict=True):
            lines_with.update(line.names.difference(found.parameters if found else ()))
        definitions: dict[str, Definition] = {}
        for line, found in zip(lines, heads, strict=True):
            _check_signs(line)
            if found and found.name not in definitions and found.name not in listed:
                is_alone = lines_with[found.name] == 1 and not found.parameters
                # x = relu(x) - relu(-x) is a claim.
                if found.is_certain or not (is_alone and found.name in found.reads):
                    definitions[found.name] = found
                    continue
            if line.signs and line.signs[0].text == ":=":
                cause = "the left of := must be a new name, perhaps with parameters"
                line.fail(cause, "Write it like P := ... or m(a, b) := ...")
            (self.claims if line.signs else self.expressions).append(line)
        self.definitions = _in_order(definitions)
        """Each after those that it uses."""
        unused = [found for found in self.definitions.values() if lines_with[found.name] <= 1]
        self.subject = _subject(unused) if unused and len(definitions) == len(lines) else None
        """In a text of definitions alone, the one that the others lead up to."""

        known = {*definitions, *(found.vector for found in self.definitions.values())}
        undefined = [name for name in lines_with if not (name in known or builtin(name, True))]
        self.misprint: str | None = None
        """What a definition that no line uses suggests."""
        for found in [] if self.subject else unused:
            if not found.is_certain:
                _refuse_unused(found, _misprint(found.name, undefined))
            self.misprint = self.misprint or _misprint(found.name, undefined)
        if self.claims and self.expressions:
            cause = "this expression stands beside an equation"
            self.expressions[0].fail(cause, "Make it an equation too, or remove it")

    def uses(self) -> Iterator[Phrase]:
        """The names that are neither defined nor parameters. Those of the subject are variables."""
        for line in [*self.expressions, *self.claims]:
            yield from _undefined_in(line, self.definitions)
        for found in self.definitions.values():
            for name in _undefined_in(found.forms, self.definitions):
                if found is self.subject or name.text not in found.parameters:
                    yield name

    def chains(self) -> list[Phrase]:
        """The claims, and those of definitions such as P = a = b."""
        chained = [found for found in self.definitions.values() if found.forms.signs]
        for found in chained:
            if found.parameters and found is not self.subject:
                cause = "a function with parameters is defined by a chain"
                found.line.fail(cause, "Keep one form, and claim the other on a line of its own")
        return [*self.claims, *(found.forms for found in chained)]

    def check_apart_from(self, variables: Collection[str]) -> None:
        for found in self.definitions.values():
            if found.name in variables:
                found.line.fail(f"{found.name:.20} is listed as a variable", "Write == for a claim")
            if found.vector in variables:
                cause = f"{found.vector:.20} stands for all the variables, and is also one of them"
                found.line.fail(cause, f"Write {found.name:.20} without ({found.vector:.20})")

    def notes(self) -> Iterator[str]:
        if self.definitions:
            yield f"Read as definitions: {', '.join(sorted(self.definitions)):.200}"
        if self.misprint:
            yield f"{self.misprint}."
        if self.subject:
            yield f"The text stands for {self.subject.name}, which no other line uses."


def as_definition(line: Phrase) -> Definition | None:
    """If it starts like `P =` or `m(a, b) :=`."""
    head = line.parts[0]
    if not (line.signs and line.signs[0].text in ("=", ":=") and head.is_named):
        return None
    parameters = tuple(part.name for part in head.parts)
    if builtin(head.text, head.kind == "call") or any(map(builtin, parameters)):
        return None
    if not all(parameters) or len(set(parameters)) < len(parameters):
        return None
    reads = line.holding(line.parts[2:]).names.difference(parameters)
    return Definition(line, head.text, parameters, frozenset(reads))


def _check_signs(line: Phrase) -> None:
    for place, sign in enumerate(line.signs):
        if sign.text == ":=" and place:
            sign.fail(":= stands inside a chain", "Give the definition its own line")
        if sign.text in ("<", ">"):
            remedy = f"Claim {sign.text}=, perhaps with a margin as in a >= b + 1/100"
            sign.fail("a strict inequality is not decided", remedy)


def _in_order(definitions: dict[str, Definition]) -> dict[str, Definition]:
    """With the variables that each reads, and those marked whose parameter stands for them all."""
    uses = {name: sorted(definitions.keys() & found.reads) for name, found in definitions.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        name = error.args[1][0]
        remedy = "Define it without recursion, or write == for a claim"
        definitions[name].line.fail(f"{name:.20} is defined by itself", remedy)
    ordered: dict[str, Definition] = {}
    for name in order:
        found = definitions[name]
        inherited = (ordered[used].reads for used in uses[name])
        found = replace(found, reads=found.reads.difference(uses[name]).union(*inherited))
        if len(found.parameters) == 1:
            (parameter,) = found.parameters
            others = {used: ordered[used] for used in uses[name]}
            if all(each.text != parameter for each in _undefined_in(found.forms, others)):
                found = replace(found, parameters=(), vector=parameter)
        ordered[name] = found
    return ordered


def _undefined_in(phrase: Phrase, definitions: Mapping[str, Definition]) -> Iterator[Phrase]:
    """Its names, but for the x of P(x) that stands for all the variables."""
    vector = None
    for part in phrase.walk():
        found = definitions.get(part.text) if part.is_named else None
        if found and [each.name for each in part.parts] == [found.vector]:
            vector = part.parts[0]
        if part.name and not found and part is not vector:
            yield part


def _subject(unused: list[Definition]) -> Definition:
    found = unused[-1]
    if not (found.parameters or found.is_certain):
        _refuse_unused(found)
    if len(unused) > 1:
        cause = f"both {unused[0].name:.20} and {found.name:.20} are defined and not used"
        found.line.fail(cause, "Add a line with the expression or the claim that you mean")
    return found


def _refuse_unused(found: Definition, misprint: str | None = None) -> NoReturn:
    cause = f"no other line uses {found.name:.20}, so this may be a definition or a claim"
    remedy = "Write := to define it, or == to claim it"
    found.line.fail(cause, f"{remedy}. Or is it a misprint? {misprint}" if misprint else remedy)


def _misprint(unused: str, undefined: Sequence[str]) -> str | None:
    """With the names most like it."""

    def likeness(name: str) -> tuple[bool, float]:
        return name[0].isupper() == unused[0].isupper(), SequenceMatcher(None, unused, name).ratio()

    best = max(map(likeness, undefined), default=None)
    names = ", ".join(name for name in sorted(undefined) if likeness(name) == best)
    hint = f"{unused:.20} is defined and never used; used and never defined: {names:.40}"
    return hint if names else None
