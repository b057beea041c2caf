"""From a function to a network: find its spellings, list their routes, and keep the smallest."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from relumax.compiling import integers, moebius
from relumax.compiling.decompose import (
    BRIEF_STEPS,
    QUICK_STEPS,
    Decomposer,
    Decomposition,
    Sums,
    budget_for,
)
from relumax.compiling.depths import NOT_AFFINE, proved_bound
from relumax.compiling.hinges import Bends, UnevenBend, as_hinges, is_uneven_on_a_plane
from relumax.compiling.recovery import recovered
from relumax.compiling.routes import (
    ROUTES,
    Job,
    Route,
    depth_bound,
    direct,
    direct_depth,
    planned_gates,
)
from relumax.construct.request import Options, layers, rough
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, Program, outputs_by
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.core.rational import ONE
from relumax.formats.floats import in_floats
from relumax.formats.storage import Storage
from relumax.polyhedra.upper_hull import MAX_STEPS

ANY_FLOATS = Storage("float32", "auto"), Storage("float64", "auto")
"""What a network must suit if we do not know how it will be saved."""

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


@dataclass(frozen=True)
class Built:
    job: Job
    networks: Sequence[Network]
    """The one that is chosen, and then those of the other routes that were built."""


def direct_network(function: Function, progress: Progress = silent) -> Network:
    """The direct translation: a binary tree for each maximum."""
    return direct(function, Options()).build(progress)


def as_written(function: Function, options: Options, progress: Progress) -> Built:
    """The direct translation, or a refusal if the options ask for something else."""
    if options.method == "paper" or options.depth == "min":
        raise InputError(
            "--as-written leaves nothing for --method paper or --depth min to choose.\n"
            "Give one or the other."
        )
    route = direct(function, options)
    if route.estimate > options.max_neurons:
        raise _too_large("as written it", route.estimate, options)
    network = _network(route, options, progress)
    if network is None:
        integers.check_values(function)
        raise integers.not_found("it as written")
    if isinstance(options.depth, int) and network.depth > options.depth:
        cause = f"as written it takes {layers(network.depth)}, and --depth is {options.depth}"
        raise Refusal("no construction here", cause, "Leave out --as-written or --depth.")
    program = Program(function.variables)  # it makes a maximum of maxima one gate
    plain = program.function(outputs_by(function, program.maximum))
    bends = UnevenBend(None) if is_uneven_on_a_plane(plain, BRIEF_STEPS, progress) else None
    return Built(Job(plain, options, progress, bends=bends), [network])


def compile_function(
    function: Function,
    options: Options,
    progress: Progress = silent,
    original: Network | None = None,
    storages: Sequence[Storage] = ANY_FLOATS,
) -> Built:
    """The smallest network that we find for the options, or a refusal.

    `original` is the network that the function was read from. A source that is shallow enough
    stays exact in each of the `storages` that holds it exactly.
    """
    if options.weights == "integer":
        integers.check_values(function)
    job = _spelled(Job(function, options, progress, original))
    deepest = direct_depth(function)
    if isinstance(options.depth, int):
        first = last = options.depth
    elif options.depth == "min":
        first, last = 0, deepest
    else:
        pieces = job.decomposition.largest if job.decomposition else function.dimension + 1
        first = min(deepest, options.default_depth(pieces))
        last = deepest if options.weights == "integer" else first  # flat terms may bring fractions
    for depth in range(first, last + 1):
        if networks := _smallest_first(_routes(job, depth), job, storages):
            return Built(job, networks)
    raise _refusal(job, last)


def _routes(job: Job, depth: int) -> list[Route]:
    return [route for kind in ROUTES for route in kind(job, depth)]


def _network(route: Route, options: Options, progress: Progress) -> Network | None:
    """None if it has a fraction that the options forbid."""
    network = route.build(progress)
    return integers.in_integers(network) if options.weights == "integer" else network


def _spelled(job: Job) -> Job:
    """With each other way to write its function that is found within the work that it is worth."""
    function, wanted, progress = job.function, job.options.depth, job.progress
    if not moebius.is_lattice(function):
        with suppress(Refusal):
            budget = budget_for("finding maxima", QUICK_STEPS, progress)
            job = replace(job, formula=recovered(function, budget))
    bound, deepest = depth_bound(function, job.options), direct_depth(function)
    depth = wanted if isinstance(wanted, int) else min(bound, deepest)

    @cache
    def is_uneven() -> bool | None:
        if deepest <= 1 or (wanted is None and len(function.gates) > _LONG_SUM):
            return None
        return is_uneven_on_a_plane(function, QUICK_STEPS if depth <= 1 else BRIEF_STEPS, progress)

    # A flat sum gets all the work, unless a plan for each gate will do or it is ruled out.
    has_route = planned_gates(function, min(depth, bound), job.options) is not None
    steps = QUICK_STEPS if has_route or (wanted in (0, 1) and is_uneven()) else MAX_STEPS
    lattice_steps = steps
    is_direct = isinstance(wanted, int) and wanted >= deepest
    if is_direct or depth > bound:
        # With layers to spare it may still be smaller. That is worth a brief look, a longer one if
        # it seems to be a sum of hinges, and none if even a plane is hard.
        steps = BRIEF_STEPS if is_uneven() else QUICK_STEPS
        if is_uneven() is None:
            steps = 0
    job = replace(job, lattice_sums=_lattice_sums(job, steps if is_direct else lattice_steps))
    job = replace(job, decomposition=_decomposition(job, steps) if steps else None)

    # Bends get a brief try, and a long one if one layer is asked for or a plane suggests it.
    wants_one_layer = wanted in (0, 1, "min")
    bends = _bends(job, MAX_STEPS if wants_one_layer else BRIEF_STEPS)
    if not bends and is_uneven():
        bends = UnevenBend(None)
    elif not bends and not wants_one_layer and is_uneven() is False:
        bends = _bends(job, MAX_STEPS)
    return replace(job, bends=bends)


def _bends(job: Job, steps: int) -> Bends:
    budget = budget_for("comparing bends", steps, job.progress)
    with suppress(Refusal):
        return as_hinges(job.decomposition, budget) if job.decomposition else None
    return None


def _lattice_sums(job: Job, steps: int) -> list[Sums]:
    """Those that are found in time. Only the first may take more than is quick."""
    formula = job.function if job.formula is None else job.formula
    found = []
    later_steps = min(steps, QUICK_STEPS)
    if _is_nested(formula) and moebius.is_lattice(formula):
        with suppress(Refusal):
            for sign, allowed in (ONE, steps), (-ONE, later_steps):
                budget = budget_for("its expansion", allowed, job.progress)
                found.append(moebius.expanded(formula, sign, budget))
    if job.formula is not None:
        with suppress(Refusal):
            found.append(Decomposer(formula, later_steps, job.progress).outputs().outputs)
    return found


def _decomposition(job: Job, steps: int) -> Decomposition | None:
    """Only one that is worth all of MAX_STEPS is needed; any other may be given up."""
    function = job.function
    if job.lattice_sums:
        steps = min(steps, QUICK_STEPS)
    is_needed = steps == MAX_STEPS
    if _is_sum_of_small_maxima(function):
        is_optional = job.options.depth is None or steps == BRIEF_STEPS
        if len(function.gates) > _LONG_SUM and is_optional and not is_needed:
            return None
        steps += _STEPS_PER_SMALL_MAXIMUM * len(function.gates)
    elif job.formula is not None and job.lattice_sums:  # the formula's sums are the better ones
        steps = BRIEF_STEPS
    try:
        return Decomposer(function, steps, job.progress).outputs()
    except Refusal:
        if is_needed:
            raise
    return Decomposition(function.variables, job.lattice_sums[0]) if job.lattice_sums else None


def _is_nested(function: Function) -> bool:
    return any(map(function.gates_in, function.gates))


def _is_sum_of_small_maxima(function: Function) -> bool:
    is_small = all(len(gate) <= _SMALL_MAXIMUM for gate in function.gates)
    return is_small and function.dimension < _SMALL_MAXIMUM and not _is_nested(function)


def _smallest_first(routes: list[Route], job: Job, storages: Sequence[Storage]) -> list[Network]:
    """The networks of the promising routes within the limit. The source leads, until one has
    fewer neurons and is as exact."""
    routes = [route for route in routes if route.estimate <= job.options.max_neurons]
    has_source = routes and routes[0].is_source
    source = _network(routes.pop(0), job.options, job.progress) if has_source else None
    built = [source] if source else []
    for route in sorted(routes, key=lambda route: route.estimate):
        if built and route.estimate > max(_QUICK_TO_BUILD, _ESTIMATE_SLACK * built[0].neurons):
            break
        network = _network(route, job.options, job.progress)
        if network is None:
            continue
        leads = not built or _size(network) < _size(built[0])
        if source and built[0] is source and source is not job.original:
            # A tie with the direct translation goes to the terms, which the report describes.
            leads = _size(network) <= _size(source)
        if leads and source:
            leads = all(_fits(network, how) or not _fits(source, how) for how in storages)
        built.insert(0 if leads else len(built), network)
    return built


def _size(network: Network) -> tuple[int, int]:
    return network.neurons, network.depth


def _fits(network: Network, storage: Storage) -> bool:
    try:
        return in_floats(network, storage).rounding is None
    except Refusal:  # it cannot be stored at all
        return False


def _refusal(job: Job, depth: int) -> Refusal:
    """Why there is no network of that depth, and what to try."""
    function, options = job.function, job.options
    deepest = direct_depth(function)
    subject = f"this function in {layers(depth)}"
    remedy = f"--depth {deepest} (the direct translation)"
    if (estimate := direct(function, options).estimate) > options.max_neurons:
        remedy += f" with --max-neurons {estimate}"
    if routes := _routes(job, depth):
        least = min(route.estimate for route in routes)
        if least <= options.max_neurons:  # it was built, and had a fraction
            return integers.not_found(subject, f"Try {remedy}. " if depth < deepest else "")
        return _too_large(subject, least, options, f", or {remedy}")
    # The next depth with a route within the size limit, or else the default for any function.
    nearest = depth_bound(function, options)
    for deeper in range(depth + 1, nearest):
        if any(route.estimate <= options.max_neurons for route in _routes(job, deeper)):
            nearest = deeper
            break
    if depth < nearest < deepest:
        remedy = f"--depth {nearest}, or {remedy}"
    # Hinges without one that bends would have been a route.
    lower = proved_bound(function, options, job.bends, is_bent=bool(job.bends))
    if depth >= lower.depth:
        subject += " with integer weights" if options.weights == "integer" else ""
        return Refusal("no construction here", f"relumax cannot build {subject}", f"Try {remedy}.")
    cause = NOT_AFFINE.source if depth == 0 else lower.source
    return Refusal("proved impossible", cause, f"Try {remedy}.")


def _too_large(subject: str, estimate: int, options: Options, other_remedy: str = "") -> Refusal:
    cause = (
        f"{subject} takes an estimated {rough(estimate)} neurons, "
        f"over the limit of {options.max_neurons:,}"
    )
    return Refusal("too large", cause, f"Try --max-neurons {estimate}{other_remedy}.")
