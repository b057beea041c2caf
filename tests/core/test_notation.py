from fractions import Fraction

import pytest

from relumax.core.notation import sum_text


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ([], "0"),
        ([(0, "x"), (0, "")], "0"),
        ([(1, "x"), (-1, "y"), (1, "")], "x - y + 1"),
        ([(0, "x"), (-2, "y"), (Fraction(-1, 3), "")], "-2*y - 1/3"),
    ],
)
def test_a_sum_is_written_as_by_hand(form, text):
    assert sum_text(form) == text


def test_the_gap_follows_only_the_signs_between_summands():
    assert sum_text([(-1, "x"), (-1, "y")], gap="\n") == "-x -\ny"


def test_numbers_and_products_can_be_spelled_otherwise():
    assert (
        sum_text([(-2, "x"), (1, "")], number=lambda size: f"[{size}]", times="") == "-[2]x + [1]"
    )
