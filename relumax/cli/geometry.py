"""relumax geometry"""

from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output
from relumax.cli.options import option


@click.group("geometry")
def command() -> None:
    """Newton polytopes, subdivisions and covers, and networks from them."""


def _face_numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    return [options.Count(1).convert(part, param, ctx) for part in text.split(",")]


def _pictures(out: str, face: str) -> options.Decorator:
    """Takes the help for each option."""
    out += ": .svg, .png, .pdf, .html or .obj. May be repeated."
    return options.together(
        option("--out FILE", out, "outs", multiple=True),
        option("--face 1,2,3,4", face, callback=_face_numbers),
    )


@command.command(context_settings=options.TAKES_EXPRESSIONS)
@click.argument("source", metavar="EXPRESSION|FILE", required=False)
@option("--equation-2", "Take the paper's equation (2) as the function.")
@options.variables
@_pictures("A picture", "Draw only the face where these coordinates have the largest sum.")
@output.reports
def newton(source: str | None, equation_2: bool, **given: Any) -> None:
    """The Newton polytope of a homogeneous function.

    For a difference or a small network it gives the pair with X + P = Q (Lemma 8), and X if the
    function is convex.
    """
    if (source is None) != equation_2:
        raise click.UsageError("Give an EXPRESSION, a FILE or --equation-2.")
    from relumax.cli import polytopes
    from relumax.sources import ReadOptions
    from relumax.workflows import geometry

    options.check_words([source] if source else [])
    how = options.taken(ReadOptions, given)
    with output.progress() as progress:
        read, found = geometry.newton(source, how, progress=progress, **given)
    output.record_reading(read)
    if read.path:
        output.say_reading(read)
    polytopes.say_newton(found, read.function.variables)
    _say_wrote(given["outs"])


@command.command()
@click.argument("file", type=options.PATH, required=False)
@option("--dim N", "The paper's subdivision in this dimension, 3 to 11.", type=options.Count(3))
@_pictures("The pieces (.json), or a picture", "Draw only the face that has these vertices.")
@output.reports
def subdivide(file: Path | None, dim: int | None, **given: Any) -> None:
    """Check and draw a subdivision or a cover of the simplex.

    --dim 3 gives the four rhombic pyramids, 4 their lift, and 5 and up one step of Claim 5. FILE
    is a subdivision of your own, or a cover, whose pieces may overlap.
    """
    source = file or dim
    if source is None or (file and dim):
        raise click.UsageError("Give --dim D or a FILE.")
    from relumax.cli import polytopes
    from relumax.workflows import geometry

    with output.progress() as progress:
        found, notes = geometry.subdivide(source, progress=progress, **given)
    polytopes.say_cover(found)
    if dim and dim > 4:
        output.say(
            f"This is one step of Claim 5: each piece joins a rhombus and {dim - 2} points, "
            f"where the simplex joins {dim + 1} points."
        )
    _say_wrote(given["outs"])
    output.record(notes=notes)
    for note in notes:
        output.warn(note)


@command.command()
@click.argument("file", type=options.PATH)
@options.out
@options.storage
@output.reports
def derive(file: Path, out: Path | None, **given: Any) -> None:
    """Turn a subdivision or a cover into a network for max (Lemma 10)."""
    from relumax.cli import polytopes
    from relumax.formats.storage import Storage
    from relumax.workflows import geometry

    with output.progress() as progress:
        found, network, written = geometry.derive(file, out, Storage(**given), progress)
    polytopes.say_cover(found)
    output.say()
    output.say_size("Max of ", network.inputs, network.widths)
    output.say_written(out, written)


def _say_wrote(outs: tuple[Path, ...]) -> None:
    output.record(files=outs)
    if outs:
        output.say(f"Wrote {', '.join(map(str, outs))}.")
