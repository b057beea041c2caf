"""The JSON file that holds a subdivision or a cover; docs/geometry.md describes it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from relumax.core.arguments import checked
from relumax.core.errors import InputError
from relumax.core.files import PathLike, reading, write_text
from relumax.formats.documents import check_version, read_json, whole_number
from relumax.formats.text.expression import parse
from relumax.formats.text.language import EXPRESSIONS, Builtin, Language
from relumax.geometry.convex import MAX_DIMENSION
from relumax.geometry.cover import MAX_PIECES, Cover
from relumax.geometry.newton import newton
from relumax.geometry.notation import polytope_text
from relumax.geometry.polytope import Polytope, point, simplex
from relumax.geometry.subdivision import Subdivision, subdivision_or_cover

FORMAT = "relumax-subdivision"
VERSION = 1
MAX_BYTES = 1_000_000  # thousands of characters for each of the most pieces allowed
# A polytope is written as its support function is, with hull for max.
_HULL = Builtin(None, lambda program, *forms: program.maximum(forms))
_POLYTOPES = Language({"hull": _HULL}, '"points"', unlisted=EXPRESSIONS.functions)
_Kind = TypeVar("_Kind", bound=Cover)


@checked
def save_subdivision(subdivision: Cover, path: PathLike) -> None:
    """A cover is saved alike: the file lists only the pieces."""
    pieces = {name: polytope_text(piece) for name, piece in subdivision.pieces.items()}
    head = {"format": FORMAT, "version": VERSION, "dimension": subdivision.dimension}
    write_text(Path(path), json.dumps(head | {"pieces": pieces}, indent=1) + "\n")


@checked
def load_subdivision(path: PathLike) -> Subdivision:
    """Pieces that overlap are refused; `load_cover` takes them."""
    return _load(path, Subdivision)


@checked
def load_cover(path: PathLike) -> Cover:
    """It is a `Subdivision` if the pieces meet in faces."""
    return _load(path, subdivision_or_cover)


def _load(path: PathLike, make: Callable[[int, dict[str, Polytope]], _Kind]) -> _Kind:
    document = read_json(Path(path), MAX_BYTES)
    with reading(Path(path), "a subdivision or cover"):
        check_version(document, FORMAT, VERSION)
        dimension = whole_number(document["dimension"], '"dimension"')
        texts = document["pieces"]
        if not 1 <= dimension < MAX_DIMENSION:
            raise InputError(f'"dimension" is {dimension!r:.20}; give 1 to {MAX_DIMENSION - 1}.')
        if isinstance(texts, list):
            texts = {f"Q{number}": text for number, text in enumerate(texts, 1)}
        if len(texts) > MAX_PIECES:
            raise InputError(f"it has {len(texts):,} pieces, over the limit of {MAX_PIECES}.")
        known = _named_points(document.get("points", {}), dimension)
        pieces = {name: _polytope(name, text, known) for name, text in texts.items()}
        return make(dimension, pieces)


def _named_points(listed: dict[str, Any], dimension: int) -> dict[str, Polytope]:
    """The simplex's vertices, and the file's own points, each of which may use those before it."""
    known = {f"x{i}": vertex for i, vertex in enumerate(simplex(dimension).parts, 1)}
    for name, value in listed.items():
        found = _polytope(name, value, known)
        if found.kind != "point" or found.ambient != dimension + 1:
            raise InputError(f"{name!r:.30} must be one point, with {dimension + 1} numbers.")
        known[name] = found
    return known


def _polytope(name: str, value: Any, known: dict[str, Polytope]) -> Polytope:
    try:
        if isinstance(value, list):
            return point(value)
        function = parse([value], list(known), _POLYTOPES)
        found = newton(function, list(known.values()))
    except InputError as error:
        raise InputError(f"in {name!r:.30}: {error}") from None
    if found.p.kind != "point":
        raise InputError(f"in {name!r:.30}: a hull is subtracted. Use only sums and hulls.")
    return found.q
