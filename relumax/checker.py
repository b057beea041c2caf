"""Checks a relumax certificate: a proof that two piecewise linear functions are equal, or close.

    python -I -S checker.py proof.json

It prints what was proved and exits with 0, or names the step that fails and exits with 1. This file
needs only Python's standard library, and is all that has to be trusted. It knows no identity.

A *form* is a rational combination of numbered things and of the constant 1. In a certificate the
things are variables and *nodes*, each the maximum of some forms in earlier things. The checker
rewrites every node as a form in variables and *atoms*, which are maxima in a normal form. The claim
holds if left minus right comes out as the empty form. If the right side is given by cells, it holds
once a step has settled each cell. A margin allows a difference. See docs/prove.md.
"""

import json
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_UP, Context
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate, permutations, repeat, starmap, zip_longest
from math import fsum, gcd, inf, lcm, nextafter
from operator import and_, ge, mul, neg, or_
from typing import Any, NamedTuple, TypeVar

FORMAT, VERSION = "relumax-proof", 2  # version 1 has no margin
CONSTANT = -1
COVER = -2  # in a weight, it counts the cells that hold a point
SHOWN_WALLS, SHOWN_CHARACTERS = 20, 140  # of a domain and of a formula: a few lines
STEPS = "lemma term instance orders cells regions walls tiling enclosures through".split()  # noqa: SIM905
MAX_LISTED, MAX_ORDERED = 8, 12  # variables whose n! orders, or whose 2^n corners, are listed

Form = dict[int, Any]  # coefficients by thing; none is zero
Node = list[Form]  # the maximum of these
Member = tuple[tuple[int, Any], ...]  # a form's sorted items, so that it can stand in a set
Vector = tuple[int, ...]  # a coordinate for each variable in use, then one for the constant
Polyhedron = frozenset[Vector]  # where each of these affine functions is positive
Order = tuple[int, ...]  # a permutation, as the images of 0, 1, 2 and so on
Chain = tuple[int, ...]  # corners, each a bit mask of the numbers that are 1 there; the rest are 0
Hinges = dict[Vector, int]  # the weights of ReLUs, by their arguments at each corner
Misfit = tuple[Chain, Vector]  # an order and a bend in its gaps, or else just a corner
Box = list[tuple[float, float]]  # the ends of each variable
Tick = Callable[[], None]  # called often in long work; it may raise to stop it
Item = TypeVar("Item")


class Rejected(Exception):
    """The certificate proves nothing."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)


# ---- Forms and vectors ----


def add(total: Form, form: Mapping[int, Any], factor: Any = 1) -> Form:
    """Add factor * form to `total`, and return it."""
    for thing, coefficient in form.items():
        value = coefficient * factor
        if thing in total:
            value += total.pop(thing)
        if value:
            total[thing] = value
    return total


def minus(left: Form, right: Form) -> Form:
    return add(dict(left), right, -1)


def substitute(form: Form, values: Mapping[int, Form]) -> Form:
    """Replace each thing that has a value; the others stay."""
    total: Form = {}
    for thing, coefficient in form.items():
        add(total, values.get(thing, {thing: 1}), coefficient)
    return total


def closure(seeds: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> set[Item]:
    found = set(seeds)
    pending = list(found)
    while pending:
        for item in neighbours(pending.pop()):
            if item not in found:
                found.add(item)
                pending.append(item)
    return found


def dot(a: Sequence[Any], b: Sequence[Any]) -> Any:
    return sum(map(mul, a, b))


def primitive(numbers: Sequence[int]) -> Vector:
    divisor = gcd(*numbers) or 1
    return tuple([number // divisor for number in numbers])


def common_denominator(form: Form) -> int:
    return lcm(*(coefficient.denominator for coefficient in form.values()))


def vector(form: Form, axes: Sequence[int]) -> Vector:
    """The least positive multiple of an affine form in integers."""
    unit = common_denominator(form)
    return primitive([int(form.get(axis, 0) * unit) for axis in axes])


def negated(v: Vector) -> Vector:
    return tuple(map(neg, v))


def mix(a: Vector, times_a: int, b: Vector, times_b: int) -> Vector:
    return primitive([times_a * x + times_b * y for x, y in zip(a, b, strict=True)])


# ---- Atoms ----


class Atoms:
    """Maxima in normal form, numbered after the variables. Equal ones get one number."""

    def __init__(self, variables: int) -> None:
        self.variables = variables
        self.members: dict[int, frozenset[Member]] = {}
        self.rules: dict[int, Form] = {}  # atoms that are known to equal simpler forms
        self._numbers: dict[frozenset[Member], int] = {}
        self.ranks: dict[int, int] = {}  # the least for a maximum of bare variables

    def within(self, things: Iterable[int]) -> list[int]:
        return [thing for thing in things if thing >= self.variables]

    def below(self, form: Form) -> set[int]:
        """Everything that the form depends on."""
        return closure(form, lambda atom: (t for m in self.members.get(atom, ()) for t, _ in m))

    def maximum(self, forms: Sequence[Form]) -> Form:
        """A form equal to max(forms), by three laws that hold for c > 0:

        max(f + g, f + h) = f + max(g, h),  max(cg, ch) = c max(g, h),
        max(f + c max(g, h), k) = max(f + cg, f + ch, k).

        The first makes each thing's least coefficient 0, and the second the largest of all 1. The
        third opens each member that holds exactly one atom.
        """
        if len(forms) == 1:
            return forms[0]
        common: Form = {}
        for form in forms:
            for thing, coefficient in form.items():
                if coefficient < common.get(thing, 0):
                    common[thing] = coefficient
        for thing in set(forms[0]).intersection(*forms):
            common[thing] = min(form[thing] for form in forms)
        forms = [minus(form, common) for form in forms] if common else forms
        size = max((c for form in forms for c in form.values()), default=0)
        if set().union(*forms) <= {CONSTANT}:
            return add(common, {CONSTANT: size})

        members: set[Member] = set()
        rank, is_normal = 0, True
        for form in forms:
            form = {thing: coefficient / size for thing, coefficient in form.items()}
            atoms = self.within(form)
            is_bare = list(form.values()) in ([], [1])
            if len(atoms) != 1:
                members.add(tuple(sorted(form.items())))
                if CONSTANT in form or not is_bare:
                    rank = max(rank, 1 + max((self.ranks[atom] for atom in atoms), default=0))
            elif is_bare:  # the common case, which needs no arithmetic
                members |= self.members[atoms[0]]
                rank = max(rank, self.ranks[atoms[0]])
            else:
                factor, is_normal = form.pop(atoms[0]), False
                for inner in self.members[atoms[0]]:
                    members.add(tuple(sorted(add(dict(form), dict(inner), factor).items())))
        if not is_normal:
            return add(common, self.maximum([dict(member) for member in members]), size)
        key = frozenset(members)
        atom = self._numbers.setdefault(key, self.variables + len(self._numbers))
        self.members.setdefault(atom, key)
        self.ranks.setdefault(atom, rank)
        return add(common, {atom: size})

    def reduced(self, form: Form) -> Form:
        """Apply the rules in place, until none applies."""
        while known := form.keys() & self.rules.keys():
            for atom in known:
                add(form, self.rules[atom], form.pop(atom, 0))
        return form

    def learn(self, zero: Form) -> None:
        """Solve a reduced form that is known to be zero for its most complicated atom."""
        if atoms := self.within(zero):
            atom = max(atoms, key=lambda atom: (self.ranks[atom], atom))
            factor = -1 / zero.pop(atom)
            self.rules[atom] = add({}, zero, factor)


class Cell(NamedTuple):
    cone: "Cone"  # the part of it that lies in the domain
    outputs: list[Form]


class Theorem(NamedTuple):
    """Each form in `left` equals that in `right`, wherever no form in `domain` is negative. If
    there are `cells`, `right` is zero, and the claim is that `left` equals each cell's outputs."""

    variables: int
    nodes: list[Node]  # those of the left function, then those of the right one
    left: list[Form]
    right: list[Form]
    domain: list[Form]
    symmetry: list[Order]  # the left function is averaged over the group of these permutations
    cells: list[Cell]
    margin: Any  # "equals" allows a difference up to this
    rounds_to: list[str | None]  # for each side that is taken as it runs, its float type
    first_right: int  # the number of the right function's first node


