"""Proved bounds on how far a compiled file is from its source, in real arithmetic."""

from dataclasses import dataclass
from fractions import Fraction

from relumax.compiling.laws import Fit
from relumax.core.domain import Domain
from relumax.core.network import Network
from relumax.core.rational import fraction
from relumax.formats.storage import Written
from relumax.polyhedra.vectors import coordinates
from relumax.proving.bounding import Overflow, quick_distance

Ends = list[tuple[Fraction, Fraction]]


@dataclass(frozen=True)
class BoxDistance:
    box: Ends
    bound: Fraction | None
    """None if values on the box are beyond float64."""


@dataclass(frozen=True)
class LawDistance:
    fit: Fit
    tolerance: Fraction
    is_rounded: bool
    bound: Fraction | None
    """On the distance over the whole domain, the file's rounding included."""
    unbounded_region: int | None
    """The one that leaves no bound."""
    on_box: BoxDistance | None
    """Only if the whole domain has no bound within the tolerance."""


Distance = BoxDistance | LawDistance


def from_network(network: Network, written: Written, box: Domain) -> BoxDistance:
    return BoxDistance(_ends(box), _with_rounding(Fraction(0), network, written, box))


def from_law(fit: Fit, tolerance: Fraction, written: Written | None, box: Domain) -> LawDistance:
    """Of the file, if there is one, and else of the exact network."""
    is_rounded = bool(written and written.rounding)
    bound, region = fit.distance, None
    if bound is None:
        region = fit.farthest.region
    elif is_rounded:
        region = next((tile.region for tile in fit.tiles if not tile.is_bounded), None)
        if region is None:
            corners = {coordinates(ray) for tile in fit.tiles for ray in tile.cone.rays}
            axes = zip(*corners, strict=True)
            around = Domain.box([(min(axis), max(axis)) for axis in axes], fit.law.inputs)
            bound = _with_rounding(bound, fit.network, written, around)
        else:
            bound = None

    on_box = None
    if bound is None or (fit.distance or 0) > tolerance:
        ends = _ends(box)
        on_box = BoxDistance(ends, _with_rounding(fit.distance_on(ends), fit.network, written, box))
    return LawDistance(fit, tolerance, is_rounded, bound, region, on_box)


def _with_rounding(
    distance: Fraction, network: Network, written: Written | None, box: Domain
) -> Fraction | None:
    if written is None or not written.rounding:
        return distance
    try:
        return distance + fraction(quick_distance(network, written.network, box))
    except Overflow:
        return None


def _ends(box: Domain) -> Ends:
    return [(fraction(low), fraction(high)) for low, high in zip(box.low, box.high, strict=True)]
