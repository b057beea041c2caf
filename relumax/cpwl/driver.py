"""From a source to its network: the library's ways to compile, which the command shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from relumax import sources
from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.arguments import checked
from relumax.core.defaults import DEFAULT_MAX_NEURONS, DEFAULT_TOLERANCE
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.cpwl.as_written import network_as_written, without_brackets, written_function
from relumax.cpwl.compiler import ANY_FLOATS, Compiler
from relumax.cpwl.laws import Fit, fitted
from relumax.formats.records import Storage
from relumax.sources import Given, ReadOptions, Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compiled(Network):
    """A network that knows what it was made from, so that `save` can run its file against that."""

    source: Source
    fit: Fit | None = None


class Translation:
    """The way to a source's network: by its brackets, by fitting a law, or by the best route."""

    def __init__(
        self,
        source: Source,
        options: Options,
        tolerance: Any,
        as_written: bool,
        progress: Progress,
        storages: Sequence[Storage] = ANY_FLOATS,
    ) -> None:
        self.fit: Fit | None = None
        self._network: Network | None = None
        if as_written:
            bracketed = written_function(source.network or source.law or source.function)
            self._network = network_as_written(bracketed, options, progress)
        if source.law:
            self.fit = fitted(source.law, tolerance, options, progress)
            self._network = self.fit.network
            built: Any = vars(self.fit).get("built") or vars(self.fit)["compiler"]
            self.compiler = Compiler(built.function, options, progress)
            self.compiler.decomposition = built.decomposition
        else:
            function = without_brackets(source.function) if as_written else source.function
            self.compiler = Compiler(function, options, progress, source.network, storages)
        self._translator = self.compiler

    def simplify(self, affine: Function) -> None:
        """Go on with this function, which is proved to be the source."""
        if not self.fit and self.compiler.function.gates:
            self.compiler = Compiler(affine, self.compiler.options, self.compiler.progress)

    def network(self) -> Network:
        return self._network or self.compiler.network(self.compiler.route())

    def direct(self) -> Network:
        """A binary tree for each of the source's maxima."""
        return self._translator.network(self._translator.direct)


@checked
def compile(
    source: Given,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    tolerance: Fraction | float | str = DEFAULT_TOLERANCE,
    as_written: bool = False,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Network:
    """A network equal to the function, by default no deeper than max of d + 1 numbers needs.

    The source is whatever the command takes, or such a value; `reading` says how to read a table.
    The tolerance is for a `Law`, from which the network may differ by that much; see `fit`.
    With `as_written`, each maximum of an expression is a binary tree just where it stands.
    """
    options = Options(depth, weights, method, max_neurons)
    how = reading or ReadOptions()
    how = replace(how, as_written=as_written or how.as_written)
    read = sources.read(source, how)
    translation = Translation(read, options, tolerance, how.as_written, progress)
    network = translation.network()
    return Compiled(network.layers, network.divisors, source=read, fit=translation.fit)


@checked
def fit(
    law: Law,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    tolerance: Fraction | float | str = DEFAULT_TOLERANCE,
    progress: Progress = silent,
) -> Fit:
    """The network that `compile` gives for a law, with its exact distance from that law."""
    found = fitted(law, tolerance, Options(depth, weights, method, max_neurons), progress)
    layers, divisors = found.network.layers, found.network.divisors
    return replace(found, network=Compiled(layers, divisors, source=sources.read(law), fit=found))
