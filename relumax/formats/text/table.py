"""For formats/sources.py alone, and goes with it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from relumax.core.errors import InputError
from relumax.formats.tables.pieces import read_pieces


def read_table(text: str, variables: Any, minimum: bool, warn: Any) -> Any:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_text(text, encoding="utf-8")
        try:
            table = read_pieces(path, variables, minimum)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}: ")) from None
    return SimpleNamespace(function=table.meaning, reading=table.reading, looks_like_points=False)
