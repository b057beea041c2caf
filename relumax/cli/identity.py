"""relumax identity"""

import re
from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output


@click.command("identity", context_settings=options.TAKES_EXPRESSIONS)
@click.argument("source", metavar="N|SOURCE")
@click.option("--out", type=options.PATH, metavar="FILE", help="Write it, as .json or .tex.")
@options.choice(
    "--format",
    "relumax ruess",
    "For .json. That of Ruess et al. holds its average over all permutations.",
)
@click.option("--at", metavar="X1,X2,...", help="Evaluate it exactly at this input.")
@options.as_json
def command(source: str, out: Path | None, at: str | None, as_json: bool, **given: Any) -> None:
    """Prove, count, evaluate and write a two-layer identity, without building its network.

    N is the catalogue's smallest for max of N. SOURCE is whatever `build --identity` takes.
    """
    from relumax.workflows.identities import examine

    options.check_words([source])
    point = None if at is None else re.split(r"\s*[,;\s]\s*", at.strip())
    subject = int(source) if re.fullmatch(r"\d{1,9}", source) else source
    with output.progress() as progress:
        found = examine(subject, out, given["format"], point, progress)
    if as_json:
        value = None if found.value is None else str(found.value)
        report = output.identity_json(found.identity) | output.size_json(
            found.identity.n, found.widths
        )
        output.print_json(report | {"value": value, "file": str(out) if out else None})
        return
    output.say(f"{output.identity_text(found.identity)}; proved.")
    output.say_size("Its network has ", found.identity.n, found.widths)
    if found.value is not None:
        output.say(f"Its value there is {found.value}.")
    if out:
        averaged = given["format"] == "ruess" and not found.identity.is_symmetric
        output.say(f"Wrote {'its average over all permutations to ' if averaged else ''}{out}.")
