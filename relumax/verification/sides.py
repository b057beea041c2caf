"""Lined-up sources as the two sides of a claim."""

from collections.abc import Sequence
from dataclasses import replace

from relumax.core.domain import Domain
from relumax.core.equality import (
    Counterexample,
    Equality,
    Side,
    Values,
    farthest_values,
    output_count,
)
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.rational import Q
from relumax.formats.onnx.optimiser import what_it_changes
from relumax.proving.identities import value_at
from relumax.sources import Source

Meaning = Side | Law | Identity

ANY_MARGIN = Q(2) ** 2000
"""Beyond every float, for a claim whose distance is to be found and not checked."""


def sides_of(sources: Sequence[Source], domain: Domain | None = None) -> list[Meaning]:
    """An identity stays one where its own proof applies: against max, on all inputs."""
    variables = sources[0].variables
    maximum = Source(replace(Function.maximum(len(variables)), variables=variables), variables)
    pair = [*sources, maximum][:2]
    sides = [source.meaning for source in pair]
    if all(isinstance(side, Law) for side in sides):
        raise InputError(
            "both sides are given by regions or points.\n"
            "Compile one to an exact .json network, and give that."
        )
    if domain or not any(map(_is_maximum, sides)):
        sides = [s.function if isinstance(s.meaning, Identity) else s.meaning for s in pair]
    left, right = map(output_count, sides)
    if left != right and len(sources) == 1:
        raise InputError(
            f"it has {left:,} outputs, and max has one.\n"
            "Name the function that it should compute: as a right side, or with --against."
        )
    if left != right:
        raise InputError(
            f"the sides have {left:,} and {right:,} outputs.\n"
            "Give them as many; in an expression, ; separates them."
        )
    return sides


def claim_about(
    sources: Sequence[Source], domain: Domain | None, margin: Q, as_run: bool
) -> tuple[Equality, bool]:
    """And whether its sides have changed places."""
    sides = sides_of(sources, domain)
    types: list[str | None] = [None, None]
    # Written out as ReLUs, two models' pools could be bounded only loosely.
    keeps_pools = margin and sum(bool(s.loaded and s.loaded.bends) for s in sources) == 2
    for place, source in enumerate(sources):
        if as_run:
            types[place] = float_type(source)
            _check_runs_as_read(source)
        if (types[place] or keeps_pools) and (computed := as_computed(source)) is not None:
            sides[place] = computed
    if as_run and not any(types):
        raise InputError("--as-run is for files of floats, and these sides are exact.\nDrop it.")
    left, right = sides
    # The strategies look for a law, or else for max, on the right.
    on_cells = any(source.law for source in sources)
    is_swapped = isinstance(left, Law) if on_cells else _is_maximum(left) and not _is_maximum(right)
    if is_swapped:
        left, right, types = right, left, types[::-1]
    assert not isinstance(left, Law) and not isinstance(right, Identity)
    return Equality(left, right, domain, margin, (types[0], types[1])), is_swapped


def _check_runs_as_read(source: Source) -> None:
    if not source.loaded or not source.loaded.onnx:
        return
    if not source.loaded.as_computed:
        raise InputError(
            f"--as-run cannot follow the fixed batch of {source.path}.\n"
            "Export both models with the same batch."
        )
    if change := what_it_changes(source.loaded.onnx.path):
        raise InputError(
            f"{source.path}: onnxruntime's optimiser {change}, so it does not run as it stands.\n"
            "Give --as-run the folded model in floats, as optimized_model_filepath saves it."
        )


def float_type(source: Source) -> str | None:
    """The coarsest in which it runs; None unless it is a file of floats."""
    return source.loaded.arithmetic if source.loaded and source.loaded.dtype else None


def as_computed(source: Source) -> Function | None:
    """An ONNX model with its own operations."""
    if source.loaded and source.loaded.as_computed:
        return replace(source.loaded.as_computed(), variables=source.variables)
    return None


def case_at(left: Meaning, right: Meaning, point: Values) -> Counterexample:
    """Its `actual` is the left side's value."""

    def of(side: Meaning, others: Values) -> Values:
        if isinstance(side, Identity):
            return (value_at(side, point),)
        return farthest_values(side, point, others)

    if isinstance(left, Law):
        known = of(right, ())
        return Counterexample(point, known, of(left, known))
    known = of(left, ())
    return Counterexample(point, of(right, known), known)


def _is_maximum(side: Meaning) -> bool:
    return isinstance(side, Function) and side.is_maximum
