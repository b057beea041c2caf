"""From the tokens of one expression to its value in a program."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NoReturn

from relumax.core.errors import InputError
from relumax.core.function import Program
from relumax.core.rational import CONSTANT, MAX_DIGITS, ONE, ZERO, Form, Q, add_to, scale
from relumax.formats.text import spelling
from relumax.formats.text.language import NOT_FINITE, BadArguments, Language, natural_number
from relumax.formats.text.lexer import LATTICE, OPENING, POSITIVE_PART, Token
from relumax.formats.text.statements import Definition
from relumax.formats.text.tokens import Text

MAX_NESTING = 100
MAX_EXPANSION = 500_000  # symbols and coefficients that names bring in; a few seconds of reading
# A digit takes over three bits, so a number this long can still be written and read back.
_MAX_BITS = 3 * MAX_DIGITS
_DIGITS = re.compile("[0-9]+")


@dataclass
class Scope:
    """What the lines of a text share."""

    program: Program
    language: Language
    definitions: Mapping[str, Definition]
    misprint: str | None = None
    terms: dict[str, Form] = field(default_factory=dict)
    """The values of the definitions without parameters."""
    expanded: int = 0

    def __post_init__(self) -> None:
        self.nodes = {name: node for node, name in enumerate(self.program.variables)}
        self.reads: dict[str, set[str]] = {}
        """The variables that each definition reads, apart from its parameters."""
        for name, found in self.definitions.items():
            words = found.body.names.difference(found.parameters)
            inner = (self.reads[word] for word in words if word in self.reads)
            self.reads[name] = words.difference(self.definitions).union(*inner)


def _is_too_long(number: Q) -> bool:
    return max(abs(number.numerator), number.denominator).bit_length() > _MAX_BITS


def _has_variables(form: Form) -> bool:
    return bool(form.keys() - {CONSTANT})


class Parser:
    def __init__(
        self, text: Text, tokens: list[Token], scope: Scope, arguments: Mapping[str, Form]
    ) -> None:
        self.text = text
        self.scope = scope
        self.program = scope.program
        self.language = scope.language
        self.arguments = arguments
        self.tokens = tokens[::-1]  # those still to be read, with the next one last
        self.number_ending_at: dict[int, Token] = {}
        self.bars_depth: int | None = None
        """The depth just inside the innermost open bar."""

    def whole(self, depth: int) -> Form:
        form = self._sum(depth)
        if len(self.tokens) > 1:
            self._unexpected("an operator, or ; before another output")
        return form

    def _sum(self, depth: int) -> Form:
        is_signed = self.tokens[-1].text == "-"
        first = self._factor(depth)
        if self.tokens[-1].text in LATTICE and not is_signed:
            return self._lattice(first, depth)
        total = self._product(first, depth)
        while self.tokens[-1].text in ("+", "-"):
            add_to(total, self._product(self._factor(depth), depth))
        if self.tokens[-1].text in LATTICE:
            self._refuse_precedence(self.tokens[-1], self.tokens[-1].text)
        return total

    def _lattice(self, first: Form, depth: int) -> Form:
        """Authors rank these signs differently among the others, so they stand alone."""
        sign = self.tokens[-1]
        forms = [first]
        while self._take(sign.text):
            forms.append(self._factor(depth))
        following = self.tokens[-1]
        if following.kind == "name" or following.text in ("+", "-", "*", "/", "(", *LATTICE):
            self._refuse_precedence(following, sign.text)
        return (
            self.program.maximum(forms) if sign.text == LATTICE[0] else self.program.minimum(forms)
        )

    def _refuse_precedence(self, token: Token, sign: str) -> NoReturn:
        cause = f"{sign} may bind before the operation beside it, or after"
        self._fail(token, cause, f"Write it like (a {sign} b) + c, or like a {sign} (b + c)")

    def _product(self, form: Form, depth: int) -> Form:
        follows_divisor = False
        while True:
            token = self.tokens[-1]
            is_implied = token.kind in ("name", "index") or token.text in ("(", "[")
            if token.text == "|":
                is_implied = self._opens_bars(form, depth)
            if self._take("/"):
                factor = self._reciprocal(token, self._factor(depth))
            elif self._take("*") or is_implied:
                factor = self._factor(depth)
            else:
                return form
            # In 1/2x, the other reading is not linear.
            if is_implied and follows_divisor and not _has_variables(factor):
                cause = "this may be a factor, or part of the divisor"
                self._fail(token, cause, "Write it like x/2*3, or like x/(2*3)")
            follows_divisor = token.text == "/"
            form = self._multiply(token, form, factor)

    def _opens_bars(self, factor: Form, depth: int) -> bool:
        """After a factor, a bar opens only as in 2|x|."""
        if _has_variables(factor):
            return False
        following = self.tokens[-2]
        return (
            self.bars_depth != depth
            or following.kind in ("name", "number", "index")
            or following.text == "("
        )

    def _bars(self, depth: int) -> Form:
        outer, self.bars_depth = self.bars_depth, depth
        form = self._sum(depth)
        self._close("|", "an operator or |; where bars are unclear, use abs(...)")
        self.bars_depth = outer
        return self.program.maximum([form, scale(form, -ONE)])

    def _reciprocal(self, token: Token, form: Form) -> Form:
        if form.keys() != {CONSTANT}:
            cause = "a variable is not linear" if form else "zero is undefined"
            self._fail(token, f"division by {cause}", "Divide only by numbers other than 0")
        return {CONSTANT: 1 / form[CONSTANT]}

    def _multiply(self, token: Token, form: Form, factor: Form) -> Form:
        if _has_variables(factor):
            form, factor = factor, form
        if _has_variables(factor):
            self._fail(token, "a product of variables is not linear", "Multiply only by numbers")
        product = scale(form, factor.get(CONSTANT, ZERO))
        if any(map(_is_too_long, product.values())):
            self._fail(token, "this number has too many digits", "Use a shorter one")
        return product

    def _factor(self, depth: int) -> Form:
        sign = ONE
        while self.tokens[-1].text in ("+", "-"):
            if self.tokens.pop().text == "-":
                sign = -sign
        form = self._atom(depth)
        while self.tokens[-1].text in (POSITIVE_PART, "!", "^"):
            form = self._postfix(self.tokens.pop(), form, depth)
        return scale(form, sign)

    def _postfix(self, token: Token, form: Form, depth: int) -> Form:
        if token.text == POSITIVE_PART:
            precedes_operand = (
                self.tokens[-1].kind in ("name", "index") or self.tokens[-1].text == "("
            )
            if precedes_operand and not (self.text.is_latex or _has_variables(form)):
                cause = "this may be a positive part, or a power"
                self._fail(token, cause, "Write relu(2) n, or 2^n")
            return self.program.maximum([{}, form])
        if token.text == "!":
            if self.tokens[-1].text == "!":
                self._fail(
                    token, "this may be a double factorial, or two", "Write (n!)!, or a product"
                )
            try:
                value = ONE * math.factorial(natural_number(form))
            except BadArguments as error:
                self._fail(token, *error.args)
        elif _has_variables(form):
            self._fail(token, "a power is not linear", "Multiply only by numbers")
        else:
            value = self._power(token, form.get(CONSTANT, ZERO), self._factor(depth + 1))
        return self._multiply(token, {CONSTANT: ONE}, {CONSTANT: value})

    def _power(self, token: Token, base: Q, exponent: Form) -> Q:
        power = exponent.get(CONSTANT, ZERO)
        if _has_variables(exponent) or power.denominator != 1 or (power < 0 and not base):
            self._fail(token, "this power is not linear, or no fraction", "Use a whole exponent")
        bits = max(abs(base.numerator), base.denominator).bit_length()
        if abs(power) * max(bits - 1, 1) > _MAX_BITS:
            self._fail(token, "this number has too many digits", "Use a shorter one")
        return ONE * base ** int(power)

    def _atom(self, depth: int) -> Form:
        token = self.tokens[-1]
        if depth > MAX_NESTING:
            self._fail(token, f"brackets nest deeper than the limit of {MAX_NESTING}", "Flatten it")
        if token.text == "(" or (token.text == "[" and self.text.is_latex):
            closing = OPENING[self.tokens.pop().text]
            form = self._sum(depth + 1)
            self._close(closing, f"an operator or {closing}")
        elif self._take("|"):
            form = self._bars(depth + 1)
        elif token.kind == "index":
            form = scale({CONSTANT: ONE}, Q(self.tokens.pop().text))
        elif token.kind == "number":
            self.number_ending_at[token.end] = self.tokens.pop()
            try:
                form = scale({CONSTANT: ONE}, spelling.number(token.text))
            except InputError:
                self._fail(token, "this number has too many digits", "Use a shorter one")
        elif token.kind == "name":
            form = self._named(self.tokens.pop(), depth)
        else:
            self._unexpected("a number, a variable or (")
        return form

    def _named(self, name: Token, depth: int) -> Form:
        if name.text.lower() in NOT_FINITE:
            remedy = "Write a number"
            if "clip" in self.language.functions:
                remedy = "For a one-sided clip, use max or min"
            self._fail(name, "numbers must be finite", remedy)
        is_called = self.tokens[-1].text in ("(", "{")
        if name.text in self.arguments:
            if is_called:
                self._fail(name, f"{name.text:.20} is a parameter", "Write * for a product")
            return self.arguments[name.text]
        call = self.language.call(name.text, is_called)
        if call is None:
            found = self.scope.definitions.get(name.text)
            return self._defined(name, found, depth) if found else self._variable(name)
        arguments = self._arguments(name, call.arguments, depth)
        try:
            return call.build(self.program, *arguments)
        except BadArguments as error:
            self._fail(name, *error.args)

    def _arguments(self, name: Token, count: int | None, depth: int) -> list[Form]:
        if self.tokens[-1].text not in ("(", "{"):
            self._unexpected(f"( after {name.text}")
        closing = OPENING[self.tokens.pop().text]
        arguments = [self._sum(depth + 1)]
        commas = []
        while self.tokens[-1].text == ",":
            commas.append(self.tokens.pop())
            arguments.append(self._sum(depth + 1))
        self._check_commas(commas, is_counted=count is not None)
        self._close(closing, f"an operator, a comma or {closing}")
        if count not in (None, len(arguments)):
            self._fail(name, f"{name.text} has {len(arguments)} arguments", f"Give it {count}")
        return arguments

    def _defined(self, name: Token, found: Definition, depth: int) -> Form:
        shown = name.text[:20]
        for parameter, value in self.arguments.items():
            is_variable = value == {self.scope.nodes.get(parameter): ONE}
            is_read = parameter in self.scope.reads[name.text] or parameter == found.vector
            if is_read and not is_variable:
                cause = f"{parameter:.20} in {shown} may be the variable, or this line's parameter"
                self._fail(name, cause, f"Pass it to {shown} as a parameter, or rename it here")
        if found.parameters:
            values = self._arguments(name, len(found.parameters), depth)
            arguments = dict(zip(found.parameters, values, strict=True))
            body = found.body.sides[0]
            self._spend(name, len(body) * max(1, *map(len, values)))
            return Parser(found.line.text, body, self.scope, arguments).whole(depth + 1)
        if self._take("(") and not (found.vector and self._take(found.vector) and self._take(")")):
            written = f"{shown}({found.vector:.20})" if found.vector else shown
            remedy = f"Write {written}, or define it with a parameter for each value"
            self._fail(name, f"{shown} takes no values", remedy)
        term = self.scope.terms[name.text]
        self._spend(name, len(term))
        if any(map(_is_too_long, term.values())):  # a sum may double it on every line
            self._fail(name, f"a number in {shown} has too many digits", "Use shorter ones")
        return term

    def _spend(self, name: Token, size: int) -> None:
        self.scope.expanded += size
        if self.scope.expanded > MAX_EXPANSION:
            cause = f"the definitions expand past the limit of {MAX_EXPANSION:,} symbols"
            self._fail(name, cause, "Name the values that are used more than once")

    def _variable(self, name: Token) -> Form:
        if name.text in self.scope.nodes and self.tokens[-1].text != "(":
            return {self.scope.nodes[name.text]: ONE}
        shown = name.text[:20] if name.text.isascii() else spelling.quoted(name.text)
        if self.tokens[-1].text == "(":
            remedy = f"Use {', '.join(self.language.functions)}"
            if self.scope.misprint:
                remedy = f"Is it a misprint? {self.scope.misprint}"
            self._fail(name, f"{shown} is no function", remedy)
        remedy = f"Add it to {self.language.variables_from}"
        self._fail(name, f"{shown} is not among the variables", remedy)

    def _check_commas(self, commas: list[Token], is_counted: bool) -> None:
        """Between digits, a comma may have been meant as a decimal or thousands mark."""
        plain = self.text.plain
        has_spaces = any(plain.startswith(", ", comma.at) for comma in commas)
        # One comma must part the arguments, and so must all of a fixed number.
        has_spare = len(commas) > 1 and not is_counted
        for comma in commas:
            before = self.number_ending_at.get(comma.at)
            after = _DIGITS.match(plain, comma.end)
            if not (before and before.text.isdecimal() and after):
                continue
            is_padded = len(after[0]) > 1 and after[0].startswith("0")
            if is_padded or (has_spare and (has_spaces or len(after[0]) == 3)):
                cause = "this comma may be part of a number, or stand between two arguments"
                remedy = "Write the number like 0.5 or 1000, or put a space after the comma"
                self._fail(before, cause, remedy)

    def _take(self, text: str) -> bool:
        if self.tokens[-1].text != text:
            return False
        self.tokens.pop()
        return True

    def _close(self, closing: str, expected: str) -> None:
        if not self._take(closing):
            self._unexpected(expected)

    def _unexpected(self, expected: str) -> NoReturn:
        token = self.tokens[-1]
        if not token.text:
            self._fail(token, "the expression stops short", f"Write {expected}")
        self._fail(token, f"unexpected {spelling.quoted(token.text)}", f"Write {expected}")

    def _fail(self, token: Token, cause: str, remedy: str) -> NoReturn:
        self.text.fail(token, cause, remedy)
