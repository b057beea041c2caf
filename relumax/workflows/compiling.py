"""From a source to its network, for the library and the command alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from relumax import sources
from relumax.compiling import compiler
from relumax.compiling.compiler import ANY_FLOATS, Built, compile_function
from relumax.compiling.decompose import Decomposition
from relumax.compiling.depths import NO_BOUND, DepthVerdict, proved_bound
from relumax.compiling.laws import Fit, fitted
from relumax.construct.bounds import weight_ring
from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import DEFAULT_MAX_NEURONS, DEFAULT_TOLERANCE, PROOF_SECONDS
from relumax.core.equality import Equality, Refuted, Undecided
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.formats.storage import Storage
from relumax.proving import decide
from relumax.sources import Given, ReadOptions, Source
from relumax.workflows.affine import Affinity, affinity_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compiled(Network):
    """A network that knows what it was made from, so that `save` can run its file against that."""

    source: Source
    function: Function
    """What the direct translation is of: the source, or for a law the function that fits it."""
    decomposition: Decomposition | None
    affinity: Affinity
    fit: Fit | None
    depth_verdict: DepthVerdict

    @property
    def variables(self) -> tuple[str, ...]:
        return self.source.variables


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
) -> Compiled:
    """A network equal to the function, by default no deeper than max of d + 1 numbers needs.

    The source is whatever the command takes, or such a value; `reading` says how to read a table.
    The tolerance is for a `Law`, from which the network may differ by that much; see `fit`.
    With `as_written`, each maximum of an expression is a binary tree just where it stands.
    The result's `depth_verdict` says whether fewer layers are possible.
    """
    options = Options(depth, weights, method, max_neurons)
    how = reading or ReadOptions()
    how = replace(how, as_written=as_written or how.as_written)
    return compiled(read_source(source, how, progress), options, tolerance, how, progress)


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
    options = Options(depth, weights, method, max_neurons)
    network = compiled(sources.read(law), options, tolerance, ReadOptions(), progress)
    assert network.fit
    return replace(network.fit, network=network)


def read_source(given: Given, how: ReadOptions, progress: Progress) -> Source:
    """A text may hold a chain such as P = a = b, if each of its links is proved."""
    (source,) = sources.read_together([given], how, may_claim=True)
    equations = source.equations
    if equations is None:
        return source
    if source.is_claim:
        raise InputError(
            f"{equations.places[0]}: this is an equation, and a function is needed.\n"
            "Give one side here, or decide the equation with `relumax prove`."
        )
    left, right = equations.left, equations.right
    outcome = decide(Equality(left, right), Deadline(PROOF_SECONDS), progress)
    if isinstance(outcome, Undecided):
        raise InputError(
            f"{equations.places[0]}: the text's equations were not proved in the time allowed.\n"
            "Keep one form of each definition; `relumax prove` has longer to compare them."
        )
    if isinstance(outcome, Refuted):
        values = (side.evaluate_exact(outcome.point) for side in (left, right))
        place = next(at for at, a, b in zip(equations.places, *values, strict=True) if a != b)
        raise InputError(
            f"{place}: the forms before and after this differ.\n"
            "Keep the one that you mean; `relumax prove` gives an input that tells them apart."
        )
    return replace(source, equations=None, notes=(*source.notes, "Its equations are proved."))


def compiled(
    source: Source,
    options: Options,
    tolerance: Fraction | float | str,
    how: ReadOptions,
    progress: Progress,
    storages: Sequence[Storage] = ANY_FLOATS,
) -> Compiled:
    """By its brackets, by fitting a law, or by the best route. See `compile_function`."""
    if how.as_written:
        _check_has_brackets(source)
    affinity = affinity_of(source, Deadline(PROOF_SECONDS), progress)
    fit = fitted(source.law, tolerance, options, progress) if source.law else None
    if fit:
        built = fit.built
    elif how.as_written:
        built = compiler.as_written(source.function, options, progress)
    elif affinity.function is not None and source.function.gates:
        built = compile_function(affinity.function, options, progress, None, storages)
    else:
        built = compile_function(source.function, options, progress, source.network, storages)
    network = built.networks[0]
    return Compiled(
        network.layers,
        network.divisors,
        source=source,
        function=built.job.function if fit or how.as_written else source.function,
        decomposition=built.job.decomposition,
        affinity=affinity,
        fit=fit,
        depth_verdict=_depth_verdict(source, built, affinity),
    )


def _depth_verdict(source: Source, built: Built, affinity: Affinity) -> DepthVerdict:
    job, network = built.job, built.networks[0]
    function, options, bends, depth = job.function, job.options, job.bends, network.depth
    lower = NO_BOUND  # a law leaves a network free outside its regions, and within its tolerance
    if not source.law:
        lower = proved_bound(function, options, bends, is_bent=affinity.is_affine is False)

    depths = [each.depth for each in built.networks]
    if options.weights != "integer":  # these constructions may bring fractions
        pieces = job.decomposition.largest if job.decomposition else function.dimension + 1
        if function.is_maximum:
            pieces = function.dimension
        if isinstance(bends, tuple):
            pieces = min(pieces, 2)
        if affinity.is_affine:
            pieces = 1
        depths.append(replace(options, method="auto").enough_depth(pieces))
    upper = min(depths)
    is_least = None if lower.depth < depth == upper else depth == lower.depth
    return DepthVerdict(lower, upper, is_least, weight_ring(network.denominators))


def _check_has_brackets(source: Source) -> None:
    if source.network or source.law:
        raise InputError(
            "--as-written keeps the brackets of an expression, and this source has none.\n"
            "Leave the option out."
        )
    if source.function.has_lost_brackets:
        raise InputError(
            "this function's nested maxima were merged when it was read.\n"
            "Give its text, or read it with Function.parse(text, as_written=True)."
        )
