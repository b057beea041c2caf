"""Writing out indexed notation, so that only numbers, names, calls and arithmetic are left.

Arithmetic on indices is the evaluator's own, on constants.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from string import digits

from relumax.core.function import Program
from relumax.core.rational import CONSTANT, ZERO
from relumax.formats.text import dots
from relumax.formats.text.evaluator import Evaluator
from relumax.formats.text.index_sets import IndexSet, Indices
from relumax.formats.text.language import MAX_OF_N, builtin
from relumax.formats.text.phrases import DOTS, Phrase

MAX_ADDED = 500_000  # symbols; a few seconds of reading
_MAX_INDEX = 10**9
_LISTS = "sum", "max", "min", "bracket"
"""The kinds of phrase among whose parts dots may stand."""


class Writer:
    """For the lines of one text. `variables` are those that an earlier pass found."""

    def __init__(
        self, lines: Sequence[Phrase], given: Mapping[str, int], variables: Sequence[str] | None
    ) -> None:
        self.parameters = dict(given)
        self.arities: dict[str, int] = {}
        """The number of indices of each family."""
        self.used: set[str] = set()
        """The indices and parameters that were read."""
        self.bound: set[str] = set()
        """The indices of all its binders."""
        self.needs_variables = False
        self.notes: set[str] = set()
        self._variables = variables
        self._names = {name for line in lines for name in line.names}
        self._stems = {name.rstrip(digits) for name in self._names if name[-1] in digits}
        self._constants = Evaluator(Program(("x",)), {})
        self._added = 0
        self._copies = 1
        """How often the binders around the present phrase repeat it."""

    def written(self, phrase: Phrase, indices: Indices) -> Phrase:
        match phrase.kind:
            case "name" | "subscript":
                name = self._resolved(phrase, indices)
                is_vector = phrase.source.is_latex and MAX_OF_N.fullmatch(name.text)
                return self._of_vector(name, "x") if is_vector else name
            case "applied":
                return self._applied(phrase, indices)
            case "binder":
                return self._bound(phrase, indices)
            case "rank":
                return self._ranked(phrase, indices)
            case "sign" if phrase.text == DOTS:
                phrase.fail("the dots need a comma or + on both sides", dots.REMEDY)
            case "sign" | "number" | "implied":
                return phrase
        parts: list[Phrase] = []
        waiting = list(phrase.parts[::-1])
        while waiting:
            part = waiting.pop()
            if part.text == DOTS and phrase.kind in _LISTS and parts and waiting:
                self._fill(parts, part, self.written(waiting.pop(), indices), phrase.kind == "sum")
            else:
                parts.append(self.written(part, indices))
        return _regrouped(phrase.holding(parts)) if parts else phrase.holding(parts)

    def constant(self, phrase: Phrase, indices: Indices) -> int | None:
        """The value of arithmetic on indices and parameters, if it is a whole number."""
        known = self.written(phrase, {**self.parameters, **indices})
        for name in filter(None, (part.name for part in known.walk())):
            remedy = f"Set it on a line like {name:.20} = 3, or bracket it with its binder's term"
            phrase.fail(f"{name:.20} has no value here", remedy)
        value = self._constants.value(known, {}).get(CONSTANT, ZERO)
        return int(value) if value.denominator == 1 and abs(value) < _MAX_INDEX else None

    def _integer(self, phrase: Phrase, indices: Indices) -> int:
        value = self.constant(phrase, indices)
        if value is None:
            phrase.fail(f"an index must be a whole number below {_MAX_INDEX:,}", "Change it")
        return value

    def spend(self, at: Phrase, count: int, size: int) -> None:
        self._check_size(at, count, size)
        self._added += count * size

    def _check_size(self, at: Phrase, count: int, size: int) -> None:
        """Before any term is made, and as if each enclosing term were like this one."""
        terms = count * self._copies
        if max(terms * size, self._added + count * size) > MAX_ADDED:
            shown = f"{terms:,}" if terms < _MAX_INDEX**2 else f"{Decimal(terms):.2g}"
            cause = f"with these {shown} terms, the text passes the limit of {MAX_ADDED:,} symbols"
            at.fail(cause, "Use shorter ranges")

    def _fill(self, terms: list[Phrase], sign: Phrase, last: Phrase, is_sum: bool) -> None:
        """Add what the dots stand for, and the last term."""
        first = terms[-1]
        steps = dots.steps(terms, sign, last, is_sum)
        if not steps:
            self.notes.add(f"The dots in {sign.place} rise to one term, or to none.")
            return
        self.spend(sign, len(steps) - 1, first.size)
        terms += [*(dots.raised(first, last, step) for step in steps[:-1]), last]

    def _applied(self, phrase: Phrase, indices: Indices) -> Phrase:
        head, bracket = phrase.parts
        argument = bracket.parts[0].name if len(bracket.parts) == 1 else ""
        if isinstance(permutation := indices.get(head.name), tuple):
            place = self._integer(bracket, indices)
            if not 1 <= place <= len(permutation):
                cause = f"{head.text:.20} permutes 1 to {len(permutation)}, and is given {place}"
                head.fail(cause, "Narrow the range")
            return head.here("number", str(permutation[place - 1]))
        if head.text == "abs" and isinstance(members := indices.get(argument), frozenset):
            return head.here("number", str(len(members)))
        head = self._ranked(head, indices) if head.kind == "rank" else self._resolved(head, indices)
        if argument and bracket.text == "(" and MAX_OF_N.fullmatch(head.text):
            return self._of_vector(head, argument)
        inside = self.written(bracket, indices)
        starts_with_index = any(_first_word(part) in indices for part in bracket.parts[:1])
        if bracket.text == "[" and head.name and starts_with_index:
            cause = "in LaTeX, these brackets may hold an index, or a factor"
            head.fail(cause, "Write x_{i} for the one, or x \\cdot i for the other")
        if bracket.text == "[" or head.kind not in ("name", "sign") or head.text in self.parameters:
            return head.here("loose", parts=[head, bracket.here("implied"), inside])
        is_short_range = len(inside.parts) == 1 < len(bracket.parts)
        if is_short_range and head.text.lower() in ("max", "min", "median"):
            return head.here("max", parts=inside.parts)  # a call would take it for a vector
        return head._replace(kind="call", parts=inside.parts)

    def _bound(self, binder: Phrase, indices: Indices) -> Phrase:
        conditions, *items = binder.parts
        body = binder.here("bracket", "(", items)
        if conditions.names in ({"cyc"}, {"cyclic"}) and not conditions.signs:
            return _gathered(binder, self._cyclic(binder, self.written(body, indices)))
        size = body.size
        known = [*indices, *self.parameters]
        found = IndexSet(binder, known, self._integer, lambda n: self._check_size(binder, n, size))
        members = found.members(indices)
        found.check_apart_from(self.parameters)
        self.bound.update(found.names)
        self.spend(binder, len(members), size)
        outer, self._copies = self._copies, self._copies * len(members)
        terms = [term for each in members for term in self.written(body, each).parts]
        self._copies = outer
        return _gathered(binder, terms)

    def _cyclic(self, binder: Phrase, body: Phrase) -> list[Phrase]:
        """The terms for each rotation of all the variables."""
        self.needs_variables = True
        if self._variables is None:
            return list(body.parts)
        cycle = list(self._variables)
        moving = {name for name in body.names if not builtin(name, is_called=True)}
        if not _are_one_run(cycle) or not moving <= {*cycle, *self.parameters}:
            cause = f"this may rotate all of {', '.join(cycle):.30}, or other names"
            remedy = "Use only variables, and list three or more, as in `# variables: a,b,c`"
            binder.fail(cause, remedy)
        self.notes.add(f"Cyclic sums rotate {', '.join(cycle):.200}.")
        self.spend(binder, len(cycle), body.size)
        after = dict(pairwise([*cycle, cycle[0]]))
        terms: list[Phrase] = []
        for _ in cycle:
            terms += body.parts
            body = body.renamed(lambda name: name._replace(text=after.get(name.text, name.text)))
        return terms

    def _of_vector(self, name: Phrase, stem: str) -> Phrase:
        """MAX_n of the entries with this stem."""
        sized = MAX_OF_N.fullmatch(name.text)
        assert sized
        entries = self._entries(name, stem, int(sized["n"]))
        first = self._spelled(stem, [0])
        if first in self._names and entries[-1].text not in self._names:
            cause = f"this may count from {first:.20}, or from {entries[0].text:.20}"
            name.fail(cause, "List the arguments, as in max(x0, ..., x4) or max(x1, ..., x5)")
        return name.here(sized["function"].lower(), parts=entries)

    def _entries(self, at: Phrase, stem: str, n: int) -> list[Phrase]:
        self.spend(at, n, 1)
        return [at.here("name", self._spelled(stem, [k])) for k in range(1, n + 1)]

    def _ranked(self, phrase: Phrase, indices: Indices) -> Phrase:
        """x_(k) or x_[k] among x1 to xn, which are all the variables with this stem."""
        stem, (rank,) = phrase.text, phrase.parts
        k = self._integer(rank._replace(text="("), indices)
        order, written = ("smallest", "(k)") if rank.text == "(" else ("largest", "[k]")
        self.needs_variables = True
        n = self.parameters.get("n")
        self.used.add("n")
        if self._variables is None:
            return phrase.here("sum", parts=self._entries(phrase, stem, n or 0))
        found = [name for name in self._variables if re.fullmatch(rf"{stem}_?\d+", name)]
        numbers = sorted(int(name[len(stem) :].lstrip("_")) for name in found)
        count = len(found)
        # A larger parameter may be their true number. Beside n, only one that the rank reads.
        sizes = [size for word, size in self.parameters.items() if n is None or word in rank.names]
        largest = max([count, *sizes])
        is_counted = n in (None, count) and largest == count
        if numbers != list(range(1, count + 1)) or not is_counted or not 1 <= k <= count:
            doubt = f": {count}, or {largest}" if largest > count else ""
            cause = f"it is unclear among which variables this is the k-th {order}{doubt}"
            phrase.fail(cause, "Give their number on a line like n = 5, or write kth_largest(...)")
        self.notes.add(f"{stem}_{written} is the k-th {order} of {', '.join(found):.200}.")
        self.spend(phrase, count, 1)
        entries = [phrase.here("name", name) for name in found]
        if count == 1:
            return phrase.here("max", parts=entries)
        place = phrase.here("number", str(k if order == "largest" else count + 1 - k))
        return phrase.here("call", "kth_largest", [place, *entries])

    def _resolved(self, name: Phrase, indices: Indices) -> Phrase:
        """The number that an index stands for, or a name at these indices."""
        if name.kind == "subscript":
            if name.text in ("MAX", "MIN"):
                name.fail("this size is not read", "Write \\max_{i=1}^{n+1} x_i")
            return self._subscripted(name, indices, may_be_pair=name.source.is_latex)
        if name.text not in indices:
            return self._with_letters(name, indices) if "_" in name.text else name
        if not isinstance(indices[name.text], int):
            remedy = "Write |S| for the size of a set, or s(1) for a value of a permutation"
            name.fail(f"{name.text:.20} is no number", remedy)
        self.used.add(name.text)
        return name.here("number", str(indices[name.text]))

    def _subscripted(self, name: Phrase, indices: Indices, may_be_pair: bool) -> Phrase:
        """With `may_be_pair`, 2j is written as a row and a column would be."""
        if not name.parts or any(_first_word(part) == "[" for part in name.parts):
            cause = "these square brackets may be a rank, or hold an index"
            name.fail(cause, "Write x_{[k]} alone for the one, or x[k] for the other")
        values = [self._integer(part, indices) for part in name.parts]
        if len(values) == 1 and _is_side_by_side(name.parts[0], {**self.parameters, **indices}):
            factor = _first_word(name.parts[0])
            if not factor.isdecimal() or (may_be_pair and self._is_pair(name, factor, *values)):
                cause = "this subscript may be two indices, or a product"
                name.fail(cause, "Put a comma between them, or *")
        computed = name.here("name", self._spelled(name.text, values))
        return computed._replace(subscript=name.parts[-1])

    def _with_letters(self, name: Phrase, indices: Indices) -> Phrase:
        """A name such as x_i, x_2i, m_ij or T_a_b, at these indices. x_min is only a name."""
        stem, *words = name.text.split("_")
        known = {*indices, *self.parameters}
        for index in known:
            if "_" in index and f"_{index}_" in f"{name.text}_":
                cause = f"this may have the index {index:.20}, or each of its parts"
                name.fail(cause, f"Write {stem:.20}[{index:.20}], or rename the index")
        symbols = [[word] if word in known or word.isdecimal() else list(word) for word in words]
        letters = {symbol for each in symbols for symbol in each if not symbol.isdecimal()}
        if not (stem and letters and all(words)):
            return name
        if not letters <= known:
            is_short = all(len(word) <= len("ij") or word.isdecimal() for word in words)
            if is_short and letters & (indices.keys() - self.parameters.keys()):
                cause = f"{min(letters - known)} has no value in {name.text:.20}"
                name.fail(cause, "Give it a range, or rename the index")
            return name

        def token(symbol: str) -> Phrase:
            return name.here("number" if symbol.isdecimal() else "name", symbol)

        arity = self.arities.get(stem, 0)
        if arity > 1 and len(words) == 1:
            symbols = [[symbol] for symbol in symbols[0]]
        parts = []
        for each in symbols:
            multiple = re.fullmatch(r"([2-9]|[1-9]\d+)(\D)", "".join(each))
            if len(each) == 1:
                parts.append(token(each[0]))
            elif multiple:
                factors = token(multiple[1]), name.here("implied"), token(multiple[2])
                parts.append(name.here("product", parts=factors))
            else:  # the digits of one number, as the 12 of x_12
                values = [self._integer(token(symbol), indices) for symbol in each]
                may_be_product = each[0] in "23456789" or self.parameters.keys() & each
                if len(words) > 1 or arity or may_be_product or not set(values) <= set(range(10)):
                    cause = f"{''.join(each):.20} may be several indices, one number, or a product"
                    name.fail(cause, "Put a comma between them, or *")
                return name.here("name", stem + "".join(map(str, values)))
        return self._subscripted(name.here("subscript", stem, parts), indices, may_be_pair=True)

    def _is_pair(self, name: Phrase, factor: str, product: int) -> bool:
        """x_{2j} is a multiple of j, unless something in the text shows a row and a column."""

        def has(pattern: str) -> bool:
            return any(re.fullmatch(pattern, other) for other in self._names)

        return (
            int(factor) < 2
            or has(rf"[^_]+_1[^\W\d_]|{name.text}_([^\W\d_]\w|\w+_\w+)")
            or has(rf"{name.text}_?{factor}{product // int(factor)}")
            or (has(rf"{name.text}_?[1-9][1-9]") and not has(rf"{name.text}_?\d"))
        )

    def _spelled(self, stem: str, values: Sequence[int]) -> str:
        """Plain text keeps x_1 and x1 apart, so this follows the text's own spelling."""
        is_apart = f"{stem}_" in self._stems and stem not in self._stems
        if len(values) > 1 or stem[-1].isdecimal() or is_apart:
            stem += "_"
        return stem + "_".join(map(str, values))


