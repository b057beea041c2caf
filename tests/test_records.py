"""The table of records is what its generator writes, and its published sizes are right."""

import importlib
import re
from math import factorial
from pathlib import Path

import pytest

import relumax
from relumax.construct.catalogue import FOLDER
from relumax.formats import ruess

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "results.md"


@pytest.fixture
def generator(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("make_docs")


def counts_on_the_page(generator):
    """They stand in for building every record, which takes minutes."""
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    counts = {}
    for record in generator.RECORDS:
        (row,) = [line for line in lines if line.startswith(f"| {record.flags} |")]
        _, layers, neurons, _, tree, bound = (cell.strip() for cell in row.strip("|").split("|"))
        counts[record] = generator.Count(int(layers), int(neurons.replace(",", "")), tree, bound)
    return counts


def written(generator):
    return generator.with_records(PAGE.read_text(encoding="utf-8"), counts_on_the_page(generator))


def test_the_page_is_what_the_generator_writes(generator):
    assert written(generator) == PAGE.read_text(encoding="utf-8")


def test_a_page_that_lags_behind_the_generator_is_noticed(generator, monkeypatch):
    monkeypatch.setitem(generator.PUBLISHED_ORBITS, 8, 68)
    assert written(generator) != PAGE.read_text(encoding="utf-8")


def test_a_row_is_counted_by_building(generator):
    record = generator.Record(n=11, depth=3, weights="dyadic")
    assert generator.count(record) == counts_on_the_page(generator)[record]


def test_the_published_sizes_carry_their_units(generator):
    assert generator.published(6, depth=2) == f"{17 + 41} neurons [2]"
    assert generator.published(8, depth=2) == "at most 2,782,080 hinges [4]"
    assert generator.published(83, depth=5) == "9^40 terms [6]"
    assert f"{factorial(9) * 2**7:,} at n = 9" in PAGE.read_text(encoding="utf-8")


def test_relumax_has_no_two_layers_where_the_page_says_none():
    assert "no two-layer identity for n = 11 or more" in PAGE.read_text(encoding="utf-8")
    for n in 11, 12:
        with pytest.raises(relumax.RelumaxError, match="no construction here"):
            relumax.build(n, depth=2, weights="rational")


def test_the_orbits_and_the_reach_on_the_page_are_current():
    page = " ".join(PAGE.read_text(encoding="utf-8").split())
    for n, published in (9, 337), (10, 402):
        identity = relumax.load_identity(FOLDER / f"max{n}.json")
        terms = len(ruess.terms_of(identity))
        assert f"| {n} | {published} | {terms} | {len(identity.orbits)} |" in page
    for n, depth in (50, 3), (250, 4):
        with pytest.raises(relumax.Refusal, match="too large") as refusal:
            relumax.build(n, depth=depth)
        assert f"{n} inputs in {depth} layers, with an estimated" in page
        assert re.search(r"estimated [\d,]+", str(refusal.value))[0] in page
        with pytest.raises(relumax.Refusal, match="no construction here"):
            relumax.build(n + 1, depth=depth)
