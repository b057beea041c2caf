"""A law as JSON: {"regions": [{"A": ..., "b": ..., "K": ..., "k": ...}]}."""

from collections.abc import Sequence
from pathlib import Path

from relumax.core.law import Law
from relumax.formats.documents import read_json

MAX_BYTES = 50_000_000


def read(path: Path, variables: Sequence[str] | None = None) -> Law:
    return Law.from_regions(read_json(path, MAX_BYTES)["regions"], variables)
