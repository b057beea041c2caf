"""Working through many rows in batches that fit memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

# 32 MB of float64: large enough that numpy's overhead per call vanishes, and small enough that the
# few copies which a computation makes stay far below a gigabyte.
FLOATS_AT_ONCE = 2**22


def rows_at_once(floats_per_row: int) -> int:
    return max(1, FLOATS_AT_ONCE // floats_per_row)


def in_batches(compute: Callable[[Any], Any], rows: Any, size: int) -> Any:
    """The rows that `compute` gives, for `size` of these at a time."""
    return np.concatenate([compute(rows[at : at + size]) for at in range(0, len(rows), size)])
