"""A small network or an identity as a formula: a LaTeX document that needs only amsmath."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from relumax import checker
from relumax.core import pair_form
from relumax.core.errors import Refusal
from relumax.core.identity import Combination, Identity
from relumax.core.network import Network
from relumax.core.notation import default_names, summands, unused_letter
from relumax.core.permutations import Permutation
from relumax.core.rational import CONSTANT, Form, Q
from relumax.formats.formula import latex_number, latex_symbols
from relumax.formats.statement import identity_json
from relumax.formats.storage import Storage, Written

MAX_NEURONS = 500  # each takes a line or more, so this is already a dozen pages
MAX_TERMS = 2500  # of an identity; LaTeX holds all their lines in memory at once
_WRITTEN_OUT = 100  # hinges; more are printed by orbits, since they would fill several pages
PAIR = r"\max(x_i, x_j)"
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
    variables = storage.variables or network.variables
    if network.depth == 2 and network.neurons <= MAX_TERMS:
        with suppress(pair_form.NoPairForm):
            identity = pair_form.of_network(network)
            doubts = _doubts(identity)
            document = compact_document(identity, variables, is_proved=not doubts)
            path.write_text(document, encoding="utf-8")
            return Written(network, notes=doubts)
    if network.inputs + network.neurons + network.outputs > MAX_NEURONS:
        cause = f"a formula is limited to {MAX_NEURONS} inputs, neurons and outputs together"
        raise Refusal("too large", cause, "Write .json, which is exact at any size.")
    network = network.undivided().collapsed()
    path.write_text(_document(opening(variables), _equations(network, variables)), encoding="utf-8")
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


def _document(words: str, equations: list[str]) -> str:
    body = " \\\\\n".join(equations)
    return f"{words}\\begin{{align*}}\n{body}\n\\end{{align*}}\n\\end{{document}}\n"


def opening(
    variables: tuple[str, ...], generators: Sequence[Permutation] = (), has_pairs: bool = False
) -> str:
    """All that stands before the equations. A comment spells the names for `tex_reader`."""
    words = f"% names: {json.dumps(variables)}\n{_HEAD}\\noindent\n"
    inputs = ", ".join(f"${symbol}$" for symbol in _listed(variables))
    words += f"\\raggedright Inputs: {inputs}.\n"
    if generators:
        words += _about_orbits(generators)
    if has_pairs:
        words += f"With $m_{{ij}} = {PAIR}$ for $1 \\le i < j \\le {len(variables)}$,\n"
    return words


def equals_max(variables: tuple[str, ...]) -> str:
    return rf"= \max({', '.join(_listed(variables))})"


def _listed(variables: tuple[str, ...]) -> list[str]:
    symbols = latex_symbols(variables)
    if len(variables) > 2 and variables == default_names(len(variables)):
        return [symbols[0], r"\dots", symbols[-1]]
    return symbols


def output_symbols(count: int, variables: tuple[str, ...]) -> list[str]:
    letter = unused_letter("yfzw", variables, r"\mathrm{out}")
    return [letter] if count == 1 else [f"{letter}_{{{k + 1}}}" for k in range(count)]


def compact_document(
    identity: Identity, variables: tuple[str, ...] = (), *, is_proved: bool
) -> str:
    """The formula in the m_ij. It ends in "= max" if the caller has proved that."""
    variables = variables or default_names(identity.n)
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

    parts = _in_pairs(identity.linear, variables)
    for weight, of in hinges:
        plus_first = tuple(sorted(of, key=lambda entry: entry[1] < 0))
        parts += _hinge(weight, _in_pairs(plus_first, variables), *brackets)
    (output,) = output_symbols(1, variables)
    equations = [f"{output} &" + _broken(_enclosed("= ", _as_sum(parts), ""), _LINE - _width("y"))]
    if is_proved:
        equations.append("&" + equals_max(variables))
    generators = identity.generators if by_orbits else ()
    has_pairs = variables == default_names(identity.n)
    return _document(opening(variables, generators, has_pairs), equations)


def _about_orbits(permutations: Sequence[Permutation]) -> str:
    generators = "".join(
        f"$({', '.join(str(image + 1) for image in images)})$\\\\\n" for images in permutations
    )
    return (
        "Let $S(v)$ be the sum of $|w|$ over the distinct images $w$ of $v$, where $w$ and $-w$\n"
        "count once, under the group that these permutations of the indices generate.\n"
        "Each lists the images of $1$, $2$ and so on.\n"
        f"\\begin{{center}}\n{generators}\\end{{center}}\n"
    )


def _in_pairs(combination: Combination, variables: tuple[str, ...]) -> list[str]:
    symbols = latex_symbols(variables)

    def pair(i: int, j: int) -> str:
        if i == j:
            return symbols[i]
        if variables == default_names(len(variables)):
            return f"m_{{{i + 1}{j + 1}}}"
        return rf"\max({symbols[i]}, {symbols[j]})"

    return _signed((c, pair(i, j)) for (i, j), c in combination)


def _hinge(weight: Q, argument: list[str], before: str, after: str) -> list[str]:
    """The parts between which a line may break: none inside a hinge that fits on one."""
    if not weight:
        return []
    (start,) = _signed([(weight, before)])
    parts = _enclosed(start, _as_sum(argument), after)
    whole = " ".join(parts)
    return [whole] if _width(whole) <= _LINE - _INDENT - _width("y") else parts


def _equations(network: Network, variables: tuple[str, ...]) -> list[str]:
    sides = list(_sides(network, variables))
    room = _LINE - max(_width(left) for left, _ in sides)
    return [f"{left} &{_broken(right, room)}" for left, right in sides]


def _sides(network: Network, variables: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Each neuron and output, with the parts of what it equals."""
    *hidden, last = network.factors
    sources = latex_symbols(variables)
    for layer, factor in enumerate(hidden, 1):
        neurons = [f"h^{{({layer})}}_{{{k + 1}}}" for k in range(factor.outputs)]
        for neuron, row in zip(neurons, factor.rows(), strict=True):
            yield neuron, _enclosed(r"= \relu\bigl(", _sum(row, sources), r"\bigr)")
        sources = neurons
    for output, row in zip(output_symbols(last.outputs, variables), last.rows(), strict=True):
        yield output, _enclosed("= ", _sum(row, sources), "")


def _sum(row: Form, sources: Sequence[str]) -> list[str]:
    named = [(row[column], sources[column]) for column in sorted(row.keys() - {CONSTANT})]
    if CONSTANT in row:
        named.append((row[CONSTANT], ""))
    return _as_sum(_signed(named))


def _signed(named: Iterable[tuple[Q, str]]) -> list[str]:
    """Each summand with its sign."""
    return [f"{each.sign} {each.text}" for each in summands(named, latex_number, times="")]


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
