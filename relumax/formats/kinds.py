"""What a file holds, by its extension and its structure: never by a comment or a string."""

from pathlib import Path
from typing import Any, Literal

from relumax import checker
from relumax.core.files import read_text
from relumax.formats import READERS, exact_json, identity_file, ruess, wang_basu
from relumax.formats.documents import read_json

Kind = Literal["certificate", "law", "identity", "network", "table", "formula", "text"]

TABLES = ".csv", ".tsv"


def kind_of(path: Path) -> Kind:
    """A .json, .txt or .tex file is looked into, and refused if it cannot be read."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        if path.is_file() and path.stat().st_size > exact_json.MAX_BYTES:
            return "certificate"  # every other kind has a limit
        return kind_of_json(read_json(path, exact_json.MAX_BYTES))
    if suffix in READERS:
        return "network"
    if suffix in TABLES:
        return "table"
    if suffix == ".txt" and wang_basu.is_notation(read_text(path, identity_file.MAX_BYTES)):
        return "identity"
    if suffix == ".tex" and r"\documentclass" in read_text(path, identity_file.MAX_BYTES):
        return "formula"
    return "text"


def kind_of_json(document: dict[str, Any]) -> Kind:
    """A law has no "format", and an identity need not have one."""
    stated = document.get("format")
    if stated == checker.FORMAT:
        return "certificate"
    if stated == identity_file.FORMAT:
        return "identity"
    if "regions" in document:
        return "law"
    return "identity" if "hinges" in document or ruess.is_format(document) else "network"
