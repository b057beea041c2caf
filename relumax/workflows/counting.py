"""Layers and neurons for a request, a file or a network."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from relumax import sources
from relumax.construct import charts, counts
from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.counts import Point, Row
from relumax.construct.plan import is_huge_identity
from relumax.construct.request import BUILDABLE, Depth, Method, Options, Weights, cheapest, choose
from relumax.core.arguments import checked
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError, Refusal
from relumax.core.files import PathLike, check_outputs
from relumax.core.identity import MAX_N, Identity
from relumax.core.network import MAX_INPUTS, Network
from relumax.core.progress import Progress, silent
from relumax.formats import figures, input_files
from relumax.formats.floats import in_floats
from relumax.formats.identity_file import well_formed
from relumax.formats.storage import Dtype, Layout, Storage
from relumax.workflows.building import proved_identity

MAX_ROWS = 10_000  # each row is planned and counted, so a longer range would seem to hang


@checked
def stats(
    subject: int | range | Network | Identity | PathLike,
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
    """A row for each n of a range, or the single row of one n, a Network, an Identity or a file.

    The options are those of `build` and `save`, and matter only for an n or a range. `plot` is
    a .png, .svg or .pdf file for a chart.
    """
    if isinstance(subject, str | os.PathLike):
        return [counted_file(Path(subject), plot)[0]]
    identities = list(identities)
    _check_plot(plot, identities)
    options = Options(depth, weights, method, max_neurons, tuple(map(proved_identity, identities)))
    if isinstance(subject, Network):
        rows = [counts.of_network(subject, subject.widths)]
    elif isinstance(subject, Identity):
        rows = [counts.of_identity(well_formed(subject))]
    elif isinstance(subject, range):
        rows = _of_range(subject, options, progress)
    elif 1 <= subject <= MAX_N and counts.huge_plan(int(subject), options):
        rows = [counts.of_request(int(subject), options)]
    else:  # the ONNX file that `build` writes
        plan = choose(subject, options)
        network = in_floats(assemble(plan, progress), Storage(dtype, layout)).network
        rows = [counts.of_network(network, network.widths, is_maximum=True)]
    if plot:
        progress("drawing")
        charts.depth_plot(rows, Path(plot), options if isinstance(subject, range) else None)
    return rows


def _of_range(span: range, options: Options, progress: Progress) -> list[Row]:
    """If no n at all can be built, the first one's refusal is raised."""
    if not span or span.start < 1 or span.step < 0:
        raise InputError(f"got {span}; give a rising range from 1, such as range(3, 251).")
    if span[-1] > MAX_INPUTS or len(span) > MAX_ROWS:
        cause = f"a range has at most {MAX_ROWS:,} rows, and n is at most {MAX_INPUTS:,}"
        raise Refusal("too large", cause, "Ask for a shorter range.")
    rows = []
    for n in span:
        progress(f"counting n = {n:,}")
        rows.append(counts.of_request(n, options))
    if all(row.refused for row in rows):
        choose(span[0], options)  # raises the refusal
    return rows


def _check_plot(plot: PathLike | None, inputs: object) -> None:
    if plot:
        figures.check_target(Path(plot))
        check_outputs([Path(plot)], input_files(inputs))


def counted_file(path: Path, plot: PathLike | None) -> tuple[Row, sources.Source]:
    """The row of a file with a network or an identity, and how that was read."""
    _check_plot(plot, path)
    source = sources.read(path, any_bends=False)
    loaded = source.loaded
    if isinstance(source.meaning, Identity):
        row = counts.of_identity(source.meaning)
    elif loaded:
        row = replace(counts.of_network(loaded.network, loaded.widths), skips=bool(loaded.skips))
    else:
        raise InputError(f"{path}: no network yet.\n`relumax compile` makes and counts one.")
    if plot:
        charts.depth_plot([row], Path(plot))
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
    """The fewest neurons that the planner finds for max of n, at each depth that saves some.

    Unless told otherwise, any weights will do.
    """
    identities = list(identities)
    _check_plot(plot, identities)
    proved = tuple(map(proved_identity, identities))
    weights = "rational" if weights == "auto" else weights
    options = Options(tree_depth(n), weights, method, max_neurons, proved)
    n = choose(n, options).n  # refuses if even a tree is too large
    named = [str(each) for each in identities if not isinstance(each, Identity)]
    flags = "".join(f" --identity {shlex.quote(name)}" for name in named)
    points = []
    for depth in range(tree_depth(n) + 1):
        progress(f"counting {depth} layers")
        plan = cheapest(n, depth, options)
        if plan and plan.depth == depth and (plan.estimate <= BUILDABLE or is_huge_identity(plan)):
            points.append(counts.point_of(plan, options, flags))
    if plot:
        progress("drawing")
        charts.frontier_plot(points, Path(plot))
    return points
