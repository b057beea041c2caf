"""Writing out indexed notation, so that only numbers, names and calls are left.

Sums, indexed maxima, dots, MAX_n, ranks and cyclic sums are all one thing: a body that is repeated
for each member of a finite set. Arithmetic on indices is the parser's own, on constants.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from string import digits
from typing import NoReturn

from relumax.core.function import MAX_VARIABLES, Program
from relumax.core.rational import CONSTANT, ZERO
from relumax.formats.text import ranges
from relumax.formats.text.index_sets import IndexSet, Indices, Tokens
from relumax.formats.text.language import EXPRESSIONS
from relumax.formats.text.lexer import (
    CLOSING,
    DOTS,
    LATTICE,
    MAX_OF_N,
    OPENING,
    POSITIVE_PART,
    Token,
    signs,
)
from relumax.formats.text.parser import Parser, Scope
from relumax.formats.text.ranges import Computed, Listing, Rising
from relumax.formats.text.tokens import RELATIONS, Text, split

MAX_ADDED_TOKENS = 500_000  # a few seconds of reading
_MAX_INDEX = 10**9
_MAX_NESTING = 30  # of binders and subscripts
_BINDERS = "sum", "max", "min"
_RANKS = {"(": "smallest", "[": "largest"}


class Writer:
    """For the lines of one text. `variables` are those that an earlier pass found."""

    def __init__(self, text: Text, given: Mapping[str, int], variables: Sequence[str] | None):
        self.text, self.given, self.variables = text, given, variables
        self.parameters = dict(given)
        self.used: set[str] = set()
        """The parameters that were read."""
        self.arities: dict[str, int] = {}
        """The number of indices of each family."""
        self.bound: set[str] = set()
        """The indices of all its binders."""
        self.needs_variables = False
        self.notes: set[str] = set()
        self._names = {token.text for token in text.tokens if token.kind == "name"}
        self._stems = {name.rstrip(digits) for name in self._names if name[-1] in digits}
        self._constants = Scope(Program(("x",)), EXPRESSIONS, {})
        self._ended: set[str] = set()
        """The indices of this line whose binders have ended."""
        self._added = self._depth = 0
        self._copies = 1

    def line(self, tokens: Tokens, indices: Indices) -> Tokens:
        self._ended = set()
        done = self._without_dots(self._written(tokens, indices))
        for at, token in reversed(list(enumerate(done))):
            if isinstance(token, Listing) and token.text.lower() in ("max", "min", "median"):
                commas = split(self._group(done, at + 1)[0], [","])[1]
                if not commas:  # it is of one term, which the parser would take for a vector
                    follows_name = at > 0 and done[at - 1].kind == "name"
                    done[at : at + 1] = signs("*", token.at) if follows_name else []
            if isinstance(token, Computed) and "-" in token.text:
                remedy = "Narrow the range, or start a recursion with a line like s_0 := 0"
                self.text.fail(token, f"an index of {token.stem:.20} is negative", remedy)
        return done

    def spend(self, token: Token, size: int) -> None:
        self._added += size
        if self._added > MAX_ADDED_TOKENS:
            cause = f"written out, this passes the limit of {MAX_ADDED_TOKENS:,} more symbols"
            self.text.fail(token, cause, "Use shorter ranges")

    def _check_size(self, binder: Token, count: int, body: Tokens) -> None:
        """Before any is made, and as if each enclosing term were like this one."""
        terms = count * self._copies
        if terms * (len(body) + 1) > MAX_ADDED_TOKENS:
            size = f"{terms:,}" if terms < _MAX_INDEX**2 else f"{Decimal(terms):.2g}"
            cause = (
                f"this runs over some {size} terms, past the limit of {MAX_ADDED_TOKENS:,} symbols"
            )
            self.text.fail(binder, cause, "Use a smaller range")

    def _repeated(self, at: Token, body: Tokens, members: Sequence[Indices], joint: str) -> Tokens:
        self._check_size(at, len(members), body)
        self.spend(at, len(members) * (len(body) + 1))
        outer, self._copies = self._copies, self._copies * len(members)
        done: Tokens = []
        for indices in members:
            done += signs(joint, at.at) + self._written(body, indices)
        self._copies = outer
        return done[1:]

    def constant(self, tokens: Tokens, indices: Indices) -> int | None:
        """The value of arithmetic on indices and parameters, if it is a whole number."""
        self.used.update(t.text for t in tokens if t.text not in indices)
        known = self._written(tokens, {**self.parameters, **indices})
        if len(known) == 1 and known[0].kind == "index":
            return int(known[0].text)
        for token in known:
            if token.kind == "name" and not EXPRESSIONS.call(token.text, is_called=True):
                remedy = f"Set it on a line like {token.text:.20} = 3, or give it a range"
                self.text.fail(token, f"{token.text:.20} has no value here", remedy)
        end = Token("end", "", tokens[-1].at if tokens else 0)
        value = Parser(self.text, [*known, end], self._constants, {}).whole(0).get(CONSTANT, ZERO)
        return int(value) if value.denominator == 1 and abs(value) < _MAX_INDEX else None

    def _integer(self, tokens: Tokens, indices: Indices) -> int:
        value = self.constant(tokens, indices)
        if value is None:
            cause = f"an index must be a whole number below {_MAX_INDEX:,}"
            self.text.fail(tokens[0], cause, "Change its arithmetic")
        return value

    def _written(self, tokens: Tokens, indices: Indices) -> Tokens:
        self._depth += 1
        if self._depth > _MAX_NESTING:
            cause = f"indices nest deeper than the limit of {_MAX_NESTING}"
            self.text.fail(tokens[0], cause, "Flatten them")
        done: Tokens = []
        at = 0
        while at < len(tokens):
            token = tokens[at]
            if token.kind != "name":
                done.append(token)
                at += 1
                continue
            written, at = self._named(tokens, at, indices)
            if done and done[-1].kind == "name" and written[0].text == "(":  # and not a call
                done += signs("*", token.at)
            done += written
        self._depth -= 1
        return done

    def _named(self, tokens: Tokens, at: int, indices: Indices) -> tuple[Tokens, int]:
        """What starts with this name, and where it ends."""
        name, following = tokens[at], _text_at(tokens, at + 1)
        if isinstance(name, Rising):
            return [name.raised(self._integer(_STEP, indices))], at + 1
        if _STEP[0].text in indices and name.text != _STEP[0].text:  # dots come last
            return [name], at + 1
        if name.text in indices or name.text in self.given:
            return self._index(tokens, at, indices)
        if name.text in _BINDERS and following == "_":
            return self._typeset_binder(tokens, at, indices)
        if name.text in _BINDERS and following in ("(", "{"):
            inside, end = self._group(tokens, at + 1)
            body, *conditions = split(inside, ["for", ":"])[0]
            if conditions:
                joined = [t for each in conditions for t in signs(",", name.at) + each][1:]
                return self._bound(name, joined, body, indices), end
        if following == "_":
            inside, end = self._group(tokens, at + 2)
            if _text_at(inside, 0) in _RANKS and self._group(inside, 0)[1] == len(inside):
                return self._ranked(name, name.text, inside, indices), end
            return self._subscripted(name, inside, indices), end
        if following in _RANKS and re.fullmatch("[^_]+_", name.text):
            end = self._group(tokens, at + 1)[1]
            return self._ranked(name, name.text[:-1], tokens[at + 1 : end], indices), end
        if following == "[" and not self.text.is_latex:
            inside, end = self._group(tokens, at + 1)
            return self._subscripted(name, inside, indices), end
        if following == "[" and _text_at(tokens, at + 2) in indices:
            cause = "in LaTeX, these brackets may hold an index, or a factor"
            self.text.fail(name, cause, "Write x_{i} for the one, or x \\cdot i for the other")
        if following == "(" and name.text in self.parameters:
            return [name, *signs("*", name.at)], at + 1
        name = self._with_letters(name, indices)
        if MAX_OF_N.fullmatch(name.text):
            return self._of_vector(name, tokens, at)
        return [name], at + 1

    def _group(self, tokens: Tokens, at: int) -> tuple[Tokens, int]:
        """What the bracket here holds, and where it ends."""
        depth = 0
        for end in range(at, len(tokens)):
            depth += (tokens[end].text in OPENING) - (tokens[end].text in CLOSING)
            if depth == 0 and tokens[end].text == OPENING.get(tokens[at].text):
                return tokens[at + 1 : end], end + 1
            if depth == 0:
                break
        opening = tokens[min(at, len(tokens) - 1)]
        closing = OPENING.get(opening.text, "a bracket")
        self.text.fail(opening, "this bracket is not closed", f"Write {closing}")

    def _index(self, tokens: Tokens, at: int, indices: Indices) -> tuple[Tokens, int]:
        name, end = tokens[at], at + 1
        value = indices.get(name.text, self.given.get(name.text))
        self.used.update({name.text} - indices.keys())
        around = _text_at(tokens, at - 2), _text_at(tokens, at - 1), _text_at(tokens, end)
        if isinstance(value, tuple) and around[2] == "(":
            inside, end = self._group(tokens, end)
            place = self._integer(inside, indices)
            if not 1 <= place <= len(value):
                cause = f"{name.text:.20} permutes 1 to {len(value)}, and is applied to {place}"
                self.text.fail(name, cause, "Narrow the range")
            value = value[place - 1]
        elif isinstance(value, frozenset) and (around[1:] == ("|", "|") or around == _SIZE):
            value = len(value)
        if not isinstance(value, int):
            remedy = "Write |S| for the size of a set, or s(1) for a value of a permutation"
            self.text.fail(name, f"{name.text:.20} is no number", remedy)
        return [Token("index", str(value), name.at)], end

    def _typeset_binder(self, tokens: Tokens, at: int, indices: Indices) -> tuple[Tokens, int]:
        """Its body is one term: it ends at the next + or -."""
        binder = tokens[at]
        conditions, start = self._group(tokens, at + 2)
        if _text_at(tokens, start) == "^":
            upper, start = self._group(tokens, start + 1)
            _, found = split(conditions, ["=", ","])
            if not re.fullmatch(",*=", "".join(sign.text for sign in found)):
                self.text.fail(binder, "an upper limit needs a start", "Write it like _{i=1}^{n}")
            conditions = [*conditions, Token("sign", "..", binder.at), *upper]
        end = _term_end(tokens, start)
        body = tokens[start:end]
        if not body:
            self.text.fail(binder, f"this {binder.text} has no term", "Write one after it")
        following = _text_at(tokens, end)
        if following in LATTICE:
            self._two_scopes(binder, following)
        beyond = body[self._group(body, 0)[1] :] if body[0].text in OPENING else body
        is_closed = all(token.text == POSITIVE_PART for token in beyond)
        if binder.text == "sum" and following in ("+", "-") and not is_closed:
            after = tokens[end : _term_end(tokens, end)]
            if not any(
                token.text in _BINDERS and _text_at(after, place + 1) == "_"
                for place, token in enumerate(after)
            ):
                self._two_scopes(binder, following)
        is_braced = body[0].text == "{" or (binder.text != "sum" and body[0].text == "(")
        if is_braced and not beyond:
            body = body[1:-1]
        return self._bound(binder, conditions, body, indices), end

    def _two_scopes(self, binder: Token, sign: str) -> NoReturn:
        word = f"\\{binder.text}"
        remedy = f"Write ({word} a) {sign} b, or {word} (a {sign} b)"
        self.text.fail(binder, f"this {binder.text} may end at the next {sign}, or go on", remedy)

    def _bound(self, binder: Token, conditions: Tokens, body: Tokens, indices: Indices) -> Tokens:
        joint = "+" if binder.text == "sum" else ","
        if [token.text for token in conditions] in (["cyc"], ["cyclic"]):
            return _gathered(binder, self._cyclic(binder, body, indices, joint))
        members = IndexSet(
            self.text,
            binder,
            self._integer,
            self.parameters,
            lambda count: self._check_size(binder, count, body),
        ).members(conditions, indices)
        if not members and binder.text != "sum":
            self.text.fail(binder, f"this is the {binder.text} of no terms", "Leave out that case")
        terms = self._repeated(binder, body, members, joint)
        self._ended.update(members[0].keys() - indices.keys() if members else ())
        self.bound.update(self._ended)
        return _gathered(binder, terms or [Token("index", "0", binder.at)])

    def _subscripted(self, name: Token, inside: Tokens, indices: Indices) -> Tokens:
        parts = split(inside, [","])[0]
        if not all(parts):
            self.text.fail(name, "this subscript is incomplete", "Write it like x_{i+1} or x[i+1]")
        if any(part[0].text == "[" for part in parts):
            cause = "these square brackets may be a rank, or hold an index"
            self.text.fail(name, cause, "Write x_{[k]} alone for the one, or leave them out")
        for token in inside:
            self._check_in_scope(token, token.text, indices)
        values = [self._integer(part, indices) for part in parts]
        if len(parts) == 1 and self._is_side_by_side(inside, indices):
            if not inside[0].text.isdecimal():
                self._two_indices(name)
            if self.text.is_latex:
                self._check_multiple(name, name.text, inside[0].text, values[0])
        computed = self._computed(name, name.text, values, ranges.stride_of(parts[-1]))
        if MAX_OF_N.fullmatch(computed.text):
            self.text.fail(name, "this size is not read", "Write \\max_{i=1}^{n+1} x_i")
        return [computed]

    def _is_side_by_side(self, index: Tokens, indices: Indices) -> bool:
        """Whether it is factors with no sign between them, as in i s(i), (i + 1)j or 2(j + 1)."""
        if split(index, ["+", "-", "*", "/", "^"])[1]:
            return False
        words = split(index, {token.text for token in index if token.kind != "sign"})[1]
        numbers = [
            word
            for word in words
            if not isinstance(indices.get(word.text), tuple)
            and not EXPRESSIONS.call(word.text, True)
        ]
        brackets = split(index, [")"])[1]  # each function has its own
        return len(numbers) + len(brackets) > 1

    def _check_multiple(self, name: Token, stem: str, factor: str, product: int) -> None:
        """x_{2j} is a multiple of j, unless something in the text shows a row and a column."""

        def has(pattern: str) -> bool:
            return any(re.fullmatch(pattern, other) for other in self._names)

        if (
            int(factor) < 2
            or has(rf"[^_]+_1[^\W\d_]|{stem}_([^\W\d_]\w|\w+_\w+)")
            or has(rf"{stem}_?{factor}{product // int(factor)}")
            or (has(rf"{stem}_?[1-9][1-9]") and not has(rf"{stem}_?\d"))
        ):
            self._two_indices(name)

    def _two_indices(self, name: Token) -> NoReturn:
        cause = "this subscript may be two indices, or a product"
        self.text.fail(name, cause, "Put a comma between them, or *")

    def _computed(
        self, at: Token, stem: str, values: Sequence[int], stride: int | None = None
    ) -> Computed:
        """Plain text keeps x_1 and x1 apart, so this follows the text's own spelling."""
        is_apart = f"{stem}_" in self._stems and stem not in self._stems
        if len(values) > 1 or stem[-1].isdecimal() or is_apart:
            stem += "_"
        return Computed("name", stem + "_".join(map(str, values)), at.at, stem, stride=stride)

    def _check_in_scope(self, token: Token, letter: str, indices: Indices) -> None:
        if letter in self._ended and letter not in indices and letter not in self.parameters:
            cause = f"{letter:.20} may belong to the binder before it, or stand outside"
            remedy = "Bracket the binder's terms, as in \\max_i (a_i + b_i), or use another letter"
            self.text.fail(token, cause, remedy)

    def _with_letters(self, name: Token, indices: Indices) -> Token:
        """A name such as x_i, x_2i, m_ij or T_a_b, at these indices. x_min is only a name."""
        stem, *parts = name.text.split("_")
        for letter in re.findall(
            r"(?<![^\W\d_])[^\W\d_]{1,2}(?![^\W\d_])", "_".join(parts) or stem
        ):
            for index in letter if parts else [letter]:
                self._check_in_scope(name, index, indices)
        known = {*indices, *self.parameters}
        for index in known:
            if "_" in index and f"_{index}_" in f"{name.text}_":
                cause = f"this may have the index {index:.20}, or each of its parts"
                self.text.fail(name, cause, f"Write {stem:.20}[{index:.20}], or rename the index")
        words = [part for part in parts if not part.isdecimal()]
        letters = {c for part in words for c in ([part] if part in known else part) if c.isalpha()}
        if not (stem and letters and all(parts)):
            return name
        if not letters <= known:
            if letters & indices.keys() and all(len(word) <= len("ij") for word in words):
                cause = f"{min(letters - known)} has no value in {name.text:.20}"
                self.text.fail(name, cause, "Give it a range, or rename the index")
            return name

        def value(*factors: str) -> int:
            kinds = ("number" if factor.isdecimal() else "name" for factor in factors)
            tokens = [Token(k, factor, name.at) for k, factor in zip(kinds, factors, strict=True)]
            return self._integer(tokens, indices)

        is_matrix = self.arities.get(stem, 1) > 1
        values = []
        for part in parts:
            multiple = re.fullmatch(r"([2-9]|[1-9]\d+)(\D)", part)
            stride = int(multiple[1]) if multiple else 1 if part in known else None
            if part in known or part.isdecimal():
                values.append(value(part))
            elif multiple and (len(parts) > 1 or not is_matrix):
                values.append(value(*multiple.groups()))
                if len(parts) == 1:
                    self._check_multiple(name, stem, multiple[1], values[0])
            else:
                each = list(map(value, part))
                if is_matrix and len(parts) == 1:
                    values = each
                    continue
                may_be_product = part[0] in "23456789" or set(part) & self.parameters.keys()
                are_digits = set(each) <= set(range(10))
                if len(parts) > 1 or self.arities.get(stem) or may_be_product or not are_digits:
                    cause = f"{part:.20} may be several indices, one number, or a product"
                    self.text.fail(name, cause, "Put a comma between them, or *")
                return Token("name", stem + "".join(map(str, each)), name.at)
        return self._computed(name, stem, values, stride)

    def _of_vector(self, name: Token, tokens: Tokens, at: int) -> tuple[Tokens, int]:
        """MAX_n. In plain text, MAX5 alone is a name."""
        match = MAX_OF_N.fullmatch(name.text)
        assert match
        after = [_text_at(tokens, at + offset) for offset in (1, 2, 3)]
        if after[::2] == ["(", ")"] and tokens[at + 2].kind == "name":
            stem, end = after[1], at + 4
        elif self.text.is_latex and after[0] not in OPENING:
            stem, end = "x", at + 1
        else:
            return [name], at + 1
        entries = self._entries(name, stem, int(match["n"]))
        first = self._computed(name, stem, [0]).text
        if first in self._names and entries[-1].text not in self._names:
            cause = f"this may count from {first:.20}, or from {entries[0].text:.20}"
            remedy = "List the arguments, as in max(x0, ..., x4) or max(x1, ..., x5)"
            self.text.fail(name, cause, remedy)
        return _gathered(Token("name", match["function"].lower(), name.at), entries), end

    def _entries(self, at: Token, stem: str, n: int) -> Tokens:
        first = self._computed(at, stem, [1])
        entry = Rising("name", first.text, at.at, first.stem, None)
        return self._repeated(at, [entry], [{_STEP[0].text: k} for k in range(n)], ",")

    def _ranked(self, name: Token, stem: str, rank: Tokens, indices: Indices) -> Tokens:
        """x_(k) or x_[k] among x1 to xn, which are all the variables with this stem."""
        k, order = self._integer(rank[1:-1], indices), _RANKS[rank[0].text]
        self.needs_variables = True
        n = self.parameters.get("n")
        self.used.add("n")
        if self.variables is None:
            entries = self._entries(name, stem, n) if n else [Token("index", "0", name.at)]
            return _gathered(Token("name", "max", name.at), entries)
        found = [v for v in self.variables if re.fullmatch(rf"{stem}_?\d+", v)]
        numbers = sorted(int(v[len(stem) :].lstrip("_")) for v in found)
        count = len(found)
        # A larger parameter may be their true number. Beside n, only one that the rank reads.
        read = {token.text for token in rank}
        sizes = [size for word, size in self.parameters.items() if n is None or word in read]
        is_counted = n in (None, count) and max(sizes, default=0) <= count
        if numbers != list(range(1, count + 1)) or not is_counted or not 1 <= k <= count:
            cause = f"it is unclear among which variables this is the k-th {order}"
            if max(sizes, default=0) > count:
                cause += f": {count}, or {max(sizes)}"
            remedy = (
                f"For {stem:.20}1 to {stem:.20}n add a line like n = 5, or write kth_largest(...)"
            )
            self.text.fail(name, cause, remedy)
        written = f"{stem}_{rank[0].text}k{rank[-1].text}"
        self.notes.add(f"{written} is the k-th {order} of {', '.join(found):.200}.")
        self.spend(name, 2 * count)
        entries = [t for v in found for t in (*signs(",", name.at), Token("name", v, name.at))]
        if count == 1:
            return _gathered(Token("name", "max", name.at), entries[1:])
        place = Token("index", str(k if order == "largest" else count + 1 - k), name.at)
        return _gathered(Token("name", "kth_largest", name.at), [place, *entries])

    def _cyclic(self, binder: Token, body: Tokens, indices: Indices, joint: str) -> Tokens:
        """Over the rotations of all the variables."""
        self.needs_variables = True
        term = self._without_dots([*self._written(body, indices), Token("end", "", binder.at)])[:-1]
        if self.variables is None:
            return term
        cycle = list(self.variables)
        moving = {t.text for t in term if t.kind == "name" and not EXPRESSIONS.call(t.text, True)}
        if not ranges.are_one_run(cycle) or not moving <= {*cycle, *self.parameters}:
            cause = f"this may rotate all of {', '.join(cycle):.30}, or other names"
            remedy = "Use only variables, and list three or more, as in `# variables: a,b,c`"
            self.text.fail(binder, cause, remedy)
        self.notes.add(f"Cyclic sums rotate {', '.join(cycle):.200}.")
        self._check_size(binder, len(cycle), term)
        self.spend(binder, len(cycle) * len(term))
        done: Tokens = []
        for shift in range(len(cycle)):
            image = dict(zip(cycle, cycle[shift:] + cycle[:shift], strict=True))
            done += signs(joint, binder.at)
            done += [Token(t.kind, image[t.text], t.at) if t.text in image else t for t in term]
        return done[1:]

    def _without_dots(self, tokens: Tokens) -> Tokens:
        done: Tokens = []
        at = 0
        while at < len(tokens):
            if tokens[at].text != DOTS:
                done.append(tokens[at])
            elif _text_at(tokens, at + 1) != DOTS:  # a broken line has them on both sides
                run = ranges.run_at(self.text, done, tokens, at)
                if not run.last:
                    place = self.text.place(tokens[at])
                    self.notes.add(f"The dots in {place} rise to one term, or to none.")
                if len(run.steps) >= MAX_VARIABLES:
                    cause = f"{len(run.steps) + 2:,} terms pass the limit of {MAX_VARIABLES:,}"
                    self.text.fail(tokens[at], cause, "Use a shorter range")
                members = [{_STEP[0].text: step} for step in run.steps]
                terms = self._repeated(tokens[at], run.term, members, run.joint)
                done += signs(run.joint, tokens[at].at) + terms if terms else []
                done += run.last
                at = run.end - 1
            at += 1
        return done


