"""A refusal of a law in floats names the true fault."""

import pytest

import relumax
from relumax import InputError, Law


def halves(gains, constant, walls=(), limits=()):
    """0 on the left, and the given map on the right, with a thin gap between."""
    return Law.from_regions(
        [
            {"A": [[1, 0], *walls], "b": [0, *limits], "K": [0, 0], "k": 0},
            {"A": [[-1, 0], *walls], "b": [-1e-9, *limits], "K": gains, "k": constant},
        ]
    )


def test_a_bend_is_not_reported_as_a_jump():
    with pytest.raises(InputError, match="bound the regions") as caught:
        relumax.fit(halves([500, 1.05e-9], 0))
    # The maps are 5e-4 apart at a tolerance past the wall, where only one of them holds.
    assert "differ by 0.000499" not in str(caught.value)


def test_a_jump_across_a_thin_gap_is_reported():
    square = [[1, 0], [-1, 0], [0, 1], [0, -1]], [1, 1, 1, 1]
    with pytest.raises(InputError, match=r"regions 0 and 1 differ by 0\.01 ") as caught:
        relumax.fit(halves([500, 0], 0.01, *square))
    assert "bound the regions" not in str(caught.value)
