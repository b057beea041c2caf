"""`stats` sets max's bounds beside a network only if that may be max."""

from pathlib import Path

import pytest

import relumax

ABOUT_MAX = "tree_layers", "tree_neurons", "paper_depth", "dyadic_lower_bound", "paper_terms"


@pytest.mark.parametrize(
    "text",
    [
        "relu(x1 + ... + x30)",
        "max(x1, x30) + 0(x1 + ... + x30)",
        "max(x1, ..., x4, 0)",
        "median(x, y, z)",
        "max(x, y, z); x",
    ],
)
def test_another_function_has_no_bounds(run, text):
    relumax.save(relumax.compile(text), "f.json")
    (row,) = run("stats f.json --json").json
    assert row["neurons"] and [row[key] for key in ABOUT_MAX] == [None] * len(ABOUT_MAX)
    report = run("stats f.json").out
    assert "Outputs" in report and "bound" not in report and "paper" not in report


def test_max_keeps_them(run):
    relumax.save(relumax.build(10), "f.onnx")
    (found,), (planned,) = run("stats f.onnx --json").json, run("stats --n 10 --json").json
    assert [found[key] for key in ABOUT_MAX] == [planned[key] for key in ABOUT_MAX]
    assert found["dyadic_lower_bound"] == 3


def test_the_plot_of_another_function_has_no_bounds(run):
    relumax.save(relumax.compile("relu(x + y + z)"), "f.json")
    assert run("stats f.json --plot f.svg").status == 0
    assert "lower bound" not in Path("f.svg").read_text()


def test_the_plot_does_not_replace_the_file(run):
    relumax.save(relumax.build(3), "f.json")
    Path("f.svg").symlink_to("f.json")
    assert run("stats f.json --plot f.svg").refused("would replace an input")


def test_a_file_is_read_as_by_every_command(run):
    relumax.save(relumax.build(2), "f.json")
    assert run("stats f.json --json").json[0]["variables"] == ["x1", "x2"]
    Path("f.txt").write_text("max(x, y)")
    assert run("stats f.txt").refused("relumax compile")
