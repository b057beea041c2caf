"""How `compile` reports the proved distance of a file or a network from its source."""

from relumax.cli import output, proofs
from relumax.workflows.distances import BoxDistance, Distance

_OVERFLOW = "may have values beyond float64, so its error has no bound"


def say(report: Distance, variables: tuple[str, ...]) -> None:
    output.record(distance_bound=proofs.json_bound(report.bound))
    if isinstance(report, BoxDistance):
        output.record(box=report.box)
        if report.bound != 0:
            _say_on_box("the box", report, variables)
        return
    output.record(
        regions=len(report.fit.law.cells),
        route=report.fit.route,
        tolerance=output.json_float(report.tolerance),
        exact_distance=proofs.json_bound(report.fit.distance),
        unbounded_region=report.unbounded_region,
    )
    subject = "the rounded file" if report.is_rounded else "the network"
    lead = f"On its {output.plural(len(report.fit.law.cells), 'region')}, {subject}"
    if report.bound == 0:
        output.say(f"{lead} equals the law exactly.")
    elif report.bound is not None:
        output.say(f"{lead} is within {proofs.rounded_up(report.bound)} of the law (proved).")
        if report.bound > report.tolerance > 0:
            output.warn("That is more than the tolerance.")
    elif report.unbounded_region is None:
        output.warn(f"{lead} {_OVERFLOW}.")
    else:
        cause = "the file is rounded, so its distance from the law may grow without bound"
        if report.fit.distance is None:
            cause = "its slope is not exactly the network's, so no bound on their distance exists"
        output.warn(f"Region {report.unbounded_region} is unbounded, and {cause}.")
    if report.on_box:
        bound = proofs.json_bound(report.on_box.bound)
        output.record(box=report.on_box.box, box_distance_bound=bound)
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
    output.warn(f"On {where} {box}, it {finding}. --box sets another.")
