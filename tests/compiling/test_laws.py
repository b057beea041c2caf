import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay

import relumax
from relumax import InputError, Law
from relumax.compiling.laws.minima import _Band, _exceeded, lattice_of
from relumax.compiling.laws.tiles import regions_of
from relumax.core.rational import ONE, ZERO, fraction
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.vectors import coordinates
from scripts import mpc


def budget():
    return Budget(10**9, "", "")


def interval(low, high, slope, constant):
    rows = [(sign, sign * end) for sign, end in ((-1, low), (1, high)) if end is not None]
    return {"A": [[a] for a, _ in rows], "b": [b for _, b in rows], "K": [slope], "k": constant}


def rectangle(x, y, gains=(0, 0), constant=0):
    walls = [[-1, 0], [1, 0], [0, -1], [0, 1]]
    return {"A": walls, "b": [-x[0], x[1], -y[0], y[1]], "K": gains, "k": constant}


def float_mesh(seed, count):
    """Triangles whose walls and maps are each solved for in floats."""
    rng = np.random.default_rng(seed)
    points, values = rng.random((count, 2)), rng.random(count)
    regions = []
    for corners in Delaunay(points).simplices:
        shares = np.linalg.inv(np.vstack([points[corners].T, np.ones(3)]))
        piece = values[corners] @ shares
        regions.append({"A": -shares[:, :2], "b": shares[:, 2], "K": piece[:2], "k": piece[2]})
    return regions


def largest_error_at_corners(fit, regions):
    """Of the network itself, from each region's own map."""
    errors = []
    for tile in regions_of(fit.law, budget()):
        alone = Law.from_regions([regions[tile.region]])
        for ray in tile.cone.rays:
            point = list(map(fraction, coordinates(ray)))
            pairs = zip(fit.network.evaluate_exact(point), alone.evaluate_exact(point), strict=True)
            errors += [abs(a - b) for a, b in pairs]
    return max(errors)


def write(regions):
    Path("law.json").write_text(json.dumps({"regions": regions}))


def test_an_mpc_law_in_onnxruntime(run):
    regions = mpc.double_integrator()["regions"]
    write(regions)
    report = run("compile law.json --out law.onnx --json").json
    assert report["hidden_layers"] == 2 and report["neurons"] <= 70
    assert 0 < report["exact_distance"] < report["distance_bound"] < 1e-9

    points = np.random.default_rng(0).uniform([-10, -5], [10, 5], (2000, 2))
    session = onnxruntime.InferenceSession("law.onnx")
    (found,) = session.run(None, {session.get_inputs()[0].name: points})
    wanted = np.full_like(found, np.nan)
    for region in regions:
        inside = (points @ np.transpose(region["A"]) <= region["b"]).all(axis=1)
        wanted[inside] = points[inside] @ np.transpose(region["K"]) + region["k"]
    assert np.abs(found - wanted).max() < 1e-12


@pytest.mark.slow
def test_three_states_and_two_outputs():
    regions = mpc.three_states()["regions"]
    fit = relumax.fit(Law.from_regions(regions))
    assert fit.network.depth == 2 and fit.network.neurons <= 200
    assert largest_error_at_corners(fit, regions) <= fit.distance < 1e-9


@pytest.mark.slow
@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([None, 8]))
def test_the_distance_bounds_the_network_on_a_mesh_in_floats(seed, depth):
    regions = float_mesh(seed, 9)
    fit = relumax.fit(Law.from_regions(regions), depth=depth)
    assert largest_error_at_corners(fit, regions) <= fit.distance < 1e-9


def paraboloid(size, step):
    """x^2 + y^2 on a grid, computed in the arithmetic of the step."""
    return [
        rectangle(
            (i * step, (i + 1) * step),
            (j * step, (j + 1) * step),
            ((2 * i + 1) * step, (2 * j + 1) * step),
            -(i * (i + 1) + j * (j + 1)) * step * step,
        )
        for i in range(size)
        for j in range(size)
    ]


@pytest.mark.parametrize("step", [0.1, 1 / 3, 0.007, 12.3])
def test_rounded_fractions_cost_no_more_than_exact_ones(step):
    regions = paraboloid(6, step)
    fit = relumax.fit(Law.from_regions(regions))
    assert fit.network.widths == relumax.compile(Law.from_regions(paraboloid(6, 1))).widths
    assert 0 < largest_error_at_corners(fit, regions) <= fit.distance < 1e-10
    with pytest.raises(InputError, match="the law jumps"):
        relumax.fit(Law.from_regions(regions), tolerance=0)


