"""Claims 4 to 7 of the paper as equations, in the text that `prove` reads.

T_{a,b} is the maximum of a items max(., .) + max(., .) and b plain items. Nothing here is trusted:
an equation is only written down, and the prover knows it by its text alone.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from relumax.core import files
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
    """A sign times T_{a,b} of linear forms."""

    name: str
    sign: int
    summed: tuple[Form, ...]
    """Four for each of the a items."""
    plain: tuple[Form, ...]

    @property
    def a(self) -> int:
        return len(self.summed) // 4

    @property
    def b(self) -> int:
        return len(self.plain)


def term(a: int, b: int) -> PaperText:
    """T_{a,b} itself."""
    _check_size(a, b)
    return _paper_text(_title(a, b), 4 * a + b, [_definition(a, b), _call(_of_inputs(a, b))])


def claim_4() -> PaperText:
    """Equation (2) is the maximum of five."""
    lines = [
        *(f"{part.name} = {part.text}" for part in TERMS),
        f"M = 0.5 ({_signed_names(TERMS)})",
        "max(x1, x2, x3, x4, x5) = M",
    ]
    return _paper_text("Claim 4: M, of equation (2), is the max of 5", 5, lines)


def claim_5(a: int, b: int) -> PaperText:
    """T_{a,b+4} by equation (2), with each of the nine terms as twice a T_{a+1,b+1}."""
    _check_limits(a, b)
    whole = _of_inputs(a, b + 4)
    nine = _nine_terms(whole)
    lines = [
        _definition(a, b + 4),
        _definition(a + 1, b + 1),
        *(f"{part.name} = 2 {_call(part)}" for part in nine),
        f"{_call(whole)} = 0.5 ({_signed_names(nine)})",
    ]
    title = f"Claim 5: {_title(a, b + 4)} from 9 terms {_title(a + 1, b + 1)}"
    return _paper_text(title, 4 * a + b + 4, lines)


def claim_6(a: int, b: int) -> PaperText:
    """T_{0,3a+b} as 9^a terms T_{a,b}, by Claim 5 a times. The paper has a = 3^(n-1), b = 2."""
    if a < 1 or b < 1:
        raise InputError(
            f"Claim 5 cannot lead to {_title(a, b)}: it always leaves an item of each kind.\n"
            "Give --a and --b of at least 1."
        )
    if a > MAX_CHAIN:
        raise Refusal(
            "too large",
            f"--a {a} makes 9^{a} terms, and the limit for Claim 6 is --a {MAX_CHAIN}",
            "Take its steps one at a time, with claim5.",
        )
    _check_limits(a, b)
    whole = _of_inputs(0, 3 * a + b)
    parts = [whole]
    for _ in range(a):
        parts = [part for earlier in parts for part in _nine_terms(earlier)]
    lines = [
        _definition(0, whole.b),
        _definition(a, b),
        *(f"{part.name} = {_call(part)}" for part in parts),
        f"{_call(whole)} = ({_signed_names(parts)})",
    ]
    title = f"Claim 6: {_title(0, whole.b)} from {len(parts)} terms {_title(a, b)}"
    return _paper_text(title, whole.b, lines)


def claim_7(a: int, b: int) -> PaperText:
    """T_{a,b} as T_{0,a+b} of b inputs and of a values that one layer computes."""
    _check_size(a, b)
    if a < 1:
        raise InputError(f"{_title(a, b)} has no sum for a first layer to compute.\nGive --a 1.")
    values = [f"y{i + 1}" for i in range(a)]
    items = list(_items(a, b, "x"))
    lines = [
        _definition(a, b),
        _definition(0, a + b),
        *(f"{value} = {item}" for value, item in zip(values, items[:a], strict=True)),
        f"{_call(_of_inputs(a, b))} = {_name(0, a + b)}({', '.join([*values, *items[a:]])})",
    ]
    title = f"Claim 7: {_title(a, b)} is one layer and then {_title(0, a + b)}"
    return _paper_text(title, 4 * a + b, lines)


_TEXTS: dict[str, Callable[..., PaperText]] = {
    "term": term,
    "claim4": claim_4,
    "claim5": claim_5,
    "claim6": claim_6,
    "claim7": claim_7,
}


def write_claim(name: str, out: Path | None, **sizes: int) -> PaperText:
    """One of the above, which is also written to `out` if that is given."""
    found = _TEXTS[name](**sizes)
    if out:
        files.extension(out, [".txt"], "write")
        files.write_text(out, found.text)
    return found


def _nine_terms(whole: _Term) -> list[_Term]:
    """Equation (2), halved, on the last four plain items; x5 stands for all the other items.

    Q and the R have no sum of two maxima, so they get the paper's max(., .) + max(0, 0).
    """
    others, x = whole.plain[:-4], whole.plain[-4:]
    parts = []
    for part in TERMS:
        arguments = [halved(each, x) for maximum in part.maxima for each in maximum]
        if part.plain:
            plain = halved(part.plain, x)
        else:  # Q has no plain item, so its maximum gives one up
            first, plain = arguments
            arguments = [first, first]
        summed = (*whole.summed, *arguments, *[{}] * (4 - len(arguments)))
        path = f"{whole.name}_{part.name}" if whole.name else part.name
        parts.append(_Term(path, whole.sign * part.sign, summed, (plain, *others)))
    return parts


def _of_inputs(a: int, b: int) -> _Term:
    inputs = tuple({i: ONE} for i in range(4 * a + b))
    return _Term("", +1, inputs[: 4 * a], inputs[4 * a :])


def _check_limits(a: int, b: int) -> None:
    if a > MAX_A or b > MAX_B:
        raise Refusal(
            "too large", f"got --a {a} and --b {b}", f"Stay within --a {MAX_A} and --b {MAX_B}."
        )


def _check_size(a: int, b: int) -> None:
    _check_limits(a, b)
    if a == b == 0:
        raise InputError("T_{0,0} is the maximum of nothing.\nGive --a or --b of at least 1.")


def _title(a: int, b: int) -> str:
    return f"T_{{{a},{b}}}"


def _name(a: int, b: int) -> str:
    return f"T{a}_{b}"


def _items(a: int, b: int, letter: str) -> Iterator[str]:
    for first in range(1, 4 * a, 4):
        u1, u2, u3, u4 = (f"{letter}{i}" for i in range(first, first + 4))
        yield f"max({u1}, {u2}) + max({u3}, {u4})"
    for i in range(4 * a, 4 * a + b):
        yield f"{letter}{i + 1}"


def _definition(a: int, b: int) -> str:
    parameters = ", ".join(f"u{i + 1}" for i in range(4 * a + b))
    return f"{_name(a, b)}({parameters}) = max({', '.join(_items(a, b, 'u'))})"


def _call(part: _Term) -> str:
    arguments = ", ".join(map(_form_text, (*part.summed, *part.plain)))
    return f"{_name(part.a, part.b)}({arguments})"


def _form_text(form: Form) -> str:
    """Every coefficient here is 1 over a power of two."""
    shares = [f"x{i + 1}" if c == 1 else f"x{i + 1}/{1 / c}" for i, c in sorted(form.items())]
    return " + ".join(shares) or "0"


def _signed_names(parts: Sequence[_Term | PaperTerm]) -> str:
    signed = (f"{'+' if part.sign > 0 else '-'} {part.name}" for part in parts)
    return " ".join(signed).removeprefix("+ ")


def _paper_text(title: str, inputs: int, lines: Sequence[str]) -> PaperText:
    return PaperText(title, inputs, "".join(f"{_wrapped(line)}\n" for line in lines))


def _wrapped(line: str) -> str:
    """A line may break only within brackets, so the spaces outside them are held together."""
    held, depth = [], 0
    for character in line:
        depth += {"(": 1, ")": -1}.get(character, 0)
        held.append("\N{NO-BREAK SPACE}" if character == " " and depth == 0 else character)
    text = textwrap.fill("".join(held), _COLUMNS, subsequent_indent="    ", break_on_hyphens=False)
    return text.replace("\N{NO-BREAK SPACE}", " ")
