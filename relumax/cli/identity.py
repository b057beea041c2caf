"""relumax identity"""

import re
from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output
from relumax.cli.options import option


@click.command("identity", context_settings=options.TAKES_EXPRESSIONS)
@click.argument("source", metavar="N|SOURCE")
@option("--out FILE", "Write it, as .json or .tex.")
@options.choice(
    "--format",
    "relumax ruess",
    "For .json. That of Ruess et al. holds its average over all permutations.",
)
@option("--at X1,X2,...", "Evaluate it exactly at this input.")
@output.reports
def command(source: str, out: Path | None, at: str | None, **given: Any) -> None:
    """Prove, count, evaluate and write a two-layer identity, without building its network.

    N is the catalogue's smallest for max of N. SOURCE is whatever `build --identity` takes.
    """
    from relumax.workflows.identities import examine

    options.check_words([source])
    point = None if at is None else at.split(",")
    subject = int(source) if re.fullmatch(r"\d{1,9}", source) else source
    with output.progress() as progress:
        found = examine(subject, out, given["format"], point, progress)
    output.record(**output.identity_json(found.identity), value=found.value, file=out)
    output.say(f"{output.identity_text(found.identity)}; proved.")
    output.say_size("Its network has ", found.identity.n, found.widths)
    if found.value is not None:
        output.say(f"Its value there is {output.exact_text(found.value)}.")
    if out:
        averaged = given["format"] == "ruess" and not found.identity.is_symmetric
        output.say(f"Wrote {'its average over all permutations to ' if averaged else ''}{out}.")