def test_walls_of_unit_length_are_fractions_too():
    regions = paraboloid(6, 0.1)
    turn = np.array([[1, 2], [-2, 1]])
    for region in regions:
        region["K"] = region["K"] @ turn
        region["A"], region["b"] = region["A"] @ turn / 5**0.5, np.divide(region["b"], 5**0.5)
    fit = relumax.fit(Law.from_regions(regions))
    assert fit.network.depth == 1 and largest_error_at_corners(fit, regions) <= fit.distance < 1e-14


def test_fractions_that_are_farther_than_the_tolerance_are_not_taken():
    steep = 10**12 + Fraction(1, 100)
    regions = [interval(-1, 0, 0, 0), interval(0, 1, steep, Fraction(1, 10**9))]
    assert relumax.fit(Law.from_regions(regions)).distance <= 1e-6


def test_a_flat_region_on_a_bend_counts_for_the_distance():
    regions = [interval(-1, 0, 0, 0), interval(0, 1, 1, 0), interval(0, 0, 1, 1e-14)]
    fit = relumax.fit(Law.from_regions(regions))
    assert fit.distance == Fraction(1e-14) and fit.farthest.region == 2


def test_an_output_in_small_units_keeps_its_shape():
    regions = float_mesh(0, 7)
    for region in regions:
        region["K"], region["k"] = region["K"] * 1e-12, region["k"] * 1e-12
    assert relumax.fit(Law.from_regions(regions)).distance < 1e-18


def test_the_lattice_is_the_law_on_every_region():
    knots = list(range(9))
    rng = np.random.default_rng(0)
    for _ in range(40):
        values = rng.integers(-9, 10, len(knots)).tolist()
        slopes = np.diff(values).tolist()
        regions = [interval(x, x + 1, s, values[x] - s * x) for x, s in enumerate(slopes)]
        tiles = regions_of(Law.from_regions(regions), budget())
        lattice = lattice_of(tiles, 0, ONE, ZERO, budget())
        for tile in tiles:
            assert {piece for _, piece in lattice.parts(tile.cone, budget())} == {tile.maps[0]}


def test_an_exact_law_with_overlaps_and_empty_and_flat_regions_is_exact():
    regions = [
        interval(None, 0, 0, 0),
        interval(-1, 0, 0, 0),
        interval(5, 4, 7, 7),
        interval(3, 3, 0, 1),
        interval(0, 3, Fraction(1, 3), 0),
        interval(3, None, 0, 1),
    ]
    fit = relumax.fit(Law.from_regions(regions), tolerance=0)
    assert fit.distance == 0 and fit.network.widths == (2,)
    assert relumax.prove(fit.network, "clip(x/3, 0, 1)").verdict == "proved"


def test_the_distance_is_the_largest_one():
    step = Fraction(1, 10**7)
    law = Law.from_regions([interval(0, 1, 0, 0), interval(1, 3, step, -step)])
    assert relumax.fit(law).distance == 0  # it is exact, so nothing is merged
    law = Law.from_regions([interval(0, 1, 0, 0), interval(1, 2, 0, step)])
    fit = relumax.fit(law)
    assert (fit.distance, fit.distance_on((0, 0.5)), fit.network.depth) == (step, 0, 0)
    with pytest.raises(InputError, match="jumps"):
        relumax.compile(law, tolerance=1e-8)


