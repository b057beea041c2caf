from fractions import Fraction
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from relumax.core.rational import exact
from relumax.polyhedra.triangulation import delaunay, height, tiling_of


@settings(max_examples=15)
@given(st.data(), st.integers(2, 3))
def test_no_point_lies_inside_the_sphere_of_a_cell(data, d):
    near_grid = st.builds(lambda a, b: a + Fraction(b, 3**90), st.integers(0, 2), st.integers(0, 1))
    rows = data.draw(st.lists(st.tuples(*[near_grid] * d), max_size=6))
    points = [tuple(map(exact, row)) for row in sorted({*rows, *product([0, 2], repeat=d)})]
    squares = [sum(x * x for x in point) for point in points]
    cells = delaunay(points)
    tiling = tiling_of(cells)
    assert tiling.fills_once() and not tiling.split
    assert {corner for simplex in cells for corner in simplex.corners} == set(range(len(points)))
    for simplex in cells:
        plane = simplex.through(squares)
        assert all(height(plane, x) <= square for x, square in zip(points, squares, strict=True))
