"""What our JSON formats share: parsing a file, its version, its keys and its whole numbers."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from relumax import checker
from relumax.core.errors import InputError, first_line
from relumax.core.files import checked_size
from relumax.core.rational import Q, exact


def read_json(path: Path, limit: int) -> dict[str, Any]:
    """A JSON object. Decimals stay text, so that they can be read exactly."""
    checked_size(path, limit)
    try:
        document = json.loads(
            path.read_bytes(), parse_float=str, parse_constant=str, object_pairs_hook=_unique
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid JSON ({first_line(error)}).\nMend it, or write it again."
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected a JSON object, like those that relumax writes.")
    return document


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(members)
    if len(found) < len(members):
        twice = Counter(key for key, _ in members).most_common(1)[0][0]
        raise ValueError(f"the key {twice!r:.40} occurs twice")
    return found


def check_version(document: dict[str, Any], name: str, newest: int) -> None:
    """Refuse a document that is not format `name` in a version up to `newest`."""
    found = document.get("format")
    if found == checker.FORMAT != name:
        raise InputError("this is the certificate of a proof.\n`relumax verify` checks it.")
    if found != name:
        raise InputError(
            f'"format" is {found!r:.40}, not "{name}". Check that it is the right file.'
        )
    check_version_number(document.get("version"), name, newest)


def check_version_number(version: Any, name: str, newest: int) -> None:
    """Only a later version needs an upgrade."""
    number = _number(version)
    if number is not None and number > newest:
        raise InputError(
            f"version {version!s:.20} of {name} is unknown; this release reads up to {newest}.\n"
            "Upgrade relumax."
        )
    if number not in range(1, newest + 1):
        found = "missing" if version is None else f"{version!r:.20}, which {name} never had"
        raise InputError(f"its version is {found}.\nWrite {newest} for today's format.")


def check_keys(entry: dict[str, Any], *known: str) -> None:
    """A key that is not read may have been meant to change the function."""
    unknown = sorted(entry.keys() - known)
    if unknown:
        raise InputError(f"the key {unknown[0]!r:.40} is unknown there; use {', '.join(known)}.")


def whole_number(value: Any, what: str) -> int:
    number = value if type(value) is int else _number(value)
    if number is None or number.denominator != 1:
        shown = value if isinstance(value, str) and value.isprintable() else json.dumps(value)
        raise InputError(f"{what} is {shown:.40}; write a whole number.")
    return int(number)


def _number(value: Any) -> Q | None:
    """Other tools may save 3 as 3.0 or "3"."""
    with suppress(InputError):
        return None if isinstance(value, bool) else exact(value)
    return None
