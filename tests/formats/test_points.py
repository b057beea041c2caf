"""Tables of points: lookup tables, Delaunay's cells, and the user's own."""

from fractions import Fraction
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull

import relumax
from relumax import InputError, interpolate, sources
from relumax.core.rational import Q
from relumax.polyhedra.triangulation import delaunay

KNOTS = "x,y\n2,1\n0,0\n3,3\n1,2\n"
SLIVER = "0,0,0\n1,0.33333333333334,1\n3,1,0\n0,1,0"
SQUARE = "x,y,z\n0,0,0\n1,0,0\n0,1,0\n1,1,1\n"
GRID = ",20,40,60,80\n1000,10,12,15,16\n2000,14,18,22,23\n3000,18,25,28,27\n4000,20,27,31,30\n"
CORNERS = [[0, 0], [2, 0], [0, 2], [2, 2]]


def exact_points(rows):
    return [tuple(map(Q, row)) for row in rows]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, cells=None):
        Path("p.csv").write_text(text)
        Path("c.csv").write_text(cells or "")
        how = sources.ReadOptions(interpolate=True, cells="c.csv" if cells else None)
        return sources.read(Path("p.csv"), how)

    return read


@settings(max_examples=25)
@given(st.dictionaries(st.integers(-9, 9), st.integers(-9, 9), min_size=1))
def test_a_lookup_table_is_numpys_interp(table):
    network = relumax.compile(interpolate(list(table), list(table.values())))
    assert network.depth <= 1 and network.neurons <= len(table)
    knots, values = zip(*sorted(table.items()), strict=True)
    for x in np.arange(-11, 11, 1.5):
        assert float(network.evaluate_exact([x])[0]) == pytest.approx(np.interp(x, knots, values))


def test_each_output_is_extrapolated():
    function = interpolate([3, 0, 1], [[0, 3], [0, 0], [2, 1]], extrapolate=True)
    values = [function.evaluate_exact([x]) for x in (-1, 2, 5)]
    assert values == [(-2, -1), (1, 2), (-2, 5)]


@pytest.mark.parametrize("d", [2, 3])
def test_scattered_points_agree_with_scipy(d):
    rng = np.random.default_rng(d)
    points, values = rng.random((25, d)), rng.random(25)
    law, reference = interpolate(points, values), LinearNDInterpolator(points, values)
    for x in rng.dirichlet(np.full(25, 0.1), 20) @ points:
        assert float(law.evaluate_exact(x)[0]) == pytest.approx(reference(x)[0])


@settings(max_examples=25)
@given(st.data(), st.integers(2, 4))
def test_points_with_many_ties_are_triangulated_in_any_order(data, d):
    rows = data.draw(st.lists(st.tuples(*[st.integers(0, 2)] * d), min_size=d + 2, max_size=14))
    points = exact_points(sorted(set(rows)))
    assume(np.linalg.matrix_rank([[*row, 1] for row in rows]) > d)
    corners = [simplex.corners for simplex in delaunay(points)]
    array = np.array(points, dtype=float)
    volume = sum(abs(np.linalg.det(array[list(c[1:])] - array[c[0]])) for c in corners)
    assert volume / np.prod(range(1, d + 1)) == pytest.approx(ConvexHull(array).volume)

    def law(rows):
        return interpolate(rows, [row[0] * row[1] ** 2 for row in rows])

    shuffled = law(data.draw(st.permutations(rows)))
    assert vars(shuffled) == vars(law(rows))
    assert all(shuffled.evaluate_exact(row) == (row[0] * row[1] ** 2,) for row in rows)


@pytest.mark.parametrize("d", [2, 3])
def test_a_grid_is_cut_along_its_rising_diagonals(d):
    points = exact_points(product([0, 1, 5], repeat=d))
    for simplex in delaunay(points):
        assert (np.diff([points[corner] for corner in simplex.corners], axis=0) >= 0).all()


def test_the_nearest_of_near_ties_is_decided_exactly():
    points = exact_points([[0, 0], [0, 1], [1, 0], [1, 1 + Fraction(1, 2**200)]])
    assert [simplex.corners for simplex in delaunay(points)] == [(0, 1, 2), (1, 2, 3)]


