"""Laws as sums of small maxima, compared exactly with the laws themselves."""

import random
from itertools import combinations, pairwise, permutations, product

import flint
import numpy as np
import pytest
from scipy.spatial import Delaunay

import relumax
from relumax import checker
from relumax.compiling.decompose import Decomposer
from relumax.compiling.laws.checks import is_exact
from relumax.compiling.laws.tiles import regions_of
from relumax.compiling.stars import star_sum
from relumax.core.function import Function, Program
from relumax.core.law import Law, LawCell
from relumax.core.notation import default_names
from relumax.core.rational import ONE, Q, combine, fraction, scale, substitute, subtract
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import form_of
from relumax.polyhedra.tiling import Tiling
from relumax.polyhedra.vectors import coordinates, total


def tiled(law):
    budget = Budget(10**9, "the test", "")
    regions = regions_of(law, budget)
    return regions, Tiling([region.cone for region in regions], budget)


def fault_of(law):
    regions, tiling = tiled(law)
    if not tiling.facets:
        return "volume"
    if not tiling.fills_once():
        assert not is_exact(regions, tiling)
        return "overlap" if tiling.overlap() else "gap"
    return None if is_exact(regions, tiling) else "jump"


def function_of(law):
    assert fault_of(law) is None
    (regions, tiling), program = tiled(law), Program(law.variables)
    outputs = zip(*(region.maps for region in regions), strict=True)
    return program.function([star_sum(tiling, pieces, program) for pieces in outputs])


def mesh_law(points, simplices, values):
    cells = []
    for simplex in simplices:
        corners = flint.fmpq_mat([[*points[i], 1] for i in simplex])
        columns = corners.inv().transpose().tolist()
        weights = [form_of([Q(int(c.p), int(c.q)) for c in column]) for column in columns]
        heights = zip(*(values[i] for i in simplex), strict=True)
        outputs = [combine(zip(weights, column, strict=True)) for column in heights]
        cells.append(LawCell(tuple(weights), tuple(outputs)))
    return Law(default_names(len(points[0])), tuple(cells))


def random_mesh(d, count, seed, heights=1000, outputs=1):
    rng = np.random.default_rng(seed)
    points = rng.integers(-(10**5), 10**5, (count, d)).tolist()
    if d == 1:
        simplices = list(pairwise(sorted(range(count), key=points.__getitem__)))
    else:
        simplices = Delaunay(points).simplices.tolist()
    return mesh_law(points, simplices, rng.integers(0, heights, (count, outputs)).tolist())


def grid(d, side, height):
    """Each cube is cut into d! simplices."""
    points = list(product(range(side + 1), repeat=d))
    simplices = []
    for corner, order in product(product(range(side), repeat=d), permutations(range(d))):
        path = [tuple(c + (i in order[:k]) for i, c in enumerate(corner)) for k in range(d + 1)]
        simplices.append([points.index(point) for point in path])
    return mesh_law(points, simplices, [[height(point)] for point in points])


def shape_of(inequalities, d):
    walls = [checker.vector(form, [*range(d), -1]) for form in inequalities if form]
    return checker.Cone.of(walls, d + 1, lambda: None)


def cut_up(d, seed, maxima, bounded):
    """A random program's regions, some cut further, so that they do not meet face to face."""
    rng = random.Random(seed)

    def form(nodes):
        return {node: Q(rng.choice([-2, -1, 1, 2])) for node in nodes if rng.random() < 0.7}

    def is_solid(inequalities):
        return shape_of(inequalities, d).inside()

    box = [{axis: s * ONE, -1: Q(2)} for axis in range(d) for s in (1, -1)] if bounded else []
    regions = [(box, {node: {node: ONE} for node in range(-1, d)})]
    for node in range(d, d + maxima):
        gate = [form(range(-1, node)) for _ in range(3)]
        finer = []
        for walls, values in regions:
            pieces = [substitute(argument, values) for argument in gate]
            for i, piece in enumerate(pieces):
                inner = [*walls, *(subtract(piece, other) for other in pieces)]
                if piece not in pieces[:i] and is_solid(inner):
                    finer.append((inner, {**values, node: piece}))
        regions = finer
    outputs = [{**form(range(-1, d + maxima)), d + maxima - 1: ONE}, form(range(-1, d + maxima))]
    cells = []
    for walls, values in regions:
        cut = form(range(-1, d))
        for half in ([*walls, cut], [*walls, scale(cut, -ONE)]) if cut else [walls]:
            if is_solid(half):
                cells.append(LawCell(tuple(half), tuple(substitute(o, values) for o in outputs)))
    rng.shuffle(cells)
    return Law(default_names(d), tuple(cells))


def law_of(variables, *cells):
    """A cell is "output; form >= 0; form >= 0; ..."."""
    forms = [Function.parse(cell, list(variables)).outputs for cell in cells]
    return Law(tuple(variables), tuple(LawCell(cell[1:], cell[:1]) for cell in forms))


def assert_equal_on_domain(law, computed):
    """At every vertex and centre, and at a random point of each cell, far out if it can be."""
    rng = random.Random(0)
    expected = {}
    for cell in law.cells:
        shape = shape_of(cell.inequalities, law.inputs)
        weights = np.array([rng.randint(1, 10 ** rng.randint(1, 4)) for _ in shape.spanning()])
        inside = tuple(weights.astype(object) @ np.array(shape.spanning(), dtype=object))
        for vector in *shape.rays, total(shape.rays), inside:
            if vector[-1]:
                point = tuple(map(fraction, coordinates(vector)))
                expected[point] = Law(law.variables, (cell,)).evaluate_exact(point)
    for point, values in expected.items():
        assert tuple(computed.evaluate_exact(point)) == values


