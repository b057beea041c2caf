"""The numbers, names and signs of a text. LaTeX comes out as the plain ones that it stands for."""

import re
import unicodedata
from collections.abc import Iterator

from relumax.formats.text import spelling
from relumax.formats.text.phrases import DOTS, RELATIONS, Phrase, Text

OPENING = {"(": ")", "{": "}", "[": "]"}
"""Each bracket, and the one that closes it."""
CLOSING = tuple(OPENING.values())
BINDERS = "sum", "max", "min"

_TOKEN = re.compile(
    rf"(?P<number>{spelling.FRACTION}|([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?)"
    rf"|(?!(?<=\))_\+)(?P<name>{spelling.NAME})|(?P<error>{spelling.SPREADSHEET_ERROR})"
    r"|(?P<space>#.*|[^\S\n]+)|(?P<sign>\*\*|\.\.\.?|[:=<>!]=|[_^]\+|.|\n)"
)
_SYNONYMS = {
    "…": DOTS,
    "⋯": DOTS,
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "∈": "in",
    "∉": "notin",
    "⊆": "subseteq",
    "\N{SET MINUS}": "setminus",
    "_+": "^+",
    "**": "^",
}
# Lines that a paper puts between its equations.
_PROSE = re.compile(r"^ *((where|with|and)[:,]?|(Claim|Lemma|Theorem|Proposition) \d+\.) *$", re.M)
_EQUATION_NUMBER = re.compile(r"\([1-9]\d*(\.\d+)*[ab]?\)(?P<ends_line>(?=[ .,;]*(#.*)?$))?", re.M)
# After a bracket that starts an output, these show that it holds a number of the formula.
_AFTER_OPERAND = re.compile(r" *([*/+;]|- *\n)|\s*\Z")
_AWAITING = "+", "-", "*", "/", *RELATIONS
"""The signs that an operand must follow."""

_FRACTION = "((#)/(#))"
_MACROS = {
    **dict.fromkeys(["frac", "tfrac", "dfrac"], _FRACTION),
    **dict.fromkeys(["binom", "tbinom", "dbinom"], "binom(#,#)"),
    **dict.fromkeys(["dots", "ldots", "cdots", "dotsc", "dotsb"], DOTS),
    **dict.fromkeys(["le", "leq", "leqslant"], "<="),
    **dict.fromkeys(["ge", "geq", "geqslant"], ">="),
    **dict.fromkeys(["ne", "neq"], "!="),
    **dict.fromkeys(["cdot", "times"], "*"),
    **dict.fromkeys(["emptyset", "varnothing"], "{}"),
    **{word: word for word in (*BINDERS, "{", "}")},
    **{word: sign for sign, word in _SYNONYMS.items() if word.isalpha()},
    "bigvee": "max",
    "bigwedge": "min",
    "vee": "\N{LOGICAL OR}",
    "wedge": "\N{LOGICAL AND}",
    "vert": "|",
    "lvert": "abs(",
    "rvert": ")",
    "mid": ":",
    "coloneqq": ":=",
    "lt": "<",
    "gt": ">",
}
"""What each LaTeX command stands for, with # for each of its arguments."""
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
    r"\\((?P<lvert>left|[bB]igg?l)|(?P<rvert>right|[bB]igg?r)|[bB]igg?) *(?P<brace>\{)?"
    r"(?P<bracket>[()\[\]|]|\\[{}]|\\[lr]?vert)(?(brace)\})"
)
_FONT = r"\\(?:mathsf|mathfrak|mathrm|mathit|operatorname\*?|text|textsf|textrm) *\{ *"
_WORD = re.compile(rf"{_FONT}(?P<inner>{_FONT})?(?P<word>[^\W\d_]+\d*) *\}}(?(inner)\}})")
_STEM = re.compile(rf"(?!{spelling.FRACTION})(?P<word>[^\W\d_][^\W_]*)")
_COMMAND = re.compile(r"\\([a-zA-Z]+|.?)")
_SUBSCRIPT = re.compile(r"_(\{ *(?P<braced>[^\W_](?:[^\W_]|[, ])*)\}|(?P<bare>\w+))")
_POSITIVE_PART = re.compile(r"[_^](\+|\{ *\+ *\})")
_SCRIPT = re.compile(r"(?P<negative>\^(-|\{ *- *\}))|[_^](?P<digits>\d\d)?")
_ELL = re.compile(r"\\ell(?![a-zA-Z])(?=(?P<subscript>_?))")
_ARGUMENT = re.compile(r"\s*([{a-zA-Z0-9\N{SCRIPT SMALL L}])")
_TWO_NUMBERS = re.compile(r"\s*(\d|\{\d+\})\s*(\d|\{\d+\})")


