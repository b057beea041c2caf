"""Layers and neurons for a request, a file or a network."""

import os
from collections.abc import Iterable
from pathlib import Path

from relumax import sources
from relumax.building import proved_identity
from relumax.construct import counts
from relumax.construct.counts import Point, Row
from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.arguments import checked
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError
from relumax.core.files import PathLike
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.formats.records import Dtype, Layout, Storage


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
) -> list[Row]:
    """A row for each n of a range, or the single row of one n, a Network or a file.

    The options are those of `build` and `save`, and matter only for an n or a range.
    """
    if isinstance(subject, Network):
        return [counts.of_network(subject)]
    if isinstance(subject, str | os.PathLike):
        return [counted_file(Path(subject))[0]]
    options = Options(depth, weights, method, max_neurons, tuple(map(proved_identity, identities)))
    if not isinstance(subject, range):
        return [counts.of_build(subject, options, Storage(dtype, layout), progress)]
    if not subject or subject.start < 1 or subject.step < 0:
        raise InputError(f"got {subject}; give a rising range from 1, such as range(3, 251).")
    return counts.of_range(subject, options, progress)


def counted_file(path: Path) -> tuple[Row, sources.Source]:
    """The row of a network's file, and how that was read."""
    source = sources.read(path, any_bends=False)
    if source.loaded:
        return counts.of_file(source.loaded), source
    if isinstance(source.meaning, Identity):
        raise InputError(f"{path}: this is an identity.\n`relumax export` writes its network.")
    raise InputError(f"{path}: this is no network yet.\n`relumax compile` makes and counts one.")


@checked
def frontier(
    n: int,
    *,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    identities: Iterable[Identity | PathLike] = (),
    progress: Progress = silent,
) -> list[Point]:
    """The fewest neurons that the planner finds for max of n, at each depth that saves some."""
    options = Options(None, weights, method, max_neurons, tuple(map(proved_identity, identities)))
    if n < 1:
        raise InputError(f"n is {n}; give a whole number from 1.")
    return counts.frontier(int(n), options, progress)
