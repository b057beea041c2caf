"""A function that is given cell by cell: a control law, a lookup table or a mesh."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from relumax.core.arguments import checked
from relumax.core.errors import InputError
from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT, ONE, ZERO, Form, Q, exact, fraction, scale

# What a solver leaves of the inequality 0 <= 0 is below this. Read exactly, it would cut its region
# in a random direction, or empty it.
_ROUNDED_ZERO = Q(1, 10**12)
# Under these keys MATLAB, MPT and SciPy give further constraints. Other keys are remarks.
_CONSTRAINTS = "Aeq", "Ae", "A_eq", "lb", "ub", "bounds"


@dataclass(frozen=True)
class LawCell:
    """The outputs are these affine forms wherever none of the inequalities is negative."""

    inequalities: tuple[Form, ...]
    outputs: tuple[Form, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Law:
    """Its domain is the union of its cells. The numbers are the user's own, so a solver's cells
    may overlap, leave gaps or jump a little."""

    variables: tuple[str, ...]
    cells: tuple[LawCell, ...]

    @staticmethod
    def from_regions(
        regions: Iterable[Mapping[str, Any]], variables: Sequence[str] | None = None
    ) -> "Law":
        """Each region has the keys A, b, K and k, and means K x + k where A x <= b."""
        if isinstance(regions, str | Mapping) or not isinstance(regions, Iterable):
            raise InputError("the regions are no list; give one, each with A, b, K and k.")
        cells: list[LawCell] = []
        inputs = None
        for number, region in enumerate(regions):
            try:
                cell, inputs = _cell(region, inputs)
                if cells and len(cell.outputs) != len(cells[0].outputs):
                    raise InputError(
                        f'"k" has length {len(cell.outputs)}, and in region 0 '
                        f"{len(cells[0].outputs)}; give each region the same outputs."
                    )
            except InputError as error:
                raise InputError(f"region {number}: {error}") from None
            cells.append(cell)
        if inputs is None:
            raise InputError("there is no region; give at least one.")
        names = default_names(inputs) if variables is None else tuple(variables)
        if len(names) != inputs:
            raise InputError(
                f"{len(names)} variables are named, and it has {inputs}; name them all."
            )
        return Law(names, tuple(cells))

    @property
    def inputs(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return f"<Law of {', '.join(self.variables)}; {len(self.cells):,} cells>"

    @checked
    def evaluate_exact(self, x: Sequence[Any]) -> tuple[Fraction, ...]:
        """By the first cell that holds the point."""
        for values in self.values_at(x):
            return values
        raise InputError("the point lies in no region; give one of the domain.")

    def values_at(self, x: Sequence[Any]) -> Iterator[tuple[Fraction, ...]]:
        """The outputs of each cell that holds the point."""
        if len(x) != self.inputs:
            raise InputError(f"got {len(x)} numbers; give {self.inputs}, one per variable.")
        values = {CONSTANT: ONE, **dict(enumerate(map(exact, x)))}

        def value(form: Form) -> Q:
            return sum((c * values[variable] for variable, c in form.items()), ZERO)

        for cell in self.cells:
            if all(value(inequality) >= 0 for inequality in cell.inequalities):
                yield tuple(fraction(value(output)) for output in cell.outputs)


def _cell(region: Any, inputs: int | None) -> tuple[LawCell, int]:
    """With its number of variables, which must be `inputs` if that is known."""
    if not isinstance(region, Mapping):
        raise InputError("expected the keys A, b, K and k, for K x + k where A x <= b.")
    for key in _CONSTRAINTS:
        if region.get(key) is not None and np.array(region[key], dtype=object).size:
            raise InputError(
                f'"{key}" may limit the region, or be a remark.\n'
                "Write it as rows of A and b, or remove it."
            )
    offsets = _vector(region, "k")
    gains = _matrix(region, "K", len(offsets), "k")
    if not gains or not gains[0]:
        raise InputError('"K" is empty; give it a row for each output.')
    inputs = inputs or len(gains[0])
    limits = _vector(region, "b", may_be_infinite=True)
    normals = _matrix(region, "A", len(limits), "b")
    for key, rows in ("K", gains), ("A", normals):
        if rows and len(rows[0]) != inputs:
            raise InputError(
                f'the rows of "{key}" have length {len(rows[0])}; give {inputs}, one per variable.'
            )
    largest = max((abs(a) for row in normals for a in row), default=ZERO)
    noise = _ROUNDED_ZERO * min(largest, ONE)
    inequalities = (
        scale(_form(row, -b), -ONE)
        for row, b in zip(normals, limits, strict=True)
        if b is not None and max(map(abs, [*row, b])) > noise
    )
    return LawCell(tuple(inequalities), tuple(map(_form, gains, offsets))), inputs


def _form(gradient: list[Q], constant: Q) -> Form:
    return {variable: c for variable, c in (*enumerate(gradient), (CONSTANT, constant)) if c}


def _array(region: Mapping[str, Any], key: str, may_be_infinite: bool = False) -> Any:
    """Of exact numbers, and None for +infinity."""
    if key not in region:
        raise InputError(f'"{key}" is missing; give A, b, K and k, for K x + k where A x <= b.')
    uneven = InputError(f'"{key}" is no vector or matrix; give rows of equal length.')
    try:
        array = np.array(region[key], dtype=object)
    except ValueError:
        raise uneven from None
    if array.ndim > 2:
        raise uneven
    for place, entry in np.ndenumerate(array):
        if isinstance(entry, list | tuple | np.ndarray):
            raise uneven
        if may_be_infinite and entry in (inf, "Infinity"):
            array[place] = None
            continue
        try:
            array[place] = exact(str(entry) if isinstance(entry, bool) else entry)
        except InputError as error:
            raise InputError(f'in "{key}", {error}') from None
    return array


def _vector(region: Mapping[str, Any], key: str, may_be_infinite: bool = False) -> list[Any]:
    """From a list, a column, a row or a lone number."""
    array = _array(region, key, may_be_infinite)
    if array.ndim == 2 and min(array.shape) > 1:
        raise InputError(f'"{key}" is a matrix; give a list or a column.')
    return list(array.flat)


def _matrix(region: Mapping[str, Any], key: str, rows: int, partner: str) -> list[list[Q]]:
    """A flat list is one row or one column, as the length of its partner shows."""
    array = _array(region, key)
    if array.size == 0:
        array = array.reshape(0, 0)
    elif array.ndim < 2:
        array = array.reshape((1, -1) if rows == 1 else (-1, 1))
    if len(array) != rows:
        raise InputError(
            f'"{key}" is {len(array)} by {array.shape[1]}, and "{partner}" has length {rows}; '
            "give one number for each row."
        )
    return [list(row) for row in array]
