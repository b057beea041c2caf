"""The errors that relumax raises on purpose. Each message gives the cause and the remedy."""

from typing import Literal, NoReturn

RefusalKind = Literal["proved impossible", "no construction here", "too large"]

_QUOTED_CHARACTERS = 160  # two lines of a terminal


class RelumaxError(Exception):
    """Base class of every error below."""


class InputError(RelumaxError, ValueError):
    """A bad argument, or a file that cannot be read or written."""


class NotReluNetwork(InputError):
    """A well-formed graph that uses a non-linear operator other than Relu."""


class Refusal(RelumaxError):
    """A well-formed request that is not carried out; `kind` says why."""

    def __init__(self, kind: RefusalKind, cause: str, remedy: str) -> None:
        super().__init__(f"{kind}: {cause}.\n{remedy}")
        self.kind = kind
        self.cause = cause


class Mismatch(RelumaxError):
    """A rewritten model does not behave like the original, so it was not written."""


def fail(cause: str, remedy: str) -> NoReturn:
    """For bad input."""
    raise InputError(f"{cause}.\n{remedy}.")


def first_line(error: BaseException, limit: int = _QUOTED_CHARACTERS) -> str:
    """Another library's error, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0][:limit].rstrip(". ")
