"""How `compile` reports the proved distance of a file or a network from its source."""

from typing import Any

from relumax.cli import output, proofs
from relumax.workflows.distances import BoxDistance, Distance

_OVERFLOW = "may have values beyond float64, so its error has no bound"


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
    if isinstance(report, BoxDistance):
        if report.bound != 0:
            _say_on_box("the box", report, variables)
        return
    subject = "the rounded file" if report.is_rounded else "the network"
    lead = f"On its {output.plural(len(report.fit.law.cells), 'region')}, {subject}"
    if report.bound == 0:
        output.say(f"{lead} equals the law exactly.")
    elif report.bound is not None:
        output.say(f"{lead} is within {proofs.rounded_up(report.bound)} of the law (proved).")
        if report.bound > report.tolerance > 0:
            output.say("That is more than the tolerance.", colour="yellow")
    elif report.unbounded_region is None:
        output.say(f"{lead} {_OVERFLOW}.", colour="yellow")
    else:
        cause = "the file is rounded, so its distance from the law may grow without bound"
        if report.fit.distance is None:
            cause = "its slope is not exactly the network's, so no bound on their distance exists"
        output.say(f"Region {report.unbounded_region} is unbounded, and {cause}.", colour="yellow")
    if report.on_box:
        _say_on_box("their part in the box", report.on_box, variables)
    output.say(
        "Outside the regions it goes on piecewise linearly: it may pass the law's limits, "
        "and gives no sign that the input is outside."
    )


def _say_on_box(where: str, report: BoxDistance, variables: tuple[str, ...]) -> None:
    finding = _OVERFLOW
    if report.bound is not None:
        finding = f"is off by at most {proofs.rounded_up(report.bound)}"
    box = proofs.box_text(variables, report.box)
    output.say(f"On {where} {box}, it {finding}. --box sets another.", colour="yellow")
