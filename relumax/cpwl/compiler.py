"""From a function to a network: try the routes of its spellings, and keep the smallest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from relumax.construct.request import Options, layers, rough
from relumax.core.errors import Refusal
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.notation import sum_text
from relumax.core.progress import Progress, silent
from relumax.cpwl import lattice
from relumax.cpwl.decompose import MAX_STEPS, QUICK_STEPS, Decomposer, Decomposition, Terms
from relumax.cpwl.hinges import UnevenBend, as_hinges, on_a_plane
from relumax.cpwl.recovery import recovered
from relumax.cpwl.routes import Route, Router
from relumax.formats.floats import in_floats
from relumax.formats.records import Storage
from relumax.polyhedra.hull import Budget

ANY_FLOATS = Storage("float32", "auto"), Storage("float64", "auto")
"""What a network must suit if we do not know how it will be saved."""

# The work for an attempt that seldom changes the result: some tenths of a second.
_BRIEF_STEPS = 100_000
# A small maximum of affine pieces takes fewer steps than this, so a long sum takes linear time.
_STEPS_PER_SMALL_MAXIMUM = 1000
_SMALL_MAXIMUM = 5  # pieces; what a vertex has in the four variables that two layers reach
# A longer sum of small maxima, such as a mesh gives, is built as it stands: it is a decomposition
# already, and a second would double the time and lose the order in which its terms share hinges.
_LONG_SUM = 1000
# Estimates do not see what terms share. A route is built and counted if its estimate is so small
# that this takes a moment, or within this factor of the best count so far.
_QUICK_TO_BUILD = 2000
_ESTIMATE_SLACK = 4
_QUOTED_PLANE = 40  # characters; a longer equation would not help the reader


@dataclass(frozen=True)
class Built:
    function: Function
    network: Network
    decomposition: Decomposition | None
    """None if the network was found without one."""


def direct_network(function: Function, progress: Progress = silent) -> Network:
    """The direct translation: a binary tree for each maximum."""
    return Router(function, Options()).direct.network(progress)


def compile_function(function: Function, options: Options, progress: Progress = silent) -> Built:
    """The smallest network that we find for the options, or a refusal."""
    compiler = Compiler(function, options, progress)
    return Built(function, compiler.network(compiler.route()), compiler.decomposition)


def each_network(
    function: Function,
    options: Options,
    progress: Progress = silent,
    original: Network | None = None,
) -> Iterator[Network]:
    """The network that is chosen, and then those of the other routes that were built."""
    yield from Compiler(function, options, progress, original).compared()


class Compiler:
    def __init__(
        self,
        function: Function,
        options: Options,
        progress: Progress = silent,
        original: Network | None = None,
        storages: Sequence[Storage] = ANY_FLOATS,
    ) -> None:
        """`original` is the network that the function was read from. A source that is shallow
        enough stays exact in each of the `storages` that holds it exactly."""
        self.function = function
        self.options = options
        self.progress = progress
        self._original = original
        self._storages = storages
        self._router = Router(function, options)
        self.bound = self._router.bound
        """The depth that is enough for any function of as many variables (Theorem 2)."""
        self.direct_depth = self._router.direct_depth
        self.direct = self._router.direct
        """The direct translation: a binary tree for each maximum."""
        self.decomposition: Decomposition | None = None
        """That of the outputs, once it has been needed; a lattice's expansion may stand in."""
        self._decomposer = Decomposer(function, MAX_STEPS, progress)
        self._outputs = cache(self._decomposer.outputs)
        self._decomposed_within = cache(self._try_decomposing)
        self._networks: dict[Route, Network] = {}

    def decomposed(self) -> Decomposition:
        self.decomposition = self._outputs()
        return self.decomposition

    def route(self) -> Route:
        """The smallest that we find for the options, or a refusal."""
        wanted = self.options.depth
        if isinstance(wanted, int) and wanted >= self.direct_depth:
            return self._accepted(list(self._as_written(wanted)), wanted)
        if isinstance(wanted, int) and wanted > self.bound:
            return self._accepted(self._routes(wanted), wanted)

        depth = wanted if isinstance(wanted, int) else min(self.bound, self.direct_depth)
        self._decompose_for(depth)
        if wanted == "min":
            return self._shallowest()
        if wanted is None and self.decomposition:
            depth = min(depth, self.options.default_depth(self.decomposition.largest))
        return self._accepted(self._routes(depth), depth)

    def network(self, route: Route) -> Network:
        if route not in self._networks:
            self._networks[route] = route.network(self.progress)
        return self._networks[route]

    def compared(self) -> list[Network]:
        """The network of the best route, and then the others that were built to find it."""
        best = self.network(self.route())
        return [best, *(network for network in self._networks.values() if network is not best)]

    def sums(self) -> list[tuple[Terms, ...]]:
        """Each way that we find to write the outputs as signed sums of maxima."""
        self._decompose_for(0)
        return self._sums_found()

    def _sums_found(self) -> list[tuple[Terms, ...]]:
        sums = [self.decomposition.outputs] if self.decomposition else []
        sums += [*self._expansions, *self._recovered_terms]
        if isinstance(self._hinges, tuple):
            sums.append(self._hinges)
        return sums

    @cached_property
    def _expansions(self) -> list[tuple[Terms, ...]]:
        """A lattice's outputs as sums of maxima and as sums of minima, if they can be found."""
        formula = self._recovered.function if self._recovered else self.function
        if not _is_nested(formula) or not lattice.is_lattice(formula):
            return []
        can_do_without = self._router.mixed(self.bound) or self._decomposed_within(
            self._quick_steps
        )
        found = []
        with suppress(Refusal):
            steps = QUICK_STEPS if can_do_without else MAX_STEPS
            found.append(lattice.in_maxima(formula, self._budget(steps, "its expansion")))
            budget = self._budget(QUICK_STEPS, "its expansion")
            found.append(lattice.in_minima(found[0], formula.dimension, budget))
        return found

    @cached_property
    def _recovered(self) -> Router | None:
        """For the formula of a lattice that is spelled in another way."""
        if lattice.is_lattice(self.function):
            return None
        with suppress(Refusal):
            if formula := recovered(self.function, self._budget(QUICK_STEPS, "finding maxima")):
                return Router(formula, self.options)
        return None

    @cached_property
    def _recovered_terms(self) -> list[tuple[Terms, ...]]:
        """The decomposition of the recovered formula, if there is one and it can be found."""
        if self._recovered:
            with suppress(Refusal):
                formula = self._recovered.function
                return [Decomposer(formula, QUICK_STEPS, self.progress).outputs().outputs]
        return []

    @cached_property
    def _hinges(self) -> tuple[Terms, ...] | UnevenBend | None:
        """None if that is too much work to tell."""
        if self.decomposition:
            steps = MAX_STEPS if self.options.depth in (0, 1, "min") else _BRIEF_STEPS
            with suppress(Refusal):
                return as_hinges(self.decomposition.outputs, self._budget(steps, "comparing bends"))
        return None

    @property
    def _quick_steps(self) -> int:
        """For the decomposition of a lattice as it is written. Its formula's is the better one."""
        return _BRIEF_STEPS if self._recovered else QUICK_STEPS

    def _budget(self, steps: int, job: str) -> Budget:
        return Budget(steps, job, "Allow more layers with --depth.", self.progress)

    def _decompose_for(self, depth: int) -> None:
        """With less work if there is a route without it."""
        if self.decomposition:
            return
        others = [*self._expansions, *self._recovered_terms]
        if _is_sum_of_small_maxima(self.function):
            is_long = len(self.function.gates) > _LONG_SUM
            if is_long and self.options.depth is None and self._router.mixed(depth):
                return
            steps = QUICK_STEPS + _STEPS_PER_SMALL_MAXIMUM * len(self.function.gates)
        elif self._router.mixed(depth):
            steps = QUICK_STEPS
        elif others:
            steps = self._quick_steps
        elif self.options.depth in (0, 1) and self._is_uneven_on_a_plane:
            steps = _BRIEF_STEPS  # only to name the hyperplane in the refusal
        else:
            self.decomposed()
            return
        self.decomposition = self._decomposed_within(steps)
        if others and not self.decomposition:
            self.decomposition = Decomposition(self.function.variables, others[0])

    def _try_decomposing(self, steps: int) -> Decomposition | None:
        with suppress(Refusal):
            return Decomposer(self.function, steps, self.progress).outputs()
        return None

    @cached_property
    def _is_uneven_on_a_plane(self) -> bool:
        """That rules out one layer, and takes far less work than many variables do."""
        if self.function.dimension > 2:
            with suppress(Refusal):
                found = Decomposer(on_a_plane(self.function), QUICK_STEPS, self.progress).outputs()
                budget = self._budget(QUICK_STEPS, "comparing bends")
                return isinstance(as_hinges(found.outputs, budget), UnevenBend)
        return False

    def _shallowest(self) -> Route:
        for depth in range(self.direct_depth):
            if route := self._smallest(self._routes(depth), depth):
                return route
        return self._accepted(self._routes(self.direct_depth), self.direct_depth)

    def _routes(self, depth: int) -> list[Route]:
        sums = self._sums_found()
        found = [self._mixed(depth), *(self._router.flat(outputs, depth) for outputs in sums)]
        if self._recovered:
            found.append(self._recovered.mixed(depth))
            if depth > self.bound:
                decomposer = Decomposer(self._recovered.function, QUICK_STEPS, self.progress)
                with suppress(Refusal):
                    found.append(self._recovered.mixed(depth, decomposer))
        return [*filter(None, found), *self._as_written(depth)]

    def _mixed(self, depth: int) -> Route | None:
        if depth <= self.bound:
            return self._router.mixed(depth)
        if not self._expansions and not self._recovered_terms:
            return self._router.mixed(depth, self._decomposer)
        with suppress(Refusal):
            return self._router.mixed(depth, Decomposer(self.function, QUICK_STEPS, self.progress))
        return None

    def _as_written(self, depth: int) -> Iterator[Route]:
        """The routes that need no plan but trees."""
        if source := self._source_within(depth):
            yield source
        for router in self._router, self._recovered:
            if router and router.direct_depth <= depth:
                yield router.direct

    def _source_within(self, depth: int) -> Route | None:
        """The source as it is, if it is shallow enough."""
        enough = self.bound if self.options.depth is None else depth
        if self._original and self._original.depth <= enough:
            return Route(self.function, kept=self._original)
        return self.direct if self.direct_depth <= depth else None

    def _smallest(self, routes: list[Route], depth: int) -> Route | None:
        """By the neurons that they really have, of those within the limit."""
        limit = self.options.max_neurons
        source = self._source_within(depth)
        best = source if source and source.estimate <= limit else None
        floor = best
        for route in sorted(routes, key=lambda route: route.estimate):
            if route.estimate > limit:
                break
            if best is None:
                best = route
                continue
            leader = self.network(best)
            if route.estimate > max(_QUICK_TO_BUILD, _ESTIMATE_SLACK * leader.neurons):
                break
            network = self.network(route)
            size, to_beat = (network.neurons, network.depth), (leader.neurons, leader.depth)
            # A tie with the direct translation goes to the terms, which the report describes.
            wins_tie = best is self.direct and bool(route.flat_outputs)
            is_better = size <= to_beat if wins_tie else size < to_beat
            if is_better and (floor is None or self._is_as_exact(network, self.network(floor))):
                best = route
        return best

    def _is_as_exact(self, network: Network, source: Network) -> bool:
        return all(_fits(network, how) or not _fits(source, how) for how in self._storages)

    def _accepted(self, routes: list[Route], depth: int) -> Route:
        """The smallest within the limit, or else a refusal that says what to try."""
        if route := self._smallest(routes, depth):
            return route
        limit = self.options.max_neurons
        subject = f"this function in {layers(depth)}"
        remedy = f"--depth {self.direct_depth} (the direct translation)"
        if self.direct.estimate > limit:
            remedy += f" with --max-neurons {self.direct.estimate}"
        if routes:
            estimate = min(route.estimate for route in routes)
            raise Refusal(
                "too large",
                f"{subject} takes an estimated {rough(estimate)} neurons, "
                f"over the limit of {limit:,}",
                f"Try --max-neurons {estimate}, or {remedy}.",
            )
        if depth < self.bound < self.direct_depth:
            remedy = f"--depth {self.bound}, or {remedy}"
        if cause := self._why_impossible(depth):
            raise Refusal("proved impossible", cause, f"Try {remedy}.")
        raise Refusal("no construction here", f"relumax cannot build {subject}", f"Try {remedy}.")

    def _why_impossible(self, depth: int) -> str | None:
        """For a depth that has no route."""
        if depth > 1 or (self._hinges is None and not self._is_uneven_on_a_plane):
            return None
        if depth == 0:
            return "only an affine function needs no hidden layer"
        if isinstance(self._hinges, tuple):
            return None
        where = "one of them"
        if self._hinges:
            plane = sum_text(zip(self._hinges.plane, (*self.function.variables, ""), strict=True))
            if len(plane) <= _QUOTED_PLANE:
                where = f"{plane} = 0"
        return (
            "1 hidden layer bends alike all along each hyperplane, "
            f"and this function's bend varies along {where}"
        )


def _is_nested(function: Function) -> bool:
    return any(map(function.gates_in, function.gates))


def _is_sum_of_small_maxima(function: Function) -> bool:
    is_small = all(len(gate) <= _SMALL_MAXIMUM for gate in function.gates)
    return is_small and function.dimension < _SMALL_MAXIMUM and not _is_nested(function)


def _fits(network: Network, storage: Storage) -> bool:
    try:
        return in_floats(network, storage).rounding is None
    except Refusal:  # it cannot be stored at all
        return False
