"""The JSON file that holds an identity; docs/formats.md describes it."""

import json
from pathlib import Path
from typing import Any, Literal

from relumax.core.arguments import checked
from relumax.core.errors import InputError, first_line
from relumax.core.files import PathLike, extension, read_text, reading, write_text
from relumax.core.identity import MAX_LISTED, MAX_N, Combination, Identity, Orbit, combination
from relumax.core.permutations import Permutation, generate_all
from relumax.core.rational import exact
from relumax.formats import ruess
from relumax.formats.documents import check_keys, check_version, read_json, whole_number
from relumax.formats.wang_basu import parse_certificate

FORMAT = "relumax-identity"
VERSION = 1
MAX_BYTES = 20_000_000  # far more than any identity in the catalogue, and still quick to parse


@checked
def load_identity(path: PathLike) -> Identity:
    """From our .json or that of Ruess et al., or .txt in the notation of Wang and Basu.

    It is not proved; `prove` does that.
    """
    path = Path(path)
    with reading(path, "an identity"):
        if extension(path, [".json", ".txt"], "read an identity from") == ".txt":
            return parse_certificate(read_text(path, MAX_BYTES))
        return parse_identity(read_json(path, MAX_BYTES))


@checked
def save_identity(
    identity: Identity, path: PathLike, *, format: Literal["relumax", "ruess"] = "relumax"
) -> None:
    """Write it atomically, as .json. The format of Ruess et al. holds its average over all
    permutations, which is max if it is."""
    extension(Path(path), [".json"], "write an identity to")
    text_of = ruess.json_text if format == "ruess" else identity_text
    write_text(Path(path), text_of(well_formed(identity)))


def well_formed(identity: Identity) -> Identity:
    """As its file would be read, so that one made by hand passes the reader's checks too."""
    try:
        return parse_identity(json.loads(identity_text(identity)))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"the Identity is malformed: {first_line(error)}.\n"
            "Get one from load_identity or search."
        ) from None


def parse_identity(document: dict[str, Any]) -> Identity:
    identity = with_stated_sizes(document)
    if not ruess.is_format(document):  # which states none
        identity.check_sizes()
    return identity


def with_stated_sizes(document: dict[str, Any]) -> Identity:
    if "format" in document:
        check_version(document, FORMAT, VERSION)
    n = whole_number(document["n"], '"n"')
    if not 2 <= n <= MAX_N:
        raise InputError(f'"n" is {n!r:.20}; identities for n = 2 to {MAX_N} can be checked.')
    if ruess.is_format(document):
        return ruess.parse(document, n)
    generators = tuple(_permutation(images, n) for images in document.get("generators", []))
    if n > MAX_LISTED and not generate_all(n, generators):
        raise InputError(
            f"past {MAX_LISTED} inputs, only a sum over all permutations can be checked.\n"
            'Give a swap and a rotation as "generators".'
        )
    keys = ["weight", "of", "size"] if generators else ["weight", "of"]
    for hinge in document["hinges"]:
        check_keys(hinge, *keys)
    orbits = []
    for hinge in document["hinges"]:
        weight = exact(hinge["weight"])
        of = _combination(hinge["of"], n)
        size = whole_number(hinge["size"], 'a "size"') if generators else 1
        orbits.append(Orbit(weight, of, size))
    linear = _combination(document["linear"], n)
    return Identity(n, linear, tuple(orbits), generators, str(document.get("source", "")))


def _permutation(images: list[Any], n: int) -> Permutation:
    generator = tuple(whole_number(image, "an entry of a generator") for image in images)
    if sorted(generator) != list(range(n)):
        raise InputError(f"{list(generator)!r:.60} is not a permutation of 0..{n - 1}.")
    return generator


def _combination(entries: list[Any], n: int) -> Combination:
    """From entries [i, j, coefficient]."""
    found = []
    for first, second, coefficient in entries:
        i, j = (whole_number(index, "an index of a pair") for index in (first, second))
        if not (0 <= i < n and 0 <= j < n):
            raise InputError(f"the pair {[i, j]!r:.40} is outside 0..{n - 1}; count from 0.")
        found.append(((i, j), exact(coefficient)))
    return combination(found)


def identity_text(identity: Identity, notes: dict[str, Any] | None = None) -> str:
    """JSON with one hinge per line, so that two identities can be compared with diff."""
    head = {"format": FORMAT, "version": VERSION, "n": identity.n, "source": identity.source}
    if notes:
        head.update(notes)
    if identity.generators:
        head["generators"] = identity.generators
    head["linear"] = _entries(identity.linear)
    hinges = []
    for orbit in identity.orbits:
        hinge: dict[str, Any] = {"weight": str(orbit.weight), "of": _entries(orbit.of)}
        if identity.generators:
            hinge["size"] = orbit.size
        hinges.append(hinge)
    fields = "".join(f" {json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items())
    rows = ",\n".join(f"  {json.dumps(hinge)}" for hinge in hinges)
    return f'{{\n{fields} "hinges": [\n{rows}\n ]\n}}\n'


def _entries(of: Combination) -> list[list[Any]]:
    return [[i, j, str(coefficient)] for (i, j), coefficient in of]
