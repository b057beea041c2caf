"""A function as an expression that parses back, or as LaTeX; and its variables' symbols."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from relumax.core.errors import InputError
from relumax.core.function import Function, joined
from relumax.core.notation import is_natural, sum_text, summands, unused_letter
from relumax.core.rational import ONE, Form, Q, scale

_DEEPEST = 8  # brackets in one another; a deeper part gets a name, so that people can read it
_MOST_TYPESET = 2000  # coefficients; a notebook takes seconds to typeset more
_INDEXED = re.compile(r"(?P<letter>[a-zA-Zα-ξπρσ-ω])(_?(?P<index>[0-9]+))?")  # noqa: RUF001
_ACCENTED = "àáâãäçèéêëìíîïñòóôõöùúûüßÀÁÂÄÇÈÉÊÑÖÜ"  # pdflatex sets these without a package


def latex_number(value: Q) -> str:
    if value.denominator == 1:
        return str(value)
    return rf"\tfrac{{{value.numerator}}}{{{value.denominator}}}"


def latex_symbols(variables: Sequence[str]) -> list[str]:
    """Distinct names get distinct symbols: beside x1, the name x_1 is set as a word."""
    symbols = []
    for name in variables:
        found = _INDEXED.fullmatch(name)
        if found and not ("_" in name and name.replace("_", "") in variables):
            index = f"_{{{found['index']}}}" if found["index"] else ""
            symbols.append(_latex_character(found["letter"]).rstrip() + index)
        else:
            symbols.append(rf"\mathit{{{''.join(map(_latex_character, name))}}}")
    return symbols


def _latex_character(character: str) -> str:
    if re.fullmatch(r"[a-zA-Z0-9()\[\]/.,:+-]", character):
        return character
    if character in "_ ":
        return "\\" + character
    if _INDEXED.fullmatch(character):
        return f"\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')} "
    if character in _ACCENTED:
        return rf"\textit{{{character}}}"
    return rf"\langle {ord(character):04X}\rangle "


@dataclass(frozen=True)
class _Style:
    """Each text is a template."""

    number: Callable[[Q], str]
    times: str
    maximum: str
    minimum: str
    absolute: str
    part: str


_PLAIN = _Style(str, "*", "max({})", "min({})", "abs({})", "{}{}")
_LATEX = _Style(latex_number, r"\,", r"\max({})", r"\min({})", r"\left|{}\right|", "{}_{{{}}}")


def expression(function: Function) -> str:
    """Comments give the variables where the expression alone would not."""
    variables = function.variables
    stand_in = _new_stem("v", variables)
    names = [name if _is_read(name) else f"{stand_in}{k}" for k, name in enumerate(variables, 1)]
    function = joined([function])
    text = "; ".join(_lines(function, names, _PLAIN))
    read = _readers(function)
    are_evident = all(read[k] and re.fullmatch(r"[a-z][0-9]*", n) for k, n in enumerate(names))
    if not (are_evident and is_natural(names)):
        text += f"  # variables: {', '.join(names)}"
    true_names = {name: true for name, true in zip(names, variables, strict=True) if name != true}
    return f"{text}\n# names: {json.dumps(true_names)}" if true_names else text


def latex(function: Function) -> str | None:
    """None if it is too long to show."""
    function = joined([function])
    if _readers(function).total() > _MOST_TYPESET:
        return None
    lines = _lines(function, latex_symbols(function.variables), _LATEX)
    if len(lines) == 1:
        return f"${lines[0]}$"
    return "$\\begin{aligned}&" + r" \\ &".join(lines) + "\\end{aligned}$"


def _is_read(name: str) -> bool:
    """Whether the parser takes it for a variable. It has words of its own, such as max."""
    if not name.isidentifier():
        return False
    other = "y" if name == "x" else "x"
    try:
        found = Function.parse(f"{name} - max({other}, 2*{name})  # variables: {name}, {other}")
    except InputError:
        return False
    return found.variables == (name, other)


def _new_stem(letter: str, variables: Sequence[str]) -> str:
    longest = max(map(len, variables))
    return unused_letter(letter + letter.upper(), variables, letter * (longest + 1))


def _is_absolute(gate: Sequence[Form]) -> bool:
    return len(gate) == 2 and gate[0] == scale(gate[1], -ONE)


def _readers(function: Function) -> Counter[int]:
    """How often each node is written."""
    forms = list(function.outputs)
    for gate in function.gates:
        forms += gate[:1] if _is_absolute(gate) else gate
    return Counter(node for form in forms for node in form)


def _lines(function: Function, names: Sequence[str], style: _Style) -> list[str]:
    """A definition for each part that is shared or deep, and then the outputs."""
    stem, readers = _new_stem("t", function.variables), _readers(function)
    texts = dict(enumerate(names))
    minima: set[int] = set()  # the text of these nodes stands for their negative
    depths: Counter[int] = Counter()
    lines: list[str] = []

    def signed(form: Form) -> list[tuple[Q, str]]:
        return summands({node: -c if node in minima else c for node, c in form.items()}, texts)

    def total(form: Form) -> str:
        return sum_text(signed(form), number=style.number, times=style.times)

    for node, gate in enumerate(function.gates, function.dimension):
        signs = [1 if c > 0 else -1 for form in gate for c, text in signed(form) if text]
        if _is_absolute(gate):
            texts[node] = style.absolute.format(total(gate[0]))
        elif sum(signs) < 0:
            texts[node] = style.minimum.format(", ".join(total(scale(f, -ONE)) for f in gate))
            minima.add(node)
        else:
            texts[node] = style.maximum.format(", ".join(map(total, gate)))
        depths[node] = 1 + max(depths[inner] for form in gate for inner in form)
        if readers[node] > 1 or depths[node] > _DEEPEST:
            name = style.part.format(stem, len(lines) + 1)
            lines.append(f"{name} := {texts[node]}")
            texts[node], depths[node] = name, 0
    return [*lines, *map(total, function.outputs)]