@pytest.mark.parametrize("shift", [-1e-7, 1e-7, 1e-15])
def test_gaps_overlaps_and_slivers_within_the_tolerance(shift):
    regions = [
        rectangle((-1, shift), (0, 1), (-1, 0)),
        rectangle((0, 1), (0, 0.5), (1, 1e-16)),
        rectangle((0, 1), (0.5 - shift, 1 + shift), (1, 0), 1e-16),
        rectangle((0, 1e-13), (0, 1), (500, 0)),
    ]
    fit = relumax.fit(Law.from_regions(regions))
    assert largest_error_at_corners(fit, regions) <= fit.distance <= 3 * abs(shift) + 1e-10
    assert fit.network.depth == 1


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        (
            [interval(0, 1, 1, 0), interval(1, 2, 1, 0.5)],
            r"jumps: regions 0 and 1 differ by 0.5 in output 0 at \(1\)",
        ),
        (
            [interval(0, 1, 1, 0), interval(1 + 1e-12, 2, 1, 0.5)],
            r"jumps: regions 0 and 1 differ by 0.5 in output 0 at \(1\)",
        ),
        (
            [interval(0, 1, 1, 0), interval(0.5, 0.5, 0, 9)],
            r"jumps: regions 0 and 1 differ by 8.5 in output 0 at \(0.5\)",
        ),
        (
            [interval(x, x + 1, 0, x * 9e-7) for x in range(4)],
            r"small steps add up between region \d and region \d, at \(",
        ),
        (
            [interval(0, 1, 1, 0), interval(1.001, 2, 1, 0)],
            r"region 0 has no neighbour at \(1\), though region 1",
        ),
        (
            [rectangle((0, 2), (0, 1)), rectangle((0, 1), (1, 2))],
            r"not convex: region 0 has no neighbour at \(1.5, 1\), though region 1",
        ),
        ([interval(1, 0, 1, 0)], "every region is empty"),
    ],
)
def test_real_faults_are_named(run, regions, message):
    write(regions)
    result = run("compile law.json --out law.onnx")
    assert result.refused() and re.search(message, result.text)
    assert not Path("law.onnx").exists()


def test_a_missing_region_of_an_mpc_law_is_a_gap():
    regions = mpc.double_integrator(2)["regions"][1:]
    with pytest.raises(InputError, match="gap"):
        relumax.compile(Law.from_regions(regions))


def test_the_tolerance_flag(run):
    write([interval(0, 1, 1, 0), interval(1.001, 2, 1, 0)])
    assert "equals the law exactly" in run("compile law.json --tolerance 0.01").text
    assert run("compile law.json --tolerance -1").refused("from 0")
    assert run("compile law.json --tolerance nan").refused("from 0")


def test_unbounded_regions_in_floats(run):
    write(
        [
            {"A": [[1, 0.3]], "b": [-1], "K": [1e-17, 0], "k": -1},
            {"A": [[-1, -0.3], [1, 0.1 + 0.2]], "b": [1, 1], "K": [1, 0.3], "k": 0},
            {"A": [[-1, -0.3]], "b": [-1], "K": [0, 0], "k": 1},
        ]
    )
    report = run("compile law.json --out law.onnx --box -100..100 --json").json
    assert report["neurons"] == 2 and report["unbounded_region"] == 0
    assert report["distance_bound"] is None and 0 < report["box_distance_bound"] < 1e-12
    text = run("compile law.json").text
    assert "no bound on their distance exists" in text and "Outside the regions" in text


def test_the_files_rounding_counts(run):
    write([interval(0, 1000, "0.1234567891", 0), interval(-1, 0, 0, 0)])
    assert run("compile law.json --out f.json --json").json["distance_bound"] == 0
    bound = run("compile law.json --out f.onnx --dtype float32 --json").json["distance_bound"]
    (value,) = relumax.load("f.onnx").evaluate_exact([1000])
    assert 1e-6 < abs(value - Fraction("123.4567891")) <= bound
    assert "more than the tolerance" in run("compile law.json --out f.onnx --dtype float32").text

    write([interval(0, None, "0.12345678912345678912345", 0), interval(-1, 0, 0, 0)])
    report = run("compile law.json --out f.onnx --json").json
    assert (report["exact_distance"], report["distance_bound"]) == (0, None)


def test_fit_takes_only_a_law():
    with pytest.raises(InputError, match="give a Law"):
        relumax.fit("max(x, 0)")


def test_one_minimum_for_a_whole_region_is_not_enough():
    regions = float_mesh(3, 9)
    law = Law.from_regions(regions)
    tiles = regions_of(law, budget())
    maps = [tile.maps[0] for tile in tiles]
    bands = [_Band(tile, tile.maps[0], maps, ONE / 1000) for tile in tiles]
    assert any(_exceeded(band.never_low, bands, budget()) for band in bands)

    fit = relumax.fit(law)
    assert largest_error_at_corners(fit, regions) <= fit.distance < 1e-9


@pytest.mark.parametrize("key", ["Aeq", "Ae", "A_eq", "lb", "ub", "bounds"])
def test_further_constraints_are_not_dropped(key):
    region = interval(0, 1, 1, 0)
    assert Law.from_regions([region | {key: [], "active_set": [1, 2]}]).cells
    with pytest.raises(InputError, match=f'"{key}" may limit the region'):
        Law.from_regions([region | {key: [1]}])
