from math import factorial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax.core import permutations
from relumax.core.permutations import (
    closure,
    generate_all,
    group,
    keeps_pairs,
    symmetric_generators,
)


@given(st.lists(st.permutations(range(5)).map(tuple), max_size=3).map(tuple))
def test_a_group_is_the_closure_of_the_identity(generators):
    plain = closure([tuple(range(5))], generators, lambda p, g: tuple(p[i] for i in g))
    assert sorted(map(tuple, group(5, generators).tolist())) == sorted(plain)
    assert len(plain) == 120 or not generate_all(5, generators)


def test_batches_do_not_change_a_group(monkeypatch):
    whole = group(4, symmetric_generators(4)).tolist()
    monkeypatch.setattr(permutations, "FLOATS_AT_ONCE", 10)
    assert group.__wrapped__(4, symmetric_generators(4)).tolist() == whole


@pytest.mark.parametrize("n", [2, 3, 8])
def test_a_swap_and_a_rotation_generate_everything(n):
    assert len(group(n, symmetric_generators(n))) == factorial(n)


def test_keeping_pairs():
    assert keeps_pairs((0, 2, 1), [(0, 1), (0, 2)])
    assert not keeps_pairs((1, 0, 2), [(0, 1), (0, 2)])