_STEP = [Token("name", "the step", 0)]  # no text can hold this name
_SIZE = "abs", "(", ")"


def _text_at(tokens: Tokens, at: int) -> str:
    return tokens[at].text if 0 <= at < len(tokens) else ""


def _gathered(binder: Token, terms: Tokens) -> Tokens:
    call = [] if binder.text == "sum" else [Listing("name", binder.text, binder.at)]
    return [*call, *signs("(", binder.at), *terms, *signs(")", binder.at)]


def _term_end(tokens: Tokens, start: int) -> int:
    depth = bars = 0
    awaits_operand = True
    for at in range(start, len(tokens)):
        sign = tokens[at].text
        is_outermost = depth == 0 and bars == 0
        opens = False
        if sign in OPENING:
            depth += 1
        elif sign in CLOSING:
            depth -= 1
        elif sign == "|" and depth == 0:
            precedes_operand = any(
                token.kind in ("name", "number") or token.text == "("
                for token in tokens[at + 1 : at + 2]
            )
            opens = awaits_operand or (bars == 0 and precedes_operand)
            bars += 1 if opens else -1
        ends = sign in (",", ";", ".", "", *RELATIONS, *LATTICE)
        if min(depth, bars) < 0 or (is_outermost and ends):
            return at
        if is_outermost and sign in ("+", "-") and not awaits_operand:
            return at
        awaits_operand = opens or sign in ("+", "-", "*", "/")
    return len(tokens)
