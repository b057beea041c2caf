"""Lines that say how to write out the others: parameters such as n = 5, families such as m_ij."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from relumax.formats.text.indexed import Writer
from relumax.formats.text.language import builtin
from relumax.formats.text.phrases import Phrase, spelled
from relumax.formats.text.statements import as_definition

MAX_MEMBERS = 5000  # all the pairs of a hundred; it also ends an endless recursion
_LETTER = r"[^\W\d_]"
_HEAD = re.compile(
    rf"(?P<name>(?P<stem>{_LETTER}[^\W_]*)"
    rf"(?P<letters>_(_?{_LETTER})+|\[{_LETTER}(, {_LETTER})*\]))(\([\w, ]+\))?"
)
_MEMBER = re.compile(r"(?P<stem>.*?)_?(?P<indices>[0-9]+(_[0-9]+)*)")


class _Family(NamedTuple):
    line: Phrase
    name: str
    """With its letters, as in m_ij."""
    letters: list[str]


class WrittenOut:
    """A text with no index left. Each member of a family that it uses has a line of its own."""

    def __init__(
        self,
        lines: Sequence[Phrase],
        given: Mapping[str, int],
        listed: Collection[str],
        variables: Sequence[str] | None,
    ) -> None:
        self.writer = writer = Writer(lines, given, variables)
        self._given = given
        self._families = _families(lines)
        self._wanted: dict[str, tuple[_Family, list[int]]] = {}
        settings = self._settings(lines, listed)
        writer.arities = {stem: len(family.letters) for stem, family in self._families.items()}
        special = {*map(id, settings.values()), *(id(f.line) for f in self._families.values())}
        own = [self._line(line, {}) for line in lines if id(line) not in special]
        members = self._members(own)
        for stem, family in list(self._families.items()):
            if all(family is not wanted for wanted, _ in self._wanted.values()):
                del self._families[stem], writer.arities[stem]  # x_a may be just a name
                own.append(self._line(_as_one_name(family, members + own), {}))
                members += self._members(members + own)
        names = {name for line in members + own for name in line.names}
        for family in self._families.values():
            if family.name in names:
                remedy = "Rename it, or give its indices values wherever it is used"
                family.line.fail(f"{family.name:.20} may be one name, or a family", remedy)
        kept = [
            line.holding([*line.parts[:2], line.here("number", str(writer.parameters[name]))])
            for name, line in settings.items()
            if name not in given and (name in names or name not in writer.used)
        ]
        self.lines = kept + members + own

    def _settings(self, lines: Sequence[Phrase], listed: Collection[str]) -> dict[str, Phrase]:
        """The lines that give a name a whole number, by arithmetic on other such names. They come
        in any order, since a paper says `where i = 4a + b` afterwards."""
        waiting: dict[str, Phrase] = {}
        for line in lines:
            name = line.parts[0].name
            # A word, or a small letter with a number as in n_1, unless that starts a recursion.
            numbered = re.fullmatch(r"([a-z])_?\d", name)
            is_fit = numbered[1] not in self._families if numbered else name.isalpha()
            is_fit = name in self._given or (is_fit and name not in listed)
            if is_fit and len(line.signs) == 1 and _defines(line) and not builtin(name):
                waiting.setdefault(name, line)
        settings, parameters = {}, self.writer.parameters
        needs = {name: line.parts[2].names for name, line in waiting.items()}
        while ready := [name for name in waiting if needs[name] <= parameters.keys()]:
            for name in ready:
                line = waiting.pop(name)
                value = self._given.get(name, self.writer.constant(line.parts[2], {}))
                if value is not None:
                    parameters[name], settings[name] = value, line
        return settings

    def _line(self, line: Phrase, indices: Mapping[str, int]) -> Phrase:
        return self.writer.written(line, {**self._given, **indices}).renamed(self._member)

    def _member(self, name: Phrase) -> Phrase:
        """In one spelling, if it is a member of a family: m_{1,2} is m12."""
        if "-" in name.text:
            remedy = "Narrow the range, or start a recursion with a line like s_0 := 0"
            name.fail(f"{name.text:.20} has a negative index", remedy)
        match = _MEMBER.fullmatch(name.text) if self._families else None
        if not match or match["stem"] not in self._families:
            return name
        stem, indices = match["stem"], match["indices"].split("_")
        arity = len(self._families[stem].letters)
        if len(indices) == 1 and arity > 1:
            indices = list(indices[0])
        if len(indices) != arity or (arity > 1 and name.between):
            cause = f"it is unclear which {arity} indices of {stem:.20} are meant"
            name.fail(cause, "Write each term, with commas between its indices")
        values = list(map(int, indices))
        member = ("" if arity == 1 or max(values) < 10 else "_").join([stem, *map(str, values)])
        self._wanted.setdefault(member, (self._families[stem], values))
        if len(self._wanted) > MAX_MEMBERS:
            cause = f"the families pass the limit of {MAX_MEMBERS:,} members"
            name.fail(cause, "Use shorter ranges, and give each recursion a start")
        return name.here(name.kind, member, name.parts)

    def _members(self, written: list[Phrase]) -> list[Phrase]:
        """The definitions of those that are wanted, unless a line with := gives them."""
        defined = {line.parts[0].text for line in written if _defines(line, [":="])}
        lines = []
        while waiting := [name for name in self._wanted if name not in defined]:
            for name in waiting:
                (line, _, letters), values = self._wanted[name]
                self.writer.spend(line, 1, line.size)
                head, sign, *rest = self._line(line, dict(zip(letters, values, strict=True))).parts
                lines.append(line.holding([head, sign.here("sign", ":="), *rest]))
            defined.update(waiting)
        return lines


def _defines(line: Phrase, signs: Collection[str] = ("=", ":=")) -> bool:
    return bool(line.signs) and line.signs[0].text in signs


def _families(lines: Sequence[Phrase]) -> dict[str, _Family]:
    """Definitions whose subscript is distinct letters, of which the right side reads some."""
    families: dict[str, _Family] = {}
    for line in filter(_defines, lines):
        head = _HEAD.fullmatch(spelled(line.parts[0]))
        if not head or builtin(head["stem"]):
            continue
        letters = re.findall(_LETTER, head["letters"])
        read = set(line.parts[2].names)
        for word in {word for name in read for word in name.split("_")[1:]}:
            read.update(word if len(word) <= max(len(letters), len("ij")) else ())
        if len(set(letters)) == len(letters) and ("[" in head["name"] or read & set(letters)):
            families.setdefault(head["stem"], _Family(line, head["name"], letters))
    return families


def _as_one_name(family: _Family, others: list[Phrase]) -> Phrase:
    """For a family with no member in use. If the text is about something else, only the name is
    left, to be reported as unused."""
    line = family.line
    is_used = any(family.name in other.names for other in others)
    if is_used or all(map(as_definition, others)):
        return line
    name = line.here("name", family.name.partition("[")[0])
    return line.holding([name, line.signs[0], line.here("number", "0")])
