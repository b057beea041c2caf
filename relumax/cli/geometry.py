"""relumax geometry"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output

if TYPE_CHECKING:
    from relumax.geometry import Cover, Face, Newton, Polytope

_LISTED = 24  # vertices that are printed; --json has them all


@click.group("geometry")
def command() -> None:
    """Newton polytopes, subdivisions and covers, and networks from them."""


def _outs(text: str) -> options.Decorator:
    return click.option(
        "--out", "outs", type=options.PATH, metavar="FILE", multiple=True, help=text
    )


def _face_numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    return [options.Count(1).convert(part, param, ctx) for part in text.split(",")]


def _face(text: str) -> options.Decorator:
    return click.option("--face", metavar="1,2,3,4", callback=_face_numbers, help=text)


@command.command(context_settings=options.TAKES_EXPRESSIONS)
@click.argument("source", metavar="EXPRESSION|FILE", required=False)
@click.option("--equation-2", is_flag=True, help="Take the paper's equation (2) as the function.")
@options.variables
@_outs("A picture: .svg, .png, .pdf, .html or .obj. May be repeated.")
@_face("Draw only the face where these coordinates have the largest sum.")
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
    from relumax.geometry import simplex
    from relumax.workflows import geometry

    options.check_words([source] if source else [])
    targets = geometry.GeometryOutputs(outs, face)
    with output.progress() as progress:
        read, found = geometry.newton(source, options.reading(given), targets, progress)
    function = read.function
    is_max = found.polytope == simplex(function.dimension - 1)
    if as_json:
        report = output.reading_json(read) | {"convex": bool(found.polytope), "is_max": is_max}
        output.print_json(report | _newton_json(found) | {"files": list(map(str, outs))})
        return
    if read.path:
        output.say_reading(read)
    _print_newton(found, function.variables)
    if is_max:
        output.say(f"X is the simplex: the function is max of {function.dimension}.")
    _say_wrote(outs)


@command.command()
@click.argument("file", type=options.PATH, required=False)
@click.option(
    "--dim", type=options.Count(3), help="The paper's subdivision in this dimension, 3 to 11."
)
@_outs("The pieces (.json), or a picture: .svg, .png, .pdf, .html or .obj. May be repeated.")
@_face("Draw only the face of the simplex that has these vertices.")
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
    from relumax.workflows import geometry

    with output.progress() as progress:
        found = geometry.subdivide(source, geometry.GeometryOutputs(outs, face), progress)
    if as_json:
        output.print_json(_cover_json(found) | {"files": list(map(str, outs))})
        return
    _print_cover(found)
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
    from relumax.formats.storage import Storage
    from relumax.workflows import geometry

    with output.progress() as progress:
        found, network, written = geometry.derive(file, out, Storage(**given), progress)
    if as_json:
        report = _cover_json(found) | output.size_json(network.inputs, network.widths)
        output.print_json(report | output.written_json(out, written))
        return
    _print_cover(found)
    output.say()
    output.say_size("Max of ", network.inputs, network.widths)
    output.say_saved(out, written, "net.onnx")


def _say_wrote(outs: tuple[Path, ...]) -> None:
    if outs:
        output.say(f"Wrote {', '.join(map(str, outs))}.")


def _is_difference(found: "Newton") -> bool:
    """Whether P is more than a point, so that P and Q say more than X does."""
    return found.p.kind != "point"


def _shown(found: "Newton") -> dict[str, "Polytope"]:
    shown = {}
    if found.polytope:
        shown["X"] = found.polytope
    if _is_difference(found):
        shown["P"] = found.p
        shown["Q"] = found.q
    return shown


def _term_name(number: int, polytope: "Polytope") -> str:
    from relumax.geometry.paper import paper_name

    return paper_name(polytope) or str(number)


def _newton_json(found: "Newton") -> dict[str, Any]:
    terms = [
        {"name": _term_name(number, polytope), "coefficient": str(coefficient)} | _json(polytope)
        for number, (coefficient, polytope) in enumerate(found.terms, 1)
    ]
    x = _json(found.polytope) if found.polytope else None
    report = {"X": x, "P": _json(found.p), "Q": _json(found.q), "terms": terms}
    return report | {"levels_are_upper_bounds": True}


def _print_newton(found: "Newton", variables: tuple[str, ...]) -> None:
    output.say(f"Coordinates, in order: {', '.join(variables)}", "  ")
    output.say()
    columns = [">Dimension", ">Level\nat most", "Vertices"]
    if _is_difference(found) and len(found.terms) <= _LISTED:
        terms = [
            [_term_name(number, polytope), coefficient, *_cells(polytope, variables)]
            for number, (coefficient, polytope) in enumerate(found.terms, 1)
        ]
        output.table(["Term", ">Factor", *columns], terms)
        output.say()
    rows = [[name, *_cells(polytope, variables)] for name, polytope in _shown(found).items()]
    output.table(["Polytope", *columns], rows)
    output.say()
    output.say("Levels are upper bounds, as written; `relumax compile` looks for the least depth.")
    if not found.polytope:
        output.say("The function is h_Q - h_P. It is not convex, so no polytope X has X + P = Q.")
    elif _is_difference(found):
        level = max(found.p.level, found.q.level)
        output.say(f"Checked exactly: X + P = Q, so h_X needs at most {level} hidden layers.")


def _cells(polytope: "Polytope", names: tuple[str, ...]) -> list[Any]:
    from relumax.geometry.notation import point_text

    texts = [point_text(vertex, names).replace(" ", "") for vertex in polytope.vertices]
    listed = ", ".join(texts) if len(texts) <= _LISTED else f"{len(texts):,} of them"
    return [polytope.dimension, polytope.level, listed]


def _json(polytope: "Polytope") -> dict[str, Any]:
    return {
        "dimension": polytope.dimension,
        "level": polytope.level,
        "vertices": [list(map(str, vertex)) for vertex in polytope.vertices],
    }


def _name(face: "Face") -> str:
    from relumax.geometry.paper import paper_name

    if _is_piece(face):
        return face.pieces[0]
    return paper_name(face.polytope) or "&".join(face.pieces)


def _is_piece(face: "Face") -> bool:
    """As opposed to a face in which several pieces meet."""
    return len(face.pieces) == 1


def _sign(face: "Face") -> str:
    sign = "-" if face.sign < 0 else "+"
    return sign if face.multiplicity == 1 else f"{sign} {face.multiplicity}"


def _has_equal_volumes(found: "Cover") -> bool:
    return len(set(found.volumes.values())) == 1


def _cover_json(found: "Cover") -> dict[str, Any]:
    from relumax.geometry import Subdivision
    from relumax.geometry.paper import paper_name

    pieces = [
        {"name": name, "volume": str(found.volumes[name])} | _json(piece)
        for name, piece in found.pieces.items()
    ]
    faces = [
        {"sign": face.sign, "coefficient": face.coefficient}
        | {"pieces": face.pieces, "paper_term": paper_name(face.polytope)}
        | _json(face.polytope)
        for face in found.terms
    ]
    equal = _has_equal_volumes(found)
    report: dict[str, Any] = {
        "dimension": found.dimension,
        "level": found.level,
        "equal_volumes": equal,
    }
    report |= {"pieces": pieces, "terms": faces}
    if isinstance(found, Subdivision):
        return report | {"kind": "subdivision", "interior_faces": faces}
    return report | {"kind": "cover", "interior_faces": None}


def _print_cover(found: "Cover") -> None:
    from relumax.geometry import Subdivision
    from relumax.geometry.notation import label

    def row(face: "Face") -> list[Any]:
        polytope = face.polytope
        volume = polytope.volume(found.simplex) if polytope.dimension == found.dimension else ""
        corners = " ".join(map(label, polytope.vertices))
        return [_sign(face), _name(face), polytope.dimension, polytope.level, volume, corners]

    pieces = output.plural(len(found.pieces), "piece")
    if isinstance(found, Subdivision):
        volumes = "equal" if _has_equal_volumes(found) else "unequal"
        output.say(
            f"The {found.dimension}-simplex in {pieces}. Checked exactly: they cover it, meet in "
            f"faces, have {volumes} volumes and lie in P_{found.level}."
        )
        heads = ["Sign", "Interior face"]
    else:
        output.say(
            f"A cover of the {found.dimension}-simplex by {pieces}. Checked exactly: they leave no "
            f"gap, and the Minkowski identity of Lemma 9 holds. {_levels_text(found)}"
        )
        heads = ["Factor", "Intersection"]
    output.say()
    output.table([*heads, ">Dim", ">Level", ">Volume", "Vertices"], map(row, found.terms))
    output.say()
    signed = " ".join(f"{_sign(face)} {_name(face)}" for face in found.terms)
    total = signed.removeprefix("+ ")
    output.say(f"In support functions: max of {found.dimension + 1} = {total}", "  ")


def _levels_text(found: "Cover") -> str:
    of_pieces = max(piece.level for piece in found.pieces.values())
    if found.level <= of_pieces:
        return f"All terms lie in P_{found.level}."
    if found.level == 2:  # an intersection gets level 1 whenever it can have it
        return f"The pieces lie in P_{of_pieces}, but an intersection needs P_2."
    return (
        f"The pieces lie in P_{of_pieces}, and their intersections in P_{found.level}; "
        "a lower level was not found, but may exist."
    )
