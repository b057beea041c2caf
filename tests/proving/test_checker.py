"""The checker alone: hand-made certificates, and its parts against direct evaluation."""

import json
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import checker
from relumax.checker import CONSTANT, Atoms, Checker, Cone, Rejected, dot
from relumax.proving import orders
from relumax.proving.draft import quick_checker

A, B, C = {"0": "1"}, {"1": "1"}, {"2": "1"}
CELLS, WALLS, ORDERS = {"step": "cells"}, {"step": "walls"}, {"step": "orders"}


def idle():
    pass


def side(nodes, *outputs, variables=("a", "b"), **more):
    variables = list(variables) if isinstance(variables, tuple) else variables
    return {"variables": variables, "nodes": nodes, "outputs": list(outputs), **more}


def proof(left, right, *steps, **more):
    head = {"format": "relumax-proof", "version": 1}
    return {**head, "left": left, "right": right, "steps": list(steps), **more}


def lemma(left, right, *steps, **more):
    return {"step": "lemma", "left": left, "right": right, "steps": list(steps), **more}


def instance(number=0, arguments=(A, B), **more):
    return {"step": "instance", "lemma": number, "arguments": list(arguments), **more}


def hinted(rivals, members=None, **more):
    return WALLS | {"hints": [{"members": members or THREE, "rivals": rivals, **more}]}


THREE = [A, B, {"0": "1/2", "1": "1/2"}]
FIRST, MAX, WITH_MEAN = side([], A), side([[A, B]], C), side([THREE], C)
TRUE_LEMMA = lemma(WITH_MEAN, MAX, CELLS)
RIVALS = [[1], [0], [0, 1]]
A_ABOVE_B = {"0": "1", "1": "-1"}
MEAN = side([], {"0": "1/2", "1": "1/2"})
AVERAGE = FIRST | {"average_over": [[1, 0]]}
SKEW = side([[{}, {"0": "1", "1": "-2"}]], C)
# 2 ReLU(2a - b) and ReLU(3a - b) + ReLU(a - b) agree at every corner.
TWICE_STEEP = side([[{}, {"0": "2", "1": "-1"}]], {"2": "2"})
STEEPER_AND_FLAT = side([[{}, {"0": c, "1": "-1"}] for c in "31"], {"2": "1", "3": "1"})
B_ABOVE_A, REGIONS = {"0": "-1", "1": "1"}, {"step": "regions"}
NOWHERE, DIAGONAL = [{"bias": "-1"}], [A_ABOVE_B, B_ABOVE_A]


def cell(where, *outputs, **more):
    return {"where": where, "outputs": list(outputs), **more}


def law(*cells, **more):
    return {"variables": ["a", "b"], "cells": list(cells), **more}


def tiling(*hull, **more):
    return {"step": "tiling", "hull": list(hull), **more}


HALVES = cell([A_ABOVE_B], A), cell([B_ABOVE_A], B)

TRUE = {
    "each region": proof(MAX, law(*HALVES), REGIONS),
    "a tiling of space": proof(MAX, law(*HALVES), tiling()),
    "a tiling with hints": proof(WITH_MEAN, law(*HALVES), hinted(RIVALS) | tiling()),
    "other values outside the cells": proof(MAX, law(HALVES[0]), tiling(A_ABOVE_B)),
    "cells in a domain": proof(MAX, law(cell([], A)), tiling(A_ABOVE_B), domain=[A_ABOVE_B]),
    "an empty cell": proof(MAX, law(*HALVES, cell(NOWHERE, {})), tiling()),
    "a flat cell": proof(MAX, law(*HALVES, cell(DIAGONAL, B)), tiling(), REGIONS),
    "cells that overlap": proof(MAX, law(*HALVES, cell([A_ABOVE_B, B], A)), REGIONS),
    "a lemma before cells": proof(WITH_MEAN, law(*HALVES), TRUE_LEMMA, instance(), tiling()),
    "no step": proof(MAX, side([[{}, A_ABOVE_B]], B | C)),
    "cells": proof(WITH_MEAN, MAX, CELLS),
    "walls": proof(WITH_MEAN, MAX, WALLS),
    "hints": proof(WITH_MEAN, MAX, hinted(RIVALS)),
    "orders": proof(MAX, side([[{}, A_ABOVE_B]], B | C), ORDERS),
    "an average": proof(AVERAGE, MEAN, ORDERS),
    "a rule": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance()),
    "a multiple": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(times="-1")),
    "a term": proof(
        WITH_MEAN, MAX, TRUE_LEMMA, {"step": "term", "of": [B]}, instance(0, [A, {"4": "1"}])
    ),
    "a domain": proof(MAX, FIRST, CELLS, domain=[A_ABOVE_B]),
    "a flat domain": proof(FIRST, MEAN, CELLS, domain=[A_ABOVE_B, {"0": "-1", "1": "1"}]),
    "a leading zero": proof(side([], {"0": "010"}), side([], {"0": "10"})),
}

