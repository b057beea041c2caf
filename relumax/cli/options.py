"""How options are declared and passed on, and those that several commands share.

An option has the name of the library's parameter, or of a field of a record that `taken` makes.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from relumax.core.defaults import DEFAULT_MAX_NEURONS, DEFAULT_TOLERANCE

Record = TypeVar("Record")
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


_TYPES = {"FILE": PATH, "N": Count(1), "SECONDS": float}


def option(usage: str, text: str, *name: str, **settings: Any) -> Decorator:
    """From its line in --help: "--out FILE.txt" takes a path, and "--strict" is a flag."""
    flag, _, value = usage.partition(" ")
    kind = {"metavar": value, "type": _TYPES.get(value.partition(".")[0])}
    settings = (kind if value else {"is_flag": True}) | settings
    return click.option(flag, *name, help=text, show_default=True, **settings)


def choice(flag: str, values: str, text: str, *name: str) -> Decorator:
    """An option whose first value is the default."""
    words = values.split()
    kind = click.Choice(words, case_sensitive=False)
    return click.option(flag, *name, type=kind, default=words[0], show_default=True, help=text)


def taken(record: type[Record], given: dict[str, Any]) -> Record:
    """The library's record, from the options that are named as its fields. They leave `given`."""
    names = given.keys() & {field.name for field in fields(record)}  # type: ignore[arg-type]
    return record(**{name: given.pop(name) for name in names})


def planning(default_depth: str = "the paper's depth") -> Decorator:
    depth = "At most K hidden layers; min is the fewest within the size limit."
    weights = (
        "auto keeps binary fractions unless they miss the depth or cost over four times the "
        "neurons."
    )
    method = "paper is equation (2) and Claims 5 to 7 alone; tree is the binary tree."
    size = "Refuse a network whose estimate is larger."
    return together(
        option("--depth K|min", f"{depth} [default: {default_depth}]", type=Count(0, "min")),
        choice("--weights", "auto integer dyadic rational", weights),
        choice("--method", "auto paper tree", method),
        option("--max-neurons N", size, type=Count(0), default=DEFAULT_MAX_NEURONS),
    )


def tolerance(text: str) -> Decorator:
    return option("--tolerance NUMBER", text, default=f"{DEFAULT_TOLERANCE:g}")


def box(text: str, takes_files: bool = False) -> Decorator:
    usage, read = ("|FILE", _box_parts) if takes_files else ("", _box_ranges)
    return option(f"--box [NAME=]LO..HI{usage}", text, multiple=True, callback=_by(read))


def _by(read: Callable[[Any], Any]) -> Callable[..., Any]:
    """A callback that reads the value, if one is given."""
    return lambda context, parameter, value: read(value) if value else None


identity = option(
    "--identity SOURCE",
    "Prove this identity, and let the planner use it beside its own. It may be an expression or a "
    "network of two layers, whose first compares pairs.",
    "identities",
    multiple=True,
)
layout = choice(
    "--layout",
    "auto dense compact plain",
    "For .onnx: a Gemm and Relu chain, or sparse. auto is dense up to 16 MB; plain is dense with "
    "no final Div.",
)
storage = together(choice("--dtype", "float64 float32", "The type of the stored numbers."), layout)
as_json = option("--json", "Print JSON and nothing else.", "as_json")
out = option("--out FILE", "The extension picks the format, as in export. [default: write nothing]")
variables = option(
    "--vars X,Y,...",
    "The inputs in order. [default: natural order of names]",
    "variables",
    callback=_by(lambda text: re.split(r"\s*[,;\s]\s*", text.strip())),
)
source = together(
    variables,
    option("--min", "A table means the minimum of its pieces.", "minimum"),
    option(
        "--no-constant",
        "A table of pieces has gradients alone.",
        "has_constant",
        callback=lambda context, parameter, is_given: not is_given,
    ),
    option("--interpolate", "A table holds points: coordinates, then a value."),
    option("--extrapolate", "Continue a lookup table's slopes. [default: hold its end values]"),
    option("--cells FILE", "The simplices between points, as row numbers. [default: Delaunay's]"),
)
TAKES_EXPRESSIONS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""So that an expression may start with a minus sign."""


def check_words(sources: Sequence[str]) -> None:
    """Under `TAKES_EXPRESSIONS`, click hands on -h and mistyped options as arguments."""
    context = click.get_current_context()
    for text in sources:
        if text == "-h":  # as a declared option it would also match inside "-x + h"
            click.echo(context.get_help())
            context.exit()
        if re.fullmatch(r"--[a-z][\w-]+(=.*)?", text):
            raise click.NoSuchOption(text, ctx=context)


def _box_parts(texts: Sequence[str]) -> object:
    from relumax.core.domain import BOX_FILES

    files: list[Any] = []
    ranges = []
    for text in texts:
        name, _, path = text.partition("=")
        if not text.lower().endswith(BOX_FILES):
            ranges.append(text)
        else:
            files.append({name: path} if path and not Path(text).exists() else text)
    return [*files, _box_ranges(ranges)] if files else _box_ranges(ranges)


def _box_ranges(texts: Sequence[str]) -> object:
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
