"""What a file holds, by its extension and its structure: never by a comment or a string."""

from pathlib import Path
from typing import Literal

from relumax import checker
from relumax.core.files import read_text
from relumax.formats import READERS, exact_json, identity_file, wang_basu
from relumax.formats.documents import read_keys

Kind = Literal["certificate", "law", "identity", "network", "table", "text"]

TABLES = ".csv", ".tsv"


def kind_of(path: Path) -> Kind:
    """A .json or .txt file is looked into, and refused if it cannot be read."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _kind_of_json(path)
    if suffix in READERS:
        return "network"
    if suffix in TABLES:
        return "table"
    if suffix == ".txt" and wang_basu.is_notation(read_text(path, identity_file.MAX_BYTES)):
        return "identity"
    return "text"


def _kind_of_json(path: Path) -> Kind:
    """A law has no "format", and an identity need not have one."""
    keys = read_keys(path, exact_json.MAX_BYTES, "format", "regions", "hinges")
    stated = keys.get("format")
    if stated == checker.FORMAT:
        return "certificate"
    if "regions" in keys and stated != identity_file.FORMAT:
        return "law"
    return "identity" if "hinges" in keys else "network"
