"""relumax paper"""

import shlex
from functools import partial
from pathlib import Path

import click

from relumax.cli import options, output
from relumax.cli.options import Count, option

_IN_THE_PAPER = "\n\nThe paper has a = 3^(n-1) and b = 2."
_HELP = {
    "term": "T_{a,b}, as an expression.",
    "claim4": "Equation (2) is the maximum of five.",
    "claim5": "T_{a,b+4} as a combination of nine terms T_{a+1,b+1}.",
    "claim6": "The maximum of 3a + b as a combination of 9^a terms T_{a,b}." + _IN_THE_PAPER,
    "claim7": "T_{a,b} as one layer and then the maximum of a + b." + _IN_THE_PAPER,
}
_sizes = options.together(
    option("--a N", "Items max(., .) + max(., .) in T_{a,b}.", type=Count(0), required=True),
    option("--b N", "Plain items in T_{a,b}.", type=Count(0), required=True),
)
_out = options.together(option("--out FILE", "Write the text, as .txt."), output.reports)


@click.group("paper")
def command() -> None:
    """Print the paper's T_{a,b} and Claims 4 to 7, as text for `prove`.

    \b
      relumax paper claim5 --a 1 --b 1 --out claim5.txt
      relumax prove claim5.txt --certificate claim5.json
    """


def _report(name: str, out: Path | None, **sizes: int) -> None:
    """Without --out and --json the text stands alone, so that it can be redirected to a file."""
    from relumax.construct.claims import paper_text
    from relumax.core import files

    statement = paper_text(name, **sizes)
    output.record(**vars(statement), file=out)
    if not out:
        output.show(statement.text.removesuffix("\n"))
        return
    files.extension(out, [".txt"], "write")
    files.write_text(out, statement.text)
    reader = "compile" if name == "term" else "prove"
    output.say(f"{statement.title}, on {output.plural(statement.inputs, 'input')}.", "  ")
    output.say(f"Wrote {out}. Next: relumax {reader} {shlex.quote(str(out))}", "  ")


for _name, _help in _HELP.items():
    _options = _out if _name == "claim4" else options.together(_sizes, _out)
    command.command(_name, help=_help)(_options(partial(_report, _name)))
