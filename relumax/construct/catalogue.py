"""The identities that we ship. The tests prove each of them."""

from functools import cache
from pathlib import Path

from relumax.core.identity import Identity
from relumax.formats.documents import read_json
from relumax.formats.identity_file import MAX_BYTES, with_stated_sizes

FOLDER = Path(__file__).with_name("identities")


@cache
def catalogue() -> tuple[Identity, ...]:
    """Every plan reads it, so the sizes of its orbits are not counted again."""
    paths = sorted(FOLDER.glob("*.json"))
    return tuple(with_stated_sizes(read_json(path, MAX_BYTES)) for path in paths)
