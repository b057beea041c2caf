"""A piecewise linear function as a program of maxima, whatever its source was."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from numbers import Number
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from relumax.core.affine import Affine
from relumax.core.arguments import checked
from relumax.core.errors import InputError, Refusal
from relumax.core.network import Network, spread
from relumax.core.notation import default_names, union
from relumax.core.rational import (
    CONSTANT,
    ONE,
    ZERO,
    Form,
    Q,
    combine,
    exact,
    fraction,
    scale,
    substitute,
    subtract,
)

# A function is held in dictionaries of exact numbers; these limits bound their memory.
MAX_VARIABLES = 1000
MAX_WEIGHTS = 2_000_000
# Only a gate with fewer arguments is copied into a maximum that reads it. Otherwise a chain of n
# maxima would hold n^2 / 2 arguments.
_MERGED_BELOW = 64

_FrozenForm = frozenset[tuple[int, Q]]


@dataclass(frozen=True, eq=False, repr=False)
class Function:
    """Nodes 0 to d - 1 are the variables. Node d + k is the maximum of the forms in `gates[k]`,
    which read earlier nodes."""

    variables: tuple[str, ...]
    gates: tuple[tuple[Form, ...], ...]
    outputs: tuple[Form, ...]
    has_lost_brackets: bool = False
    """Whether a maximum of maxima in the source became one gate."""

    @staticmethod
    @checked
    def parse(
        expressions: str | Sequence[str],
        variables: Sequence[str] | None = None,
        *,
        as_written: bool = False,
    ) -> Function:
        """One output per expression. The variables default to the natural order of their names.

        With `as_written`, a maximum of maxima keeps its brackets.
        """
        from relumax.formats.text.expression import parse

        sources = [expressions] if isinstance(expressions, str) else expressions
        return parse(sources, variables, as_written=as_written)

    @staticmethod
    @checked
    def from_pieces(
        gradients: ArrayLike,
        constants: ArrayLike | None = None,
        *,
        minimum: bool = False,
        variables: Sequence[str] | None = None,
    ) -> Function:
        """The maximum, or the minimum, of gradients[i] . x + constants[i]."""
        pieces = Affine.from_dense(gradients, constants)
        if not pieces.outputs:
            raise InputError("there is no piece; give at least one.")
        program = Program(_names(variables, pieces.inputs))
        extreme = program.minimum if minimum else program.maximum
        return program.function([extreme(pieces.rows())])

    @staticmethod
    @checked
    def from_network(network: Network, variables: Sequence[str] | None = None) -> Function:
        program = Program(_names(variables, network.inputs))
        values: list[Form] = [{node: ONE} for node in range(network.inputs)]
        for index, layer in enumerate(network.undivided().layers):
            if index > 0:  # a ReLU, max(0, x), stands between two layers
                values = [program.maximum([{}, form]) for form in values]
            for factor in layer.factors:
                meanings = {CONSTANT: {CONSTANT: ONE}, **dict(enumerate(values))}
                values = [substitute(row, meanings) for row in factor.rows()]
        return program.function(values)

    @staticmethod
    @checked
    def maximum(n: int) -> Function:
        """max(x1, ..., xn)."""
        arguments = tuple({node: ONE} for node in range(n))
        return Function(default_names(n), (arguments,), ({n: ONE},))

    @cached_property
    def is_maximum(self) -> bool:
        """Whether it is written as the maximum of its variables, and nothing else."""
        n = self.dimension
        if len(self.gates) != 1 or self.outputs != ({n: ONE},) or len(self.gates[0]) != n:
            return False
        arguments = {tuple(form.items()) for form in self.gates[0]}
        return arguments == {((node, ONE),) for node in range(n)}

    @property
    def inputs(self) -> int:
        return self.dimension

    @property
    def dimension(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return f"<Function of {', '.join(self.variables)}; {len(self.gates)} maxima>"

    def __str__(self) -> str:
        """An expression that `parse` reads as this function, with these variables."""
        from relumax.formats.formula import expression

        return expression(self)

    def _repr_latex_(self) -> str | None:
        from relumax.formats.formula import latex

        return latex(self)

    def __call__(self, *arguments: Any) -> Any:
        """At numbers, its exact value, or a tuple of several. At functions, the composition: their
        outputs replace its variables, in order."""
        given = spread(arguments)
        if not any(isinstance(each, Function | Network) for each in given):
            values = self.evaluate_exact(given)
            return values[0] if len(values) == 1 else values
        joint = _Joint(given)
        inputs = [form for forms in joint.operands for form in forms]
        if len(inputs) != self.dimension:
            names = ", ".join(self.variables)
            raise InputError(f"got {len(inputs)} values; give one for each of {names:.60}.")
        return joint.function(outputs_by(self, joint.program.maximum, inputs), self)

    def _fed_to(self, network: Network, arguments: Sequence[Any]) -> Any:
        return Function.from_network(network)(*arguments)

    def __add__(self, other: Any) -> Function:
        return _pointwise(added, self, other)

    def __sub__(self, other: Any) -> Function:
        return _pointwise(lambda _, left, right: subtract(left, right), self, other)

    def __rsub__(self, other: Any) -> Function:
        return -self + other

    def __mul__(self, other: Any) -> Function:
        return _pointwise(multiplied, self, other)

    def __truediv__(self, other: Any) -> Function:
        return _pointwise(divided, self, other)

    def __rtruediv__(self, other: Any) -> Function:
        return _pointwise(divided, other, self)

    def __neg__(self) -> Function:
        return self * -1

    def __pos__(self) -> Function:
        return self

    def __abs__(self) -> Function:
        return maximum(self, -self)

    def __pow__(self, *_: Any) -> NoReturn:
        raise InputError("that is not piecewise linear; use +, -, abs, and * or / with numbers.")

    def __lt__(self, *_: Any) -> NoReturn:
        raise InputError(
            "a function has no one value for `if`, a comparison, max or min to go by.\n"
            "Use relumax.maximum and minimum, or relumax.prove(f, g) for equality."
        )

    def __eq__(self, other: object) -> bool:
        if other is not self and isinstance(other, Function | Number):
            self.__lt__(other)
        return other is self

    __radd__, __rmul__ = __add__, __mul__
    __rpow__ = __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __pow__
    __bool__ = __le__ = __gt__ = __ge__ = __lt__
    __hash__ = object.__hash__
    __array_ufunc__ = None  # numpy then leaves an operator with one of its numbers to us

    def gate(self, node: int) -> tuple[Form, ...]:
        return self.gates[node - self.dimension]

    def gates_in(self, forms: Iterable[Form]) -> set[int]:
        return {node for form in forms for node in form if node >= self.dimension}

    def lift(self, node: int, in_parts: Mapping[int, Form]) -> Form:
        """The least combination of convex parts whose addition makes a gate's arguments convex.

        The gate plus that is its own convex part. `in_parts` gives each earlier node as a form in
        the variables and those parts, which are numbered as their gates.
        """
        lift: Form = {}
        for argument in self.gate(node):
            for part, c in substitute(argument, in_parts).items():
                if part >= self.dimension and -c > lift.get(part, 0):
                    lift[part] = -c
        return lift

    @checked
    def evaluate_exact(self, x: Sequence[Any]) -> tuple[Fraction, ...]:
        if len(x) != self.dimension:
            raise InputError(f"got {len(x)} numbers; give {self.dimension}, one per variable.")
        values = {CONSTANT: ONE, **dict(enumerate(map(exact, x)))}

        def value(form: Form) -> Any:
            return sum(c * values[node] for node, c in form.items())

        for node, gate in enumerate(self.gates, self.dimension):
            values[node] = max(map(value, gate))
        return tuple(fraction(exact(value(form))) for form in self.outputs)


def _names(given: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if given is None:
        return default_names(count)
    if len(given) != count:
        raise InputError(f"{len(given)} variables are named, and it has {count}; name them all.")
    return tuple(given)


@checked
def variables(names: str | Sequence[str]) -> tuple[Function, ...]:
    """One for each name in "x y", "x, y" or a list. Each is a function of them all, in order."""
    listed = tuple(names.replace(",", " ").split() if isinstance(names, str) else names)
    if len(set(listed)) < len(listed):
        raise InputError("the variables must be distinct names, such as x,y,z.")
    program = Program(listed)
    return tuple(program.function([{node: ONE}]) for node in range(len(listed)))


def maximum(*operands: Any) -> Function:
    """Of functions, networks and numbers, output by output; or of the items of one list."""
    return _pointwise(largest, *_several(operands))


def minimum(*operands: Any) -> Function:
    """As `maximum`."""
    return _pointwise(smallest, *_several(operands))


def _several(operands: Sequence[Any]) -> Sequence[Any]:
    if len(operands) != 1:
        return operands
    if not isinstance(operands[0], Iterable):
        raise InputError("there is nothing to compare it with; give two or more, or a list.")
    return list(operands[0])


class _Joint:
    """Functions, networks, numbers and lists of those, as forms in one program."""

    def __init__(self, operands: Sequence[Any]) -> None:
        lists = [spread([operand]) for operand in operands]
        items = [item for items in lists for item in items]
        self._maps = [item for item in items if isinstance(item, Function | Network)]
        if not self._maps:
            raise InputError("there is no function among these; for numbers, use max or min.")
        names = union([each.variables for each in self._maps])
        for each in self._maps:
            if len(set(each.variables)) < each.inputs:
                raise InputError("two variables have one name; make them distinct.")
            is_unnamed = isinstance(each, Network) and each.variables == default_names(each.inputs)
            if is_unnamed and names != each.variables:
                raise InputError(
                    "a network's inputs have no names to join by.\n"
                    "Call it with variables first, as in network(x, y)."
                )
        self._nodes = {name: node for node, name in enumerate(names)}
        self.program = Program(names)
        self.operands = [[form for item in items for form in self._forms(item)] for items in lists]

    def _forms(self, item: Any) -> list[Form]:
        if isinstance(item, Network):
            item = Function.from_network(item, item.variables)
        if not isinstance(item, Function):
            return [constant(exact(item))]
        inputs = [{self._nodes[name]: ONE} for name in item.variables]
        return outputs_by(item, self.program.maximum, inputs)

    def function(self, outputs: Sequence[Form], *others: Function) -> Function:
        made = self.program.function(outputs)
        functions = [each for each in (made, *self._maps, *others) if isinstance(each, Function)]
        return replace(made, has_lost_brackets=any(f.has_lost_brackets for f in functions))


def _pointwise(operation: Callable[..., Form], *operands: Any) -> Function:
    """`operation` takes the program, and a form of each operand. One output goes with several."""
    joint = _Joint(operands)
    counts = sorted(set(map(len, joint.operands)))
    if not set(counts) <= {1, counts[-1]} or 0 in counts:
        raise InputError(f"the numbers of outputs are {counts}; give equally many, or one.")
    columns = [forms * counts[-1] if len(forms) == 1 else forms for forms in joint.operands]
    return joint.function([operation(joint.program, *row) for row in zip(*columns, strict=True)])


def constant(number: Q | int) -> Form:
    return {CONSTANT: ONE * number} if number else {}


def has_variables(form: Form) -> bool:
    return len(form) > (CONSTANT in form)


def added(_: Program, *forms: Form) -> Form:
    return combine((form, ONE) for form in forms)


def largest(program: Program, *forms: Form) -> Form:
    return program.maximum(forms)


def smallest(program: Program, *forms: Form) -> Form:
    return program.minimum(forms)


def multiplied(_: Program, form: Form, factor: Form) -> Form:
    if has_variables(factor):
        form, factor = factor, form
    if has_variables(factor):
        raise InputError("a product of variables is not linear.\nMultiply only by numbers.")
    return scale(form, factor.get(CONSTANT, ZERO))


def divided(_: Program, form: Form, divisor: Form) -> Form:
    if divisor.keys() != {CONSTANT}:
        cause = "a function of variables is not linear" if divisor else "zero is undefined"
        raise InputError(f"division by {cause}.\nDivide only by numbers other than 0.")
    return scale(form, 1 / divisor[CONSTANT])


def moved(forms: Iterable[Form], places: Mapping[int, int]) -> tuple[Form, ...]:
    """With new numbers for these nodes."""
    return tuple({places.get(node, node): c for node, c in form.items()} for form in forms)


def as_function(source: Function | Network | str) -> Function:
    if isinstance(source, Network):
        return Function.from_network(source)
    return Function.parse(source) if isinstance(source, str) else source


def outputs_by(
    function: Function, maximum: Callable[[list[Form]], Form], inputs: Sequence[Form] = ()
) -> list[Form]:
    """The outputs, if each gate is this `maximum` of its arguments. `inputs` replace variables."""
    values = {node: {node: ONE} for node in range(CONSTANT, function.dimension)}
    values.update(enumerate(inputs))
    for node, gate in enumerate(function.gates, function.dimension):
        values[node] = maximum([substitute(form, values) for form in gate])
    return [substitute(form, values) for form in function.outputs]


def joined(functions: Sequence[Function]) -> Function:
    """All the outputs of functions of the same variables, without gates that are unread or have
    one argument."""
    program = Program(functions[0].variables, as_written=True)
    return program.function([form for f in functions for form in outputs_by(f, program.maximum)])


class Program:
    """Builds a function. Equal maxima become one gate, and so does a maximum of maxima, unless
    the function is to stay `as_written`."""

    def __init__(self, variables: tuple[str, ...], as_written: bool = False) -> None:
        if not 1 <= len(variables) <= MAX_VARIABLES:
            raise InputError(
                f"it has {len(variables):,} variables; give from 1 to {MAX_VARIABLES:,}."
            )
        self.variables = variables
        self._as_written = as_written
        self._has_lost_brackets = False
        self._gates: list[tuple[Form, ...]] = []
        self._known: dict[frozenset[_FrozenForm], int] = {}
        """The node of each gate, by its set of arguments."""
        self._weights = 0

    def maximum(self, forms: Iterable[Form]) -> Form:
        gate = _highest_of_each_slope(
            argument for form in forms for argument in self._arguments_of(form)
        )
        if len(gate) == 1:
            return dict(gate[0])
        self._weights += sum(map(len, gate))
        if self._weights > MAX_WEIGHTS:
            cause = f"the function has more than the limit of {MAX_WEIGHTS:,} coefficients"
            raise Refusal("too large", cause, "Compile a smaller one.")
        key = frozenset(frozenset(form.items()) for form in gate)
        if key not in self._known:
            self._known[key] = len(self.variables) + len(self._gates)
            self._gates.append(gate)
        return {self._known[key]: ONE}

    def minimum(self, forms: Iterable[Form]) -> Form:
        return scale(self.maximum(scale(form, -ONE) for form in forms), -ONE)

    def function(self, outputs: Sequence[Form]) -> Function:
        """Without the gates that no output depends on."""
        d = len(self.variables)
        used = {node for form in outputs for node in form}
        for node, gate in reversed(list(enumerate(self._gates, d))):
            if node in used:
                used.update(*gate)
        kept = sorted(node for node in used if node >= d)
        place = {node: index for index, node in enumerate(kept, d)}
        gates = tuple(moved(self._gates[node - d], place) for node in kept)
        return Function(self.variables, gates, moved(outputs, place), self._has_lost_brackets)

    def _arguments_of(self, form: Form) -> tuple[Form, ...]:
        """Forms whose maximum it is: a gate's arguments if it is just a small gate, else itself."""
        d = len(self.variables)
        if len(form) == 1 and not self._as_written:
            ((node, coefficient),) = form.items()
            if node >= d and coefficient == 1 and len(self._gates[node - d]) < _MERGED_BELOW:
                self._has_lost_brackets = True
                return self._gates[node - d]
        return (form,)


def _highest_of_each_slope(forms: Iterable[Form]) -> tuple[Form, ...]:
    """Of forms that differ only by a constant, only the highest can be the maximum."""
    highest: dict[_FrozenForm, Form] = {}
    for form in forms:
        slope = frozenset((node, c) for node, c in form.items() if node != CONSTANT)
        if slope not in highest or form.get(CONSTANT, 0) > highest[slope].get(CONSTANT, 0):
            highest[slope] = form
    return tuple(highest.values())
