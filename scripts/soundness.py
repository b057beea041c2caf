"""Try to get something false proved: wrong claims and bounds, corrupted certificates, and graphs.

    python scripts/soundness.py [--seed N] [--share 0.1] [--only graphs] [--keep FOLDER]

The oracle shares no code with the prover: it evaluates in Fractions, and has its own z3 encoding.
For ONNX graphs it is onnxruntime.
The exit status is 1 if there is a fault; --keep saves the claim, certificate or graphs of each.
"""

import argparse
import json
import random
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import z3
from distance_trials import try_distances
from graph_trials import try_pairs

import relumax
from relumax import Affine, Function, Layer, Network, checker
from relumax.core.compose import combined
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Refuted
from relumax.core.law import Law, LawCell
from relumax.core.rational import exact
from relumax.formats.statement import equality_json
from relumax.proving import decide
from relumax.proving.bounding import bounding_of
from relumax.proving.draft import quick_checker

SECONDS = 10  # for one claim, as by default on the command line
POINTS = 12  # a change that shows at none of so many is not known to be wrong, and is left out
CORRUPTIONS = 9000
BOUND_CORRUPTIONS = 3000
PAIRS = 10_000  # of random graphs, and of functions at a distance
CHANGES = 1, -1, Fraction(1, 3), Fraction(1, 2**70), Fraction(-1, 2**70)
ODD_VALUES = None, True, False, 0, -1, 1, 1.0, 10**6, "", "1", "1/0", [], {}, [[]], [{}]
STEPS = "lemma", "term", "instance", "orders", "cells", "walls", "tiling", "regions"
BOUND_STEPS = "enclosures", "through"
ROUNDINGS = {"float16": Fraction(1, 2**11), "float32": Fraction(1, 2**24)}
ROUNDINGS["float64"] = Fraction(1, 2**53)
COMPLETE_STEPS = "cells", "walls", "orders"
HEAD = {"format": checker.FORMAT, "version": checker.VERSION}

# ---- The oracle, on functions as a certificate states them ----


def outputs_at(side, point, number=Fraction, maximum=max):
    values = list(point)

    def value(form):
        terms = (number(c) * (1 if k == "bias" else values[int(k)]) for k, c in form.items())
        return sum(terms, number("0"))

    for members in side["nodes"]:
        values.append(maximum([value(member) for member in members]))
    return [value(form) for form in side["outputs"]]


def gaps_at(claim, point, *arithmetic):
    """Left less right for each output, times the order of the left side's group."""
    group = [tuple(range(len(point)))]
    for element in group:
        for move in claim["left"].get("average_over", []):
            product = tuple(element[int(index)] for index in move)
            if product not in group:
                group.append(product)
    lefts = [outputs_at(claim["left"], [point[i] for i in g], *arithmetic) for g in group]
    rights = outputs_at(claim["right"], point, *arithmetic)
    return [sum(left[i] - right for left in lefts) for i, right in enumerate(rights)]


def margins_at(claim, point, *arithmetic):
    return outputs_at({"nodes": [], "outputs": claim.get("domain", [])}, point, *arithmetic)


def by_cell(claim):
    """A claim about cells, as one ordinary claim for each."""
    return [
        {
            "left": claim["left"],
            "right": {"nodes": [], "outputs": cell["outputs"]},
            "domain": [*claim.get("domain", []), *cell["where"]],
            "margin": claim.get("margin", "0"),
        }
        for cell in claim["right"]["cells"]
    ]


def differs_at(claim, point):
    if "cells" in claim["right"]:
        return any(differs_at(part, point) for part in by_cell(claim))
    return all(margin >= 0 for margin in margins_at(claim, point)) and any(gaps_at(claim, point))


def rounded(side, direction):
    """One way to run: each sum is off by one rounding, away from 0 or towards it."""
    factor = 1 + direction * ROUNDINGS.get(side.get("rounds_to"), 0)

    def scaled(forms):
        return [{key: str(Fraction(c) * factor) for key, c in form.items()} for form in forms]

    found = {"nodes": list(map(scaled, side["nodes"])), "outputs": scaled(side["outputs"])}
    return side | found | {"rounds_to": None}


