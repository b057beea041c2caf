"""Newton polytopes of positively homogeneous functions (Lemma 8)."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from relumax.core.arguments import checked
from relumax.core.errors import InputError, Refusal
from relumax.core.function import Function, as_function
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, Form, add_to, fraction, scale, substitute
from relumax.geometry.polytope import Polytope, hull, hull_of, minkowski, simplex

MAX_MAXIMA = 200  # each costs a convex hull and several Minkowski sums
MAX_LEVEL = 50  # polytopes are walked by recursion, several calls to a level


@dataclass(frozen=True)
class Newton:
    """The function is the support function of Q less that of P."""

    p: Polytope
    q: Polytope
    terms: tuple[tuple[Fraction, Polytope], ...]
    """Q sums the positive multiples, and a point; P the negative ones."""

    @cached_property
    def polytope(self) -> Polytope | None:
        """The X with X + P = Q, which exists just when the function is convex."""
        if self.p.kind == "point":
            return self.q + -1 * self.p
        # Each vertex of X + P is a vertex of X plus that of P in the same direction.
        corners = set()
        for vertex in self.q.vertices:
            partner = self.p.face(self.q.convex.exposing([vertex])).vertices[0]
            corners.add(tuple(a - b for a, b in zip(vertex, partner, strict=True)))
        candidate = hull_of(hull_of(corners).vertices)
        # With P as one hull, the sum is not formed again one summand at a time.
        return candidate if candidate + hull_of(self.p.vertices) == self.q else None


@checked
def newton(source: Function | Network | str, points: Sequence[Polytope] | None = None) -> Newton:
    """Variable i stands for the i-th of the `points`, by default the i-th unit vector.

    A sum of convex functions has the Minkowski sum of their polytopes, and a maximum has the hull
    (Lemma 8). Each gate is first made convex by adding its lift; see `Function.lift`.
    """
    function = as_function(source)
    _check(function)
    d = function.dimension
    parts = dict(enumerate(points or simplex(d - 1).parts or [simplex(0)]))
    origin = 0 * parts[0]
    in_parts: dict[int, Form] = {node: {node: ONE} for node in range(d)}

    def summed(form: Form) -> Polytope:
        scaled = (parts[node] if c == 1 else c * parts[node] for node, c in form.items())
        return minkowski([origin, *scaled])

    for node, gate in enumerate(function.gates, d):
        lift = function.lift(node, in_parts)
        arguments = [substitute(form, in_parts) for form in gate]
        for argument in arguments:
            add_to(argument, lift)
        parts[node] = hull(*map(summed, arguments))
        in_parts[node] = {node: ONE, **scale(lift, -ONE)}
        if parts[node].level > MAX_LEVEL:
            raise Refusal("too large", f"its level is over {MAX_LEVEL}", "Use a shallower one.")
    total = substitute(function.outputs[0], in_parts)
    negative = {node: -c for node, c in total.items() if node >= d and c < 0}
    terms = tuple((fraction(c), parts[node]) for node, c in sorted(total.items()) if node >= d)
    add_to(total, negative)
    return Newton(p=summed(negative), q=summed(total), terms=terms)


def _check(function: Function) -> None:
    if len(function.outputs) != 1:
        raise InputError(f"it has {len(function.outputs)} outputs; give one function.")
    if any(CONSTANT in form for forms in (*function.gates, function.outputs) for form in forms):
        raise InputError(
            "it has a constant or a bias, and only homogeneous functions have a polytope.\n"
            "Multiply each constant by a new variable."
        )
    if len(function.gates) > MAX_MAXIMA:
        cause = f"it has {len(function.gates):,} maxima, over the limit of {MAX_MAXIMA}"
        raise Refusal("too large", cause, "Use a smaller function.")
