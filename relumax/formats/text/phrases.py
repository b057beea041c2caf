"""The tree that a text is read into. Each phrase knows its place, for messages."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, NoReturn

from relumax.core.errors import fail
from relumax.formats.text import spelling

INEQUALITIES = "<=", ">=", "<", ">"
RELATIONS = "=", ":=", "==", *INEQUALITIES
DOTS = "..."

# Enough of the line to find the place by.
_EXCERPT_LENGTH = 16


class Text:
    """One source. `plain` has each character where `written` has it."""

    def __init__(self, text: str) -> None:
        self.written = "\n".join(text.splitlines())
        self.plain = spelling.plain(self.written)
        self.uncommented = re.sub("#.*", lambda comment: " " * len(comment[0]), self.plain)
        self.is_latex = bool(re.search(r"[\\$]|_\{|& *=|= *&", self.uncommented))


class Phrase(NamedTuple):
    """A token, which is a number, a name or a sign; or one of these kinds, with its parts:

        chain         sides, with a sign between each two: a line, or a binder's conditions
        product       factors, with a sign between each two, which may be of the kind "implied"
        loose         likewise, for n(x) where n is a number
        sum max min   terms
        - ^ ! ^+      operands
        bracket       items; its text is the opening bracket
        call          arguments; its text is the function's name

    The parser makes no calls. It makes these, which are then written out:

        applied       a name and the bracket after it: a call, or a product
        binder        conditions, then terms; its text is sum, max or min
        subscript     indices; its text is the stem
        rank          the bracket of x_(k) or x_[k]; its text is the stem
        .. setminus   two operands, in conditions
    """

    kind: str
    text: str
    at: int
    source: Text
    parts: tuple["Phrase", ...] = ()
    subscript: "Phrase | None" = None
    """For a name whose index was worked out: its last one, as it was written."""
    between: tuple[str, ...] = ()
    """For a name that dots stand for: the two that were written."""

    def here(self, kind: str, text: str = "", parts: Iterable["Phrase"] = ()) -> "Phrase":
        """Another phrase at this place."""
        return Phrase(kind, text, self.at, self.source, tuple(parts))

    def holding(self, parts: Iterable["Phrase"]) -> "Phrase":
        return Phrase(self.kind, self.text, self.at, self.source, tuple(parts))

    def walk(self) -> Iterator["Phrase"]:
        """Itself and all that it holds, in the order of the text."""
        waiting = [self]
        while waiting:
            phrase = waiting.pop()
            yield phrase
            waiting += phrase.parts[::-1]

    def renamed(self, rename: Callable[["Phrase"], "Phrase"]) -> "Phrase":
        """With each name and call replaced."""

        def changed(phrase: Phrase) -> Phrase:
            if phrase.parts:
                phrase = phrase.holding(list(map(changed, phrase.parts)))
            return rename(phrase) if phrase.is_named else phrase

        return changed(self)

    @property
    def is_named(self) -> bool:
        return self.kind in ("name", "call")

    @property
    def name(self) -> str:
        """Empty, unless it is a name alone."""
        return self.text if self.kind == "name" else ""

    @property
    def names(self) -> set[str]:
        return {phrase.text for phrase in self.walk() if phrase.is_named}

    @property
    def size(self) -> int:
        return sum(1 for _ in self.walk())

    @property
    def unsigned(self) -> "Phrase":
        return self.parts[0] if self.kind == "-" else self

    @property
    def operands(self) -> tuple["Phrase", ...]:
        """Of a chain or a product."""
        return self.parts[::2]

    @property
    def signs(self) -> tuple["Phrase", ...]:
        return self.parts[1::2]

    @property
    def place(self) -> str:
        written = self.source.written
        lines = written[: self.at].split("\n")
        place = f"column {len(lines[-1]) + 1}"
        if "\n" in written.strip():
            place = f"line {len(lines)}, {place}"
        rest = written[self.at :].partition("\n")[0]
        return f"{place}, at {rest[:_EXCERPT_LENGTH]!r}" if rest.strip() else place

    def fail(self, cause: str, remedy: str) -> NoReturn:
        fail(f"{self.place}: {cause}", remedy)


def spelled(phrase: Phrase) -> str:
    """In plain text, which reads back if the phrase is written out."""
    parts = list(map(spelled, phrase.parts))
    match phrase.kind:
        case "chain":
            return " ".join(parts)
        case "sum":
            return " + ".join(parts).replace(" + -", " - ") or "0"
        case "call":
            return f"{phrase.text}({', '.join(parts)})"
        case "max" | "min" if len(parts) > 1:
            return f"{phrase.kind}({', '.join(parts)})"
        case "max" | "min" | "bracket":
            return f"({', '.join(parts)})"
        case "subscript":
            return f"{phrase.text}[{', '.join(parts)}]"
        case "-":
            return f"-{parts[0]}"
        case "^" | "!" | "^+":
            return parts[0] + phrase.kind + "".join(parts[1:])
        case "implied":
            return "*"
        case "number" if phrase.text.startswith("-"):
            return f"({phrase.text})"
    return "".join(parts) or phrase.text
