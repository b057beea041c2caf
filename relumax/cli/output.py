"""Printing: text that stays text, tables for 80 columns, JSON, and progress on a terminal."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.core.progress import Progress, silent

if TYPE_CHECKING:
    from relumax.core.identity import Identity
    from relumax.formats.storage import Written
    from relumax.sources import Source

PIPE_WIDTH = 80  # columns, where there is no terminal to ask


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
    click.secho(lines, fg=colour)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A heading that starts with ">" is right-aligned."""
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
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=1, allow_nan=False))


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


def say_size(lead: str, inputs: int, widths: Sequence[int]) -> None:
    counts = plural(len(widths), "hidden layer"), plural(sum(widths), "neuron")
    line = f"{lead}{plural(inputs, 'input')}, {', '.join(counts)}"
    listed = " + ".join(f"{size:,}" for size in widths)
    if len(widths) > 1 and len(f"{line} ({listed})") <= width():
        say(f"{line} ({listed})")
        return
    say(line, "  ")
    if len(widths) > 1:
        say(f"  widths: {listed}", "  ")


def reading_json(*sources: "Source") -> dict[str, Any]:
    """How one source was read, or the two of a claim. Every command gives these keys."""
    tables = _table_readings(sources)
    return {
        "variables": sources[0].variables,
        "table_reading": " ".join(tables) or None,
        "reading_notes": [note for source in sources for note in source.notes],
    }


def say_reading(*sources: "Source") -> None:
    say_variables(sources[0].variables)
    for line in [*_table_readings(sources), *(note for each in sources for note in each.notes)]:
        say(line, "  ")


def _table_readings(sources: Sequence["Source"]) -> list[str]:
    tables = [source for source in sources if source.table_reading]
    if len(tables) == 1:
        return [str(tables[0].table_reading)]
    return [f"{table.path}: {table.table_reading}" for table in tables]


def say_variables(variables: Sequence[str]) -> None:
    from relumax.core.notation import default_names

    first, last = variables[:2], variables[-1]
    if len(variables) > 2 * len(first) + 1 and variables == default_names(len(variables)):
        variables = [*first, "...", last]
    say(f"Inputs, in order: {', '.join(variables)}", "  ")


def size_json(inputs: int, widths: Sequence[int]) -> dict[str, Any]:
    return {"n": inputs, "hidden_layers": len(widths), "neurons": sum(widths), "widths": [*widths]}


def written_json(path: Path | None, written: "Written | None") -> dict[str, Any]:
    """Empty if no network was written."""
    if path is None or written is None:
        return {}
    rounding = written.rounding
    return {
        "file": str(path),
        "bytes": path.stat().st_size,
        "companions": [str(path.with_name(name)) for name in written.companions],
        "dtype": written.dtype,
        "layout": written.layout,
        "nonzeros": written.network.nonzeros,
        "exact": rounding is None,
        "rounded_numbers": rounding.count if rounding else 0,
        "largest_relative_rounding": rounding.largest if rounding else 0,
        "notes": list(written.notes),
    }


def say_saved(path: Path | None, written: "Written | None", example: str) -> None:
    if path and written:
        say_written(path, written)
    else:
        say(f"No network was written; add --out {example}.")


def say_written(path: Path, written: "Written", was_read_exactly: bool = True) -> None:
    size = path.stat().st_size
    amount = f"{size / 1e6:,.1f} MB" if size >= 10**6 else f"{size / 1e3:.1f} kB"
    details = ", ".join(filter(None, [written.layout, written.dtype, amount]))
    beside = f", and beside it {', '.join(written.companions)}" if written.companions else ""
    wrote = f"Wrote {path} ({details}){beside}."
    if written.rounding:
        say(wrote)
        say(
            f"Rounded: {plural(written.rounding.count, 'number')} did not fit {written.dtype}, by "
            f"a relative {written.rounding.largest:.1e} at most. A .json file stays exact.",
            colour="yellow",
        )
    else:
        holds = (
            "Every stored number is exact." if was_read_exactly else "It holds the rounded roots."
        )
        say(wrote if written.is_picture else f"{wrote} {holds}")
    for note in written.notes:
        say(note, colour="yellow")


def say_skips() -> None:
    say("It has skip connections: depth is the longest path, and `export` turns them into carries.")


def identity_json(identity: "Identity") -> dict[str, Any]:
    return {
        "n": identity.n,
        "hinges": identity.hinge_count,
        "orbits": len(identity.orbits),
        "pairs": identity.comparisons,
        "weights": _ring(identity),
        "source": identity.source,
    }


def identity_text(identity: "Identity") -> str:
    hinges = plural(identity.hinge_count, "hinge")
    if len(identity.orbits) < identity.hinge_count:
        hinges += f" in {plural(len(identity.orbits), 'orbit')},"
    pairs = plural(identity.comparisons, "pair")
    return f"An identity for max of {identity.n}: {hinges} on {pairs}, {_ring(identity)} weights"


def _ring(identity: "Identity") -> str:
    return "dyadic" if identity.dyadic else "rational"
