"""Networks whose weights and biases are all integers, and functions that have none."""

from math import gcd, lcm

from relumax.core.affine import Affine
from relumax.core.errors import Refusal
from relumax.core.function import Function
from relumax.core.network import Layer, Network
from relumax.core.rational import ONE, Form, Q

_REMEDY = "Scale the function, or leave out --weights integer."
_PROBED_AXES = 20  # each costs an evaluation, and a fraction that is missed is refused later


def in_integers(network: Network) -> Network | None:
    """The network itself, or with its neurons rescaled; None if its outputs keep a fraction.

    ReLU(cv) = c ReLU(v) for c > 0, so each neuron hands the content of its row to its readers.
    """
    if network.denominators <= {1} and set(network.divisors) == {ONE}:
        return network
    *hidden, last = network.undivided().collapsed().factors
    contents = [ONE] * network.inputs
    maps = []
    for affine in hidden:
        affine = affine @ Affine.diagonal(contents)
        contents = [_content(row) for row in affine.rows()]
        maps.append(Affine.diagonal([1 / content for content in contents]) @ affine)
    maps.append(last @ Affine.diagonal(contents))
    rescaled = Network(tuple(Layer((affine,)) for affine in maps))
    return rescaled if rescaled.denominators <= {1} else None


def _content(row: Form) -> Q:
    """The largest number of which every entry is a whole multiple."""
    numerator = gcd(*(int(entry.numerator) for entry in row.values()))
    return Q(numerator or 1, lcm(*(int(entry.denominator) for entry in row.values())))


def check_values(function: Function) -> None:
    """Such a network is an integer at each integer input. Try the origin and its neighbours."""
    origin = [0] * function.dimension
    probes = {"all inputs are 0": origin}
    for axis, name in enumerate(function.variables[:_PROBED_AXES]):
        for step in 1, -1:
            point = [*origin[:axis], step, *origin[axis + 1 :]]
            probes[f"{name} is {step} and any other input 0"] = point
    for where, point in probes.items():
        if any(value.denominator > 1 for value in function.evaluate_exact(point)):
            cause = (
                "integer weights and biases take integers to integers, "
                f"and this function is a fraction where {where}"
            )
            raise Refusal("proved impossible", cause, _REMEDY)


def not_found(subject: str, other_remedy: str = "") -> Refusal:
    cause = f"relumax cannot build {subject} with integer weights and biases"
    return Refusal("no construction here", cause, other_remedy + _REMEDY)