def checked(law):
    function = function_of(law)
    assert_equal_on_domain(law, function)
    assert not function.gates_in(form for gate in function.gates for form in gate)
    assert all(len(gate) <= law.inputs + 1 for gate in function.gates)
    return function


@pytest.mark.parametrize("heights", [2, 1000])
@pytest.mark.parametrize(("d", "count"), [(1, 12), (2, 25), (3, 13)])
def test_random_meshes(d, count, heights):
    checked(random_mesh(d, count, seed=heights, heights=heights, outputs=2))


@pytest.mark.parametrize(("d", "side"), [(1, 6), (2, 4), (3, 2)])
def test_grids(d, side):
    rng = random.Random(d)
    checked(grid(d, side, lambda point: rng.randint(0, 3)))


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize(
    ("d", "maxima", "seeds"),
    [
        (1, 3, 3),
        (2, 3, 3),
        (3, 2, 1),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(2, 3, 8), (3, 2, 5), (4, 2, 1)]
        ),
    ],
)
def test_cells_that_do_not_meet_face_to_face(d, maxima, seeds, bounded):
    for seed in range(seeds):
        checked(cut_up(d, seed, maxima, bounded))


@pytest.mark.parametrize(
    "cells",
    [
        ["x + 2y"],
        ["x; x; x + 1", "0; -x"],
        ["0; -x", "x; x; y - x", "y; y; x - y", "0; x; -y"],
        ["0; -x; y", "x; x; 1 - x; y", "1; x - 1; y"],
    ],
    ids=["all of space", "half-spaces", "a vertex inside an edge", "strips"],
)
@pytest.mark.parametrize("variables", ["xy", "xyz"])
def test_unbounded_cells_and_lines(cells, variables):
    checked(law_of(variables, *cells))


def test_edges_that_cross_where_no_cell_has_a_vertex():
    """A ridge along y above the plane z = 0, and one along x below it."""
    above = ["0; z; x - z", "z - x; x; z - x", "z + x; -x; z + x", "0; z; -x - z"]
    below = ["0; -z; y + z", "-z - y; y; -z - y", "y - z; -y; y - z", "0; -z; z - y"]
    function = checked(law_of("xyz", *above, *below))
    assert relumax.prove(function, "relu(z - abs(x)) + relu(-z - abs(y))")


def test_empty_and_thin_cells_add_nothing():
    law = law_of("xy", "7; x - 1; -x", "5x; x; -x", "x; x", "0; -x")
    assert function_of(law).evaluate_exact([3, 1]) == (3,)


def test_flat_edges_vanish_and_collinear_ones_merge():
    assert not checked(grid(2, 3, lambda p: 2 * p[0] - p[1])).gates
    assert len(checked(grid(2, 4, lambda p: p[0] ** 2 - p[1] ** 3)).gates) == 6


def test_a_plane_mesh_takes_a_hinge_for_each_inner_edge_and_two_fewer_at_each_vertex(monkeypatch):
    law = random_mesh(2, 30, seed=1)
    corners = [shape_of(cell.inequalities, 2).rays for cell in law.cells]
    edges = [frozenset(edge) for cell in corners for edge in combinations(cell, 2)]
    rim = {vertex for edge in edges if edges.count(edge) == 1 for vertex in edge}
    inner = set().union(*corners) - rim
    triangles = sum(sum(vertex in cell for cell in corners) - 2 for vertex in inner)
    carries = 6

    monkeypatch.setattr("relumax.compiling.compiler._LONG_SUM", 50)
    monkeypatch.setattr(Decomposer, "of", lambda *_: pytest.fail("it was decomposed again"))
    network = relumax.compile(function_of(law))
    assert network.depth == 2
    assert network.neurons <= len(set(edges)) - len(rim) + triangles + carries
    assert_equal_on_domain(law, network)


@pytest.mark.parametrize(
    ("fault", "cells"),
    [
        ("jump", ["0; -x", "y; x"]),
        ("jump", ["0; -x", "x + 1e-30; x"]),
        ("jump", ["0; -x", "0; x; -y", "y; x; y"]),
        ("jump", ["0", "1; x; -x"]),
        ("jump", ["0; 1/3 - x", "y; x - 1/3"]),
        ("jump", ["0; -x; 2 - y; 2 + y", "2 - y; x; y; 2 - y", "2 + y; x; -y; 2 + y"]),
        ("overlap", ["0; x; y", "0; x; y"]),
        ("overlap", ["0", "0"]),
        ("overlap", ["0; x", "0; -x", "0; y", "0; -y"]),
        ("overlap", ["0; -x", "0; x + 1"]),
        ("overlap", ["0; -x", "0; x", "0; x - 1; 2 - x; y; 1 - y"]),
        ("gap", ["0; -x", "0; x - 1e-30"]),
        ("gap", ["0; -x", "0; x; y"]),
        ("gap", ["0; x; y; 1 - x - y", "0; -x; -y; 1 + x + y"]),
        ("gap", ["0; x", "0; y; -y"]),
        ("volume", ["0; x; -x"]),
    ],
)
def test_faults_are_found(fault, cells):
    assert fault_of(law_of("xy", *cells)) == fault


def test_a_mesh_without_one_inner_cell_is_refused():
    law = grid(2, 3, sum)
    assert fault_of(Law(law.variables, law.cells[:8] + law.cells[9:])) == "gap"
