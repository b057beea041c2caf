"""The JSON file that holds a subdivision or a cover; docs/geometry.md describes it."""

import json
from pathlib import Path
from typing import Any

from relumax.core.arguments import checked
from relumax.core.errors import InputError
from relumax.core.files import PathLike, reading, write_text
from relumax.formats.documents import check_version, read_json, whole_number
from relumax.formats.text.expression import parse
from relumax.geometry.convex import MAX_DIMENSION
from relumax.geometry.cover import Cover, NotInFacesError, Subdivision, check_count
from relumax.geometry.newton import newton
from relumax.geometry.notation import polytope_text
from relumax.geometry.polytope import Polytope, point, simplex

FORMAT = "relumax-subdivision"
VERSION = 1
MAX_BYTES = 1_000_000  # thousands of characters for each of the most pieces allowed


@checked
def save_subdivision(subdivision: Cover, path: PathLike) -> None:
    """A cover is saved alike: the file lists only the pieces."""
    pieces = {name: polytope_text(piece) for name, piece in subdivision.pieces.items()}
    head = {"format": FORMAT, "version": VERSION, "dimension": subdivision.dimension}
    write_text(Path(path), json.dumps(head | {"pieces": pieces}, indent=1) + "\n")


@checked
def load_subdivision(path: PathLike) -> Subdivision:
    """Pieces that overlap are refused; `load_cover` takes them."""
    with reading(Path(path), "a subdivision"):
        return Subdivision(*_pieces(Path(path)))


@checked
def load_cover(path: PathLike) -> Cover:
    """It is a `Subdivision` if the pieces meet in faces."""
    with reading(Path(path), "a subdivision or cover"):
        dimension, pieces = _pieces(Path(path))
        try:
            return Subdivision(dimension, pieces)
        except NotInFacesError:
            return Cover(dimension, pieces)


def _pieces(path: Path) -> tuple[int, dict[str, Polytope]]:
    document = read_json(path, MAX_BYTES)
    check_version(document, FORMAT, VERSION)
    dimension = whole_number(document["dimension"], '"dimension"')
    if not 1 <= dimension < MAX_DIMENSION:
        raise InputError(f'"dimension" is {dimension!r:.20}; give 1 to {MAX_DIMENSION - 1}.')
    texts = document["pieces"]
    if isinstance(texts, list):
        texts = {f"Q{number}": text for number, text in enumerate(texts, 1)}
    check_count(len(texts))
    known = {f"x{i}": vertex for i, vertex in enumerate(simplex(dimension).parts, 1)}
    for name, value in document.get("points", {}).items():  # each may use those before it
        known[name] = _polytope(name, value, known)
        if known[name].kind != "point" or known[name].ambient != dimension + 1:
            raise InputError(f"{name!r:.30} must be one point, with {dimension + 1} numbers.")
    return dimension, {name: _polytope(name, text, known) for name, text in texts.items()}


def _polytope(name: str, value: Any, known: dict[str, Polytope]) -> Polytope:
    try:
        if isinstance(value, list):
            return point(value)
        # A polytope is written as its support function is, with hull for max.
        found = newton(parse([value], list(known)), list(known.values()))
    except InputError as error:
        raise InputError(f"in {name!r:.30}: {error}") from None
    if found.p.kind != "point":
        raise InputError(f"in {name!r:.30}: a hull is subtracted. Use only sums and hulls.")
    return found.q
