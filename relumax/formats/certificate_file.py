"""The JSON file that holds a certificate; docs/prove.md describes it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from relumax import checker
from relumax.core.errors import InputError, first_line
from relumax.core.files import reading, staged
from relumax.formats.documents import check_version


def read_certificate(path: Path) -> Any:
    """Parsed as the checker alone parses it, so that the two cannot disagree."""
    with reading(path, "a certificate"):
        try:
            certificate = checker.read(str(path))
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid JSON ({first_line(error)}).\nWrite it again.") from None
        check_version(certificate, checker.FORMAT, checker.VERSION)
    return certificate


def write_certificate(certificate: dict[str, Any], path: Path) -> None:
    """With one node or step per line, so that two certificates can be compared with diff."""
    with staged(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_pieces(certificate, ""))
        file.write("\n")


def _pieces(entry: dict[str, Any], indent: str) -> Iterator[str]:
    indent += " "
    for place, (key, value) in enumerate(entry.items()):
        yield f"{',' if place else '{'}\n{indent}{json.dumps(key)}: "
        if isinstance(value, dict):
            yield from _pieces(value, indent)
        elif key in ("nodes", "outputs", "cells", "domain", "steps") and value:
            for index, item in enumerate(value):
                yield f"{',' if index else '['}\n{indent} "
                is_lemma = key == "steps" and item["step"] == "lemma"
                yield from _pieces(item, indent + " ") if is_lemma else [json.dumps(item)]
            yield "]"
        else:
            yield json.dumps(value)
    yield "}"
