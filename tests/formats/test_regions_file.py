import json
from fractions import Fraction

import numpy as np
import pytest

import relumax
from relumax import InputError, Law, sources

PLAIN = {"A": [[1, 0], [0, 1]], "b": [1, 2], "K": [[3, 0.5]], "k": [4]}


def read(tmp_path, regions, **options):
    path = tmp_path / "law.json"
    path.write_text(json.dumps({"made by": "a solver", "regions": regions}))
    return sources.read(path, sources.ReadOptions(**options))


@pytest.mark.parametrize(
    "change",
    [
        {"K": [3, "1/2"]},
        {"k": 4},
        {"b": [[1], [2]], "k": [[4]]},
        {"b": [[1, 2]]},
        {"active set": [0, 3]},
        {"A": [[1, 0], [0, 1], [-1, 0]], "b": [1, 2, float("inf")]},
        {"A": [[1, 0], [0, 1], [0, 0]], "b": [1, 2, -1e-17]},
        {"A": [[1, 0], [0, 1], [1e-17, -2e-17]], "b": [1, 2, 0]},
    ],
)
def test_spellings_of_one_region(tmp_path, change):
    assert read(tmp_path, [PLAIN | change]).law.cells == Law.from_regions([PLAIN]).cells


@pytest.mark.parametrize("walls", [[[1e-15, 0], [0, 1e-15]], [[1e20, 0], [0, 1]]])
def test_scaled_inequalities_are_kept(walls):
    law = Law.from_regions([PLAIN | {"A": walls, "b": [0, 0]}])
    assert len(law.cells[0].inequalities) == 2


def test_arrays_and_meaning():
    law = Law.from_regions([{key: np.array(value) for key, value in PLAIN.items()}], ["p", "v"])
    assert law.variables == ("p", "v")
    assert law.evaluate_exact([1, 1]) == (Fraction(15, 2),)
    with pytest.raises(InputError, match="no region"):
        law.evaluate_exact([2, 0])


def test_decimals_are_exact_and_a_region_may_have_no_inequality(tmp_path):
    law = read(tmp_path, [{"A": [], "b": [], "K": [0.1, "1/3"], "k": [0, 1]}]).law
    assert law.evaluate_exact([30]) == (3, 11)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"A": [], "b": [], "K": [1, 2]}, '"k" is missing'),
        (PLAIN | {"b": [1]}, '"A" is 2 by 2, and "b" has length 1'),
        (PLAIN | {"A": [[1, 0], [1]]}, '"A" is no vector or matrix'),
        (PLAIN | {"A": [[1], [1]]}, 'the rows of "A" have length 1'),
        (PLAIN | {"K": [1, 2, 3]}, 'the rows of "K" have length 3'),
        (PLAIN | {"K": [], "k": []}, '"K" is empty'),
        (PLAIN | {"K": [[1, 2], [3, 4]], "k": [0, 0]}, '"k" has length 2'),
        (PLAIN | {"b": [[1, 2], [3, 4]]}, '"b" is a matrix'),
        (PLAIN | {"b": [1, float("nan")]}, 'in "b"'),
        (PLAIN | {"b": [1, -float("inf")]}, 'in "b"'),
        (PLAIN | {"k": [float("inf")]}, 'in "k"'),
        (PLAIN | {"k": [True]}, 'in "k"'),
        (PLAIN | {"k": None}, 'in "k"'),
        ([1, 2], "expected the keys"),
    ],
)
def test_errors_name_the_region_and_the_key(tmp_path, second, words):
    with pytest.raises(InputError, match=f"law.json: region 1: {words}"):
        read(tmp_path, [PLAIN, second])


def test_faults_of_the_whole(tmp_path):
    for regions, words in ([], "no region"), (PLAIN, "no list"):
        with pytest.raises(InputError, match=words):
            read(tmp_path, regions)
    with pytest.raises(InputError, match="it has 2 inputs"):
        read(tmp_path, [PLAIN], variables=["x"])
    with pytest.raises(InputError, match="only on their domain"):
        _ = read(tmp_path, [PLAIN]).function
    with pytest.raises(InputError, match="this is a law"):
        relumax.load(tmp_path / "law.json")
