"""The charts of `stats`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relumax.construct.assemble import widths
from relumax.construct.counts import Point, Row
from relumax.construct.plan import tree
from relumax.formats.figures import BOUND, OTHER, OURS, new_figure, save_figure

_MARKED_ROWS = 20  # with so many, dots would hide the line
_WEIGHTS = {"dyadic": "#6a3d9a", "rational": "#1b7f3b"}
_LOG_RATIO = 10  # past so many times the tree's neurons, a linear axis would flatten the rest


def depth_plot(rows: Sequence[Row], path: Path, by_weights: Mapping[str, Sequence[Row]]) -> None:
    """`by_weights` has the same n with each kind of weights, if `rows` chose between them."""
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
    band: dict[str, Any] = {"linewidth": 5, "alpha": 0.3} if by_weights else {}
    label = "the default's choice" if by_weights else "relumax"
    line(neurons, [row.neurons for row in rows], label, color=OURS, **band)
    neurons.set_ylim(neurons.get_ylim())  # an alternative may leave the chart
    for weights, others in by_weights.items():
        counts = [row.neurons for row in others]
        line(neurons, counts, f"{weights} weights", color=_WEIGHTS[weights], linewidth=1)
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
    tree_widths = widths(tree(points[0].n))
    tree_neurons = sum(tree_widths)
    axes.plot(depths, neurons, "o-", color=OURS, label="relumax")
    hollow: dict[str, Any] = {"color": OTHER, "fillstyle": "none", "markersize": 11}
    axes.plot(len(tree_widths), tree_neurons, "s", label="binary tree", **hollow)
    for point, count in zip(points, neurons, strict=True):
        text = f"{count:,} (estimate)" if point.neurons is None else f"{count:,}"
        axes.annotate(text, (point.hidden_layers, count), xytext=(6, 8), textcoords="offset points")
    axes.set(title=f"Max of {points[0].n:,}", xlabel="hidden layers", ylabel="neurons")
    axes.set(yscale="log" if neurons[0] > _LOG_RATIO * tree_neurons else "linear", xticks=depths)
    axes.margins(0.2)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="upper right")
    save_figure(figure, path)
