"""How `relumax geometry` reports Newton polytopes and covers, as text and as JSON."""

from typing import Any

from relumax.cli import output
from relumax.geometry import Cover, Newton, Polytope, Subdivision, simplex
from relumax.geometry.notation import label, point_text
from relumax.geometry.paper import paper_name

_LISTED = 24  # vertices that are printed; --json has them all


def _json(polytope: Polytope) -> dict[str, Any]:
    vertices = [list(map(str, vertex)) for vertex in polytope.vertices]
    return {"dimension": polytope.dimension, "level": polytope.level, "vertices": vertices}


def say_newton(found: Newton, variables: tuple[str, ...]) -> None:
    """One table: the terms with their factors, then X, P and Q."""
    terms = [(paper_name(p) or str(number), c, p) for number, (c, p) in enumerate(found.terms, 1)]
    is_max = found.polytope == simplex(len(variables) - 1)
    output.record(
        convex=bool(found.polytope),
        is_max=is_max,
        X=_json(found.polytope) if found.polytope else None,
        P=_json(found.p),
        Q=_json(found.q),
        terms=[{"name": name, "coefficient": str(c)} | _json(p) for name, c, p in terms],
        levels_are_upper_bounds=True,
    )
    shown: list[tuple[str, Any, Polytope]] = [("X", "", found.polytope)] if found.polytope else []
    is_difference = found.p.kind != "point"  # else P and Q say no more than X does
    if is_difference:
        named = [(f"term {name}", c, p) for name, c, p in terms if len(terms) <= _LISTED]
        shown = [*named, *shown, ("P", "", found.p), ("Q", "", found.q)]
    rows = []
    for name, factor, polytope in shown:
        texts = [point_text(vertex, variables).replace(" ", "") for vertex in polytope.vertices]
        listed = ", ".join(texts) if len(texts) <= _LISTED else f"{len(texts):,} of them"
        rows.append([name, factor, polytope.dimension, polytope.level, listed])
    output.say(f"Coordinates, in order: {', '.join(variables)}", "  ")
    output.say()
    output.table(["Polytope", ">Factor", ">Dimension", ">Level\nat most", "Vertices"], rows)
    output.say("Levels are upper bounds, as written; `relumax compile` looks for the least depth.")
    if not found.polytope:
        output.say("The function is h_Q - h_P. It is not convex, so no polytope X has X + P = Q.")
    elif is_difference:
        level = max(found.p.level, found.q.level)
        output.say(f"Checked exactly: X + P = Q, so h_X needs at most {level} hidden layers.")
    if is_max:
        output.say(f"X is the simplex: the function is max of {len(variables)}.")


def _record_cover(found: Cover) -> None:
    pieces = [
        {"name": name, "volume": str(found.volumes[name])} | _json(piece)
        for name, piece in found.pieces.items()
    ]
    terms = [
        {"sign": term.sign, "coefficient": term.coefficient}
        | {"pieces": term.pieces, "paper_term": paper_name(term.polytope)}
        | _json(term.polytope)
        for term in found.terms
    ]
    is_subdivision = isinstance(found, Subdivision)
    output.record(kind="subdivision" if is_subdivision else "cover", dimension=found.dimension)
    output.record(level=found.level, pieces=pieces, terms=terms)
    output.record(interior_faces=terms if is_subdivision else None)


def say_cover(found: Cover) -> None:
    _record_cover(found)
    are_equal = len(set(found.volumes.values())) == 1
    output.record(equal_volumes=are_equal)
    pieces = output.plural(len(found.pieces), "piece")
    if isinstance(found, Subdivision):
        volumes = "equal" if are_equal else "unequal"
        output.say(
            f"The {found.dimension}-simplex in {pieces}. Checked exactly: they cover it, meet in "
            f"faces, have {volumes} volumes and lie in P_{found.level}."
        )
    else:
        output.say(
            f"A cover of the {found.dimension}-simplex by {pieces}. Checked exactly: they leave no "
            f"gap, and the Minkowski identity of Lemma 9 holds. {_levels_text(found)}"
        )
    rows = []
    for term in found.terms:
        polytope = term.polytope
        sign = "-" if term.sign < 0 else "+"
        factor = sign if term.multiplicity == 1 else f"{sign} {term.multiplicity}"
        name = (len(term.pieces) > 1 and paper_name(polytope)) or "&".join(term.pieces)
        volume = polytope.volume(found.simplex) or ""
        corners = " ".join(map(label, polytope.vertices))
        rows.append([factor, name, polytope.dimension, polytope.level, volume, corners])
    output.say()
    output.table(["Factor", "Intersection", ">Dim", ">Level", ">Volume", "Vertices"], rows)
    total = " ".join(f"{factor} {name}" for factor, name, *_ in rows).removeprefix("+ ")
    output.say(f"In support functions: max of {found.dimension + 1} = {total}", "  ")


def _levels_text(found: Cover) -> str:
    of_pieces = max(piece.level for piece in found.pieces.values())
    if found.level <= of_pieces:
        return f"All terms lie in P_{found.level}."
    if found.level == 2:  # an intersection gets level 1 whenever it can have it
        return f"The pieces lie in P_{of_pieces}, but an intersection needs P_2."
    return (
        f"The pieces lie in P_{of_pieces}, and their intersections in P_{found.level}; "
        "a lower level was not found, but may exist."
    )
