"""What a binder runs over: `i = 1..n`, `1 <= i < j <= n`, `S subseteq [n], |S| = 2`, `s in S_3`."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, pairwise, permutations, product
from typing import Any, NamedTuple, NoReturn

from relumax.core.function import MAX_VARIABLES
from relumax.formats.text.dots import check_step
from relumax.formats.text.phrases import DOTS, Phrase, spelled

Value = int | frozenset[int] | tuple[int, ...]
"""A number, a set, or a permutation of 1 to n."""
Indices = Mapping[str, Value]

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
_RISING = "<", "<="


class _Condition(NamedTuple):
    left: Phrase
    relation: str
    right: Phrase


class IndexSet:
    """Each new name takes its values from the first condition that bounds it. The other conditions
    select among those. `check_size` takes a number of members, before they are made."""

    def __init__(
        self,
        binder: Phrase,
        known: Iterable[str],
        integer: Callable[[Phrase, Indices], int],
        check_size: Callable[[int], None],
    ) -> None:
        self._binder, self._integer, self._check_size = binder, integer, check_size
        self._known = set(known)
        self._conditions = self._paired(binder.parts[0])
        self.names: list[str] = []
        """The new ones."""

    def members(self, outer: Indices) -> list[Indices]:
        found = [outer]
        tests = []
        for condition in self._conditions:
            name = condition.left.name
            is_new = name and name not in self._known
            if is_new and condition.relation in ("in", "subseteq", "=", *_RISING):
                earlier, found = found, []
                for each in earlier:
                    found += [{**each, name: value} for value in self._choices(condition, each)]
                    self._check_size(len(found))
                self._known.add(name)
                self.names.append(name)
                if condition.relation not in _RISING:
                    continue
            tests.append(condition)
        if not self.names:
            self._fail("this gives no range to a new index")
        return [each for each in found if all(self._holds(test, each) for test in tests)]

    def check_apart_from(self, parameters: Indices) -> None:
        """A condition on a parameter alone was probably meant to give a range to a new index."""
        for left, _, right in self._conditions:
            names = left.names | right.names
            if names <= parameters.keys() and (name := left.name or right.name):
                self._binder.fail(f"{name:.20} may be the parameter, or a new index", "Rename one")

    def _paired(self, chain: Phrase) -> list[_Condition]:
        """New names share the relations around them in i, j in S and in 1 <= i != j <= n."""
        groups, signs, conditions = [[chain.parts[0]]], [","], []
        seen = {"", *self._known}  # the name of any other phrase is empty
        for sign, side in zip(chain.signs, chain.operands[1:], strict=True):
            *others, before = groups[-1]
            are_new = before.name not in seen and side.name not in seen
            seen.add(before.name)
            if are_new and sign.text == "!=" and not others:
                conditions.append(_Condition(before, "!=", side))
                seen.add(side.name)  # with a third, it would be unclear which of them differ
            elif not (are_new and sign.text == ","):
                groups.append([])
                signs.append(sign.text if sign.text in _RELATIONS else ",")
            groups[-1].append(side)
        related = []
        for (left, right), relation in zip(pairwise(groups), signs[1:], strict=True):
            if relation == ",":
                continue
            if len(left + right) > 2 and self._is_new(left[0]) and self._is_new(right[0]):
                self._fail(f"it is unclear which indices {relation} compares")
            related += [_Condition(a, relation, b) for a, b in product(left, right)]
        for group, around in zip(groups, pairwise([*signs, ","]), strict=True):
            if around == (",", ","):
                self._fail(f"the index {spelled(group[0]):.20} has no range")
        return related + conditions

    def _is_new(self, phrase: Phrase) -> bool:
        return not phrase.names <= self._known

    def _choices(self, condition: _Condition, indices: Indices) -> Iterable[Value]:
        """The values that the name on its left takes."""
        name, relation, right = condition
        if relation in _RISING:
            return self._between(condition, indices)
        if relation == "=" and all(part.kind != ".." for part in right.walk()):
            return [self._value(right, indices)]
        if relation == "subseteq":
            for other in self._conditions:
                is_size = (spelled(other.left), other.relation) == (f"abs({name.text})", "=")
                if is_size and not self._is_new(other.right):
                    return self._subsets(indices, right, other.right)
            return self._subsets(indices, right)
        if right.kind == "applied" and right.parts[0].name == "binom":
            if len(right.parts[1].parts) != 2:
                self._fail("binom takes a set and a size here")
            return self._subsets(indices, *right.parts[1].parts)
        if right.text not in indices and (letters := _letters_permuted(right)):
            n = self._integer(letters, indices)
            if not 0 <= n <= MAX_VARIABLES:
                self._fail(f"there are no permutations of {n:,} letters here")
            self._check_size(math.factorial(n))
            return permutations(range(1, n + 1))
        return sorted(self._set(right, indices))

    def _between(self, condition: _Condition, indices: Indices) -> list[int]:
        """From the bound before it in its chain, to the first bound after it that is known."""
        rising = [each for each in self._conditions if each.relation in _RISING]
        lower = next((each for each in rising if each.right is condition.left), None)
        upper: _Condition | None = condition
        while upper and self._is_new(upper.right):
            upper = next((each for each in rising if each.left is upper.right), None)
        if not lower or not upper:
            self._fail(f"the index {condition.left.text:.20} lacks a lower or an upper bound")
        low = self._integer(lower.left, indices) + (lower.relation == "<")
        return sorted(self._range(low, self._integer(upper.right, indices)))

    def _subsets(self, indices: Indices, whole: Phrase, *size: Phrase) -> list[frozenset[int]]:
        members = sorted(self._set(whole, indices))
        if len(members) > MAX_VARIABLES:
            self._fail(f"subsets are taken of at most {MAX_VARIABLES:,} numbers")
        given = [self._integer(each, indices) for each in size]
        sizes = [k for k in given or range(len(members) + 1) if k >= 0]
        self._check_size(sum(math.comb(len(members), k) for k in sizes))
        return [frozenset(each) for k in sizes for each in combinations(members, k)]

    def _set(self, phrase: Phrase, indices: Indices) -> frozenset[int]:
        value = self._value(phrase, indices)
        if not isinstance(value, frozenset):
            self._fail(f"a set is needed in place of {value}")
        return value

    def _value(self, phrase: Phrase, indices: Indices) -> Value:
        if phrase.name in indices:
            return indices[phrase.name]
        if phrase.kind == "setminus":
            return self._set(phrase.parts[0], indices) - self._set(phrase.parts[1], indices)
        if phrase.kind == "..":
            first, last = phrase.parts
            low, high = self._integer(first, indices), self._integer(last, indices)
            if phrase.text == DOTS:
                # 1, ..., n and i + 1, ..., 5 may be empty, but n, ..., 1 was meant to fall.
                surely_rises = last.names or ("+" in spelled(first) and high > 1)
                if high < low and not surely_rises:
                    self._fail("these dots may fall, or stand for nothing")
                check_step(phrase, first, last, high - low)
            return self._range(low, high)
        if phrase.text == "[":
            return self._range(1, self._integer(phrase._replace(text="("), indices))
        if phrase.text != "{":
            return self._integer(phrase, indices)
        members: set[int] = set()
        for item in phrase.parts:
            if item.kind != "..":
                members.add(self._integer(item, indices))
                continue
            # The members before a range show its step.
            run = self._set(item._replace(text="") if members else item, indices)
            if members and (not run or max(members) + 1 != min(run)):
                self._fail("these dots may go in steps of 1, or in the steps before them")
            members |= run
        return frozenset(members)

    def _range(self, low: int, high: int) -> frozenset[int]:
        self._check_size(high - low + 1)
        return frozenset(range(low, high + 1))

    def _holds(self, condition: _Condition, indices: Indices) -> bool:
        left, right = self._value(condition.left, indices), self._value(condition.right, indices)
        fitting = {"in": (int, frozenset), "notin": (int, frozenset), "subseteq": (frozenset,) * 2}
        alike = (type(left),) * 2 if condition.relation in ("=", "==", "!=") else (int, int)
        if (type(left), type(right)) != fitting.get(condition.relation, alike):
            self._fail(f"the two sides of {condition.relation} do not fit it")
        return _RELATIONS[condition.relation](left, right)

    def _fail(self, cause: str) -> NoReturn:
        remedy = "Write it like i in 1..n, 1 <= i < j <= n, or S subseteq [n], |S| = 2"
        self._binder.fail(cause, remedy)


def _letters_permuted(group: Phrase) -> Phrase | None:
    """The n of S_n."""
    if (group.kind, group.text) == ("subscript", "S"):
        return group.here("bracket", "(", group.parts)
    size = re.fullmatch(r"S_*([^_].*)", group.name)
    return size and group.here("number" if size[1].isdecimal() else "name", size[1])
