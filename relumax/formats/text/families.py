"""Lines that say how to write out the others: parameters such as n = 5, families such as m_ij."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from relumax.formats.text.index_sets import Tokens
from relumax.formats.text.indexed import Writer
from relumax.formats.text.language import EXPRESSIONS
from relumax.formats.text.lexer import Token
from relumax.formats.text.ranges import Implied
from relumax.formats.text.tokens import RELATIONS, Text, split

MAX_MEMBERS = 5000  # all the pairs of a hundred; it also ends an endless recursion
_LETTER = r"[^\W\d_]"
_DEFINING = "=", ":="


@dataclass(frozen=True)
class _Family:
    line: Tokens
    letters: tuple[str, ...]
    rest: Tokens
    """The line after its name and indices."""


class WrittenOut:
    """A text with no index left. Each member of a family that it uses has a line of its own."""

    def __init__(
        self,
        text: Text,
        given: Mapping[str, int],
        listed: Collection[str],
        variables: Sequence[str] | None,
    ) -> None:
        self.text = text
        self.writer = writer = Writer(text, given, variables)
        parts, ends = split(text.tokens, [";", ""], at_any_depth=True)
        lines = [
            [*_unpunctuated(part), end] for part, end in zip(parts, ends, strict=False) if part
        ]
        lines = [x for x in lines if len(x) > 1 and not (x[0].text in given and self._sets(x))]
        self._families = self._find_families(lines)
        settings = self._settings(lines, listed)
        writer.arities = {stem: len(family.letters) for stem, family in self._families.items()}
        self._wanted: dict[str, tuple[str, list[int]]] = {}
        special = [*settings.values(), *(family.line for family in self._families.values())]
        own = [self._line(line, {}) for line in lines if not any(line is x for x in special)]
        members = self._members(own)
        for stem, family in list(self._families.items()):
            if all(stem != wanted for wanted, _ in self._wanted.values()):
                del self._families[stem], writer.arities[stem]  # x_a may be just a name
                own.append(self._line(_as_one_name(family, members + own), {}))
                members += self._members(members + own)
        names = {token.text for line in members + own for token in line}
        for family in self._families.values():
            if (head := family.line[0]).text in names and family.line[1].text != "[":
                cause = f"{head.text:.20} may be one name, or a family"
                text.fail(head, cause, "Rename it, or give its indices values wherever it is used")
        kept = [
            [line[0], line[1], Token("index", str(writer.parameters[name]), line[2].at), line[-1]]
            for name, line in settings.items()
            if name in names or name not in writer.used
        ]
        self.lines = kept + members + own

    def _sets(self, line: Tokens) -> bool:
        """Whether it gives a name a value that is made of numbers and parameters."""
        return (
            line[0].kind == "name"
            and line[1].text in _DEFINING
            and not any(token.text in RELATIONS for token in line[2:])
            and not EXPRESSIONS.call(line[0].text)
            and all(t.text in self.writer.parameters for t in line[2:] if t.kind == "name")
            and len(line) > len("n=;")
        )

    def _may_be_parameter(self, name: str) -> bool:
        """A word, or a small letter with a number as in n_1, unless that starts a recursion."""
        numbered = re.fullmatch(r"([a-z])_?\d", name)
        return numbered[1] not in self._families if numbered else name.isalpha()

    def _settings(self, lines: list[Tokens], listed: Collection[str]) -> dict[str, Tokens]:
        """In any order, since a paper says `where i = 4a + b` afterwards."""
        settings: dict[str, Tokens] = {}
        waiting = [
            x for x in lines if self._may_be_parameter(x[0].text) and x[0].text not in listed
        ]
        while ready := [line for line in waiting if self._sets(line)]:
            for line in ready:
                if (value := self.writer.constant(line[2:-1], {})) is not None:
                    self.writer.parameters.setdefault(line[0].text, value)
                    settings.setdefault(line[0].text, line)
            seen = {line[0].text for line in ready}
            waiting = [line for line in waiting if line[0].text not in seen]
        return settings

    def _find_families(self, lines: list[Tokens]) -> dict[str, _Family]:
        """Definitions whose subscript is distinct letters, of which the right side reads some."""
        families: dict[str, _Family] = {}
        for line in lines:
            left, *right = split(line, RELATIONS)[0]
            head = "".join(token.text for token in left)
            match = re.fullmatch(
                rf"([^\W\d_][^\W_]*)(_(?:_?{_LETTER})+|\[{_LETTER}(?:,{_LETTER})*\])(\([\w,]+\))?",
                head,
            )
            if not (match and right and line[len(left)].text in _DEFINING):
                continue
            stem, letters = match[1], tuple(re.findall(_LETTER, match[2]))
            is_bracketed = match[2].startswith("[")
            read = {
                letter
                for token in right[0]
                for part in token.text.split("_")[("_" in token.text) :]
                if len(part) <= max(len(letters), len("ij"))
                for letter in (part if "_" in token.text else [part])
            }
            is_family = len(set(letters)) == len(letters) and (is_bracketed or read & set(letters))
            is_function = EXPRESSIONS.call(stem) or line[0].text != stem + match[2] * (
                not is_bracketed
            )
            if is_family and not is_function and stem not in families:
                rest = line[2 * len(letters) + 2 if is_bracketed else 1 :]
                families[stem] = _Family(line, letters, rest)
        return families

    def _line(self, tokens: Tokens, indices: Mapping[str, int]) -> Tokens:
        return [self._member(token) for token in self.writer.line(tokens, indices)]

    def _member(self, token: Token) -> Token:
        """In one spelling, if it is a member of a family: m_{1,2} is m12."""
        match = re.fullmatch(r"(.*?)_?([0-9]+(?:_[0-9]+)*)", token.text) if self._families else None
        if not match or token.kind != "name" or match[1] not in self._families:
            return token
        stem, parts = match[1], match[2].split("_")
        arity = len(self._families[stem].letters)
        if len(parts) == 1 and arity > 1:
            parts = list(parts[0])
        if len(parts) != arity or (arity > 1 and isinstance(token, Implied)):
            cause = f"it is unclear which {arity} indices of {stem:.20} are meant"
            self.text.fail(token, cause, "Write each term, with commas between its indices")
        values = list(map(int, parts))
        is_short = arity == 1 or max(values) < 10
        name = ("" if is_short else "_").join([stem, *map(str, values)])
        self._wanted.setdefault(name, (stem, values))
        if len(self._wanted) > MAX_MEMBERS:
            cause = f"the families pass the limit of {MAX_MEMBERS:,} members"
            self.text.fail(token, cause, "Use shorter ranges, and give each recursion a start")
        return Token("name", name, token.at)

    def _members(self, written: list[Tokens]) -> list[Tokens]:
        """The definitions of those that are wanted, unless a line with := gives them."""
        defined = {line[0].text for line in written if any(t.text == ":=" for t in line)}
        lines = []
        while waiting := [name for name in self._wanted if name not in defined]:
            for name in waiting:
                stem, values = self._wanted[name]
                family = self._families[stem]
                self.writer.spend(family.line[0], len(family.line))
                rest = self._line(family.rest, dict(zip(family.letters, values, strict=True)))
                sign = next(at for at, token in enumerate(rest) if token.text in _DEFINING)
                rest[sign] = Token("sign", ":=", rest[sign].at)
                lines.append([Token("name", name, family.line[0].at), *rest])
                defined.add(name)
        return lines

    def __str__(self) -> str:
        """In the plain spelling, which reads back."""
        return "\n".join(map(_spelled, self.lines))


def _as_one_name(family: _Family, others: list[Tokens]) -> Tokens:
    """For a family with no member in use. If the text is about something else, only the name is
    left, to be reported as unused."""
    head = family.line[0]
    is_used = any(token.text == head.text for line in others for token in line)
    has_result = any(
        line[0].kind != "name"
        or EXPRESSIONS.call(line[0].text, is_called=True)
        or not any(token.text in _DEFINING for token in line)
        for line in others
    )
    if is_used or not has_result:
        return family.line
    sign = next(token for token in family.rest if token.text in _DEFINING)
    return [head, sign, Token("index", "0", head.at), family.line[-1]]


def _unpunctuated(line: Tokens) -> Tokens:
    """Without the comma or point that ends a sentence."""
    return line[:-1] if line[-1].text in (",", ".") else line


def _spelled(line: Tokens) -> str:
    words = []
    last = Token("sign", "(", 0)
    for token in line[:-1]:
        word = {"[": "(", "{": "(", "]": ")", "}": ")", ",": ", "}.get(token.text, token.text)
        follows_value = last.kind != "sign" or last.text in (")", "]", "}", "!", "^+")
        if token.kind == "index" and word.startswith("-"):
            word = f"({word})"
        if word in RELATIONS or (word in ("+", "-") and (follows_value or last.text == "|")):
            word = f" {word} "
        elif follows_value and token.kind != "sign":
            word = f"*{word}"
        words.append(word)
        last = token
    return "".join(words)
