"""A network before its carries: hinges in numbered layers that may read any earlier value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from relumax.core.affine import Affine
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to, combine, subtract


@dataclass(frozen=True)
class HingeSheet:
    """Many hinges that are read only through one sum: v -> weights(ReLU(arguments(v)))."""

    arguments: Affine
    weights: Affine


class Circuit:
    """A growing graph of nodes, which forms refer to by number.

    Nodes 0 to inputs - 1 are the inputs, in layer 0. A *hinge* is the ReLU of a form over earlier
    layers. A *value* names a form over its own layer's hinges and earlier nodes, so that later
    forms stay short. A *sheet* is one node that stands for a sum of many hinges.
    """

    def __init__(self, inputs: int, nonnegative: bool = False, integer: bool = False) -> None:
        self.inputs = inputs
        self.integer = integer
        """Whether its carries must bring no fraction, even where that would save neurons."""
        self.layer: dict[int, int] = dict.fromkeys(range(CONSTANT, inputs), 0)
        self.hinges: dict[int, Form] = {}
        self.values: dict[int, Form] = {}
        self.sheets: dict[int, tuple[HingeSheet, Sequence[Form]]] = {}
        """Each with the forms that it reads."""
        self.nonnegative: set[int] = set(range(inputs)) if nonnegative else set()
        self._hinge_at: dict[tuple[object, ...], int] = {}

    def layer_of(self, forms: Iterable[Form]) -> int:
        """The layer after which all of the forms are known."""
        return max((self.layer[node] for form in forms for node in form), default=0)

    def relu(self, argument: Form, layer: int) -> Form:
        """ReLU(argument). Arguments that are multiples of each other share one hinge."""
        if argument.keys() <= {CONSTANT}:
            is_positive = argument.get(CONSTANT, 0) > 0
            return dict(argument) if is_positive else {}
        nodes = sorted(argument)
        lead = argument[nodes[-1]]
        # Multiples agree once divided by their leading coefficient. The key is flat for speed.
        key = (layer, *nodes, *[argument[node] / lead for node in nodes[:-1]])
        hinge = self._hinge_at.get(key)
        if hinge is None:
            hinge = self._new_node(layer)
            self._hinge_at[key] = hinge
            self.hinges[hinge] = argument
            self.nonnegative.add(hinge)
            return {hinge: ONE}
        ratio = lead / self.hinges[hinge][nodes[-1]]
        if ratio > 0:
            return {hinge: ratio}
        # ReLU(v) = ReLU(-v) + v, and -v is a positive multiple of the hinge's argument.
        return {hinge: -ratio, **argument}

    def sheet(self, sheet: HingeSheet, inputs: Sequence[Form], layer: int) -> Form:
        """The sheet's sum at these forms. Its hinges are shared with no others."""
        node = self._new_node(layer)
        self.sheets[node] = sheet, inputs
        return {node: ONE}

    def value(self, form: Form, layer: int, nonnegative: bool = False) -> Form:
        """A short form equal to `form`, whose nodes lie in `layer` or before."""
        if layer == 0:
            return form
        node = self._new_node(layer)
        if any(part in self.values and self.layer[part] == layer for part in form):
            form = combine((self.spelled_out(part, layer), c) for part, c in form.items())
        self.values[node] = form
        if nonnegative:
            self.nonnegative.add(node)
        return {node: ONE}

    def spelled_out(self, node: int, layer: int) -> Form:
        """The form that a value of this layer names. Any other node stands for itself."""
        if node in self.values and self.layer[node] == layer:
            return self.values[node]
        return {node: ONE}

    def pair(self, base: Form, other: Form, layer: int) -> Form:
        """max(base, other) = base + ReLU(other - base). Only `base` needs a carry."""
        total = dict(base)
        add_to(total, self.relu(subtract(other, base), layer))
        return self.value(total, layer, self.is_nonnegative(base) or self.is_nonnegative(other))

    def is_nonnegative(self, form: Form) -> bool:
        """True if the signs alone show that the form is never negative."""
        return all(
            coefficient > 0 and (node == CONSTANT or node in self.nonnegative)
            for node, coefficient in form.items()
        )

    def _new_node(self, layer: int) -> int:
        node = len(self.layer) - 1  # CONSTANT has a layer too
        self.layer[node] = layer
        return node


class Items:
    """Numbers for forms, so that sets of them are cheap to compare."""

    def __init__(self) -> None:
        self.forms: list[Form] = []
        self._numbers: dict[frozenset[tuple[int, Q]], int] = {}

    def number(self, form: Form) -> int:
        number = self._numbers.setdefault(frozenset(form.items()), len(self.forms))
        if number == len(self.forms):
            self.forms.append(form)
        return number