@pytest.mark.parametrize(
    "more, cells, words",
    [
        ([[1, 1]], [[0, 1, 2], [0, 4, 3]], "cell 1 is flat"),
        ([], [[0, 1, 2], [0, 1, 3]], "cells 0 and 1 overlap"),
        ([], [[0, 1, 2], [1, 2, 3], [2, 1, 0]], "cells 0 and 2 overlap"),
        # Two whole layers that share no face.
        (
            [[1, 0], [0, 1], [2, 1], [1, 2], [1, 1]],
            [[0, 1, 2], [1, 2, 3], *([a, b, 8] for a, b in pairwise([0, 4, 1, 6, 3, 7, 2, 5, 0]))],
            "cells 0 and 2 overlap",
        ),
        ([[1, 1]], [[0, 1, 4], [1, 3, 4], [3, 2, 4]], "cell 0 has no neighbour .* rows 0 and 4"),
        ([[1, 1]], [[0, 1, 2], [1, 3, 4], [3, 2, 4]], "meet in whole faces"),
        ([], [[0, 1, 3, 2]], "cell 0 has 4 corners"),
        ([], [[0, 1, 2], [1, 2, 4]], "cell 1 has the corner 4"),
        ([], [[0, 1, -1]], "corner -1"),
        ([], [[0, 1, 2.5]], "corner 5/2"),
    ],
)
def test_faulty_cells_are_named(more, cells, words):
    with pytest.raises(InputError, match=words):
        interpolate(CORNERS + more, [0] * (4 + len(more)), cells)


@pytest.mark.parametrize(
    "points, values, options, words",
    [
        ([0, 1, 0], [0, 1, 2], {}, "rows 0 and 2 give two values"),
        ([[0, 0], [1, 1], [2, 2]], [0, 1, 0], {}, "on one line"),
        ([[*corner, 7] for corner in CORNERS], [0] * 4, {}, "in one plane"),
        (CORNERS, [0] * 4, {"extrapolate": True}, "only one variable"),
        ([1], [1], {"extrapolate": True}, "no slope"),
        ([0, 1], [0, 1], {"cells": [[0, 1]]}, "leave out the cells"),
        ([0, 1], [0], {}, "2 points and 1 values"),
        ([0, 1], [0, np.nan], {}, "not a finite number"),
        ([], [], {}, "shape"),
        (CORNERS, [0] * 4, {"variables": ["x", "x"]}, "distinct"),
    ],
)
def test_faulty_points(points, values, options, words):
    with pytest.raises(InputError, match=words):
        interpolate(points, values, **options)


@pytest.mark.parametrize(
    "cells, start", [("0,1,2\n1,2,3", 0), ("a b c\n1 2 3\n4 3 2", 1), ("0e0,1e0,2e0\n1,2,3", 0)]
)
def test_cells_count_from_0_or_1(read, cells, start):
    source = read(SQUARE, cells)
    assert source.meaning.evaluate_exact([0.5, 0.5]) == (0,)
    assert f"counts rows from {start}" in source.table_reading
    assert read(SQUARE).meaning.evaluate_exact([0.5, 0.5]) == (0.5,)


def test_cells_may_use_either_of_two_repeated_rows(read):
    source = read(SQUARE + "1,0,0\n", "0,1,2\n4,2,3")
    assert "4 points (and 1 repeated row)" in source.table_reading
    assert source.meaning.evaluate_exact([1, 0.5]) == (0.5,)


@pytest.mark.parametrize(
    "text, cells, words",
    [
        (SQUARE, "1,2,3", "from 0 or from 1"),
        (SQUARE, "0,1,2\n2,3,4", "line 1 counts the 4 rows from 0, and line 2 from 1"),
        (SQUARE, "0,1,2\n\n0,1,3", "the cells on lines 1 and 3 of c.csv overlap"),
        (KNOTS + "\n0,5", None, "p.csv: the rows on lines 3 and 7 give two values"),
        ("value,x\n0,1\n2,3", None, "Put the value last"),
        ("height,x,y\n5,0,0\n1,1,0\n2,0,1", None, "'y' may be the value, or a coordinate"),
        ("0,1\n2.0,3.0\n4.5,1.0", None, "line 1 may number the columns"),
        ("x,y,height\n0,0,\n1,0,", None, "line 2, column 3: a number is missing"),
        (SQUARE, "0,1,2", "no cell uses the row on line 5"),
        ("0,0,0\n1e-9,0,5\n3,1,0\n0,1,0", None, "very steep sliver"),
        ("0" + GRID, None, "line 1, column 1 may start a point, or be the corner"),
        (",0,1\n0,5,6\n1,7,9", None, "may number the columns, or be an axis"),
        (",5,6\n1,0,0\n3,0,0\n2,0,0", None, "neither rises nor falls"),
        (GRID.replace("25", ""), None, "line 4, column 3: a number is missing"),
        (GRID.replace(",40,", ",4o,"), None, "line 1, column 3"),
        ("rpm,20 kW,40 kW\n5,0,0\n7,0,1\n8,3,3", None, "column 2 '20 kW'"),
        (GRID, "0,1,2", "Leave out --cells"),
        ("x,y,height\n0,0,low\n1,0,high", None, "text where the value belongs"),
    ],
)
def test_faults_in_files_name_their_lines(read, text, cells, words):
    with pytest.raises(InputError, match=words):
        read(text, cells)


