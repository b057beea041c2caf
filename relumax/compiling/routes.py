"""The routes from a function to a network of a given depth: as given, gate by gate, or flat."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from relumax.compiling.decompose import QUICK_STEPS, Decomposer, Decomposition, Sums, Terms
from relumax.compiling.hinges import Bends
from relumax.construct.bounds import tree_depth
from relumax.construct.maxima import Maxima
from relumax.construct.plan import Plan, tree
from relumax.construct.request import Options, cheapest
from relumax.core.circuit import Circuit
from relumax.core.errors import Refusal
from relumax.core.function import Function
from relumax.core.lowering import lower
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import CONSTANT, ONE, Form, add_to, substitute
from relumax.polyhedra.regions import form_of
from relumax.polyhedra.upper_hull import MAX_STEPS

# A plan with fewer neurons than this for each argument is kept without a look at the gate's
# decomposition, which is costly to find and has little left to save.
_CHEAP_NEURONS_PER_ARGUMENT = 20


@dataclass(frozen=True)
class Job:
    """One function, in each way that we know to write it, and what the user asks for."""

    function: Function
    options: Options
    progress: Progress
    original: Network | None = None
    """The network that it was read from."""
    formula: Function | None = None
    """Its maxima and minima, if it is a lattice that is spelled in another way."""
    lattice_sums: Sequence[Sums] = ()
    """For a lattice: its expansions, and the decomposition of its formula."""
    decomposition: Decomposition | None = None
    """None if it is not worth the work. A lattice's expansion may stand in."""
    bends: Bends = None


@dataclass(frozen=True)
class Route:
    estimate: int
    """Neurons."""
    build: Callable[[Progress], Network]
    is_source: bool = False
    """Whether it is the source as it stands."""


def _as_given(job: Job, depth: int) -> Iterator[Route]:
    """The network that was read, and the direct translations, if they are shallow enough."""
    original = job.original
    enough = depth_bound(job.function, job.options) if job.options.depth is None else depth
    if original and original.depth <= enough:
        yield Route(original.neurons, lambda progress: original, is_source=True)
    for function in job.function, job.formula:
        if function is not None and direct_depth(function) <= depth:
            yield direct(function, job.options, is_source=function is job.function)


def _gate_by_gate(job: Job, depth: int) -> Iterator[Route]:
    """Where trees are too deep, a plan for each maximum. With more layers than any function
    needs, the lower maxima may be flat."""
    for function in job.function, job.formula:
        if function is None or direct_depth(function) <= depth:
            continue
        is_needed = function is job.function and not job.lattice_sums
        decomposer = Decomposer(function, MAX_STEPS if is_needed else QUICK_STEPS, job.progress)
        may_be_flat = depth > depth_bound(function, job.options)
        try:
            gates = planned_gates(function, depth, job.options, decomposer if may_be_flat else None)
        except Refusal:
            if is_needed:
                raise
            continue
        if gates:
            yield _route(function, job.options, gates)


def _flat(job: Job, depth: int) -> Iterator[Route]:
    """Each output as a signed sum of maxima, which run side by side."""
    own = job.decomposition.outputs if job.decomposition else None
    for sums in own, job.bends, *job.lattice_sums:
        if isinstance(sums, tuple) and (outputs := _flat_sums(sums, depth, job.options)):
            yield _route(job.function, job.options, {}, outputs)


ROUTES = _as_given, _gate_by_gate, _flat
"""Each yields the routes of its kind that keep within a depth. To add a kind, add it here."""


def depth_bound(function: Function, options: Options) -> int:
    """The default depth, which is enough for any function of as many variables (Theorem 2)."""
    return options.default_depth(function.dimension + 1)


def direct(function: Function, options: Options, is_source: bool = False) -> Route:
    """The direct translation: a binary tree for each maximum."""
    trees = {node: tree(len(gate)) for node, gate in enumerate(function.gates, function.dimension)}
    return _route(function, options, trees, is_source=is_source)


def direct_depth(function: Function) -> int:
    return max(_direct_layers(function).values(), default=0)


