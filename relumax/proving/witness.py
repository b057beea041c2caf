"""Looking for a point where two sides differ, and making it short. Each is evaluated exactly."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, count, product, takewhile
from operator import add

from relumax import checker
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.equality import Equality, farthest_values
from relumax.core.rational import ONE, ZERO, Q
from relumax.polyhedra.vectors import coordinates
from relumax.proving.bundles import Mask, members_of
from relumax.proving.orders import Kink

Point = list[Q]

# How close, in bits, points come to a bend or a wall. Each is a few times the one before, up to
# about what the longest number that we read can ask for.
_CLOSENESS = 1, 3, 8, 32, 128, 1024, 8192
_ROUND_SIZES = 1, 2, 3, 5, 10, 30, 100, 1000, 10**4, 10**6  # tried as the largest coordinate
_SHORTENING_TRIES = 60  # enough for a few passes over a dozen coordinates
_SHORTENING_SECONDS = 2  # a longer counterexample is better than a late one


class Witnesses:
    def __init__(self, equality: Equality, deadline: Deadline) -> None:
        """A witness is a point of the domain where some output differs by more than the margin."""
        self.equality, self.deadline = equality, deadline

    def first(self, points: Iterable[Point]) -> Point | None:
        """Points outside the domain are moved into it."""
        domain = self.equality.domain
        for point in self.deadline.each(points):
            if domain:
                point = domain.nearest(point)
            left = self.equality.left.evaluate_exact(point)
            right = farthest_values(self.equality.right, point, left)
            if any(abs(a - b) > self.equality.margin for a, b in zip(left, right, strict=True)):
                return point
        return None

    def scattered(self, cases: int, seed: int) -> Iterator[Point]:
        """Integer points, small ones first; in a box, its corners and points inside by turns."""
        n, domain, rng = self.equality.function.inputs, self.equality.domain, random.Random(seed)
        for case in range(cases):
            size = 3 * n * (1 + case) ** 2
            if domain:
                steps = 1 if case % 2 else size
                ends = zip(domain.low, domain.high, strict=True)
                yield [low + (high - low) * Q(rng.randint(0, steps), steps) for low, high in ends]
            else:
                yield [Q(rng.randint(-size, size)) for _ in range(n)]

    def small(self, cases: int) -> Iterator[Point]:
        """Points in halves, up to 1 in size at first and then larger."""
        n, rng = self.equality.function.inputs, random.Random(0)
        for size in range(1, cases + 1):
            yield [Q(rng.randint(-2 * size, 2 * size), 2) for _ in range(n)]

    def shortened(self, witness: Point) -> Point:
        """Another witness that is quicker to read, as far as a little time finds one."""
        tries = count()

        def shorter(candidates: Iterable[Point]) -> Point:
            promising = (point for point in candidates if _length(point) < _length(witness))
            found = self.first(takewhile(lambda _: next(tries) < _SHORTENING_TRIES, promising))
            return min(witness, found or witness, key=_length)

        hurry = Deadline(min(_SHORTENING_SECONDS, self.deadline.left))
        with suppress(OutOfTime):
            witness = shorter(hurry.each(sorted(_roundings(witness), key=_length)))
            run = len(witness)  # coordinates are simplified in runs, which halve in length
            while run:
                for start in hurry.each(range(0, len(witness), run)):
                    witness = shorter(_simpler_runs(witness, start, start + run))
                run //= 2
        return witness


def _length(point: Sequence[Q]) -> tuple[int, Q]:
    return sum(len(str(x)) for x in point), sum(map(abs, point), ZERO)


def _roundings(point: Point) -> Iterator[Point]:
    """On coarse grids, in place or shrunk towards the origin."""
    largest = max(map(abs, point))
    finest = max(x.denominator for x in point)
    for size in _ROUND_SIZES if largest else ():
        yield [Q(round(x * size / largest)) for x in point]
    digits = 0
    while 10**digits < finest:
        for unit in 10**digits, 2 * 10**digits:
            yield [Q(round(x * unit), unit) for x in point]
        digits += 1 + digits // 4  # so that a point of thousands of digits takes few tries


def _simpler_runs(point: Point, start: int, end: int) -> Iterator[Point]:
    run = point[start:end]
    signs = [Q((x > 0) - (x < 0)) for x in run]
    for simpler in [ZERO] * len(run), signs, [Q(round(x)) for x in run]:
        if _length(simpler) < _length(run):
            yield [*point[:start], *simpler, *point[end:]]


def low_on(members: Mask, n: int) -> Point:
    """-1 on the set and 0 elsewhere. If it is a smallest set S in a combination of maxima, M_S
    alone is not zero there."""
    return _spread([members], [-ONE], n)


def around(kink: Kink, blocks: list[Mask], n: int) -> Iterator[Point]:
    """A point on the kink and a pair on either side: a function that bends there is not linear,
    and so differs from max at one of the three. The pair closes in until it does."""
    rng = random.Random(0)
    moving = next(index for index, c in enumerate(kink.normal) if c)
    for bits in _CLOSENESS:
        # The last gap stands for the constant 1. Rescale the gaps so that the normal gives 0.
        drawn = [(Q(rng.randint(1, 2**bits)), c) for c in kink.normal]
        up = sum((gap * c for gap, c in drawn if c > 0), ZERO)
        down = sum((gap * -c for gap, c in drawn if c < 0), ZERO)
        on_kink = [gap * (down if c > 0 else up) for gap, c in drawn]
        for step in 0, 1, -1:
            gaps = list(on_kink)
            gaps[moving] *= 1 + Q(step, 2**bits)
            unit = gaps[-1] if kink.normal[-1] else up
            levels = list(accumulate((gap / unit for gap in gaps[:-1]), initial=ZERO))
            yield _spread(blocks, [levels[rank] for rank in kink.ranks], n)


def _spread(blocks: list[Mask], levels: list[Q], n: int) -> Point:
    """Each block's inputs at its level, all shifted so that bit n, the number 0, is at 0."""
    point = [ZERO] * (n + 1)
    for block, level in zip(blocks, levels, strict=True):
        for index in members_of(block):
            point[index] = level
    return [value - point[n] for value in point[:n]]


def in_cone(cone: checker.Cone, axes: list[int], n: int) -> Iterator[Point]:
    """An affine form that is not zero on all of the cone is not zero at one of these."""
    corner = next(coordinates(ray) for ray in cone.rays if ray[-1])
    for ray in cone.spanning():
        yield _placed(coordinates(ray) if ray[-1] else map(add, corner, ray), axes, n)


def beside(planes: list[checker.Vector], axes: list[int], n: int) -> Iterator[Point]:
    """Far out on the last of the planes that `checker.first_jump` names, and a little to either
    side of each; less so for each plane that holds the later ones."""
    d = len(axes) - 1
    for bits in _CLOSENESS:
        far = Q(2**bits + 1)
        for signs in product((1, -1), repeat=len(planes)):
            point = [far ** (d - place) for place in range(d)]
            for nearness, (plane, sign) in enumerate(zip(planes[::-1], signs, strict=True), 1):
                solved = next(place for place, entry in enumerate(plane) if entry)
                height = checker.dot(plane, [*point, ONE])
                point[solved] += sign / far**nearness - height / plane[solved]
            yield _placed(point, axes, n)


def _placed(values: Iterable[Q], axes: list[int], n: int) -> Point:
    point = [ZERO] * n
    for axis, value in zip(axes[:-1], values, strict=True):
        point[axis] = value
    return point
