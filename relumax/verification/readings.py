"""Reading a model again, with the planner's networks for its maxima, as `rewrite --plain` may."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from relumax import formats
from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Depth, Options, choose
from relumax.core.equality import Side
from relumax.core.errors import InputError, Refusal
from relumax.core.network import MAX_INPUTS, Network
from relumax.sources import Source


def other_readings(sources: Sequence[Source], side: Side) -> Iterator[Network]:
    """Those of the ONNX file that `side` came from, one for each depth."""
    for source in sources:
        if source.meaning is side and source.path and source.loaded and source.loaded.run:
            yield from _at_each_depth(source.path)


def _at_each_depth(path: Path) -> Iterator[Network]:
    sizes: set[int] = set()

    def read(depth: Depth) -> Iterator[Network]:
        @cache
        def maximum(n: int) -> Network:
            sizes.add(n)
            return assemble(choose(n, Options(depth)))

        with suppress(InputError, Refusal):  # `rewrite` would have refused it too
            yield formats.read(path, any_bends=True, max_network=maximum).network

    # A depth that no tree reaches limits nothing, and this reading tells the windows' sizes.
    yield from read(tree_depth(MAX_INPUTS))
    if sizes:
        for depth in range(tree_depth(max(sizes)) - 1, 1, -1):
            yield from read(depth)
        yield from read("min")
