"""The paper's own polytopes: the terms of equation (2), and the subdivision of Section 3.3."""

from functools import cache

from relumax.core.arguments import checked
from relumax.core.equation_2 import TERMS
from relumax.core.errors import InputError
from relumax.geometry.convex import MAX_DIMENSION
from relumax.geometry.cover import Subdivision
from relumax.geometry.newton import newton
from relumax.geometry.polytope import Polytope, hull, simplex


def paper_name(polytope: Polytope) -> str | None:
    """The term of equation (2) that has this Newton polytope, or twice it."""
    return _names().get(polytope) if polytope.ambient == 5 else None


@cache
def _names() -> dict[Polytope, str]:
    names = {}
    for term in TERMS:
        polytope = newton(term.text).q
        names[polytope] = term.name
        names[polytope * "1/2"] = term.name
    return names


@checked
def paper_subdivision(dimension: int) -> Subdivision:
    """The four rhombic pyramids in the tetrahedron, each joined to the simplex's other vertices.

    Above dimension 3 that is one use of Claim 5 (Section 3.4).
    """
    if not 3 <= dimension < MAX_DIMENSION:
        raise InputError(f"the dimension is {dimension}; give one from 3 to {MAX_DIMENSION - 1}.")
    x1, x2, x3, x4, *others = simplex(dimension).parts
    half = "1/2"

    def pyramid(a: Polytope, b: Polytope, c: Polytope, d: Polytope) -> Polytope:
        return hull(*others, (a + b) * half, hull(a, c) * half + hull(a, d) * half)

    orders = (x1, x2, x3, x4), (x2, x1, x3, x4), (x3, x4, x1, x2), (x4, x3, x1, x2)
    return Subdivision(dimension, {f"P{k}": pyramid(*order) for k, order in enumerate(orders, 1)})
