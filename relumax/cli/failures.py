"""Turning every failure of a command into a short message and a true status."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from relumax.cli.status import CLOSED_PIPE, INTERRUPTED, REFUSED, SUCCESS, WRONG
from relumax.core.errors import Mismatch, Refusal, RelumaxError, first_line

MORE_MEMORY = "Allow more memory, or ask for a smaller network (more layers need fewer neurons)."
# How libraries say that memory ran out, when they do not raise MemoryError.
_MEMORY_WORDS = (
    "out of memory",  # z3
    "bad_alloc",  # C++
    "failed to allocate",  # onnxruntime
    "alloc failed",  # protobuf
    "cannot allocate memory",  # the system
    "failed to map segment",  # the loader of shared libraries
    "cannot map zero-fill pages",
    "can't start new thread",
)


def run(cli: click.Group, words: Sequence[str], parent: object) -> int:
    """The status of a command line. Its command finds `parent` in click's context."""
    try:  # not by click's own main, which ends a closed pipe with the status of a wrong network
        with cli.make_context("relumax", list(words), obj=parent) as own:
            return cli.invoke(own) or SUCCESS
    except click.exceptions.Exit as stop:  # after --help or --version
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return REFUSED
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "relumax"
        cause = " ".join(error.format_message().split())
        return failed(words, f"{cause}\nSee `{command} --help`.")
    except KeyboardInterrupt:
        return failed(words, "interrupted.", INTERRUPTED)
    except BrokenPipeError:
        print_last("")
        return CLOSED_PIPE
    except Exception as error:
        kind = error.kind if isinstance(error, Refusal) else None
        status = WRONG if isinstance(error, Mismatch) else REFUSED
        return failed(words, _message(error), status, kind)


def failed(words: Sequence[str], text: str, status: int = REFUSED, kind: str | None = None) -> int:
    """Say why a command ends without a report. `kind` is that of a `Refusal`."""
    with suppress(OSError):  # after SIGHUP there may be no terminal
        click.echo(f"error: {text}", err=True)
    document = json.dumps({"error": text, "status": status, "kind": kind}, indent=1)
    print_last(f"{document}\n" if "--json" in words else "")
    return status


def print_last(text: str) -> None:
    """If the output cannot take it, that is dropped, so that Python's last flush does not fail."""
    try:
        click.echo(text, nl=False)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def memory_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def _message(error: Exception) -> str:
    if _is_out_of_memory(error):
        return f"out of memory.\n{MORE_MEMORY}"
    if isinstance(error, RelumaxError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}.\nCheck the disk, and where the output goes."
    remedy = "This says nothing about the network. Please report it, with the command."
    if memory_is_limited():
        remedy = "Memory is limited here and may have run out. Allow more, and try again."
    return f"unexpected {type(error).__name__} ({first_line(error)}).\n{remedy}"


def _is_out_of_memory(error: BaseException) -> bool:
    """Also if it was met while another error was raised, which would blame the file."""
    text = "" if isinstance(error, RelumaxError) else str(error).lower()  # ours quote the user
    if isinstance(error, MemoryError) or any(words in text for words in _MEMORY_WORDS):
        return True
    return error.__context__ is not None and _is_out_of_memory(error.__context__)
