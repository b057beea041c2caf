"""Writing a two-layer network or expression in the m_ij, as the identity that it would be.

Nothing here proves that the result is max. Hinges whose arguments are multiples of each other
become one, by ReLU(-v) = ReLU(v) - v. So carries cancel, in any order and at any scale. What is
left of the first layer must be comparisons, ReLU(x_i - x_j) = m_ij - x_j.
"""

from relumax.core.circuit import Circuit
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.identity import MAX_LISTED, Combination, Identity, Orbit, combination
from relumax.core.network import Network
from relumax.core.notation import default_names, sum_text, summands
from relumax.core.rational import CONSTANT, ONE, Form, add_to, substitute, subtract

_LAYERS = 2
_QUOTED = 60  # characters of a term; enough to find it


class NoPairForm(InputError):
    """A network or an expression that is not two layers on comparisons of pairs."""


def of_network(network: Network) -> Identity:
    _check_ends(network.inputs, network.outputs, MAX_LISTED)
    if network.depth > _LAYERS:
        raise NoPairForm(
            f"it has {network.depth} hidden layers, and an identity has {_LAYERS}.\n"
            "Give a two-layer network."
        )
    hinges = _PairHinges(default_names(network.inputs))
    values = {node: {node: ONE} for node in range(CONSTANT, network.inputs)}
    *hidden, last = network.undivided().collapsed().factors
    for layer, factor in enumerate(hidden, 1):
        neurons = {CONSTANT: {CONSTANT: ONE}}
        for index, row in enumerate(factor.rows()):
            argument = substitute(row, values)
            name = f"neuron {index + 1} of layer {layer}"
            if layer == 1:
                name += f", ReLU({_text(argument, hinges.names)}),"
            neurons[index] = hinges.relu(argument, name)
        values = neurons
    (output,) = last.rows()
    return hinges.identity(substitute(output, values))


def of_function(function: Function, most_inputs: int = MAX_LISTED) -> Identity:
    """A maximum of more than two is paired up, the shallowest arguments first."""
    _check_ends(function.dimension, len(function.outputs), most_inputs)
    hinges = _PairHinges(function.variables)
    values = {node: {node: ONE} for node in range(CONSTANT, function.dimension)}
    texts = dict(hinges.names)
    for node, gate in enumerate(function.gates, function.dimension):
        texts[node] = _shortened(f"max({', '.join(_text(form, texts) for form in gate)})")
        arguments = [substitute(form, values) for form in gate]
        while len(arguments) > 1:
            arguments.sort(key=hinges.layer_of)
            first, second, *rest = arguments
            larger = hinges.relu(subtract(first, second), f"the term {texts[node]}")
            add_to(larger, second)
            arguments = [*rest, larger]
        values[node] = arguments[0]
    return hinges.identity(substitute(function.outputs[0], values))


def _check_ends(inputs: int, outputs: int, most_inputs: int) -> None:
    if outputs != 1:
        raise NoPairForm(f"it has {outputs:,} outputs, and max has one.\nKeep only that one.")
    if not 2 <= inputs <= most_inputs:
        count = "1 input" if inputs == 1 else f"{inputs:,} inputs"
        raise NoPairForm(
            f"it has {count}, and identities for 2 to {most_inputs} can be checked so.\n"
            "Give a file or an expression for max of that many."
        )


def _text(form: Form, names: dict[int, str]) -> str:
    return _shortened(sum_text(summands(form, names)))


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else text[:_QUOTED] + "..."


class _PairHinges:
    """A circuit whose hinges remember what the user calls them."""

    def __init__(self, variables: tuple[str, ...]) -> None:
        self.n = len(variables)
        self.circuit = Circuit(self.n)
        self.names = dict(enumerate(variables))

    def layer_of(self, form: Form) -> int:
        return self.circuit.layer_of([form])

    def relu(self, argument: Form, name: str) -> Form:
        if self.circuit.is_nonnegative(argument):  # one neuron carries such a value
            return dict(argument)
        value = self.circuit.relu(argument, self.layer_of(argument) + 1)
        for node in value:
            self.names.setdefault(node, name)
        return value

    def identity(self, output: Form) -> Identity:
        linear: Form = {}
        orbits = []
        if self.layer_of(output) > _LAYERS:
            deepest = max(output, key=self.circuit.layer.__getitem__)
            raise NoPairForm(
                f"{self.names[deepest]} takes {self.layer_of(output)} layers as it is written, "
                f"and an identity has {_LAYERS}.\nNest maxima of two at most {_LAYERS} deep."
            )
        for node, weight in sorted(output.items()):
            if node < self.n or self._is_comparison(node):
                linear[node] = weight
            else:
                of = self._combination(self.circuit.hinges[node], self.names[node])
                orbits.append(Orbit(weight, of).in_whole_numbers())
        return Identity(self.n, self._combination(linear, "the output"), tuple(orbits))

    def _is_comparison(self, hinge: int) -> bool:
        argument = self.circuit.hinges[hinge]
        reads_two_inputs = len(argument) == 2 and all(0 <= node < self.n for node in argument)
        return reads_two_inputs and sum(argument.values()) == 0

    def _combination(self, form: Form, reader: str) -> Combination:
        """A form in the inputs and the first layer, in the m_ij."""
        entries = []
        for node, coefficient in form.items():
            if node == CONSTANT:
                continue
            if node < self.n:
                entries.append(((node, node), coefficient))
                continue
            self._check_comparison(node)
            # ReLU(c x_i - c x_j) = c m_ij - c x_j, for c > 0
            argument = self.circuit.hinges[node]
            j, i = sorted(argument, key=argument.__getitem__)
            entries += [((i, j), coefficient * argument[i]), ((j, j), -coefficient * argument[i])]
        _check_no_bias(form, reader)
        return combination(entries)

    def _check_comparison(self, hinge: int) -> None:
        name = self.names[hinge]
        _check_no_bias(self.circuit.hinges[hinge], name)
        if not self._is_comparison(hinge):
            raise NoPairForm(
                f"{name} is no comparison of two inputs.\n"
                "The planner puts blocks of inputs in place of x and y in max(x, y), which fails "
                "for sums. Equation (2) compares sums too; --method paper builds on it."
            )


def _check_no_bias(form: Form, name: str) -> None:
    if CONSTANT in form:
        raise NoPairForm(
            f"{name} has a bias that does not cancel.\nAn identity has no constants; remove it."
        )
