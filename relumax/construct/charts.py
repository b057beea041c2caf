"""The charts of `stats`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relumax.construct.counts import Point, Row, of_request
from relumax.construct.plan import tree
from relumax.construct.request import Options, Weights
from relumax.formats.figures import BOUND, OTHER, OURS, new_figure, save_figure

_MARKED_ROWS = 20  # with so many, dots would hide the line
_DRAWN_NEURONS = 10_000  # a larger alternative is slow to count, and far off the chart
_WEIGHTS: dict[Weights, str] = {"dyadic": "#6a3d9a", "rational": "#1b7f3b"}
_LOG_RATIO = 10  # past so many times the tree's neurons, a linear axis would flatten the rest


def depth_plot(rows: Sequence[Row], path: Path, options: Options | None = None) -> None:
    """If the `options` of a range left the weights open, each kind of them is drawn too."""
    figure = new_figure(9, 3.6)
    layers, neurons = figure.subplots(1, 2)
    n = [row.n for row in rows]
    marker = "o" if len(rows) < _MARKED_ROWS else None

    def line(axes: Any, values: list[int | None], label: str, **style: Any) -> None:
        if any(value is not None for value in values):
            axes.plot(n, values, label=label, drawstyle="steps-mid", marker=marker, **style)

    line(layers, [row.tree_layers for row in rows], "binary tree", color=OTHER)
    line(layers, [row.hidden_layers for row in rows], "relumax", color=OURS, linewidth=3)
    line(layers, [row.paper_depth for row in rows], "paper's depth", color="black", linestyle=":")
    lower_bounds: list[int | None] = [row.dyadic_lower_bound for row in rows]
    line(layers, lower_bounds, "dyadic lower bound", color=BOUND, linestyle="--")
    line(neurons, [row.tree_neurons for row in rows], "binary tree", color=OTHER)
    if options and options.weights == options.method == "auto":
        band = {"color": OURS, "linewidth": 5, "alpha": 0.3}
        line(neurons, [row.neurons for row in rows], "the default's choice", **band)
        neurons.set_ylim(neurons.get_ylim())  # an alternative may leave the chart
        limit = min(options.max_neurons, _DRAWN_NEURONS)
        for weights, colour in _WEIGHTS.items():
            other = replace(options, weights=weights, max_neurons=limit)
            counts = [of_request(each, other).neurons for each in n]
            line(neurons, counts, f"{weights} weights", color=colour, linewidth=1)
    else:
        line(neurons, [row.neurons for row in rows], "relumax", color=OURS)
    for axes, name in (layers, "hidden layers"), (neurons, "neurons"):
        axes.set(xlabel="inputs n", ylabel=name)
        axes.locator_params(integer=True)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, loc="best")
    save_figure(figure, path)


def frontier_plot(points: Sequence[Point], path: Path) -> None:
    figure = new_figure(6, 4)
    axes = figure.subplots()
    depths = [point.hidden_layers for point in points]
    neurons = [point.neurons or point.estimated_neurons for point in points]
    baseline = tree(points[0].n)
    axes.plot(depths, neurons, "o-", color=OURS, label="relumax")
    hollow: dict[str, Any] = {"color": OTHER, "fillstyle": "none", "markersize": 11}
    axes.plot(baseline.depth, baseline.estimate, "s", label="binary tree", **hollow)
    for point, count in zip(points, neurons, strict=True):
        text = f"{count:,} (estimate)" if point.neurons is None else f"{count:,}"
        axes.annotate(text, (point.hidden_layers, count), xytext=(6, 8), textcoords="offset points")
    axes.set(title=f"Max of {points[0].n:,}", xlabel="hidden layers", ylabel="neurons")
    is_steep = neurons[0] > _LOG_RATIO * baseline.estimate
    axes.set(yscale="log" if is_steep else "linear", xticks=depths)
    axes.margins(0.2)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="upper right")
    save_figure(figure, path)
