"""Splitting an expression's text into numbers, names and signs."""

import re
from collections.abc import Collection, Iterator
from typing import NoReturn

from relumax.core.errors import InputError
from relumax.formats.text import lexer, spelling
from relumax.formats.text.lexer import CLOSING, OPENING, Token

INEQUALITIES = "<=", ">=", "<", ">"
RELATIONS = "=", ":=", "==", *INEQUALITIES
_OPERATORS = "+", "-", "*", "/"
_EQUATION_NUMBER = re.compile(r"\([1-9]\d*(\.\d+)*[ab]?\)(?P<ends_line>(?=[ .,;]*(#.*)?$))?", re.M)
# After a bracket that starts an output, these show that it holds a number of the formula.
_AFTER_OPERAND = re.compile(r" *([*/+;]|- *\n)|\s*\Z")
# Lines that a paper puts between its equations.
_PROSE = re.compile(r"^ *((where|with|and)[:,]?|(Claim|Lemma|Theorem|Proposition) \d+\.) *$", re.M)
# Enough of the line to find the place by.
_EXCERPT_LENGTH = 16


def split(
    tokens: list[Token], separators: Collection[str], at_any_depth: bool = False
) -> tuple[list[list[Token]], list[Token]]:
    """The parts between the separators outside brackets, and those separators."""
    parts: list[list[Token]] = [[]]
    found = []
    depth = 0
    for token in tokens:
        depth += (token.text in OPENING) - (token.text in CLOSING)
        if token.text in separators and (depth == 0 or at_any_depth):
            found.append(token)
            parts.append([])
        else:
            parts[-1].append(token)
    return parts, found


class Text:
    """One source, with its tokens, and its comments by line."""

    def __init__(self, text: str) -> None:
        self.written = "\n".join(text.splitlines())
        self.plain = spelling.plain(self.written)
        self.is_latex = lexer.is_latex(self.plain)
        if "=" in lexer.without_comments(self.plain):
            self.plain = _PROSE.sub(lexer.blanked, self.plain)
        self.comments: dict[int, str] = {}
        self.tokens = list(self._tokens())

    def place(self, token: Token) -> str:
        lines = self.written[: token.at].split("\n")
        place = f"column {len(lines[-1]) + 1}"
        if "\n" in self.written.strip():
            place = f"line {len(lines)}, {place}"
        rest = self.written[token.at :].partition("\n")[0]
        return f"{place}, at {rest[:_EXCERPT_LENGTH]!r}" if rest.strip() else place

    def fail(self, token: Token, cause: str, remedy: str) -> NoReturn:
        raise InputError(f"{self.place(token)}: {cause}.\n{remedy}.")

    def _tokens(self) -> Iterator[Token]:
        """A line break ends an expression, unless a bracket or an operator is open."""
        depth = 0
        line = 1
        last = Token("sign", ";", -1)
        line_break = None
        words = lexer.plain_tokens(self.plain)
        if self.is_latex:
            words = lexer.Latex(self.plain, self.fail).tokens()
        for token in words:
            if token.kind == "comment":
                if re.match(spelling.SPREADSHEET_ERROR, token.text):
                    self.fail(token, "this is a spreadsheet's error", "Put the number in its place")
                self.comments[line] = token.text
            elif token.text == "\n":
                if token.kind != "break":  # LaTeX's own, within a line
                    line += 1
                is_open = last.text in (";", *_OPERATORS, *RELATIONS)
                if line_break is None and depth <= 0 and not is_open:
                    line_break = Token("break", ";", token.at)
            elif token.kind != "space":
                if line_break and token.text not in ("*", "/", *RELATIONS):
                    self._check_new_output(token)
                    last = line_break
                    yield line_break
                self._check_spelling(token, last)
                if token.text in OPENING:
                    if depth == 0:
                        self._check_equation_number(token, last)
                    depth += 1
                elif token.text in CLOSING:
                    depth -= 1
                last = token
                line_break = None
                yield token
        yield Token("end", "", len(self.written.rstrip()))

    def _check_new_output(self, first: Token) -> None:
        if first.text in ("+", "-"):
            self.fail(
                first,
                "this may continue the line above, or be another output",
                f"End that line with the {first.text} to continue it, or with ; to close it",
            )

    def _check_equation_number(self, bracket: Token, last: Token) -> None:
        """A formula copied from a paper may bring its number along, before or after it."""
        match = _EQUATION_NUMBER.match(self.plain, bracket.at)
        if not match or last.text in (*_OPERATORS, *RELATIONS):
            return
        if last.text == ";" and not _AFTER_OPERAND.match(self.plain, match.end()):
            may_be_label = True
        else:
            is_apart = last.kind == "break" or (last.text != ";" and last.end < bracket.at)
            may_be_label = is_apart and match["ends_line"] is not None
        if may_be_label:
            cause = "this may be the equation's number, or a factor"
            self.fail(bracket, cause, "Remove it, or join it to the formula with *")

    def _check_power_of_ten(self, number: Token, last: Token) -> None:
        """Copying from a typeset page brings an exponent down to the line."""
        is_typeset_product = last.text == "*" and self.written[last.at] != "*"
        if number.text == "10" and re.match(r"-\d", self.plain[number.end : number.end + 2]):
            if is_typeset_product or self.written[number.end] != "-":
                cause = "this may be a power of ten, or a difference"
                self.fail(number, cause, "Write a power like 1.5e-3, or put spaces around the -")
        elif is_typeset_product and not self.is_latex and re.fullmatch(r"10[1-9]", number.text):
            cause = f"this may be a power of ten, or the number {number.text}"
            self.fail(number, cause, "Write a power like 1.5e3, or a product with *")

    def _check_spelling(self, token: Token, last: Token) -> None:
        follows_number = last.kind == "number" and last.end == token.at
        if follows_number and re.match(
            "\N{MIDDLE DOT}[0-9]", self.written[token.at : token.at + 2]
        ):
            cause = "this may be a decimal mark, or a product"
            self.fail(token, cause, "Write a point for the one, or * for the other")
        if token.kind == "number":
            self._check_power_of_ten(token, last)
        if token.kind != "name":
            return
        if follows_number and re.match(r"_\d", token.text):
            self.fail(token, "a number cannot hold _", "Write it without thousands marks")
        start = spelling.appearance(self.plain[token.at : token.at + 3])
        if follows_number and not token.text.isascii() and re.match(r"[eE][+-]?\d", start):
            cause = f"{spelling.quoted(token.text[0])} only looks like an exponent's e"
            self.fail(token, cause, "Type it again, or write * for a product")
