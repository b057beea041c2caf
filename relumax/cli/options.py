"""Options that several commands share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.core.defaults import DEFAULT_MAX_NEURONS

if TYPE_CHECKING:
    from relumax.construct.request import Options
    from relumax.core.domain import Box
    from relumax.sources import ReadOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path, readable=False)
_MAX_DIGITS = 29  # past every limit of ours, and still short enough to quote in a refusal

_GROUPS = {
    "Planning": "--depth, --weights, --method, --max-neurons, --identity, --as-written",
    "Where to search": "--group, --pairs, --k, --loops, --candidates, --steps, search --weights",
    "Reading tables": "--min, --no-constant, --interpolate, --extrapolate, --cells",
    "Floats": "--dtype, --layout, compile --box, export --box",
    "Verifiers": "--vnnlib-version, --epsilon, --broken-twin",
}
"""The headings in --help below "Options". A flag after a command's name is that command's alone."""
_HEADING = {flag: heading for heading, flags in _GROUPS.items() for flag in flags.split(", ")}


class _GroupedHelp(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Options", *_GROUPS)}
        for option in self.get_params(context):
            record = option.get_help_record(context)
            if record and isinstance(option, click.Option):
                flag = option.opts[0]
                heading = _HEADING.get(f"{self.name} {flag}") or _HEADING.get(flag, "Options")
                sections[heading].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def with_grouped_help(command: click.Command) -> click.Command:
    """The same command, or group of commands, with its options under the headings above."""
    if isinstance(command, click.Group):
        command.commands = {name: with_grouped_help(c) for name, c in command.commands.items()}
        return command
    return _GroupedHelp(
        command.name, command.context_settings, command.callback, command.params, command.help
    )


class Count(click.ParamType):  # type: ignore[type-arg]
    """A whole number, which may be written 10,000 or 10_000; or one of some words."""

    name = "N"

    def __init__(self, least: int, *words: str) -> None:
        self.least = least
        self.words = words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip().lower()
        if text in self.words:
            return text
        digits = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", text)
        if not digits.isdecimal() or len(digits) > _MAX_DIGITS or int(digits) < self.least:
            others = "".join(f", or '{word}'" for word in self.words)
            self.fail(f"{value!r:.40}; give a whole number from {self.least}{others}.", param, ctx)
        return int(digits)


def together(*decorators: Decorator) -> Decorator:
    """As if they stood above a command in this order."""

    def decorated(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorate in reversed(decorators):
            command = decorate(command)
        return command

    return decorated


def choice(name: str, values: str, text: str) -> Decorator:
    """An option whose first value is the default."""
    kind = click.Choice(values.split(), case_sensitive=False)
    return click.option(name, type=kind, default=values.split()[0], show_default=True, help=text)


def planning(default_depth: str = "the paper's depth") -> Decorator:
    return together(
        click.option(
            "--depth",
            type=Count(0, "min"),
            metavar="K|min",
            help="At most K hidden layers; min is the fewest within the size limit. "
            f"[default: {default_depth}]",
        ),
        choice(
            "--weights",
            "auto integer dyadic rational",
            "auto keeps binary fractions unless they miss the depth or cost over four times the "
            "neurons.",
        ),
        choice(
            "--method",
            "auto paper tree",
            "paper is equation (2) and Claims 5 to 7 alone; tree is the binary tree.",
        ),
        click.option(
            "--max-neurons",
            type=Count(0),
            default=DEFAULT_MAX_NEURONS,
            show_default=True,
            help="Refuse a network whose estimate is larger.",
        ),
    )


def planning_options(given: dict[str, Any]) -> "Options":
    """The library's options, from the values of those above."""
    from relumax.construct.request import Options

    return Options(given["depth"], given["weights"], given["method"], given["max_neurons"])


identity = click.option(
    "--identity",
    "identities",
    metavar="SOURCE",
    multiple=True,
    help="Prove this identity, and let the planner use it beside its own. It may be an expression "
    "or a network of two layers, whose first compares pairs.",
)
layout = choice(
    "--layout",
    "auto dense compact plain",
    "For .onnx: a Gemm and Relu chain, or sparse. auto is dense up to 16 MB; plain is dense with "
    "no final Div.",
)
storage = together(choice("--dtype", "float64 float32", "The type of the stored numbers."), layout)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
out = click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="The extension picks the format, as in export. Without it, nothing is written.",
)
variables = click.option(
    "--vars", metavar="X,Y,...", help="The inputs in order. [default: natural order of names]"
)
source = together(
    variables,
    click.option("--min", is_flag=True, help="A table means the minimum of its pieces."),
    click.option("--no-constant", is_flag=True, help="A table of pieces has gradients alone."),
    click.option(
        "--interpolate", is_flag=True, help="A table holds points: coordinates, then a value."
    ),
    click.option(
        "--extrapolate",
        is_flag=True,
        help="Continue a lookup table's slopes. [default: hold its end values]",
    ),
    click.option(
        "--cells",
        type=PATH,
        metavar="FILE",
        help="The simplices between the points, as row numbers. [default: Delaunay's]",
    ),
)
TAKES_EXPRESSIONS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""So that an expression may start with a minus sign."""


def reading(given: dict[str, Any]) -> "ReadOptions":
    """The library's options, from the values of `source`."""
    from relumax.sources import ReadOptions

    return ReadOptions(
        variables=re.split(r"\s*[,;\s]\s*", given["vars"].strip()) if given["vars"] else None,
        minimum=given.get("min", False),
        has_constant=not given.get("no_constant"),
        interpolate=given.get("interpolate", False),
        extrapolate=given.get("extrapolate", False),
        cells=given.get("cells"),
        as_written=given.get("as_written", False),
    )


def check_no_source_options(given: dict[str, Any]) -> None:
    """For a command that was given no --against."""
    for name in "vars", "min", "no_constant", "interpolate", "extrapolate", "cells":
        if given[name]:
            raise click.UsageError(f"--{name.replace('_', '-')} describes the SOURCE of --against.")


def check_words(sources: Sequence[str]) -> None:
    """Under `TAKES_EXPRESSIONS`, click hands on -h and mistyped options as arguments."""
    context = click.get_current_context()
    for text in sources:
        if text == "-h":  # as a declared option it would also match inside "-x + h"
            click.echo(context.get_help())
            context.exit()
        if re.fullmatch(r"--[a-z][\w-]+(=.*)?", text):
            raise click.NoSuchOption(text, ctx=context)


def box_parts(texts: Sequence[str]) -> "Box | None":
    """The values of a --box that may also name files."""
    from relumax.core.domain import BOX_FILES

    files: list[Any] = []
    ranges = []
    for text in texts:
        name, _, path = text.partition("=")
        if not text.lower().endswith(BOX_FILES):
            ranges.append(text)
        else:
            files.append({name: path} if path and not Path(text).exists() else text)
    return [*files, box_ranges(ranges)] if files else box_ranges(ranges)


def box_ranges(texts: Sequence[str]) -> "Box | None":
    """The values of --box."""
    names, ranges = [], []
    for text in texts:
        name, _, ends = text.rpartition("=")
        if ends.count("..") != 1 or "..." in ends:  # 0...5 may end at 5 or at .5
            raise click.UsageError(f"--box is {text!r:.40}; write it like -1..1 or x=0..1/2.")
        names.append(name.strip())
        ranges.append(ends.split(".."))
    if not any(names):
        return ranges or None
    if not all(names) or len(set(names)) < len(names):
        raise click.UsageError("Give each --box a name of its own, or give none a name.")
    return dict(zip(names, ranges, strict=True))
