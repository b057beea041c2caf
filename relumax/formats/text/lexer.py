"""The words and signs of a text. LaTeX comes out as the plain tokens that it stands for."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn

from relumax.formats.text import spelling

NAME = r"[^\W\d]\w*"
OPENING = {"(": ")", "{": "}", "[": "]"}
"""Each bracket, and the one that closes it."""
CLOSING = tuple(OPENING.values())
DOTS = "..."
POSITIVE_PART = "^+"
LATTICE = "\N{LOGICAL OR}", "\N{LOGICAL AND}"
MAX_OF_N = re.compile(r"(?P<function>MAX|MIN)_?(?P<n>[1-9]\d{0,2})")

_TOKEN = re.compile(
    rf"(?P<number>{spelling.FRACTION}|([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?)"
    rf"|(?!(?<=\))_\+)(?P<name>{NAME})|(?P<comment>#.*)|(?P<space>[^\S\n]+)"
    r"|(?P<sign>\*\*|\.\.\.?|[:=<>!]=|[_^]\+|.|\n)"
)
_SYNONYMS = {
    "\N{HORIZONTAL ELLIPSIS}": DOTS,
    "\N{MIDLINE HORIZONTAL ELLIPSIS}": DOTS,
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{NOT EQUAL TO}": "!=",
    "\N{ELEMENT OF}": "in",
    "\N{SUBSET OF OR EQUAL TO}": "subseteq",
    "_+": POSITIVE_PART,
    "**": "^",
}
_LAYOUT = re.compile(
    # An equation's number is certain only where it stands after the mathematics.
    r"\$\$ *\(\d+\) *$|[$&~]|\{\}|\\[,;:! ()\[\]]|\\(left|right)\."
    r"|\\(q?quad|displaystyle|textstyle|nonumber|notag|limits)(?![a-zA-Z])"
    r"|\\(label|tag|hspace)\*?\{[^{}\n]*\}"
    r"|\\(begin|end)\{(equation|align|aligned|split|gather|multline|eqnarray)\*?\}",
    re.M,
)
_LINE_BREAK = re.compile(r"\\\\(\[[\d.]+(pt|ex|em|mm)\])?")
_SIZED = re.compile(
    r"\\(?P<size>left|right|[bB]igg?[lr]?) *(?P<brace>\{)?"
    r"(?P<bracket>[()\[\]|]|\\[{}]|\\[lr]?vert)(?(brace)\})"
)
_FONT = r"\\(?:mathsf|mathfrak|mathrm|mathit|operatorname\*?|text|textsf|textrm) *\{ *"
_WORD = re.compile(rf"{_FONT}(?P<inner>{_FONT})?(?P<word>[^\W\d_]+\d*) *\}}(?(inner)\}})")
_COMMAND = re.compile(r"\\([a-zA-Z]+|.?)")
_STEM = re.compile(r"[^\W\d_][^\W_]*")
_SUBSCRIPT = re.compile(r"_(\{ *(?P<braced>[^\W_](?:[^\W_]|[, ])*)\}|(?P<bare>\w+))")
_POSITIVE_PART = re.compile(r"[_^](\+|\{ *\+ *\})")
_NEGATIVE_PART = re.compile(r"\^(-|\{ *- *\})")
_ELL = re.compile(r"\\ell(?![a-zA-Z])(?=(?P<subscript>_?))")
_SCRIPT = re.compile(r"[_^]")
_ARGUMENT = re.compile(r"\s*([{a-zA-Z0-9\N{SCRIPT SMALL L}])")
_SIGNS = {
    "cdot": "*",
    "times": "*",
    "{": "{",
    "}": "}",
    "vert": "|",
    "mid": ":",
    "coloneqq": ":=",
    "vee": LATTICE[0],
    "wedge": LATTICE[1],
    "lt": "<",
    "gt": ">",
    **dict.fromkeys(["le", "leq", "leqslant"], "<="),
    **dict.fromkeys(["ge", "geq", "geqslant"], ">="),
    **dict.fromkeys(["ne", "neq"], "!="),
    **{word: word for word in ("in", "notin", "subseteq", "setminus")},
    **dict.fromkeys(["dots", "ldots", "cdots", "dotsc", "dotsb"], DOTS),
}
_FUNCTIONS = {"max": "max", "min": "min", "sum": "sum", "bigvee": "max", "bigwedge": "min"}
_FRACTIONS = "frac", "tfrac", "dfrac"
# What a fraction adds after each of its arguments.
_AFTER_NUMERATOR, _AFTER_DENOMINATOR = ")/(", "))"


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    at: int

    @property
    def end(self) -> int:
        return self.at + len(self.text)


Fail = Callable[[Token, str, str], NoReturn]
"""Takes the place, the cause and the remedy."""


def is_latex(text: str) -> bool:
    return bool(re.search(r"[\\$]|_\{|& *=|= *&", without_comments(text)))


def without_comments(text: str) -> str:
    """With spaces for them, so that places stay as they are."""
    return re.sub("#.*", blanked, text)


def blanked(match: re.Match[str]) -> str:
    return " " * len(match[0])


def plain_tokens(text: str) -> Iterator[Token]:
    return map(_token, _TOKEN.finditer(text))


def _token(match: re.Match[str]) -> Token:
    return Token(match.lastgroup or "", _SYNONYMS.get(match[0], match[0]), match.start())


class Latex:
    def __init__(self, text: str, fail: Fail) -> None:
        self._text = _ELL.sub(_as_letter, text)
        self._fail = fail
        self._at = 0
        self._groups: list[str] = []
        """For each open brace, the signs that its closing stands for."""
        self._last = Token("sign", ";", 0)

    def tokens(self) -> Iterator[Token]:
        code = without_comments(self._text)
        if code.count("$") % 2:
            dollar = Token("sign", "$", code.rindex("$"))
            self._fail(dollar, "a $ has no partner", "Close the formula, or remove the $")
        while self._at < len(self._text):
            for token in self._next():
                if token.kind != "space":
                    self._last = token
                yield token

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        if match:
            self._at = match.end()
        return match

    def _next(self) -> list[Token]:
        at = self._at
        if self._take(_LINE_BREAK):
            return [Token("break", "\n", self._at - 1)]
        if self._take(_LAYOUT):
            return []
        if self._take(_POSITIVE_PART):
            return [Token("sign", POSITIVE_PART, at)]
        if self._take(_NEGATIVE_PART):
            cause = "a negative part may be max(-x, 0), or min(x, 0)"
            self._fail(Token("sign", "^", at), cause, "Write the one that you mean")
        if script := self._take(_SCRIPT):
            if re.compile(r"\d\d").match(self._text, self._at):
                cause = f"in LaTeX, only one character after {script[0]} belongs to it"
                self._fail(Token("sign", script[0], at), cause, "Put the number in braces")
            return signs(script[0] + "(", at) + self._argument(")")
        if sized := self._take(_SIZED):
            return _bracket(sized["size"], sized["bracket"].lstrip("\\"), at)
        if word := self._take(_WORD):
            return [self._name(word["word"], at)]
        if command := self._take(_COMMAND):
            return self._command(Token("sign", command[1], at))
        is_fraction = re.match(spelling.FRACTION, self._text[at])
        if not is_fraction and (stem := self._take(_STEM)):
            return [self._name(stem[0], at)]
        match = self._take(_TOKEN)
        assert match  # its last alternative takes any character
        if match[0] == "{":
            self._groups.append("}")
        elif match[0] == "}" and self._groups:
            return self._after_argument(self._groups.pop(), at)
        return [_token(match)]

    def _command(self, command: Token) -> list[Token]:
        word, at = command.text, command.at
        if word in _SIGNS:
            return [Token("sign", _SIGNS[word], at)]
        if word in ("lvert", "rvert"):
            return _bracket("", word, at)
        if word in _FUNCTIONS:
            return [Token("name", _FUNCTIONS[word], at)]
        if word in ("emptyset", "varnothing"):
            return signs("{}", at)
        if word in ("binom", "tbinom", "dbinom"):
            return [Token("name", "binom", at), *signs("(", at), *self._argument(",")]
        if word == "subset":
            remedy = "Write \\subseteq, and for a proper subset add a condition like |S| < n"
            self._fail(command, "\\subset may allow the whole set, or not", remedy)
        if word in _FRACTIONS:
            is_numeric = re.compile(r"\s*(\d|\{\d+\})\s*(\d|\{\d+\})").match(self._text, self._at)
            if self._last.text.isdecimal() and is_numeric:
                cause = "this may be a mixed number, or a product"
                self._fail(command, cause, "Write + or \\cdot before the fraction")
            product = "*" if self._last.kind == "name" else ""  # as opposed to a call
            return signs(product + "((", at) + self._argument(_AFTER_NUMERATOR)
        letter = _greek(word)
        if letter is None:
            remedy = "Use \\max, \\min, \\sum, \\frac, \\cdot, \\dots and brackets, or plain text"
            self._fail(command, f"the command \\{word:.20} is not read", remedy)
        return [self._name(letter, at)]

    def _argument(self, closing: str) -> list[Token]:
        """Of a command or a script: a group in braces, or a single character."""
        match = self._take(_ARGUMENT)
        if not match:
            place = Token("sign", "", self._at)
            self._fail(place, "this lacks an argument", "Put it in braces, as in \\frac{x}{2}")
        if match[1] == "{":
            self._groups.append(closing)
            return []
        token = Token("number" if match[1].isdecimal() else "name", match[1], match.start(1))
        return [token, *self._after_argument(closing, token.at)]

    def _after_argument(self, closing: str, at: int) -> list[Token]:
        if closing == _AFTER_NUMERATOR:
            return signs(closing, at) + self._argument(_AFTER_DENOMINATOR)
        if closing == ",":  # of a binomial coefficient
            return signs(closing, at) + self._argument(")")
        return signs(closing, at)

    def _name(self, stem: str, at: int) -> Token:
        """x_1 and x_{1} are x1, and T_{a,b} is T_a_b."""
        token = Token("name", stem, at)
        subscript = None if stem in _FUNCTIONS else self._take(_SUBSCRIPT)
        if not subscript:
            return token
        index = subscript["bare"] or subscript["braced"].replace(" ", "").replace(",", "_")
        if len(subscript["bare"] or "") > 1 and stem != "kth":
            cause = "in LaTeX, only one character after _ is the subscript"
            self._fail(token, cause, "Put the subscript in braces, as in x_{12}")
        joint = "" if index.isdecimal() and not stem[-1].isdecimal() else "_"
        return Token("name", stem + joint + index, at)


def _as_letter(ell: re.Match[str]) -> str:
    """Padded, so that places stay as they are, on the side that has no subscript."""
    pad = str.rjust if ell["subscript"] else str.ljust
    return pad("\N{SCRIPT SMALL L}", len(ell[0]))


def signs(characters: str, at: int) -> list[Token]:
    return [Token("sign", sign, at) for sign in characters]


def _bracket(size: str, bracket: str, at: int) -> list[Token]:
    """A bar that says which end it is becomes a call of abs."""
    is_bar = bracket in ("|", "vert")
    if bracket == "lvert" or (is_bar and size.endswith(("left", "l"))):
        return [Token("name", "abs", at), Token("sign", "(", at)]
    if bracket == "rvert" or (is_bar and size.endswith(("right", "r"))):
        return signs(")", at)
    return signs("|" if is_bar else bracket, at)


def _greek(word: str) -> str | None:
    """Small letters only, since a capital may be a sum or a difference."""
    if not word.islower():
        return None
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {word.replace('lambda', 'lamda')}")
    except KeyError:
        return None