# Each `require` of the checker, by its complaint.
COMPLAINTS = [
    ("not version 1", proof(MAX, MAX, version=3)),
    ("not version 1", proof(MAX, MAX, format="other")),
    ("missing or unknown", proof(MAX, MAX, within="1")),
    ("missing or unknown", proof(MEAN, AVERAGE, ORDERS)),
    ("missing or unknown", proof(MAX, MAX, lemma(MAX, FIRST, CELLS, domain=[A_ABOVE_B]))),
    ("missing or unknown", proof(FIRST, MEAN, lemma(AVERAGE, MEAN, ORDERS), instance())),
    ("after the last step", proof(MAX, FIRST)),
    ("after the last step", proof(MAX, FIRST, TRUE_LEMMA, instance())),
    ("after the last step", proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(times="1"))),
    ("after the last step", proof(MAX, FIRST, lemma(MAX, FIRST), instance())),
    ("after the last step", proof(side([], A, A), side([], A, B))),
    ("other variables", proof(FIRST, side([], A, variables=("b", "a")))),
    ("do not pair up", proof(side([], A, B), FIRST)),
    ("do not pair up", proof(side([]), side([]))),
    ("no permutation", proof(FIRST | {"average_over": [[0, 0]]}, FIRST, ORDERS)),
    ("list of forms is empty", proof(side([[]], A), FIRST)),
    ("does not come before", proof(side([[A, C]], C), MAX)),
    ("does not come before", proof(MAX, side([], C))),
    ("does not come before", proof(MAX, FIRST, CELLS, domain=[C])),
    *(("no key of a form", proof(side([], {key: "1"}), FIRST)) for key in ("-1", "00", "0\n")),
    *(("no fraction", proof(side([], {"0": c}), FIRST)) for c in ("1/0", "1e0", "1.0", " 1")),
    ("no such step", proof(MAX, FIRST, {"step": "axiom"})),
    ("orders alone", proof(AVERAGE, FIRST)),
    ("orders alone", proof(AVERAGE, FIRST, CELLS)),
    ("another number of variables", proof(MAX, MAX, TRUE_LEMMA, instance(0, [A]))),
    ("differ on a cell", proof(MAX, FIRST, CELLS)),
    ("differ on a cell", proof(MAX, FIRST, CELLS, domain=[A_ABOVE_B | {"bias": "1/1000000"}])),
    ("differ on a cell", proof(FIRST, side([], {}), CELLS, domain=[B, {"1": "-1"}])),
    ("beside a wall", proof(MAX, FIRST, WALLS)),
    ("beside a wall", proof(MAX, FIRST, hinted([[], [0]], [A, B]))),
    ("beside a wall", proof(MAX, side([], A | B), hinted([[], []], [A, B]))),
    ("beside a wall", proof(WITH_MEAN, MAX, hinted([[1], [0], [0, 1], [1]], [*THREE, A]))),
    ("no list of rivals", proof(WITH_MEAN, MAX, hinted(RIVALS[:2]))),
    ("has a constant", proof(side([], A | {"bias": "1"}), FIRST, ORDERS)),
    ("has a constant", proof(side([[A, {"bias": "1"}]], C), FIRST, ORDERS)),
    ("the right has a hinge", proof(SKEW | {"average_over": [[1, 0]]}, SKEW, ORDERS)),
    ("does not cancel", proof(TWICE_STEEP, STEEPER_AND_FLAT, ORDERS)),
    ("zeros and ones", proof(SKEW, FIRST, ORDERS)),
    ("zeros and ones", proof(AVERAGE, MAX, ORDERS)),
    ("zeros and ones", proof(MAX, FIRST, ORDERS)),
    ("not symmetric", proof(AVERAGE, FIRST, ORDERS)),
    ("zeros and ones", proof(MAX, side([[A, B, {}]], C), ORDERS)),
    ("neither a hinge", proof(side([[*THREE, {"0": "1/3", "1": "2/3"}]], C), MAX, ORDERS)),
    ("reads a hinge", proof(side([[{}, A_ABOVE_B], [A, C]], {"3": "1"}), MAX, ORDERS)),
    ("malformed", proof(MAX, FIRST, lemma(MAX, FIRST, instance()), instance())),
    ("malformed", proof(side([], {"0": 1}), FIRST)),
    ("malformed", proof(MAX, MAX, None)),
    ("malformed", []),
    ("not settled", proof(side([], {}), law(cell([], A)))),
    *(("not settled", proof(side([], {}), law(cell([], A)), s)) for s in (WALLS, ORDERS)),
    ("not settled", proof(MAX, law(*HALVES, cell(DIAGONAL, {})), tiling())),
    ("not settled", proof(MAX, law(HALVES[0], cell([B_ABOVE_A], A)), tiling(A_ABOVE_B))),
    ("not settled", proof(MAX, law(cell([], A)), tiling(A, B, {"0": "-1", "1": "-1"}))),
    ("differ on a cell", proof(MAX, law(*HALVES, cell(DIAGONAL, {})), tiling(), REGIONS)),
    ("differ on a cell", proof(MAX, law(*HALVES, cell([A], A)), REGIONS)),
    ("differ on a cell", proof(side([], A, A), law(cell([], A, B)), REGIONS)),
    ("do not tile", proof(side([], A, A), law(cell([], A, B)), tiling())),
    ("do not tile", proof(side([], A | B), law(cell([], A), cell([], B)), tiling())),
    ("do not tile", proof(MAX, law(cell([B], A)), tiling(B))),
    ("do not tile", proof(FIRST, law(cell([A, B], B)), tiling(A, B))),
    ("do not tile", proof(MAX, law(*HALVES), hinted([[], []], [A, B]) | tiling())),
    ("hull is flat", proof(MAX, law(cell([], A)), tiling({}))),
    ("has no cells", proof(MAX, FIRST, tiling())),
    ("differ on a cell", proof(MAX, FIRST, REGIONS)),
    ("no cell holds a point", proof(MAX, law(cell(NOWHERE, A)), REGIONS)),
    ("no cell holds a point", proof(MAX, law(cell([{"0": "-1", "bias": "-1"}], A)), domain=[A])),
    ("do not pair up", proof(MAX, law(cell([], A, B)), REGIONS)),
    ("does not come before", proof(MAX, law(cell([], C)), REGIONS)),
    ("missing or unknown", proof(MAX, law(), REGIONS)),
    ("missing or unknown", proof(law(*HALVES), MAX, REGIONS)),
    ("missing or unknown", proof(MAX, law(*HALVES, outputs=[A]), REGIONS)),
    ("missing or unknown", proof(MAX, law(cell([], A, unless=[])), REGIONS)),
    ("missing or unknown", proof(MAX, side([], {}), lemma(MAX, law(*HALVES), REGIONS), instance())),
]


