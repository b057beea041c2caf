"""Equation (2) of arXiv:2505.14338, the maximum of five in two layers:

    max(x1, ..., x5) = (P1 + P2 + P3 + P4 + Q - R13 - R14 - R23 - R24) / 2

Whatever builds, prints, draws or recognises the nine terms takes them from here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product

from relumax.core.rational import HALF, Form, combine

Sum = tuple[int, ...]
"""A sum of inputs, by their numbers from 1: (1, 2) is x1 + x2, and (3,) is x3."""


@dataclass(frozen=True)
class PaperTerm:
    """max(2 x5, plain, the sum of the maxima)."""

    name: str
    sign: int
    plain: Sum | None
    maxima: tuple[tuple[Sum, Sum], ...]
    """Each is of two arguments, so that one layer computes them all."""

    @property
    def pieces(self) -> list[Sum]:
        """The term is the maximum of 2 x5 and of these sums of two inputs."""
        spread = [tuple(chain(*choice)) for choice in product(*self.maxima)]
        return [self.plain, *spread] if self.plain else spread

    def halved_pieces(self, x: Sequence[Form]) -> list[Form]:
        """At the forms x = [x1, x2, x3, x4]. The maximum of x and of any others is the sum, over
        the nine terms, of sign * max(these, the others)."""
        return [halved(piece, x) for piece in self.pieces]

    @property
    def text(self) -> str:
        """As an expression, nested as the paper's two layers are."""
        first = f"max(2 x5, {_text(self.plain)})" if self.plain else "2 x5"
        second = " + ".join(f"max({_text(a)}, {_text(b)})" for a, b in self.maxima)
        return f"max({first}, {second})"


def halved(inputs: Sum, x: Sequence[Form]) -> Form:
    """Half the sum, at the forms x = [x1, x2, x3, x4]."""
    return combine((x[i - 1], HALF) for i in inputs)


def _text(inputs: Sum) -> str:
    return " + ".join(f"x{i}" for i in inputs)


HALVES = (1, 2), (3, 4)
TERMS = (
    PaperTerm("P1", +1, (1, 2), (((1,), (3,)), ((1,), (4,)))),
    PaperTerm("P2", +1, (1, 2), (((2,), (3,)), ((2,), (4,)))),
    PaperTerm("P3", +1, (3, 4), (((3,), (1,)), ((3,), (2,)))),
    PaperTerm("P4", +1, (3, 4), (((4,), (1,)), ((4,), (2,)))),
    PaperTerm("Q", +1, None, (HALVES,)),
    PaperTerm("R13", -1, (1, 3), (HALVES,)),
    PaperTerm("R14", -1, (1, 4), (HALVES,)),
    PaperTerm("R23", -1, (2, 3), (HALVES,)),
    PaperTerm("R24", -1, (2, 4), (HALVES,)),
)
_SIGNED = " ".join(f"{'+' if term.sign > 0 else '-'} {term.text}" for term in TERMS)
EQUATION_2 = f"({_SIGNED.removeprefix('+ ')})/2"
"""The right side, as one expression."""
