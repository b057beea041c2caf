"""relumax paper"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from relumax.cli import options, output

if TYPE_CHECKING:
    from relumax.construct.claims import PaperText

_sizes = options.together(
    click.option(
        "--a", type=options.Count(0), required=True, help="Items max(., .) + max(., .) in T_{a,b}."
    ),
    click.option("--b", type=options.Count(0), required=True, help="Plain items in T_{a,b}."),
)
_outputs = options.together(
    click.option("--out", type=options.PATH, metavar="FILE", help="Write the text, as .txt."),
    options.as_json,
)


@click.group("paper")
def command() -> None:
    """Print the paper's T_{a,b} and Claims 4 to 7, as text for `prove`.

    \b
      relumax paper claim5 --a 1 --b 1 --out claim5.txt
      relumax prove claim5.txt --certificate claim5.json
    """


@command.command("term")
@_sizes
@_outputs
def term(a: int, b: int, out: Path | None, as_json: bool) -> None:
    """T_{a,b}, as an expression."""
    from relumax.construct import claims

    _report(claims.term(a, b), out, as_json, reader="compile")


@command.command("claim4")
@_outputs
def claim4(out: Path | None, as_json: bool) -> None:
    """Equation (2) is the maximum of five."""
    from relumax.construct import claims

    _report(claims.claim_4(), out, as_json)


@command.command("claim5")
@_sizes
@_outputs
def claim5(a: int, b: int, out: Path | None, as_json: bool) -> None:
    """T_{a,b+4} as a combination of nine terms T_{a+1,b+1}."""
    from relumax.construct import claims

    _report(claims.claim_5(a, b), out, as_json)


@command.command("claim6")
@_sizes
@_outputs
def claim6(a: int, b: int, out: Path | None, as_json: bool) -> None:
    """The maximum of 3a + b as a combination of 9^a terms T_{a,b}.

    The paper has a = 3^(n-1) and b = 2.
    """
    from relumax.construct import claims

    _report(claims.claim_6(a, b), out, as_json)


@command.command("claim7")
@_sizes
@_outputs
def claim7(a: int, b: int, out: Path | None, as_json: bool) -> None:
    """T_{a,b} as one layer and then the maximum of a + b.

    The paper has a = 3^(n-1) and b = 2.
    """
    from relumax.construct import claims

    _report(claims.claim_7(a, b), out, as_json)


def _report(statement: "PaperText", out: Path | None, as_json: bool, reader: str = "prove") -> None:
    """Without --out and --json the text stands alone, so that it can be redirected to a file."""
    from relumax.core import files

    if out:
        files.extension(out, [".txt"], "write")
        files.write_text(out, statement.text)
    if as_json:
        output.print_json(
            {
                "title": statement.title,
                "inputs": statement.inputs,
                "text": statement.text,
                "file": str(out) if out else None,
            }
        )
    elif out:
        output.say(f"{statement.title}, on {output.plural(statement.inputs, 'input')}.", "  ")
        output.say(f"Wrote {out}. Next: relumax {reader} {shlex.quote(str(out))}", "  ")
    else:
        click.echo(statement.text, nl=False)