def deep_lemma(depth):
    step = lemma(FIRST, FIRST)
    for _ in range(depth):
        step = lemma(FIRST, FIRST, step)
    return step


MISLEADING = {
    # Objects are equal in any order, so this reads as a = b.
    "variables as an object": proof(
        side([], A, variables={"a": 0, "b": 1}), side([], A, variables={"b": 1, "a": 0})
    ),
    "variables as text": proof(*[side([], B, variables="ab")] * 2),
    "variables that are no names": proof(
        side([], A, variables=(1, 0)), side([], A, variables=(True, False))
    ),
    # One name for two inputs makes a - a look like 0.
    "a repeated variable": proof(*[side([], A_ABOVE_B, variables=("a", "a"))] * 2),
    "an empty domain": proof(side([], {"bias": "1"}), side([], {}), CELLS, domain=[{"bias": "-1"}]),
    "an empty box": proof(
        side([], A), side([], {}), CELLS, domain=[{"0": "1", "bias": "-1"}, {"0": "-1"}]
    ),
    "a version that is true": proof(MAX, MAX, version=True),
    "a domain that is no list": proof(MAX, MAX, domain={}),
    "nodes that are no list": proof(side("", A), FIRST),
    "steps that are no list": proof(MAX, MAX) | {"steps": ""},
    "a permutation of booleans": proof(FIRST | {"average_over": [[True, False]]}, MEAN, ORDERS),
    "a negative lemma": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(-1)),
    "a boolean lemma": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(False)),
    "a negative output": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(times="-1", output=-1)),
    "an output that is not read": proof(WITH_MEAN, MAX, TRUE_LEMMA, instance(output=7)),
    "a negative rival": proof(WITH_MEAN, MAX, hinted([[-2], [0], [0, 1]])),
    "an unknown key in a hint": proof(WITH_MEAN, MAX, hinted(RIVALS, domain=[A])),
    "lemmas nested too deeply": proof(MAX, MAX, deep_lemma(2000)),
}


