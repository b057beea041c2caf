from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import Affine, InputError, Layer, Network
from relumax.core.affine import objects
from relumax.core.rational import exact, is_dyadic, odd_part
from tests.helpers import matrices, networks, points


@given(matrices(3, 4), matrices(2, 4), points(3))
def test_product_of_maps_is_their_composition(a, b, x):
    inner, outer = (Affine.from_dense(m[:, :-1], m[:, -1]) for m in (a, b))
    expected = b @ [*(a @ [*x, 1]), 1]
    assert list((outer @ inner).apply_exact(objects(map(exact, x)))) == list(expected)


def test_entries_in_one_place_add_up_and_zeros_vanish():
    zeros = np.zeros(4, dtype=int)
    values = [exact(1), exact(-1), exact("1/3")]
    total = Affine.from_entries(
        (1, 2), zeros, np.array([0, 0, 1, 1]), np.array([0, 1, 2, 2]), values
    )
    assert list(total.rows()) == [{1: Fraction(2, 3)}]


@given(networks(), st.data())
def test_rearrangements_keep_the_function(network, data):
    x = data.draw(points(network.inputs))
    dyadic = network.with_dyadic_weights(limit=1 << 4000)
    assert all(is_dyadic(value) for factor in dyadic.factors for value in factor.values)
    for other in network.collapsed(), network.undivided(), dyadic:
        assert other.evaluate_exact(x) == network.evaluate_exact(x)


@given(networks(), st.data())
def test_floats_follow_exact_arithmetic(network, data):
    x = data.draw(points(network.inputs))
    expected = list(map(float, network.evaluate_exact(x)))
    assert network.evaluate(x) == pytest.approx(expected, abs=1e-5)
    assert network.evaluate([x, x]).shape == (2, network.outputs)


@given(st.integers(0, 10**30), st.integers(0, 200))
def test_factors_of_two(half, exponent):
    odd = 2 * half + 1
    assert odd_part(odd * 2**exponent) == odd
    assert is_dyadic(1 / exact(odd * 2**exponent)) == (odd == 1)


def test_known_value():
    network = Network.from_dense([([[1, -1], [0, 2]], [0, -1]), ([[Fraction(1, 3), 1]], [5])])
    assert network.evaluate_exact([3, "1/4"]) == (Fraction(71, 12),)
    assert (network.depth, network.widths, network.nonzeros) == (1, (2,), 7)


ONE = Layer((Affine.from_dense([[1]]),))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Network(()),
        lambda: Network.from_dense([([[1, 2]], None), ([[1, 2]], None)]),
        lambda: Network.from_dense([([[1, 2]], [1, 2])]),
        lambda: Network.from_dense([([[float("nan")]], None)]),
        lambda: Network((ONE,), (0,)),
        lambda: Network((ONE,), (1, 1)),
        lambda: Network((ONE,)).evaluate([[1, 2]]),
        lambda: Network((ONE,)).evaluate_exact([1, 2]),
        lambda: Network((ONE,)).evaluate_exact(["1e99999"]),
        lambda: Affine.from_rows(2, [{2: 1}]),
    ],
)
def test_bad_arguments(make):
    with pytest.raises(InputError):
        make()
