"""What `compile` reports of a law: how far the network is from it."""

from fractions import Fraction
from math import inf, nextafter
from typing import Any

from relumax.cli import output, proofs
from relumax.workflows.distances import LawDistance


def as_json(report: LawDistance) -> dict[str, Any]:
    found: dict[str, Any] = {
        "regions": len(report.fit.law.cells),
        "route": report.fit.route,
        "tolerance": proofs.json_float(report.tolerance),
        "exact_distance": _float_above(report.fit.distance),
        "distance_bound": _float_above(report.bound),
        "unbounded_region": report.unbounded_region,
    }
    if report.on_box:
        found["box"] = [list(map(proofs.exact_text, ends)) for ends in report.on_box.box]
        found["box_distance_bound"] = _float_above(report.on_box.bound)
    return found


def say(report: LawDistance) -> None:
    subject = "the rounded file" if report.is_rounded else "the network"
    regions = output.plural(len(report.fit.law.cells), "region")
    if report.bound == 0:
        output.say(f"On its {regions}, {subject} equals the law exactly.")
    elif report.bound is None:
        output.say(_why_no_bound(report), colour="yellow")
    else:
        bound = proofs.rounded_up(report.bound)
        text = f"On its {regions}, {subject} is within {bound} of the law (proved)."
        if report.bound > report.tolerance > 0:
            output.say(f"{text} That is more than the tolerance.", colour="yellow")
        else:
            output.say(text)
    if report.on_box and report.on_box.bound is not None:
        box = proofs.box_text(report.fit.law.variables, report.on_box.box)
        bound = proofs.rounded_up(report.on_box.bound)
        output.say(f"On their part in the box {box}, it is within {bound}. --box sets another.")
    output.say(
        "Outside the regions it goes on piecewise linearly: it may pass the law's limits, "
        "and gives no sign that the input is outside."
    )


def _why_no_bound(report: LawDistance) -> str:
    region = report.unbounded_region
    if region is None:
        return "Values may be beyond float64, so the file's distance from the law has no bound."
    if report.fit.distance is None:
        return (
            f"Region {region} is unbounded, and the network's slope there is not exactly the "
            "law's, so no bound on their distance exists."
        )
    return (
        f"Region {region} is unbounded and the file is rounded, so its distance from the law "
        "may grow without bound."
    )


def _float_above(bound: Fraction | None) -> float | None:
    nearest = None if bound is None else proofs.json_float(bound)
    if bound is None or nearest is None:
        return None
    return nearest if nearest >= bound else nextafter(nearest, inf)