def tokens(text: Text) -> Iterator[Phrase]:
    """A line break is a semicolon, unless a bracket or an operator is open."""
    code = text.plain
    if "=" in text.uncommented:
        code = _PROSE.sub(lambda prose: " " * len(prose[0]), code)
    depth = 0
    last = Phrase("sign", ";", -1, text)
    line_break = None
    for token in _Latex(code, text).tokens if text.is_latex else _plain_tokens(code, text):
        if token.text == "\n":
            if line_break is None and depth <= 0 and last.text not in (";", *_AWAITING):
                line_break = token.here("break", ";")
            continue
        if line_break and token.text in ("+", "-"):
            remedy = f"End that line with the {token.text} to continue it, or with ; to close it"
            token.fail("this may continue the line above, or be another output", remedy)
        if line_break and token.text not in _AWAITING:
            last = line_break
            yield line_break
        if token.kind == "error":
            token.fail("this is a spreadsheet's error", "Put the number in its place")
        if token.kind == "number":
            _check_number(token, last)
        if token.text == "(" and depth == 0:
            _check_equation_number(token, last)
        depth += (token.text in OPENING) - (token.text in CLOSING)
        if not token.text == last.text == DOTS:  # a broken line has them on both sides
            yield token
        last, line_break = token, None
    yield Phrase("end", "", len(text.written.rstrip()), text)


def _plain_tokens(code: str, text: Text) -> Iterator[Phrase]:
    for match in _TOKEN.finditer(code):
        if match.lastgroup != "space":
            word = _SYNONYMS.get(match[0], match[0])
            yield Phrase(match.lastgroup or "", word, match.start(), text)


def _check_equation_number(bracket: Phrase, last: Phrase) -> None:
    """A formula copied from a paper may bring its number along, before or after it."""
    plain = bracket.source.plain
    match = _EQUATION_NUMBER.match(plain, bracket.at)
    if not match or last.text in _AWAITING:
        return
    leads = last.text == ";" and not _AFTER_OPERAND.match(plain, match.end())
    is_apart = last.kind == "break" or (last.text != ";" and last.at + len(last.text) < bracket.at)
    if leads or (is_apart and match["ends_line"] is not None):
        cause = "this may be the equation's number, or a factor"
        bracket.fail(cause, "Remove it, or join it to the formula with *")


def _check_number(number: Phrase, last: Phrase) -> None:
    """Copying from a typeset page brings an exponent down to the line, among other things."""
    text, end = number.source, number.at + len(number.text)
    typed, after = text.written[end : end + 3], text.plain[end : end + 3]
    is_typeset_product = last.text == "*" and text.written[last.at] != "*"
    if number.text == "10" and re.match(r"-\d", after) and (is_typeset_product or typed[0] != "-"):
        cause = "this may be a power of ten, or a difference"
        number.fail(cause, "Write a power like 1.5e-3, or put spaces around the -")
    if is_typeset_product and not text.is_latex and re.fullmatch(r"10[1-9]", number.text):
        cause = f"this may be a power of ten, or the number {number.text}"
        number.fail(cause, "Write a power like 1.5e3, or a product with *")
    if re.match("\N{MIDDLE DOT}[0-9]", typed):
        cause = "the dot after this may be a decimal mark, or a product"
        number.fail(cause, "Write a point for the one, or * for the other")
    if re.match(r"_\d", after):
        number.fail("a number cannot hold _", "Write it without thousands marks")
    if not after[:1].isascii() and re.match(r"[eE][+-]?\d", spelling.appearance(after)):
        cause = f"{spelling.quoted(after[0])} only looks like an exponent's e"
        number.fail(cause, "Type it again, or write * for a product")


