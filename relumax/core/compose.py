"""Networks made of other networks: side by side, and in sums."""

from collections.abc import Sequence

from relumax.core.affine import Affine
from relumax.core.network import Layer, Network
from relumax.core.rational import ONE


def side_by_side(layers: Sequence[tuple[Layer, int]]) -> Layer:
    """The given number of copies of each layer, each copy with inputs of its own."""

    def factor(layer: Layer, index: int) -> Affine:
        if index < len(layer.factors):
            return layer.factors[index]
        return Affine.diagonal([ONE] * layer.width)  # a layer with fewer factors waits

    factors = []
    for index in range(max(len(layer.factors) for layer, _ in layers)):
        factors.append(Affine.side_by_side([(factor(each, index), k) for each, k in layers]))
    return Layer(tuple(factors))


def abreast(networks: Sequence[tuple[Network, int]], nonnegative: bool = False) -> list[Layer]:
    """The same for networks without divisors. A shallower one's outputs are carried on."""
    depth = max(network.depth for network, _ in networks)
    signs = [1] if nonnegative else [1, -1]  # v = ReLU(v) - ReLU(-v)
    columns = []
    for network, copies in networks:
        split = Affine.side_by_side([(Affine.from_dense([[s] for s in signs]), network.outputs)])
        join = Affine.side_by_side([(Affine.from_dense([signs]), network.outputs)])
        layers = list(network.layers)
        while len(layers) <= depth:
            layers[-1:] = Layer((*layers[-1].factors, split)).tidied(), Layer((join,))
        columns.append([(layer, copies) for layer in layers])
    return [side_by_side(row) for row in zip(*columns, strict=True)]


def combined(networks: Sequence[Network], mix: Affine) -> Network:
    """x -> mix(the outputs of all the networks at x)."""
    layers = abreast([(network.undivided(), 1) for network in networks])
    inputs = networks[0].inputs
    copy_inputs = Affine.from_rows(inputs, [{i: 1} for _ in networks for i in range(inputs)])
    layers[0] = Layer((copy_inputs, *layers[0].factors))
    layers[-1] = Layer((*layers[-1].factors, mix))
    return Network(tuple(layers))
