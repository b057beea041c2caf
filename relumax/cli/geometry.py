"""relumax geometry"""

from pathlib import Path
from typing import Any

import click

from relumax.cli import options, output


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
        click.option("--out", "outs", type=options.PATH, metavar="FILE", multiple=True, help=out),
        click.option("--face", metavar="1,2,3,4", callback=_face_numbers, help=face),
    )


@command.command(context_settings=options.TAKES_EXPRESSIONS)
@click.argument("source", metavar="EXPRESSION|FILE", required=False)
@click.option("--equation-2", is_flag=True, help="Take the paper's equation (2) as the function.")
@options.variables
@_pictures("A picture", "Draw only the face where these coordinates have the largest sum.")
@options.as_json
def newton(
    source: str | None, outs: tuple[Path, ...], face: list[int] | None, as_json: bool, **given: Any
) -> None:
    """The Newton polytope of a homogeneous function.

    For a difference or a small network it gives the pair with X + P = Q (Lemma 8), and X if the
    function is convex.
    """
    if (source is None) != given["equation_2"]:
        raise click.UsageError("Give an EXPRESSION, a FILE or --equation-2.")
    from relumax.cli import polytopes
    from relumax.workflows import geometry

    options.check_words([source] if source else [])
    with output.progress() as progress:
        read, found = geometry.newton(source, options.reading(given), outs, face, progress)
    if as_json:
        report = output.reading_json(read) | polytopes.newton_json(found)
        output.print_json(report | {"files": list(map(str, outs))})
        return
    if read.path:
        output.say_reading(read)
    polytopes.say_newton(found, read.function.variables)
    _say_wrote(outs)


@command.command()
@click.argument("file", type=options.PATH, required=False)
@click.option(
    "--dim", type=options.Count(3), help="The paper's subdivision in this dimension, 3 to 11."
)
@_pictures("The pieces (.json), or a picture", "Draw only the face that has these vertices.")
@options.as_json
def subdivide(
    file: Path | None,
    dim: int | None,
    outs: tuple[Path, ...],
    face: list[int] | None,
    as_json: bool,
) -> None:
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
        found = geometry.subdivide(source, outs, face, progress)
    if as_json:
        output.print_json(polytopes.cover_json(found) | {"files": list(map(str, outs))})
        return
    polytopes.say_cover(found)
    if dim and dim > 4:
        output.say(
            f"This is one step of Claim 5: each piece joins a rhombus and {dim - 2} points, "
            f"where the simplex joins {dim + 1} points."
        )
    _say_wrote(outs)


@command.command()
@click.argument("file", type=options.PATH)
@options.out
@options.storage
@options.as_json
def derive(file: Path, out: Path | None, as_json: bool, **given: Any) -> None:
    """Turn a subdivision or a cover into a network for max (Lemma 10)."""
    from relumax.cli import polytopes
    from relumax.formats.storage import Storage
    from relumax.workflows import geometry

    with output.progress() as progress:
        found, network, written = geometry.derive(file, out, Storage(**given), progress)
    if as_json:
        report = polytopes.cover_json(found) | output.size_json(network.inputs, network.widths)
        output.print_json(report | output.written_json(out, written))
        return
    polytopes.say_cover(found)
    output.say()
    output.say_size("Max of ", network.inputs, network.widths)
    output.say_saved(out, written, "net.onnx")


def _say_wrote(outs: tuple[Path, ...]) -> None:
    if outs:
        output.say(f"Wrote {', '.join(map(str, outs))}.")