def _direct_layers(function: Function) -> dict[int, int]:
    """The layer after which each gate is known in the direct translation."""
    after: dict[int, int] = {}
    for node, gate in enumerate(function.gates, function.dimension):
        below = max((after[inner] for inner in function.gates_in(gate)), default=0)
        after[node] = below + tree_depth(len(gate))
    return after


@dataclass(frozen=True)
class _FlatSum:
    """The terms of a decomposition, ready to build."""

    terms: Terms
    plans: dict[int, Plan]
    """By the number of pieces in a term."""

    @property
    def estimate(self) -> int:
        """Neurons. The sum is carried once, and so are the variables, so no term pays the two
        neurons that carry each of its arguments. It still needs n - 1 comparisons."""
        plans = (self.plans[len(term)] for term in self.terms)
        return sum(max(plan.n - 1, plan.estimate - 2 * plan.n) for plan in plans)

    def form(self, maxima: Maxima, progress: Progress) -> Form:
        progress(f"building {len(self.terms):,} terms")
        form: Form = {}
        for term, coefficient in self.terms.items():
            arguments = [form_of(piece) for piece in term]
            add_to(form, maxima.of(self.plans[len(term)], arguments), coefficient)
        return form


def _flat_sums(sums: Sums, depth: int, options: Options) -> list[_FlatSum]:
    """Empty if a term has too many pieces for the depth."""
    plans = {}
    for n in {len(term) for terms in sums for term in terms}:
        plan = cheapest(n, depth, options)
        if plan is None:
            return []
        plans[n] = plan
    return [_FlatSum(terms, plans) for terms in sums]


def planned_gates(
    function: Function, depth: int, options: Options, decomposer: Decomposer | None = None
) -> dict[int, Plan | _FlatSum] | None:
    """From the outputs down, keep gates as they are while enough layers are left below.

    With a decomposer a gate may be flat, and so needs no more layers than the bound.
    """
    bound = depth_bound(function, options)
    plan_for = cache(lambda n, layers: cheapest(n, layers, options) if layers >= 0 else None)
    gates: dict[int, Plan | _FlatSum] = {}
    due = dict.fromkeys(function.gates_in(function.outputs), depth)  # the last layer for each
    for node, after in reversed(_direct_layers(function).items()):
        if node not in due:
            continue
        gate = function.gate(node)
        below = after - tree_depth(len(gate))
        plan = plan_for(len(gate), due[node] - (min(below, bound) if decomposer else below))
        is_cheap = plan and plan.estimate <= _CHEAP_NEURONS_PER_ARGUMENT * plan.n
        if decomposer and due[node] >= bound and not is_cheap:
            flat = _flat_sums((decomposer.of({node: ONE}),), due[node], options)
            if flat and (plan is None or flat[0].estimate < plan.estimate):
                gates[node] = flat[0]
                continue
        if plan is None:
            return None
        gates[node] = plan
        for inner in function.gates_in(gate):
            due[inner] = min(due.get(inner, depth), due[node] - plan.depth)
    return gates


def _route(
    function: Function,
    options: Options,
    gates: Mapping[int, Plan | _FlatSum],
    flat_outputs: Sequence[_FlatSum] = (),
    is_source: bool = False,
) -> Route:
    """A planned gate is computed from its own arguments, and a flat sum from the variables."""

    def build(progress: Progress) -> Network:
        circuit = Circuit(function.dimension, integer=options.weights == "integer")
        maxima = Maxima(circuit)
        values = {node: {node: ONE} for node in range(CONSTANT, function.dimension)}
        for node, how in sorted(gates.items()):
            if isinstance(how, _FlatSum):
                form = how.form(maxima, progress)
                values[node] = circuit.value(form, circuit.layer_of([form]))
            else:
                values[node] = maxima.of(how, [substitute(f, values) for f in function.gate(node)])
        outputs = [total.form(maxima, progress) for total in flat_outputs]
        outputs = outputs or [substitute(form, values) for form in function.outputs]
        return lower(circuit, outputs, progress)

    return Route(sum(part.estimate for part in (*gates.values(), *flat_outputs)), build, is_source)