class Sweep:
    """Rewrites nodes in atoms, each when it is first needed."""

    def __init__(self, atoms: Atoms, inputs: list[Form], nodes: list[Node], tick: Tick) -> None:
        self.atoms, self.first, self.nodes, self.tick = atoms, len(inputs), nodes, tick
        self.values: dict[int, Form] = {CONSTANT: {CONSTANT: 1}, **dict(enumerate(inputs))}

    def value(self, form: Form) -> Form:
        def missing(node: int) -> list[int]:
            return [t for f in self.nodes[node - self.first] for t in f if t not in self.values]

        if not form.keys() <= self.values.keys():
            for node in sorted(closure((t for t in form if t not in self.values), missing)):
                self.tick()
                members = [self._known(member) for member in self.nodes[node - self.first]]
                self.values[node] = self.atoms.maximum(members)
        return self._known(form)

    def _known(self, form: Form) -> Form:
        return self.atoms.reduced(substitute(form, self.values))


# ---- Cells: splitting and cancelling ----


class Cone(NamedTuple):
    """All sums of its lines and of non-negative multiples of its rays. The point x is (x, 1)."""

    lines: list[Vector]
    rays: dict[Vector, frozenset[Vector]]  # each with the walls that it lies on
    walls: frozenset[Vector]

    @staticmethod
    def space(size: int) -> "Cone":
        *lines, origin = (tuple(int(i == j) for i in range(size)) for j in range(size))
        return Cone(lines, {origin: frozenset()}, frozenset([origin]))

    @staticmethod
    def of(walls: Iterable[Vector], size: int, tick: Tick) -> "Cone":
        cone = Cone.space(size)
        for wall in walls:
            tick()
            cone = cone.cut(wall)
        return cone

    def has_point(self) -> bool:
        return any(ray[-1] for ray in self.rays)

    def inside(self) -> Vector | None:
        """A vector that lies on no wall; None if the cone is flat or empty."""
        total = tuple(map(sum, zip(*self.rays, strict=True)))
        return total if all(dot(wall, total) > 0 for wall in self.walls) else None

    def spanning(self) -> list[Vector]:
        return [*self.rays, *self.lines, *map(negated, self.lines)]

    def cut(self, wall: Vector) -> "Cone":
        """The part where wall . v >= 0: one step of the double description method."""
        for line in self.lines:
            if height := dot(wall, line):
                up = line if height > 0 else negated(line)
                lines = [mix(v, abs(height), up, -dot(wall, v)) for v in self.lines if v != line]
                rays = {up: self.walls}
                for ray, walls in self.rays.items():
                    rays[mix(ray, abs(height), up, -dot(wall, ray))] = walls | {wall}
                return Cone(lines, rays, self.walls | {wall})
        heights = {ray: dot(wall, ray) for ray in self.rays}
        rays = {ray: walls for ray, walls in self.rays.items() if heights[ray] > 0}
        above, under = list(rays), [ray for ray in self.rays if heights[ray] < 0]
        rays |= {ray: walls | {wall} for ray, walls in self.rays.items() if heights[ray] == 0}
        for a in above:
            for b in under:
                shared = self.rays[a] & self.rays[b]
                has_enough = len(shared) + len(self.lines) + 2 >= len(wall)  # as an edge needs
                if has_enough and sum(shared <= on for on in self.rays.values()) == 2:  # an edge
                    rays[mix(a, -heights[b], b, heights[a])] = shared | {wall}
        return Cone(self.lines, rays, self.walls | {wall})

    def facets(self) -> list[Vector]:
        """The walls that it needs, if it has full dimension."""
        touching = {w: {ray for ray, on in self.rays.items() if w in on} for w in self.walls}
        return [w for w in self.walls if not any(touching[w] < rays for rays in touching.values())]


def cells(
    atoms: Atoms, form: Form, cone: Cone, axes: list[int], tick: Tick
) -> Iterator[tuple[Cone, Form]]:
    """Cones that cover the given one, each with the affine form that `form` equals there."""
    pending = [(cone, form)]
    while pending:
        cone, form = pending.pop()
        spanning = cone.spanning()
        simpler: dict[int, Form] = {}
        bends: Counter[Vector] = Counter()
        for atom in sorted(atoms.within(atoms.below(form))):
            tick()
            members = [substitute(dict(member), simpler) for member in atoms.members[atom]]
            kept = [member for member in members if atoms.within(member)]
            affine = [member for member in members if not atoms.within(member)]
            heights = {_heights(member, axes, spanning): member for member in affine}
            # A winner at one spanning vector is below no other member on the whole cone.
            places = range(len(spanning) if heights else 0)
            winners = sorted({max(heights, key=lambda h: (h[i], h)) for i in places})
            for own, member in heights.items():
                if not any(other != own and all(map(ge, other, own)) for other in winners):
                    kept.append(member)
            changed = any(thing in simpler for member in atoms.members[atom] for thing, _ in member)
            if changed or len(kept) < len(members):
                simpler[atom] = atoms.maximum(kept)
            elif len(winners) > 1:
                wall = vector(minus(heights[winners[0]], heights[winners[-1]]), axes)
                bends[max(wall, negated(wall))] += 1
        if simpler:
            pending.append((cone, substitute(form, simpler)))
        elif bends:
            [(wall, _)] = bends.most_common(1)
            pending += [(cone.cut(wall), form), (cone.cut(negated(wall)), form)]
        else:
            require(not atoms.within(form), "a maximum is left that does not bend")
            yield cone, form


