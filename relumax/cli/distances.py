"""How `compile` reports the proved distance of a file or a network from its source."""

from typing import Any

from relumax.cli import output, proofs
from relumax.workflows.distances import BoxDistance, Distance, LawDistance


def as_json(report: Distance) -> dict[str, Any]:
    if isinstance(report, BoxDistance):
        return _box_json(report, "distance_bound")
    found: dict[str, Any] = {
        "regions": len(report.fit.law.cells),
        "route": report.fit.route,
        "tolerance": proofs.json_float(report.tolerance),
        "exact_distance": proofs.json_bound(report.fit.distance),
        "distance_bound": proofs.json_bound(report.bound),
        "unbounded_region": report.unbounded_region,
    }
    return found | (_box_json(report.on_box, "box_distance_bound") if report.on_box else {})


def _box_json(report: BoxDistance, key: str) -> dict[str, Any]:
    return {"box": proofs.as_json(report.box), key: proofs.json_bound(report.bound)}


def say(report: Distance, variables: tuple[str, ...]) -> None:
    if isinstance(report, LawDistance):
        _say_of_law(report)
    elif report.bound != 0:
        finding = "values may be beyond float64, so the file's error has no bound"
        if report.bound is not None:
            finding = f"the file is off by at most {proofs.rounded_up(report.bound)}"
        box = proofs.box_text(variables, report.box)
        output.say(f"On the box {box}, {finding}. --box sets another.", colour="yellow")


def _say_of_law(report: LawDistance) -> None:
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
