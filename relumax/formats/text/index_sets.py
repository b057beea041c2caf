"""What a binder runs over: `i = 1..n`, `1 <= i < j <= n`, `S subseteq [n], |S| = 2`, `s in S_3`."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any, NoReturn

from relumax.core.function import MAX_VARIABLES
from relumax.formats.text.lexer import DOTS, Token, signs
from relumax.formats.text.ranges import check_step, stride_of
from relumax.formats.text.tokens import Text, split

Value = int | frozenset[int] | tuple[int, ...]
"""A number, a set, or a permutation of 1 to n."""
Indices = Mapping[str, Value]
Tokens = list[Token]

_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda member, whole: member in whole,
    "notin": lambda member, whole: member not in whole,
    "subseteq": operator.le,
}
_REMEDY = "Write it like i in 1..n, 1 <= i < j <= n, or S subseteq [n], |S| = 2"


@dataclass(frozen=True)
class _Link:
    left: Tokens
    relation: str
    right: Tokens


@dataclass
class IndexSet:
    """Each new name takes its values from the first condition that bounds it. The other conditions
    select among those."""

    text: Text
    binder: Token
    integer: Callable[[Tokens, Indices], int]
    parameters: Iterable[str]
    check_size: Callable[[int], None]

    def members(self, conditions: Tokens, outer: Indices) -> list[Indices]:
        known = {*outer, *self.parameters}
        links = self._links(_with_own_bounds(conditions, known))
        found = [outer]
        tests = []
        has_index = False
        for place, link in enumerate(links):
            name = link.left[0].text
            is_new = len(link.left) == 1 and link.left[0].kind == "name" and name not in known
            if is_new and link.relation in ("in", "subseteq", "=", "<", "<="):
                choices = [self._choices(links, place, known, each) for each in found]
                self.check_size(sum(count for count, _ in choices))
                found = [
                    {**each, name: value}
                    for each, (_, values) in zip(found, choices, strict=True)
                    for value in values
                ]
                known.add(name)
                has_index = True
                if link.relation not in ("<", "<="):
                    continue
            tests.append(link)
        if not has_index:
            self._fail("this gives no range to a new index")
        return [each for each in found if all(self._holds(link, each) for link in tests)]

    def _links(self, conditions: Tokens) -> list[_Link]:
        links: list[_Link] = []
        waiting: list[Tokens] = []  # the i of "i, j in S"
        for clause in split(_with_ranges(conditions), [",", ":"])[0]:
            parts, relations = split(clause, _RELATIONS)
            if not all(parts):
                self._fail("a condition on the index is incomplete")
            if not relations:
                waiting.append(clause)
                continue
            is_range = relations[0].text == "=" and any(token.text == ".." for token in parts[1])
            if waiting and relations[0].text not in ("in", "subseteq") and not is_range:
                break
            links += [_Link(name, relations[0].text, parts[1]) for name in waiting]
            links += map(_Link, parts, [sign.text for sign in relations], parts[1:])
            waiting = []
        if waiting:
            self._fail(f"the index {waiting[0][0].text:.20} has no range")
        return links

    def _choices(
        self, links: list[_Link], place: int, known: set[str], indices: Indices
    ) -> tuple[int, Iterable[Value]]:
        """How many values the name on the left of this link takes, and then which."""
        link = links[place]
        words = [token.text for token in link.right]
        if link.relation in ("<", "<="):
            values = self._between(links, place, known, indices)
            return len(values), values
        if link.relation == "=" and ".." not in words:
            return 1, [self._value(link.right, indices)]
        if link.relation == "subseteq":
            name = link.left[0].text
            sizes = [
                self.integer(other.right, indices)
                for other in links
                if other.relation == "="
                and [token.text for token in other.left] == ["|", name, "|"]
                and _is_known(other.right, known)
            ]
            return self._subsets(link.right, sizes[:1], indices)
        if words[0] == "binom":
            whole, *size = split(link.right[2:-1], [","])[0]
            if len(size) != 1 or not whole:
                self._fail("binom takes a set and a size here")
            return self._subsets(whole, [self.integer(size[0], indices)], indices)
        if (letters := _letters_permuted(link.right, indices)) is not None:
            n = self.integer(letters, indices)
            if not 0 <= n <= MAX_VARIABLES:
                self._fail(f"there are no permutations of {n:,} letters here")
            return math.factorial(n), permutations(range(1, n + 1))
        members = sorted(self._set(link.right, indices))
        return len(members), members

    def _between(self, links: list[_Link], place: int, known: set[str], indices: Indices) -> range:
        """From the bound before it in its chain, to the first bound after it that is known."""
        before = links[place - 1]
        if before.right is links[place].left and before.relation in ("<", "<="):
            low = self.integer(before.left, indices) + (before.relation == "<")
            reached = before.right
            for link in links[place:]:
                if link.left is not reached or link.relation not in ("<", "<="):
                    break
                if _is_known(link.right, known):
                    return range(low, self.integer(link.right, indices) + 1)
                reached = link.right
        self._fail(f"the index {links[place].left[0].text:.20} lacks a lower or an upper bound")

    def _subsets(
        self, whole: Tokens, sizes: list[int], indices: Indices
    ) -> tuple[int, Iterable[Value]]:
        members = sorted(self._set(whole, indices))
        if len(members) > MAX_VARIABLES:
            self._fail(f"subsets are taken of at most {MAX_VARIABLES:,} numbers")
        sizes = [size for size in sizes or range(len(members) + 1) if size >= 0]
        count = sum(math.comb(len(members), size) for size in sizes)
        return count, (frozenset(each) for size in sizes for each in combinations(members, size))

    def _set(self, tokens: Tokens, indices: Indices) -> frozenset[int]:
        value = self._value(tokens, indices)
        if not isinstance(value, frozenset):
            self._fail(f"a set is needed in place of {value}")
        return value

    def _value(self, tokens: Tokens, indices: Indices, shows_step: bool = False) -> Value:
        whole, *removed = split(tokens, ["setminus"])[0]
        if not whole:
            self._fail("a condition on the index is incomplete")
        if removed:
            return self._set(whole, indices).difference(*(self._set(s, indices) for s in removed))
        first, last = tokens[0].text, tokens[-1].text
        if len(tokens) == 1 and first in indices:
            return indices[first]
        ends, dots = split(tokens, [".."])
        if len(ends) == 2:
            low, high = (self.integer(end, indices) for end in ends)
            if dots[0].kind == "dots" and not shows_step:
                check_step(self.text, dots[0], stride_of(ends[0]), stride_of(ends[1]), high - low)
            return self._range(low, high)
        if (first, last) == ("[", "]"):
            return self._range(1, self.integer(tokens[1:-1], indices))
        if (first, last) != ("{", "}"):
            return self.integer(tokens, indices)
        members: set[int] = set()
        for item in filter(None, split(_with_ranges(tokens[1:-1]), [","])[0]):
            value = self._value(item, indices, shows_step=bool(members))
            if isinstance(value, int):
                members.add(value)
                continue
            run = value if isinstance(value, frozenset) else self._set(item, indices)
            if members and (not run or max(members) + 1 != min(run)):
                self._fail("these dots may go in steps of 1, or in the steps before them")
            members |= run
        return frozenset(members)

    def _range(self, low: int, high: int) -> frozenset[int]:
        self.check_size(high - low + 1)
        return frozenset(range(low, high + 1))

    def _holds(self, link: _Link, indices: Indices) -> bool:
        left, right = self._value(link.left, indices), self._value(link.right, indices)
        kinds = type(left), type(right)
        fitting = {"in": (int, frozenset), "notin": (int, frozenset), "subseteq": (frozenset,) * 2}
        alike = (type(left),) * 2 if link.relation in ("=", "==", "!=") else (int, int)
        if kinds != fitting.get(link.relation, alike):
            self._fail(f"the two sides of {link.relation} do not fit it")
        return _RELATIONS[link.relation](left, right)

    def _fail(self, cause: str) -> NoReturn:
        self.text.fail(self.binder, cause, _REMEDY)


def _is_known(tokens: Tokens, known: set[str]) -> bool:
    return all(token.text in known for token in tokens if token.kind == "name")


def _with_own_bounds(conditions: Tokens, known: set[str]) -> Tokens:
    """With both bounds for each new name, if they start like 1 <= i, j <= n or 1 <= i != j <= n."""
    parts, found = split(conditions, [*_RELATIONS, ",", ":"])
    shape = re.match(r"<=? (!= |(, )+)<=?( [,:]|$)", " ".join(sign.text for sign in found))
    count = len(shape[1].split()) + 1 if shape else 0
    names = parts[1 : count + 1]
    if not shape or any(len(name) != 1 or _is_known(name, known) for name in names):
        return conditions
    done: Tokens = []
    for name in names:
        done += [*parts[0], found[0], *name, found[count], *parts[count + 1]]
        done += signs(",", found[0].at)
    if found[1].text == "!=":
        done += [*names[0], found[1], *names[1], done[-1]]
    return done[:-1] + conditions[sum(len(part) + 1 for part in parts[: count + 2]) - 1 :]


def _with_ranges(tokens: Tokens) -> Tokens:
    """With `1..n` for `1, ..., n`."""
    done: Tokens = []
    for token in tokens:
        done.append(token)
        if [each.text for each in done[-3:]] == [",", DOTS, ","]:
            done[-3:] = [Token("dots", "..", token.at)]
    return done


def _letters_permuted(tokens: Tokens, indices: Indices) -> Tokens | None:
    """The n of S_n."""
    first = tokens[0]
    if first.text in indices or not first.text.startswith("S"):
        return None
    if len(tokens) > 1:
        return tokens[2:] if (first.text, tokens[1].text) == ("S", "_") else None
    size = first.text[1:].lstrip("_")
    return [Token("number" if size.isdecimal() else "name", size, first.at)] if size else None
