"""Identities in the format of Ruess et al. (arXiv:2607.21651).

    {"n": 9, "terms": [{"coefficient": "-1/4050", "pair": [[[1, 2], [1, 3]], [[1, 5], [7, 8]]]}]}

A term is its coefficient times the sum, over all n! permutations of the inputs, of the larger of
two sides. A side lists the max(x_a, x_b) that it adds up, counted from 1.
"""

import json
from collections.abc import Sequence
from math import factorial
from typing import Any, NamedTuple

from relumax.core.errors import InputError, Refusal
from relumax.core.identity import Identity, Orbit, combination
from relumax.core.permutations import Pair
from relumax.core.rational import ONE, Q, exact
from relumax.formats.documents import check_keys, whole_number

MAX_TERMS = 100_000  # each takes about a millisecond to read; 39,042 are published for n = 11
_MAX_REPEATS = 1000  # of one pair in a side, which is how the format writes a coefficient


class Term(NamedTuple):
    coefficient: Q
    left: Sequence[Pair]
    right: Sequence[Pair]


def is_format(document: dict[str, Any]) -> bool:
    return "terms" in document and not document.keys() & {"format", "hinges"}


def check_count(terms: int) -> None:
    if terms > MAX_TERMS:
        raise InputError(f"it has more than the limit of {MAX_TERMS:,} terms.")


def parse(document: dict[str, Any], n: int) -> Identity:
    check_keys(document, "n", "terms")
    entries = _listed(document["terms"], '"terms"')
    check_count(len(entries))
    terms = []
    for number, entry in enumerate(entries, 1):
        try:
            terms.append(_term(entry, n))
        except InputError as error:
            raise InputError(f"term {number}: {error}") from None
    return from_terms(n, terms, "In the format of Ruess et al.")


def _term(entry: Any, n: int) -> Term:
    if not isinstance(entry, dict) or not entry.keys() >= {"coefficient", "pair"}:
        raise InputError('give it a "coefficient" and a "pair".')
    check_keys(entry, "coefficient", "pair")
    if isinstance(entry["coefficient"], bool):
        raise InputError('its "coefficient" is no number; write it like "-1/3".')
    left, right = (
        [_pair(pair, n) for pair in _listed(side, "a side")]
        for side in _listed(entry["pair"], '"pair"', length=2)
    )
    return Term(exact(entry["coefficient"]), left, right)


def _pair(entry: Any, n: int) -> Pair:
    a, b = (whole_number(index, "an index") for index in _listed(entry, "a maximum", length=2))
    if not (1 <= a <= n and 1 <= b <= n):
        raise InputError(f"the pair {[a, b]!r:.40} is outside 1..{n}; count from 1.")
    return a - 1, b - 1


def _listed(entry: Any, what: str, length: int | None = None) -> list[Any]:
    if not isinstance(entry, list) or length not in (None, len(entry)):
        wanted = f"a list of {length}" if length else "a list"
        raise InputError(f"{what} is {json.dumps(entry):.40}; write {wanted}.")
    return entry


def from_terms(n: int, terms: Sequence[Term], source: str, factor: Q = ONE) -> Identity:
    """We use max(left, right) = right + ReLU(left - right)."""
    linear = combination((pair, term.coefficient) for term in terms for pair in term.right)
    hinges = []
    for coefficient, left, right in terms:
        signed = [*((pair, ONE) for pair in left), *((pair, -ONE) for pair in right)]
        hinges.append(Orbit(coefficient, combination(signed)))
    return Identity(n, linear, tuple(hinges), source=source).summed(factor)


def terms_of(identity: Identity) -> list[Term]:
    """Those of its average over all permutations. We use |of| = 2 max(left, right) - left - right,
    where of = left - right. What is linear takes up to two more terms, with equal sides."""
    images = factorial(identity.n)
    average = identity.summed(Q(1, images))
    linear = list(average.linear)
    terms = []
    for orbit in average.orbits:
        if max(abs(c) for _, c in orbit.of) > _MAX_REPEATS:
            cause = f"a hinge would repeat one pair over {_MAX_REPEATS:,} times"
            raise Refusal("too large", cause, "Keep it in relumax's format.")
        left = [pair for pair, c in orbit.of for _ in range(int(c))]
        right = [pair for pair, c in orbit.of for _ in range(int(-c))]
        weight = orbit.weight * orbit.size
        terms.append(Term(2 * weight / images, left, right))
        linear += [(pair, -weight) for pair in left + right]
    for a, b in (0, 0), (0, 1):
        if total := sum(c for (i, j), c in linear if (i == j) == (a == b)):
            terms.append(Term(total / images, [(a, b)], [(a, b)]))
    return terms


def json_text(identity: Identity) -> str:
    """With one term on each line."""
    rows = []
    for coefficient, *sides in terms_of(identity):
        pair = [[[a + 1, b + 1] for a, b in side] for side in sides]
        rows.append(" " + json.dumps({"coefficient": str(coefficient), "pair": pair}))
    listed = ",\n".join(rows)
    return f'{{"n": {identity.n}, "terms": [\n{listed}\n]}}\n'