@pytest.fixture(params=["plain", "quick"])
def judge(request):
    return Checker() if request.param == "plain" else quick_checker(idle)


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_accepted(judge, name):
    assert judge.check(TRUE[name]).variables == 2


@pytest.mark.parametrize(("complaint", "certificate"), COMPLAINTS)
def test_each_complaint(judge, complaint, certificate):
    with pytest.raises(Rejected, match=complaint):
        judge.check(certificate)


@pytest.mark.parametrize("name", MISLEADING)
def test_what_could_mislead_a_reader_is_rejected(name):
    with pytest.raises(Rejected):
        Checker().check(MISLEADING[name])


def test_lemmas_do_not_outlive_their_certificate():
    judge = Checker()
    judge.check(TRUE["a rule"])
    with pytest.raises(Rejected):
        judge.check(proof(WITH_MEAN, MAX, instance()))


def test_too_many_orders_are_rejected_before_they_fill_the_memory(monkeypatch):
    monkeypatch.setattr(checker, "permutations", lambda _: pytest.fail("it lists 12! orders"))
    for names, complaint in ("abcdefghijkl", "no symmetry"), ("abcdefghijklm", "more than 12"):
        hinge = [{}, {"0": "2", "1": "-1", "2": "-1"}]
        bent = [{}, {"0": "3", "1": "-2", "2": "-1"}], [{}, {"0": "1", "2": "-1"}]
        # The three agree at every corner, so only their bends tell the sides apart.
        first = len(names)
        left = side([hinge], {str(first): "2"}, variables=tuple(names))
        right = side(list(bent), {str(first): "1", str(first + 1): "1"}, variables=tuple(names))
        with pytest.raises(Rejected, match=complaint):
            Checker().check(proof(left, right, ORDERS))


