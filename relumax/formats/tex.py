"""A small network or an identity as a formula: a LaTeX document that needs only amsmath."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from relumax import checker
from relumax.core import pair_form
from relumax.core.errors import Refusal
from relumax.core.identity import Combination, Identity
from relumax.core.network import Network
from relumax.core.notation import default_names, sum_text, summands, unused_letter
from relumax.core.permutations import Pair, Permutation
from relumax.core.rational import Q
from relumax.formats import ruess
from relumax.formats.formula import latex_number, latex_symbols
from relumax.formats.statement import identity_json
from relumax.formats.storage import Storage, Written

MAX_NEURONS = 500  # each takes a line or more, so this is already a dozen pages
MAX_TERMS = 2500  # of an identity; LaTeX holds all their lines in memory at once
_WRITTEN_OUT = 100  # hinges; more are printed by orbits, since they would fill several pages
PAIRS = r"$m_{ij} = \max(x_i, x_j)$ for $1 \le i < j"
PERMUTED_PAIRS = r"$m_{i,j} = \max(x_{\sigma(i)}, x_{\sigma(j)})$ for $1 \le i \le j"
_HEAD = r"""\documentclass{article}
\usepackage{amsmath}
\DeclareMathOperator{\relu}{ReLU}
\allowdisplaybreaks
\begin{document}
"""
_ORBITS = r"""Let $S(v)$ be the sum of $|w|$ over the distinct images $w$ of $v$, where $w$ and $-w$
count once, under the group that these permutations of the indices generate.
Each lists the images of $1$, $2$ and so on.
\begin{center}
"""
# The text is 345 points wide, and a character or a space of these formulas takes under 5.5.
_LINE = 62
_INDENT = r"\qquad"
_UNSEEN = re.compile(r"\\([bB]ig[lr]|tfrac|mathit|textit)|[\\{}_^]")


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
    document = _document(opening(variables), dict(_neuron_by_neuron(network, variables)))
    path.write_text(document, encoding="utf-8")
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


def opening(
    variables: tuple[str, ...], generators: Sequence[Permutation] = (), pairs: str = ""
) -> str:
    """All that stands before the equations. A comment spells the names for `tex_reader`."""
    words = f"% names: {json.dumps(variables)}\n{_HEAD}\\noindent\n"
    inputs = ", ".join(f"${symbol}$" for symbol in _listed(variables))
    words += f"\\raggedright Inputs: {inputs}.\n"
    if generators:
        lists = (", ".join(str(image + 1) for image in images) for images in generators)
        words += _ORBITS + "".join(f"$({each})$\\\\\n" for each in lists) + "\\end{center}\n"
    if pairs:
        words += f"With {pairs} \\le {len(variables)}$,\n"
    return words


def maximum(variables: tuple[str, ...]) -> str:
    return rf"\max({', '.join(_listed(variables))})"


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
    symbols, has_pairs = latex_symbols(variables), variables == default_names(identity.n)
    generators = identity.generators if identity.hinge_count > _WRITTEN_OUT else ()
    if generators:
        hinges = [(orbit.weight, orbit.of) for orbit in identity.orbits]
        hinge = r"S\bigl({}\bigr)"
    else:
        hinges = list(identity.hinges())
        hinge = r"\bigl|{}\bigr|" if identity.generators else r"\relu\bigl({}\bigr)"
    if len(hinges) > MAX_TERMS:
        cause = f"the formula has {len(hinges):,} terms, over the limit of {MAX_TERMS:,}"
        raise Refusal("too large", cause, "Write .json, which is exact at any size.")
    if generators and identity.is_symmetric and is_proved:
        return _sum_document(identity)

    def in_pairs(combination: Combination) -> Iterator[tuple[Q, str]]:
        for (i, j), c in combination:
            pair = f"m_{{{i + 1}{j + 1}}}" if has_pairs else rf"\max({symbols[i]}, {symbols[j]})"
            yield c, symbols[i] if i == j else pair

    terms = list(in_pairs(identity.linear))
    for weight, of in hinges:
        plus_first = sorted(in_pairs(of), key=lambda term: term[0] < 0)
        terms.append((weight, hinge.format(_sum(plus_first))))
    (output,) = output_symbols(1, variables)
    equations = {output: _sum(terms, gap="\n")}
    if is_proved:
        equations[""] = maximum(variables)
    return _document(opening(variables, generators, PAIRS if has_pairs else ""), equations)


def sum_brackets(n: int) -> tuple[str, str]:
    return rf"\sum_{{\sigma \in S_{{{n}}}}} \Bigl(", r"\Bigr)"


def _sum_document(identity: Identity) -> str:
    """A sum over all permutations, which equals max."""

    def side(pairs: Sequence[Pair]) -> str:
        return _sum(
            (Q(count), f"m_{{{i + 1},{j + 1}}}") for (i, j), count in Counter(pairs).items()
        )

    terms = []
    for c, left, right in ruess.terms_of(identity):
        terms.append((c, side(left) if left == right else rf"\max({side(left)}, {side(right)})"))
    variables = default_names(identity.n)
    before, after = sum_brackets(identity.n)
    total = " ".join([before, _sum(terms, gap="\n"), after])
    return _document(opening(variables, pairs=PERMUTED_PAIRS), {"y": total, "": maximum(variables)})


def _neuron_by_neuron(network: Network, variables: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each neuron and output, with what it equals."""
    *hidden, last = network.factors
    sources = latex_symbols(variables)
    for layer, factor in enumerate(hidden, 1):
        neurons = [f"h^{{({layer})}}_{{{k + 1}}}" for k in range(factor.outputs)]
        for neuron, row in zip(neurons, factor.rows(), strict=True):
            yield neuron, rf"\relu\bigl({_sum(summands(row, sources))}\bigr)"
        sources = neurons
    for output, row in zip(output_symbols(last.outputs, variables), last.rows(), strict=True):
        yield output, _sum(summands(row, sources))


def _sum(terms: Iterable[tuple[Q, str]], gap: str = " ") -> str:
    return sum_text(terms, gap, latex_number, times="")


def _document(words: str, equations: dict[str, str]) -> str:
    """Lines break before a sign. A term that follows a sign and a newline stays whole if it can."""
    room = _LINE - max(map(_width, equations))
    lines = []
    for left, right in equations.items():
        lines.append(f"{left} &=".lstrip())
        used = len("=")
        for term in re.split(r" (?=[+-]\n)", right):
            term = term.replace("\n", " ")
            fits = _width(_INDENT + term) <= room
            for part in [term] if fits else re.split(r" (?=[+-] )", term):
                if used + _width(f" {part}") > room and not lines[-1].endswith("="):
                    lines.append(f"  &{_INDENT}")
                    used = _width(_INDENT)
                lines[-1] += f" {part}"
                used += _width(f" {part}")
    body = " \\\\\n".join(lines)
    return f"{words}\\begin{{align*}}\n{body}\n\\end{{align*}}\n\\end{{document}}\n"


def _width(source: str) -> int:
    """In characters. The name of a command such as \\max is about as wide as what it prints."""
    return len(_UNSEEN.sub("", source))
