"""Reports: text that stays text, tables for 80 columns, JSON, and progress on a terminal.

A command tells each fact twice, side by side: by `say` in words, and by `record` under its keys.
--json decides which of the two is printed.
"""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from fractions import Fraction
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options
from relumax.core.progress import Progress, silent

if TYPE_CHECKING:
    from relumax.core.closeness import AsRun
    from relumax.core.identity import Identity
    from relumax.formats.storage import Written
    from relumax.sources import Source

PIPE_WIDTH = 80  # columns, where there is no terminal to ask
_LARGEST_FLOAT = 1e308  # just inside float64, so that converting cannot overflow
_LISTED_INPUTS = 1000  # an image would bury the rest of the report


def reports(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Gives a command --json, which prints what it has recorded."""

    @options.as_json
    @wraps(command)
    def run(as_json: bool, **given: Any) -> int | None:
        status = command(**given)
        if as_json:
            print_json(record())
        return status

    return run


def is_json() -> bool:
    return bool(click.get_current_context().params["as_json"])


def record(**keys: Any) -> dict[str, Any]:
    """Gives all that has been recorded."""
    report: dict[str, Any] = click.get_current_context().meta.setdefault("report", {})
    report.update(keys)
    return report


def members(value: object, names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names.split()}


def print_json(document: Any) -> None:
    click.echo(json.dumps(_plain(document), indent=1, allow_nan=False))


def _plain(value: Any) -> Any:
    """A dataclass is its fields, and a fraction is its exact text."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return json_float(value)
    if isinstance(value, Fraction):
        return exact_text(value)
    return str(value) if isinstance(value, Path) else value


def json_float(value: Fraction | float) -> float | None:
    """None where JSON has no number for it."""
    return float(value) if -_LARGEST_FLOAT < value < _LARGEST_FLOAT else None


def exact_text(value: Fraction) -> str:
    from relumax.core.rational import exact

    return str(exact(value))  # Python's own integers refuse to print thousands of digits


def show(text: str, colour: str | None = None) -> None:
    """Lines just as they are."""
    if not is_json():
        click.secho(text, fg=colour)


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH


def say(text: str = "", indent: str = "", colour: str | None = None) -> None:
    """A paragraph, wrapped; lines after the first get `indent` as well as its own."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    lead = text[: len(text) - len(text.lstrip())]
    lines = textwrap.fill(
        text,
        width(),
        subsequent_indent=lead + indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    show(lines, colour)


def warn(text: str, indent: str = "") -> None:
    say(text, indent, "yellow")


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A heading that starts with ">" is right-aligned. An empty line follows the table."""
    if is_json():  # rich is slow to load, and to lay out thousands of rows
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        right = heading.startswith(">")
        grid.add_column(heading.lstrip(">"), justify="right" if right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    console = Console(width=width(), markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(grid)
    show("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


@contextmanager
def progress() -> Iterator[Progress]:
    """A spinner on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield lambda doing: status.update(Text(doing))


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def size_json(inputs: int, widths: Sequence[int]) -> dict[str, Any]:
    return {"n": inputs, "hidden_layers": len(widths), "neurons": sum(widths), "widths": widths}


def say_size(lead: str, inputs: int, widths: Sequence[int]) -> None:
    record(**size_json(inputs, widths))
    counts = plural(len(widths), "hidden layer"), plural(sum(widths), "neuron")
    line = f"{lead}{plural(inputs, 'input')}, {', '.join(counts)}"
    listed = " + ".join(f"{size:,}" for size in widths)
    if len(widths) > 1 and len(f"{line} ({listed})") <= width():
        say(f"{line} ({listed})")
        return
    say(line, "  ")
    if len(widths) > 1:
        say(f"  widths: {listed}", "  ")


def record_reading(*sources: "Source") -> list[str]:
    """How one source was read, or the two of a claim; also as lines. Every command has the keys."""
    tables = [source for source in sources if source.table_reading]
    lines = [f"{t.path}: {t.table_reading}" if tables[1:] else str(t.table_reading) for t in tables]
    notes = [note for source in sources for note in source.notes]
    record(variables=sources[0].variables, table_reading=" ".join(lines) or None)
    record(reading_notes=notes)
    return lines + notes


def say_reading(*sources: "Source") -> None:
    say_variables(sources[0].variables)
    for line in record_reading(*sources):
        say(line, "  ")


def say_variables(variables: Sequence[str]) -> None:
    from relumax.core.notation import default_names

    first, last = variables[:2], variables[-1]
    if len(variables) > 2 * len(first) + 1 and variables == default_names(len(variables)):
        variables = [*first, "...", last]
    say(f"Inputs, in order: {', '.join(variables)}", "  ")


def say_written(path: Path | None, written: "Written | None", has_roots: bool = False) -> None:
    if path is None or written is None:
        say("No network was written; add --out net.onnx.")
        return
    size, rounding = path.stat().st_size, written.rounding
    record(
        file=path,
        bytes=size,
        companions=[path.with_name(name) for name in written.companions],
        **members(written, "dtype layout notes"),
        nonzeros=written.network.nonzeros,
        exact=rounding is None,
        rounded_numbers=rounding.count if rounding else 0,
        largest_relative_rounding=rounding.largest if rounding else 0,
    )
    amount = f"{size / 1e6:,.1f} MB" if size >= 10**6 else f"{size / 1e3:.1f} kB"
    details = ", ".join(filter(None, [written.layout, written.dtype, amount]))
    beside = f", and beside it {', '.join(written.companions)}" if written.companions else ""
    holds = " It holds the rounded roots." if has_roots else " Every stored number is exact."
    say(f"Wrote {path} ({details}){beside}.{'' if rounding or written.is_picture else holds}")
    if rounding:
        warn(
            f"Rounded: {plural(rounding.count, 'number')} did not fit {written.dtype}, by a "
            f"relative {rounding.largest:.1e} at most. A .json file stays exact."
        )
    for note in written.notes:
        warn(note)


def say_as_run(run: "AsRun | None") -> None:
    """None where no float file was run."""
    record(as_run=None)
    if run:
        listed = run.worst_input if len(run.row) <= _LISTED_INPUTS else None
        record(as_run=members(run, "error spread limit") | {"worst_input": listed})
        say(
            f"As run, it is off by {run.error:.2g} on a spread of {run.spread:.3g} (tested; "
            f"{run.dtype} may be off by {run.limit:g} of the spread)."
        )


def say_skips() -> None:
    say("It has skip connections: depth is the longest path, and `export` turns them into carries.")


def identity_json(identity: "Identity") -> dict[str, Any]:
    return {
        "n": identity.n,
        "hinges": identity.hinge_count,
        "orbits": len(identity.orbits),
        "pairs": identity.comparisons,
        "weights": "dyadic" if identity.dyadic else "rational",
        "source": identity.source,
    }


def identity_text(identity: "Identity") -> str:
    hinges = plural(identity.hinge_count, "hinge")
    if len(identity.orbits) < identity.hinge_count:
        hinges += f" in {plural(len(identity.orbits), 'orbit')},"
    pairs = plural(identity.comparisons, "pair")
    ring = identity_json(identity)["weights"]
    return f"An identity for max of {identity.n}: {hinges} on {pairs}, {ring} weights"
