"""relumax stats"""

import csv
import io
import re
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output
from relumax.cli.options import option

if TYPE_CHECKING:
    from relumax.construct.counts import Point, Row


def _range(context: click.Context, option: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    ends = re.split(r"\.{2,3}|[-:]", text)
    if len(ends) != 2:
        raise click.BadParameter(f"{text!r:.40}; write it like 3..250.")
    first, last = (options.Count(1).convert(end, option, context) for end in ends)
    if first > last:
        raise click.BadParameter(f"{first}..{last} is empty; write {last}..{first}.")
    return range(first, last + 1)


@click.command("stats")
@click.argument("file", type=options.PATH, required=False)
@option("--range A..B", "Every n from A to B.", "span", callback=_range)
@option("--n N", "One n, layer by layer.")
@option("--frontier", "With --n: the fewest neurons at each depth.")
@options.planning()
@options.identity
@options.storage
@option("--plot FILE", "Also draw: .png, .svg, .pdf.")
@option("--csv", "Print CSV and nothing else.", "as_csv")
@options.as_json
def command(file: Path | None, span: range | None, n: int | None, **given: Any) -> None:
    """Count layers and neurons, for some n or in a file."""
    by_depth, as_csv, as_json = map(given.pop, ["frontier", "as_csv", "as_json"])
    if [file, span, n].count(None) != 2:
        raise click.UsageError("Give exactly one of FILE, --range A..B and --n N.")
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    if by_depth and (n is None or given["depth"] is not None):
        raise click.UsageError("--frontier covers every depth for one n: give --n and no --depth.")
    from relumax.workflows.counting import counted_file, frontier, stats

    rows: list[Row] = []
    points: list[Point] = []
    with output.progress() as progress:
        if file:
            row, source = counted_file(file, given["plot"])
            rows = [row]
            output.record_reading(source)
        elif n and by_depth:
            del given["depth"], given["dtype"], given["layout"]  # it has every depth, and no file
            points = frontier(n, progress=progress, **given)
        elif subject := span or n:
            rows = stats(subject, progress=progress, **given)
    records = [*map(vars, rows), *map(vars, points)]
    if as_json:
        output.print_json([record | output.record() for record in records])
    elif as_csv:
        _say_csv(records)
    elif points:
        _say_frontier(points)
    else:
        _say_rows(rows, "File's" if file else "Our")
        if span:
            _say_summary(rows)
        else:
            _say_layers(rows[0])
    if given["plot"] and not (as_json or as_csv):
        output.say(f"Wrote {given['plot']}.")


def _say_frontier(points: list["Point"]) -> None:
    from relumax.construct.plan import tree

    baseline = tree(points[0].n)
    common = f"relumax build --n {baseline.n} "
    rows = []
    for point in points:
        estimate = f"{point.estimated_neurons:,} (estimate)"
        neurons = estimate if point.neurons is None else point.neurons
        flags = point.command.removeprefix(common)
        rows.append([point.hidden_layers, neurons, point.weights, flags])
    output.table([">Layers", ">Neurons", "Weights", f"{common}..."], rows)
    size = output.plural(baseline.depth, "layer"), output.plural(baseline.estimate, "neuron")
    output.say(f"A binary tree has {' and '.join(size)}.")


def _say_csv(records: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(records[0])
    for record in records:
        cells = record.values()
        writer.writerow(" ".join(map(str, c)) if isinstance(c, tuple) else c for c in cells)
    click.echo(text.getvalue(), nl=False)


def _say_rows(rows: list["Row"], whose: str) -> None:
    first = rows[0]
    if first.tree_layers is None:  # not max, so there is nothing to compare it with
        columns = [">Inputs", ">Outputs", ">Layers", ">Neurons", "Weights"]
        cells = [[first.n, first.outputs, first.hidden_layers, first.neurons, first.weights]]
    else:
        columns = [">n", ">Tree\nlayers", ">Tree\nneurons", f">{whose}\nlayers"]
        columns += [f">{whose}\nneurons", ">Paper's\ndepth", "Weights", ">Dyadic\nlower bound"]
        cells = list(map(_cells, rows))
    output.table(columns, cells)


def _cells(row: "Row") -> list[Any]:
    ours = ["-", "-"] if row.refused else [row.hidden_layers, row.neurons]
    bounds = [row.paper_depth, row.refused or row.weights, row.dyadic_lower_bound]
    return [row.n, row.tree_layers, row.tree_neurons, *ours, *bounds]


def _say_summary(rows: list["Row"]) -> None:
    def between(values: list[int]) -> str:
        low, high = min(values), max(values)
        return f"{low:,} to {high:,}" if high > low else f"{low:,}"

    summary = []
    for depth in sorted({len(row.widths) for row in rows if not row.refused}):
        alike = [row for row in rows if row.hidden_layers == depth]
        inputs = between([row.n for row in alike])
        neurons = between([sum(row.widths) for row in alike])
        shallower = sum((row.tree_layers or 0) > depth for row in alike)
        summary.append([depth, inputs, neurons, f"{shallower:,} of {len(alike):,}"])
    output.table([">Our layers", ">n", ">Neurons", ">Shallower than the tree"], summary)


def _say_layers(row: "Row") -> None:
    names = [*range(1, len(row.widths) + 1), "output"]
    sizes = zip_longest(names, (*row.widths, row.outputs), row.nonzeros, fillvalue="-")
    output.table([">Layer", ">Width", ">Non-zeros"], sizes)
    if row.skips:
        output.say_skips()
    if row.paper_terms:
        output.say(
            f"As written, the paper's recursion makes {row.paper_terms} terms for max of "
            f"{row.n:,} in {row.paper_depth} layers, before equal ones are merged."
        )