@pytest.mark.parametrize(
    "text, point, value",
    [
        ("0,0\n1,1\n2,1\n3,3", [2.5], 2),
        ("t,x,value\n0,1,2\n1,0,0\n2,5,1", [2, 5], 1),
        ("index,value\n0,5\n1,7\n2,0", [0.5], 6),
        (",x,y\n0,4,5\n1,6,7", [5], 6),
        ("offset;gain\n0;0,5\n2;1,5", [1], 1),
    ],
)
def test_coordinates_are_not_taken_for_anything_else(read, text, point, value):
    assert read(text).meaning.evaluate_exact(point) == (value,)


@pytest.mark.parametrize(
    "text", [SLIVER, "0,0,0,0\n1,0,0,1\n0,1,0,1\n0,0,1,1\n" + f"{1 / 3}," * 3 + "0.3"]
)
def test_a_point_just_inside_the_hull_keeps_its_value_and_makes_no_steep_cell(read, text):
    law = read(text).meaning
    for *point, value in (line.split(",") for line in text.splitlines()):
        assert law.evaluate_exact(point) == (Fraction(value),)
    assert max(abs(c) for cell in law.cells for c in cell.outputs[0].values()) < 10


def test_a_sliver_among_the_users_own_cells_is_kept(read):
    law = read(SLIVER, "0,1,2\n0,1,3\n1,2,3").meaning
    assert law.evaluate_exact([1, "1/3"]) == (0,)


@settings(max_examples=25)
@given(st.data(), st.integers(2, 3))
def test_a_grid_is_its_mesh_inside_and_holds_its_edge_values_outside(data, d):
    axes = [
        sorted(data.draw(st.sets(st.integers(-5, 5), min_size=2, max_size=3))) for _ in range(d)
    ]
    points = list(product(*axes))
    values = [data.draw(st.integers(-9, 9)) for _ in points]
    cells = [simplex.corners for simplex in delaunay(exact_points(points))]
    grid, mesh = interpolate(points, values), interpolate(points, values, cells)
    for x in np.random.default_rng(0).integers(-48, 48, (10, d)) / 8:
        inside = np.clip(x, points[0], points[-1])
        assert grid.evaluate_exact(x) == mesh.evaluate_exact(inside)


@pytest.mark.parametrize(
    "text, variables",
    [
        ("rpm\\load,20,40\n1000,10,12\n2000,14,18", ("rpm", "load")),
        ("Torque\nrpm \\ load;20,0;40\n1000;10;12\n\n2000;14;18", ("rpm", "load")),
        ("rpm\\load,40,20\n2000,18,14\n1000,12,10", ("rpm", "load")),
        ("rpm,load,torque\n1000,20,10\n2000,40,18\n1000,40,12\n2000,20,14", ("rpm", "load")),
        (",20,40\n1000,10,12\n2000,14,18", ("x1", "x2")),
        ("rpm,20,40\n1000,10,12\n2000,14,18", ("x1", "x2")),
    ],
)
def test_a_table_over_two_axes(read, text, variables):
    table = read(text)
    assert (table.meaning.variables, table.is_named) == (variables, "rpm" in variables)
    assert list(table.box.values()) == [(1000, 2000), (20, 40)]
    assert "2 by 2 grid" in table.table_reading
    points = [1000, 40], [1500, 30], [0, 30], [9000, 0], [9000, 99]
    assert [table.meaning.evaluate_exact(x)[0] for x in points] == [12, 14, 11, 14, 18]


