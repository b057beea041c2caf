"""For formats/sources.py alone, and goes with it."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from relumax.formats.tables import points
from relumax.formats.tables.points import Interpolation as Interpolation


def read_points(path: Path, how: Interpolation, variables: Any, warn: Any) -> Any:
    table = points.read_points(path, how, variables)
    span = table.box[0] if table.box and len(table.box) == 1 else None
    return SimpleNamespace(**vars(table), span=span)
