"""An exact sparse affine map."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relumax.core.errors import InputError
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, exact

Array = NDArray[Any]

_NO_CODE = -1
"""In place of a code, for an entry that is zero and so is not stored."""


def objects(items: Iterable[Any]) -> Array:
    """A one-dimensional array of Python objects."""
    return np.fromiter(items, dtype=object)


def tabulate(numbers: Array) -> tuple[Array, list[Q]]:
    """Flat (codes, values) with values[codes[i]] exactly the i-th of `numbers`."""
    if numbers.dtype != object:
        distinct, codes = np.unique(numbers.ravel(), return_inverse=True)
        return codes, [exact(number) for number in distinct.tolist()]
    table: dict[Any, int] = {}
    coded = [table.setdefault(number, len(table)) for number in numbers.ravel().tolist()]
    return np.array(coded, dtype=np.int64), [exact(number) for number in table]


def _add_up(places: Array, codes: Array, values: Sequence[Q]) -> tuple[Array, Array, Sequence[Q]]:
    """The same entries sorted by place, with those in one place replaced by their sum."""
    if (places[1:] > places[:-1]).all():  # as they often come, and sorting millions is slow
        return places, codes, values
    order = np.argsort(places, kind="stable")
    places = places[order]
    codes = codes[order].astype(np.int64)
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    if len(firsts) == len(places):
        return places, codes, values
    # Exact arithmetic is slow, so it is done only where a place has several entries.
    counts = np.diff(firsts, append=len(places))
    crowded = counts > 1
    summands = objects(values)[codes[np.repeat(crowded, counts)]]
    sum_codes, sums = tabulate(np.add.reduceat(summands, _run_starts(counts[crowded])))
    codes = codes[firsts]
    codes[crowded] = sum_codes + len(values)
    return places[firsts], codes, [*values, *sums]


def _recode(codes: Array, values: Sequence[Q]) -> tuple[Array, tuple[Q, ...]]:
    """Codes into the distinct non-zero values in use, sorted, so that equal maps look alike."""
    used = np.flatnonzero(np.bincount(codes, minlength=len(values)))
    distinct = sorted({values[code] for code in used.tolist()} - {ZERO})
    position = {value: code for code, value in enumerate(distinct)}
    new_codes = np.array([position.get(value, _NO_CODE) for value in values], dtype=np.int32)
    return new_codes[codes], tuple(distinct)


def _run_starts(lengths: Array) -> Array:
    """Where each run begins when runs of these lengths are laid end to end."""
    starts: Array = np.cumsum(lengths) - lengths
    return starts


@dataclass(frozen=True, eq=False, repr=False)
class Affine:
    """x -> Wx + b with rational entries, in compressed sparse rows.

    Entry k lies in column `columns[k]`, where -1 is the bias, and equals `values[codes[k]]`. A
    network of millions of entries has a handful of distinct values, so whole maps move at numpy's
    speed while every number stays exact. Make one with `from_dense` or `from_rows`.
    """

    inputs: int
    starts: Array
    columns: Array
    codes: Array
    values: tuple[Q, ...]

    @staticmethod
    def from_dense(weights: ArrayLike, bias: ArrayLike | None = None) -> Affine:
        """From a matrix with one row per output. Floats are taken at their exact value."""
        matrix = np.asarray(weights)
        offsets = np.zeros(matrix.shape[:1], dtype=int) if bias is None else np.asarray(bias)
        if matrix.ndim != 2 or offsets.shape != matrix.shape[:1]:
            raise InputError(
                f"weights of shape {matrix.shape} and a bias of shape {offsets.shape} do not fit; "
                "give [outputs, inputs] and [outputs]."
            )
        rows, columns = np.nonzero(matrix != 0)
        codes, values = tabulate(matrix[rows, columns])
        bias_codes, bias_values = tabulate(offsets)
        return Affine.from_entries(
            (matrix.shape[0], matrix.shape[1]),
            np.concatenate([rows, np.arange(len(offsets))]),
            np.concatenate([columns, np.full(len(offsets), CONSTANT)]),
            np.concatenate([codes, bias_codes + len(values)]),
            values + bias_values,
        )

    @staticmethod
    def from_rows(inputs: int, rows: Sequence[Mapping[int, Any]]) -> Affine:
        """From one {column: number} per output; column -1 is the bias."""
        columns = np.fromiter((column for row in rows for column in row), dtype=np.int64)
        if len(columns) and not CONSTANT <= columns.min() <= columns.max() < inputs:
            raise InputError(f"a row reads a column outside 0..{inputs - 1}; check its indices.")
        codes, values = tabulate(objects(value for row in rows for value in row.values()))
        owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        return Affine.from_entries((len(rows), inputs), owners, columns, codes, values)

    @staticmethod
    def from_entries(
        shape: tuple[int, int], rows: Array, columns: Array, codes: Array, values: Sequence[Q]
    ) -> Affine:
        """From entries in any order; those in the same place add up."""
        outputs, inputs = shape
        # Places number the cells of [b | W] row by row, so the bias comes first in its row.
        row_length = inputs + 1
        places = rows.astype(np.int64) * row_length + columns + 1
        places, codes, values = _add_up(places, codes, values)
        codes, distinct = _recode(codes, values)
        nonzero = codes != _NO_CODE
        rows, cells = np.divmod(places[nonzero], row_length)
        return Affine(
            inputs=inputs,
            starts=np.searchsorted(rows, np.arange(outputs + 1)),
            columns=(cells - 1).astype(np.int32),
            codes=codes[nonzero],
            values=distinct,
        )

    @staticmethod
    def diagonal(entries: Sequence[Q]) -> Affine:
        places = np.arange(len(entries))
        shape = (len(entries), len(entries))
        return Affine.from_entries(shape, places, places, *tabulate(objects(entries)))

    @staticmethod
    def side_by_side(blocks: Sequence[tuple[Affine, int]]) -> Affine:
        """The block-diagonal map with the given number of copies of each block."""
        rows, columns, codes = [], [], []
        values: list[Q] = []
        outputs = inputs = 0
        for block, copies in blocks:
            copy = np.arange(copies)[:, None]
            rows.append((outputs + copy * block.outputs + block.owners).ravel())
            shifted = inputs + copy * block.inputs + block.columns
            columns.append(np.where(block.columns == CONSTANT, CONSTANT, shifted).ravel())
            codes.append(np.tile(block.codes + len(values), copies))
            values += block.values
            outputs += copies * block.outputs
            inputs += copies * block.inputs
        return Affine.from_entries(
            (outputs, inputs),
            np.concatenate(rows),
            np.concatenate(columns),
            np.concatenate(codes),
            values,
        )

    @property
    def outputs(self) -> int:
        return len(self.starts) - 1

    @property
    def nonzeros(self) -> int:
        return len(self.columns)

    @property
    def has_bias(self) -> bool:
        return bool((self.columns == CONSTANT).any())

    @property
    def owners(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(self.outputs), np.diff(self.starts))

    def __repr__(self) -> str:
        return f"<Affine {self.inputs} -> {self.outputs}, {self.nonzeros} non-zeros>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Affine)
            and (self.inputs, self.values) == (other.inputs, other.values)
            and np.array_equal(self.starts, other.starts)
            and np.array_equal(self.columns, other.columns)
            and np.array_equal(self.codes, other.codes)
        )

    def rows(self) -> Iterator[Form]:
        """One {column: number} per output; column -1 is the bias."""
        columns = self.columns.tolist()
        entries = objects(self.values)[self.codes].tolist()
        for start, end in pairwise(self.starts.tolist()):
            yield dict(zip(columns[start:end], entries[start:end], strict=True))

    def with_values(self, values: Sequence[Q]) -> Affine:
        """The same pattern with each distinct value replaced."""
        shape = (self.outputs, self.inputs)
        return Affine.from_entries(shape, self.owners, self.columns, self.codes, values)

    def product_size(self, inner: Affine) -> int:
        """An upper bound on the non-zeros of `self @ inner`, and the work to compute it."""
        return int(inner._row_lengths()[self.columns].sum())

    def _row_lengths(self) -> Array:
        """With one more row, found at index CONSTANT, whose one entry passes the constant 1 on."""
        return np.append(np.diff(self.starts), 1)

    def __matmul__(self, inner: Affine) -> Affine:
        """The map x -> self(inner(x)).

        Our entry in column j multiplies each entry in row j of `inner`. All those products are
        listed, and `from_entries` adds them up.
        """
        inner_values = (*inner.values, ONE)
        inner_codes = np.append(inner.codes, len(inner.values))
        inner_columns = np.append(inner.columns, CONSTANT)

        lengths = inner._row_lengths()[self.columns]
        shifts = np.repeat(inner.starts[self.columns] - _run_starts(lengths), lengths)
        inner_entries = shifts + np.arange(len(shifts))

        # A product is known by its two codes, so each distinct one is multiplied only once.
        both_codes = np.repeat(self.codes.astype(np.int64), lengths) * len(inner_values)
        both_codes += inner_codes[inner_entries]
        distinct, codes = np.unique(both_codes, return_inverse=True)
        left, right = np.divmod(distinct, len(inner_values))
        products = objects(self.values)[left] * objects(inner_values)[right]
        return Affine.from_entries(
            (self.outputs, inner.inputs),
            np.repeat(self.owners, lengths),
            inner_columns[inner_entries],
            codes,
            products.tolist(),
        )

    def apply_exact(self, point: Array) -> Array:
        """The image of one point, both as arrays of exact numbers."""
        with_constant = np.append(point, objects([ONE]))
        sums = np.full(self.outputs, ZERO, dtype=object)
        np.add.at(sums, self.owners, objects(self.values)[self.codes] * with_constant[self.columns])
        return sums

    def floats(self) -> Array:
        """Each entry as the nearest float64."""
        try:
            return np.array([float(value) for value in self.values])[self.codes]
        except OverflowError:
            raise InputError("a weight is beyond float64; rescale the network.") from None

    def dense(self) -> tuple[Array, Array]:
        """(W, b) in float64."""
        matrix = np.zeros((self.outputs, self.inputs + 1))
        matrix[self.owners, self.columns] = self.floats()
        return matrix[:, :-1], matrix[:, -1]

    def sparse(self) -> tuple[Any, Array]:
        """(W, b) in float64, with W a scipy sparse array."""
        from scipy.sparse import csr_array

        places = self.owners, self.columns + 1  # of [b | W]
        matrix = csr_array((self.floats(), places), (self.outputs, self.inputs + 1))
        return matrix[:, 1:], matrix[:, [0]].toarray().ravel()
