"""relumax paper"""

import shlex
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from relumax.cli import options, output

_IN_THE_PAPER = "\n\nThe paper has a = 3^(n-1) and b = 2."
_HELP = {
    "term": "T_{a,b}, as an expression.",
    "claim4": "Equation (2) is the maximum of five.",
    "claim5": "T_{a,b+4} as a combination of nine terms T_{a+1,b+1}.",
    "claim6": "The maximum of 3a + b as a combination of 9^a terms T_{a,b}." + _IN_THE_PAPER,
    "claim7": "T_{a,b} as one layer and then the maximum of a + b." + _IN_THE_PAPER,
}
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


def _report(name: str, out: Path | None, as_json: bool, **sizes: int) -> None:
    """Without --out and --json the text stands alone, so that it can be redirected to a file."""
    from relumax.construct.claims import paper_text
    from relumax.core import files

    statement = paper_text(name, **sizes)
    if out:
        files.extension(out, [".txt"], "write")
        files.write_text(out, statement.text)
    if as_json:
        output.print_json(asdict(statement) | {"file": str(out) if out else None})
    elif out:
        reader = "compile" if name == "term" else "prove"
        output.say(f"{statement.title}, on {output.plural(statement.inputs, 'input')}.", "  ")
        output.say(f"Wrote {out}. Next: relumax {reader} {shlex.quote(str(out))}", "  ")
    else:
        click.echo(statement.text, nl=False)


for _name, _help in _HELP.items():
    _options = _outputs if _name == "claim4" else options.together(_sizes, _outputs)
    command.command(_name, help=_help)(_options(partial(_report, _name)))
