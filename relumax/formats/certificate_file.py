"""The JSON file that holds a certificate; docs/prove.md describes it."""

import json
from pathlib import Path
from typing import Any, TextIO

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
        _write_object(certificate, file, " ")
        file.write("\n")


def _write_object(entry: dict[str, Any], file: TextIO, indent: str) -> None:
    lead = "{"
    for key, value in entry.items():
        file.write(f"{lead}\n{indent}{json.dumps(key)}: ")
        if isinstance(value, dict):
            _write_object(value, file, indent + " ")
        elif key in ("nodes", "outputs", "cells", "domain", "steps") and value:
            _write_lines(value, file, indent + " ")
        else:
            file.write(json.dumps(value))
        lead = ","
    file.write("}")


def _write_lines(items: list[Any], file: TextIO, indent: str) -> None:
    lead = "["
    for item in items:
        file.write(f"{lead}\n{indent}")
        if isinstance(item, dict) and item.get("step") == "lemma":
            _write_object(item, file, indent + " ")
        else:
            file.write(json.dumps(item))
        lead = ","
    file.write("]")