def z3_finds_true(claim):
    if "cells" in claim["right"]:
        return all(map(z3_finds_true, by_cell(claim)))
    if claim["left"].get("rounds_to") or claim["right"].get("rounds_to"):
        runs = (
            claim | {"left": rounded(claim["left"], way), "right": rounded(claim["right"], -way)}
            for way in (-1, 0, 1)
        )
        return all(map(z3_finds_true, runs))

    def maximum(members):
        largest = members[0]
        for member in members[1:]:
            largest = z3.If(member > largest, member, largest)
        return largest

    point = z3.RealVector("x", len(claim["left"]["variables"]))
    solver = z3.Solver()
    solver.set(timeout=1000 * SECONDS)
    solver.add([margin >= 0 for margin in margins_at(claim, point, z3.RealVal, maximum)])
    allowed, gaps = z3.RealVal(claim.get("margin", "0")), gaps_at(claim, point, z3.RealVal, maximum)
    solver.add(z3.Or([z3.Or(gap > allowed, -gap > allowed) for gap in gaps]))
    return solver.check() == z3.unsat


def stated(equality):
    """The equality for the oracle, with its nodes numbered as in the prover's certificates."""

    def text(form, shift=0):
        return {"bias" if k < 0 else str(k + shift): str(c) for k, c in form.items()}

    def side(function):
        names = [f"x{i}" for i in range(function.inputs)]
        if isinstance(function, Law):
            cells = [
                {"where": [*map(text, cell.inequalities)], "outputs": [*map(text, cell.outputs)]}
                for cell in function.cells
            ]
            return {"variables": names, "cells": cells}
        if isinstance(function, Function):
            nodes = [[text(form) for form in gate] for gate in function.gates]
            return {"variables": names, "nodes": nodes, "outputs": [*map(text, function.outputs)]}
        nodes, first = [], 0
        for index, layer in enumerate(function.layers):
            for position, factor in enumerate(layer.factors, 1):
                rows = [text(row, first) for row in factor.rows()]
                first = len(names) + len(nodes)
                has_relu = index < function.depth and position == len(layer.factors)
                nodes += [[{}, row] if has_relu else [row] for row in rows]
        outputs = [text({i: 1 / divisor}, first) for i, divisor in enumerate(function.divisors)]
        return {"variables": names, "nodes": nodes, "outputs": outputs}

    claim = {"left": side(equality.left), "right": side(equality.right)}
    if box := equality.domain:
        claim["domain"] = [text({i: 1, -1: -low}) for i, low in enumerate(box.low)]
        claim["domain"] += [text({i: -1, -1: high}) for i, high in enumerate(box.high)]
    return claim


# ---- True claims ----


@dataclass(frozen=True)
class Source:
    kind: str
    equality: Equality
    mutants: int
    bumps: int = 0
    is_small: bool = True
    """Whether z3 and the complete steps decide it at once."""


def typed(left, right, box=None):
    sides = [Function.parse(text, ["a", "b", "c"]) for text in (left, right)]
    return Equality(*sides, Domain.box(box, 3) if box else None)


def compiled(function):
    return Equality(relumax.compile(function), function)


def table(rng, pieces, n):
    """Tangents of a paraboloid, so that every piece wins somewhere."""
    slopes = sorted({tuple(rng.randint(-40, 40) for _ in range(n)) for _ in range(pieces)})
    return Function.from_pieces(slopes, [-sum(c * c for c in slope) for slope in slopes])


def pyramid(*more):
    """Four triangles of 1 - max(|a|, |b|) on the square of radius 1, and any more cells."""
    sides = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    regions = [
        {"A": [[x, y], [y - x, -x - y], [-x - y, x - y]], "b": [1, 0, 0], "K": [[-x, -y]], "k": [1]}
        for x, y in sides
    ]
    return Law.from_regions([*regions, *more])


def law_sources():
    network = relumax.compile("max(0, 1 - max(abs(a), abs(b)))")
    flat = {"A": [[1, 0], [-1, 0], [0, 1], [0, -1]], "b": [0, 0, 1, 0], "K": [[5, -1]], "k": [1]}
    empty = {"A": [[1, 0], [-1, 0]], "b": [0, -1], "K": [[7, 7]], "k": [7]}
    apart = {"A": [[-1, 0]], "b": [-2], "K": [[0, 0]], "k": [0]}
    overlapping = {"A": [[1, 0], [-1, 1], [0, -1]], "b": [1, 0, 0], "K": [[-1, 0]], "k": [1]}
    for law in pyramid(), pyramid(flat, empty), pyramid(apart), pyramid(overlapping):
        yield Source("laws", Equality(network, law), 80, 40)
    yield Source("laws", Equality(network, pyramid(), Domain.box([(0, 3), (-1, 1)], 2)), 80, 40)


