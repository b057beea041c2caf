"""Reading a document that `tex` wrote, perhaps with changes to its equations.

The parser reads those. The words around them give them their meaning, so they must be as written.
"""

import json
import re
from pathlib import Path

from relumax.core import pair_form
from relumax.core.errors import InputError
from relumax.core.files import read_text
from relumax.core.identity import (
    MAX_LISTED,
    MAX_N,
    Combination,
    Identity,
    Orbit,
    all_pairs,
    orbit_size,
)
from relumax.core.notation import default_names
from relumax.core.permutations import Permutation
from relumax.core.rational import CONSTANT, ONE, Form
from relumax.formats import tex
from relumax.formats.formula import latex_symbols
from relumax.formats.text import expression

_PARTS = re.compile(r"(.*?)\\begin\{align\*\}(.*)\\end\{align\*\}\s*\\end\{document\}\s*", re.S)
_NAMES = re.compile(r'^% names: (\["(?:[^"\\]|\\.)*"(?:, "(?:[^"\\]|\\.)*")*\])$', re.M)
_PAIRS = re.compile(r"\$m_\{ij\} = ([^$#;]*)\$")
_NEURON = r"h\^\{\((?P<layer>\d+)\)\}_\{(?P<neuron>\d+)\}"


def read(path: Path) -> Identity | expression.ParsedText:
    """An ending "= max" of all the inputs is left off: that is what `prove` asks of a function."""
    text = "\n".join(map(str.rstrip, read_text(path, expression.MAX_LENGTH).splitlines()))
    parts = _PARTS.fullmatch(re.sub(r"(?<!\\)%.*", "", text))
    listed = _NAMES.search(text)
    if not parts or not listed:
        raise InputError(
            "this is a whole LaTeX document, and not one that this relumax wrote.\n"
            "Put the formula alone in a file, or export it again."
        )
    words, body = parts.groups()
    variables = tuple(json.loads(listed[1]))
    generators = tuple(
        tuple(int(image) - 1 for image in images.split(","))
        for images in re.findall(r"\$\((\d(?:, \d)*)\)\$", words)
    )
    is_sum = r"\sigma" in words and variables == default_names(len(variables))
    pairs = _PAIRS.search(words)
    if is_sum:
        expected = tex.opening(variables, pairs=tex.PERMUTED_PAIRS)
    else:
        expected = tex.opening(variables, generators, tex.PAIRS if pairs else "")
    if pairs and not generators:  # the parser reads their definition, so it may have been changed
        expected = _PAIRS.sub(lambda _: pairs[0], expected)
    if words.split() != re.sub("%.*", "", expected).split():
        raise InputError(
            "the text before the equations was changed, and it gives them their meaning.\n"
            "Restore it, or put the formula alone in a file."
        )

    body = " ".join(re.sub(r"\\\\\s*&(\\qquad)?", " ", body).replace("&", " ").split())
    body = body.removesuffix(f"= {tex.maximum(variables)}")
    if is_sum:
        return _of_sum(body, len(variables))
    if generators:
        return _of_orbits(body, variables, generators)
    lines = _statements(body, variables)
    if pairs:
        lines.insert(0, f"m_{{ij}} := {pairs[1]}")
    inputs = default_names(len(variables))
    names = json.dumps(dict(zip(inputs, variables, strict=True)))
    return expression.read([f"{'; '.join(lines)}  # names: {names}"], inputs)


def _statements(body: str, variables: tuple[str, ...]) -> list[str]:
    """For the parser: a definition for each line, and then the outputs. The inputs become x_k."""
    is_named = variables != default_names(len(variables))
    inputs = {symbol: f"x_{{{k}}}" for k, symbol in enumerate(latex_symbols(variables), 1)}
    symbols = "|".join(map(re.escape, sorted(inputs, key=len, reverse=True)))
    word = re.compile(rf"{_NEURON}|(?:{symbols})(?![a-zA-Z])|\\[a-zA-Z]+|[^\W\d_]|[#;]")

    def spelled(found: re.Match[str]) -> str:
        if found["layer"]:
            return f" h_{{{found['layer']},{found['neuron']}}}"
        if found[0] in inputs:
            return f" {inputs[found[0]]}"
        if found[0].startswith("\\") or (found[0] in "xm" and not is_named):
            return r"\operatorname{relu}" if found[0] == r"\relu" else found[0]
        raise InputError(f"{found[0]} is no input or neuron of the formula; correct it.")

    definitions, outputs = [], []
    for line in body.split(r"\\"):
        left, _, right = line.partition("=")
        if re.fullmatch(_NEURON, left.strip()):
            name = word.sub(spelled, left)
        else:
            outputs.append(left.strip())
            name = f"y_{{{len(outputs)}}}"
        definitions.append(f"{name} := {word.sub(spelled, right)}")
    expected = tex.output_symbols(len(outputs) or 1, variables)
    if outputs != expected:
        raise InputError(f"the outputs are not {', '.join(expected):.40}, in order; restore them.")
    return [*definitions, *(f"y_{{{k + 1}}}" for k in range(len(outputs)))]


def _of_sum(body: str, n: int) -> Identity:
    """Its summand is read once, for the permutation that moves nothing."""
    before, after = map(re.escape, tex.sum_brackets(n))
    whole = re.fullmatch(rf"y = {before}(.*){after}\s*", body)
    if not whole:
        shape = " ... ".join(tex.sum_brackets(n))
        raise InputError(f"the formula is not y = {shape}; restore that.")
    if stray := re.search(r"[^\W\d_m]|[#;=]", re.sub(r"\\([a-zA-Z]+|.)", "", whole[1])):
        raise InputError(f"{stray[0]!r} stands in the sum; write it in the m_{{i,j}} alone.")
    text = rf"m_{{i,j}} := \max(x_i, x_j); {whole[1]}"
    summand = expression.parse([text], default_names(n), as_written=True)
    return pair_form.of_function(summand, MAX_N).summed(ONE)


def _of_orbits(
    body: str, variables: tuple[str, ...], generators: tuple[Permutation, ...]
) -> Identity:
    """Too many hinges to write out. So the m_ij are read as variables, and each S(v) as |v|."""
    n = len(variables)
    if n > MAX_LISTED or any(sorted(generator) != list(range(n)) for generator in generators):
        raise InputError(f"list permutations of 1 to {n}, for at most {MAX_LISTED} inputs.")
    refusal = InputError("this is not y = a sum of m_ij and S(...) of them = max; restore that.")
    is_sum = re.fullmatch(r"y =(([\d\s{}+-]|[xm]_|\\tfrac|S\\bigl\(|\\bigr\))*)", body)
    if not is_sum or variables != default_names(n):
        raise refusal
    pairs = all_pairs(n)
    names = [f"x{i + 1}" if i == j else f"m{i + 1}{j + 1}" for i, j in pairs]
    function = expression.parse([is_sum[1].replace("S", r"\mathrm{abs}")], names, as_written=True)

    def combination(form: Form) -> Combination:
        if CONSTANT in form or function.gates_in([form]):
            raise refusal
        return tuple((pairs[node], c) for node, c in sorted(form.items()))

    (total,) = function.outputs
    orbits = []
    for node in sorted(function.gates_in([total])):
        of = combination(function.gate(node)[0])
        orbits.append(Orbit(total.pop(node), of, orbit_size(n, of, generators)))
    return Identity(n, combination(total), tuple(orbits), generators)
