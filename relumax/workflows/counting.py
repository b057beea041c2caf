"""Layers and neurons for a request, a file or a network."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from relumax import sources
from relumax.construct import charts, counts
from relumax.construct.counts import Point, Row
from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.arguments import check_range, checked
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError, Refusal
from relumax.core.files import PathLike, check_outputs
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.formats import figures, input_files
from relumax.formats.storage import Dtype, Layout, Storage
from relumax.workflows.building import proved_identity

_DRAWN_NEURONS = 10_000  # a larger alternative is slow to count, and far off the chart


@checked
def stats(
    subject: int | range | Network | PathLike,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    identities: Iterable[Identity | PathLike] = (),
    dtype: Dtype = "float64",
    layout: Layout = "auto",
    progress: Progress = silent,
    plot: PathLike | None = None,
) -> list[Row]:
    """A row for each n of a range, or the single row of one n, a Network or a file.

    The options are those of `build` and `save`, and matter only for an n or a range. `plot` is
    a .png, .svg or .pdf file for a chart.
    """
    if isinstance(subject, str | os.PathLike):
        return [counted_file(Path(subject), plot)[0]]
    identities = list(identities)
    _check_plot(plot, identities)
    options = Options(depth, weights, method, max_neurons, tuple(map(proved_identity, identities)))
    if isinstance(subject, Network):
        rows = [counts.of_network(subject)]
    elif not isinstance(subject, range):
        rows = [counts.of_build(subject, options, Storage(dtype, layout), progress)]
    elif subject and subject.start >= 1 and subject.step > 0:
        rows = counts.of_range(subject, options, progress)
    else:
        raise InputError(f"got {subject}; give a rising range from 1, such as range(3, 251).")
    if plot:
        progress("drawing")
        others = _by_weights(subject, options) if isinstance(subject, range) else {}
        charts.depth_plot(rows, Path(plot), others)
    return rows


def _by_weights(span: range, options: Options) -> dict[str, list[Row]]:
    """The two kinds of network that the default chooses between, as far as they are small."""
    found: dict[str, list[Row]] = {}
    if options.weights == options.method == "auto":
        small = replace(options, max_neurons=min(options.max_neurons, _DRAWN_NEURONS))
        for weights in "dyadic", "rational":
            with suppress(Refusal):
                found[weights] = counts.of_range(span, replace(small, weights=weights))
    return found


def _check_plot(plot: PathLike | None, inputs: object) -> None:
    if plot:
        figures.check_target(Path(plot))
        check_outputs([Path(plot)], input_files(inputs))


def counted_file(path: Path, plot: PathLike | None) -> tuple[Row, sources.Source]:
    """The row of a network's file, and how that was read."""
    _check_plot(plot, path)
    source = sources.read(path, any_bends=False)
    if isinstance(source.meaning, Identity):
        raise InputError(f"{path}: this is an identity.\n`relumax export` writes its network.")
    if not source.loaded:
        raise InputError(
            f"{path}: this is no network yet.\n`relumax compile` makes and counts one."
        )
    row = counts.of_network(source.loaded.network, source.loaded)
    if plot:
        charts.depth_plot([row], Path(plot), {})
    return row, source


@checked
def frontier(
    n: int,
    *,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    identities: Iterable[Identity | PathLike] = (),
    progress: Progress = silent,
    plot: PathLike | None = None,
) -> list[Point]:
    """The fewest neurons that the planner finds for max of n, at each depth that saves some."""
    check_range("n", n, 1)
    identities = list(identities)
    _check_plot(plot, identities)
    options = Options(None, weights, method, max_neurons, tuple(map(proved_identity, identities)))
    points = counts.frontier(int(n), options, progress)
    if plot:
        progress("drawing")
        charts.frontier_plot(points, Path(plot))
    named = [str(each) for each in identities if not isinstance(each, Identity)]
    flags = "".join(f" --identity {shlex.quote(name)}" for name in named)
    return [replace(point, command=point.command + flags) for point in points]