def _heights(form: Form, axes: list[int], spanning: list[Vector]) -> tuple[Any, ...]:
    terms = [(place, form[axis]) for place, axis in enumerate(axes) if axis in form]
    return tuple(sum(c * v[place] for place, c in terms if v[place]) for v in spanning)


# ---- Walls: a sum of polyhedra that vanishes ----


def polyhedron(inequalities: Iterable[Vector]) -> Polyhedron | None:
    """With only the tightest of parallel inequalities; None if it is plainly flat or empty."""
    tightest: dict[Vector, tuple[int, int, Vector]] = {}  # direction . x + offset / scale > 0
    for inequality in inequalities:
        scale, offset = gcd(*inequality[:-1]), inequality[-1]
        if not scale:
            if offset <= 0:
                return None
            continue
        direction = tuple([entry // scale for entry in inequality[:-1]])
        same, opposite = tightest.get(direction), tightest.get(negated(direction))
        if opposite and offset * opposite[1] + opposite[0] * scale <= 0:
            return None
        if not same or offset * same[1] < same[0] * scale:
            tightest[direction] = offset, scale, inequality
    return frozenset(inequality for _, _, inequality in tightest.values())


def first_jump(
    weights: Mapping[Polyhedron, Form], tick: Tick, room: Polyhedron | None = frozenset()
) -> list[Vector] | None:
    """None if the weights of the polyhedra that hold x add up to nothing, for almost every x in
    the room, which is all of space by default.

    That is so just when they do at one point, and nothing jumps across any hyperplane. The point
    lies a step of 1 >> x1 >> x2 >> ... from one inside the room; in all of space it lies far out
    that way. The jump is a sum of the same kind, one dimension down. Otherwise the result is a
    list of hyperplanes, each within those before it, on the last of which something is left.
    """
    start = Cone.of(room, len(min(room)), tick).inside() if room else ()
    if room is None or start is None:
        return None
    total: Form = {}
    crossing = defaultdict(list)
    for shape, weight in weights.items():
        if weight:
            if all((dot(wall, start), *wall) > (0,) * (1 + len(wall)) for wall in shape):
                add(total, weight)
            for wall in shape:
                crossing[max(wall, negated(wall))].append((wall, shape))
    if total:
        return []
    for plane, sides in crossing.items():
        tick()
        at = next(place for place, entry in enumerate(plane) if entry)
        others = {other for _, shape in sides for other in shape}
        on_plane = {other: mix(other, plane[at], plane, -other[at]) for other in others}
        jump: defaultdict[Polyhedron, Form] = defaultdict(dict)
        for wall, shape in sides:
            face = polyhedron(on_plane[other] for other in shape if other != wall)
            if face is not None:
                add(jump[face], weights[shape], 1 if wall == plane else -1)
        if any(jump.values()):
            section = polyhedron(mix(wall, plane[at], plane, -wall[at]) for wall in room)
            if (deeper := first_jump(jump, tick, section)) is not None:
                return [plane, *deeper]
    return None


# ---- Orders: hinges on selections among the numbers, which are the variables and then 0 ----


def at_corners(form: Form, unit: int, n: int) -> Vector:
    """A whole multiple of a form in selections, less that much of the number 0, at each corner."""
    totals = [0] * (1 << n) + [-int(sum(form.values()) * unit)] * (1 << n)
    for selection, coefficient in form.items():
        c = int(coefficient * unit)
        totals = [total + c if selection >> at & 1 else total for at, total in enumerate(totals)]
    return tuple(totals)


def chain_of(order: Iterable[int]) -> Chain:
    """Where the largest number is 1, then the two largest, and so on. A function that is linear
    in this order has its values there as its *slope* in the gaps between neighbours."""
    return tuple(accumulate(1 << number for number in order))


def swap_and_rotation(n: int) -> list[Order]:
    """They generate all permutations."""
    return [(1, 0, *range(2, n)), (*range(1, n), 0)] if n > 1 else []


def moved(entries: Sequence[int], places: Iterable[int]) -> Vector:
    return tuple([entries[place] for place in places])


def on_corners(move: Order) -> list[int]:
    """The image of each corner under a permutation of the variables, which leaves 0 alone."""
    images = [0]
    for image in (*move, len(move)):
        images += [corner | 1 << image for corner in images]
    return images


def orbits(chains: Iterable[Chain], moves: list[list[int]]) -> Iterator[list[Chain]]:
    seen: set[Chain] = set()
    for chain in chains:
        if chain not in seen:
            orbit = closure([chain], lambda known: (moved(move, known) for move in moves))
            seen |= orbit
            yield sorted(orbit)


def bends(weighted: Iterable[tuple[Vector, int]]) -> Hinges:
    """The ReLU of a sum of gaps, which are not negative, bends only if its slope has both signs.
    Bends along one normal add up; these are the ones that do not cancel."""
    total: Counter[Vector] = Counter()
    for slope, weight in weighted:
        if min(slope) < 0 < max(slope):
            normal = primitive(slope)
            total[max(normal, negated(normal))] += weight * gcd(*slope)
    return {normal: weight for normal, weight in total.items() if weight}


def first_bend(hinges: Hinges, classes: Iterable[list[Chain]], tick: Tick) -> Misfit | None:
    """One that is left when the hinges are added up over a class of orders."""
    by_corner = list(zip(*hinges, strict=True))

    def slopes(chains: list[Chain]) -> Iterator[tuple[Vector, int]]:
        for chain in chains:
            tick()
            each = zip(*(by_corner[corner] for corner in chain), strict=True)
            yield from zip(each, hinges.values(), strict=True)

    left = ((chains[0], normal) for chains in classes for normal in bends(slopes(chains)))
    return next(left, None)


def all_slopes(hinges: Hinges, places: list[range], tick: Tick) -> Iterator[tuple[Vector, int]]:
    """The same over all orders that fill each place from its range, which are never listed. The
    rest of a slope depends only on a corner's *future*: its value, and the futures of the corners
    that may follow. So beginnings with the same slope and future are merged."""
    following = [
        [corner | 1 << i for i in [*places, ()][corner.bit_count()] if not corner >> i & 1]
        for corner in range(1 << len(places))
    ]
    numbers: dict[Vector, int] = {}
    first: Counter[int] = Counter()
    for table, weight in hinges.items():
        tick()
        own = [0] * len(following)
        for corner in reversed(range(len(following))):
            future = table[corner], *sorted([own[later] for later in following[corner]])
            own[corner] = numbers.setdefault(future, len(numbers))
        first[own[0]] += weight
    futures = list(numbers)
    pending: list[tuple[Vector, Mapping[int, int]]] = [((), first)]
    while pending:
        tick()
        slope, weights = pending.pop()
        if len(slope) == len(places):
            yield slope, sum(weights.values())
        by_value = defaultdict[int, dict[int, int]](lambda: defaultdict(int))
        for number, weight in weights.items():
            for later in futures[number][1:]:
                by_value[futures[later][0]][later] += weight
        pending += [((*slope, value), merged) for value, merged in by_value.items()]


# ---- Enclosures: both sides walked together over a box, in floats with a bound on their error ----

ROUNDING = 2.0**-52  # twice the relative error of one operation
SPARE = 8  # roundings that a sum is allowed beyond one for each term, such as those of its weights
TINY, HUGE = 2.0**-800, 2.0**200  # while values stay below the second, the first covers underflow
NUDGE, HALF = 2.0**-25.5, 0.5 + 2.0**-27  # a little wide, so that round weights leave no tie
LOOSE, FAINT = 2.0**-30, 2.0**-600  # a radius is worth a symbol above this share, and this size
# The relative error of one operation, the least positive number, and the first to overflow.
FLOATS = {"float16": (2**-11, 2**-24, 65504), "float32": (2**-24, 2**-149, 2**127)}
FLOATS["float64"] = (2**-53, 2**-1074, 2**1023)


class Enclosure:
    """parts[0] + the sum of parts[i] times symbol i, give or take the radius. Each symbol is some
    number in -1..1, the same in all enclosures."""

    def __init__(self, parts: list[float], radius: float) -> None:
        self.parts, self.radius = parts, radius
        reach = fsum(map(abs, parts[1:])) + radius
        reach += 4 * ROUNDING * (abs(parts[0]) + reach)
        self.low, self.high, self.size = parts[0] - reach, parts[0] + reach, abs(parts[0]) + reach
        require(self.size < HUGE, "a value is too large")


ONE, SHARE = Enclosure([1.0], 0.0), Enclosure([0.5], 0.5)  # the second is anything in 0..1


def combined(weights: Sequence[float], items: Sequence[Enclosure], noise: float = 0) -> Enclosure:
    """The weighted sum, give or take the noise. In any order, a sum of k terms is off by less than
    k roundings of the sum of their sizes."""
    live = [index for index, item in enumerate(items) if weights[index] and any(item.parts)]
    factors = [weights[index] for index in live]
    columns = zip_longest(*(items[index].parts for index in live), [0.0], fillvalue=0.0)
    sizes = list(map(abs, weights))
    error = (len(items) + SPARE) * ROUNDING * (dot(sizes, [item.size for item in items]) + noise)
    radius = dot(sizes, [item.radius for item in items]) + noise + error + TINY
    return Enclosure([sum(map(mul, factors, column)) for column in columns], radius)


def between(low: float, high: float) -> Enclosure:
    return combined([low, high - low], [ONE, SHARE], (high - low) * NUDGE)


def larger(a: Enclosure, b: Enclosure) -> Enclosure:
    """max(a, b) = a + ReLU(t). For any slope in 0..1, ReLU(t) - slope * t is in 0..gap."""
    t = combined([-1, 1], [a, b])
    slope = max(t.high, 0) / (max(t.high, 0) - min(t.low, 0))
    gap = max(-slope * t.low, (1 - slope) * t.high)
    found = combined([1 - slope, slope, gap], [a, b, SHARE])
    return min(found, between(max(a.low, b.low), max(a.high, b.high)), key=lambda e: e.radius)


def change_of_larger(a: Enclosure, b: Enclosure, da: Enclosure, db: Enclosure) -> Enclosure:
    """max(a + da, b + db) - max(a, b) lies between da and db. It is near db if neither b nor
    b + db is ever far behind, and near da if neither is ever far ahead."""
    t, change = combined([-1, 1], [a, b]), combined([-1, 1], [da, db])
    moved = combined([1, 1], [t, change])
    behind, ahead = max(0, -t.low, -moved.low), max(0, t.high, moved.high)
    noise, slope = min((behind, 1), (ahead * (1 + NUDGE), 0), (change.size * HALF, 0.5))
    found = combined([1 - slope, slope], [da, db], noise)
    return min(found, between(min(da.low, db.low), max(da.high, db.high)), key=lambda e: e.radius)


class FloatForm(NamedTuple):
    """A form, with the error that a side makes in computing it as it runs: at most the sum of
    `loads` times the things' sizes. While that is under the ceiling, nothing overflows."""

    weights: dict[int, float]
    loads: dict[int, float]
    ceiling: float = inf

    def enclosed(self, values: Mapping[int, Enclosure]) -> Enclosure:
        noise = fsum(load * values[thing].size for thing, load in self.loads.items())
        require(noise < self.ceiling, "a side may overflow as it runs")
        return combined([*self.weights.values()], [values[thing] for thing in self.weights], noise)


class Walk:
    """The nodes as rows. One that has a partner stands for its difference from that, and so do its
    members: they are subtracted exactly, so that what both sides share cancels."""

    def __init__(self, claim: Theorem, partners: dict[int, int], tick: Tick) -> None:
        self.partners, self.nodes = partners, dict[int, list[FloatForm]]()
        self._values: dict[int, Form] = {}
        plain, kept = dict[int, Node](), {*partners, *partners.values()}
        for node, given in enumerate(claim.nodes, claim.variables):
            tick()
            rounds_to = claim.rounds_to[node >= claim.first_right]
            members = [substitute(form, self._values) for form in given]
            if node in partners:
                members = list(starmap(minus, zip(members, plain[partners[node]], strict=True)))
                self._values[node] = {node: 1, partners[node]: 1}
            elif len(members) == 1 and node not in kept and not rounds_to:
                self._values[node] = members[0]
                continue
            elif not rounds_to:
                plain[node] = members
            self.nodes[node] = list(map(self._row, members, given, repeat(rounds_to)))
        self.outputs = [
            self._row(substitute(minus(right, left), self._values), right, claim.rounds_to[1])
            for left, right in zip(claim.left, claim.right, strict=True)
        ]

    def _row(self, form: Form, given: Form, rounds_to: str | None) -> FloatForm:
        weights = {thing: float(c) for thing, c in form.items()}
        if not rounds_to or not given:
            return FloatForm(weights, {})
        unit, least, largest = FLOATS[rounds_to]
        growth = (1 + max(unit, ROUNDING)) ** (len(given) + SPARE) - 1
        loads = {thing: growth * abs(float(c)) + least for thing, c in given.items()}
        add(loads, {CONSTANT: len(given) + SPARE + float(sum(map(abs, given.values())))}, least)
        return FloatForm(weights, substitute(loads, self._values), largest * growth / (1 + growth))


def farthest(walk: Walk, boxes: Iterable[Box], has_symbols: bool, tick: Tick) -> float:
    """A bound on the size of each output in those boxes."""
    bound = 0.0
    for box in boxes:
        values, members, symbols = {CONSTANT: ONE}, dict[int, list[Enclosure]](), 0
        for thing in (*range(len(box)), *walk.nodes):
            tick()
            if thing < len(box):
                value = between(*box[thing])
            else:
                value, *others = members[thing] = [r.enclosed(values) for r in walk.nodes[thing]]
                if thing in walk.partners:
                    best, *rivals = members[walk.partners[thing]]
                    for rival, other in zip(rivals, others, strict=True):
                        value = change_of_larger(best, rival, value, other)
                        best = larger(best, rival)
                else:
                    value = reduce(larger, others, value)
            if has_symbols and value.radius > LOOSE * value.size + FAINT:
                symbols += 1
                unused = [0.0] * (symbols - len(value.parts))
                value = Enclosure([*value.parts, *unused, value.radius], 0.0)
            values[thing] = value
        bound = max(bound, *(row.enclosed(values).size for row in walk.outputs))
    return bound


def box_around(domain: list[Form], variables: int) -> Box:
    ends = {}
    for form in domain:
        if len(things := form.keys() - {CONSTANT}) == 1:
            slope = form[min(things)]
            end = float(-form.get(CONSTANT, 0) / slope)
            ends[min(things), slope < 0] = nextafter(end, inf if slope < 0 else -inf)
    require(len(ends) == 2 * variables, "the domain is no box")
    return [(ends[variable, False], ends[variable, True]) for variable in range(variables)]


def leaves(box: Box, splits: list[Any]) -> Iterator[Box]:
    """Each entry takes the next box, and names the variable to halve or is None to keep it."""
    pending = [box]
    for axis in splits:
        box = pending.pop()
        if axis is None:
            yield box
        else:
            low, high = _item(box, axis)
            for half in ((low + high) / 2, high), (low, (low + high) / 2):
                pending.append([*box[:axis], half, *box[axis + 1 :]])
    require(not pending, "the splits leave a part of the box out")


# ---- The steps ----


class Checker:
    """`number`, `first_bend` and `farthest` may be given quicker twins."""

    def __init__(self, number: Any = Fraction, tick: Tick = lambda: None, **twins: Any) -> None:
        self.number, self.tick, self.twins = cache(number), tick, twins
        self.lemmas: list[Theorem] = []

    def check(self, certificate: Any) -> Theorem:
        """The claim that the certificate proves."""
        self.lemmas = []
        try:
            _keys(certificate, "format version left right steps", "domain margin")
            versions = ["2"] if "margin" in certificate else ["1", "2"]
            is_known = certificate["format"] == FORMAT and repr(certificate["version"]) in versions
            require(is_known, f"it is not version {' or '.join(versions)} of {FORMAT}")
            return self.proved(certificate)
        except MALFORMED as error:
            raise Rejected(f"it is malformed ({error!r:.60})") from None

    def proved(self, entry: Any) -> Theorem:
        proof = Proof(self, self.claim(entry), entry)
        for position, step in enumerate(_listed(entry["steps"]), 1):
            try:
                proof.take(step)
            except (Rejected, *MALFORMED) as error:
                cause = error if isinstance(error, Rejected) else f"it is malformed ({error!r:.60})"
                raise Rejected(f"step {position} ({step['step']!a:.20}) fails: {cause}") from None
        require(not proof.open, f"after the last step, {len(proof.open)} cells are not settled")
        left_over = 0 if proof.claim.cells else sum(map(len, proof.differences()))
        require(not left_over, f"after the last step, the two sides differ in {left_over} terms")
        return proof.claim

    def claim(self, entry: Any) -> Theorem:
        left, right = entry["left"], entry["right"]
        _keys(left, "variables nodes outputs", "average_over rounds_to")
        given = _listed(right.get("cells", []))
        _keys(right, *(["variables cells"] if given else ["variables nodes outputs", "rounds_to"]))
        rounds_to = [side.get("rounds_to") for side in (left, right)]
        require({*rounds_to} <= {None, *FLOATS}, "a side has no known float type")
        margin = self.number(_checked(entry.get("margin", "0")))
        require(margin >= 0, "the margin is negative")
        if given:
            right = {**right, "nodes": [], "outputs": [{} for _ in left["outputs"]]}
        names = _listed(left["variables"])
        n = len({name for name in names if isinstance(name, str)})
        require(n == len(names), "the variables are not distinct names")
        require(left["variables"] == right["variables"], "the two sides have other variables")
        require(len(left["outputs"]) == len(right["outputs"]) > 0, "their outputs do not pair up")
        nodes: list[Node] = []
        outputs = []
        for side in left, right:
            shift, things = len(nodes), n
            for members in _listed(side["nodes"]):
                self.tick()
                nodes.append(self.forms(members, things, n, shift))
                things += 1
            outputs.append(self.forms(side["outputs"], things, n, shift))
        domain = [self.form(entry, n) for entry in _listed(entry.get("domain", []))]
        _check_not_empty(domain, self.tick)
        symmetry = [tuple(images) for images in _listed(left.get("average_over", []))]
        is_permuted = (repr(sorted(images)) == repr([*range(n)]) for images in symmetry)
        require(all(is_permuted), "no permutation")
        every = (self.cell(cell, n, len(outputs[0]), domain) for cell in given)
        parts = [cell for cell in every if cell.cone.has_point()]
        require(parts or not given, "no cell holds a point of the domain")
        rest = domain, symmetry, parts, margin, rounds_to, n + len(left["nodes"])
        return Theorem(n, nodes, outputs[0], outputs[1], *rest)

    def cell(self, entry: Any, n: int, outputs: int, domain: list[Form]) -> Cell:
        _keys(entry, "where outputs")
        require(len(entry["outputs"]) == outputs, "their outputs do not pair up")
        forms = [*(self.form(form, n) for form in _listed(entry["where"])), *domain]
        walls = (vector(form, [*range(n), CONSTANT]) for form in forms if form)
        return Cell(Cone.of(walls, n + 1, self.tick), self.forms(entry["outputs"], n))

    def forms(self, entries: Any, things: int, variables: int = 0, shift: int = 0) -> list[Form]:
        require(isinstance(entries, list) and entries, "a list of forms is empty")
        return [self.form(entry, things, variables, shift) for entry in entries]

    def form(self, entry: Any, things: int, variables: int = 0, shift: int = 0) -> Form:
        """It may read so many things. Those after the variables move up by `shift`."""
        form = {}
        for key, text in entry.items():
            thing = _thing(key)
            require(thing < things, "a form reads a node that does not come before it")
            if coefficient := self.number(_checked(text)):
                form[thing + shift if thing >= variables else thing] = coefficient
        return form


MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def _listed(entry: Any) -> list[Any]:
    require(isinstance(entry, list), "it is malformed: a list is expected")
    return entry


def _item(items: list[Item], index: Any) -> Item:
    require(type(index) is int, "it is malformed: an index is not written as an integer, like 3")
    require(0 <= index < len(items), "it is malformed: no such number")
    return items[index]


def _check_not_empty(domain: list[Form], tick: Tick) -> None:
    """Anything holds on an empty domain, so a reader must not be shown one."""
    is_box = all(len(form.keys() - {CONSTANT}) == 1 for form in domain)
    parts = defaultdict(list)  # a box is looked at one variable at a time
    for form in domain:
        parts[max(form) if is_box else 0].append(form)
    for forms in parts.values():
        axes = [*sorted(set().union(*forms) - {CONSTANT}), CONSTANT]
        cone = Cone.of((vector(form, axes) for form in forms), len(axes), tick)
        require(cone.has_point(), "the domain is empty")


def _keys(entry: Any, needed: str, optional: str = "") -> None:
    """A key that is not read might make a reader believe in another claim."""
    wrong = (entry.keys() ^ set(needed.split())) - set(optional.split())
    require(not wrong, f"the keys {sorted(wrong)!a:.60} are missing or unknown")


@cache
def _thing(key: str) -> int:
    require(re.fullmatch(r"bias|0|[1-9][0-9]*", key), f"{key!a:.20} is no key of a form")
    return CONSTANT if key == "bias" else int(key)


@cache
def _checked(text: str) -> str:
    require(re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", text), f"{text!a:.20} is no fraction")
    return text


class Proof:
    """One claim, and what is left of it after the steps so far."""

    def __init__(self, checker: Checker, claim: Theorem, entry: Any = None) -> None:
        self.checker, self.claim, self.entry, self.tick = checker, claim, entry, checker.tick
        self.atoms = Atoms(claim.variables)
        inputs = [{variable: checker.number("1")} for variable in range(claim.variables)]
        self.sweep = Sweep(self.atoms, inputs, list(claim.nodes), self.tick)
        self._differences: list[Form] | None = None
        self.open = list(claim.cells)  # those that no step has settled

    def differences(self) -> list[Form]:
        """Left minus right, for each output."""
        if self._differences is None:
            require(not self.claim.symmetry, "an average is proved by its orders alone")
            require(not any(self.claim.rounds_to), "a side that rounds needs enclosures")
            pairs = zip(self.claim.left, self.claim.right, strict=True)
            self._differences = [self.sweep.value(minus(left, right)) for left, right in pairs]
        return [self.atoms.reduced(form) for form in self._differences]

    def take(self, step: Any) -> None:
        self.tick()
        require(step["step"] in STEPS, "there is no such step")
        getattr(self, step["step"])(step)

    def lemma(self, step: Any) -> None:
        """A claim on all real inputs, with steps of its own. Lemmas are numbered from 0."""
        _keys(step, "step left right steps")
        _keys(step["left"], "variables nodes outputs")
        _keys(step["right"], "variables nodes outputs")
        self.checker.lemmas.append(self.checker.proved(step))

    def term(self, step: Any) -> None:
        """One more node, for later steps to read."""
        _keys(step, "step of")
        self.sweep.nodes.append(self._forms(step["of"]))

    def instance(self, step: Any) -> None:
        """A lemma holds for any arguments, so its left less its right is a form that is zero. That
        becomes a rule, or with "times" a multiple of it is added to an output's difference."""
        _keys(step, "step lemma arguments", "times output")
        lemma = _item(self.checker.lemmas, step["lemma"])
        arguments = [self.sweep.value(form) for form in self._forms(step["arguments"])]
        require(len(arguments) == lemma.variables, "the lemma has another number of variables")
        inner = Sweep(self.atoms, arguments, lemma.nodes, self.tick)
        zero = inner.value(minus(lemma.left[0], lemma.right[0]))
        if "times" in step:
            differences = self._differences or self.differences()
            times = self.checker.number(_checked(step["times"]))
            add(_item(differences, step.get("output", 0)), zero, times)
        else:
            require("output" not in step, "a rule has no output")
            self.atoms.learn(zero)

    def cells(self, step: Any) -> None:
        """Cut the domain, or each of the right side's cells that is still open, until each
        difference is affine on each part, and see that it is within the margin."""
        _keys(step, "step")
        for output, form in enumerate(self.differences()):
            parts = [(minus(form, cell.outputs[output]), cell.cone) for cell in self.open]
            for gap, part in parts if self.claim.cells else [(form, None)]:
                require(not self.nonzero_cell(gap, self.tick, part), "they differ on a cell")
        self._settle()

    regions = cells

    def _settle(self) -> None:
        self._differences, self.open = [{} for _ in self.claim.left], []

    def nonzero_cell(self, form: Form, tick: Tick, part: Cone | None = None) -> Cone | None:
        axes = self.axes(form)
        for cone, affine in cells(self.atoms, form, part or self.domain(axes), axes, tick):
            ends = zip(_heights(affine, axes, cone.spanning()), cone.spanning(), strict=True)
            if any(abs(height) > self.claim.margin * v[-1] for height, v in ends):
                return cone
        return None

    def axes(self, form: Form) -> list[int]:
        """The variables that the form depends on, or all if there are cells; then the constant."""
        things = range(self.claim.variables) if self.claim.cells else self.atoms.below(form)
        return [*sorted(t for t in things if 0 <= t < self.claim.variables), CONSTANT]

    def domain(self, axes: list[int]) -> Cone:
        """It is only larger for leaving out the inequalities that read other variables."""
        forms = (form for form in self.claim.domain if form.keys() <= set(axes))
        return Cone.of((vector(form, axes) for form in forms), len(axes), self.tick)

    def walls(self, step: Any) -> None:
        """Write each difference as a sum of affine forms, each on a polyhedron, that vanishes."""
        _keys(step, "step", "hints")
        for form in self.differences():
            jump = first_jump(self.pieces(form, step.get("hints", [])), self.tick)
            require(jump is None, "the two sides differ beside a wall")
            form.clear()

    def tiling(self, step: Any) -> None:
        """Settles the cells that have an interior and lie in the hull. The wall test sees that
        almost every point of the hull is in just one of them, and that the left side equals its
        outputs there. By continuity it then does so on the whole cell."""
        _keys(step, "step hull", "hints")
        require(self.claim.cells, "the right side has no cells")
        forms = [self.checker.form(entry, self.claim.variables) for entry in _listed(step["hull"])]
        hull = polyhedron(vector(form, self.axes({})) for form in forms)
        require(hull is not None, "the hull is flat")
        tiles, others = list[Cell](), list[Cell]()
        for cell in self.open:
            self.tick()
            fits = all(dot(wall, v) >= 0 for v in cell.cone.spanning() for wall in hull or ())
            (tiles if fits and cell.cone.inside() else others).append(cell)
        jump = self.tiles_jump(tiles, hull, step.get("hints", []))
        require(jump is None, "the cells do not tile the hull, or the sides differ beside a wall")
        self.open = others

    def tiles_jump(self, tiles: list[Cell], hull: Any, hints: Any) -> list[Vector] | None:
        for output, form in enumerate(self.differences()):
            weights = self.pieces(form, hints)
            add(weights.setdefault(frozenset(), {}), {COVER: 1})
            for cell in tiles:
                if (shape := polyhedron(cell.cone.walls)) is not None:
                    add(weights.setdefault(shape, {}), cell.outputs[output] | {COVER: 1}, -1)
            if (jump := first_jump(weights, self.tick, hull)) is not None:
                return jump
        return None

    def pieces(self, form: Form, hints: Any) -> dict[Polyhedron, Form]:
        """A hint lists, for each member of a large atom, the rivals that it is compared with. That
        can only enlarge its region, so the regions are the true ones if they cover space once. To
        check that, each gets the atom's own number into its weight, and all of space takes one."""
        axes, hinted = self.axes(form), {}
        for hint in _listed(hints):
            _keys(hint, "members rivals")
            members = self.checker.forms(hint["members"], self.claim.variables)
            require(len(hint["rivals"]) == len(members), "a member has no list of rivals")
            hinted[frozenset(tuple(sorted(m.items())) for m in members)] = members, hint["rivals"]
        weights: defaultdict[Polyhedron, Form] = defaultdict(dict)

        def place(inequalities: Iterable[Vector], weight: Form, factor: Any) -> None:
            self.tick()
            if (shape := polyhedron(inequalities)) is not None:
                add(weights[shape], weight, factor)

        for thing, factor in form.items():
            members = [dict(member) for member in self.atoms.members.get(thing, ())]
            if not members:
                place([], {thing: 1}, factor)
            elif any(map(self.atoms.within, members)):
                space = Cone.space(len(axes))
                for cone, affine in cells(self.atoms, {thing: factor}, space, axes, self.tick):
                    place(cone.facets(), affine, 1)
            elif self.atoms.members[thing] in hinted:
                members, rivals = hinted[self.atoms.members[thing]]
                place([], {thing: 1}, -factor)
                for member, own in zip(members, rivals, strict=True):
                    gaps = [minus(member, _item(members, rival)) for rival in own]
                    place((vector(g, axes) for g in gaps if g), member | {thing: 1}, factor)
            else:
                for member in members:
                    gaps = [minus(member, other) for other in members]
                    place((vector(g, axes) for g in gaps if g), member, factor)
        return weights

    def orders(self, step: Any) -> None:
        """For two layers, the first of which only selects among the numbers. If the bends cancel,
        the difference is linear in each order of the numbers, so its corners decide."""
        _keys(step, "step")
        for _, normal in self.misfits():
            require(not normal, "a bend does not cancel")
            raise Rejected("the two sides differ at a point of zeros and ones")
        self._differences = [{} for _ in self.claim.left]

    def misfits(self) -> Iterator[Misfit]:
        n, moves = self.claim.variables, list(map(on_corners, self.claim.symmetry))
        values, tables = self._in_selections()
        for sides in zip(self.claim.left, self.claim.right, strict=True):
            require(CONSTANT not in sides[0] | sides[1], "a form has a constant")
            left, right = (substitute(side, values) for side in sides)
            for move in moves:  # the right side is averaged too, which must not change it
                require(right.keys().isdisjoint(tables), "the right has a hinge")
                wanted = at_corners(right, common_denominator(right), n)
                require(moved(wanted, move) == wanted, "the right is not symmetric")
            gap = minus(left, right)
            unit = common_denominator(gap)
            hinges = [(tables[h], int(gap.pop(h) * unit)) for h in gap.keys() & tables.keys()]
            totals = at_corners(gap, unit, n)
            for table, weight in hinges:
                self.tick()
                totals = tuple([t + weight * max(v, 0) for t, v in zip(totals, table, strict=True)])
            for corners in orbits(((corner,) for corner in range(2 << n)), moves):
                if sum(totals[corner] for (corner,) in corners):
                    yield corners[0], ()
            yield from self._bends_left(bends(hinges), moves)

    def _bends_left(self, hinges: Hinges, moves: list[list[int]]) -> Iterator[Misfit]:
        """Hinges that all permutations keep are their own average, for which one order will do."""
        n = self.claim.variables
        reads_zero = any(table[: 1 << n] != table[1 << n :] for table in hinges)
        every = list(map(on_corners, swap_and_rotation(n)))
        images = (bends((moved(t, m), weight) for t, weight in hinges.items()) for m in every)
        if moves == every or all(image == hinges for image in images):
            for above in range(n + 1) if reads_zero else [n]:
                order = [*range(above), n, *range(above, n)][: n + reads_zero]
                places = [range(n) if number < n else range(n, n + 1) for number in order]
                for normal in bends(all_slopes(hinges, places, self.tick)):
                    yield chain_of(order), normal
        else:
            require(n <= MAX_LISTED, f"it has more than {MAX_LISTED} variables, and no symmetry")
            classes = orbits(map(chain_of, permutations(range(n + reads_zero))), moves)
            find = self.checker.twins.get("first_bend", first_bend)
            yield from filter(None, [find(hinges, classes, self.tick)])

    def enclosures(self, step: Any) -> None:
        """Each output's difference is within the margin, on each part of the box."""
        _keys(step, "step partners symbols splits")
        claim, symbols = self.claim, step["symbols"]
        require(not (claim.symmetry or claim.cells or claim.rounds_to[0]), "it does not apply")
        box = box_around(claim.domain, claim.variables)
        largest = FLOATS[claim.rounds_to[1] or "float64"][2]
        require(all(-largest < low <= high < largest for low, high in box), "an input overflows")
        require(all(type(node) is int for pair in step["partners"] for node in pair), "no node")
        walk = Walk(claim, dict(step["partners"]), self.tick)
        parts = leaves(box, _listed(step["splits"]))
        bound = self.checker.twins.get("farthest", farthest)(walk, parts, symbols, self.tick)
        require(bound <= claim.margin, "an enclosure passes the margin")
        self._settle()

    def through(self, step: Any) -> None:
        """The triangle inequality. Each half proves that `middle` is within its own margin of one
        side, with lemmas of its own. It may be about a domain that holds all the cells."""
        _keys(step, "step middle left right")
        _keys(step["middle"], "variables nodes outputs")
        total, axes = 0, self.axes({})
        for name in "left", "right":
            _keys(step[name], "margin steps", "domain" if name == "left" and self.open else "")
            for form in _listed(step[name].get("domain", [])):
                wall = vector(self.checker.form(form, self.claim.variables), axes)
                rays = (v for cell in self.claim.cells for v in cell.cone.spanning())
                require(all(dot(wall, v) >= 0 for v in rays), "a cell leaves the domain of a half")
            half = {**self.entry, **step[name], "left": step["middle"], "right": self.entry[name]}
            outer, self.checker.lemmas = self.checker.lemmas, []
            total += self.checker.proved(half).margin
            self.checker.lemmas = outer
        require(total <= self.claim.margin, "the two halves pass the margin")
        self._settle()

    def _in_selections(self) -> tuple[dict[int, Form], dict[int, Vector]]:
        """Each thing as a form in selections and hinges; and each hinge's argument at the corners.
        A *selection* is made of the numbers by max and min, so it is one of them in each order. Its
        key has a bit for each corner, which is set where it is 1. Hinges get negative keys."""
        n = self.claim.variables
        require(n <= MAX_ORDERED, f"it has more than {MAX_ORDERED} variables to order")
        require(not any(self.claim.rounds_to), "a side that rounds needs enclosures")
        *variables, zero = (sum((c >> i & 1) << c for c in range(2 << n)) for i in range(n + 1))
        values: dict[int, Form] = {variable: {key: 1} for variable, key in enumerate(variables)}
        tables: dict[int, Vector] = {}
        for node, given in enumerate(self.claim.nodes, n):
            self.tick()
            require(all(CONSTANT not in form for form in given), "a form has a constant")
            members = [substitute(form, values) for form in given]
            for sign, join in (1, or_), (-1, and_):  # max(-a, -b) = -min(a, b)
                selected = (m for m in members if m.keys().isdisjoint(tables))
                bare = [member for member in selected if list(member.values()) in ([], [sign])]
                if any(bare):
                    key = reduce(join, (min(member, default=zero) for member in bare))
                    members = [{key: sign}, *(member for member in members if member not in bare)]
            if len(members) == 1:
                values[node] = members[0]
            else:
                require(len(members) == 2, "a node is neither a hinge nor a maximum of variables")
                argument = minus(members[1], members[0])
                require(argument.keys().isdisjoint(tables), "a hinge reads a hinge")
                unit = common_denominator(argument)
                tables[-node - 1] = at_corners(argument, unit, n)
                values[node] = members[0] | {-node - 1: self.checker.number("1") / unit}
        return values, tables

    def _forms(self, entries: Any) -> list[Form]:
        return self.checker.forms(entries, self.claim.variables + len(self.sweep.nodes))


# ---- The program ----


def read(path: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(dict(pairs)) == len(pairs), "a key occurs twice")
        return dict(pairs)

    with open(path, "rb") as file:
        return json.load(file, object_pairs_hook=unique)


def summary(certificate: Any) -> str:
    """What a certificate that has passed says: a line for the claim, and one for each side."""
    given = certificate["left"]["variables"]
    names = [name if name.isidentifier() and name.isascii() else ascii(name) for name in given]
    walls = [f"{_formula(form, names)} >= 0" for form in certificate.get("domain", [])]
    if len(walls) > SHOWN_WALLS:
        walls[SHOWN_WALLS:] = [f"and {len(walls) - SHOWN_WALLS} more"]
    everywhere = "on each cell" if "cells" in certificate["right"] else "on all real inputs"
    where = f"where {', '.join(walls)}" if walls else everywhere
    margin = Context(3, ROUND_UP).divide(*Fraction(certificate.get("margin", 0)).as_integer_ratio())
    sides = [f"  {side}: {_described(certificate[side], names)}" for side in ("left", "right")]
    relation = f"is within {margin:g} of" if margin else "equals"
    return "\n".join([f"left {relation} right {where}.", *sides])


def _formula(form: Any, names: list[str]) -> str:
    signs = {"1": "", "-1": "-"}
    terms = [c if k == "bias" else signs.get(c, f"{c}*") + names[int(k)] for k, c in form.items()]
    return " + ".join(terms).replace("+ -", "- ") or "0"


def _described(side: Any, names: list[str]) -> str:
    if "cells" in side:
        return f"an affine map on each of {len(side['cells'])} cells; outside them, no claim"
    n, texts, depths, widths = len(names), list(names), [0] * len(names), Counter[int]()
    for members in side["nodes"]:
        is_maximum = len(members) > 1
        read = (depths[int(key)] for form in members for key in form if key != "bias")
        depths.append(max(read, default=0) + is_maximum)
        widths[depths[-1]] += is_maximum
        inner = ", ".join(_formula(form, texts) for form in members)
        texts.append(f"{'max' if is_maximum else ''}({inner})"[:SHOWN_CHARACTERS])
    text = "; ".join(_formula(form, texts) for form in side["outputs"])
    if (side["nodes"], side["outputs"]) == ([[{str(i): "1"} for i in range(n)]], [{str(n): "1"}]):
        text = f"max of {n}"
    elif len(text) >= SHOWN_CHARACTERS:
        layers = [str(widths[depth]) for depth in sorted(+widths)]
        text = f"inputs: {n}, layers: {len(layers)}, maxima: {' + '.join(layers) or 0}, "
        text += f"outputs: {len(side['outputs'])}"
    text += ", averaged over a group" if side.get("average_over") else ""
    return text + (f", as it runs in {side['rounds_to']}" if side.get("rounds_to") else "")


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: python -I -S checker.py proof.json", file=sys.stderr)
        return 2
    sys.set_int_max_str_digits(0)
    try:
        certificate = read(arguments[0])
        Checker().check(certificate)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (Rejected, ValueError, RecursionError) as error:
        print(f"REJECTED: {error}.")
        return 1
    for line in f"PROVED: {summary(certificate)}".splitlines():
        print(textwrap.fill(line, 80, subsequent_indent="    "))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