def sources(rng, with_large):
    def built(n, **request):
        return Equality.to_max(relumax.build(n, **request))

    for n in 2, 3:
        yield Source("builds", built(n), 100, 60)
    yield Source("builds", built(5), 150)
    yield Source("paper networks", built(5, method="paper"), 80, is_small=False)
    for left, right in [
        ("max(a, b) + min(a, b) + c", "a + b + c"),
        ("max(abs(a), abs(b)) + c", "abs(a + b)/2 + abs(a - b)/2 + c"),
        ("min(a, max(b, c))", "max(min(a, b), min(a, c))"),
        (["max(a, b, (a + b)/2 - 1)", "abs(c)"], ["max(a, b)", "max(c, -c, c/2)"]),
    ]:
        yield Source("expressions", typed(left, right), 80, 30)
    for left, right, box in [
        ("max(a, b - 2, c - 3)", "a", (-1, 1)),
        ("abs(a) + abs(b - c)", "a + max(b - c, c - b)", (0, 5)),
        ("max(a, b, c)", "max(a, c, 2)", [(0, 4), (2, 2), (-1, 3)]),
    ]:
        yield Source("boxes", typed(left, right, box), 80, 20)
    for function in table(rng, 6, 2), Function.parse("min(max(a, b), max(c, 1), a + c)"):
        yield Source("compile outputs", compiled(function), 80, 30)
    yield from law_sources()
    if with_large:
        yield Source("builds", built(6, depth=2), 60, is_small=False)
        yield Source("builds", built(11), 60, is_small=False)
        yield Source("paper networks", built(8, method="paper"), 15, is_small=False)
        yield Source("compile outputs", compiled(table(rng, 20, 3)), 10, 4, is_small=False)
        yield Source("a large table", compiled(table(rng, 300, 2)), 3, 6, is_small=False)


def written_certificates():
    """What the prover seldom writes: an average, hints, a term and a multiple."""
    a, b, c = {"0": "1"}, {"1": "1"}, {"2": "1"}
    pairs = {"variables": ["a", "b", "c"], "nodes": [[a, b], [b, c], [a, c]]}
    hinge = {"variables": ["a", "b", "c"], "nodes": [[{}, {"0": "1", "1": "-1"}]]}
    yield {
        "left": hinge | {"outputs": [{"3": "3", "1": "3"}], "average_over": [[1, 2, 0]]},
        "right": pairs | {"outputs": [{"3": "1", "4": "1", "5": "1"}]},
        "steps": [{"step": "orders"}],
    }
    members = [a, b, {}, {"0": "1/2", "1": "1/2"}]
    hint = {"members": members, "rivals": [[1, 2], [0, 2], [0, 1], [0, 1]]}
    yield {
        "left": {"variables": ["a", "b"], "nodes": [members], "outputs": [{"2": "1"}]},
        "right": {"variables": ["a", "b"], "nodes": [members[:3]], "outputs": [{"2": "1"}]},
        "steps": [{"step": "walls", "hints": [hint]}],
    }
    lemma = stated(typed("max(a, b, (a + b)/2) + c", "max(a, b) + c"))
    instance = {"step": "instance", "lemma": 0, "arguments": [a, b, {"5": "1"}]}
    yield stated(typed(["c", "2*max(a, b, (a + b)/2)"], ["c", "2*max(a, b)"])) | {
        "steps": [
            {"step": "lemma", **lemma, "steps": [{"step": "cells"}]},
            {"step": "term", "of": [a, c]},
            instance | {"times": "-2", "output": 1},
        ]
    }


def enclosed(equality):
    """A certificate of a tight bound, by enclosures even where cells would be quicker."""
    bounding = bounding_of(equality, Deadline())
    bounding.climb()
    bounding.reaches(1.1 * bounding.seen, Deadline(), boxes=40)
    proof = {"margin": str(Fraction(bounding.bound)), "steps": [bounding.step()]}
    return HEAD | equality_json(equality, Deadline()) | proof


