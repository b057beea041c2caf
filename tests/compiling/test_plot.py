"""What a plot shows, read from the figure that would be saved."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.figures import saved_figure


@pytest.fixture
def panels(run):
    return lambda words: saved_figure(run, f"compile {words} --plot a.png").axes


def test_a_curve_has_a_dot_at_each_bend(panels):
    (panel,) = panels("clip(x,0,2)")
    curve, dots = panel.lines
    assert curve.get_ydata() == pytest.approx(np.clip(curve.get_xdata(), 0, 2))
    assert dots.get_xdata() == pytest.approx([0, 2], abs=0.01)


def test_the_window_is_around_the_bends_however_far_out_they_are(panels):
    (panel,) = panels("clip(x,1000,1001)")
    assert panel.get_xlim() == pytest.approx((999, 1002), abs=0.01)


def test_a_table_keeps_a_narrow_spike_and_its_own_range(panels):
    regions = [
        {"A": [[-1], [1]], "b": [-low, high], "K": [[slope]], "k": [constant]}
        for low, high, slope, constant in [(0, 1, 7, 0), (1, 2, -7, 14), (2, 10**6, 0, 0)]
    ]
    Path("law.json").write_text(json.dumps({"regions": regions}))
    (panel,) = panels("law.json")
    assert panel.get_xlim() == (0, 10**6) and panel.lines[0].get_ydata().max() == 7


def test_a_law_is_drawn_on_its_domain_alone_with_a_colour_for_each_map(panels):
    """Four triangles make a diamond; the two on the left have one map, and so have the others."""
    regions = [
        {"A": [[x, y], [-x, 0], [0, -y]], "b": [1, 0, 0], "K": [[x, 0]], "k": [0]}
        for x in (-1, 1)
        for y in (-1, 1)
    ]
    Path("law.json").write_text(json.dumps({"regions": regions}))
    _, flat = panels("law.json")
    (image,) = flat.images
    assert list(image.get_extent()) == [-1, 1, -1, 1]
    pixels = np.asarray(image.get_array())
    near, middle, far = (len(pixels) * eighths // 8 for eighths in (3, 4, 5))
    assert pixels[0, 0, -1] == 0 and pixels[near, near, -1] == 1
    assert (pixels[near, near] == pixels[far, near]).all()
    assert (pixels[near, near] != pixels[near, far]).any()
    assert (pixels[near, near] != pixels[middle, near]).any()  # the edge between two cells
