"""Halving a box until the enclosures of a difference are small enough, and climbing to its top."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from relumax import checker
from relumax.core.affine import Array
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q, exact
from relumax.formats.statement import Json
from relumax.proving.draft import Lemmas
from relumax.proving.partners import pairing
from relumax.proving.zonotopes import INPUTS, LayeredWalk, TooManySymbols

# The checker alone adds in another order than numpy, so a stated bound leaves it this much room.
_ROOM = 1 + 2.0**-15
_LEAST_BOUND = 2.0**-500  # and it counts underflow in other steps, which stays far below this
_STARTS, _STEPS = 32, 20  # of a climb; each step is 0.7 times as long as the one before
_CLIMB_NUMBERS = 5_000_000  # nodes times starts times steps: well under a second
_MAX_OPEN_NUMBERS = 20_000_000  # ends of the boxes that are still open, which bounds the memory
_QUICK_WORK = 20_000_000  # weights times boxes: about a second in intervals
_SYMBOLS_GAIN = 10  # with symbols, a tenth of the boxes gives a bound that is as tight
_QUICK_SLACK = 1.02  # over a distance that occurs: a small network gets there in milliseconds
_QUICK_BOXES = 2000  # a small network needs no more
_LOOSE = 4  # a bound within this factor of a distance that occurs is not worth dear symbols
_GAIN = 1.25  # eight times the boxes are worth their time while they divide the bound by this


class Overflow(GaveUp):
    pass


@contextmanager
def _in_floats() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (OverflowError, checker.Rejected) as error:
        raise Overflow(f"Floats cannot enclose it ({error}); a smaller box may help.") from None


@dataclass
class _Piece:
    """A part of the box. The one with the largest bound sorts first."""

    bound: float
    ends: Any
    axis: int
    """The variable to halve."""
    halves: tuple["_Piece", "_Piece"] | None = None

    def __lt__(self, other: "_Piece") -> bool:
        return self.bound > other.bound


class Bounding:
    """The search for one claim's `enclosures` step. It can be stopped, and taken up again."""

    def __init__(self, claim: checker.Theorem, deadline: Deadline) -> None:
        self.deadline = deadline
        with _in_floats():
            self.pairing = pairing(claim, deadline)
            walk = checker.Walk(claim, self.pairing.partners, deadline.check)
            self.box = np.array(checker.box_around(claim.domain, claim.variables))
        self.walk, self.nodes = LayeredWalk(walk, claim.variables), len(walk.nodes)
        self.boxes = 0
        """How many have been enclosed."""
        self.seen, self.point = 0.0, self.box.mean(axis=1)
        """About the largest difference so far, and where."""
        self.has_symbols = False
        self._open: list[_Piece] = []

    @property
    def bound(self) -> float:
        return self._open[0].bound * _ROOM + _LEAST_BOUND if self._open else inf

    def step(self) -> Json:
        splits: list[int | None] = []
        pending = [self._root]
        while pending:
            piece = pending.pop()
            splits.append(piece.axis if piece.halves else None)
            pending += reversed(piece.halves or ())
        partners = [list(pair) for pair in self.pairing.partners.items()]
        found = {"partners": partners, "symbols": self.has_symbols, "splits": splits}
        return {"step": "enclosures", **found}

    def start(self, has_symbols: bool, deadline: Deadline) -> None:
        """From the whole box. If it cannot be enclosed so, the search stays as it was."""
        [self._root] = self._open = self._enclosed(self.box[None], has_symbols, deadline)
        self.has_symbols, self.boxes = has_symbols, 1

    def reaches(
        self, goal: float, deadline: Deadline, boxes: float = inf, slack: float = 0
    ) -> bool:
        """False once a larger difference is seen, or so many boxes have been enclosed. With a
        slack, the goal rises to so many times the largest difference that is seen."""
        if not self._open:  # intervals cost the least to check, so they go first
            self.start(False, deadline)
            if self.bound > goal:
                with suppress(TooManySymbols):
                    self.start(True, deadline)
        climbed = self.boxes
        while self.bound > (goal := max(goal, slack * self.seen)):
            if self.seen > goal or self.boxes >= boxes:
                return False
            if len(self._open) * self.box.size > _MAX_OPEN_NUMBERS:
                raise GaveUp("The box has too many parts; a smaller one may decide it.")
            self._halve(goal / _ROOM, deadline)
            if self.boxes > 2 * climbed:  # so that climbing takes little of the time
                climbed = self.boxes
                self.climb(np.array([piece.ends for piece in self._open[:_STARTS]]))
        return True

    def settle(self, goal: float, deadline: Deadline) -> None:
        """Go on towards the goal only while eight times the boxes gain a good part of the bound."""
        before = inf
        while not self.reaches(goal, deadline, 8 * self.boxes) and _GAIN * self.bound < before:
            before = self.bound

    @_in_floats()
    def _halve(self, goal: float, deadline: Deadline) -> None:
        deadline.check()
        batch = self.walk.batch(self.has_symbols)
        room = max(batch // 2, 1)
        worst: list[_Piece] = []
        while self._open and self._open[0].bound > goal and len(worst) < room:
            worst.append(heapq.heappop(self._open))
        worst = worst or [heapq.heappop(self._open)]
        ends = np.repeat([piece.ends for piece in worst], 2, axis=0)
        for at, piece in enumerate(worst):
            low, high = piece.ends[piece.axis]
            ends[2 * at, piece.axis, 1] = ends[2 * at + 1, piece.axis, 0] = (low + high) / 2
        try:
            halves = []
            for at in range(0, len(ends), batch):
                halves += self._enclosed(ends[at : at + batch], self.has_symbols, self.deadline)
        except GaveUp:
            self._open = sorted([*self._open, *worst])
            raise
        for at, piece in enumerate(worst):
            piece.halves, piece.ends = (halves[2 * at], halves[2 * at + 1]), None
        for half in halves:
            heapq.heappush(self._open, half)

    @_in_floats()
    def _enclosed(self, boxes: Array, has_symbols: bool, deadline: Deadline) -> list[_Piece]:
        found = self.walk.bounds(boxes, has_symbols, deadline.check)
        self.boxes += len(boxes)
        widths = boxes[..., 1] - boxes[..., 0]
        is_loose = found.looseness.any(axis=1, keepdims=True)
        axes = np.where(is_loose, found.looseness, widths).argmax(axis=1).tolist()
        return list(map(_Piece, found.sizes.tolist(), boxes, axes))

    @np.errstate(all="ignore")
    def climb(self, boxes: Array | None = None) -> None:
        """Follow the slope of the difference from points of these boxes, or else of the whole."""
        starts = min(max(_CLIMB_NUMBERS // (_STEPS * (self.nodes + len(self.box))), 1), _STARTS)
        boxes = np.repeat(self.box[None], starts, axis=0) if boxes is None else boxes[:starts]
        low, high = boxes.T
        x = np.random.default_rng(self.boxes).uniform(size=low.shape) * (high - low) + low
        for step in self.deadline.each(range(_STEPS)):
            sizes, slopes = self._slopes(x)
            if sizes.max() > self.seen:
                self.seen, self.point = float(sizes.max()), x[:, sizes.argmax()]
            x = np.clip(x + np.sign(slopes) * (high - low) * 0.7**step, *self.box.T[..., None])

    def _slopes(self, x: Array) -> tuple[Array, Array]:
        """For [variable, point]: the largest difference at each, and its gradient there."""
        values, members, winners = [np.ones((1, x.shape[1])), x], {}, {}

        def value_of(rows: Any) -> Array:
            products = (matrix @ values[layer] for layer, matrix in rows.weights.items())
            return sum(products, np.zeros((rows.count, x.shape[1])))

        for index, layer in self.walk.layers.items():
            members[index] = np.array(list(map(value_of, layer.members)))
            if layer.partners is not None:
                shortfalls = members[layer.partners] - values[layer.partners]
                members[index] += shortfalls[:, layer.places]
            winners[index] = members[index].argmax(axis=0)
            values.append(members[index].max(axis=0))
        outputs = np.nan_to_num(value_of(self.walk.outputs))

        effects = [np.zeros_like(value) for value in values]
        on_members = {index: np.zeros_like(own) for index, own in members.items()}

        def pass_back(rows: Any, effect: Array) -> None:
            for layer, matrix in rows.weights.items():
                effects[layer] += matrix.T @ effect

        is_largest = np.arange(len(outputs))[:, None] == abs(outputs).argmax(axis=0)
        pass_back(self.walk.outputs, np.sign(outputs) * is_largest)
        for index, layer in reversed(self.walk.layers.items()):
            own = on_members[index]
            own += effects[index] * (np.arange(len(own))[:, None, None] == winners[index])
            for rows, effect in zip(layer.members, own, strict=True):
                pass_back(rows, effect)
            if layer.partners is not None:
                by_node = on_members[layer.partners].swapaxes(0, 1)
                np.add.at(by_node, layer.places, own.swapaxes(0, 1))
                np.subtract.at(effects[layer.partners], layer.places, effects[index])
        return abs(outputs).max(axis=0), np.nan_to_num(effects[INPUTS])


def bounding_of(claim: Equality, deadline: Deadline) -> Bounding:
    return Bounding(Lemmas(deadline).draft(claim).claim, deadline)


def quick_distance(first: Network, second: Network, box: Domain) -> Q:
    """A bound on the box, after a small and fixed amount of work.

    One box with symbols can cost as much as a box in intervals for each node. If that is more than
    all the work, intervals go first, and symbols follow only a bound that is still loose.
    """
    unlimited, boxes = Deadline(), _QUICK_WORK // (1 + second.nonzeros)
    bounding = bounding_of(Equality(first, second, box), unlimited)
    bounding.climb()
    bounding.start(False, unlimited)
    are_symbols_dear = bounding.nodes > boxes
    if are_symbols_dear:
        bounding.reaches(0, unlimited, min(boxes, _QUICK_BOXES), _QUICK_SLACK)
    in_intervals = bounding.bound
    if in_intervals > (_LOOSE if are_symbols_dear else _QUICK_SLACK) * bounding.seen:
        with suppress(TooManySymbols):  # the bound so far then stands
            bounding.start(True, unlimited)
            bounding.reaches(0, unlimited, min(boxes // _SYMBOLS_GAIN, _QUICK_BOXES), _QUICK_SLACK)
    return exact(min(in_intervals, bounding.bound))


def relative_distance(first: Network, second: Network, deadline: Deadline) -> Q:
    """A number B such that the outputs differ by at most B * max(|x_1|, ..., |x_n|, 1) at every x.

    A network is homogeneous in x and the constant 1 together, so it is enough to let x range over
    [-1, 1] and the constant over [0, 1].
    """
    if first == second:
        return ZERO
    bounding = bounding_of(Equality(first, second, Domain.box((-1, 1), first.inputs)), deadline)
    with _in_floats():
        return exact(bounding.walk.bounds(bounding.box[None], False, deadline.check, 0).sizes[0])
