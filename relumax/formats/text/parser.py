"""The grammar: from the tokens of a text to a tree for each of its lines.

Nothing is known here about what a name means.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NoReturn

from relumax.formats.text import lexer, spelling
from relumax.formats.text.language import builtin
from relumax.formats.text.lexer import BINDERS, CLOSING, OPENING
from relumax.formats.text.phrases import DOTS, RELATIONS, Phrase, Text

MAX_NESTING = 100
_LATTICE = {"\N{LOGICAL OR}": "max", "\N{LOGICAL AND}": "min"}
_SET_WORDS = "in", "notin", "subseteq", "setminus"
_CONDITION_SIGNS = *RELATIONS, "!=", "in", "notin", "subseteq", ",", ":", "for"
_OPERAND_ENDS = *CLOSING, "!", "^+"
_CONDITIONS = "conditions"
_DIGITS = re.compile("[0-9]+")


class Parser:
    def __init__(self, text: Text) -> None:
        self._tokens = list(lexer.tokens(text))
        self._closing_bars = _closing_bars(self._tokens)
        self._tokens.reverse()  # those still to be read, with the next one last
        self._around = [""]
        """The brackets, bars and conditions that are open, the innermost last."""
        self._open_sum: Phrase | None = None
        """A typeset sum that has just ended at a + or -, and might have gone on."""

    def lines(self) -> Iterator[Phrase]:
        while self._next.kind != "end":
            first = self._next
            parts = [] if first.text in (";", ",", ".") else [self._sum()]
            while parts and (sign := self._take(*RELATIONS)):
                parts += [sign, self._sum()]
            self._take(",", ".")  # it ends a sentence
            if self._next.kind != "end" and not self._take(";"):
                self._unexpected("an operator, or ; before another output")
            if parts:
                yield first.here("chain", parts=parts)

    def _sum(self) -> Phrase:
        first = self._next
        terms = [_negated(self._minus(), self._product())]
        signs = []
        while self._next.text in ("+", "-", *_LATTICE):
            signs.append(self._take(*_LATTICE) or self._next)
            open_sum, self._open_sum = self._open_sum, None
            terms.append(_negated(self._minus(), self._product()))
            if open_sum and all(phrase.kind != "binder" for phrase in terms[-1].walk()):
                _refuse_two_scopes(open_sum, signs[-1].text)
        lattice = next((sign for sign in signs if sign.text in _LATTICE), None)
        if not lattice:
            return first.here("sum", parts=terms) if signs else terms[0]
        # Authors rank these signs differently among the others, so they stand alone.
        has_arithmetic = terms[0].kind == "-" or any(t.unsigned.kind == "product" for t in terms)
        if has_arithmetic or any(sign.text != lattice.text for sign in signs):
            remedy = f"Write it like (a {lattice.text} b) + c, or like a {lattice.text} (b + c)"
            lattice.fail("this may bind before the operation beside it, or after", remedy)
        return first.here(_LATTICE[lattice.text], parts=terms)

    def _minus(self) -> Phrase | None:
        """What is left of a run of signs."""
        minus = None
        while sign := self._take("+", "-"):
            if sign.text == "-":
                minus = None if minus else sign
        return minus

    def _product(self) -> Phrase:
        parts = [self._factor()]
        while sign := self._take("*", "/") or self._implied():
            parts += [sign, _negated(self._minus(), self._factor())]
        return parts[0].here("product", parts=parts) if parts[1:] else parts[0]

    def _implied(self) -> Phrase | None:
        """The sign that is left out before the next token, if that starts another factor."""
        token = self._next
        if token.text == "|":
            # Among bars, this one opens only if others are left to close them all, as in |2|x||.
            is_spare = self._closing_bars[len(self._tokens) - 2] > self._around.count("|")
            opens = self._around[-1] != "|" or (is_spare and _is_operand(self._tokens[-2]))
            return token.here("implied", "|") if opens else None
        is_keyword = token.text == "for" or (token.text in _SET_WORDS and self._is_in_conditions)
        starts = token.kind == "name" or token.text in ("(", "[", DOTS)
        return token.here("implied") if starts and not is_keyword else None

    def _factor(self) -> Phrase:
        factor = self._atom()
        while sign := self._take("^+", "!", "^"):
            if sign.text == self._next.text == "!":
                sign.fail("this may be a double factorial, or two", "Write (n!)!, or a product")
            exponent = [self._exponent(sign)] if sign.text == "^" else []
            factor = sign.here(sign.text, parts=[factor, *exponent])
        return factor

    def _exponent(self, sign: Phrase) -> Phrase:
        """A typeset one ends with its group, so 2^{n}! is the factorial of a power."""
        if sign.source.is_latex and sign.source.plain[sign.at] == "^":
            exponent = self._bracket()
            is_unclear = self._next.text == "^"
        else:
            exponent = _negated(self._minus(), self._factor())
            last = exponent.unsigned
            is_unclear = last.kind in ("!", "^+") and last.parts[0].kind != "applied"
        if is_unclear:
            sign.fail("the next sign may act on the exponent, or on the power", "Add brackets")
        return exponent

    def _atom(self) -> Phrase:
        token = self._next
        if token.text in OPENING:
            return self._bracket()
        if token.text == "|":
            self._enter()
            inside = token.here("bracket", "(", [self._sum()])
            if not self._take("|"):
                self._unexpected("an operator or |; where bars are unclear, use abs(...)")
            self._around.pop()
            return token.here("applied", parts=[token.here("sign", "abs"), inside])
        if not (_is_operand(token) or token.text == DOTS):
            self._unexpected("a number, a variable or (")
        self._tokens.pop()
        return self._named(token) if token.kind == "name" else token

    def _named(self, name: Phrase) -> Phrase:
        if self._take("_"):
            if name.text in BINDERS:
                return self._typeset_binder(name)
            indices = self._bracket().parts
            is_rank = len(indices) == 1 and indices[0].text in ("(", "[")
            name = name.here("rank" if is_rank else "subscript", name.text, indices)
        elif self._next.text in ("(", "[") and re.fullmatch("[^_]+_", name.text):
            name = name.here("rank", name.text[:-1], [self._bracket()])
        elif self._next.text == "[" and not name.source.is_latex:
            name = name.here("subscript", name.text, self._bracket().parts)
        if self._next.text not in OPENING:
            return name
        bracket = self._bracket(name)
        if bracket.parts and bracket.parts[-1].kind == "chain":
            *terms, conditions = bracket.parts
            return _binder(name, conditions, bracket.holding(terms))
        return name.here("applied", parts=[name, bracket])

    def _bracket(self, function: Phrase | None = None) -> Phrase:
        """After sum, max or min, its last item may be conditions."""
        opening = self._enter()
        item = self._set if self._is_in_conditions else self._sum
        items = [] if self._next.text in CLOSING else [item()]
        commas = []
        while comma := self._take(","):
            commas.append(comma)
            items.append(item())
        if function and function.name in BINDERS and self._take("for", ":"):
            items.append(self._conditions())
        self._leave(opening)
        if function:
            known = builtin(function.text, is_called=True)
            _check_commas(commas, items, is_counted=not known or bool(known.arguments))
        return opening.here("bracket", opening.text, items)

    def _typeset_binder(self, name: Phrase) -> Phrase:
        """Its body is one term: it ends at the next + or -."""
        opening = self._enter()
        conditions = self._conditions()
        self._leave(opening)
        if self._take("^"):
            signs = [sign.text for sign in conditions.signs]
            if signs[-1:] != ["="] or signs.count("=") > 1:
                name.fail("an upper limit needs a start", "Write it like _{i=1}^{n}")
            *before, start = conditions.parts
            limits = start.here("..", parts=[start, self._bracket()])
            conditions = conditions.holding([*before, limits])
        body = _negated(self._minus(), self._product())
        if self._next.text in _LATTICE:
            _refuse_two_scopes(name, self._next.text)
        is_closed = (body.parts[0] if body.kind == "^+" else body).kind == "bracket"
        if name.text == "sum" and self._next.text in ("+", "-") and not is_closed:
            self._open_sum = name
        is_list = body.kind == "bracket" and body.text != "["
        return _binder(name, conditions, body if is_list else body.here("bracket", parts=[body]))

    def _conditions(self) -> Phrase:
        self._around.append(_CONDITIONS)
        parts = [self._set()]
        while sign := self._take(*_CONDITION_SIGNS):
            parts += [sign, self._set()]
        self._around.pop()
        return parts[0].here("chain", parts=parts)

    def _set(self) -> Phrase:
        whole = self._range()
        while sign := self._take("setminus"):
            whole = sign.here("setminus", parts=[whole, self._range()])
        return whole

    def _range(self) -> Phrase:
        """Such as 1..n, or 1, ..., n, whose text is the dots."""
        start = self._sum()
        if [token.text for token in self._tokens[-3:]] == [",", DOTS, ","]:
            self._tokens[-3:] = [self._tokens[-2].here("sign", DOTS)]
        sign = self._take("..", DOTS)
        return sign.here("..", sign.text, [start, self._sum()]) if sign else start

    @property
    def _next(self) -> Phrase:
        return self._tokens[-1]

    @property
    def _is_in_conditions(self) -> bool:
        return _CONDITIONS in self._around

    def _take(self, *texts: str) -> Phrase | None:
        return self._tokens.pop() if self._tokens[-1].text in texts else None

    def _enter(self) -> Phrase:
        opening = self._take(*OPENING, "|") or self._unexpected("(")
        if len(self._around) > MAX_NESTING:
            opening.fail(f"brackets nest deeper than the limit of {MAX_NESTING}", "Flatten it")
        self._around.append(opening.text)
        return opening

    def _leave(self, opening: Phrase) -> None:
        closing = OPENING.get(opening.text, ")")
        if self._next.text in ("", ";", *CLOSING) and self._next.text != closing:
            opening.fail("this bracket is not closed", f"Write {closing}")
        if not self._take(closing):
            self._unexpected(f"an operator, a comma or {closing}")
        self._around.pop()

    def _unexpected(self, expected: str) -> NoReturn:
        if self._next.kind == "end":
            self._next.fail("the expression stops short", f"Write {expected}")
        self._next.fail(f"unexpected {spelling.quoted(self._next.text)}", f"Write {expected}")


def _negated(minus: Phrase | None, phrase: Phrase) -> Phrase:
    return minus.here("-", parts=[phrase]) if minus else phrase


def _is_operand(token: Phrase) -> bool:
    return token.kind in ("name", "number") or token.text == "("


def _closing_bars(tokens: list[Phrase]) -> list[int]:
    """For each number of tokens before the end, how many earlier bars of their line they can close.
    A lone bar between two operands counts as opening, if another is left to close it."""
    changes = []
    follows_operand = False
    for before, token, after in zip([tokens[-1], *tokens], tokens, tokens[1:], strict=False):
        if token.text == "|":
            is_between = _is_operand(after) and before.text != "|"
            changes.append(1 if follows_operand and not is_between else -1)
        else:
            follows_operand = token.kind in ("name", "number") or token.text in _OPERAND_ENDS
            changes.append(-len(tokens) if token.text == ";" else 0)
    return list(accumulate(reversed(changes), lambda count, more: max(count + more, 0), initial=0))


def _binder(name: Phrase, conditions: Phrase, terms: Phrase) -> Phrase:
    if name.text == "sum" and len(terms.parts) != 1:
        terms.fail("a sum takes one term", "Join them with +")
    return name.here("binder", name.text, [conditions, *terms.parts])


def _refuse_two_scopes(binder: Phrase, sign: str) -> NoReturn:
    remedy = f"Write (\\{binder.text} a) {sign} b, or \\{binder.text} (a {sign} b)"
    binder.fail(f"this {binder.text} may end at the next {sign}, or go on", remedy)


def _check_commas(commas: list[Phrase], items: list[Phrase], is_counted: bool) -> None:
    """Between digits, a comma may have been meant as a decimal or thousands mark."""
    has_spaces = any(comma.source.plain.startswith(", ", comma.at) for comma in commas)
    # One comma must part the arguments, and so must all of a fixed number.
    has_spare = len(commas) > 1 and not is_counted
    for comma, before in zip(commas, items, strict=False):
        while before.parts:
            before = before.parts[-1]
        after = _DIGITS.match(comma.source.plain, comma.at + 1)
        if not (after and before.text.isdecimal() and before.at + len(before.text) == comma.at):
            continue
        is_padded = len(after[0]) > 1 and after[0].startswith("0")
        if is_padded or (has_spare and (has_spaces or len(after[0]) == 3)):
            cause = "this comma may be part of a number, or stand between two arguments"
            before.fail(cause, "Write the number like 0.5 or 1000, or put a space after the comma")
