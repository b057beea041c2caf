"""The identities that we ship. The tests prove each of them."""

from functools import cache
from pathlib import Path

from relumax.core.identity import Identity
from relumax.formats.identity_file import load_identity

FOLDER = Path(__file__).with_name("identities")


@cache
def catalogue() -> tuple[Identity, ...]:
    return tuple(load_identity(path) for path in sorted(FOLDER.glob("*.json")))
