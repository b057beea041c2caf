"""A strategy for two networks that differ only in how they take the maxima of their windows.

Each window of either side is proved to be one flat maximum, by a lemma that all windows of its kind
share. The checker's atoms then match those maxima, and everything between them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from relumax.checker import Rejected
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Depth
from relumax.core.equality import Outcome
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, Form, scale
from relumax.proving.attempt import Attempt
from relumax.proving.bundles import Bundles
from relumax.proving.draft import CELLS, Draft, Lemmas
from relumax.proving.fanins import Fanin, FaninNode, SignedMaximum, Unsigned, as_maximum, replanned

_MAX_WEIGHTS = 100_000  # in a fanin; a window of a thousand values has fewer
_MAX_CUT = 1024  # members; a fanin is sampled at twice as many points
_MAX_SIGN_STEPS, _MAX_SIGN_CUT = 8, 4  # a clip has five steps; cells prove the sign of so few
_SHORT = 2**20  # a longer numerator marks a trained weight, since float32 keeps 24 bits
_CELL_VARIABLES = 5  # cells may meet every order of a lemma's variables


@dataclass(frozen=True)
class _Use:
    turn: int
    law: SignedMaximum | Unsigned
    arguments: list[Form]


def applies(attempt: Attempt) -> bool:
    sides = attempt.claim.left, attempt.claim.right
    return attempt.is_plain and all(isinstance(side, Network) for side in sides)


def by_windows(attempt: Attempt) -> Outcome | None:
    draft = attempt.new_draft()
    number = cache(partial(_lemma, draft.lemmas))
    uses: list[_Use] = []
    claim = attempt.claim
    sides = [side for side in (claim.left, claim.right) if isinstance(side, Network)]
    for network, first in zip(sides, (draft.variables, draft.claim.first_right), strict=True):
        uses += _Cuts(draft, network, first, number).uses()
    for guesses in _guesses(uses, sides) if uses else ():
        draft = Draft(attempt.statement, draft.lemmas)
        # A rule does not reach into atoms that were made before it, so the sides advance together.
        for use in draft.deadline.each(sorted(uses + guesses, key=lambda use: use.turn)):
            if (lemma := number(use.law)) is not None:
                draft.rule(lemma, use.arguments)
        if proved := attempt.proved(draft):
            return proved
    return None


def _guesses(uses: list[_Use], sides: list[Network]) -> Iterator[list[_Use]]:
    """None at first. But a side with one matrix in each layer has no value for a window's members.
    So suppose that it takes the other's windows by the planner's networks, at each depth."""
    yield []
    if any(len(side.factors) == len(side.layers) for side in sides):
        largest = max(use.law.fanin.inputs for use in uses)
        depths: list[Depth] = ["min", *range(tree_depth(largest), 1, -1)]
        windows = [use for use in uses if isinstance(use.law, SignedMaximum)]
        planned = cache(replanned)
        for depth in depths:
            yield [replace(use, law=planned(use.law, depth)) for use in windows]


def _lemma(lemmas: Lemmas, law: SignedMaximum | Unsigned) -> int | None:
    """Its number, if it can be proved."""
    lemma = lemmas.stated(law.fanin.inputs + 1, law)
    Bundles(lemma).sweep()
    if any(lemma.state().differences()) and law.fanin.inputs <= _CELL_VARIABLES:
        lemma.steps.append(CELLS)
    try:
        return None if any(lemma.state().differences()) else lemmas.number(law, lambda: lemma)
    except Rejected:
        return None


@dataclass(frozen=True)
class _StagedValue:
    step: FaninNode
    form: Form
    """As a certificate reads it."""
    stage: int
    """Values read only those of earlier stages. The inputs have stage 0."""


class _Cuts:
    """One side of a claim. Each neuron is two values here: its argument, and the ReLU of that."""

    def __init__(
        self, draft: Draft, network: Network, node: int, lemma: Callable[[Unsigned], int | None]
    ) -> None:
        """`node` is the number of the network's first row."""
        self._deadline, self._lemma, self._as_maximum = draft.deadline, lemma, cache(as_maximum)
        self._sign, self._may_be_inside = cache(self._sign_of), cache(self._is_plain)
        self._values = [
            _StagedValue(FaninNode((), False), {i: ONE}, 0) for i in range(network.inputs)
        ]
        self._numbers = {i: i for i in range(CONSTANT, network.inputs)}
        self._arguments: dict[tuple[int, FaninNode], int] = {}
        for index, factor in enumerate(network.factors):
            for _ in self._deadline.each(range(factor.outputs)):
                self._numbers[node] = self._read(node, draft.members(node), 2 * index + 1)
                node += 1
        self._outputs = [self._numbers[last] for last in range(node - network.outputs, node)]

    def _read(self, node: int, members: list[Form], stage: int) -> int:
        row = members[-1]
        if len(members) == 1:
            return self._add(self._sum(row), {node: ONE}, stage)
        # The two neurons that carry a value of either sign get one argument.
        sign = -ONE if row and row[max(row)] < 0 else ONE
        argument = self._sum(scale(row, sign))
        if (stage, argument) not in self._arguments:
            self._arguments[stage, argument] = self._add(argument, scale(row, sign), stage)
        relu = FaninNode(((self._arguments[stage, argument], sign),), True)
        return self._add(relu, {node: ONE}, stage + 1)

    def _sum(self, row: Form) -> FaninNode:
        return FaninNode(tuple(sorted((self._numbers[t], c) for t, c in row.items())), False)

    def _add(self, step: FaninNode, form: Form, stage: int) -> int:
        self._values.append(_StagedValue(step, form, stage))
        return len(self._values) - 1

    def uses(self) -> Iterator[_Use]:
        """Of the largest windows, from the outputs down. Those inside another are not looked at."""
        windows: dict[int, SignedMaximum] = {}
        reads: dict[int, list[int]] = {}
        needed = set(self._outputs)
        for value in self._deadline.each(reversed(range(len(self._values)))):
            if value in needed:
                reads[value] = list(self._values[value].step.parts)
                for window, cut in self._windows_at(value):
                    windows[value], reads[value] = window, cut
                needed.update(reads[value])

        turns: dict[int, int] = {}  # two for each window on a path: its signs go before it
        for value, cut in sorted(reads.items()):
            turns[value] = max((turns[part] for part in cut), default=0)
            if found := windows.get(value):
                turns[value] += 2
                forms = self._forms(cut)
                if found.is_unsigned:
                    yield from (_Use(turns[value] - 1, *s) for s in map(self._sign, cut) if s)
                variables = forms if found.is_unsigned else found.signed(forms)
                yield _Use(turns[value], found, [*variables, self._values[value].form])

    def _forms(self, values: list[int]) -> list[Form]:
        return [self._values[value].form for value in values]

    def _windows_at(self, top: int) -> Iterator[tuple[SignedMaximum, list[int]]]:
        """Ever deeper ones. A window has no trained weights, and no bias but the top's."""
        if not _has_short_weights(self._values[top].step):
            return
        for inside, cut in self._fanins(top, self._may_be_inside):
            steps = [self._values[value].step for value in inside]
            if sum(len(step.row) for step in steps) > _MAX_WEIGHTS:
                return
            if 1 < len(cut) <= _MAX_CUT and any(step.is_relu for step in steps):
                # Signs come first, so that padding with zeros adds no member.
                is_unsigned = all(map(self._sign, cut))
                if window := self._as_maximum(self._fanin(inside, cut, {}), is_unsigned):
                    yield window, cut

    def _is_plain(self, value: int) -> bool:
        step = self._values[value].step
        return _has_short_weights(step) and len(step.parts) == len(step.row)

    def _sign_of(self, top: int) -> tuple[Unsigned, list[Form]] | None:
        """The first small fanin, biases and all, that is never negative; and its arguments."""
        for inside, cut in self._fanins(top, lambda value: True):
            if len(inside) > _MAX_SIGN_STEPS or not 0 < len(cut) <= _MAX_SIGN_CUT:
                break
            law = Unsigned(self._fanin(inside, cut, {CONSTANT: CONSTANT}))
            if self._lemma(law) is not None:
                return law, self._forms([*cut, top])
        return None

    def _fanins(
        self, top: int, may_enter: Callable[[int], bool]
    ) -> Iterator[tuple[list[int], list[int]]]:
        """The values inside and the cut, each time a stage deeper."""
        inside, cut, entering = list[int](), {top}, [top]
        while entering:
            self._deadline.check()
            inside += entering
            cut = cut.difference(entering).union(*(self._values[v].step.parts for v in entering))
            yield sorted(inside), sorted(cut)
            stages = {v: self._values[v].stage for v in cut if may_enter(v)}
            latest = max(stages.values(), default=0)
            entering = [value for value, stage in stages.items() if stage == latest > 0]

    def _fanin(self, inside: list[int], cut: list[int], bias: dict[int, int]) -> Fanin:
        place = bias | {value: index for index, value in enumerate([*cut, *inside])}
        steps = []
        for value in inside:
            row, is_relu = self._values[value].step
            steps.append(FaninNode(tuple((place[p], c) for p, c in row if p in place), is_relu))
        return Fanin(len(cut), tuple(steps))


def _has_short_weights(step: FaninNode) -> bool:
    weights = (c for part, c in step.row if part != CONSTANT)
    return all(abs(c.numerator) < _SHORT and c.denominator < _SHORT for c in weights)
