"""A small network or an identity as a formula: a LaTeX document that needs only amsmath."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from relumax import checker
from relumax.core import pair_form
from relumax.core.errors import Refusal
from relumax.core.identity import Combination, Identity
from relumax.core.network import Network
from relumax.core.notation import summands
from relumax.core.rational import CONSTANT, Form, Q
from relumax.formats.statement import identity_json
from relumax.formats.storage import Storage, Written

MAX_NEURONS = 500  # each takes a line or more, so this is already a dozen pages
MAX_TERMS = 2500  # of an identity; LaTeX holds all their lines in memory at once
_WRITTEN_OUT = 100  # hinges; more are printed by orbits, since they would fill several pages
_HEAD = r"""\documentclass{article}
\usepackage{amsmath}
\DeclareMathOperator{\relu}{ReLU}
\allowdisplaybreaks
\begin{document}
"""

# Widths are in points, for Computer Modern at 10 pt, and rounded up.
_LINE = 335  # the text is 345 wide
_INDENT = 20  # \qquad
_WIDTHS = {
    r"\relu": 29,
    r"\max": 21,
    r"\dots": 16,
    "+": 12.5,
    "-": 12.5,
    "=": 13.5,
    "m": 9,
    "S": 7,
}
_DIGIT = 5
_CHARACTER = 6  # any other
_SCRIPT_CHARACTER = 4
_AROUND_SCRIPT = 0.5
_AROUND_FRACTION = 2.5
_SYMBOL = re.compile(
    r"\\tfrac\{(?P<above>\d+)\}\{(?P<below>\d+)\}|[_^]\{(?P<script>[^}]*)\}|\\big[lr]|\\[a-z]+|\S"
)


def write(network: Network, path: Path, storage: Storage) -> Written:
    """In the m_ij if two layers stand on comparisons of pairs, and otherwise neuron by neuron."""
    if network.depth == 2 and network.neurons <= MAX_TERMS:
        with suppress(pair_form.NoPairForm):
            identity = pair_form.of_network(network)
            doubts = _doubts(identity)
            path.write_text(compact_document(identity, is_proved=not doubts), encoding="utf-8")
            return Written(network, notes=doubts)
    if network.inputs + network.neurons + network.outputs > MAX_NEURONS:
        cause = f"a formula is limited to {MAX_NEURONS} inputs, neurons and outputs together"
        raise Refusal("too large", cause, "Write .json, which is exact at any size.")
    network = network.undivided().collapsed()
    path.write_text(_document("", _equations(network)), encoding="utf-8")
    return Written(network)


def _doubts(identity: Identity) -> tuple[str, ...]:
    """Why the formula may not end in "= max"; nothing once that is proved."""
    head = {"format": checker.FORMAT, "version": checker.VERSION}
    statement = identity_json(identity, identity.hinges())
    try:
        checker.Checker(Q).check({**head, **statement, "steps": [{"step": "orders"}]})
    except checker.Rejected:
        return ('The formula does not end in "= max": it is not max.',)
    return ()


def _document(introduction: str, equations: list[str]) -> str:
    body = " \\\\\n".join(equations)
    return f"{_HEAD}{introduction}\\begin{{align*}}\n{body}\n\\end{{align*}}\n\\end{{document}}\n"


def compact_document(identity: Identity, *, is_proved: bool) -> str:
    """The formula in the m_ij. It ends in "= max" if the caller has proved that."""
    by_orbits = bool(identity.generators) and identity.hinge_count > _WRITTEN_OUT
    if by_orbits:
        hinges = [(orbit.weight, orbit.of) for orbit in identity.orbits]
        brackets = r"S\bigl(", r"\bigr)"
    else:
        hinges = list(identity.hinges())
        brackets = (r"\bigl|", r"\bigr|") if identity.generators else (r"\relu\bigl(", r"\bigr)")
    if len(hinges) > MAX_TERMS:
        cause = f"the formula has {len(hinges):,} terms, over the limit of {MAX_TERMS:,}"
        raise Refusal("too large", cause, "Write .json, which is exact at any size.")

    parts = _in_pairs(identity.linear)
    for weight, of in hinges:
        parts += _hinge(weight, of, *brackets)
    if is_proved:
        arguments = r"x_{0}, x_{1}"
        if identity.n > 2:
            arguments = rf"x_{{0}}, \dots, x_{{{identity.n - 1}}}"
        equations = ["&" + _broken(_as_sum(parts)), rf"&= \max({arguments})"]
    else:
        equations = ["y &" + _broken(_enclosed("= ", _as_sum(parts), ""), _LINE - _width("y"))]
    introduction = "\\noindent\n"
    if by_orbits:
        introduction += _about_orbits(identity)
    introduction += f"With $m_{{ij}} = \\max(x_i, x_j)$ for $0 \\le i < j \\le {identity.n - 1}$,\n"
    return _document(introduction, equations)


def _about_orbits(identity: Identity) -> str:
    generators = "".join(
        f"$({', '.join(map(str, generator))})$\\\\\n" for generator in identity.generators
    )
    return (
        "Let $S(v)$ be the sum of $|w|$ over the distinct images $w$ of $v$, where $w$ and $-w$\n"
        "count once, under the group that these permutations of the indices generate.\n"
        "Each lists the images of $0$, $1$ and so on.\n"
        f"\\begin{{center}}\n{generators}\\end{{center}}\n"
    )


def _in_pairs(combination: Combination) -> list[str]:
    return _signed((c, f"x_{{{i}}}" if i == j else f"m_{{{i}{j}}}") for (i, j), c in combination)


def _hinge(weight: Q, of: Combination, opening: str, closing: str) -> list[str]:
    """The parts between which a line may break: none inside a hinge that fits on one."""
    if not weight:
        return []
    (start,) = _signed([(weight, opening)])
    plus_first = tuple(sorted(of, key=lambda entry: entry[1] < 0))
    parts = _enclosed(start, _as_sum(_in_pairs(plus_first)), closing)
    whole = " ".join(parts)
    return [whole] if _width(whole) <= _LINE - _INDENT - _width("y") else parts


def _equations(network: Network) -> list[str]:
    sides = list(_sides(network))
    room = _LINE - max(_width(left) for left, _ in sides)
    return [f"{left} &{_broken(right, room)}" for left, right in sides]


def _sides(network: Network) -> Iterator[tuple[str, list[str]]]:
    """Each neuron and output, with the parts of what it equals."""
    *hidden, last = network.factors
    source = "x"
    for layer, factor in enumerate(hidden, 1):
        target = f"h^{{({layer})}}"
        for number, row in enumerate(factor.rows(), 1):
            yield _entry(target, number), _enclosed(r"= \relu\bigl(", _sum(row, source), r"\bigr)")
        source = target
    for number, row in enumerate(last.rows(), 1):
        output = _entry("y", number) if network.outputs > 1 else "y"
        yield output, _enclosed("= ", _sum(row, source), "")


def _entry(vector: str, number: int) -> str:
    return f"{vector}_{{{number}}}"


def _sum(row: Form, source: str) -> list[str]:
    columns = sorted(row.keys() - {CONSTANT})
    named = [(row[column], _entry(source, column + 1)) for column in columns]
    if CONSTANT in row:
        named.append((row[CONSTANT], ""))
    return _as_sum(_signed(named))


def _fraction(value: Q) -> str:
    if value.denominator == 1:
        return str(value)
    return rf"\tfrac{{{value.numerator}}}{{{value.denominator}}}"


def _signed(named: Iterable[tuple[Q, str]]) -> list[str]:
    """Each summand with its sign."""
    return [f"{summand.sign} {summand.text}" for summand in summands(named, _fraction, times="")]


def _as_sum(parts: Sequence[str]) -> list[str]:
    """Signed summands without the plus in front, or 0."""
    if not parts:
        return ["0"]
    return [parts[0].removeprefix("+ "), *parts[1:]]


def _enclosed(before: str, parts: Sequence[str], after: str) -> list[str]:
    wrapped = list(parts)
    wrapped[0] = before + wrapped[0]
    wrapped[-1] += after
    return wrapped


def _broken(parts: Iterable[str], room: float = _LINE) -> str:
    """For a column of align* that is `room` wide. Lines break only between the parts."""
    lines: list[list[str]] = [[]]
    used = 0.0
    for part in parts:
        needed = _width(part)
        if lines[-1] and used + needed > room:
            lines.append([])
            used = _INDENT
        lines[-1].append(part)
        used += needed
    return " \\\\\n  &\\qquad ".join(" ".join(line) for line in lines)


def _width(source: str) -> float:
    return sum(map(_symbol_width, _SYMBOL.finditer(source)))


def _symbol_width(symbol: re.Match[str]) -> float:
    if symbol["above"]:
        digits = max(len(symbol["above"]), len(symbol["below"]))
        return _SCRIPT_CHARACTER * digits + _AROUND_FRACTION
    if symbol["script"]:
        return _SCRIPT_CHARACTER * len(symbol["script"]) + _AROUND_SCRIPT
    if symbol[0].startswith(r"\big"):  # only sizes the bracket that follows
        return 0
    return _DIGIT if symbol[0].isdigit() else _WIDTHS.get(symbol[0], _CHARACTER)
