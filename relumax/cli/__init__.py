"""The command line. Only this package prints, and each command imports its library when run."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import click

from relumax import __version__
from relumax.cli import (
    build,
    compile,
    export,
    geometry,
    identity,
    paper,
    prove,
    rewrite,
    search,
    stats,
    verify,
)
from relumax.cli.failures import run
from relumax.cli.options import with_grouped_help
from relumax.cli.supervisor import supervised


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80})
@click.version_option(__version__, prog_name="relumax")
def cli() -> None:
    """Build, export and verify ReLU networks that compute max(x1, ..., xn) exactly, in fewer
    layers than a binary tree.

    \b
      relumax build --n 29 --out max29.onnx
      relumax verify max29.onnx
      relumax prove "max(x, y) - y" "relu(x - y)" --certificate proof.json
      relumax export max29.onnx --out max29.npz
      relumax stats --range 3..250
      relumax compile "max(x, y, 0) - abs(x - 1)" --out f.onnx
      relumax rewrite model.onnx --out model-relu.onnx
      relumax geometry subdivide --dim 3 --out pyramids.html
      relumax search --n 6 --out identity.json
      relumax identity 9 --out max9.json
      relumax paper claim5 --a 1 --b 1

    Exit status: 0 success, 1 the network or claim is wrong, 2 bad input or a refusal, 3
    undecided.
    """


_COMMANDS = build, verify, prove, export, stats, compile, geometry, rewrite, search, identity, paper
for module in _COMMANDS:
    cli.add_command(with_grouped_help(module.command))


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the process's own command line under supervision, or `arguments` in this process."""
    if "_RELUMAX_COMPLETE" in os.environ:  # the shell asks click to complete a word
        cli.main(prog_name="relumax")
    if arguments is not None:
        sys.exit(run(cli, arguments, None))
    sys.exit(supervised(partial(run, cli), sys.argv[1:]))