class _Latex:
    def __init__(self, code: str, text: Text) -> None:
        if text.uncommented.count("$") % 2:
            dollar = Phrase("sign", "$", text.uncommented.rindex("$"), text)
            dollar.fail("a $ has no partner", "Close the formula, or remove the $")
        self._code = _ELL.sub(_as_letter, code)
        self._at = 0
        self._groups: list[str] = []
        """For each open brace, the macro that its closing stands for."""
        self.tokens = [Phrase("sign", "\n", 0, text)]
        while self._at < len(self._code):
            self._read(Phrase("sign", "", self._at, text))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._code, self._at)
        if match:
            self._at = match.end()
        return match

    def _read(self, place: Phrase) -> None:
        """Whatever starts here."""
        if self._take(_LINE_BREAK):
            self._expand("\n", place)
        elif self._take(_LAYOUT):
            pass
        elif self._take(_POSITIVE_PART):
            self._expand("^+", place)
        elif script := self._take(_SCRIPT):
            if script["negative"]:
                cause = "a negative part may be max(-x, 0), or min(x, 0)"
                place.fail(cause, "Write the one that you mean")
            if script["digits"]:
                _refuse_long_script(place)
            self._expand(f"{script[0]}(#)", place)
        elif sized := self._take(_SIZED):
            bracket = sized["bracket"].lstrip("\\")
            if bracket in ("|", "vert"):  # a bar may say which end it is
                bracket = next((end for end in ("lvert", "rvert") if sized[end]), "vert")
            self._expand(_MACROS.get(bracket, bracket), place)
        elif word := self._take(_WORD) or self._take(_STEM):
            self._name(word["word"], place)
        elif command := self._take(_COMMAND):
            self._command(command[1], place)
        elif token := self._take(_TOKEN):  # its last alternative takes any character
            if token[0] == "{":
                self._groups.append("}")
            if token[0] == "}" and self._groups:
                self._expand(self._groups.pop(), place)
            else:
                self._add(token[0], place)

    def _add(self, plain: str, place: Phrase) -> None:
        self.tokens += [place.here(t.kind, t.text) for t in _plain_tokens(plain, place.source)]

    def _expand(self, macro: str, place: Phrase) -> None:
        """An argument is a group in braces, or a single character."""
        start, mark, rest = macro.partition("#")
        self._add(start, place)
        if not mark:
            return
        argument = self._take(_ARGUMENT)
        if not argument:
            place.fail("this lacks an argument", "Put it in braces, as in \\frac{x}{2}")
        if argument[1] == "{":
            self._groups.append(rest)
        else:
            place = place._replace(at=argument.start(1))
            self._add(argument[1], place)
            self._expand(rest, place)

    def _command(self, word: str, place: Phrase) -> None:
        last = self.tokens[-1]
        if word == "subset":
            remedy = "Write \\subseteq, and for a proper subset add a condition like |S| < n"
            place.fail("\\subset may allow the whole set, or not", remedy)
        if _MACROS.get(word) == _FRACTION:
            if last.text.isdecimal() and _TWO_NUMBERS.match(self._code, self._at):
                cause = "this may be a mixed number, or a product"
                place.fail(cause, "Write + or \\cdot before the fraction")
            if last.kind == "name":  # which its bracket must not call
                self.tokens.append(place.here("implied", "*"))
        if word in _MACROS:
            self._expand(_MACROS[word], place)
        else:
            self._name(_greek(word, place), place)

    def _name(self, stem: str, place: Phrase) -> None:
        """x_1 and x_{1} are x1, and T_{a,b} is T_a_b."""
        if stem not in BINDERS and (subscript := self._take(_SUBSCRIPT)):
            if len(subscript["bare"] or "") > 1 and stem != "kth":
                _refuse_long_script(place)
            index = subscript["bare"] or subscript["braced"].replace(" ", "").replace(",", "_")
            stem += index if index.isdecimal() and not stem[-1].isdecimal() else f"_{index}"
        self.tokens.append(place.here("name", stem))


def _refuse_long_script(place: Phrase) -> None:
    cause = "in LaTeX, only one character after _ or ^ belongs to it"
    place.fail(cause, "Put them all in braces, as in x_{12}")


def _as_letter(ell: re.Match[str]) -> str:
    """Padded, so that places stay as they are, on the side that has no subscript."""
    pad = str.rjust if ell["subscript"] else str.ljust
    return pad("\N{SCRIPT SMALL L}", len(ell[0]))


def _greek(word: str, place: Phrase) -> str:
    """Small letters only, since a capital may be a sum or a difference."""
    spelled = word.replace("lambda", "lamda") if word.islower() else ""
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {spelled}")
    except KeyError:
        remedy = "Use \\max, \\min, \\sum, \\frac, \\cdot, \\dots and brackets, or plain text"
        place.fail(f"the command \\{word:.20} is not read", remedy)