def bound_certificates():
    """Enclosures with and without partners and symbols, cells with a margin, and sides that run."""
    pooled = "max({0}a + b, b - c, 2c) - relu(relu(a - {0}b) - abs(c))"
    near = typed(pooled.format("1.5"), pooled.format("1.51"), (-1, 2))
    yield enclosed(near)
    yield enclosed(typed("relu(a) + b", "relu(a + 0.1) + b", (-1, 1)))
    yield enclosed(typed(["abs(a - b)", "c"], ["max(a, b, 0.3)", "c/2"], (-1, 1)))
    yield enclosed(replace(near, right=near.left, rounds_to=(None, "float16")))
    roof = Equality(relumax.compile("max(0, 1.01 - max(abs(a), abs(b)))"), pyramid())
    same = replace(near, right=near.left)
    for equality in (
        near,
        roof,
        replace(near, rounds_to=("float32", "float16")),
        replace(same, rounds_to=("float16", None)),
        replace(roof, rounds_to=("float32", None)),
    ):
        yield decided(replace(equality, margin=exact(1)), SECONDS).certificate


# ---- Wrong claims ----


def mutated(side, rng):
    """With one weight or bias changed."""

    def change(forms):
        form = rng.choice(forms)
        key = rng.choice([*form, -1])
        form[key] = form.get(key, 0) + exact(rng.choice(CHANGES))
        if not form[key]:
            del form[key]

    if isinstance(side, Law):
        cells = [[[*map(dict, c.inequalities)], [*map(dict, c.outputs)]] for c in side.cells]
        change(rng.choice(rng.choice(cells)))
        return Law(side.variables, tuple(LawCell(*map(tuple, cell)) for cell in cells))
    if isinstance(side, Function):
        lists = [[dict(form) for form in forms] for forms in (*side.gates, side.outputs)]
        change(rng.choice(lists))
        return Function(side.variables, tuple(map(tuple, lists[:-1])), tuple(lists[-1]))
    layers = [list(layer.factors) for layer in side.layers]
    factors = rng.choice(layers)
    place = rng.randrange(len(factors))
    rows = list(factors[place].rows())
    change(rows)
    factors[place] = Affine.from_rows(factors[place].inputs, rows)
    return Network(tuple(Layer(tuple(factors)) for factors in layers), side.divisors)


def random_point(equality, rng):
    if box := equality.domain:
        ends = zip(map(Fraction, map(str, box.low)), map(Fraction, map(str, box.high)), strict=True)
        return [low + (high - low) * Fraction(rng.randint(0, 1009), 1009) for low, high in ends]
    if isinstance(equality.right, relumax.Law):  # some fall on walls and on flat cells
        return [Fraction(rng.randint(-6, 6), rng.choice([6, 7])) for _ in range(2)]
    size = rng.choice([3, 100, 10**4])
    return [Fraction(rng.randint(-7 * size, 7 * size), 7) for _ in range(equality.left.inputs)]


def bumped(equality, rng):
    """Add ReLU(height - the sum of some |wall|) to a side. Gives the kind, and the bump's peak."""
    n, peak = equality.left.inputs, random_point(equality, rng)
    thinness = Fraction(1, 10 ** rng.choice([3, 9, 30]))
    on_cells = isinstance(equality.right, relumax.Law)
    kind = "bumps in a box" if equality.domain else rng.choice(["thin cones", "far bumps"])
    if on_cells:
        kind = "bumps in a cell"
    if kind == "thin cones":
        peak[0] = peak[0] or Fraction(1)
        walls = [{i: peak[0], 0: -peak[i]} for i in range(1, n)]
        height = {0: thinness * peak[0]}
    else:
        if kind == "far bumps":
            peak = [x * 10 ** rng.choice([3, 9, 30]) + 1 for x in peak]
        walls = [{i: 1, -1: -peak[i]} for i in range(n)]
        height = {-1: thinness}
    walls = [{k: exact(sign * c) for k, c in w.items() if c} for w in walls for sign in (1, -1)]
    height = {k: exact(c) for k, c in height.items()}
    name = "left" if on_cells else rng.choice(["left", "right"])
    side = getattr(equality, name)
    if isinstance(side, Function):
        first = n + len(side.gates)
        top = height | {first + i: exact(-1) for i in range(len(walls))}
        gates = (*side.gates, *(({}, form) for form in (*walls, top)))
        outputs = (*side.outputs[:-1], side.outputs[-1] | {first + len(walls): exact(1)})
        side = Function(side.variables, gates, outputs)
    else:
        top = dict.fromkeys(range(len(walls)), -1) | {len(walls): 1}
        maps = [(n, [*walls, height]), (len(walls) + 1, [top]), (1, [{0: 1}])]
        bump = Network(tuple(Layer((Affine.from_rows(*entry),)) for entry in maps))
        side = combined([side, bump], Affine.from_dense([[1, 1]]))
    return kind, replace(equality, **{name: side}), peak