def test_a_maximum_that_does_not_bend():
    """No certificate makes an atom of one member."""
    atoms = Atoms(1)
    atoms.members[1] = frozenset([((0, Fraction(1)),)])
    with pytest.raises(Rejected, match="does not bend"):
        list(checker.cells(atoms, {1: Fraction(1)}, Cone.space(2), [0, CONSTANT], idle))


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (json.dumps(TRUE["cells"]).encode(), 0, "equals right on all real inputs"),
        (json.dumps(TRUE["a domain"]).encode(), 0, "where a - b >= 0"),
        (json.dumps(TRUE["an average"]).encode(), 0, "averaged"),
        (json.dumps(proof(MAX, FIRST, CELLS)).encode(), 1, "step 1 ('cells') fails"),
        (b'{"left": 1, "left": 2}', 1, "a key occurs twice"),
        (b"\xff\xfe", 1, "REJECTED"),
        (b"[" * 100_000, 1, "REJECTED"),
    ],
    ids=["space", "domain", "average", "false", "repeated key", "bytes", "nesting"],
)
def test_the_program(tmp_path, content, status, words):
    (tmp_path / "proof.json").write_bytes(content)
    command = [sys.executable, "-I", "-S", checker.__file__, tmp_path / "proof.json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (status, "")
    assert words in result.stdout


# ---- The parts, against direct evaluation ----

N = 3
AXES = [*range(N), CONSTANT]
GRID = [(*x, 1) for x in product(range(-2, 3), repeat=N)]
small = st.integers(-2, 2)
walls = st.lists(st.tuples(*[small] * (N + 1)).map(checker.primitive), max_size=6)


@st.composite
def programs(draw):
    """Nodes that each read a few earlier things."""
    coefficients = st.sampled_from([1, 1, 1, -1, 2, Fraction(-1, 2)]).map(Fraction)
    nodes = []
    for things in range(N, N + draw(st.integers(1, 4))):
        form = st.dictionaries(st.integers(CONSTANT, things - 1), coefficients, max_size=3)
        nodes.append(draw(st.lists(form, min_size=1, max_size=3)))
    return nodes


def directly(nodes, point):
    values = dict(zip(AXES, point, strict=True))
    for node, members in enumerate(nodes, N):
        values[node] = max(sum(c * values[t] for t, c in m.items()) for m in members)
    return values[N + len(nodes) - 1]


def in_atoms(nodes):
    atoms, values = Atoms(N), {}
    for node, members in enumerate(nodes, N):
        values[node] = atoms.maximum([checker.substitute(m, values) for m in members])
    return atoms, values[N + len(nodes) - 1]


def value(atoms, items, point):
    def of(thing):
        if thing < N:
            return point[thing]
        return max(value(atoms, member, point) for member in atoms.members[thing])

    return sum(c * of(thing) for thing, c in items)


def holds(cone, point):
    return all(dot(wall, point) >= 0 for wall in cone.walls)


def cut_by(walls):
    cone = Cone.space(N + 1)
    for wall in walls:
        cone = cone.cut(wall)
    return cone


@given(programs())
def test_a_maximum_keeps_its_value(nodes):
    atoms, form = in_atoms(nodes)
    for point in GRID[::3]:
        assert value(atoms, form.items(), point) == directly(nodes, point)


def determinant(rows):
    if not rows:
        return 1
    minors = ([row[:i] + row[i + 1 :] for row in rows[1:]] for i in range(len(rows)))
    return sum((-1) ** i * rows[0][i] * determinant(minor) for i, minor in enumerate(minors))


@given(walls)
def test_a_cut_cone_has_just_its_extreme_rays(walls):
    """Each lies on three independent planes, among the walls and those across the lines."""
    cone, wanted = cut_by(walls), set()
    assert all(holds(cone, vector) for vector in cone.spanning())
    for planes in combinations([*cone.walls, *cone.lines], N):
        minors = ([p[:i] + p[i + 1 :] for p in planes] for i in range(N + 1))
        ray = tuple((-1) ** i * determinant(minor) for i, minor in enumerate(minors))
        for way in ray, checker.negated(ray):
            if any(way) and holds(cone, way):
                wanted.add(frozenset(w for w in cone.walls if dot(w, way) == 0))
    assert set(cone.rays.values()) == wanted - {cone.walls}
    assert len(set(cone.rays.values())) == len(cone.rays)
    for ray, on in cone.rays.items():
        assert on == {wall for wall in cone.walls if dot(wall, ray) == 0}
    assert len(cone.lines) == N + 1 - rank(cone.walls) == rank(cone.lines)


def rank(vectors):
    def has_minor(size):
        chosen = product(combinations(vectors, size), combinations(range(N + 1), size))
        return any(determinant([[v[i] for i in at] for v in rows]) for rows, at in chosen)

    return max(filter(has_minor, range(N + 2)))


@given(programs(), walls)
def test_cells_cover_the_domain_with_the_right_values(nodes, walls):
    (atoms, form), domain = in_atoms(nodes), cut_by(walls[:2])
    found = list(checker.cells(atoms, form, domain, AXES, idle))
    for point in GRID[::2]:
        values = {value(atoms, f.items(), point) for cone, f in found if holds(cone, point)}
        assert values == ({directly(nodes, point)} if holds(domain, point) else set())


lines = st.tuples(*[st.integers(-1, 1)] * 3)
# Lines with such coefficients meet at halves, up to 2 away; these meet every part of the plane.
PLANE = [(12 * x + 1, 12 * y + 4, 48) for x, y in product(range(-14, 15), repeat=2)]


@given(st.lists(st.tuples(st.lists(lines, max_size=3), lines, small), max_size=4), st.data())
def test_a_jump_is_found_just_when_something_is_left(terms, data):
    """Each polygon less its two parts is nothing, unless a part is left out."""
    signed = []
    for shape, line, weight in terms:
        signed.append((shape, weight))
        signed += [([*shape, wall], -weight) for wall in (line, checker.negated(line))]
    if signed and data.draw(st.booleans()):
        signed.pop(data.draw(st.integers(0, len(signed) - 1)))
    weights = {}
    for shape, weight in signed:
        if (key := checker.polyhedron(shape)) is not None:
            checker.add(weights.setdefault(key, {}), {0: weight})
    is_left = any(
        sum(weight for shape, weight in signed if all(dot(w, point) > 0 for w in shape))
        for point in PLANE
    )
    assert (checker.first_jump(weights, idle) is not None) == is_left


@pytest.mark.parametrize("symmetry", [[], [(1, 0, 2)], [(1, 2, 0)], [(1, 0, 2), (1, 2, 0)]])
@given(st.data())
def test_the_twin_agrees_on_bends(symmetry, data):
    """Each hinge comes with a rescaled, moved copy that cancels it, unless one is spoiled."""
    numbers = data.draw(st.sampled_from([3, 4]))
    large = data.draw(st.sampled_from([1, 1000, 2**31, 2**61, 10**40]))
    size = st.sampled_from([1, 2, large, large + 1, Fraction(1, large + 2)]).map(Fraction)
    number = st.builds(lambda sign, c: sign * c, st.sampled_from([1, -1]), size)
    forms = st.dictionaries(st.integers(2, 2**numbers - 1), number, min_size=2, max_size=4)
    moves = list(map(checker.on_corners, symmetry))
    weighted = []
    for argument in data.draw(st.lists(forms, min_size=1, max_size=3)):
        checker.add(argument, {1: -sum(argument.values())})
        unit, weight = checker.common_denominator(argument), data.draw(st.sampled_from([1, large]))
        table = [int(sum(c * unit for s, c in argument.items() if s & at)) for at in range(16)]
        move = data.draw(st.sampled_from([range(16), *moves]))
        weighted += [(tuple(table), 2 * weight), (tuple(-2 * table[at] for at in move), -weight)]
    is_spoiled = data.draw(st.booleans())
    hinges = {}
    for table, weight in weighted[is_spoiled:]:
        hinges[table] = hinges.get(table, 0) + weight
    classes = list(checker.orbits(map(checker.chain_of, permutations(range(numbers))), moves))
    cancel = checker.first_bend(hinges, classes, idle) is None
    assert (orders.first_bend(hinges, classes, idle) is None) == cancel
    assert cancel or is_spoiled


@given(st.data())
def test_merged_orders_give_the_slopes_of_listed_ones(data):
    n = data.draw(st.integers(1, 4))
    above = data.draw(st.integers(0, n))
    places = [range(n)] * above + [range(n, n + 1)] + [range(n)] * (n - above)
    tables = st.tuples(*[st.integers(-1, 1)] * (2 << n))
    hinges = data.draw(st.dictionaries(tables, st.integers(1, 9), min_size=1, max_size=3))
    listed = Counter()
    for order in permutations(range(n + 1)):
        for table, weight in hinges.items() if order[above] == n else ():
            listed[checker.moved(table, checker.chain_of(order))] += weight
    assert dict(checker.all_slopes(hinges, places, idle)) == listed
