import json
from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import combinations
from operator import add
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relumax import InputError, Refusal
from relumax.geometry import (
    Cover,
    Subdivision,
    cover,
    hull,
    load_cover,
    load_subdivision,
    point,
    simplex,
)
from relumax.geometry.levels import at_low_level
from tests.helpers import exact_points

RHOMBI = {
    "A": "hull(x1, x2)/2 + hull(x1, x3)/2",
    "B": "hull(x2, x1)/2 + hull(x2, x3)/2",
    "C": "hull(x3, x1)/2 + hull(x3, x2)/2",
}
UNMATCHED = {
    "A": "hull(x1, x2, (x2 + x3)/2)",
    "B": "hull(x1, x3, x1/2 + x2/4 + x3/4)",
    "C": "hull(x3, (x2 + x3)/2, x1/2 + x2/4 + x3/4)",
}


def write(pieces):
    head = {"format": "relumax-subdivision", "version": 1, "dimension": 2}
    Path("p.json").write_text(json.dumps(head | {"pieces": pieces}))


def test_three_rhombi(run):
    write(RHOMBI)
    text = run("geometry subdivide p.json --out q.json").text
    assert "max of 3 = A + B + C - 2 A&B&C" in text and "needs P_2" in text
    assert "subdivision" not in text and "meet in faces" not in text
    report = run("geometry derive q.json --out a.onnx --json").json
    assert (report["kind"], report["hidden_layers"], report["interior_faces"]) == ("cover", 2, None)
    assert [(t["coefficient"], t["level"]) for t in report["terms"]] == [(1, 1)] * 3 + [(-2, 2)]
    assert run("verify a.onnx --prove").status == 0


@pytest.mark.parametrize(("pieces", "words"), [(RHOMBI, "overlap around"), (UNMATCHED, "a face")])
def test_a_cover_is_no_subdivision(run, pieces, words):
    write(pieces)
    assert all(load_cover("p.json").network().evaluate_exact(x) == (max(x),) for x in [(1, 5, 2)])
    with pytest.raises(InputError, match=words):
        load_subdivision("p.json")


def test_a_gap_is_refused_though_the_volumes_add_up_to_one(run):
    write({name: RHOMBI[name] for name in "AB"})
    assert run("geometry derive p.json").refused("gap around (1/6, 1/6, 2/3)", "3/4")
    write(RHOMBI | {"D": "hull(x1, x2, 2*x3 - x1)"})
    assert run("geometry derive p.json").refused("D reaches outside", "(-1, 0, 2)")


def test_the_limit_and_the_minkowski_check(run, monkeypatch):
    write(RHOMBI)
    found = load_cover("p.json")
    *pieces, middle = found.terms
    assert not cover.is_minkowski_identity(simplex(2), (*pieces, replace(middle, multiplicity=1)))
    inside = point([1, -1, 0])  # a shift that keeps each volume
    monkeypatch.setattr(cover, "at_low_level", lambda at, around: hull(*map(point, at)) + inside)
    with pytest.raises(AssertionError, match="Lemma 9"):
        load_cover("p.json")
    monkeypatch.setattr(cover, "MAX_TERMS", 3)
    with pytest.raises(Refusal, match="limit of 3"):
        load_cover("p.json")


@settings(max_examples=8)
@given(st.integers(1, 3), st.data())
def test_random_covers_against_all_sets_of_pieces(dimension, data):
    whole = simplex(dimension)
    # The corner where x_i >= t; they cover, since no t is above the mean.
    shares = [data.draw(st.integers(dimension + 1, 7)) for _ in whole.parts]
    pieces = [
        x * f"1/{k}" + whole * f"{k - 1}/{k}" for x, k in zip(whole.parts, shares, strict=True)
    ]
    expected = Counter()
    for size in range(1, len(pieces) + 1):
        for chosen in combinations(pieces, size):
            expected[reduce(lambda a, b: a.intersection(b), chosen)] -= (-1) ** size
    found = Cover(dimension, {str(k): piece for k, piece in enumerate(pieces)})
    assert Counter({term.polytope: term.coefficient for term in found.terms}) == expected
    network = found.network()
    assert all(network.evaluate_exact(x) == (max(x),) for x in exact_points(dimension + 1, 10))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=6, max_size=16))
def test_every_polygon_has_level_two(corners):
    polygon = hull(*(point([x, x + y, y]) for x, y in corners))
    built = at_low_level(frozenset(polygon.vertices), [])
    assert built == polygon and built.level <= 2


def test_zonotopes_and_pyramids_are_recognised():
    x1, x2, x3, x4 = simplex(3).parts
    rhombus = hull(x1, x2) + hull(x1, x3)
    octahedron = hull(*(a + b for a, b in combinations([x1, x2, x3, x4], 2)))
    for polytope, level in (rhombus + hull(x3, x4), 1), (hull(rhombus, x4), 2), (octahedron, 3):
        built = at_low_level(frozenset(polytope.vertices), [])
        assert built == polytope and built.level == level


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=1, max_size=4), st.booleans())
def test_level_one_is_just_for_zonotopes(steps, is_cut):
    zonotope = reduce(add, (hull(point([0, 0, 0]), point(step)) for step in steps))
    polytope = hull(*map(point, zonotope.vertices[is_cut:] or zonotope.vertices))
    # A zonotope is a polytope all of whose faces have a centre of symmetry.
    is_zonotope = all(
        f + -1 * f == 2 * f + -1 * point(f.vertices[0]) + -1 * point(f.vertices[-1])
        for f in polytope.faces()
    )
    built = at_low_level(frozenset(polytope.vertices), [])
    assert built == polytope and (built.level <= 1) == is_zonotope


def test_a_double_cover_that_meets_facet_to_facet_is_no_subdivision():
    with pytest.raises(InputError, match="overlap around"):
        Subdivision(2, {"A": simplex(2), "B": simplex(2)})
