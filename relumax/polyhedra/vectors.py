"""Exact linear algebra on integer vectors.

The point p is the vector (p, 1) scaled up, and a direction is (r, 0). An affine form is its
gradient and then its constant, so that its value is a dot product.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import lcm

import flint

from relumax.checker import Vector, negated, primitive
from relumax.core.rational import ONE, Q, exact

Flat = tuple[Vector, ...]
"""An affine subspace, as the `null_space` of its equations."""


def whole(numbers: Sequence[Q]) -> Vector:
    """The least positive multiple in integers."""
    unit = lcm(*(number.denominator for number in numbers))
    return primitive([int(number.numerator * (unit // number.denominator)) for number in numbers])


def lifted(point: Iterable[Q | Fraction]) -> Vector:
    return whole([*map(exact, point), ONE])


def coordinates(point: Vector) -> tuple[Q, ...]:
    return tuple(Q(entry, point[-1]) for entry in point[:-1])


def length(vector: Vector) -> int:
    """The sum of the sizes of its entries but the last."""
    return sum(map(abs, vector[:-1]))


def total(vectors: Iterable[Vector]) -> Vector:
    """Of the rays of a face, this lies in its relative interior."""
    return tuple(map(sum, zip(*vectors, strict=True)))


def pivots(rows: Sequence[Sequence[int]]) -> list[int]:
    """The first columns that span all columns."""
    reduced, _, rank = flint.fmpz_mat(list(rows)).rref()
    return [next(i for i, entry in enumerate(row) if entry) for row in reduced.tolist()[:rank]]


def null_space(rows: Sequence[Vector]) -> Flat:
    """A basis of the vectors that are orthogonal to the rows. It depends on their span alone."""
    columns, count = flint.fmpz_mat(list(rows)).nullspace()
    basis = (primitive(list(map(int, column))) for column in columns.transpose().tolist()[:count])
    return tuple(max(vector, negated(vector)) for vector in basis)


def dual_basis(basis: Sequence[Sequence[int]]) -> list[tuple[Q, ...]]:
    """For each vector, the form that is 1 on it and 0 on the others. Raises `ZeroDivisionError`
    if they are dependent."""
    columns = zip(*flint.fmpz_mat(list(basis)).inv().tolist(), strict=True)
    return [tuple(Q(int(entry.p), int(entry.q)) for entry in column) for column in columns]