def _gathered(binder: Phrase, terms: list[Phrase]) -> Phrase:
    gathered = binder.here(binder.text, parts=terms)
    return binder.here("bracket", "(", [gathered]) if binder.text == "sum" else gathered


def _regrouped(phrase: Phrase) -> Phrase:
    """n(x) was parsed as one factor, as a call is. Where n is a number it is a loose product, of
    which an operator takes only the nearer factor: n(x)^+ is n ((x)^+), and 2^n(x) is (2^n) x."""
    first, *rest = phrase.parts
    if phrase.kind == "product":
        groups = (part.parts if part.kind == "loose" else [part] for part in phrase.parts)
        return phrase.holding(factor for group in groups for factor in group)
    if phrase.kind in ("^", "!", "^+") and first.kind == "loose":
        *before, near = first.parts
        return first.holding([*before, _regrouped(phrase.holding([near, *rest]))])
    *rest, last = phrase.parts
    if phrase.kind in ("^", "-") and last.kind == "loose":
        near, *after = last.parts
        return last.holding([phrase.holding([*rest, near]), *after])
    return phrase


def _first_word(phrase: Phrase) -> str:
    return next(part.text for part in phrase.walk() if part.text)


def _is_side_by_side(index: Phrase, known: Indices) -> bool:
    """Whether it is factors with no sign between them, as in i s(i), (i + 1)j or 2(j + 1)."""
    if index.kind == "applied":
        return isinstance(known.get(index.parts[0].name), int)
    has_power = any(part.kind == "^" for part in index.parts)
    is_implied = all(sign.text not in ("*", "/") for sign in index.signs)
    return index.kind == "product" and is_implied and not has_power


def _are_one_run(names: Sequence[str]) -> bool:
    """Such as a, b, c or x1, x2, x3, in any order. Two may be the start of three."""
    letters = [("", ord(name)) for name in names if len(name) == 1]
    places = sorted(letters or filter(None, map(dots.numbered, names)))
    is_run = all((stem, index + 1) == after for (stem, index), after in pairwise(places))
    return is_run and len(places) == len(names) > 2