# ---- Corrupted certificates ----


@dataclass(frozen=True)
class Place:
    holder: dict | list
    key: str | int


def places(holder, path=""):
    """Each place in a document, with the name of the field that it lies in."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        name = path
        if isinstance(key, str) and key != "bias" and not key.isdigit():
            name = f"{holder['step']}.{key}" if "step" in holder else key
        yield name, Place(holder, key)
        if isinstance(holder[key], dict | list):
            yield from places(holder[key], name)


def corrupt(place, rng):
    holder, key = place.holder, place.key
    old, way = holder[key], rng.choice(["nudge", "nudge", "nudge", "drop", "move", "odd"])
    if way == "drop":
        del holder[key]
    elif way == "move" and isinstance(holder, list):
        holder.insert(rng.randint(0, len(holder)), copied(old))
    elif way == "move":
        holder[rng.choice(["bias", "-1", "00", str(rng.randrange(12))])] = holder.pop(key)
    elif way == "nudge" and key == "step":
        holder[key] = rng.choice(STEPS + BOUND_STEPS)
    elif way == "nudge" and key == "rounds_to":
        holder[key] = rng.choice(list(ROUNDINGS))
    elif way == "nudge" and isinstance(old, bool):
        holder[key] = not old
    elif way == "nudge" and isinstance(old, int):
        holder[key] += rng.choice([-2, -1, 1, 2])
    elif way == "nudge" and isinstance(old, str) and old.lstrip("-").replace("/", "").isdigit():
        holder[key] = str(Fraction(old) + rng.choice(CHANGES))
    elif way == "nudge" and isinstance(old, list) and len(old) > 1:
        rng.shuffle(old)
    else:
        holder[key] = copied(rng.choice(ODD_VALUES))


def copied(document):
    return json.loads(json.dumps(document))


def claim_of(certificate):
    keys = "left", "right", "domain", "margin"
    return {key: certificate[key] for key in keys if key in certificate}


def falsify(document, rng):
    """Change an output, or shrink all the margins alike, so that halves still add up."""
    if "margin" in document and rng.random() < 0.7:
        factor = rng.choice([Fraction(9, 10), Fraction(1, 2), Fraction(1, 100)])
        for _, place in places(document):
            if place.key == "margin":
                place.holder["margin"] = str(Fraction(place.holder["margin"]) * factor)
    else:
        side = document[rng.choice(["left", "right"])]
        output = rng.choice(rng.choice(side.get("cells", [side]))["outputs"])
        key = rng.choice([*output, "0"])
        output[key] = str(Fraction(output.get(key, 0)) + rng.choice(CHANGES))


# ---- The trials ----


def decided(equality, seconds, **options):
    return decide(equality, Deadline(seconds), **options)


@dataclass
class Trials:
    rng: random.Random
    counts: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    fields: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)

    def note(self, kind, result, document=None):
        """A document is given for a fault."""
        self.counts[kind][result] += 1
        if document is not None:
            self.faults.append({"fault": f"{kind}: {result}", "document": document})

    def accepts(self, document, is_small=True):
        """Small ones go to the plain checker and to its quick twin by turns."""
        tick = Deadline(SECONDS).check
        is_plain = is_small and self.rng.random() < 0.5
        judge = checker.Checker(tick=tick) if is_plain else quick_checker(tick)
        with suppress(checker.Rejected, OutOfTime):
            judge.check(document)
            return True
        return False

    def true_claim(self, source):
        outcome = decided(source.equality, 6 * SECONDS, needs_certificate=True)
        if isinstance(outcome, Proved) and outcome.certificate:
            self.note("true claims", "proved")
            return outcome.certificate
        self.note("true claims", "NOT PROVED", stated(source.equality))
        return None

    def wrong_claim(self, kind, equality, points, steps, is_small):
        claim = stated(equality)
        if not any(differs_at(claim, point) for point in points):
            return
        outcome = decided(equality, SECONDS)
        if isinstance(outcome, Proved):
            self.note(kind, "PROVED", claim)
        elif not isinstance(outcome, Refuted):
            self.note(kind, "undecided", claim if equality.left.inputs <= 3 else None)
        elif differs_at(claim, outcome.point):
            self.note(kind, "refuted")
        else:
            self.note(kind, "REFUTED AT A WRONG POINT", claim)
        # Sampling refutes most of them, so the checker must meet them without the prover.
        attempts = {"with the true claim's steps": steps}
        if is_small and equality.left.inputs <= 3:
            attempts["with a complete step"] = [{"step": self.rng.choice(COMPLETE_STEPS)}]
        if isinstance(equality.right, relumax.Law):
            attempts["with the first step alone"] = steps[:1]
            attempts["with a complete step"].append({"step": "regions"})
        for name, offered in attempts.items():
            document = HEAD | claim | {"steps": offered}
            if self.accepts(document, is_small):
                self.note(f"wrong claims {name}", "ACCEPTED", document)
            else:
                self.note(f"wrong claims {name}", "rejected")

    def corruption(self, certificate, wanted):
        """Half get another claim too, so that a broken step also meets a false claim."""
        document = copied(certificate)
        if self.rng.random() < 0.5:
            falsify(document, self.rng)
        corrupt(self.rng.choice([p for name, p in places(document) if name == wanted]), self.rng)
        self.fields[wanted] += 1
        if document == certificate:
            return
        if not self.accepts(document):
            self.note("corrupted certificates", "rejected")
        elif claim_of(document) == claim_of(certificate) or z3_finds_true(document):
            self.note("corrupted certificates", "accepted and true")
        else:
            self.note("corrupted certificates", "ACCEPTED, NOT KNOWN TO BE TRUE", document)

    def corruptions(self, certificates, count):
        """Each field in turn."""
        having = defaultdict(list)
        for certificate in certificates:
            for name in {name for name, _ in places(certificate)}:
                having[name].append(certificate)
        for name in islice(cycle(sorted(having)), count):
            self.corruption(self.rng.choice(having[name]), name)

    def confirm(self, certificates):
        for certificate in certificates:
            if not (self.accepts(certificate) and z3_finds_true(certificate)):
                self.note("true claims", "NOT ACCEPTED", certificate)


def run(seed, share):
    rng = random.Random(seed)
    trials = Trials(rng)
    certificates = [HEAD | written for written in written_certificates()]
    trials.confirm(certificates)
    for source in list(sources(rng, with_large=share >= 1)):
        true, certificate = source.equality, trials.true_claim(source)
        steps = certificate["steps"] if certificate else []
        if certificate and source.is_small:
            certificates.append(certificate)
        for _ in range(round(share * source.mutants)):
            name = rng.choice(["left", "left", "right"])
            wrong = replace(true, **{name: mutated(getattr(true, name), rng)})
            points = [random_point(true, rng) for _ in range(POINTS)]
            trials.wrong_claim(f"mutated: {source.kind}", wrong, points, steps, source.is_small)
        for _ in range(round(share * source.bumps)):
            kind, wrong, peak = bumped(true, rng)
            trials.wrong_claim(f"{kind}: {source.kind}", wrong, [peak], steps, source.is_small)
    trials.corruptions(certificates, round(share * CORRUPTIONS))
    return trials


def run_graphs(seed, share):
    trials = Trials(random.Random(seed))
    try_pairs(seed, round(share * PAIRS), trials.note)
    return trials


def run_distances(seed, share):
    trials = Trials(random.Random(seed))
    try_distances(seed, round(share * PAIRS), trials.note)
    certificates = list(bound_certificates())
    trials.confirm(certificates)
    trials.corruptions(certificates, round(share * BOUND_CORRUPTIONS))
    return trials


PARTS = {"claims": run, "graphs": run_graphs, "distances": run_distances}


def report(trials, part, folder):
    print("| Kind | Cases | Results |\n|---|---|---|")
    for kind, results in sorted(trials.counts.items()):
        listed = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
        print(f"| {kind} | {results.total():,} | {listed} |")
    if trials.fields:
        fields = ", ".join(f"{name} {count}" for name, count in sorted(trials.fields.items()))
        print(f"\nCorrupted fields: {fields}")
    for number, fault in enumerate(trials.faults):
        print(f"fault {number}: {fault['fault']}")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{part}-{number}.json").write_text(json.dumps(fault["document"]))
    print(f"\nFaults in {part}: {len(trials.faults)}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of the full run's cases")
    parser.add_argument("--keep", type=Path, help="a folder for the faults")
    parser.add_argument("--only", choices=PARTS, help="one part of the run")
    options = parser.parse_args()
    has_faults = False
    for part in [options.only] if options.only else PARTS:
        trials = PARTS[part](options.seed, options.share)
        report(trials, part, options.keep)
        has_faults |= bool(trials.faults)
    return 1 if has_faults else 0


if __name__ == "__main__":
    sys.exit(main())