def test_every_command_takes_a_table_over_two_axes(run):
    Path("g.csv").write_text("rpm\\load" + GRID)
    Path("other.csv").write_text("rpm\\load" + GRID.replace("25", "26"))
    assert run("compile g.csv --interpolate --out g.json").status == 0
    network = relumax.load("g.json")
    assert network.depth == 2 and network.evaluate_exact([3000, 99]) == (27,)
    assert run("prove g.json g.csv --interpolate").status == 0
    assert run("verify g.json --against g.csv --interpolate --samples 5").status == 0
    assert run("prove g.json other.csv --interpolate").status == 1
    assert run("compile g.csv --interpolate --extrapolate").refused("only one variable")


@pytest.mark.parametrize("angle", [0, 0.3, 2])
@pytest.mark.parametrize("step", [0.1, 1 / 3])
def test_rounded_points_on_a_slanted_edge_give_an_accurate_file(tmp_path, angle, step):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = np.array([(i * step, j * step) for i in range(6) for j in range(6 - i)]) @ turn
    values = np.random.default_rng(0).normal(size=len(points))
    path = tmp_path / "mesh.onnx"
    relumax.save(relumax.compile(relumax.interpolate(points, values)), path, dtype="float64")
    session = onnxruntime.InferenceSession(path)
    (found,) = session.run(None, {session.get_inputs()[0].name: points})
    assert np.abs(found[:, 0] - values).max() < 1e-10


def test_variables_reorder_the_columns(run):
    Path("p.csv").write_text("x,y,z\n0,0,0\n1,0,1\n0,1,5")
    assert run("compile p.csv --interpolate --vars y,x --out p.json").status == 0
    assert relumax.load("p.json").evaluate_exact([1, 0]) == (5,)


def test_every_command_takes_a_lookup_table(run):
    Path("k.csv").write_text(KNOTS)
    for command in [
        "compile k.csv --out k.onnx",
        "prove k.onnx k.csv",
        "verify k.onnx --against k.csv",
        "export k.onnx --out k.smt2 --against k.csv",
    ]:
        result = run(f"{command} --interpolate --extrapolate")
        assert result.status == 0 and "4 points, which continues the end slopes" in result.text
    assert relumax.load("k.onnx").evaluate_exact([4]) == (5,)
    assert run("prove k.onnx k.csv --interpolate").status == 1


@pytest.mark.parametrize(
    "command, words",
    [
        ("compile k.csv --extrapolate", "add --interpolate"),
        ("prove k.csv x --cells k.csv", "add --interpolate"),
        ("compile k.csv --interpolate --min", "give one of them"),
        ("compile abs(x) --interpolate", "table of points"),
        ("prove x x --interpolate", "table of points"),
        ("verify k.onnx --interpolate", "--against"),
        ("compile k.csv --interpolate --cells none.csv", "none.csv: no such file"),
        ("compile k.csv --interpolate --vars a,b", "the variables are a, b"),
    ],
)
def test_misplaced_options(run, command, words):
    Path("k.csv").write_text(KNOTS)
    assert run(command).refused(words)


def test_the_error_of_a_rounded_lookup_table_is_bounded_between_its_knots(run):
    Path("k.csv").write_text("100,0\n450,0.1\n200.1,1")
    assert run("compile k.csv --interpolate --out k.onnx --json").json["box"] == [["100", "450"]]


def test_a_mesh_is_compiled_and_proved_on_its_own_cells(run):
    Path("p.csv").write_text(SQUARE)
    Path("c.csv").write_text("1,2,3\n2,3,4")
    assert run("compile p.csv --interpolate --cells c.csv --out f.onnx").status == 0
    assert run("prove f.onnx p.csv --interpolate --cells c.csv").status == 0
    assert run("verify f.onnx --against p.csv --interpolate --cells c.csv").status == 0
    assert run("prove f.onnx p.csv --interpolate").status == 1


def test_weights_as_long_as_a_large_meshs_are_read_back(tmp_path):
    weight = Fraction(3**20_000 + 1, 3**20_000)
    relumax.save(relumax.Network.from_dense([([[weight]], [0])]), tmp_path / "f.json")
    assert relumax.load(tmp_path / "f.json").evaluate_exact([1]) == (weight,)
