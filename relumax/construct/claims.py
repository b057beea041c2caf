"""Claims 4 to 7 of the paper as equations, in the text that `prove` reads.

T_{a,b} is the maximum of a items max(., .) + max(., .) and b plain items. Nothing here is trusted:
an equation is only written down, and the prover knows it by its text alone.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from relumax.core.equation_2 import TERMS, PaperTerm, halved
from relumax.core.errors import InputError, Refusal
from relumax.core.rational import ONE, Form

MAX_A, MAX_B = 9, 29
"""Enough for each step of Claim 6 up to n = 3, which leads from T_{0,29} to T_{9,2}."""
MAX_CHAIN = 3
"""Uses of Claim 5 in one equation. Three make 729 terms, and each further one nine times that."""
_COLUMNS = 80


@dataclass(frozen=True)
class PaperText:
    title: str
    inputs: int
    text: str


@dataclass(frozen=True)
class _Term:
    """A sign times T_{a,b} of linear forms: four for each of the a items, then the plain ones."""

    a: int
    b: int
    arguments: tuple[Form, ...]
    name: str = ""
    sign: int = +1

    def __str__(self) -> str:
        return f"T{self.a}_{self.b}({', '.join(map(_form_text, self.arguments))})"

    @property
    def title(self) -> str:
        return f"T_{{{self.a},{self.b}}}"

    @property
    def definition(self) -> str:
        parameters = ", ".join(f"u{i + 1}" for i in range(len(self.arguments)))
        return f"T{self.a}_{self.b}({parameters}) = max({', '.join(self.items('u'))})"

    def items(self, letter: str) -> Iterator[str]:
        for first in range(1, 4 * self.a, 4):
            u1, u2, u3, u4 = (f"{letter}{i}" for i in range(first, first + 4))
            yield f"max({u1}, {u2}) + max({u3}, {u4})"
        for i in range(4 * self.a, len(self.arguments)):
            yield f"{letter}{i + 1}"

    def nine_terms(self) -> Iterator["_Term"]:
        """Equation (2), halved, on the last four plain items; x5 stands for all the other items.

        Q and the R have no sum of two maxima, so they get the paper's max(., .) + max(0, 0).
        """
        summed, others = self.arguments[: 4 * self.a], self.arguments[4 * self.a : -4]
        x = self.arguments[-4:]
        for part in TERMS:
            new = [halved(each, x) for maximum in part.maxima for each in maximum]
            if part.plain:
                plain = halved(part.plain, x)
            else:  # Q has no plain item, so its maximum gives one up
                first, plain = new
                new = [first, first]
            arguments = (*summed, *new, *[{}] * (4 - len(new)), plain, *others)
            path = f"{self.name}_{part.name}" if self.name else part.name
            yield _Term(self.a + 1, self.b - 3, arguments, path, self.sign * part.sign)


def term(a: int, b: int) -> PaperText:
    """T_{a,b} itself."""
    if a == b == 0:
        raise InputError("T_{0,0} is the maximum of nothing.\nGive --a or --b of at least 1.")
    whole = _of_inputs(a, b)
    return _text(whole.title, whole, [whole.definition, str(whole)])


def claim_4(a: int, b: int) -> PaperText:
    """Equation (2) is the maximum of five. It has no sizes to choose."""
    lines = [f"{part.name} = {part.text}" for part in TERMS]
    lines += [f"M = 0.5 ({_signed_names(TERMS)})", "max(x1, x2, x3, x4, x5) = M"]
    return _text("Claim 4: M, of equation (2), is the max of 5", _of_inputs(0, 5), lines)


def claim_5(a: int, b: int) -> PaperText:
    """T_{a,b+4} by equation (2), with each of the nine terms as twice a T_{a+1,b+1}."""
    return _expansion("Claim 5", _of_inputs(a, b + 4), uses=1, inner="2 ", outer="0.5 ")


def claim_6(a: int, b: int) -> PaperText:
    """T_{0,3a+b} as 9^a terms T_{a,b}, by Claim 5 a times. The paper has a = 3^(n-1), b = 2."""
    if a < 1 or b < 1:
        raise InputError("Claim 5 leaves an item of each kind.\nGive --a and --b of at least 1.")
    if a > MAX_CHAIN:
        cause = f"--a {a} makes 9^{a} terms, and the limit for Claim 6 is --a {MAX_CHAIN}"
        raise Refusal("too large", cause, "Take its steps one at a time, with claim5.")
    return _expansion("Claim 6", _of_inputs(0, 3 * a + b), uses=a)


def claim_7(a: int, b: int) -> PaperText:
    """T_{a,b} as T_{0,a+b} of b inputs and of a values that one layer computes."""
    whole, outer = _of_inputs(a, b), _of_inputs(0, a + b)
    if a < 1:
        raise InputError(f"{whole.title} has no sum for a first layer to compute.\nGive --a 1.")
    items = list(whole.items("x"))
    values = [f"y{i + 1}" for i in range(a)]
    lines = [whole.definition, outer.definition]
    lines += [f"{value} = {item}" for value, item in zip(values, items[:a], strict=True)]
    lines.append(f"{whole} = T0_{a + b}({', '.join(values + items[a:])})")
    return _text(f"Claim 7: {whole.title} is one layer and then {outer.title}", whole, lines)


_TEXTS = {"term": term, "claim4": claim_4, "claim5": claim_5, "claim6": claim_6, "claim7": claim_7}


def paper_text(name: str, a: int = 0, b: int = 0) -> PaperText:
    if a > MAX_A or b > MAX_B:
        remedy = f"Stay within --a {MAX_A} and --b {MAX_B}."
        raise Refusal("too large", f"got --a {a} and --b {b}", remedy)
    return _TEXTS[name](a, b)


def _expansion(claim: str, whole: _Term, uses: int, inner: str = "", outer: str = "") -> PaperText:
    """After so many uses of Claim 5. The factors of each term and of their sum cancel."""
    parts = [whole]
    for _ in range(uses):
        parts = [part for earlier in parts for part in earlier.nine_terms()]
    lines = [whole.definition, parts[0].definition]
    lines += [f"{part.name} = {inner}{part}" for part in parts]
    lines.append(f"{whole} = {outer}({_signed_names(parts)})")
    return _text(f"{claim}: {whole.title} from {len(parts)} terms {parts[0].title}", whole, lines)


def _of_inputs(a: int, b: int) -> _Term:
    return _Term(a, b, tuple({i: ONE} for i in range(4 * a + b)))


def _form_text(form: Form) -> str:
    """Every coefficient here is 1 over a power of two."""
    shares = [f"x{i + 1}" if c == 1 else f"x{i + 1}/{1 / c}" for i, c in sorted(form.items())]
    return " + ".join(shares) or "0"


def _signed_names(parts: Sequence[_Term | PaperTerm]) -> str:
    signed = (f"{'+' if part.sign > 0 else '-'} {part.name}" for part in parts)
    return " ".join(signed).removeprefix("+ ")


def _text(title: str, whole: _Term, lines: Sequence[str]) -> PaperText:
    """A line goes on only after a comma or a sign, so its other spaces are held together."""
    text = ""
    for line in lines:
        held = re.sub(r"(?<![,+-]) ", "\N{NO-BREAK SPACE}", line)
        text += textwrap.fill(held, _COLUMNS, subsequent_indent="    ") + "\n"
    return PaperText(title, len(whole.arguments), text.replace("\N{NO-BREAK SPACE}", " "))
