from fractions import Fraction
from functools import reduce
from itertools import combinations
from operator import add

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from relumax import Function, InputError, Refusal, build
from relumax.geometry import hull, newton, point, simplex
from tests.helpers import exact_points, networks


def vectors(d):
    return st.lists(st.integers(-2, 2), min_size=d, max_size=d)


def clouds(d, least=1):
    return st.lists(vectors(d), min_size=least, max_size=9).map(lambda c: hull(*map(point, c)))


def built(d):
    pairs = st.tuples(clouds(d), clouds(d))
    return st.one_of(clouds(d), pairs.map(lambda p: p[0] + p[1]), pairs.map(lambda p: hull(*p)))


def slab(d, low, high):
    ends = [
        hull(point([-9 * (i == k) for i in range(d)]), point([9 * (i == k) for i in range(d)]))
        for k in range(1, d)
    ]
    return reduce(add, ends, hull(*(point([x] + [0] * (d - 1)) for x in (low, high))))


@settings(max_examples=25)
@given(st.integers(1, 4), st.data())
def test_support_faces_and_levels(d, data):
    polytope, direction = data.draw(built(d)), data.draw(vectors(d))
    heights = {vertex: np.dot(vertex, direction) for vertex in polytope.vertices}
    face = polytope.face(direction)
    assert polytope.support(direction) == max(heights.values())
    assert set(face.vertices) == {v for v in heights if heights[v] == max(heights.values())}
    assert face.level <= polytope.level


@settings(max_examples=25)
@given(st.integers(2, 4), st.data())
def test_vertices_and_volume_agree_with_qhull(d, data):
    polytope = data.draw(clouds(d, d + 2))
    assume(polytope.dimension == d)
    other = ConvexHull([part.at for part in polytope.parts])
    assert polytope.volume() == pytest.approx(other.volume)
    assert set(polytope.vertices) == set(map(tuple, other.points[other.vertices]))
    assert sum((-1) ** face.dimension for face in polytope.faces()) == 1


@settings(max_examples=25)
@given(st.integers(1, 3), st.data())
def test_valuation(d, data):
    """Equation (3)."""
    whole, overlap = data.draw(clouds(d)), data.draw(st.sampled_from([0, Fraction(1, 2)]))
    cut = whole.vertices[-1][0] / 3 + whole.vertices[0][0] * 2 / 3
    p, q = whole.intersection(slab(d, -9, cut + overlap)), whole.intersection(slab(d, cut, 9))
    assert whole + p.intersection(q) == p + q
    assert whole.volume() + p.intersection(q).volume() == p.volume() + q.volume()


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(1, 3), st.data())
def test_full_additivity(d, data):
    """Lemma 9, for a cover by overlapping slabs and an arbitrary extra member."""
    whole = data.draw(clouds(d))
    masks = [slab(d, -9, 0), slab(d, -1, 1), slab(d, "1/2", 9), data.draw(clouds(d))]
    cover = list(filter(None, map(whole.intersection, masks)))
    sides = [whole, 0 * whole]
    for size in range(1, len(cover) + 1):
        for chosen in combinations(cover, size):
            if common := reduce(lambda a, b: a and a.intersection(b), chosen):
                sides[size % 2] += common
    assert sides[0] == sides[1]


def test_levels_and_relative_volume():
    a, b, c, d = simplex(3).parts
    rhombus = hull(a, b) + hull(c, d)
    assert [p.level for p in (a, rhombus, hull(rhombus, a), hull(rhombus, a, b, c))] == [0, 1, 2, 3]
    assert hull(rhombus, a).intersection(rhombus).level == 1
    assert hull(a, b, c, (a + d) * "1/2").volume(simplex(3)) == Fraction(1, 2)
    assert simplex(3).volume() == 0 and a.intersection(b) is None
    with pytest.raises(InputError):
        rhombus.volume(simplex(3))
    with pytest.raises(InputError):
        a + point([1])
    with pytest.raises(Refusal):
        simplex(12)


@settings(max_examples=25)
@given(networks((2, 3), (1, 1), (1, 2), 1, st.integers(-2, 2)))
def test_a_network_is_a_difference_of_support_functions(network):
    unbiased = type(network).from_dense((f.dense()[0], None) for f in network.factors)
    found = newton(unbiased)
    assert max(found.p.level, found.q.level) <= network.depth + 1
    for x in exact_points(network.inputs, 4):
        assert (found.q.support(x) - found.p.support(x),) == unbiased.evaluate_exact(x)
        assert not found.polytope or (found.polytope.support(x),) == unbiased.evaluate_exact(x)


def test_convexity_is_decided():
    assert newton(build(5)).polytope == simplex(4)
    assert newton("max(x, y) + min(x, y)").polytope == point([1, 1])
    assert newton(Function.parse("abs(x) - abs(y)")).polytope is None


def test_the_command(run):
    report = run("geometry newton --equation-2 --json").json
    assert " ".join(term["name"] for term in report["terms"]) == "P1 P2 P3 P4 Q R13 R14 R23 R24"
    assert report["is_max"] and report["P"]["level"] == report["Q"]["level"] == 2
    assert "X + P = Q" in run("geometry newton --equation-2").out
    assert "not convex" in run("geometry newton -abs(x)+abs(y) --out a.svg").out
    assert run("geometry newton abs(x)+abs(y)+abs(z) --out a.png --out a.obj").status == 0
    assert run("geometry newton max(x,1)").refused("homogeneous")
    assert run("geometry newton max(a,b,c,d,e) --out b.png").refused("dimension 2 or 3")
    assert run("geometry newton", "+".join(f"x{i}" for i in range(13))).refused("limit")
    assert run("geometry newton").refused("--equation-2")
